"""Calls that fail nearly every time that they have some feature, and are followed by one that works."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from msgspec import Struct

from hillclimb.agent.findings.finding import Place
from hillclimb.agent.findings.shapes import shape, telling_line
from hillclimb.agent.fixes.project import Project
from hillclimb.agent.fixes.recorded import Count, Recorded, Seen, by_session
from hillclimb.agent.fixes.repairs import context, repairs
from hillclimb.agent.fixes.repairs.repair import Repair
from hillclimb.agent.fixes.trouble import Trouble
from hillclimb.agent.guards.guard import events
from hillclimb.agent.guards.match import Match
from hillclimb.proof.stats import ALPHA, by_luck

_NEAR = 6  # calls within which the one that works must follow
_FAILS = 0.85  # the least share of the form's calls that fail
_FEWEST = 3  # sessions
_REPAIRED = 2  # sessions that took the same way round
_OTHER_WAYS = 2


class Detour(Struct, frozen=True):
    repair: Repair
    trouble: Trouble
    count: Count
    then: dict[Place, Seen]  # by failed call, the one that worked
    works: int  # calls in the working form that did work


def find(recorded: Recorded, project: Project, explained: Collection[Place]) -> list[Detour]:
    """Each failure belongs to one detour at most, and to none if it is `explained`."""
    guesses: defaultdict[tuple[Match, tuple[str, ...]], defaultdict[Repair, dict[Place, Seen]]] = defaultdict(
        lambda: defaultdict(dict)
    )
    for failed in (seen for seen in recorded.all if seen.failed and seen.place not in explained):
        for worked in _next_that_worked(recorded, failed):
            for repair in repairs(failed, worked, project, recorded.calls[failed.run.id]):
                if repair.bad.places(failed.call) and repair.good.places(worked.call):
                    guesses[repair.bad, repair.until][repair].setdefault(failed.place, worked)
    chosen = [best for ways in guesses.values() if (best := _usual(ways, recorded))]
    found = [it for repair, then in chosen if (it := _tested(repair, then, recorded, project, len(chosen)))]
    return list(_distinct(found, explained))


def _next_that_worked(recorded: Recorded, failed: Seen) -> Iterator[Seen]:
    """After an edit, the same call might have worked too."""
    for seen in recorded.after(failed, _NEAR):
        if seen.worked:
            yield seen
            is_same = (seen.call.tool, seen.call.line or seen.call.given) == (
                failed.call.tool,
                failed.call.line or failed.call.given,
            )
            if is_same or any(kind == "edited" for kind, _ in events(seen.call, ())):
                return


def _usual(ways: dict[Repair, dict[Place, Seen]], recorded: Recorded) -> tuple[Repair, dict[Place, Seen]] | None:
    """The way round that most of the older sessions took, if enough sessions took it."""
    sessions = {repair: {seen.session for seen in then.values()} for repair, then in ways.items()}
    common = [repair for repair in ways if len(sessions[repair]) >= _REPAIRED]
    best = max(common, key=lambda it: (len(sessions[it] - recorded.newest), len(sessions[it]), it.advice), default=None)
    return best and (best, ways[best])


def _tested(repair: Repair, then: dict[Place, Seen], recorded: Recorded, project: Project, tried: int) -> Detour | None:
    trouble = Trouble(repair.bad, must_fail=True, until=repair.until)
    count = recorded.count(trouble)
    # A form that is known by what it lacks may be completed in more ways than one.
    if (repair.bad.bare or repair.bad.unless) and (others := _other_ways(repair.bad, count, project)):
        repair = repair._replace(bad=replace(repair.bad, unless=(*repair.bad.unless, *others)))
        trouble = Trouble(repair.bad, must_fail=True, until=repair.until)
        count = recorded.count(trouble)
    failed = [hit.seen for hit in count.hits]
    troubled, used = by_session(failed), by_session(count.uses)
    if len(troubled) < _FEWEST or len(failed) < _FAILS * len(count.uses) or len(troubled) < _FAILS * len(used):
        return None
    if 3 * len({seen.session for seen in then.values()}) < len(troubled) or not _have_one_cause(troubled):
        return None
    used_badly = set(count.uses)
    good = [seen for seen in recorded.matching(repair.good) if seen not in used_badly and not seen.step.block]
    works = sum(seen.worked for seen in good)
    if 3 * works < len(good) or _by_luck(count, recorded) * tried > ALPHA:
        return None
    return Detour(repair, trouble, count, then, works)


def _other_ways(bad: Match, count: Count, project: Project) -> list[str]:
    """What several sessions' calls had that worked, and none that failed."""
    failed, sessions = {hit.seen for hit in count.hits}, defaultdict(set)
    if 2 * len(failed) < len(count.uses):
        return []
    for seen in count.uses:
        for way in context.other_ways(bad, seen, project):
            sessions[way].add(None if seen in failed else seen.session)
    ways = sorted(way for way, names in sessions.items() if None not in names and len(names) >= _REPAIRED)
    return sorted(ways, key=lambda way: -len(sessions[way]))[:_OTHER_WAYS]


def _have_one_cause(troubled: dict[str, list[Seen]]) -> bool:
    """A check that fails for a new reason each time is doing its job. A chain's output may be another command's."""
    alone = ([seen for seen in calls if len(seen.call.commands) <= 2] for calls in troubled.values())
    said = [{shape(telling_line(seen.step.text)) for seen in calls} - {""} for calls in alone]
    starts = [{" ".join(message.split()[:3]) for message in messages} for messages in said if messages]
    return 2 * max(Counter(start for of_one in starts for start in of_one).values(), default=1) > len(starts)


def _by_luck(count: Count, recorded: Recorded) -> float:
    """The chance that as many calls to the same tools, one a session and drawn blindly, would fail as often."""
    names = {seen.call.tool for seen in count.uses}
    peers = [seen for seen in recorded.all if seen.call.tool in names and not seen.step.block]
    if len(peers) <= len(count.uses):  # the feature is the tool itself
        peers = recorded.all
    failed, troubled = {hit.seen for hit in count.hits}, len(by_session(hit.seen for hit in count.hits))
    others = [seen for seen in peers if seen not in failed]
    failures = troubled + sum(seen.failed for seen in others)
    return by_luck(troubled, len(by_session(count.uses)), failures, troubled + len(others))


def _distinct(found: Sequence[Detour], explained: Collection[Place]) -> Iterator[Detour]:
    """Of those that explain the same failures: the one in most sessions, and then with fewest exceptions."""

    def merit(it: Detour) -> tuple[int, int, int, int, str]:
        total = it.count.total
        return -total.sessions, total.of_calls - total.calls, -total.calls, it.repair.reach, it.repair.subject

    taken = set(explained)
    for detour in sorted(found, key=merit):
        places = {hit.seen.place for hit in detour.count.hits}
        if 2 * len(places - taken) > len(places):
            taken |= places
            yield detour
