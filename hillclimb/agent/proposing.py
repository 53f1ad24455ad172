"""An agent loop's proposers, each ending in a measured change or a reason to stop."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hillclimb.agent.edit.kind import best_of, proof_of
from hillclimb.agent.eval import wording
from hillclimb.agent.lessons import consolidate, retire
from hillclimb.agent.lessons.entries import Entry, entries, is_prose
from hillclimb.agent.propose.exploring import explore
from hillclimb.agent.propose.proposer import ModelProposer
from hillclimb.agent.results import CandidateEdit, Results, kind_of
from hillclimb.agent.runs.transcript import CHARACTERS_PER_TOKEN
from hillclimb.change import Change
from hillclimb.loop import Proof, ProposeRequest, Stop
from hillclimb.proof.paired.scores import SMALL_SUITE
from hillclimb.services.model.call import OutOfBudgetError
from hillclimb.services.model.client import Model
from hillclimb.text.decoding import encode_like
from hillclimb.types import Claim

if TYPE_CHECKING:
    from hillclimb.agent.loop import AgentLoop

_NO_MODEL = (
    "With a `model:` section, a pass would interview the agent, write a small fix and prove it. "
    "Or edit the harness yourself, and test that with `git diff | hillclimb try --patch -`."
)


class Proposing:
    def __init__(self, loop: "AgentLoop", request: ProposeRequest) -> None:
        self.loop, self.request, self.budget = loop, request, request.budget
        audit = self.audit = loop.audit
        self.space, self.comparison = loop.space, loop.comparison(request.history)
        self.config, self.tree, self.model = audit.config, audit.base.tree, audit.base.config.model

    def run(self) -> Proof | Stop:
        if self.request.proposer == "ablate":
            return self._ablate()
        if self.request.proposer == "consolidate":
            return self._consolidate()
        if retired := retire.propose(self.audit, self.request.barred):
            return retired
        if self.request.proposer == "audit":
            return Stop("nothing-found", self._why_none_retired())
        return self._fix()

    def _why_none_retired(self) -> str:
        if self.audit.with_verdict("harms"):
            return "The removal of each refuted lesson was declined."
        if self.audit.trials:
            return "The runs since each merge do not show that any lesson does harm."
        other_way = " Measure the rest of the harness with `hillclimb ablate`." if self.comparison else ""
        return (
            "Nothing to audit: an audit tests only lessons that an unproven proposal added to the `lessons:` "
            f"file.{other_way}"
        )

    def _fix(self) -> Proof | Stop:
        if not self.space.findings:
            return Stop("nothing-found", "The runs show no problem that a merged proposal has not already addressed.")
        if not self.space.harness:
            return Stop("not-ready", "No committed text file matches `harness:`. Correct it, or commit the files.")
        if self.model is None:
            return Stop("nothing-found", f"{self.space.findings[0].summary} {_NO_MODEL}")
        exploring = explore(self.loop, self.request)
        if not exploring.findings and self.comparison and len(self.comparison.held_out()) < SMALL_SUITE:
            exploring = explore(self.loop, self.request, split=False)  # they were too few to test on
        if not exploring.findings:
            return Stop(
                "nothing-found",
                "Only runs of held-out tasks show a problem, and those are kept for testing a fix. "
                "Record runs of other tasks too.",
            )
        if stop := self._before_paying("gain"):
            return stop
        candidates = ModelProposer(exploring, self.config, self.model, self.tree, self.budget).candidates()
        if isinstance(candidates, Stop):
            return candidates
        found = best_of(candidates, self.comparison, self.budget)
        if isinstance(found, Stop) and found.outcome == "rejected" and not found.tried:  # all failed the screening
            return replace(found, tried=tuple(candidate.change.fingerprint(self.tree) for candidate in candidates))
        return found

    def _ablate(self) -> Proof | Stop:
        if self.comparison is None:
            return Stop("not-ready", "`ablate` needs an `eval:`. Without one, use `hillclimb lessons` and `audit`.")
        from hillclimb.agent.ablate.proposer import ablate

        found, measured = ablate(self.comparison, self.space.harness, self.request)
        origins = {(lesson.entry.place, lesson.entry.text): lesson.receipt for lesson in self.audit.lessons}
        standings = tuple(
            replace(it, proposal=origin.id, claim=origin.claim, grade=origin.grade)
            if (origin := origins.get((it.place, it.subject)))
            else it
            for it in measured
        )
        if isinstance(found, Stop):
            return replace(found, standings=standings)
        candidate, claim, runs = found
        return replace(
            proof_of(candidate, runs, self.budget, Results(kind=candidate.kind, claim=claim)), standings=standings
        )

    def _consolidate(self) -> Proof | Stop:
        harness = self.space.harness
        path = self.config.lessons or max(filter(is_prose, harness), key=lambda name: len(harness[name]), default="")
        if len(present := entries(path, harness.get(path, ""))) < 2:
            return Stop("nothing-found", f"{path or 'The harness'} has too few entries to shorten.")
        states = self.audit.states(self.request.history)
        groups = self._ask_for_groups(present, states)
        if isinstance(groups, Stop):
            return groups
        shorter = consolidate.shorten(path, harness[path], groups, states, across_sections=path == self.config.lessons)
        if shorter.text == harness[path]:
            more = (
                "The model found nothing to merge."
                if self.model
                else "Add a `model:` section to merge similar entries too."
            )
            return Stop("nothing-found", f"{path} has no exact duplicate. {more}")
        change = Change({path: encode_like(self.tree.read(path) or b"", shorter.text)})
        if any(change.fingerprint(self.tree).resembles(fingerprint) for fingerprint in self.request.barred):
            return Stop(
                "nothing-found",
                f"The shorter {path} is nearly the same as a change that a person has already decided on.",
            )
        comparison, kind = self.comparison, kind_of(change, self.tree)
        measured = (
            comparison.measure(change, comparison.test_for_chosen(), self.budget, claim="no-loss")
            if comparison
            else None
        )
        results = Results(kind=kind, claim="no-loss", fates=shorter.fates)
        return proof_of(CandidateEdit("consolidation", change, kind, "consolidation"), measured, self.budget, results)

    def _ask_for_groups(self, present: Sequence[Entry], states: Mapping[str, str]) -> list[consolidate.Group] | Stop:
        if self.model is None:
            return []
        if stop := self._before_paying("no-loss"):
            return stop
        room = CHARACTERS_PER_TOKEN * min(self.model.context_tokens, self.budget.left.tokens // 5)
        model = Model(self.model, self.tree.repo, self.budget)
        try:
            return consolidate.ask(model, present, states, explore(self.loop, self.request), room).groups
        except OutOfBudgetError as error:
            return Stop("held", str(error), "model-budget")

    def _before_paying(self, claim: Claim) -> Stop | None:
        """The model is not paid in a dry run, nor for an edit that could not be proved."""
        if self.budget.dry_run:
            return Stop("held", wording.dry_pass(self.budget.allowed, self.config.eval), "dry-run")
        return self.comparison.cannot_prove(claim, self.budget) if self.comparison else None
