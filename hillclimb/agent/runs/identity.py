"""Give each run an id of its own: join its parts, count a copy once, and know it again on a second import."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice
from pathlib import PurePath

from msgspec.structs import replace

from hillclimb.agent.runs import history, plans
from hillclimb.agent.runs.compact import compact_step
from hillclimb.agent.runs.formats import claude_session, claude_stream, codex, gemini
from hillclimb.agent.runs.run import Run, Step
from hillclimb.agent.runs.shared.values import total
from hillclimb.errors import InputError, suggest
from hillclimb.text import count
from hillclimb.text.escape import one_line
from hillclimb.types import digest

_UNIQUE_IDS = (claude_session.FORMAT, codex.FORMAT, gemini.FORMAT)  # one id is one run, whatever the steps say
_CONTINUED = ("atif",)  # a run may go on in another file of its folder


def settle(runs: list[Run]) -> list[Run]:
    """Each run once and whole, under an id that no other has."""
    groups: defaultdict[str, list[Run]] = defaultdict(list)
    for run in _with_ids(_without_beginnings(runs)):
        groups[run.id].append(run)
    settled = []
    for group in groups.values():
        distinct = merged(group) if len(group) > 1 else group
        settled += distinct if len(distinct) == 1 else [told_apart(run) for run in distinct]
    return plans.with_approvals(history.without_inherited(settled))


def named(runs: Sequence[Run], wanted: str, where: str) -> Run:
    """The run with this id, or the only one whose id begins so."""
    wanted = wanted.strip()
    found = [run for run in runs if run.id == wanted] or [run for run in runs if wanted and run.id.startswith(wanted)]
    if len(found) == 1:
        return found[0]
    place = one_line(wanted, 80) or "RUN"
    if found:
        problem = f"the ids of {count(len(found), 'run')} begin like this"
        raise InputError(place, problem, suggest("", (run.id for run in found)))
    raise InputError(place, f"no run in {where} has this id", suggest(wanted, (run.id for run in runs)))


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
    first, second = (run, stored) if has_grown else (stored, run)
    return replace(
        whole,
        task=stored.task or run.task,
        outcome=first.outcome or second.outcome,
        judged_by=_judge_of(first, second),
        score=run.score if has_grown else stored.score,
        harness=stored.harness or run.harness,
        harness_files=stored.harness_files if stored.harness else run.harness_files,
    )


def _fingerprint(run: Run, repeat: int = 0) -> str:
    return digest(run.steps, run.task, run.trial, run.at, run.outcome, repeat)[:8]


def _with_ids(runs: list[Run]) -> Iterator[Run]:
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


def merged(group: list[Run]) -> list[Run]:
    """One run, unless some of the group have nothing in common but the id."""
    if len(copies := [run for run in group if history.has_uids(run)]) > 1:
        whole = reduce(_with_facts_of, copies, history.united(copies))
        group = [whole, *(run for run in group if not history.has_uids(run))]
    wholes: list[list[Run]] = []
    for run in _without_copies(group):
        if parts := next((parts for parts in wholes if all(_are_parts(run, part) for part in parts)), None):
            parts.append(run)
        else:
            wholes.append([run])
    return _without_copies([_joined(parts) for parts in wholes])


def _are_parts(first: Run, second: Run) -> bool:
    if first.format != second.format or first.format not in _CONTINUED:
        return first.format == second.format == claude_session.FORMAT
    are_neighbours = first.path != second.path and PurePath(first.path).parent == PurePath(second.path).parent
    return are_neighbours and not _open_alike(first, second)  # which two trials do, and a continuation does not


def _open_alike(first: Run, second: Run) -> bool:
    return all(map(_same_step, first.steps[:2], second.steps[:2]))


def _holds(run: Run, part: Run) -> bool:
    """Whether the part's steps are in the run already, as when a stored copy lies beside its sources."""
    starts = range(len(run.steps) - len(part.steps) + 1)
    return any(all(map(_same_step, islice(run.steps, start, None), part.steps)) for start in starts)


