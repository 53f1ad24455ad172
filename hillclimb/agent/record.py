"""The sections of `record.md` for a change to an agent's harness."""

from collections import defaultdict
from statistics import fmean

from hillclimb.agent import grade
from hillclimb.agent.results import Measured, Standard
from hillclimb.agent.wording import interval, points, runs_and_cost
from hillclimb.proof.paired.trials import SMALL_SUITE, Estimate, Ruling
from hillclimb.publish.record import Record
from hillclimb.text import code, count, folded, table
from hillclimb.types import Grade

_SHORT, _MOST_TASKS = 8, 200
_SEEN_BY = {
    "all": "It is a person's idea, and its author could see the tasks.",
    "held-out": "These tasks played no part in choosing it.",
    "explored": "Some of these tasks helped choose it, so it may do less well on others.",
}


def title(kind: str, ruling: Ruling | None) -> str:
    gain = (
        f": {points(ruling.estimate.after - ruling.estimate.before)} points"
        if ruling and ruling.grade and ruling.estimate
        else ""
    )
    return f"{kind[:1].upper()}{kind[1:]}{gain}"


def write(measured: Measured, ruling: Ruling, standard: Standard, earned: Grade) -> Record:
    sections = {
        "Scorecard": _scorecard(ruling),
        "Tasks": _tasks(ruling),
        "Other candidates": _screened(measured),
        "Runs": _runs(measured, ruling, standard),
    }
    return Record(
        summary=grade.summary(ruling),
        meaning=f"{_meaning(ruling, earned)} {_SEEN_BY[measured.test]}",
        next_grade=_next_grade(measured, ruling, standard) if earned != "proven" else "",
        sections={heading: body for heading, body in sections.items() if body},
    )


def _meaning(ruling: Ruling, earned: Grade) -> str:
    if earned == "unproven":
        return "The eval showed no harm, and could not tell a gain from noise."
    if ruling.why == "gain-on-these-tasks":
        return (
            "On these very tasks the gain is beyond rerun noise, and no task that passed keeps failing. "
            "The suite is too small to speak for other tasks."
        )
    allowing = ", allowing for every earlier look at them" if earned == "proven" else ""
    return f"A test across tasks shows the gain{allowing}, and no check is significantly worse."


def _next_grade(measured: Measured, ruling: Ruling, standard: Standard) -> str:
    assert standard.bar
    if not ruling.grade:
        return grade.tasks_advice(ruling, standard)
    needed = SMALL_SUITE if measured.test == "all" else 3 * SMALL_SUITE
    if standard.suite < needed:
        return f"`proven` needs at least {count(needed - standard.suite, 'more task')}."
    if not standard.bar.alpha:
        return f"`proven` needs tasks that no earlier change was chosen or tested on: about {standard.suite:,} more."
    more = max(1, (ruling.tasks_needed or 0) - len(standard.bar.tasks))
    return f"`proven` would take about {count(more, 'more task')} under test."


def _scorecard(ruling: Ruling) -> str:
    def row(name: str, it: Estimate) -> list[str]:
        return [name, f"{it.before:.1%}", f"{it.after:.1%}", points(it.after - it.before), interval(it)]

    rows = [row("score", ruling.estimate)] if ruling.estimate else []
    rows += [row(code(check.name, 80), check.estimate) for check in ruling.checks]
    return table(["", "before", "after", "points", "90% interval"], rows)


def _tasks(ruling: Ruling) -> str:
    scores: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
    for pair in ruling.pairs:
        if pair.before and pair.after:
            scores[pair.task].append((pair.before.score, pair.after.score))
    means = {task: tuple(map(fmean, zip(*pairs, strict=True))) for task, pairs in scores.items()}
    changed = sorted(
        (task for task, (old, new) in means.items() if old != new), key=lambda t: means[t][1] - means[t][0]
    )
    worse = sum(means[task][1] < means[task][0] for task in changed)
    failing = sum(new == old == 0 for old, new in means.values())
    line = f"{len(changed) - worse:,} did better, {worse:,} did worse, and {len(means) - len(changed):,} did the same"
    line += f", of which {failing:,} still fail every time." if failing else "."
    rows = [
        [code(t, 80), f"{means[t][0]:.0%}", f"{means[t][1]:.0%}", str(len(scores[t]))] for t in changed[:_MOST_TASKS]
    ]
    body = table(["task", "before", "after", "trials"], rows)
    return (
        f"{line}\n\n{body if len(rows) <= _SHORT else folded('The tasks that changed, worst first', body)}"
        if rows
        else line
    )


def _screened(measured: Measured) -> str:
    if len(measured.screened) < 2:
        return ""
    rows = [
        [code(it.name, 120), f"{it.trials:,}", points(it.gain) if it.trials else "not run"] for it in measured.screened
    ]
    return "This was the best on the exploring tasks, where chance flatters the winner.\n\n" + table(
        ["candidate", "trials", "points"], rows
    )


def _runs(measured: Measured, ruling: Ruling, standard: Standard) -> str:
    text = f"The test took {runs_and_cost(2 * len(ruling.pairs), standard.cost_per_run)}, half on each version."
    before, after = (sum(getattr(pair, side) is None for pair in ruling.pairs) for side in ("before", "after"))
    if before or after:
        text += f" Broken, and never counted in the change's favour: {before:,} before, {after:,} after.\n\n"
        text += "\n".join(f"- {code(fault, 240)}" for fault in measured.faults)
    return text
