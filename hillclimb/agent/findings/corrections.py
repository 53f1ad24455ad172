"""People's corrections: feedback on a run, interruptions, and telling the agent that it was wrong."""

import re
from collections.abc import Iterable, Iterator, Sequence

from hillclimb.agent.findings.finding import Occurrence, RawFinding, grouped
from hillclimb.agent.findings.shapes import shape
from hillclimb.agent.runs.run import Run

_OPENING = 300  # a correction comes first; what follows may be a pasted log
_INTERRUPTION = re.compile(r"\s*(?:\[Request interrupted by user|<turn_aborted>)")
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
    rebukes = ((phrase, seen) for seen in turns if (phrase := _rebuke(seen)))
    yield from _by_wording(rebukes, "a person corrected the agent", 1.3)
    stops = [seen for seen in turns if _is_interruption(seen)]
    what = "a person interrupted the agent"
    yield RawFinding(kind="correction", about=("interrupted",), what=what, severity=0.6, occurrences=stops)


def _replies(run: Run) -> Iterator[Occurrence]:
    """What a person said once the agent had begun. A subagent's user is another agent."""
    begun = False
    for number, step in enumerate(run.steps, 1):
        begun |= step.role in ("assistant", "tool")
        is_markup = step.text.startswith("<") and not _INTERRUPTION.match(step.text)
        if begun and step.role == "user" and step.agent is None and not is_markup:
            yield Occurrence(run, number, step.text)


def _is_interruption(seen: Occurrence) -> bool:
    """Other than the notice that follows a refused call, which is already a block."""
    return bool(_INTERRUPTION.match(seen.text or "")) and not seen.run.steps[(seen.step or 0) - 2].block


def _rebuke(seen: Occurrence) -> str | None:
    opening, before = (seen.text or "")[:_OPENING].replace("\u2019", "'"), seen.run.steps[(seen.step or 0) - 2]
    was_asked = before.role == "assistant" and "?" in before.text[-_OPENING:]
    found = _REBUKE.search(opening) or (None if was_asked else _OTHER_CHOICE.match(opening))
    return found[0] if found else None


def _by_wording(said: Iterable[tuple[str, Occurrence]], what: str, severity: float) -> Iterator[RawFinding]:
    for wording, group in grouped((wording.lower(), seen) for wording, seen in said).items():
        yield RawFinding(
            kind="correction", about=(what, wording), what=what, quote=None, severity=severity, occurrences=group
        )
