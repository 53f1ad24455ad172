"""Read agent runs from the files that people already have.

run        the shape that every trace is read into
formats/   one module for each other tool's format
native     hillclimb's own format, which is also written
shared/    what several formats need
identity   gives each run an id of its own, once `merging` has joined parts and dropped copies
sources    finds the files that a command names
compact    redacts and clips a run for storing
feedback   people's verdicts on runs
"""

from collections.abc import Iterable

from hillclimb.services.files import is_data
from hillclimb.traces.runs import formats, identity
from hillclimb.traces.runs.run import Call, Run, Step

__all__ = ["Call", "Run", "Step", "may_hold_runs", "read"]


def read(files: Iterable[tuple[str, bytes]]) -> list[Run]:
    """Every run in these files, once, each with an id of its own."""
    return identity.settle([run for path, data in files for run in formats.read_file(path, data)])


def may_hold_runs(path: str) -> bool:
    """False for notes beside the traces, and for what Claude Code keeps beside a session's files."""
    is_aside = path.lower().endswith((".md", ".meta.json")) or "tool-results" in path.split("/")[:-1]
    return is_data(path) and not is_aside
