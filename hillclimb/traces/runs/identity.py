"""Give each run an id of its own, and know it again when it is imported a second time."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from hillclimb.traces.runs.merging import merged
from hillclimb.traces.runs.run import Run
from hillclimb.types import digest


def settle(runs: list[Run]) -> list[Run]:
    """Each run once and whole, under an id that no other has."""
    groups: defaultdict[str, list[Run]] = defaultdict(list)
    for run in _named(_without_beginnings(runs)):
        groups[run.id].append(run)
    settled = []
    for group in groups.values():
        distinct = merged(group) if len(group) > 1 else group
        settled += distinct if len(distinct) == 1 else [told_apart(run) for run in distinct]
    return settled


def told_apart(run: Run) -> Run:
    """With an id for when an unrelated run has the same one."""
    return replace(run, id=f"{run.id}-{_fingerprint(run)}")


def stem(id: str) -> str:
    """An id without the hashes that were added here."""
    while is_derived(id):
        id = id.rpartition("-")[0]
    return id


def is_derived(id: str) -> bool:
    """Whether the id ends in a hash of the run's content."""
    return re.fullmatch(r"-[0-9a-f]{8}", id[-9:]) is not None


def updated(stored: Run, run: Run) -> Run | None:
    """A stored run, brought up to date by another sight of it. None if the two are unrelated."""
    has_grown = len(run.steps) > len(stored.steps)
    has_other_id = is_derived(run.id) and not stored.id.startswith(run.id)
    if has_other_id and (stored.score is not None or stored.request != run.request):
        return None  # a run with a score has ended, so this is another trial, however alike
    # A person may have given the stored copy its task and outcome, so those do not tell the two apart.
    facts = {"id": stored.id, "harness": stored.harness, "task": None, "outcome": None}
    whole, *others = merged([replace(run, **facts), replace(stored, **facts)])
    if others:
        return None
    return replace(
        whole,
        task=stored.task or run.task,
        outcome=(run.outcome or stored.outcome) if has_grown else (stored.outcome or run.outcome),
        score=run.score if has_grown else stored.score,
        harness=stored.harness or run.harness,
        harness_files=stored.harness_files if stored.harness else run.harness_files,
    )


def _fingerprint(run: Run, repeat: int = 0) -> str:
    return digest(run.steps, run.task, run.trial, run.at, run.outcome, repeat)[:8]


def _named(runs: list[Run]) -> Iterator[Run]:
    """An id from the content survives a move or a copy. Two trials in one file may be alike, and are still two."""
    seen: Counter[tuple[str, str]] = Counter()
    for run in runs:
        if run.id:
            yield run
            continue
        mark = _fingerprint(run)
        repeat = seen[run.path, mark]
        seen[run.path, mark] += 1
        task = re.sub(r"[^\w.]+", "-", run.task or "").strip("-.")[:40]
        name = f"task-{task}" if task.isdigit() else task or "run"
        yield replace(run, id=f"{name}-{_fingerprint(run, repeat) if repeat else mark}")


def _without_beginnings(runs: list[Run]) -> list[Run]:
    """Drop a run with no id and no outcome if another file has the same steps and more."""
    if all(run.id or run.outcome for run in runs):
        return runs
    stages = [[] if run.id else _stages(run) for run in runs]
    goes_on_in = {stage: run.path for run, passed in zip(runs, stages, strict=True) for stage in passed[:-1]}
    return [
        run
        for run, passed in zip(runs, stages, strict=True)
        if not passed or run.outcome or goes_on_in.get(passed[-1], run.path) == run.path
    ]


def _stages(run: Run) -> list[int]:
    """A hash of each beginning of the run. A call is one stage before its result comes, and another after."""
    stages, so_far = [], hash((run.task, run.trial))
    for step in run.steps:
        so_far = hash((so_far, step.role, step.tool, repr(step.input) if step.tool else step.text))
        stages += [so_far, hash((so_far, step.text))] if step.tool and step.text else [so_far]
    return stages
