"""The edits that notes make to prose. Every other byte of a file stays as it is."""

import re
from collections.abc import Iterable, Sequence

from hillclimb.agent.fixes.outline import SPAN, Block, blocks, sentences
from hillclimb.agent.fixes.references import Mention
from hillclimb.agent.lessons.entries import Entry, lines_of, without
from hillclimb.splice import newline_of

HEADING = "Commands and paths that fail here"

_BULLET = re.compile(r"[ \t>]*(?:(?:[-*+]|\d+[.)])[ \t]+(?:\[.\] )?)?")


def whole(name: str) -> str:
    """A pattern for the name, and for no longer one that contains it."""
    start = r"(?:(?<![\w./-])|(?<=\./)|(?<=[\s`(]/))" if name[0] != " " else ""
    return rf"{start}{re.escape(name)}(?![\w-]|[.:/]\w)"


def replaced(text: str, numbers: Iterable[int], old: str, new: str) -> str:
    """On those lines, counted from 0."""
    lines = lines_of(text)
    for number in set(numbers):
        lines[number] = re.sub(whole(old), lambda _: new, lines[number])
    return "".join(lines)


def without_mentions(path: str, text: str, mentions: Sequence[Mention], name: str) -> str:
    """Takes out what is about the name alone. A mention that cannot go without something else is left."""
    for block, line in sorted(set(mentions), key=lambda it: (it.block.start, it.line), reverse=True):
        # From the end, so an edit moves no earlier line, though it may have shortened this block.
        now = next((it for it in blocks(path, text) if (it.start, it.kind) == (block.start, block.kind)), None)
        if now and now.start + line < now.end and name in lines_of(text)[now.start + line]:
            text = _without(text, now, line, name)
    return text


def _without(text: str, block: Block, line: int, name: str) -> str:
    lines, at = lines_of(text), block.start + line
    span = rf"(?:`(?:\.?/)?{re.escape(name)}/?`)"
    # One of several: "`a`, `b` and `c`".
    for pattern in (rf"{span}, (?=`)", rf"(?<=`), {span}", rf"(?<=`),? (?:and|or) {span}", rf"{span} (?:and|or) (?=`)"):
        if block.kind == "text" and re.search(pattern, lines[at]):
            return "".join([*lines[:at], re.sub(pattern, "", lines[at], count=1), *lines[at + 1 :]])
    if block.kind == "code":
        is_alone = not re.search(r"&&|;|\|\s|\\\s*$", lines[at]) and not lines[at - 1].rstrip().endswith("\\")
        is_only = block.end - block.start == 1 and lines[at - 1].lstrip()[:3] in ("```", "~~~")
        return _cut(text, at - is_only, at + 1 + is_only) if is_alone else text
    parts = sentences(block.text)
    sentence = next((it for it in parts if re.search(whole(name), it)), "")
    is_subject = name in next(iter(SPAN.findall(sentence)), name)
    if block.kind == "heading" or not sentence or not is_subject:
        return text
    is_entry = block.depth and re.match(rf"[*_`\[]*(?:\.?/)?{re.escape(name)}", block.text)
    if len(parts) == 1 or is_entry:
        later = next((it for it in blocks(block.path, text) if it.start >= block.end), None)
        introduces = later and (later.depth > block.depth > 0 or block.text.endswith(":"))
        return text if introduces else _cut(text, block.start, block.end)
    source = "".join(lines[block.start : block.end])
    words = r"\s+".join(map(re.escape, sentence.split()))
    source = re.sub(rf"\s+{words}" if sentence == parts[-1] else rf"{words}\s+", "", source, count=1)
    return "".join([*lines[: block.start], source, *lines[block.end :]])


def _cut(text: str, start: int, end: int) -> str:
    return without(text, [Entry("", start, end, "")])


def with_note(path: str, text: str, note: str, *, under_heading: bool) -> str:
    """At the end of the notes, which get a heading of their own in a file that is about more."""
    lines, newline, found = lines_of(text), newline_of(text), blocks(path, text)
    notes = [it for it in found if it.headings[-1:] == (HEADING,) or not under_heading]
    if notes and notes[-1].kind == "text" and notes[-1].depth == 1:
        start = _BULLET.match(lines[notes[-1].start])
        bullet = start[0] if start and start[0].strip() in ("-", "*", "+") else "- "
        return _inserted(lines, notes[-1].end, f"{bullet}{note}{newline}", newline)
    heading = f"## {HEADING}{newline * 2}" if under_heading else ""
    gap = newline if lines and lines[-1].strip() else ""
    return _inserted(lines, len(lines), f"{gap}{heading}- {note}{newline}", newline)


def with_note_after(text: str, block: Block, note: str) -> str:
    """Beside an instruction: as the next item of its list, or as the next paragraph."""
    lines, newline = lines_of(text), newline_of(text)
    end, start = block.end, _BULLET.match(lines[block.start])
    if block.kind == "text" and block.depth and start:
        return _inserted(lines, end, f"{' ' * len(start[0])}{note}{newline}", newline)
    end += block.kind == "code" and end < len(lines) and lines[end].lstrip()[:3] in ("```", "~~~")
    while block.text.startswith("|") and end < len(lines) and lines[end].lstrip().startswith("|"):
        end += 1
    indent = lines[end - 1][: len(lines[end - 1]) - len(lines[end - 1].lstrip())] if block.depth else ""
    gap = newline if end < len(lines) and lines[end].strip() else ""
    return _inserted(lines, end, f"{newline}{indent}{note}{newline}{gap}", newline)


def without_note(path: str, text: str, note: str) -> str:
    """With the notes' heading, if it was the last."""
    lines = lines_of(text)
    for number in reversed([n for n, line in enumerate(lines) if _BULLET.sub("", line, count=1).strip() == note]):
        text = _cut(text, number, number + 1)
    found = blocks(path, text)
    if not any(it.headings[-1:] == (HEADING,) for it in found):
        for heading in (it for it in found if it.kind == "heading" and it.text == HEADING):
            text = _cut(text, heading.start, heading.end)
            return text.rstrip() + newline_of(text) if heading is found[-1] else text
    return text


def _inserted(lines: list[str], at: int, new: str, newline: str) -> str:
    head = "".join(lines[:at])
    return head + newline * bool(head and not head.endswith("\n")) + new + "".join(lines[at:])
