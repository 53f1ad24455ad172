"""A loop's merged proposals in order, and which items arrived after each."""

from collections.abc import Collection
from functools import cached_property

from hillclimb.base import Base
from hillclimb.errors import InputError
from hillclimb.proof import receipt as receipts
from hillclimb.proof.receipt import Receipt
from hillclimb.ranker.workspace import Workspace
from hillclimb.services.files import Tree, is_data
from hillclimb.traces import items


class Merges:
    def __init__(self, base: Base, space: Workspace) -> None:
        self._base, self._space = base, space

    @cached_property
    def receipts(self) -> list[Receipt]:
        """Oldest first."""
        ours = [receipt for receipt in receipts.merged(self._base.tree) if receipt.loop == self._space.config.name]
        order = {proposal: n for n, proposal in enumerate(self._commits)} if ours else {}
        return sorted(ours, key=lambda receipt: (order.get(receipt.id, -1), _latest(receipt)))

    def arrivals(self, proposals: Collection[str]) -> dict[str, set[int]]:
        """For each of these proposals, the positions of the items that were not yet recorded at its merge.

        Where the history cannot tell, they are the items dated after all that its receipt had seen.
        """
        recorded = self._space.traces.items
        known: set[str] = set()
        read: set[str] = set()
        arrivals = {}
        for receipt in (receipt for receipt in self.receipts if receipt.id in proposals):
            if (ids := self._ids_at(receipt.id, read)) is not None:
                known |= ids
                arrivals[receipt.id] = {n for n, item in enumerate(recorded) if item.id not in known}
            else:
                latest = _latest(receipt)
                arrivals[receipt.id] = {n for n, item in enumerate(recorded) if latest and (item.at or "") > latest}
        return arrivals

    def _ids_at(self, proposal: str, read: set[str]) -> set[str] | None:
        """The ids in the traces at its merge. Blobs already `read` are skipped, and the others are added to it."""
        if proposal not in self._commits:
            return None
        tree = Tree(self._base.repo, self._commits[proposal])
        paths = [path for path in tree.glob(self._space.config.traces) if is_data(path)]
        if paths == self._space.trace_paths and all(tree.entries[p] == self._base.tree.entries[p] for p in paths):
            return {item.id for item in self._space.traces.items}
        fresh = [path for path in paths if tree.entries[path].oid not in read]
        try:
            traces = items.read(tree.read_all(fresh), select=self._space.select, verdicts=(), buckets=())
        except InputError:  # they had another shape then
            return None
        read.update(tree.entries[path].oid for path in fresh)
        return {item.id for item in traces.items} if paths else None

    @cached_property
    def _commits(self) -> dict[str, str]:
        """The commit with which each proposal reached the base, oldest first."""
        repo, commit = self._base.repo, ""
        commits: dict[str, str] = {}
        if repo.is_shallow():
            return {}
        options = ("--first-parent", "--reverse", "--no-renames", "--no-show-signature", "--diff-filter=A")
        log = repo.ask("log", *options, "--name-only", "--format=%H", self._base.commit, "--", receipts.FOLDER)
        for line in filter(None, log.splitlines()):
            if "/" in line:
                commits.setdefault(line.split("/")[1], commit)
            else:
                commit = line
        return commits


def _latest(receipt: Receipt) -> str:
    return str(receipt.results.get("latest") or receipt.results.get("newest") or "")
