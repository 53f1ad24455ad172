"""Add entries to a series, or take one out, in its own layout and leaving all other text as it is."""

import re
from collections.abc import Sequence

from hillclimb import splice
from hillclimb.ranker.formats.base import NotUnderstoodError
from hillclimb.ranker.formats.tables.syntax import Document, Entry, Series, Splice, spliced
from hillclimb.splice import NEWLINE, REST_OF_LINE, indentation

WIDTH = 100
_COMMA = re.compile(r"[ \t]*,")
_ELSE_AFTER = re.compile(r"(?:\s|//.*|/\*[\s\S]*?\*/)*else\b\s*")
_ELSE_BEFORE = re.compile(r"(?<!\s)\s*\belse\s+\Z")
_NEXT_ARM = re.compile(r"(?:\s|#.*)*\n([ \t]*)(el)(if|se)\b")


def insert(file: Document, series: Series, new: Sequence[str], *, first: bool = False) -> list[Splice]:
    """The new entries, after the others or before them. Their later lines are already indented."""
    if not series.entries:
        text = ", ".join(new) + "," * (series.layout == "tuple" and len(new) == 1)
        return [Splice(series.span[0] + 1, series.span[0] + 1, text)]
    if series.layout == "branches" and file.has_braces:
        return [_as_blocks(file, series, new, first)]
    if series.layout in ("lines", "branches"):
        return _as_lines(file, series, new, first)
    gap = _gap(file, series)
    if first:
        start = series.entries[0].span[0]
        return [Splice(start, start, "".join(entry + gap for entry in new))]
    end = series.entries[-1].span[1]
    if series.layout == "or":
        # Past any parentheses around the last test.
        return [Splice(series.span[1], series.span[1], "".join(gap + entry for entry in new))]
    text = _filled(file, series, new, gap)
    head, breaks, tail = text.partition(file.newline)
    comma = _COMMA.match(file.text, end)
    rest = REST_OF_LINE.match(file.text, comma.end() if comma else end)
    if not (breaks and rest):
        return [Splice(end, end, text)]
    # A comment at the end of the line stays with what it speaks of.
    return [
        Splice(end, end, head[:-1] if comma else head),
        Splice(rest.end(), rest.end(), breaks + tail + "," * bool(comma)),
    ]


def only(file: Document, series: Series, new: Sequence[str]) -> str:
    """A copy of the series with nothing but these entries."""
    if not series.entries:
        return file.copy(series.span, insert(file, series, new))
    if series.layout == "or":
        return _gap(file, series).join(new)
    start, end = series.entries[0].span[0], series.entries[-1].span[1]
    if series.layout == "lines":
        return (file.newline + file.margin(start)).join(new)
    needs_comma = series.layout == "tuple" and len(new) == 1 and not _COMMA.match(file.text, end)
    body = new[0] + _filled(file, series, new[1:], _gap(file, series), len(file.margin(start)) + len(new[0]))
    return file.copy(series.span, [Splice(start, end, body + "," * needs_comma)])


def _gap(file: Document, series: Series) -> str:
    """What parts two entries."""
    *others, last = series.entries
    between = file.copy((others[-1].span[1] - 1, last.span[0]))[1:] if others else ""
    if series.layout == "or":
        usual = " || " if file.has_braces else " or "
        return between if re.fullmatch(r"[\s\\]*(or|\|\|)[\s\\]*", between) else usual
    if all(file.begins_line(entry.span[0]) for entry in series.entries[-3:]):
        return "," + file.newline + file.margin(last.span[0])
    return between if re.fullmatch(r", ?", between) else ", "


def _filled(file: Document, series: Series, new: Sequence[str], gap: str, column: int | None = None) -> str:
    """Each new entry with a gap before it. One that would make its line too long begins another."""
    first, last = series.entries[0].span[0], series.entries[-1].span
    if file.newline in gap or series.is_one_line:
        return "".join(gap + entry for entry in new)
    starts = [entry.span[0] for entry in series.entries if file.begins_line(entry.span[0])]
    margin = file.margin(starts[-1] if starts else first)
    line_end = splice.end_of_line(file.text, last[1])
    after = len(file.copy((last[1] - 1, line_end))) - 1
    longest = max(map(len, NEWLINE.split(file.text[splice.start_of_line(file.text, first) : line_end])))
    if longest > 2 * WIDTH and not starts:  # its owner wraps nothing
        return "".join(gap + entry for entry in new)
    text, column = "", len(file.margin(last[1])) if column is None else column
    for entry in new:
        if column + len(gap + entry) + after > max(WIDTH, longest) and column > len(margin):
            text, column = f"{text},{file.newline}{margin}{entry}", len(margin + entry)
        else:
            text, column = text + gap + entry, column + len(gap + entry)
    return text


