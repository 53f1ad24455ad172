"""Search the harness for a part that could go, then put its removal through the gate."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from hillclimb.agent import grade, wording
from hillclimb.agent.ablate import budget, worth
from hillclimb.agent.ablate.parts import Part, Parts
from hillclimb.agent.ablate.running import measure_on
from hillclimb.agent.ablate.search import NONE, WHOLE, Found, claim_for, search
from hillclimb.agent.eval.bench import UNCHANGED, Bench
from hillclimb.agent.proving import Gate
from hillclimb.agent.results import Candidate, Measured, Test, kind_of
from hillclimb.loop import Errand, Stop
from hillclimb.text import count
from hillclimb.types import Claim, Standing, digest

Removal = tuple[Candidate, Claim, Measured]


def ablate(gate: Gate, harness: Mapping[str, str], errand: Errand) -> tuple[Removal | Stop, list[Standing]]:
    """The one removal that was put to the test, if any; and the standing of the harness, then of each part."""
    return _Ablation(gate, harness, errand).run()


class _Ablation:
    def __init__(self, gate: Gate, harness: Mapping[str, str], errand: Errand) -> None:
        self.gate, self.errand, self.purse = gate, errand, errand.purse
        self.settings, self.tree = gate.judge.settings, gate.judge.base.tree
        self.parts = Parts(gate.judge, harness)
        self.bench = Bench(gate.judge, self.purse, "ablation", doing="ablating")
        # Held-out tasks that could yet prove something are kept out of the search. They are few to confirm on,
        # so they are tested by themselves only where the loop accepts no lower grade.
        is_split = gate.test_for_chosen() == "held-out"
        self.tasks = sorted(set(gate.judge.tasks) - (gate.held_out() if is_split else set()), key=digest)
        self.test: Test = "held-out" if is_split and gate.judge.loop.require == "proven" else "explored"
        self.bar = gate.bar("", self.test, self.settings.max_runs)

    def run(self) -> tuple[Removal | Stop, list[Standing]]:
        planned = self._plan()
        if isinstance(planned, Stop):
            return planned, []
        parts, plan = planned
        if self.purse.dry_run:
            most = wording.runs_and_cost(plan.most_runs, self.settings.cost_per_run)
            return Stop(
                "held", f"Dry run: ablating {count(len(parts), 'part')} would take at most {most}.", "dry-run"
            ), []
        whole = Part(WHOLE, ", ".join(self.gate.judge.loop.harness), self.parts.none())
        removals = {WHOLE: UNCHANGED, NONE: whole.removal} | {place: part.removal for place, part in parts.items()}
        removable = [place for place, part in parts.items() if not self._is_barred(part)]
        with self.bench:
            found = search(list(parts), removable, self.tasks, plan, measure_on(self.bench, removals))
        no_loss = replace(self.bar, tasks=tuple(self.tasks), max_loss=self.settings.max_loss)
        standings = {
            name: worth.surveyed(part, found.survey[name], no_loss, among=1 if part is whole else len(parts))
            for name, part in ({NONE: whole} | parts).items()
        }
        claim = claim_for(found.pairs, self.gate.bar("", self.test, plan.confirming, claim="no-loss"))
        if found.suspect is None or claim is None:
            return self._no_suspect(found, [standings[place] for place in removable]), _in_order(standings)
        part = parts[found.suspect]
        # Bounded by the plan, so that asking again, with the search in the cache, buys no second look.
        measured = self.gate.measure(part.removal, self.test, self.purse, claim=claim, most_runs=plan.confirming)
        if isinstance(measured, Stop):
            return measured, _in_order(standings)
        standings[part.place] = self._retested(part, claim, measured)
        candidate = Candidate(part.subject, part.removal, kind_of(part.removal, self.tree), "ablate")
        return (candidate, claim, measured), _in_order(standings)

    def _plan(self) -> tuple[dict[str, Part], budget.Plan] | Stop:
        """The finest grain that the budget covers."""
        grains, settings = self.parts.grains(), self.settings
        if not grains[0]:
            return Stop("nothing-found", "The harness has no rule, lesson or optional file to take out.")
        # Runs that finished before an interruption are paid for.
        runs = min(settings.max_runs, self.purse.left.eval_runs + len(self.bench.cache.entries))
        for parts in grains:
            if plan := budget.plan(runs, len(parts), len(self.tasks), self.bar, settings.max_loss):
                return {part.place: part for part in parts}, plan
        if budget.plan(settings.max_runs, len(grains[-1]), len(self.tasks), self.bar, settings.max_loss):
            return Stop("held", wording.month_too_short(self.purse.left.eval_runs), "monthly")
        return Stop("inconclusive", f"Nothing was run: {count(runs, 'run')} could show nothing. {self._advice()}")

    def _advice(self) -> str:
        parts = len(self.parts.grains()[0])
        if budget.plan(self.settings.max_runs, parts, len(self.tasks), self.bar, self.settings.max_loss):
            return "Add tasks, or raise `max_runs` or `max_loss`."
        needed = budget.runs_needed(parts, len(self.tasks), self.bar, self.settings.max_loss)
        if needed is None:
            return "The eval has too few tasks. Add some."
        return f"`max_runs: {needed}` would give a first look at each of {count(parts, 'part')}."

    def _is_barred(self, part: Part) -> bool:
        return any(map(part.removal.gist(self.tree).resembles, self.errand.barred))

    def _no_suspect(self, found: Found, removable: Sequence[Standing]) -> Stop:
        if found.suspect is None:
            return Stop("nothing-found", "Each removal was offered before, or breaks the eval.")
        if all(standing.state == "confirmed" for standing in removable):
            return Stop("nothing-found", f"Every part that could be removed helps. {self._coarseness(found)}".strip())
        doubt = f"No part looks harmful, and the runs left could not rule out {wording.margin(self.settings.max_loss)}"
        return Stop("inconclusive", f"{doubt} from removing any. {self._advice()}")

    def _coarseness(self, found: Found) -> str:
        """A section that helps may still hold an entry that does not."""
        is_coarse = len(found.survey.keys() - {NONE}) < len(self.parts.grains()[0])
        return f"The budget covered only groups of entries. {self._advice()}" if is_coarse else ""

    def _retested(self, part: Part, claim: Claim, measured: Measured) -> Standing:
        ruling = grade.rule(measured, self.gate.bar_of(part.removal, claim, measured))
        return worth.retested(part, ruling, claim, self.settings.max_loss)


def _in_order(standings: Mapping[str, Standing]) -> list[Standing]:
    """The whole harness, then its parts from the least worth to the most."""
    whole, *parts = standings.values()
    return [whole, *sorted(parts, key=lambda standing: standing.worth.mean if standing.worth else 1)]
