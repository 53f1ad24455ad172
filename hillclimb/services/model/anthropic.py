"""Call a model through the Messages API."""

import os
import threading
from concurrent.futures import Future, wait
from typing import Any

import anthropic
import msgspec
from msgspec import Struct

from hillclimb.config import ModelConfig
from hillclimb.services.model.call import (
    BusyError,
    DeadlineError,
    ModelError,
    OverloadError,
    Request,
    Response,
    SetupError,
    UnavailableError,
    excerpt,
)
from hillclimb.services.model.credit import NoCreditError, refusal_in
from hillclimb.services.model.schema import instruction


class _Block(Struct):
    type: str
    text: str = ""


class _Usage(Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None


class _Message(Struct):
    """The SDK does not validate what a server sends."""

    content: list[_Block]
    stop_reason: str
    usage: _Usage | None = None


class Api:
    def __init__(self, config: ModelConfig) -> None:
        key, token = (os.environ.get(name, "").strip() for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"))
        # Given no credential, the SDK would look for a profile on disk, and spend from that.
        if not key and not token:
            raise SetupError("ANTHROPIC_API_KEY is not set. Set it (in Actions, as a secret), or use `model.command`.")
        if not ((key or token).isascii() and (key or token).isprintable()):
            raise SetupError("ANTHROPIC_API_KEY holds characters that no key has. Set it again.")
        self._config = config
        try:
            self._client = anthropic.Anthropic(
                api_key=key or None,
                auth_token=None if key else token,
                base_url=config.base_url,
                max_retries=0,  # each attempt is paid for, so the caller retries
            )
        except Exception as error:  # a malformed address, in an error of whichever HTTP library the SDK uses
            problem = f"The model's client cannot be set up ({excerpt(str(error))})."
            raise SetupError(f"{problem} Check `model.base_url` and any proxy variables.") from None

    def send(self, request: Request, seconds: float) -> Response:
        """In a thread, because the SDK's timeout is for each read, and a server can trickle for ever."""
        body: Future[bytes] = Future()

        def post() -> None:
            try:
                body.set_result(self._post(request, seconds))
            except Exception as error:
                body.set_exception(error)

        threading.Thread(target=post, daemon=True).start()
        if not wait([body], seconds).done:
            raise DeadlineError(self._config.timeout)
        return _read(body.result())

    def _post(self, request: Request, seconds: float) -> bytes:
        config = self._config
        system: list[Any] = []
        if request.system.strip():
            system.append({"type": "text", "text": request.system, "cache_control": {"type": "ephemeral"}})
        if request.schema and config.base_url:  # other servers ignore `output_config`
            system.append({"type": "text", "text": instruction(request.schema)})
        try:
            return self._client.messages.with_raw_response.create(
                model=config.name or "",
                max_tokens=config.reply_tokens,
                system=system or anthropic.omit,
                messages=[{"role": "user", "content": request.prompt}],
                output_config={"format": {"type": "json_schema", "schema": request.schema}}
                if request.schema
                else anthropic.omit,
                timeout=seconds,
            ).http_response.read()
        except anthropic.APITimeoutError:
            raise DeadlineError(config.timeout) from None
        except anthropic.APIConnectionError:
            host = self._client.base_url.host
            raise UnavailableError(
                f"No connection to the model at {host}. Check the network and `model.base_url`."
            ) from None
        except anthropic.APIStatusError as error:
            raise self._explained(error) from None

    def _explained(self, error: anthropic.APIStatusError) -> ModelError:
        status = error.status_code
        if status == 402 or (status < 500 and refusal_in(f"{error.message} {error.body}")):
            return NoCreditError(excerpt(_reason(error), 300))
        if status in (401, 403):
            return SetupError(f"The model's API refused the key ({status}). Check ANTHROPIC_API_KEY.")
        if status == 404:
            return SetupError(
                f"The API has no model `{self._config.name}` (404). Correct `model.name` or `model.base_url`."
            )
        if status in (408, 409, 429) or status >= 500:
            state = {429: "is limiting this key's rate", 529: "is overloaded"}.get(status, "failed")
            delay = error.response.headers.get("retry-after", "")
            return (OverloadError if status in (429, 503, 529) else BusyError)(
                f"The model's API {state} ({status}). Try again later.", float(delay) if delay.isdecimal() else None
            )
        return ModelError(
            f"The model's API refused the request ({status}: {excerpt(error.message)}). "
            "Check the account, or lower `model.context_tokens` or `model.reply_tokens`."
        )


def _reason(error: anthropic.APIStatusError) -> str:
    match error.body:
        case {"error": {"message": str(message)}}:
            return message
    return error.message


def _read(body: bytes) -> Response:
    try:
        message = msgspec.json.decode(body, type=_Message)
    except (ValueError, RecursionError):
        raise ModelError("The server's answer is not from a Messages API. Check `model.base_url`.") from None
    tokens = sum(max(0, number or 0) for number in msgspec.structs.astuple(message.usage or _Usage()))
    text = "".join(block.text for block in message.content if block.type == "text")
    return Response(text, tokens or None, message.stop_reason)
