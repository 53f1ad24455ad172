"""When did a file reach the base? That dates a merge, and tells the cases that came after it."""

import os
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from hillclimb.services.git.repo import Repo
from hillclimb.text import globs

_LOG = ("log", "--first-parent", "--reverse", "--root", "--no-renames", "--no-follow", "--name-only", "-z")
_HEADING = "--format=/%H %ct %P"  # no path begins with a slash, so that tells a commit's line from a file's


class Arrival(NamedTuple):
    order: int  # which later commits cannot reshuffle, whatever their dates
    commit: str
    at: datetime


def arrivals(repo: Repo, commit: str, patterns: Iterable[str], *, since: str | None = None) -> dict[str, Arrival]:
    """For each file in the patterns' folders, the first commit that wrote it on the way to `commit`, after `since`.

    A file from a merged branch arrives with the merge. One that is older than a shallow clone's history is left out.
    """
    folders = sorted({globs.root(pattern) or "." for pattern in patterns})
    log = repo.run(*_LOG, _HEADING, f"{since}..{commit}" if since else commit, "--", *folders)
    found: dict[str, Arrival] = {}
    writer, at, cut_at = "", datetime.now(UTC), None
    for entry in filter(None, (entry.lstrip("\n") for entry in os.fsdecode(log).split("\0"))):
        if entry.startswith("/"):
            writer, seconds, *parents = entry[1:].split()
            at = datetime.fromtimestamp(int(seconds), UTC)
            if not parents and repo.is_shallow():
                cut_at = writer
        elif entry not in found:
            found[entry] = Arrival(len(found), writer, at)
    return {path: arrival for path, arrival in found.items() if arrival.commit != cut_at}


class Version(NamedTuple):
    at: datetime
    data: bytes  # empty where the commit deleted the file
    is_first: bool  # its commit is where this clone's history begins


def versions(repo: Repo, commit: str, path: str) -> Iterator[Version]:
    """A file as it reached the base each time, newest first."""
    log = repo.ask("log", "--first-parent", "--root", "--no-follow", "--format=%H %ct %P", commit, "--", path)
    for line in log.splitlines():
        writer, seconds, *parents = line.split()
        data = repo.call("cat-file", "blob", f"{writer}:{path}").stdout
        yield Version(datetime.fromtimestamp(int(seconds), UTC), data, not parents)


def renamed(repo: Repo, commit: str, path: str) -> str | None:
    """Where the last commit to touch a file moved it; or a folder, if its moved files all went to one place."""
    if not (last := repo.ask("rev-list", "-1", commit, "--", path)):
        return None
    fields = repo.ask("diff-tree", "-r", "-z", "-M", "--no-commit-id", "--diff-filter=R", last).split("\0")
    places = set()
    for about, old, new in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
        # Any two empty files look alike.
        if f"{old}/".startswith(f"{path}/") and repo.ask("cat-file", "-s", about.split()[2]) != "0":
            places.add(new.removesuffix(rest) if new.endswith(rest := old.removeprefix(path)) else None)
    return places.pop() if len(places) == 1 else None
