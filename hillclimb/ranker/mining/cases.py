"""What the keyword miner is given, and what it returns."""

from typing import Literal

from msgspec import Struct

from hillclimb.types import Keyword


class Case(Struct, frozen=True, gc=False):
    """An item, reduced to what a new rule can see and where the item belongs."""

    id: str
    title: str
    text: str
    want: str | None  # None when it should stay where it is
    because: str | None = None
    at: str | None = None


class ExploringItems(Struct, frozen=True):
    """The cases that may help choose a change, oldest first. A proposer gets nothing else."""

    cases: tuple[Case, ...]
    is_everything: bool  # the data was too small to split, so no held-out test will follow


class Pick(Struct, frozen=True):
    keyword: Keyword
    vouched: bool = False  # a person gave it as their `because`


class Refusal(Struct, frozen=True):
    """A keyword that was tempting, and why it was not taken."""

    keyword: Keyword
    why: Literal["too-broad", "could-be-chance"]
    right: int
    wrong: int
    example: str | None = None  # the id of a case that it would have moved wrongly


class Mined(Struct, frozen=True):
    picks: tuple[Pick, ...]  # in the order of their rules, with each rule's keywords together
    refusals: tuple[Refusal, ...]
    tried: int  # how many candidates the test against chance must allow for
