"""Step two: read, find, propose and prove. May run the user's code, and so writes nothing that is shared."""

from collections.abc import Sequence

from msgspec.structs import replace

from hillclimb.budget import Budget
from hillclimb.climb import requests, revise
from hillclimb.climb.assess import assess
from hillclimb.climb.gates import holds
from hillclimb.climb.handoff import Attempt, Bundle, LoopPlan, Ticket
from hillclimb.config import Config
from hillclimb.deadline import Deadline, OutOfTimeError
from hillclimb.errors import AbortError
from hillclimb.ledger.history import History
from hillclimb.loop import Loop, Proof, ProposeRequest, Stop
from hillclimb.proposals.proposal import Proposal
from hillclimb.proposals.status import refused, waiting_for
from hillclimb.types import Spend

_PUBLISHING = 10  # minutes of the lock, or a sixth of a short one
_ALL_CLEAR = (
    "The traces show no mistake that is left to fix. Keep recording runs, and people's verdicts or feedback on them."
)


def budgets_for(ticket: Ticket, config: Config, *, dry_run: bool = False) -> dict[str, Budget]:
    """All loops share one deadline."""
    minutes = min(config.work_minutes, config.lock_minutes - min(_PUBLISHING, config.lock_minutes / 6))
    deadline = Deadline(ticket.at.timestamp(), 60 * minutes)
    return {plan.loop: Budget(plan.reserved, dry_run=dry_run, deadline=deadline) for plan in ticket.plans}


def work(loops: Sequence[Loop], ticket: Ticket, budgets: dict[str, Budget]) -> Bundle:
    by_name = {loop.config.name: loop for loop in loops}
    for loop in loops:
        loop.recall(History(ticket.events), ticket.goals)
    plans = [replace(plan, survey=by_name[plan.loop].survey()) if wants_survey(plan) else plan for plan in ticket.plans]
    attempts: dict[str, Attempt] = {}
    slots = ticket.slots
    for plan in sorted(plans, key=_urgency, reverse=True):
        try:
            attempt, taken = _attempt(by_name[plan.loop], plan, ticket, slots, budgets[plan.loop])
        except OutOfTimeError as error:
            attempt, taken = Attempt(plan.loop, _out_of_time(error, plan, ticket, budgets)), 0
        except AbortError as error:
            attempt, taken = Attempt(plan.loop, Stop("aborted", str(error))), 0
        found = attempt.stop or (attempt.proofs[-1] if attempt.proofs else None)
        standings = found.standings if found else ()
        if ticket.proposer == "audit":
            standings = tuple(by_name[plan.loop].standings(History(ticket.events)))
        survey = attempt.survey or plan.survey
        attempt = replace(attempt, standings=standings, survey=survey, evidence=plan.evidence)
        attempts[plan.loop] = _charged(attempt, budgets[plan.loop])
        slots -= taken
    return Bundle(claim=ticket.claim, base=ticket.base, attempts=tuple(attempts[plan.loop] for plan in plans))


def _out_of_time(error: OutOfTimeError, plan: LoopPlan, ticket: Ticket, budgets: dict[str, Budget]) -> Stop:
    """A pass that got nowhere may have waited long for its runner. If that cost money or happens again, it aborts."""
    budget, passes = budgets[plan.loop], History(ticket.events).passes(plan.loop)
    minutes = f"{budget.deadline.seconds / 60:g} minutes"
    was_stuck = any(it.outcome == "aborted" or (it.gate == "deadline" and it.spent == Spend()) for it in passes[-1:])
    if any(it.kept for it in budgets.values()) or not (was_stuck or budget.spent != Spend()):
        command = "revise" if any(it.is_from_terminal for it in plan.requests) else ticket.proposer
        again = "The next pass" if command in ("any", "answer") else f"Run `hillclimb {command}` again: it"
        return Stop("held", f"This pass had {minutes}. {error} {again} goes on from there.", "deadline")
    return Stop(
        "aborted",
        f"This pass got no further in its {minutes}, which count from its claim. {error} Shorten the work job's set-up "
        "or the `timeout` of the eval or the model, or raise `work_minutes` along with `lock_minutes` and the job's "
        "`timeout-minutes`.",
    )


def _charged(attempt: Attempt, budget: Budget) -> Attempt:
    return replace(attempt, spent=budget.charged, kept=tuple(budget.kept))


def _urgency(plan: LoopPlan) -> tuple[bool, int]:
    """Where slots are scarce, a regression gets one first, and then the loop with the most left to fix."""
    return (plan.survey.regressions > 0, plan.survey.residual) if plan.survey else (False, 0)


