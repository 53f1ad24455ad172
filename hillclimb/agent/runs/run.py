"""The one shape that every agent trace is read into. Stored as it is, it is hillclimb's own format."""

from typing import Any, Literal

from msgspec import Struct

Block = Literal["refused", "denied", "hook"]  # by a person, a permission or sandbox, or a hook
Outcome = Literal["pass", "fail"]

UNKNOWN_TOOL = "unknown"  # of a result whose call was cut from the trace
INTERRUPTED = "[Request interrupted by user]"  # Claude Code's words, which other readers write too
_INTERRUPTIONS = (INTERRUPTED.removesuffix("]"), "<turn_aborted>")
CANCELLATIONS = ("<tool_use_error>Sibling tool call errored", "<tool_use_error>Cancelled: parallel tool call")


class Step(Struct, frozen=True, omit_defaults=True, gc=False):
    """A message, or a tool call together with its result. People count steps from 1."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""  # the message, or what the tool answered
    tool: str | None = None
    input: Any = None
    error: bool = False
    block: Block | None = None
    agent: str | None = None  # the subagent that took it
    # The rest is for sessions that get copied, so that `history` can count each step once.
    uid: str | None = None  # the same in every copy
    at: str | None = None  # on a person's words, and on a file's first step
    tokens: tuple[int, int] | None = None  # the input and output of the reply that began here

    @property
    def is_interruption(self) -> bool:
        return self.role in ("system", "user") and self.text.startswith(_INTERRUPTIONS)

    @property
    def is_cancelled(self) -> bool:
        """Whether the call never ran, because one that was sent with it failed."""
        return self.role == "tool" and self.text.startswith(CANCELLATIONS)

    @property
    def prompt(self) -> str | None:
        """What the call asks of a subagent."""
        return str(self.input["prompt"]).strip() if isinstance(self.input, dict) and "prompt" in self.input else None


class Call(Struct, frozen=True, omit_defaults=True):
    tool: str
    input: Any = None


class Run(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """None means that the trace does not say."""

    id: str
    steps: tuple[Step, ...]
    format: str = "hillclimb"  # what it was first read from
    path: str = ""  # the file that it was read from now
    at: str | None = None  # as `timestamp` writes it
    task: str | None = None
    trial: str | None = None  # which attempt at the task
    outcome: Outcome | None = None
    score: float | None = None
    judged_by: str | None = None  # who gave the outcome, such as a person or the tests
    status: str | None = None  # how it ended, in its producer's words, which is no verdict on the work
    tool_calls: int = 0
    tool_errors: int | None = None
    input_tokens: int | None = None  # with cache reads and writes
    output_tokens: int | None = None
    expected: tuple[Call, ...] | None = None  # the task's answer, which no model may be shown
    complaints: tuple[str, ...] = ()  # people's feedback
    session: str | None = None  # the id under which its producer can resume it
    continues: str | None = None  # the run that has the history which this one was forked or resumed from
    harness: str | None = None  # the hash of the harness that it ran under
    harness_files: dict[str, str] = {}  # and the git blob of each file

    @property
    def is_judged(self) -> bool:
        """Whether its outcome is known to be more than the agent's own word. Other tools' scores come from scorers."""
        if self.judged_by:
            return self.judged_by.lower() != "agent"
        return self.score is not None and self.format != "hillclimb"

    @property
    def request(self) -> str:
        """The first thing that a person said, if the trace has it."""
        return next((step.text for step in self.steps if step.role == "user"), "")
