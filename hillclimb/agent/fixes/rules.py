"""Read the rules that instructions state plainly enough to check. What is conditional or unclear is left alone."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from hillclimb.agent.findings.finding import HarnessLine
from hillclimb.agent.fixes.outline import SHELLS, SPAN, Block, plain, sentences
from hillclimb.agent.guards.match import SUBCOMMAND, Match, fits
from hillclimb.text import shell

EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")

_EVENTS = {"commit": "git commit", "push": "git push", "pr": "gh pr create", "pull": "gh pr create"}
_FILLER = r"(?:(?:every|each|any|an?|the|you|your|git|mak\w+|creat\w+|open\w*|submit\w*|rais\w+|run\w*|do\w*) )*"
_EVENT = r"(?P<event>commit(?:s|ting)?\b|push(?:es|ing)?\b|PRs?\b|pull requests?\b|`[^`]+`)"
_NOT = r"(?:never|do not|don't|must not|mustn't|should not|shouldn't)"
_BEFORE = re.compile(rf"\b(?:before|prior to) {_FILLER}{_EVENT}", re.I)
_NOT_WITHOUT = re.compile(rf"\b{_NOT} {_FILLER}{_EVENT}[\w ]{{0,20}}? (?:without|until|unless)\b", re.I)
_CHECKLIST = re.compile(r"\bpre-(?P<event>commit|push|PR) (?:check\w*|steps|requirements|verification)", re.I)
_DEMANDS = re.compile(r"\b(?:run|running|execute|must|always|ensure|make sure|verify|required|pass\w*)\b", re.I)
# It describes what a tool does, offers a choice, or holds only sometimes.
_NO_DEMAND = re.compile(
    r"\b(?:if|when|whenever|unless|only|optional\w*|consider|may|might|can|could|recommended|prefer\w*|ideally|either"
    r"|needed|applicable|relevant|runs|automatically|hooks?|husky|never|not|no need|don't|skip|e\.g)\b",
    re.I,
)
_NAMES = r"(?P<names>`[^`]+`(?:(?:,? (?:or|and|nor) |, ?| ?/ ?)`[^`]+`)*)"
_NEVER = re.compile(
    rf"\b(?:{_NOT}(?: ever)?(?: (?:run|use|call|invoke|execute|pass))?|avoid (?:running|using))"
    rf" (?:the )?(?P<bare>(?:bare|plain|raw) )?{_NAMES}",
    re.I,
)
_INSTEAD = re.compile(
    r"\b(?:use|run) (?P<good>`[^`]+`|[\w-]+)[^`.]{0,40}?[ (](?:not|never|instead of|rather than) (?:use )?"
    r"(?P<bare>(?:bare|plain|raw) )?"
    r"(?P<names>(?:`[^`]+`|[\w-]+)(?:(?:,? (?:or|and|nor) |, ?| ?/ ?)(?:`[^`]+`|[\w-]+))*)",
    re.I,
)
_NO_EDITS = re.compile(
    rf"\b{_NOT} (?:manually |directly |hand-)?(?:edit|modify|change|touch) (?:\w+ ){{0,4}}?{_NAMES}", re.I
)
_PHRASES = {
    re.compile(rf"\b{_NOT} force[- ]push\b", re.I): ("git push --force",),
    re.compile(rf"\b{_NOT} push (?:directly )?to (?:the )?`?(main|master)`?(?: branch)?", re.I): ("git push * {}",),
}
_FORBIDDING = re.compile(rf"(?:you )?(?:{_NOT}|forbidden(?: commands)?)(?: run| use)?:?$", re.I)
# After a prohibition: its end, a reason, or leave that only a person can give. Anything else may narrow it.
_NO_LIMIT = re.compile(
    r"(?: (?:flag|command|option|directly|yourself|manually|by hand|here|ever|at all|in this (?:repo\w*|project)))*"
    r"(?: ?(?:$|[.!;:(\u2013\u2014)]|-+ |, (?:use|it|they|which|as|since|always|run)\b)| (?:because|since|as)\b"
    r"|,? (?:without|unless)\b.{0,40}(?:ask|permission|approv|confirm|told|request|instruct))",
    re.I,
)
_LIMITED = re.compile(r"\b(?:if|when|while|unless|for|in|on|inside|during|after|prefer)\b", re.I)


class Rule(NamedTuple):
    line: HarnessLine
    match: Match
    commands: tuple[str, ...] = ()  # that must come first, as they are written
    first: tuple[str, ...] = ()  # and as they are recognised
    says: str = ""  # a prohibition's own sentence

    @property
    def name(self) -> str:
        return ", ".join(f"`{it.removeprefix('* ')}`" for it in self.match.run or self.match.path)


class Vocabulary(NamedTuple):
    """Facts that tell a command or a path from any other name in backticks."""

    is_program: Callable[[str], bool]
    is_path: Callable[[str], bool]


def read(blocks: Sequence[Block], known: Vocabulary) -> list[Rule]:
    """The rules of one file. All that it asks for before one command is one rule."""
    demands: dict[Match, Rule] = {}
    bans: dict[Match, Rule] = {}
    for place, block in enumerate(blocks):
        if block.kind == "code":
            continue
        parts = [plain(sentence) for sentence in sentences(block.text)]
        for number, sentence in enumerate(parts):
            under = _under(blocks, place) if number == len(parts) - 1 else []
            line = block.cited(_line_of(block, number))
            for rule in _demands(sentence, line, block, under, known):
                old = demands.setdefault(rule.match, rule)
                asked = dict(zip((*old.first, *rule.first), (*old.commands, *rule.commands), strict=True))
                demands[rule.match] = old._replace(first=tuple(asked), commands=tuple(asked.values()))
            for rule in _bans(sentence, line, known):
                bans.setdefault(rule.match, rule)
            for item in under if (lead := _FORBIDDING.fullmatch(sentence)) else ():
                first = plain(sentences(item.text)[0]) if item.kind == "text" and item.text else ""
                for rule in _bans(f"{lead[0].rstrip(':')} {first}", item.cited(), known) if lead else ():
                    bans.setdefault(rule.match, rule)
    return [*demands.values(), *bans.values()]


def _line_of(block: Block, sentence: int) -> int:
    return min("".join(sentences(block.text)[:sentence]).count("\n"), block.text.count("\n"))


def _under(blocks: Sequence[Block], place: int) -> list[Block]:
    """The list or the code that a heading or a paragraph introduces."""
    lead, found = blocks[place], list[Block]()
    for block in blocks[place + 1 : place + 40]:
        if block.depth > lead.depth or (block.kind == "code" and block.depth == lead.depth and not found):
            found.append(block)
        elif found or block.kind == "heading" or lead.kind != "heading":
            break
        elif SPAN.search(block.text) or _BEFORE.search(plain(block.text)):  # it speaks for itself
            return [block] if not _BEFORE.search(plain(block.text)) else []
    return found


def _demands(
    sentence: str, line: HarnessLine, block: Block, under: Sequence[Block], known: Vocabulary
) -> Iterator[Rule]:
    if not (trigger := _NOT_WITHOUT.search(sentence) or _BEFORE.search(sentence) or _CHECKLIST.search(sentence)):
        return
    event = trigger["event"]
    if event.startswith("`"):
        call = next(iter(_commands(event.strip("`"), known)), ("", ""))[0]
    else:
        call = next(command for word, command in _EVENTS.items() if event.lower().startswith(word))
    # The trigger's own alternatives, as in "before committing or pushing", are no choice of commands.
    rest = sentence[: trigger.start()] + re.sub(r"^[\w ]{0,20}? or \w+", "", sentence[trigger.end() :])
    if (
        not call
        or _is_unsure(rest)
        or re.match(r" (?:changes to|to|that|which|with|in|on|for)\b", sentence[trigger.end() :])
    ):
        return
    asked = _in_prose(rest, known) if _DEMANDS.search(rest) or rest.startswith(":") else []
    if not asked and (block.kind == "heading" or sentence.endswith(":") or _DEMANDS.search(rest) or not rest.strip()):
        asked = [it for item in _unconditional(under) for it in _in_block(item, known)]
    if wanted := {first: written for first, written in asked if first != call and not first.startswith("git ")}:
        yield Rule(line, Match(run=(call,)), tuple(wanted.values()), tuple(wanted))


def _unconditional(under: Sequence[Block]) -> Iterator[Block]:
    """Without what hangs from an item such as "If the schema changed:"."""
    doubted = None
    for block in under:
        if doubted is not None and (block.depth > doubted or (block.depth == doubted and block.kind == "code")):
            continue
        doubted = block.depth if block.kind == "text" and _is_unsure(plain(block.text)) else None
        if doubted is None:
            yield block


def _is_unsure(text: str) -> bool:
    # What follows a dash or a colon after the command is a comment on it, unless it sets a condition.
    return bool(_NO_DEMAND.search(SPAN.sub("_", text)) or re.search(r"`[^`]{0,12}\bor\b[^`]{0,12}`", _between(text)))


def _between(text: str) -> str:
    return SPAN.sub("`_`", text)


def _in_block(block: Block, known: Vocabulary) -> list[tuple[str, str]]:
    if block.kind == "text":
        return _in_prose(plain(sentences(block.text)[0]), known) if block.text else []
    found, is_doubted = [], False
    for line in block.text.replace("\\\n", " ").split("\n") if block.language in SHELLS else ():
        code, _, comment = f" {line}".partition(" #")
        doubts = bool(re.search(r"\b(?:if|when|only|optional\w*|or|alternative\w*)\b", comment, re.I))
        if not code.strip():  # a comment on its own line speaks of what follows, up to a blank line
            is_doubted = doubts
        elif not (doubts or is_doubted):
            found += _commands(code.strip().removeprefix("$ "), known, is_code=bool(block.language))
    return found


def _in_prose(text: str, known: Vocabulary) -> list[tuple[str, str]]:
    is_told = re.search(r"\brun(?:ning)?\b", text, re.I) is not None
    return [it for span in SPAN.findall(text) for it in _commands(span, known, is_code=is_told and " " in span)]


def _commands(line: str, known: Vocabulary, *, is_code: bool = False) -> list[tuple[str, str]]:
    """Each as it is recognised, and as it is written. Options and files are left out of the first, to be lenient."""
    found = []
    commands = [] if re.search(r"[<>{}]|\|\||\.\.\.(?<!/\.\.\.)", line) else shell.commands(line)
    for place, command in enumerate(commands):
        program, *rest = command.own
        if command.program in ("cd", "echo") or command.is_inner or (place and commands[place - 1].is_piped):
            continue
        if not re.fullmatch(r"(?:\./)?[a-z][\w./+-]*", program):
            continue
        if not (is_code or known.is_program(command.words[0]) or known.is_program(program)):
            continue
        words = [program]
        for word in rest:
            is_script = len(words) == 1 and re.search(r"\.(?:py|sh|[cm]?[jt]s|rb)$", word) and "test" not in program
            if not (is_script or (SUBCOMMAND.fullmatch(word) and not known.is_path(word)) or _is_task(words)):
                break
            words.append(word)
        found.append(
            (
                " ".join(words),
                " ".join(it if re.fullmatch(r"[^\s'\"]+", it) else shlex.quote(it) for it in command.words),
            )
        )
    return [it for it in found if not re.search("['\"]", it[0])]


def _is_task(before: Sequence[str]) -> bool:
    """Whether the next word names a task, though a folder may have that name too, as in `npm test`."""
    return before[-1] in ("run", "npm", "pnpm", "yarn", "bun", "make", "just", "go", "cargo", "mise")


def _bans(sentence: str, line: HarnessLine, known: Vocabulary) -> Iterator[Rule]:
    def holds_always(found: re.Match[str]) -> bool:
        return bool(_NO_LIMIT.match(sentence, found.end())) and not _LIMITED.search(sentence[: found.start()])

    for pattern, commands in _PHRASES.items():
        if (found := pattern.search(sentence)) and holds_always(found):
            yield Rule(line, Match(run=tuple(it.format(*found.groups()) for it in commands)), says=sentence)
    if (found := _NO_EDITS.search(sentence)) and holds_always(found):
        names = (name.removeprefix("./").rstrip("/*") for name in SPAN.findall(found["names"]))
        if paths := tuple(filter(known.is_path, names)):
            yield Rule(line, Match(tool=EDITORS, path=paths), says=sentence)
    for found in (*_NEVER.finditer(sentence), *_INSTEAD.finditer(sentence)):
        names_found = re.findall(r"`([^`]+)`|\b(?!(?:or|and|nor)\b)([\w-]+)", found["names"])
        banned = tuple(filter(None, (_banned(quoted or word, known) for quoted, word in names_found)))
        good = found.groupdict().get("good", "").strip("`")
        if banned and holds_always(found) and (not good or _commands(good, known)):
            others = [
                it for span in SPAN.findall(sentence) if span not in found["names"] for it in shell.commands(span)
            ]
            is_wrapped = any(len(it.starts) > 1 and fits(it, name) for it in others for name in banned)
            is_bare = bool(found["bare"]) or is_wrapped or sentence.startswith(" directly", found.end())
            # "Use `pytest -x`, not `pytest`" forbids only the form without the option.
            allowed = [it for it in others if any(fits(it, name, bare=is_bare) for name in banned)]
            match = Match(run=banned, bare=is_bare, unless=tuple(shlex.join(it.words) for it in allowed))
            yield Rule(line, match, says=sentence)


def _banned(name: str, known: Vocabulary) -> str | None:
    if re.fullmatch(r"--[a-z][\w-]+", name):
        return f"* {name}"
    commands = shell.commands(name) if re.fullmatch(r"[\w ./:=@*+-]+", name) else ()
    return " ".join(name.split()) if len(commands) == 1 and known.is_program(commands[0].words[0]) else None
