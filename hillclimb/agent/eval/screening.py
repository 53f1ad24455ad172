"""Choose among several edits on the tasks that are not held out."""

from collections import Counter
from collections.abc import Sequence
from math import ceil, log2

from hillclimb.agent.eval.runner import UNCHANGED, EvalRunner, Trial, Version
from hillclimb.agent.results import CandidateEdit, Screened
from hillclimb.ledger.events import Looked
from hillclimb.proof.paired.scores import Slot
from hillclimb.types import digest

SHARE = 0.3  # of the runs
_FEWEST_TASKS = 4  # for each candidate, in the first stage
_MOST_ROUNDS = 2


def by_promise(candidates: Sequence[CandidateEdit], looks: Sequence[Looked]) -> list[CandidateEdit]:
    """The kinds of change that have passed most often come first. A kind never tried counts as even odds."""
    tried = Counter(look.change_kind for look in looks)
    passed = Counter(look.change_kind for look in looks if look.outcome == "proposed")
    return sorted(candidates, key=lambda candidate: -(passed[candidate.kind] + 1) / (tried[candidate.kind] + 2))


def screen(runner: EvalRunner, candidates: Sequence[CandidateEdit], tasks: Sequence[str], runs: int) -> list[Screened]:
    """Successive halving within `runs`. The best comes first; those that the budget did not reach, last."""
    slots = [Slot(task, n) for n in range(_MOST_ROUNDS) for task in sorted(tasks, key=digest)]
    alive = list(range(len(candidates)))
    while len(alive) > 1 and runs // _stages(len(alive)) < _FEWEST_TASKS * (len(alive) + 1):
        alive.pop()
    gains: list[list[float]] = [[] for _ in candidates]
    parent, stage_runs = Version("parent", UNCHANGED), runs // _stages(len(alive))
    for _ in range(_stages(len(alive))):
        size = stage_runs // (len(alive) + 1)
        stage, slots = slots[:size], slots[size:]
        before = runner.run([Trial(parent, slot) for slot in stage])
        for n in alive:
            version = Version(digest(candidates[n].change), candidates[n].change)
            after = runner.run([Trial(version, slot) for slot in stage])
            # A broken run gives the candidate no credit.
            pairs = zip(before, after, strict=True)
            gains[n] += [(new.score.score if new.score else 0) - old.score.score for old, new in pairs if old.score]
        alive = sorted(alive, key=lambda n: -sum(gains[n]))[: ceil(len(alive) / 2)]
    ranked = sorted(range(len(candidates)), key=lambda n: (n != alive[0], -len(gains[n]), -sum(gains[n])))
    return [Screened(n, candidates[n].name, len(gains[n]), sum(gains[n]) / max(1, len(gains[n]))) for n in ranked]


def _stages(candidates: int) -> int:
    return max(1, ceil(log2(candidates)))
