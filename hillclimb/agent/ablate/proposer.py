"""Measure the harness without each part, then test the removal of the one that could best go."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hillclimb.agent.ablate.parts import Part, Parts, retested, surveyed
from hillclimb.agent.ablate.search import (
    NONE,
    WHOLE,
    AblationPlan,
    Found,
    Measure,
    claim_for,
    plan_ablation,
    runs_needed,
    search,
)
from hillclimb.agent.edit.kind import proof_of
from hillclimb.agent.eval import grade, sensitivity, wording
from hillclimb.agent.eval.compare import EvalComparison
from hillclimb.agent.eval.runner import UNCHANGED, EvalRunner, Trial, Version
from hillclimb.agent.eval.unmeasured import Unmeasured
from hillclimb.agent.results import CandidateEdit, Measured, Results, Test, edit_type
from hillclimb.change import Change
from hillclimb.loop import Proof, ProposeRequest, Stop
from hillclimb.proof.paired import scores
from hillclimb.proof.paired.scores import Pair, Score, Slot
from hillclimb.text import count
from hillclimb.types import Claim, Standing, digest

if TYPE_CHECKING:
    from hillclimb.agent.loop import AgentLoop

_Tested = tuple[CandidateEdit, Claim, Measured]


def propose(loop: "AgentLoop", request: ProposeRequest) -> Proof | Stop:
    comparison = loop.comparison(request.history)
    if comparison is None:
        return Stop("not-ready", "`ablate` needs an `eval:`. Without one, use `hillclimb lessons` and `audit`.")
    ablation = _Ablation(comparison, loop.space.harness, request)
    found, measured = ablation.run()
    if not (isinstance(found, Stop) and found.outcome == "held"):
        ablation.runner.cache.finish()
    origins = {(lesson.entry.place, lesson.entry.text): lesson.receipt for lesson in loop.audit.lessons}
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
        proof_of(candidate, runs, request.budget, Results(kind=candidate.kind, claim=claim)), standings=standings
    )


class _Ablation:
    def __init__(self, comparison: EvalComparison, harness: Mapping[str, str], request: ProposeRequest) -> None:
        self.comparison, self.request, self.budget = comparison, request, request.budget
        self.settings, self.tree = comparison.judge.settings, comparison.judge.base.tree
        self.parts = Parts(comparison.judge, harness)
        self.runner = EvalRunner(comparison.judge, self.budget, "ablation", doing="ablating", history=request.history)
        # Held-out tasks that could yet prove something are kept out of the search. They are few to confirm on,
        # so they are tested by themselves only where the loop accepts no lower grade.
        is_split = comparison.test_for_chosen() == "held-out"
        self.tasks = sorted(set(comparison.judge.tasks) - (comparison.held_out() if is_split else set()), key=digest)
        self.test: Test = "held-out" if is_split and comparison.judge.loop.require == "proven" else "explored"
        self.test_plan = comparison.test_plan("", self.test, self.settings.max_runs)

    def run(self) -> tuple[_Tested | Stop, list[Standing]]:
        """The one removal that was put to the test, if any; and the standing of the harness, then of each part."""
        planned = self._plan()
        if isinstance(planned, Stop):
            return planned, []
        parts, plan = planned
        if self.budget.dry_run:
            most = wording.runs_and_cost(plan.most_runs, self.settings.cost_per_run)
            return Stop(
                "held", f"Dry run: ablating {count(len(parts), 'part')} would take at most {most}.", "dry-run"
            ), []
        whole = Part(WHOLE, ", ".join(self.comparison.judge.loop.harness), self.parts.none())
        removals = {WHOLE: UNCHANGED, NONE: whole.removal} | {place: part.removal for place, part in parts.items()}
        removable = [place for place, part in parts.items() if not self._is_barred(part)]
        with self.runner:
            found = search(list(parts), removable, self.tasks, plan, measure_on(self.runner, removals))
        unmeasured = Unmeasured.of(self.runner)
        unmeasured.nothing_passed(is_proposers=False)
        no_loss = replace(self.test_plan, tasks=tuple(self.tasks), max_loss=self.settings.max_loss)

        def surveyed_all(*, is_noticed: bool) -> dict[str, Standing]:
            return {
                name: surveyed(part, found.survey[name], no_loss, 1 if part is whole else len(parts), is_noticed)
                for name, part in ({NONE: whole} | parts).items()
            }

        standings = surveyed_all(is_noticed=sensitivity.has_noticed(found.survey[NONE]))
        runs = max(0, plan.confirming - sensitivity.FEWEST_RUNS)
        claim = claim_for(found.pairs, self.comparison.test_plan("", self.test, runs, claim="no-loss"))
        is_unread = scores.is_identical(pair for pairs in found.survey.values() for pair in pairs)
        # This drops the survey's runs. A control on other tasks may yet notice the harness.
        unread = unmeasured.after_control(found.survey[NONE]) if is_unread else None
        if found.suspect is None or claim is None:
            return unread or self._no_suspect(found, [standings[place] for place in removable]), _in_order(standings)
        part, telling = parts[found.suspect], [it.task for it in found.survey[NONE] if not scores.is_identical([it])]
        # Bounded by the plan, so that asking again, with the search in the cache, buys no second look.
        measured = self.comparison.measure(
            part.removal, self.test, self.budget, claim=claim, most_runs=plan.confirming, telling=telling
        )
        if isinstance(measured, Stop):
            return measured, _in_order(standings)
        standings = surveyed_all(is_noticed=True) if measured.control else standings
        standings[part.place] = self._retested(part, claim, measured)
        candidate = CandidateEdit(part.subject, part.removal, edit_type(part.removal, self.tree), "ablate")
        return (candidate, claim, measured), _in_order(standings)

    def _plan(self) -> tuple[dict[str, Part], AblationPlan] | Stop:
        """The finest grain that the budget covers."""
        grains, settings = self.parts.grains(), self.settings
        if not grains[0]:
            return Stop("nothing-found", "The harness has no rule, lesson or optional file to take out.")
        # Runs that finished before an interruption are paid for.
        runs = self.runner.cache.plan_with(self.budget.left.eval_runs + len(self.runner.cache.entries))
        for parts in grains:
            if plan := plan_ablation(runs, len(parts), len(self.tasks), self.test_plan, settings.max_loss):
                return {part.place: part for part in parts}, plan
        if plan_ablation(settings.max_runs, len(grains[-1]), len(self.tasks), self.test_plan, settings.max_loss):
            return Stop("held", wording.month_too_short(self.budget.left.eval_runs), "monthly")
        return Stop(
            "inconclusive", f"Nothing was run: {count(runs, 'run')} would be too few to show anything. {self._advice()}"
        )

    def _advice(self) -> str:
        parts = len(self.parts.grains()[0])
        if plan_ablation(self.settings.max_runs, parts, len(self.tasks), self.test_plan, self.settings.max_loss):
            return "Add tasks, or raise `max_runs` or `max_loss`."
        needed = runs_needed(parts, len(self.tasks), self.test_plan, self.settings.max_loss)
        if needed is None:
            return "The eval has too few tasks. Add some."
        return f"`max_runs: {needed}` would be enough for a first test of each of {count(parts, 'part')}."

    def _is_barred(self, part: Part) -> bool:
        return any(map(part.removal.fingerprint(self.tree).resembles, self.request.barred))

    def _no_suspect(self, found: Found, removable: Sequence[Standing]) -> Stop:
        if found.suspect is None:
            return Stop("nothing-found", "Every possible removal was proposed before, or breaks the eval.")
        if all(standing.state == "confirmed" for standing in removable):
            return Stop("nothing-found", f"Every part that could be removed helps. {self._coarseness(found)}".strip())
        doubt = (
            "No part looks harmful, and the runs left are too few to show that "
            f"{wording.margin(self.settings.max_loss)}"
        )
        return Stop("inconclusive", f"{doubt} when one is removed. {self._advice()}")

    def _coarseness(self, found: Found) -> str:
        """A section that helps may still hold an entry that does not."""
        is_coarse = len(found.survey.keys() - {NONE}) < len(self.parts.grains()[0])
        return (
            f"There were only enough runs to test groups of entries, not each entry. {self._advice()}"
            if is_coarse
            else ""
        )

    def _retested(self, part: Part, claim: Claim, measured: Measured) -> Standing:
        conclusion = grade.conclude(measured, self.comparison.test_plan_of(part.removal, claim, measured))
        return retested(part, conclusion, claim, self.settings.max_loss)


def _in_order(standings: Mapping[str, Standing]) -> list[Standing]:
    """The whole harness, then its parts from the least worth to the most."""
    whole, *parts = standings.values()
    return [whole, *sorted(parts, key=lambda standing: standing.worth.mean if standing.worth else 1)]


def measure_on(runner: EvalRunner, removals: Mapping[str, Change]) -> Measure:
    versions = {name: Version(digest(change), change) for name, change in removals.items()}
    # Only the whole harness's runs, on both sides, tell whether the eval is broken: a removal may well break it.
    with_whole: list[Pair] = []

    def measure(names: Sequence[str], slots: Sequence[Slot]) -> dict[str, list[Score | None]]:
        distinct = list({versions[name].name: versions[name] for name in names}.values())

        def score(name: str, slot: Slot) -> Score | None:
            return runner.cache.entries[Trial(versions[name], slot).key].score

        # A few slots at a time, so that drift favours no version and a broken eval costs little.
        step = runner.judge.settings.jobs
        for batch in (slots[start : start + step] for start in range(0, len(slots), step)):
            runner.run([Trial(version, slot) for slot in batch for version in distinct])
            with_whole.extend(Pair(slot.task, slot.round, score(WHOLE, slot), score(WHOLE, slot)) for slot in batch)
            _check_unbroken(runner, with_whole, scores.BROKEN_GRACE)
        _check_unbroken(runner, with_whole, grace=0)
        return {name: [score(name, slot) for slot in slots] for name in names}

    return measure


def _check_unbroken(runner: EvalRunner, pairs: Sequence[Pair], grace: int) -> None:
    if scores.too_many_broken(pairs, grace):
        raise Unmeasured.of(runner).too_many_broken()
