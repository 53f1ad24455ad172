"""From an eval's recorded runs to an outcome and a grade. Pure arithmetic, so that anyone can redo it."""

from collections.abc import Sequence

from msgspec.structs import replace

from hillclimb.agent.results import Measured, Standard
from hillclimb.agent.wording import margin, movement, points
from hillclimb.errors import AbortError
from hillclimb.loop import Decision
from hillclimb.proof import paired
from hillclimb.proof.paired.trials import Bar, Pair, Ruling, Slot
from hillclimb.text import count
from hillclimb.types import Claim


def rule(measured: Measured, bar: Bar) -> Ruling:
    """Take the test again on recorded pairs, which must be exactly those that it asks for."""
    recorded = {Slot(pair.task, pair.round): pair for pair in measured.pairs}

    def lookup(slots: Sequence[Slot]) -> list[Pair]:
        if missing := [slot for slot in slots if slot not in recorded]:
            raise AbortError(f"The results lack a trial of task {missing[0].task} that the test calls for.")
        return [recorded[slot] for slot in slots]

    ruling = paired.decide(bar, lookup)
    if ruling.pairs != measured.pairs:
        raise AbortError("The results hold trials that the test does not call for.")
    return ruling


def summary(ruling: Ruling) -> str:
    if ruling.estimate is None:
        return "No pair of runs finished."
    tasks = count(len({pair.task for pair in ruling.pairs}), "task")
    broken = f", {broken_runs(ruling):,} of them broken" if broken_runs(ruling) else ""
    return f"The score went {movement(ruling.estimate)} on {tasks}, in {2 * len(ruling.pairs):,} runs{broken}."


def broken_runs(ruling: Ruling) -> int:
    return sum((pair.before is None) + (pair.after is None) for pair in ruling.pairs)


def shown(ruling: Ruling, bar: Bar, claim: Claim) -> str:
    """The summary, and what it shows if the change passed."""
    if not ruling.grade or claim == "gain":
        return summary(ruling)
    if claim == "harm":
        return f"{summary(ruling)} What the change removes does harm."
    # The interval is about other tasks, so it can be wider than the margin that reruns of these rule out.
    test = "On these very tasks, the test" if paired.is_small(bar) else "The test"
    return f"{summary(ruling)} {test} rules out {margin(bar.max_loss)}."


def decide(ruling: Ruling, standard: Standard, claim: Claim = "gain") -> Decision:
    return replace(_decide(ruling, standard, claim), claim=claim)


def _decide(ruling: Ruling, standard: Standard, claim: Claim) -> Decision:
    assert standard.bar
    result = shown(ruling, standard.bar, claim)
    if ruling.grade:
        return Decision("proposed", result, ruling.grade)
    match ruling.why:
        case "harm":
            return Decision("rejected", f"{result} The change does harm.")
        case "no-gain":
            return Decision("rejected", f"{result} That rules out a gain of {points(standard.bar.min_gain)} points.")
        case "check-worse":
            worse = "; ".join(f"`{c.name}` fell {movement(c.estimate)}" for c in ruling.checks if c.is_worse)
            return Decision("rejected", f"{result} But a check got worse: {worse}.")
        case "task-regressed":
            return Decision(
                "rejected", f"{result} But what passed now keeps failing: {', '.join(ruling.regressed[:5])}."
            )
        case "too-many-broken":
            return Decision("aborted", f"{result} Too many runs broke for the rest to count.")
    if claim == "no-loss":
        return Decision("inconclusive", f"{result} {_doubt(ruling, standard.bar)} {tasks_advice(ruling, standard)}")
    if not any(p.before and p.after and p.after.score > p.before.score for p in ruling.pairs):
        return Decision("rejected", f"{result} Not one run did better with the change.")
    undecided = f"{result} That could be noise. {tasks_advice(ruling, standard)}"
    is_ahead = ruling.estimate and ruling.estimate.after >= ruling.estimate.before
    # A gain may be tried on trust, but nothing is called harmful on a guess.
    if standard.allows_unproven and claim == "gain" and is_ahead:
        return Decision("proposed", undecided, "unproven")
    return Decision("inconclusive", undecided)


def _doubt(ruling: Ruling, bar: Bar) -> str:
    if ruling.regressed:
        return f"What passed may now be failing: {', '.join(ruling.regressed[:5])}."
    return f"That is too little to rule out {margin(bar.max_loss)}."


def tasks_advice(ruling: Ruling, standard: Standard) -> str:
    if not ruling.tasks_needed:
        return "No practical number of tasks would show a gain this small."
    needed = f"About {count(ruling.tasks_needed, 'task')} would decide it"
    return f"{needed}, with `max_runs: {4 * ruling.tasks_needed}`; the eval has {standard.suite:,}."
