"""The sections of `record.md` for a change to an agent's harness."""

from collections import defaultdict
from statistics import fmean

from hillclimb.agent.edit.flags import LOST
from hillclimb.agent.eval import grade
from hillclimb.agent.eval.families import count_cases
from hillclimb.agent.eval.wording import at_least, interval, margin, points, runs_and_cost, saved, stale
from hillclimb.agent.results import EvalCriteria, Flag, Measured, Rationale, Results
from hillclimb.proof import paired
from hillclimb.proof.paired import scores
from hillclimb.proof.paired.decision import GAINS, SAVINGS
from hillclimb.proof.paired.scores import Conclusion, Estimate, EvalPlan
from hillclimb.proposals.record import Record
from hillclimb.text import count
from hillclimb.text.escape import code, folded, one_line, prose, table
from hillclimb.types import Claim, Grade, Spend

_MOST_UNFOLDED, _MOST_TASKS = 8, 200  # rows
_NOTABLE = 0.05  # a change in cost that belongs in the title
_UNTESTED = "The loop has no eval, so nothing has tested this change. It may do nothing, or do harm."
_UNTESTED_CLAIMS = {
    "gain": "The change is meant to make more runs succeed.",
    "no-loss": "The change is meant to tidy the harness and lose nothing.",
    "harm": "The change removes something that seems to do harm.",
}
_SEEN_BY = {
    "all": "It is a person's idea, and its author could see the tasks.",
    "held-out": "The held-out tasks, which played no part in choosing it, show this by themselves.",
    "explored": "Some of these tasks helped choose it, so it may do less well on others.",
}


def title(kind: str, results: Results, criteria: EvalCriteria, conclusion: Conclusion | None) -> str:
    rationale = results.rationale
    subject = rationale.title.rstrip(".") if rationale and rationale.title else f"{kind[:1].upper()}{kind[1:]}"
    if not (conclusion and conclusion.grade and conclusion.estimate and criteria.test_plan):
        return subject
    subject = one_line(subject, 50)  # a long title is cut, and must not lose its figure
    test_plan, cost = criteria.test_plan, conclusion.cost
    if cost and conclusion.why in SAVINGS:
        return f"{subject}: {saved(cost)}, no loss, within {100 * test_plan.saving_loss:g} points"
    price = (
        f", {cost.ratio:.1f}x the {cost.unit}" if cost and (cost.low > 1 + _NOTABLE or cost.high < 1 - _NOTABLE) else ""
    )
    if results.claim == "no-loss":
        return f"{subject}: no loss, within {100 * test_plan.max_loss:g} points{price}"
    gain = at_least(paired.least_gain(test_plan, conclusion))
    if conclusion.grade != "proven" and _gained_from_runs(conclusion, criteria):
        gain += " with tasks made from runs"
    elif conclusion.why == "gain-on-these-tasks":
        gain += " on these tasks"
    return f"{subject}{' what does harm' * (results.claim == 'harm' and not rationale)}: {gain}{price}"


def write(results: Results, criteria: EvalCriteria, earned: Grade, spent: Spend) -> Record:
    rationale, measured = results.rationale, results.eval
    summary = [prose(rationale.finding)] if rationale else []
    sections = {"Check before merging": _flags(criteria, rationale), "Why": _why(rationale) if rationale else ""}
    if measured and criteria.test_plan:
        conclusion = grade.conclude(measured, criteria.test_plan)
        summary.append(grade.shown(conclusion, criteria.test_plan, results.claim))
        meaning = f"{_meaning(conclusion, earned, results.claim, criteria.test_plan)} {_seen_by(measured, conclusion)}"
        meaning += _from_runs(conclusion, criteria)
        if conclusion.why in SAVINGS and scores.is_identical(conclusion.pairs):
            meaning += (
                " No score changed on any run, so check with `hillclimb doctor --judge` that the eval can see a loss."
            )
        meaning += f" {prose(stale(criteria.measured_on))}" if criteria.measured_on else ""
        next_grade = _next_grade(measured, conclusion, criteria) if earned != "proven" else ""
        sections |= {
            "Scorecard": _scorecard(conclusion),
            "Tasks": _tasks(conclusion),
            "Other candidates": _screened(measured),
        }
        sections["Runs"] = _runs(measured, conclusion, criteria, spent)
    else:
        summary = summary or [_UNTESTED_CLAIMS[results.claim]]
        meaning = _UNTESTED
        next_grade = "The grade `replayed` needs an `eval:`; a handful of tasks will do."
    if rationale:
        sections["Refused edits"] = "\n".join(f"- {prose(line)}" for line in rationale.refused)
        next_grade += f" Writing it took {count(spent.model_calls, 'model call')} and {count(spent.tokens, 'token')}."
    body = {heading: text for heading, text in sections.items() if text}
    return Record(" ".join(summary), meaning, next_grade.strip(), body, _warning(criteria, rationale))


