"""A proposal as git holds it: one commit on the base, with the change and `proposals/ID/`."""

import re

import msgspec
from msgspec import Struct

from hillclimb.base import Base
from hillclimb.change import ID, Change
from hillclimb.errors import InputError
from hillclimb.proof import receipt as receipts
from hillclimb.proof.receipt import Receipt
from hillclimb.proposals.record import Record, render
from hillclimb.services.git import write
from hillclimb.services.git.files import Tree
from hillclimb.services.git.repo import Repo
from hillclimb.text.escape import inert, one_line

FILES = ("receipt.json", "change.patch", "record.md")
BRANCH = re.compile(rf"hillclimb/(?P<loop>[\w-]+)/(?P<id>{ID})\Z")
# Subjects that git acts on: none at all, a comment, the end of the message, an order to `rebase --autosquash`.
_SPECIAL_SUBJECT = re.compile(r"$|#|---|(?:fixup|squash|amend)!")


class Proposal(Struct, frozen=True):
    receipt: Receipt
    patch: bytes
    record: str

    @property
    def branch(self) -> str:
        return branch_name(self.receipt.loop, self.receipt.id)

    def contents(self) -> dict[str, bytes]:
        data = (self.receipt.encode(), self.patch, self.record.encode())
        return {receipts.path(self.receipt.id, name): content for name, content in zip(FILES, data, strict=True)}


def branch_name(loop: str, proposal: str) -> str:
    return f"hillclimb/{loop}/{proposal}"


def draft(receipt: Receipt, record: Record, patch: bytes) -> Proposal:
    markdown = render(receipt, record, patch)
    return Proposal(msgspec.structs.replace(receipt, record_sha256=receipts.sha256(markdown.encode())), patch, markdown)


def commit(base: Base, proposal: Proposal, change: Change) -> str:
    receipt = proposal.receipt
    message = (
        f"{_subject(receipt.title)}\n\n"
        f"Claim: {receipt.claim}. Grade: {receipt.grade}.\n"
        f"The evidence is in {receipts.path(receipt.id, 'record.md')}.\n\n"
        f"Hillclimb-Proposal: {receipt.id}\n"
    )
    return write.commit(base.repo, [base.commit], base.tree.entries, change.files | proposal.contents(), message)


def _subject(title: str) -> str:
    return inert(one_line(f"Proposal: {title}" if _SPECIAL_SUBJECT.match(title.strip()) else title, 72))


def read(repo: Repo, commit: str, proposal: str) -> Proposal:
    tree = Tree(repo, commit, under=f"{receipts.FOLDER}/{proposal}")
    paths = [receipts.path(proposal, name) for name in FILES]
    for path in paths:
        if path not in tree.entries:
            raise InputError(path, f"missing from commit {commit[:12]}", "Restore it from git's history.")
    receipt, patch, record = (data for _, data in tree.read_all(paths))
    return Proposal(receipts.decode(paths[0], receipt), patch, record.decode(errors="replace"))


def branches(repo: Repo) -> dict[tuple[str, str], str]:
    """The tips of this clone's proposal branches. A local one hides a fetched one."""
    tips: dict[str, str] = {}
    for prefix in ("refs/remotes/origin/", "refs/heads/"):
        tips |= {ref.removeprefix(prefix): tip for ref, tip in repo.refs(f"{prefix}hillclimb/").items()}
    return by_loop_and_id(tips)


def by_loop_and_id(tips: dict[str, str]) -> dict[tuple[str, str], str]:
    return {(name["loop"], name["id"]): tip for branch, tip in tips.items() if (name := BRANCH.match(branch))}
