"""RetireKeyword: the kind of proposal that removes a keyword which verdicts refute, or gives it an exception."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Annotated

from msgspec import Meta, Struct

from hillclimb.errors import AbortError
from hillclimb.loop import Decision
from hillclimb.proof.stats import ALPHA, by_luck
from hillclimb.proposals.record import Record
from hillclimb.ranker import workspace
from hillclimb.ranker.audit import cusum, watch
from hillclimb.ranker.audit.origins import Origin, identity
from hillclimb.ranker.audit.watch import Watch, describe_decline, hits
from hillclimb.ranker.evidence import Count, Example, Tally, quote, quoted
from hillclimb.ranker.formats.base import NotUnderstoodError, Ranker
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.text import count
from hillclimb.text.escape import code, table
from hillclimb.text.words import lines_of_words
from hillclimb.types import Grade, Item, Keyword

Verdicts = Annotated[str, Meta(pattern=r"^[+-]*\Z")]  # right or wrong, one for each distinct case, oldest first

_EXAMPLES = 3

_MIN_MISTAKES = 2


class Narrowing(Struct, frozen=True):
    phrase: str
    chosen_on: Count  # how many of the oldest cases helped choose it
    skipped: tuple[Count, ...]  # the positions of the cases that it takes from the keyword
    weakened: Count  # items, not judged wrong, that the rule's other keywords would lose


class Retirement(Struct, frozen=True, kw_only=True, tag="retirement", tag_field="kind"):
    keyword: Keyword
    line: Count
    origin: Origin | None
    since: str | None  # the proposal after whose merge cases count
    verdicts: Verdicts
    unjudged: Count  # items that it closed in that time and nobody judged
    narrowing: Narrowing | None
    mistakes: tuple[Example, ...]
    moved: Count  # recorded items, of any age, that change bucket
    relieved: Count  # of those, the ones that were in the wrong bucket
    lost: dict[str, Count]  # and the ones that were in the right one, by where they go
    losses: tuple[Example, ...]
    latest: str  # the date of the newest recorded item


def retire(space: RankerWorkspace, watch: Watch, *, may_narrow: bool) -> Retirement:
    """Narrow it where that is shown to work, and otherwise remove it. May raise NotUnderstoodError."""
    if may_narrow and (choice := choose_exception(watch)):
        with suppress(NotUnderstoodError):
            narrowing = measure_narrowing(space, watch, *choice)
            if narrowing_holds(watch.verdicts, narrowing, space.config.min_precision):
                return measure(space, watch, narrowing)
    return measure(space, watch, None)


def edit(ranker: Ranker, keyword: Keyword, line: int, narrowing: Narrowing | None) -> bytes:
    placed = ranker.keywords()
    # An exact copy would take over the same items, so a removal takes the copies too.
    copies = [n for n, it in enumerate(placed) if identity(it.keyword) == identity(keyword)]
    position = next((n for n in copies if placed[n].line == line), None)
    if position is None:
        raise NotUnderstoodError(f"line {line} has no keyword `{keyword.label}`")
    if narrowing:
        return ranker.narrow(position, narrowing.phrase)
    return ranker.remove([n for n in copies if n == position or (n > position and not placed[n].has_unless)])


def measure(space: RankerWorkspace, watch: Watch, narrowing: Narrowing | None) -> Retirement:
    items, keyword = space.traces.items, watch.placed.keyword
    changed = space.version(edit(space.ranker, keyword, watch.placed.line, narrowing))
    after = space.replay(changed)
    if space.config.function:
        workspace.check_repeatable(space, changed, after)
    moves = [
        (item, old.bucket, new.bucket)
        for item, old, new in zip(items, space.verdicts, after, strict=True)
        if old.bucket != new.bucket
    ]
    lost = [(item, new) for item, old, new in moves if item.human == old]
    mistakes = [case for case, verdict in zip(watch.cases, watch.verdicts, strict=True) if verdict == cusum.WRONG]
    return Retirement(
        keyword=keyword,
        line=watch.placed.line,
        origin=watch.origin,
        since=watch.since,
        verdicts=watch.verdicts,
        unjudged=len(watch.unjudged),
        narrowing=narrowing,
        mistakes=tuple(quote(item, keyword.phrases) for item in mistakes[-_EXAMPLES:]),
        moved=len(moves),
        relieved=sum(item.human not in (None, old) for item, old, _ in moves),
        lost=dict(Counter(new for _, new in lost)),
        losses=tuple(quote(item, keyword.phrases) for item, _ in lost[-_EXAMPLES:]),
        latest=max((item.at or "" for item in items), default=""),
    )


def choose_exception(watch: Watch) -> tuple[str, int] | None:
    """One phrase, and how many cases chose it: all up to the middle of the decline."""
    assert watch.alarm
    chosen_on = (watch.alarm.onset + len(watch.cases)) // 2
    merit: Counter[str] = Counter()
    for case, verdict in zip(watch.cases[:chosen_on], watch.verdicts, strict=False):
        merit.update(dict.fromkeys(_phrases(case, watch.placed.keyword), 1 if verdict == cusum.WRONG else -1))
    # Between equals, one word before two, and a long word before a short one, which is likelier to be filler.
    best = max(merit, key=lambda phrase: (merit[phrase], -phrase.count(" "), len(phrase), phrase), default=None)
    return (best, chosen_on) if best and merit[best] >= _MIN_MISTAKES else None


def measure_narrowing(space: RankerWorkspace, watch: Watch, phrase: str, chosen_on: int) -> Narrowing:
    """May raise NotUnderstoodError."""
    items, placed = space.traces.items, space.ranker.keywords()
    narrowed = space.version(space.ranker.narrow(watch.position, phrase))
    siblings = {n for n, it in enumerate(placed) if it.rule == watch.placed.rule and n != watch.position}
    shared = [
        item
        for item, verdict, matched in zip(items, space.verdicts, hits(space, placed), strict=True)
        if siblings.intersection(matched) and item.human in (None, verdict.bucket)
    ]
    return Narrowing(
        phrase,
        chosen_on,
        skipped=tuple(n for n, matched in enumerate(narrowed.hits(watch.cases)) if watch.position not in matched),
        weakened=sum(siblings.isdisjoint(matched) for matched in narrowed.hits(shared)),
    )


def _phrases(item: Item, keyword: Keyword) -> set[str]:
    text = {"title": item.title, "text": item.text, None: f"{item.title}\n{item.text}"}[keyword.field]
    phrases = {phrase for words in lines_of_words(text) for phrase in (*words, *map(" ".join, pairwise(words)))}
    return {phrase for phrase in phrases if not any(map(str.isdigit, phrase))}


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


def decide_retirement(results: Retirement, floor: float) -> Decision:
    name, narrowing = f"`{results.keyword.label}`", results.narrowing
    if not (alarm := cusum.alarm(results.verdicts, floor)):
        return Decision(
            "rejected",
            f"People's verdicts do not show that {name} is under the required precision of {floor:.0%}.",
            claim="harm",
        )
    if narrowing and not narrowing_holds(results.verdicts, narrowing, floor):
        return Decision(
            "rejected", f"Later verdicts do not show that an `unless` exception fixes {name}.", claim="harm"
        )
    # Where some matches went unjudged, people may have recorded only the mistakes.
    grade: Grade = "proven" if alarm.is_conclusive and not narrowing and not results.unjudged else "replayed"
    remedy = f"makes it skip items that contain `{narrowing.phrase}`" if narrowing else "removes it"
    reason = f"{name} was {describe_decline(results.verdicts, alarm, floor)}. The change {remedy}."
    return Decision("proposed", reason, grade, "harm")


def retirement_record(results: Retirement, floor: float, earned: Grade) -> Record:
    if not (alarm := cusum.alarm(results.verdicts, floor)):
        raise AbortError("The verdicts in these results do not refute the keyword.")
    keyword, narrowing = results.keyword, results.narrowing
    remedy = f"makes it skip items that contain {code(narrowing.phrase)}" if narrowing else "removes it"
    meaning = (
        "A statistical test that follows people's verdicts in date order finds that the keyword's precision has "
        f"lately been under the required {floor:.0%} (`min_precision`)."
    )
    if earned == "proven":
        meaning += " A keyword that always met it would have at most a 5% chance of ever looking this bad."
    if narrowing:
        kept, skipped = tested(results.verdicts, narrowing)
        meaning += (
            f" On later items, which played no part in choosing the exception, it skips {skipped.wrong:,} wrong and "
            f"{skipped.right:,} right matches. Of the matches left, {kept.right:,} of {kept.moved:,} are right."
        )
    return Record(
        summary=f"{code(keyword.label)} sends items to {code(keyword.bucket)}, and was "
        f"{watch.describe_decline(results.verdicts, alarm, floor)}. This change {remedy}.",
        meaning=meaning,
        next_grade=""
        if earned == "proven"
        else "The grade `proven` is only for a removal, with a verdict on every match and stronger evidence.",
        sections={
            "Where it came from": _origin(results),
            "What happened since": _since(results, alarm),
            "What this change moves": _back(results),
        },
    )


def _origin(results: Retirement) -> str:
    origin = results.origin
    text = "A person wrote it; it did not come from a proposal."
    if origin:
        wording = f" as {code(origin.keyword.label)}" if origin.keyword.label != results.keyword.label else ""
        text = (
            f"Proposal {code(origin.proposal)} added it{wording}, claiming a {origin.claim} with the grade "
            f"`{origin.grade}`: in that test it was right on {origin.claimed.right:,} of "
            f"{count(origin.claimed.moved, 'item')}."
        )
    if results.since and results.since != (origin and origin.proposal):
        text += f" Proposal {code(results.since)} added an exception to it."
    return text + (" Only items that arrived after that merge count." if results.since else " All its matches count.")


def _since(results: Retirement, alarm: cusum.Alarm) -> str:
    def row(label: str, tally: Tally) -> list[str]:
        return [label, f"{tally.right:,}", f"{tally.wrong:,}"]

    earlier, lately = cusum.tally(results.verdicts[: alarm.onset]), cusum.tally(results.verdicts[alarm.onset :])
    rows = [*([row("before the decline", earlier)] if earlier.moved else []), row("lately", lately)]
    parts = [table(["judged matches (repeats count once)", "right", "wrong"], rows), _examples(results.mistakes)]
    if results.unjudged:
        parts.append(
            f"It also sorted {count(results.unjudged, 'item')} that nobody has judged. If people record only mistakes, "
            "it may be better than it looks: first judge the random sample that `hillclimb audit` lists."
        )
    return "\n\n".join(parts)


def _back(results: Retirement) -> str:
    if not results.moved:
        return "No recorded item moves: other keywords send the same items to the same bucket, and are audited next."
    lost = sum(results.lost.values())
    text = (
        f"The change takes {count(results.moved, 'recorded item')} out of {code(results.keyword.bucket)}: "
        f"{results.relieved:,} that did not belong there, {lost:,} that did, and "
        f"{results.moved - results.relieved - lost:,} with no verdict."
    )
    if not lost:
        return text
    where = ", ".join(f"{number:,} to {code(bucket)}" for bucket, number in sorted(results.lost.items()))
    text += (
        f" Those that did belong there end up in the wrong bucket ({where}), such as:\n\n{_examples(results.losses)}"
    )
    return (
        f"{text}\n\nTo keep them where they are, decline this proposal. "
        "The next pass then looks for an exception or an earlier rule."
    )


def _examples(examples: Sequence[Example]) -> str:
    return "\n".join(f"- {quoted(example)} (a person chose {code(example.human or '')})" for example in examples)
