"""What stands between an import and a useful pass."""

from hillclimb.config import PATH
from hillclimb.ranker.importing.intake import Intake
from hillclimb.text import count
from hillclimb.traces.imports.labels import fold
from hillclimb.traces.items import Traces


def advice(intake: Intake, before: Traces) -> list[str]:
    """Worked out from the entries and not from the files, so that a dry run says the same."""
    config, stored = intake.config, intake.stored
    if not stored:
        return []
    where = f"under `{config.name}` in {PATH}"
    judged = {id: item.human is not None for id, item in intake.known.items()}
    judged |= {entry.id: entry.human is not None or judged.get(entry.id, False) for entry in stored}
    overrides = {item.id for item in before.items if item.overridden}
    overrides |= {entry.id for entry in stored if entry.human and fold(entry.human) != fold(entry.bucket or "")}
    days = {entry.run for entry in stored if entry.run} - {item.fields.get("run") for item in before.items}
    runs = before.runs + (len(days) if any(entry.run for entry in stored) else len(intake.summary.files))

    found = []
    if runs < config.ready.runs:
        found.append(
            f"The traces make {count(runs, 'run')}, and a pass waits for {config.ready.runs}. "
            f"To start now, set `ready: {{runs: {runs}}}` {where}."
        )
    if len(overrides) < config.ready.overrides:
        found.append(
            f"A pass waits for {count(config.ready.overrides, 'item')} that a person sorted differently from the loop, "
            f"and has {len(overrides):,}. Label more and import again, or run `hillclimb override`."
        )
    if config.unreviewed == "stays" and (unjudged := len(judged) - sum(judged.values())):
        found.append(
            f"{unjudged:,} of {count(len(judged), 'item')} {'has' if unjudged == 1 else 'have'} no verdict, and a rule "
            f"that moves one counts as wrong. For a backlog, set `unreviewed: ignore` {where}."
        )
    return found
