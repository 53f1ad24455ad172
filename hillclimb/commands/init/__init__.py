"""Set a repository up: look at what is there, and add only what is missing."""

import os
import re

from msgspec import Struct
from msgspec.structs import replace

from hillclimb import config
from hillclimb.commands.init import agent_loop, attributes, listing, ranker_loop, ranker_traces, workflow
from hillclimb.commands.init.draft import Choices, Draft, configuration
from hillclimb.commands.init.listing import Listing, inside
from hillclimb.commands.init.workflow import InstallSource
from hillclimb.errors import InputError
from hillclimb.services import jq
from hillclimb.services.git import pins
from hillclimb.services.git.files import WorkTree
from hillclimb.services.git.repo import Repo
from hillclimb.text import globs

_COMMIT = "Commit the new files with your traces"
_NO_REMOTE = "To run it on GitHub, add a remote and run `hillclimb init` again for the steps."
_SET_SOURCE = (
    f"Under Settings > Secrets and variables > Actions > Variables, set {workflow.VARIABLE} to hillclimb's git URL "
    "and commit, as https://HOST/PATH@COMMIT. This copy was not installed from an address that a runner can reach, "
    "so the workflow fails until then."
)
_SET_TOKEN = f"If hillclimb's repository is private, set the secret {workflow.SECRET} to a token that can only read it."
_SHARE_ACTION = (
    "If hillclimb's repository is private, share it under its own Settings > Actions > General > Access. That reaches "
    "only its owner's private repositories; for any other, delete the workflow and run "
    "`hillclimb init --source {}`."
)
_ON_GITHUB = (
    'Under Settings > Actions > General, turn on "Allow GitHub Actions to create and approve pull requests".',
    "Under Settings > Rules > Rulesets, require a pull request with one approval on the default branch, "
    'so that only a person can merge. If you work alone, put "Repository admin" on its bypass list.',
    "Run `hillclimb doctor`.",
)

_NO_AGENT = "no agent loop (to set one up, delete the new files and run `hillclimb init --harness PROMPT.md`)"


class InitResult(Struct, frozen=True):
    loops: dict[str, dict[str, str | tuple[str, ...]]]  # the settings that were written
    source: str | None  # that a new workflow is pinned to
    found: list[str]
    written: list[str]
    kept: list[str]
    warnings: list[str]
    next: list[str]


def init(repo: Repo, choices: Choices, source: InstallSource | None) -> InitResult:
    # GitHub runs either spelling, and a second copy would double every run.
    spellings = (config.PATH, workflow.PATH, workflow.PATH.replace(".yml", ".yaml"))
    kept = [path for path in spellings if os.path.lexists(repo.root / path)]
    drafts = [] if config.PATH in kept else _draft_loops(Listing(repo), choices)
    files = _loop_files(drafts)
    if needs_workflow := set(kept) <= {config.PATH}:
        files[workflow.PATH] = workflow.for_source(source, _refs_to_fetch(repo, files))
    kept += [path for path in files if os.path.lexists(repo.root / path)]
    written = [path for path in files if path not in kept]
    for path in written:
        WorkTree(repo.root).create(path, files[path].encode())

    warnings = [warning for draft in drafts for warning in draft.warnings]
    try:
        written += [attributes.PATH] if attributes.mark(repo) else []
    except InputError as error:
        warnings.append(f"{error.place}: {error.problem}. {error.fix}")
    warnings += _ignored(repo, [*written, *(pattern for draft in drafts for pattern in draft.traces)])
    if not drafts and replace(choices, may_run=True) != Choices():
        warnings.append(f"{config.PATH} exists, so the options for a loop were not used. Edit that file instead.")
    has_remote = bool(repo.ask("remote"))
    commit = f"{_COMMIT}, and push them to the default branch." if has_remote else f"{_COMMIT}."
    return InitResult(
        loops={draft.name: {setting.key: setting.value for setting in draft.settings} for draft in drafts},
        source=str(source) if source and needs_workflow else None,
        found=[line for draft in drafts for line in draft.found],
        written=written,
        kept=kept,
        warnings=warnings,
        next=[
            *(step for draft in drafts for step in draft.before_commit),
            *([commit] if written else []),
            *(step for draft in drafts for step in draft.after_commit),
            *([*_source_steps(repo, spellings[1:]), *_ON_GITHUB] if has_remote else [_NO_REMOTE]),
        ],
    )


def _source_steps(repo: Repo, paths: tuple[str, ...]) -> list[str]:
    """From the workflow as it is on disk, since an earlier run may have written it."""
    files = (WorkTree(repo.root).read(path) or b"" for path in paths if (repo.root / path).is_file())
    text = next(files, b"").decode(errors="replace")
    if used := re.search(r"id: claim\s+uses: (\w[\w-]*/[\w.-]+@[0-9a-f]{40})", text, re.ASCII):
        return [_SHARE_ACTION.format(workflow.parse_source(used[1]))]
    steps = {f"vars.{workflow.VARIABLE}": _SET_SOURCE, f"secrets.{workflow.SECRET}": _SET_TOKEN}
    return [step for name, step in steps.items() if name in text]


