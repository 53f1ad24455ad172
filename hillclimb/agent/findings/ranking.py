"""Count, weigh and order troubles, and turn them into findings."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from math import sqrt

from hillclimb.agent.findings.excerpts import cite, excerpt
from hillclimb.agent.findings.finding import EVERY_FINDING, RunFinding
from hillclimb.agent.findings.trouble import Sighting, Trouble, V, grouped
from hillclimb.redaction import redact
from hillclimb.text import count, one_line
from hillclimb.traces.runs.run import Run

_CITATIONS = _PASSING = 5
_FADED = 0.25  # what a run under another harness still counts for
_OVERCOME = 0.2  # what friction counts for in a run that passed all the same
_FRICTION = ("error", "waste", "file")


def rank(
    troubles: Iterable[Trouble], runs: Sequence[Run], harness_hash: str | None, addressed: Mapping[str, Collection[str]]
) -> list[RunFinding]:
    passing = grouped((run.task, run.id) for run in runs if run.task is not None and run.outcome == "pass")
    settled = set(addressed.get(EVERY_FINDING, ()))
    findings = []
    for trouble in troubles:
        answered = set(addressed.get(trouble.key, ()))
        left = (seen for seen in trouble.sightings if seen.run.id not in answered and seen.run.id not in settled)
        if by_run := grouped((seen.run.id, seen) for seen in left):
            findings.append(_finding(trouble, by_run, passing, harness_hash))
    return sorted(findings, key=lambda finding: (-finding.weight, finding.key))


def _finding(
    trouble: Trouble, by_run: Mapping[str, list[Sighting]], passing: Mapping[str, list[str]], harness_hash: str | None
) -> RunFinding:
    worth = {name: _worth(trouble, sightings, harness_hash) for name, sightings in by_run.items()}
    runs = sorted((sightings[0].run for sightings in by_run.values()), key=lambda run: -worth[run.id])
    tasks = list(grouped((run.id if run.task is None else (run.task,), run) for run in runs).values())
    # Repeats of one task say less than as many tasks do, so they add less and are cited later.
    weight = sum(sqrt(sum(worth[run.id] ** 2 for run in trials)) for trials in tasks)
    runs = sorted(_in_turn(tasks), key=lambda run: -worth[run.id])
    to_compare = _in_turn([name for name in passing.get(t[0].task or "", ()) if name not in by_run] for t in tasks)
    return RunFinding(
        key=trouble.key,
        kind=trouble.kind,
        summary=_summary(trouble, runs, len(tasks), by_run, harness_hash),
        weight=round(trouble.severity * weight, 3),
        runs=tuple(run.id for run in runs),
        tasks=len(tasks),
        citations=tuple(map(cite, islice(_in_turn(by_run[run.id] for run in runs[:_CITATIONS]), _CITATIONS))),
        passing=tuple(islice(to_compare, _PASSING)),
        rule=trouble.rule,
        advice=trouble.advice,
    )


def _worth(trouble: Trouble, sightings: Sequence[Sighting], harness_hash: str | None) -> float:
    run = sightings[0].run
    worth = 1.0
    if trouble.kind in _FRICTION:
        worth = min(sqrt(len(sightings)), 2) * (_OVERCOME if run.outcome == "pass" else 1)
    return worth * _FADED if _is_older(run, harness_hash) else worth


def _is_older(run: Run, harness_hash: str | None) -> bool:
    return None not in (run.harness, harness_hash) and run.harness != harness_hash


def _summary(
    trouble: Trouble, runs: Sequence[Run], tasks: int, by_run: Mapping[str, list[Sighting]], harness_hash: str | None
) -> str:
    where = count(len(runs), "failed run" if all(run.outcome == "fail" for run in runs) else "run")
    if len(runs) > 1 and all(run.task is not None for run in runs):
        where += f" of {count(tasks, 'task')}"
    if older := sum(_is_older(run, harness_hash) for run in runs):
        where += f" ({older:,} under an older harness)"
    times = sum(map(len, by_run.values()))
    quote = by_run[runs[0].id][0].text if trouble.quote is None else trouble.quote
    what = one_line(redact(trouble.what)) + (f" ({times:,} times)" if times > len(runs) else "")
    return f"In {where}, {what}" + (f': "{excerpt(quote, runs[0], 120).rstrip(".")}".' if quote else ".")


def _in_turn(groups: Iterable[Sequence[V]]) -> Iterator[V]:
    """The first of each group, then the second of each, and so on."""
    placed = ((place, value) for group in groups for place, value in enumerate(group))
    return (value for _, value in sorted(placed, key=lambda pair: pair[0]))
