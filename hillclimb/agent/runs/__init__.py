"""Read agent runs from the files that people already have. `formats` has one module for each tool's format."""

import re
from collections.abc import Iterable

from hillclimb.agent.runs import formats, identity
from hillclimb.agent.runs.run import Call, Run, Step
from hillclimb.agent.runs.shared.values import UUID
from hillclimb.services.git.files import is_data

__all__ = ["Call", "Run", "Step", "may_hold_runs", "read"]

_WORKFLOW_FILE = re.compile(rf"{UUID.pattern}/(?:workflows/|subagents/.*journal\.jsonl$)")


def read(files: Iterable[tuple[str, bytes]]) -> list[Run]:
    """Every run in these files, once, each with an id of its own."""
    return identity.settle([run for path, data in files for run in formats.read_file(path, data)])


def may_hold_runs(path: str) -> bool:
    """False for notes beside the traces, and for what Claude Code keeps in a session's folder."""
    is_aside = path.lower().endswith((".md", ".meta.json")) or "tool-results" in path.split("/")[:-1]
    return is_data(path) and not is_aside and not _WORKFLOW_FILE.search(path)
