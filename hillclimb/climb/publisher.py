"""Turn one loop's proofs into a proposal: judge them, log the looks, and offer or withdraw."""

from collections.abc import Sequence

from msgspec import UNSET
from msgspec.structs import replace

from hillclimb.climb.assess import assess
from hillclimb.climb.gates import holds
from hillclimb.climb.handoff import Attempt, Proposed, Result
from hillclimb.climb.session import Session
from hillclimb.ledger.events import Declined, Looked, Offered, Withdrawn
from hillclimb.loop import Judgement, Loop, Proof, Stop
from hillclimb.proof.receipt import Receipt, Revision, sha256
from hillclimb.proposals import proposal as proposals
from hillclimb.proposals.proposal import Proposal
from hillclimb.proposals.review import RefusedError
from hillclimb.proposals.status import ProposalStatus, refused, waiting_for
from hillclimb.services.git import write
from hillclimb.text.escape import one_line
from hillclimb.types import ChangeFingerprint
from hillclimb.version import __version__

Revises = tuple[ProposalStatus, Revision]


class Publisher:
    def __init__(self, session: Session, loop: Loop, *, claim: str | None, offering: bool, asked: bool = False) -> None:
        """Unless `offering`, no branch is touched. A person who `asked` is bound by no refusal or review budget."""
        self.session, self.ledger, self.loop, self.name = session, session.ledger, loop, loop.config.name
        self.claim, self.offering, self.asked = claim, offering, asked

    def conclude(self, attempt: Attempt) -> Result:
        if not attempt.proofs and not attempt.outdated and not attempt.stands:
            return result_of(attempt, attempt.stop)
        statuses, _ = self.session.reviews.statuses(self.ledger.history)
        waiting = None if self.asked else waiting_for(self.name, statuses)
        proposal, stop = self.judge(attempt, statuses, revises=self._revised_before(attempt, waiting))
        if waiting and not (attempt.outdated and waiting.is_ours):
            return self._leave_waiting(attempt, waiting)
        if waiting and self.offering and not (proposal and proposal.receipt.id == waiting.id):
            self.withdraw(waiting, why := one_line(str(attempt.outdated), 300))
            stop = stop and replace(stop, reason=f"{stop.reason} Proposal {waiting.id} was withdrawn: {why}.")
        if proposal is None or stop is None:
            return result_of(attempt, stop)
        config = self.loop.base.config
        if (
            not self.asked
            and not waiting
            and sum(status.state == "waiting" for status in statuses) >= config.max_open_prs
        ):
            return result_of(attempt, holds.no_slot(config))
        if self.asked and self.offering:
            self._warn_of_others(proposal, statuses)
        previous = next((status for status in statuses if status.id == proposal.receipt.id), None)
        return self.offer(attempt, stop.reason, proposal, previous)

    def offer(self, attempt: Attempt, reason: str, proposal: Proposal, previous: ProposalStatus | None) -> Result:
        if not self.offering:
            return _proposed(attempt, reason, proposal, None, None)
        commit = proposals.commit(self.loop.base, proposal, attempt.proofs[-1].change)
        commit = self.session.reviews.prepare(commit, self.session.warnings.append)
        # Logged before the branch moves: after a crash in between, the commit must still be known as ours.
        self.ledger.append(self._offered(proposal, commit, None))
        return self._offer(attempt, reason, proposal, commit, previous)

    def _revised_before(self, attempt: Attempt, waiting: ProposalStatus | None) -> Revises | None:
        """A revised proposal that is proved again keeps its id, as any other does."""
        if not (waiting and waiting.is_ours and waiting.tip and attempt.outdated and attempt.proofs):
            return None
        old = proposals.read(self.session.repo, waiting.tip, waiting.id).receipt
        edit = attempt.proofs[-1].change.id(old.loop, self.loop.base.tree)
        return (waiting, old.revision) if old.revision and old.revision.edit == edit else None

    def _warn_of_others(self, proposal: Proposal, statuses: list[ProposalStatus]) -> None:
        for status in statuses:
            if status.id == proposal.receipt.id and status.state == "declined":
                self.session.warnings.append(f"{status.id} was declined earlier, and is offered again as you asked.")
            elif status.id != proposal.receipt.id and (status.loop, status.state) == (self.name, "waiting"):
                self.session.warnings.append(f"Proposal {status.id} awaits review too, and the two may conflict.")

    def judge(
        self, attempt: Attempt, statuses: Sequence[ProposalStatus], revises: Revises | None = None
    ) -> tuple[Proposal | None, Stop | None]:
        """Every proof is logged as a look; only the last can become a proposal, under the id that it `revises`."""
        proposal, stop = None, attempt.stop
        for proof in attempt.proofs:
            judgement = assess(
                self.loop, proof, self.ledger.history, () if self.asked else refused(statuses, self.name)
            )
            look = self._log_look(judgement.look)
            if not attempt.stop:
                stop = Stop(
                    judgement.decision.outcome, judgement.decision.reason, questions=judgement.decision.questions
                )
                proposal = self._draft(proof, judgement, look, revises) if judgement.decision.grade else None
        return proposal, stop

    def _log_look(self, look: Looked | None) -> str | None:
        """Log a look unless that decision has been taken before, and return its id."""
        if look is None:
            return None
        earlier = [event for event in self.ledger.history.of(Looked, self.name) if event.decision == look.decision]
        if not earlier:
            self.ledger.append(look)
        return (earlier or [look])[0].id

    def _draft(self, proof: Proof, judgement: Judgement, look: str | None, revises: Revises | None) -> Proposal:
        base, decision = self.loop.base, judgement.decision
        assert decision.grade
        patch = write.diff(base.tree, proof.change.files)
        name = (revises[0].made_by if revises else "") or self.name  # a pull request's branch cannot be renamed
        edit = proof.change.id(name, base.tree)
        receipt = Receipt(
            id=revises[0].id if revises else edit,
            loop=name,
            kind=proof.kind,
            title=judgement.title,
            claim=decision.claim,
            grade=decision.grade,
            proposer=proof.proposer,
            files=tuple(sorted(proof.change.files)),
            base=base.commit,
            inputs=self.loop.inputs,
            patch_sha256=sha256(patch),
            hillclimb=__version__,
            # Events that stay in one clone would look lost from every other.
            events=tuple(filter(None, (self.claim, look))) if self.session.pr else (),
            spent=proof.spent,
            fingerprint=judgement.fingerprint or ChangeFingerprint(),
            criteria=judgement.criteria,
            results=proof.results,
            revision=replace(revises[1], edit=edit) if revises else UNSET,
        )
        return proposals.draft(receipt, self.loop.kind_of(receipt).record(receipt), patch)

    def _leave_waiting(self, attempt: Attempt, waiting: ProposalStatus) -> Result:
        if not (waiting.unfinished and waiting.tip and self.offering):
            return result_of(attempt, holds.awaiting_review(waiting))
        proposal = proposals.read(self.session.repo, waiting.tip, waiting.id)
        reason = f"An earlier pass pushed {waiting.branch}, and this one finished its pull request."
        return self._offer(attempt, reason, proposal, waiting.tip, waiting)

    def _offer(
        self, attempt: Attempt, reason: str, proposal: Proposal, commit: str, previous: ProposalStatus | None
    ) -> Result:
        try:
            url = self.session.reviews.open(proposal, commit, previous)
        except RefusedError as error:
            return result_of(attempt, Stop("nothing-found", str(error)))
        if url:
            self.ledger.append(self._offered(proposal, commit, url))
        return _proposed(attempt, reason, proposal, proposal.branch, url)

    def _offered(self, proposal: Proposal, commit: str, url: str | None) -> Offered:
        return Offered(
            loop=self.name,
            proposal=proposal.receipt.id,
            commit=commit,
            fingerprint=proposal.receipt.fingerprint,
            url=url,
        )

    def withdraw(self, status: ProposalStatus, reason: str) -> None:
        # Logged before it is closed, or a crash in between would leave what looks like a person's refusal.
        self.ledger.append(Withdrawn(loop=self.name, proposal=status.id, reason=reason))
        close(self.session, replace(status, state="withdrawn", reason=reason))


