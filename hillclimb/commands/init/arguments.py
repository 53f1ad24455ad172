"""Guess what to put in `args`, from a function's parameters and the items' fields."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from hillclimb.commands.init import candidates
from hillclimb.commands.init.candidates import Candidate
from hillclimb.commands.init.listing import Listing
from hillclimb.commands.init.ranker_traces import NAMES
from hillclimb.config import RankerConfig
from hillclimb.types import Item

Arguments = tuple[str, ...]


class _Fields:
    def __init__(self, items: Sequence[Item], is_recorded: bool) -> None:
        self._items, self.is_recorded = items, is_recorded
        self.known = {key.casefold(): key for item in items for key in item.fields} if is_recorded else {}
        self.texts = [key for key in ("text", "title") if any(getattr(item, key) for item in items)]

    def named(self, name: str) -> str | None:
        """The field that a parameter or key of this name stands for."""
        if (key := self.known.get(name.casefold())) and key not in ("human", "because", "bucket"):
            same = (it for it in self.texts if all(item.fields.get(key) == getattr(item, it) for item in self._items))
            return next(same, key)
        return next((key for key in self.texts if set(re.split(r"[\W_]", name.lower())) & set(NAMES[key])), None)


def likeliest(
    listing: Listing, candidate: Candidate, config: RankerConfig, items: Sequence[Item], *, is_recorded: bool
) -> Iterator[Arguments]:
    """The likeliest first. No names at all means the item itself."""
    fields = _Fields(items, is_recorded)
    for name in [it for it in (*candidate.opens, *candidate.tables) if it.casefold() not in fields.known][:1]:
        seen = {item.bucket for item in items if item.bucket}
        data = candidates.data_files(listing, config.program[0], seen)
        data = [config.path] if config.path.endswith(candidates.DATA) else data[:2]
        values = list(map(repr, data)) if name in candidate.opens else [*candidate.tables[name][:3], *data]
        position, others = candidate.parameters.index(name), tuple(it for it in candidate.parameters if it != name)
        ways = [
            args or (".",)
            for args in _from_item(
                replace(candidate, parameters=others, takes_item=candidate.takes_item and position > 0), fields
            )
        ]
        yield from ((*args[:position], f"={value}", *args[position:]) for args in ways[:2] for value in values)
    yield from _from_item(candidate, fields)


def _from_item(candidate: Candidate, fields: _Fields) -> Iterator[Arguments]:
    parameters, takes_item = candidate.parameters, candidate.takes_item
    if len(parameters) < 2:
        texts = [fields.named(parameters[0]) if parameters else None, *fields.texts]
        # Unless the parameter's name says which, a lone text is most often both.
        texts.insert(1 if fields.is_recorded else 3, "title+text" if len(fields.texts) > 1 else None)
        each = [(key,) for key in dict.fromkeys(texts) if key]
        yield from [(), *each] if takes_item or not parameters else [*each, ()]
        return
    named = [fields.named(it) or (it if it in candidate.not_texts else None) for it in parameters]
    plain = [key or name for key, name in zip(named, parameters, strict=True)]
    is_item = takes_item and parameters[0].casefold() not in fields.known
    guess = ["." if is_item else named[0], *named[1:]]
    free = [key for key in ("title", "text") if key in fields.texts and key not in guess][-guess.count(None) :]
    free = free[-1:] * {"text", "."}.isdisjoint(guess) if guess.count(None) == 1 else free
    ways = [[key or (free.pop(0) if free else name) for key, name in zip(guess, parameters, strict=True)]]
    # Any parameter of an unknown name may be the text, or may just be a field that these items lack.
    ways += [[*plain[:n], "text", *plain[n + 1 :]] for n, key in enumerate(named) if not key and "text" not in named]
    if named.count(None) > 2:  # too many to be a title and a text
        ways.append(ways.pop(0))
    yield from dict.fromkeys(map(tuple, (*ways, plain)))


def renaming(asked: Sequence[Sequence[str]], items: Sequence[Item], *, is_recorded: bool) -> str:
    """An argument that gives the item each of these parts. Empty if it has them as it is."""
    fields = _Fields(items, is_recorded)
    has = {"id", "title", "text", *fields.known.values()}
    leaves = [path for path in asked if not any(other[: len(path)] == path != other for other in asked)]
    missing = {
        ".".join(path): path[-1] for path in leaves if path[0] not in has and not set(".=;") & set("".join(path))
    }
    sources = {path: fields.named(name) for path, name in missing.items()}
    used = {*sources.values(), *(path[0] for path in leaves)}
    if "text" in fields.texts and used.isdisjoint(("text", "title")):
        sources |= dict.fromkeys(list(missing)[:1], "text")
    return "; ".join(f"{path}={source or missing[path]}" for path, source in sources.items())
