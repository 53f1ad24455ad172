"""Proposals as pull requests. Every write can be repeated, so a pass that died is finished by the next."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from hillclimb.base import Base
from hillclimb.ledger.events import Declined, Known, Merged, Offered, ProposalEvent, Withdrawn
from hillclimb.ledger.history import History
from hillclimb.proof import receipt as receipts
from hillclimb.publish import body
from hillclimb.publish import proposal as proposals
from hillclimb.publish.desk import RefusedError, check_may_overwrite
from hillclimb.publish.offers import Offer, new_merges, offers
from hillclimb.publish.proposal import Proposal
from hillclimb.publish.pulls import WITHDRAWN, Pull, Pulls
from hillclimb.services.github import GitHub
from hillclimb.services.remote import Remote
from hillclimb.text import prose


class GitHubDesk:
    def __init__(self, base: Base, base_branch: str, remote: Remote, hub: GitHub) -> None:
        self.base, self.base_branch, self.remote, self.pulls = base, base_branch, remote, Pulls(hub)
        self._settled: set[str | None] = set()  # the pull requests whose end the ledger knew at the last `look`

    def look(self, history: History) -> tuple[list[Offer], Sequence[Known]]:
        tips = proposals.by_loop_and_id(self.remote.branches("hillclimb/*"))
        open_pulls = self.pulls.all_open()
        self._settled = {e.url for e in history.of(ProposalEvent) if not isinstance(e, Offered)}
        news = [event for offer in offers(self.base, history, tips) for event in self._news(offer, open_pulls)]
        known = [self._with_pull(offer, open_pulls) for offer in offers(self.base, history.plus(news), tips)]
        for offer in known:
            if offer.state == "waiting" and offer.tip and offer.is_ours:
                self.remote.fetch(offer.tip)
        return known, [*news, *new_merges(self.base, history, known, self.base_branch)]

    def offer(self, proposal: Proposal, commit: str, previous: Offer | None) -> str:
        check_may_overwrite(previous)
        tip = previous.tip if previous else None
        pull = self.pulls.latest(proposal.branch)
        if pull and not pull.is_open and pull.html_url not in self._settled and not pull.title.endswith(WITHDRAWN):
            raise RefusedError(f"This change was closed as {pull.html_url}, and closed means no.")
        if tip != commit:
            self.remote.push(proposal.branch, commit, expected=tip)
        self._keep_locally(proposal.branch, commit, tip)
        title, text = body.title(proposal), proposal.record
        if not body.fits(text):
            text = body.shorten(text, self.pulls.link(commit, receipts.path(proposal.receipt.id, "record.md")))
        if pull and pull.is_open:
            self.pulls.update(pull, title, text)
        else:
            pull = self.pulls.create(
                proposal.branch, self.base_branch, title, text, draft=proposal.receipt.grade == "unproven"
            )
        self.pulls.label(pull, self.base.config.labels)
        return pull.html_url

    def close(self, offer: Offer) -> str | None:
        pull, withdrawn = self.pulls.latest(offer.branch), offer.state == "withdrawn"
        if pull and pull.is_open:
            comment = (
                f"hillclimb has withdrawn this proposal: {prose(offer.reason)}. "
                "That is not a refusal, and the change may be offered again if it passes a new proof."
                if withdrawn
                else "A person declined this proposal with `hillclimb decline`. It will not be offered again."
            )
            self.pulls.close(pull, comment, withdrawn=withdrawn)
        if withdrawn and offer.tip and offer.is_ours:
            self.remote.push(offer.branch, None, expected=offer.tip)
        return pull.html_url if pull else None

    def _news(self, offer: Offer, open_pulls: dict[str, Pull]) -> Iterator[Known]:
        """What has happened to its pull request since the ledger last heard."""
        loop, proposal = offer.loop, offer.id
        if pull := open_pulls.get(offer.branch):
            if offer.state in ("declined", "withdrawn") and offer.url == pull.html_url:  # seen closed, so reopened
                # Whoever reopens a withdrawal has overruled it, so the branch is theirs from then on.
                commit = offer.tip if offer.is_ours and offer.state == "declined" else None
                yield Offered(loop=loop, proposal=proposal, commit=commit or "", gist=offer.gist, url=pull.html_url)
            return
        if offer.state not in ("waiting", "dropped") or not (pull := self.pulls.latest(offer.branch)):
            return
        if pull.is_open or (pull.html_url in self._settled and pull.html_url != offer.url):
            return
        if pull.merged_at:
            yield Merged(loop=loop, proposal=proposal, url=pull.html_url)
        elif pull.title.endswith(WITHDRAWN) and pull.html_url not in self._settled:
            yield Withdrawn(loop=loop, proposal=proposal, url=pull.html_url, reason="it was outdated")
        else:
            reason = self.pulls.reviewers_words(pull)
            yield Declined(loop=loop, proposal=proposal, url=pull.html_url, gist=offer.gist, reason=reason)

    def _with_pull(self, offer: Offer, open_pulls: dict[str, Pull]) -> Offer:
        """The offer with its address, and with whether a push, an opening or a closing is still to be done."""
        pull = open_pulls.get(offer.branch)
        if offer.state == "waiting":
            url = pull.html_url if pull else offer.url
            return replace(offer, url=url, unfinished=offer.is_ours and not offer.is_announced)
        left_branch = offer.state == "withdrawn" and offer.is_ours
        return replace(offer, unfinished=left_branch or (offer.state in ("declined", "withdrawn") and bool(pull)))

    def _keep_locally(self, branch: str, commit: str, before: str | None) -> None:
        """So that `show` and `verify` work in this clone. A local branch with other commits is a person's."""
        if self.base.repo.resolve(f"refs/heads/{branch}") in (None, before):
            self.base.repo.call("branch", "--force", "--no-track", branch, commit)
