"""The keywords that a slot holds, and the file without one of them. Nothing here runs the classifier."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hillclimb.ranker.formats.base import NotUnderstoodError
from hillclimb.ranker.formats.tables import layout, patterns, writing
from hillclimb.ranker.formats.tables.slots import Slot, fold, labels_in
from hillclimb.ranker.formats.tables.syntax import Document, Entry, Series, Text, walk
from hillclimb.splice import Span


class Written(NamedTuple):
    """One keyword: a whole text, or one of the alternatives in it."""

    phrase: str
    text: Text
    line: int
    spans: Sequence[Span] = ()  # of it and the alternatives beside it
    number: int = 0
    pattern: str | None = None  # what it matches, where that is more than the phrase


def in_text(file: Document, text: Text, *, is_pattern: bool, is_split: bool) -> Iterator[Written]:
    def line(position: int) -> int:
        try:
            return file.line(writing.characters(file, text)[position].span[0] if is_long else text.span[0])
        except NotUnderstoodError:
            return file.line(text.span[0])

    is_long = file.line(text.span[0]) != file.line(text.span[1])
    if is_pattern and not text.separator:
        for around, n in patterns.leaves(text.value):
            source = text.value[slice(*around.spans[n])]
            phrase = patterns.plain(source)
            pattern = None if phrase else "(?x)" * ("\n" in text.value) + around.before + source + around.after
            yield Written(phrase or source, text, line(around.spans[n][0]), around.spans, n, pattern)
    elif is_split or text.separator:
        for n, (start, end) in enumerate(spans := writing.alternatives(text)):
            yield Written(text.value[start:end], text, line(start), spans, n)
    elif text.value.strip():
        yield Written(text.value, text, line(0))


def locate(file: Document, slots: Sequence[Slot], bucket: str, phrase: str, line: int | None) -> list[Written]:
    """Where a keyword is written: on that line, or with none, wherever the bucket's name stands beside it."""
    found: dict[tuple[Text, int], Written] = {}
    for slot in sorted(slots, key=lambda slot: (fold(slot.label or "") != fold(bucket), slot.label is not None)):
        if line is None and fold(slot.label or "") != fold(bucket):
            break
        for text in slot.texts:
            for is_pattern, is_split in ((False, False), (True, False), (False, True)):
                for it in in_text(file, text, is_pattern=is_pattern, is_split=is_split):
                    if it.phrase == phrase and line in (None, it.line):
                        found.setdefault((text, it.number), it)
    return list(found.values())


def without(file: Document, keyword: Written, bucket: str) -> str:
    """The file without it, nor the row or branch that would be left with no keyword. May raise NotUnderstoodError."""
    text = keyword.text
    if len(keyword.spans) > 1:
        return writing.cut(file, text, keyword.spans, keyword.number)
    if keyword.spans:  # alone in its group, which may stand beside other alternatives
        for around in reversed(patterns.alternations(text.value)):
            holding = [n for n, (start, end) in enumerate(around.spans) if start <= keyword.spans[0][0] < end]
            if holding and len(around.spans) > 1:
                return writing.cut(file, text, around.spans, holding[0])
    problem = NotUnderstoodError(f"`{keyword.phrase}` is the only keyword on line {keyword.line}, in no list")
    for series, entry, is_row in _removals(file, text, bucket):
        try:
            return layout.without(file, series, entry, with_stamp=is_row)
        except NotUnderstoodError as error:
            problem = error
    raise problem


def _removals(file: Document, text: Text, bucket: str) -> Iterator[tuple[Series, Entry, bool]]:
    """Entries whose removal takes that keyword and no other, the best first."""
    around = list(file.around(text))
    inner = around[:1] if around and not _is_part_of_row(file, *around[0], text) else []
    if inner and len(inner[0][0].entries) > 1:
        yield (*inner[0], len(inner[0][1].parts) > 1)
        return
    for series, entry in around:
        is_named = fold(bucket) in {fold(it.value) for it in labels_in(entry) if it is not text}
        if series.layout == "or" and len(series.entries) > 1:
            yield series, entry, False
        elif (is_named and not writing.is_record(file, series)) or series.layout == "branches":
            lists = (node for node in walk(entry.parts) if isinstance(node, Series) and writing.is_keyword_list(node))
            is_inside = entry.span[0] <= text.span[0] < entry.span[1]
            if is_inside and all(text in walk(it.entries[0].parts) or not inner for it in lists):
                yield series, entry, True
            break
    yield from ((series, entry, False) for series, entry in inner)


def _is_part_of_row(file: Document, series: Series, entry: Entry, text: Text) -> bool:
    """As a pattern is in `(pattern, bucket)`, where a keyword in a list has only its like beside it."""
    is_value = series.is_keyed and entry.parts[0].node is not text
    return is_value or series.layout in ("fixed", "branches") or writing.is_record(file, series)
