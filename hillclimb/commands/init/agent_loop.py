"""Find an agent's runs, the text that steers it and what may be an eval, and put them together as a loop."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from hillclimb.agent import runs as run_files
from hillclimb.agent.eval import tasks
from hillclimb.agent.runs.formats import native
from hillclimb.commands.init import listing
from hillclimb.commands.init.draft import LESSONS, Choices, Draft, Setting, inline, one_or_many
from hillclimb.commands.init.instructions import EVAL_FOLDERS, chosen_harness, find_harness, find_lessons
from hillclimb.commands.init.listing import Listing, by_folder, inside, named_like, sample
from hillclimb.config.settings import OFF_LIMITS
from hillclimb.errors import InputError
from hillclimb.services.git import pins
from hillclimb.services.git.remote import TRACES
from hillclimb.text import count, globs
from hillclimb.traces import documents

_INTERPRETERS = {".py": "python3", ".sh": "bash", ".js": "node", ".mjs": "node"}
_TASKS = re.compile("task|case|eval", re.IGNORECASE)
_SCRIPT = re.compile(r"(run|eval|evaluate)([_-]\w+)?\.\w+", re.IGNORECASE)
_TASKS_HEAD = 2**16

_USUAL_REFS = (TRACES, "entire/checkpoints/v1", "refs/entire/checkpoints/**")
_LINES = (".jsonl", ".ndjson")
_TELLING_FOLDER = re.compile("trace|log|run|session|traj|transcript|rollout", re.IGNORECASE)
_MOST_FOLDERS = 200
_SAMPLE = 12  # files of one folder
_HEAD = 2**19  # bytes of a log, which shows its format long before it ends


class FoundEval(Struct, frozen=True):
    tasks: str
    script: str

    @property
    def command(self) -> str:
        return shlex.join([_INTERPRETERS[posixpath.splitext(self.script)[1]], self.script])

    @property
    def frozen(self) -> str:
        """The whole folder, if it is the eval's own."""
        folder = posixpath.dirname(self.tasks)
        return (
            globs.literal(self.script)
            if set(EVAL_FOLDERS).isdisjoint(folder.split("/"))
            else f"{globs.literal(folder)}/**"
        )


def find_eval(listing: Listing) -> FoundEval | None:
    scripts: dict[str, str] = {}
    for path in listing.ending_in(*_INTERPRETERS):
        if _SCRIPT.fullmatch(posixpath.basename(path)):
            scripts.setdefault(posixpath.dirname(path), path)
    beside = [path for path in listing.ending_in(".jsonl") if posixpath.dirname(path) in scripts]
    for path in sorted(filter(_TASKS.search, beside), key=lambda path: "task" not in posixpath.basename(path)):
        if _holds_tasks(listing, path):
            return FoundEval(path, scripts[posixpath.dirname(path)])
    return None


def _holds_tasks(listing: Listing, path: str) -> bool:
    try:
        return bool(tasks.read(path, listing.head(path, _TASKS_HEAD)))
    except InputError:
        return False


class FoundRuns(Struct, frozen=True):
    patterns: tuple[str, ...]
    paths: tuple[str, ...]
    is_raw: bool  # as the agent wrote them, so nothing has redacted them


def find_runs(listing: Listing) -> list[FoundRuns]:
    paths = filter(run_files.may_hold_runs, listing.ending_in(".json", ".traj", *_LINES))
    groups = by_folder(paths)
    likeliest = sorted(groups, key=lambda key: not _TELLING_FOLDER.search(key[0]))[:_MOST_FOLDERS]
    found = (_in_folder(listing, folder, suffix, groups[folder, suffix]) for folder, suffix in likeliest)
    return [runs for runs in found if runs]


def find_refs(listing: Listing) -> tuple[str, ...]:
    """The refs in which runs are usually kept, if this clone has any. Then hillclimb's own is among them."""
    found = [ref for ref in _USUAL_REFS if pins.in_clone(listing.files.repo, [ref])]
    return tuple(dict.fromkeys([*found, TRACES])) if found else ()


