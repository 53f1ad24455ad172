"""Requests that the agent keeps turning down without trying, which points at a missing tool or instruction."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from hillclimb.agent.findings.calls import calls
from hillclimb.agent.findings.finding import Occurrence, RawFinding, grouped
from hillclimb.agent.runs.run import Run

_OPENING = 160
_CANNOT = re.compile(
    r"\bI(?: can't| cannot|(?:'m| am) (?:unable|not able) to| don't have (?:a|the) \w+ to)"
    r"|(?:n't|not) (?:something I can|(?:currently )?supported)"
    r"|\bthere(?:'s| is) no (?:\w+ ){0,3}(?:option|way|feature)",
    re.IGNORECASE,
)
_FILLER = re.compile(
    "the|and|for|you|your|can|are|not|but|any|all|this|that|with|have|there|about|what|how|would|could|like|please"
    "|help|need|want|know|from|provide|information|sorry|some|way|now"
)


def detect(runs: Sequence[Run]) -> Iterator[RawFinding]:
    declines = [decline for run in runs if (decline := _decline(run))]
    spread = Counter(topic for shared, _ in declines for topic in shared)
    by_topic = grouped((max(sorted(shared), key=spread.__getitem__), seen) for shared, seen in declines)
    for topic, occurrences in by_topic.items():
        if len(occurrences) > 1:  # once may well be the right answer
            what = "the agent tried no tool and turned down a request about"
            about = ("declined", topic)
            yield RawFinding(kind="block", about=about, what=what, quote=topic, severity=0.3, occurrences=occurrences)


def _decline(run: Run) -> tuple[set[str], Occurrence] | None:
    """The first refusal, and the words that it shares with the request."""
    if run.outcome == "pass" or any(calls(run)):
        return None
    request = ""
    for number, step in enumerate(run.steps, 1):
        if step.role == "user":
            request = step.text
        elif step.role == "assistant" and _CANNOT.search(reply := step.text[:_OPENING].replace("\u2019", "'")):
            shared = topics(request) & topics(reply)
            return (shared, Occurrence(run, number)) if shared else None
    return None


def topics(text: str) -> set[str]:
    return {word for word in re.findall(r"[a-z]{3,}", text.lower()) if not _FILLER.fullmatch(word)}
