"""Check a proposal against its receipt: that it is consistent and, by measuring again, that it is true."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from hillclimb import change as changes
from hillclimb.base import Base
from hillclimb.change import Change
from hillclimb.climb.loops import open_loop
from hillclimb.climb.session import Session, spending
from hillclimb.errors import AbortError, InputError
from hillclimb.loop import Loop
from hillclimb.proof import receipt as receipts
from hillclimb.proof.receipt import Receipt
from hillclimb.proposals.proposal import Proposal
from hillclimb.proposals.record import render
from hillclimb.services.git.files import Tree
from hillclimb.version import __version__


class ReceiptCheck(Struct, frozen=True):
    """One line of `verify`."""

    name: str
    ok: bool
    detail: str


def verify(
    session: Session, proposal_id: str, proposal: Proposal, tip: str | None, *, rerun: bool
) -> list[ReceiptCheck]:
    """`tip` is the proposal's branch, while it is not merged."""
    repo, receipt = session.repo, proposal.receipt
    patch_ok = receipts.sha256(proposal.patch) == receipt.patch_sha256
    record_ok = receipts.sha256(proposal.record.encode()) == receipt.record_sha256
    checks = [
        _check("patch", patch_ok, "change.patch matches the hash in the receipt", "change.patch was altered"),
        _check("record", record_ok, "record.md matches the hash in the receipt", "record.md was altered"),
    ]
    if not repo.resolve(receipt.base):
        if not repo.is_shallow():
            return [
                *checks,
                ReceiptCheck("base", False, f"this repository has no commit {receipt.base[:12]}; try `git fetch`"),
            ]
        fix = "Run `git fetch --unshallow`, or set `fetch-depth: 0` on the checkout step."
        raise InputError(receipts.path(proposal_id), f"this shallow clone lacks its base, {receipt.base[:12]}", fix)
    try:
        base = Base(repo, receipt.base, pins=receipt.inputs.refs)
        loop = open_loop(base, base.config.renamed.get(receipt.loop, receipt.loop))
        change = changes.from_patch(loop.base, loop.config, proposal.patch, "change.patch")
        checks.append(ReceiptCheck("fence", True, "the patch applies to its base and touches only the harness"))
    except (AbortError, InputError) as error:
        return [*checks, ReceiptCheck("fence", False, str(error))]
    try:
        checks.extend(_consistency(loop, proposal_id, proposal, change))
    except AbortError as error:
        return [*checks, ReceiptCheck("results", False, str(error))]
    if tip:
        checks.append(_branch(loop.base, proposal_id, change, tip))
    if rerun:
        with spending(session, loop.config.name, loop.max_proof_spend) as budget:
            checks.append(ReceiptCheck("rerun", *loop.kind_of(receipt).rerun(receipt, change, budget)))
    return checks


def _consistency(loop: Loop, proposal_id: str, proposal: Proposal, change: Change) -> Iterator[ReceiptCheck]:
    receipt = proposal.receipt
    same_edit = proposal_id == receipt.id and _is_id_of(receipt, change, loop.base.tree)
    yield _check(
        "id",
        same_edit and receipt.files == tuple(sorted(change.files)),
        "the proposal's id matches this edit",
        "the proposal's id belongs to a different edit",
    )
    yield _check(
        "inputs",
        # Receipts from before links and imports were followed have no hash of those files.
        receipt.inputs in (loop.inputs, replace(loop.inputs, reached="")),
        "it was measured on the harness, judge and recorded data of its base commit",
        "it was not measured on the harness, judge and recorded data of its base commit",
    )
    kind = loop.kind_of(receipt)
    decision = kind.recheck(receipt, change)
    yield _check(
        "grade",
        (decision.claim, decision.grade) == (receipt.claim, receipt.grade),
        f"the results give the grade {receipt.grade}",
        f"the receipt says {receipt.grade}, but the results give {decision.grade or decision.outcome}. "
        f"{decision.reason}",
    )
    if receipt.hillclimb == __version__:  # other versions word the record differently
        matches = render(receipt, kind.record(receipt), proposal.patch) == proposal.record
        yield _check("wording", matches, "record.md says what the results say", "record.md differs from the results")


def _is_id_of(receipt: Receipt, change: Change, tree: Tree) -> bool:
    if (receipt.revision.edit if receipt.revision else receipt.id) == change.id(receipt.loop, tree):
        return True
    # 0.2.0 hashed bytes that are no text in another way. The patch's own hash still ties the receipt to the edit.
    return receipt.hillclimb == "0.2.0" and any("\\x" in line for _, line in change.edits(tree))


def _branch(base: Base, proposal_id: str, change: Change, tip: str) -> ReceiptCheck:
    # Against where the branch left the base, so that updating it from the base is no fault.
    fork = base.repo.call("merge-base", "HEAD", tip).stdout.decode().strip() or base.commit
    if base.repo.is_ancestor(fork, of=base.commit):
        fork = base.commit
    before, after = Tree(base.repo, fork), Tree(base.repo, tip)
    changed = {path for path, _ in before.entries.items() ^ after.entries.items()}
    extra = sorted(path for path in changed - {*change.files} if not path.startswith(receipts.path(proposal_id, "")))
    extra += [path for path, data in change.files.items() if after.read(path) != data]
    return _check(
        "branch",
        not extra,
        "the branch holds this change and no other",
        f"these files differ from the change that was tested: {', '.join(extra[:5])}",
    )


def _check(name: str, ok: bool, good: str, bad: str) -> ReceiptCheck:
    return ReceiptCheck(name, ok, good if ok else bad)
