"""Put a ranker together with its traces as a loop."""

import posixpath
import re
from collections.abc import Sequence

from msgspec.structs import replace

from hillclimb.commands.init import candidates, fitting, ranker_traces
from hillclimb.commands.init.candidates import Candidate
from hillclimb.commands.init.draft import Choices, Draft, Setting, one_or_many
from hillclimb.commands.init.fitting import Fit
from hillclimb.commands.init.listing import Listing, inside
from hillclimb.commands.init.ranker_traces import FoundTraces
from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.text import count, globs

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
_ONLY_FILE = "The only file that a proposal may change."
_MOST_TRIALS = 4


def draft(listing: Listing, choices: Choices, not_items: Sequence[str], *, is_wanted: bool) -> Draft:
    """The likeliest ranker loop in the repository, or a new one with nothing in it.

    Unless one `is_wanted`, or there are items, no code is run on a mere guess.
    """
    if choices.traces:
        all_traces = [ranker_traces.read(listing, choices.traces, choices.select)]
    else:
        all_traces = [
            it for it in ranker_traces.find(listing, choices.select) if not _is_within(listing, it, not_items)
        ]
    seen = all_traces[0].buckets if all_traces else {}
    if choices.run or choices.ranker:
        likely = _chosen(listing, choices.ranker) if choices.ranker else [Candidate("")]
    else:
        likely = [it for it in candidates.find(listing, seen) if it.is_plain or all_traces or is_wanted]
    all_rankers, fit = _tried(listing, likely, choices, all_traces[0] if all_traces else FoundTraces(()))
    name = choices.loop or _name(all_traces, all_rankers)
    recorded = all_traces[0] if all_traces else FoundTraces((f"traces/{name}/*.json",), choices.select)
    ranker = all_rankers[0] if all_rankers else Candidate(f"rankers/{name}.yaml")
    config = fit.config if fit else _given(listing, ranker, choices)
    is_new = not (config.function or config.run) and listing.files.read(ranker.name) is None
    catch_all = choices.catch_all or (fit and fit.catch_all) or _catch_all(recorded, ranker)
    settings = (
        Setting("traces", one_or_many(recorded.patterns), "What the loop recorded: items and the bucket each got."),
        Setting("select", recorded.select or "", "A jq program, from the traces' own shape to items."),
        Setting("ranker", ranker.name, "What sorts the items." if config.keywords else _ONLY_FILE),
        Setting("run", config.run or "", "It reads an item a line, as JSON, and prints a bucket a line."),
        Setting("args", config.args, "The item's fields that it is called with."),
        Setting("returns", config.returns or "", "The part of its answer that is the bucket."),
        Setting("keywords", config.keywords or "", "Where a proposal adds keywords."),
        Setting("match", "all" * (config.match == "all"), "As for github/issue-labeler, all of a label's patterns."),
        Setting("catch_all", catch_all, "The bucket for items that no rule matches."),
    )
    found = (
        *_about(recorded),
        "no ranker, so a new one starts with no rules (name yours with --ranker)"
        if is_new
        else f"ranker: {config.run or ranker.name}",
        *(_about_fit(fit) if fit else ()),
        f"catch-all: {catch_all}",
        *(f"not used (see --traces): {', '.join(other.patterns)}" for other in all_traces[1:][:_MOST_OTHERS]),
        *(f"not used (see --ranker): {other.name}" for other in all_rankers[1:][:_MOST_OTHERS]),
    )
    return Draft(
        name,
        tuple(setting for setting in settings if setting.value),
        traces=recorded.patterns,
        paths=(*recorded.patterns, *config.harness),
        evidence="traces" if all_traces else "ranker" if all_rankers else None,
        files={ranker.name: _EMPTY_RANKER} if is_new else {},
        found=found,
        warnings=(*([recorded.problem] if recorded.problem else ()), *(_doubts(fit, ranker, recorded) if fit else ())),
        before_commit=_first_steps(recorded),
    )


def _tried(
    listing: Listing, likely: Sequence[Candidate], choices: Choices, recorded: FoundTraces
) -> tuple[list[Candidate], Fit | None]:
    """The rankers, with the one that fits best first, and how it fits. Rules in YAML need no trial."""
    is_chosen = bool(choices.ranker or choices.run)
    fits: list[tuple[Candidate, Fit]] = []
    for it in likely[:_MOST_TRIALS]:
        given = _given(listing, it, choices)
        if not (it.is_table or ((given.function or given.run) and choices.may_run)):
            break
        fit = fitting.fit(listing, it, replace(given, traces=recorded.patterns), recorded.sample)
        # A guess that neither explains the traces nor has keywords is some other function.
        if is_chosen or it.is_plain or fit.buckets or (recorded.sample and (fit.error or fit.share > 0.5)):
            fits.append((it, fit))
        if fit.is_good:
            break
    others = [it for it in likely if it.is_plain or is_chosen or (recorded.sample and not choices.may_run)]
    if not fits:
        return others, None
    best, fit = max(fits, key=lambda pair: pair[1].merit)
    return [best, *(it for it in others if it is not best and not is_chosen)], fit


