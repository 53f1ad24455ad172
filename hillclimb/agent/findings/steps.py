"""A run's steps, redacted and numbered as findings cite them, for a person to check."""

from collections.abc import Iterator
from typing import Any

import msgspec

from hillclimb.agent.findings.calls import hidden_error
from hillclimb.agent.runs.run import Run
from hillclimb.text.escape import one_line
from hillclimb.text.redaction import redact_value

_WIDTH = 200
_INDENT = " " * 8


def step_facts(run: Run, number: int) -> dict[str, Any]:
    step = run.steps[number - 1]
    facts = {name: getattr(step, name) for name in ("role", "text", "tool", "input", "error", "block", "agent")}
    facts["hidden_error"] = hidden_error(step)
    return {"run": run.id, "step": number} | {name: redact_value(value) for name, value in facts.items()}


def step_lines(run: Run, number: int, *, in_full: bool) -> Iterator[str]:
    """Its text is indented, so that no step can pose as another."""
    step = step_facts(run, number)
    state = step["block"] or ("error" if step["error"] else "hidden error" if step["hidden_error"] else None)
    marks = ", ".join(filter(None, [state, step["agent"] and f"subagent {step['agent']}"]))
    given = "" if step["input"] is None else msgspec.json.encode(step["input"]).decode()
    title = " ".join(filter(None, [step["tool"] or step["role"], marks and f"({marks})", given]))
    yield f"{'>' if in_full else ' '}{number:>5}  {one_line(title) if in_full else one_line(title, _WIDTH)}"
    lines = step["text"].splitlines() if in_full else filter(None, [one_line(step["text"], _WIDTH)])
    yield from (_INDENT + line for line in lines)
