"""A Markdown file as blocks that know their lines, their headings and what introduces them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from hillclimb.agent.findings.finding import HarnessLine
from hillclimb.agent.lessons.entries import lines_of

SPAN = re.compile(r"`([^`\n]+)`")
SHELLS = ("", "bash", "sh", "shell", "zsh", "console", "terminal")
_SENTENCE = re.compile(r"(?:`[^`\n]*`|\b(?:e\.g|i\.e|etc)\.|[^.!?]|[.!?](?![*_)]*(?:\s|$)))+(?:[.!?][*_)]*\s*)?")


class Block(NamedTuple):
    path: str
    start: int  # its first line, from 0. For code, the first inside the fence
    end: int
    kind: Literal["heading", "text", "code"]
    text: str  # without a heading's or a list's marks
    depth: int  # how many lists it is in
    headings: tuple[str, ...]  # above it, the outermost first
    language: str = ""

    def cited(self, line: int = 0) -> HarnessLine:
        """`line` counts from the block's start."""
        return HarnessLine(self.path, self.start + line + 1, self.text.split("\n")[line].strip())


@lru_cache(maxsize=64)
def blocks(path: str, text: str) -> tuple[Block, ...]:
    from markdown_it import MarkdownIt  # slow to import

    found: list[Block] = []
    headings: dict[str, str] = {}
    depth, heading = 0, ""
    # Front matter would be read as a heading, and a lone carriage return as one more line.
    text = re.sub(r"\A---\r?\n.*?\n---\r?$", lambda it: "\n" * it[0].count("\n"), text, count=1, flags=re.S | re.M)
    text = "".join(f"{line.rstrip().replace(chr(13), ' ')}\n" for line in lines_of(text))
    for token in MarkdownIt().disable(["inline", "html_block"], True).parse(_without_comments(text)):
        start, end = token.map or (0, 0)
        if token.type in ("list_item_open", "list_item_close"):
            depth += token.nesting
        elif token.type in ("heading_open", "heading_close"):
            heading = token.tag if token.nesting > 0 else ""
        elif token.type == "inline" and heading:
            headings = {tag: title for tag, title in headings.items() if tag < heading}
            found.append(Block(path, start, end, "heading", token.content, depth, tuple(headings.values())))
            headings[heading] = token.content
        elif token.type == "inline":
            found += _rows(Block(path, start, end, "text", token.content, depth, tuple(headings.values())))
        elif token.type in ("fence", "code_block") and token.content.strip():
            start, code = start + (token.type == "fence"), token.content.removesuffix("\n")
            end, language = start + code.count("\n") + 1, token.info.strip().partition(" ")[0].lower()
            found.append(Block(path, start, end, "code", code, depth, tuple(headings.values()), language))
    return tuple(found)


def sentences(text: str) -> list[str]:
    """Together they are the whole text."""
    return [text] if text.startswith("|") else _SENTENCE.findall(text)


def plain(text: str) -> str:
    """On one line, without emphasis. Code spans stay as they are."""
    text = re.sub(r"(`[^`\n]*`)|\*+|(?<!\w)_+|_+(?!\w)", lambda it: it[1] or "", text)
    return " ".join(text.replace("\u2019", "'").split())


def _without_comments(text: str) -> str:
    return re.sub(r"^[ \t]*<!--.*?-->", lambda it: "\n" * it[0].count("\n"), text, flags=re.S | re.M)


def _rows(block: Block) -> Iterator[Block]:
    """Each row of a table stands alone."""
    if not block.text.startswith("|"):
        yield block
        return
    for number, row in enumerate(block.text.split("\n"), block.start):
        yield block._replace(start=number, end=number + 1, text=row)
