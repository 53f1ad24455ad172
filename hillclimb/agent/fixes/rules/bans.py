"""Rules of the forms "never run this", "use this, not that" and "never edit this"."""

import re
import shlex
from collections.abc import Iterator, Sequence

from hillclimb.agent.fixes.outline import SPAN, Block
from hillclimb.agent.fixes.rules.rule import Rule, Vocabulary
from hillclimb.agent.fixes.rules.statements import (
    LEAVE,
    NOT,
    Statement,
    code_lines,
    has_own_language,
    is_conditional,
    masked,
    opening,
    sets_scope,
    without_always,
)
from hillclimb.agent.guards.match import Match, fits
from hillclimb.text import shell
from hillclimb.text.shell import Command

_EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
# Shell words that are more often those of the project's own language.
_KEYWORD = re.compile(
    r"(?:for|while|if|case|echo|printf|export|eval|exec|set|test|time|type|sleep|exit|env|open|let|local|true|false)\b"
)

_AND = r"(?:,? (?:or|and|nor) |, ?| ?/ ?)"
_SPANS = rf"`[^`]+`(?:{_AND}`[^`]+`)*"
_NAME = r"(?:`[^`]+`|(?!(?:or|and|nor|use)\b)[\w-]+)"
_BARE = r"(?P<bare>(?:bare|plain|raw) )?"
_RUN = r"(?:run(?:ning)?|us(?:e|ing)|call|invoke|execute|pass)"
_COMMANDS = [
    re.compile(it, re.I)
    for it in (
        rf"\b(?:{NOT}(?: ever)?(?: {_RUN})?|avoid (?:running|using)|forbidden(?=:)):? (?:the )?{_BARE}"
        rf"(?P<names>{_SPANS})(?: (?:flag )?(?:with|on) `(?P<of>[^`]+)`)?",
        rf"\b{NOT} (?:use|run) {_BARE}(?P<names>[\w-]+(?:{_AND}(?!(?:use|always)\b)[\w-]+)*)",
        rf"\b{NOT} (?:(?:skip|bypass) [\w -]{{0,20}}hooks?|commit) (?:with |using |via |\()(?P<names>`--no-verify`)",
        rf"\b(?:use|run) (?P<good>{_NAME})(?: (?:only|exclusively))?"
        r"(?: (?:for|as) (?:all [\w ]{1,30}|everything|[\w ]{0,12}(?:package|dependenc)[\w ]{1,20}))?"
        r"(?:,? | \(| ?[-\u2013\u2014] ?)(?:not|never|instead of|rather than) "
        rf"{_BARE}(?P<names>{_NAME}(?:{_AND}{_NAME})*)",
    )
]
_BRANCH = r"`?(?:main|master)`?"
_PUSH = re.compile(
    rf"\b{NOT} (?:commit or )?(?:directly )?(?P<force>force[- ])?push(?: directly)?"
    rf"(?: to (?:the )?(?P<names>{_BRANCH}(?:{_AND}{_BRANCH})?)(?: branch)?)?",
    re.I,
)
_EDIT = rf"\b{NOT} (?:manually |directly |hand[- ])?(?:edit|modify|change|touch)"
_PATHS = [
    re.compile(it, re.I)
    for it in (
        rf"{_EDIT} (?:(?:the|any|anything|generated|files?|in|under|inside) )*(?P<names>{_SPANS})",
        rf"^(?P<names>{_SPANS}) (?:is|are) (?:auto-?)?generated[^.;]*?[-;:,\u2013\u2014] ?(?:so )?"
        rf"{_EDIT}(?: it| them)?",
    )
]
_FORBIDDING = re.compile(
    rf"(?:\w+: )?(?:you )?(?:{NOT}(?: {_RUN}| do)?|forbidden|prohibited|banned|commands to (?:avoid|never run))"
    rf"(?: (?:any|of|these|the|following|git|shell|commands?|operations|directly))*(?: \(?{LEAVE}\)?)?:?",
    re.I,
)
# An order has no subject but the agent. "The tests never call `curl`" describes.
_ORDER = re.compile(r"(?:^|[^\w `]|\b(?:you|we|claude|agents?|please|and|but|so))(?: (?:must|should))? ?$", re.I)
# After a prohibition: its end, a reason, or what to do instead. Anything else may narrow it.
_WHOLE = re.compile(
    r"(?: (?:flags?|commands?|options?|files?|folder|directory|directly|yourself|manually|by hand|here|ever|at all"
    r"|anywhere|under any circumstances|[io]n this (?:repo\w*|project)|when committing))*"
    r"(?: (?:to|or) (?:skip|bypass) [\w -]{0,25}?(?:hooks?|checks?))?"
    r"(?: ?(?:$|[.!;:()\u2013\u2014]|-+ )|, (?:use|it|they|which|as|always|run|ever)\b|,? (?:~|because|since|even))",
    re.I,
)
_LIMIT = re.compile(
    r"\b(?:unless|except|without|but|only (?:if|when|for|in))\b"
    r"|(?:^|[(\u2013\u2014-] ?)(?:if|when|while|during|in|on|for|at least)\b",
    re.I,
)
_WRONG = re.compile(rf"\b(?:{NOT}|wrong|bad|incorrect|avoid|forbidden)\b|[\u274c\u2717\U0001f6ab]", re.I)


