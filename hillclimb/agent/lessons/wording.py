"""Say what withholding found, and how far the record can be trusted."""

from collections.abc import Iterator

from hillclimb.agent.eval.wording import interval, points
from hillclimb.agent.lessons.withholding import SMALLEST_EFFECT, Comparison, Withholding
from hillclimb.text import count

_USE_THE_COMMAND = "Give each run its lessons from `hillclimb lessons --run ID`"


def describe(trial: Withholding) -> str:
    return " ".join([finding(trial), *caveats(trial)])


def finding(trial: Withholding) -> str:
    result = trial.result
    if result.is_skewed:
        measured = f"{_tally(result, 0)} with it, {_tally(result, 1)} without"
    elif result.means and result.worth:
        (had, lacked), worth = result.means, result.worth
        both = f"{had:.0%} in {count(result.runs[0], 'run')} with it, {lacked:.0%} in {result.runs[1]:,} without"
        measured = f"{both} ({points(worth.mean)} points; 90% interval {interval(worth)})"
    elif any(result.missing) and not any(result.runs):
        return "No run since the merge has an outcome. Record some with `hillclimb feedback`, or add `checks`."
    else:
        return f"Too few runs since the merge. {_USE_THE_COMMAND}."
    said = f"It was withheld from runs at random. Measured by {trial.deciding}: {measured}."
    if result.verdict == "nothing":
        return (
            f"{said} That rules out an effect of {100 * SMALLEST_EFFECT:.0f} points or more, either way, "
            "if every run got its lessons from `hillclimb lessons --run ID`."
        )
    helped = [name for name, it in trial.comparisons.items() if it.verdict == "helps"]
    if helped and result.verdict == "undecided":
        return f"{said} It improves {helped[0]}, so it is not dormant, but only outcomes can confirm it."
    return said


def caveats(trial: Withholding) -> Iterator[str]:
    """What a reader must know before relying on the finding. It holds no outside text, so needs no escaping."""
    result = trial.result
    if any(result.missing) and any(result.runs):
        with_it, without = result.missing
        yield f"No outcome was recorded for {count(with_it, 'run')} with it and {without:,} without."
    yield from faults(trial)
    if result.own_word:
        which = "The outcomes" if result.own_word == sum(result.runs) else f"{result.own_word:,} of the outcomes"
        yield (
            f"{which} are the agent's own word, as far as the traces say, so a lesson that changes what it claims "
            "would look the same. Judge runs with `hillclimb feedback`, or, if something else already does, say so in "
            'each trace, as in `"judged_by": "tests"`.'
        )


def faults(trial: Withholding) -> Iterator[str]:
    """What is wrong with the record, and how to mend it."""
    result = trial.result
    if only := result.only:
        other = "pass" if only == "failures" else "fail"
        yield (
            f"Only {only} are recorded, which cannot confirm a lesson or show it dormant. "
            f"If any runs {other}, record that too."
        )
    elif result.uneven:
        yield (
            "Runs with and without it differ beyond chance in how many have an outcome, so their success rates cannot "
            "be compared: the lesson may make runs crash, time out or go unrecorded. Record every run, and mark one "
            "that breaks off as failed."
        )
    if result.gap:
        yield _meaning_of_gap(result)
    if result.leaked:
        yield (
            f"The lesson is in the trace of {count(result.leaked, 'run')} that should have lacked it, which hides its "
            f"effect. {_USE_THE_COMMAND}, and from nowhere else."
        )


def _meaning_of_gap(result: Comparison) -> str:
    if result.gap == "fewer passes":
        return (
            "Fewer runs with it ended in a recorded pass, beyond chance. That counts as harm, unless you know that "
            "the lesson only keeps passes from being recorded."
        )
    if result.gap == "fewer failures":
        return "Fewer failures were recorded with it, beyond chance: it either helps or hides failures."
    return (
        "More failures were recorded with it, beyond chance. That counts as harm, unless you know that the lesson "
        "only gets more failures reported."
    )


def _tally(result: Comparison, arm: int) -> str:
    runs = result.runs[arm]
    if result.only == "failures":
        return count(runs, "failure")
    if result.only == "passes":
        return count(runs, "pass", "passes")
    return f"{result.means[arm]:.0%} in {count(runs, 'run')}" if result.means else count(runs, "result")