def wants_survey(plan: LoopPlan) -> bool:
    """Findings are free, so a loop that is held reports them too."""
    return not plan.survey and (not plan.stop or plan.stop.outcome == "held")


def as_planned(ticket: Ticket) -> Bundle:
    """The bundle of a pass in which the gates decided everything."""
    attempts = (Attempt(plan.loop, plan.stop, survey=plan.survey, evidence=plan.evidence) for plan in ticket.plans)
    return Bundle(claim=ticket.claim, base=ticket.base, attempts=tuple(attempts))


def failed(ticket: Ticket, reason: str, budgets: dict[str, Budget] | None = None) -> Bundle:
    """The bundle of work that broke off. Where its spending is unknown, it is charged all that it was allowed."""
    aborted = (Attempt(plan.loop, Stop("aborted", reason), spent=plan.reserved) for plan in ticket.plans)
    attempts = (_charged(it, budgets[it.loop]) if budgets else it for it in aborted)
    return Bundle(claim=ticket.claim, base=ticket.base, attempts=tuple(attempts))


def _attempt(loop: Loop, plan: LoopPlan, ticket: Ticket, slots: int, budget: Budget) -> tuple[Attempt, int]:
    """One loop's attempt, and how many review slots it takes."""
    name, history = plan.loop, History(ticket.events)
    barred, waiting = refused(list(ticket.statuses), name), waiting_for(name, ticket.statuses)
    if plan.stop:
        return Attempt(name, plan.stop), 0
    ruled_out = (*(it.fingerprint for it in barred), *requests.barred(history, name))
    if plan.requests:
        return revise.attempt(loop, plan, ProposeRequest(history, budget, ruled_out, ticket.goals)), 0
    proofs: tuple[Proof, ...] = ()
    outdated = None
    if plan.waiting and waiting:
        outdated, again = _refresh_waiting(loop, plan.waiting, history, budget)
        if not outdated:
            return Attempt(name, holds.awaiting_review(waiting), stands=True, is_final=True), 0
        if isinstance(again, Stop) and again.outcome == "held":  # it may yet pass, so it stays for now
            return Attempt(name, again), 0
        if isinstance(again, Proof):
            proofs, judgement = (again,), assess(loop, again, history, barred)
            if judgement.decision.grade:
                return Attempt(name, None, proofs, outdated=outdated), 0
            history = history.plus([judgement.look] if judgement.look else [])
    request = ProposeRequest(history, budget, ruled_out, ticket.goals, ticket.proposer)
    has_slot = slots > 0 or bool(outdated)
    learned = loop.learn(request) if ticket.proposer == "any" and has_slot else None
    plan = replace(plan, survey=loop.survey()) if learned else plan
    attempt = Attempt(name, None, proofs, plan.survey, outdated=outdated)
    found: Proof | Stop
    if ticket.proposer == "any" and _urgency(plan) == (False, 0):
        found = (learned and learned.stop) or Stop("nothing-found", _ALL_CLEAR)
    elif not has_slot:
        return Attempt(name, holds.no_slot(loop.base.config)), 0
    else:
        found = loop.propose(request)
    has_more = bool(learned and (learned.has_more or learned.stop))
    if isinstance(found, Stop):
        is_final = found.outcome != "held" and not found.may_be_mended and not has_more
        reason = f"{found.reason} {learned.summary if learned else ''}".strip()
        return replace(attempt, stop=replace(found, reason=reason), is_final=is_final), 0
    passed = assess(loop, found, history, barred).decision.grade is not None
    return replace(attempt, proofs=(*proofs, found), is_final=not (passed or has_more)), int(passed and not outdated)


def _refresh_waiting(
    loop: Loop, waiting: Proposal, history: History, budget: Budget
) -> tuple[str | None, Proof | Stop | None]:
    """Why a waiting proposal is outdated, if it is, and its new proof, if one is worth having."""
    then = waiting.receipt.inputs
    if then == loop.inputs:
        return None, None
    change = requests.change_of(loop, waiting.patch)
    kind = loop.kind_of(waiting.receipt)
    is_same_harness = (then.harness, then.reached) == (loop.inputs.harness, loop.inputs.reached)
    if change and is_same_harness and then.judge == loop.inputs.judge:
        return kind.contradiction(waiting.receipt, change), None
    changed = "judge" if is_same_harness else "harness"
    return f"its {changed} has changed", kind.prove_again(waiting.receipt, change, history, budget)