def _warning(criteria: EvalCriteria, rationale: Rationale | None) -> str:
    lines = list(map(_flag, criteria.loosened))
    if rationale and rationale.loosens:
        lines.append(f"- The model says that it loosens this: {prose(rationale.loosens)}")
    return "**This change may loosen a safeguard.**\n\n" + "\n".join(lines) if lines else ""


def _flag(flag: Flag) -> str:
    return f"- {prose(flag.what)}: {code(flag.words, 240)}" + (f" ({prose(flag.why)})" if flag.why else "")


def _flags(criteria: EvalCriteria, rationale: Rationale | None) -> str:
    parts = []
    for is_loss, heading in (
        (True, "The change removes things that were filled in or loaded for the agent:"),
        (False, "The change adds things that could widen what the agent does:"),
    ):
        lines = [f"- {kind}: {code(words, 200)}" for kind, words in criteria.flags if kind.startswith(LOST) == is_loss]
        parts += [heading, "\n".join(lines)] if lines else []
    doubts = [*map(_flag, criteria.unfound), *(f"- {prose(it)}" for it in (rationale.doubts if rationale else ()))]
    parts += ["These need a person's judgement:", "\n".join(doubts)] if doubts else []
    return "\n\n".join(parts)


def _why(rationale: Rationale) -> str:
    quotes = "\n".join(
        f"- {code(quote.run, 80)}, step {quote.step}: {code(quote.words, 300)}" for quote in rationale.evidence
    )
    parts = [
        f"The model's hypothesis (it played no part in the score): {prose(rationale.hypothesis)}",
        "Its quotations, checked against the traces:",
        quotes,
    ]
    if rationale.other_runs:
        others = count(rationale.other_runs, "other run")
        parts.append(f"The finding stays open for {others}, which nothing shows that this edit addresses.")
    if rationale.interviewed:
        parts += ["The agent's own explanation (not evidence):"]
        parts += ["\n".join(f"- {prose(answer)}" for answer in rationale.interviewed[:3])]
    return "\n\n".join(parts)


def _meaning(conclusion: Conclusion, earned: Grade, claim: Claim, test_plan: EvalPlan) -> str:
    if earned == "unproven":
        return "The eval showed no harm, and could not tell a gain from noise."
    gain = "the gain from the removal" if claim == "harm" else "the gain"
    max_loss = test_plan.saving_loss if conclusion.why in SAVINGS else test_plan.max_loss
    if conclusion.why == "steady-gain":
        return (
            "Scores rose too evenly across the tasks for that to be noise, and no check is significantly worse. "
            "A rare large loss that these runs missed could still outweigh it, which the 90% interval allows for."
        )
    if conclusion.why.endswith("on-these-tasks"):
        found = f"reruns show that {margin(max_loss)}" if max_loss else f"{gain} is beyond what chance gives"
        return (
            f"On these tasks {found}, and no task that used to pass keeps failing. "
            "There are too few tasks to say the same of others; the 90% interval is the estimate for those."
        )
    allowing = ", even allowing for every earlier change tested on them" if earned == "proven" else ""
    found = f"shows that {margin(max_loss)}" if max_loss else f"shows {gain}"
    return f"A test across tasks {found}{allowing}, and no check is significantly worse."


def _seen_by(measured: Measured, conclusion: Conclusion) -> str:
    is_mixed = measured.test == "held-out" and conclusion.grade != "proven"
    return _SEEN_BY["explored" if is_mixed else measured.test]


def _gained_from_runs(conclusion: Conclusion, criteria: EvalCriteria) -> int:
    picked = set(criteria.from_runs)
    return sum(gain > 0 for gain in scores.task_gains(scores.complete(p for p in conclusion.pairs if p.task in picked)))


def _from_runs(conclusion: Conclusion, criteria: EvalCriteria) -> str:
    if not (gained := _gained_from_runs(conclusion, criteria)):
        return ""
    picked = set(criteria.from_runs)
    others = scores.estimate(scores.complete(pair for pair in conclusion.pairs if pair.task not in picked))
    rest = (
        f"On the other tasks, the score moved {points(others.after - others.before)} points ({interval(others)})."
        if others
        else "No other task was run."
    )
    return (
        f" Of the tasks that did better, {gained:,} came from runs. A task that was picked for failing can only "
        f"improve, so a mere rewording could have done the same, and such tasks never count toward `proven`. {rest}"
    )


