"""Plain sentences about an eval's numbers."""

import os
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from hillclimb.agent.results import Screened
from hillclimb.config import Eval
from hillclimb.proof import paired
from hillclimb.proof.paired.scores import CostRatio, Estimate, EvalPlan, Pair
from hillclimb.text import count
from hillclimb.types import Spend, Worth

_UNREAD = (
    "the eval may not be reading the version under test. The usual causes are an editable install (`pip install -e`), "
    "an absolute path, a server that is already running, and cached answers. Have it read the harness from the folder "
    "that it starts in, and list a virtual environment under `untracked`."
)
IDENTICAL = f"Both versions gave the same result on every run, so {_UNREAD} Then use --fresh."
COST_UNKNOWN = (
    "`max_cost_ratio` is set, but the runs do not say what they cost. Have the eval print a number as `tokens` or "
    "`cost` beside the score, on every run, or remove the setting."
)


def points(share: float) -> str:
    return f"{100 * share:+z.1f}"


def margin(max_loss: float) -> str:
    return f"any loss is under {100 * max_loss:g} points"


def interval(estimate: Estimate | Worth) -> str:
    return f"{points(estimate.low)} to {points(estimate.high)}"


def movement(estimate: Estimate, *, with_interval: bool = True) -> str:
    change = (
        f"{points(estimate.after - estimate.before)} points" + f"; 90% interval {interval(estimate)}" * with_interval
    )
    return f"from {estimate.before:.1%} to {estimate.after:.1%} ({change})"


def at_least(gain: float) -> str:
    return f"at least {points(gain)} points" if gain else "a gain, perhaps a very small one"


def times(cost: CostRatio) -> str:
    return f"{cost.ratio:.2f} times the {cost.unit}"


def saved(cost: CostRatio) -> str:
    """The cautious end of the interval."""
    less = "fewer tokens" if cost.unit == "tokens" else "lower cost"
    share = int(100 * (1 - cost.high))
    return f"at least {share}% {less}" if share > 0 else less


def not_noticed(pairs: Sequence[Pair], *, is_unread: bool) -> str:
    found = f"In {count(2 * len(pairs), 'run')}, the eval could not tell the harness from an empty one"
    if is_unread:
        why = f"The two gave the same result every time, so either the tasks do not need the harness, or {_UNREAD}"
    else:
        why = "Add tasks that fail without the harness, or raise `max_runs`."
    return f"{found}, so it cannot show that a change loses nothing. {why}"


def runs_and_cost(runs: int, cost_per_run: float | None) -> str:
    return count(runs, "run") + (f" (${runs * cost_per_run:,.2f})" if cost_per_run else "")


def cannot_succeed(test_plan: EvalPlan) -> str:
    failure = "Even a perfect change could not pass"
    if test_plan.max_loss:
        failure = f"Even equal scores could not show that {margin(test_plan.max_loss)}"
    for runs in (2 * test_plan.max_runs + 2, 20, 50, 100, 400, 2000):
        if runs > test_plan.max_runs and paired.outlook(replace(test_plan, max_runs=runs)).can_succeed:
            return f"{failure} within {count(test_plan.max_runs, 'run')}. Raise `max_runs` to {runs}."
    other_way = ", or raise `max_loss`" if test_plan.max_loss else ""
    return f"{failure} on {count(len(test_plan.tasks), 'task')}. Add tasks{other_way}."


def month_too_short(runs: int) -> str:
    return f"This month has {count(runs, 'eval run')} left, too few for a proof. Wait, or raise `monthly.eval_runs`."


def too_many_broken(settings: Eval, faults: Sequence[str], pairs: Sequence[Pair] = ()) -> str:
    unset = [name for name in settings.env if name not in os.environ]
    hint = f" {', '.join(unset)} is not set." if unset else ""
    fix = "Only the changed harness broke it." if pairs and all(pair.before for pair in pairs) else "Fix the eval."
    commonest = Counter(faults).most_common(1)[0][0]
    return (
        f"Too many runs broke ({len(faults):,}) for the rest to count. The most common fault: {commonest}.{hint} {fix}"
    )


def out_of_time(doing: str, finished: int, most: int) -> str:
    return f"The time ran out while {doing}, with {count(finished, 'run')} finished and kept, of at most {most:,}."


def too_slow(timeout: float, seconds: float) -> str:
    return (
        f"In two passes a run was still going at the deadline: a run may take {timeout:g} s, and a pass has "
        f"{seconds / 60:g} minutes. Lower `eval.timeout`, or raise `work_minutes` along with `lock_minutes` and the "
        "work job's `timeout-minutes`. With more time, the test goes on from its finished runs."
    )


def stale(commit: str) -> str:
    return (
        f"These runs began on commit {commit[:12]}, and files outside the harness and judge have changed since. "
        "If your agent's code is among them, list it under `frozen`, so that a change to it is measured again."
    )


def none_gained(screened: Sequence[Screened]) -> str:
    best = screened[0]
    return (
        "No candidate raised the score on the tasks used to choose among them, so none was tested further. The best "
        f"of {len(screened)}, {best.name}, moved the score {points(best.gain)} points in "
        f"{count(best.trials, 'trial')}."
    )


def dry_pass(allowed: Spend, settings: Eval | None) -> str:
    proof = f", and {runs_and_cost(allowed.eval_runs, settings.cost_per_run)} of the eval" if settings else ""
    calls = f"{count(allowed.model_calls, 'model call')} and {count(allowed.tokens, 'token')}"
    return f"Dry run: the pass would take at most {calls}{proof}."
