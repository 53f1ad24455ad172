"""The sentences of a file that hold always: no heading, lead or neighbour limits them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hillclimb.agent.findings.finding import HarnessLine
from hillclimb.agent.fixes.outline import SHELLS, SPAN, Block, plain, sentences
from hillclimb.agent.fixes.rules.rule import Vocabulary

NOT = r"(?:never|do not|don't|must not|mustn't|should not|shouldn't)"
# Only a person can give this leave, so the rule holds for the agent.
LEAVE = (
    r"(?:without|unless|until|except)\b[\w ']{0,40}?"
    r"\b(?:ask|permission|approv|confirm|consent|told|tells|request|instruct|authori[sz])\w*"
)
_LONGEST = 600  # of a sentence. It also bounds the time that a pattern can take
_REACH = 60  # blocks that one lead can introduce

# Worded as conditions, but they hold for all work or speak of a check's result.
_ALWAYS = re.compile(
    rf"\b(?:{LEAVE}|even (?:if|when|for)\b[^,;:.]*|if (?:any\b(?! \w)|you (?:skip|forget|don't|do not)\b)"
    r"|(?:if|when) (?:[\w']+ ){0,4}?(?:fails?|pass(?:es)?)\b(?=,| fix)|not optional|no exceptions?"
    r"|(?:(?:when|while) working )?(?:for|in|on|from|at|with) (?:code in )?(?:this|the) (?:repo\w*|project|codebase)"
    r"|for (?:\w+ ){0,2}(?:claude|agents?|assistants?|ai|llms?|contributors)\b"
    r"|(?:for|after|when|commit\w*|push\w*|making|verify) (?:making |you make )?(?:(?:all|any|every|each|your|code) )*"
    r"(?:changes?|edits?)\b(?! to| in)"
    r"|when (?:committing|pushing|you(?:'re| are) (?:done|finished))|in (?:this )?order|in sequence)",
    re.I,
)
_CONDITION = re.compile(
    r"\b(?:if|when|whenever|while|where|unless|except|during|after|optional\w*|recommended|prefer\w*|ideally|consider"
    r"|as (?:needed|appropriate|necessary)|applicable|relevant|affected|depending|e\.g|examples?|such as)\b"
    r"|(?:^|[:(] ?)(?:only )?(?:for|in|on|inside|within|to|once)\b|\bonly(?: for\b| on\b| ?[):]|$)",
    re.I,
)
# Titles that name one kind of work, and one part of the project.
_OCCASION = re.compile(
    r"\b(?:(?:add|updat|chang|edit|modify|touch|bump|upgrad|writ|publish|troubleshoot)ing|working (?:on|with|in)"
    r"|releas\w+|deploy\w*|hotfix\w*|migrations?|(?<!code )(?<!your )changes|mode"
    r"|production|sandbox|humans?|maintainers?|option \w)\b",
    re.I,
)
_PART = re.compile(r"\b(?:front-?end|back-?end|windows|macos|linux|ios|android)\b", re.I)
_LANGUAGE = re.compile(r"\b(?:Python|Rust|Go|TypeScript|JavaScript|Java|Kotlin|Swift|Ruby|PHP|Terraform)\b")
_TOPICS = ("test", "tests", "testing", "scripts", "tools", "build", "ci", "lint", "rules", "commands", "agents", "git")
_EXCEPTION = re.compile(
    r"\W*(?:(?:the )?(?:only |one )?except|unless|skip|(?:you )?(?:can|may) skip|optional"
    r"|(?:this|it|that) (?:is |applies )?(?:only|optional|not (?:needed|required))|not (?:needed|required))",
    re.I,
)
_NEW_LINE = re.compile(r"(?<=\n)(?=[^\w\n`]{0,8}(?:Never|NEVER|Always|ALWAYS|Do not|DO NOT|Don't|Run|Use|Before)\b)")


class Statement(NamedTuple):
    text: str  # plain, without the full stop. A line of code is written as "`command` - comment"
    line: HarnessLine
    block: Block
    under: Sequence[Block]  # what it introduces


def statements(blocks: Sequence[Block], known: Vocabulary) -> Iterator[Statement]:
    limited = _limiting_titles(blocks, known)
    skip_to = 0
    for place, block in enumerate(blocks):
        if place < skip_to or limited.intersection((*block.headings, *block.tags)):
            continue
        if block.kind == "code":
            yield from _commented(block)
            continue
        under, said = introduced(blocks, place), list(sentences_of(block))
        for number, (text, line) in enumerate(said):
            following = said[number + 1][0] if said[number + 1 :] else opening(blocks[place + 1 : place + 2])
            if not _EXCEPTION.match(_ALWAYS.sub("_", following)):
                yield Statement(text, block.cited(line), block, under if number == len(said) - 1 else ())
            if block.kind == "text" and sets_scope(text, known, is_lead=bool(under) and number == len(said) - 1):
                skip_to = place + 1 + len(under)
                break


def sentences_of(block: Block) -> Iterator[tuple[str, int]]:
    """Each with its line in the block. Some files give a rule a line, with no bullet or full stop."""
    line = 0
    for part in (it for sentence in sentences(block.text) for it in _NEW_LINE.split(sentence)):
        text = plain(part) if len(part) <= _LONGEST else ""
        if text := re.sub(r"^(?:\[[ xX]\]|[^\w`(])+", "", text).rstrip(".! |"):
            yield text.replace(" | ", " - ") if part.startswith("|") else text, line
        line += part.count("\n")


def opening(blocks: Sequence[Block]) -> str:
    return next((text for block in blocks if block.kind == "text" for text, _ in sentences_of(block)), "")


def introduced(blocks: Sequence[Block], place: int) -> Sequence[Block]:
    """A heading's own text, or the list or code after a paragraph."""
    lead, after = blocks[place], blocks[place + 1 : place + _REACH]
    for number, block in enumerate(after):
        is_inside = block.depth > lead.depth or (block.kind == "code" and block.depth == lead.depth and not number)
        if block.kind == "heading" or not (is_inside or lead.kind == "heading"):
            return after[:number]
    return after


