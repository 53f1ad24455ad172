"""The kinds of event. Fields may be added, with defaults; none is ever renamed or removed."""

import secrets
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from hillclimb.types import (
    ChangeFingerprint,
    Finding,
    Kept,
    Keyword,
    Outcome,
    Question,
    Spend,
    Standing,
    now,
    timestamp,
)


class Event(Struct, frozen=True, kw_only=True, tag_field="kind"):
    v: int = 1
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    at: str = field(default_factory=lambda: timestamp(now()))
    order: Annotated[str, Meta(pattern=r"^([0-9]{20})?\Z")] = ""  # set as it is stored: see order.py


class Claimed(Event, frozen=True, kw_only=True, tag="claim"):
    """The lock, and the budget reserved under it."""

    base: str
    deadline: str
    reserved: dict[str, Spend]  # by loop; only these may propose
    pins: str = ""  # hashes the ticket's, if it has any
    replaces: tuple[str, ...] = ()  # unreleased locks that it took to be dead, which then are


class Released(Event, frozen=True, kw_only=True, tag="release"):
    claim: str
    spent: Spend = Spend()


class LoopEvent(Event, frozen=True, kw_only=True):
    loop: str


class Ended(LoopEvent, frozen=True, kw_only=True, tag="outcome"):
    command: str
    outcome: Outcome
    reason: str
    gate: str | None = None  # the one that held it
    shared: bool = False  # it ran with --pr
    proposal: str | None = None
    spent: Spend = Spend()
    evidence: str | None = None  # hashes all that the loop read
    exhausted: bool = False  # the same evidence would end the same way
    residual: int | None = None
    findings: tuple[Finding, ...] = ()
    tried: tuple[ChangeFingerprint, ...] = ()  # candidates that failed before any look
    regressions: int = 0
    standings: tuple[Standing, ...] = ()  # from `ablate`, which paid for them
    asked: tuple[Question, ...] = ()


class Explored(Struct, frozen=True, omit_defaults=True):
    """Which cases have helped choose a change, in a form that stays small as the cases grow."""

    through: str = ""  # every case up to this place in date order
    hashed_at: str = ""  # the exploring share by hash, of the cases dated up to then
    hashes: tuple[str, ...] = ()  # and these

    def __or__(self, other: "Explored") -> "Explored":
        hashes = tuple(sorted({*self.hashes, *other.hashes}))
        return Explored(max(self.through, other.through), max(self.hashed_at, other.hashed_at), hashes)


class Looked(LoopEvent, frozen=True, kw_only=True, tag="look"):
    """A candidate met its test."""

    decision: str  # hashes the change, harness, judge and cases
    explored: Explored = Explored()
    cases: int = 0  # how many were held out
    newest: str = ""  # the date of the newest of them
    alpha: float = 0  # the share of the error budget that this look used up
    dropped: tuple[Keyword, ...] = ()  # these failed on the held-out cases
    # On an eval, where taking a decision again would cost money and give another answer:
    tasks: tuple[str, ...] = ()  # hashes of the ids under test
    change_kind: str = ""
    outcome: Outcome | None = None
    fingerprint: ChangeFingerprint = field(name="gist", default=ChangeFingerprint())
    results: dict[str, Any] | None = None


class Paid(LoopEvent, frozen=True, kw_only=True, tag="paid"):
    """Results that a fresh runner would otherwise pay for again. Whoever uses one checks it first."""

    kept: tuple[Kept, ...]
    by_pass: bool = True


class Answered(LoopEvent, frozen=True, kw_only=True, tag="answer"):
    """A reviewer's requests were dealt with."""

    proposal: str
    requests: tuple[str, ...] = ()
    barred: tuple[ChangeFingerprint, ...] = ()  # the parts that they had dropped


class ProposalEvent(LoopEvent, frozen=True, kw_only=True):
    proposal: str
    url: str | None = None  # its pull request, once that is known to be in the state that this event tells of
    seen_declines: tuple[str, ...] = ()  # those of this proposal that it follows; set as it is stored


class Offered(ProposalEvent, frozen=True, kw_only=True, tag="offer"):
    commit: str  # any other tip on the branch is a person's work; empty once they have taken it over
    fingerprint: ChangeFingerprint = field(name="gist", default=ChangeFingerprint())


class Merged(ProposalEvent, frozen=True, kw_only=True, tag="merge"):
    base: str | None = None  # the first base seen to hold it
    branch: str | None = None  # the remote branch that had that base


class Declined(ProposalEvent, frozen=True, kw_only=True, tag="decline"):
    fingerprint: ChangeFingerprint = field(name="gist", default=ChangeFingerprint())
    reason: str = ""


class Withdrawn(ProposalEvent, frozen=True, kw_only=True, tag="withdraw"):
    reason: str


class Resumed(LoopEvent, frozen=True, kw_only=True, tag="resume"):
    lost: tuple[str, ...] = ()  # events whose loss a person has accepted


Known = Claimed | Released | Ended | Looked | Paid | Answered | Offered | Merged | Declined | Withdrawn | Resumed
