"""When did a file reach the base? That dates a merge, and tells the cases that came after it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import pairwise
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


class Removal(NamedTuple):
    commit: str
    parent: str
    oid: str  # of what was removed


def removals(repo: Repo, commit: str, folder: str) -> dict[str, Removal]:
    """For each file that was ever deleted from a folder on the way to `commit`, the last time that it was."""
    options = ("--first-parent", "--no-renames", "--no-follow", "--diff-filter=D", "--raw", "--no-abbrev", "-z")
    entries = iter(os.fsdecode(repo.run("log", *options, "--format=%H %P", commit, "--", folder)).split("\0"))
    found: dict[str, Removal] = {}
    commits: list[str] = []
    for entry in filter(None, (entry.strip() for entry in entries)):
        if entry.startswith(":"):
            found.setdefault(next(entries), Removal(commits[0], commits[1], entry.split()[2]))
        else:
            commits = entry.split()
    return found


def changes(repo: Repo, commits: Sequence[str], patterns: Iterable[str]) -> list[dict[str, str | None]]:
    """For each commit, the blobs in the patterns' folders that differ from the commit before it in the list.

    The first has them all. None is for a file that is gone.
    """
    if not commits:
        return []
    folders = sorted({globs.root(pattern) or "." for pattern in patterns})
    listing = os.fsdecode(repo.run("ls-tree", "-r", "-z", "--full-tree", commits[0], "--", *folders)).split("\0")[:-1]
    rows = (line.split("\t", 1) for line in listing)
    found: list[dict[str, str | None]] = [{path: it.split()[2] for it, path in rows if it.startswith("100")}]
    pairs = "".join(f"{later} {earlier}\n" for earlier, later in pairwise(commits)).encode()
    diffs = repo.run("diff-tree", "--stdin", "--always", "-r", "-z", "--no-renames", "--", *folders, stdin=pairs)
    entries = iter(os.fsdecode(diffs).split("\0")[:-1])
    for entry in entries:
        if entry.startswith(":"):
            _, mode, _, oid, _ = entry.split()
            found[-1][next(entries)] = oid if mode.startswith("100") else None
        else:
            found.append({})
    return found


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
