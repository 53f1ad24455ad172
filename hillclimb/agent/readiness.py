"""What an agent loop's eval could show, said before anything is spent."""

from hillclimb.agent import wording
from hillclimb.agent.eval.tasks import Tasks
from hillclimb.agent.proving import Gate
from hillclimb.agent.results import Measured
from hillclimb.gates.readiness import Answer
from hillclimb.ledger.events import Looked
from hillclimb.loop import typed
from hillclimb.proof import paired
from hillclimb.proof.paired.trials import SMALL_SUITE
from hillclimb.text import count

_QUESTION = "Can the eval decide?"
_FEWEST_RERUNS = 30


def can_decide(gate: Gate) -> Answer:
    settings, tasks = gate.judge.settings, gate.judge.tasks
    bar, noise = gate.bar("", "all", settings.max_runs), _noise(gate, tasks)
    outlook = paired.outlook(bar, noise)
    if not outlook.can_succeed:
        return Answer("eval", _QUESTION, False, f"It has {count(len(tasks), 'task')}", wording.cannot_succeed(bar))
    size = outlook.detectable_gain
    gain = f"a gain of about {100 * size:.0f} points" if size else "only a very large gain"
    basis = "typical rerun noise" if noise is None else f"the {noise:.0%} of reruns that have differed"
    cost = wording.runs_and_cost(outlook.most_runs, settings.cost_per_run)
    detail = f"{count(len(tasks), 'task')} can detect {gain}, given {basis}. A proof takes at most {cost}"
    if len(tasks) < SMALL_SUITE:
        detail += f". Under {SMALL_SUITE} tasks, the best grade is replayed"
    elif not bar.alpha:
        detail += ". The looks at these tasks are used up, so until half are new the best grade is replayed"
    return Answer("eval", _QUESTION, True, detail)


def _noise(gate: Gate, tasks: Tasks) -> float | None:
    """How far apart two runs of the unchanged harness on one task have been, in recent proofs."""
    gaps = []
    for look in [look for look in gate.history.of(Looked, gate.loop) if look.results][-5:]:
        last: dict[str, float] = {}
        for pair in typed(look.results or {}, Measured).pairs:
            if pair.before and pair.task in tasks:
                gaps += [abs(pair.before.score - last[pair.task])] if pair.task in last else []
                last[pair.task] = pair.before.score
    return sum(gaps) / len(gaps) if len(gaps) >= _FEWEST_RERUNS else None
