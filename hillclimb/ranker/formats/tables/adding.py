"""Decide where new keywords go: among their bucket's others, or in a row of their own."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from typing import NamedTuple

from hillclimb import splice
from hillclimb.change import STAMP
from hillclimb.errors import InputError
from hillclimb.ranker.formats.base import NotUnderstoodError
from hillclimb.ranker.formats.tables import layout
from hillclimb.ranker.formats.tables.probe import Run, with_text, word
from hillclimb.ranker.formats.tables.slots import Slot, fold
from hillclimb.ranker.formats.tables.syntax import Series, Splice, Text, spliced, walk
from hillclimb.ranker.formats.tables.table import Table
from hillclimb.ranker.formats.tables.writing import Row, Writer, rows_around
from hillclimb.text.escape import one_line
from hillclimb.types import Item, Keyword

_MODELS = 3  # rows that are tried as the model for a new one


class Edit(NamedTuple):
    splices: Sequence[Splice]
    starts: Sequence[Splice]  # those of them that begin something new


class Adder:
    def __init__(self, table: Table, items: Sequence[Item], runs: Callable[[], AbstractContextManager[Run]]) -> None:
        self._table, self._file, self._items, self._runs = table, table.file, items, runs
        self._rows: dict[tuple[str, bool], Row | None] = {}
        self._matches: dict[str, set[int]] = {}

    def prepare(self, keywords: Sequence[Keyword]) -> None:
        """Find many keywords' items in one scan."""
        if new := [phrase for it in keywords for phrase in it.phrases if phrase not in self._matches]:
            self._matches |= zip(new, self._table.matched(new, self._items), strict=True)

    def edit(self, keywords: Sequence[Keyword], *, first: bool) -> Edit:
        """May raise NotUnderstoodError."""
        joined, apart = self._placed(keywords, first)
        splices, new = list[Splice](), defaultdict[tuple[Series, bool], list[str]](list)
        for slot, phrases in joined.items():
            writer, spelled = self._writer(slot), self._spelled(slot, phrases)
            if slot.target:
                splices.append(writer.joined(spelled))
            elif slot.series:
                new[slot.series, first and _has_own_rows(slot)] += writer.entries(spelled)
        for row, bucket, phrases in apart:
            new[row.series, first] += self._writer(row.slot).row(row, bucket, self._spelled(row.slot, phrases))
        starts = list(splices)
        for (series, is_first), entries in new.items():
            splices += layout.insert(self._file, series, entries, first=is_first)
            starts.append(splices[-1])
        return Edit(splices, starts)

    def stamped(self, edit: Edit, comment: str) -> str:
        """The edited text, with the comment above each line on which something new begins."""
        text, starts, shift = spliced(self._file.text, edit.splices), set(), 0
        for it in sorted(edit.splices, key=lambda it: it.start):
            if it in edit.starts:
                gap = len(it.text) - len(it.text.removeprefix(",").lstrip())
                starts.add(splice.start_of_line(text, it.start + shift + gap))
            shift += len(it.text)
        # On a file's first two lines, `coding:` in a comment would declare an encoding.
        comment = re.sub(r"coding(?=[:=])", "coding ", f"# {one_line(comment)}".rstrip())
        lines = (
            Splice(start, start, splice.indentation(text, start) + comment + self._file.newline)
            for start in starts
            if not STAMP.match(splice.comment_above(text, start))  # one is enough for a line that keeps growing
        )
        return spliced(text, lines)

    def _placed(
        self, keywords: Sequence[Keyword], first: bool
    ) -> tuple[dict[Slot, list[str]], list[tuple[Row, str, list[str]]]]:
        self.prepare(keywords)
        joined, apart = defaultdict[Slot, list[str]](list), list[tuple[Row, str, list[str]]]()
        for n, keyword in enumerate(keywords):
            bucket, phrase = keyword.bucket.strip(), _phrase(keyword)
            slot = self._table.best.get(fold(bucket))
            row = self._row(bucket, first) if not slot or self._is_out_of_turn(slot, keywords[: n + 1], first) else None
            if row:
                # A key can come only once.
                same = [it for it in (apart if row.series.is_keyed else apart[-1:]) if it[1] == bucket]
                apart += [] if same else [(row, bucket, [])]
                (same or apart)[-1][2].append(phrase)
            elif slot:
                joined[slot].append(phrase)
            else:
                problem = f"it has no keywords for {bucket}, and a new entry like the others does not work"
                raise NotUnderstoodError(problem)
        return joined, apart

    def _is_out_of_turn(self, slot: Slot, keywords: Sequence[Keyword], first: bool) -> bool:
        """Whether the last of these, among its bucket's others, would be tried too early or too late for some item."""
        *earlier, keyword = keywords
        table, matched, own = self._table, self._matches[keyword.phrases[0]], fold(keyword.bucket)
        if _has_own_rows(slot):
            return False

        def is_beyond(bucket: str) -> bool:
            places = [it.node.span[0] for it, does in table.slots.items() if fold(does.bucket) == bucket]
            return not places or (min(places) < slot.node.span[0]) == first

        now = {fold(self._buckets_now[n]) for n in matched} - {fold(table.probe.unmatched), own}
        rivals = (it for it in earlier if fold(it.bucket) != own)
        return any(map(is_beyond, now)) or any(not matched.isdisjoint(self._matches[it.phrases[0]]) for it in rivals)

    @cached_property
    def _buckets_now(self) -> list[str]:
        with self._runs() as run:
            return run(self._file.encode(self._file.text), self._items)

    def _row(self, bucket: str, first: bool) -> Row | None:
        """One that, copied for this bucket, is seen to work."""
        if (bucket, first) not in self._rows:
            working = (row for row in self._models(bucket) if self._works(row, bucket, first))
            self._rows[bucket, first] = next(working, None)
        return self._rows[bucket, first]

    def _models(self, bucket: str) -> Iterator[Row]:
        def merit(row: Row) -> tuple[int, int, int]:
            """From the largest table, and with as few other lists and tests in it as can be."""
            lists = sum(isinstance(it, Series) and len(it.entries) > 1 for it in walk(row.entry.parts))
            own = bool(row.slot.series and row.slot.series is not row.series and len(row.slot.series.entries) > 1)
            return len(row.series.entries), own - lists, row.entry.span[0]

        table = self._table
        rows = [row for slot in table.ranked for row in rows_around(self._file, slot, table.slots[slot].bucket)]
        yield from sorted((row for row in rows if not _has_key(row, bucket)), key=merit, reverse=True)[:_MODELS]

    def _works(self, row: Row, bucket: str, first: bool) -> bool:
        file, probe = self._file, self._table.probe
        words = self._spelled(
            row.slot, [word(("row", n)) for n in range(1 if self._table.slots[row.slot].is_enough else 6)]
        )
        items = [with_text(it, probe.fields, " ".join(words)) for it in probe.samples]
        with suppress(InputError, NotUnderstoodError), self._runs() as run:
            splices = layout.insert(file, row.series, self._writer(row.slot).row(row, bucket, words), first=first)
            return fold(bucket) in map(fold, run(file.encode(spliced(file.text, splices)), items))
        return False

    def _writer(self, slot: Slot) -> Writer:
        return Writer(self._file, slot, is_pattern=self._table.slots[slot].is_pattern)

    def _spelled(self, slot: Slot, phrases: Sequence[str]) -> list[str]:
        case = self._table.slots[slot].case
        return list(dict.fromkeys({"lower": it.lower(), "upper": it.upper()}.get(case, it) for it in phrases))


