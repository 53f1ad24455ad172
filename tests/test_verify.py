"""`verify` must fail on each way of falsifying a proposal."""

import json

import msgspec
import pytest

from hillclimb.base import Base
from hillclimb.climb.loops import open_loop
from hillclimb.proof import receipt as receipts
from hillclimb.proposals.proposal import draft
from hillclimb.services.git.repo import Repo
from tests.support import RANKER


def failures(project, proposal, *options, status=1):
    checks = project.json("verify", proposal["id"], *options, status=status)["checks"]
    return [check["name"] for check in checks if not check["ok"]]


def amend(project, proposal, files):
    project.git("checkout", "-q", proposal["branch"])
    project.commit(files(f"proposals/{proposal['id']}"))
    project.git("checkout", "-q", "main")


def forge(project, proposal, edit):
    """Edit the receipt, and write the record and hashes to match."""
    fields = json.loads(project.file_of(proposal, "receipt.json"))
    edit(fields)
    receipt = msgspec.convert(fields, receipts.Receipt)
    loop = open_loop(Base(Repo.discover(project.root), receipt.base), None)
    patch = project.file_of(proposal, "change.patch").encode() + b"\n"
    amend(project, proposal, lambda _: draft(receipt, loop.kind_of(receipt).record(receipt), patch).contents())


@pytest.mark.parametrize(
    ("name", "old", "new", "failing"),
    [
        ("{}/record.md", "2 of 3", "3 of 3", "record"),
        ("{}/change.patch", "intentional", "correct", "patch"),
        ("{}/receipt.json", '"replayed"', '"proven"', "grade"),
        (RANKER, "intentional", "correct", "branch"),
        ("traces/gaplog/run-4.json", "correct step", "step", "branch"),
    ],
)
def test_an_edited_file_is_caught(gaplog, name, old, new, failing):
    proposal = gaplog.propose()
    amend(gaplog, proposal, lambda folder: {name.format(folder): gaplog.read(name.format(folder)).replace(old, new)})
    assert failing in failures(gaplog, proposal)


def test_a_lowered_bar_is_caught(gaplog):
    proposal = gaplog.propose()
    forge(gaplog, proposal, lambda fields: fields["standard"].update(floor=0.5))
    assert failures(gaplog, proposal) == ["grade"]


def test_invented_results_are_consistent_but_not_true(gaplog):
    proposal = gaplog.propose()
    forge(gaplog, proposal, lambda fields: fields["results"]["rows"][0]["items"].update(right=2))
    assert failures(gaplog, proposal, status=0) == []
    assert failures(gaplog, proposal, "--rerun") == ["rerun"]


def test_a_reviewer_verifies_from_a_fresh_clone_after_the_base_has_moved(gaplog, tmp_path):
    proposal = gaplog.propose()
    gaplog.commit({"other.txt": "later"})
    assert failures(gaplog.clone(tmp_path / "reviewer"), proposal, "--rerun", status=0) == []


def test_a_shallow_clone_without_the_base_says_so(gaplog, tmp_path):
    gaplog.merge(proposal := gaplog.propose())
    shallow = gaplog.clone(tmp_path / "shallow", "--depth=1")
    assert "--unshallow" in shallow.run("verify", proposal["id"], status=2).stderr
