"""Recognise a file's format by its content, and report whatever a reader trips over as bad input."""

from typing import Any, Protocol

import msgspec
from msgspec.structs import replace

from hillclimb.agent.runs.formats import (
    atif,
    claude_session,
    claude_stream,
    codex,
    cursor,
    gemini,
    inspect_ai,
    langfuse,
    langsmith,
    messages,
    mini_swe_agent,
    native,
    otel,
    swe_agent,
)
from hillclimb.agent.runs.formats.side_files import is_side_file
from hillclimb.agent.runs.run import Run
from hillclimb.errors import InputError
from hillclimb.text.escape import one_line
from hillclimb.traces import documents
from hillclimb.traces.fields import FieldError


class Format(Protocol):
    """A module. `values` are a file's documents: one for JSON, one a line for JSON Lines."""

    def recognises(self, values: list[Any]) -> bool: ...

    def read(self, path: str, values: list[Any]) -> list[Run]:
        """A run's id is "" where the trace has none."""


# The first to recognise a file reads it. Plain messages come last, since other formats hold them too.
FORMATS: dict[str, Format] = {
    "hillclimb": native,
    "Claude Code session": claude_session,
    "Claude Code stream-json": claude_stream,
    "Codex rollout": codex,
    "Gemini CLI": gemini,
    "Cursor": cursor,
    "ATIF": atif,
    "Inspect": inspect_ai,
    "SWE-agent": swe_agent,
    "mini-swe-agent": mini_swe_agent,
    "LangSmith": langsmith,
    "Langfuse": langfuse,
    "OpenTelemetry": otel,
    "OpenAI or Anthropic messages": messages,
}
_WRONG_SHAPE = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)
_UNREADABLE = (*_WRONG_SHAPE, FieldError, msgspec.MsgspecError)
_COMPRESSED = (b"PK\x03\x04", b"\x1f\x8b", b"\x28\xb5\x2f\xfd")  # zip, gzip, zstd


def read_file(path: str, data: bytes) -> list[Run]:
    if data.startswith(_COMPRESSED):
        fix = "Unpack it first; for Inspect's .eval, run `inspect log convert FILE --to json --output-dir DIR`."
        raise InputError(path, "the file is compressed", fix)
    parsed = documents.parse(path, data)
    values = [document.value for document in parsed]
    if is_side_file(values):
        return []
    name = _only_format(path, values)
    try:
        return _read(name, path, values)
    except _UNREADABLE as error:
        place = next((it.place(path) for it in parsed if it.line and _causes(error, name, path, it.value)), path)
        if isinstance(error, FieldError):
            raise error.at(place) from None
        detail = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        problem = f"this looks like the {name} format, but cannot be read as it ({one_line(detail, 200)})"
        raise InputError(place, problem, "Export it again, or move it out of the traces.") from None


def is_known(path: str, data: bytes) -> bool:
    values = [document.value for document in documents.parse(path, data)]
    return is_side_file(values) or _format_of(values) is not None


def _only_format(path: str, values: list[Any]) -> str:
    """A reader passes over the lines that it does not know, which would lose the runs of a second format."""
    name = _format_of(values)
    if name is None:
        fix = f"The formats are: {', '.join(FORMATS)}. See docs/traces.md, or move the file out of the traces."
        raise InputError(path, "this is not an agent run in a known format", fix)
    # One line of each shape is enough to tell, and a session has thousands.
    shapes = {
        (*value, str(value.get("type"))) if isinstance(value, dict) else index: value
        for index, value in enumerate(values)
    }
    others = [value for value in shapes.values() if not _recognises(name, [value])]
    second = _format_of(others) if len(values) > 1 else None
    if second and FORMATS[second] is not messages:  # which the lines of other formats can pass for
        raise InputError(path, f"this mixes two formats, {name} and {second}", "Give each a file of its own.")
    return name


def _format_of(values: list[Any]) -> str | None:
    return next((name for name in FORMATS if _recognises(name, values)), None)


def _recognises(name: str, values: list[Any]) -> bool:
    try:
        return FORMATS[name].recognises(values)
    except _WRONG_SHAPE:
        return False


def _read(name: str, path: str, values: list[Any]) -> list[Run]:
    return [_checked(replace(run, path=path)) for run in FORMATS[name].read(path, values)]


def _causes(error: Exception, name: str, path: str, value: Any) -> bool:
    """Whether this line alone fails as the whole file did."""
    try:
        _read(name, path, [value])
    except _UNREADABLE as again:
        return again.args == error.args
    return False


def _checked(run: Run) -> Run:
    """Readers copy outside values into fields. This makes sure that each has the type that the rest relies on."""
    return msgspec.json.decode(msgspec.json.encode(run), type=Run)