def code_lines(block: Block) -> Iterator[tuple[int, str, str]]:
    """Each line's number, command and comment."""
    start, code = 0, ""
    for number, line in enumerate(block.text.split("\n") if block.language in SHELLS else ()):
        start, code = start if code else number, f"{code} {line.strip()}"
        if code.endswith("\\"):
            code = code[:-1]
            continue
        command, _, comment = code.partition(" #")
        if len(code) <= _LONGEST:
            yield start, command.strip().removeprefix("$ "), comment.strip()
        code = ""


def masked(text: str) -> str:
    """The same length, with nothing in a code span that reads as a word or as punctuation."""
    return SPAN.sub(lambda it: f"`{'_' * len(it[1])}`", text)


def without_always(text: str) -> str:
    return _ALWAYS.sub("~", masked(text))


def is_conditional(text: str) -> bool:
    return _CONDITION.search(without_always(text)) is not None


def narrows(title: str, known: Vocabulary) -> bool:
    """Whether a heading or a label limits what stands under it."""
    names = SPAN.findall(title) + re.findall(r"[\w.-]+/[\w./-]*", title)
    names.append(re.sub(r"^\W+|\W+$", "", title.lower()))
    is_part = any(name.strip("/") not in _TOPICS and known.is_path(name.strip("/")) for name in names)
    return is_part or _PART.search(title) is not None or _is_occasion(title)


def _is_occasion(title: str) -> bool:
    return is_conditional(title) or _OCCASION.search(without_always(title)) is not None


def sets_scope(text: str, known: Vocabulary, *, is_lead: bool = False) -> bool:
    """Whether a sentence limits those after it, as "If the schema changed, ..." and "Backend: ..." do."""
    label, colon, _ = masked(text).partition(":")
    if (colon or is_lead) and narrows(text[: len(label)], known):
        return True
    return _CONDITION.match(without_always(text)) is not None or (is_lead and is_conditional(text))


def has_own_language(text: str) -> bool:
    """Whether its label is the name of a language."""
    return _LANGUAGE.fullmatch(text.partition(":")[0]) is not None


def _limiting_titles(blocks: Sequence[Block], known: Vocabulary) -> set[str]:
    titles = {it.text for it in blocks if it.kind == "heading"} | {tag for it in blocks for tag in it.tags}
    if blocks and all(it.headings[:1] == (blocks[0].text,) for it in blocks[1:]) and not _is_occasion(blocks[0].text):
        titles.discard(blocks[0].text)  # the project's name
    is_mixed = len({name for title in titles for name in _LANGUAGE.findall(title)}) > 1
    return {it for it in titles if narrows(plain(it[:_LONGEST]), known) or (is_mixed and _LANGUAGE.search(it))}


def _commented(block: Block) -> Iterator[Statement]:
    for number, command, comment in code_lines(block):
        if command and comment:
            yield Statement(f"`{command}` - {comment.rstrip('.!')}", block.cited(number), block, ())
