"""What a replay measured, as a ranker receipt stores it."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from hillclimb.ledger.events import Explored
from hillclimb.ranker.evidence import Count, Example, Tally
from hillclimb.ranker.mining.cases import Pick, Refusal
from hillclimb.ranker.workspace import Method
from hillclimb.types import Keyword, Question

# held-out: on cases that the miner never saw. small: on all, there being too few to split. all: a person's idea.
Test = Literal["held-out", "small", "all"]


class Row(Struct, frozen=True, kw_only=True):
    """The moves made by one keyword, or, with none, the rest of a patch's moves into one bucket."""

    bucket: str
    keyword: Keyword | None
    vouched: bool
    items: Tally  # every item that counts
    tested: Tally  # distinct cases on the tested side
    among: Count  # distinct tested cases in the buckets that it takes from
    wanted: Count  # of those, the ones that belong in its bucket
    right: tuple[Example, ...]
    wrong: tuple[Example, ...]
    expected: float | None = None  # as in its Pick
    elsewhere: Count = 0  # for a last bucket, `among` has the cases sorted elsewhere, and it matches this many

    def __post_init__(self) -> None:
        if self.tested.right > self.wanted or self.tested.wrong + self.elsewhere > self.among - self.wanted:
            raise ValueError("a row counts more moves than there are cases")


class Shortlist(Struct, frozen=True, kw_only=True):
    """How the held-out side chose the keywords from the miner's list."""

    length: Annotated[int, Meta(ge=1, le=10**4)]  # the keywords that were tested, in all lists and samples
    is_whole: bool  # the change is the list as the miner offered it, with nothing cut or dropped
    moves: Count  # tested cases that the whole list moves
    optimism: float  # how far the whole list fell short of the precision that the miner expected
    passed_over: Count  # keywords left out on the way to the last one kept
    dropped: tuple[
        Refusal, ...
    ] = ()  # those left out whose held-out record is under the floor, or under drift too thin


class Sample(Struct, frozen=True):
    """The cases that a change moves and that were not drawn."""

    rest: Count
    rest_unjudged: Count


class Idea(Struct, frozen=True):
    """How a change came about, which is what it takes to measure it again."""

    picks: tuple[Pick, ...] = ()
    refusals: tuple[Refusal, ...] = ()
    tried: Annotated[int, Meta(ge=1)] = 1
    first: bool = False
    narrows: Keyword | None = None  # the one pick is an exception to this keyword, not a rule
    mined: bool = False
    is_patch: bool = False
    shortlist: Shortlist | None = None
    from_leads: bool = False  # found where most items have no verdict
    sample_through: str | None = None  # only the cases with a hash up to this are tested
    tried_fitted: Annotated[int, Meta(ge=1)] | UnsetType = UNSET  # as in Mined
    is_revised: bool | UnsetType = UNSET  # by a reviewer, who could see how it did on the held-out cases

    def tried_beside(self, keyword: Keyword | None) -> int:
        return (keyword and keyword.is_fitted and self.tried_fitted) or self.tried


class Counts(Struct, frozen=True):
    """What a test of a change needs to know."""

    rows: tuple[Row, ...]
    shortlist: Shortlist | None
    sample: Sample | None

    @property
    def items(self) -> Tally:
        return sum((row.items for row in self.rows), Tally())

    @property
    def tested(self) -> Tally:
        return sum((row.tested for row in self.rows), Tally())


class Replay(Struct, frozen=True, kw_only=True):
    test: Test
    idea: Idea
    explored_before: Explored
    explored: Explored
    held_out: Count  # distinct cases
    newest: str  # the date of the newest of them
    fresh: Count  # how many of them are dated after the last look that used up the budget
    shortfall: Count  # how many more verdicts a held-out test needs
    finding: str
    missed: Count  # items in another bucket than a person chose, before the change
    moved: Count  # items, judged or not
    unjudged: Count  # moved items that nobody has judged
    peeks: Count  # right moves that depend on an id or on a copy of the verdict
    rows: tuple[Row, ...]
    buckets: dict[str, tuple[Count, Count]]  # sizes before and after
    still_missed: tuple[Example, ...]
    refused: dict[str, Example]  # the examples that the refusals name
    added: tuple[Keyword, ...] = ()  # the keywords that a patch visibly adds
    latest: str = ""  # the date of the newest recorded item
    uncounted: tuple[tuple[str, Example], ...] = ()  # some of the unjudged moves that the rows leave out
    method: Method = 1
    sample: Sample | None = None
    questions: tuple[Question, ...] = ()
    doubts: tuple[str, ...] | UnsetType = UNSET  # about the fields that the change tests

    @property
    def counts(self) -> Counts:
        return Counts(self.rows, self.idea.shortlist, self.sample)

    @property
    def items(self) -> Tally:
        return self.counts.items

    @property
    def tested(self) -> Tally:
        return self.counts.tested

    @property
    def left_out(self) -> int:
        """Unjudged moves that count neither as right nor as wrong."""
        return self.moved - self.items.moved

    @property
    def misjudged(self) -> int:
        """Moves that a person's verdict says are wrong."""
        return self.items.wrong - (self.unjudged - self.left_out)


class ReplayCriteria(Struct, frozen=True):
    """What the results must meet. It comes from the configuration and the ledger, never from whoever measured."""

    floor: Annotated[float, Meta(gt=0, lt=1)]
    catch_all: str
    unreviewed: Literal["stays", "ignore"]
    earlier: Tally  # held-out moves of the loop's merged changes, less their luck
    may_prove: bool  # the budget for `proven` is not used up
