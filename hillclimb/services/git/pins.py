"""Refs besides the base that a loop reads, each pinned to a commit, and the files that they hold."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from hillclimb.errors import AbortError
from hillclimb.services.git.remote import NAME, TRACES, Remote
from hillclimb.services.git.repo import Repo
from hillclimb.services.git.write import EXECUTABLE, REGULAR
from hillclimb.text import globs
from hillclimb.text.escape import one_line

Pins = Mapping[str, str]  # commits, by a branch's short name or another ref's full one
_HEADS, _TRACKING = "refs/heads/", f"refs/remotes/{NAME}/"
_BRANCH = re.compile(rf"^({_HEADS}|{_TRACKING}|{NAME}/)")


class PinnedFile(NamedTuple):
    ref: str
    path: str
    oid: str
    size: int

    @property
    def name(self) -> str:
        """As `git show` takes it."""
        return f"{self.ref}:{self.path}"


def short(name: str) -> str:
    return _BRANCH.sub("", name)


def matching(pins: Pins, patterns: Iterable[str]) -> dict[str, str]:
    wanted = tuple(map(short, patterns))
    return {name: commit for name, commit in sorted(pins.items()) if globs.matches(short(name), wanted)}


def in_clone(repo: Repo, patterns: Sequence[str]) -> dict[str, str]:
    """The local branch, or else origin's. Of hillclimb's own branch both, since either may hold more."""
    refs = repo.refs() if patterns else {}
    tracking = {short(name): commit for name, commit in refs.items() if name.startswith(_TRACKING)}
    pins = tracking | {short(name): commit for name, commit in refs.items() if not name.startswith("refs/remotes/")}
    if (shared := tracking.get(TRACES, pins.get(TRACES))) != pins.get(TRACES):
        pins[f"{NAME}/{TRACES}"] = shared or ""
    return matching(pins, patterns)


def on_remote(remote: Remote, patterns: Sequence[str]) -> dict[str, str]:
    starts = {re.split(r"[*?\[]", short(pattern))[0] for pattern in patterns}
    refs = remote.refs(*(start if start.startswith("refs/") else _HEADS + start for start in starts)) if starts else {}
    return matching({short(name): commit for name, commit in refs.items()}, patterns)


def check_present(repo: Repo, pins: Pins) -> None:
    if lacking := repo.lacking(pins.values()):
        name = next(name for name, commit in pins.items() if commit == lacking[0])
        raise AbortError(
            f"This clone lacks commit {one_line(lacking[0][:12])} of {one_line(name, 80)}, which holds runs. "
            "Run `git fetch`. If old runs have been dropped since, that commit is gone."
        )


def files_of(repo: Repo, pins: Pins) -> list[PinnedFile]:
    """The regular files, by ref and then by path. It takes the same few git commands for any number of refs."""
    trees = _ask_each(repo, "%(objectname)", [f"{commit}^{{tree}}" for commit in pins.values()])
    empty = repo.ask("hash-object", "-t", "tree", "--stdin")
    asked = "".join(f"{empty} {tree}\n" for tree in dict.fromkeys(trees)).encode()
    listing = os.fsdecode(repo.run("diff-tree", "--stdin", "-r", "-z", "--no-renames", stdin=asked))
    found: dict[str, list[tuple[str, str]]] = {}
    entries: list[tuple[str, str]] = []
    fields = iter(listing.split("\0"))
    for field in fields:
        *headings, about = field.split("\n")
        for heading in headings:
            entries = found.setdefault(heading.split(" ")[1], [])
        if about:
            (_, mode, _, oid, _), path = about.split(" "), next(fields)
            entries += [(path, oid)] if mode in (REGULAR, EXECUTABLE) else []
    files = [(name, *entry) for name, tree in zip(pins, trees, strict=True) for entry in found.get(tree, ())]
    sizes = _ask_each(repo, "%(objectsize)", [oid for _, _, oid in files])
    return [PinnedFile(*file, int(size) if size.isdigit() else 0) for file, size in zip(files, sizes, strict=True)]


def _ask_each(repo: Repo, what: str, objects: Sequence[str]) -> list[str]:
    asked = "".join(f"{name}\n" for name in objects).encode()
    return repo.ask("cat-file", f"--batch-check={what}", "--buffer", stdin=asked).splitlines()
