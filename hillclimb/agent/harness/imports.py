"""`@path` imports, as Claude Code and Gemini CLI follow them."""

import posixpath
import re
from collections.abc import Callable, Container, Iterable

from hillclimb.agent.harness.markdown import is_markdown, outside_code
from hillclimb.services.git.links import Links, resolve

MOST_HOPS = 5

_MENTION = re.compile(r"(?<!\S)@((?:\\ |[^\s#])+)")
_PUNCTUATION = ".,;:!?)\"'"


def imports(path: str, text: str, files: Container[str], links: Links) -> dict[str, str]:
    """What a file imports, each with the name that it is written as.

    A name is an import only if it leads to one of `files`, which sets it apart from `@user` and `@scope/package`.
    """
    found: dict[str, str] = {}
    for mention in mentions(path, text):
        for name in (mention, mention.rstrip(_PUNCTUATION)):
            target = resolve(posixpath.join(posixpath.dirname(path), name.replace("\\ ", " ")), links)
            if target and target in files and not name.startswith("~"):
                found.setdefault(target, name)
                break
    return found


def mentions(path: str, text: str) -> list[str]:
    """Each word that follows an `@`, which may name a file."""
    return _MENTION.findall(outside_code(text)) if "@" in text and is_markdown(path) else []


def follow(first: Iterable[str], read: Callable[[str], str], files: Container[str], links: Links) -> dict[str, str]:
    """The other files that these bring in, nearest first, each with the file that imports it."""
    level = list(first)
    seen, found = set(level), dict[str, str]()
    for _ in range(MOST_HOPS):
        importers, level = filter(is_markdown, level), []
        for path in importers:
            new = [target for target in imports(path, read(path), files, links) if target not in seen]
            seen.update(new)
            found |= dict.fromkeys(new, path)
            level += new
    return found
