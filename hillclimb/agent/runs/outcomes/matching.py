"""Find the run that a row is about."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import takewhile

from hillclimb.agent.runs.outcomes.table import Row, Table
from hillclimb.agent.runs.run import Run
from hillclimb.text import count
from hillclimb.text.escape import one_line
from hillclimb.traces.fields import FieldError, listed

_SHORTEST_START = 4  # a column that only numbers the rows begins many ids
_HASH = re.compile(r"[0-9a-f]{7,}")
_IMPORT_FIRST = "Correct it, import that run first, or leave such rows out with --skip-unmatched."


class UnmatchedError(FieldError):
    """The loop has no such run."""


class Runs:
    def __init__(self, runs: Sequence[Run]) -> None:
        self._by_id = {run.id: run for run in runs}
        self._ids = sorted(self._by_id)
        self._by_task: dict[str, list[Run]] = {}
        for run in runs:
            if run.task:
                self._by_task.setdefault(run.task, []).append(run)

    def fitted(self, table: Table) -> Table:
        """A column such as `id` or `run` that names no run at all may number the rows, name a batch or hold tasks."""
        names = {name for row in table.rows for name in row.cells.get("run", ())}
        if not names or any(map(self._named, names)):
            return table
        columns = {field: heading for field, heading in table.columns.items() if field != "run"}
        rows = [Row(row.place, {field: row.cells[field] for field in columns}) for row in table.rows]
        is_bare = table.columns["run"].casefold() == "id"
        # Ids of their own, one a row, are runs that the loop lacks: other runs of the same tasks must not stand in.
        if "task" in columns and (len(names) == 1 < len(rows) or (is_bare and all(map(str.isdecimal, names)))):
            return Table(table.path, columns, rows)
        if "task" not in columns and is_bare and not names.isdisjoint(self._by_task):
            rows = [Row(row.place, {**row.cells, "task": row.cells["run"], "run": ()}) for row in table.rows]
            return Table(table.path, {"task": table.columns["run"]} | columns, rows)
        return table

    def of(self, row: Row) -> Run:
        name, task = row.cell("run"), row.cell("task")
        if not name and not task:
            raise UnmatchedError("the row names no run", "Name one, or leave such rows out with --skip-unmatched.")
        if not name:
            return self._of_task(task, row.cell("trial"))
        found = self._named(name)
        if not found:
            raise UnmatchedError(f"no run has the id `{one_line(name, 80)}`", _IMPORT_FIRST)
        if len(found) > 1:
            problem = f"the ids of {count(len(found), 'run')} begin with `{one_line(name, 80)}`"
            raise FieldError(problem, f"Write more of it: {listed(run.id for run in found[:3])}.")
        if found[0].task and task in self._by_task and task != found[0].task:
            problem = (
                f"`{one_line(name, 80)}` is a run of `{one_line(found[0].task, 60)}`, not of `{one_line(task, 60)}`"
            )
            raise FieldError(problem, "Correct the row, or leave one column out with --column task= or --column run=.")
        return found[0]

    def _named(self, name: str) -> list[Run]:
        if run := self._by_id.get(name) or self._by_id.get(_whole(name)):
            return [run]
        if len(name) < _SHORTEST_START:
            return []
        later = (self._ids[place] for place in range(bisect_left(self._ids, name), len(self._ids)))
        begun = takewhile(lambda id: id.startswith(name), later)
        return [self._by_id[id] for id in begun if not _cuts_a_number(id, len(name))]

    def _of_task(self, task: str, trial: str) -> Run:
        runs, name = self._by_task.get(task) or self._by_task.get(_whole(task), []), one_line(task, 80)
        if not runs:
            raise UnmatchedError(f"no run has the task `{name}`", _IMPORT_FIRST)
        trials = [run.trial for run in runs if run.trial is not None]
        if trial and trials:
            runs = [run for run in runs if run.trial is not None and _whole(run.trial) == _whole(trial)]
            if not runs:
                problem = f"the task `{name}` has no trial `{one_line(trial, 40)}`, only {listed(sorted(set(trials)))}"
                raise UnmatchedError(problem, _IMPORT_FIRST)
        if len(runs) > 1:
            can_tell = not trial and len(set(trials)) == len(runs)
            fix = f"Say which in a {'`trial` or ' * can_tell}`run` column. `hillclimb runs` lists them."
            raise FieldError(f"{count(len(runs), 'run')} of the task `{name}` fit this row", fix)
        return runs[0]


def _whole(name: str) -> str:
    """A table with gaps writes 7 as 7.0."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", name)


def _cuts_a_number(id: str, at: int) -> bool:
    """`build-1` is another run than `build-17`, and no short form of it."""
    word = next((found[0] for found in re.finditer(r"[^\W_]+", id) if found.start() < at < found.end()), "")
    return id[at - 1 : at + 1].isdecimal() and not (_HASH.fullmatch(word) and not id.isdecimal())
