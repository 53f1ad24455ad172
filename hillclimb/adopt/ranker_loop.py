"""Put traces, a ranker and a catch-all together as a ranker loop."""

import posixpath
import re
from collections.abc import Sequence

from hillclimb import globs
from hillclimb.adopt import rankers, traces
from hillclimb.adopt.draft import Choices, Draft, Setting, one_or_many
from hillclimb.adopt.listing import Listing
from hillclimb.adopt.patterns import inside
from hillclimb.adopt.rankers import Ranker
from hillclimb.adopt.traces import Traces
from hillclimb.errors import InputError
from hillclimb.text import count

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


def draft(listing: Listing, choices: Choices, not_items: Sequence[str]) -> Draft:
    """The likeliest ranker loop in the repository, or a new one with nothing in it."""
    if choices.traces:
        all_traces = [traces.read(listing, choices.traces, choices.select)]
    else:
        all_traces = [it for it in traces.find(listing, choices.select) if not _is_within(listing, it, not_items)]
    seen = all_traces[0].buckets if all_traces else {}
    all_rankers = [_chosen(listing, choices.ranker)] if choices.ranker else rankers.find(listing, seen)
    name = choices.loop or _name(all_traces, all_rankers)
    recorded = all_traces[0] if all_traces else Traces((f"traces/{name}/*.json",), choices.select)
    ranker = all_rankers[0] if all_rankers else Ranker(f"rankers/{name}.yaml")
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
        "no ranker, so it starts with no rules (--ranker names yours)" if is_new else f"ranker: {ranker.name}",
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


def _is_within(listing: Listing, found: Traces, patterns: Sequence[str]) -> bool:
    return all(globs.matches(path, patterns) for path in globs.select(listing.paths, found.patterns))


def _chosen(listing: Listing, name: str) -> Ranker:
    name = inside("--ranker", name)
    path = name.rpartition(":")[0] if ".py:" in name else name
    found = rankers.in_file(path, listing.peek(path))
    if not path.endswith(".py"):
        return found[0] if found else Ranker(path)
    fitting = [ranker for ranker in found if ranker.name == name or (name == path and ranker.buckets)]
    if len(fitting) == 1:
        return fitting[0]
    if name != path and listing.peek(path):
        return Ranker(name)  # imported or assigned, which only running the file would show
    problem = f"cannot tell which function of {path} ranks" if listing.peek(path) else f"there is no {path}"
    raise InputError("--ranker", problem, "Write FILE.py:FUNCTION, from the repository's root.")


def _name(all_traces: list[Traces], all_rankers: list[Ranker]) -> str:
    """The traces' folder or file, or the ranker's, unless that says nothing."""
    paths = [globs.root(it.patterns[0]) for it in all_traces[:1]] + [it.name for it in all_rankers[:1]]
    stems = (posixpath.basename(path).lstrip(".").partition(".")[0] for path in paths)
    names = (re.sub(r"[\W_]+", "-", stem).strip("-")[:64] for stem in stems)
    return next((name for name in names if name.lower() not in _PLAIN_NAMES), "triage")


def _catch_all(recorded: Traces, ranker: Ranker) -> str:
    if ranker.catch_all:
        return ranker.catch_all
    unexplained = [bucket for bucket in recorded.buckets if bucket not in ranker.buckets]  # fullest first
    usual = [bucket for bucket in unexplained if _USUAL_CATCH_ALL.fullmatch(bucket)]
    # Without rules every bucket is unexplained, so being so is no sign.
    return (usual or (unexplained if ranker.buckets else []) or ["open"])[0]


def _about(recorded: Traces) -> list[str]:
    where = ", ".join(recorded.patterns)
    if not recorded.files:
        return [f"no traces, so they are expected at {where} (--traces names yours)"]
    sizes = [count(recorded.files, "file")]
    if not recorded.problem:
        sizes += [count(recorded.items, "item"), f"{recorded.verdicts:,} with a person's verdict"]
    return [f"traces: {where} ({', '.join(sizes)})", *([f"select: {recorded.select}"] if recorded.select else [])]


def _first_steps(recorded: Traces) -> tuple[str, ...]:
    if recorded.problem:
        return ("Correct the traces, or `traces` and `select`, until `hillclimb bucket` lists your items.",)
    if not recorded.files:
        return (
            "Record a run with `hillclimb rank ITEMS.jsonl --record`, and correct it with `hillclimb review`.",
            "Or start from what people have labelled already: `hillclimb import github`, or `import FILE.csv`.",
        )
    return ("Check that `hillclimb bucket` lists your unsorted items, with their text.",)
