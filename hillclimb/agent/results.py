"""A candidate change to an agent's harness, and what was measured on it, as a receipt stores it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from hillclimb.change import Change
from hillclimb.proof.paired.scores import EvalPlan, Method, Pair, Score
from hillclimb.services.git.files import Tree
from hillclimb.types import Claim

# all: a person's idea. held-out: it was chosen without some tasks, which alone can prove it. explored: it was not.
Test = Literal["all", "held-out", "explored"]


class Quote(Struct, frozen=True):
    """Words that were checked to be in that step of that run."""

    run: str
    step: int
    words: str


class Rationale(Struct, frozen=True, kw_only=True):
    """A proposer's own case for its change. It is shown to the reviewer, and reaches no score."""

    title: str
    hypothesis: str
    finding: str
    finding_key: str
    runs: tuple[str, ...]  # those for which it answers the finding
    evidence: tuple[Quote, ...]
    interviewed: tuple[str, ...] = ()  # what the agent said of it
    refused: tuple[str, ...] = ()  # the other edits, each with its reason
    shown: tuple[str, ...] = ()  # hashes of the tasks whose runs the proposer saw
    other_runs: int = 0  # that show the finding, and are not among `runs`
    loosens: str = ""  # in the proposer's own words
    doubts: tuple[str, ...] = ()  # what vetting could only guess at
    absent: tuple[str, ...] = ()  # paths that the edit names on purpose, though the tree lacks them
    redo: str = ""  # a hash of the reviewer's request that it answers


class CandidateEdit(Struct, frozen=True):
    name: str
    change: Change
    kind: str
    proposer: str = "person"
    rationale: Rationale | None = None


class Screened(Struct, frozen=True):
    number: int  # its place among the candidates
    name: str
    trials: int
    gain: float


class Measured(Struct, frozen=True, kw_only=True):
    """The eval's results."""

    test: Test
    attempt: Annotated[int, Meta(ge=0)] = 0  # how often this change was tested before
    max_runs: Annotated[int, Meta(ge=0)]
    batch: Annotated[int, Meta(ge=1)]
    pairs: tuple[Pair, ...]
    commit: str = ""  # where they were measured
    world: str = ""  # hashes all that a run could see there
    faults: tuple[str, ...] = ()  # the commonest reasons for broken runs
    screened: tuple[Screened, ...] = ()
    method: Method = 1
    surroundings: str = ""  # hashes the model and the values of `env`
    first_attempt: Annotated[int, Meta(ge=0)] = 0  # the one whose runs this one went on from
    control: tuple[Pair, ...] = ()  # for `no-loss`: an emptied harness, then the whole one


class Fate(Struct, frozen=True):
    """What a consolidation does with one original entry."""

    entry: str
    fate: Literal["kept", "duplicate", "merged", "settled", "dropped"]
    into: str = ""  # the entry that now stands for it
    why: str = ""


class Results(Struct, frozen=True, kw_only=True):
    kind: str
    claim: Claim = "gain"
    fates: tuple[Fate, ...] = ()
    withheld: str | None = None  # the lesson that random withholding refuted
    eval: Measured | None = None
    rationale: Rationale | None = field(name="pitch", default=None)


class Flag(Struct, frozen=True):
    """A line for the reviewer."""

    what: str
    words: str  # of the harness
    why: str = ""


class EvalCriteria(Struct, frozen=True, kw_only=True):
    """What the results must meet. It comes from the configuration and the ledger, never from whoever measured."""

    test_plan: EvalPlan | None = field(name="bar")  # None where there is no eval
    suite: int  # how many tasks there are in all
    allows_unproven: bool
    cost_per_run: float | None = None
    measured_on: str = ""  # a commit, if files that a run can see have changed since
    flags: tuple[tuple[str, str], ...] = ()  # new links and commands, and lost variables and imports
    from_runs: tuple[str, ...] = ()  # the tasks that were made from runs, or are like one that was
    loosened: tuple[Flag, ...] = ()  # safeguards that the change may loosen
    unfound: tuple[Flag, ...] = ()  # paths and tasks that it names, and the tree lacks


def edit_type(change: Change, tree: Tree) -> str:
    """Such as `add to CLAUDE.md`: the grain at which the ledger learns what pays off."""
    signs = {line[0] for _, line in change.edits(tree)}
    verb = "add to" if signs == {"+"} else "remove from" if signs == {"-"} else "edit"
    return f"{verb} {', '.join(sorted(change.files))}"


class TrialResult(Struct, frozen=True, omit_defaults=True):
    """A score, or why there is none."""

    score: Score | None = None
    fault: str = ""
    stderr: str = ""  # the last line, unless the score is full
