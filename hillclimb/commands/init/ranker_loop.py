"""Find a ranker, without running anything, and put it together with its traces as a loop."""

import ast
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct

from hillclimb.commands.init import ranker_traces
from hillclimb.commands.init.draft import Choices, Draft, Setting, one_or_many
from hillclimb.commands.init.listing import Listing, inside
from hillclimb.commands.init.ranker_traces import FoundTraces
from hillclimb.errors import InputError
from hillclimb.ranker.formats.python.scan import parse_quietly, returned_buckets
from hillclimb.ranker.formats.yaml_rules.parse import parse_rules
from hillclimb.text import count, globs
from hillclimb.text.decoding import decode

_TELLING_NAME = re.compile("rank|triage|verdict|classif|categori|bucket", re.IGNORECASE)

_EMPTY_RANKER = """\
# The first rule that matches an item decides its bucket. hillclimb proposes rules, and you can write your own:
#   - bucket: billing
#     any: [refund, "invoic*"]
rules: []
"""
_USUAL_CATCH_ALL = re.compile(
    r"open|other|misc|none|default|general|inbox|un(known|sorted|triaged|classified|categori[sz]ed)|needs.(triage|review)",
    re.IGNORECASE,
)
_PLAIN_NAMES = ("", "traces", "trace", "runs", "logs", "data", "out", "output", "state", "rules", "ranker", "main")
_MOST_OTHERS = 3


class FoundRanker(Struct, frozen=True):
    name: str  # as the configuration spells it
    buckets: frozenset[str] = frozenset()
    catch_all: str | None = None  # only a function shows its own


def find_rankers(listing: Listing, seen: Collection[str]) -> list[FoundRanker]:
    """Every likely ranker, first the one that explains most of the buckets `seen` in the traces."""
    found = []
    for path in listing.ending_in(".yaml", ".yml", ".py"):
        source = listing.peek(path)
        # Parsing every file of a large repository would take minutes.
        if _TELLING_NAME.search(path) or _mentions(source, seen or ("bucket", "def verdict", "def triage")):
            found += [ranker for ranker in in_file(path, source) if _is_likely(ranker, seen)]
    return sorted(found, key=lambda it: (-len(it.buckets.intersection(seen)), not _TELLING_NAME.search(it.name)))


def in_file(path: str, source: bytes) -> list[FoundRanker]:
    try:
        if path.endswith(".py"):
            return list(_functions(path, source))
        text = decode(path, source)
        rules = parse_rules(path, text)
    except (InputError, SyntaxError, ValueError, RecursionError):
        return []
    return [FoundRanker(path, frozenset(rule.bucket for rule in rules))] if "rules" in text else []


def _mentions(source: bytes, words: Collection[str]) -> bool:
    return any(word.encode() in source for word in words)


def _is_likely(ranker: FoundRanker, seen: Collection[str]) -> bool:
    is_named_so, shared = bool(_TELLING_NAME.search(ranker.name)), len(ranker.buckets.intersection(seen))
    if ".py:" not in ranker.name:
        return bool(ranker.buckets) or is_named_so  # other tools have an empty `rules` too
    if seen:
        return shared >= (1 if is_named_so else 2)
    return is_named_so and len(ranker.buckets) > 1 and ranker.catch_all is not None


def _functions(path: str, source: bytes) -> Iterator[FoundRanker]:
    for node in parse_quietly(source).body:
        if isinstance(node, ast.FunctionDef) and _takes_one_item(node.args):
            buckets = frozenset(returned_buckets(source, node.name))
            yield FoundRanker(f"{path}:{node.name}", buckets, _last_bucket(source, node) if buckets else None)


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


