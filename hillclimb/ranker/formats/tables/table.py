"""A classifier's keywords as the probe found them: where each bucket's are, and how they match."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

import regex

from hillclimb.ranker.formats.tables import listing, patterns
from hillclimb.ranker.formats.tables.listing import Written
from hillclimb.ranker.formats.tables.probe import REACHES, Behaviour, Probe
from hillclimb.ranker.formats.tables.slots import Slot, fold
from hillclimb.ranker.formats.tables.syntax import Document, Text
from hillclimb.text.words import SUBSTRINGS, Finder, Literals, Matching
from hillclimb.types import Item

# For a classifier of which nothing is known.
UNKNOWN = Behaviour("", is_pattern=False, case="lower", reach="anywhere", has_phrases=True, fields=("title", "text"))


def matching(does: Behaviour) -> Matching:
    is_plain = does.reach == "anywhere" and does.has_phrases
    return SUBSTRINGS if is_plain else Literals(does.reach, has_phrases=does.has_phrases)


def parts(does: Behaviour, item: Item) -> list[str]:
    """The fields that it searches, as it sees them."""
    values = item.fields | {"title": item.title, "text": item.text}
    texts = dict.fromkeys(value for key in does.fields if isinstance(value := values.get(key), str) and value)
    # With each field on one line, the start of a line is the start of a field.
    lines = [" ".join(it.split()) if does.reach in ("whole", "start") else it for it in texts]
    return lines if does.case == "exact" else [it.lower() for it in lines]


def searched(does: Behaviour, item: Item) -> str:
    return "\n".join(parts(does, item))


class Table:
    def __init__(self, path: str, file: Document, probe: Probe, slots: Mapping[Slot, Behaviour]) -> None:
        self._path, self.file, self.probe, self.slots = path, file, probe, slots
        self.ranked = sorted(slots, key=self._merit, reverse=True)
        self.best = {fold(slots[slot].bucket): slot for slot in reversed(self.ranked)}
        # How most buckets' keywords match.
        self.usual = Counter(slots[slot]._replace(bucket="") for slot in self.best.values()).most_common(1)[0][0]

    def _merit(self, slot: Slot) -> tuple[object, ...]:
        """A pattern is joined, unless it is one of a list of them."""
        does = self.slots[slot]
        text, series = slot.target, slot.series
        is_listed = text and series and series.layout != "or" and slot.entries[0].span == text.span
        joins = bool(text and ((does.is_pattern and not is_listed) or text.separator or "|" in text.value))
        is_wide = REACHES.index(does.reach) >= REACHES.index("words")
        return does.is_enough, is_wide, len(does.fields), joins, len(slot.texts), not text, slot.node.span

    @cached_property
    def keywords(self) -> list[tuple[Written, str, int]]:
        """Each with its bucket, and a number for its list."""
        found: dict[Text, list[tuple[Written, str, int]]] = {}
        for rule, (slot, does) in enumerate(self.slots.items()):
            for text in slot.texts:
                if text not in found or slot.target:
                    written = listing.in_text(self.file, text, is_pattern=does.is_pattern, is_split=bool(slot.target))
                    found[text] = [(it, does.bucket, rule) for it in written]
        return [it for text in sorted(found, key=lambda text: text.span) for it in found[text]]

    def hits(self, keywords: Sequence[Written], items: Sequence[Item]) -> list[list[int]]:
        found = [list[int]() for _ in items]
        matched = self.matched([it.phrase for it in keywords], items)
        texts = [searched(self.usual, item) for item in items] if any(it.pattern for it in keywords) else []
        for n, it in enumerate(keywords):
            for position in self._search(it, texts) if it.pattern else matched[n]:
                found[position].append(n)
        return found

    def matched(self, phrases: Sequence[str], items: Sequence[Item]) -> list[set[int]]:
        """For each phrase, the positions of the items that have it."""
        how = matching(self.usual)
        needles = [how.needle(phrase if self.usual.case == "exact" else phrase.lower()) for phrase in phrases]
        finder, found = Finder(filter(None, needles)), defaultdict(set)
        for position, item in enumerate(items):
            for number in finder.find(how.haystack(searched(self.usual, item))):
                found[number].add(position)
        return [found[finder.numbers[needle]] if needle else set() for needle in needles]

    def _search(self, keyword: Written, texts: Sequence[str]) -> list[int]:
        assert keyword.pattern
        try:
            pattern = patterns.compiled(keyword.pattern, ignore_case=self.usual.case != "exact")
            return [n for n, text in enumerate(texts) if pattern.search(text, timeout=patterns.SECONDS)]
        except regex.error:  # it is written for another engine, or refers to a group beside it
            return []
        except TimeoutError:
            raise patterns.too_slow(f"{self._path}:{keyword.line}", keyword.phrase) from None
