"""What the page shows of each kind of loop's cases: charts over time, and rows to search."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec import Struct

from hillclimb.agent import workspace as agent
from hillclimb.agent.findings.checks import check_results
from hillclimb.ranker import workspace as ranker
from hillclimb.report.chart import Chart, chart
from hillclimb.traces.runs import Run
from hillclimb.types import Item, Verdict

_UNKNOWN = "no outcome"
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


class Row(NamedTuple):
    id: str
    bucket: str
    title: str
    text: str
    note: str


class Cases(Struct, frozen=True):
    noun: str
    grouping: str  # what a row's `bucket` is to this kind of loop
    focus: str  # the bucket to show first
    charts: list[Chart]
    rows: list[Row]  # newest first


def of_ranker(space: ranker.Workspace, arrived: Mapping[str, datetime], merges: Mapping[int, datetime]) -> Cases:
    catch_all = space.config.catch_all
    cases = [(_when(it, arrived), it, verdict) for it, verdict in zip(space.traces.items, space.verdicts, strict=True)]
    series = {
        "As recorded": [(moment, item.bucket == catch_all) for moment, item, _ in cases if item.bucket],
        "With today's ranker": [(moment, verdict.bucket == catch_all) for moment, _, verdict in cases],
    }
    share = chart(f"Share of items left in {catch_all}", series, merges)
    rows = _newest_first((moment, _item_row(item, verdict)) for moment, item, verdict in cases)
    return Cases("item", "bucket", catch_all, [share] if share else [], rows)


def of_agent(space: agent.Workspace, arrived: Mapping[str, datetime], merges: Mapping[int, datetime]) -> Cases:
    runs, config = space.runs, space.config
    moments = [_when(run, arrived) for run in runs]
    outcomes = [(moment, run.outcome == "pass") for moment, run in zip(moments, runs, strict=True) if run.outcome]
    charts = [chart("Runs that passed", {"Passed": outcomes}, merges)]
    for name, results in check_results(runs, config.checks, config.place("checks")).items():
        charts.append(chart(f"Check: {name}", {"Passed": list(zip(moments, results, strict=True))}, merges))
    rows = _newest_first(zip(moments, map(_run_row, runs), strict=True))
    return Cases("run", "outcome", "fail", [it for it in charts if it], rows)


def _when(case: Item | Run, arrived: Mapping[str, datetime]) -> datetime | None:
    return datetime.fromisoformat(case.at) if case.at else arrived.get(case.path)


def _newest_first(rows: Iterable[tuple[datetime | None, Row]]) -> list[Row]:
    """Of the same date, or of none, the one that was read last is the newest."""
    return [row for _, row in sorted(rows, key=lambda it: it[0] or _LONG_AGO)][::-1]


def _item_row(item: Item, verdict: Verdict) -> Row:
    parts = (
        item.at and item.at[:10],
        verdict.rule and f"rule: {verdict.rule}",
        item.human and (f"a person chose {item.human}" if item.human != verdict.bucket else "confirmed"),
        item.because and f"because: {item.because}",
    )
    return Row(item.id, verdict.bucket, item.title, item.text, " · ".join(filter(None, parts)))


def _run_row(run: Run) -> Row:
    request = next((step.text for step in run.steps if step.role == "user"), "")
    parts = (
        run.at and run.at[:10],
        f"tool calls: {run.tool_calls:,}",
        f"tool errors: {run.tool_errors:,}" if run.tool_errors else None,
        *(f"feedback: {complaint}" for complaint in run.complaints),
    )
    return Row(run.id, run.outcome or _UNKNOWN, run.task or "", request, " · ".join(filter(None, parts)))
