"""Check an alarm against the matches that nobody judged. People record most mistakes, and few right matches."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from hillclimb.proof.split import stable_hash
from hillclimb.proof.stats import at_most
from hillclimb.ranker.audit import cusum
from hillclimb.types import Item

Verdicts = Annotated[str, Meta(pattern=r"^[+-]*\Z")]  # right or wrong, one for each distinct case, oldest first

_SAMPLE = 20
_ERROR_RATE = 0.005  # small, since each new alarm draws another sample


class Check(Struct, frozen=True):
    """A keyword's matches, with each unjudged one counted as right."""

    verdicts: Verdicts
    is_sample: bool = False  # drawn at random from those since the decline began

    def holds(self, floor: float) -> bool:
        if self.is_sample:
            return at_most(cusum.tally(self.verdicts).right, len(self.verdicts), floor) < _ERROR_RATE
        return cusum.alarm(self.verdicts, floor) is not None


def uphold(matches: Sequence[Item], onset: int, bucket: str, floor: float) -> tuple[Check, list[Item]]:
    """The best case against a keyword, and the items whose verdicts could yet make it hold."""

    def verdicts(items: Sequence[Item]) -> str:
        return "".join(cusum.RIGHT if item.human in (None, bucket) else cusum.WRONG for item in items)

    if (check := Check(verdicts(matches))).holds(floor):
        return check, []
    sample = sorted(matches[onset:], key=lambda item: stable_hash(item.id))[:_SAMPLE]
    check = Check(verdicts(sample), is_sample=True)
    return check, [] if check.holds(floor) else [item for item in sample if not item.human]
