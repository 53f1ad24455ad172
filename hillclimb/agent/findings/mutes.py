"""Findings that people have muted: one small file for each decision, so that two people's never conflict."""

from collections.abc import Sequence
from datetime import UTC

import msgspec
from msgspec import Struct

from hillclimb.config import AgentConfig
from hillclimb.errors import InputError
from hillclimb.services.git.files import Files, WorkTree, is_data
from hillclimb.text.redaction import redact
from hillclimb.traces import documents
from hillclimb.traces.decisions import after_earlier
from hillclimb.types import digest, timestamp

_VERSION = 1


class Mute(Struct, frozen=True, omit_defaults=True):
    v: int
    finding: str  # its key
    at: str
    muted: bool  # false takes an earlier one back
    because: str = ""
    summary: str = ""  # for whoever reviews the commit


def folder(loop: str) -> str:
    return f".hillclimb/{loop}/mutes"


def muted(files: Files, *names: str) -> dict[str, str]:
    """The reason, which may be "", for each muted finding's key. The latest decision wins."""
    latest = {it.finding: it for it in sorted(_read(files, names), key=lambda it: (it.at, it.muted, it.because))}
    return {key: it.because for key, it in latest.items() if it.muted}


def record(
    files: WorkTree, loop: AgentConfig, key: str, *, is_muted: bool, because: str = "", summary: str = ""
) -> str:
    """Returns the path of the new file."""
    at = after_earlier(files, list(map(folder, loop.names)), "finding", key)
    mute = Mute(_VERSION, key, timestamp(at), is_muted, redact(because), summary)
    path = f"{folder(loop.name)}/{at.astimezone(UTC):%Y%m%dT%H%M%SZ}-{digest(mute)[:12]}.json"
    files.create(path, msgspec.json.format(msgspec.json.encode(mute)) + b"\n")
    return path


def _read(files: Files, names: Sequence[str]) -> list[Mute]:
    found = []
    for path, data in files.read_all([path for path in files.glob(list(map(folder, names))) if is_data(path)]):
        for document in documents.parse(path, data):
            if isinstance(document.value, dict) and document.value.get("v", _VERSION) != _VERSION:
                raise InputError(path, "this mute is in another format", "Upgrade hillclimb.")
            try:
                found.append(msgspec.convert(document.value, Mute))
            except msgspec.ValidationError as error:
                fix = "Delete it, and record it again with `hillclimb findings --mute`."
                raise InputError(document.place(path), f"this is not a mute file ({error})", fix) from None
    return found
