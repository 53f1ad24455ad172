"""Reasons to refuse an edit before it costs an eval run or a reviewer's minute."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from hillclimb.agent.findings.finding import RunFinding
from hillclimb.agent.propose.diagnosis import Diagnosis
from hillclimb.agent.propose.exploring import ExploringRuns
from hillclimb.agent.results import Quote
from hillclimb.agent.runs import transcript
from hillclimb.text.redaction import redact
from hillclimb.text.words import copied, likeness, sentences, word_set, words

_REWRITE = 4  # an edit may touch this many times what it may add
_COPIED_WORDS = 8
_EMPHASIS = word_set(
    "important critical crucial essential very really always must never ever absolutely strictly extremely please "
    "remember note warning caution sure make be do not you it is that to all at times under any circumstances"
)
_NEGATIONS = {"never", "not", "no", "t", "without", "avoid"}
_IDENTIFIER = re.compile(r"(?<![\w-])(?=[\w.-]*\d)[A-Za-z\d][\w.-]{2,}[A-Za-z\d]")
_OUTAGE = re.compile(
    r"\b(?:429|50[234]|529)\b|timed? ?out|rate.?limit|overloaded|temporar|unavailable|try again|"
    r"connection (?:reset|refused|error)|ECONN|ETIMEDOUT|EAI_AGAIN",
    re.IGNORECASE,
)
_COPING = re.compile(r"\b(?:retry|retries|try again|back ?off|wait|tell|report|say so)\b", re.IGNORECASE)


class Vetting:
    def __init__(
        self,
        exploring: ExploringRuns,
        diagnosis: Diagnosis,
        finding: RunFinding,
        changed: Mapping[str, str],
        evidence: Sequence[Quote],
    ) -> None:
        self.exploring, self.diagnosis, self.finding, self.evidence = exploring, diagnosis, finding, evidence
        self.old, self.new = "\n\n".join(exploring.harness[path] for path in changed), "\n\n".join(changed.values())
        before, after = (
            sentences("\n\n".join(exploring.harness.values())),
            sentences("\n\n".join({**exploring.harness, **changed}.values())),
        )
        self.kept = [sentence for sentence in before if sentence in after]
        self.kept += sentences("\n\n".join(exploring.imported))
        self.removed = [sentence for sentence in before if sentence not in after]
        self.added = [s for s in dict.fromkeys(after) if after.count(s) > before.count(s)]

    @cached_property
    def text(self) -> str:
        return " ".join(self.added)

    def objections(self, max_growth: int) -> Iterator[str]:
        """Each finishes the sentence "It was refused because it ..."."""
        if (growth := len(self.new) - len(self.old)) > max_growth:
            yield f"adds {growth:,} characters, over the limit of {max_growth:,}"
        if len(self.text) + len(" ".join(self.removed)) > _REWRITE * max_growth:
            yield "rewrites too much for one proposal"
        if redact(self.text) != self.text:
            yield "adds a secret or a personal detail"
        if hidden_text(self.new) > hidden_text(self.old):
            yield "adds text that a reviewer would not see"
        if rule := self._repeated():
            yield f"repeats an existing rule: {rule}"
        if self.finding.rule and self.added and not self.removed:
            yield f"adds to a rule that {self.finding.rule.path} already has, which the tool should enforce instead"
        if specific := self._task_specific():
            yield f"copies from one task: {specific}"
        if any(copied(self.text, it.interview.answers.would_change, _COPIED_WORDS) for it in self.diagnosis.complaints):
            yield "pastes the agent's own suggestion"
        if self._enshrines_outage():
            yield "turns a temporary outage into a permanent rule"
        if self._is_only_emphasis() and not self.exploring.has_eval:
            yield "only adds emphasis, which cannot be tested without an eval"

    def _repeated(self) -> str | None:
        for sentence in self.added:
            ours = word_set(sentence)
            for rule in self.kept if len(ours) >= 3 else ():
                if likeness(sentence, rule) >= 0.7 or (len(ours) >= 5 and ours - _EMPHASIS <= word_set(rule)):
                    return rule
        return None

    def _task_specific(self) -> str | None:
        """A value that only one task has, or a stretch of some task's own words."""
        harness, sources = " ".join(self.exploring.harness.values()), list(self.exploring.task_texts)
        runs = list(self.exploring.runs.values())
        for value in _IDENTIFIER.findall(self.text):
            is_odd = sum(map(str.isdigit, value)) >= 3 or value.isupper()
            if is_odd and value not in harness:
                tasks = {run.task or run.id for run in runs if any(value in f"{s.text} {s.input}" for s in run.steps)}
                if len(tasks) == 1 or sum(value in text for text in sources) == 1:
                    return str(value)
        sources += [step.text for run in runs for step in run.steps if step.role == "user"]
        stretch = copied(self.text, "\n".join(sources), _COPIED_WORDS)
        return stretch if stretch and stretch not in " ".join(words(harness)) else None

    def _enshrines_outage(self) -> bool:
        """Coping with outages is a fair lesson; avoiding a tool because it was down is not."""
        steps = [self.exploring.runs[quote.run].steps[quote.step - 1] for quote in self.evidence]
        results = [transcript.words_of(step) for step in steps if step.tool]
        return bool(results) and all(map(_OUTAGE.search, results)) and not _COPING.search(self.text)

    def _is_only_emphasis(self) -> bool:
        added, removed = word_set(self.text), word_set(" ".join(self.removed))
        flipped = bool(removed) and bool(added & _NEGATIONS) != bool(removed & _NEGATIONS)
        return bool(self.added) and not flipped and added - _EMPHASIS == removed - _EMPHASIS


def hidden_text(text: str) -> int:
    """How many comments and invisible characters it has."""
    return text.count("<!--") + sum(unicodedata.category(c) in ("Cf", "Cc", "Co") and c not in "\t\r\n" for c in text)
