"""Which items the traces had at each of some commits, at a cost that follows what changed between them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from hillclimb.base import Base
from hillclimb.ranker.items.versions import Shortener, ids_in
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.services.git import history
from hillclimb.services.git.files import is_data, read_blobs
from hillclimb.text import globs


def new_ids(base: Base, space: RankerWorkspace, commits: Sequence[str]) -> list[set[str] | None]:
    """For each commit, oldest first, the ids in its traces, perhaps less some that an earlier one had.

    None where there were no traces, or they had another shape.
    """
    patterns = space.config.traces
    steps = [
        {path: oid for path, oid in step.items() if is_data(path) and globs.matches(path, patterns)}
        for step in history.changes(base.repo, commits, patterns)
    ]
    versions = list(dict.fromkeys((path, oid) for step in steps for path, oid in step.items() if oid))
    ids = _read(base, space, versions)
    found: list[set[str] | None] = []
    present, unreadable, pending = set[str](), set[str](), set[str]()
    for step in steps:
        for path, oid in step.items():
            (present.add if oid else present.discard)(path)
            (unreadable.add if oid and ids[path, oid] is None else unreadable.discard)(path)
            pending |= (ids[path, oid] if oid else None) or set()
        found.append(pending if present and not unreadable else None)
        pending = pending if found[-1] is None else set()
    return found


def _read(
    base: Base, space: RankerWorkspace, versions: Sequence[tuple[str, str]]
) -> dict[tuple[str, str], set[str] | None]:
    def contents(wanted: Sequence[tuple[str, str]]) -> Iterator[tuple[str, bytes]]:
        paths = [path for path, _ in wanted]
        return zip(paths, read_blobs(base.repo, [oid for _, oid in wanted], paths), strict=True)

    shorteners = {path: Shortener() for path, number in Counter(path for path, _ in versions).items() if number > 1}
    short = (
        (path, shorteners[path].shorten(data) if path in shorteners else data) for path, data in contents(versions)
    )
    ids = dict(zip(versions, ids_in(short, space.select), strict=True))
    # `select` may number the entries, or join them. Then the parts do not add up to the whole, and each is read whole.
    cut: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    for version in versions:
        if version[0] in shorteners and shorteners[version[0]].has_cut:
            cut[version[0]].append(version)
    lasts = ids_in(contents([series[-1] for series in cut.values()]), space.select)
    again = []
    for series, last in zip(cut.values(), lasts, strict=True):
        if last is None or last.difference(*(ids[version] or () for version in series)):
            again += series
        else:
            again += [version for version in series if ids[version] is None]
    return ids | dict(zip(again, ids_in(contents(again), space.select), strict=True))
