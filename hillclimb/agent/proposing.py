"""An agent loop's proposers, each ending in a measured change or a reason to stop."""

from collections.abc import Mapping, Sequence

import msgspec
from msgspec.structs import replace

from hillclimb.agent import wording
from hillclimb.agent.lessons import retirement, shorten
from hillclimb.agent.lessons.audit import Audit
from hillclimb.agent.propose.exploring import Exploring
from hillclimb.agent.propose.proposer import Proposer
from hillclimb.agent.proving import Gate
from hillclimb.agent.results import Candidate, Measured, Results, kind_of
from hillclimb.agent.transcript import CHARACTERS_PER_TOKEN
from hillclimb.decoding import encode_like
from hillclimb.harness.change import Change
from hillclimb.harness.entries import Entry, entries, is_prose
from hillclimb.loop import Errand, Proof, Stop
from hillclimb.proof.paired.trials import SMALL_SUITE
from hillclimb.purse import Purse
from hillclimb.services.model import Model, OutOfBudgetError
from hillclimb.types import Claim

_NO_MODEL = (
    "With a `model:` section, a pass would interview the agent, write a small fix and prove it. "
    "Or edit the harness yourself, and prove that with `hillclimb try --patch`."
)


class Proposing:
    def __init__(self, audit: Audit, gate: Gate | None, errand: Errand) -> None:
        self.audit, self.study, self.gate, self.errand, self.purse = audit, audit.study, gate, errand, errand.purse
        self.config, self.tree, self.model = audit.config, audit.base.tree, audit.base.config.model

    def run(self) -> Proof | Stop:
        if self.errand.proposer == "ablate":
            return self._ablate()
        if self.errand.proposer == "consolidate":
            return self._consolidate()
        if retired := retirement.propose(self.audit, self.errand.barred):
            return retired
        if self.errand.proposer == "audit":
            return Stop("nothing-found", self._why_none_retired())
        return self._fix()

    def _why_none_retired(self) -> str:
        if self.audit.with_verdict("harms"):
            return "The removal of each refuted lesson was declined."
        if self.audit.trials:
            return "The runs since each merge refute no lesson."
        other_way = " `hillclimb ablate` measures the rest." if self.gate else ""
        return f"Nothing to audit: only unproven proposals merged into the `lessons:` file are withheld.{other_way}"

    def _fix(self) -> Proof | Stop:
        if not self.study.findings:
            return Stop("nothing-found", "The runs show no trouble that has not been answered.")
        if not self.study.harness:
            return Stop("not-ready", "No committed text file matches `harness:`. Correct it, or commit the files.")
        if self.model is None:
            return Stop("nothing-found", f"{self.study.findings[0].summary} {_NO_MODEL}")
        exploring = self._exploring()
        if not exploring.findings and self.gate and len(self.gate.held_out()) < SMALL_SUITE:
            exploring = self._exploring(split=False)  # they were too few to test on
        if not exploring.findings:
            return Stop("nothing-found", "Only runs of held-out tasks show trouble. Record runs of other tasks too.")
        if stop := self._before_paying("gain"):
            return stop
        candidates = Proposer(exploring, self.config, self.model, self.tree, self.purse).candidates()
        if isinstance(candidates, Stop):
            return candidates
        found = best_of(candidates, self.gate, self.purse)
        if isinstance(found, Stop) and found.outcome == "rejected" and not found.tried:  # all failed the screening
            return replace(found, tried=tuple(candidate.change.gist(self.tree) for candidate in candidates))
        return found

    def _ablate(self) -> Proof | Stop:
        if self.gate is None:
            return Stop("not-ready", "`ablate` needs an `eval:`. Without one, use `hillclimb lessons` and `audit`.")
        from hillclimb.agent.ablate import ablate

        found, measured = ablate(self.gate, self.study.harness, self.errand)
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
            proof_of(candidate, runs, self.purse, Results(kind=candidate.kind, claim=claim)), standings=standings
        )

    def _consolidate(self) -> Proof | Stop:
        harness = self.study.harness
        path = self.config.lessons or max(filter(is_prose, harness), key=lambda name: len(harness[name]), default="")
        if len(present := entries(path, harness.get(path, ""))) < 2:
            return Stop("nothing-found", f"{path or 'The harness'} has too few entries to shorten.")
        states = self.audit.states(self.errand.history)
        groups = self._ask_for_groups(present, states)
        if isinstance(groups, Stop):
            return groups
        shorter = shorten.shorten(path, harness[path], groups, states, across_sections=path == self.config.lessons)
        if shorter.text == harness[path]:
            more = "The model found nothing to merge." if self.model else "With a `model:`, like ones could be merged."
            return Stop("nothing-found", f"{path} has no exact duplicate. {more}")
        change = Change({path: encode_like(self.tree.read(path) or b"", shorter.text)})
        if any(change.gist(self.tree).resembles(gist) for gist in self.errand.barred):
            return Stop("nothing-found", f"The shorter {path} is mostly a change that a person has decided on.")
        gate, kind = self.gate, kind_of(change, self.tree)
        measured = gate.measure(change, gate.test_for_chosen(), self.purse, claim="no-loss") if gate else None
        results = Results(kind=kind, claim="no-loss", fates=shorter.fates)
        return proof_of(Candidate("consolidation", change, kind, "consolidation"), measured, self.purse, results)

    def _ask_for_groups(self, present: Sequence[Entry], states: Mapping[str, str]) -> list[shorten.Group] | Stop:
        if self.model is None:
            return []
        if stop := self._before_paying("no-loss"):
            return stop
        room = CHARACTERS_PER_TOKEN * min(self.model.context_tokens, self.purse.left.tokens // 5)
        model = Model(self.model, self.tree.repo, self.purse)
        try:
            return shorten.ask(model, present, states, self._exploring(), room).groups
        except OutOfBudgetError as error:
            return Stop("held", str(error), "model-budget")

    def _before_paying(self, claim: Claim) -> Stop | None:
        """The model is not paid in a dry run, nor for an edit that could not be proved."""
        if self.purse.dry_run:
            return Stop("held", wording.dry_pass(self.purse.allowed, self.config.eval), "dry-run")
        return self.gate.cannot_prove(claim, self.purse) if self.gate else None

    def _exploring(self, *, split: bool = True) -> Exploring:
        tasks, held_out = (self.gate.judge.tasks, self.gate.held_out()) if self.gate else ({}, set())
        return self.study.exploring(
            tasks, held_out if split else (), self.errand.history, self.errand.barred, self.errand.goals
        )


def best_of(candidates: Sequence[Candidate], gate: Gate | None, purse: Purse) -> Proof | Stop:
    found = gate.choose_and_measure(candidates, purse) if gate else (candidates[0], None)
    return found if isinstance(found, Stop) else proof_of(found[0], found[1], purse)


def proof_of(
    candidate: Candidate, measured: Measured | Stop | None, purse: Purse, like: Results | None = None
) -> Proof | Stop:
    """`like` gives all of the results but the eval's, where the candidate alone does not."""
    if isinstance(measured, Stop):
        return measured
    results = replace(like or Results(kind=candidate.kind, pitch=candidate.pitch), eval=measured)
    # A decision that was taken before cost its runs then.
    spent = replace(purse.spent, eval_runs=max(purse.spent.eval_runs, 2 * len(measured.pairs) if measured else 0))
    return Proof(candidate.change, candidate.proposer, msgspec.to_builtins(results), spent)
