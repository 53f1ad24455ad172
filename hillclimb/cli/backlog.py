"""The ranker loop's half of `import`. It is loaded only when that command runs."""

import logging
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import click
import msgspec

from hillclimb.cli import context
from hillclimb.cli.output import emit, note, say, warn
from hillclimb.errors import AbortError, InputError, suggest
from hillclimb.ranker.importing import labels, sheet
from hillclimb.ranker.importing.github import IssueImport
from hillclimb.ranker.importing.sheet import DateOrder, Rows
from hillclimb.ranker.importing.store import ImportedItem, Intake, advice
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.services.forge import ForgeError
from hillclimb.services.git.remote import origin_url
from hillclimb.services.github import Address, GitHub
from hillclimb.text import count, name_some
from hillclimb.text.escape import one_line
from hillclimb.traces.dates import DateError, Dates

_progress = logging.getLogger("hillclimb.progress")


def import_issues(loop_name: str | None, since: str | None, *, dry_run: bool, as_json: bool) -> None:
    start = _moment(since) if since else None
    space, files = context.on_disk(loop_name)
    address = Address.of(origin_url(context.repo()), token_must="read issues")
    intake = Intake(space, files, dry_run=dry_run)
    try:
        IssueImport(intake, GitHub(address)).run(start)
    except (ForgeError, KeyboardInterrupt) as error:
        if intake.summary.files:
            _report(intake, space, dry_run=dry_run, as_json=as_json, is_complete=False)
        cause = str(error) or "Interrupted."
        if isinstance(error, ForgeError) and error.problem == "access":
            cause += f" The token must be able to read the issues of {address.slug}."
        raise AbortError(f"{cause} The same command goes on from what is stored.") from None
    _report(intake, space, dry_run=dry_run, as_json=as_json)


def import_sheets(
    paths: Sequence[Path],
    loop_name: str | None,
    columns: Sequence[str],
    date_order: DateOrder | None,
    *,
    dry_run: bool,
    as_json: bool,
) -> None:
    named = dict(map(_column, columns))
    space, files = context.on_disk(loop_name)
    entries: dict[str, ImportedItem] = {}
    for name, data in map(context.read_argument, paths):
        table = sheet.read(name, data, named)
        rows = Rows(name, table, space.config, date_order)
        found = rows.entries()
        note(one_line(f"{name}: " + ", ".join(f"{field} from `{column}`" for field, column in table.columns.items())))
        warn(rows.warnings)
        if clashes := [entry.id for entry in found if entries.get(entry.id, entry) != entry]:
            warn([_clash(name, clashes)])
        entries |= {entry.id: entry for entry in found}
    intake = Intake(space, files, dry_run=dry_run)
    for number, entry in enumerate(entries.values(), 1):
        intake.take(entry)
        if number % 1000 == 0:
            _progress.info("Redacted %s of %s", f"{number:,}", count(len(entries), "row"))
    if intake.waiting:
        intake.store()
    _report(intake, space, dry_run=dry_run, as_json=as_json)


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
        raise click.UsageError("--column takes FIELD=NAME, as in --column text=Description.")
    if field not in sheet.USUAL:
        raise InputError("--column", f"an item has no field `{field}`", suggest(field, sheet.USUAL))
    return field, name


def _report(intake: Intake, space: RankerWorkspace, *, dry_run: bool, as_json: bool, is_complete: bool = True) -> None:
    summary, steps = intake.summary, advice(intake, space.traces) if is_complete else []
    if as_json:
        about = {"loop": intake.config.name, "complete": is_complete, "advice": steps}
        emit(about | msgspec.structs.asdict(summary) | ({"items": intake.stored} if dry_run else {}))
        return
    skipped = f"; {count(summary.pull_requests, 'pull request')} skipped" if summary.pull_requests else ""
    say(f"{intake.config.name}: {summary.new:,} new, {summary.changed:,} changed{skipped}")
    if intake.stored:
        say(f"  verdicts: {labels.with_counts(summary.verdicts)}")
    for heading, seen in (("labels with no bucket", summary.unmapped), ("removed", summary.removed)):
        if seen:
            say(f"  {heading}: {labels.with_counts(seen)}")
    if not summary.files:
        note("Nothing is new.")
    elif dry_run:
        note(f"Would write {count(len(summary.files), 'file')}. Nothing was written.")
    elif not intake.stored:
        note(f"Nothing is new. Commit {summary.files[0]}, which saves the next import from reading all this again.")
    else:
        note(f"{name_some(summary.files)} for you to commit. Redaction can miss a secret, so read what you commit.")
    for step in steps:
        note(step)
