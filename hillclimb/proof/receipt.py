"""`proposals/ID/receipt.json`: all that is needed to check a proposal's claim."""

import hashlib
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType, field
from msgspec.structs import force_setattr

from hillclimb.change import ID
from hillclimb.errors import InputError
from hillclimb.services.git.files import Files
from hillclimb.types import ChangeFingerprint, Claim, Grade, Spend

VERSION = 1
FOLDER = "proposals"


class Inputs(Struct, frozen=True, omit_defaults=True):
    """Hashes of what a decision rests on."""

    harness: str
    judge: str
    cases: str
    refs: dict[str, str] = {}  # the commit of each ref that runs were read from
    reached: str = ""  # the files that the harness links to or imports, where its patterns do not match them


class Revision(Struct, frozen=True):
    """A proposal that a reviewer had changed keeps its id, and so its branch and pull request."""

    edit: str  # the id that its edit would have by itself
    dropped: tuple[str, ...] = ()
    redone: int = 0  # times


class Receipt(Struct, frozen=True, kw_only=True):
    v: int = VERSION
    id: Annotated[str, Meta(pattern=rf"^{ID}\Z")]
    loop: str
    kind: str = ""  # the `name` of its ProposalKind
    title: str
    claim: Claim
    grade: Grade
    proposer: str
    files: tuple[str, ...]
    base: Annotated[str, Meta(pattern=r"^[0-9a-f]{40,64}\Z")]
    inputs: Inputs
    patch_sha256: str
    record_sha256: str = ""
    hillclimb: str  # the version that wrote it
    events: tuple[str, ...] = ()  # the ledger events that it rests on
    spent: Spend = Spend()
    fingerprint: ChangeFingerprint = field(name="gist", default=ChangeFingerprint())
    criteria: dict[str, Any] = field(name="standard")  # what the results had to meet
    results: dict[str, Any]
    revision: Revision | UnsetType = UNSET

    def __post_init__(self) -> None:
        force_setattr(self, "kind", self.kind or kind_before_it_was_stored(self.results))

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n"


def kind_before_it_was_stored(results: dict[str, Any]) -> str:
    """Receipts and bundles of 0.2.0 name no kind, and only their results tell. Later kinds never come here."""
    if "idea" in results:
        return "keywords"
    match results.get("kind"):
        case "retirement":
            return "retire-keyword"
        case "consolidation":
            return "consolidate-keywords"
    return "retire-lesson" if results.get("withheld") else "consolidate-lessons" if results.get("fates") else "edit"


def path(proposal: str, name: str = "receipt.json") -> str:
    return f"{FOLDER}/{proposal}/{name}"


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def decode(place: str, data: bytes) -> Receipt:
    try:
        fields = msgspec.json.decode(data, type=dict[str, Any])
        if isinstance(version := fields.get("v"), int) and version > VERSION:
            raise InputError(place, f"this receipt has format {version}", "Upgrade hillclimb to read it.")
        return msgspec.convert(fields, Receipt)
    except ValueError as error:
        raise InputError(place, f"not a valid receipt ({error})", "Restore it from git's history.") from None


def merged_ids(tree: Files) -> list[str]:
    """The proposals that a commit holds."""
    return [found.split("/")[1] for found in tree.glob([path("[0-9a-f]" * 12)])]


def merged(tree: Files) -> list[Receipt]:
    return [decode(*file) for file in tree.read_all([path(proposal) for proposal in merged_ids(tree)])]
