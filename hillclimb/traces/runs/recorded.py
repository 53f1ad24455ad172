"""Values as tracing tools record them: encoded in strings, under several names, or missing."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal

_VERDICT = re.compile(
    r"(answer.|task.|is.|user.)?(correct(ness)?|accuracy|pass(ed)?|success|resolved|reward|score|feedback)", re.I
)


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def records(values: list[Any]) -> list[dict[str, Any]]:
    """The file's objects, whether it holds one, an array of them, or one a line."""
    return [record for value in values for record in objects(value if isinstance(value, list) else [value])]


def first(record: Mapping[str, Any], *names: str) -> Any:
    """The value under the first of these names that has one."""
    return next((record[name] for name in names if record.get(name) is not None), None)


def decoded(value: Any) -> Any:
    """The structure inside a string of JSON, which may be encoded twice. Anything else is left as it is."""
    while isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        try:
            value = json.loads(value, parse_constant=str)
        except (ValueError, RecursionError):
            break
    return value


def tool_input(value: Any) -> Any:
    """A call's arguments, which LangChain records as the repr of a Python dict."""
    value = decoded(value)
    if not (isinstance(value, str) and value.startswith("{'")):
        return value
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes in the recorded text
            return json.loads(json.dumps(ast.literal_eval(value)))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return value


def count(value: Any) -> int | None:
    """A whole number, which OTLP writes as a string."""
    if isinstance(value, str):
        return int(value) if value.isdecimal() and len(value) < 30 else None
    return int(value) if isinstance(value, int | float) else None


def total(values: Iterable[Any]) -> int | None:
    """The sum of the counts that were recorded; None if none was."""
    counts = [number for value in values if (number := count(value)) is not None]
    return sum(counts) if counts else None


def judges_the_work(name: Any) -> bool:
    """Whether a score of this name is a verdict. A high `hallucination` or `toxicity` is no pass."""
    return isinstance(name, str) and _VERDICT.fullmatch(name) is not None


def verdict(scores: Mapping[str, Any]) -> float | None:
    """The lowest of the scores that judge the work."""
    verdicts = (score for name, score in scores.items() if judges_the_work(name))
    return min((float(score) for score in verdicts if isinstance(score, int | float)), default=None)


def outcome(score: float | None) -> Literal["pass", "fail"] | None:
    """Other scores have no pass mark that the trace states."""
    return "pass" if score == 1 else "fail" if score == 0 else None