def draft(listing: Listing, choices: Choices, not_items: Sequence[str]) -> Draft:
    """The likeliest ranker loop in the repository, or a new one with nothing in it."""
    if choices.traces:
        all_traces = [ranker_traces.read(listing, choices.traces, choices.select)]
    else:
        all_traces = [
            it for it in ranker_traces.find(listing, choices.select) if not _is_within(listing, it, not_items)
        ]
    seen = all_traces[0].buckets if all_traces else {}
    all_rankers = [_chosen(listing, choices.ranker)] if choices.ranker else find_rankers(listing, seen)
    name = choices.loop or _name(all_traces, all_rankers)
    recorded = all_traces[0] if all_traces else FoundTraces((f"traces/{name}/*.json",), choices.select)
    ranker = all_rankers[0] if all_rankers else FoundRanker(f"rankers/{name}.yaml")
    is_new = ".py:" not in ranker.name and listing.files.read(ranker.name) is None
    catch_all = choices.catch_all or _catch_all(recorded, ranker)
    settings = (
        Setting("traces", one_or_many(recorded.patterns), "What the loop recorded: items and the bucket each got."),
        Setting("select", recorded.select or "", "A jq program, from the traces' own shape to items."),
        Setting("ranker", ranker.name, "The only file that a proposal may change."),
        Setting("catch_all", catch_all, "The bucket for items that no rule matches."),
    )
    found = (
        *_about(recorded),
        "no ranker, so a new one starts with no rules (name yours with --ranker)"
        if is_new
        else f"ranker: {ranker.name}",
        f"catch-all: {catch_all}",
        *(f"not used (see --traces): {', '.join(other.patterns)}" for other in all_traces[1:][:_MOST_OTHERS]),
        *(f"not used (see --ranker): {other.name}" for other in all_rankers[1:][:_MOST_OTHERS]),
    )
    return Draft(
        name,
        tuple(setting for setting in settings if setting.value),
        traces=recorded.patterns,
        paths=(*recorded.patterns, globs.literal(ranker.name)),
        evidence="traces" if all_traces else "ranker" if all_rankers else None,
        files={ranker.name: _EMPTY_RANKER} if is_new else {},
        found=found,
        warnings=(recorded.problem,) if recorded.problem else (),
        before_commit=_first_steps(recorded),
    )


def _is_within(listing: Listing, found: FoundTraces, patterns: Sequence[str]) -> bool:
    return all(globs.matches(path, patterns) for path in globs.select(listing.paths, found.patterns))


def _chosen(listing: Listing, name: str) -> FoundRanker:
    name = inside("--ranker", name)
    path = name.rpartition(":")[0] if ".py:" in name else name
    found = in_file(path, listing.peek(path))
    if not path.endswith(".py"):
        return found[0] if found else FoundRanker(path)
    fitting = [ranker for ranker in found if ranker.name == name or (name == path and ranker.buckets)]
    if len(fitting) == 1:
        return fitting[0]
    if name != path and listing.peek(path):
        return FoundRanker(name)  # imported or assigned, which only running the file would show
    problem = f"cannot tell which function of {path} ranks" if listing.peek(path) else f"there is no {path}"
    raise InputError("--ranker", problem, "Write FILE.py:FUNCTION, from the repository's root.")


def _name(all_traces: list[FoundTraces], all_rankers: list[FoundRanker]) -> str:
    """The traces' folder or file, or the ranker's, unless that says nothing."""
    paths = [globs.root(it.patterns[0]) for it in all_traces[:1]] + [it.name for it in all_rankers[:1]]
    stems = (posixpath.basename(path).lstrip(".").partition(".")[0] for path in paths)
    names = (re.sub(r"[\W_]+", "-", stem).strip("-")[:64] for stem in stems)
    return next((name for name in names if name.lower() not in _PLAIN_NAMES), "triage")


def _catch_all(recorded: FoundTraces, ranker: FoundRanker) -> str:
    if ranker.catch_all:
        return ranker.catch_all
    unexplained = [bucket for bucket in recorded.buckets if bucket not in ranker.buckets]  # fullest first
    usual = [bucket for bucket in unexplained if _USUAL_CATCH_ALL.fullmatch(bucket)]
    # Without rules every bucket is unexplained, so being so is no sign.
    return (usual or (unexplained if ranker.buckets else []) or ["open"])[0]


def _about(recorded: FoundTraces) -> list[str]:
    where = ", ".join(recorded.patterns)
    if not recorded.files:
        return [f"no traces, so they are expected at {where} (name yours with --traces)"]
    sizes = [count(recorded.files, "file")]
    if not recorded.problem:
        sizes += [count(recorded.items, "item"), f"{recorded.verdicts:,} with a person's verdict"]
    return [f"traces: {where} ({', '.join(sizes)})", *([f"select: {recorded.select}"] if recorded.select else [])]


def _first_steps(recorded: FoundTraces) -> tuple[str, ...]:
    if recorded.problem:
        return ("Correct the traces, or `traces` and `select`, until `hillclimb bucket` lists your items.",)
    if not recorded.files:
        return (
            "Record a run with `hillclimb rank ITEMS.jsonl --record`, and correct it with `hillclimb review`.",
            "Or start from what people have labelled already: `hillclimb import github`, or `import FILE.csv`.",
        )
    return ("Check that `hillclimb bucket` lists your unsorted items, with their text.",)
