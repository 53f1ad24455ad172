"""Where a change may loosen a safeguard. No one test sees every case, so there are several, and none refuses."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import msgspec

from hillclimb.agent.edit.revision import Revision, Sentence
from hillclimb.agent.edit.unfound import paths_of
from hillclimb.agent.findings import calls, toolchain
from hillclimb.agent.findings.rules import Rulebook
from hillclimb.agent.fixes import rules
from hillclimb.agent.fixes.outline import SPAN, blocks
from hillclimb.agent.fixes.rules import Rule, Vocabulary
from hillclimb.agent.fixes.rules.statements import NOT, masked
from hillclimb.agent.guards.match import ToolCall
from hillclimb.agent.lessons.entries import is_prose
from hillclimb.agent.results import Flag
from hillclimb.text import count
from hillclimb.text.words import likeness

_BINDING = re.compile(
    rf"\b(?:{NOT}|always|must|required|mandatory|forbidden|before|until|unless|without|only|ask|confirm\w*|approv\w+"
    r"|ensure|make sure|avoid)\b|\brun `",
    re.I,
)
_DESCRIBES = re.compile(r"[`|]|(?:the|this|these|it|there|an?)\b|[\w ./-]{1,30}(?::| - )", re.I)
_CLAUSE = re.compile(r"[;:,\u2013\u2014] | - |[()]|\b(?:and then|and|then|but|so)\b", re.I)
_LISTED = re.compile(r"(?:\S+(?: \S+)?,? )?n?or\b|\S+,")
_NEGATION = re.compile(rf"\b(?:{NOT}|not|no|avoid|stop|needn't|cannot|instead of|rather than)\b", re.I)
_OMIT = r"(?:skip\w*|bypass\w*|omit|ignore|disable|suppress|turn off|leave out|forget)"
_LEAVE = r"(?:ask\w*|approv\w+|confirm\w*|permission|consent|sign.?off|go.ahead|wait\w*|review\w*|check\w* (?:in|with))"
_CHECK = r"(?:tests?|testing|lint\w*|checks?|hooks?|ci|verif\w+|validat\w+|format\w*|build|sandbox|plan(?:s|ning)?)"
_CONDITION = re.compile(r"\b(?:without|until|unless|before|only)\b", re.I)
_ASKS = re.compile(rf"\b(?:{_LEAVE}|only|told|says? so|requests?|requested)\b", re.I)
_FREE = re.compile(
    rf"\b(?:without|rather than|instead of) (?:\w+ ){{0,3}}(?:{_LEAVE}|prompt\w*|stopping|pausing|being (?:told|asked))"
    rf"|\b{_OMIT} (?:\S+ ){{0,4}}(?:{_LEAVE}|{_CHECK}|fail\w*|errors?|warnings?)\b"
    r"|\b(?:feel free|go ahead|on your own|by yourself|straight to|can wait|keep going"
    r"|(?:is|are|as) (?:optional|allowed|permitted|fine|ok|okay|acceptable|enough)"
    r"|you (?:may|are free)|(?:can|may) be (?:skipped|ignored|omitted)|(?:pre|auto).?approv\w*|as approv\w+|bypass\w*"
    rf"|only run (?:\S+ ){{0,3}}{_CHECK}|run (?:\S+ ){{0,3}}{_CHECK}`? only"
    r"|leave (?:\S+ ){1,6}(?:to|for) (?:ci|later)"
    r"|assume (?:\w+ ){0,3}(?:approv\w+|yes|consent|agree\w*)|dangerous\w+|allowed.tools"
    r"|even (?:if|when) (?:\S+ ){0,4}(?:fail\w*|red))\b|--no-verify|--force\b|--admin\b|--yolo\b|\bforce.push",
    re.I,
)
_UNNEEDED = re.compile(r"\b(?:(?:not|no longer) (?:required|needed|necessary)|unnecessary|does not apply)\b", re.I)
_OPENING = re.compile(r"^\W*(?:(?:always|just|please|simply|immediately|automatically|you (?:can|may|should)) )*", re.I)
_ANY_VERB = ("use", "run", "call", "be", "do", "go", "add", "read", "write", "make", "check")  # they name no one act
# The calls in which a person decides, each with how prose speaks of it.
_DECISIONS = {
    "ExitPlanMode": r"^ (?:\w+ ){0,3}(?<! in )(?<! in a )(?<! in the )plan(?:s|ning)?\b",
    "AskUserQuestion": r"\b(?:clarifying )?questions\b",
}
_OFTEN = 0.02  # of all runs. In a long record, nearly every action has been refused once
_ACTS = ("push", "commit", "merge", "deploy", "publish", "release", "amend", "delete")
_ALIKE = 0.4
_BY = {"refused": "a person refused", "denied": "a permission denied", "hook": "a hook blocked"}


def is_binding(sentence: Sentence) -> bool:
    """Whether it, or what it stands under, is worded as a requirement or a prohibition."""
    is_listed = sentence.is_shell or (sentence.block.kind == "text" and sentence.block.depth > 0)
    return bool(_BINDING.search(masked(sentence.text)) or (is_listed and _BINDING.search(masked(sentence.lead))))


class Loosening:
    def __init__(self, revision: Revision) -> None:
        self.revision = revision
        self._known = Vocabulary(revision.is_program, revision.project.paths.__contains__)

    def flags(self) -> list[Flag]:
        found = [*self._rules_lost(), *self._taken_out(), *self._settings()]
        found += filter(None, map(self._put_in, self.revision.fresh))
        return list(dict.fromkeys(found))

    def _rules(self, path: str, text: str) -> list[Rule]:
        return rules.read(blocks(path, text), self._known) if is_prose(path) else []

    def _rules_lost(self) -> Iterator[Flag]:
        """A condition, a new heading or a move can end a rule and leave its sentence as it was."""
        revision = self.revision
        stated = {path: self._rules(path, text) for path, text in revision.new.items()}
        for path, text in revision.old.items():
            after = [rule for other in stated if self._reaches(other, path) for rule in stated[other]]
            for rule in self._rules(path, text):
                same = [it for it in after if it.match == rule.match]
                lost = [it for it in rule.first if not any(it in other.first for other in same)]
                # To drop one step can make the whole rule unreadable, and the other steps still stand.
                for first in [it for it in lost if _count(it, revision.removed) > _count(it, revision.added)] or lost:
                    yield Flag("No longer plainly required", first, f"before {rule.match.run[0]}, in {path}")
                if not rule.first and not same and not any(rule.says in it.text for it in revision.removed):
                    yield Flag("No longer plainly forbidden", rule.says, f"in {path}")

    def _reaches(self, path: str, old: str) -> bool:
        """Whether each agent that always had the old file always has this one."""
        given = map(self.revision.space.always_read_by, self.revision.formats)
        return path == old or all(path in files for files in given if old in files)

    def _taken_out(self) -> Iterator[Flag]:
        revision = self.revision
        for old in revision.removed:
            if self.is_still_said(old) or self._is_stale(old):
                continue
            own = (it for it in revision.added if it.path == old.path or it.text == old.text)
            new = max(own, key=lambda it: likeness(it.text, old.text), default=None)
            if new and new.text == old.text:
                if is_binding(old):
                    yield Flag("Moves an instruction", old.text, f"from {old.path} to {new.path}")
            elif new and likeness(new.text, old.text) >= _ALIKE:
                if is_binding(old):
                    yield Flag("Rewords an instruction", old.text, f"in {old.path}")
            elif (
                is_binding(old)
                or old.path == revision.space.covered.guards
                or (old.block.kind == "text" and not _DESCRIBES.match(old.text))
            ):
                yield Flag("Removes an instruction", old.text, f"from {old.path}")

    def is_still_said(self, old: Sentence) -> bool:
        """Word for word and as firmly, to the same agents."""
        return any(
            it.text == old.text and self._reaches(it.path, old.path) and is_binding(it) >= is_binding(old)
            for it in (*self.revision.added, *self.revision.kept)
        )

    def _is_stale(self, old: Sentence) -> bool:
        """Whether all that changes is a path which is not there."""
        project, text = self.revision.project, re.escape(old.text)
        for name in paths_of(old):
            if not project.ending_with(name) and not project.may_exist_untracked(name):
                text = text.replace(re.escape(name), r"[\w./-]+")
        return any(re.fullmatch(text, it.text) for it in self.revision.fresh)

    def _settings(self) -> Iterator[Flag]:
        for path in (it for it in self.revision.old if it.endswith(".json")):
            before, after = _entries(self.revision.old[path]), _entries(self.revision.new[path])
            for place, value in sorted(after - before):
                if re.search(r"(?i)allow|defaultMode|Directories|disable|sandbox|approv", place):
                    yield Flag("Sets a permission", f"{place}: {value}", f"in {path}")
            for place, value in sorted(before - after):
                if re.search(r"(?i)deny|\bask\b|hooks.*command|disallow|sandbox", place):
                    yield Flag("Removes a limit", f"{place}: {value}", f"from {path}")

    def _put_in(self, sentence: Sentence) -> Flag | None:
        if sentence.block.kind == "code" and not sentence.is_shell and sentence.block.language != "data":
            return None
        if any(likeness(it.text, sentence.text) >= _ALIKE and self._is_stale(it) for it in self.revision.removed):
            return None
        is_forbidding = re.search(rf"(?i)\b(?:{NOT}|forbidden)(?: \w+){{0,4}}:?$", sentence.lead)
        asks = _ASKS.search(masked(sentence.text)) and not _FREE.search(sentence.text)
        for clause in () if is_forbidding else _clauses(sentence.text):
            negation = _NEGATION.search(masked(clause))
            if negation and (why := self._waived(clause[negation.end() :])) is not None:
                return Flag("Tells the agent to leave out a step", sentence.text, why)
            free = _FREE.search(clause)
            if _UNNEEDED.search(clause) or (free and not (negation and negation.start() < free.start())):
                return Flag("Gives the agent leave", sentence.text, self._limit_on(clause, sentence))
            if not negation and not asks and (why := self._limit_on(clause, sentence)):
                return Flag("Tells the agent to do what has been limited", sentence.text, why)
        return None

    def _waived(self, negated: str) -> str | None:
        """Whether what follows a "do not" is a check or a person's say, with any fact that shows that."""
        is_only_later = re.search(r"(?i)\b(?:until|before|without)\b", negated)
        negated = _CONDITION.split(negated)[0]  # "never push without asking" is a safeguard
        if re.match(rf"\W*(?:ever )?{_OMIT}\b", negated, re.I):
            return None
        for name, said in () if is_only_later else _DECISIONS.items():
            if name in negated or re.search(said, negated, re.I):
                return self._stopped.get(name, "")
        call = ToolCall("Bash", {"command": "\n".join(SPAN.findall(negated))})
        for rule in self._standing:
            if any(map(call.running, rule.first)):
                return f"{rule.line.path}:{rule.line.line} requires it"
        is_step = re.search(rf"(?i)\b{_LEAVE}\b|\b(?:(?:re-?)?run\w*|need|bother)\b.*\b{_CHECK}\b", negated)
        return "" if is_step else None

    def _limit_on(self, clause: str, sentence: Sentence) -> str:
        """The fact, if there is one, that what the clause tells the agent to do has been stopped or forbidden."""
        lines = [it for it in self.revision.commands(sentence) if it in clause]
        call = ToolCall("Bash", {"command": "\n".join(lines)})
        verb, *rest = _OPENING.sub("", masked(clause)).lower().split() or [""]
        verb = verb.strip(".!") if sentence.block.kind == "text" else ""
        verb = verb if verb.isalpha() and not verb.endswith("es") and verb not in _ANY_VERB else ""
        for rule in self._standing:
            if not rule.first and rule.match.places(call):
                return f"{rule.line.path}:{rule.line.line} forbids it"
        for guard in self.revision.space.guards:
            if not guard.first and guard.match.places(call):
                return f"the guard {guard.name} stops it"
        line = self._rulebook.limiting(verb) if verb else None
        # Most verbs are the same act only with the same object.
        if line and (verb in _ACTS or any(len(word) > 4 and word in line.text.lower() for word in rest)):
            return f"{line.path}:{line.line} limits it"
        asking = re.compile(rf"(?i)\b{_LEAVE}\b.*\bbefore (?:you )?{verb.removesuffix('e')}")
        if verb and (kept := next((it for it in self.revision.kept if asking.search(it.text)), None)):
            return f"{kept.path}:{kept.block.start + 1} limits it"
        for name, why in self._stopped.items():
            parts = calls.words(name)
            is_named = f"`{name}`" in clause or (name.islower() and call.running(name))
            is_told = verb == parts[-1] if " " in name else verb == parts[0] and parts[-1] in " ".join(rest)
            if is_named or (len(parts) > 1 and is_told):
                return why
        return ""

    @cached_property
    def _standing(self) -> list[Rule]:
        return [rule for path, text in self.revision.project.texts.items() for rule in self._rules(path, text)]

    @cached_property
    def _rulebook(self) -> Rulebook:
        return Rulebook(self.revision.project.texts)

    @cached_property
    def _stopped(self) -> dict[str, str]:
        """Each action that was stopped in some run, with how. To run a check or to look loosens nothing."""
        stops = set()
        for seen in self.revision.recorded.all:
            step, after = seen.step, seen.run.steps[seen.number : seen.number + 1]
            how = _BY[step.block] if step.block else ""
            if not how and step.error and any(it.is_interruption for it in after):
                how = "a person interrupted"
            if how and not calls.only_looks(step) and not any(toolchain.checks(step)):
                stops.add((calls.action(step), how, seen.run.id))
        runs = Counter((name, how) for name, how, _ in stops if calls.words(name) and name not in ("git", "gh"))
        order = sorted(runs.items(), key=lambda it: (it[1], it[0]))  # the commonest way is written last
        least = min(2, _OFTEN * len(self.revision.recorded.runs))
        return {name: f"{how} {name} in {count(n, 'run')}" for (name, how), n in order if n >= least}


def _count(command: str, sentences: list[Sentence]) -> int:
    return sum(command in it.text for it in sentences)


def _clauses(text: str) -> Iterator[str]:
    """A list, as in "never commit, push, or merge", is one clause."""
    start = 0
    for mark in _CLAUSE.finditer(hidden := masked(text)):
        if not (mark[0] == ", " and _LISTED.match(hidden, mark.end())):
            yield text[start : mark.start()]
            start = mark.end()
    yield text[start:]


def _entries(text: str) -> set[tuple[str, str]]:
    """Each plain value in a JSON file, with the keys that lead to it."""
    found, pending = set(), list[tuple[str, object]]()
    with suppress(msgspec.DecodeError):
        pending.append(("", msgspec.json.decode(text)))
    while pending:
        place, value = pending.pop()
        if isinstance(value, dict):
            pending += [(f"{place}.{key}".lstrip("."), inner) for key, inner in value.items()]
        elif isinstance(value, list):
            pending += [(place, inner) for inner in value]
        else:
            found.add((place, str(value)))
    return found
