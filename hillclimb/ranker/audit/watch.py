"""How each keyword has held up: the items that it sorted, and what people made of them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from functools import cached_property
from typing import Literal

from msgspec import Struct

from hillclimb.base import Base
from hillclimb.config import RankerConfig
from hillclimb.proof.receipt import Receipt
from hillclimb.proof.split import stable_hash
from hillclimb.proof.stats import ALPHA, at_least
from hillclimb.ranker.audit import cusum, origins
from hillclimb.ranker.audit.origins import Merges, Origin, trace
from hillclimb.ranker.audit.unjudged import Check, uphold
from hillclimb.ranker.formats.base import NotUnderstoodError, Placed, obstacle_of
from hillclimb.ranker.items.traces import canonical
from hillclimb.ranker.likeness import groups
from hillclimb.ranker.review import ask, please_judge
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.text import count
from hillclimb.text.escape import one_line
from hillclimb.types import Finding, Item, Question, Standing

ENOUGH_ITEMS = 300  # none in this many puts a keyword's share under 1%, with 95% confidence
_ONLY_MISTAKES = "people record mistakes more often than right matches, so a random sample must decide."


class Watch(Struct, frozen=True, kw_only=True):
    """One keyword. Only the items that arrived after the merge of `since` are in it."""

    position: int
    placed: Placed
    origin: Origin | None
    since: str | None
    cases: list[Item]  # judged, each repeat once, oldest first
    verdicts: str  # one for each case
    unjudged: list[Item]
    seen: int  # items, whether it closed them or not
    quiet: int  # how many of the newest of those it did not close
    alarm: cusum.Alarm | None  # None unless it holds whatever people left unjudged
    drawn: list[Item]  # the unjudged items of a sample that would settle an alarm which does not
    check: Check | None  # what upheld the alarm, where some matches have no verdict


class KeywordAudit:
    def __init__(self, base: Base, space: RankerWorkspace) -> None:
        self._space, self._floor, self.merges = space, space.config.min_precision, Merges(base, space)

    @cached_property
    def watches(self) -> list[Watch]:
        return watch(self._space, self.merges)

    @cached_property
    def refuted(self) -> list[Watch]:
        """The one with most recent mistakes first."""
        return sorted((it for it in self.watches if it.alarm), key=lambda it: -regression(it, self._floor).count)

    def questions(self) -> tuple[Question, ...]:
        """The sample for the first keyword that its judged matches alone would refute."""
        it = next((it for it in self.watches if it.drawn), None)
        return tuple(ask(item, it.placed.keyword, is_sample=True) for item in it.drawn) if it else ()

    def standings(self) -> list[Standing]:
        return standings(self.watches, self._space.config)

    def regressions(self) -> tuple[Finding, ...]:
        return tuple(regression(it, self._floor) for it in self.refuted)

    def all_clear(self) -> str:
        """The reason for a pass that finds no keyword to take out."""
        if obstacle := obstacle_of(self._space.ranker):
            return f"hillclimb cannot edit {self._space.config.path or 'the classifier'}, nor audit it: {obstacle}."
        if not self.watches:
            return f"hillclimb sees no keyword in {self._space.config.path}. Add some with `hillclimb pass`."
        if questions := self.questions():
            keyword = next(it for it in self.watches if it.drawn).placed.keyword
            return f"`{keyword.label}` has had several mistakes, but {_ONLY_MISTAKES} {please_judge(questions)}"
        states = Counter(it.state.replace("probation", "on probation") for it in self.standings())
        counts = ", ".join(f"{number:,} {state}" for state, number in sorted(states.items()))
        return (
            f"No keyword is refuted ({counts}). "
            "Keep recording verdicts with `hillclimb review`, on right matches as well as wrong ones."
        )


def hits(space: RankerWorkspace, placed: Sequence[Placed]) -> list[list[int]]:
    """For each item, the keywords that match it and lead to the bucket that it is in. The first one closed it."""
    buckets = [canonical(it.keyword.bucket, space.buckets) for it in placed]
    return [
        [position for position in matched if buckets[position] == verdict.bucket]
        for matched, verdict in zip(space.editor.hits(space.traces.items), space.verdicts, strict=True)
    ]


def watch(space: RankerWorkspace, merges: Merges) -> list[Watch]:
    if not (placed := space.editor.keywords()):
        return []
    origins = trace(placed, merges.receipts)
    starts, items = _starts(placed, origins, merges.receipts), space.traces.items
    # The hash orders items of one date, since a file may list its corrections together.
    order = sorted(range(len(items)), key=lambda n: (items[n].at or "", stable_hash(items[n].id)))
    age = {n: age for age, n in enumerate(order)}
    arrivals = merges.items_after({start for start in starts if start}, [items[n] for n in order])
    everything, closed = b"\1" * len(items), defaultdict(list)
    # Straight after their merges, no item counts for any keyword.
    if items and (None in starts or any(1 in it for it in arrivals.values())):
        try:
            matched = hits(space, placed)
        except NotUnderstoodError:
            return []
        for n in order:
            if matched[n]:
                closed[matched[n][0]].append(n)
    seen = {start: (arrivals[start] if start else everything).count(1) for start in set(starts)}
    watches = []
    for position, (it, origin, start) in enumerate(zip(placed, origins, starts, strict=True)):
        counts = arrivals[start] if start else everything
        counted = [n for n in closed[position] if counts[age[n]]]
        cases = _cases(space, it, [n for n in closed[position] if items[n].human], set(counted))
        verdicts = "".join(cusum.RIGHT if items[n].human == space.verdicts[n].bucket else cusum.WRONG for n in cases)
        alarm, check, drawn = cusum.alarm(verdicts, floor := space.config.min_precision), None, list[Item]()
        if alarm and space.method > 1 and not all(items[n].human for n in counted):
            every = _cases(space, it, closed[position], set(counted))
            onset = age[cases[alarm.onset]]
            bucket = space.verdicts[every[0]].bucket
            check, drawn = uphold([items[n] for n in every], sum(age[n] < onset for n in every), bucket, floor)
        watches.append(
            Watch(
                position=position,
                placed=it,
                origin=origin,
                since=start,
                cases=[items[n] for n in cases],
                verdicts=verdicts,
                unjudged=[items[n] for n in counted if not items[n].human],
                seen=seen[start],
                quiet=counts.count(1, age[counted[-1]] + 1) if counted else seen[start],
                alarm=alarm if not check or check.holds(floor) else None,
                drawn=drawn,
                check=check,
            )
        )
    return watches


def _starts(placed: Sequence[Placed], found: Sequence[Origin | None], merged: Sequence[Receipt]) -> list[str | None]:
    """For each keyword, the last proposal that added or narrowed it. Earlier cases chose it, so cannot test it."""
    position = {receipt.id: n for n, receipt in enumerate(merged)}
    narrowings = filter(origins.is_narrowing, merged)
    narrowed = {origins.keyword_name(keyword): it.id for it in narrowings for keyword in it.fingerprint.retired}
    starts = []
    for it, origin in zip(placed, found, strict=True):
        narrowing = narrowed.get(origins.keyword_name(it.keyword)) if it.has_unless else None
        proposals = [id for id in (narrowing, origin.proposal if origin else None) if id]
        starts.append(max(proposals, key=position.__getitem__) if proposals else None)
    return starts


def _cases(space: RankerWorkspace, it: Placed, closed: Sequence[int], counting: Collection[int]) -> list[int]:
    """Those that count, less the copies: an earlier item of that day has nearly the same words and the same verdict."""
    if not any(n in counting for n in closed):
        return []
    items, first = [space.traces.items[n] for n in closed], dict[Hashable, int]()
    fields = space.config.fields if it.keyword.fields else ()
    for n, item, group in zip(closed, items, groups(items, fields), strict=True):
        first.setdefault((group, space.day(item), item.human), n)
    return [n for n in first.values() if n in counting]


_SAMPLE, _CASES = 10, 5


def standings(watches: Sequence[Watch], config: RankerConfig) -> list[Standing]:
    """Say how each keyword has held up, and which unjudged items a person should look at."""
    found = []
    for watch, review in zip(watches, _samples(watches), strict=True):
        keyword, origin = watch.placed.keyword, watch.origin
        state, detail = _state(watch, config.min_precision)
        if watch.unjudged:
            detail += f" It sorted {count(len(watch.unjudged), 'item')} that nobody has judged."
        if origin and origins.keyword_name(origin.keyword) != origins.keyword_name(keyword):
            detail += f" It was proposed as `{one_line(origin.keyword.label)}` for {one_line(origin.keyword.bucket)}."
        found.append(
            Standing(
                subject=f"{keyword.label} -> {keyword.bucket}",
                place=f"{config.path}:{watch.placed.line}",
                state=state,
                detail=detail,
                proposal=origin.proposal if origin else None,
                claim=origin.claim if origin else None,
                grade=origin.grade if origin else None,
                review=review,
            )
        )
    return found


def regression(watch: Watch, floor: float) -> Finding:
    assert watch.alarm
    wrong = [watch.cases[n].id for n in range(watch.alarm.onset, len(watch.cases)) if watch.verdicts[n] == cusum.WRONG]
    keyword = watch.placed.keyword
    decline = describe_decline(watch.verdicts, watch.alarm, floor)
    summary = f"`{keyword.label}` for {keyword.bucket} is refuted: it was {decline}"
    return Finding(summary, len(wrong), tuple(wrong[-_CASES:]))


def _state(watch: Watch, floor: float) -> tuple[Literal["probation", "confirmed", "refuted", "dormant"], str]:
    tally, since = cusum.tally(watch.verdicts), ""
    if watch.since:
        since = (
            " since its merge"
            if watch.origin and watch.origin.proposal == watch.since
            else " since its exception was added"
        )
    if watch.alarm:
        return "refuted", f"It was {describe_decline(watch.verdicts, watch.alarm, floor)}."
    if watch.drawn:
        return (
            "probation",
            f"Wrong on {count(tally.wrong, 'judged match', 'judged matches')}{since}, but {_ONLY_MISTAKES}",
        )
    if watch.quiet >= max(ENOUGH_ITEMS, watch.seen // 3):
        return "dormant", f"It sorted none of the last {watch.quiet:,} items{since}."
    if not tally.moved:
        return "probation", f"None of its matches{since} has a verdict yet."
    record = f"Right on {tally.right:,} of {count(tally.moved, 'judged match', 'judged matches')}{since}"
    if at_least(tally.right, tally.moved, floor) <= ALPHA:
        return "confirmed", f"{record}, which meets the required precision of {floor:.0%} with 95% confidence."
    if len(watch.unjudged) > tally.moved // 10 and tally.right < floor * tally.moved:
        rest = f"{len(watch.unjudged):,} more have no verdict"
        return "probation", f"{record}, but {rest}, and people record mistakes most. That does not show it to be bad."
    return "probation", f"{record}, not yet enough to tell whether it meets the required precision of {floor:.0%}."


def _samples(watches: Sequence[Watch]) -> list[tuple[str, ...]]:
    """Drawn by hash, so that asking again names the same items, and from each keyword in turn."""
    drawn = [sorted((item.id for item in watch.unjudged), key=stable_hash)[:_SAMPLE] for watch in watches]
    turns = sorted((turn, stable_hash(item), item) for ids in drawn for turn, item in enumerate(ids))
    chosen = {item for _, _, item in turns[:_SAMPLE]}
    return [tuple(item for item in ids if item in chosen) for ids in drawn]


def describe_decline(verdicts: str, alarm: cusum.Alarm, floor: float) -> str:
    lately = cusum.tally(verdicts[alarm.onset :])
    matches = count(lately.moved, "judged match", "judged matches")
    return f"right on only {lately.right:,} of its last {matches}, under the required precision of {floor:.0%}"
