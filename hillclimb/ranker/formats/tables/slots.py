"""List every way to put one more keyword in a file. Most are wrong, and only running the classifier tells which."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass

from hillclimb.ranker.formats.tables import patterns
from hillclimb.ranker.formats.tables.syntax import Document, Entry, Part, Series, Splice, Text, walk

_MOST_SLOTS = 400
_MOST_COLUMNS = 6  # an entry with more texts than this is no row of keyword and bucket


@dataclass(eq=False)
class Slot:
    """Keywords that seem to lead to one bucket, and how another would join them."""

    texts: Sequence[Text]
    target: Text | None  # the text that a keyword goes into; without one it gets an entry of its own
    series: Series | None  # that has an entry for each of the texts
    entries: Sequence[Entry]
    batch: Hashable  # slots that are likely to be right or wrong together
    label: str | None = None  # the known bucket that is written nearest to it

    @property
    def node(self) -> Text | Series:
        node = self.target or self.series
        assert node
        return node


def fold(label: str) -> str:
    """`eating_out` in a table may well come out as `Eating Out`."""
    return re.sub(r"[\W_]+", "", label.casefold()) or label


def texts_of(entry: Entry) -> list[Part] | None:
    """Its texts, if it is a keyword or a flat row of values. The keys of a row are not among them."""
    found = []
    for part in entry.parts:
        if isinstance(inner := part.node, Text):
            found.append(part)
            continue
        values = [it for row in inner.entries for it in row.parts[inner.is_keyed :]]
        if part.span != inner.span or inner.layout == "or" or any(isinstance(it.node, Series) for it in values):
            return None
        found += values
    return found if 0 < len(found) <= _MOST_COLUMNS else None


def find(file: Document, buckets: Collection[str]) -> list[Slot]:
    """In the order of the file. `buckets` help to tell a bucket's name from a keyword."""
    known = {fold(bucket): bucket for bucket in buckets}
    nodes = list(walk(file.roots))
    found: list[Slot] = []
    rows: set[Text | Series] = set()
    for series in (node for node in nodes if isinstance(node, Series) and node.layout not in ("branches", "fixed")):
        if series not in rows:
            found += _in_series(file, series, known)
        if not series.is_keyed and has_rows(series):
            rows.update(part.node for entry in series.entries for part in entry.parts if part.span == part.node.span)
    listed = {text for slot in found for text in slot.texts}
    found += [
        Slot([text], text, None, (), _table_of(file, text))
        for text in nodes
        if isinstance(text, Text) and text not in listed and _may_hold_several(file, text, known)
    ]
    for slot in found:
        slot.label = slot.label or next((known[it] for it in map(fold, _names(file, slot)) if it in known), None)
    likeliest = sorted(found, key=lambda slot: slot.label is None)[:_MOST_SLOTS]
    return sorted(likeliest, key=lambda slot: (slot.texts[0] if slot.texts else slot.node).span)


def has_rows(series: Series) -> bool:
    """Whether its entries are records, which take no further value, and not lists of keywords."""
    inner = [entry.parts[0].node for entry in series.entries if len(entry.parts) == 1]
    rows = [node for node in inner if isinstance(node, Series)]
    if 2 * len(rows) <= len(series.entries) or len(rows) < len(inner) or series.layout == "or":
        return False
    return all(row.is_keyed for row in rows) or len({len(row.entries) for row in rows}) == 1


def _in_series(file: Document, series: Series, known: Collection[str]) -> Iterator[Slot]:
    table = _table_of(file, series)
    if not series.entries and not series.is_keyed:
        yield Slot((), None, series, (), table)
    rows = [(entry, texts) for entry in series.entries if (texts := texts_of(entry))]
    width = min((len(texts) for _, texts in rows), default=0)
    columns = [[_text(texts[n]) for _, texts in rows] for n in range(width)]
    named = _label_column(columns, known)
    for n, column in enumerate(columns):
        if n == named or (series.is_keyed and n and any(_is_list(entry) for entry, _ in rows)):
            continue
        groups: defaultdict[Hashable, list[tuple[Entry, Text]]] = defaultdict(list)
        for (entry, texts), text in zip(rows, column, strict=True):
            if text.role != "label":
                label = _text(texts[named if named is not None else n - 1]).value if width > 1 else None
                # What else the entry says, such as `Category.food`, may be its bucket.
                rest = file.copy(entry.span, [Splice(*part.span) for part in texts])
                groups[label, re.sub(r"[\W\d]+", " ", rest).strip()].append((entry, text))
        for group in groups.values():
            entries, texts_there = zip(*group, strict=True)
            if not (series.is_keyed and n):  # a second entry with the same key would undo the first
                yield Slot(texts_there, None, series, entries, (table, n))
            if len(group) == 1 or (width > 1 and any(map(_has_syntax, column))) or series.layout == "or":
                target = max(reversed(texts_there), key=_alternatives)
                yield Slot(texts_there, target, series, entries, (table, n))


def _label_column(columns: Sequence[Sequence[Text]], known: Collection[str]) -> int | None:
    def merit(n: int) -> tuple[int, int, int]:
        values = [text.value for text in columns[n]]
        is_label = any(text.role == "label" for text in columns[n])
        return is_label, sum(fold(value) in known for value in values), len(values) - len(set(values))

    best = max(range(len(columns)), key=merit) if len(columns) > 1 else None
    return best if best is not None and any(merit(best)) else None


def _may_hold_several(file: Document, text: Text, known: Collection[str]) -> bool:
    if text.role == "label":
        return False
    if text.role == "pattern" or text.separator or "|" in text.value:
        return True
    # A lone word beside a bucket's name, such as the value of `pattern` in its record.
    series, entry = next(file.around(text), (None, None))
    is_key = bool(series and entry and series.is_keyed and entry.parts[0].node is text)
    slot = Slot([text], text, None, (), None)
    return not is_key and fold(text.value) not in known and any(fold(name) in known for name in _names(file, slot))


def _names(file: Document, slot: Slot) -> Iterator[str]:
    """The texts that stand beside it, nearest first."""
    own = slot.entries[-1:] if slot.series else ()
    for entry in (*own, *(entry for _, entry in file.around(slot.node))):
        yield from (text.value for text in labels_in(entry) if text not in slot.texts)


def labels_in(entry: Entry) -> Iterator[Text]:
    """The texts of a row that are in no list of its own."""
    for part in entry.parts:
        if isinstance(node := part.node, Text):
            yield node
        elif part.span == node.span and (len(entry.parts) == 1 or node.is_keyed or not _is_list(entry)):
            values = (it.node for row in node.entries for it in row.parts[node.is_keyed :])
            yield from (value for value in values if isinstance(value, Text))
        elif part.span == node.span:
            yield from (it for it in walk([part]) if isinstance(it, Text) and it.role == "label")


def _is_list(entry: Entry) -> bool:
    return any(isinstance(it.node, Series) and it.node.layout != "fixed" and not it.node.is_keyed for it in entry.parts)


def _table_of(file: Document, node: Text | Series) -> Hashable:
    """The outermost series around it, and how deep in that it is."""
    nested = [node, *(series for series, _ in file.around(node))]
    return nested[-1], len(nested)


def _text(part: Part) -> Text:
    assert isinstance(part.node, Text)
    return part.node


def _has_syntax(text: Text) -> bool:
    return text.role == "pattern" or bool(re.search(r"[|\\^]|\.\*", text.value))


def _alternatives(text: Text) -> int:
    return len(patterns.main(text.value).spans) if "|" in text.value else 1
