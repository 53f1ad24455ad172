"""Turn a user's file into text, and name the kinds of file that only look like data."""

import codecs
import json
import math
import re

from hillclimb.errors import InputError

MAX_BYTES = 256 * 2**20

_CONFLICT_START = re.compile(r"^<{7}(?: .*)?\r?\n", re.MULTILINE)


def check_size(path: str, size: int) -> None:
    if size > MAX_BYTES:
        problem = f"the file is too large: {math.ceil(size / 2**20)} MiB, where the limit is {MAX_BYTES >> 20} MiB"
        raise InputError(path, problem, "Split it into several files.")


def decode(path: str, data: bytes, encoding: str | None = None, *, fix: str = "Save the file as UTF-8.") -> str:
    """The file's text without its byte-order mark. Line endings are kept. `fix` is for a file in another encoding."""
    if data.startswith(b"version https://git-lfs.github.com/spec/"):
        raise InputError(
            path,
            "this is a Git LFS pointer, not the file itself",
            "Take the path out of LFS in .gitattributes and commit the real file.",
        )
    try:
        text = data.decode(encoding).removeprefix("\ufeff") if encoding else data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}", f"not valid {encoding or error.encoding.upper()}", fix) from None
    conflict = _CONFLICT_START.search(text) if "<<<<<<<" in text else None
    if conflict and text.rfind("\n>>>>>>>") > conflict.start():
        line = text.count("\n", 0, conflict.start()) + 1
        raise InputError(f"{path}:{line}", "merge-conflict markers", "Resolve the conflict and commit the file.")
    return text


def as_text(data: bytes) -> str:
    """For comparing or quoting any file, where `decode` would refuse some. A byte that is no text shows as `\\xe9`."""
    return data.decode(json.detect_encoding(data), "backslashreplace")


def encode_like(original: bytes, text: str) -> bytes:
    """Encode edited text as the original was encoded, so that unedited lines keep their bytes."""
    encoding = json.detect_encoding(original)
    if original.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):  # Python would write the other byte order
        return f"\ufeff{text}".encode(f"{encoding}-be")
    return text.encode(encoding)
