"""Write keywords into a slot, or into a copy of the row that holds it."""

import re
from collections.abc import Callable, Container, Iterator, Sequence
from typing import NamedTuple

from hillclimb.ranker.formats.base import NotUnderstoodError
from hillclimb.ranker.formats.tables import layout, patterns
from hillclimb.ranker.formats.tables.quoting import Quoting
from hillclimb.ranker.formats.tables.slots import Slot, fold, has_rows, labels_in, texts_of
from hillclimb.ranker.formats.tables.syntax import Document, Entry, Part, Series, Splice, Text, spliced, walk
from hillclimb.splice import Span, indentation
from hillclimb.text.escape import one_line


class Row(NamedTuple):
    """An entry that holds both a bucket's name and its keywords, and so can be copied for another bucket."""

    series: Series
    entry: Entry
    slot: Slot
    bucket: str


class Character(NamedTuple):
    span: Span
    quoting: Quoting


def characters(file: Document, text: Text) -> list[Character]:
    """Where each character of its value is written. May raise NotUnderstoodError."""
    found = [(c, Character(span, how)) for body, how in text.pieces for c, span in how.characters(file.text, body)]
    if "".join(character for character, _ in found) != text.value or not found:
        raise NotUnderstoodError(f"the text on line {file.line(text.span[0])} is empty, or folded over several lines")
    return [place for _, place in found]


def alternatives(text: Text) -> Sequence[Span]:
    """The parts of its value that a new keyword stands beside."""
    if not text.separator:
        return patterns.main(text.value).spans
    gap = r"\s" if text.separator == " " else re.escape(text.separator)
    return [found.span(1) for found in re.finditer(rf"\s*((?:(?!{gap}).)+?)\s*(?:{gap}|\Z)", text.value, re.DOTALL)]