def runs_at(listing: Listing, chosen: Sequence[str]) -> FoundRuns | None:
    """None if the patterns match files, but no run."""
    paths = list(filter(run_files.may_hold_runs, listing.files.glob(chosen)))
    kinds = {_kind(listing, path) for path in sample(paths, _SAMPLE)}
    return None if kinds == {None} else FoundRuns(tuple(chosen), tuple(paths), "raw" in kinds)


def _in_folder(listing: Listing, folder: str, suffix: str, paths: Sequence[str]) -> FoundRuns | None:
    kinds = {path: _kind(listing, path) for path in sample(paths, _SAMPLE)}
    fitting = [path for path, kind in kinds.items() if kind]
    if not fitting:
        return None
    # One file of another kind would stop a pass, and the root sooner or later holds a tool's settings.
    others = kinds.keys() - fitting
    chosen = [f"{folder}/*{suffix}"] if folder and not others else named_like(folder, fitting)
    if globs.select(others, chosen):
        chosen = [globs.literal(path) for path in fitting]
    return FoundRuns(tuple(chosen), tuple(globs.select(paths, chosen)), "raw" in kinds.values())


def _kind(listing: Listing, path: str) -> Literal["raw", "native"] | None:
    data = listing.head(path, _HEAD) if path.endswith(_LINES) else listing.peek(path)
    try:
        found = run_files.read([(path, data)])
    except InputError:
        return None
    # Any list of objects with a `role` reads as messages, so an agent must have done something.
    if not any(step.role in ("assistant", "tool") for run in found for step in run.steps):
        return None
    return "native" if native.recognises([document.value for document in documents.parse(path, data)]) else "raw"


_USUAL_EVAL = FoundEval("evals/tasks.jsonl", "evals/run.py")
_GUARDS = ".claude/guards.yaml"
_MODEL_HINT = ("To have a model propose edits, which costs tokens:", "model: {name: claude-sonnet-5-6}")


def draft(
    listing: Listing, choices: Choices, all_runs: Sequence[FoundRuns], judge: FoundEval | None, other: Draft | None
) -> Draft | None:
    """None if nothing shows that there is an agent. The loop keeps clear of the `other` one's name and files."""
    name = choices.loop or ("agent-2" if other and other.name == "agent" else "agent")
    flag = f" --loop {name}" if other else ""
    taken = other.paths if other else ()
    # Reading a raw file where it lies would invite committing it, unless that is done already.
    in_place = [runs for runs in all_runs if choices.traces or not runs.is_raw or listing.tracks(runs.paths)]
    traces = _traces(name, in_place, taken, is_chosen=bool(choices.traces))
    refs = find_refs(listing)
    traces = () if refs and not all_runs else traces
    forbidden = (*OFF_LIMITS, *taken, *traces, *([judge.frozen] if judge else []))
    files = tuple(chosen_harness(listing, it) for it in choices.harness) or find_harness(listing, forbidden)
    if not (files or all_runs or refs or choices.lessons):
        return None
    lessons = _lessons(listing, choices, forbidden)
    is_bare = not files
    if is_bare:  # a loop needs a harness, and lessons can start from nothing
        lessons = lessons or LESSONS
        files = (globs.literal(lessons),)
    is_claude = any(posixpath.basename(it) == "CLAUDE.md" or it.startswith(".claude/") for it in files)
    # Like lessons, a guards file would widen a harness that was spelt out.
    guards = _GUARDS if is_claude and not choices.harness else ""
    settings = (
        Setting(
            "traces",
            one_or_many(traces) if traces else "",
            "The agent's runs. `hillclimb import` redacts and adds one.",
        ),
        Setting("refs", refs, f"Other refs with its runs. `hillclimb import --push` adds to {TRACES}."),
        Setting("harness", files, "The only files that a proposal may change."),
        Setting("lessons", lessons or "", "Where lessons are kept. A proposal may change it too."),
        Setting("guards", guards, "Where a proposal may add a guard for a rule that keeps being broken."),
    )
    found = (
        *(f"agent runs: {', '.join(runs.patterns)} ({count(len(runs.paths), 'file')})" for runs in all_runs),
        *(f"agent runs: the ref {ref}" for ref in refs if pins.in_clone(listing.files.repo, [ref])),
        *(
            []
            if all_runs or refs
            else [f"no agent runs, so they are expected at {traces[0]} (name yours with --traces)"]
        ),
        f"no prompt or instructions file, so the harness is just {lessons} (name yours with --harness)"
        if is_bare
        else f"harness: {', '.join(files)}",
        *([f"lessons: {lessons}"] if lessons else []),
        *(
            [f"a likely eval, commented out in the configuration: {judge.tasks}, run by {judge.script}"]
            if judge
            else []
        ),
    )
    is_new = lessons is not None and listing.files.read(lessons) is None
    return Draft(
        name,
        tuple(setting for setting in settings if setting.value),
        traces=traces,
        hints=_eval_hint(judge or _USUAL_EVAL, files),
        top_hints=_MODEL_HINT,
        files={lessons: "# Lessons\n"} if lessons and is_new else {},
        found=found,
        warnings=tuple(_unredacted(runs) for runs in in_place if runs.is_raw),
        before_commit=(
            *_first_steps(all_runs, flag, has_refs=bool(refs)),
            *([f"Have your agent read {lessons}, for instance by naming it in its prompt."] if is_new else []),
        ),
        after_commit=(
            f"Run `hillclimb pass{flag}`, which needs no model to propose a note or a guard.",
            f"Or edit the harness, and run `git diff | hillclimb try --patch -{flag}`.",
        ),
    )


