"""What each kind of finding reports, before it is counted, weighed and redacted."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

from msgspec import Struct

from hillclimb.agent.findings.finding import Kind, Rule
from hillclimb.traces.runs.run import Run

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Sighting(Struct, frozen=True):
    run: Run
    step: int | None  # from 1
    text: str | None = None  # what to quote, if not the step itself


class Trouble(Struct, frozen=True, kw_only=True):
    kind: Kind
    about: tuple[str, ...]  # what tells it from others of its kind
    what: str  # ends the sentence that begins "In 3 runs, "
    quote: str | None = ""  # words from a trace that follow it; None for those of the most telling sighting
    severity: float  # the weight of one run that shows it
    sightings: Sequence[Sighting]
    rule: Rule | None = None
    advice: str = ""

    @property
    def key(self) -> str:
        """Hashed, because it is published and what it is about comes from traces."""
        digest = hashlib.sha256("\0".join(self.about).encode(errors="replace")).hexdigest()
        return f"{self.kind}-{digest[:10]}"


def grouped(pairs: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    groups: defaultdict[K, list[V]] = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return dict(groups)
