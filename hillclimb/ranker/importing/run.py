"""Carry out an import, of issues or of spreadsheets, from the command's options."""

import logging
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

from hillclimb.errors import AbortError, InputError, suggest
from hillclimb.ranker.importing import sheet
from hillclimb.ranker.importing.github import IssueImport
from hillclimb.ranker.importing.sheet import DateOrder, Rows
from hillclimb.ranker.importing.store import ImportedItem, Intake
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.services.forge import ForgeError
from hillclimb.services.git.files import WorkTree
from hillclimb.services.git.remote import origin_url
from hillclimb.services.git.repo import Repo
from hillclimb.services.github import Address, GitHub
from hillclimb.text import count
from hillclimb.text.escape import one_line
from hillclimb.traces.dates import DateError, Dates

_progress = logging.getLogger("hillclimb.progress")


class ImportStoppedError(AbortError):
    """An import ended early. `intake` has what it stored until then."""

    def __init__(self, cause: str, intake: Intake) -> None:
        super().__init__(f"{cause} Run the same command again to go on from what is stored.")
        self.intake = intake


def import_issues(repo: Repo, space: RankerWorkspace, files: WorkTree, since: str | None, *, dry_run: bool) -> Intake:
    start = _moment(since) if since else None
    forge = GitHub(Address.of(origin_url(repo), token_must="read issues"))
    intake = Intake(space, files, dry_run=dry_run)
    try:
        IssueImport(intake, forge).run(start)
    except ForgeError as error:
        hint = f" The token must be able to read the issues of {forge.name}." if error.problem == "access" else ""
        raise ImportStoppedError(f"{error}{hint}", intake) from None
    except KeyboardInterrupt:
        raise ImportStoppedError("Interrupted.", intake) from None
    return intake


def import_sheets(
    space: RankerWorkspace,
    files: WorkTree,
    sheets: Iterable[tuple[str, bytes]],
    columns: Sequence[str],
    date_order: DateOrder | None,
    *,
    dry_run: bool,
    on_read: Callable[[str, dict[str, str], list[str]], None],
) -> Intake:
    """`on_read` gets each file's name, the column that each field was read from, and its warnings."""
    named = dict(map(_column, columns))
    entries: dict[str, ImportedItem] = {}
    for name, data in sheets:
        table = sheet.read(name, data, named)
        rows = Rows(name, table, space.config, date_order)
        found = rows.entries()
        clashes = [entry.id for entry in found if entries.get(entry.id, entry) != entry]
        on_read(name, table.columns, [*rows.warnings, *([_clash(name, clashes)] if clashes else [])])
        entries |= {entry.id: entry for entry in found}
    intake = Intake(space, files, dry_run=dry_run)
    for number, entry in enumerate(entries.values(), 1):
        intake.take(entry)
        if number % 1000 == 0:
            _progress.info("looking for secrets: %s of %s", f"{number:,}", count(len(entries), "row"))
    if intake.waiting:
        intake.store()
    return intake


def _clash(path: str, ids: Sequence[str]) -> str:
    return (
        f"{path}: an earlier file has the id {one_line(ids[0], 60)} too, and the last one counts "
        f"({count(len(ids), 'such row')}). If the ids only number the rows, leave them out with --column id=."
    )


def _moment(text: str) -> datetime:
    try:
        return datetime.fromisoformat(Dates()[text])
    except DateError as error:
        raise InputError("--since", f"{one_line(text, 60)} is {error}", "Write it as 2026-06-17.") from None


def _column(option: str) -> tuple[str, str]:
    field, equals, name = option.partition("=")
    if not equals:
        fix = "Write FIELD=NAME, as in --column text=Description."
        raise InputError("--column", f"`{one_line(option, 60)}` has no `=`", fix)
    if field not in sheet.USUAL:
        raise InputError("--column", f"an item has no field `{field}`", suggest(field, sheet.USUAL))
    return field, name
