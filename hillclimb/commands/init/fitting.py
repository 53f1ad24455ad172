"""Work out how to call a person's classifier, by running it in a throwaway copy and comparing with the traces."""

import ast
import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from hillclimb.commands.init import arguments, candidates
from hillclimb.commands.init.candidates import Candidate
from hillclimb.commands.init.listing import Listing
from hillclimb.commands.init.ranker_traces import NAMES
from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.ranker import formats
from hillclimb.ranker.formats import python
from hillclimb.ranker.formats.base import Ranker
from hillclimb.ranker.formats.own import UnreadableAnswerError
from hillclimb.ranker.formats.python.child import WATCHED
from hillclimb.ranker.formats.python.scan import parse_quietly
from hillclimb.ranker.formats.tables.editor import TableEditor
from hillclimb.ranker.formats.tables.probe import prose_fields, unmatched, varied, with_text, word
from hillclimb.ranker.formats.tables.slots import fold
from hillclimb.text.decoding import as_text
from hillclimb.types import Item

_NO_MATCH = "(no match)"  # stands for the catch-all until that is known
_SECONDS, _MOST_FILES, _MOST_WAYS, _MOST_WORDS = 30, 5, 10, 500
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
    has_notes: bool = False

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
    if recorded:
        return _fit_on(listing, candidate, given, recorded, is_recorded=True)
    fits: list[Fit] = []
    # The sign of an amount may decide before any keyword is looked for.
    for number in (-1, 1) if candidate.numbers else (0,):
        fits.append(_fit_on(listing, candidate, given, _made_up(listing, candidate, given, number), is_recorded=False))
        if fits[-1].buckets > 1:
            break
    return max(fits, key=lambda it: it.merit)


def _fit_on(
    listing: Listing, candidate: Candidate, given: RankerConfig, items: Sequence[Item], *, is_recorded: bool
) -> Fit:
    fits: list[Fit] = []
    given = replace(given, catch_all=_NO_MATCH, timeout=_SECONDS)
    for config in islice(_ways(listing, candidate, given, items, is_recorded=is_recorded), _MOST_WAYS):
        tried = [_run(listing, config, items)]
        if isinstance(error := tried[0].error, UnreadableAnswerError) and error.choices:
            tried = [_run(listing, replace(config, returns=key), items) for key in _usual_first(error.choices)]
        elif tried[0].has_notes and not config.returns and tried[0].share < GOOD:  # it may be `(keyword, bucket)`
            tried.append(_run(listing, replace(config, returns="1"), items))
        if not is_recorded:  # then only its keywords can show that it is called rightly
            tried = [_with_keywords(listing, it, items) for it in [it for it in tried if not it.error][:2]] or tried
        fits += tried
        if any(not it.error and (it.share == 1 if it.compared else it.buckets or is_recorded) for it in tried):
            break
    best = max(
        fits, key=lambda it: (not it.error, it.share, it.buckets > 1, it.config.returns != "1" and bool(it.buckets))
    )
    return best if best.error or not is_recorded else _with_keywords(listing, best, items)


def _usual_first(keys: Sequence[str]) -> list[str]:
    def place(key: str) -> int:
        return next((n for n, name in enumerate(NAMES["bucket"]) if name == key.lower()), len(NAMES["bucket"]))

    return sorted(keys, key=place)[:_MOST_FILES]


def _ways(
    listing: Listing, candidate: Candidate, given: RankerConfig, items: Sequence[Item], *, is_recorded: bool
) -> Iterator[RankerConfig]:
    given = replace(given, returns=next(iter(_usual_first(candidate.sets)), None))
    if given.args or not given.function:
        yield given
        return
    for args in arguments.likeliest(listing, candidate, given, items, is_recorded=is_recorded):
        if (not args or "." in args) and (renamed := _renamed(listing, replace(given, args=args), items, is_recorded)):
            yield replace(given, args=renamed)
        yield replace(given, args=args)


