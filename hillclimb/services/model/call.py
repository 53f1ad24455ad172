"""One call to a model, whatever carries it: what goes out, what comes back, and how it fails."""

from typing import Any

from msgspec import Struct

from hillclimb.errors import AbortError
from hillclimb.text.escape import one_line
from hillclimb.text.redaction import redact


class Request(Struct, frozen=True):
    system: str
    prompt: str
    schema: dict[str, Any] | None  # None asks for plain text


class Response(Struct, frozen=True):
    text: str
    tokens: int | None = None  # in and out, where the model says
    stop: str = "end_turn"


class ModelError(AbortError):
    """The model could not be reached, or did not answer."""


class SetupError(ModelError):
    """No call can work until a person mends the key or the settings."""


class BusyError(ModelError):
    """A fault that may pass."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class UnavailableError(BusyError):
    """It says nothing about the request, so any other would fail too."""


class OverloadError(UnavailableError):
    """It may take minutes to pass."""


class DeadlineError(ModelError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"The model did not answer within {seconds:g} s. Try again, or raise the `timeout`.")


class BadReplyError(AbortError):
    """The model answered, with a refusal or with a reply that is truncated or malformed."""


class OutOfBudgetError(AbortError):
    """The call was not made, because the budget does not cover it."""


def excerpt(text: str, limit: int = 200) -> str:
    """Outside text, fit for an error message that may reach the ledger."""
    return one_line(redact(text[:10_000]), limit) or "no message"
