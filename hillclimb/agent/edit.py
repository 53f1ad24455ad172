"""A change whose case rests on the eval, or on nothing where there is none: judge it, and check its receipt."""

import msgspec
from msgspec.structs import replace

from hillclimb.agent import grade, record, transcript, wording
from hillclimb.agent.eval.bench import UNCHANGED
from hillclimb.agent.flags import flags
from hillclimb.agent.proposing import proof_of
from hillclimb.agent.proving import Gate
from hillclimb.agent.results import Candidate, Results, Standard, Test, kind_of
from hillclimb.agent.study import Study
from hillclimb.errors import AbortError, InputError
from hillclimb.harness.change import Change
from hillclimb.ledger.events import Explored, Looked
from hillclimb.loop import Decision, Judgement, Proof, Stop, typed
from hillclimb.proof.paired import LOOKS
from hillclimb.proof.paired.trials import Bar
from hillclimb.proof.receipt import Receipt
from hillclimb.proof.split import stable_hash
from hillclimb.publish.record import Record
from hillclimb.purse import Purse
from hillclimb.text import one_line
from hillclimb.types import digest

_NO_EVAL = "The loop has no eval, so nothing has tested this change. Add `eval:` to have changes proved."
_DECIDED = "This is the recorded result: a change is not tested twice."


