"""Feedback on runs: a new file for each verdict or import, so that two people's never conflict."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hillclimb.agent.runs import Run, run
from hillclimb.agent.runs.run import Outcome
from hillclimb.config import AgentConfig
from hillclimb.errors import InputError
from hillclimb.services.git.files import Files, WorkTree, is_data
from hillclimb.text import count
from hillclimb.text.escape import one_line
from hillclimb.text.redaction import redact_value
from hillclimb.traces import documents
from hillclimb.traces.decisions import after_earlier
from hillclimb.types import digest, timestamp

VERSION = 1
PERSON = "person"


class Feedback(Struct, frozen=True, omit_defaults=True):
    v: int
    run: str
    at: str
    outcome: Outcome | None = None
    because: str | None = None  # a person's complaint
    task: str | None = None  # the eval task that was made from the run
    # Only imported outcomes have the rest.
    judged_by: str | None = None
    score: float | None = None
    reason: str | None = None  # one that is no person's complaint, such as a test's message

    @property
    def judge(self) -> str:
        return self.judged_by or PERSON


def folder(loop: str) -> str:
    return f".hillclimb/{loop}/feedback"


def new_file(
    loop: str, run: str, at: datetime, *, outcome: Outcome | None, because: str | None, task: str | None
) -> tuple[str, bytes]:
    """The path and content."""
    record = Feedback(VERSION, run, timestamp(at), outcome, because, task)
    return f"{_stem(loop, at, record)}.json", msgspec.json.format(msgspec.json.encode(record)) + b"\n"


def new_batch(loop: str, at: datetime, records: Sequence[Feedback]) -> tuple[str, bytes]:
    """The same for many records, one to a line."""
    return f"{_stem(loop, at, records)}.jsonl", msgspec.json.Encoder().encode_lines(records)


def _stem(loop: str, at: datetime, content: object) -> str:
    """The name is its time and hash: an id is outside text and supplies no path."""
    return f"{folder(loop)}/{at.astimezone(UTC):%Y%m%dT%H%M%SZ}-{digest(content)[:12]}"


def stored(files: Files, config: AgentConfig) -> list[tuple[str, Feedback]]:
    return read(files.read_all([path for path in files.glob(list(map(folder, config.names))) if is_data(path)]))


def next_moment(files: Files, config: AgentConfig, runs: Iterable[Run]) -> datetime:
    """The time to give new feedback on these runs."""
    return after_earlier(files, list(map(folder, config.names)), "run", *(it.id for it in runs))


def read(files: Iterable[tuple[str, bytes]]) -> list[tuple[str, Feedback]]:
    """Each with its path, oldest first."""
    found = []
    for path, data in files:
        for document in documents.parse(path, data):
            if isinstance(document.value, dict) and document.value.get("v", VERSION) != VERSION:
                raise InputError(path, "this feedback is in another format", "Upgrade hillclimb.")
            try:
                found.append((path, msgspec.convert(document.value, Feedback)))
            except msgspec.ValidationError as error:
                fix = "Delete it, and record it again with `hillclimb feedback`."
                raise InputError(document.place(path), f"this is not a feedback file ({error})", fix) from None
    return sorted(found, key=lambda pair: (pair[1].at, pair[0]))


def apply(feedback: Iterable[tuple[str, Feedback]], runs: list[run.Run]) -> tuple[list[run.Run], list[str]]:
    """The runs as they are judged, and a warning for each file that is about other runs."""
    by_id = {run.id: run for run in runs}
    strays: dict[str, list[str]] = {}
    for path, said in feedback:
        if (run := by_id.get(said.run)) is None:
            strays.setdefault(path, []).append(said.run)
            continue
        if said.outcome and not gives_way(said, run):
            score = run.score if said.score is None and said.outcome == run.outcome else said.score
            run = replace(run, outcome=said.outcome, score=score, judged_by=said.judge)
        complaints = tuple(dict.fromkeys(filter(None, (*run.complaints, said.because))))
        by_id[run.id] = replace(run, complaints=complaints, task=said.task or run.task)
    return list(by_id.values()), [_stray(path, names) for path, names in strays.items()]


def gives_way(said: Feedback, run: Run) -> bool:
    """Only a person overrules a person."""
    return run.judged_by == PERSON and run.outcome is not None and said.judge != PERSON


def _stray(path: str, names: Sequence[str]) -> str:
    about = f"{path}: feedback on `{one_line(names[0], 60)}`"
    if len(names) > 1:
        others = count(len(names) - 1, "other run")
        return f"{about} and {others}, which are in no trace. Commit their traces, or delete their lines."
    what = "its line" if path.endswith(".jsonl") else "this file"
    return f"{about}, which is in no trace. Commit its trace, or delete {what}."


def record_feedback(
    config: AgentConfig,
    files: WorkTree,
    run: Run,
    *,
    outcome: Outcome | None = None,
    because: str | None = None,
    task: str | None = None,
) -> str:
    at = next_moment(files, config, [run])
    path, data = new_file(config.name, run.id, at, outcome=outcome, because=redact_value(because), task=task)
    files.create(path, data)
    return path
