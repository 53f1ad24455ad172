"""A harness's files as text."""

from collections.abc import Iterable

from hillclimb.decoding import decode
from hillclimb.errors import InputError


def harness_texts(files: Iterable[tuple[str, bytes]]) -> dict[str, str]:
    """By path, less the binary files that a pattern such as `skills/**` brings in."""
    texts = {}
    for path, data in files:
        try:
            texts[path] = decode(path, data)
        except InputError:
            if b"\0" not in data:
                raise
    return texts