def _as_lines(file: Document, series: Series, new: Sequence[str], first: bool) -> list[Splice]:
    text, (start, end) = file.text, series.entries[0 if first else -1].span
    margin, newline = file.margin(start), file.newline * (2 if _is_spaced(file, series) else 1)
    if series.layout == "branches":
        is_chained = text.startswith("elif", start) or _next_arm(file, series.entries[0 if first else -1])
        new = [("elif" if is_chained else "if") + re.sub("^(el)?if", "", arm) for arm in new]
        if first and is_chained and text.startswith("if", start):
            return [Splice(start, start, "".join(arm + newline + margin for arm in new)[2:] + "el")]
    if not first:
        end = splice.end_of_line(text, end)
        return [Splice(end, end, "".join(newline + margin + entry for entry in new))]
    if file.begins_line(start):
        while splice.comment_above(text, start):  # those comments belong to the entry under them
            start = splice.start_of_line(text, len(text[: splice.start_of_line(text, start)].rstrip()))
        start = splice.start_of_line(text, start)
        return [Splice(start, start, "".join(margin + entry + newline for entry in new))]
    return [Splice(start, start, "".join(entry + newline + margin for entry in new))]


def _as_blocks(file: Document, series: Series, new: Sequence[str], first: bool) -> Splice:
    start, end = series.entries[0 if first else -1].span
    if joint := _ELSE_AFTER.match(file.text, end) or _ELSE_BEFORE.search(file.text, 0, start):
        gap = file.newline + indentation(file.text, start) + "else " if "\n" in joint[0] else " else "
    else:
        gap = file.newline * (2 if _is_spaced(file, series) else 1) + indentation(file.text, start)
    if first:
        return Splice(start, start, "".join(arm + gap for arm in new))
    rest = None if joint else re.compile(r"[ \t]*//[^\r\n]*").match(file.text, end)
    end = rest.end() if rest else end
    return Splice(end, end, "".join(gap + arm for arm in new))


def _without_block(file: Document, arm: Entry, *, with_stamp: bool) -> str:
    start, end = arm.span
    if before := _ELSE_BEFORE.search(file.text, 0, start):
        return spliced(file.text, [Splice(before.start(), end)])
    if after := _ELSE_AFTER.match(file.text, end):
        return spliced(file.text, [Splice(start, after.end())])
    return splice.without_lines(file.text, arm.span, with_stamp=with_stamp)


def _is_spaced(file: Document, series: Series) -> bool:
    """Whether a blank line parts its entries. A lone table of TOML is taken to want one."""
    *others, last = series.entries
    if not others:
        return file.text[last.span[0]] == "["
    return bool(re.search(r"\n[ \t]*\r?\n", file.text[others[-1].span[1] : last.span[0]]))


def _next_arm(file: Document, arm: Entry) -> re.Match[str] | None:
    """The `elif` or `else` that goes on from it."""
    found = _NEXT_ARM.match(file.text, arm.span[1])
    return found if found and found[1] == file.margin(arm.span[0]) else None


def without(file: Document, series: Series, entry: Entry, *, with_stamp: bool) -> str:
    """The whole file without that entry. May raise NotUnderstoodError."""
    text, n, spans = file.text, series.entries.index(entry), [it.span for it in series.entries]
    if series.layout == "branches" and file.has_braces:
        return _without_block(file, entry, with_stamp=with_stamp)
    if series.layout == "branches":
        following = None if text.startswith("elif", entry.span[0]) else _next_arm(file, entry)
        if following and following[3] == "se":
            raise NotUnderstoodError(f"line {file.line(entry.span[0])} has the only test before an `else`")
        if following:  # the next `elif` opens the chain
            text = spliced(text, [Splice(*following.span(2))])
        return splice.without_lines(text, entry.span, with_stamp=with_stamp)
    if len(spans) == 1 and series.empty is not None:
        start = len(text[: series.span[0]].rstrip()) if series.layout == "lines" else series.span[0]
        if "#" in text[splice.start_of_line(text, start) : start] and series.layout == "lines":
            start = series.span[0]
            return spliced(text, [Splice(start, series.span[1], f" {series.empty}")])
        return spliced(text, [Splice(start, series.span[1], " " * (series.layout == "lines") + series.empty)])
    if series.layout == "lines" and file.begins_line(entry.span[0]):
        return splice.without_lines(text, entry.span, with_stamp=with_stamp)
    if len(spans) == 1 or series.layout == "fixed":
        raise NotUnderstoodError(f"line {file.line(entry.span[0])} would be left with nothing to test")
    if series.layout in ("or", "lines"):
        return spliced(text, [Splice(spans[n - 1][1], spans[n][1]) if n else Splice(spans[0][0], spans[1][0])])
    edited = splice.without_element(text, spans, n, with_stamp=with_stamp)
    if series.layout == "tuple" and len(spans) == 2:  # a tuple of one needs its comma
        end = spans[0][1] if n else spans[1][1] - (len(text) - len(edited))
        if not _COMMA.match(edited, end):
            return f"{edited[:end]},{edited[end:]}"
    return edited
