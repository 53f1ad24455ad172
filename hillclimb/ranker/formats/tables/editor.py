"""The KeywordEditor for a classifier that its owner wrote."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import cached_property
from pathlib import PurePosixPath
from typing import ClassVar, NamedTuple

import regex

from hillclimb import splice
from hillclimb.change import STAMP
from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.ranker.formats.base import NotUnderstoodError, Placed
from hillclimb.ranker.formats.tables import layout, listing, patterns, read_json_toml, read_python, read_yaml, slots
from hillclimb.ranker.formats.tables.listing import Written
from hillclimb.ranker.formats.tables.probe import REACHES, Behaviour, Probe, Run, with_text, word
from hillclimb.ranker.formats.tables.slots import Slot, fold
from hillclimb.ranker.formats.tables.syntax import Document, Series, Splice, Text, spliced, walk
from hillclimb.ranker.formats.tables.writing import Row, Writer, rows_around
from hillclimb.text.escape import one_line
from hillclimb.text.words import SUBSTRINGS, Finder, Literals, Matching
from hillclimb.types import Item, Keyword

READERS: dict[str, Callable[[str, bytes, str | None], Document]] = {
    ".py": read_python.read,
    ".json": read_json_toml.read_json,
    ".toml": read_json_toml.read_toml,
    ".yaml": read_yaml.read,
    ".yml": read_yaml.read,
}
_MOULDS = 3  # rows that are tried as the model for a new one


class _Learned(NamedTuple):
    probe: Probe
    slots: dict[Slot, Behaviour]
    best: dict[str, Slot]  # by bucket, folded


class TableEditor:
    """`recorded` gives the loop's items, and `runs` a way to run the classifier with other keywords."""

    can_narrow: ClassVar[bool] = False

    def __init__(
        self,
        config: RankerConfig,
        source: bytes,
        recorded: Callable[[], Sequence[Item]],
        runs: Callable[[], AbstractContextManager[Run]],
    ) -> None:
        self._config, self._path, self._source, self._recorded, self._runs = config, config.path, source, recorded, runs
        self._rows: dict[tuple[str, bool], Row | None] = {}

    @cached_property
    def obstacle(self) -> str | None:
        """Why no keyword at all can be added."""
        try:
            self._learned  # noqa: B018
        except NotUnderstoodError as error:
            return str(error)
        return None

    @property
    def reached(self) -> set[str]:
        """The buckets for which it has found keywords."""
        return set() if self.obstacle else {it.bucket for it in self._learned.slots.values()}

    @cached_property
    def matching(self) -> Matching:
        usual = self._usual
        if usual is None or (usual.reach == "anywhere" and usual.has_phrases):
            return SUBSTRINGS
        return Literals(usual.reach, has_phrases=usual.has_phrases)

    def searched(self, items: Sequence[Item]) -> list[tuple[str, str]]:
        usual = self._usual
        fields = usual.fields if usual else ("title", "text")

        def text_of(item: Item) -> str:
            values = item.fields | {"title": item.title, "text": item.text}
            texts = dict.fromkeys(value for key in fields if isinstance(value := values.get(key), str) and value)
            is_anchored = usual and usual.reach in ("whole", "start")
            text = "\n".join(" ".join(it.split()) if is_anchored else it for it in texts)
            return text if usual and usual.case == "exact" else text.lower()

        return [("", text_of(item)) for item in items]

    def add(self, keywords: Sequence[Keyword], comment: str, *, first: bool = False) -> bytes:
        if not keywords:
            return self._source
        edits, places = self._edits(keywords, first)
        plain = self._checked(spliced(self._file.text, edits))
        # On a file's first two lines, `coding:` in a comment would declare an encoding.
        comment = re.sub(r"coding(?=[:=])", "coding ", f"# {one_line(comment)}".rstrip())
        with suppress(NotUnderstoodError):  # such as inside a string, or after a backslash
            if self._file.has_comments:
                stamped = self._checked(self._stamped(edits, places, comment))
                if _values(stamped) == _values(plain):
                    return self._file.encode(stamped.text)
        return self._file.encode(plain.text)

    def moves(self, keywords: Sequence[Keyword], items: Sequence[Item], *, first: bool) -> list[set[int] | None]:
        matched = self._matched([keyword.phrases[0] for keyword in keywords], items)
        moved: list[set[int] | None] = [None] * len(keywords)
        # Keywords that share no item cannot disturb each other, and so share a run.
        rounds: list[tuple[list[int], set[int]]] = []
        for n, keyword in enumerate(keywords):
            with suppress(NotUnderstoodError):
                self._edits([keyword], first)
                if (free := next((it for it in rounds if it[1].isdisjoint(matched[n])), None)) is None:
                    rounds.append(free := ([], set()))
                free[0].append(n)
                free[1].update(matched[n])
        with ExitStack() as stack:
            run = stack.enter_context(self._runs()) if rounds else None
            for numbers, positions in rounds:
                assert run
                with suppress(InputError, NotUnderstoodError):
                    edited = spliced(self._file.text, self._edits([keywords[n] for n in numbers], first)[0])
                    order = sorted(positions)
                    after = dict(zip(order, run(self._file.encode(edited), [items[n] for n in order]), strict=True))
                    for n in numbers:
                        moved[n] = {it for it in matched[n] if fold(after[it]) == fold(keywords[n].bucket)}
        return moved

    def keywords(self) -> list[Placed]:
        file = self._file if self._written else None
        return [
            Placed(Keyword(bucket, (it.phrase,)), it.line, rule, splice.comment_above(file.text, it.text.span[0]))
            for it, bucket, rule in self._written
            if file
        ]

    def hits(self, items: Sequence[Item]) -> list[list[int]]:
        written, found = [it for it, _, _ in self._written], [list[int]() for _ in items]
        matched = self._matched([it.phrase for it in written], items)
        texts = [text for _, text in self.searched(items)] if any(it.pattern for it in written) else []
        for n, it in enumerate(written):
            for position in self._search(it, texts) if it.pattern else matched[n]:
                found[position].append(n)
        return found

    def remove(self, positions: Collection[int]) -> bytes:
        placed = self.keywords()
        return self.without([(placed[n].keyword, placed[n].line) for n in positions])

    def without(self, keywords: Sequence[tuple[Keyword, int]]) -> bytes:
        file = self._file
        for keyword, line in sorted(keywords, key=lambda it: -it[1]):
            candidates = slots.find(file, self._buckets | {keyword.bucket})
            if not (found := listing.locate(file, candidates, keyword.bucket, keyword.phrases[0], line)):
                raise NotUnderstoodError(f"line {line} has no keyword `{keyword.label}`")
            file = self._checked(listing.without(file, found[0], keyword.bucket))
        return file.encode(file.text)

    def narrow(self, position: int, phrase: str) -> bytes:
        raise NotUnderstoodError("only YAML rules have `unless`")

    @cached_property
    def _file(self) -> Document:
        return self._read(self._source)

    def _read(self, source: bytes) -> Document:
        if (reader := READERS.get(PurePosixPath(self._path).suffix.lower())) is None:
            raise NotUnderstoodError(
                "it edits only Python, JSON, YAML and TOML. If the keywords are in such a file, name it in `keywords`"
            )
        try:
            return reader(self._path, source, self._config.table)
        except InputError as error:
            raise NotUnderstoodError(f"{error.place}: {error.problem}") from None

    def _checked(self, text: str) -> Document:
        try:
            return self._read(self._file.encode(text))
        except (NotUnderstoodError, UnicodeError) as error:
            raise NotUnderstoodError(f"the file would not be valid after the edit ({error})") from None

    @cached_property
    def _buckets(self) -> set[str]:
        return {name for item in self._recorded() for name in (item.bucket, item.human) if name}

    @cached_property
    def _outcome(self) -> _Learned | NotUnderstoodError:
        try:
            file = self._file
        except NotUnderstoodError as error:
            return error
        with self._runs() as run:
            try:
                probe = Probe(file, run, self._recorded(), self._config.args)
                found = probe.behaviours(slots.find(file, self._buckets))
            except InputError as error:
                return NotUnderstoodError(f"it fails on a text of made-up words ({error.place}: {error.problem})")
        if not found:
            where = f"`{self._config.table}`" if self._config.table else "it"
            hint = "" if self._config.keywords else ". If the keywords are in another file, name that in `keywords`"
            return NotUnderstoodError(f"a word added to any list or pattern in {where} changes no answer{hint}")
        ranked = sorted(found, key=lambda slot: _merit(slot, found[slot]))
        return _Learned(probe, found, {fold(found[slot].bucket): slot for slot in ranked})

    @property
    def _learned(self) -> _Learned:
        if isinstance(self._outcome, NotUnderstoodError):
            raise self._outcome
        return self._outcome

    @cached_property
    def _usual(self) -> Behaviour | None:
        """How most buckets' keywords match."""
        if self.obstacle:
            return None
        found = [self._learned.slots[slot]._replace(bucket="") for slot in self._learned.best.values()]
        return Counter(found).most_common(1)[0][0]

    @cached_property
    def _written(self) -> list[tuple[Written, str, int]]:
        """Each keyword with its bucket, and a number for its list."""
        found: dict[Text, list[tuple[Written, str, int]]] = {}
        for rule, (slot, does) in enumerate({} if self.obstacle else self._learned.slots.items()):
            for text in slot.texts:
                if text not in found or slot.target:
                    written = listing.in_text(self._file, text, is_pattern=does.is_pattern, is_split=bool(slot.target))
                    found[text] = [(it, does.bucket, rule) for it in written]
        return [it for text in sorted(found, key=lambda text: text.span) for it in found[text]]

    def _matched(self, phrases: Sequence[str], items: Sequence[Item]) -> list[set[int]]:
        is_exact = self._usual and self._usual.case == "exact"
        needles = [self.matching.needle(phrase if is_exact else phrase.lower()) for phrase in phrases]
        finder, found = Finder(filter(None, needles)), defaultdict(set)
        for position, (_, text) in enumerate(self.searched(items)):
            for number in finder.find(self.matching.haystack(text)):
                found[number].add(position)
        return [found[finder.numbers[needle]] if needle else set() for needle in needles]

    def _search(self, keyword: Written, texts: Sequence[str]) -> list[int]:
        assert keyword.pattern
        try:
            pattern = patterns.compiled(keyword.pattern, ignore_case=bool(self._usual and self._usual.case != "exact"))
            return [n for n, text in enumerate(texts) if pattern.search(text, timeout=patterns.SECONDS)]
        except regex.error:  # it is written for another engine, or refers to a group beside it
            return []
        except TimeoutError:
            raise patterns.too_slow(f"{self._path}:{keyword.line}", keyword.phrase) from None

    def _edits(self, keywords: Sequence[Keyword], first: bool) -> tuple[list[Splice], list[Splice]]:
        """All the insertions, and of those the ones that begin something new."""
        learned, joined = self._learned, defaultdict[Slot, list[str]](list)
        apart: list[tuple[Row, str, list[str]]] = []
        for keyword in keywords:
            bucket, phrase = keyword.bucket.strip(), _phrase(keyword)
            slot = learned.best.get(fold(bucket))
            # Once one has a row of its own, later ones for other buckets would otherwise overtake it.
            row = self._row(bucket, first) if not slot or self._is_out_of_turn(slot, keyword, keywords, first) else None
            if row and row.series.is_keyed and (same := next((it for it in apart if it[1] == bucket), None)):
                same[2].append(phrase)
            elif row and apart and apart[-1][:2] == (row, bucket):
                apart[-1][2].append(phrase)
            elif row:
                apart.append((row, bucket, [phrase]))
            elif slot:
                joined[slot].append(phrase)
            else:
                raise NotUnderstoodError(
                    f"it has no keywords for {bucket}, and a new entry like the others has no effect"
                )
        edits, new = list[Splice](), defaultdict[tuple[Series, bool], list[str]](list)
        for slot, phrases in joined.items():
            writer, spelled = self._writer(slot), self._spelled(slot, phrases)
            if slot.target:
                edits.append(writer.joined(spelled))
            elif slot.series:
                new[slot.series, first and len(slot.entries) < len(slot.series.entries)] += writer.entries(spelled)
        for row, bucket, phrases in apart:
            new[row.series, first] += self._writer(row.slot).row(row, bucket, self._spelled(row.slot, phrases))
        places = list(edits)
        for (series, is_first), entries in new.items():
            edits += (inserted := layout.insert(self._file, series, entries, first=is_first))
            places.append(inserted[-1])
        return edits, places

    def _is_out_of_turn(self, slot: Slot, keyword: Keyword, beside: Sequence[Keyword], first: bool) -> bool:
        """Whether, among its bucket's keywords, it would be tried too early or too late for some recorded item."""
        learned, (matched, *_) = self._learned, self._matches(keyword)
        if len(slot.entries) > 1 and slot.series and len(slot.entries) < len(slot.series.entries) and not slot.target:
            return False  # each keyword there has its own row anyway
        own = slot.node.span[0]

        def is_beyond(bucket: str) -> bool:
            others = [it.node.span[0] for it, does in learned.slots.items() if fold(does.bucket) == fold(bucket)]
            return fold(bucket) != fold(keyword.bucket) and (not others or (min(others) < own) == first)

        now = {self._buckets_now[n] for n in matched} - {learned.probe.unmatched}
        earlier = beside[: beside.index(keyword)]
        rivals = {it.bucket for it in earlier if not matched.isdisjoint(self._matches(it)[0])}
        return any(map(is_beyond, now)) or any(fold(bucket) != fold(keyword.bucket) for bucket in rivals)

    def _matches(self, keyword: Keyword) -> list[set[int]]:
        if (phrase := keyword.phrases[0]) not in self._known_matches:
            needle = self.matching.needle(phrase if self._usual and self._usual.case == "exact" else phrase.lower())
            self._known_matches[phrase] = {n for n, it in enumerate(self._haystacks) if needle and needle in it}
        return [self._known_matches[phrase]]

    @cached_property
    def _known_matches(self) -> dict[str, set[int]]:
        return {}

    @cached_property
    def _haystacks(self) -> list[str]:
        return [self.matching.haystack(text) for _, text in self.searched(self._recorded())]

    @cached_property
    def _buckets_now(self) -> list[str]:
        with self._runs() as run:
            return run(self._source, self._recorded())

    def _row(self, bucket: str, first: bool) -> Row | None:
        """One that, copied for this bucket, is seen to work."""
        if (bucket, first) not in self._rows:
            self._rows[bucket, first] = next(self._working_rows(bucket, first), None)
        return self._rows[bucket, first]

    def _working_rows(self, bucket: str, first: bool) -> Iterator[Row]:
        learned, file = self._learned, self._file
        found = sorted(learned.slots, key=lambda slot: _merit(slot, learned.slots[slot]), reverse=True)
        rows = [row for slot in found for row in rows_around(file, slot, learned.slots[slot].bucket)]
        # A row with other lists or tests in it makes a poorer model.
        rows.sort(key=lambda row: (sum(isinstance(it, Series) for it in walk(row.entry.parts)), -row.entry.span[0]))
        for row in [row for row in rows if not _has_key(row, bucket)][:_MOULDS]:
            words = self._spelled(
                row.slot, [word(("row", n)) for n in range(1 if learned.slots[row.slot].is_enough else 6)]
            )
            items = [with_text(it, learned.probe.fields, " ".join(words)) for it in learned.probe.samples]
            with suppress(InputError, NotUnderstoodError), self._runs() as run:
                edits = layout.insert(file, row.series, self._writer(row.slot).row(row, bucket, words), first=first)
                if fold(bucket) in map(fold, run(file.encode(spliced(file.text, edits)), items)):
                    yield row

    def _writer(self, slot: Slot) -> Writer:
        return Writer(self._file, slot, is_pattern=self._learned.slots[slot].is_pattern)

    def _spelled(self, slot: Slot, phrases: Sequence[str]) -> list[str]:
        case = self._learned.slots[slot].case
        return list(
            dict.fromkeys(it if case == "exact" else it.upper() if case == "upper" else it.lower() for it in phrases)
        )

    def _stamped(self, edits: Sequence[Splice], places: Sequence[Splice], comment: str) -> str:
        """The edited text, with the comment above each line on which something new begins."""
        text, starts, shift = spliced(self._file.text, edits), set(), 0
        for edit in sorted(edits, key=lambda it: it.start):
            if edit in places:
                skipped = re.match(r",?\s*", edit.text)
                starts.add(splice.start_of_line(text, edit.start + shift + (skipped.end() if skipped else 0)))
            shift += len(edit.text)
        lines = []
        for start in starts:
            if not STAMP.match(splice.comment_above(text, start)):  # one is enough for a line that keeps growing
                margin = re.compile(r"[ \t]*").match(text, start)
                lines.append(Splice(start, start, f"{margin[0] if margin else ''}{comment}{self._file.newline}"))
        return spliced(text, lines)


