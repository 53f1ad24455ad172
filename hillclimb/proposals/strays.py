"""State under a name that no loop has, as a renamed loop leaves behind."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import Struct

from hillclimb import config
from hillclimb.base import Base
from hillclimb.ledger.events import Ended, Looked, Paid
from hillclimb.ledger.history import History
from hillclimb.proposals.status import ProposalStatus
from hillclimb.text import count
from hillclimb.text.escape import one_line

_FILE = re.compile(r"\.hillclimb/([\w-]+)/(verdicts|feedback|mutes|interviews)/[^./]")
_NOUNS = {"verdicts": "verdict", "feedback": "feedback file", "mutes": "mute", "interviews": "interview"}


class Stray(Struct, frozen=True):
    loop: str
    waiting: tuple[str, ...]  # proposals, each of which holds a review slot
    warning: str


def strays(base: Base, history: History, statuses: Sequence[ProposalStatus]) -> list[Stray]:
    held: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for status in statuses:
        if status.state not in ("dropped", "withdrawn"):
            held[status.loop][f"{status.state} proposal"] += 1
    for found in filter(None, map(_FILE.match, base.tree.entries)):
        held[found[1]][_NOUNS[found[2]]] += 1
    for look in history.of(Looked):
        held[look.loop]["test"] += 1
    for paid in history.of(Paid):
        held[paid.loop]["paid result"] += len(paid.kept)
    found_strays = []
    for name in sorted(held.keys() - base.config.loops.keys() - base.config.renamed.keys()):
        waiting = tuple(it.id for it in statuses if it.loop == name and it.state == "waiting")
        advice = [] if name in base.config.removed_loops else [_advice(base, history, name, held[name])]
        advice += [
            f"Proposal {one_line(id, 12)} of `{one_line(name, 64)}` holds a review slot until you merge or decline it."
            for id in waiting
        ]
        if advice:
            found_strays.append(Stray(name, waiting, " ".join(advice)))
    return found_strays


def _advice(base: Base, history: History, name: str, held: Counter[str]) -> str:
    # A loop that passed before this one's last pass is not the same loop.
    order = [event.loop for event in history.of(Ended)]
    older = set(order[: len(order) - order[::-1].index(name)]) if name in order else set()
    heirs = [loop.name for loop in base.config.loops.values() if older.isdisjoint(loop.names)]
    heir, shown = f"`{heirs[0]}`" if len(heirs) == 1 else "its new name", one_line(name, 64)
    things = ", ".join(count(number, noun) for noun, number in held.items())
    return (
        f"{config.PATH} has no loop `{shown}`, so what it left is not used: {things}. If it was renamed, add "
        f"`formerly: {shown}` under {heir} to carry that over. If it is gone, list it in `removed_loops`."
    )
