"""The publish step's part in answering a reviewer: refresh or withdraw the proposal, and reply once to each request."""

from collections.abc import Sequence

from msgspec.structs import replace

from hillclimb.climb import requests
from hillclimb.climb.handoff import Attempt, LoopPlan, Result
from hillclimb.climb.publisher import Publisher, result_of
from hillclimb.climb.requests import Wanted
from hillclimb.climb.revise import NOTHING_LEFT
from hillclimb.errors import AbortError
from hillclimb.ledger.events import Answered
from hillclimb.loop import Stop
from hillclimb.proof.receipt import Receipt, Revision
from hillclimb.proposals.conversation import Request
from hillclimb.proposals.status import ProposalStatus
from hillclimb.text import name_some
from hillclimb.text.escape import code, one_line, prose
from hillclimb.types import ChangeFingerprint


def conclude(publisher: Publisher, attempt: Attempt, plan: LoopPlan) -> Result:
    session, name = publisher.session, plan.loop
    statuses, _ = session.reviews.statuses(session.ledger.history)
    status = next((it for it in statuses if (it.loop, it.id, it.state) == (name, plan.about, "waiting")), None)
    if status is None:
        return result_of(attempt, Stop("held", f"Proposal {plan.about} no longer awaits review.", "review"))
    if attempt.stop and attempt.stop.gate == "deadline":  # the pass that finishes the work replies
        return result_of(attempt, attempt.stop)
    said = requests.conversation(session, status) if publisher.offering and not session.asked else None
    wanted = requests.wanted(publisher.loop, plan.waiting if status.is_ours else None, plan.requests)
    result, replies = None, dict(wanted.refused)
    if commit := next((it for it in plan.requests if it.verb == "commit"), None):
        replies[commit.id] = _on_commit(publisher, attempt, commit)
    elif plan.waiting and (wanted.dropped or wanted.guidance):
        result, reply = _revise(publisher, attempt, status, plan.waiting.receipt, wanted)
        replies |= dict.fromkeys([*wanted.dropped, *wanted.guidance], reply)
    # The comment that withdraws a proposal is itself a reply.
    for request in plan.requests if said else ():
        if replies[request.id] and said:
            said.reply(request, replies[request.id])
    if publisher.offering:
        session.ledger.append(Answered(loop=name, proposal=status.id, requests=tuple(replies)))
    reason = f"Proposal {status.id} awaits review ({status.url or status.branch}). The reviewer has been answered."
    return result or result_of(attempt, Stop("held", reason, "review"))


def _on_commit(publisher: Publisher, attempt: Attempt, commit: Request) -> str:
    try:
        proposal, stop = publisher.judge(attempt, ())
    except AbortError as error:
        proposal, stop = None, Stop("aborted", str(error))
    verdict = "does not pass" if attempt.proofs or (stop and stop.outcome == "rejected") else "could not be tested"
    verdict = f"passes, with the grade `{proposal.receipt.grade}`" if proposal else verdict
    others = f" {prose(name_some(commit.words))} outside the harness, and so not tested." if commit.words else ""
    return (
        f"As of {code(commit.id.removeprefix('commit-')[:12])}, the change {verdict}. "
        f"{prose(one_line(stop.reason, 600)) if stop else ''}{others}\n\n"
        "hillclimb pushes nothing to a branch that a person has changed, so the description above and the receipt "
        "still tell of the earlier change."
    )


def _revise(
    publisher: Publisher, attempt: Attempt, status: ProposalStatus, old: Receipt, wanted: Wanted
) -> tuple[Result, str]:
    labels = [part.label for part in wanted.parts]
    barred = [part.barred for part in wanted.parts] + [old.fingerprint] * (attempt.stop == NOTHING_LEFT)
    _bar(publisher, status, barred)
    before = old.revision or Revision(old.id)
    revision = replace(before, dropped=(*before.dropped, *labels), redone=before.redone + bool(wanted.guidance))
    try:
        proposal, stop = publisher.judge(attempt, (), revises=(status, revision))
    except AbortError as error:
        proposal, stop = None, Stop("aborted", str(error))
    stop = stop or Stop("aborted", "The work step gave no result.")
    names = ", ".join(code(label, 80) for label in labels)
    if proposal:
        did = (
            "The model has tried again" if wanted.guidance else f"Left out {names} for good, and tested the rest again"
        )
        reply = f"{did}. The change is now graded `{proposal.receipt.grade}`, and the description is up to date."
        return publisher.offer(attempt, stop.reason, proposal, status), reply
    if wanted.guidance or stop.outcome in ("aborted", "held") or stop.gate == "review":
        reason = f"Proposal {status.id} is as it was. {stop.reason}"
        reply = f"Nothing was changed. {prose(one_line(stop.reason, 600))}"
        # The reviewer's idea failed, which is no failure of the loop's.
        return result_of(
            attempt, Stop("aborted", reason) if stop.outcome == "aborted" else Stop("held", reason, "review")
        ), reply
    rest = "nothing is left" if stop == NOTHING_LEFT else f"the rest does not pass. {stop.reason.rstrip('.')}"
    why = one_line(f"a reviewer dropped {', '.join(labels)} for good, and {rest}", 600)
    if publisher.offering:
        publisher.withdraw(status, why)
    return result_of(attempt, Stop("nothing-found", f"Proposal {status.id} was withdrawn: {why}.")), ""


def _bar(publisher: Publisher, status: ProposalStatus, fingerprints: Sequence[ChangeFingerprint]) -> None:
    """Before the branch moves, since afterwards nothing lists those parts."""
    if publisher.offering and (barred := tuple(it for it in fingerprints if it != ChangeFingerprint())):
        publisher.ledger.append(Answered(loop=status.loop, proposal=status.id, barred=barred))
