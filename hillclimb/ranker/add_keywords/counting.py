"""Count a change's moves as right and wrong. A move with no verdict is wrong, unless a sample speaks for it."""

from collections import Counter
from collections.abc import Iterable, Mapping

from hillclimb.proof.split import stable_hash
from hillclimb.ranker.add_keywords.results import Counts, Row, Sample, Shortlist, Test
from hillclimb.ranker.add_keywords.split import SplitItems
from hillclimb.ranker.evidence import Tally
from hillclimb.ranker.mining.cases import Pick

SAMPLE = 20  # verdicts that a person is asked for, to test a change
WHOLE_SIDE = "g"  # as a sample's `through`, it is past every hash

Moves = Mapping[tuple[str, Pick | None], list[int]]  # the positions that go to a bucket, by the keyword that sends them


class Counting:
    def __init__(self, split: SplitItems, test: Test, through: str | None = None) -> None:
        """With `through`, only the cases with a hash up to it are tested, which makes them a random sample."""
        self._split, self._test, self._through, items = split, test, through, split.items
        cases = split.distinct(split.held_out if test == "held-out" else split.counted)
        self._cases, self._retold = set(cases), split.retold(cases, are_held_out=test == "held-out")
        self.tested = {n for n in self._cases if through is None or stable_hash(items[n].id) <= through}
        self._sizes = Counter((split.buckets[n], split.truth[n]) for n in self.tested)
        self._judged = Counter((got, it.human) for got, it in zip(split.buckets, items, strict=True) if it.human)
        self._contrast = split.contrast(sorted(self.tested))
        self._matched: dict[Pick, int] = {}

    def counts(self, moves: Moves, shortlist: Shortlist | None) -> Counts:
        """Its rows have no examples."""
        items, moved = self._split.items, [n for positions in moves.values() for n in positions]
        sizes = self._with_unknown_shared_out(moves, moved)
        rows = tuple(self._row(bucket, pick, self.counted(pick, moves[bucket, pick]), sizes) for bucket, pick in moves)
        rest = self._cases.intersection(moved) - self.tested
        sample = Sample(len(rest), sum(not items[n].human for n in rest)) if self._through else None
        return Counts(rows, shortlist, sample)

    def counted(self, pick: Pick | None, positions: Iterable[int]) -> list[int]:
        """Those of a keyword's moves that count."""
        split = self._split
        if self._through:
            return [n for n in positions if split.items[n].human or n in self.tested]
        # On small data no precision is stated, and a person's reason may move what they chose to leave unjudged.
        is_excused = self._test == "small" and pick and pick.vouched
        return [n for n in positions if split.truth[n] or not is_excused]

    def tally(self, bucket: str, pick: Pick | None, positions: Iterable[int]) -> Tally:
        """Of those that are tested. Naming fields does not turn a burst of like texts into evidence for a phrase."""
        copies = self._retold if pick and not pick.keyword.fields else ()
        answers = [self._split.truth[n] == bucket for n in positions if n in self.tested and n not in copies]
        return Tally(sum(answers), len(answers) - sum(answers))

    def draw(self, moved: Iterable[int], size: int = SAMPLE) -> tuple[str | None, list[int]]:
        """A sample of the moved cases: its `through`, or None if it takes them all, and those in it with no verdict.

        It is long enough to hold about `size` unjudged cases. Only the cases beyond it decide that, so it is the
        same sample once they are judged.
        """
        items = self._split.items
        order = sorted(self._cases.intersection(moved), key=lambda n: stable_hash(items[n].id))
        beyond = sum(not items[n].human for n in order)
        for length, n in enumerate(order[:-1], 1):
            beyond -= not items[n].human
            if length * beyond >= size * (len(order) - length):
                return stable_hash(items[n].id), [n for n in order[:length] if not items[n].human]
        return None, [n for n in order if not items[n].human]

    def _with_unknown_shared_out(self, moves: Moves, moved: list[int]) -> Counter[tuple[str, str | None]]:
        """The tested cases by where they are and belong, for the test against chance.

        The unjudged ones that the change leaves are taken to be like the judged ones that it leaves.
        """
        split, sizes = self._split, self._sizes.copy()
        sources = [source for source, truth in sizes if truth is None]
        if not sources:
            return sizes
        counted = (n for (_, pick), positions in moves.items() for n in self.counted(pick, positions))
        taken = Counter(split.buckets[n] for n in counted if n in self.tested and not split.truth[n])
        left = self._judged - Counter((split.buckets[n], human) for n in moved if (human := split.items[n].human))
        for source in sources:
            unknown, judged = sizes[source, None] - taken[source], sum(v for k, v in left.items() if k[0] == source)
            if self._test == "small":  # the miner saw none of them
                sizes[source, None] -= unknown
                continue
            for bucket in dict.fromkeys(bucket for bucket, _ in moves):
                share = min(
                    round(unknown * (left[source, bucket] + 1) / (judged + 2)), sizes[source, None] - taken[source]
                )
                sizes[source, bucket] += share
                sizes[source, None] -= share
        return sizes

    def _row(self, bucket: str, pick: Pick | None, positions: list[int], sizes: Counter[tuple[str, str | None]]) -> Row:
        split = self._split
        right = sum(split.truth[n] == bucket for n in positions)
        sources = {split.buckets[n] for n in positions} or {split.space.config.catch_all}
        is_last = pick and bucket == split.last_bucket and sources == {split.space.config.catch_all}
        contrast = self._contrast if is_last else []
        return Row(
            bucket=bucket,
            keyword=pick.keyword if pick else None,
            vouched=bool(pick and pick.vouched),
            items=Tally(right, len(positions) - right),
            tested=self.tally(bucket, pick, positions),
            among=len(contrast) + sum(number for (source, _), number in sizes.items() if source in sources),
            wanted=sum(sizes[source, bucket] for source in sources),
            right=(),
            wrong=(),
            expected=pick.expected if pick else None,
            elsewhere=self._elsewhere(pick) if pick and contrast else 0,
        )

    def _elsewhere(self, pick: Pick) -> int:
        if pick not in self._matched:
            self._matched[pick] = len(self._split.matching([pick.keyword], self._contrast)[0])
        return self._matched[pick]
