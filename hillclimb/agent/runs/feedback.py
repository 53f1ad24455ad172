"""People's feedback on runs: one small file each, so that two people's never conflict."""

from collections.abc import Iterable
from datetime import UTC, datetime

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hillclimb.agent.runs import Run, run
from hillclimb.agent.runs.run import Outcome
from hillclimb.config import AgentConfig
from hillclimb.errors import InputError
from hillclimb.services.git.files import WorkTree
from hillclimb.text.escape import one_line
from hillclimb.text.redaction import redact_value
from hillclimb.traces import documents
from hillclimb.types import digest, now, timestamp

_VERSION = 1


class Feedback(Struct, frozen=True, omit_defaults=True):
    v: int
    run: str
    at: str
    outcome: Outcome | None = None
    because: str | None = None
    task: str | None = None  # the eval task that was made from the run


def folder(loop: str) -> str:
    return f".hillclimb/{loop}/feedback"


def new_file(
    loop: str, run: str, at: datetime, *, outcome: Outcome | None, because: str | None, task: str | None
) -> tuple[str, bytes]:
    """The path and content. The name is its time and hash: an id is outside text and supplies no path."""
    record = Feedback(_VERSION, run, timestamp(at), outcome, because, task)
    name = f"{at.astimezone(UTC):%Y%m%dT%H%M%SZ}-{digest(record)[:12]}.json"
    return f"{folder(loop)}/{name}", msgspec.json.format(msgspec.json.encode(record)) + b"\n"


def read(files: Iterable[tuple[str, bytes]]) -> list[tuple[str, Feedback]]:
    """Each with its path, oldest first."""
    found = []
    for path, data in files:
        for document in documents.parse(path, data):
            if isinstance(document.value, dict) and document.value.get("v", _VERSION) != _VERSION:
                raise InputError(path, "this feedback is in another format", "Upgrade hillclimb.")
            try:
                found.append((path, msgspec.convert(document.value, Feedback)))
            except msgspec.ValidationError as error:
                fix = "Delete it, and record it again with `hillclimb feedback`."
                raise InputError(document.place(path), f"this is not a feedback file ({error})", fix) from None
    return sorted(found, key=lambda pair: (pair[1].at, pair[0]))


def apply(feedback: Iterable[tuple[str, Feedback]], runs: list[run.Run]) -> tuple[list[run.Run], list[str]]:
    """The runs as people judge them, and a warning for each file that is about none of them."""
    by_id, warnings = {run.id: run for run in runs}, []
    for path, said in feedback:
        if (run := by_id.get(said.run)) is None:
            name = one_line(said.run, 60)
            warnings.append(
                f"{path}: feedback on `{name}`, which is in no trace. Commit its trace, or delete this file."
            )
            continue
        overruled = said.outcome is not None and said.outcome != run.outcome
        by_id[run.id] = replace(
            run,
            outcome=said.outcome or run.outcome,
            score=None if overruled else run.score,
            judged_by="person" if said.outcome else run.judged_by,
            complaints=tuple(dict.fromkeys(filter(None, (*run.complaints, said.because)))),
            task=said.task or run.task,
        )
    return list(by_id.values()), warnings


def record_feedback(
    config: AgentConfig,
    files: WorkTree,
    run: Run,
    *,
    outcome: Outcome | None = None,
    because: str | None = None,
    task: str | None = None,
) -> str:
    path, data = new_file(config.name, run.id, now(), outcome=outcome, because=redact_value(because), task=task)
    files.create(path, data)
    return path
