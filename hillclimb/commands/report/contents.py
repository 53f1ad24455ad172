"""Gather what a report says, from the base and the ledger. Nothing is spent or written."""

import logging
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec import Struct

from hillclimb.agent.findings.checks import check_results
from hillclimb.agent.loop import AgentLoop
from hillclimb.agent.reader.readings import Question
from hillclimb.agent.runs import Run
from hillclimb.agent.workspace import AgentWorkspace
from hillclimb.base import Base
from hillclimb.climb.loops import open_loop
from hillclimb.climb.session import Session
from hillclimb.commands.report.chart import Chart, chart
from hillclimb.commands.status import LoopState, overview
from hillclimb.config import Monthly
from hillclimb.errors import InputError
from hillclimb.ledger.events import Ended, Merged
from hillclimb.ledger.history import History
from hillclimb.loop import Loop, Survey
from hillclimb.proof import receipt as receipts
from hillclimb.proposals import status
from hillclimb.proposals.proposal import Proposal
from hillclimb.proposals.status import ProposalStatus, read
from hillclimb.ranker.importing.store import is_imported
from hillclimb.ranker.loop import RankerLoop
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.services.git.history import arrivals
from hillclimb.types import Item, Spend, Standing, Verdict, now

_UNKNOWN = "no outcome"
_LONG_AGO = datetime.min.replace(tzinfo=UTC)

_progress = logging.getLogger("hillclimb.progress")
_STATES = ("refuted", "probation", "dormant", "confirmed")
_PASSES = 10


class SearchRow(NamedTuple):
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
    rows: list[SearchRow]  # newest first


def of_ranker(space: RankerWorkspace, arrived: Mapping[str, datetime], merges: Mapping[int, datetime]) -> Cases:
    catch_all = space.config.catch_all
    cases = [(_when(it, arrived), it, verdict) for it, verdict in zip(space.traces.items, space.verdicts, strict=True)]
    # An import puts a row in the catch-all where it does not say how it was sorted.
    has_sorted = any(is_imported(it.path) and it.bucket != catch_all for it in space.traces.items)
    recorded = [(moment, it) for moment, it, _ in cases if it.bucket and (has_sorted or not is_imported(it.path))]
    series = {
        "As recorded": [(moment, item.bucket == catch_all) for moment, item in recorded],
        "With today's ranker": [(moment, verdict.bucket == catch_all) for moment, _, verdict in cases],
    }
    share = chart(f"Share of items left in {catch_all}", series, merges)
    rows = _newest_first((moment, _item_row(item, verdict)) for moment, item, verdict in cases)
    return Cases("item", "bucket", catch_all, [share] if share else [], rows)


def of_agent(space: AgentWorkspace, arrived: Mapping[str, datetime], merges: Mapping[int, datetime]) -> Cases:
    runs, config = space.runs, space.config
    moments = [_when(run, arrived) for run in runs]
    outcomes = [(moment, run.outcome == "pass") for moment, run in zip(moments, runs, strict=True) if run.outcome]
    charts = [chart("Runs that passed", {"Passed": outcomes}, merges)]
    for name, results in check_results(runs, config.jq_checks, config.place("checks")).items():
        charts.append(chart(f"Check: {name}", {"Passed": list(zip(moments, results, strict=True))}, merges))
    for name, text in config.asked_checks.items():
        answers = zip(moments, (space.readings.answer(run, Question("check", text)) for run in runs), strict=True)
        judged = [(moment, bool(answer.passed)) for moment, answer in answers if answer]
        charts.append(chart(f"Check: {name} (model-labelled)", {"Passed": judged}, merges))
    rows = _newest_first(zip(moments, map(_run_row, runs), strict=True))
    return Cases("run", "outcome", "fail", [it for it in charts if it], rows)


def _when(case: Item | Run, arrived: Mapping[str, datetime]) -> datetime | None:
    return datetime.fromisoformat(case.at) if case.at else arrived.get(case.path)


def _newest_first(rows: Iterable[tuple[datetime | None, SearchRow]]) -> list[SearchRow]:
    """Of the same date, or of none, the one that was read last is the newest."""
    return [row for _, row in sorted(rows, key=lambda it: it[0] or _LONG_AGO)][::-1]


