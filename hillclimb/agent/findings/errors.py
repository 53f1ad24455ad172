"""Tool errors that repeat or that the agent never got past. One that it fixed at once is ordinary work."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from hillclimb.agent.findings.calls import action, calls, last_words, went_wrong
from hillclimb.agent.findings.shapes import shape, telling_line
from hillclimb.agent.findings.trouble import Sighting, Trouble, grouped
from hillclimb.traces.runs.run import Run

_ANSWERS_BY_STATUS = ("grep", "rg", "diff", "git diff", "git grep", "test", "cmp", "which", "pgrep")
_RED_TEST = re.compile(r"\b\d+ (?:failed|failing)\b|^FAIL(?:ED)?\b|AssertionError", re.MULTILINE)
_SUCCESS = re.compile(
    r"\b(?:successfully|all set|(?:has|have) been \w+ed|I(?:'ve| have) \w+ed|is now|tests pass)\b|^done\b", re.I
)
_ADMISSION = re.compile(
    r"n['\u2019]t\b|\b(?:not|cannot|unable|sorry|apolog|unfortunately|error|fail|issue|problem|however|but\b)", re.I
)


class _Error(Struct, frozen=True):
    seen: Sighting
    action: str
    overcome: bool  # the same action worked later in the run
    last: bool  # the run called nothing after it


def troubles(runs: Sequence[Run]) -> Iterator[Trouble]:
    errors = [error for run in runs for error in _errors(run)]
    for (name, form), group in grouped(((e.action, shape(e.seen.text or "")), e) for e in errors).items():
        stuck = [error for error in group if not error.overcome and error.seen.run.outcome != "pass"]
        if len(group) > 1 or (stuck and (form or stuck[0].last)):
            yield Trouble(
                kind="error",
                about=(name, form),
                what=f"`{name}` gave an error",
                quote=form,
                severity=0.4 if len(group) > 1 else 0.2,
                sightings=[error.seen for error in group],
            )
    hidden = ((error.action, claim) for error in errors if error.last and (claim := _claim_of_success(error.seen)))
    for name, claims in grouped(hidden).items():
        what = f"the agent reported success although its last call, to `{name}`, gave an error"
        yield Trouble(kind="error", about=(name, "", "hidden"), what=what, severity=1.0, sightings=claims)


def _errors(run: Run) -> Iterator[_Error]:
    steps = list(calls(run))
    wrong = [(number, step) for number, step in steps if went_wrong(run, step) and not step.block]
    if not wrong:
        return
    last_worked = {action(step): number for number, step in steps if not went_wrong(run, step)}
    for number, step in wrong:
        name, line = action(step), telling_line(step.text)
        overcome, last = last_worked.get(name, 0) > number, number == steps[-1][0]
        no_match = name in _ANSWERS_BY_STATUS and not line.startswith(f"{name}:")
        work_in_progress = (overcome or not last) and _RED_TEST.search(step.text)
        if not no_match and not work_in_progress:
            yield _Error(Sighting(run, number, line or None), name, overcome, last)


def _claim_of_success(error: Sighting) -> Sighting | None:
    run, number = error.run, last_words(error.run)
    if run.outcome == "pass" or number is None or number == error.step:
        return None
    replies = " ".join(step.text for step in run.steps[error.step :] if step.role == "assistant")
    claims = _SUCCESS.search(run.steps[number - 1].text) and not _ADMISSION.search(replies)
    return Sighting(run, number) if claims else None