def _merit(slot: Slot, does: Behaviour) -> tuple[object, ...]:
    """A pattern is joined, unless it is one of a list of them."""
    joins = bool(slot.target and (does.is_pattern or slot.target.separator or "|" in slot.target.value))
    return does.is_enough, REACHES.index(does.reach) >= 2, len(does.fields), joins, len(slot.texts), slot.node.span


def _has_key(row: Row, bucket: str) -> bool:
    """Whether the bucket is a key there already, so that another entry would replace its own."""
    keys = (entry.parts[0].node for entry in row.series.entries if entry.parts)
    names = {fold(key.value) for key in keys if isinstance(key, Text)}
    return row.series.is_keyed and fold(row.bucket) in names and fold(bucket) in names


def _values(file: Document) -> list[str]:
    return [node.value for node in walk(file.roots) if isinstance(node, Text)]


def _phrase(keyword: Keyword) -> str:
    if len(keyword.phrases) != 1:
        reason = "takes one phrase for each keyword, not several that must all match"
    elif keyword.field:
        reason = "searches the text that it builds, not a chosen field"
    elif re.search(r"\w\*\Z", keyword.phrases[0]):
        reason = "takes each keyword as it is written, so leave out the `*`"
    elif not keyword.phrases[0].strip() or not keyword.bucket.strip():
        reason = "needs a keyword and a bucket that are not blank"
    else:
        return keyword.phrases[0]
    raise NotUnderstoodError(f"cannot add `{one_line(keyword.label)}`: your own classifier {reason}")
