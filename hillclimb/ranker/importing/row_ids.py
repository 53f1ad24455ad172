"""Give ids to rows that have none, so that a row of a later export finds the item that it already is.

An id is the hash of the row's title and text, and then what sets it apart from like rows. Earlier releases wrote
the hash alone. Of the other cells only the date goes into it, since the rest change between exports.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any
from unicodedata import normalize

from msgspec.structs import replace

from hillclimb.ranker.importing.store import ImportedItem
from hillclimb.text.redaction import redact_value
from hillclimb.types import digest

_HASH_LENGTH = 16

_Facts = dict[tuple[str, ...], Any]


def identify(rows: Sequence[ImportedItem], stored: Mapping[str, ImportedItem]) -> list[ImportedItem]:
    """The rows of one export, each with an id. One that is stored keeps its verdict if it now has none."""
    alike = _grouped(stored, lambda id: id[:_HASH_LENGTH])
    hashes = {n: _hash(row, alike) for n, row in enumerate(rows) if not row.id}
    found = list(rows)
    for hashed, places in _grouped(hashes, hashes.__getitem__).items():
        group, earlier = [rows[n] for n in places], [stored[id] for id in alike.get(hashed, ())]
        matches = _matches(group, earlier) if earlier else {}
        unused: dict[str | None, Iterator[str]] = {}
        for n, (place, row) in enumerate(zip(places, group, strict=True)):
            if match := matches.get(n):
                verdict = row if row.human else match
                found[place] = replace(row, id=match.id, human=verdict.human, because=verdict.because)
            else:
                ids = unused.setdefault(_minute(row), _new_ids(hashed, _minute(row), stored))
                found[place] = replace(row, id=next(ids))
    return found


def changed_field(row: ImportedItem, stored: ImportedItem) -> str | None:
    """A field that both have, with different values. It may mean that they are two rows after all."""
    differing = {name: value for name, value in row.fields.items() if stored.fields.get(name) not in (value, None, "")}
    return next((name for name, value in redact_value(differing).items() if value != stored.fields.get(name)), None)


def _hash(row: ImportedItem, known: Container[str]) -> str:
    """The same in any Unicode form, unless an earlier release has stored it for the form that it is in."""
    if (hashed := digest(row.title.split(), row.text.split())[:_HASH_LENGTH]) in known:
        return hashed
    return digest(*(normalize("NFC", part).split() for part in (row.title, row.text)))[:_HASH_LENGTH]


def _minute(row: ImportedItem) -> str | None:
    return row.at and row.at[:16]  # Excel drops the seconds when it saves


def _new_ids(hashed: str, minute: str | None, taken: Mapping[str, ImportedItem]) -> Iterator[str]:
    """They are the same in any clone."""
    for number in count():
        id = f"{hashed}-{digest(minute, number)[:12]}" if minute or number else hashed
        if id not in taken:
            yield id


def _matches(rows: Sequence[ImportedItem], stored: Sequence[ImportedItem]) -> dict[int, ImportedItem]:
    """Among rows and items of one text, the item that each row is: one of its date, or else either has no date."""
    matches: dict[int, ImportedItem] = {}
    free = {item.id: item for item in stored}

    def match(places: Sequence[int], items: Sequence[ImportedItem]) -> None:
        for mine, theirs in _most_alike([rows[n] for n in places], items):
            matches[places[mine]] = free.pop(items[theirs].id)

    by_date = _grouped(stored, _minute)
    for minute, places in _grouped(range(len(rows)), lambda n: _minute(rows[n])).items():
        match(places, by_date.get(minute, []))
    match([n for n, row in enumerate(rows) if n not in matches], [it for it in free.values() if not it.at])
    match([n for n, row in enumerate(rows) if n not in matches and not row.at], list(free.values()))
    return matches


def _most_alike(rows: Sequence[ImportedItem], items: Sequence[ImportedItem]) -> list[tuple[int, int]]:
    """Pair their places until one side runs out, by what they agree on and then in order."""
    if not (rows and items) or len(rows) == len(items) == 1:
        return [(0, 0)] if rows and items else []
    ours = [_facts(row, redact_value(row.fields)) for row in rows]
    theirs = [_facts(item, item.fields) for item in items]

    def agreement(fact: tuple[str, ...]) -> int:
        return (Counter(it.get(fact) for it in ours) & Counter(it.get(fact) for it in theirs)).total()

    def pairs(left: list[int], right: list[int], facts: list[tuple[str, ...]]) -> list[tuple[int, int]]:
        if not (left and right and facts):
            return list(zip(left, right, strict=False))
        found, others = [], _grouped(right, lambda n: theirs[n].get(facts[0]))
        for value, same in _grouped(left, lambda n: ours[n].get(facts[0])).items():
            found += pairs(same, others.get(value, []), facts[1:])
        used_left, used_right = {n for n, _ in found}, {n for _, n in found}
        rest = [n for n in left if n not in used_left], [n for n in right if n not in used_right]
        return found + pairs(*rest, facts[1:])

    # An amount agrees more often than a running balance does, and so decides first. Verdicts change most.
    steady = sorted((fact for fact in ours[0] if fact[0] != "verdict"), key=agreement, reverse=True)
    return pairs(list(range(len(rows))), list(range(len(items))), [*steady, ("verdict",), ("verdict", "given")])


def _facts(row: ImportedItem, fields: dict[str, Any]) -> _Facts:
    facts: _Facts = {("at",): row.at, ("verdict",): row.human, ("verdict", "given"): bool(row.human)}
    return facts | {("field", name): value for name, value in fields.items()}


def _grouped(values: Iterable[Any], key: Callable[[Any], Hashable]) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for value in values:
        groups[key(value)].append(value)
    return groups
