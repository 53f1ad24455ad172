"""Say how each keyword has held up, and which unjudged items a person should look at."""

from collections.abc import Sequence
from typing import Literal

from hillclimb.config import RankerConfig
from hillclimb.proof.split import stable_hash
from hillclimb.proof.stats import ALPHA, at_least
from hillclimb.ranker.audit import cusum, provenance
from hillclimb.ranker.audit.grade import ENOUGH_ITEMS, decline
from hillclimb.ranker.audit.watch import Watch
from hillclimb.text import count, one_line
from hillclimb.types import Finding, Standing

_SAMPLE, _CASES = 10, 5


def standings(watches: Sequence[Watch], config: RankerConfig) -> list[Standing]:
    found = []
    for watch, review in zip(watches, _samples(watches), strict=True):
        keyword, origin = watch.placed.keyword, watch.origin
        state, detail = _state(watch, config.min_precision)
        if watch.unjudged:
            detail += f" It closed {count(len(watch.unjudged), 'item')} that nobody has judged."
        if origin and provenance.name(origin.keyword) != provenance.name(keyword):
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
    summary = f"`{keyword.label}` for {keyword.bucket} is refuted: it was {decline(watch.verdicts, watch.alarm, floor)}"
    return Finding(summary, len(wrong), tuple(wrong[-_CASES:]))


def _state(watch: Watch, floor: float) -> tuple[Literal["probation", "confirmed", "refuted", "dormant"], str]:
    tally, since = cusum.tally(watch.verdicts), ""
    if watch.since:
        since = " since its merge" if watch.origin and watch.origin.proposal == watch.since else " since its narrowing"
    if watch.alarm:
        return "refuted", f"It was {decline(watch.verdicts, watch.alarm, floor)}."
    if watch.quiet >= max(ENOUGH_ITEMS, watch.seen // 3):
        return "dormant", f"It closed none of the last {watch.quiet:,} items{since}."
    if not tally.moved:
        return "probation", f"No judged match{since} yet."
    record = f"Right on {tally.right:,} of {count(tally.moved, 'judged match', 'judged matches')}{since}"
    if at_least(tally.right, tally.moved, floor) <= ALPHA:
        return "confirmed", f"{record}, which meets the floor of {floor:.0%} with 95% confidence."
    return "probation", f"{record}, which does not yet show it to be over or under the floor of {floor:.0%}."


def _samples(watches: Sequence[Watch]) -> list[tuple[str, ...]]:
    """Drawn by hash, so that asking again names the same items, and from each keyword in turn."""
    drawn = [sorted((item.id for item in watch.unjudged), key=stable_hash)[:_SAMPLE] for watch in watches]
    turns = sorted((turn, stable_hash(item), item) for ids in drawn for turn, item in enumerate(ids))
    chosen = {item for _, _, item in turns[:_SAMPLE]}
    return [tuple(item for item in ids if item in chosen) for ids in drawn]
