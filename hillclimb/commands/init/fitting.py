"""Work out how to call a person's classifier, by running it in a throwaway copy and comparing with the traces."""

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from hillclimb.commands.init import candidates
from hillclimb.commands.init.candidates import Candidate
from hillclimb.commands.init.listing import Listing
from hillclimb.commands.init.ranker_traces import NAMES
from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.ranker import formats
from hillclimb.ranker.formats.base import Ranker
from hillclimb.ranker.formats.own import UnreadableAnswerError
from hillclimb.ranker.formats.python.scan import parse_quietly
from hillclimb.ranker.formats.tables.editor import TableEditor
from hillclimb.ranker.formats.tables.probe import prose_fields, with_text, word
from hillclimb.ranker.formats.tables.slots import fold
from hillclimb.text.decoding import as_text
from hillclimb.types import Item

_NO_MATCH = "(no match)"  # stands for the catch-all until that is known
_SECONDS, _MOST_FILES, _MOST_WORDS = 30, 5, 500
GOOD = 0.9  # the share of recorded buckets that a right set-up gives again


class Fit(Struct, frozen=True):
    """One way to call it, and how that went."""

    config: RankerConfig
    catch_all: str | None = None
    agreed: int = 0
    compared: int = 0
    buckets: int = 0  # for which keywords can be added
    obstacle: str | None = None  # why none can
    error: InputError | None = None
    warnings: Sequence[str] = ()

    @property
    def share(self) -> float:
        return self.agreed / self.compared if self.compared else 0

    @property
    def is_good(self) -> bool:
        return bool(self.buckets) and (self.share >= GOOD or not self.compared)

    @property
    def merit(self) -> tuple[bool, float, int]:
        return not self.error, round(self.share, 1), self.buckets


def fit(listing: Listing, candidate: Candidate, given: RankerConfig, recorded: Sequence[Item]) -> Fit:
    """`given` has what the person chose, which stays."""
    items = recorded or _made_up(listing, candidate, given)
    fits: list[Fit] = []
    for args in (
        [given.args]
        if given.args or not given.function
        else _with_tables(listing, candidate, given, items, bool(recorded))
    ):
        config = replace(given, args=args, catch_all=_NO_MATCH, timeout=_SECONDS)
        tried = [_run(listing, config, items)]
        if isinstance(error := tried[0].error, UnreadableAnswerError) and error.choices:
            usual = sorted(error.choices, key=lambda key: (*NAMES["bucket"], key).index(key))
            tried = [_run(listing, replace(config, returns=key), items) for key in usual[:_MOST_FILES]]
        fits += tried
        if any(not it.error and (it.share == 1 or not it.compared) for it in tried):
            break
    best = max(fits, key=lambda it: (not it.error, it.share))
    return best if best.error else _with_keywords(listing, best, items)


def _made_up(listing: Listing, candidate: Candidate, config: RankerConfig) -> list[Item]:
    """One that matches nothing, and one of the classifier's own words, to see what an answer looks like."""
    paths = (*config.program, *candidates.keyword_files(listing, config.program, ())[:_MOST_FILES])
    own = re.findall(r"[^\W\d_]+", re.sub(r"\\.", " ", " ".join(as_text(listing.peek(it)) for it in paths)))
    texts = f"{word(1)} {word(2)}", " ".join(list(dict.fromkeys(own))[:_MOST_WORDS])
    keys = (*candidate.keys, "title", "text")
    return [Item(str(n), it, it, dict.fromkeys(keys, it) | {"id": str(n)}) for n, it in enumerate(texts, 1)]


def _with_tables(
    listing: Listing, candidate: Candidate, config: RankerConfig, items: Sequence[Item], is_recorded: bool
) -> Iterator[tuple[str, ...]]:
    """The arguments, where some parameter may want the keywords themselves."""
    fields = {key.casefold() for item in items for key in item.fields}
    wanted = [name for name in candidate.tables if name.casefold() not in fields][:1]
    for name in wanted:
        seen = {item.bucket for item in items if item.bucket}
        data = [it for it in candidates.keyword_files(listing, config.program, seen) if it.endswith(candidates.DATA)]
        data = [config.path] if config.path.endswith(candidates.DATA) else data
        position, others = candidate.parameters.index(name), tuple(it for it in candidate.parameters if it != name)
        for value in (*candidate.tables[name][:3], *data[:2]):
            for args in _arguments(replace(candidate, parameters=others), items, is_recorded):
                yield *(args or ".")[:position], f"={value}", *(args or ".")[position:]
    yield from _arguments(candidate, items, is_recorded)


