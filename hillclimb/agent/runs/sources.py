"""Find the files that a person or a hook means, outside any loop."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from hillclimb.agent.runs import may_hold_runs
from hillclimb.errors import InputError
from hillclimb.services.git.files import read_file
from hillclimb.traces import documents


def expand(paths: Iterable[Path], *, with_subagents: bool = False) -> list[Path]:
    """Each file once, with folders opened."""
    found: list[Path] = []
    for path in paths:
        if path.is_dir():
            if not (inside := list(_files_in(path))):
                raise InputError(str(path), "the folder holds no trace", "Name a file, or a folder with some in it.")
            found += inside
        else:
            found += [path, *(_subagents(path) if with_subagents else ())]
    return list(dict.fromkeys(found))


def named_by_hook(data: bytes) -> list[tuple[str, bytes]]:
    """The session in a Claude Code hook's input."""
    event = documents.parse("stdin", data)[0].value
    if not isinstance(event, dict) or not isinstance(event.get("transcript_path"), str):
        raise InputError("stdin", "this has no `transcript_path`", "Use --hook only in a Stop or SessionEnd hook.")
    session = Path(event["transcript_path"]).expanduser()
    files = ((str(path), read_file(path, str(path))) for path in [session, *_subagents(session)])
    return [(name, whole) for name, written in files if (whole := whole_lines(name, written)).strip()]


def whole_lines(name: str, data: bytes) -> bytes:
    """The session may be writing its last line at this moment."""
    before, _, last = data.rpartition(b"\n")
    try:
        documents.parse(name, last)
    except InputError:
        return before
    return data


def _files_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        inner = path.relative_to(folder)
        if path.is_file() and may_hold_runs(inner.as_posix()) and not any(part[0] == "." for part in inner.parts):
            yield path


def _subagents(session: Path) -> list[Path]:
    return sorted((session.parent / session.stem / "subagents").rglob("agent-*.jsonl"))
