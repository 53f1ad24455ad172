"""Share runs through the branch `hillclimb-traces`: where they go on it, and whether this person has agreed."""

import os
import sys
from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path

from hillclimb.agent.runs import Run, identity, may_hold_runs, read
from hillclimb.agent.runs.branch import TracesBranch
from hillclimb.agent.runs.formats import native
from hillclimb.agent.runs.importing import Store, file_name
from hillclimb.errors import InputError
from hillclimb.services import process
from hillclimb.services.git.files import Tree
from hillclimb.services.git.repo import Repo
from hillclimb.types import now, timestamp

SWITCH = "hillclimb.push"
DETACHED = "HILLCLIMB_DETACHED"
_SHARED_SETTINGS = ".claude/settings.json"


def store_on(branch: TracesBranch, loop: str, *, is_lean: bool) -> Store:
    def runs() -> list[Run]:
        paths = (path for path in branch.paths() if path.startswith(f"{loop}/"))
        return [run for path in paths for run in _readable(path, branch.read(path) or b"")]

    return Store(partial(_path, loop), partial(_if_readable, branch), runs, is_lean)


def merged(path: str, theirs: bytes, ours: bytes) -> dict[str, bytes]:
    """Two people stored a run of one id. It is the longer of the two, or if they are unrelated, both."""
    (run,) = read([(path, ours)])
    if not (earlier := _readable(path, theirs)):
        return {path: ours}
    if whole := identity.updated(earlier[0], run):
        return {path: native.dump(whole)}
    run = identity.told_apart(run)
    return {_path(path.partition("/")[0], file_name(run)): native.dump(run)}


def older_than(days: int, loop: str, tree: Tree) -> list[str]:
    """A run with no date is kept."""
    limit = timestamp(now() - timedelta(days=days))
    paths = [path for path in tree.glob([loop]) if may_hold_runs(path) and tree.entries[path].mode.startswith("100")]
    dates = ((path, [run.at for run in _readable(path, data)]) for path, data in tree.read_all(paths))
    return [path for path, found in dates if found and all(at and at < limit for at in found)]


def may_hook_push(repo: Repo) -> bool:
    """A hook in the team's settings runs for people who never chose it, so there each must switch pushing on."""
    if (chosen := repo.setting(SWITCH)) is not None:
        return chosen
    shared = repo.root / _SHARED_SETTINGS
    if shared.is_file() and b"--push" in shared.read_bytes():
        return False
    # The command may be in the settings of a subfolder, or in a script that the settings name.
    found = repo.call("grep", "-I", "-l", "-z", "-F", "-e", "--hook", "--and", "-e", "--push").stdout
    return all(path.endswith(b".md") for path in found.split(b"\0")[:-1])


def hook_log(repo: Repo) -> Path:
    return repo.git_dir / "hillclimb" / "hook.log"


def go_on_in_background(repo: Repo, arguments: Sequence[str], event: bytes) -> None:
    """So that the agent does not wait for the network."""
    command = [sys.executable, "-P", "-m", "hillclimb", "import", *arguments]
    process.start_detached(command, stdin=event, env={**os.environ, DETACHED: "1"}, log=hook_log(repo))


def _path(loop: str, name: str) -> str:
    """Folders by two digits keep each of git's trees small."""
    return f"{loop}/{name[-2:]}/{name}.json"


def _if_readable(branch: TracesBranch, path: str) -> bytes | None:
    """A damaged copy is written over."""
    data = branch.read(path)
    return data if data and _readable(path, data) else None


def _readable(path: str, data: bytes) -> list[Run]:
    try:
        return read([(path, data)])
    except InputError:
        return []
