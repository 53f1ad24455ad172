"""The tree's paths as text for a model."""

import posixpath
from collections.abc import Sequence

from hillclimb.agent.findings.finding import grouped
from hillclimb.text import count
from hillclimb.text.escape import one_line
from hillclimb.text.redaction import redact


def render(paths: Sequence[str], room: int) -> str:
    """A line for each folder, in about `room` characters. Folders come before files, and shallow before deep."""
    files = grouped(posixpath.split(path) for path in paths)
    lines: dict[str, str] = {}
    for folder in sorted(files, key=lambda it: (it.count("/"), it)):
        line = f"{folder or '.'}/ ({count(len(files[folder]), 'file')}, not listed)"
        if (room := room - len(line) - 1) < 0:
            break
        lines[folder] = line
        if not folder and len(whole := f"./ {', '.join(files[folder])}") < room // 2:  # where the settings are
            lines[folder], room = whole, room - len(whole) + len(line)
    for folder, line in lines.items():
        whole = f"{folder or '.'}/ {', '.join(files[folder])}"
        if len(whole) - len(line) <= room:
            lines[folder], room = whole, room - len(whole) + len(line)
    left = [f"({count(len(files) - len(lines), 'more folder')}, not listed)"] if len(lines) < len(files) else []
    return redact("\n".join([*(one_line(lines[folder]) for folder in sorted(lines)), *left]))
