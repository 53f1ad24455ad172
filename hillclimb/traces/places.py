"""Where a new trace goes, for either kind of loop."""

from hillclimb.config import LoopConfig
from hillclimb.errors import InputError
from hillclimb.text import globs


def trace_path(config: LoopConfig, name: str) -> str:
    """A path with this name in it that the loop will read."""
    for pattern in config.traces:
        folder, _, last = pattern.replace("**/", "").rpartition("/")
        if "*" in last:
            file = f"{name}.json" if last in ("*", "**") else last.replace("*", name, 1).replace("*", "")
            path = f"{folder.replace('*', 'recorded')}/{file}".lstrip("/")
        else:
            path = f"{pattern}/{name}.json"
        if globs.matches(path, config.traces) and ("*" in last or "." not in last):
            return path
    fix = f"Add a pattern such as traces/{config.name}/*.json to it."
    raise InputError(config.place("traces"), "no pattern in `traces` would match a new file", fix)