def _given(listing: Listing, ranker: Candidate, choices: Choices) -> RankerConfig:
    # That action wants all of a label's patterns to match.
    workflows = listing.files.glob([".github/workflows/*"]) if ranker.is_table else ()
    needs_all = any(b"github/issue-labeler" in listing.peek(path) for path in workflows)
    return RankerConfig(
        traces=(),
        ranker=ranker.name,
        run=choices.run,
        args=choices.args,
        keywords=choices.keywords and inside("--keywords", choices.keywords),
        match="all" if needs_all else "any",
        places={"": "--run" if choices.run else "--ranker"},
    )


def _about_fit(fit: Fit) -> list[str]:
    config = fit.config
    if fit.error:
        return []
    return [
        *([f"called with: {', '.join(config.args)}"] if config.args else []),
        *([f"keywords: {config.keywords or config.path}, for {count(fit.buckets, 'bucket')}"] if fit.buckets else []),
        *([f"it gives the recorded bucket for {fit.agreed:,} of the newest {fit.compared:,}"] if fit.compared else []),
    ]


def _doubts(fit: Fit, ranker: Candidate, recorded: FoundTraces) -> list[str]:
    if fit.error:
        unknown = "If its keywords are in another file, name that in `keywords`, since only a trial could find it."
        return [f"The ranker does not run yet. {fit.error}", *([] if fit.config.keywords else [unknown])]
    found = list(fit.warnings)
    if fit.compared and fit.share < fitting.GOOD:
        found.append(
            f"The ranker gives another bucket than the traces for {fit.compared - fit.agreed:,} of {fit.compared:,} "
            "items. Unless it has changed since, check `ranker`, `args` and `catch_all`."
        )
    if fit.obstacle:
        found.append(
            f"hillclimb cannot edit {fit.config.path or 'the program'}: {fit.obstacle}. "
            "Until it can, a pass prints the keywords that it finds, for you to paste."
        )
    given = fit.config.passed or [key for key in ranker.keys if not recorded.sample and key not in ranker.sets]
    known = {"id", "title", "text", *(key for item in recorded.sample for key in item.fields)}
    if missing := [f"`{key}`" for key in given if key not in known]:
        found.append(f"The ranker reads {', '.join(missing)}, which your items may need beside their `text`.")
    return found


def _is_within(listing: Listing, found: FoundTraces, patterns: Sequence[str]) -> bool:
    return all(globs.matches(path, patterns) for path in globs.select(listing.paths, found.patterns))


def _chosen(listing: Listing, name: str) -> list[Candidate]:
    """With only a module's path, its functions, the likeliest first."""
    name = inside("--ranker", name)
    path = RankerConfig(traces=(), ranker=name).program[0]
    found = candidates.in_file(listing, path)
    if not path.endswith(".py"):
        return found or [Candidate(path)]
    if name == path and (ordered := candidates.likeliest_first(found)):
        return ordered
    if name != path and listing.peek(path):
        method = name.rpartition(".")[2]
        alike = (it for it in found if it.name == name or it.name.endswith(f".{method}"))
        return [replace(next(alike, Candidate(name)), name=name)]  # it may be imported, or an object's
    problem = f"cannot tell which function of {path} ranks" if listing.peek(path) else f"there is no {path}"
    raise InputError("--ranker", problem, "Write FILE.py:FUNCTION, from the repository's root.")


def _name(all_traces: list[FoundTraces], all_rankers: list[Candidate]) -> str:
    """The traces' folder or file, or the ranker's, unless that says nothing."""
    paths = [globs.root(it.patterns[0]) for it in all_traces[:1]] + [it.name for it in all_rankers[:1] if it.name]
    stems = (posixpath.basename(path).lstrip(".").partition(".")[0] for path in paths)
    names = (re.sub(r"[\W_]+", "-", stem).strip("-")[:64] for stem in stems)
    return next((name for name in names if name.lower() not in _PLAIN_NAMES), "triage")


def _catch_all(recorded: FoundTraces, ranker: Candidate) -> str:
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
