"""The eval gate's statistics, on made-up pass rates."""

from collections.abc import Callable, Sequence
from random import Random

import pytest
from msgspec.structs import replace

from hillclimb.proof.paired import LOOKS, decide, least_gain, outlook, schedule
from hillclimb.proof.paired.evidence import anytime_p_value, p_value
from hillclimb.proof.paired.scores import Conclusion, EvalPlan, Outlook, Pair, Score, Slot
from hillclimb.proof.stats import at_least

PASS, FAIL = Score(1.0), Score(0.0)
Eval = Callable[[int], tuple[Score | None, Score | None]]


def bar_for(tasks: int, **changes: float) -> EvalPlan:
    test_plan = EvalPlan(tasks=tuple(map(str, range(tasks))), max_runs=400, min_gain=0.01, alpha=LOOKS[0], method=2)
    return replace(test_plan, **changes)


def rule(tasks: int, run: Eval, **changes: float) -> Conclusion:
    def measure(slots: Sequence[Slot]) -> list[Pair]:
        return [Pair(slot.task, slot.round, *run(int(slot.task))) for slot in slots]

    return decide(bar_for(tasks, **changes), measure)


def coins(before: float, after: float, seed: int = 0) -> Eval:
    rng = Random(seed)
    return lambda task: (PASS if rng.random() < before else FAIL, PASS if rng.random() < after else FAIL)


def fixes(count: int) -> Eval:
    return lambda task: (FAIL if task < count else PASS, PASS)


@pytest.mark.parametrize(("wins", "losses"), [(0, 0), (5, 0), (12, 3), (4, 9)])
def test_on_wins_and_losses_the_p_value_is_the_sign_test(wins: int, losses: int) -> None:
    assert p_value([1.0] * wins + [0.0] * 7 + [-1.0] * losses) == pytest.approx(at_least(wins, wins + losses, 0.5))


def test_small_gains_must_outweigh_a_loss_not_yet_seen() -> None:
    assert p_value([0.05] * 30) == pytest.approx(1.05**-30)


def test_six_straight_wins_pass_the_betting_test() -> None:
    assert anytime_p_value([1.0]) == pytest.approx(1 / 1.6125)
    assert anytime_p_value([1.0] * 6) < 0.05 < anytime_p_value([1.0] * 5)


def test_the_looks_fit_their_budget() -> None:
    assert sum(LOOKS) <= 0.05


@pytest.mark.parametrize(
    ("tasks", "max_runs", "slots"), [(80, 401, 200), (500, 100, 50), (80, 10**9, 320), (5, 10**9, 80), (0, 400, 0)]
)
def test_the_schedule_fits_the_budget(tasks: int, max_runs: int, slots: int) -> None:
    assert len(set(schedule(bar_for(tasks, max_runs=max_runs)))) == slots


@pytest.mark.parametrize("tasks", [3, 15, 30, 80, 500])
@pytest.mark.parametrize("batch", [1, 7, 64])
def test_a_ruling_keeps_to_the_schedule_and_can_be_redone(tasks: int, batch: int) -> None:
    test_plan, run = bar_for(tasks, batch=batch), coins(0.1, 0.2, seed=tasks)
    unasked, seen = set(schedule(test_plan)), {}

    def measure(slots: Sequence[Slot]) -> list[Pair]:
        assert len(slots) >= min(batch, len(unasked))
        for slot in slots:
            unasked.remove(slot)
            seen[slot] = Pair(slot.task, slot.round, *run(int(slot.task)))
        return [seen[slot] for slot in slots]

    conclusion = decide(test_plan, measure)
    assert conclusion.pairs == tuple(seen.values())
    assert decide(test_plan, lambda slots: [seen[slot] for slot in slots]) == conclusion


@pytest.mark.parametrize(("tasks", "max_runs"), [(0, 400), (80, 8), (15, 28), (1, 10)])
def test_a_hopeless_proof_is_not_started(tasks: int, max_runs: int) -> None:
    conclusion = rule(tasks, fixes(tasks), max_runs=max_runs)
    assert (conclusion.why, conclusion.pairs) == ("cannot-succeed", ())
    assert outlook(bar_for(tasks, max_runs=max_runs)) == Outlook(0, False, None)


