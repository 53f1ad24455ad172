"""The KeywordEditor for a classifier that its owner wrote."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from typing import ClassVar

from hillclimb import splice
from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.ranker.formats.base import NotUnderstoodError, Placed, ProbingEditor
from hillclimb.ranker.formats.tables import first_branch, listing, reading, slots, table
from hillclimb.ranker.formats.tables.adding import Adder
from hillclimb.ranker.formats.tables.listing import Written
from hillclimb.ranker.formats.tables.probe import Behaviour, Probe, Run
from hillclimb.ranker.formats.tables.slots import fold
from hillclimb.ranker.formats.tables.syntax import Document, Text, spliced, walk
from hillclimb.ranker.formats.tables.table import Table
from hillclimb.text.words import Matching
from hillclimb.types import Item, Keyword


class TableEditor(ProbingEditor):
    """`recorded` gives the loop's items, and `runs` a way to run the classifier with other keywords."""

    can_narrow: ClassVar[bool] = False
    can_test_fields: ClassVar[bool] = False

    def __init__(
        self,
        config: RankerConfig,
        source: bytes,
        recorded: Callable[[], Sequence[Item]],
        runs: Callable[[], AbstractContextManager[Run]],
    ) -> None:
        self._config, self._path, self._source, self._recorded, self._runs = config, config.path, source, recorded, runs

    @property
    def obstacle(self) -> str | None:
        return self._found if isinstance(self._found, str) else None

    @property
    def reached(self) -> set[str]:
        """The buckets for which it has found keywords."""
        return set() if self.obstacle else {it.bucket for it in self._table.slots.values()}

    @cached_property
    def matching(self) -> Matching:
        return table.matching(self._usual)

    def searched(self, items: Sequence[Item]) -> list[tuple[str, str]]:
        # Kept apart, since a title or payee that recurs within a text would look like a line of a form.
        found = (table.parts(self._usual, item) for item in items)
        return [("\n".join(parts[:-1]), "".join(parts[-1:])) for parts in found]

    def add(self, keywords: Sequence[Keyword], comment: str, *, first: bool = False) -> bytes:
        if not keywords:
            return self._source
        edit = self._adder.edit(keywords, first=first)
        file = self._read_back(spliced(self._table.file.text, edit.splices))
        with suppress(NotUnderstoodError):  # a comment cannot go inside a string, or after a backslash
            stamped = self._read_back(self._adder.stamped(edit, comment)) if file.has_comments else file
            file = stamped if _values(stamped) == _values(file) else file
        if self._table.file is not self._file:
            file = self._without(file, first_branch.MODEL, None)
        return file.encode(file.text)

    def moves(self, keywords: Sequence[Keyword], items: Sequence[Item], *, first: bool) -> list[set[int] | None]:
        moved: list[set[int] | None] = [None] * len(keywords)
        if self.obstacle:
            return moved
        matched, file = self._table.matched([keyword.phrases[0] for keyword in keywords], items), self._table.file
        self._adder.prepare(keywords)
        # Keywords that share no item cannot disturb each other, and so share a run.
        rounds: list[tuple[list[int], set[int]]] = []
        for n, keyword in enumerate(keywords):
            with suppress(NotUnderstoodError):
                self._adder.edit([keyword], first=first)
                if (free := next((it for it in rounds if it[1].isdisjoint(matched[n])), None)) is None:
                    rounds.append(free := ([], set()))
                free[0].append(n)
                free[1].update(matched[n])
        with self._runs() as run:
            for numbers, positions in rounds:
                with suppress(InputError, NotUnderstoodError):
                    edit, order = self._adder.edit([keywords[n] for n in numbers], first=first), sorted(positions)
                    buckets = run(file.encode(spliced(file.text, edit.splices)), [items[n] for n in order])
                    after = dict(zip(order, buckets, strict=True))
                    for n in numbers:
                        moved[n] = {it for it in matched[n] if fold(after[it]) == fold(keywords[n].bucket)}
        return moved

    def keywords(self) -> list[Placed]:
        return [
            Placed(Keyword(bucket, (it.phrase,)), it.line, rule, splice.comment_above(self._file.text, it.text.span[0]))
            for it, bucket, rule in self._written
        ]

    def hits(self, items: Sequence[Item]) -> list[list[int]]:
        return self._table.hits([it for it, _, _ in self._written], items)

    def remove(self, positions: Collection[int]) -> bytes:
        placed = self.keywords()
        return self.without([(placed[n].keyword, placed[n].line) for n in positions])

    def without(self, keywords: Sequence[tuple[Keyword, int]]) -> bytes:
        file = self._file
        for keyword, line in sorted(keywords, key=lambda it: -it[1]):
            file = self._without(file, keyword, line)
        return file.encode(file.text)

    def narrow(self, position: int, phrase: str) -> bytes:
        raise NotUnderstoodError("only YAML rules have `unless`")

    def _without(self, file: Document, keyword: Keyword, line: int | None) -> Document:
        candidates = slots.find(file, self._buckets | {keyword.bucket})
        if not (found := listing.locate(file, candidates, keyword.bucket, keyword.phrases[0], line)):
            raise NotUnderstoodError(f"line {line} has no keyword `{keyword.label}`")
        return self._read_back(listing.without(file, found[0], keyword.bucket))

    @cached_property
    def _file(self) -> Document:
        return reading.read(self._path, self._source, self._config.table)

    def _read_back(self, edited: str) -> Document:
        return reading.read_back(self._path, self._file, edited, self._config.table)

    @cached_property
    def _buckets(self) -> set[str]:
        return {name for item in self._recorded() for name in (item.bucket, item.human) if name}

    @cached_property
    def _found(self) -> Table | str:
        """The keywords, or why there are none to be found."""
        config = self._config
        try:
            found = self._probed(self._file)
            if not found and config.function and config.program == (self._path,):
                text = first_branch.added(self._file, config.function, config.catch_all)
                found = self._probed(self._read_back(text)) if text else None
        except NotUnderstoodError as error:
            return str(error)
        where = f"`{config.table}`" if config.table else "it"
        hint = "" if config.keywords else ". If the keywords are in another file, name that in `keywords`"
        return found or f"a word added to any list or pattern in {where} changes no answer{hint}"

    def _probed(self, file: Document) -> Table | None:
        if not (candidates := slots.find(file, self._buckets)):
            return None
        with self._runs() as run:
            try:
                probe = Probe(file, run, self._recorded(), self._config)
                working = probe.behaviours(candidates)
            except InputError as error:
                problem = f"it fails on a text of made-up words ({error.place}: {error.problem})"
                raise NotUnderstoodError(problem) from None
        return Table(self._path, file, probe, working) if working else None

    @property
    def _table(self) -> Table:
        if isinstance(self._found, str):
            raise NotUnderstoodError(self._found)
        return self._found

    @property
    def _usual(self) -> Behaviour:
        return table.UNKNOWN if self.obstacle else self._table.usual

    @property
    def _written(self) -> list[tuple[Written, str, int]]:
        return [] if self.obstacle or self._table.file is not self._file else self._table.keywords

    @cached_property
    def _adder(self) -> Adder:
        return Adder(self._table, self._recorded(), self._runs)


def _values(file: Document) -> list[str]:
    return [node.value for node in walk(file.roots) if isinstance(node, Text)]
