"""A Markdown file as blocks that know their lines, their headings and what introduces them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from hillclimb.agent.findings.finding import HarnessLine
from hillclimb.agent.lessons.entries import lines_of

if TYPE_CHECKING:
    from markdown_it.rules_block import StateBlock

SPAN = re.compile(r"`([^`\n]+)`")
SHELLS = ("", "bash", "sh", "shell", "zsh", "console", "terminal")
_SENTENCE = re.compile(r"(?:`[^`]*`|\b(?:e\.g|i\.e|etc|vs)\.|[^.!?]|[.!?](?![*_)]*(?:\s|$)))+(?:[.!?][*_)]*\s*)?")
_TAG = re.compile(r"<(/?)([A-Za-z][\w-]*+)( [^<>]*)?>")
_MARKS = re.compile(r"(`[^`]*`)|\*+|(?<!\w)_+|(?<!_)_++(?!\w)|\[(?=`[^`]*`\]\()|(?<=`)\]\([^()\s]*\)")


class Block(NamedTuple):
    path: str
    start: int  # its first line, from 0. For code, the first inside the fence
    end: int
    kind: Literal["heading", "text", "code"]
    text: str  # without a heading's or a list's marks
    depth: int  # how many lists it is in
    headings: tuple[str, ...]  # above it, the outermost first
    language: str = ""
    tags: tuple[str, ...] = ()  # such as <example>, around it: each one's name and attributes, as words

    def cited(self, line: int = 0) -> HarnessLine:
        """`line` counts from the block's start."""
        return HarnessLine(self.path, self.start + line + 1, self.text.split("\n")[line].strip())


@lru_cache(maxsize=64)
def blocks(path: str, text: str) -> tuple[Block, ...]:
    from markdown_it import MarkdownIt  # slow to import

    found: list[Block] = []
    headings: dict[str, str] = {}
    tags: dict[str, str] = {}
    depth, heading = 0, ""
    # Front matter would be read as a heading, and a lone carriage return as one more line.
    text = "".join(f"{line.rstrip().replace(chr(13), ' ')}\n" for line in lines_of(text.removeprefix("\ufeff")))
    text = re.sub(r"\A---\n(?!\n|#+ .*\n\n)(?:.*\n)*?---$", lambda it: "\n" * it[0].count("\n"), text, flags=re.M)
    closed = set(re.findall(r"</([\w-]+)>", text))
    parser = MarkdownIt().disable(["inline", "html_block"], True)
    parser.block.ruler.before("heading", "markup", _markup, {"alt": ["paragraph", "blockquote"]})
    for token in parser.parse(text, {"last_close": text.rfind("-->")}):
        start, end = token.map or (0, 0)
        block = Block(path, start, end, "text", token.content, depth, (*headings.values(),), "", (*tags.values(),))
        if token.type in ("list_item_open", "list_item_close"):
            depth += token.nesting
        elif token.type in ("heading_open", "heading_close"):
            heading = token.tag if token.nesting > 0 else ""
        elif token.type == "markup" and (tag := _TAG.fullmatch(token.content)):
            if tag[1]:
                tags.pop(tag[2], None)
            elif tag[2] in closed:
                tags[tag[2]] = re.sub(r"[\W_]+", " ", token.content).strip()
        elif token.type == "inline" and heading:
            headings = {level: title for level, title in headings.items() if level < heading}
            found.append(block._replace(kind="heading", headings=tuple(headings.values())))
            headings[heading] = token.content
        elif token.type == "inline":
            found += _rows(block)
        elif token.type in ("fence", "code_block") and token.content.strip():
            start, code = start + (token.type == "fence"), token.content.removesuffix("\n")
            end, language = start + code.count("\n") + 1, token.info.strip().partition(" ")[0].lower()
            found.append(block._replace(start=start, end=end, kind="code", text=code, language=language))
    return tuple(found)


def sentences(text: str) -> list[str]:
    """Together they are the whole text."""
    return [text] if text.startswith("|") else _SENTENCE.findall(text)


def plain(text: str) -> str:
    """On one line, without emphasis. Code spans stay as they are."""
    text = _MARKS.sub(lambda it: it[1] or "", text)
    return " ".join(text.replace("\u2019", "'").split())


def _markup(state: "StateBlock", start: int, _end: int, silent: bool) -> bool:
    """Take a comment, or a tag on a line of its own. Markdown would swallow the text after either."""
    at = state.bMarks[start] + state.tShift[start]
    line, last = state.src[at : state.eMarks[start]], start
    if line.startswith("<!--") and at < state.env["last_close"]:
        last += state.src.count("\n", at, state.src.find("-->", at))
        if last == start and not line.endswith("-->"):
            return False
    elif not _TAG.fullmatch(line):
        return False
    if not silent:
        state.push("markup", "", 0).content = line
        state.line = last + 1
    return True


def _rows(block: Block) -> Iterator[Block]:
    """Each row of a table stands alone."""
    start = block.start
    for text in re.split(r"\n(?= *\|)|(?<=\|)\n", block.text):
        end = start + text.count("\n") + 1
        yield block._replace(start=start, end=end, text=text.lstrip())
        start = end
