"""Which files an agent loop's `harness` covers, and which no link or import may bring in."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from hillclimb.config import AgentConfig, Config, Eval
from hillclimb.services.git import links
from hillclimb.services.git.files import Files
from hillclimb.text import globs


def command_words(settings: Eval) -> set[str]:
    """The words of an eval's command, some of which are the paths of its scripts."""
    return {word.removeprefix("./") for word in re.split(r"""[\s"';&|<>()=]+""", settings.run or "")}


def is_off_limits(path: str, patterns: Sequence[str]) -> bool:
    # Case is folded because some file systems fold it.
    return (
        globs.matches(path.lower(), (pattern.lower() for pattern in patterns))
        or bool({"", ".", "..", ".git"} & set(path.lower().split("/")))
        or not path.isprintable()
    )


class HarnessFiles:
    """The files that an agent loop's `harness` covers: by their own paths, or through symbolic links."""

    def __init__(self, files: Files, loop: AgentConfig, settings: Config) -> None:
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
        return self._written_at(self.loop.lessons)

    @cached_property
    def guards(self) -> str | None:
        """Likewise."""
        return self._written_at(self.loop.guards)

    def _written_at(self, name: str | None) -> str | None:
        path = name and links.resolve(name, self.links)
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
        return is_off_limits(path, self._off_limits)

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
        agents = (loop for loop in self._settings.loops.values() if isinstance(loop, AgentConfig))
        words = (
            word for it in agents if it.eval for word in command_words(it.eval) if not globs.matches(word, it.harness)
        )
        scripts = {links.resolve(word, self.links) for word in words} & self.regular
        # What is off limits may itself be a link, or lie behind one.
        patterns = (*self._settings.off_limits, *(globs.literal(path) for path in scripts if path))
        real = (self._real(pattern) for pattern in patterns)
        linked = (target for target, names in self._routes.items() if globs.select(names, patterns))
        return (*patterns, *real, *map(globs.literal, linked))

    def _real(self, pattern: str) -> str:
        start = globs.root(pattern)
        target = links.resolve(start, self.links)
        return globs.literal(target) + pattern.removeprefix(start) if target else pattern
