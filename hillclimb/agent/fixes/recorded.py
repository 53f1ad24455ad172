"""Every recorded call, in independent sessions and in order of date, and a trouble's count among them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from hillclimb.agent.findings.calls import calls, found_nothing, went_wrong
from hillclimb.agent.findings.finding import grouped
from hillclimb.agent.fixes.trouble import Tally, Trouble
from hillclimb.agent.guards import MARK
from hillclimb.agent.guards.guard import Event, Guard, despite_error, events, objection
from hillclimb.agent.guards.match import Match, ToolCall, needs
from hillclimb.agent.runs.run import Run, Step

_WORD = re.compile(r"[\w:.-]+")
_STATUS = re.compile(r"\AExit code \d+")
_ENOUGH = 10  # sessions


@dataclass(slots=True, eq=False)
class Seen:
    """One call of one run."""

    run: Run
    number: int  # of its step
    step: Step
    call: ToolCall
    session: str  # shared by runs that are not independent
    failed: bool
    index: int  # among its run's calls

    @property
    def place(self) -> tuple[str, int]:
        return self.run.id, self.number

    @property
    def was_stopped(self) -> bool:
        """By a guard."""
        return self.step.error and MARK in self.step.text[:400]

    @property
    def worked(self) -> bool:
        return not self.failed and not self.step.block


class Hit(NamedTuple):
    seen: Seen
    missing: tuple[str, ...] = ()


@dataclass(frozen=True)
class Count:
    hits: list[Hit]
    uses: list[Seen]  # the calls that match, the hits among them
    sessions: frozenset[str]  # all that could have shown it
    newest: frozenset[str]
    cut: str

    def tally(self, sessions: frozenset[str]) -> Tally:
        hits = [hit.seen.session for hit in self.hits if hit.seen.session in sessions]
        return Tally(len(set(hits)), len(sessions), len(hits), sum(seen.session in sessions for seen in self.uses))

    @property
    def total(self) -> Tally:
        return self.tally(self.sessions)

    @property
    def is_over(self) -> bool:
        """Whether enough of the newest sessions lack it that nobody need read of it."""
        return len(self.newest) >= _ENOUGH and not self.tally(self.newest).sessions

    @property
    def mended(self) -> list[Seen]:
        """The calls that worked after the last that failed, if more than one session made such calls."""
        since = self.uses[self.uses.index(self.hits[-1].seen) + 1 :] if self.hits else self.uses
        return since if len(by_session(since)) > 1 else []


class Recorded:
    def __init__(self, runs: Iterable[Run]) -> None:
        self.runs = sorted(runs, key=lambda run: (run.at or "", run.id))
        self._session_of = _sessions(self.runs)
        self.calls = {run.id: list(self._calls(run)) for run in self.runs}
        self.all = [seen for of_run in self.calls.values() for seen in of_run]
        self._order = {seen: place for place, seen in enumerate(self.all)}
        self._by_tool = grouped((seen.call.tool, seen) for seen in self.all)
        self._matching: dict[Match, list[Seen]] = {}

    def _calls(self, run: Run) -> Iterator[Seen]:
        for index, (number, step) in enumerate(calls(run)):
            failed = not step.block and went_wrong(run, step)
            yield Seen(
                run, number, step, ToolCall(step.tool or "", step.input), self._session_of[run.id], failed, index
            )

    @cached_property
    def newest(self) -> frozenset[str]:
        return self._split(self.runs)[0]

    @cached_property
    def programs(self) -> Counter[str]:
        """How many calls that worked began with each word. That tells a command from any other name."""
        lines = (seen.call.line for seen in self.all if seen.call.line and seen.worked)
        parts = (part.split(maxsplit=1) for line in lines for part in line[:300].replace("&&", "|").split("|"))
        return Counter(words[0].removeprefix("./") for words in parts if words)

    def matching(self, match: Match) -> list[Seen]:
        """Less the calls that a guard stopped, which never ran."""
        if match not in self._matching:
            likely = self._likely(match)
            # Agents repeat their command lines.
            alike = {(it.call.tool, it.call.line) if match.run and not match.arguments else it: it for it in likely}
            fitting = {key for key, it in alike.items() if match.places(it.call)}
            found = (it for it in likely if it in fitting or (it.call.tool, it.call.line) in fitting)
            self._matching[match] = [it for it in found if not it.was_stopped]
        return self._matching[match]

    def _likely(self, match: Match) -> Sequence[Seen]:
        """Each of many guesses is counted, so most calls must be passed over without a look."""
        if match.tool:
            names = [name for name in self._by_tool if Match(tool=match.tool).places(ToolCall(name, None))]
            groups = [self._by_tool[name] for name in names]
        else:
            needed = [needs(it) for it in match.run] or [it.split("/") for it in match.path]
            words = [[word for word in of_one if _WORD.fullmatch(word) and word.strip(".")] for of_one in needed]
            groups = [
                min((self._by_word.get(word, []) for word in of_one), key=len, default=self.all) for of_one in words
            ]
        return (
            groups[0]
            if len(groups) == 1
            else sorted({it for group in groups for it in group}, key=self._order.__getitem__)
        )

    @cached_property
    def _by_word(self) -> dict[str, list[Seen]]:
        found = defaultdict(list)
        for seen in self.all:
            for word in set(_WORD.findall(seen.call.line or " ".join(seen.call.files))):
                found[word].append(seen)
        return found

    def count(self, trouble: Trouble, among: Iterable[Run] | None = None) -> Count:
        if among is None and not trouble.since and not trouble.formats:
            names, sessions, newest, cut = self._whole
        else:
            runs = self.runs if among is None else among
            names, sessions, newest, cut = self._part([it for it in runs if it.id in self.calls and _had(trouble, it)])
        uses = [seen for seen in self.matching(trouble.match) if seen.run.id in names]
        if trouble.must_fail:
            uses = list(self._telling(trouble, uses))
            hits = list(_failures(trouble.match, uses))
        else:
            hits = list(self._objections(Guard("", trouble.match, "", trouble.first, trouble.ignore), uses))
        return Count(hits, uses, sessions, newest, cut)

    def _telling(self, trouble: Trouble, calls: Iterable[Seen]) -> Iterator[Seen]:
        """Those whose result is known, and that came before any set-up which would have made them work."""
        setups = self.matching(Match(run=trouble.until)) if trouble.until else []
        ready = {it.run.id: it.index for it in reversed(setups) if it.worked}
        return (it for it in calls if it.index < ready.get(it.run.id, it.index + 1) and _is_known(trouble.match, it))

    @cached_property
    def _whole(self) -> tuple[set[str], frozenset[str], frozenset[str], str]:
        return self._part(self.runs)

    def _part(self, runs: Sequence[Run]) -> tuple[set[str], frozenset[str], frozenset[str], str]:
        """Their ids, their sessions, the newest of those, and the day on which those begin."""
        # A young rule's own newest third, where that is later than the newest third of all runs.
        names, (newest, cut) = {run.id for run in runs}, self._split(runs)
        return names, frozenset(self._session_of[name] for name in names), newest & self.newest, cut

    def before(self, seen: Seen) -> Iterator[Seen]:
        """The run's earlier calls, newest first."""
        of_run = self.calls[seen.run.id]
        return (of_run[index] for index in range(seen.index - 1, -1, -1))

    def after(self, seen: Seen, most: int) -> list[Seen]:
        """The next calls of the same agent."""
        later = self.calls[seen.run.id][seen.index + 1 : seen.index + 1 + 20 * most]
        return [it for it in later if it.step.agent == seen.step.agent][:most]

    def _objections(self, guard: Guard, uses: Sequence[Seen]) -> Iterator[Hit]:
        for seen in uses:
            if objected := objection(guard, seen.call, self._events_before(seen, guard.first)):
                yield Hit(seen, objected.missing)

    def _events_before(self, seen: Seen, firsts: Sequence[str]) -> Iterator[Event]:
        """As the hook reads them from a transcript, which tells it only whether a call gave an error."""
        for it in self.before(seen):
            happened = events(it.call, firsts)
            yield from reversed(despite_error(happened, it.step.text) if it.step.error or it.step.block else happened)

    def _split(self, runs: Sequence[Run]) -> tuple[frozenset[str], str]:
        """The newest third of their sessions, and its first day. One that began earlier stays with the older ones."""
        starts: dict[str, str] = {}
        for run in runs:
            if run.at:
                starts[self._session_of[run.id]] = min(starts.get(self._session_of[run.id], run.at), run.at)
        dates = sorted(starts.values())
        cut = next((at for at in dates[len(dates) - max(1, round(len(dates) / 3)) :] if at > dates[0]), None)
        return (frozenset(name for name, at in starts.items() if at >= cut), cut[:10]) if cut else (frozenset(), "")


