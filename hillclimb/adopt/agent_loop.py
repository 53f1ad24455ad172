"""Put a harness, runs and a hint of an eval together as an agent loop."""

import shlex
from collections.abc import Sequence

from hillclimb import globs
from hillclimb.adopt import harness, patterns
from hillclimb.adopt.draft import LESSONS, Choices, Draft, Setting, inline, one_or_many
from hillclimb.adopt.evals import Eval
from hillclimb.adopt.listing import Listing
from hillclimb.adopt.runs import Runs
from hillclimb.config.settings import OFF_LIMITS
from hillclimb.text import count

_USUAL_EVAL = Eval("evals/tasks.jsonl", "evals/run.py")
_MODEL_HINT = ("To have a model propose edits, which costs tokens:", "model: {name: claude-sonnet-5-6}")


def draft(
    listing: Listing, choices: Choices, all_runs: Sequence[Runs], judge: Eval | None, other: Draft | None
) -> Draft | None:
    """None if nothing shows that there is an agent. The loop keeps clear of the `other` one's name and files."""
    name = choices.loop or ("agent-2" if other and other.name == "agent" else "agent")
    flag = f" --loop {name}" if other else ""
    taken = other.paths if other else ()
    # Reading a raw file where it lies would invite committing it, unless that is done already.
    in_place = [runs for runs in all_runs if choices.traces or not runs.is_raw or listing.tracks(runs.paths)]
    traces = _traces(name, in_place, taken, is_chosen=bool(choices.traces))
    forbidden = (*OFF_LIMITS, *taken, *traces, *([judge.frozen] if judge else []))
    files = tuple(harness.chosen(listing, it) for it in choices.harness) or harness.find(listing, forbidden)
    if not (files or all_runs or choices.lessons):
        return None
    lessons = _lessons(listing, choices, forbidden)
    is_bare = not files
    if is_bare:  # a loop needs a harness, and lessons can start from nothing
        lessons = lessons or LESSONS
        files = (globs.literal(lessons),)
    settings = (
        Setting("traces", one_or_many(traces), "The agent's runs. `hillclimb import` redacts and adds one."),
        Setting("harness", files, "The only files that a proposal may change."),
        Setting("lessons", lessons or "", "Where lessons are kept. A proposal may change it too."),
    )
    found = (
        *(f"agent runs: {', '.join(runs.patterns)} ({count(len(runs.paths), 'file')})" for runs in all_runs),
        *([] if all_runs else [f"no agent runs, so they are expected at {traces[0]} (--traces names yours)"]),
        f"no harness, so it is only {lessons} (--harness names yours)" if is_bare else f"harness: {', '.join(files)}",
        *([f"lessons: {lessons}"] if lessons else []),
        *([f"a likely eval, left switched off: {judge.tasks}, run by {judge.script}"] if judge else []),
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
            *_first_steps(all_runs, flag),
            *([f"Have your agent read {lessons}, for instance by naming it in its prompt."] if is_new else []),
        ),
        after_commit=(f"Edit the harness, and run `git diff | hillclimb try --patch -{flag}`.",),
    )


def _traces(name: str, in_place: Sequence[Runs], taken: Sequence[str], *, is_chosen: bool) -> tuple[str, ...]:
    """`import` writes to the first pattern, which must not put its copies among raw files."""
    found = [pattern for runs in in_place for pattern in runs.patterns]
    if is_chosen or (in_place and not in_place[0].is_raw and "/*." in found[0]):
        return tuple(found)
    home = f"traces/{name}/*.json"
    return tuple(dict.fromkeys([f"{name}-runs/*.json" if patterns.overlaps(home, taken) else home, *found]))


def _lessons(listing: Listing, choices: Choices, forbidden: Sequence[str]) -> str | None:
    if choices.lessons:
        return patterns.inside("--lessons", choices.lessons)
    # A proposal may change the lessons, so finding some would widen a harness that was spelt out.
    return None if choices.harness else harness.find_lessons(listing, forbidden)


def _eval_hint(judge: Eval, files: Sequence[str]) -> tuple[str, ...]:
    """Never switched on: only running a script shows what it prints, and what it costs."""
    frozen = globs.literal(judge.script) if patterns.overlaps(judge.frozen, files) else judge.frozen
    return (
        'To prove edits. `run` gets one task on stdin, and prints {"score": 0 to 1} last:',
        "eval:",
        f"  tasks: {inline(judge.tasks)}",
        f"  run: {inline(judge.command)}",
        f"  frozen: {inline((frozen,))}",
    )


def _unredacted(runs: Runs) -> str:
    return (
        f"{', '.join(runs.patterns)} is read as it is, with any secrets in it. Only `hillclimb import` redacts a run."
    )


def _first_steps(all_runs: Sequence[Runs], flag: str) -> list[str]:
    if not any(runs.paths for runs in all_runs):
        return [f"Add a run with `hillclimb import SESSION.jsonl{flag}`, which redacts it."]
    steps = [f"See what goes wrong in the runs with `hillclimb findings{flag}`."]
    if raw := [_for_shell(pattern) for runs in all_runs if runs.is_raw for pattern in runs.patterns]:
        command = f"hillclimb import {' '.join(raw)}{flag}"
        steps.insert(0, f"Store redacted copies with `{command}`, and keep the originals out of git.")
    return steps


def _for_shell(pattern: str) -> str:
    """Quoted, but for the wildcards that the shell is to expand."""
    return "*".join(part and shlex.quote(part.replace("[[]", "[")) for part in pattern.split("*"))
