"""Call a model through any program that answers a prompt on stdin."""

import tempfile
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from hillclimb.config import ModelConfig
from hillclimb.services import process
from hillclimb.services.model.call import DeadlineError, ModelError, Request, Response, SetupError, excerpt
from hillclimb.services.model.credit import NoCreditError, refusal_in
from hillclimb.services.model.schema import instruction

_CANNOT_RUN = (126, 127)  # the shell's statuses
_USAGE = ("input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class _Envelope(Struct):
    """What `claude -p --output-format json` prints."""

    type: Literal["result"]
    subtype: str = ""
    is_error: bool = False
    result: str | None = None
    structured_output: Any = None
    stop_reason: str | None = None
    usage: dict[str, Any] = {}


class Command:
    def __init__(self, config: ModelConfig) -> None:
        self._config = config

    def send(self, request: Request, seconds: float) -> Response:
        config = self._config
        parts = (request.system, request.prompt, instruction(request.schema) if request.schema else "")
        with tempfile.TemporaryDirectory(prefix="hillclimb-", ignore_cleanup_errors=True) as empty:
            finished = process.run(
                ["/bin/sh", "-c", config.command or ""],
                stdin="\n\n".join(filter(None, parts)).encode(),
                env=process.clean_environment(config.env),
                timeout=seconds,
                cwd=Path(empty),
            )
        if finished.status is None:
            raise DeadlineError(config.timeout)
        text = finished.stdout.decode(errors="replace")
        envelope = _envelope(text)
        if finished.status or (envelope and envelope.is_error):
            said = (envelope.result or envelope.subtype) if envelope else finished.stderr.decode(errors="replace")
            last_line = (said.strip() or text.strip()).rpartition("\n")[2]
            if refusal := refusal_in(last_line):
                raise NoCreditError(excerpt(refusal, 300))
            raise (SetupError if finished.status in _CANNOT_RUN else ModelError)(
                f"`model.command` failed with status {finished.status} ({excerpt(last_line)}). "
                "It runs in an empty folder: check its path, and name the variables it needs in `model.env`."
            )
        return _unwrapped(envelope) if envelope else Response(text)


def _envelope(text: str) -> _Envelope | None:
    try:
        return msgspec.json.decode(text, type=_Envelope)
    except (ValueError, RecursionError):
        return None


def _unwrapped(envelope: _Envelope) -> Response:
    tokens = sum(max(0, number) for key in _USAGE if isinstance(number := envelope.usage.get(key), int))
    if envelope.structured_output is not None:
        return Response(msgspec.json.encode(envelope.structured_output).decode(), tokens or None)
    return Response(envelope.result or "", tokens or None, envelope.stop_reason or "end_turn")
