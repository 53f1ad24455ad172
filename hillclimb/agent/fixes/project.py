"""The repository as a fix needs it: the instructions, who reads them, the tree's paths, and how old a line is."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from hillclimb.agent.fixes.outline import Block, blocks
from hillclimb.agent.fixes.recorded import Seen
from hillclimb.agent.harness import readers
from hillclimb.agent.lessons.entries import is_prose
from hillclimb.services.git import history
from hillclimb.text.decoding import as_text
from hillclimb.types import now, timestamp

if TYPE_CHECKING:
    from hillclimb.agent.workspace import AgentWorkspace

_PERSONAL = re.compile(r"(?:^|/)\.env\b(?!\.(?:example|sample))|\.local\b")  # often ignored on each machine alone
_ENOUGH = 200  # calls, to tell where a run was
_MOST_RENAMES = 3
_ABSOLUTE = re.compile(r"[/~]|[A-Za-z]:/")


class Project:
    def __init__(self, texts: Mapping[str, str], space: "AgentWorkspace | None" = None) -> None:
        """Without a `space` there are only the texts, as for runs that belong to no loop."""
        self.texts = {path: text for path, text in texts.items() if is_prose(path)}
        self.space = space
        self.files = space.covered.regular if space else frozenset[str]()
        self.editable = self.texts.keys() & (space.harness if space else ())
        self._roots: dict[str, str] = {}

    @cached_property
    def blocks(self) -> list[Block]:
        return [block for path, text in self.texts.items() for block in blocks(path, text)]

    def read_by(self, run_format: str) -> frozenset[str]:
        return self.space.read_by(run_format) if self.space else readers.read_by(run_format, self.texts, {})

    def always_read_by(self, run_format: str) -> tuple[str, ...]:
        if self.space:
            return self.space.always_read_by(run_format)
        return readers.always_read_by(run_format, self.texts, {}) or tuple(self.texts)

    @cached_property
    def paths(self) -> frozenset[str]:
        """Files, links and folders."""
        found = {*self.files, *(self.space.covered.links if self.space else ())}
        level = set(found)
        while level := {posixpath.dirname(path) for path in level} - found - {""}:
            found |= level
        return frozenset(found)

    def ending_with(self, name: str) -> list[str]:
        return [path for path in self._by_name.get(posixpath.basename(name), ()) if f"/{path}".endswith(f"/{name}")]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in sorted(self.paths):
            found.setdefault(posixpath.basename(path), []).append(path)
        return found

    def may_exist_untracked(self, path: str) -> bool:
        """Whether git ignores it, or it lies behind a link or in a submodule."""
        parents = [path.rsplit("/", depth)[0] for depth in range(1, path.count("/") + 1)]
        if self.space is None or _PERSONAL.search(path) or not self._opaque.isdisjoint([path, *parents]):
            return True
        from pathspec import GitIgnoreSpec

        for folder in ("", *(f"{parent}/" for parent in parents)):
            if f"{folder}.gitignore" in self.files:
                rules = GitIgnoreSpec.from_lines(self.read(f"{folder}.gitignore").splitlines())
                if any(rules.match_file(path.removeprefix(folder) + end) for end in ("", "/")):
                    return True
        return False

    @cached_property
    def _opaque(self) -> set[str]:
        modules = re.findall(r"^\s*path\s*=\s*(.*\S)", self.read(".gitmodules"), re.MULTILINE)
        return {".git", *modules, *(self.space.covered.links if self.space else ())}

    def was_committed(self, path: str) -> bool:
        space = self.space
        return bool(space and space.commit and space.files.repo.ask("rev-list", "-1", space.commit, "--", path))

    def renamed(self, path: str) -> str | None:
        """What git shows that a file or folder has become, if the tree still has that."""
        space, name = self.space, path
        for _ in range(_MOST_RENAMES):
            if not (space and space.commit and (new := history.renamed(space.files.repo, space.commit, name))):
                return None
            if (name := new) in self.paths:
                return name
        return None

    def read(self, path: str) -> str:
        return as_text(self.space.files.read(path) or b"") if self.space and path in self.files else ""

    def relative(self, path: str, calls: Sequence[Seen]) -> str | None:
        """A path from the repository's root, given the calls of the run that named it. None if it lies elsewhere."""
        path = posixpath.normpath(path)
        if not _ABSOLUTE.match(path):
            return None if path.startswith(("..", "$")) else path
        root = self._root(calls)
        return path[len(root) + 1 :] if root and path.startswith(f"{root}/") else None

    def machine(self, calls: Sequence[Seen]) -> str:
        """Tells people apart as far as paths can: by the home folder, or else by where they keep the repository."""
        return "/".join(self._root(calls).split("/")[:3])

    def _root(self, calls: Sequence[Seen]) -> str:
        """Where that machine kept the repository: the folder under which most of the run's paths are the tree's."""
        if (run := calls[0].run.id) in self._roots:
            return self._roots[run]
        votes = Counter[str]()
        for file in sorted({file for seen in calls[:_ENOUGH] for file in (*seen.call.files, *_absolute_in(seen))}):
            parts = file.split("/")
            for start in range(1, len(parts) if _ABSOLUTE.match(file) else 0):
                if known := sum("/".join(parts[start:end]) in self.paths for end in range(start + 1, len(parts) + 1)):
                    votes["/".join(parts[:start])] += known
        return self._roots.setdefault(run, max(votes, key=votes.__getitem__, default=""))

    @cached_property
    def is_shallow(self) -> bool:
        return self.space is not None and self.space.files.repo.is_shallow()

    def since(self, path: str, states: Callable[[str], bool]) -> str:
        """From when the file has said something without a break. "" if it did so as far back as history goes."""
        if self.space is None or path not in self.space.instructions:
            return ""
        files, commit = self.space.files, self.space.commit
        start = timestamp(now()) if commit else ""
        for version in history.versions(files.repo, commit, path) if commit else ():
            if not states(as_text(version.data)):
                break
            start = "" if version.is_first else timestamp(version.at)
        return start


def _absolute_in(seen: Seen) -> list[str]:
    return re.findall(r"(?<![\w./:*-])~?/[\w./@+-]+", seen.call.line[:400]) if seen.call.line else []
