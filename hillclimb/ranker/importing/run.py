"""Carry out an import, of issues or of spreadsheets, from the command's options."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from msgspec import Struct

from hillclimb.config import RankerConfig
from hillclimb.errors import AbortError, InputError, suggest
from hillclimb.ranker.importing import row_ids
from hillclimb.ranker.importing.github import IssueImport
from hillclimb.ranker.importing.numbers import DecimalMark
from hillclimb.ranker.importing.rows import DateOrder, Rows
from hillclimb.ranker.importing.store import OWN_FIELDS, ImportedItem, Intake
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.services.forge import ForgeError
from hillclimb.services.git.files import WorkTree
from hillclimb.services.git.remote import origin_url
from hillclimb.services.git.repo import Repo
from hillclimb.services.github import Address, GitHub
from hillclimb.text import count
from hillclimb.text.escape import one_line
from hillclimb.traces import sheet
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


class SheetOptions(Struct, frozen=True):
    columns: Sequence[str] = ()  # each as FIELD=NAME
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    encoding: str | None = None


def import_sheets(
    space: RankerWorkspace,
    files: WorkTree,
    sheets: Iterable[tuple[str, bytes]],
    options: SheetOptions,
    *,
    dry_run: bool,
    on_read: Callable[[str, dict[str, str], list[str]], None],
) -> Intake:
    """`on_read` gets each file's name, the column that each field was read from, and its warnings."""
    named = _named_columns(space.config, options.columns)
    intake = Intake(space, files, dry_run=dry_run)
    entries: dict[str, ImportedItem] = {}
    for name, data in sheets:
        table = sheet.read(name, data, named, options.encoding)
        rows = Rows(name, table, space.config, options.date_order, options.decimal)
        found, earlier = rows.entries(), intake.archive.entries | entries
        identified = row_ids.identify(found, earlier)
        again = [entry for row, entry in zip(found, identified, strict=True) if not row.id and entry.id in earlier]
        doubts = [*_clashes(name, found, entries), *_doubts(name, again, earlier), *_copies(name, identified, intake)]
        on_read(name, table.columns, [*rows.warnings, *doubts])
        entries |= {entry.id: entry for entry in identified}
    for number, entry in enumerate(entries.values(), 1):
        intake.take(entry)
        if number % 1000 == 0:
            _progress.info("looking for secrets: %s of %s", f"{number:,}", count(len(entries), "row"))
    if intake.waiting:
        intake.store()
    return intake


def _clashes(path: str, rows: Sequence[ImportedItem], earlier: Mapping[str, ImportedItem]) -> Iterator[str]:
    if ids := [row.id for row in rows if earlier.get(row.id, row) != row]:
        yield (
            f"{path}: an earlier file has the id {one_line(ids[0], 60)} too, and the last one counts "
            f"({count(len(ids), 'such row')}). If the ids only number the rows, leave them out with --column id=."
        )


def _doubts(path: str, rows: Sequence[ImportedItem], earlier: Mapping[str, ImportedItem]) -> Iterator[str]:
    if changed := [(row.id, name) for row in rows if (name := row_ids.changed_field(row, earlier[row.id]))]:
        yield (
            f"{path}: a row has the date and text of the item {changed[0][0]} and another `{changed[0][1]}`, so it "
            f"updates that item ({count(len(changed), 'such row')}). If it is a row of its own, as from a second "
            "account, delete the trace that this import writes, and import both exports as one sheet."
        )


def _copies(path: str, rows: Sequence[ImportedItem], intake: Intake) -> Iterator[str]:
    """Other columns give the same rows other ids."""

    def content(row: ImportedItem) -> tuple[str | None, ...]:
        return row.at, *sorted(f"{row.title} {row.text}".split())

    ids, known = {row.id for row in rows}, intake.known
    stored = {content(it): id for id, it in intake.archive.entries.items() if id not in ids and id in known}
    twins = [stored[key] for row in rows if row.id not in known and (key := content(row)) in stored]
    if 2 * len(set(twins)) > len(set(map(content, rows))):
        yield (
            f"{path}: {count(len(twins), 'row')} with the date and words of an earlier item will count twice. If you "
            f"are importing this sheet again with other columns, delete {known[twins[0]].path}."
        )


def _moment(text: str) -> datetime:
    try:
        return datetime.fromisoformat(Dates()[text])
    except DateError as error:
        raise InputError("--since", f"{one_line(text, 60)} is {error}", "Write it as 2026-06-17.") from None


def _named_columns(config: RankerConfig, options: Sequence[str]) -> dict[str, str]:
    """Each further field that the loop uses is in the column of its name, unless an option says otherwise."""
    named = {name: name for name in (*config.fields, *config.passed) if name not in sheet.USUAL}
    known = [*sheet.USUAL, *named]
    for option in options:
        field, name = sheet.column_option(option, "text=Description")
        if field not in known:
            fix = f"{suggest(field, known)} To keep another column, list it in the loop's `fields`."
            raise InputError("--column", f"an item has no field `{field}`", fix)
        named[field] = name
    for field in sorted(OWN_FIELDS - sheet.USUAL.keys()):
        if named.get(field):
            fix = (
                f"Call it something else there and pass --column NAME={field}, or leave it out with --column {field}=."
            )
            raise InputError(config.place("fields"), f"`import` writes a field `{field}` of its own", fix)
    return named
