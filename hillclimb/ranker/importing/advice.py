"""What stands between an import and a useful pass."""

from collections.abc import Iterator

from hillclimb.config import PATH
from hillclimb.ranker.importing.intake import Intake
from hillclimb.text import count
from hillclimb.traces.imports.labels import fold
from hillclimb.traces.items import Traces


def advice(intake: Intake, before: Traces) -> list[str]:
    """Worked out from the entries and not from the files, so that a dry run says the same."""
    return [*_on_readiness(intake, before), *_on_labels(intake)] if intake.stored else []


def _on_readiness(intake: Intake, before: Traces) -> Iterator[str]:
    config, stored = intake.config, intake.stored
    where = f"under `{config.name}` in {PATH}"
    judged = {id: item.human is not None for id, item in intake.known.items()}
    judged |= {entry.id: entry.human is not None or judged.get(entry.id, False) for entry in stored}
    overrides = {item.id for item in before.items if item.overridden}
    overrides |= {entry.id for entry in stored if entry.human and fold(entry.human) != fold(entry.bucket or "")}
    days = {entry.run for entry in stored if entry.run} - {item.fields.get("run") for item in before.items}
    runs = before.runs + (len(days) if any(entry.run for entry in stored) else len(intake.summary.files))

    if runs < config.ready.runs:
        yield (
            f"The traces make {count(runs, 'run')}, and a pass waits for {config.ready.runs}. "
            f"To start now, set `ready: {{runs: {runs}}}` {where}."
        )
    if len(overrides) < config.ready.overrides:
        yield (
            f"A pass waits for {count(config.ready.overrides, 'item')} that a person sorted differently from the loop, "
            f"and has {len(overrides):,}. Label more and import again, or run `hillclimb override`."
        )
    if config.unreviewed == "stays" and (unjudged := len(judged) - sum(judged.values())):
        yield (
            f"{unjudged:,} of {count(len(judged), 'item')} {'has' if unjudged == 1 else 'have'} no verdict, and a rule "
            f"that moves one counts as wrong. For a backlog, set `unreviewed: ignore` {where}."
        )


def _on_labels(intake: Intake) -> Iterator[str]:
    """Why there may be fewer verdicts than a person expects."""
    stored = intake.stored
    if unvouched := sum(not entry.human and bool(intake.labels.buckets(entry.labels)) for entry in stored):
        yield (
            f"On {count(unvouched, 'issue')} the label is no verdict, as it came from a bot or with the issue itself, "
            "like a template's. `hillclimb review` lets you judge them."
        )
    if len(stored) == len(intake.archive.entries):  # a later import is too small to tell a rare label from a slip
        seen = {fold(name) for entry in stored for name in (*entry.labels, entry.bucket or "")}
        if unseen := [name for names in intake.config.labels.values() for name in names if fold(name) not in seen]:
            yield f"No item is labelled {' or '.join(f'`{name}`' for name in unseen)}. Check `labels` in {PATH}."
