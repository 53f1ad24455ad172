"""A prose file as entries: list items and paragraphs, each of which can be taken out by itself."""

import re
from collections.abc import Iterable

from msgspec import Struct

PROSE = (".md", ".mdc", ".markdown", ".txt", ".rst", ".prompt")
_HEADING = re.compile(r"#{1,6}\s")
_ITEM = re.compile(r"(?:[-*+]|\d+[.)])\s")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_FURNITURE = re.compile(r"\s*(?:<!--.*-->|[-=*_]{3,})\s*")


class Entry(Struct, frozen=True):
    path: str
    start: int  # its first line, from 0
    end: int
    text: str  # on one line, without its bullet
    section: str = ""  # the heading above it

    @property
    def place(self) -> str:
        return f"{self.path}:{self.start + 1}"


def is_prose(path: str) -> bool:
    return path.lower().endswith(PROSE) or "." not in path.rpartition("/")[2].lstrip(".")


def lines_of(text: str) -> list[str]:
    """With their endings, split as git splits them."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def entries(path: str, text: str) -> list[Entry]:
    """Headings, rules, comments and front matter are no entries. Indented lines and code join the one above."""
    lines = lines_of(text)
    spans: list[tuple[int, int, str]] = []
    section, fence, is_open = "", "", False
    for number in range(_front_matter(lines), len(lines)):
        line = lines[number]
        marks = found[1] if (found := _FENCE.match(line)) else ""
        joins = bool(fence) or (is_open and not _ITEM.match(line))
        if not fence and (not line.strip() or _HEADING.match(line) or _FURNITURE.fullmatch(line)):
            section, is_open = line.strip("# \r\n") if _HEADING.match(line) else section, False
            continue
        follows = bool(spans) and not "".join(lines[spans[-1][1] : number]).strip()
        if joins or (follows and (marks or line[0] in " \t")):
            spans[-1] = (spans[-1][0], number + 1, spans[-1][2])
        else:
            spans.append((number, number + 1, section))
        is_open, fence = True, ("" if marks.startswith(fence) else fence) if fence else marks
    return [Entry(path, start, end, _plain(lines[start:end]), heading) for start, end, heading in spans]


def without(text: str, removed: Iterable[Entry]) -> str:
    """Every other byte stays, except a blank line that would be left doubled."""
    lines = lines_of(text)
    gone = {number for entry in removed for number in range(entry.start, entry.end)}
    kept: list[str] = []
    for number, line in enumerate(lines):
        is_spare = number - 1 in gone and not line.strip() and (not kept or not kept[-1].strip())
        if number not in gone and not is_spare:
            kept.append(line)
    return "".join(kept)


def _front_matter(lines: list[str]) -> int:
    rules = [number for number, line in enumerate(lines) if line.strip() == "---"]
    return rules[1] + 1 if len(rules) > 1 and rules[0] == 0 else 0


def _plain(lines: list[str]) -> str:
    text = " ".join("".join(lines).split())
    return text[found.end() :] if (found := _ITEM.match(text)) else text
