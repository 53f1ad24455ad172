"""Find what reviewers have asked of a waiting proposal, and what that comes to. Runs none of the user's code."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from hillclimb import change as changes
from hillclimb.base import Base
from hillclimb.change import Change
from hillclimb.climb.handoff import LoopPlan
from hillclimb.climb.session import Session
from hillclimb.errors import AbortError, InputError
from hillclimb.ledger.events import Answered
from hillclimb.ledger.history import History
from hillclimb.loop import HasParts, Loop, Part, Stop
from hillclimb.proposals import parts
from hillclimb.proposals import proposal as proposals
from hillclimb.proposals.conversation import Conversation, Request
from hillclimb.proposals.proposal import Proposal
from hillclimb.proposals.status import ProposalStatus
from hillclimb.services.forge import ForgeError
from hillclimb.text.escape import code
from hillclimb.types import ChangeFingerprint, Spend

NONE = Stop("held", "No command awaits an answer.", "no-command")
_HELP = (
    "A comment may have `/hillclimb drop WORDS` on one or more lines, to leave parts out, "
    "or one `/hillclimb redo WORDS`, for another try at a model's edit."
)


def conversation(session: Session, status: ProposalStatus) -> Conversation | None:
    pull = session.forge.latest_request(status.branch) if session.forge and status.url else None
    return Conversation(session.forge, pull.number) if session.forge and pull and pull.is_open else None


def commands(session: Session, status: ProposalStatus, history: History) -> tuple[Request, ...]:
    """Those that have no answer yet."""
    if session.asked:
        return (session.asked[1],) if session.asked[0] == status.id else ()
    try:
        said = conversation(session, status)
        return tuple(it for it in (said.requests() if said else ()) if it.id not in _answered(history, status))
    except ForgeError as error:
        session.warnings.append(f"{error} Commands on it wait for the next pass.")
        return ()


def any_command(session: Session) -> bool:
    statuses, _ = session.reviews.statuses(history := session.ledger.history)
    return any(commands(session, it, history) for it in statuses if it.state == "waiting")


def plan(
    session: Session, loop: Loop, history: History, statuses: Sequence[ProposalStatus], allowed: Spend, *, commits: bool
) -> LoopPlan | None:
    """For the loop's first waiting proposal that has requests. With `commits`, a person's own is one."""
    for status in statuses:
        if (status.loop, status.state) != (loop.config.name, "waiting") or not status.tip:
            continue
        asked = commands(session, status, history)
        if commits and not asked and not status.is_ours and status.url and session.remote:
            asked = tuple(_commit(session, loop, status, history))
        if asked:
            waiting = proposals.read(session.repo, status.tip, status.id) if status.is_ours else None
            return LoopPlan(loop.config.name, reserved=allowed, waiting=waiting, requests=asked, about=status.id)
    return None


def _commit(session: Session, loop: Loop, status: ProposalStatus, history: History) -> Iterator[Request]:
    """Unless the harness is as hillclimb left it, as after "Update branch"."""
    assert session.remote
    assert status.tip
    if (name := f"commit-{status.tip}") in _answered(history, status):
        return
    session.remote.fetch(status.tip)
    repo, receipt = session.repo, None
    with suppress(InputError):
        receipt = proposals.read(repo, status.tip, status.id).receipt
    # A shallow clone knows no merge base.
    fork = repo.call("merge-base", loop.base.commit, status.tip).stdout.decode().strip()
    if not fork and receipt:
        with suppress(AbortError):
            session.remote.fetch(receipt.base)
            fork = receipt.base
    then = Base(repo, fork or loop.base.commit, loop.base.config)
    patch, others = changes.patch_of(then, loop.config, status.tip, harness_only=True)
    if receipt and (change := change_of(loop, patch)):
        edit = receipt.revision.edit if receipt.revision else receipt.id
        if change.id(receipt.loop, loop.base.tree) == edit:
            return
    yield Request(name, "commit", tuple(others[:5]), patch)


def _answered(history: History, status: ProposalStatus) -> set[str]:
    return {it for event in history.of(Answered, status.loop) if event.proposal == status.id for it in event.requests}


def barred(history: History, loop: str) -> tuple[ChangeFingerprint, ...]:
    """The parts that reviewers have dropped."""
    return tuple(it for event in history.of(Answered, loop) for it in event.barred)


def change_of(loop: Loop, patch: bytes) -> Change | None:
    try:
        return changes.from_patch(loop.base, loop.config, patch, "change.patch")
    except (InputError, AbortError):
        return None


def parts_of(loop: Loop, waiting: Proposal) -> list[Part]:
    """As they were on the proposal's own base, where its patch no longer applies."""
    kind, whole = loop.kind_of(waiting.receipt), Part(waiting.receipt.title, waiting.receipt.fingerprint)
    change = change_of(loop, waiting.patch) or Change({})
    return (kind.parts(change) if isinstance(kind, HasParts) else []) or [whole]


class Wanted(NamedTuple):
    """What some requests come to."""

    dropped: dict[str, list[Part]]  # by request
    guidance: dict[str, str]  # of each `redo`
    refused: dict[str, str]  # the reply to each that cannot be done, in Markdown

    @property
    def parts(self) -> list[Part]:
        return list(dict.fromkeys(part for found in self.dropped.values() for part in found))


def wanted(loop: Loop, waiting: Proposal | None, requests: Sequence[Request]) -> Wanted:
    found = Wanted({}, {}, {})
    for it in (it for it in requests if it.verb != "commit"):
        if it.verb == "unknown":
            found.refused[it.id] = f"That is not a command that hillclimb knows. {_HELP}"
        elif waiting is None:
            found.refused[it.id] = (
                "Nothing was changed: a person has pushed to this branch, so hillclimb leaves it alone."
            )
        elif it.verb == "redo" and waiting.receipt.proposer != "model":
            found.refused[it.id] = (
                "No model wrote this change, so another try would give the same. "
                "Leave a part out with `/hillclimb drop WORDS`, or close the pull request."
            )
        elif it.verb == "redo":
            found.guidance[it.id] = " ".join(it.words)
        elif isinstance(named := _named(loop, waiting, it), str):
            found.refused[it.id] = named
        else:
            found.dropped[it.id] = named
    return found


def _named(loop: Loop, waiting: Proposal, request: Request) -> list[Part] | str:
    present = parts_of(loop, waiting)
    gone = waiting.receipt.revision.dropped if waiting.receipt.revision else ()
    try:
        labels = [it for words in request.words for it in parts.named(words, [*(it.label for it in present), *gone])]
    except parts.NoSuchPartError as error:
        choices = ", ".join(code(label, 80) for label in error.labels if label not in gone)
        problem = "fits several parts" if error.is_ambiguous else "is no part of this proposal"
        return f"Nothing was changed: {code(error.words)} {problem}. Choose from: {choices}."
    return [it for it in present if it.label in labels] or f"{code(labels[0], 80)} is already left out."
