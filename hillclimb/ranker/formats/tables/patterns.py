"""Regular expressions as lists of keywords: find the alternatives in one, and write any text as one more."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import regex

from hillclimb.errors import InputError
from hillclimb.splice import Span
from hillclimb.text.escape import one_line

_SLASHED = re.compile(r"/(.+)/([a-z]*)", re.DOTALL)
_FLAGS = re.compile(r"\(\?[a-zA-Z]+\)")
_GROUP = r"\((?:\?(?:P?<\w+>|[a-z-]*:|<?[=!]|>))?"
_TOKEN = rf"\\.|\[\^?\]?(?:\\.|[^\]])*\]|{_GROUP}|"
_SPECIAL = "\\.^$*+?{}[]|()"
_BEFORE = re.compile(r"/?(?:\(\?[a-zA-Z]+\))?(?:\.\*\??)?(?:\\b)?")
_AFTER = re.compile(r"(?:\\b)?(?:\.\*\??)?(?:/[a-z]*)?\Z")
_STAND_IN = "zqjvk"
SECONDS = 2  # for one pattern on one item


class Alternation(NamedTuple):
    """`before + alternative + after` is the pattern with only that alternative."""

    spans: Sequence[Span]
    before: str
    after: str


def compiled(pattern: str, *, ignore_case: bool = False) -> "regex.Pattern[str]":
    """Also as JavaScript writes one, in `/slashes/i`. May raise regex.error."""
    letters = "i" * ignore_case
    if slashed := _SLASHED.fullmatch(pattern):
        pattern, letters = slashed[1], letters + slashed[2]
    flags = {"i": regex.IGNORECASE, "m": regex.MULTILINE, "s": regex.DOTALL, "x": regex.VERBOSE}
    return regex.compile(pattern, sum(flag for letter, flag in flags.items() if letter in letters))


def too_slow(place: str, pattern: str, item: str | None = None) -> InputError:
    on = f"item `{one_line(item, 80)}`" if item else "one item"
    problem = f"the pattern `{one_line(pattern, 80)}` ran for more than {SECONDS} s on {on}"
    return InputError(place, problem, "Simplify it. The usual cause is a repeat within a repeat, such as `(a+)+`.")


def is_verbose(pattern: str) -> bool:
    return "\n" in pattern or bool(re.match(r"\(\?[a-z]*x", pattern))


def alternations(pattern: str) -> list[Alternation]:
    """Those in which any one alternative is enough for a match, outermost first. There is always one."""
    start, end = slashed.span(1) if (slashed := _SLASHED.fullmatch(pattern)) else (0, len(pattern))
    if flags := _FLAGS.match(pattern, start):
        start = flags.end()
    return list(_within(pattern, (start, end), pattern[:start], pattern[end:]))


def _within(pattern: str, span: Span, before: str, after: str) -> Iterator[Alternation]:
    spans, groups = _split(pattern, span)
    yield Alternation(spans, before, after)
    for start, end in spans:
        for first, last in (group for group in groups if start <= group[0] and group[1] <= end):
            head, tail = before + pattern[start:first], pattern[last:end] + after
            if _is_enough(head, tail, is_verbose(pattern)):
                yield from _within(pattern, (first, last), head, tail)
                break


def _split(pattern: str, span: Span) -> tuple[list[Span], list[Span]]:
    """The alternatives in a stretch, and the insides of its outermost groups."""
    tokens = re.compile(_TOKEN + (r"#[^\n]*|." if is_verbose(pattern) else "."), re.DOTALL)
    spans, groups, opened = list[Span](), list[Span](), list[int]()
    start = end = None
    for token in tokens.finditer(pattern, *span):
        if token[0] == "|" and not opened:
            spans.append((token.start(), token.start()) if start is None or end is None else (start, end))
            start = end = None
        elif not (is_verbose(pattern) and (token[0].isspace() or token[0][0] == "#")):
            start, end = token.start() if start is None else start, token.end()
            if token[0][0] == "(":
                opened.append(token.end())
            elif token[0] == ")" and opened and (inside := opened.pop()) and not opened:
                groups.append((inside, token.start()))
    return [*spans, (span[1], span[1]) if start is None or end is None else (start, end)], groups


def _is_enough(before: str, after: str, verbose: bool) -> bool:
    """Whether a word between these makes a match by itself, and is needed for one."""
    try:
        pattern = compiled("(?x)" * verbose + before + _STAND_IN + after)
        return bool(pattern.search(_STAND_IN, timeout=1)) and not pattern.search("q", timeout=1)
    except (regex.error, TimeoutError):
        return False


def main(pattern: str) -> Alternation:
    """The one that a new keyword joins: the outermost that has several alternatives, or else the innermost."""
    found = alternations(pattern)
    return next((it for it in found if len(it.spans) > 1), found[-1])


def leaves(pattern: str) -> list[tuple[Alternation, int]]:
    """Each alternative that holds no further alternation, from left to right."""
    found = alternations(pattern)
    every = [(it, n) for it in found for n in range(len(it.spans))]

    def is_leaf(it: Alternation, n: int) -> bool:
        start, end = it.spans[n]
        return start < end and not any(start < other.spans[0][0] <= end for other in found)

    return sorted((pair for pair in every if is_leaf(*pair)), key=lambda pair: pair[0].spans[pair[1]])


def plain(alternative: str) -> str | None:
    """The words that an alternative stands for, if it has no other syntax than what `like` would add."""
    found = _BEFORE.match(alternative)
    inner = _AFTER.sub("", alternative[found.end() if found else 0 :], count=1)
    units = re.findall(r"\\x..|\\u....|\\U.{8}|\\.|.", inner, re.DOTALL)
    if any(unit in set(_SPECIAL) or (len(unit) == 2 and unit[1].isalnum()) for unit in units):
        return None
    try:
        return "".join(chr(int(unit[2:], 16)) if len(unit) > 2 else unit[-1] for unit in units) or None
    except ValueError:
        return None


def escaped(text: str, holds: Callable[[str], bool], *, also: str = "") -> str:
    """A pattern for just this text, in syntax that all engines share. `holds` says what its string can hold."""

    def written(character: str) -> str:
        if not (holds(character) and (character.isprintable() or character > "\uffff")):  # JavaScript has no \U
            point = ord(character)
            return f"\\x{point:02x}" if point <= 0xFF else f"\\u{point:04x}" if point <= 0xFFFF else f"\\U{point:08x}"
        return f"\\{character}" if character in _SPECIAL + also else character

    return "".join(map(written, text))


def like(others: Sequence[str], keyword: str, written: str) -> str:
    """`written` with what most of the others have around them, such as `\\b` or `/.../i`."""

    def affixes(other: str) -> tuple[str, str]:
        before, after = (found[0] if found else "" for found in (_BEFORE.match(other), _AFTER.search(other)))
        if not _SLASHED.fullmatch(other):
            return "" if "/" in before else before, "" if "/" in after else after
        return before, after

    before, after = Counter(map(affixes, others)).most_common(1)[0][0] if others else ("", "")
    if after.startswith(r"\b") and not before.endswith(r"\b"):
        before += r"\b"
    # There is no word boundary beside a sign, as in `c++`.
    before = before if re.match(r"\w", keyword) else before.removesuffix(r"\b")
    after = after if re.search(r"\w\Z", keyword) else after.removeprefix(r"\b")
    return before + written + after
