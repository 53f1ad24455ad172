"""The branch `hillclimb-traces`: one file a run, written without touching the work tree, the index or HEAD.

The local branch is what origin had at the last push, plus the runs that wait. A push lays only those over origin's
tip, so people never conflict, and a run that someone dropped does not come back.
"""

import fcntl
import random
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property

from hillclimb.errors import AbortError, InputError
from hillclimb.services.git import write
from hillclimb.services.git.files import Tree
from hillclimb.services.git.remote import NAME, TRACES, Remote
from hillclimb.services.git.repo import Repo
from hillclimb.services.git.write import TreeEntry
from hillclimb.text import count

REF, _TRACKING = f"refs/heads/{TRACES}", f"refs/remotes/{NAME}/{TRACES}"
_PUSHED = "refs/hillclimb/traces-pushed"
_ATTEMPTS = 40

Merge = Callable[[str, bytes, bytes], Mapping[str, bytes]]  # from a path, origin's file and ours: what to write


@contextmanager
def locked(repo: Repo) -> Iterator["TracesBranch"]:
    """Sessions in one clone can end together. They take turns."""
    if repo.is_read_only:
        yield TracesBranch(repo)
        return
    if folder := next((path for path, branch in repo.work_trees().items() if branch == REF), None):
        raise InputError(str(folder), f"{TRACES} is checked out here", "Switch to another branch first.")
    (folder := repo.git_dir / "hillclimb").mkdir(exist_ok=True)
    with (folder / "traces.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield TracesBranch(repo)


class TracesBranch:
    def __init__(self, repo: Repo) -> None:
        self._repo, refs = repo, repo.refs(REF, _TRACKING, _PUSHED)
        self._tip = refs.get(REF) or refs.get(_TRACKING)
        self._pushed = refs.get(_PUSHED) if REF in refs else self._tip
        if REF in refs and _PUSHED not in refs and _TRACKING in refs:  # a person made the branch, to look at it
            self._pushed = repo.call("merge-base", REF, _TRACKING).stdout.decode().strip() or None
        self._trees: dict[str, Tree] = {}

    def read(self, path: str) -> bytes | None:
        return self._tree(self._tip).read(path) if self._tip else None

    def paths(self) -> list[str]:
        return list(self._entries(self._tip))

    def waiting(self) -> list[str]:
        """The files that origin has not been sent."""
        pushed = self._entries(self._pushed)
        return [path for path, entry in self._entries(self._tip).items() if pushed.get(path) != entry]

    def add(self, files: Mapping[str, bytes]) -> None:
        if files:
            message = f"Add {count(len(files), 'run')}\n"
            tip = write.commit(self._repo, [self._tip] if self._tip else [], self._entries(self._tip), files, message)
            self._move(tip, self._pushed)

    def push(self, merge: Merge) -> None:
        """Raises AbortError if that cannot be done now. The runs then go on waiting."""
        waiting, ours, before = self.waiting(), self._entries(self._tip), self._entries(self._pushed)

        def over(theirs: str | None) -> str | None:
            entries, files = dict(self._entries(theirs)), dict[str, bytes]()
            for path in waiting:
                if theirs and entries.get(path) not in (None, ours[path], before.get(path)):
                    files |= merge(path, self._tree(theirs).read(path) or b"", self.read(path) or b"")
                else:
                    entries[path] = ours[path]
            if not files and entries == self._entries(theirs):
                return theirs
            message = f"Add {count(len(waiting), 'run')}\n"
            return write.commit(self._repo, [theirs] if theirs else [], entries, files, message)

        self._replace_origins(over)

    def drop(self, is_old: Callable[[Tree], list[str]]) -> int:
        """Start origin's branch afresh without some files, so that its history loses them too. Push first."""
        dropped: list[str] = []

        def without(theirs: str | None) -> str | None:
            dropped[:] = is_old(self._tree(theirs)) if theirs else []
            if not dropped:
                return theirs
            kept = self._entries(theirs).keys() - set(dropped)
            entries = {path: entry for path, entry in self._entries(theirs).items() if path in kept}
            return write.commit(self._repo, [], entries, {}, f"Drop {count(len(dropped), 'old run')}\n")

        self._replace_origins(without)
        return len(dropped)

    def _replace_origins(self, successor: Callable[[str | None], str | None]) -> None:
        theirs = self._fetched()
        for attempt in range(_ATTEMPTS):
            try:
                if (commit := successor(theirs)) != theirs:
                    self._remote.push(TRACES, commit, expected=theirs)
                if commit:
                    self._move(commit, commit)
                return
            except AbortError:
                # A push fails in the same way whether it lost a race or was refused.
                time.sleep(random.uniform(0, 0.1 * (attempt + 1)))
                if theirs == (theirs := self._fetched()) and attempt:
                    raise
        raise AbortError(f"Other people kept changing {TRACES}.")

    def _fetched(self) -> str | None:
        if tip := self._remote.branches(TRACES).get(TRACES):
            self._remote.fetch(tip)
        return tip

    @cached_property
    def _remote(self) -> Remote:
        return Remote(self._repo)

    def _move(self, tip: str, pushed: str | None) -> None:
        refs = {REF: tip} | ({_PUSHED: pushed} if pushed else {}) | ({_TRACKING: tip} if tip == pushed else {})
        self._repo.run("update-ref", "--stdin", stdin="".join(f"update {k} {v}\n" for k, v in refs.items()).encode())
        self._tip, self._pushed = tip, pushed

    def _entries(self, commit: str | None) -> dict[str, TreeEntry]:
        return self._tree(commit).entries if commit else {}

    def _tree(self, commit: str) -> Tree:
        if commit not in self._trees:
            self._trees[commit] = Tree(self._repo, commit)
        return self._trees[commit]
