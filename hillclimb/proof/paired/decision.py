"""Run the test that fits the suite, and turn what it found into a ruling."""

from hillclimb.proof.paired import large, margin, plan, power, scores, small
from hillclimb.proof.paired.scorecard import check_results
from hillclimb.proof.paired.trials import Bar, Ending, Measure, Ruling
from hillclimb.types import Grade


def decide(bar: Bar, measure: Measure) -> Ruling:
    """Ask `measure` for pairs until the answer is clear. The same pairs always give the same ruling."""
    ending = _examine(bar, measure)
    why, pairs = ending.why, ending.pairs
    checks = check_results(pairs, is_small=plan.is_small(bar))
    if scores.too_many_broken(pairs):
        why = "too-many-broken"
    elif why not in ("harm", "task-regressed") and any(check.is_worse for check in checks):
        why = "check-worse"

    grade: Grade | None = None
    if why in ("gain", "no-loss"):
        grade = "proven" if bar.alpha > 0 and ending.p_value <= bar.alpha else "replayed"
    elif why in ("gain-on-these-tasks", "no-loss-on-these-tasks"):
        grade = "replayed"
    return Ruling(
        why=why,
        grade=grade,
        pairs=tuple(pairs),
        estimate=scores.estimate(scores.complete(pairs)),
        p_value=ending.p_value if pairs else None,
        checks=checks,
        regressed=ending.regressed,
        tasks_needed=power.tasks_needed(bar, pairs) if why == "undecided" or grade == "replayed" else None,
    )


def _examine(bar: Bar, measure: Measure) -> Ending:
    if not power.can_succeed(bar):
        return Ending("cannot-succeed", (), 1.0)
    if not plan.is_small(bar):
        return large.examine(bar, measure)
    return margin.examine(bar, measure) if bar.max_loss else small.examine(bar, measure)
