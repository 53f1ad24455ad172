"""A run as text for a model, and the check that a quotation is really in it."""

from collections.abc import Collection

import msgspec

from hillclimb.agent.runs.run import Run, Step
from hillclimb.text.redaction import redact

CHARACTERS_PER_TOKEN = 3
_STEP, _CITED_STEP, _SYSTEM = 700, 2500, 300  # characters
_SHORTEST_QUOTE = 8


def render(run: Run, room: int, cited: Collection[int] = ()) -> str:
    """In about `room` characters. The request, the cited steps, their neighbours and the end are kept first."""
    numbers = range(1, len(run.steps) + 1)
    request = next((n for n in numbers if run.steps[n - 1].role == "user"), 1)
    anchors = [request, *cited, len(run.steps)]
    kept: dict[int, str] = {}
    for number in sorted(numbers, key=lambda n: min(abs(n - anchor) for anchor in anchors)):
        step = run.steps[number - 1]
        limit = _CITED_STEP if number in (request, *cited) else _SYSTEM if step.role == "system" else _STEP
        line = f"[{number}] {_clip(words_of(step), min(limit, max(200, room // 2)))}"
        if kept and len(line) > room:
            break
        kept[number], room = line, room - len(line)
    lines = [("" if n == 1 or n - 1 in kept else "[...]\n") + kept[n] for n in sorted(kept)]
    return "\n".join([*lines, *(f"A person's feedback: {redact(complaint)}" for complaint in run.complaints)])


def words_of(step: Step) -> str:
    """On one line, so that no step can pose as another."""
    text = f"{step.role}: {step.text}"
    if step.tool:
        mark = f" ({step.block or 'error'})" if step.block or step.error else ""
        text = f"tool {step.tool} {msgspec.json.encode(step.input).decode()} ->{mark} {step.text}"
    return " ".join(redact(text).split())


def holds(run: Run, step: int, quote: str) -> bool:
    """Whether that step has these words. A few letters would be found anywhere, so they do not count."""
    if not 1 <= step <= len(run.steps):
        return False
    quote, whole = " ".join(quote.split()), " ".join(run.steps[step - 1].text.split())
    return bool(quote) and (len(quote) >= _SHORTEST_QUOTE or quote == whole) and quote in words_of(run.steps[step - 1])


def _clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit * 2 // 3]} [...] {text[-limit // 3 :]}"