def test_a_clear_gain_is_proven_early() -> None:
    conclusion = rule(80, fixes(80))
    assert (conclusion.why, conclusion.grade, len(conclusion.pairs)) == ("gain", "proven", 20)


def test_clear_harm_stops_early() -> None:
    conclusion = rule(80, lambda task: (PASS, FAIL))
    assert (conclusion.why, conclusion.grade, len(conclusion.pairs)) == ("harm", None, 8)


@pytest.mark.parametrize(("alpha", "grade"), [(LOOKS[0], "proven"), (LOOKS[-1], "replayed"), (0, "replayed")])
def test_the_grade_depends_on_the_look(alpha: float, grade: str) -> None:
    conclusion = rule(80, fixes(8), alpha=alpha)
    assert conclusion.grade == grade
    assert conclusion.p_value == pytest.approx(0.5**8 / (0.96 * 0.3))
    assert conclusion.estimate
    assert (conclusion.estimate.before, conclusion.estimate.after) == pytest.approx((0.9, 1))


def test_it_does_not_settle_for_replayed_while_proven_is_within_reach() -> None:
    conclusion = rule(80, fixes(8), alpha=0.008)
    assert (conclusion.grade, len(conclusion.pairs)) == ("proven", 200)


def test_reruns_do_not_turn_a_few_tasks_into_proof() -> None:
    conclusion = rule(80, fixes(3))
    assert (conclusion.why, len(conclusion.pairs)) == ("undecided", 100)
    assert conclusion.tasks_needed == 203


@pytest.mark.parametrize("tasks", [20, 80])
def test_a_gain_under_min_gain_is_refused(tasks: int) -> None:
    def every_fourth(task: int) -> tuple[Score, Score]:
        return PASS if task % 4 else FAIL, PASS

    assert rule(tasks, every_fourth, min_gain=0.25).grade
    assert not rule(tasks, every_fourth, min_gain=0.26).grade


@pytest.mark.parametrize(
    ("tasks", "why", "pairs"), [(15, "undecided", 30), (80, "undecided", 80), (200, "no-gain", 170)]
)
def test_no_change_on_a_deterministic_eval_ends_early(tasks: int, why: str, pairs: int) -> None:
    conclusion = rule(tasks, fixes(0), max_runs=2000)
    assert (conclusion.why, len(conclusion.pairs)) == (why, pairs)


@pytest.mark.parametrize("tasks", [10, 40])
def test_noise_is_seldom_accepted_and_a_real_gain_usually_is(tasks: int) -> None:
    assert sum(bool(rule(tasks, coins(0.5, 0.5, seed)).grade) for seed in range(100)) <= 7
    assert sum(bool(rule(tasks, coins(0.4, 0.7, seed)).grade) for seed in range(40)) >= 34


def test_many_small_gains_that_a_rare_loss_cancels_are_seldom_accepted() -> None:
    rng = Random(0)
    rulings = [rule(30, lambda task: (Score(0.95), PASS if rng.random() < 0.95 else FAIL)) for _ in range(100)]
    assert sum(bool(conclusion.grade) for conclusion in rulings) <= 5


@pytest.mark.parametrize(
    ("fixed", "why", "pairs"),
    [(1, "could-be-rewording", 34), (3, "could-be-rewording", 30), (4, "gain-on-these-tasks", 30)],
)
def test_where_reruns_repeat_a_small_suite_needs_four_fixed_tasks(fixed: int, why: str, pairs: int) -> None:
    conclusion = rule(15, fixes(fixed))
    assert (conclusion.why, len(conclusion.pairs)) == (why, pairs)


def test_where_reruns_vary_one_fixed_task_can_pass() -> None:
    noise = coins(0.5, 0.5)
    rulings = [rule(15, lambda task: (FAIL, PASS) if task == 0 else (noise(task)[0],) * 2) for _ in range(5)]
    assert {conclusion.why for conclusion in rulings} == {"gain-on-these-tasks"}


