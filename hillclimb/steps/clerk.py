"""Turn one loop's attempt into its result: judge, draft, offer, withdraw."""

from msgspec.structs import replace

from hillclimb.ledger.events import Looked, Offered, Withdrawn
from hillclimb.ledger.store import Ledger
from hillclimb.loop import Judgement, Loop, Proof, Stop
from hillclimb.proof.receipt import Receipt, sha256
from hillclimb.publish import proposal as proposals
from hillclimb.publish.desk import Desk
from hillclimb.publish.offers import Offer, refused
from hillclimb.publish.proposal import Proposal
from hillclimb.services import commits
from hillclimb.steps.assess import assess
from hillclimb.steps.claim import awaiting_review, no_slot, waiting_for
from hillclimb.steps.handoff import Attempt, Proposed, Result
from hillclimb.types import Gist, Spend
from hillclimb.version import __version__


class Clerk:
    def __init__(self, loop: Loop, ledger: Ledger, desk: Desk, *, offering: bool = True, asked: bool = False) -> None:
        """Unless `offering`, no branch is touched. A person who `asked` is bound by no refusal or review budget."""
        self.loop, self.ledger, self.desk, self.offering, self.asked = loop, ledger, desk, offering, asked
        self.name = loop.config.name

    def conclude(self, attempt: Attempt) -> Result:
        if not attempt.proofs and not attempt.outdated:
            return result_of(attempt, attempt.stop)
        offers, _ = self.desk.look(self.ledger.history)
        proposal, stop = None, attempt.stop
        for proof in attempt.proofs:
            judgement = assess(self.loop, proof, self.ledger.history, () if self.asked else refused(offers, self.name))
            looks = self._log_look(judgement.look)
            stop = attempt.stop or Stop(judgement.decision.outcome, judgement.decision.reason)
            proposal = self._draft(proof, judgement, looks) if judgement.decision.grade and not attempt.stop else None
        waiting = None if self.asked else waiting_for(self.name, offers)
        if waiting and not (attempt.outdated and waiting.is_ours):
            return result_of(attempt, awaiting_review(waiting))
        if waiting and self.offering and not (proposal and proposal.receipt.id == waiting.id):
            self._withdraw(waiting, str(attempt.outdated))
        if proposal is None or stop is None:
            return result_of(attempt, stop)
        open_now = sum(offer.state == "waiting" for offer in offers)
        if not self.asked and not waiting and open_now >= self.loop.base.config.max_open_prs:
            return result_of(attempt, no_slot(self.loop))
        url = self._offer(proposal, attempt.proofs[-1], offers) if self.offering else None
        receipt, branch = proposal.receipt, proposal.branch if self.offering else None
        proposed = Proposed(
            receipt.id, branch, receipt.claim, receipt.grade, receipt.files, url, receipt.title, proposal.record
        )
        return replace(result_of(attempt, None), outcome="proposed", reason=stop.reason, proposal=proposed)

    def _log_look(self, look: Looked | None) -> tuple[str, ...]:
        """Log a look unless that decision has been taken before. Returns the ids to cite."""
        if look is None:
            return ()
        earlier = [event for event in self.ledger.history.of(Looked, self.name) if event.decision == look.decision]
        if not earlier:
            self.ledger.append(look)
        return ((earlier or [look])[0].id,)

    def _draft(self, proof: Proof, judgement: Judgement, looks: tuple[str, ...]) -> Proposal:
        base, decision = self.loop.base, judgement.decision
        assert decision.grade
        patch = commits.diff(base.tree, proof.change.files)
        receipt = Receipt(
            id=proof.change.id(self.name, base.tree),
            loop=self.name,
            title=judgement.title,
            claim=decision.claim,
            grade=decision.grade,
            proposer=proof.proposer,
            files=tuple(sorted(proof.change.files)),
            base=base.commit,
            inputs=self.loop.inputs,
            patch_sha256=sha256(patch),
            hillclimb=__version__,
            events=looks,
            spent=proof.spent,
            gist=judgement.gist or Gist(),
            standard=judgement.standard,
            results=proof.results,
        )
        return proposals.draft(receipt, self.loop.record(receipt), patch)

    def _offer(self, proposal: Proposal, proof: Proof, offers: list[Offer]) -> str | None:
        receipt = proposal.receipt
        commit = proposals.commit(self.loop.base, proposal, proof.change)
        # Logged before the branch moves: after a crash in between, the commit must still be known as ours.
        self.ledger.append(Offered(loop=self.name, proposal=receipt.id, commit=commit, gist=receipt.gist))
        url = self.desk.offer(proposal, commit, next((offer for offer in offers if offer.id == receipt.id), None))
        if url:
            self.ledger.append(Offered(loop=self.name, proposal=receipt.id, commit=commit, gist=receipt.gist, url=url))
        return url

    def _withdraw(self, offer: Offer, reason: str) -> None:
        self.ledger.append(Withdrawn(loop=self.name, proposal=offer.id, reason=reason))
        self.desk.withdraw(offer, reason)


def result_of(attempt: Attempt, stop: Stop | None) -> Result:
    if stop is None or stop.outcome == "proposed":
        stop = Stop("aborted", "The bundle holds neither a proof nor a reason to stop.")
    spent = sum((proof.spent for proof in attempt.proofs), Spend())
    survey = attempt.survey
    residual, findings = (survey.residual, survey.findings) if survey else (None, ())
    return Result(attempt.loop, stop.outcome, stop.reason, None, spent, residual, findings)
