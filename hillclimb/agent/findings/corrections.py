"""People's corrections: feedback on a run, interruptions, and telling the agent that it or its work was wrong."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from hillclimb.agent.findings import breakage
from hillclimb.agent.findings.declines import topics
from hillclimb.agent.findings.finding import Occurrence, RawFinding, grouped
from hillclimb.agent.findings.shapes import shape
from hillclimb.agent.runs.plans import APPROVED
from hillclimb.agent.runs.run import Run
from hillclimb.proof.stats import by_luck

_OPENING = 300  # a correction comes first; what follows may be a pasted log
_MANY_REPLIES = 50  # in so much talk, people will correct the agent now and then
_SAME_RUNS = 3
_BEYOND_CHANCE = 0.01
# Pictures, and markup such as an editor's context, come before a person's words.
_ATTACHED = re.compile(r"(?:\s*(?:\[image[^\]\n]*\]|<([\w-]+)[^>]*>.*?</\1>))*\s*", re.IGNORECASE | re.DOTALL)
# Each is about the agent's work. A bare "no" or "actually" is how anyone answers a question or changes their mind.
_REBUKE = re.compile(
    r"""\b(?:
        (?:that|this|it)(?:'s|\ is|\ was)\ (?:still\ |just\ |all\ )?(?:wrong|incorrect|not\ (?:right|correct))\b
      | not\ what\ I\ (?:asked|said|meant|wanted|told)
      | you(?:'re|\ are|\ were)\ (?:wrong|mistaken)
      | (?<!if\ )you(?:'ve|\ have|\ just)?\ (?:forgot|broke|ignored|missed|misread|misunderstood|messed)
      | you\ made\ a\ mistake
      | (?<!if\ )you\ (?:didn't|did\ not|never)\ (?:run|read|follow|fix|test|commit|update|add|listen|do)\b
      | you\ (?:shouldn't|should\ not)\ have | you\ were\ (?:not\ )?supposed\ to
      | you\ \w+\ the\ wrong | wrong\ (?:file|branch|directory|folder|function|approach)
      | I\ (?:already\ |just\ )?told\ you | I\ (?:said|asked\ you)\ (?:not|don't|never) | I\ (?:didn't|never)\ ask
      | why\ did\ you | (?:undo|revert)\ (?:that|this|your|what\ you)
      | (?:that|it|this)\ (?:didn't|did\ not|doesn't|does\ not)\ (?:fix|compile|build)
      | (?:that|it|this)\ (?:didn't|did\ not)\ work\b(?!\ (?:for|out)) | thumbs\ down
      | still\ (?:broken|failing|fails|crashes)
    )
    | ^(?:no|nope|stop|wait)[,.!]+\ (?:please\ )?(?:don't|do\ not|never|stop)\ (?!worry|need|bother)
    | ^(?:no[,.]?\ )?not\ (?:the|that|this|there|like\ that)\b(?!\ (?:time|moment|I\b))
    | ^(?:wrong|stop)[,.!]""",
    re.IGNORECASE | re.VERBOSE,
)
# A correction, unless the agent had asked which to use.
_OTHER_CHOICE = re.compile(r"(?:no|nope|stop|wait)[,.!]+ (?:please )?use ", re.IGNORECASE)


def detect(runs: Sequence[Run]) -> Iterator[RawFinding]:
    complaints = ((shape(text), Occurrence(run, None, text)) for run in runs for text in run.complaints)
    yield from _by_wording(complaints, "a person complained", 2.0)
    turns = [seen for run in runs for seen in _replies(run)]
    phrases = {seen.place: phrase for seen in turns if (phrase := _rebuke(seen))}
    # A report with a cause on record is counted under that. Without one, a rebuke's wording says more.
    reports = [it for it in map(breakage.reported, turns) if it and (it.job or it.seen.place not in phrases)]
    yield from breakage.findings(reports, needed=_SAME_RUNS if len(turns) >= _MANY_REPLIES else None)
    taken = {it.seen.place for it in reports}
    rebukes = ((phrases[seen.place], seen) for seen in turns if seen.place in phrases and seen.place not in taken)
    usual = Counter(word for seen in turns for word in _words(seen))
    for raw in _by_wording(rebukes, "a person corrected the agent", 1.3):
        yield replace(raw, minor=len(turns) >= _MANY_REPLIES and not _share_a_subject(raw, usual, len(turns)))
    stops = [seen for run in runs for seen in _interruptions(run)]
    approvals = sum(step.text == APPROVED for run in runs for step in run.steps)
    yield RawFinding(
        kind="correction",
        about=("interrupted",),
        what="a person interrupted the agent",
        severity=0.6,
        occurrences=stops,
        advice=f"Not counted: {approvals:,} more that only mark the approval of a plan." if approvals else "",
        minor=True,
    )


def _replies(run: Run) -> Iterator[Occurrence]:
    """What a person said once the agent had begun. A subagent's user is another agent."""
    begun = run.continues is not None
    for number, step in enumerate(run.steps, 1):
        begun |= step.role in ("assistant", "tool")
        if begun and step.role == "user" and step.agent is None:
            words = _ATTACHED.sub("", step.text, count=1)
            if not words.startswith("<"):
                yield Occurrence(run, number, words)


def _interruptions(run: Run) -> Iterator[Occurrence]:
    """What the person says next tells why. A subagent is stopped along with its parent, which counts."""
    for number, step in enumerate(run.steps, 1):
        if step.is_interruption and step.agent is None and (number > 1 or step.role == "system"):
            after = next((later for later in run.steps[number : number + 3] if later.role != "system"), None)
            yield Occurrence(
                run, number, f"interrupted, and then: {after.text}" if after and after.role == "user" else None
            )


def _rebuke(seen: Occurrence) -> str | None:
    opening = (seen.text or "")[:_OPENING].replace("\u2019", "'")
    earlier = (seen.run.steps[index] for index in range((seen.step or 0) - 2, -1, -1))
    before = next((step for step in earlier if step.role != "system"), None)
    was_asked = before is not None and before.role == "assistant" and "?" in before.text[-_OPENING:]
    found = _REBUKE.search(opening) or (None if was_asked else _OTHER_CHOICE.match(opening))
    return found[0] if found else None


def _words(seen: Occurrence) -> set[str]:
    return topics((seen.text or "")[:_OPENING])


def _share_a_subject(raw: RawFinding, usual: Counter[str], replies: int) -> bool:
    """Whether most name one thing, more than other replies do. A phrase such as "still failing" fits any problem."""
    phrase, size = topics(raw.about[-1]), len(raw.occurrences)
    mentions = grouped((word, seen.run.id) for seen in raw.occurrences for word in _words(seen) - phrase)
    return any(
        len(set(runs)) >= max(_SAME_RUNS, size / 2) and by_luck(len(runs), usual[word], size, replies) < _BEYOND_CHANCE
        for word, runs in mentions.items()
    )


def _by_wording(said: Iterable[tuple[str, Occurrence]], what: str, severity: float) -> Iterator[RawFinding]:
    for wording, group in grouped((wording.lower(), seen) for wording, seen in said).items():
        yield RawFinding(
            kind="correction", about=(what, wording), what=what, quote=None, severity=severity, occurrences=group
        )
