"""An agent loop's runs and harness, read from a commit or from disk."""

import os
from collections.abc import Iterable
from functools import cached_property

from hillclimb.agent import runs as run_files
from hillclimb.agent.runs import Run, feedback
from hillclimb.config import AgentConfig
from hillclimb.errors import InputError, suggest
from hillclimb.services.git.files import Files, is_data
from hillclimb.services.git.repo import Repo
from hillclimb.text import count, globs
from hillclimb.text.decoding import decode
from hillclimb.text.escape import one_line


class AgentWorkspace:
    def __init__(self, config: AgentConfig, files: Files) -> None:
        self.config, self.files = config, files

    @cached_property
    def trace_paths(self) -> list[str]:
        return [path for path in self.files.glob(self.config.traces) if run_files.may_hold_runs(path)]

    @cached_property
    def recorded(self) -> list[Run]:
        """The runs as their traces have them."""
        return run_files.read(self.files.read_all(self.trace_paths))

    @cached_property
    def runs(self) -> list[Run]:
        """With people's feedback applied."""
        return self._judged[0]

    def run(self, wanted: str) -> Run:
        """The run with this id, or the only one whose id begins so."""
        wanted = wanted.strip()
        found = [run for run in self.runs if run.id == wanted]
        found = found or [run for run in self.runs if wanted and run.id.startswith(wanted)]
        if len(found) == 1:
            return found[0]
        place = one_line(wanted, 80) or "RUN"
        if found:
            problem = f"the ids of {count(len(found), 'run')} begin like this"
            raise InputError(place, problem, suggest("", (run.id for run in found)))
        problem = f"no run in {', '.join(self.config.traces)} has this id"
        raise InputError(place, problem, suggest(wanted, (run.id for run in self.runs)))

    def warnings(self) -> list[str]:
        return list(self._judged[1])

    @cached_property
    def _judged(self) -> tuple[list[Run], list[str]]:
        paths = [path for path in self.files.glob([feedback.folder(self.config.name)]) if is_data(path)]
        return feedback.apply(feedback.read(self.files.read_all(paths)), self.recorded)


def harness_texts(files: Iterable[tuple[str, bytes]]) -> dict[str, str]:
    """By path, less the binary files that a pattern such as `skills/**` brings in."""
    texts = {}
    for path, data in files:
        try:
            texts[path] = decode(path, data)
        except InputError:
            if b"\0" not in data:
                raise
    return texts


def harness_on_disk(repo: Repo, config: AgentConfig) -> dict[str, str]:
    """The blob that each file would be if it were committed now."""
    listed = os.fsdecode(repo.run("ls-files", "-z", "--cached", "--others", "--exclude-standard")).split("\0")
    paths = globs.select(set(filter(None, listed)), config.harness)
    links = [path for path in paths if (repo.root / path).is_symlink()]
    regular = [path for path in paths if path not in links and (repo.root / path).is_file()]
    oids = dict(zip(regular, repo.ask("hash-object", "--", *regular).split() if regular else [], strict=True))
    for path in links:
        oids[path] = repo.ask("hash-object", "--stdin", stdin=os.fsencode((repo.root / path).readlink()))
    return dict(sorted(oids.items()))
