"""The commit that a pass reads, with its configuration."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from hillclimb import config
from hillclimb.config import AgentConfig, Config, Eval, LoopConfig
from hillclimb.errors import InputError
from hillclimb.services.git import links
from hillclimb.services.git import pins as pinning
from hillclimb.services.git.files import Files, Tree
from hillclimb.services.git.pins import Pins
from hillclimb.services.git.remote import Remote
from hillclimb.services.git.repo import Repo
from hillclimb.text import globs
from hillclimb.types import digest


def read_config(files: Files) -> Config:
    data = files.read(config.PATH)
    if data is None:
        fix = "Write one with `hillclimb init`."
        raise InputError(config.PATH, "there is no such file", fix)
    return config.parse(data)


def hash_of(blobs: Mapping[str, str]) -> str:
    """One hash of some paths and their git blobs."""
    return digest([(ascii(path), oid) for path, oid in sorted(blobs.items())])


def named_by(settings: Eval) -> set[str]:
    """The words of an eval's command, some of which are the paths of its scripts."""
    return {word.removeprefix("./") for word in re.split(r"""[\s"';&|<>()=]+""", settings.run or "")}


def _is_off_limits(path: str, patterns: Sequence[str]) -> bool:
    # Case is folded because some file systems fold it.
    return (
        globs.matches(path.lower(), (pattern.lower() for pattern in patterns))
        or bool({"", ".", "..", ".git"} & set(path.lower().split("/")))
        or not path.isprintable()
    )


class HarnessFiles:
    """The files that an agent loop's `harness` covers: by their own paths, or through symbolic links."""

    def __init__(self, files: Files, loop: AgentConfig, settings: Config | None = None) -> None:
        self.files, self.loop, self._settings = files, loop, settings
        self.regular, self.links = files.layout()
        self._routes = links.routes(self.links)

    @cached_property
    def paths(self) -> list[str]:
        named = (path for path in globs.select(self.regular, self.loop.harness) if not path.startswith("proposals/"))
        return sorted([*named, *self.linked])

    @cached_property
    def linked(self) -> list[str]:
        """Those that only a link brings in."""
        return [path for path in self._behind_links if self.is_linked(path)]

    @cached_property
    def lessons(self) -> str | None:
        """Where the lessons file is, or is to be written. None behind a link that is not followed."""
        path = self.loop.lessons and links.resolve(self.loop.lessons, self.links)
        return path if path and (globs.matches(path, self.loop.harness) or self.is_linked(path)) else None

    def names(self, path: str) -> list[str]:
        return links.names(path, self._routes)

    def is_linked(self, path: str) -> bool:
        """Whether a link in the harness leads to this file, or to the folder that it would be written in."""
        names = globs.select(self.names(path)[1:], self.loop.harness)
        is_missing = path in self._routes and path not in self.regular
        if not names or is_missing or self.is_withheld(path):
            return False
        return not all(map(self.is_withheld, names))

    def is_withheld(self, path: str) -> bool:
        """Whether no link or import may bring it in, since a proposer could then read or change its own test."""
        return _is_off_limits(path, self._off_limits)

    def warnings(self) -> Iterator[str]:
        starts = [globs.root(pattern) for pattern in self.loop.harness]
        for link in sorted(self.links):
            names = self.names(link)
            is_on_the_way = any(f"{start}/".startswith(f"{name}/") for start in starts for name in names)
            if (is_on_the_way or globs.select(names, self.loop.harness)) and (why := self._why_not_followed(link)):
                yield (
                    f"{self.loop.place('harness')}: the link {link} {why}, so it is neither read nor changed. "
                    "Point it at a committed instructions file, or leave it out of `harness`."
                )

    def _why_not_followed(self, link: str) -> str | None:
        target = links.target_of(link, self.links)
        if target is None:
            return "leads out of the repository or round in a loop"
        if target not in self.regular and not any(path.startswith(f"{target}/") for path in self.regular):
            return f"leads to {target}, which is not committed"
        behind = (path for path in self._behind_links if f"{path}/".startswith(f"{target}/"))
        withheld = next(filter(self.is_withheld, behind), None)
        return withheld and f"leads to {withheld}, which no patch may touch"

    @cached_property
    def _behind_links(self) -> list[str]:
        starts, patterns = tuple(self._routes), self.loop.harness
        reached = (path for path in self.regular if path.startswith(starts) and not globs.matches(path, patterns))
        return sorted(path for path in reached if globs.select(self.names(path), patterns))

    @cached_property
    def _off_limits(self) -> tuple[str, ...]:
        settings = self._settings or read_config(self.files)
        agents = (loop for loop in settings.loops.values() if isinstance(loop, AgentConfig))
        words = (word for it in agents if it.eval for word in named_by(it.eval) if not globs.matches(word, it.harness))
        scripts = {links.resolve(word, self.links) for word in words} & self.regular
        # What is off limits may itself be a link, or lie behind one.
        patterns = (*settings.off_limits, *(globs.literal(path) for path in scripts if path))
        real = (self._real(pattern) for pattern in patterns)
        linked = (target for target, names in self._routes.items() if globs.select(names, patterns))
        return (*patterns, *real, *map(globs.literal, linked))

    def _real(self, pattern: str) -> str:
        start = globs.root(pattern)
        target = links.resolve(start, self.links)
        return globs.literal(target) + pattern.removeprefix(start) if target else pattern


