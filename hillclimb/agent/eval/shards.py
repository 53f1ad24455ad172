"""Spread one proof over several machines: each runs a share of every trial that the test might ask for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from hillclimb.agent.eval.runner import EvalRunner, Trial, Version, both_sides, pair_of
from hillclimb.agent.results import TrialResult
from hillclimb.errors import AbortError, InputError
from hillclimb.proof.paired.scores import EvalPlan, Measure, Pair, Slot
from hillclimb.services.git.files import read_file
from hillclimb.types import digest


class Sharding(Struct, frozen=True):
    folder: Path
    shard: tuple[int, int] | None  # number, from 1, and count; None merges


class _Shard(Struct, frozen=True):
    v: Literal[1]
    plan: str  # hashes the change, the judge, the checkout and the test's plan
    number: int
    count: int
    trials: dict[str, TrialResult]
    surroundings: str = ""  # the machine that decides need not have the same


class _Trials(Struct, frozen=True):
    """The part of a plan that says which trials a shard holds."""

    tasks: tuple[str, ...]
    max_runs: int
    min_gain: float
    alpha: float
    batch: int
    max_loss: float


def plan_hash(key: str, world: str, test_plan: EvalPlan) -> str:
    return digest(key, world, _Trials(*(getattr(test_plan, name) for name in _Trials.__struct_fields__)))


def run_share(
    runner: EvalRunner, sides: tuple[Version, Version], slots: Sequence[Slot], plan: str, sharding: Sharding
) -> Path:
    """A pair stays on one machine, so that a slow or odd one affects both sides alike."""
    assert sharding.shard
    number, count = sharding.shard
    trials = both_sides(*sides, slots[number - 1 :: count])
    results = {trial.key: ran for trial, ran in zip(trials, runner.run(trials), strict=True)}
    shard = _Shard(1, plan, number, count, results, runner.judge.surroundings)
    file = sharding.folder / f"shard-{number}-of-{count}.json"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(msgspec.json.encode(shard))
    except OSError as error:
        raise InputError(str(file), f"cannot be written ({error.strerror})", "Choose another --results.") from None
    return file


def merge(
    folder: Path, sides: tuple[Version, Version], slots: Sequence[Slot], plan: str
) -> tuple[Measure, list[TrialResult], str]:
    """A way to measure that runs nothing, all the runs that the shards made, and the hash of their surroundings."""
    shards = [_read(file, plan) for file in sorted(folder.rglob("shard-*.json"))]
    if not shards:
        raise InputError(str(folder), "there is no shard's result here", "Run each `--shard N/COUNT` first.")
    count, numbers = shards[0].count, sorted(shard.number for shard in shards)
    trials = {key: ran for shard in shards for key, ran in shard.trials.items()}
    # Leaving a shard out, or running one twice, would be a way to choose the results.
    if numbers != list(range(1, len(shards) + 1)) or set(trials) != {t.key for t in both_sides(*sides, slots)}:
        raise AbortError(f"The results hold shards {', '.join(map(str, numbers))} of {count}. Each is needed, once.")
    if len({shard.surroundings for shard in shards}) > 1:
        raise AbortError("The shards ran with different values of the eval's `env`. Give every shard the same ones.")

    def measure(asked: Sequence[Slot]) -> list[Pair]:
        return [pair_of(slot, *(trials[Trial(side, slot).key] for side in sides)) for slot in asked]

    return measure, list(trials.values()), shards[0].surroundings


def _read(file: Path, plan: str) -> _Shard:
    try:
        shard = msgspec.json.decode(read_file(file, str(file)), type=_Shard)
    except ValueError as error:
        raise InputError(str(file), f"not a shard's result ({error})", "Run that shard again.") from None
    if shard.plan != plan:
        raise AbortError(
            f"{file.name} was run with another change, judge, commit or budget. Run every shard on the same one."
        )
    return shard
