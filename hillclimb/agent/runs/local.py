"""Find this person's own Claude Code and Codex sessions for a repository."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import Struct

from hillclimb.agent.runs import Run, formats, identity, refs, sources
from hillclimb.errors import InputError
from hillclimb.services.git.files import read_file
from hillclimb.services.git.repo import Repo

_FIRST_LINES = 50
_LONGEST_NAME = 200  # Claude Code cuts a folder's name here, and adds a hash


class _Payload(Struct, frozen=True):
    cwd: str | None = None


class _Line(Struct):
    cwd: str | None = None
    payload: _Payload = _Payload()


def folders() -> tuple[Path, Path]:
    """Claude Code's and Codex's."""
    claude, codex = os.environ.get("CLAUDE_CONFIG_DIR"), os.environ.get("CODEX_HOME")
    return Path(claude or Path.home() / ".claude") / "projects", Path(codex or Path.home() / ".codex")


def read(repo: Repo) -> tuple[list[Run], list[str]]:
    """The runs that began in any checkout of the repository, and a warning if some could not be read."""
    roots = [path.resolve() for path in (repo.root, *repo.work_trees())]
    runs, errors = list[Run](), list[InputError]()
    for path in sources.expand([*_of_claude(roots), *_of_codex(roots)], with_subagents=True):
        try:
            data = sources.whole_lines(str(path), read_file(path, str(path)))
            runs += formats.read_file(str(path), data) if data.strip() else []
        except InputError as error:
            errors.append(error)
    return identity.settle(runs), refs.unreadable(errors)


def _of_claude(roots: Sequence[Path]) -> Iterator[Path]:
    """A project's folder is named after its path, which a neighbour such as `repo-2` can begin with too."""
    names = tuple(re.sub("[^A-Za-z0-9]", "-", str(root))[:_LONGEST_NAME] for root in roots)
    for folder in sorted(folders()[0].glob("*")):
        for path in sorted(folder.glob("*.jsonl")) if folder.name.startswith(names) else ():
            if folder.name in names if (began := _began_in(path)) is None else _is_within(began, roots):
                yield path


def _of_codex(roots: Sequence[Path]) -> Iterator[Path]:
    for folder in ("sessions", "archived_sessions"):
        for path in sorted((folders()[1] / folder).rglob("rollout-*.jsonl")):
            if (began := _began_in(path)) and _is_within(began, roots):
                yield path


def _is_within(folder: Path, roots: Sequence[Path]) -> bool:
    """Not within a submodule or another repository that lies there."""
    folder = folder.resolve()
    return next((it for it in (folder, *folder.parents) if it in roots or os.path.lexists(it / ".git")), None) in roots


def _began_in(path: Path) -> Path | None:
    try:
        with path.open("rb") as file:
            return next(filter(None, map(_folder_of, islice(file, _FIRST_LINES))), None)
    except OSError:
        return None


def _folder_of(text: bytes) -> Path | None:
    try:
        line = msgspec.json.decode(text, type=_Line)
    except (ValueError, RecursionError):
        return None
    return Path(folder) if (folder := line.cwd or line.payload.cwd) and "\0" not in folder else None
