"""The sections of `record.md` for a retirement or a consolidation."""

from collections.abc import Sequence

from hillclimb.errors import AbortError
from hillclimb.publish.record import Record
from hillclimb.ranker.audit import cusum, grade
from hillclimb.ranker.audit.results import Consolidation, Dropped, Results, Retirement
from hillclimb.ranker.record import quoted
from hillclimb.ranker.results import Example, Tally
from hillclimb.text import code, count, table
from hillclimb.types import Grade


def title(results: Results) -> str:
    if isinstance(results, Consolidation):
        return f"Remove {count(len(results.dropped), 'idle keyword')}"
    return f"{'Narrow' if results.narrowing else 'Retire'} a keyword for {results.keyword.bucket}"


def write(results: Results, floor: float, earned: Grade) -> Record:
    return _retirement(results, floor, earned) if isinstance(results, Retirement) else _consolidation(results)


def _retirement(results: Retirement, floor: float, earned: Grade) -> Record:
    if not (alarm := cusum.alarm(results.verdicts, floor)):
        raise AbortError("The verdicts in these results do not refute the keyword.")
    keyword, narrowing = results.keyword, results.narrowing
    remedy = f"has it skip items that say {code(narrowing.phrase)}" if narrowing else "removes it"
    meaning = (
        "A sequential test (CUSUM) of people's verdicts, in date order, puts its recent precision under the floor."
    )
    if earned == "proven":
        meaning += " A keyword that always met the floor would have at most a 5% chance of ever looking this bad."
    if narrowing:
        kept, skipped = grade.tested(results.verdicts, narrowing)
        meaning += (
            f" On the later cases, which did not choose the phrase, it skips {skipped.wrong:,} wrong and "
            f"{skipped.right:,} right, and of what it keeps {kept.right:,} of {kept.moved:,} are right."
        )
    return Record(
        summary=f"{code(keyword.label)} sends items to {code(keyword.bucket)}, and was "
        f"{grade.decline(results.verdicts, alarm, floor)}. This change {remedy}.",
        meaning=meaning,
        next_grade="" if earned == "proven" else "`proven` is for a removal with all matches judged and more evidence.",
        sections={
            "Where it came from": _origin(results),
            "What happened since": _since(results, alarm),
            "What goes back": _back(results),
        },
    )


def _origin(results: Retirement) -> str:
    origin = results.origin
    text = "A person wrote it, and no proposal made a claim for it."
    if origin:
        wording = f" as {code(origin.keyword.label)}" if origin.keyword.label != results.keyword.label else ""
        text = (
            f"Proposal {code(origin.proposal)} added it{wording}, claiming a {origin.claim} with the grade "
            f"`{origin.grade}`: {origin.claimed.right:,} of {count(origin.claimed.moved, 'tested move')} right."
        )
    if results.since and results.since != (origin and origin.proposal):
        text += f" Proposal {code(results.since)} narrowed it."
    return text + (" Only items that arrived after that merge count." if results.since else " All its matches count.")


def _since(results: Retirement, alarm: cusum.Alarm) -> str:
    def row(label: str, tally: Tally) -> list[str]:
        return [label, f"{tally.right:,}", f"{tally.wrong:,}"]

    earlier, lately = cusum.tally(results.verdicts[: alarm.onset]), cusum.tally(results.verdicts[alarm.onset :])
    rows = [*([row("before the decline", earlier)] if earlier.moved else []), row("lately", lately)]
    parts = [table(["judged matches, repeats once", "right", "wrong"], rows), _examples(results.mistakes)]
    if results.unjudged:
        parts.append(
            f"It also closed {count(results.unjudged, 'item')} that nobody has judged. If people record only mistakes, "
            "it may be better than it looks: first judge the random sample that `hillclimb audit` names."
        )
    return "\n\n".join(parts)


def _back(results: Retirement) -> str:
    if not results.moved:
        return "No recorded item moves: other keywords send the same items to the same bucket, and are audited next."
    lost = sum(results.lost.values())
    text = (
        f"The change takes {count(results.moved, 'recorded item')} out of {code(results.keyword.bucket)}: "
        f"{results.relieved:,} wrongly there, {lost:,} rightly, {results.moved - results.relieved - lost:,} not judged."
    )
    if not lost:
        return text
    where = ", ".join(f"{number:,} to {code(bucket)}" for bucket, number in sorted(results.lost.items()))
    text += f" The rightly sorted ones go back ({where}), such as:\n\n{_examples(results.losses)}"
    return f"{text}\n\nTo keep them, decline this. The next pass then looks for an exception or an earlier rule."


def _examples(examples: Sequence[Example]) -> str:
    return "\n".join(f"- {quoted(example)} (a person chose {code(example.human or '')})" for example in examples)


def _consolidation(results: Consolidation) -> Record:
    meaning = f"Replayed on all {count(results.items, 'recorded item')}, the shorter ranker moves none."
    if any(it.why == "never-fires" for it in results.dropped):
        meaning += (
            f" A keyword that decided none of {results.distinct:,} distinct items would, with 95% confidence, decide "
            f"under 1 in {results.distinct // 3:,} items like them. Keep one that guards against something rare."
        )
    rows = [[code(it.keyword.label), code(it.keyword.bucket), str(it.line), _why(it)] for it in results.dropped]
    return Record(
        summary=f"The ranker can do without {len(results.dropped):,} of its {count(results.keywords, 'keyword')}.",
        meaning=meaning,
        next_grade="",
        sections={"What goes": table(["keyword", "to", "line", "why"], rows)},
    )


def _why(it: Dropped) -> str:
    if it.by is None:
        return "never fires: it decided no recorded item"
    if it.why == "duplicate":
        return f"a duplicate of {code(it.by.label)}"
    return f"shadowed: {code(it.by.label)} sends all that it matches to {code(it.by.bucket)}"
