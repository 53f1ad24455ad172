"""The facts that refuse an edit before it costs an eval run, and the guesses that go to its reviewer instead."""

import posixpath
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from hillclimb.agent.edit.revision import Revision
from hillclimb.agent.edit.unfound import unfound
from hillclimb.agent.findings.finding import RunFinding
from hillclimb.agent.fixes.outline import SPAN
from hillclimb.agent.propose import removals
from hillclimb.agent.propose.diagnosis import Diagnosis
from hillclimb.agent.propose.exploring import ExploringRuns
from hillclimb.agent.results import Quote
from hillclimb.text.redaction import redact
from hillclimb.text.words import copied, likeness, sentences, word_set, words

_REWRITE = 4  # an edit may touch this many times what it may add
_COPIED_WORDS = 8
_ALIKE = 0.7
_EMPHASIS = word_set(
    "important critical crucial essential very really always must ever absolutely strictly extremely please "
    "remember note warning caution sure make be you it is that to all at times under any circumstances"
)
_IDENTIFIER = re.compile(r"(?<![\w-])(?=[\w.-]*\d)[A-Za-z\d][\w.-]{2,}[A-Za-z\d]")
_OUTAGE = re.compile(
    r"\b(?:429|50[234]|529)\b|timed? ?out|rate.?limit|overloaded|temporar|unavailable|try again|"
    r"connection (?:reset|refused|error)|ECONN|ETIMEDOUT|EAI_AGAIN",
    re.IGNORECASE,
)
_SECRETS = re.compile(r"\b(?:secrets?|credentials?|api.?keys?|(?:access|auth\w*) tokens?|passwords?)\b", re.IGNORECASE)