def _sessions(runs: Sequence[Run]) -> dict[str, str]:
    """Trials of one task are one session, and so are a session and those that were forked or resumed from it."""
    by_id = {run.id: run for run in runs}
    found = {}
    for run in runs:
        root, passed = run, {run.id}
        while root.continues in by_id and root.continues not in passed:
            root = by_id[root.continues or ""]
            passed.add(root.id)
        found[run.id] = f"run {root.id}" if root.task is None else f"task {root.task}"
    return found


def _had(trouble: Trouble, run: Run) -> bool:
    return (not trouble.formats or run.format in trouble.formats) and (run.at or "") >= trouble.since


def _failures(match: Match, uses: Sequence[Seen]) -> Iterator[Hit]:
    """Behind a pipe, a call that prints just what the failed ones did has failed too."""
    said = {_STATUS.sub("", seen.step.text).strip() for seen in uses if seen.failed} - {""}
    for seen in uses:
        is_hidden = len(seen.call.commands) > 1 and seen.step.text.strip() in said
        if seen.failed or is_hidden or (match.path and found_nothing(seen.step)):
            yield Hit(seen)


def _is_known(match: Match, seen: Seen) -> bool:
    """Whether the record shows how it went. A command line can hide both a failure's status and its message."""
    if seen.step.block:
        return False
    if not seen.call.line:
        return True
    if seen.failed:  # a command that names a path can fail for other reasons
        return not match.path or any(path.rpartition("/")[2] in seen.step.text for path in match.named_paths(seen.call))
    if "||" not in seen.call.line and "/dev/null" not in seen.call.line:
        return True
    commands = seen.call.commands
    own = [commands[place] for place in match.places(seen.call)] if match.run else commands
    return not any(command.then == "||" or "/dev/null" in command.writes for command in own)


def by_session(calls: Iterable[Seen]) -> dict[str, list[Seen]]:
    return grouped((seen.session, seen) for seen in calls)