def _arguments(candidate: Candidate, items: Sequence[Item], is_recorded: bool) -> Iterator[tuple[str, ...]]:
    """The likeliest first. No names at all means the item itself."""
    fields = {key.casefold(): key for item in items for key in item.fields} if is_recorded else {}
    has = [key for key in ("text", "title") if any(getattr(item, key) for item in items)]

    def field(parameter: str) -> str | None:
        if (key := fields.get(parameter.casefold())) and key not in ("human", "because", "bucket"):
            return next((it for it in has if all(item.fields.get(key) == getattr(item, it) for item in items)), key)
        return next((key for key in has if set(parameter.lower().split("_")) & set(NAMES[key])), None)

    if len(candidate.parameters) > 1:
        named = [field(parameter) for parameter in candidate.parameters]
        named[0] = "." if candidate.takes_item and candidate.parameters[0].casefold() not in fields else named[0]
        free = [key for key in ("title", "text") if key in has and key not in named][-named.count(None) :]
        free = free[-1:] * {"text", "."}.isdisjoint(named) if named.count(None) == 1 else free
        yield tuple(
            key or (free.pop(0) if free else name) for key, name in zip(named, candidate.parameters, strict=True)
        )
        return
    texts = [field(candidate.parameters[0]) if candidate.parameters else None, *has]
    # Unless the parameter's name says which, a lone text is most often both.
    texts.insert(1 if is_recorded else 3, "title+text" if len(has) > 1 else None)
    each = [(key,) for key in dict.fromkeys(texts) if key]
    yield from [(), *each] if candidate.takes_item or not candidate.parameters else [*each, ()]


def _load(listing: Listing, config: RankerConfig, items: Sequence[Item]) -> Ranker:
    # A changed file makes it run in a copy, where whatever it writes is thrown away.
    return formats.load(
        config, listing.files, {path: listing.peek(path) for path in [config.path] if path}, lambda: items
    )


def _run(listing: Listing, config: RankerConfig, items: Sequence[Item]) -> Fit:
    blank = with_text(items[0], prose_fields(items, config), word(0))
    try:
        ranker = _load(listing, config, items)
        *answers, unmatched = (verdict.bucket for verdict in ranker.sort([*items, blank]))
    except InputError as error:
        return Fit(config, error=error)
    pairs = [(answer, item.bucket) for answer, item in zip(answers, items, strict=True) if item.bucket]
    spelled = Counter(bucket for answer, bucket in pairs if answer == unmatched)
    if unmatched == _NO_MATCH:  # it is whatever the loop calls those items
        catch_all = next(iter(spelled.most_common(1)), (None,))[0]
    else:
        catch_all = next((bucket for bucket in spelled if fold(bucket) == fold(unmatched)), unmatched)
    agreed = sum(fold(bucket) == fold((catch_all or "") if it == _NO_MATCH else it) for it, bucket in pairs)
    return Fit(config, catch_all, agreed, len(pairs), warnings=ranker.warnings if pairs else ())


def _with_keywords(listing: Listing, found: Fit, items: Sequence[Item]) -> Fit:
    config, seen = found.config, {name for item in items for name in (item.bucket, item.human) if name}
    is_fixed = config.keywords or not (config.function or config.run)
    others = [] if is_fixed else candidates.keyword_files(listing, config.program, seen)
    tried: list[Fit] = []
    for path in [None, *(it for it in others if it != config.path)][: _MOST_FILES + 1]:
        trial = replace(config, keywords=path or config.keywords)
        editor = _load(listing, trial, items).editor
        assert isinstance(editor, TableEditor)
        if (
            path
            and path.endswith(".py")
            and (name := _table_name(listing, path, {it.line for it in editor.keywords()}))
        ):
            trial = replace(trial, keywords=f"{path}:{name}")
        tried.append(replace(found, config=trial, buckets=len(editor.reached), obstacle=editor.obstacle))
        if len(editor.reached) > max(1, len(seen) // 2):
            break
    return max(tried, key=lambda it: it.buckets)


def _table_name(listing: Listing, path: str, lines: Collection[int]) -> str | None:
    """The one name that holds all of the keywords."""
    for node in parse_quietly(listing.peek(path)).body if lines else ():
        match node:
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                if node.lineno <= min(lines) and max(lines) <= (node.end_lineno or 0):
                    return name
    return None
