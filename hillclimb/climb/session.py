"""Where a command works, in this clone alone or with `--pr` on the remote, and what it may spend."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice

from hillclimb import config
from hillclimb.base import Base, read_config
from hillclimb.budget import Budget
from hillclimb.climb.gates import limits, safety
from hillclimb.config import AgentConfig, Config
from hillclimb.errors import InputError
from hillclimb.ledger.events import Claimed, Paid, Released
from hillclimb.ledger.history import History
from hillclimb.ledger.store import Ledger
from hillclimb.proposals.conversation import Request
from hillclimb.proposals.pull_requests import PullRequests
from hillclimb.proposals.review import LocalBranches, ReviewQueue
from hillclimb.services.forge import Forge, ForgeError, Issue
from hillclimb.services.git.files import Tree
from hillclimb.services.git.pins import Pins
from hillclimb.services.git.remote import OURS, Remote, origin_url
from hillclimb.services.git.repo import Repo, in_the_way
from hillclimb.services.github import Address, GitHub
from hillclimb.text.escape import one_line
from hillclimb.types import Proposer, SensorReading, Spend

GOAL_LABEL = "hillclimb:goal"
_MOST_GOALS = 10
_LONGEST_GOAL = 600  # characters


class Session:
    """Each part is opened on first use, so that a pass which is not due costs little."""

    def __init__(self, repo: Repo, *, pr: bool = False, dry_run: bool = False, proposer: Proposer = "any") -> None:
        self.repo, self.pr, self.dry_run, self.proposer = repo, pr, dry_run, proposer
        repo.is_read_only = dry_run
        self.warnings: list[str] = []
        self.has_claimed = False
        self.asked: tuple[str, Request] | None = None  # from the terminal, of the proposal with that id
        self.forge: Forge | None = None
        self.remote: Remote | None = None
        if pr:
            self.forge = GitHub(Address.of(origin_url(repo)))
            self.remote = Remote(repo, self.forge.git_credentials())

    @property
    def ledger(self) -> Ledger:
        settings = self.base.config if "base" in vars(self) else self.checked_out
        self._ledger.renamed = settings.renamed if settings else {}
        return self._ledger

    @cached_property
    def _ledger(self) -> Ledger:
        return Ledger(self.repo, self.remote, dry_run=self.dry_run)

    @cached_property
    def checked_out(self) -> Config | None:
        """The configuration at HEAD, which is all there is to go by until the remote has answered."""
        tree = Tree(self.repo, self.repo.head(), under=config.PATH)
        return read_config(tree) if tree.entries else None

    @cached_property
    def branch(self) -> str:
        """The remote's base branch."""
        assert self.remote
        name = (self.checked_out and self.checked_out.base) or self.remote.default_branch()
        if OURS.fullmatch(name):
            raise InputError(
                config.PATH,
                f"`base` is {name}, one of hillclimb's own branches",
                "Set it to the branch that pull requests should go into.",
            )
        return name

    @cached_property
    def base(self) -> Base:
        if self.remote is None:
            return Base(self.repo, self.repo.head())
        if not (tip := self.remote.branches(self.branch).get(self.branch)):
            raise InputError(config.PATH, f"origin has no branch {self.branch}", "Push it, or correct `base`.")
        return self.at(tip)

    def at(self, commit: str, pins: Pins | None = None) -> Base:
        """Work from this commit and these, which an earlier step chose."""
        if self.remote:
            self.remote.fetch(commit)
        if not self.repo.resolve(commit):
            raise InputError(
                commit[:12], "the pass began at this commit, which is not in this clone", "Check it out for this step."
            )
        self.base = Base(self.repo, commit, pins=pins, remote=self.remote)
        return self.base

    @cached_property
    def reviews(self) -> ReviewQueue:
        if self.remote and self.forge:
            return PullRequests(self.base, self.branch, self.remote, self.forge)
        return LocalBranches(self.base)

    def check_branch_names(self, loops: Collection[str]) -> None:
        """Before anything is spent on a proposal whose branch git could not make."""
        if self.dry_run or not loops:
            return
        names = ["hillclimb", *(f"hillclimb/{loop}" for loop in loops)]
        if self.remote:
            taken = set(self.remote.branches(*names))
        else:
            taken = {ref.removeprefix("refs/heads/") for ref in self.repo.refs("refs/heads/hillclimb")}
        if name := next((name for name in names if name in taken), None):
            raise in_the_way(name, "hillclimb/LOOP/ID", on_origin=self.pr)

    @cached_property
    def sensors(self) -> tuple[SensorReading, ...]:
        if self.forge is None:
            return ()
        readings = safety.read(self.forge, self.base.config.safety, self.branch, self.base.commit)
        self.warnings += [reading.detail for reading in readings if reading.state == "unknown"]
        return readings

    @cached_property
    def goals(self) -> tuple[str, ...]:
        """Open issues that a collaborator has labelled. They are read only where a model could act on them."""
        settings = self.base.config
        has_agent = any(isinstance(loop, AgentConfig) for loop in settings.loops.values())
        if not (self.forge and settings.model and has_agent):
            return ()
        try:
            return tuple(map(_goal, islice(self.forge.labelled_issues(GOAL_LABEL), _MOST_GOALS)))
        except ForgeError as error:
            self.warnings.append(f"The goals in issues were not read, so this pass goes without them. {error}")
            return ()


def _goal(issue: Issue) -> str:
    """An outsider can rewrite their issue after it was labelled, so only its title is taken."""
    text = f"{issue.title}: {issue.body}" if issue.body and issue.is_by_collaborator else issue.title
    return one_line(text, _LONGEST_GOAL)


@contextmanager
def spending(session: Session, loop: str, wanted: Spend) -> Iterator[Budget]:
    if wanted == Spend():
        yield Budget(wanted, dry_run=session.dry_run)
        return
    claims: list[Claimed] = []

    def reserve(history: History) -> list[Claimed]:
        allowed = limits.within_caps(session.base.config.monthly, limits.spent_this_month(history), wanted)
        # With no deadline it is a reservation and no lock.
        claims.append(Claimed(base=session.base.commit, deadline="", reserved={loop: allowed}))
        return claims[-1:]

    session.ledger.append_if(reserve)
    budget = Budget(claims[-1].reserved[loop], dry_run=session.dry_run)
    try:
        yield budget
    finally:
        paid = [Paid(loop=loop, kept=tuple(budget.kept), by_pass=False)] if budget.kept else []
        session.ledger.append(*paid, Released(claim=claims[-1].id, spent=budget.spent))
