"""Read runs from refs besides the base. Many people write to those, so one bad file is a warning and stops nothing."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from hillclimb.agent.runs import checkpoints, formats, identity, may_hold_runs
from hillclimb.agent.runs.checkpoints import Copy
from hillclimb.agent.runs.run import Run
from hillclimb.agent.runs.shared.values import time_of
from hillclimb.errors import InputError
from hillclimb.services.cache import remembered
from hillclimb.services.git.files import read_blobs
from hillclimb.services.git.pins import PinnedFile, Pins, check_present, files_of, matching, short
from hillclimb.services.git.remote import NAME, TRACES
from hillclimb.services.git.repo import Repo
from hillclimb.text import count, name_some
from hillclimb.text.decoding import MAX_BYTES, check_size
from hillclimb.text.escape import one_line

_UUID_LENGTH = 36


class Found(Struct, frozen=True):
    runs: list[Run]
    warnings: list[str]


def read(repo: Repo, pins: Pins, loop: str, other_loops: Collection[str]) -> Found:
    """On hillclimb's own branch each loop has a folder. One that names no other loop may be this one's former name."""
    check_present(repo, pins)

    def afresh() -> Found:
        files = files_of(repo, pins)
        return _read(
            repo, [it for it in files if short(it.ref) != TRACES or it.path.partition("/")[0] not in other_loops]
        )

    return remembered(repo, f"runs-of-{loop}", (dict(pins), sorted(other_loops)), Found, afresh)


def stale(repo: Repo, pins: Pins, pattern: str) -> str:
    """Why this clone may lack runs that origin has under this pattern, if it may."""
    name, found = one_line(short(pattern), 80), matching(pins, [pattern])
    if found:
        theirs = repo.resolve(f"refs/remotes/{NAME}/{name}") if name in found and name != TRACES else None
        is_local = theirs and theirs != found[name] == repo.resolve(f"refs/heads/{name}")
        if theirs and is_local and repo.is_ancestor(found[name], of=theirs):
            return f"the local branch {name} is behind origin's, and is the one that is read. Update or delete it."
        return ""
    fetches = repo.call("config", "--get-all", f"remote.{NAME}.fetch").stdout
    if name.startswith("refs/"):
        folder = "/".join(name.split("/")[:2])
        fetch = f"git fetch {NAME} '+{folder}/*:{folder}/*'"
    elif fetches and b"*" not in fetches:  # a shallow or single-branch clone
        fetch = f"git remote set-branches --add {NAME} '{name}' && git fetch"
    elif name == TRACES:  # which is not there until somebody pushes a run
        return ""
    else:
        fetch = "git fetch"
    return f"no ref in this clone matches {name}. If {NAME} has one, run `{fetch}`."


def unreadable(errors: Sequence[InputError]) -> list[str]:
    if not errors:
        return []
    places, first = [one_line(error.place, 300) for error in errors], one_line(errors[0].problem, 200)
    return [
        f"{count(len(errors), 'transcript')} could not be read: {name_some(places)} left out. In the first, {first}."
    ]


def _read(repo: Repo, files: Sequence[PinnedFile]) -> Found:
    others = {file.ref for file in files if checkpoints.is_part(file)}
    small = [
        file for file in files if file.ref in others and (checkpoints.is_transcript(file) or file.size <= MAX_BYTES)
    ]
    sessions = checkpoints.sessions(small, partial(_contents, repo))
    plain = {file.oid: file for file in reversed(files) if file.ref not in others and may_hold_runs(file.path)}
    groups = [*sessions.values(), *([Copy([file])] for file in reversed(plain.values()))]
    runs, errors = list[Run](), list[InputError]()
    contents = _contents(repo, [part for group in groups for it in group if it.size <= MAX_BYTES for part in it.parts])
    for group in groups:
        kept: list[bytes] = []
        for copy in group:
            try:
                check_size(copy.parts[0].name, copy.size)
                data = b"".join(islice(contents, len(copy.parts)))
                # Most copies are the beginning of a later one, and need no reading.
                if not any(longer.startswith(data) for longer in kept):
                    runs += _runs(copy, data)
                    kept.append(data)
            except InputError as error:
                errors.append(error)
    # Some versions put a date before the id.
    known = {run.id[-_UUID_LENGTH:] for run in runs}
    absent = [one_line(id, 60) for id, copies in sessions.items() if not copies and id[-_UUID_LENGTH:] not in known]
    lacking = f"{count(len(absent), 'session')} in {one_line(min(others, default=''), 80)} stored no transcript"
    warnings = [*unreadable(errors), *([f"{lacking}: {name_some(absent)} left out."] if absent else [])]
    return Found(sorted(identity.settle(runs), key=lambda run: (run.at or "", run.id)), warnings)


def _runs(copy: Copy, data: bytes) -> Iterable[Run]:
    found, about = formats.read_file(copy.parts[0].name, data), copy.about
    if len(found) != 1:
        return found
    return [replace(found[0], id=found[0].id or about.session_id, at=found[0].at or time_of(about.created_at))]


def _contents(repo: Repo, files: Sequence[PinnedFile]) -> Iterator[bytes]:
    return read_blobs(repo, [file.oid for file in files], [file.name for file in files])