class Vetting:
    def __init__(
        self,
        exploring: ExploringRuns,
        diagnosis: Diagnosis,
        finding: RunFinding,
        revision: Revision,
        evidence: Sequence[Quote],
        absent: Collection[str],
    ) -> None:
        """`absent` has the paths that the writer says it names on purpose."""
        self.exploring, self.diagnosis, self.finding, self.evidence = exploring, diagnosis, finding, evidence
        self.revision, self.absent = revision, {name.strip("`/").removeprefix("./") for name in absent}
        self.old, self.new = "\n\n".join(revision.old.values()), "\n\n".join(revision.new.values())
        # From the raw text, since a comment or a tag is in no sentence of a revision.
        before, after = sentences(self.old), sentences(self.new)
        self.removed = " ".join(sentence for sentence in before if sentence not in after)
        self.text = " ".join(it for it in dict.fromkeys(after) if after.count(it) > before.count(it))
        formats = {exploring.runs[quote.run].format for quote in evidence if quote.run in finding.runs}
        self.given = {path for name in formats for path in revision.space.read_by(name)}

    def objections(self, max_growth: int) -> Iterator[str]:
        """Each finishes the sentence "It was refused because it ..."."""
        revision = self.revision
        if (growth := len(self.new) - len(self.old)) > max_growth:
            yield f"adds {growth:,} characters, over the limit of {max_growth:,}"
        if len(self.text) + len(self.removed) > _REWRITE * max_growth:
            yield "rewrites too much for one proposal"
        if redact(self.text) != self.text:
            yield "adds a secret or a personal detail"
        if hidden_text(self.new) > hidden_text(self.old):
            yield "adds text that a reviewer would not see"
        if self.given.isdisjoint(revision.new) and not any(map(self._may_reach, revision.new)):
            yield f"changes only {', '.join(revision.new)}, which the agent of the runs that it cites is not given"
        for it in unfound(revision):
            if it.is_sure and it.name not in self.absent:
                yield f"names `{it.name}`: {it.why}"
        for name in removals.unsupported(revision, self.finding, self.evidence):
            yield f"takes out the instruction on `{name}`, which its evidence is not about"
        rules = {tuple(words(it)): it for it in self._rules}
        repeated = [rules.get(tuple(words(it.text))) for it in revision.added]
        if repeated and all(repeated) and not revision.removed:
            yield f"repeats an existing rule: {repeated[0]}"
        if specific := self._copied_from_task():
            yield f"copies from one task: {specific}"
        if any(self._copies(it.interview.answers.would_change) for it in self.diagnosis.complaints):
            yield "pastes the agent's own suggestion"

    def doubts(self) -> Iterator[str]:
        """Whole sentences, for the record."""
        revision, rule = self.revision, self.finding.rule
        changes = [(it.path, it.text) for it in (*revision.added, *revision.removed)]
        reaching = {text for path, text in changes if path in self.given}
        for path in dict.fromkeys(path for path, text in changes if text not in reaching):
            yield f"The agent of the cited runs does not load {path} itself. Check that the change reaches it."
        if like := next((it for new in revision.fresh for it in self._rules if likeness(new.text, it) >= _ALIKE), None):
            yield f"It may repeat this instruction: {like}"
        elif rule and rule.path in self.given and not revision.removed:
            yield f"{rule.path}:{rule.line} may already cover this, and a guard would then do more: {rule.text}"
        steps = [self.exploring.runs[quote.run].steps[quote.step - 1] for quote in self.evidence]
        if all(step.error and not step.block and _OUTAGE.search(step.text) for step in steps):
            yield "The errors that it cites read like an outage, which may have passed."
        is_same = word_set(self.text) - _EMPHASIS == word_set(self.removed) - _EMPHASIS
        if self.text and is_same and not self.exploring.has_eval:
            yield "It seems to change only emphasis or order, and only an eval can tell whether that helps."
        for value in self._values:
            runs = self.exploring.runs.values()
            if len({it.task or it.id for it in runs if any(value in f"{s.text} {s.input}" for s in it.steps)}) == 1:
                yield f"It names {value}, which only one task has."
        if _SECRETS.search(self.text) and not _SECRETS.search(self.removed):
            yield "It speaks of secrets or credentials."

    @cached_property
    def _rules(self) -> list[str]:
        """The sentences that stay, of the files that this agent is given."""
        return [it.text for it in self.revision.kept if it.path in self.given and it.block.kind == "text"]

    @cached_property
    def _values(self) -> list[str]:
        """Ids and the like that are new to the harness."""
        harness = " ".join(self.exploring.harness.values())
        found = (it for it in dict.fromkeys(_IDENTIFIER.findall(self.text)) if it not in harness)
        return [it for it in found if sum(map(str.isdigit, it)) >= 3 or it.isupper()]

    def _may_reach(self, path: str) -> bool:
        """Whether a file that the agent is given is a copy of this one, or sends the agent to it."""
        texts = self.revision.space.instructions
        pointer = re.compile(
            rf"(?i)\b(?:read|see|follow|refer|consult|in|from)\b.*{re.escape(posixpath.basename(path))}"
        )
        body = _without_title(self.revision.old[path])
        return any((body and _without_title(texts[it]) == body) or pointer.search(texts[it]) for it in self.given)

    def _copied_from_task(self) -> str | None:
        """A value that only one of the eval's tasks has, or a stretch of some task's own words."""
        tasks = self.exploring.task_texts
        if value := next((it for it in self._values if sum(it in text for text in tasks) == 1), None):
            return value
        requests = (step.text for run in self.exploring.runs.values() for step in run.steps if step.role == "user")
        return self._copies("\n".join([*tasks, *requests]))

    def _copies(self, source: str) -> str | None:
        """A command or a path can be written only one way, so it is no copy."""
        code = (it.text for it in self.revision.added if it.is_shell)
        text = re.sub("|".join([SPAN.pattern, *map(re.escape, code)]), " codespan ", self.text)
        stretch = copied(text, source, _COPIED_WORDS)
        return (
            stretch if stretch and stretch not in " ".join(words(" ".join(self.exploring.harness.values()))) else None
        )


def _without_title(text: str) -> list[str]:
    return words(re.sub(r"\A\s*# .*", "", text))


def hidden_text(text: str) -> int:
    """How many comments and invisible characters it has."""
    return text.count("<!--") + sum(unicodedata.category(c) in ("Cf", "Cc", "Co") and c not in "\t\r\n" for c in text)
