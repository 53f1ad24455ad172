"""Step three: branch and log. Takes measurements from the bundle, and works out everything else for itself."""

from collections.abc import Sequence

from hillclimb.errors import AbortError
from hillclimb.ledger.events import Claimed, Ended, Known, Released
from hillclimb.ledger.store import Ledger
from hillclimb.loop import Loop, Stop
from hillclimb.publish.desk import Desk
from hillclimb.steps.clerk import Clerk, result_of
from hillclimb.steps.handoff import Attempt, Bundle, Result


def publish(
    loops: Sequence[Loop], bundle: Bundle, ledger: Ledger, desk: Desk, *, dry_run: bool = False
) -> list[Result]:
    claim = next((claim for claim in ledger.history.open_claims() if claim.id == bundle.claim), None)
    attempts = {attempt.loop: attempt for attempt in bundle.attempts}
    results, events = [], []
    for loop in loops:
        attempt = attempts[loop.config.name]
        try:
            _check_claim(loop, attempt, claim)
            result = Clerk(loop, ledger, desk, offering=not dry_run).conclude(attempt)
        except AbortError as error:
            result = result_of(attempt, Stop("aborted", str(error)))
        results.append(result)
        events.append(ended("pass", attempt, result))
    ledger.append(*events, *([Released(claim=claim.id)] if claim else []))
    return results


def _check_claim(loop: Loop, attempt: Attempt, claim: Claimed | None) -> None:
    if not attempt.proofs and not attempt.outdated:
        return
    if claim is None:
        raise AbortError("The pass's claim has ended, so nothing is published. Run again, or raise `lock_minutes`.")
    if claim.base != loop.base.commit or attempt.loop not in claim.loops:
        raise AbortError("The bundle holds work that its claim does not cover, so nothing is published.")


def ended(command: str, attempt: Attempt, result: Result) -> Known:
    return Ended(
        loop=result.loop,
        command=command,
        outcome=result.outcome,
        reason=result.reason,
        proposal=result.proposal.id if result.proposal else None,
        spent=result.spent,
        evidence=attempt.evidence,
        exhausted=attempt.is_final and result.outcome not in ("proposed", "aborted"),
        residual=result.residual,
        findings=result.findings,
    )
