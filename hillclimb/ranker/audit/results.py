"""What an audit or a consolidation measured, as its receipt stores it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from hillclimb.ranker.results import Count, Example, Tally
from hillclimb.types import Claim, Grade, Keyword

Verdicts = Annotated[str, Meta(pattern=r"^[+-]*\Z")]  # right or wrong, one for each distinct case, oldest first


class Origin(Struct, frozen=True):
    """The merged proposal that a keyword came from."""

    proposal: str
    claim: Claim
    grade: Grade
    keyword: Keyword  # as it was proposed
    claimed: Tally  # its moves in that proposal's test


class Narrowing(Struct, frozen=True):
    phrase: str
    chosen_on: Count  # how many of the oldest cases helped choose it
    skipped: tuple[Count, ...]  # the positions of the cases that it takes from the keyword
    weakened: Count  # items, not judged wrong, that the rule's other keywords would lose


class Retirement(Struct, frozen=True, kw_only=True, tag="retirement", tag_field="kind"):
    keyword: Keyword
    line: Count
    origin: Origin | None
    since: str | None  # the proposal after whose merge cases count
    verdicts: Verdicts
    unjudged: Count  # items that it closed in that time and nobody judged
    narrowing: Narrowing | None
    mistakes: tuple[Example, ...]
    moved: Count  # recorded items, of any age, that change bucket
    relieved: Count  # of those, the ones that were in the wrong bucket
    lost: dict[str, Count]  # and the ones that were in the right one, by where they go
    losses: tuple[Example, ...]
    latest: str  # the date of the newest recorded item


class Dropped(Struct, frozen=True):
    position: Count
    keyword: Keyword
    line: Count
    why: Literal["duplicate", "shadowed", "never-fires"]
    by: Keyword | None = None  # the keyword that takes all that it would


class Consolidation(Struct, frozen=True, kw_only=True, tag="consolidation", tag_field="kind"):
    dropped: tuple[Dropped, ...]
    keywords: Count  # before the change
    items: Count
    distinct: Count
    moved: Count


Results = Retirement | Consolidation


class Standard(Struct, frozen=True):
    floor: Annotated[float, Meta(gt=0, lt=1)]
