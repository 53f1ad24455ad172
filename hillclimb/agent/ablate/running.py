"""Run the search's trials on the real eval."""

from collections.abc import Mapping, Sequence

from hillclimb.agent import wording
from hillclimb.agent.ablate.search import WHOLE, Measure
from hillclimb.agent.eval.bench import Bench, Trial, Version
from hillclimb.errors import AbortError
from hillclimb.harness.change import Change
from hillclimb.proof.paired import scores
from hillclimb.proof.paired.trials import Pair, Score, Slot
from hillclimb.types import digest


def measure_on(bench: Bench, removals: Mapping[str, Change]) -> Measure:
    versions = {name: Version(digest(change), change) for name, change in removals.items()}
    # Only the whole harness's runs, on both sides, tell whether the eval is broken: a removal may well break it.
    with_whole: list[Pair] = []

    def measure(names: Sequence[str], slots: Sequence[Slot]) -> dict[str, list[Score | None]]:
        distinct = list({versions[name].name: versions[name] for name in names}.values())

        def score(name: str, slot: Slot) -> Score | None:
            return bench.cache.entries[Trial(versions[name], slot).key].score

        # A few slots at a time, so that drift favours no version and a broken eval costs little.
        step = bench.judge.settings.jobs
        for batch in (slots[start : start + step] for start in range(0, len(slots), step)):
            bench.run([Trial(version, slot) for slot in batch for version in distinct])
            with_whole.extend(Pair(slot.task, slot.round, score(WHOLE, slot), score(WHOLE, slot)) for slot in batch)
            _check_unbroken(bench, with_whole, scores.BROKEN_GRACE)
        _check_unbroken(bench, with_whole, grace=0)
        return {name: [score(name, slot) for slot in slots] for name in names}

    return measure


def _check_unbroken(bench: Bench, pairs: Sequence[Pair], grace: int) -> None:
    if scores.too_many_broken(pairs, grace):
        bench.cache.clear()  # or mending the eval's surroundings would change nothing
        raise AbortError(wording.too_many_broken(bench.judge.settings, bench.faults))
