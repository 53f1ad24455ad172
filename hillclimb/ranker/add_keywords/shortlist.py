"""Let the held-out side choose from the miner's list: it drops the bad keywords, and says how long a start to keep."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from msgspec.structs import replace

from hillclimb.proof.stats import ALPHA
from hillclimb.ranker.add_keywords import held_out
from hillclimb.ranker.add_keywords.counting import Counting, Moves
from hillclimb.ranker.add_keywords.results import Idea, ReplayCriteria, Shortlist
from hillclimb.ranker.add_keywords.split import SplitItems
from hillclimb.ranker.mining.cases import Pick, Refusal


class Cut(NamedTuple):
    idea: Idea
    passes: bool


class Listed:
    """An idea whose picks are the whole list, and the items that each would take."""

    def __init__(self, split: SplitItems, idea: Idea) -> None:
        self._split, self._idea, config = split, idea, split.space.config
        self._held_out = set(split.held_out)
        open_items = [n for n in split.counted if idea.first or split.buckets[n] == config.catch_all]
        self._hits = dict(zip(idea.picks, split.matching([it.keyword for it in idea.picks], open_items), strict=True))
        sizes = accumulate(len(pick.keyword.phrases) for pick in idea.picks)
        self._offered = [pick for pick, size in zip(idea.picks, sizes, strict=True) if size <= config.max_keywords]
        self.moves = self._moves(self._offered)

    def cut(self, criteria: ReplayCriteria, through: str | None = None, *, tested_before: int = 0) -> Cut:
        """The longest start that passes the test, or if none does, the list as offered.

        `tested_before` is how many keywords this pass has already shown to the held-out side.
        """
        counting = Counting(self._split, "held-out", through)
        kept, dropped = self._without_bad(counting, criteria.floor)
        tested = sum(n in counting.tested for positions in self.moves.values() for n in positions)
        length = tested_before + len(kept) + len(dropped)

        def as_idea(picks: Sequence[Pick], passed_over: Sequence[Refusal]) -> Idea:
            shortlist = Shortlist(
                length=max(1, length),
                is_whole=picks == self._offered and not tested_before,
                moves=tested,
                dropped=tuple(passed_over),
                dropped_later=tuple(refusal for _, refusal in dropped[len(passed_over) :]),
            )
            return replace(self._idea, picks=tuple(self._by_rule(picks)), shortlist=shortlist, sample_through=through)

        for end in range(len(kept), 0, -1):
            idea = as_idea(kept[:end], [refusal for place, refusal in dropped if place < end])
            counts = counting.counts(self._moves(kept[:end]), idea.shortlist)
            is_enough = self._split.space.config.require != "proven" or held_out.proves(counts, criteria.floor)
            if is_enough and not held_out.objection(counts, criteria):
                return Cut(idea, passes=True)
        return Cut(as_idea(self._offered, ()), passes=False)

    def _without_bad(self, counting: Counting, floor: float) -> tuple[list[Pick], list[tuple[int, Refusal]]]:
        """Those kept, and those dropped, each with how many were kept before it. A dropped one's items stay open."""
        kept: list[Pick] = []
        dropped, taken, room = [], set[int](), self._split.space.config.max_keywords
        for pick, hits in self._hits.items():
            keyword = pick.keyword
            moved = [n for n in hits - taken if self._split.buckets[n] != keyword.bucket]
            if len(keyword.phrases) > room or not moved or self._has_stopped(moved):
                continue
            if held_out.is_clearly_under(tally := counting.tally(keyword.bucket, moved), floor):
                dropped.append((len(kept), Refusal(keyword, "failed-test", tally.right, tally.wrong)))
            else:
                kept.append(pick)
                taken |= hits
                room -= len(keyword.phrases)
        return kept, dropped

    def _has_stopped(self, moved: Sequence[int]) -> bool:
        """Whether it matched often, and then never among the newest items. Its source has probably gone."""
        split = self._split
        if not split.explored.through or not self._held_out.isdisjoint(moved):
            return False
        return (len(split.explorable) / len(split.counted)) ** len(split.distinct(moved)) < ALPHA / 5

    def _moves(self, picks: Sequence[Pick]) -> Moves:
        moves: dict[tuple[str, Pick | None], list[int]] = {}
        taken = set[int]()
        for pick in picks:
            bucket = pick.keyword.bucket
            moves[bucket, pick] = [n for n in self._hits[pick] - taken if self._split.buckets[n] != bucket]
            taken |= self._hits[pick]
        return moves

    def _by_rule(self, picks: Sequence[Pick]) -> Iterator[Pick]:
        """A keyword joins its bucket's earlier rule, unless it would then take an item from a rule in between."""
        rules: list[list[Pick]] = []
        for pick in picks:
            for rule in reversed(rules):
                if (rule[0].keyword.bucket, rule[0].keyword.field) == (pick.keyword.bucket, pick.keyword.field):
                    rule.append(pick)
                    break
                if any(self._hits[pick] & self._hits[other] for other in rule):
                    rules.append([pick])
                    break
            else:
                rules.append([pick])
        return (pick for rule in rules for pick in rule)
