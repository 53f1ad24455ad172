"""A ranker written as keyword rules in YAML. The first rule that matches wins."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import ClassVar, NamedTuple

from hillclimb.config import RankerConfig
from hillclimb.ranker.formats.base import KeywordEditor, Placed, Ranker
from hillclimb.ranker.formats.yaml_rules import edit
from hillclimb.ranker.formats.yaml_rules.edit import add_rules
from hillclimb.ranker.formats.yaml_rules.parse import Entry, Field, parse_rules
from hillclimb.services.git.files import Files, Tree
from hillclimb.text.decoding import decode, encode_like
from hillclimb.text.words import RULE_WORDS, Finder, Matching
from hillclimb.types import Item, Keyword, Verdict


class _Way(NamedTuple):
    """One entry of a rule's `any`, with its phrases as the finder numbers them."""

    needs: frozenset[int]
    unless: tuple[frozenset[int], ...]
    field: Field | None
    verdict: Verdict


_Found = tuple[frozenset[int], frozenset[int]]  # the phrases in an item's title, and in its text


def load(config: RankerConfig, files: Files, source: bytes) -> Ranker:
    return RulesRanker(config.path, source, config.catch_all)


def dependencies(config: RankerConfig, tree: Tree) -> list[str]:
    return []


class RulesRanker:
    """A Ranker that is its own KeywordEditor."""

    runs_code: ClassVar[bool] = False
    can_narrow: ClassVar[bool] = True

    def __init__(self, path: str, source: bytes, catch_all: str, matching: Matching = RULE_WORDS) -> None:
        self._path, self._source, self._text = path, source, decode(path, source)
        self.rules = parse_rules(path, self._text)
        self._unmatched = Verdict(catch_all)
        self._has_fields = any(rule.field for rule in self.rules)
        phrases = [phrase for rule in self.rules for entry in (*rule.any, *rule.unless) for phrase in entry]
        self.matching, self._haystack = matching, matching.only_for(phrases).haystack
        self._finder = Finder(map(matching.needle, phrases))
        # Most items hold the same few sets of phrases.
        self._matching_ways = lru_cache(maxsize=50_000)(self._ways_for)
        self._ways: list[_Way] = []
        # Only the ways that need a phrase that was found are tried, so an item's cost does not grow with the rules.
        self._ways_by_phrase: defaultdict[int, list[int]] = defaultdict(list)
        for rule in self.rules:
            unless = tuple(map(self._numbers, rule.unless))
            for entry in rule.any:
                way = _Way(self._numbers(entry), unless, rule.field, Verdict(rule.bucket, " + ".join(entry)))
                self._ways_by_phrase[max(way.needs)].append(len(self._ways))
                self._ways.append(way)

    @property
    def editor(self) -> KeywordEditor:
        return self

    def buckets(self) -> set[str]:
        return {rule.bucket for rule in self.rules}

    def verdict(self, title: str, text: str) -> Verdict:
        for position in self._matching_ways(self._find(title, text)):
            return self._ways[position].verdict
        return self._unmatched

    def sort(self, items: Sequence[Item]) -> list[Verdict]:
        if not self.rules:
            return [self._unmatched] * len(items)
        return [self.verdict(item.title, item.text) for item in items]

    def searched(self, items: Sequence[Item]) -> list[tuple[str, str]]:
        return [(item.title, item.text) for item in items]

    def add(self, keywords: Sequence[Keyword], comment: str, *, first: bool = False) -> bytes:
        if not keywords:
            return self._source
        return encode_like(self._source, add_rules(self._path, self._text, keywords, comment, first=first))

    def keywords(self) -> list[Placed]:
        return edit.placed(self._path, self._text)

    def hits(self, items: Sequence[Item]) -> list[list[int]]:
        return [self._matching_ways(self._find(item.title, item.text)) for item in items]

    def remove(self, positions: Collection[int]) -> bytes:
        text = self._text
        for position in sorted(positions, reverse=True):
            text = edit.remove(self._path, text, position)
        return encode_like(self._source, text)

    def narrow(self, position: int, phrase: str) -> bytes:
        return encode_like(self._source, edit.narrow(self._path, self._text, position, phrase))

    def _ways_for(self, found: _Found) -> list[int]:
        """The positions of the ways that match, in order."""
        title, text = found
        within = {None: title | text, "title": title, "text": text}
        tried = sorted(way for phrase in within[None] for way in self._ways_by_phrase.get(phrase, ()))
        ways = ((position, self._ways[position]) for position in tried)
        return [
            n
            for n, way in ways
            if way.needs <= within[way.field] and not any(map(within[way.field].issuperset, way.unless))
        ]

    def _numbers(self, entry: Entry) -> frozenset[int]:
        return frozenset(self._finder.numbers[self.matching.needle(phrase)] for phrase in entry)

    def _find(self, title: str, text: str) -> _Found:
        if not self._has_fields:
            return frozenset(), frozenset(self._finder.find(self._haystack(f"{title}\n{text}")))
        # No phrase spans lines, so what both fields hold together is the union of what each holds.
        return frozenset(self._finder.find(self._haystack(title))), frozenset(self._finder.find(self._haystack(text)))