class Writer:
    """Writes for one slot. `is_pattern` says whether its keywords are regular expressions."""

    def __init__(self, file: Document, slot: Slot, *, is_pattern: bool, escapes: bool = True) -> None:
        self._file, self._slot, self._is_pattern, self._escapes = file, slot, is_pattern, escapes

    def entries(self, keywords: Sequence[str], bucket: str | None = None) -> list[str]:
        """One for each keyword, like the slot's last."""
        file, slot = self._file, self._slot
        if not slot.texts:
            return [file.quoting.literal(self._spelled(keyword, (), lambda _: True)) for keyword in keywords]
        others, model = [text.value for text in slot.texts], slot.texts[-1]
        assert slot.series
        place = next(part.span for part in texts_of(slot.entries[-1]) or () if part.node is model)
        new = []
        for keyword in keywords:
            changes = [Splice(*place, model.write(self._spelled(keyword, others, lambda _: True)))]
            changes += self._descriptions(slot.series, slot.entries[-1], keyword, [keyword], bucket)
            new.append(file.copy(slot.entries[-1].span, changes))
        return new

    def joined(self, keywords: Sequence[str]) -> Splice:
        file, text = self._file, self._slot.target
        assert text
        spans = alternatives(text) or [(0, len(text.value))]
        gap = text.value[spans[-2][1] : spans[-1][0]] if len(spans) > 1 else ""
        gap = gap if gap and re.fullmatch(r" ?[^\s#]* ?", gap) else text.separator or "|"
        (_, end), quoting = characters(file, text)[spans[-1][1] - 1]
        new = "".join(gap + value for value in self._alternatives(text, keywords, quoting.holds))
        if not all(map(quoting.holds, new)):
            raise NotUnderstoodError(f"the string on line {file.line(end)} cannot hold `{one_line(new)}`")
        return Splice(end, end, quoting.inner(new))

    def row(self, row: Row, bucket: str, keywords: Sequence[str]) -> list[str]:
        """Copies of a row, for this bucket and these keywords alone."""
        file, slot = self._file, self._slot
        if slot.series is row.series and not slot.target:
            return self.entries(keywords, bucket)
        if slot.target:
            text, around = slot.target, patterns.main(slot.target.value)
            new = (text.separator or "|").join(self._alternatives(text, keywords, lambda _: True))
            filling = text.write(new if text.separator else around.before + new + around.after)
        else:
            assert slot.series
            filling = layout.only(file, slot.series, self.entries(keywords))
        others = [it for entry in row.series.entries if entry is not row.entry for it in walk(entry.parts)]
        shared = {self._file.copy(it.span) for it in others if isinstance(it, Series)}
        changes = [*self._replacing(row.entry, slot.node, filling, shared)]
        changes += self._descriptions(row.series, row.entry, bucket, keywords, bucket, row.bucket)
        return [file.copy(row.entry.span, changes)]

    def _replacing(self, entry: Entry, node: Text | Series, filling: str, shared: Container[str]) -> Iterator[Splice]:
        """Changes that put this in place of the node, drop other tests, and empty lists that no other row has."""
        for part in entry.parts:
            if part.node is node:
                yield Splice(*part.span, self._in_place_of(part, filling))
            elif isinstance(series := part.node, Series) and node in walk([part]):
                is_tests = series.layout == "or"
                kept = [it for it in series.entries if not is_tests or node in walk(it.parts)]
                changes = [change for it in kept for change in self._replacing(it, node, filling, shared)]
                copy = self._file.copy(kept[0].span if is_tests else series.span, changes)
                yield from changes if part.span == series.span and not is_tests else [Splice(*part.span, copy)]
            elif isinstance(series, Series) and is_keyword_list(series) and self._file.copy(series.span) not in shared:
                # A list of lines begins on the line after its key.
                start = len(self._file.text[: part.span[0]].rstrip()) if series.layout == "lines" else part.span[0]
                yield Splice(start, part.span[1], " " * (start < part.span[0]) + (series.empty or ""))

    def _in_place_of(self, part: Part, filling: str) -> str:
        """A name gives way to a literal, at the indentation of where it is used."""
        if part.span == part.node.span:
            return filling
        old, new = (indentation(self._file.text, span[0]) for span in (part.node.span, part.span))
        return filling.replace(f"\n{old}", f"\n{new}")

    def _descriptions(
        self, series: Series, entry: Entry, name: str, keywords: Sequence[str], bucket: str | None, old: str = ""
    ) -> Iterator[Splice]:
        """Changes to what a copied row says of itself: its bucket, its note, and a name that no two rows share."""
        own, old = list(labels_in(entry)), fold(old or self._slot.label or "")
        others = [{text.value for text in labels_in(it)} for it in series.entries if it is not entry]
        places = {part.node: part.span for part in _parts_in(entry)}
        for text in (text for text in own if text not in self._slot.texts):
            is_unique = not any(text.value in values for values in others)
            if fold(text.value) == old:
                value = bucket if bucket and fold(bucket) != old else None
            elif text.role == "pattern" or "|" in text.value:
                value = None
            elif " " in text.value and is_unique and (text.role == "label" or text.value.count(" ") > 1):
                shown = " or ".join(one_line(keyword, 20) for keyword in keywords[:2])
                value = f"mentions {shown}{', etc.' if keywords[2:] else ''}"
            else:
                is_name = is_unique and text.value[:1].isalpha() and (len(others) > 2 or old in fold(text.value))
                value = name if is_name and old and text.role != "label" else None
            if value is not None:
                yield Splice(*places[text], text.write(value))

    def _alternatives(self, text: Text, keywords: Sequence[str], holds: Callable[[str], bool]) -> list[str]:
        others = [text.value[start:end] for start, end in alternatives(text)]
        gap = None if text.separator == " " else text.separator or "|"
        if not self._is_pattern and (torn := next((it for it in keywords if it.split(gap) != [it]), None)):
            raise NotUnderstoodError(f"`{one_line(torn)}` would be split into two keywords")
        also = " #" * patterns.is_verbose(text.value) + "/" * text.value.startswith("/")
        return [self._spelled(keyword, others, holds, also) for keyword in keywords]

    def _spelled(self, keyword: str, others: Sequence[str], holds: Callable[[str], bool], also: str = "") -> str:
        if not self._is_pattern:
            return keyword
        also += "/" * (keyword.startswith("/") or any(other.startswith("/") for other in others))
        written = patterns.escaped(keyword, holds, also=also) if self._escapes else keyword
        return patterns.like(others, keyword if self._escapes else keyword.rstrip("+"), written)


def rows_around(file: Document, slot: Slot, bucket: str) -> Iterator[Row]:
    """The entry that names the slot's bucket, if it can be copied."""
    own = [(slot.series, slot.entries[slot.texts.index(slot.target) if slot.target else -1])] if slot.entries else []
    for series, entry in (*own, *file.around(slot.node)):
        names = (fold(text.value) for text in labels_in(entry) if text not in slot.texts)
        if series and series.layout not in ("fixed", "or") and fold(bucket) in names and not is_record(file, series):
            yield Row(series, entry, slot, bucket)
            return


def is_record(file: Document, series: Series) -> bool:
    """Such as `("food", ["pizza"])`, where a row's values are entries themselves."""
    return any(
        not outer.is_keyed and outer.layout not in ("branches", "fixed") and has_rows(outer)
        for outer, entry in file.holders.get(series, ())
        if entry.parts[0].span == series.span
    )


def _parts_in(entry: Entry) -> Iterator[Part]:
    for part in entry.parts:
        yield part
        if isinstance(part.node, Series) and part.span == part.node.span:
            yield from (inner for it in part.node.entries for inner in _parts_in(it))


def is_keyword_list(series: Series) -> bool:
    texts = [part.node for entry in series.entries for part in entry.parts]
    is_list = series.empty is not None and not series.is_keyed
    return is_list and bool(texts) and all(isinstance(it, Text) and it.role != "label" for it in texts)


def cut(file: Document, text: Text, spans: Sequence[Span], n: int) -> str:
    """The file without one alternative of a text, which has others."""
    start, end = (spans[n - 1][1], spans[n][1]) if n else (spans[0][0], spans[1][0])
    return spliced(file.text, [Splice(*it.span) for it in characters(file, text)[start:end]])