def _item_row(item: Item, verdict: Verdict) -> SearchRow:
    parts = (
        item.at and item.at[:10],
        verdict.rule and f"rule: {verdict.rule}",
        item.human and (f"a person chose {item.human}" if item.human != verdict.bucket else "confirmed"),
        item.because and f"because: {item.because}",
    )
    return SearchRow(item.id, verdict.bucket, item.title, item.text, " · ".join(filter(None, parts)))


def _run_row(run: Run) -> SearchRow:
    request = next((step.text for step in run.steps if step.role == "user"), "")
    parts = (
        run.at and run.at[:10],
        f"tool calls: {run.tool_calls:,}",
        f"tool errors: {run.tool_errors:,}" if run.tool_errors else None,
        *(f"feedback: {complaint}" for complaint in run.complaints),
    )
    return SearchRow(run.id, run.outcome or _UNKNOWN, run.task or "", request, " · ".join(filter(None, parts)))


class ProposalReport(Struct, frozen=True):
    """A proposal, and what became of it."""

    status: ProposalStatus
    proposal: Proposal | None  # None where this clone no longer holds it
    standings: list[Standing]
    number: int | None  # of its mark on the charts
    merged_at: datetime | None


class LoopReport(Struct, frozen=True):
    state: LoopState
    stories: list[ProposalReport]  # newest first
    own: list[Standing]  # of what a person wrote
    passes: list[Ended]  # the latest, newest first
    survey: Survey | None = None
    cases: Cases | None = None
    problem: str | None = None  # why those two are missing


class Report(Struct, frozen=True):
    repository: str
    base: str
    at: datetime
    spent_this_month: Spend
    caps: Monthly
    loops: list[LoopReport]


def gather(session: Session, only: str | None = None) -> Report:
    _progress.info("Checking how merged changes have done")
    opened: dict[str, Loop] = {}
    state, base = overview(session, only, opened), session.base
    loops = [_loop(session, loop, opened.pop(loop.loop, None)) for loop in state.loops]
    return Report(base.repo.root.name, base.commit, now(), state.spent_this_month, base.config.monthly, loops)


def _loop(session: Session, state: LoopState, loop: Loop | None) -> LoopReport:
    _progress.info("Reading the traces of %s", state.loop)
    base, history = session.base, session.ledger.history
    config = base.config.loop(state.loop)
    arrived = {path: it.at for path, it in arrivals(base.repo, base.commit, [*config.traces, receipts.FOLDER]).items()}
    standings = sorted(state.standings, key=lambda it: _STATES.index(it.state))
    stories = _stories(base, history, state.loop, standings, arrived)
    merges = {story.number: story.merged_at for story in stories if story.number and story.merged_at}
    own, passes = [it for it in standings if not it.proposal], history.passes(state.loop)[::-1][:_PASSES]
    try:
        loop = loop or open_loop(base, state.loop)
        if isinstance(loop, RankerLoop):
            shown = of_ranker(loop.space, arrived, merges)
        else:
            assert isinstance(loop, AgentLoop)
            shown = of_agent(loop.space, arrived, merges)
        survey = loop.survey()
    except InputError as error:  # the other loops, and this one's proposals, are still worth a page
        session.warnings.append(str(error))
        return LoopReport(state, stories, own, passes, problem=str(error))
    session.warnings += loop.warnings()
    return LoopReport(state, stories, own, passes, survey, shown)


def _stories(
    base: Base, history: History, loop: str, standings: list[Standing], arrived: Mapping[str, datetime]
) -> list[ProposalReport]:
    statuses = status.in_this_clone(base, history, loop)
    noticed = {event.proposal: datetime.fromisoformat(event.at) for event in reversed(history.of(Merged, loop))}
    merged_at = {
        status.id: moment
        for status in statuses
        if status.state in ("merged", "reverted")
        and (moment := arrived.get(receipts.path(status.id)) or noticed.get(status.id))
    }
    numbers = {proposal: number for number, proposal in enumerate(sorted(merged_at, key=merged_at.__getitem__), 1)}
    return [
        ProposalReport(
            status=status,
            proposal=_read(base, status),
            standings=[it for it in standings if it.proposal == status.id],
            number=numbers.get(status.id),
            merged_at=merged_at.get(status.id),
        )
        for status in reversed(statuses)
    ]


def _read(base: Base, status: ProposalStatus) -> Proposal | None:
    try:
        return read(base, status)
    except InputError:
        return None