def _without_copies(group: list[Run]) -> list[Run]:
    def fullness(run: Run) -> tuple[bool, int, bool, int]:
        size = sum(len(step.text) for step in run.steps)
        return run.format in _UNIQUE_IDS, len(run.steps), run.harness is not None, size

    kept: list[Run] = []
    for run in sorted(group, key=fullness, reverse=True):
        index = next((index for index, other in enumerate(kept) if _covers(other, run)), None)
        if index is None:
            kept.append(run)
        else:
            kept[index] = _with_facts_of(kept[index], run)
    return kept


def _covers(later: Run, earlier: Run) -> bool:
    """Whether `earlier` is a copy of `later`, or of what it was before it grew."""
    ours, theirs = _threads(later), _threads(earlier)
    if later.format in _UNIQUE_IDS and later.session and later.session == earlier.session:
        if earlier.format == claude_stream.FORMAT:
            return None in ours
        return all(len(ours.get(agent, ())) >= len(steps) for agent, steps in theirs.items())
    if later.format in _CONTINUED and later.harness and not earlier.harness and _holds(later, earlier):
        return True
    facts = [(later.task, earlier.task), (later.trial, earlier.trial), (later.outcome, earlier.outcome)]
    if len(later.steps) == len(earlier.steps):
        facts.append((later.at, earlier.at))
    return all(None in pair or pair[0] == pair[1] for pair in facts) and all(
        len(ours.get(agent, ())) >= len(steps) and all(map(_same_step, ours[agent], steps))
        for agent, steps in theirs.items()
    )


def _with_facts_of(run: Run, other: Run) -> Run:
    """The run, with what only another copy of it says."""
    return replace(
        run,
        task=run.task or other.task,
        outcome=run.outcome or other.outcome,
        judged_by=_judge_of(run, other),
        complaints=tuple(dict.fromkeys((*other.complaints, *run.complaints))),
        continues=run.continues or other.continues,
        harness=run.harness or other.harness,
        harness_files=run.harness_files or other.harness_files,
    )


def _judge_of(run: Run, other: Run) -> str | None:
    """Who gave the outcome that stands: the run's, or else the other copy's."""
    outcome = run.outcome or other.outcome
    return next((it.judged_by for it in (run, other) if it.judged_by and it.outcome == outcome), None)


def _joined(parts: list[Run]) -> Run:
    # Shorter names first: trajectory.json, then trajectory.cont-2.json, then trajectory.cont-10.json.
    run, *others = sorted(
        parts, key=lambda part: (None not in _threads(part), part.at or "", len(part.path), part.path)
    )
    for part in others:
        if run.format == claude_session.FORMAT and _threads(run).keys() & _threads(part).keys():
            run = max(run, part, key=lambda version: len(version.steps))  # overlapping, so they cannot be added
            continue
        at = _place_for(part, run)
        is_sequel = None in _threads(part)
        run = replace(
            _with_facts_of(run, part),
            steps=(*run.steps[:at], *part.steps, *run.steps[at:]),
            status=(part.status if is_sequel else None) or run.status,
            score=part.score if run.score is None else run.score,
            tool_calls=run.tool_calls + part.tool_calls,
            tool_errors=total([run.tool_errors, part.tool_errors]),
            input_tokens=total([run.input_tokens, part.input_tokens]),
            output_tokens=total([run.output_tokens, part.output_tokens]),
        )
    return run


def _place_for(part: Run, run: Run) -> int:
    """A subagent's steps follow the call that gave it its prompt."""
    if part.steps and part.steps[0].agent:
        for number, step in enumerate(run.steps, 1):
            if step.prompt == part.steps[0].text:
                return number
    return len(run.steps)


def _threads(run: Run) -> dict[str | None, list[Step]]:
    threads: dict[str | None, list[Step]] = {}
    for step in run.steps:
        threads.setdefault(step.agent, []).append(step)
    return threads


def _same_step(later: Step, earlier: Step) -> bool:
    if (later.role, later.tool) != (earlier.role, earlier.tool):
        return False
    later = replace(later, uid=earlier.uid, at=earlier.at, tokens=earlier.tokens)
    if earlier.role == "tool" and not earlier.text:  # its result was still to come
        later = replace(later, text="", error=earlier.error, block=earlier.block)
    return later == earlier or compact_step(later, Counter()) == compact_step(earlier, Counter())
