"""Quote a run in a form that is fit for a model: redacted, and with no value from the task's answer."""

import json
import re

from hillclimb.agent.findings.calls import command, leaves
from hillclimb.agent.findings.finding import Citation
from hillclimb.agent.findings.trouble import Sighting
from hillclimb.redaction import redact
from hillclimb.text import one_line
from hillclimb.traces.runs.run import Run, Step

_LENGTH = 200
_READ = 4000  # far more than is kept, so that a secret is whole when it is looked for
_SHORTEST_VALUE = 3  # "no" and 1 are in any text, and give nothing away


def cite(sighting: Sighting) -> Citation:
    run, text = sighting.run, sighting.text
    if text is None:
        text = _written(run.steps[sighting.step - 1]) if sighting.step else ""
    return Citation(run.id, sighting.step, excerpt(text, run))


def excerpt(text: str, run: Run, limit: int = _LENGTH) -> str:
    text = text[:_READ]
    values = {str(value) for call in run.expected or () for value in leaves(call.input) if value is not None}
    text = redact(text)
    for value in sorted(values, key=lambda value: (-len(value), value)):
        if len(value) >= _SHORTEST_VALUE and value in text:
            text = re.sub(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", "…", text)
    return one_line(text, limit)


def _written(step: Step) -> str:
    if not step.tool:
        return step.text
    given = step.input if isinstance(step.input, str) else json.dumps(step.input, ensure_ascii=False, default=str)
    return command(step) or (step.tool if step.input is None else f"{step.tool} {given}")
