"""Go on testing the edits that a model wrote in an earlier pass. They are checked again as new ones are."""

from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from hillclimb.agent.edit.kind import best_of
from hillclimb.agent.edit.revision import Revision
from hillclimb.agent.eval.pending import EDITS, Pending, PendingEdit
from hillclimb.agent.fixes.recorded import Recorded
from hillclimb.agent.propose.diagnosis import Diagnosis
from hillclimb.agent.propose.exploring import ExploringRuns, explore
from hillclimb.agent.propose.vetting import Vetting
from hillclimb.agent.results import CandidateEdit, edit_type
from hillclimb.agent.runs import transcript
from hillclimb.agent.workspace import AgentWorkspace
from hillclimb.change import from_patch
from hillclimb.errors import AbortError, InputError
from hillclimb.loop import Proof, ProposeRequest, Stop
from hillclimb.text.decoding import decode
from hillclimb.types import Spend

if TYPE_CHECKING:
    from hillclimb.agent.loop import AgentLoop


def go_on(loop: "AgentLoop", request: ProposeRequest) -> Proof | Stop | None:
    """None if there is nothing to go on with."""
    candidates, spent = waiting(loop, request)
    if not candidates:
        return None
    found = best_of(candidates, loop.comparison(request.history), request.budget)
    if isinstance(found, Proof):
        total = spent + request.budget.spent
        return replace(found, spent=replace(total, eval_runs=max(total.eval_runs, found.spent.eval_runs)))
    if found.outcome == "rejected" and not found.tried:  # all failed the screening
        return replace(found, tried=tuple(it.change.fingerprint(loop.base.tree) for it in candidates))
    return found


def waiting(loop: "AgentLoop", request: ProposeRequest) -> tuple[list[CandidateEdit], Spend]:
    """Those that still pass the checks, and what they have cost so far."""
    comparison = loop.comparison(request.history) if loop.base.config.model else None
    if not (found := comparison and Pending(comparison, request.budget, EDITS).find()):
        return [], Spend()
    try:
        edits = msgspec.convert(found.value, list[PendingEdit])[: loop.config.candidates]
    except msgspec.ValidationError:
        return [], Spend()
    exploring = explore(loop, request)
    if any(quote.run not in exploring.runs for edit in edits for quote in edit.rationale.evidence):
        exploring = explore(loop, request, split=False)  # as when too few tasks were held out to test on
    edits = [edit for edit in edits if edit.rationale.redo == exploring.redo_hash]
    return [it for edit in edits if (it := _checked(loop, exploring, edit))], found.spent


def _checked(loop: "AgentLoop", exploring: ExploringRuns, edit: PendingEdit) -> CandidateEdit | None:
    rationale, tree, runs = edit.rationale, loop.base.tree, exploring.runs
    try:
        change = from_patch(loop.base, loop.config, edit.patch, "a kept edit")
        changed = {path: decode(path, data) for path, data in change.files.items() if data is not None}
    except (InputError, AbortError):
        return None
    if change.files.keys() - (changed.keys() & exploring.harness.keys()) or loop.objection(change, "model"):
        return None
    quotes = rationale.evidence
    if not (quotes and all(it.run in runs and transcript.holds(runs[it.run], it.step, it.words) for it in quotes)):
        return None
    # Once it is muted or addressed, nobody wants the fix.
    finding = next((it for it in (*exploring.findings, *loop.space.findings) if it.key == rationale.finding_key), None)
    if finding is None:
        return None
    revision = Revision(change, AgentWorkspace(loop.config, tree, loop.base), Recorded(runs.values()))
    vetting = Vetting(exploring, Diagnosis((finding,), ()), finding, revision, quotes, rationale.absent)
    if exploring.refusal_of(change.fingerprint(tree)) or any(vetting.objections(loop.config.max_growth)):
        return None
    return CandidateEdit(rationale.title, change, edit_type(change, tree), "model", rationale)
