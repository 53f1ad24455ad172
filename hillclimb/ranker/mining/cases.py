"""What the keyword miner is given, and what it returns."""

from typing import Literal

from msgspec import Struct

from hillclimb.ranker.fields import Values
from hillclimb.types import Keyword


class Case(Struct, frozen=True, gc=False):
    """An item, reduced to what a new rule can see and where the item belongs."""

    id: str
    title: str
    text: str
    want: str | None  # None when it should stay where it is
    because: str | None = None
    at: str | None = None
    is_judged: bool = True
    recurs: bool = False  # a like item came on another day
    fields: dict[str, Values] | None = None  # those that a new rule may test
    is_retold: bool = False  # only its fields tell it from an earlier case


class ExploringItems(Struct, frozen=True):
    """The cases that may help choose a change, oldest first. A proposer gets nothing else."""

    cases: tuple[Case, ...]
    is_everything: bool  # the data was too small to split, so no held-out test will follow
    unjudged_stay: bool = True  # no verdict means that a case is where it belongs
    has_contrast: bool = False  # some cases are sorted into other buckets, and a keyword should not match them
    verdicts: tuple[str, ...] = ()  # on every exploring item, wherever it is now, oldest first


class Pick(Struct, frozen=True):
    keyword: Keyword
    vouched: bool = False  # a person gave it as their `because`
    expected: float | None = None  # the precision that the exploring side suggests


class Refusal(Struct, frozen=True):
    """A keyword that was tempting, and why it was not taken."""

    keyword: Keyword
    why: Literal["too-broad", "could-be-chance", "failed-test", "may-not-last"]
    right: int
    wrong: int
    example: str | None = None  # the id of a case that it would have moved wrongly


class Mined(Struct, frozen=True):
    picks: tuple[Pick, ...]  # surest first
    refusals: tuple[Refusal, ...]
    tried: int  # how many candidates the test against chance must allow for
    drifts: bool = False  # the items change over time
    tried_fitted: int = 0  # on small data, takes the place of `tried` for a keyword that `is_fitted`
    unwritten: tuple[Pick, ...] = ()  # good ones that cannot be added to a person's own classifier, or do nothing there


class Lead(Struct, frozen=True):
    """A keyword that the few verdicts point to, and the unjudged cases that would tell more."""

    keyword: Keyword
    unjudged: tuple[str, ...]


class Leads(Struct, frozen=True):
    ready: tuple[Pick, ...] = ()  # worth a test on a sample, surest first
    pending: tuple[Lead, ...] = ()  # most promising first


class Barred(Struct, frozen=True):
    """What earlier proposals and tests rule out."""

    keywords: tuple[Keyword, ...] = ()  # and any that moves mostly the same cases
    failed: tuple[Keyword, ...] = ()  # and any with nearly the same matches; a narrower one may do better
    halves: tuple[tuple[Keyword, ...], ...] = ()  # of each of these sets, no more than half
    unseen: tuple[Keyword, ...] = ()  # failed where the miner cannot see, so a small part of one is a blind guess
