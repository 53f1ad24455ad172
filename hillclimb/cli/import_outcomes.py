"""`import --outcomes`: a table of how runs ended, stored as feedback."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from hillclimb.agent.runs import feedback
from hillclimb.agent.runs.outcomes import table
from hillclimb.agent.runs.outcomes.matching import Runs
from hillclimb.agent.runs.outcomes.plan import Plan, plan
from hillclimb.agent.runs.outcomes.values import UNNAMED_JUDGE
from hillclimb.cli import context
from hillclimb.cli.output import emit, note, say, warn
from hillclimb.errors import InputError
from hillclimb.text import count
from hillclimb.text.escape import one_line
from hillclimb.types import timestamp


def import_outcomes(
    paths: Sequence[Path], loop_name: str | None, how: table.Reading, *, dry_run: bool, as_json: bool
) -> None:
    named = table.named_columns(how.columns)
    space, files = context.agent_on_disk(loop_name)
    files.repo.is_read_only = dry_run
    loop = space.config.name
    tables = [table.read(*context.read_argument(path), named, how.encoding) for path in paths]
    if not space.runs:
        raise InputError(space.config.place(), f"the loop {loop} has no run to give an outcome to", space.how_to_add)
    runs, at = Runs(space.runs), feedback.next_moment(files, space.config, space.runs)
    tables = tables if "run" in named else [runs.fitted(it) for it in tables]
    for it in tables:
        columns = ", ".join(f"{field} from `{heading}`" for field, heading in it.columns.items())
        note(one_line(f"{it.path}: {columns if it.rows else 'there are no rows.'}"))
    planned = plan(tables, runs, (said for _, said in feedback.stored(files, space.config)), how, timestamp(at))
    records = [entry.record for entry in planned.entries if entry.state != "unchanged"]
    path, data = feedback.new_batch(loop, at, records)
    if records and not dry_run:
        files.create(path, data)
    warn(planned.warnings)
    _report(loop, planned, records, path, dry_run=dry_run, as_json=as_json)


def _report(
    loop: str, planned: Plan, records: Sequence[feedback.Feedback], path: str, *, dry_run: bool, as_json: bool
) -> None:
    counted = Counter(entry.state for entry in planned.entries)
    states = {"new": counted["new"], "changed": counted["changed"], "unchanged": counted["unchanged"]}
    outcomes = {outcome: sum(it.outcome == outcome for it in records) for outcome in ("pass", "fail")}
    if as_json:
        summary = {"outcomes": outcomes, "skipped": planned.skipped, "files": [path] if records else []}
        emit({"loop": loop} | states | summary | ({"records": records} if dry_run else {}))
        return
    say(f"{loop}: " + ", ".join(f"{number:,} {state}" for state, number in states.items()))
    if not records:
        note("Nothing is new.")
        return
    say(f"  {outcomes['pass']:,} passed, {outcomes['fail']:,} failed")
    if dry_run:
        for it in records:
            score = "" if it.score is None else f" ({it.score:g})"
            reason = f": {why}" if (why := it.because or it.reason) else ""
            say("  " + one_line(f"{it.run}: {it.outcome or 'complaint'}{score}, by {it.judge}{reason}"))
        note(f"Would store {count(len(records), 'outcome')}. Nothing was written.")
    else:
        note(f"{path} is for you to commit. Redaction can miss a secret, so read what you commit.")
    if any(it.judge == UNNAMED_JUDGE for it in records):
        note("The file does not say who judged. Say so with --judged-by tests, or person, or agent for its own word.")
    elif any(it.reason and it.outcome == "fail" for it in records):
        note("Only a person's reasons become findings. If people gave these, import again with --judged-by person.")