def _renamed(listing: Listing, config: RankerConfig, items: Sequence[Item], is_recorded: bool) -> tuple[str, ...]:
    """The arguments, where the function has other names for the item's title and text. Otherwise none."""
    args = config.args or (".",)
    watching = replace(config, args=tuple(WATCHED if it == "." else it for it in args))
    try:
        (answer,) = python.call_in_copy(watching, listing.files, items[:1])
    except InputError:
        return ()
    names = arguments.renaming(json.loads(answer.note or "[]"), items, is_recorded=is_recorded)
    return tuple(names if it == "." else it for it in args) if names else ()


def _made_up(listing: Listing, candidate: Candidate, config: RankerConfig, number: int) -> list[Item]:
    """One that matches nothing, and one of the classifier's own words, to see what an answer looks like."""
    paths = (*config.program, *candidates.keyword_files(listing, config.program, ())[:_MOST_FILES])
    own = re.findall(r"[^\W\d_]+", re.sub(r"\\.", " ", " ".join(as_text(listing.peek(it)) for it in paths)))
    texts = f"{word(1)} {word(2)}", " ".join(list(dict.fromkeys(own))[:_MOST_WORDS])
    keys = (*candidate.keys, "title", "text")
    others = dict.fromkeys(candidate.parameters[1:], "")
    numbers = {name: number for name in candidate.numbers if name not in ("title", "text")}
    return [
        Item(str(n), it, it, others | dict.fromkeys(keys, it) | numbers | {"id": str(n)})
        for n, it in enumerate(texts, 1)
    ]


def _load(listing: Listing, config: RankerConfig, items: Sequence[Item]) -> Ranker:
    # A changed file makes it run in a copy, where whatever it writes is thrown away.
    return formats.load(
        config, listing.files, {path: listing.peek(path) for path in [config.path] if path}, lambda: items
    )


def _run(listing: Listing, config: RankerConfig, items: Sequence[Item]) -> Fit:
    fields = prose_fields(items, config)
    blanks = [with_text(item, fields, word(0)) for item in varied(items)]
    try:
        ranker = _load(listing, config, items)
        verdicts = ranker.sort([*items, *blanks])
    except InputError as error:
        return Fit(config, error=error)
    buckets = [verdict.bucket for verdict in verdicts]
    answers, fallback = buckets[: len(items)], unmatched(buckets[len(items) :], _NO_MATCH)
    has_notes = any(verdict.rule not in (None, config.function, config.run) for verdict in verdicts)
    pairs = [(answer, item.bucket) for answer, item in zip(answers, items, strict=True) if item.bucket]
    spelled = Counter(bucket for answer, bucket in pairs if answer == fallback)
    if fallback == _NO_MATCH:  # it is whatever the loop calls those items
        catch_all = next(iter(spelled.most_common(1)), (None,))[0]
    else:
        catch_all = next((bucket for bucket in spelled if fold(bucket) == fold(fallback)), fallback)
    agreed = sum(fold(bucket) == fold((catch_all or "") if it == _NO_MATCH else it) for it, bucket in pairs)
    return Fit(
        config,
        catch_all,
        agreed,
        len(pairs),
        warnings=ranker.warnings if pairs else (),
        has_notes=has_notes and bool(config.function),
    )


def _with_keywords(listing: Listing, found: Fit, items: Sequence[Item]) -> Fit:
    config, seen = found.config, {name for item in items for name in (item.bucket, item.human) if name}
    is_fixed = config.keywords or not (config.function or config.run)
    others = [] if is_fixed else candidates.keyword_files(listing, config.program, seen)
    handed = [it.strip("='") for it in config.args if it.strip("='").endswith(candidates.DATA) and not is_fixed]
    tried: list[Fit] = []
    for path in handed or [None, *(it for it in others if it != config.path)][: _MOST_FILES + 1]:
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
