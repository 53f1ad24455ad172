"""Which items are near-duplicates: by their words, and by the fields that rules may test."""

from collections import Counter
from collections.abc import Hashable, Sequence

from hillclimb.ranker.fields import key_of, number_of, values_of
from hillclimb.text.words import WORDS
from hillclimb.types import Item

_RECURRING = 3  # a value on fewer items could support no rule


def words_of(item: Item, fields: Sequence[str]) -> str:
    """Where fields tell items apart, having no words is a wording like any other."""
    words = WORDS.haystack(f"{item.title}\n{item.text}")
    return "-" if fields and words.isspace() else words


def groups(items: Sequence[Item], fields: Sequence[str] = ()) -> list[Hashable]:
    """A value for each item, which near-duplicates share."""
    from hillclimb.proof import duplicates  # NumPy is slow to import

    return list(zip(duplicates.group(words_of(item, fields) for item in items), marks(items, fields), strict=True))


def marks(items: Sequence[Item], fields: Sequence[str]) -> list[tuple[Hashable, ...]]:
    """For each item, what its fields say that a rule could use. An id of its own does not make it a new case."""
    return list(zip(*(_marks_in(items, name) for name in fields), strict=True)) if fields else [()] * len(items)


def _marks_in(items: Sequence[Item], name: str) -> list[Hashable]:
    from hillclimb.proof import duplicates

    column = [tuple(sorted(map(key_of, values_of(item.fields, name)))) for item in items]
    found: dict[tuple[str, ...], Hashable] = {}
    rare = []
    for values, uses in Counter(column).items():
        if uses >= _RECURRING:
            found[values] = values
        elif len(values) == 1 and (number := number_of(values[0])) is not None:
            found[values] = f"{number:.0e}"
        else:
            rare.append(values)
    found |= zip(rare, duplicates.group(WORDS.haystack(" ".join(values)) for values in rare), strict=True)
    return [found[values] for values in column]
