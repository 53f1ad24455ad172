"""Find a ranker, in YAML or in Python, without running anything."""

import ast
import re
from collections.abc import Collection, Iterator

from msgspec import Struct

from hillclimb.adopt.listing import Listing
from hillclimb.decoding import decode
from hillclimb.errors import InputError
from hillclimb.harness.function.buckets import parse_quietly, returned_buckets
from hillclimb.harness.rules.parse import parse_rules

_TELLING_NAME = re.compile("rank|triage|verdict|classif|categori|bucket", re.IGNORECASE)


class Ranker(Struct, frozen=True):
    name: str  # as the configuration spells it
    buckets: frozenset[str] = frozenset()
    catch_all: str | None = None  # only a function shows its own


def find(listing: Listing, seen: Collection[str]) -> list[Ranker]:
    """Every likely ranker, first the one that explains most of the buckets `seen` in the traces."""
    found = []
    for path in listing.ending_in(".yaml", ".yml", ".py"):
        source = listing.peek(path)
        # Parsing every file of a large repository would take minutes.
        if _TELLING_NAME.search(path) or _mentions(source, seen or ("bucket", "def verdict", "def triage")):
            found += [ranker for ranker in in_file(path, source) if _is_likely(ranker, seen)]
    return sorted(found, key=lambda it: (-len(it.buckets.intersection(seen)), not _TELLING_NAME.search(it.name)))


def in_file(path: str, source: bytes) -> list[Ranker]:
    try:
        if path.endswith(".py"):
            return list(_functions(path, source))
        text = decode(path, source)
        rules = parse_rules(path, text)
    except (InputError, SyntaxError, ValueError, RecursionError):
        return []
    return [Ranker(path, frozenset(rule.bucket for rule in rules))] if "rules" in text else []


def _mentions(source: bytes, words: Collection[str]) -> bool:
    return any(word.encode() in source for word in words)


def _is_likely(ranker: Ranker, seen: Collection[str]) -> bool:
    is_named_so, shared = bool(_TELLING_NAME.search(ranker.name)), len(ranker.buckets.intersection(seen))
    if ".py:" not in ranker.name:
        return bool(ranker.buckets) or is_named_so  # other tools have an empty `rules` too
    if seen:
        return shared >= (1 if is_named_so else 2)
    return is_named_so and len(ranker.buckets) > 1 and ranker.catch_all is not None


def _functions(path: str, source: bytes) -> Iterator[Ranker]:
    for node in parse_quietly(source).body:
        if isinstance(node, ast.FunctionDef) and _takes_one_item(node.args):
            buckets = frozenset(returned_buckets(source, node.name))
            yield Ranker(f"{path}:{node.name}", buckets, _last_bucket(source, node) if buckets else None)


def _takes_one_item(arguments: ast.arguments) -> bool:
    positional = len(arguments.posonlyargs) + len(arguments.args)
    return positional - len(arguments.defaults) <= 1 <= positional


def _last_bucket(source: bytes, function: ast.FunctionDef) -> str | None:
    """What the function returns when no branch is taken."""
    last = function.body[-1]
    while isinstance(last, ast.If) and last.orelse:
        last = last.orelse[-1]
    if not isinstance(last, ast.Return):
        return None
    # A function of that one line, in the same module, so that constants are followed.
    probe = f"{ast.unparse(parse_quietly(source))}\ndef _hillclimb_last(): {ast.unparse(last)}"
    buckets = returned_buckets(probe.encode(), "_hillclimb_last")
    return buckets.pop() if len(buckets) == 1 else None
