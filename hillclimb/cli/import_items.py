"""The ranker loop's half of `import`. It is loaded only when that command runs."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from hillclimb.cli import context
from hillclimb.cli.output import emit, note, say, warn
from hillclimb.ranker.importing import labels, run
from hillclimb.ranker.importing.store import Intake, advice
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.text import count, name_some
from hillclimb.text.escape import one_line


def import_issues(loop_name: str | None, since: str | None, *, dry_run: bool, as_json: bool) -> None:
    space, files = context.on_disk(loop_name)
    try:
        intake = run.import_issues(context.repo(), space, files, since, dry_run=dry_run)
    except run.ImportStoppedError as error:
        if error.intake.summary.files:
            _report(error.intake, space, dry_run=dry_run, as_json=as_json, is_complete=False)
        raise
    _report(intake, space, dry_run=dry_run, as_json=as_json)


def import_sheets(
    paths: Sequence[Path], loop_name: str | None, options: run.SheetOptions, *, dry_run: bool, as_json: bool
) -> None:
    space, files = context.on_disk(loop_name)
    sheets = map(context.read_argument, paths)
    intake = run.import_sheets(space, files, sheets, options, dry_run=dry_run, on_read=_report_sheet)
    _report(intake, space, dry_run=dry_run, as_json=as_json)


def _report_sheet(name: str, columns: dict[str, str], warnings: list[str]) -> None:
    note(one_line(f"{name}: " + ", ".join(f"{field} from `{column}`" for field, column in columns.items())))
    warn(warnings)


def _report(intake: Intake, space: RankerWorkspace, *, dry_run: bool, as_json: bool, is_complete: bool = True) -> None:
    summary, steps = intake.summary, advice(intake, space.traces) if is_complete else []
    if as_json:
        about = {"loop": intake.config.name, "complete": is_complete, "advice": steps}
        emit(
            about
            | msgspec.structs.asdict(summary)
            | ({"items": [it.record() for it in intake.stored]} if dry_run else {})
        )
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
