"""All that the record shows about a harness: its findings, the fixes for them, and how merged fixes have held up."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hillclimb.agent.findings.finding import Place, RawFinding
from hillclimb.agent.fixes import audit, broken, detours, notes, references
from hillclimb.agent.fixes.audit import Merged, Outcome
from hillclimb.agent.fixes.candidate import Candidate, finding, grade
from hillclimb.agent.fixes.project import Project
from hillclimb.agent.fixes.recorded import Recorded
from hillclimb.agent.fixes.trouble import KINDS, Draft, Fix
from hillclimb.agent.guards.guard import Guard
from hillclimb.agent.runs.run import Run
from hillclimb.loop import typed
from hillclimb.types import Standing

if TYPE_CHECKING:
    from hillclimb.agent.workspace import AgentWorkspace


class Search:
    def __init__(
        self,
        runs: Sequence[Run],
        texts: Mapping[str, str],
        space: "AgentWorkspace | None" = None,
        *,
        are_recorded: bool = True,
    ) -> None:
        """Merged fixes have dealt only with runs that `are_recorded` in the loop."""
        has_eval = space is not None and space.config.eval is not None
        # A run of an eval's task may be held out, and must not shape the harness.
        self._runs = [run for run in runs if not (has_eval and run.task is not None)]
        self.project, self._space = Project(texts, space), space if are_recorded else None
        self.guards: list[Guard] = list(space.guards) if space else []

    @cached_property
    def recorded(self) -> Recorded:
        return Recorded(self._runs)

    @cached_property
    def findings(self) -> list[RawFinding]:
        return [it.finding for it in (*self.next_steps, *self._new, *self._answered) if it.finding.occurrences]

    @cached_property
    def candidates(self) -> list[Candidate]:
        """Those that have a fix, the most urgent first."""

        def urgency(it: Candidate) -> tuple[bool, int, str]:
            assert it.fix
            return grade(it.fix) != "replayed", -(it.fix.evidence.total.sessions if it.fix.evidence else 0), it.fix.key

        return [*(it for it in self.next_steps if it.fix), *sorted((it for it in self._new if it.fix), key=urgency)]

    def drafted(self, drafts: Sequence[Draft]) -> list[Candidate]:
        """Those that add to the free rules. They never change what is found without them."""
        found = [it for draft in drafts for it in broken.drafted(draft, self.recorded, self.project, self.guards)]
        free = {it.finding.key for it in self._new} if found else ()
        return [it for it in _distinct(found, _places(self._new) if found else set()) if it.finding.key not in free]

    @cached_property
    def next_steps(self) -> list[Candidate]:
        return [outcome.next_step for outcome in self._outcomes if outcome.next_step]

    @property
    def standings(self) -> list[Standing]:
        return [outcome.standing for outcome in self._outcomes if outcome.standing]

    @cached_property
    def merged(self) -> list[Merged]:
        if (space := self._space) is None:
            return []
        ours = (it for it in space.merged if it.kind in KINDS)
        return [Merged(it, typed(it.results, Fix), space.later.begun_after(it.id)) for it in ours]

    @cached_property
    def _outcomes(self) -> list[Outcome]:
        merged_notes = (it for it in self.merged if it.fix.kind in ("stale", "detour"))
        outcomes = [audit.of_note(it, self.recorded, self.project, self.guards) for it in merged_notes]
        added = (it for it in self.merged if it.fix.kind == "guard")
        origins = {
            guard.name: it for it in added for guard in (it.fix.guard, *(r.guard for r in it.fix.replays)) if guard
        }
        path = (self._space and self._space.covered.guards) or ""
        return outcomes + [audit.of_guard(it, path, origins.get(it.name), self.recorded) for it in self.guards if path]

    @cached_property
    def _answered(self) -> list[Candidate]:
        """What merged notes were written for, which is no longer anyone's finding."""
        return [
            Candidate(
                finding(
                    (*it.fix.about, "merged"),
                    f"the agent tried {it.fix.phrase}",
                    self.recorded.count(it.fix.trouble).hits,
                    line=None,
                    advice=f"Proposal {it.receipt.id} answers it, and `hillclimb status` counts it in later sessions.",
                    minor=True,
                )
            )
            for it in self.merged
            if it.fix.kind in ("stale", "detour") and it.fix.trouble
        ]

    @cached_property
    def _new(self) -> list[Candidate]:
        recorded, project = self.recorded, self.project
        if not recorded.all:
            return []
        taken = _places(self._answered)
        found = [notes.for_stale(it, recorded, project) for it in references.find(recorded, project)]
        found = list(_distinct(found, taken))
        rules = broken.stated(recorded, project)
        found += _distinct(list(broken.find(rules, recorded, project, self.guards)), set(taken))
        # A commit that broke a rule may have failed for a reason of its own.
        taken |= _places([it for it in found if not (it.fix and it.fix.trouble and it.fix.trouble.first)])
        taught = {it.fix.cure for it in self.merged}
        for detour in detours.find(recorded, project, taken):
            candidate = notes.for_detour(detour, recorded, project, list(rules))
            if (cure := detour.repair.cure) and cure in taught:
                candidate = Candidate(replace(candidate.finding, minor=True, advice="Another note teaches the same."))
            taught |= {cure} if candidate.fix else set()
            found.append(self._guarded(candidate) if candidate.fix and not candidate.texts else candidate)
        return found

    def _guarded(self, warned: Candidate) -> Candidate:
        """For a detour that the harness already warns of, in a person's words."""
        raw, note = warned.finding, warned.fix
        assert note
        assert note.trouble
        line = note.lines[0]
        since = self.project.since(line.path, lambda text: line.text in text)
        count = self.recorded.count(replace(note.trouble, since=since))
        if count.total.sessions < 2 or broken.covered_by(self.guards, count, self.recorded):
            return Candidate(replace(raw, minor=True, advice="The harness already warns of it."))
        fix, obstacle = audit.guard_for(note, count, self.recorded, self.project, self.guards)
        raw = replace(raw, advice=f"The harness already warns of it. {obstacle}".strip())
        return Candidate(raw, fix if fix and grade(fix) else None)


def _places(candidates: Sequence[Candidate]) -> set[Place]:
    return {seen.place for it in candidates for seen in it.finding.occurrences}


def _distinct(candidates: Sequence[Candidate], taken: set[Place]) -> Iterator[Candidate]:
    """Adds to `taken`. Two files may state one rule, and a folder's name may be stale with all that it held."""
    keys = set()
    for it in sorted(candidates, key=lambda it: (-len(it.finding.occurrences), it.finding.key)):
        places = _places([it])
        if it.finding.key not in keys and (it.texts or 2 * len(places - taken) > len(places)):
            keys.add(it.finding.key)
            taken |= places
            yield it
