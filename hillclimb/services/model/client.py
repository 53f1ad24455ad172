"""Ask a model: redacted, within the budget, validated, and never twice for the same answer."""

import logging
import threading
from functools import cached_property
from typing import Protocol, TypeVar

from msgspec import Struct

from hillclimb import deadline as timing
from hillclimb.budget import Budget
from hillclimb.config import ModelConfig
from hillclimb.deadline import CutOffError, OutOfTimeError
from hillclimb.errors import InputError
from hillclimb.services.cache import Cache
from hillclimb.services.git.repo import Repo
from hillclimb.services.model.call import (
    BadReplyError,
    BusyError,
    DeadlineError,
    OutOfBudgetError,
    OverloadError,
    Request,
    Response,
    excerpt,
)
from hillclimb.services.model.command import Command
from hillclimb.services.model.schema import Schema, decode, schema_of
from hillclimb.text.redaction import redact
from hillclimb.types import digest

T = TypeVar("T", bound=Struct)
log = logging.getLogger("hillclimb.progress")
_PAUSES = (0.5, 1)  # seconds before each retry
_OVERLOAD_PAUSES = (2, 4, 8, 16, 30, 60, 60, 60)
_LONGEST_WAIT = 300  # for all the retries of one call, whatever the server asks
_FRAMING = 2000  # tokens allowed for the schema, and for what the API wraps around a prompt


class _Transport(Protocol):
    def send(self, request: Request, seconds: float) -> Response: ...


def estimate_tokens(text: str) -> int:
    """On the high side for prose, and about right for code and JSON."""
    return -(-_size(text) // 3)


def identity(config: ModelConfig) -> tuple[object, ...]:
    """The settings that say which model answers."""
    return config.name, config.command, config.base_url


class Model:
    def __init__(
        self,
        config: ModelConfig,
        repo: Repo,
        budget: Budget,
        *,
        in_trial: bool = False,
        stopping: threading.Event | None = None,
    ) -> None:
        """Calls `in_trial` are measurements: never cached, and bounded by the eval's runs, not by `max_calls`.

        `stopping` ends the wait for a retry.
        """
        if not config.name and not config.command:
            raise InputError(config.place(), "`model` has no `name` or `command`", "Add one of them.")
        self.config, self._repo, self._budget, self._in_trial = config, repo, budget, in_trial
        self._stopping = stopping or threading.Event()

    def most_tokens(self, system: str, prompt: str) -> int:
        return self._most_tokens(_request(system, prompt))

    def ask(self, *, system: str, prompt: str, reply: type[T], afresh: bool = False) -> T:
        """`system` is the part that stays the same between calls, which the API caches."""
        schema = schema_of(reply)
        request = _request(system, prompt, schema)
        if self._in_trial or afresh:
            return decode(self._complete(request).text, reply, schema)
        if (key := digest(request)) in self._answers.entries:
            return decode(self._answers.entries[key], reply, schema)
        text = self._complete(request).text
        answer = decode(text, reply, schema)
        self._answers.put(key, text)
        return answer

    def write(self, *, system: str, prompt: str) -> Response:
        """A reply in plain text, which is never cached."""
        return self._complete(_request(system, prompt))

    def _complete(self, request: Request) -> Response:
        response = self._with_retries(request)
        if response.stop == "refusal":
            raise BadReplyError("The model refused to answer. Check what it was shown, or use another model.")
        if response.stop == "max_tokens":
            raise BadReplyError(
                f"The model's reply was truncated at {self.config.reply_tokens:,} tokens. Raise `model.reply_tokens`."
            )
        if response.stop == "model_context_window_exceeded":
            raise BadReplyError("The model's reply was truncated by its context window. Lower `model.context_tokens`.")
        if response.stop not in ("end_turn", "stop_sequence"):
            raise BadReplyError(f"The model's reply was malformed (it ended in {excerpt(response.stop)}). Try again.")
        return response

    def _with_retries(self, request: Request) -> Response:
        if not self._covers(request):
            raise self._out_of_budget(request)
        transport = self._transport  # before paying, since a missing key costs nothing
        deadline, timeout = self._budget.deadline, self.config.timeout
        retries, waited = 0, 0.0
        while True:
            # A trial's runner has already asked whether there is room for all of it.
            if (left := deadline.left) <= 0 or not (self._in_trial or deadline.has_room(timeout)):
                raise OutOfTimeError("Too little time was left to ask the model.")
            try:
                return self._paid(transport, request, min(timeout, left))
            except DeadlineError:
                if left < timeout:
                    raise CutOffError("The model had not answered by the deadline.") from None
                raise
            except BusyError as error:
                pause = _pause(error, retries)
                if pause is None or waited + pause > _LONGEST_WAIT or not self._covers(request):
                    raise
                if pause >= deadline.left:
                    raise OutOfTimeError(f"Too little time was left to wait for the model. {error}") from None
                log.info("the model is busy: trying again in %g s", pause)
                timing.sleep(pause, self._stopping)
                retries, waited = retries + 1, waited + pause
                if self._stopping.is_set():
                    raise

    def _paid(self, transport: _Transport, request: Request, seconds: float) -> Response:
        most, used = self._most_tokens(request), estimate_tokens(request.system + request.prompt)
        if not self._budget.open_call(most, in_trial=self._in_trial):
            raise self._out_of_budget(request)
        try:
            response = transport.send(request, seconds)
            used = response.tokens or used + estimate_tokens(response.text)
        except DeadlineError:
            used += self.config.reply_tokens  # it may have been written, and billed
            raise
        finally:
            self._budget.close_call(most, used)
        return response

    def _covers(self, request: Request) -> bool:
        return self._budget.covers_call(self._most_tokens(request), in_trial=self._in_trial)

    def _most_tokens(self, request: Request) -> int:
        """A bound, where an estimate could overspend: no token is shorter than a byte."""
        return _size(request.system) + _size(request.prompt) + _FRAMING + self.config.reply_tokens

    def _out_of_budget(self, request: Request) -> OutOfBudgetError:
        budget = self._budget
        if budget.dry_run:
            return OutOfBudgetError("A dry run calls no model. Leave out --dry-run to ask it.")
        if not budget.left.model_calls and not self._in_trial:
            return OutOfBudgetError(
                f"The budget of model calls ({budget.allowed.model_calls:,}) is spent. Raise `model.max_calls`."
            )
        return OutOfBudgetError(
            f"The next model call could take {self._most_tokens(request):,} tokens, and the budget has "
            f"{budget.left.tokens:,} left. Raise `model.max_tokens` or `monthly.tokens`, or lower `model.reply_tokens`."
        )

    @cached_property
    def _answers(self) -> Cache[str]:
        return Cache(self._repo, "answers", identity(self.config), str)

    @cached_property
    def _transport(self) -> _Transport:
        if self.config.command:
            return Command(self.config)
        from hillclimb.services.model.anthropic import Api  # the SDK is slow to import

        return Api(self.config)


def _pause(error: BusyError, retries: int) -> float | None:
    """None when the retries are used up. Short pauses that a server asks for would use them up in seconds."""
    pauses = _OVERLOAD_PAUSES if isinstance(error, OverloadError) else _PAUSES
    if retries >= len(pauses):
        return None
    return 0 if error.retry_after == 0 else max(pauses[retries], error.retry_after or 0)


def _request(system: str, prompt: str, schema: Schema | None = None) -> Request:
    """Traces can hold lone surrogates, which nothing can encode."""
    system, prompt = (redact(text.encode(errors="replace").decode()) for text in (system, prompt))
    return Request(system, prompt, schema)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
