"""Work out the feedback that tables of outcomes add. One bad row stops them all."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from hillclimb.agent.runs import feedback
from hillclimb.agent.runs.feedback import PERSON, Feedback
from hillclimb.agent.runs.outcomes.matching import Runs, UnmatchedError
from hillclimb.agent.runs.outcomes.table import Reading, Table
from hillclimb.agent.runs.outcomes.values import Said, said
from hillclimb.agent.runs.run import Run
from hillclimb.errors import InputError
from hillclimb.text import count
from hillclimb.traces.fields import FieldError

_MOST_SHOWN = 20


class Entry(NamedTuple):
    record: Feedback
    state: Literal["new", "changed", "unchanged"]


class Plan(NamedTuple):
    entries: list[Entry]
    skipped: list[str]  # the places of the rows that were left out
    warnings: list[str]


class _Found(NamedTuple):
    place: str
    run: Run
    said: Said


def plan(tables: Sequence[Table], runs: Runs, earlier: Iterable[Feedback], how: Reading, at: str) -> Plan:
    """`earlier` is the stored feedback, oldest first."""
    found: dict[tuple[str, bool], _Found] = {}
    errors: list[InputError] = []
    blank, unmatched = [], []
    for table, row in ((it, row) for it in tables for row in it.rows):
        try:
            says = said(row, table, how)
            if not (says.outcome or (says.reason and says.judge == PERSON)):
                blank.append(row.place)
                continue
            new = _Found(row.place, runs.of(row), says)
            key = new.run.id, says.judge == PERSON
            found[key] = _joined(found[key], new) if key in found else new
        except FieldError as error:
            if how.skip_unmatched and isinstance(error, UnmatchedError):
                unmatched.append(row.place)
            else:
                errors.append(error.at(row.place))
    if errors:
        raise _together(errors)
    imported = {(it.run, it.judged_by): replace(it, at=at) for it in earlier}
    entries, overruled = [], []
    for it in found.values():
        record = _record(it, at)
        before = imported.get((record.run, record.judged_by))
        entries.append(Entry(record, "new" if before is None else "unchanged" if before == record else "changed"))
        if feedback.gives_way(record, it.run) and record.outcome != it.run.outcome:
            overruled.append(it.place)
    partial = [it.place for it in found.values() if it.said.is_partial]
    warnings = [
        *_warning(blank, "left out {} with no outcome."),
        *_warning(unmatched, "left out {} for which the loop has no run."),
        *_warning(partial, "a score under 1 is a fail, in {}. If less is enough, import again with --pass-at."),
        *_warning(overruled, "a person judged otherwise, and that stands, for {}. `hillclimb feedback` changes it."),
    ]
    return Plan(entries, [*blank, *unmatched], warnings)


def _joined(first: _Found, second: _Found) -> _Found:
    one, other = first.said, second.said
    if (one.outcome, one.score) != (other.outcome, other.score):
        what = "outcome" if one.outcome != other.outcome else "score"
        raise FieldError(f"{first.place} gives the same run another {what}", "Keep one row for each run.")
    reasons = dict.fromkeys(part for it in (one, other) if it.reason for part in it.reason.split("\n"))
    return first if one == other else first._replace(said=one._replace(reason="\n".join(reasons) or None))


def _record(found: _Found, at: str) -> Feedback:
    says = found.said
    record = Feedback(feedback.VERSION, found.run.id, at, says.outcome, judged_by=says.judge, score=says.score)
    # Findings and proposals quote `because` as a person's complaint.
    is_complaint = says.judge == PERSON and says.outcome != "pass"
    return replace(record, because=says.reason) if is_complaint else replace(record, reason=says.reason)


def _warning(places: Sequence[str], text: str) -> Iterator[str]:
    if places:
        yield f"{places[0]}: {text.format(count(len(places), 'row'))}"


def _together(errors: Sequence[InputError]) -> InputError:
    first, *others = errors[:_MOST_SHOWN]
    more = f"{count(len(errors), 'row')} cannot be read in all. " * (len(errors) > _MOST_SHOWN)
    return InputError(
        first.place, first.problem, "\n".join([first.fix, *map(str, others), f"{more}Nothing was stored."])
    )