def _next_grade(measured: Measured, conclusion: Conclusion, criteria: EvalCriteria) -> str:
    assert criteria.test_plan
    if not conclusion.grade:
        return grade.tasks_advice(conclusion, criteria)
    if conclusion.why in SAVINGS:
        return "A saving is graded `replayed` at best."
    test_plan = criteria.test_plan
    needed = paired.fewest_tasks(test_plan) * (1 if measured.test == "all" else 3)
    usable = count_cases(set(test_plan.tasks) - set(criteria.from_runs), test_plan.cases)
    if usable < needed and not test_plan.alpha:
        kind = " that are neither made from runs nor like others" if criteria.from_runs or test_plan.cases else ""
        why = "" if measured.test == "all" else ", since only the held-out third of the tasks count toward it"
        return f"The grade `proven` needs at least {count(needed - usable, 'more task')}{kind}{why}."
    if not criteria.test_plan.alpha:
        return (
            f"The grade `proven` needs tasks that no earlier change was chosen or tested on: about {criteria.suite:,} "
            "more."
        )
    more = max(1, (conclusion.tasks_needed or 0) - paired.case_count(paired.for_proof(test_plan) or test_plan))
    return f"The grade `proven` would need about {count(more, 'more task')} in the test."


def _scorecard(conclusion: Conclusion) -> str:
    def row(name: str, it: Estimate) -> list[str]:
        return [name, f"{it.before:.1%}", f"{it.after:.1%}", points(it.after - it.before), interval(it)]

    rows = [row("score", conclusion.estimate)] if conclusion.estimate else []
    rows += [row(code(check.name, 80), check.estimate) for check in conclusion.checks]
    if cost := conclusion.cost:
        amounts = [f"{it:,.0f}" if cost.unit == "tokens" else f"{it:,.4g}" for it in (cost.before, cost.after)]
        rows.append([f"{cost.unit} a run", *amounts, f"{cost.ratio:.2f} times", f"{cost.low:.2f} to {cost.high:.2f}"])
    return table(["", "before", "after", "change" if cost else "points", "90% interval"], rows)


def _tasks(conclusion: Conclusion) -> str:
    trials: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
    for pair in conclusion.pairs:
        if pair.before and pair.after:
            trials[pair.task].append((pair.before.score, pair.after.score))
    means = {task: tuple(map(fmean, zip(*pairs, strict=True))) for task, pairs in trials.items()}
    changed = sorted(
        (task for task, (old, new) in means.items() if old != new), key=lambda t: means[t][1] - means[t][0]
    )
    worse = sum(means[task][1] < means[task][0] for task in changed)
    failing = sum(new == old == 0 for old, new in means.values())
    line = f"{len(changed) - worse:,} did better, {worse:,} did worse, and {len(means) - len(changed):,} did the same"
    line += f", of which {failing:,} still fail every time." if failing else "."
    rows = [
        [code(t, 80), f"{means[t][0]:.0%}", f"{means[t][1]:.0%}", str(len(trials[t]))] for t in changed[:_MOST_TASKS]
    ]
    body = table(["task", "before", "after", "trials"], rows)
    if not rows:
        return line
    return f"{line}\n\n{body if len(rows) <= _MOST_UNFOLDED else folded('The tasks that changed, worst first', body)}"


def _screened(measured: Measured) -> str:
    if len(measured.screened) < 2:
        return ""
    rows = [
        [code(it.name, 120), f"{it.trials:,}", points(it.gain) if it.trials else "not run"] for it in measured.screened
    ]
    return (
        "This change did best on the tasks used to choose it. The best score there tends to be partly luck.\n\n"
        + table(["candidate", "trials", "points"], rows)
    )


def _runs(measured: Measured, conclusion: Conclusion, criteria: EvalCriteria, spent: Spend) -> str:
    text = f"The test took {runs_and_cost(2 * len(conclusion.pairs), criteria.cost_per_run)}, half on each version."
    if criteria.test_plan and (tested := len({pair.task for pair in conclusion.pairs})) < len(criteria.test_plan.tasks):
        text += f" It ran {tested:,} of the {len(criteria.test_plan.tasks):,} tasks before it stopped."
    if criteria.test_plan and criteria.test_plan.cases:
        text += f" Like tasks count once, which leaves {count(paired.case_count(criteria.test_plan), 'case')}."
    if conclusion.why in GAINS:
        text += " A test tends to stop on good luck, so trust the lower bound more than the measured gain."
    if measured.control:
        text += f" First, {count(2 * len(measured.control), 'run')} showed that the eval notices an emptied harness."
    if measured.screened and (others := spent.eval_runs - 2 * len(conclusion.pairs)) > 0:
        text += f" Choosing the change took {count(others, 'more run')}."
    if measured.attempt:
        text += f" This change was tested {count(measured.attempt, 'time')} before, which makes a lucky pass likelier."
    before, after = (sum(getattr(pair, side) is None for pair in conclusion.pairs) for side in ("before", "after"))
    if before or after:
        text += (
            f" Broken runs never count in the change's favour: {before:,} broke without it, and {after:,} with it.\n\n"
        )
        text += "\n".join(f"- {code(fault, 240)}" for fault in measured.faults)
    return text