def _traces(name: str, in_place: Sequence[FoundRuns], taken: Sequence[str], *, is_chosen: bool) -> tuple[str, ...]:
    """`import` writes to the first pattern, which must not put its copies among raw files."""
    found = [pattern for runs in in_place for pattern in runs.patterns]
    if is_chosen or (in_place and not in_place[0].is_raw and "/*." in found[0]):
        return tuple(found)
    home = f"traces/{name}/*.json"
    return tuple(dict.fromkeys([f"{name}-runs/*.json" if listing.overlaps(home, taken) else home, *found]))


def _lessons(listing: Listing, choices: Choices, forbidden: Sequence[str]) -> str | None:
    if choices.lessons:
        return inside("--lessons", choices.lessons)
    # A proposal may change the lessons, so finding some would widen a harness that was spelt out.
    return None if choices.harness else find_lessons(listing, forbidden)


def _eval_hint(judge: FoundEval, files: Sequence[str]) -> tuple[str, ...]:
    """Never switched on: only running a script shows what it prints, and what it costs."""
    frozen = globs.literal(judge.script) if listing.overlaps(judge.frozen, files) else judge.frozen
    return (
        'To prove edits. `run` gets one task on stdin, and prints {"score": 0 to 1} last:',
        "eval:",
        f"  tasks: {inline(judge.tasks)}",
        f"  run: {inline(judge.command)}",
        f"  frozen: {inline((frozen,))}",
    )


def _unredacted(runs: FoundRuns) -> str:
    return (
        f"{', '.join(runs.patterns)} is read as it is, with any secrets in it. Only `hillclimb import` redacts a run."
    )


def _first_steps(all_runs: Sequence[FoundRuns], flag: str, *, has_refs: bool) -> list[str]:
    if not has_refs and not any(runs.paths for runs in all_runs):
        return [
            f"Add a run with `hillclimb import SESSION.jsonl{flag}`, which redacts it, or your own coding sessions "
            f"with `--mine`. To share them outside this branch, add `refs: [{TRACES}]` to the loop, and `--push`."
        ]
    steps = [f"See what goes wrong in the runs with `hillclimb findings{flag}`."]
    if raw := [_for_shell(pattern) for runs in all_runs if runs.is_raw for pattern in runs.patterns]:
        command = f"hillclimb import {' '.join(raw)}{flag}"
        steps.insert(0, f"Store redacted copies with `{command}`, and keep the originals out of git.")
    return steps


def _for_shell(pattern: str) -> str:
    """Quoted, but for the wildcards that the shell is to expand."""
    return "*".join(part and shlex.quote(part.replace("[[]", "[")) for part in pattern.split("*"))
