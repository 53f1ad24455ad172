"""A ranker written as keyword rules in YAML. The first rule that matches wins."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.ranker.fields import is_reserved, key_of, meets, values_of
from hillclimb.ranker.formats.base import KeywordEditor, Placed, Ranker, text_in
from hillclimb.ranker.formats.yaml_rules import edit
from hillclimb.ranker.formats.yaml_rules.edit import add_rules
from hillclimb.ranker.formats.yaml_rules.parse import Entry, check_fields, parse_rules
from hillclimb.services.git.files import Files, Tree
from hillclimb.text.decoding import decode, encode_like
from hillclimb.text.words import RULE_WORDS, Finder, Matching
from hillclimb.types import TEXTS, Condition, Item, Keyword, Verdict


class _Way(NamedTuple):
    """One keyword, with its phrases and conditions as numbers."""

    needs: frozenset[int]
    unless: tuple[frozenset[int], ...]
    field: str | None
    where: frozenset[int]
    verdict: Verdict


# The phrases in an item's title and in its text. Where rules test fields, the conditions that it meets follow, and then
# the phrases in each field that is searched.
_Found = tuple[frozenset[int], ...]


class _Conditions:
    """Finds which of many conditions an item meets. Their numbers are negative, to differ from those of phrases."""

    def __init__(self, conditions: Sequence[Condition]) -> None:
        self.numbers = {condition: -n for n, condition in enumerate(dict.fromkeys(conditions), 1)}
        self._ranges: dict[str, list[Condition]] = {condition.field: [] for condition in conditions}
        self._by_value: dict[tuple[str, str], list[int]] = {}
        for condition, number in self.numbers.items():
            if not condition.values:
                self._ranges[condition.field].append(condition)
            for value in condition.values:
                self._by_value.setdefault((condition.field, key_of(value)), []).append(number)

    def met_by(self, fields: Mapping[str, Any]) -> frozenset[int]:
        met: list[int] = []
        for name, ranges in self._ranges.items():
            values = values_of(fields, name)
            met += (number for value in values for number in self._by_value.get((name, key_of(value)), ()))
            met += (self.numbers[it] for it in ranges if meets(values, it))
        return frozenset(met)


def load(config: RankerConfig, files: Files, source: bytes) -> Ranker:
    for name in filter(is_reserved, config.fields):
        problem = f"`{name}` cannot be one of `fields`, since it names the item or gives its answer"
        raise InputError(config.place("fields"), problem, "Remove it from the list.")
    # A ranker that is loaded by itself has no traces, and no configuration that could name fields.
    return RulesRanker(config.path, source, config.catch_all, fields=config.fields if config.traces else None)


def dependencies(config: RankerConfig, tree: Tree) -> list[str]:
    return []


class RulesRanker:
    """A Ranker that is its own KeywordEditor."""

    runs_code: ClassVar[bool] = False
    can_narrow: ClassVar[bool] = True
    can_test_fields: ClassVar[bool] = True
    warnings: Sequence[str] = ()

    def __init__(
        self,
        path: str,
        source: bytes,
        catch_all: str,
        matching: Matching = RULE_WORDS,
        *,
        fields: Collection[str] | None = None,
    ) -> None:
        """Given `fields`, its rules may test only those."""
        self._path, self._source, self._text = path, source, decode(path, source)
        self.rules = parse_rules(path, self._text)
        if fields is not None:
            check_fields(path, self._text, fields)
        self._unmatched = Verdict(catch_all)
        self._has_in = any(rule.field in TEXTS for rule in self.rules)
        self._searched = sorted({rule.field for rule in self.rules if rule.field and rule.field not in TEXTS})
        keywords = [rule.keywords for rule in self.rules]
        self._conditions = _Conditions([it for each in keywords for keyword in each for it in keyword.where])
        self._tests_fields = bool(self._searched or self._conditions.numbers)
        phrases = [phrase for rule in self.rules for entry in (*rule.any, *rule.unless) for phrase in entry]
        self.matching, self._haystack = matching, matching.only_for(phrases).haystack
        self._finder = Finder(map(matching.needle, phrases))
        # Most items hold the same few sets of phrases.
        self._matching_ways = lru_cache(maxsize=50_000)(self._ways_for)
        self._ways: list[_Way] = []
        # Only the ways that need something that was found are tried, so an item's cost does not grow with the rules.
        self._ways_by_need: defaultdict[int, list[int]] = defaultdict(list)
        for rule, each in zip(self.rules, keywords, strict=True):
            unless = tuple(map(self._numbers, rule.unless))
            for keyword in each:
                where = frozenset(self._conditions.numbers[it] for it in keyword.where)
                verdict = Verdict(rule.bucket, keyword.label if keyword.fields else " + ".join(keyword.phrases))
                way = _Way(self._numbers(keyword.phrases), unless, rule.field, where, verdict)
                self._ways_by_need[max(way.needs | where)].append(len(self._ways))
                self._ways.append(way)

    @property
    def editor(self) -> KeywordEditor:
        return self

    def buckets(self) -> set[str]:
        return {rule.bucket for rule in self.rules}

    def verdict(self, title: str, text: str, fields: Mapping[str, Any] | None = None) -> Verdict:
        for position in self._matching_ways(self._find(title, text, fields)):
            return self._ways[position].verdict
        return self._unmatched

    def sort(self, items: Sequence[Item]) -> list[Verdict]:
        if not self.rules:
            return [self._unmatched] * len(items)
        return [self.verdict(item.title, item.text, item.fields) for item in items]

    def searched(self, items: Sequence[Item]) -> list[tuple[str, str]]:
        return [(item.title, item.text) for item in items]

    def add(self, keywords: Sequence[Keyword], comment: str, *, first: bool = False) -> bytes:
        if not keywords:
            return self._source
        return encode_like(self._source, add_rules(self._path, self._text, keywords, comment, first=first))

    def keywords(self) -> list[Placed]:
        return edit.placed(self._path, self._text)

    def hits(self, items: Sequence[Item]) -> list[list[int]]:
        return [self._matching_ways(self._find(item.title, item.text, item.fields)) for item in items]

    def remove(self, positions: Collection[int]) -> bytes:
        text = self._text
        for position in sorted(positions, reverse=True):
            text = edit.remove(self._path, text, position)
        return encode_like(self._source, text)

    def narrow(self, position: int, phrase: str) -> bytes:
        return encode_like(self._source, edit.narrow(self._path, self._text, position, phrase))

    def _ways_for(self, found: _Found) -> list[int]:
        """The positions of the ways that match, in order."""
        title, text, met, *others = found if self._tests_fields else (*found, frozenset[int]())
        within = {None: title | text, "title": title, "text": text}
        within.update(zip(self._searched, others, strict=True))
        tried = sorted(way for need in within[None].union(met, *others) for way in self._ways_by_need.get(need, ()))
        ways = ((position, self._ways[position]) for position in tried)
        return [
            n
            for n, way in ways
            if way.needs <= within[way.field]
            and way.where <= met
            and not any(map(within[way.field].issuperset, way.unless))
        ]

    def _numbers(self, entry: Entry) -> frozenset[int]:
        return frozenset(self._finder.numbers[self.matching.needle(phrase)] for phrase in entry)

    def _find(self, title: str, text: str, fields: Mapping[str, Any] | None) -> _Found:
        # No phrase spans lines, so what both hold together is the union of what each holds.
        if self._has_in:
            found = self._phrases_in(title), self._phrases_in(text)
        else:
            found = frozenset(), self._phrases_in(f"{title}\n{text}")
        if not self._tests_fields:
            return found
        others = (self._phrases_in(text_in(name, title, text, fields or {})) for name in self._searched)
        return (*found, self._conditions.met_by(fields or {}), *others)

    def _phrases_in(self, text: str) -> frozenset[int]:
        return frozenset(self._finder.find(self._haystack(text)))
