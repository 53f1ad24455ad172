"""Judge an agent loop's proof, and check a receipt. Runs nothing, except to measure again."""

import msgspec
from msgspec.structs import replace

from hillclimb.agent import grade, record, transcript, wording
from hillclimb.agent.eval.bench import UNCHANGED
from hillclimb.agent.flags import flags
from hillclimb.agent.proving import Gate
from hillclimb.agent.results import Measured, Results, Standard, kind_of
from hillclimb.agent.study import Study
from hillclimb.errors import AbortError, InputError
from hillclimb.harness.change import Change
from hillclimb.ledger.events import Explored, Looked
from hillclimb.loop import Decision, Judgement
from hillclimb.proof.paired import LOOKS
from hillclimb.proof.paired.trials import Bar
from hillclimb.proof.split import stable_hash
from hillclimb.purse import Purse
from hillclimb.text import one_line
from hillclimb.types import digest

_NO_EVAL = "The loop has no eval, so nothing has tested this change. Add `eval:` to have changes proved."


def judge(study: Study, gate: Gate | None, change: Change, results: Results) -> Judgement:
    tree, measured, pitch, claim = study.base.tree, _measured(gate, results), results.pitch, results.claim
    _check_case(study, change, results)
    kind = kind_of(change, tree)
    shown = Explored(hashes=pitch.shown if pitch else ())
    look = Looked(loop=study.config.name, decision=digest(change), explored=shown, change_kind=kind)
    if gate is None or measured is None:
        standard = _standard(study, None, None, change, None)
        return Judgement(
            _untested(results), record.title(kind, results, standard, None), msgspec.to_builtins(standard), look
        )
    key = gate.key(change, claim)
    bar = replace(gate.bar(key, measured.test, measured.max_runs, measured.attempt, claim=claim), batch=measured.batch)
    standard, ruling = _standard(study, gate, bar, change, measured), grade.rule(measured, bar)
    decision = grade.decide(ruling, standard, claim)
    if pitch:
        decision = replace(decision, reason=f'{pitch.finding} Tried "{pitch.title}". {decision.reason}')
    elif claim != "gain" and not results.fates and _is_removal(study, change):
        tried = one_line(" ".join(line[1:] for line in change.gist(tree).lines).lstrip("-*+ "), 80)
        decision = replace(decision, reason=f'Tried the harness without "{tried}". {decision.reason}')
    if standard.measured_on:
        decision = replace(decision, reason=f"{decision.reason} {wording.stale(standard.measured_on)}")
    exploring = set(gate.judge.tasks) - gate.held_out() if measured.test != "all" else set()
    look = replace(
        look,
        decision=f"{key}-{measured.attempt}",
        explored=shown | Explored(hashes=tuple(map(stable_hash, exploring))),
        cases=len(bar.tasks),
        tasks=tuple(sorted(map(stable_hash, bar.tasks))),
        alpha=0 if decision.grade == "proven" else bar.alpha,
        outcome="inconclusive" if decision.grade == "unproven" else decision.outcome,
        results=msgspec.to_builtins(measured),
        gist=change.gist(tree),
    )
    return Judgement(decision, record.title(kind, results, standard, ruling), msgspec.to_builtins(standard), look)


def recheck(study: Study, gate: Gate | None, change: Change, results: Results, standard: Standard) -> Decision:
    """`gate` has no history: which look it was, and which tasks were still held out, only that day's ledger knew."""
    _check_case(study, change, results)
    measured, bar, claim, expected = _measured(gate, results), standard.bar, results.claim, None
    if gate and measured and bar:
        expected = gate.bar(gate.key(change, claim), measured.test, measured.max_runs, claim=claim)
        tasks = tuple(task for task in expected.tasks if measured.test != "held-out" or task in bar.tasks)
        alpha = bar.alpha if expected.alpha and bar.alpha in LOOKS else 0
        expected = replace(expected, tasks=tasks, alpha=alpha, batch=measured.batch)
    if bool(gate) != bool(bar) or replace(standard, flags=()) != replace(
        _standard(study, gate, expected, change, measured), flags=()
    ):
        return Decision("aborted", "Its standard is not the one that the base's configuration and tasks set.")
    return grade.decide(grade.rule(measured, bar), standard, claim) if measured and bar else _untested(results)


def rerun(gate: Gate | None, change: Change, results: Results, standard: Standard, purse: Purse) -> tuple[bool, str]:
    if gate is None or results.eval is None or standard.bar is None:
        return True, "there is no eval to run, and the receipt claims no measurement"
    if purse.left.eval_runs < standard.bar.max_runs:
        raise InputError("monthly.eval_runs", "too few runs are left this month for a rerun", "Wait, or raise it.")
    then = grade.rule(results.eval, standard.bar).estimate
    now, _ = gate.afresh(UNCHANGED, change, standard.bar, purse, doing="rerunning")
    if now.grade:
        return True, f"it passes again. {grade.summary(now)}"
    # A true claim does not pass every time, so one inside the receipt's interval stands.
    least = then.low if then else 1
    least = least if results.claim == "no-loss" else max(least, standard.bar.min_gain, 1e-9)  # no gain confirms none
    is_within = now.estimate and now.estimate.after - now.estimate.before >= least
    if now.why == "undecided" and is_within and not now.regressed:
        return True, f"it is within the receipt's interval, though it does not pass by itself. {grade.summary(now)}"
    return False, grade.decide(now, replace(standard, allows_unproven=False), results.claim).reason


def _untested(results: Results) -> Decision:
    finding = f"{results.pitch.finding} " if results.pitch else ""
    return Decision("proposed", finding + _NO_EVAL, "unproven", results.claim)


def _measured(gate: Gate | None, results: Results) -> Measured | None:
    if (gate is None) != (results.eval is None):
        raise AbortError("The results do not fit the loop: one has an eval, and the other has none.")
    return results.eval


def _standard(study: Study, gate: Gate | None, bar: Bar | None, change: Change, measured: Measured | None) -> Standard:
    return Standard(
        bar=bar,
        suite=len(gate.judge.tasks) if gate else 0,
        allows_unproven=study.config.require == "unproven",
        cost_per_run=gate.judge.settings.cost_per_run if gate else None,
        measured_on=measured.commit if gate and measured and measured.world != gate.judge.world else "",
        flags=flags(change, study.base.tree),
    )


def _check_case(study: Study, change: Change, results: Results) -> None:
    if results.claim == "harm" and not _is_removal(study, change):
        raise AbortError("The results claim that something removed did harm, but the change adds lines.")
    if results.pitch and not evidence_holds(study, results):
        raise AbortError("The proposal quotes words that are not in the committed traces.")


def _is_removal(study: Study, change: Change) -> bool:
    return not any(line[0] == "+" and line[1:].strip() for _, line in change.edits(study.base.tree))


def evidence_holds(study: Study, results: Results) -> bool:
    runs = {run.id: run for run in study.space.runs}
    quotes = results.pitch.evidence if results.pitch else ()
    return all(quote.run in runs and transcript.holds(runs[quote.run], quote.step, quote.words) for quote in quotes)
