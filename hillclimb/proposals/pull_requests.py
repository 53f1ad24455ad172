"""Proposals as pull requests. Every write can be repeated, so a pass that died is finished by the next."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from hillclimb.base import Base
from hillclimb.ledger.events import Declined, Known, Merged, Offered, ProposalEvent, Withdrawn
from hillclimb.ledger.history import History
from hillclimb.proof import receipt as receipts
from hillclimb.proposals import proposal as proposals
from hillclimb.proposals.proposal import Proposal
from hillclimb.proposals.pulls import WITHDRAWN, Pull, Pulls
from hillclimb.proposals.review import RefusedError, check_may_overwrite
from hillclimb.proposals.status import ProposalStatus, new_merges, proposal_statuses
from hillclimb.services.git.remote import Remote
from hillclimb.services.github import GitHub
from hillclimb.text.escape import inert, one_line, prose

LIMIT = 65_536
_SECTION = "\n\n### "


class PullRequests:
    def __init__(self, base: Base, base_branch: str, remote: Remote, hub: GitHub) -> None:
        self.base, self.base_branch, self.remote, self.pulls = base, base_branch, remote, Pulls(hub)
        self._settled: set[str | None] = set()  # the pull requests whose end the ledger knew at the last `look`

    def statuses(self, history: History) -> tuple[list[ProposalStatus], Sequence[Known]]:
        tips = proposals.by_loop_and_id(self.remote.branches("hillclimb/*"))
        open_pulls = self.pulls.all_open()
        self._settled = {e.url for e in history.of(ProposalEvent) if not isinstance(e, Offered)}
        news = [
            event for status in proposal_statuses(self.base, history, tips) for event in self._news(status, open_pulls)
        ]
        known = [
            self._with_pull(status, open_pulls) for status in proposal_statuses(self.base, history.plus(news), tips)
        ]
        for status in known:
            if status.state == "waiting" and status.tip and status.is_ours:
                self.remote.fetch(status.tip)
        return known, [*news, *new_merges(self.base, history, known, self.base_branch)]

    def open(self, proposal: Proposal, commit: str, previous: ProposalStatus | None) -> str:
        check_may_overwrite(previous)
        tip = previous.tip if previous else None
        pull = self.pulls.latest(proposal.branch)
        if pull and not pull.is_open and pull.html_url not in self._settled and not pull.title.endswith(WITHDRAWN):
            raise RefusedError(f"This change was closed as {pull.html_url}, and closed means no.")
        if tip != commit:
            self.remote.push(proposal.branch, commit, expected=tip)
        self._keep_locally(proposal.branch, commit, tip)
        title, text = title_of(proposal), proposal.record
        if not fits(text):
            text = shorten(text, self.pulls.link(commit, receipts.path(proposal.receipt.id, "record.md")))
        if pull and pull.is_open:
            self.pulls.update(pull, title, text)
        else:
            pull = self.pulls.create(
                proposal.branch, self.base_branch, title, text, draft=proposal.receipt.grade == "unproven"
            )
        self.pulls.label(pull, self.base.config.labels)
        return pull.html_url

    def close(self, status: ProposalStatus) -> str | None:
        pull, withdrawn = self.pulls.latest(status.branch), status.state == "withdrawn"
        if pull and pull.is_open:
            comment = (
                f"hillclimb has withdrawn this proposal: {prose(status.reason)}. "
                "That is not a refusal, and the change may be offered again if it passes a new proof."
                if withdrawn
                else "A person declined this proposal with `hillclimb decline`. It will not be offered again."
            )
            self.pulls.close(pull, comment, withdrawn=withdrawn)
        if withdrawn and status.tip and status.is_ours:
            self.remote.push(status.branch, None, expected=status.tip)
        return pull.html_url if pull else None

    def _news(self, status: ProposalStatus, open_pulls: dict[str, Pull]) -> Iterator[Known]:
        """What has happened to its pull request since the ledger last heard."""
        loop, proposal = status.loop, status.id
        if pull := open_pulls.get(status.branch):
            if status.state in ("declined", "withdrawn") and status.url == pull.html_url:  # seen closed, so reopened
                # Whoever reopens a withdrawal has overruled it, so the branch is theirs from then on.
                commit = status.tip if status.is_ours and status.state == "declined" else None
                yield Offered(
                    loop=loop, proposal=proposal, commit=commit or "", fingerprint=status.fingerprint, url=pull.html_url
                )
            return
        if status.state not in ("waiting", "dropped") or not (pull := self.pulls.latest(status.branch)):
            return
        if pull.is_open or (pull.html_url in self._settled and pull.html_url != status.url):
            return
        if pull.merged_at:
            yield Merged(loop=loop, proposal=proposal, url=pull.html_url)
        elif pull.title.endswith(WITHDRAWN) and pull.html_url not in self._settled:
            yield Withdrawn(loop=loop, proposal=proposal, url=pull.html_url, reason="it was outdated")
        else:
            reason = self.pulls.reviewers_words(pull)
            yield Declined(
                loop=loop, proposal=proposal, url=pull.html_url, fingerprint=status.fingerprint, reason=reason
            )

    def _with_pull(self, status: ProposalStatus, open_pulls: dict[str, Pull]) -> ProposalStatus:
        """The offer with its address, and with whether a push, an opening or a closing is still to be done."""
        pull = open_pulls.get(status.branch)
        if status.state == "waiting":
            url = pull.html_url if pull else status.url
            return replace(status, url=url, unfinished=status.is_ours and not status.is_announced)
        left_branch = status.state == "withdrawn" and status.is_ours
        return replace(status, unfinished=left_branch or (status.state in ("declined", "withdrawn") and bool(pull)))

    def _keep_locally(self, branch: str, commit: str, before: str | None) -> None:
        """So that `show` and `verify` work in this clone. A local branch with other commits is a person's."""
        if self.base.repo.resolve(f"refs/heads/{branch}") in (None, before):
            self.base.repo.call("branch", "--force", "--no-track", branch, commit)


def title_of(proposal: Proposal) -> str:
    return inert(one_line(f"hillclimb({proposal.receipt.loop}): {proposal.receipt.title}", 120))


def shorten(record: str, link: str) -> str:
    """As many of the record's whole sections as fit, so that no fence or fold is left open."""
    more = f"\n\n---\n\nThe record is too long for a pull request. [Read all of it]({link}).\n"
    sections = record.split(_SECTION)
    for keep in range(len(sections) - 1, 0, -1):
        if fits(text := _SECTION.join(sections[:keep]) + more):
            return text
    # The patch itself is too long; the title, summary and grade come before it. A cut could open a code span.
    return "\n\n".join(part for part in record.split("\n\n")[:3] if len(part.encode()) < LIMIT // 4) + more


def fits(text: str) -> bool:
    return len(text.encode()) <= LIMIT  # bytes, which are never fewer than characters
