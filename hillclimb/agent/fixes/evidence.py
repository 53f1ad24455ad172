"""Sum a count up for a reviewer, with its doubtful cases, and grade it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta

from hillclimb.agent import tools
from hillclimb.agent.findings.calls import hidden_error, named_as_look_up
from hillclimb.agent.findings.finding import Occurrence, Place
from hillclimb.agent.findings.rank import cite, excerpt
from hillclimb.agent.findings.shapes import shape, telling_line
from hillclimb.agent.fixes.recorded import Count, Hit, Recorded, Seen
from hillclimb.agent.fixes.trouble import Evidence, Example, Trouble
from hillclimb.agent.guards.guard import events
from hillclimb.agent.guards.match import is_under
from hillclimb.text.escape import one_line
from hillclimb.text.shell import Command
from hillclimb.types import Grade

ASKED = "the person asked for this call"
REFUSED = "the person had refused a required command"
OTHER = "a similar command ran instead"
FAILED = "a required command ran, in a call that failed"

_EXAMPLES, _PERIODS, _LENGTH = 3, 6, 110
_UNTESTED = 4  # sessions, for a fix that no later part of the record can test
_LOOK_BACK = 200  # calls


def grade(evidence: Evidence, older: int) -> Grade | None:
    """`older` is how many of the older sessions must show the trouble. None if there is too little, or it is over."""
    if evidence.cut and not evidence.newest.sessions:
        return None
    if evidence.cut and evidence.older.sessions >= older:
        return "replayed"
    return "unproven" if evidence.total.sessions >= _UNTESTED and evidence.days != 1 else None


def gather(trouble: Trouble, count: Count, recorded: Recorded, then: Mapping[Place, Seen] = {}) -> Evidence:
    doubts = {hit.seen: [] if trouble.must_fail else list(_doubts(hit, trouble, recorded)) for hit in count.hits}
    # The newest of each kind, and no session twice.
    chosen: dict[str, Hit] = {}
    errors = _errors(count) if trouble.must_fail else {}
    ordered = sorted(count.hits, key=lambda hit: (hit.seen.place in then, hit.seen in errors))[::-1]
    for doubt in ("",) * _EXAMPLES + (OTHER, FAILED, REFUSED, ASKED):
        fitting = (hit for hit in ordered if next(iter(doubts[hit.seen]), "") == doubt)
        if hit := next((hit for hit in fitting if hit.seen.session not in chosen), None):
            chosen[hit.seen.session] = hit
    return Evidence(
        older=count.tally(count.sessions - count.newest),
        newest=count.tally(count.newest),
        cut=count.cut,
        days=len({hit.seen.run.at[:10] for hit in count.hits if hit.seen.run.at}),
        all_calls=sum(seen.session in count.sessions for seen in recorded.all),
        examples=tuple(
            _example(hit, trouble, then, errors.get(hit.seen, ""), doubts[hit.seen]) for hit in chosen.values()
        ),
        doubts=dict(Counter(doubt for of_one in doubts.values() for doubt in of_one).most_common()),
        doubtful=sum(map(bool, doubts.values())),
        errors=0 if trouble.must_fail else sum(hit.seen.failed for hit in count.hits),
        skipped={first: sum(first in hit.missing for hit in count.hits) for first in trouble.first},
        trend={} if trouble.must_fail else _trend(count),
    )


def _errors(count: Count) -> dict[Seen, str]:
    """Each call's message, if another call gave the like. In a chain, one may be only another command's output."""
    lines = {seen: hidden_error(seen.step) or telling_line(seen.step.text) for seen, _ in count.hits}
    shapes = Counter(map(shape, lines.values()))
    return {seen: line for seen, line in lines.items() if len(seen.call.commands) < 2 or shapes[shape(line)] > 1}


def _example(hit: Hit, trouble: Trouble, then: Mapping[Place, Seen], error: str, doubts: Sequence[str]) -> Example:
    seen = hit.seen
    return Example(
        run=seen.run.id,
        step=seen.number,
        day=(seen.run.at or "")[:10],
        call=_quoted(seen, trouble),
        result=", ".join(hit.missing) or excerpt(error, seen.run, _LENGTH),
        then=_quoted(then[seen.place]) if seen.place in then else "",
        doubt="; ".join(doubts),
    )


def _quoted(seen: Seen, trouble: Trouble | None = None) -> str:
    """The part of the call that matters. A path loses its start, which tells only whose machine it was."""
    call = seen.call
    text = call.line or cite(Occurrence(seen.run, seen.number)).excerpt
    if call.line is None and call.files:
        text = f"{call.tool} {call.files[0]}"
    elif trouble and trouble.match.run and (places := trouble.match.places(call)):
        # A commit's message or a script would crowd out the command.
        words = (
            "…" if len(word.split()) > 3 else f"'{word}'" if " " in word else word
            for word in call.commands[places[0]].words
        )
        text = text if trouble.match.unquoted else " ".join(words)
    text = excerpt(text, seen.run, 4 * _LENGTH)
    text = re.sub(r"""(?<![\w./:*-])~?/(?:[^\s/"']+/)+((?:[^\s/"']+/){2}[^\s/"']+)""", r"…/\1", text)
    return one_line(text, _LENGTH)


def _doubts(hit: Hit, trouble: Trouble, recorded: Recorded) -> Iterator[str]:
    seen, since_edit = hit.seen, list(_since_last_edit(hit.seen, trouble, recorded)) if hit.missing else []
    ran = [it for it in since_edit if it.worked and it.call.line]
    if any(_stands_in(command, missing) for missing in hit.missing for it in ran for command in it.call.commands):
        yield OTHER
    tried = [it for it in since_edit if any(map(it.call.running, hit.missing))]
    if any(it.failed for it in tried):
        yield FAILED
    if any(it.step.block == "refused" for it in tried):
        yield REFUSED
    if _was_asked(seen, trouble):
        yield ASKED


def _since_last_edit(seen: Seen, trouble: Trouble, recorded: Recorded) -> Iterator[Seen]:
    for _, earlier in zip(range(_LOOK_BACK), recorded.before(seen), strict=False):
        edited = (path for _, path in events(earlier.call, ()) if not is_under(path, trouble.ignore))
        if earlier.worked and any(edited):
            return
        yield earlier


def _stands_in(command: Command, missing: str) -> bool:
    """Such as `go test` for `mise run test:ci`: it has the task's name, and is not another part of the rule."""
    task = max(re.split(r"[^a-z]+", missing.split()[-1].removeprefix("py")), key=len)
    names = " ".join(word for word in (command.program, *command.own[1:3]) if "/" not in word)
    is_work = not named_as_look_up(command.program) and command.program not in ("git", "gh", "cd", "echo")
    return is_work and len(task) > 2 and task in names


def _was_asked(seen: Seen, trouble: Trouble) -> bool:
    """Whether the person's last message has the call's most particular word."""
    said = next((it.text for it in reversed(seen.run.steps[: seen.number]) if it.role == "user" and not it.agent), "")
    names = [pattern.split()[-1].lstrip("-") for pattern in trouble.match.run] or trouble.match.path
    names = [
        "PR" if name == "create" else name for name in names or map(" ".join, map(tools.words, trouble.match.tool))
    ]
    # A long message is a plan or a pasted text, which may have any word.
    return len(said) < 400 and any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", said, re.I) for name in names)


def _trend(count: Count) -> dict[str, tuple[int, int]]:
    """By week, or by as many weeks as keep the periods few."""
    days = {seen: date.fromisoformat(seen.run.at[:10]) for seen in count.uses if seen.run.at}
    if not days:
        return {}
    start = min(days.values())
    length = 7 * ((max(days.values()) - start).days // (7 * _PERIODS) + 1)
    periods = {seen: str(start + timedelta((day - start).days // length * length)) for seen, day in days.items()}
    hits, uses = Counter(periods.get(hit.seen) for hit in count.hits), Counter(periods.values())
    return {period: (hits[period], uses[period]) for period in sorted(uses)}