def _refs_to_fetch(repo: Repo, files: dict[str, str]) -> list[str]:
    """The folders of configured refs that are not branches, which a checkout leaves behind."""
    data = files[config.PATH].encode() if config.PATH in files else WorkTree(repo.root).read(config.PATH)
    try:
        loops = config.parse(data or b"").loops.values()
    except InputError:  # every other command says what is wrong with it
        return []
    refs = (pins.short(ref) for loop in loops if isinstance(loop, config.AgentConfig) for ref in loop.refs)
    return sorted({found[0] for ref in refs if (found := re.match(r"refs/[\w.-]+(?=/)", ref, re.ASCII))})


def _loop_files(drafts: list[Draft]) -> dict[str, str]:
    """The configuration and what it names, checked as a pass would check it before anything is written."""
    if not drafts:
        return {}
    text = configuration(drafts)
    try:
        config.parse(text.encode(errors="replace"))
    except InputError as error:
        raise InputError("init", error.problem, error.fix) from None  # its line is in no file yet
    # The configuration goes last: once it exists, a second try would not add the rest.
    return {path: content for draft in drafts for path, content in draft.files.items()} | {config.PATH: text}


def _ignored(repo: Repo, wanted: list[str]) -> list[str]:
    """A warning for each path or pattern that `git add` would leave out without a word."""
    examples = {os.fsencode(listing.example(pattern)): pattern for pattern in wanted}
    found = repo.call("check-ignore", "-z", "--stdin", stdin=b"\0".join(examples), env={"GIT_LITERAL_PATHSPECS": "0"})
    return [
        f"git ignores {pattern}, and a pass reads only what is committed. Take it out of .gitignore."
        for path, pattern in examples.items()
        if path in found.stdout.split(b"\0")
    ]


def _draft_loops(listing: Listing, choices: Choices) -> list[Draft]:
    """A loop of each kind that is there or is asked for. Failing both, an empty ranker loop."""
    choices = replace(choices, traces=tuple(inside("--traces", it) for it in choices.traces))
    if choices.run and choices.ranker:
        raise InputError("--run", "a loop has either a program or a ranker", "Leave out --run or --ranker.")
    if choices.select:
        jq.check(choices.select, "--select")
    chosen = _chosen_runs(listing, choices)
    judge = agent_loop.find_eval(listing)
    # Tasks may hold messages or labels, and so pass for the traces of either kind.
    tasks = (judge.tasks,) if judge else ()
    all_runs = [chosen] if chosen else [it for it in agent_loop.find_runs(listing) if it.paths != tasks]
    not_items = [globs.literal(path) for path in tasks] + [pattern for it in all_runs for pattern in it.patterns]

    for_ranker, for_agent = _shared_out(choices, traces_are_runs=chosen is not None)
    has_agent = bool(all_runs or choices.asks_for_agent or agent_loop.find_refs(listing))
    ranker = ranker_loop.draft(listing, for_ranker, not_items, is_wanted=choices.asks_for_ranker or not has_agent)
    has_items = ranker.evidence == "traces" or choices.asks_for_ranker or bool(for_ranker.traces)
    if has_items and not has_agent:
        return [ranker]  # many a repository has a CLAUDE.md, and no agent loop
    if not has_items and not ranker.evidence:
        agent = agent_loop.draft(listing, replace(for_agent, loop=choices.loop), all_runs, judge, None)
        return [agent or replace(ranker, found=(*ranker.found, _NO_AGENT))]
    if for_agent.loop == ranker.name:
        renamed = replace(for_ranker, loop=f"{ranker.name[:57]}-ranker")
        ranker = ranker_loop.draft(listing, renamed, not_items, is_wanted=choices.asks_for_ranker or not has_agent)
    agent = agent_loop.draft(listing, for_agent, all_runs, judge, ranker)
    return [ranker, agent] if agent else [ranker]


def _shared_out(choices: Choices, *, traces_are_runs: bool) -> tuple[Choices, Choices]:
    """The ranker loop's flags and the agent loop's. `--traces` and `--loop` each go to only one of them."""
    names_agent = not choices.asks_for_ranker and (choices.asks_for_agent or traces_are_runs)
    return (
        replace(choices, traces=() if traces_are_runs else choices.traces, loop=None if names_agent else choices.loop),
        replace(choices, traces=choices.traces if traces_are_runs else (), loop=choices.loop if names_agent else None),
    )


def _chosen_runs(listing: Listing, choices: Choices) -> agent_loop.FoundRuns | None:
    """What `--traces` names, if it is the agent's. Where it matches nothing yet, the other flags tell."""
    found = agent_loop.runs_at(listing, choices.traces) if choices.traces else None
    is_for_agent = choices.asks_for_agent and not choices.asks_for_ranker
    if is_for_agent and choices.traces and not found and ranker_traces.read(listing, choices.traces, None).problem:
        raise InputError("--traces", "these files hold no agent run", "`hillclimb runs FILE` says what is wrong.")
    return found if found and (found.paths or is_for_agent) else None
