"""Values as tracing tools record them, such as text and scores: encoded in strings, under several names, or missing."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from hillclimb.agent.runs.run import Outcome
from hillclimb.errors import InputError
from hillclimb.traces import documents
from hillclimb.traces.dates import DateError, Dates

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")

_TEXTS = ("text", "input_text", "output_text", "refusal")
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning")
_MEDIA = ("image", "image_url", "input_image", "audio", "input_audio", "video", "document", "file", "blob")

_VERDICT = re.compile(
    r"(answer.|task.|is.|user.)?(correct(ness)?|accuracy|pass(ed)?|success|resolved|reward|score|feedback)", re.I
)
_FULL_REWARD = 1 - 1e-6


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def records(values: list[Any]) -> list[dict[str, Any]]:
    """The file's objects, whether it holds one, an array of them, or one a line."""
    return [record for value in values for record in objects(value if isinstance(value, list) else [value])]


def unwrapped(values: list[Any]) -> list[Any]:
    """The file's lines, or the members of its one array. Unlike `records`, this leaves nothing out."""
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


def first(record: Mapping[str, Any], *names: str) -> Any:
    """The value under the first of these names that has one."""
    return next((record[name] for name in names if record.get(name) is not None), None)


def decoded(value: Any) -> Any:
    """The structure inside a string of JSON, which may be encoded twice. Anything else is left as it is."""
    while isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        try:
            (document,) = documents.parse("", value.encode())
        except (InputError, ValueError):
            break
        value = document.value
    return value


def tool_input(value: Any) -> Any:
    """A call's arguments: JSON, which a model does not always get right, or LangChain's repr of a Python dict."""
    value = decoded(value)
    if not (isinstance(value, str) and value.startswith("{'")):
        return value
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes in the recorded text
            return decoded(json.dumps(ast.literal_eval(value)))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return value


def word(value: Any) -> Any:
    """One of a few fixed words, however it was typed. Blank is None."""
    return value.strip().lower() or None if isinstance(value, str) else value


def count(value: Any) -> int | None:
    """A whole number, which OTLP writes as a string."""
    if isinstance(value, str):
        return int(value) if value.isdecimal() and len(value) < 30 else None
    return int(value) if isinstance(value, int | float) else None


def total(values: Iterable[Any]) -> int | None:
    """The sum of the counts that were recorded; None if none was."""
    counts = [number for value in values if (number := count(value)) is not None]
    return sum(counts) if counts else None


def time_of(value: Any) -> str | None:
    """A run is worth reading even when its date is not."""
    try:
        return Dates()[value] if isinstance(value, str | int | float) else None
    except DateError:
        return None


def text_of(content: Any) -> str:
    """Thinking is left out, media are named, and data is written as JSON."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and (any(map(is_part, content)) or all(isinstance(part, str) for part in content)):
        return "\n".join(filter(None, map(text_of, content)))
    if not is_part(content):
        return json.dumps(content, ensure_ascii=False)
    kind = content.get("type")
    if kind in _THOUGHTS:
        return ""
    return f"[{kind}]" if kind in _MEDIA else text_of(first(content, "text", "content", "refusal"))


def is_part(value: Any) -> bool:
    """Whether this is a piece of a message, and not an object that a tool returned."""
    if not isinstance(value, dict):
        return False
    if value.get("type") in ("file", "document"):  # also what a tool that lists files calls its entries
        return any(key in value for key in ("source", "file", "data", "document"))
    return value.get("type") in (*_TEXTS, *_THOUGHTS, *_MEDIA) or value.keys() == {"text"}


def judges_the_work(name: Any) -> bool:
    """Whether a score of this name is a verdict. A high `hallucination` or `toxicity` is no pass."""
    return isinstance(name, str) and _VERDICT.fullmatch(name) is not None


def lowest_verdict(scores: Mapping[str, Any]) -> float | None:
    """Of the scores that judge the work."""
    verdicts = (score for name, score in scores.items() if judges_the_work(name))
    return min((float(score) for score in verdicts if isinstance(score, int | float)), default=None)


def outcome_of_score(score: float | None) -> Outcome | None:
    """On a scale that the trace does not state, only 0 and 1 decide."""
    return "pass" if score == 1 else "fail" if score == 0 else None


def outcome_of_reward(reward: float | None) -> Outcome | None:
    """Anything short of the full reward fails."""
    return None if reward is None else "pass" if reward >= _FULL_REWARD else "fail"
