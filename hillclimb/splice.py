"""Find and cut lines, or one element of a bracketed list, in text. YAML and Python write both alike."""

import re
from collections.abc import Sequence

from hillclimb.change import STAMP

Span = tuple[int, int]

_COMMA = re.compile(r"[ \t]*,")
NEWLINE = re.compile(r"\r\n|\n|\r")
REST_OF_LINE = re.compile(r"[ \t]*(?:#[^\r\n]*)?(?=[\r\n]|\Z)")  # where nothing but a comment is left on it


def newline_of(text: str) -> str:
    return found[0] if (found := NEWLINE.search(text)) else "\n"


def start_of_line(text: str, position: int) -> int:
    return max(text.rfind("\n", 0, position), text.rfind("\r", 0, position)) + 1


def end_of_line(text: str, position: int) -> int:
    return found.start() if (found := NEWLINE.search(text, position)) else len(text)


def indentation(text: str, position: int) -> str:
    """Of the line that this is on."""
    line = text[start_of_line(text, position) : end_of_line(text, position)]
    return line[: len(line) - len(line.lstrip(" \t"))]


def comment_above(text: str, position: int) -> str:
    """The line above this one, if it is a comment."""
    start = start_of_line(text, position)
    line = text[_previous_line(text, start) : start].strip()
    return line if line.startswith("#") else ""


def without_lines(text: str, span: Span, *, with_stamp: bool = False) -> str:
    """`with_stamp` also takes the comment that hillclimb wrote above them. A person's comment always stays."""
    start, newline = start_of_line(text, span[0]), NEWLINE.search(text, span[1])
    if with_stamp and STAMP.match(comment_above(text, start)):
        start = _previous_line(text, start)
    head, tail = text[:start], text[newline.end() :] if newline else ""
    above = _previous_line(text, start)
    if not head[above:].strip() and not tail[: end_of_line(tail, 0)].strip():
        head = head[:above]  # one blank line is enough where there were two
    return head + tail


def without_element(text: str, spans: Sequence[Span], n: int, *, with_stamp: bool = False) -> str:
    """The text without element `n` of a comma-separated list, and without one comma."""
    start, end = spans[n]
    comma = _COMMA.match(text, end)
    stop = comma.end() if comma else end
    is_alone = not text[start_of_line(text, start) : start].strip() and REST_OF_LINE.match(text, stop)
    if is_alone:
        rest = without_lines(text, (start, stop), with_stamp=with_stamp)
        # JSON allows no comma after what is now the last element.
        dangling = _COMMA.match(rest, spans[n - 1][1]) if n and not comma else None
        return rest[: dangling.start()] + rest[dangling.end() :] if dangling else rest
    if n + 1 < len(spans):
        gap = text[end : spans[n + 1][0]]
        if not NEWLINE.search(gap) or (n == 0 and "#" not in gap):
            return text[:start] + text[spans[n + 1][0] :]
    if n and "#" not in text[spans[n - 1][1] : start]:
        return text[: spans[n - 1][1]] + text[end:]
    return text[:start] + text[stop:]


def _previous_line(text: str, start: int) -> int:
    return start_of_line(text, max(0, start - (2 if text.endswith("\r\n", 0, start) else 1)))
