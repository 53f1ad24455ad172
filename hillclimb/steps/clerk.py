"""Turn one loop's attempt into its result: judge, draft, offer, withdraw."""

from msgspec.structs import replace

from hillclimb.ledger.events import Declined, Looked, Offered, Withdrawn
from hillclimb.loop import Judgement, Loop, Proof, Stop
from hillclimb.proof.receipt import Receipt, sha256
from hillclimb.publish import proposal as proposals
from hillclimb.publish.desk import RefusedError
from hillclimb.publish.offers import Offer, refused, waiting_for
from hillclimb.publish.proposal import Proposal
from hillclimb.services import commits
from hillclimb.steps import holds
from hillclimb.steps.assess import assess
from hillclimb.steps.handoff import Attempt, Proposed, Result
from hillclimb.steps.session import Session
from hillclimb.text import one_line
from hillclimb.types import Gist
from hillclimb.version import __version__


class Clerk:
    def __init__(self, session: Session, loop: Loop, *, claim: str | None, offering: bool, asked: bool = False) -> None:
        """Unless `offering`, no branch is touched. A person who `asked` is bound by no refusal or review budget."""
        self.session, self.ledger, self.loop, self.name = session, session.ledger, loop, loop.config.name
        self.claim, self.offering, self.asked = claim, offering, asked

    def conclude(self, attempt: Attempt) -> Result:
        if not attempt.proofs and not attempt.outdated and not attempt.stands:
            return result_of(attempt, attempt.stop)
        offers, _ = self.session.desk.look(self.ledger.history)
        proposal, stop = self._judge(attempt, offers)
        waiting = None if self.asked else waiting_for(self.name, offers)
        if waiting and not (attempt.outdated and waiting.is_ours):
            return self._leave_waiting(attempt, waiting)
        if waiting and self.offering and not (proposal and proposal.receipt.id == waiting.id):
            self._withdraw(waiting, why := one_line(str(attempt.outdated), 300))
            stop = stop and replace(stop, reason=f"{stop.reason} Proposal {waiting.id} was withdrawn: {why}.")
        if proposal is None or stop is None:
            return result_of(attempt, stop)
        config = self.loop.base.config
        if not self.asked and not waiting and sum(offer.state == "waiting" for offer in offers) >= config.max_open_prs:
            return result_of(attempt, holds.no_slot(config))
        if not self.offering:
            return _proposed(attempt, stop.reason, proposal, None, None)
        if self.asked:
            self._warn_of_others(proposal, offers)
        commit = proposals.commit(self.loop.base, proposal, attempt.proofs[-1].change)
        # Logged before the branch moves: after a crash in between, the commit must still be known as ours.
        self.ledger.append(self._offered(proposal, commit, None))
        previous = next((offer for offer in offers if offer.id == proposal.receipt.id), None)
        return self._offer(attempt, stop.reason, proposal, commit, previous)

    def _warn_of_others(self, proposal: Proposal, offers: list[Offer]) -> None:
        for offer in offers:
            if offer.id == proposal.receipt.id and offer.state == "declined":
                self.session.warnings.append(f"{offer.id} was declined earlier, and is offered again as you asked.")
            elif offer.id != proposal.receipt.id and (offer.loop, offer.state) == (self.name, "waiting"):
                self.session.warnings.append(f"Proposal {offer.id} awaits review too, and the two may conflict.")

    def _judge(self, attempt: Attempt, offers: list[Offer]) -> tuple[Proposal | None, Stop | None]:
        """Every proof is logged as a look; only the last can become a proposal."""
        proposal, stop = None, attempt.stop
        for proof in attempt.proofs:
            judgement = assess(self.loop, proof, self.ledger.history, () if self.asked else refused(offers, self.name))
            look = self._log_look(judgement.look)
            if not attempt.stop:
                stop = Stop(judgement.decision.outcome, judgement.decision.reason)
                proposal = self._draft(proof, judgement, look) if judgement.decision.grade else None
        return proposal, stop

    def _log_look(self, look: Looked | None) -> str | None:
        """Log a look unless that decision has been taken before, and return its id."""
        if look is None:
            return None
        earlier = [event for event in self.ledger.history.of(Looked, self.name) if event.decision == look.decision]
        if not earlier:
            self.ledger.append(look)
        return (earlier or [look])[0].id

    def _draft(self, proof: Proof, judgement: Judgement, look: str | None) -> Proposal:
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
            # Events that stay in one clone would look lost from every other.
            events=tuple(filter(None, (self.claim, look))) if self.session.pr else (),
            spent=proof.spent,
            gist=judgement.gist or Gist(),
            standard=judgement.standard,
            results=proof.results,
        )
        return proposals.draft(receipt, self.loop.record(receipt), patch)

    def _leave_waiting(self, attempt: Attempt, waiting: Offer) -> Result:
        if not (waiting.unfinished and waiting.tip and self.offering):
            return result_of(attempt, holds.awaiting_review(waiting))
        proposal = proposals.read(self.session.repo, waiting.tip, waiting.id)
        reason = f"An earlier pass pushed {waiting.branch}, and this one finished its pull request."
        return self._offer(attempt, reason, proposal, waiting.tip, waiting)

    def _offer(self, attempt: Attempt, reason: str, proposal: Proposal, commit: str, previous: Offer | None) -> Result:
        try:
            url = self.session.desk.offer(proposal, commit, previous)
        except RefusedError as error:
            return result_of(attempt, Stop("nothing-found", str(error)))
        if url:
            self.ledger.append(self._offered(proposal, commit, url))
        return _proposed(attempt, reason, proposal, proposal.branch, url)

    def _offered(self, proposal: Proposal, commit: str, url: str | None) -> Offered:
        return Offered(loop=self.name, proposal=proposal.receipt.id, commit=commit, gist=proposal.receipt.gist, url=url)

    def _withdraw(self, offer: Offer, reason: str) -> None:
        # Logged before it is closed, or a crash in between would leave what looks like a person's refusal.
        self.ledger.append(Withdrawn(loop=self.name, proposal=offer.id, reason=reason))
        close(self.session, replace(offer, state="withdrawn", reason=reason))


def close(session: Session, offer: Offer) -> None:
    """Take a withdrawn or declined proposal off the desk, and note which pull request that closed."""
    if url := session.desk.close(offer):
        loop, proposal, reason = offer.loop, offer.id, offer.reason
        session.ledger.append(
            Withdrawn(loop=loop, proposal=proposal, url=url, reason=reason)
            if offer.state == "withdrawn"
            else Declined(loop=loop, proposal=proposal, url=url, reason=reason, gist=offer.gist)
        )


def result_of(attempt: Attempt, stop: Stop | None) -> Result:
    if stop is None or stop.outcome == "proposed":
        stop = Stop("aborted", "The bundle holds neither a proof nor a reason to stop.")
    return _result(attempt, stop)


def _proposed(attempt: Attempt, reason: str, proposal: Proposal, branch: str | None, url: str | None) -> Result:
    it = proposal.receipt
    proposed = Proposed(it.id, branch, it.claim, it.grade, it.files, url, it.title, proposal.record)
    return replace(_result(attempt, Stop("proposed", reason)), proposal=proposed)


def _result(attempt: Attempt, stop: Stop) -> Result:
    residual, findings = (attempt.survey.residual, attempt.survey.findings) if attempt.survey else (None, ())
    return Result(
        attempt.loop, stop.outcome, stop.reason, None, attempt.spent, stop.gate, residual, findings, attempt.standings
    )
