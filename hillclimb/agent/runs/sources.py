"""Find the files that a person or a hook means, outside any loop."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from hillclimb.agent.runs import formats, may_hold_runs
from hillclimb.agent.runs.shared.values import UUID
from hillclimb.errors import InputError
from hillclimb.services.git.files import read_file
from hillclimb.text import count
from hillclimb.text.escape import one_line
from hillclimb.traces import documents

# How Claude Code and Cursor, Codex, and Gemini CLI name a session's file.
_SESSION = re.compile(rf"(?:rollout-.*)?{UUID.pattern}\.jsonl|session-\d{{4}}-.*\.jsonl?")


def expand(
    paths: Iterable[Path], *, with_subagents: bool = False, warn: Callable[[list[str]], None] | None = None
) -> list[Path]:
    """Each file once, with folders opened. Given `warn`, it leaves out and names an agent's unknown side files."""
    found: list[Path] = []
    for path in paths:
        if path.is_dir():
            if not (inside := list(_files_in(path))):
                raise InputError(str(path), "the folder holds no trace", "Name a file, or a folder with some in it.")
            aside = _side_files(inside) if warn else {}
            if warn and aside:
                names = ", ".join(one_line(str(file)) for file in list(aside)[:3]) + (", ..." if len(aside) > 3 else "")
                warn([f"Left out {count(len(aside), 'file')} beside the sessions, with no run to read: {names}"])
            found += (file for file in inside if file not in aside)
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


def _side_files(files: list[Path]) -> dict[Path, None]:
    """In a folder of sessions, the other files in no known format. A session that cannot be read is still an error."""
    sessions = {file for file in files if _SESSION.fullmatch(file.name)}
    if not sessions:
        return {}
    sessions.update(file for file in files if file.match("agent-*.jsonl"))
    return dict.fromkeys(
        file for file in files if not file.stat().st_size or (file not in sessions and not _is_known(file))
    )


def _is_known(file: Path) -> bool:
    try:
        return formats.is_known(str(file), read_file(file, str(file)))
    except InputError:
        return False


def _subagents(session: Path) -> list[Path]:
    return sorted((session.parent / session.stem / "subagents").rglob("agent-*.jsonl"))
