"""Every setting, with its type, range and default."""

import posixpath
import re
import shlex
from typing import Annotated, Literal, TypeVar

from msgspec import Meta, Struct, field

from hillclimb.errors import InputError, suggest
from hillclimb.text import globs
from hillclimb.types import Grade

PATH = ".github/hillclimb.yml"
# No loop's harness may reach these, whatever the configuration says.
OFF_LIMITS = (PATH, ".github/workflows", ".hillclimb", "proposals", ".git")
_RELATIVE_FILE = re.compile(r"\./[\w./ -]+|[\w.][\w./ -]*\.[A-Za-z]\w*")

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(gt=0, le=10**9)]  # the system's timers overflow not far above
Minutes = Annotated[float, Meta(gt=0, le=366 * 24 * 60)]
Path = Annotated[str, Meta(extra={"path": True})]
Paths = Annotated[tuple[Path, ...], Meta(min_length=1)]
Sentence = Annotated[str, Meta(extra={"sentence": True})]  # may hold commas and span lines


class Settings(Struct, frozen=True, kw_only=True):
    places: dict[str, str] = {}  # `file:line` by key, and under "" of the section itself

    def place(self, key: str = "") -> str:
        return self.places.get(key) or self.places.get("", PATH)


def _in_module(text: str) -> tuple[str, str | None]:
    """The file and the name in `FILE.py:NAME`."""
    stem, mark, name = text.partition(".py:")
    return (f"{stem}.py", name) if mark else (text, None)


class RankerReady(Settings, frozen=True, kw_only=True):
    runs: Count = 3
    overrides: Count = 1


class LoopSettings(Settings, frozen=True, kw_only=True):
    name: str = ""
    formerly: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        """All that its events, receipts and files may be stored under."""
        return (self.name, *self.formerly)


class RankerConfig(LoopSettings, frozen=True, kw_only=True, tag="ranker"):
    traces: Paths
    ranker: Path = ""  # empty where there is `run`
    run: str | None = None
    args: tuple[str, ...] = ()
    returns: str | None = None
    keywords: Path | None = None
    match: Literal["any", "all"] = "any"
    select: str | None = None
    fields: tuple[str, ...] = ()
    catch_all: str = "open"
    min_precision: Annotated[float, Meta(gt=0, lt=1)] = 0.9
    max_keywords: Positive = 20
    unreviewed: Literal["stays", "ignore"] = "stays"
    audit: bool = True
    ready: RankerReady = RankerReady()
    require: Grade = "replayed"
    timeout: Seconds = 120
    labels: dict[str, Annotated[tuple[str, ...], Meta(min_length=1)]] = {}  # by bucket, for `import`
    bots: tuple[str, ...] = ()  # accounts that GitHub takes for people

    @property
    def function(self) -> str | None:
        """What to call, when the ranker is Python."""
        return _in_module(self.ranker)[1]

    @property
    def passed(self) -> tuple[str, ...]:
        """The item's fields that `args` names, however it joins or renames them."""
        given = (pair for it in self.args if it != "." and not it.startswith("=") for pair in it.split(";"))
        return tuple(name.strip() for pair in given if pair.strip() for name in pair.rpartition("=")[2].split("+"))

    @property
    def passes_item(self) -> bool:
        """Whether the function gets all of the item's fields."""
        return not self.args or any(it == "." or it.find("=") > 0 for it in self.args)

    @property
    def program(self) -> tuple[str, ...]:
        """The ranker's file, or the words of `run` that may be files of the repository."""
        if self.run is None:
            return (_in_module(self.ranker)[0],)
        paths = (posixpath.normpath(word) for word in shlex.split(self.run) if _RELATIVE_FILE.fullmatch(word))
        return tuple(path for path in paths if not path.startswith(".."))

    @property
    def path(self) -> str:
        """The file that holds the keywords. Empty for a command that names no file."""
        return _in_module(self.keywords)[0] if self.keywords else next(reversed(self.program), "")

    @property
    def table(self) -> str | None:
        """The name in that file that holds them, if one is given."""
        return _in_module(self.keywords or "")[1]

    @property
    def harness(self) -> tuple[str, ...]:
        return tuple(globs.literal(path) for path in dict.fromkeys((*self.program, self.path)) if path)

    @property
    def evidence(self) -> tuple[str, ...]:
        """What the loop learns from and is judged by, which no patch may touch."""
        return self.traces


class AgentReady(Settings, frozen=True, kw_only=True):
    runs: Count = 1


class Eval(Settings, frozen=True, kw_only=True):
    tasks: Path
    run: str | None = None  # without it, the built-in eval
    result: Literal["json", "exit-status"] = "json"
    frozen: tuple[Path, ...] = ()
    untracked: tuple[Path, ...] = ()
    env: tuple[str, ...] = ()
    max_runs: Count = 400
    timeout: Seconds = 600
    jobs: Annotated[int, Meta(ge=1, le=256)] = 1
    min_gain: Annotated[float, Meta(ge=0, lt=1)] = 0.01
    max_loss: Annotated[float, Meta(gt=0, lt=1)] = 0.05
    cost_per_run: Annotated[float, Meta(ge=0)] | None = None
    max_cost_ratio: Annotated[float, Meta(gt=0)] | None = None

    @property
    def files(self) -> tuple[str, ...]:
        return (globs.literal(self.tasks), *self.frozen)


