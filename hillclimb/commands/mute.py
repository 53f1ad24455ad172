"""`findings --mute` and `--unmute`."""

from typing import Any

from hillclimb.agent.findings import mutes
from hillclimb.agent.workspace import AgentWorkspace
from hillclimb.errors import InputError
from hillclimb.services.git.files import WorkTree
from hillclimb.text.escape import one_line

_LISTING = "`hillclimb findings --all` shows each finding's key, and which are muted."


def mute(space: AgentWorkspace, files: WorkTree, key: str, because: str) -> dict[str, Any]:
    loop = space.config.name
    summary = next((it.summary for it in space.find(space.runs) if it.key == key), None)
    if summary is None:
        raise InputError(f"--mute {one_line(key, 40)}", f"the loop {loop} has no finding with this key", _LISTING)
    path = mutes.record(files, space.config, key, is_muted=True, because=because, summary=summary)
    return {"loop": loop, "key": key, "muted": True, "path": path}


def unmute(space: AgentWorkspace, files: WorkTree, key: str) -> dict[str, Any]:
    """The finding itself may be gone."""
    loop = space.config.name
    if key not in space.muted:
        raise InputError(f"--unmute {one_line(key, 40)}", f"the loop {loop} has not muted this key", _LISTING)
    return {"loop": loop, "key": key, "muted": False, "path": mutes.record(files, space.config, key, is_muted=False)}
