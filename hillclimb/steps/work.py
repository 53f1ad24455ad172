"""Step two: read, find, propose and prove. May run the user's code, and so writes nothing that is shared."""

from collections.abc import Sequence

from msgspec.structs import replace

from hillclimb.errors import AbortError, InputError
from hillclimb.harness import change as changes
from hillclimb.ledger.history import History
from hillclimb.loop import Errand, Loop, Proof, Stop
from hillclimb.publish.offers import refused, waiting_for
from hillclimb.publish.proposal import Proposal
from hillclimb.purse import Purse
from hillclimb.steps import holds
from hillclimb.steps.assess import assess
from hillclimb.steps.handoff import Attempt, Brief, Bundle, Ticket

_ALL_CLEAR = "No known miss is left, so there is nothing to fix. Keep recording runs, and what people make of them."


def purses_for(ticket: Ticket, *, dry_run: bool = False) -> dict[str, Purse]:
    return {brief.loop: Purse(brief.allowance, dry_run=dry_run) for brief in ticket.briefs}


def work(loops: Sequence[Loop], ticket: Ticket, purses: dict[str, Purse]) -> Bundle:
    by_name = {loop.config.name: loop for loop in loops}
    briefs = [
        replace(brief, survey=by_name[brief.loop].survey()) if wants_survey(brief) else brief for brief in ticket.briefs
    ]
    attempts: dict[str, Attempt] = {}
    slots = ticket.slots
    for brief in sorted(briefs, key=_urgency, reverse=True):
        try:
            attempt, taken = _attempt(by_name[brief.loop], brief, ticket, slots, purses[brief.loop])
        except AbortError as error:
            attempt, taken = Attempt(brief.loop, Stop("aborted", str(error))), 0
        found = attempt.stop or (attempt.proofs[-1] if attempt.proofs else None)
        standings = found.standings if found else ()
        if ticket.proposer == "audit":
            standings = tuple(by_name[brief.loop].standings(History(ticket.events)))
        attempts[brief.loop] = replace(
            attempt, standings=standings, survey=brief.survey, evidence=brief.evidence, spent=purses[brief.loop].spent
        )
        slots -= taken
    return Bundle(claim=ticket.claim, base=ticket.base, attempts=tuple(attempts[brief.loop] for brief in briefs))


def _urgency(brief: Brief) -> tuple[bool, int]:
    """Where slots are scarce, a regression gets one first, and then the loop with the most left to fix."""
    return (brief.survey.regressions > 0, brief.survey.residual) if brief.survey else (False, 0)


def wants_survey(brief: Brief) -> bool:
    """Findings are free, so a loop that is held reports them too."""
    return not brief.survey and (not brief.stop or brief.stop.outcome == "held")


def as_briefed(ticket: Ticket) -> Bundle:
    """The bundle of a pass in which the gates decided everything."""
    attempts = (
        Attempt(brief.loop, brief.stop, survey=brief.survey, evidence=brief.evidence) for brief in ticket.briefs
    )
    return Bundle(claim=ticket.claim, base=ticket.base, attempts=tuple(attempts))


def failed(ticket: Ticket, reason: str, purses: dict[str, Purse] | None = None) -> Bundle:
    """The bundle of work that broke off. Where its spending is unknown, it is charged all that it was allowed."""
    attempts = (
        Attempt(brief.loop, Stop("aborted", reason), spent=purses[brief.loop].spent if purses else brief.allowance)
        for brief in ticket.briefs
    )
    return Bundle(claim=ticket.claim, base=ticket.base, attempts=tuple(attempts))


def _attempt(loop: Loop, brief: Brief, ticket: Ticket, slots: int, purse: Purse) -> tuple[Attempt, int]:
    """One loop's attempt, and how many review slots it takes."""
    name, history = brief.loop, History(ticket.events)
    barred, waiting = refused(list(ticket.offers), name), waiting_for(name, ticket.offers)
    if brief.stop:
        return Attempt(name, brief.stop), 0
    proofs: tuple[Proof, ...] = ()
    outdated = None
    if brief.waiting and waiting:
        outdated, again = _recheck(loop, brief.waiting, history, purse)
        if not outdated:
            return Attempt(name, holds.awaiting_review(waiting), stands=True, is_final=True), 0
        if isinstance(again, Stop) and again.outcome == "held":  # it may yet pass, so it stays for now
            return Attempt(name, again), 0
        if isinstance(again, Proof):
            proofs, judgement = (again,), assess(loop, again, history, barred)
            if judgement.decision.grade:
                return Attempt(name, None, proofs, outdated=outdated), 0
            history = history.plus([judgement.look] if judgement.look else [])
    if ticket.proposer == "any" and _urgency(brief) == (False, 0):
        return Attempt(name, Stop("nothing-found", _ALL_CLEAR), proofs, outdated=outdated, is_final=True), 0
    if slots <= 0 and not outdated:
        return Attempt(name, holds.no_slot(loop.base.config)), 0
    found = loop.propose(Errand(history, purse, tuple(offer.gist for offer in barred), ticket.goals, ticket.proposer))
    if isinstance(found, Stop):
        return Attempt(name, found, proofs, outdated=outdated, is_final=found.outcome != "held"), 0
    passed = assess(loop, found, history, barred).decision.grade is not None
    return Attempt(name, None, (*proofs, found), outdated=outdated, is_final=not passed), int(passed and not outdated)


def _recheck(loop: Loop, waiting: Proposal, history: History, purse: Purse) -> tuple[str | None, Proof | Stop | None]:
    """Why a waiting proposal is outdated, if it is, and its new proof, if one is worth having."""
    then = waiting.receipt.inputs
    if then == loop.inputs:
        return None, None
    try:
        change = changes.from_patch(loop.base, loop.config, waiting.patch, "change.patch")
    except (InputError, AbortError):
        change = None
    if change and (then.harness, then.judge) == (loop.inputs.harness, loop.inputs.judge):
        return loop.contradiction(waiting.receipt, change), None
    changed = "harness" if then.harness != loop.inputs.harness else "judge"
    return f"its {changed} has changed", loop.prove_again(waiting.receipt, change, history, purse)
