"""A fix, the trouble that it is for, and the evidence. Receipts store these, so fields are only ever added."""

from typing import Literal, get_args

from msgspec import Struct

from hillclimb.agent.findings.finding import HarnessLine
from hillclimb.agent.guards.guard import Guard
from hillclimb.agent.guards.match import Match

Kind = Literal["stale", "detour", "guard", "retire-guard", "retire-note"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class Trouble(Struct, frozen=True, omit_defaults=True):
    """Which calls count. With this, any later runs can be counted in the same way."""

    match: Match
    first: tuple[str, ...] = ()  # as in a guard
    ignore: tuple[str, ...] = ()
    must_fail: bool = False  # a call that worked is no trouble
    until: tuple[str, ...] = ()  # commands after which a run's calls no longer count
    since: str = ""  # runs before this did not have the rule
    formats: tuple[str, ...] = ()  # of the runs whose agent reads the rule; none for all

    @classmethod
    def of(cls, guard: Guard) -> "Trouble":
        return cls(guard.match, guard.first, guard.ignore)


class Tally(Struct, frozen=True):
    sessions: int = 0  # that show the trouble
    of_sessions: int = 0
    calls: int = 0  # that are the trouble
    of_calls: int = 0  # that match

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.sessions + other.sessions,
            self.of_sessions + other.of_sessions,
            self.calls + other.calls,
            self.of_calls + other.of_calls,
        )


class Example(Struct, frozen=True, omit_defaults=True):
    run: str
    step: int
    day: str
    call: str
    result: str = ""  # its error, or what was skipped before it
    then: str = ""  # the call that worked
    doubt: str = ""


class Evidence(Struct, frozen=True, omit_defaults=True):
    older: Tally
    newest: Tally
    cut: str  # the day on which the newest third begins; "" if the runs have too few dates
    days: int  # on which the trouble came
    all_calls: int
    examples: tuple[Example, ...] = ()
    doubts: dict[str, int] = {}  # how many calls each reason for doubt applies to
    doubtful: int = 0
    errors: int = 0  # of the calls that a guard would stop, those that failed when they ran
    skipped: dict[str, int] = {}  # how often each command of `first` was missing
    trend: dict[str, tuple[int, int]] = {}  # by the first day of each period: troubled calls, and matching ones

    @property
    def total(self) -> Tally:
        return self.older + self.newest


class Replay(Struct, frozen=True):
    guard: Guard
    evidence: Evidence


class Draft(Struct, frozen=True):
    """A rule as a model put it into the form of a guard. It is checked against the harness whenever it is used."""

    file: str
    quote: str
    run: tuple[str, ...] = ()
    tool: tuple[str, ...] = ()
    path: tuple[str, ...] = ()
    first: tuple[str, ...] = ()


class Fix(Struct, frozen=True, kw_only=True, omit_defaults=True):
    kind: Kind
    about: tuple[str, ...]  # its finding's kind, and what tells that finding from others
    title: str
    subject: str  # the call or path, in Markdown that is safe for a harness
    advice: str = ""  # what to do instead, likewise
    trouble: Trouble | None = None
    evidence: Evidence | None = None
    lines: tuple[HarnessLine, ...] = ()  # of the harness: the stale ones, those that mislead, or the rule
    why: str = ""  # the facts behind the change, in hillclimb's own words
    cure: str = ""  # the same for fixes that teach the same thing
    note: str = ""  # the line that it adds
    guard: Guard | None = None  # that it adds or removes
    follows: str = ""  # the merged proposal that it takes further or back
    replays: tuple[Replay, ...] = ()  # of guards that a person wrote
    removed: tuple[str, ...] = ()  # and the names of those that they took out
    draft: Draft | None = None  # where a model read the rule
    left_out: tuple[str, ...] = ()  # files, or commands of its guard's `first`, that a reviewer dropped

    @property
    def phrase(self) -> str:
        """The subject, for the middle of a sentence."""
        return self.subject[:1].lower() + self.subject[1:]

    @property
    def key(self) -> str:
        """The same for the same step on the same trouble, whatever its wording."""
        return " ".join((self.kind, *self.about))