class Base:
    def __init__(
        self,
        repo: Repo,
        commit: str,
        settings: Config | None = None,
        *,
        pins: Pins | None = None,
        remote: Remote | None = None,
    ) -> None:
        """Without `pins`, the refs that hold runs are taken as they are on the `remote`, or else in this clone."""
        self.repo, self.commit, self._pins, self._remote = repo, commit, pins, remote
        self.tree = Tree(repo, commit)
        if settings is None and config.PATH not in self.tree.entries and (repo.root / config.PATH).exists():
            fix = "Commit it to the base branch: hillclimb reads only what is committed."
            raise InputError(config.PATH, f"not in commit {commit[:12]}", fix)
        self.config = settings or read_config(self.tree)
        self._harnesses: dict[str, HarnessFiles] = {}

    @cached_property
    def pins(self) -> dict[str, str]:
        """The commit of each ref that a loop reads runs from."""
        patterns = [ref for loop in self.config.loops.values() if isinstance(loop, AgentConfig) for ref in loop.refs]
        if self._pins is not None:
            pins = dict(self._pins)
        else:
            pins = pinning.on_remote(self._remote, patterns) if self._remote else pinning.in_clone(self.repo, patterns)
        if self._remote and pins:
            self._remote.fetch(*pins.values())
        return pins

    def pins_of(self, loop: AgentConfig) -> dict[str, str]:
        return pinning.matching(self.pins, loop.refs) if loop.refs else {}

    def hash(self, patterns: Sequence[str]) -> str:
        """One hash of the paths and contents that match."""
        return hash_of(self.tree.blobs(patterns))

    def harness(self, loop: AgentConfig) -> HarnessFiles:
        if loop.name not in self._harnesses:
            self._harnesses[loop.name] = HarnessFiles(self.tree, loop, self.config)
        return self._harnesses[loop.name]

    def may_touch(self, loop: LoopConfig, path: str) -> bool:
        """Whether a patch for this loop may change that path."""
        if globs.matches(path, loop.harness):
            return not _is_off_limits(path, self.config.off_limits)
        return isinstance(loop, AgentConfig) and self.harness(loop).is_linked(path)

    def harness_files(self, loop: AgentConfig) -> list[str]:
        """Patterns alone cannot always show an overlap with what is off limits, so the files are checked too."""
        paths = [path for path in self.tree.glob(loop.harness) if not path.startswith("proposals/")]
        if clash := next((path for path in paths if not self.may_touch(loop, path)), None):
            problem = f"the harness of `{loop.name}` covers {clash}, which no patch may touch"
            raise InputError(loop.place("harness"), problem, "Change the pattern so that it leaves that out.")
        return self.harness(loop).paths

    def uncommitted(self, patterns: Sequence[str]) -> list[str]:
        """Matching files that differ on disk from HEAD, and so are not read."""
        return globs.select(self.repo.uncommitted({globs.root(pattern) for pattern in patterns}), patterns)
