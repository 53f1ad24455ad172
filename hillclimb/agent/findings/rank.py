"""Count, weigh and order what the detectors report, quoting no secret and no value from a task's answer."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from math import sqrt

from msgspec.structs import replace

from hillclimb.agent.findings.calls import command, leaves
from hillclimb.agent.findings.finding import (
    EXPLAINED,
    FRICTION,
    Citation,
    Occurrence,
    RawFinding,
    RunFinding,
    V,
    grouped,
)
from hillclimb.agent.findings.rarity import Rarity
from hillclimb.agent.runs.run import Run, Step
from hillclimb.text import count
from hillclimb.text.escape import one_line
from hillclimb.text.redaction import redact

_LENGTH = 200
_READ = 4000  # far more than is kept, so that a secret is whole when it is looked for
_SHORTEST_VALUE = 3  # "no" and 1 are in any text, and give nothing away

_CITATIONS = _PASSING = 5
_FADED = 0.25  # what a run under another harness still counts for
_OVERCOME = 0.2  # what friction counts for in a run that passed all the same


def rank(
    raw_findings: Iterable[RawFinding],
    runs: Sequence[Run],
    harness_hash: str | None,
    addressed: Mapping[str, Collection[str]],
    muted: Mapping[str, str],
) -> list[RunFinding]:
    passing = grouped((run.task, run.id) for run in runs if run.task is not None and run.outcome == "pass")
    rarity, findings = Rarity(runs), []
    for raw in raw_findings:
        answered = set(addressed.get(raw.key, ()))
        left = (seen for seen in raw.occurrences if seen.run.id not in answered)
        if by_run := grouped((seen.run.id, seen) for seen in left):
            minor = raw.minor or rarity.is_rare(raw, [occurrences[0].run for occurrences in by_run.values()])
            finding = _finding(raw, by_run, passing, harness_hash)
            findings.append(replace(finding, minor=minor, muted=muted.get(raw.key)))
    return sorted(findings, key=_order)


def _order(finding: RunFinding) -> tuple[bool, bool, int, float, str]:
    explained_runs = len(finding.runs) if finding.kind in EXPLAINED else 0
    return finding.minor, finding.muted is not None, -explained_runs, -finding.weight, finding.key


def _finding(
    raw: RawFinding, by_run: Mapping[str, list[Occurrence]], passing: Mapping[str, list[str]], harness_hash: str | None
) -> RunFinding:
    worth = {name: _worth(raw, occurrences, harness_hash) for name, occurrences in by_run.items()}
    runs = sorted((occurrences[0].run for occurrences in by_run.values()), key=lambda run: -worth[run.id])
    tasks = list(grouped((run.id if run.task is None else (run.task,), run) for run in runs).values())
    # Repeats of one task say less than as many tasks do, so they add less and are cited later.
    weight = sum(sqrt(sum(worth[run.id] ** 2 for run in trials)) for trials in tasks)
    runs = sorted(_in_turn(tasks), key=lambda run: -worth[run.id])
    to_compare = _in_turn([name for name in passing.get(t[0].task or "", ()) if name not in by_run] for t in tasks)
    return RunFinding(
        key=raw.key,
        kind=raw.kind,
        summary=_summary(raw, runs, len(tasks), by_run, harness_hash),
        weight=round(raw.severity * weight, 3),
        runs=tuple(run.id for run in runs),
        tasks=len(tasks),
        citations=tuple(map(cite, islice(_in_turn(by_run[run.id] for run in runs[:_CITATIONS]), _CITATIONS))),
        passing=tuple(islice(to_compare, _PASSING)),
        rule=raw.rule,
        advice=raw.advice,
        model_labelled=raw.model_labelled,
        whose=raw.whose,
    )


def _worth(raw: RawFinding, occurrences: Sequence[Occurrence], harness_hash: str | None) -> float:
    run = occurrences[0].run
    worth = 1.0
    if raw.kind in FRICTION and raw.kind != "block":
        worth = min(sqrt(len(occurrences)), 2) * (_OVERCOME if run.outcome == "pass" else 1)
    return worth * _FADED if _is_older(run, harness_hash) else worth


def _is_older(run: Run, harness_hash: str | None) -> bool:
    return None not in (run.harness, harness_hash) and run.harness != harness_hash


def _summary(
    raw: RawFinding, runs: Sequence[Run], tasks: int, by_run: Mapping[str, list[Occurrence]], harness_hash: str | None
) -> str:
    where = count(len(runs), "failed run" if all(run.outcome == "fail" for run in runs) else "run")
    if len(runs) > 1 and all(run.task is not None for run in runs):
        where += f" of {count(tasks, 'task')}"
    if older := sum(_is_older(run, harness_hash) for run in runs):
        where += f" ({older:,} under an older harness)"
    where += " (model-labelled)" * raw.model_labelled
    times = sum(map(len, by_run.values()))
    quote = by_run[runs[0].id][0].text if raw.quote is None else raw.quote
    what = one_line(redact(raw.what)) + (f" ({times:,} times)" if times > len(runs) else "")
    return f"In {where}, {what}" + (f': "{excerpt(quote, runs[0], 120).rstrip(".")}".' if quote else ".")


def _in_turn(groups: Iterable[Sequence[V]]) -> Iterator[V]:
    """The first of each group, then the second of each, and so on."""
    placed = ((place, value) for group in groups for place, value in enumerate(group))
    return (value for _, value in sorted(placed, key=lambda pair: pair[0]))


def cite(occurrence: Occurrence) -> Citation:
    run, text = occurrence.run, occurrence.text
    if text is None:
        text = _written(run.steps[occurrence.step - 1]) if occurrence.step else ""
    return Citation(run.id, occurrence.step, excerpt(text, run))


def excerpt(text: str, run: Run, limit: int = _LENGTH) -> str:
    """Quote a run in a form that is fit for a model: redacted, and with no value from the task's answer."""
    text = text[:_READ]
    values = {str(value) for call in run.expected or () for value in leaves(call.input) if value is not None}
    text = redact(text)
    for value in sorted(values, key=lambda value: (-len(value), value)):
        if len(value) >= _SHORTEST_VALUE and value in text:
            text = re.sub(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", "…", text)
    return one_line(text, limit)


def _written(step: Step) -> str:
    if not step.tool:
        return step.text
    given = step.input if isinstance(step.input, str) else json.dumps(step.input, ensure_ascii=False, default=str)
    return command(step) or (step.tool if step.input is None else f"{step.tool} {given}")
