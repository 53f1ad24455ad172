"""Read a file of JSON: one value, or one after another as in JSON Lines, whatever the file is called."""

import json
import math
import re
from typing import Any

import msgspec
from msgspec import Struct

from hillclimb.errors import InputError
from hillclimb.text.decoding import check_size, decode

MAX_DEPTH = 200

_decode_strictly = msgspec.json.Decoder().decode
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")  # files joined with `cat` have byte-order marks between them
_SURROGATE = re.compile("[\ud800-\udfff]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_UNFINISHED_TOKEN = re.compile(r"[-+.eE]+|t(ru?)?|f(a(ls?)?)?|n(ul?)?|\\?u[0-9a-fA-F]{0,4}|")
_SQUARE_BRACKETS = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


class Document(Struct, frozen=True, gc=False):
    value: Any
    line: int | None = None  # where it starts; None when it is the whole file

    def place(self, path: str) -> str:
        return path if self.line is None else f"{path}:{self.line}"


def parse(path: str, data: bytes, *, may_be_empty: bool = False) -> list[Document]:
    """Every JSON value in the file."""
    check_size(path, len(data))
    text = decode(path, data)
    try:
        documents, pieces = _parse_quickly(text) or (_parse_carefully(path, text), [text])
    except RecursionError:
        raise _too_deep(path) from None
    if not documents and not may_be_empty:
        raise InputError(path, "the file is empty", "Write it again, or delete it.")
    if any(_nests_too_deeply(piece) for piece in pieces if len(piece) > 2 * MAX_DEPTH):
        raise _too_deep(path)
    return documents


def _parse_quickly(text: str) -> tuple[list[Document], list[str]] | None:
    """Strict JSON or JSON Lines, with the text of each value; None for anything else."""
    try:
        return [Document(_decode_strictly(text))], [text]
    except msgspec.DecodeError:
        lines = text.split("\n")
    try:
        return [Document(_decode_strictly(line), number) for number, line in enumerate(lines, 1) if line.strip()], lines
    except msgspec.DecodeError:
        return None


def _parse_carefully(path: str, text: str) -> list[Document]:
    """Also read what Python and JavaScript write (NaN, half an emoji), and say where anything else breaks."""
    decoder = json.JSONDecoder(parse_constant=lambda _: None, parse_float=_finite)
    documents: list[Document] = []
    line, start = 1, 0
    position = _skip_space(text, 0)
    while position < len(text):
        line, start = line + text.count("\n", start, position), position
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise _broken(path, error, start, follows_values=bool(documents)) from None
        except ValueError:
            raise InputError(f"{path}:{line}", "a number has too many digits", "Put it in quotes.") from None
        if _SURROGATE_ESCAPE.search(text, start, end):
            value = json.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
        documents.append(Document(value, line))
        position = _skip_space(text, end)
    return [Document(documents[0].value)] if len(documents) == 1 else documents


def _finite(digits: str) -> float | None:
    return number if math.isfinite(number := float(digits)) else None


def _skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _broken(path: str, error: json.JSONDecodeError, start: int, *, follows_values: bool) -> InputError:
    """Explain an error in the value that begins at `start`."""
    text = error.doc.rstrip()
    rest = text[error.pos :]
    if error.msg.startswith("Unterminated") or _UNFINISHED_TOKEN.fullmatch(rest):
        place = _place(path, text, len(text))
        if follows_values and "\n" not in text[start:]:
            return InputError(place, "the last line is half-written", "Complete it or delete it.")
        return InputError(place, "the JSON is cut off: the file is half-written", "Write the file again in full.")
    if (rest.startswith(("]", "}")) and text[: error.pos].rstrip().endswith(",")) or "trailing comma" in error.msg:
        fix = "Remove the comma before the closing bracket."
    elif rest.startswith(("//", "/*", "#")):
        fix = "Remove the comment: JSON has none."
    elif path.lower().endswith((".csv", ".tsv")):
        fix = "This takes JSON. To bring in a spreadsheet, use `hillclimb import`."
    elif rest.startswith("```"):
        fix = "Remove the Markdown code fence around the JSON."
    elif rest.startswith(("'", "“", "”")):
        fix = 'Use straight double quotes (").'
    elif error.msg.startswith("Invalid control"):
        fix = r"Close the string, or write a line break in it as \n and a tab as \t."
    elif error.msg.startswith("Invalid \\"):
        fix = r"Write a backslash as \\."
    else:
        fix = "Correct it there: the file must be JSON or JSON Lines."
    problem = error.msg.removesuffix(" at")
    return InputError(_place(path, text, error.pos), f"not valid JSON ({problem[0].lower()}{problem[1:]})", fix)


def _place(path: str, text: str, position: int) -> str:
    line, column = text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position)
    return f"{path}:{line}:{column}"


def _nests_too_deeply(text: str) -> bool:
    """Measured on the brackets of valid JSON, which is many times faster than walking its values."""
    if text.count("[") + text.count("{") <= MAX_DEPTH:
        return False
    unescaped = text.encode().replace(b"\\\\", b"").replace(b'\\"', b"") if "\\" in text else text.encode()
    structure = unescaped.translate(_SQUARE_BRACKETS, _NOT_STRUCTURE).replace(b'""', b"")
    brackets = b"".join(structure.split(b'"')[::2])  # those outside strings
    for _ in range(MAX_DEPTH):
        brackets = brackets.replace(b"[]", b"")  # takes off the innermost level
        if not brackets:
            return False
    return True


def _too_deep(path: str) -> InputError:
    return InputError(path, f"the JSON is nested more than {MAX_DEPTH} levels deep", "Record a flatter structure.")
