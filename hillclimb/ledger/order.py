"""Order events by what they follow, since two machines' clocks need not agree.

An event's place is the digits of its time, raised where needed to just past every event that its writer had read. So
whatever follows an event sorts after it in every copy, and events that knew nothing of each other sort by time.
"""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from hillclimb.ledger.events import Declined, Known, ProposalEvent
from hillclimb.ledger.history import History
from hillclimb.services.git.repo import Repo

_WIDTH = 20
_NAME = re.compile(r"/([0-9]{8})T([0-9]{12})Z-")
_ROUTINE = ("claim", "release", "outcome", "paid")
_ROUTINE_SUBJECT = re.compile(rf"Log (?:(?:{'|'.join(_ROUTINE)})(?:, )?)+")


def stamped(events: Sequence[Known], history: History, last: str) -> Iterator[Known]:
    """The events as they are stored after this history, whose last place is `last`."""
    declines = history.of(Declined)
    for event in events:
        last = max(_digits(event.at), _after(last))
        if isinstance(event, ProposalEvent):
            seen = tuple(it.id for it in declines if it.proposal == event.proposal)
            declines += [event] if isinstance(event, Declined) else []
            yield replace(event, order=last, seen_declines=seen)
        else:
            yield replace(event, order=last)


def path_of(event: Known) -> str:
    """Names sort as events do, so the latest can be found with no file read."""
    it = event.order
    return f"events/{it[:4]}-{it[4:6]}/{it[:8]}T{it[8:]}Z-{event.__struct_config__.tag}-{event.id}.json"


def place_of(path: str, event: Known) -> str:
    return event.order or (name[1] + name[2] if (name := _NAME.search(path)) else _digits(event.at))


def recovered(repo: Repo, tips: Collection[str], events: Mapping[str, Known]) -> dict[str, str]:
    """Places, by path, for events that have no `order` and are dated before one that their commit follows.

    Routine commits are nearly all of a ledger, and the next pass outdates them, so their files are not listed.
    """
    if not tips or all(it.order or it.__struct_config__.tag in _ROUTINE for it in events.values()):
        return {}
    log = repo.ask("rev-list", "--topo-order", "--reverse", "--format=%P%x09%s", *tips, "--").split("\n")
    commits = [
        (head.split()[1], *about.partition("\t")[::2]) for head, about in zip(log[::2], [*log[1::2], ""], strict=False)
    ]
    added = _added(repo, [commit for commit, _, subject in commits if not _ROUTINE_SUBJECT.fullmatch(subject)])
    places: dict[str, str] = {}
    latest: dict[str, str] = {}
    for commit, parents, _ in commits:
        last = max((latest.get(parent, "") for parent in parents.split()), default="")
        for path in sorted(added.get(commit, ())):
            if event := events.get(path):
                place = event.order or places.setdefault(path, max(place_of(path, event), _after(last)))
                last = max(last, place)
        latest[commit] = last
    return places


def _added(repo: Repo, commits: Sequence[str]) -> dict[str, list[str]]:
    """For each commit, the files that none of its parents has."""
    options = ("--stdin", "-r", "-c", "-z", "--root", "--no-renames", "--name-only", "--diff-filter=A")
    listing = repo.run("diff-tree", *options, stdin="".join(f"{commit}\n" for commit in commits).encode())
    added: dict[str, list[str]] = {commit: [] for commit in commits}
    paths: list[str] = []
    for entry in os.fsdecode(listing).split("\0"):
        if entry in added:
            paths = added[entry]
        else:
            paths.append(entry)
    return added


def _digits(at: str) -> str:
    return re.sub("[^0-9]", "", at)[:_WIDTH].ljust(_WIDTH, "0")


def _after(place: str) -> str:
    return str(min(int(place or 0) + 1, 10**_WIDTH - 1)).zfill(_WIDTH)
