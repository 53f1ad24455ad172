"""Proposals as pull requests. Every write can be repeated, so a pass that died is finished by the next."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from hillclimb.base import Base
from hillclimb.errors import AbortError
from hillclimb.ledger.events import Declined, Known, Merged, Offered, ProposalEvent, Withdrawn
from hillclimb.ledger.history import History
from hillclimb.proof import receipt as receipts
from hillclimb.proposals import proposal as proposals
from hillclimb.proposals.conversation import Conversation
from hillclimb.proposals.proposal import Proposal
from hillclimb.proposals.review import RefusedError, check_may_overwrite
from hillclimb.proposals.status import ProposalStatus, new_merges, proposal_statuses
from hillclimb.services import signing
from hillclimb.services.forge import Forge, ForgeError, PullRequest, same_text
from hillclimb.services.git.remote import Remote
from hillclimb.text.escape import inert, one_line, prose

LIMIT = 65_536
WITHDRAWN = " (withdrawn)"
SETTING = 'Settings > Actions > General > "Allow GitHub Actions to create and approve pull requests"'
_SECTION = "\n\n### "


class PullRequests:
    def __init__(self, base: Base, base_branch: str, remote: Remote, forge: Forge) -> None:
        self.base, self.base_branch, self.remote, self.forge = base, base_branch, remote, forge
        self._settled: set[str | None] = set()  # the pull requests whose end the ledger knew when last asked

    def statuses(self, history: History) -> tuple[list[ProposalStatus], Sequence[Known]]:
        tips = proposals.by_loop_and_id(self.remote.branches("hillclimb/*"))
        open_pulls = {pull.branch: pull for pull in self.forge.open_requests()}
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

    def prepare(self, commit: str, warn: Callable[[str], None]) -> str:
        return signing.for_branch(self.forge, self.remote, commit, self.base_branch, warn)

    def open(self, proposal: Proposal, commit: str, previous: ProposalStatus | None) -> str:
        check_may_overwrite(previous)
        tip = previous.tip if previous else None
        pull = self.forge.latest_request(proposal.branch)
        if pull and not pull.is_open and pull.url not in self._settled and not pull.title.endswith(WITHDRAWN):
            raise RefusedError(
                f"A person closed this change as {pull.url}, so it is not offered again. Reopen that to reconsider it."
            )
        if tip != commit:
            self.remote.push(proposal.branch, commit, expected=tip)
        self._keep_locally(proposal.branch, commit, tip)
        title, text = title_of(proposal), proposal.record
        if not fits(text):
            text = shorten(text, self.forge.file_url(commit, receipts.path(proposal.receipt.id, "record.md")))
        if not (pull and pull.is_open):
            pull = self._create(proposal, title, text)
        elif pull.title != title or not same_text(pull.body, text):
            self.forge.update_request(pull.number, title, text)
        if labels := self.base.config.labels:
            self.forge.label_request(pull.number, labels)
        return pull.url

    def close(self, status: ProposalStatus) -> str | None:
        pull, withdrawn = self.forge.latest_request(status.branch), status.state == "withdrawn"
        if pull and pull.is_open:
            comment = (
                f"hillclimb has withdrawn this proposal: {prose(status.reason)}. "
                "That is not a refusal, and the change may be offered again if it passes a new proof."
                if withdrawn
                else "A person declined this proposal with `hillclimb decline`. It will not be offered again."
            )
            if not any(same_text(earlier.body, comment) for earlier in self.forge.comments(pull.number)):
                self.forge.add_comment(pull.number, comment)
            # The title tells a withdrawal from a refusal, even with the ledger lost.
            title = pull.title.removesuffix(WITHDRAWN) + WITHDRAWN if withdrawn else pull.title
            self.forge.close_request(pull.number, title)
        if withdrawn and status.tip and status.is_ours:
            self.remote.push(status.branch, None, expected=status.tip)
        return pull.url if pull else None

    def _create(self, proposal: Proposal, title: str, body: str) -> PullRequest:
        branch, draft = proposal.branch, proposal.receipt.grade == "unproven"
        try:
            return self.forge.create_request(branch, self.base_branch, title, body, draft=draft)
        except ForgeError as error:
            if error.problem == "setting":
                raise AbortError(
                    f"The branch {branch} is pushed, but Actions may not open pull requests here. Turn on {SETTING} "
                    "(an organisation may have locked it off). The next pass then opens it."
                ) from None
            # The error may have come after the work was done, or because it was done before.
            if (pull := self.forge.latest_request(branch)) and pull.is_open:
                return pull
            hint = " The token needs `pull-requests: write`." if error.problem == "access" else ""
            raise AbortError(f"{error}{hint} The branch is pushed, and the next pass tries again.") from None

    def _news(self, status: ProposalStatus, open_pulls: dict[str, PullRequest]) -> Iterator[Known]:
        """What has happened to its pull request since the ledger last heard."""
        loop, proposal = status.loop, status.id
        if pull := open_pulls.get(status.branch):
            if status.state in ("declined", "withdrawn") and status.url == pull.url:  # seen closed, so reopened
                # Whoever reopens a withdrawal has overruled it, so the branch is theirs from then on.
                commit = status.tip if status.is_ours and status.state == "declined" else None
                yield Offered(
                    loop=loop, proposal=proposal, commit=commit or "", fingerprint=status.fingerprint, url=pull.url
                )
            return
        if status.state not in ("waiting", "dropped") or not (pull := self.forge.latest_request(status.branch)):
            return
        if pull.is_open or (pull.url in self._settled and pull.url != status.url):
            return
        if pull.is_merged:
            yield Merged(loop=loop, proposal=proposal, url=pull.url)
        elif pull.title.endswith(WITHDRAWN) and pull.url not in self._settled:
            yield Withdrawn(loop=loop, proposal=proposal, url=pull.url, reason="it was outdated")
        else:
            reason = Conversation(self.forge, pull.number).reasons()
            yield Declined(loop=loop, proposal=proposal, url=pull.url, fingerprint=status.fingerprint, reason=reason)

    def _with_pull(self, status: ProposalStatus, open_pulls: dict[str, PullRequest]) -> ProposalStatus:
        """The offer with its address, and with whether a push, an opening or a closing is still to be done."""
        pull = open_pulls.get(status.branch)
        if status.state == "waiting":
            url = pull.url if pull else status.url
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
