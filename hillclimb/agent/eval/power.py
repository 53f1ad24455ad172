"""What an eval can detect, for `ready`."""

from collections import Counter

from hillclimb.agent.eval import families, wording
from hillclimb.agent.eval.compare import EvalComparison
from hillclimb.agent.eval.judge import Judge
from hillclimb.agent.eval.tasks import Tasks
from hillclimb.agent.results import Measured
from hillclimb.ledger.events import Looked
from hillclimb.loop import typed
from hillclimb.proof import paired
from hillclimb.proof.paired.scores import SMALL_SUITE
from hillclimb.readiness import Answer
from hillclimb.text import count
from hillclimb.text.escape import one_line

_QUESTION = "Can the eval detect a gain?"
_FEWEST_RERUNS = 30


def can_decide(comparison: EvalComparison) -> Answer:
    judge = comparison.judge
    settings, tasks = judge.settings, judge.tasks
    test_plan, noise = comparison.test_plan("", "all", settings.max_runs), _noise(comparison, tasks)
    outlook = paired.outlook(test_plan, noise)
    if not outlook.can_succeed:
        return Answer(
            "eval", _QUESTION, False, f"It has {count(len(tasks), 'task')}", wording.cannot_succeed(test_plan)
        )
    size = outlook.detectable_gain
    gain = f"a gain of about {100 * size:.0f} points" if size else "only a very large gain"
    basis = "typical variation between reruns" if noise is None else f"that {noise:.0%} of reruns have differed"
    cost = wording.runs_and_cost(outlook.most_runs, settings.cost_per_run)
    detail = f"{count(len(tasks), 'task')} can detect {gain}, given {basis}. A proof takes at most {cost}"
    if paired.is_small(test_plan):
        detail += f". Where reruns repeat their results, four {'cases' if judge.families else 'tasks'} must gain"
    detail += _likeness(judge)
    unpicked = families.not_from_runs(tasks, judge.families)
    if len(unpicked) < len(tasks):
        detail += f". {count(len(tasks) - len(unpicked), 'task')} came from runs, and cannot count toward proven"
    if not comparison.are_many(unpicked):
        unit = "others" if len(unpicked) < len(tasks) else "cases" if judge.families else "tasks"
        detail += f". With fewer than {SMALL_SUITE} {unit}, the best possible grade is replayed"
        detail += ", which `require: proven` does not let through" * (judge.loop.require == "proven")
    elif not test_plan.alpha:
        detail += (
            ". These tasks were already used in several tests, and each one makes a lucky pass likelier. "
            "Until half of the tasks are new, the best possible grade is replayed"
        )
    return Answer("eval", _QUESTION, True, detail)


def _likeness(judge: Judge) -> str:
    if not judge.families:
        return ""
    ((largest, _),) = Counter(judge.families.values()).most_common(1)
    one, other, *_ = (one_line(task, 40) for task, case in judge.families.items() if case == largest)
    cases = count(families.count_cases(judge.tasks, judge.families), "case")
    return (
        f". They count as {cases}, since tasks with one `family` or nearly the same words, such as {one} and {other}, "
        "tend to pass or fail together. If two really differ, give them different values of `family`"
    )


def _noise(comparison: EvalComparison, tasks: Tasks) -> float | None:
    """How far apart two runs of the unchanged harness on one task have been, in recent proofs."""
    gaps = []
    for look in [look for look in comparison.history.of(Looked, comparison.loop) if look.results][-5:]:
        last: dict[str, float] = {}
        for pair in typed(look.results or {}, Measured).pairs:
            if pair.before and pair.task in tasks:
                gaps += [abs(pair.before.score - last[pair.task])] if pair.task in last else []
                last[pair.task] = pair.before.score
    return sum(gaps) / len(gaps) if len(gaps) >= _FEWEST_RERUNS else None