class Edit:
    """Each public method is the `Loop` method of that name. Only `prove_again` and `rerun` run the eval."""

    def __init__(self, study: Study, gate: Gate | None, results: Results) -> None:
        self.study, self.tree, self.gate, self.results = study, study.base.tree, gate, results

    def contradiction(self) -> str | None:
        return None if self._evidence_holds() else "the runs that it quotes are gone from the traces"

    def prove_again(self, receipt: Receipt, change: Change | None, purse: Purse) -> Proof | Stop | None:
        if change is None or self._misfit(change):
            return None
        gate, then = self.gate, self.results
        measured = gate.measure(change, self._test_again(gate), purse, claim=then.claim) if gate else None
        found = proof_of(Candidate("", change, then.kind, receipt.proposer), measured, purse, then)
        writing = replace(receipt.spent, eval_runs=0)  # what the edit cost when it was written
        return replace(found, spent=found.spent + writing) if isinstance(found, Proof) else found

    def judge(self, change: Change) -> Judgement:
        self._check(change)
        gate, results, measured = self.gate, self.results, self.results.eval
        kind, shown = kind_of(change, self.tree), Explored(hashes=results.pitch.shown if results.pitch else ())
        look = Looked(loop=self.study.config.name, decision=digest(change), explored=shown, change_kind=kind)
        if gate is None or measured is None:
            standard, ruling, decision = self._standard(change, None), None, self._untested()
        else:
            bar = gate.bar_of(change, results.claim, measured)
            standard, ruling = self._standard(change, bar), grade.rule(measured, bar)
            decision = grade.decide(ruling, standard, results.claim)
            key = f"{gate.key(change, results.claim)}-{measured.attempt}"
            sentences = (
                self._what_was_tried(change),
                decision.reason,
                _DECIDED if any(it.decision == key for it in gate.history.of(Looked, gate.loop)) else "",
                wording.stale(standard.measured_on) if standard.measured_on else "",
            )
            decision = replace(decision, reason=" ".join(filter(None, sentences)))
            explored = set(gate.judge.tasks) - gate.held_out() if measured.test != "all" else set()
            look = replace(
                look,
                decision=key,
                explored=shown | Explored(hashes=tuple(map(stable_hash, explored))),
                cases=len(bar.tasks),
                tasks=tuple(sorted(map(stable_hash, bar.tasks))),
                alpha=0 if decision.grade == "proven" else bar.alpha,
                outcome="inconclusive" if decision.grade == "unproven" else decision.outcome,
                results=msgspec.to_builtins(measured),
                gist=change.gist(self.tree),
            )
        return Judgement(decision, record.title(kind, results, standard, ruling), msgspec.to_builtins(standard), look)

    def record(self, receipt: Receipt) -> Record:
        return record.write(self.results, typed(receipt.standard, Standard), receipt.grade, receipt.spent)

    def recheck(self, receipt: Receipt, change: Change) -> Decision:
        self._check(change)
        standard, measured = typed(receipt.standard, Standard), self.results.eval
        expected = self._standard(change, self._expected_bar(change, standard.bar))
        # What gets flagged may differ between versions, and decides nothing.
        if bool(self.gate) != bool(standard.bar) or replace(standard, flags=()) != replace(expected, flags=()):
            return Decision("aborted", "Its standard is not the one that the base's configuration and tasks set.")
        if measured is None or standard.bar is None:
            return self._untested()
        return grade.decide(grade.rule(measured, standard.bar), standard, self.results.claim)

    def rerun(self, receipt: Receipt, change: Change, purse: Purse) -> tuple[bool, str]:
        standard, measured, claim = typed(receipt.standard, Standard), self.results.eval, self.results.claim
        if self.gate is None or measured is None or standard.bar is None:
            return True, "there is no eval to run, and the receipt claims no measurement"
        if purse.left.eval_runs < standard.bar.max_runs:
            raise InputError("monthly.eval_runs", "too few runs are left this month for a rerun", "Wait, or raise it.")
        then = grade.rule(measured, standard.bar).estimate
        now, _ = self.gate.afresh(UNCHANGED, change, standard.bar, purse, doing="rerunning")
        if now.grade:
            return True, f"it passes again. {grade.summary(now)}"
        # A true claim does not pass every time, so one inside the receipt's interval stands.
        least = then.low if then else 1
        least = least if claim == "no-loss" else max(least, standard.bar.min_gain, 1e-9)  # no gain confirms none
        is_within = now.estimate and now.estimate.after - now.estimate.before >= least
        if now.why == "undecided" and is_within and not now.regressed:
            return True, f"it is within the receipt's interval, though it does not pass by itself. {grade.summary(now)}"
        return False, grade.decide(now, replace(standard, allows_unproven=False), claim).reason

    def _check(self, change: Change) -> None:
        if misfit := self._misfit(change):
            raise AbortError(misfit)
        if (self.gate is None) != (self.results.eval is None):
            raise AbortError("The results do not fit the loop: one has an eval, and the other has none.")

    def _misfit(self, change: Change) -> str | None:
        """What the results say of the change, or of the traces, that is not so."""
        if self.results.claim == "harm" and not self._only_removes(change):
            return "The results claim that something removed did harm, but the change adds lines."
        return None if self._evidence_holds() else "The proposal quotes words that are not in the committed traces."

    def _evidence_holds(self) -> bool:
        if self.results.pitch is None:
            return True
        runs, quotes = {run.id: run for run in self.study.space.runs}, self.results.pitch.evidence
        return all(quote.run in runs and transcript.holds(runs[quote.run], quote.step, quote.words) for quote in quotes)

    def _only_removes(self, change: Change) -> bool:
        return not any(line[0] == "+" and line[1:].strip() for _, line in change.edits(self.tree))

    def _test_again(self, gate: Gate) -> Test:
        then = self.results
        if then.claim != "gain":  # ablation may have chosen it on all the tasks
            return "explored"
        was_chosen = then.pitch or (then.eval and then.eval.test != "all")
        return gate.test_for_chosen() if was_chosen else "all"

    def _what_was_tried(self, change: Change) -> str:
        if pitch := self.results.pitch:
            return f'{pitch.finding} Tried "{pitch.title}".'
        if self.results.claim == "gain" or not self._only_removes(change):
            return ""
        removed = one_line(" ".join(line[1:] for line in change.gist(self.tree).lines).lstrip("-*+ "), 80)
        return f'Tried the harness without "{removed}"' + ("" if removed.endswith(".") else ".")

    def _untested(self) -> Decision:
        finding = f"{self.results.pitch.finding} " if self.results.pitch else ""
        return Decision("proposed", finding + _NO_EVAL, "unproven", self.results.claim)

    def _expected_bar(self, change: Change, stated: Bar | None) -> Bar | None:
        """The base's own bar. Which look it was, and which tasks were still held out, only that day's ledger knew."""
        if self.gate is None or self.results.eval is None or stated is None:
            return None
        bar = self.gate.bar_of(change, self.results.claim, self.results.eval)
        tasks = tuple(task for task in bar.tasks if self.results.eval.test != "held-out" or task in stated.tasks)
        return replace(bar, tasks=tasks, alpha=stated.alpha if bar.alpha and stated.alpha in LOOKS else 0)

    def _standard(self, change: Change, bar: Bar | None) -> Standard:
        judge, measured = self.gate.judge if self.gate else None, self.results.eval
        return Standard(
            bar=bar,
            suite=len(judge.tasks) if judge else 0,
            allows_unproven=self.study.config.require == "unproven",
            cost_per_run=judge.settings.cost_per_run if judge else None,
            measured_on=measured.commit if judge and measured and measured.world != judge.world else "",
            flags=flags(change, self.tree),
        )
