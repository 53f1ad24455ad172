"""Turn a user's file into text, and name the kinds of file that only look like data."""

import codecs
import math
import re

from hillclimb.errors import InputError

MAX_BYTES = 256 * 2**20

# UTF-32 goes first: its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_CONFLICT_START = re.compile(r"^<{7}(?: .*)?\r?\n", re.MULTILINE)


def check_size(path: str, size: int) -> None:
    if size > MAX_BYTES:
        problem = f"the file is too large: {math.ceil(size / 2**20)} MiB, where the limit is {MAX_BYTES >> 20} MiB"
        raise InputError(path, problem, "Split it into several files.")


def _encoding(data: bytes) -> tuple[bytes, str]:
    for mark, name in _MARKS:
        if data.startswith(mark):
            return mark, name
    if len(data) > 1 and (data[0] == 0) != (data[1] == 0):
        return b"", "utf-16-be" if data[0] == 0 else "utf-16-le"
    return b"", "utf-8"


def decode(path: str, data: bytes) -> str:
    """The file's text without its byte-order mark. Line endings are kept."""
    if data.startswith(b"version https://git-lfs.github.com/spec/"):
        raise InputError(
            path,
            "this is a Git LFS pointer, not the file itself",
            "Take the path out of LFS in .gitattributes and commit the real file.",
        )
    mark, encoding = _encoding(data)
    try:
        text = data[len(mark) :].decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}", f"not valid {encoding.upper()}", "Save the file as UTF-8.") from None
    conflict = _CONFLICT_START.search(text) if "<<<<<<<" in text else None
    if conflict and text.rfind("\n>>>>>>>") > conflict.start():
        line = text.count("\n", 0, conflict.start()) + 1
        raise InputError(f"{path}:{line}", "merge-conflict markers", "Resolve the conflict and commit the file.")
    return text


def encode_like(original: bytes, text: str) -> bytes:
    """Encode edited text as the original was encoded, so that unedited lines keep their bytes."""
    mark, encoding = _encoding(original)
    return mark + text.encode(encoding)