@pytest.mark.parametrize("size", [1, 4])
def test_a_family_counts_once(size: int) -> None:
    cases = {str(task): str(task - task % size) for task in range(40 * size)}
    assert rule(40 * size, fixes(4 * size), cases=cases).why == "undecided"
    assert rule(40 * size, fixes(8 * size), cases=cases).grade == "proven"


def test_only_the_provable_tasks_prove_and_the_rest_can_make_it_replayed() -> None:
    def outside(wins: int, losses: int) -> Eval:
        return lambda task: (PASS, FAIL) if task < losses else (FAIL if task < wins or task >= 80 else PASS, PASS)

    grades = [rule(100, outside(*record), provable=35).grade for record in ((10, 0), (2, 0), (0, 2))]
    assert grades == ["proven", "replayed", None]


@pytest.mark.parametrize(("shift", "why"), [(0.04, "steady-gain"), (0, "undecided"), (-0.04, "harm")])
def test_small_even_changes_of_score_are_seen(shift: float, why: str) -> None:
    rng = Random(0)
    conclusion = rule(80, lambda _: (Score(rng.gauss(0.6, 0.05)), Score(rng.gauss(0.6 + shift, 0.05))))
    assert conclusion.why in (why, "no-gain" if shift <= 0 else why)
    assert conclusion.grade == ("replayed" if shift > 0 else None)


@pytest.mark.parametrize(("tasks", "after"), [(80, 0.65), (15, 0.75)])
def test_the_lower_bound_holds_although_the_test_stops_early(tasks: int, after: float) -> None:
    rulings = [rule(tasks, coins(0.5, after, seed)) for seed in range(40)]
    bounds = [least_gain(bar_for(tasks), conclusion) for conclusion in rulings if conclusion.grade]
    assert len(bounds) > 20
    assert sum(bound > after - 0.5 for bound in bounds) <= 2
    assert max(bounds) > 0.02


def priced(run: Eval, ratio: float) -> Eval:
    rng = Random(0)

    def with_tokens(task: int) -> tuple[Score | None, Score | None]:
        before, after = run(task)
        return replace(before, tokens=rng.uniform(500, 1500)), replace(after, tokens=ratio * rng.uniform(500, 1500))

    return with_tokens


@pytest.mark.parametrize(
    ("tasks", "run", "ratio", "why"),
    [
        (80, fixes(0), 0.7, "saving"),
        (15, fixes(0), 0.7, "saving-on-these-tasks"),
        (80, fixes(0), 1, "undecided"),
        (80, lambda task: (PASS, FAIL if task < 3 else PASS), 0.7, "saving-may-lose"),
        (15, lambda task: (PASS, FAIL if task < 1 else PASS), 0.7, "task-regressed"),
        (80, fixes(30), 0.7, "gain"),
        (80, fixes(30), 1.2, "gain"),
        (80, fixes(30), 2.5, "too-costly"),
        (15, fixes(8), 2.5, "too-costly"),
    ],
)
def test_cost_can_pass_a_change_or_stop_it(tasks: int, run: Eval, ratio: float, why: str) -> None:
    conclusion = rule(tasks, priced(run, ratio), saving_loss=0.05, max_cost_ratio=1.5)
    assert (conclusion.why, len(conclusion.pairs) <= 200) == (why, True)
    assert conclusion.cost.ratio == pytest.approx(ratio, rel=0.25)


def test_noisy_costs_do_not_have_a_settled_task_rerun() -> None:
    assert len(rule(15, priced(fixes(1), 1)).pairs) == len(rule(15, fixes(1)).pairs)


@pytest.mark.parametrize("after", [FAIL, None])
def test_a_small_suite_refuses_a_change_that_breaks_a_task(after: Score | None) -> None:
    conclusion = rule(15, lambda task: (FAIL, PASS) if task else (PASS, after))
    assert (conclusion.why, conclusion.regressed) == ("task-regressed", ("0",))


