"""Recognise a file's format by its content, and report whatever a reader trips over as bad input."""

from typing import Any, Protocol

import msgspec
from msgspec.structs import replace

from hillclimb.errors import InputError
from hillclimb.text import one_line
from hillclimb.traces import documents
from hillclimb.traces.fields import FieldError
from hillclimb.traces.runs import native
from hillclimb.traces.runs.formats import (
    atif,
    claude_session,
    claude_stream,
    codex,
    inspect_ai,
    langfuse,
    langsmith,
    messages,
    mini_swe_agent,
    otel,
    swe_agent,
)
from hillclimb.traces.runs.run import Run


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


def read_file(path: str, data: bytes) -> list[Run]:
    values = [document.value for document in documents.parse(path, data)]
    for name, reader in FORMATS.items():
        if not _recognises(reader, values):
            continue
        try:
            return [_checked(replace(run, path=path)) for run in reader.read(path, values)]
        except FieldError as error:
            raise error.at(path) from None
        except (*_WRONG_SHAPE, msgspec.MsgspecError) as error:
            detail = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            problem = f"this looks like the {name} format, but cannot be read as it ({one_line(detail, 200)})"
            raise InputError(path, problem, "Export it again, or move it out of the traces.") from None
    fix = f"The formats are: {', '.join(FORMATS)}. See docs/runs.md, or move the file out of the traces."
    raise InputError(path, "this is not an agent run in a known format", fix)


def _recognises(reader: Format, values: list[Any]) -> bool:
    try:
        return reader.recognises(values)
    except _WRONG_SHAPE:
        return False


def _checked(run: Run) -> Run:
    """Readers copy outside values into fields. This makes sure that each has the type that the rest relies on."""
    return msgspec.json.decode(msgspec.json.encode(run), type=Run)
