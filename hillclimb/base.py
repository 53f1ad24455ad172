"""The commit that a pass reads, with its configuration."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from hillclimb import config
from hillclimb.config import AgentConfig, Config, LoopConfig
from hillclimb.errors import InputError
from hillclimb.harness_files import HarnessFiles, is_off_limits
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
            return not is_off_limits(path, self.config.off_limits)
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