def close(session: Session, status: ProposalStatus) -> None:
    """Take a withdrawn or declined proposal out of review, and note which pull request that closed."""
    if url := session.reviews.close(status):
        loop, proposal, reason = status.loop, status.id, status.reason
        session.ledger.append(
            Withdrawn(loop=loop, proposal=proposal, url=url, reason=reason)
            if status.state == "withdrawn"
            else Declined(loop=loop, proposal=proposal, url=url, reason=reason, fingerprint=status.fingerprint)
        )


def result_of(attempt: Attempt, stop: Stop | None) -> Result:
    if stop is None or stop.outcome == "proposed":
        stop = Stop(
            "aborted", "The work step gave neither a tested change nor a reason for stopping. Run the pass again."
        )
    return _result(attempt, stop)


def _proposed(attempt: Attempt, reason: str, proposal: Proposal, branch: str | None, url: str | None) -> Result:
    it = proposal.receipt
    proposed = Proposed(it.id, branch, it.kind, it.claim, it.grade, it.files, url, it.title, proposal.record)
    return replace(_result(attempt, Stop("proposed", reason)), proposal=proposed)


def _result(attempt: Attempt, stop: Stop) -> Result:
    residual, findings = (attempt.survey.residual, attempt.survey.findings) if attempt.survey else (None, ())
    return Result(
        attempt.loop,
        stop.outcome,
        stop.reason,
        None,
        attempt.spent,
        stop.gate,
        residual,
        findings,
        attempt.standings,
        asked=stop.questions,
    )
