"""Find the part whose removal scores best, by successive halving. Runs nothing itself."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count, islice
from math import sqrt

from msgspec import Struct

from hillclimb.agent.ablate.budget import Plan
from hillclimb.proof import paired
from hillclimb.proof.paired import scores
from hillclimb.proof.paired.trials import Bar, Pair, Score, Slot
from hillclimb.types import Claim

WHOLE, NONE = "the whole harness", "no harness"  # every other version is named for the part that it lacks
FIRST_ROUND = 100  # past the confirmation's, so that those are fresh even where the eval seeds itself by trial

Measure = Callable[[Sequence[str], Sequence[Slot]], Mapping[str, Sequence[Score | None]]]


class Found(Struct, frozen=True):
    """In each pair the whole harness comes before, and a removal after."""

    survey: dict[str, list[Pair]]  # the first stage, whose size no result had a say in
    suspect: str | None
    pairs: list[Pair]  # all of the suspect's, which chance flatters


def search(parts: Sequence[str], removable: Sequence[str], tasks: Sequence[str], plan: Plan, measure: Measure) -> Found:
    """Survey all the parts, then narrow down the removable ones. Of equals, the earlier goes on."""
    slots = (Slot(task, trial) for trial in count(FIRST_ROUND) for task in tasks)

    def compare(versions: Sequence[str], trials: int) -> dict[str, list[Pair]]:
        stage = list(islice(slots, trials))
        ran = measure([WHOLE, *versions], stage)
        return {
            version: [Pair(slot.task, slot.round, ran[WHOLE][n], ran[version][n]) for n, slot in enumerate(stage)]
            for version in versions
        }

    survey = compare([*parts, NONE], plan.survey)
    alive = {part: survey[part] for part in removable if not scores.too_many_broken(survey[part])}
    for size, trials in plan.stages:
        if len(alive) > 1:
            alive = {part: alive[part] + more for part, more in compare(_best(alive)[:size], trials).items()}
    suspect = next(iter(_best(alive)), None)
    return Found(survey, suspect, alive[suspect] if suspect else [])


def claim_for(pairs: Sequence[Pair], no_loss: Bar) -> Claim | None:
    """What is worth trying to confirm of the suspect, given the bar that `no-loss` would have to clear."""
    gains = scores.pair_gains(scores.complete(pairs))
    gain, outlook = scores.mean(gains), paired.outlook(no_loss)
    if gain >= no_loss.max_loss:
        return "harm"
    if gains and outlook.can_succeed:
        spread = sqrt(scores.mean([(each - gain) * (each - gain) for each in gains]))
        if scores.Z_90 * spread / sqrt(outlook.most_runs / 2) < no_loss.max_loss + min(gain, 0):
            return "no-loss"
    return "harm" if gain > 0 else None


def _best(alive: Mapping[str, Sequence[Pair]]) -> list[str]:
    # A broken run gives a removal no credit.
    return sorted(alive, key=lambda part: -sum(pair.after.score for pair in alive[part] if pair.after))
