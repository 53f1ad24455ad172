"""From an audit's or a consolidation's results to a decision. Pure arithmetic, so that anyone can redo it."""

from hillclimb.loop import Decision
from hillclimb.proof.stats import ALPHA, by_luck
from hillclimb.ranker.audit import cusum
from hillclimb.ranker.audit.results import Consolidation, Narrowing, Results, Retirement
from hillclimb.ranker.results import Tally
from hillclimb.text import count
from hillclimb.types import Grade

ENOUGH_ITEMS = 300  # none in this many puts a keyword's share under 1%, with 95% confidence


def decide(results: Results, floor: float) -> Decision:
    return _retirement(results, floor) if isinstance(results, Retirement) else _consolidation(results)


def decline(verdicts: str, alarm: cusum.Alarm, floor: float) -> str:
    lately = cusum.tally(verdicts[alarm.onset :])
    matches = count(lately.moved, "judged match", "judged matches")
    return f"right on only {lately.right:,} of its last {matches}, under the floor of {floor:.0%}"


def tested(verdicts: str, narrowing: Narrowing) -> tuple[Tally, Tally]:
    """Among the cases that did not choose the phrase, those that the keyword keeps and those that it skips."""
    skipped, later = set(narrowing.skipped), range(narrowing.chosen_on, len(verdicts))
    return (
        cusum.tally("".join(verdicts[n] for n in later if n not in skipped)),
        cusum.tally("".join(verdicts[n] for n in later if n in skipped)),
    )


def narrowing_holds(verdicts: str, narrowing: Narrowing, floor: float) -> bool:
    kept, skipped = tested(verdicts, narrowing)
    gone = set(narrowing.skipped)
    return (
        not narrowing.weakened
        and kept.right >= max(1, floor * kept.moved)
        and by_luck(skipped.wrong, skipped.moved, (kept + skipped).wrong, (kept + skipped).moved) <= ALPHA
        and not cusum.alarm("".join(verdict for n, verdict in enumerate(verdicts) if n not in gone), floor)
    )


def _retirement(results: Retirement, floor: float) -> Decision:
    name, narrowing = f"`{results.keyword.label}`", results.narrowing
    if not (alarm := cusum.alarm(results.verdicts, floor)):
        return Decision("rejected", f"People's verdicts do not put {name} under the floor.", claim="harm")
    if narrowing and not narrowing_holds(results.verdicts, narrowing, floor):
        return Decision("rejected", f"Later verdicts do not show that `unless` mends {name}.", claim="harm")
    # Where some matches went unjudged, people may have recorded only the mistakes.
    grade: Grade = "proven" if alarm.is_conclusive and not narrowing and not results.unjudged else "replayed"
    remedy = f"has it skip items that say `{narrowing.phrase}`" if narrowing else "removes it"
    reason = f"{name} was {decline(results.verdicts, alarm, floor)}. The change {remedy}."
    return Decision("proposed", reason, grade, "harm")


def _consolidation(results: Consolidation) -> Decision:
    if results.moved or not results.dropped:
        reason = f"Removing the keywords that seem idle would move {count(results.moved, 'item')}. Tidy them by hand."
        return Decision("rejected", reason, claim="no-loss")
    if results.distinct < ENOUGH_ITEMS and any(it.why == "never-fires" for it in results.dropped):
        reason = f"It takes {ENOUGH_ITEMS} distinct items to say that a keyword never fires. Record more runs."
        return Decision("inconclusive", reason, claim="no-loss")
    reason = (
        f"The ranker can do without {len(results.dropped):,} of its {count(results.keywords, 'keyword')}: "
        f"replayed on {count(results.items, 'recorded item')}, the change moves none."
    )
    return Decision("proposed", reason, "replayed", "no-loss")
