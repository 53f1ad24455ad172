"""Find an agent's runs, by trying a sample of each folder with the reader that a pass uses."""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from hillclimb import globs
from hillclimb.adopt import patterns
from hillclimb.adopt.listing import Listing
from hillclimb.errors import InputError
from hillclimb.traces import documents
from hillclimb.traces import runs as run_files
from hillclimb.traces.runs import native

_LINES = (".jsonl", ".ndjson")
_TELLING_FOLDER = re.compile("trace|log|run|session|traj|transcript|rollout", re.IGNORECASE)
_MOST_FOLDERS = 200
_SAMPLE = 12  # files of one folder
_HEAD = 2**19  # bytes of a log, which shows its format long before it ends


class Runs(Struct, frozen=True):
    patterns: tuple[str, ...]
    paths: tuple[str, ...]
    is_raw: bool  # as the agent wrote them, so nothing has redacted them


def find(listing: Listing) -> list[Runs]:
    paths = filter(run_files.may_hold_runs, listing.ending_in(".json", ".traj", *_LINES))
    groups = patterns.by_folder(paths)
    likeliest = sorted(groups, key=lambda key: not _TELLING_FOLDER.search(key[0]))[:_MOST_FOLDERS]
    found = (_in_folder(listing, folder, suffix, groups[folder, suffix]) for folder, suffix in likeliest)
    return [runs for runs in found if runs]


def at(listing: Listing, chosen: Sequence[str]) -> Runs | None:
    """None if the patterns match files, but no run."""
    paths = list(filter(run_files.may_hold_runs, listing.files.glob(chosen)))
    kinds = {_kind(listing, path) for path in patterns.sample(paths, _SAMPLE)}
    return None if kinds == {None} else Runs(tuple(chosen), tuple(paths), "raw" in kinds)


def _in_folder(listing: Listing, folder: str, suffix: str, paths: Sequence[str]) -> Runs | None:
    kinds = {path: _kind(listing, path) for path in patterns.sample(paths, _SAMPLE)}
    fitting = [path for path, kind in kinds.items() if kind]
    if not fitting:
        return None
    # One file of another kind would stop a pass, and the root sooner or later holds a tool's settings.
    others = kinds.keys() - fitting
    chosen = [f"{folder}/*{suffix}"] if folder and not others else patterns.named_like(folder, fitting)
    if globs.select(others, chosen):
        chosen = [globs.literal(path) for path in fitting]
    return Runs(tuple(chosen), tuple(globs.select(paths, chosen)), "raw" in kinds.values())


def _kind(listing: Listing, path: str) -> Literal["raw", "native"] | None:
    data = listing.head(path, _HEAD) if path.endswith(_LINES) else listing.peek(path)
    try:
        found = run_files.read([(path, data)])
    except InputError:
        return None
    # Any list of objects with a `role` reads as messages, so an agent must have done something.
    if not any(step.role in ("assistant", "tool") for run in found for step in run.steps):
        return None
    return "native" if native.recognises([document.value for document in documents.parse(path, data)]) else "raw"
