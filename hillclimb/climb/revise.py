"""The work step's part in answering a reviewer: prove what they asked for."""

from msgspec.structs import replace

from hillclimb.change import Change
from hillclimb.climb import requests
from hillclimb.climb.handoff import Attempt, LoopPlan
from hillclimb.errors import InputError
from hillclimb.loop import HasParts, Loop, Proof, ProposeRequest, Redo, Stop

NOTHING_LEFT = Stop("nothing-found", "Nothing is left of it.", "dropped")


def attempt(loop: Loop, plan: LoopPlan, request: ProposeRequest) -> Attempt:
    try:
        found = _prove(loop, plan, request)
    except InputError as error:  # such as a person's commit that breaks the ranker
        found = Stop("rejected", str(error), "review")
    return Attempt(plan.loop, proofs=(found,)) if isinstance(found, Proof) else Attempt(plan.loop, found)


def _prove(loop: Loop, plan: LoopPlan, request: ProposeRequest) -> Proof | Stop | None:
    if commit := next((it for it in plan.requests if it.verb == "commit"), None):
        if change := requests.change_of(loop, commit.patch):
            return loop.prove(change, request.history, request.budget)
        why = "Its patch does not apply to the base." if commit.patch else "It no longer changes the harness."
        return Stop("nothing-found", why)
    wanted, waiting = requests.wanted(loop, plan.waiting, plan.requests), plan.waiting
    if waiting is None or not (wanted.dropped or wanted.guidance):
        return None
    receipt, change, kind = waiting.receipt, requests.change_of(loop, waiting.patch), loop.kind_of(waiting.receipt)
    labels = [part.label for part in wanted.parts]
    if wanted.guidance:
        guidance = " ".join([*wanted.guidance.values(), *(f"Leave out: {label}" for label in labels)])
        return loop.propose(replace(request, proposer="any", redo=Redo(guidance, receipt, change)))
    if not isinstance(kind, HasParts) or len(wanted.parts) == len(set(requests.parts_of(loop, waiting))):
        return NOTHING_LEFT
    return kind.without(labels, receipt, change or Change({}), request.history, request.budget) or NOTHING_LEFT
