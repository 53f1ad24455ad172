"""One spelling for each bucket: `Open ` is `open`."""

import unicodedata
from collections.abc import Collection, Iterable


def canonical(name: str, known: Collection[str]) -> str:
    """The known name that differs from this one only in case, Unicode form or outer space; else this one, tidied."""
    return spellings([name], known)[name]


def spellings(names: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """How to spell each name: as in `known`, or else as the most lower-case of its variants among `names`."""
    tidied = {name: unicodedata.normalize("NFC", name).strip() for name in names}
    # Later entries win, and lower case sorts last.
    preferred = {_fold(name): name for name in (*sorted(tidied.values()), *sorted(known))}
    return {name: tidy if tidy in known else preferred[_fold(tidy)] for name, tidy in tidied.items()}


def _fold(name: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold()).strip()