def bans(said: Sequence[Statement], blocks: Sequence[Block], known: Vocabulary) -> list[Rule]:
    found: dict[Match, Rule] = {}
    shown = list(_shown(blocks))
    for statement in said:
        if statement.block.kind == "code" or statement.block.text.startswith("|"):
            continue  # a column's meaning is not in its row
        for it in (statement, *_listed(statement)):
            if not (sets_scope(it.text, known) or has_own_language(it.text)):
                for match in (*_pushes(it.text), *_edits(it.text, known), *_commands(it, shown, known)):
                    found.setdefault(match, Rule(it.line, match, says=it.text))
    return list(found.values())


def _listed(lead: Statement) -> Iterator[Statement]:
    """The items under "Never run:", each as a sentence of its own."""
    if not _FORBIDDING.fullmatch(lead.text):
        return
    for place, item in enumerate(lead.under):
        if not item.depth and (place or is_conditional(item.text[:200])):
            return
        if item.depth == lead.block.depth + 1 and (text := opening([item])):
            yield Statement(f"Never {text[0].lower()}{text[1:]}", item.cited(), item, ())


def _holds_always(found: re.Match[str]) -> bool:
    before = masked(found.string)[: found.start()]
    after = re.sub(LEAVE, "~", masked(found.string)[found.end() :], flags=re.I)
    clause = re.split(r"[;:\u2013\u2014]| - ", without_always(before))[-1]
    is_order = _ORDER.search(re.sub(r"(?i)\b(?:always|only) $", "", before))
    is_narrowed = is_conditional(before) or re.search(r"\b(?:for(?! all)|in|on)\b", clause) or _LIMIT.search(after)
    return bool(is_order and _WHOLE.match(after) and not is_narrowed)


def _pushes(text: str) -> Iterator[Match]:
    for found in filter(_holds_always, _PUSH.finditer(text)):
        push = "git push --force" if found["force"] else "git push"
        if branches := re.findall("main|master", (found["names"] or "").lower()):
            yield Match(run=tuple(f"{push} * {source}{it}" for it in branches for source in ("", "*:")))
        elif found["force"]:
            yield Match(run=(push,))


def _edits(text: str, known: Vocabulary) -> Iterator[Match]:
    for found in filter(_holds_always, (it for pattern in _PATHS for it in pattern.finditer(text))):
        names = (name.removeprefix("./").rstrip("/*") for name in SPAN.findall(found["names"]))
        if paths := tuple(filter(known.is_path, names)):
            yield Match(tool=_EDITORS, path=paths)


def _commands(statement: Statement, shown: Sequence[tuple[Block, Command]], known: Vocabulary) -> Iterator[Match]:
    text = statement.text
    for found in filter(_holds_always, (it for pattern in _COMMANDS for it in pattern.finditer(text))):
        good = found.groupdict().get("good", "").strip("`")
        if not (banned := _banned(found, known)) or (good and not _is_command(good, known) and "/" not in good):
            continue
        # With `uv run pytest` in the file, "never run `pytest`" is about the bare command.
        is_bare = bool(found.groupdict().get("bare")) or text.startswith(" directly", found.end())
        is_bare |= any(fits(it, name) and not fits(it, name, bare=True) for _, it in shown for name in banned)
        # A longer form that the file gives as the way to work is an exception: "use `pytest -x`, not `pytest`".
        given = (it for block, it in shown if block.kind == "code" or block == statement.block)
        others = (it for it in given if " ".join(it.words) not in banned)
        allowed = (shlex.join(it.words) for it in others if any(fits(it, name, bare=is_bare) for name in banned))
        yield Match(run=banned, bare=is_bare, unless=tuple(dict.fromkeys(allowed)))


def _banned(found: re.Match[str], known: Vocabulary) -> tuple[str, ...]:
    banned: list[str] = []
    owner = found.groupdict().get("of") or ""
    names = [" ".join(it.strip("`").split()) for it in re.findall(rf"(?<![\w-]){_NAME}", found["names"])]
    if "`" not in found["names"] and not any(map(known.is_program, names[-1:])):
        return ()  # ordinary words
    for name in names:
        if not re.fullmatch(r"--?[A-Za-z][\w-]*", name):
            if _is_command(name, known) and not found.groupdict().get("of"):
                banned.append(name)
                owner = name.partition(" -")[0] if " -" in name else ""
        elif owner and _is_command(owner, known):
            banned.append(f"{owner} {name}")
        elif name.startswith("--no-") and not owner:  # `--force` and the like mean something else to each program
            banned.append(f"* {name}")
    return tuple(banned)


def _is_command(name: str, known: Vocabulary) -> bool:
    is_plain = re.fullmatch(r"[\w ./:=@*+-]+", name) and "..." not in name.split()
    commands = shell.commands(name) if is_plain and not _KEYWORD.match(name) else ()
    return len(commands) == 1 and known.is_program(commands[0].words[0])


def _shown(blocks: Sequence[Block]) -> Iterator[tuple[Block, Command]]:
    """The file's commands, less the code that it marks as wrong."""
    lead = ""
    for block in blocks:
        lines = list(_approved(block, lead)) if block.kind == "code" else SPAN.findall(block.text)
        yield from ((block, it) for line in lines if " " in line and len(line) < 200 for it in shell.commands(line))
        lead = block.text


def _approved(block: Block, lead: str) -> Iterator[str]:
    is_wrong = len(lead) < 40 and "`" not in lead and _WRONG.search(lead) is not None
    for _, command, comment in code_lines(block):
        if comment and not command:
            is_wrong = _WRONG.search(comment) is not None
        elif not (is_wrong or _WRONG.search(comment)):
            yield command
