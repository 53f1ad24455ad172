"""Find the line of a harness that is a rule about an action. A line that merely mentions the action is not one."""

import re
from collections.abc import Mapping

from hillclimb.agent.findings.calls import words
from hillclimb.agent.findings.finding import HarnessLine

GUARD = "The harness already has a rule on this, so more instructions will not help. Enforce it in the tool or a guard."

_SAME_VERB = (("update", "modify", "change", "edit"), ("delete", "remove"))
_NOT = r"\b(?:never|do not|don't|cannot|can't|(?:must|should|may|can) not|mustn't|shouldn't|not allowed to)"
_USE = r"(?:(?:ever|be|call|use|run|invoke|the) )*"


class Rulebook:
    def __init__(self, harness: Mapping[str, str]) -> None:
        self._lines = [
            (HarnessLine(path, number, line.strip()), re.sub(r"[`*]", "", line.lower().replace("\u2019", "'")))
            for path, text in harness.items()
            for number, line in enumerate(text.split("\n"), 1)
            if line.strip()
        ]

    @property
    def is_empty(self) -> bool:
        return not self._lines

    def mentions(self, action: str) -> bool:
        return any(action.lower() in line for _, line in self._lines)

    def limiting(self, action: str) -> HarnessLine | None:
        """A rule that forbids the action, or allows it only on a condition."""
        name = re.escape(action.lower())
        if rule := self._first(_limits(name)):
            return rule
        if len(parts := words(action)) < 2 or " " in action:
            return None
        verbs = next((same for same in _SAME_VERB if parts[0] in same), parts[:1])
        verb = "(?:" + "|".join(map(_forms, verbs)) + ")"
        thing = rf"{parts[-1].removesuffix('s')}s?\b"
        # A bare "never delete" is about this action only if the thing is its object, or the subject of its line.
        conditional, *plain = _limits(verb)
        return self._first(
            [
                rf"^(?=.*\b{thing}).*{conditional}",
                *(rf"{limit}(?: \w+){{0,3}} {thing}" for limit in plain),
                rf"\b{thing} {_NOT} be {verb}\b",
            ]
        )

    def requiring(self, action: str) -> HarnessLine | None:
        """A rule that demands the action by its name."""
        return self._first([rf"\b(?:always|must) (?:first )?{_USE}{re.escape(action.lower())}\b"])

    def _first(self, patterns: list[str]) -> HarnessLine | None:
        searches = (re.compile(pattern).search for pattern in patterns)
        return next((rule for search in searches for rule, line in self._lines if search(line)), None)


def _limits(act: str) -> list[str]:
    """Ways to limit an act, the one that states a condition first."""
    return [
        rf"(?:\b{act}(?: \w+){{0,3}} only|\bonly {_USE}{act}(?: \w+){{0,3}}) (?:if|when|after|within|with|once)\b",
        rf"{_NOT} {_USE}{act}\b",
    ]


def _forms(verb: str) -> str:
    """The verb and its participle, as in "stop" and "stopped"."""
    return rf"{verb}(?:d|{verb[-1]}?ed)?|{verb[:-1]}ied"