@pytest.mark.parametrize("report", [{"notifies": False}, {}])
def test_a_check_that_fails_or_vanishes_late_in_the_round_rejects(report: dict[str, bool]) -> None:
    before = Score(0.2, {"builds": False, "notifies": True})
    conclusion = rule(
        80, lambda task: (before, Score(0.9, {"builds": True} | ({"notifies": True} if task < 60 else report)))
    )
    assert (conclusion.why, conclusion.grade) == ("check-worse", None)
    scorecard = [(check.name, check.estimate.after, check.is_worse) for check in conclusion.checks]
    assert scorecard == [("builds", 1, False), ("notifies", 0.75, True)]


@pytest.mark.parametrize("tasks", [15, 80])
@pytest.mark.parametrize("runs", [(None, None), (None, PASS), (PASS, None)])
def test_an_eval_that_always_breaks_stops_at_once(tasks: int, runs: tuple[Score | None, Score | None]) -> None:
    conclusion = rule(tasks, lambda task: runs)
    assert (conclusion.why, len(conclusion.pairs), conclusion.estimate) == ("too-many-broken", 4, None)


def test_crashes_cannot_hide_the_tasks_that_a_change_fails() -> None:
    conclusion = rule(80, lambda task: {0: (FAIL, PASS), 1: (PASS, None)}.get(task % 8, (PASS, PASS)))
    assert conclusion.why == "undecided"
    assert conclusion.estimate
    assert (conclusion.estimate.before, conclusion.estimate.after) == pytest.approx((6 / 7, 1))


def test_a_crashing_parent_is_no_gain_and_a_crashing_change_is_no_harm() -> None:
    assert rule(80, lambda task: (PASS if task % 8 else None, PASS)).why == "undecided"
    assert rule(80, lambda task: (PASS, PASS if task % 8 else None)).why == "undecided"


def test_the_outlook_improves_with_more_tasks_and_less_noise() -> None:
    assert outlook(bar_for(80)) == Outlook(most_runs=400, can_succeed=True, detectable_gain=0.116)
    assert outlook(bar_for(80), noise=0).detectable_gain == 0.086
    assert outlook(bar_for(160, max_runs=800)).detectable_gain == 0.07


def ties(task: int) -> tuple[Score, Score]:
    return PASS, PASS


@pytest.mark.parametrize(
    ("tasks", "why", "grade"),
    [(15, "no-loss-on-these-tasks", "replayed"), (40, "no-loss-on-these-tasks", "replayed"), (80, "no-loss", "proven")],
)
def test_ties_rule_out_a_loss(tasks: int, why: str, grade: str) -> None:
    conclusion = rule(tasks, ties, max_loss=0.05)
    assert (conclusion.why, conclusion.grade) == (why, grade)


@pytest.mark.parametrize(("tasks", "max_runs"), [(0, 400), (3, 400), (40, 150), (500, 60)])
def test_too_few_ties_could_rule_out_nothing(tasks: int, max_runs: int) -> None:
    assert rule(tasks, ties, max_loss=0.05, max_runs=max_runs).why == "cannot-succeed"


def test_a_wide_margin_does_not_excuse_a_task_that_broke() -> None:
    conclusion = rule(20, lambda task: (PASS, PASS if task else FAIL), max_loss=0.3)
    assert (conclusion.grade, conclusion.why in ("task-regressed", "check-worse")) == (None, True)


def test_a_wide_margin_does_not_excuse_a_check_that_fell() -> None:
    traded = Score(0.5, {"a": True, "b": False}), Score(0.5, {"a": False, "b": True})
    assert rule(80, lambda task: traded, max_loss=0.3).why == "check-worse"


def test_broken_runs_are_no_ties() -> None:
    assert rule(80, lambda task: (PASS, PASS if task % 8 else None), max_loss=0.05).grade is None


@pytest.mark.parametrize("tasks", [15, 80])
def test_a_loss_at_the_margin_seldom_passes(tasks: int) -> None:
    rulings = [rule(tasks, coins(1.0, 0.9, seed), max_loss=0.1, batch=15) for seed in range(100)]
    assert sum(conclusion.grade is not None for conclusion in rulings) <= 5