def _has_own_rows(slot: Slot) -> bool:
    """As in a table from keyword to bucket, where a new keyword can go anywhere."""
    return bool(slot.series and not slot.target and len(slot.entries) < len(slot.series.entries))


def _has_key(row: Row, bucket: str) -> bool:
    """Whether the bucket is a key there already, so that another entry would replace its own."""
    keys = (entry.parts[0].node for entry in row.series.entries if entry.parts)
    names = {fold(key.value) for key in keys if isinstance(key, Text)}
    return row.series.is_keyed and fold(row.bucket) in names and fold(bucket) in names


def _phrase(keyword: Keyword) -> str:
    if len(keyword.phrases) != 1:
        reason = "takes one phrase for each keyword, not several that must all match"
    elif keyword != Keyword(keyword.bucket, keyword.phrases):
        reason = "searches the text that it builds, not a chosen field"
    elif re.search(r"\w\*\Z", keyword.phrases[0]):
        reason = "takes each keyword as it is written, so leave out the `*`"
    elif not keyword.phrases[0].strip() or not keyword.bucket.strip():
        reason = "needs a keyword and a bucket that are not blank"
    else:
        return keyword.phrases[0]
    raise NotUnderstoodError(f"cannot add `{one_line(keyword.label)}`: your own classifier {reason}")