class Ask(Settings, frozen=True, kw_only=True):
    ask: str


class AgentConfig(LoopSettings, frozen=True, kw_only=True, tag="agent"):
    traces: tuple[Path, ...] = ()
    refs: tuple[str, ...] = ()
    patterns: Paths = field(name="harness")
    lessons: Path | None = None
    guards: Path | None = None
    checks: dict[str, str | Ask] = {}
    goals: tuple[Sentence, ...] = ()
    max_growth: Positive = 600
    candidates: Annotated[int, Meta(ge=1, le=16)] = 3
    interviews: Count = 3
    fork: str | None = None
    eval: Eval | None = None
    ready: AgentReady = AgentReady()
    lowest_grade: Grade | None = field(name="require", default=None)

    @property
    def require(self) -> Grade:
        return self.lowest_grade or ("replayed" if self.eval else "unproven")

    @property
    def jq_checks(self) -> dict[str, str]:
        return {name: check for name, check in self.checks.items() if isinstance(check, str)}

    @property
    def asked_checks(self) -> dict[str, str]:
        """The questions that a model answers for each run, by name."""
        return {name: " ".join(check.ask.split()) for name, check in self.checks.items() if isinstance(check, Ask)}

    @property
    def sources(self) -> str:
        """Where its runs are, for messages."""
        return ", ".join((*self.traces, *self.refs))

    @property
    def harness(self) -> tuple[str, ...]:
        return (*self.patterns, *(globs.literal(path) for path in (self.lessons, self.guards) if path))

    @property
    def evidence(self) -> tuple[str, ...]:
        return (*self.traces, *(self.eval.files if self.eval else ()))


LoopConfig = RankerConfig | AgentConfig
L = TypeVar("L", RankerConfig, AgentConfig)


class ModelConfig(Settings, frozen=True, kw_only=True):
    name: str | None = None
    command: str | None = None
    base_url: str | None = None
    env: tuple[str, ...] = ()  # passed on to the command
    max_calls: Count = 20
    max_reads: Count = 20
    max_tokens: Count = 1_000_000
    reply_tokens: Annotated[int, Meta(ge=16, le=20_000)] = 8000
    context_tokens: Annotated[int, Meta(ge=1000)] = 60_000
    timeout: Seconds = 300


class Monthly(Settings, frozen=True, kw_only=True):
    eval_runs: Count | None = None
    tokens: Count | None = None


class Safety(Settings, frozen=True, kw_only=True):
    ci: bool = True
    alerts: bool = True
    labels: tuple[str, ...] = ("hillclimb:hold",)
    hold_on_unknown: bool = False


class Heartbeat(Settings, frozen=True, kw_only=True):
    soon_minutes: Minutes = 15
    quiet_minutes: Minutes = 12 * 60
    ping_url: str | None = None


class Config(Settings, frozen=True, kw_only=True):
    version: Literal[1] = 1
    max_open_prs: Count = 2
    base: str | None = None
    labels: tuple[str, ...] = ("hillclimb",)
    dashboard: bool = False
    pause_after: Count = 3
    lock_minutes: Minutes = 60
    work_minutes: Minutes = 35  # from the claim, so that it fits a job of 40 however long that takes to set up
    goals: tuple[Sentence, ...] = ()
    model: ModelConfig | None = None
    monthly: Monthly = Monthly()
    safety: Safety = Safety()
    heartbeat: Heartbeat = Heartbeat()
    loops: dict[str, LoopConfig]
    removed_loops: tuple[str, ...] = ()

    @property
    def renamed(self) -> dict[str, str]:
        """A loop's name, for each of its former names."""
        return {old: loop.name for loop in self.loops.values() for old in loop.formerly}

    @property
    def off_limits(self) -> tuple[str, ...]:
        return (*OFF_LIMITS, *(pattern for loop in self.loops.values() for pattern in loop.evidence))

    def loop(self, name: str | None) -> LoopConfig:
        """The loop of that name, or the only one."""
        if name is None and len(self.loops) > 1:
            raise InputError(PATH, "there are several loops", f"Pass --loop with one of: {', '.join(self.loops)}.")
        if name is not None and name not in self.loops:
            raise InputError("--loop", f"{PATH} has no loop `{name}`", suggest(name, self.loops))
        return self.loops[name or next(iter(self.loops))]

    def ranker_loop(self, name: str | None) -> RankerConfig:
        return self._only(RankerConfig, name, "a ranker loop")

    def agent_loop(self, name: str | None) -> AgentConfig:
        return self._only(AgentConfig, name, "an agent loop")

    def _only(self, kind: type[L], name: str | None, what: str) -> L:
        """For a command that works on one kind of loop, the name is optional if there is one of that kind."""
        names = [loop.name for loop in self.loops.values() if isinstance(loop, kind)]
        loop = self.loop(name or (names[0] if len(names) == 1 else None))
        if not isinstance(loop, kind):
            key = "ranker" if kind is RankerConfig else "harness"
            fix = suggest("", names) if names else f"Add a loop that has `traces` and a `{key}`."
            raise InputError(loop.place(), f"this needs {what}, which `{loop.name}` is not", fix)
        return loop
