"""Split the recorded items into those that may help choose keywords and those that test them."""

from collections.abc import Hashable, Iterable
from functools import cached_property

from hillclimb.ledger.events import Explored
from hillclimb.proof import stats
from hillclimb.proof.split import splits, stable_hash
from hillclimb.ranker.mining.cases import Case, ExploringItems
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.text.words import WORDS


class SplitItems:
    """The items as a proof sees them: where each belongs, which side it is on, and which are repeats.

    Positions here are positions in the workspace's items.
    """

    def __init__(self, space: RankerWorkspace, before: Explored) -> None:
        self.space, self.explored_before = space, before
        self.items = items = space.traces.items
        self.buckets = [verdict.bucket for verdict in space.verdicts]
        stays = space.config.unreviewed == "stays"
        self.truth = [item.human or (got if stays else None) for item, got in zip(items, self.buckets, strict=True)]

        counted = [n for n, truth in enumerate(self.truth) if truth]
        self._words = {n: WORDS.haystack(f"{items[n].title}\n{items[n].text}") for n in counted}
        self._groups: dict[int, int] = {}
        needed = stats.moves_to_prove(space.config.min_precision)
        shortfalls = []
        # Where the verdicts are all on older items, a third by hash is a better test than none.
        for sides in splits([items[n].id for n in counted], [items[n].at for n in counted], before):
            self.counted = [counted[n] for n in sides.order]
            self.held_out = self._without_duplicates([counted[n] for n in sides.order if n in sides.held_out])
            self.explored = sides.explored
            closed = [n for n in self.held_out if items[n].human not in (None, space.config.catch_all)]
            shortfalls.append(max(0, needed - len(self.distinct(closed))))
            if not shortfalls[-1]:
                break
        self.shortfall = min(shortfalls)
        if self.shortfall:
            self.held_out = []
            self.explored = Explored(hashes=tuple(sorted(stable_hash(item.id) for item in items if item.human)))

    def distinct(self, positions: Iterable[int]) -> list[int]:
        """One of each repeat: nearly the same words, in the same bucket, with the same verdict."""
        first: dict[Hashable, int] = {}
        for n in positions:
            key = (self._groups[n], self.buckets[n], self.truth[n])
            if key not in first or (self.items[n].because and not self.items[first[key]].because):
                first[key] = n
        return list(first.values())

    @cached_property
    def explorable(self) -> list[int]:
        """The exploring side, oldest first."""
        held_out = set(self.held_out)
        return [n for n in self.counted if n not in held_out]

    def exploring(self, bucket: str | None = None) -> ExploringItems:
        """The exploring cases in a bucket, by default the catch-all."""
        bucket = bucket or self.space.config.catch_all
        items = [self.items[n] for n in self.distinct(n for n in self.explorable if self.buckets[n] == bucket)]
        cases = tuple(
            Case(item.id, title, text, None if item.human == bucket else item.human, item.because, item.at)
            for item, (title, text) in zip(items, self.space.editor.searched(items), strict=True)
        )
        return ExploringItems(cases, is_everything=bool(self.shortfall))

    def _without_duplicates(self, candidates: list[int]) -> list[int]:
        """Drop candidates that carry a person's reason, or are near-duplicates of an exploring case."""
        from hillclimb.proof import duplicates  # NumPy is slow to import

        candidates = [n for n in candidates if not self.items[n].because]
        chosen = set(candidates)
        exploring = [n for n in self.counted if n not in chosen]
        ordered = exploring + candidates
        self._groups = dict(zip(ordered, duplicates.group(self._words[n] for n in ordered), strict=True))
        return [n for n in candidates if self._groups[n] >= len(exploring)]
