"""Split the recorded items into those that may help choose keywords and those that test them."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property

from hillclimb.ledger.events import Explored
from hillclimb.proof import stats
from hillclimb.proof.split import place, splits, stable_hash
from hillclimb.ranker import leaks, likeness
from hillclimb.ranker.fields import Values, values_of
from hillclimb.ranker.formats.base import ProbingEditor, fields_of, searched
from hillclimb.ranker.mining import tuning
from hillclimb.ranker.mining.cases import Case, ExploringItems
from hillclimb.ranker.mining.corpus import Corpus
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.types import Keyword


class SplitItems:
    """The items as a proof sees them: where each belongs, which side it is on, and which are copies.

    Positions here are positions in the workspace's items.
    """

    def __init__(self, space: RankerWorkspace, before: Explored, *, counting_on_answers: bool = False) -> None:
        self.space, self.explored_before = space, before
        self.items = items = space.traces.items
        self.buckets = [verdict.bucket for verdict in space.verdicts]
        stays, catch_all = space.config.unreviewed == "stays", space.config.catch_all
        self.truth = [item.human or (got if stays else None) for item, got in zip(items, self.buckets, strict=True)]

        def can_test(n: int) -> bool:
            human = items[n].human
            return human != catch_all if human else counting_on_answers and self.buckets[n] == catch_all

        counted = [n for n, truth in enumerate(self.truth) if truth or space.method > 1]
        self.fields = fields_of(space.ranker, space.config.fields)
        self._words = {n: likeness.words_of(items[n], self.fields) for n in counted}
        self._likes: dict[int, tuple[int, str]] = {}  # its group of texts that are nearly the same, and its day
        self._marks = likeness.marks(items, self.fields)
        self._tried: dict[tuple[Keyword, bool], set[int] | None] = {}
        needed = stats.moves_to_prove(space.config.min_precision)
        shortfalls = []
        # Where the verdicts are all on older items, a third by hash is a better test than none.
        for sides in splits([items[n].id for n in counted], [items[n].at for n in counted], before):
            self.counted = [counted[n] for n in sides.order]
            self.held_out = self._without_copies([counted[n] for n in sides.order if n in sides.held_out])
            self.explored = sides.explored
            shortfalls.append(max(0, needed - len(self.distinct(filter(can_test, self.held_out)))))
            if not shortfalls[-1]:
                break
        self.shortfall = min(shortfalls)
        if self.shortfall:
            self.held_out = []
            self.explored = Explored(hashes=tuple(sorted(stable_hash(item.id) for item in items if item.human)))

    def for_sample(self) -> "SplitItems":
        """Too few verdicts for a held-out test is no obstacle, if there are enough unjudged items to ask about."""
        return SplitItems(self.space, self.explored_before, counting_on_answers=True) if self.shortfall else self

    def later(self) -> "SplitItems | None":
        """A split that holds out only the newest third of what this one does, where items have begun to recur in it.

        No miner would see them until they were among the older two thirds.
        """
        likes = {self._likes[n] for n in self.held_out if self.buckets[n] == self.space.config.catch_all}
        if not self.explored.through or len({group for group, _ in likes}) >= (1 - tuning.MIN_RECURRING) * len(likes):
            return None
        last = self.items[self.held_out[len(self.held_out) * 2 // 3]]
        explored = Explored(through=place(last.at, stable_hash(last.id)))
        split = SplitItems(self.space, self.explored_before | explored)
        if split.shortfall or not split.explored.through:
            return None
        split.explored = explored
        return split

    def whole(self) -> "SplitItems | None":
        """With nothing held out, where a bucket's mistakes are nearly all among the newest, which no miner sees."""
        if not self.explored.through:
            return None
        old, new = (
            Counter(self.truth[n] for n in self.distinct(side) if self.truth[n] not in (None, self.buckets[n]))
            for side in (self.explorable, self.held_out)
        )
        if all(number < max(tuning.MIN_NEW, tuning.NEW_RATIO * old[bucket]) for bucket, number in new.items()):
            return None
        last = self.items[self.counted[-1]]
        return SplitItems(self.space, self.explored_before | Explored(through=place(last.at, stable_hash(last.id))))

    def distinct(self, positions: Iterable[int], *, by_text: bool = False) -> list[int]:
        """One for each case: like words and fields on the same day, in the same bucket, with the same verdict."""
        first: dict[Hashable, int] = {}
        for n in positions:
            key = (self._likes[n], self.buckets[n], self.truth[n], by_text or self._marks[n])
            if key not in first or (self.items[n].because and not self.items[first[key]].because):
                first[key] = n
        return list(first.values())

    def retold(self, cases: Sequence[int], *, are_held_out: bool = False) -> set[int]:
        """Those that only their fields tell from an earlier or an exploring one. To a phrase alone they are copies."""
        if not self.fields:
            return set()
        explored = {self._likes[n] for n in self.explorable} if are_held_out else ()
        return set(cases) - {n for n in self.distinct(cases, by_text=True) if self._likes[n] not in explored}

    @cached_property
    def leaks(self) -> list[leaks.Leak]:
        return leaks.find(self.items, self.fields, self.space.config.catch_all)

    @cached_property
    def copies(self) -> set[str]:
        """The fields that give the verdict away."""
        return {leak.field for leak in self.leaks if leak.is_certain}

    def recur(self, positions: Iterable[int]) -> bool:
        """Whether most of these cases came on more than one day."""
        days = Counter(group for group, _ in {self._likes[n] for n in positions})
        return 2 * sum(number for number in days.values() if number > 1) > days.total()

    @cached_property
    def explorable(self) -> list[int]:
        """The exploring side, oldest first."""
        held_out = set(self.held_out)
        return [n for n in self.counted if n not in held_out]

    @cached_property
    def last_bucket(self) -> str | None:
        """Where so much of the catch-all belongs that any keyword would meet the floor, if there is such a bucket."""
        config = self.space.config
        left = Counter(self.truth[n] for n in self.explorable if self.buckets[n] == config.catch_all and self.truth[n])
        for bucket, number in left.most_common(1):
            if bucket != config.catch_all and number >= config.min_precision * left.total() and self.space.method > 1:
                return bucket
        return None

    def contrast(self, positions: Iterable[int]) -> list[int]:
        """Those that rules have sorted elsewhere. They show which words are particular to the last bucket."""
        if not self.last_bucket:
            return []
        other = (self.space.config.catch_all, self.last_bucket)
        return [n for n in positions if self.buckets[n] not in other and self.truth[n] not in other]

    def exploring(self, bucket: str | None = None) -> ExploringItems:
        """The exploring cases in a bucket, by default the catch-all."""
        config = self.space.config
        bucket = bucket or config.catch_all
        contrast = set(self.contrast(self.explorable) if bucket == config.catch_all else ())
        positions = self.distinct(n for n in self.explorable if self.buckets[n] == bucket or n in contrast)
        days = Counter(group for group, _ in {self._likes[n] for n in positions})
        fair, retold = [name for name in self.fields if name not in self.copies], self.retold(positions)

        def case(n: int, title: str, text: str) -> Case:
            item, recurs = self.items[n], days[self._likes[n][0]] > 1
            values = self._values(n, fair)
            if n in contrast:
                return Case(item.id, title, text, None, fields=values)
            want = None if item.human == bucket else item.human
            return Case(
                item.id, title, text, want, item.because, item.at, bool(item.human), recurs, values, n in retold
            )

        texts = self.space.editor.searched([self.items[n] for n in positions])
        return ExploringItems(
            cases=tuple(case(n, *text) for n, text in zip(positions, texts, strict=True)),
            is_everything=bool(self.shortfall),
            unjudged_stay=config.unreviewed == "stays",
            has_contrast=bool(contrast),
            verdicts=tuple(self.items[n].human or "" for n in self.distinct(self.explorable, by_text=True)),
        )

    def matching(self, keywords: Sequence[Keyword], positions: Sequence[int]) -> list[set[int]]:
        """For each keyword, those of the positions that it matches."""
        texts = searched(self.space.ranker, [self.items[n] for n in positions])
        names = list({name for keyword in keywords for name in keyword.fields})
        cases = [Case("", *it, None, fields=self._values(n, names)) for n, it in zip(positions, texts, strict=True)]
        corpus = Corpus(cases, self.space.editor.matching)
        return [{positions[n] for n in corpus.numbers_in(hits)} for _, hits in corpus.match(keywords)]

    def tried(self, keywords: Sequence[Keyword], *, first: bool) -> dict[Keyword, set[int] | None]:
        """What each really moves in a person's own classifier, or None if it cannot be added. Rules need no trial."""
        if not isinstance(editor := self.space.editor, ProbingEditor):
            return {}
        if new := [keyword for keyword in keywords if (keyword, first) not in self._tried]:
            results = editor.moves(new, [self.items[n] for n in self.counted], first=first)
            for keyword, found in zip(new, results, strict=True):
                moved = (self.counted[n] for n in found or ())
                self._tried[keyword, first] = found and {n for n in moved if self.buckets[n] != keyword.bucket}
        return {keyword: self._tried[keyword, first] for keyword in keywords}

    def _values(self, n: int, names: Sequence[str]) -> dict[str, Values] | None:
        return {name: values_of(self.items[n].fields, name) for name in names} if names else None

    def _without_copies(self, candidates: list[int]) -> list[int]:
        """Drop candidates that carry a person's reason, or are copies of an exploring case."""
        from hillclimb.proof import duplicates  # NumPy is slow to import

        candidates = [n for n in candidates if not self.items[n].because]
        chosen = set(candidates)
        exploring = [n for n in self.counted if n not in chosen]
        ordered = exploring + candidates
        groups = duplicates.group(self._words[n] for n in ordered)
        self._likes = {n: (group, self.space.day(self.items[n])) for n, group in zip(ordered, groups, strict=True)}
        explored = {(self._likes[n], self._marks[n]) for n in exploring}
        return [n for n in candidates if (self._likes[n], self._marks[n]) not in explored]
