"""Let the held-out side choose from the miner's list: it drops the least likely keyword until the rest pass."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from msgspec.structs import replace

from hillclimb.proof.stats import ALPHA
from hillclimb.ranker.add_keywords import held_out
from hillclimb.ranker.add_keywords.counting import Counting, Moves
from hillclimb.ranker.add_keywords.results import Idea, ReplayCriteria, Shortlist
from hillclimb.ranker.add_keywords.split import SplitItems
from hillclimb.ranker.evidence import Tally
from hillclimb.ranker.formats.base import rule_key
from hillclimb.ranker.mining.cases import Pick, Refusal


class Cut(NamedTuple):
    idea: Idea
    passes: bool


class Listed:
    """An idea whose picks are the whole list, and the items that each would take."""

    def __init__(self, split: SplitItems, idea: Idea, *, drifts: bool = False) -> None:
        self._split, self._idea, config = split, idea, split.space.config
        self._held_out = set(split.held_out)
        open_items = [n for n in split.counted if idea.first or split.buckets[n] == config.catch_all]
        keywords = [pick.keyword for pick in idea.picks]
        tried = split.tried(keywords, first=idea.first)
        self._hits = {
            pick: matched if (moved := tried.get(pick.keyword)) is None else moved
            for pick, matched in zip(idea.picks, split.matching(keywords, open_items), strict=True)
        }
        # As the mix of items changes, these cannot count on the others to make up for them.
        self._fleeting = {
            pick for pick, hits in self._hits.items() if drifts and not (pick.vouched or split.recur(hits))
        }
        self._stopped = set[Pick]()
        sizes = accumulate(pick.keyword.size for pick in idea.picks)
        self._offered = [pick for pick, size in zip(idea.picks, sizes, strict=True) if size <= config.max_keywords]
        self.moves = self._moves(self._offered)

    def cut(self, criteria: ReplayCriteria, through: str | None = None, *, tested_before: int = 0) -> Cut:
        """As much of the list as passes the test, or if no part does, the list as offered.

        `tested_before` is how many keywords this pass has already shown to the held-out side.
        """
        counting, floor = Counting(self._split, "held-out", through), criteria.floor
        listed = self._moves(self._idea.picks).items()
        optimism = held_out.optimism(
            [(pick, counting.tally(bucket, pick, moved)) for (bucket, pick), moved in listed], floor
        )
        if criteria.earlier.moved and not self._idea.from_leads:
            # These cases have already weeded the list, so it looks better on them than it is.
            optimism = max(optimism, 0)
        tested = sum(n in counting.tested for positions in self.moves.values() for n in positions)
        config = self._split.space.config
        needs_proof = config.require == "proven"
        out: dict[Pick, Tally] = {}

        def as_idea(picks: list[Pick], passed_over: int) -> Idea:
            shortlist = Shortlist(
                length=tested_before + min(len(self._hits), passed_over + config.max_keywords),
                is_whole=picks == self._offered and not tested_before,
                passed_over=passed_over,
                moves=tested,
                optimism=optimism,
                dropped=tuple(
                    Refusal(pick.keyword, "failed-test" if failed else "may-not-last", tally.right, tally.wrong)
                    for pick, tally in out.items()
                    if (failed := tally.right < floor * tally.moved) or pick in self._fleeting | self._stopped
                ),
            )
            return replace(self._idea, picks=tuple(self._by_rule(picks)), shortlist=shortlist, sample_through=through)

        while kept := self._fill(counting, floor, optimism, out):
            picks = list(kept)
            idea = as_idea(picks, sum(pick in out for pick in self._idea.picks[: self._idea.picks.index(picks[-1])]))
            counts = counting.counts(self._moves(picks), idea.shortlist)
            if not held_out.objection(counts, criteria) and (not needs_proof or held_out.proves(counts, floor)):
                return Cut(idea, passes=True)
            # The bound behind `proven` pays least for a start of the list.
            worst = (
                picks[-1]
                if needs_proof
                else min(picks, key=lambda pick: held_out.likely(kept[pick], pick.expected, optimism, floor))
            )
            out[worst] = kept[worst]
        return Cut(as_idea(self._offered, 0), passes=False)

    def _fill(self, counting: Counting, floor: float, optimism: float, out: dict[Pick, Tally]) -> dict[Pick, Tally]:
        """The first that fit, with their held-out records. Those that clearly fail join `out`, and take no item."""
        kept, taken, room = {}, set[int](), self._split.space.config.max_keywords
        for pick, hits in self._hits.items():
            keyword = pick.keyword
            if pick in out or keyword.size > room:
                continue
            moved = [n for n in hits - taken if self._split.buckets[n] != keyword.bucket]
            tally = counting.tally(keyword.bucket, pick, moved)
            stands_alone = pick in self._fleeting or keyword.is_fitted
            is_doubtful = stands_alone and held_out.likely(tally, pick.expected, optimism, floor) < floor
            if moved and self._has_stopped(moved):
                self._stopped.add(pick)
            if held_out.is_clearly_under(tally, floor) or (moved and is_doubtful) or pick in self._stopped:
                out[pick] = tally
            elif moved:
                kept[pick] = tally
                taken |= hits
                room -= keyword.size
        return kept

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
                if rule_key(rule[0].keyword) == rule_key(pick.keyword):
                    rule.append(pick)
                    break
                if any(self._hits[pick] & self._hits[other] for other in rule):
                    rules.append([pick])
                    break
            else:
                rules.append([pick])
        return (pick for rule in rules for pick in rule)
