"""The copy of a run that is fit to commit: redacted, and with long texts clipped."""

from collections import Counter
from typing import Any

from msgspec.structs import replace

from hillclimb.agent.runs.run import Call, Run, Step
from hillclimb.text.redaction import redact, redact_value

CLIPPED = "long text"
_LONGEST_FOR_TOOL = 4_000
_LONGEST_MESSAGE = 20_000
_ROOM_FOR_MARK = 50  # so that a clipped text is under the limit, and is not clipped again


def compact(run: Run, removed: Counter[str]) -> Run:
    """`removed` counts what was taken out, by kind."""
    expected = run.expected and tuple(Call(call.tool, _input(call.input, removed)) for call in run.expected)
    return replace(
        run,
        id=redact(run.id, removed),
        steps=tuple(compact_step(step, removed) for step in run.steps),
        task=redact_value(run.task, removed),
        trial=redact_value(run.trial, removed),
        judged_by=redact_value(run.judged_by, removed),
        status=redact_value(run.status, removed),
        session=redact_value(run.session, removed),
        continues=redact_value(run.continues, removed),
        expected=expected,
        complaints=tuple(redact_value(run.complaints, removed)),
    )


def compact_step(step: Step, removed: Counter[str]) -> Step:
    # Redacted first: a secret that is cut in two would no longer be recognised.
    limit = _LONGEST_FOR_TOOL if step.role == "tool" else _LONGEST_MESSAGE
    return replace(
        step,
        text=clip(redact(step.text, removed), limit, removed),
        tool=redact_value(step.tool, removed),
        input=_input(step.input, removed),
        agent=redact_value(step.agent, removed),
    )


def _input(value: Any, removed: Counter[str]) -> Any:
    return clip(redact_value(value, removed), _LONGEST_FOR_TOOL, removed)


def clip(value: Any, limit: int, removed: Counter[str]) -> Any:
    """Keeps both ends of each string: a command says first what it does, and last how that went."""
    if isinstance(value, dict):
        return {key: clip(member, limit, removed) for key, member in value.items()}
    if isinstance(value, list):
        return [clip(member, limit, removed) for member in value]
    if not isinstance(value, str) or len(value) <= limit:
        return value
    removed[CLIPPED] += 1
    kept = (limit - _ROOM_FOR_MARK) // 2
    return f"{value[:kept]}\n[... {len(value) - 2 * kept:,} characters clipped ...]\n{value[-kept:]}"
