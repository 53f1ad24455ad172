"""An agent loop's runs, harness and findings, read from a commit or from disk."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from hillclimb.agent import runs as run_files
from hillclimb.agent.harness import imports, readers
from hillclimb.agent.harness.markdown import is_markdown
from hillclimb.agent.later import LaterRuns
from hillclimb.agent.runs import Run, feedback, identity, refs
from hillclimb.base import Base, hash_of, read_config
from hillclimb.config import AgentConfig, Config
from hillclimb.errors import InputError
from hillclimb.harness_files import HarnessFiles
from hillclimb.services.cache import remembered
from hillclimb.services.git import pins
from hillclimb.services.git.files import Files, Tree
from hillclimb.services.git.links import resolve
from hillclimb.text import globs, name_some
from hillclimb.text.decoding import as_text, decode

if TYPE_CHECKING:
    from hillclimb.agent.findings.finding import RunFinding
    from hillclimb.agent.fixes.search import Search
    from hillclimb.agent.guards.guard import Guard
    from hillclimb.agent.reader.readings import Question, Readings
    from hillclimb.proof.receipt import Receipt


class AgentWorkspace:
    def __init__(self, config: AgentConfig, files: Files, base: Base | None = None) -> None:
        """`base` pins the loop's `refs`. Without one, they are read as this clone has them."""
        self.config, self.files, self._base = config, files, base
        self.other_goals: tuple[str, ...] = ()  # from issues

    @cached_property
    def pins(self) -> dict[str, str]:
        if self._base or not self.config.refs:
            return self._base.pins_of(self.config) if self._base else {}
        return pins.in_clone(self.files.repo, self.config.refs)

    @cached_property
    def trace_paths(self) -> list[str]:
        return [path for path in self.files.glob(self.config.traces) if run_files.may_hold_runs(path)]

    @cached_property
    def recorded(self) -> list[Run]:
        """The runs as their traces and refs have them."""
        if self.in_traces and self.in_refs.runs:
            return identity.settle([*self.in_traces, *self.in_refs.runs])
        return self.in_traces or self.in_refs.runs

    @cached_property
    def in_traces(self) -> list[Run]:
        return run_files.read(self.files.read_all(self.trace_paths))

    @cached_property
    def in_refs(self) -> refs.Found:
        if not self.pins:
            return refs.Found([], [])
        others = {it for loop in read_config(self.files).loops.values() for it in loop.names} - {*self.config.names}
        return refs.read(self.files.repo, self.pins, self.config.name, others)

    @cached_property
    def runs(self) -> list[Run]:
        """With people's feedback applied."""
        return self._judged[0]

    def run(self, wanted: str) -> Run:
        return identity.named(self.runs, wanted, self.config.sources)

    @cached_property
    def covered(self) -> HarnessFiles:
        if self._base and self.files is self._base.tree:
            return self._base.harness(self.config)
        return HarnessFiles(self.files, self.config, self._settings)

    @cached_property
    def harness_blobs(self) -> dict[str, str]:
        return self.files.blobs([*self.config.harness, *map(globs.literal, self.covered.linked)])

    @cached_property
    def harness(self) -> dict[str, str]:
        """The texts that a patch may change, by path, with the lessons file even if it is yet to be written.

        The guards file is not among them, since no agent reads it.
        """
        paths = [path for path in self.covered.paths if path != self.covered.guards]
        texts, lessons = harness_texts(self.files.read_all(paths)), self.covered.lessons
        return texts | ({lessons: texts.get(lessons, "")} if lessons else {})

    @cached_property
    def guards(self) -> "list[Guard]":
        from hillclimb.agent.guards import file

        path = self.covered.guards
        return file.read(path, self.files.read(path) or b"") if path else []

    @cached_property
    def commit(self) -> str | None:
        """Whose history tells when a line or a proposal arrived."""
        return self.files.commit if isinstance(self.files, Tree) else self.files.repo.resolve("HEAD")

    @cached_property
    def merged(self) -> "list[Receipt]":
        """The receipts of this loop's merged proposals."""
        from hillclimb.proposals.removed import RemovedFolders

        base = self._base or (self.commit and Base(self.files.repo, self.commit, self._settings))
        return RemovedFolders(base).merged(self.config.name) if base else []

    @cached_property
    def later(self) -> LaterRuns:
        return LaterRuns(self)

    @cached_property
    def search(self) -> "Search":
        """For notes and guards."""
        from hillclimb.agent.fixes.search import Search

        return Search(self.runs, self.instructions, self)

    @cached_property
    def instructions(self) -> dict[str, str]:
        """The harness, and the texts that it imports."""
        texts = dict(self.harness)
        for path in self.imported:
            with suppress(InputError):  # an agent may be shown any file, and the loop does not depend on this one
                texts |= harness_texts(self.files.read_all([path]))
        return texts

    @cached_property
    def imported(self) -> dict[str, str]:
        """The files outside the harness that it imports, each with its importer. None of them is off limits."""
        covered = self.covered
        texts = {path: as_text(data) for path, data in self.files.read_all(list(filter(is_markdown, covered.paths)))}

        def read(path: str) -> str:
            return texts[path] if path in texts else "" if covered.is_withheld(path) else self._text(path)

        found = imports.follow(covered.paths, read, covered.regular, covered.links)
        return {path: importer for path, importer in found.items() if not covered.is_withheld(path)}

    @property
    def reached(self) -> list[str]:
        """Patterns for the files that links and imports bring in, which those of `harness` do not match."""
        return [globs.literal(path) for path in (*self.covered.linked, *self.imported)]

    @cached_property
    def reached_hash(self) -> str:
        """Empty if there are none, so that the stored hashes of such a loop stay valid."""
        return hash_of(self.files.blobs(self.reached)) if self.reached else ""

    def read_by(self, run_format: str) -> frozenset[str]:
        """The paths in `instructions` that an agent is given, by the format of its runs."""
        return readers.read_by(run_format, self.instructions, self.covered.links, self._main_files)

    def always_read_by(self, run_format: str) -> tuple[str, ...]:
        """Those that are in its context in every session, its main file first."""
        return readers.always_read_by(run_format, self.instructions, self.covered.links, self._main_files)

    @cached_property
    def _main_files(self) -> dict[str, str]:
        """A `CLAUDE.md` that only imports `AGENTS.md` tells who reads that, though the harness may leave it out."""
        paths = (resolve(name, self.covered.links) for name in readers.MAIN_FILES)
        return {path: self._text(path) for path in paths if path and path in self.covered.regular}

    def _text(self, path: str) -> str:
        return as_text(self.files.read(path) or b"")

    @cached_property
    def every_finding(self) -> "list[RunFinding]":
        return self.find(self.runs)

    @property
    def findings(self) -> "list[RunFinding]":
        """Those that are left to fix."""
        return [finding for finding in self.every_finding if finding.needs_fix]

    @cached_property
    def readings(self) -> "Readings":
        """What a model has said of the runs, by this clone's ledger. Nothing, where there is no model."""
        from hillclimb.agent.reader.readings import Readings
        from hillclimb.ledger.store import Ledger

        if not self._settings.model:
            return Readings(())
        return Readings(Ledger(self.files.repo, renamed=self._settings.renamed).history.kept(self.config.name))

    @property
    def questions(self) -> "list[Question]":
        """What a model is asked about each run."""
        from hillclimb.agent.reader.readings import Question

        checks = (Question("check", text) for text in self.config.asked_checks.values())
        return list(dict.fromkeys([*checks, *(Question("goal", goal) for goal in self.goals)]))

    @property
    def goals(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self._settings.goals, *self.config.goals, *self.other_goals)))

    @cached_property
    def _settings(self) -> Config:
        return self._base.config if self._base else read_config(self.files)

    def forget_findings(self) -> None:
        vars(self).pop("every_finding", None)

    @cached_property
    def muted(self) -> dict[str, str]:
        """A person's reason, which may be "", for each muted finding's key."""
        from hillclimb.agent.findings.mutes import muted

        return muted(self.files, *self.config.names)

    def find(
        self,
        runs: Sequence[Run],
        harness: Mapping[str, str] | None = None,
        *,
        are_recorded: bool = True,
        clean: Callable[[str], str] = str,
    ) -> "list[RunFinding]":
        """The findings in these runs. Merged proposals have dealt only with runs that `are_recorded` in this loop.

        `clean` takes held-out tasks out of a goal that a finding quotes.
        """
        # The hook that imports a session needs no detector.
        from hillclimb.agent.findings import find
        from hillclimb.agent.findings.addressed import addressed
        from hillclimb.agent.findings.finding import RunFinding
        from hillclimb.agent.fixes.search import Search
        from hillclimb.agent.reader.findings import answered, observed

        texts, hashed, checks = harness or self.instructions, hash_of(self.harness_blobs), self.config.jq_checks
        done = addressed(self.merged) if are_recorded else {}

        def search() -> list[RunFinding]:
            is_own = runs is self.runs and not harness if are_recorded else False
            fixes = self.search if is_own else Search(runs, texts, self, are_recorded=are_recorded)
            explained = [*fixes.findings, *(it.finding for it in fixes.drafted(self.readings.rules))]
            asked = answered(self.readings, runs, self.config.asked_checks, {goal: clean(goal) for goal in self.goals})
            return find(
                runs,
                harness=texts,
                harness_hash=hashed,
                checks=checks,
                checks_place=self.config.place("checks"),
                addressed=done,
                explained=explained,
                read=[*observed(self.readings, runs, explained), *asked],
                muted=self.muted,
            )

        if not self.pins:
            return search()
        # A team's sessions are many, and mostly the same as last time.
        tree = self.commit, sorted(map(ascii, self.covered.regular)), self.config
        scope = runs, dict(texts), hashed, tree, {key: sorted(ids) for key, ids in done.items()}, self.muted
        read = self.readings.kept, self.goals, list(map(clean, self.goals))
        return remembered(self.files.repo, f"findings-of-{self.config.name}", (scope, read), list[RunFinding], search)

    def warnings(self) -> list[str]:
        of_refs = [refs.stale(self.files.repo, self.pins, ref) for ref in self.config.refs]
        placed = [f"{self.config.place('refs')}: {warning}" for warning in of_refs if warning]
        return [*placed, *self.in_refs.warnings, *self._judged[1]]

    def harness_warnings(self) -> list[str]:
        warnings = list(self.covered.warnings())
        if paths := list(self.imported):
            them = "it" if len(paths) == 1 else "them"
            warnings.append(
                f"{self.config.place('harness')}: {name_some(paths)} imported by the harness and read for rules, "
                f"but no proposal may change {them}. To allow that, add {them} to `harness`."
            )
        return warnings

    @property
    def how_to_add(self) -> str:
        push = "" if self.config.traces else " --push"
        return f"Add one with `hillclimb import FILE{push}`, or your own sessions with `hillclimb import --mine{push}`."

    @cached_property
    def _judged(self) -> tuple[list[Run], list[str]]:
        return feedback.apply(feedback.stored(self.files, self.config), self.recorded)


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
