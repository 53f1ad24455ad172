"""What may pass from a trace into the harness: short names of commands and paths, and nothing that weakens a check."""

import re
from collections.abc import Iterable

from hillclimb.agent.guards.match import NUMBER
from hillclimb.text.redaction import redact

_MOST_WORDS, _LONGEST = 8, 100
_NAME = re.compile(r"[\w@%+=:,./*-]+", re.ASCII)
_SENTENCE_LIKE = re.compile(r"[^/]{41}|(?:[A-Za-z]+[-_.,:+]){5}")
_MACHINE = re.compile(r"(?:^|=)(?:/|\.\./)|://|@.*\.[a-z]{2}")  # an absolute path, an address or an account
# What failed without these was meant to fail, and a note would teach every session to get round it.
_OVERRIDES = re.compile(
    r"sudo|su|force|reset|drop|clean|rm|delete|destroy|stash|-[a-zA-Z]?f[a-zA-Z]?|-D|-k"
    r"|--(?:force|no-|admin|hard|insecure|skip|ignore|exclude|deselect|allow|accept|unsafe|break|trusted|update)[\w=-]*"
    r"|(?i:.*(?:danger|sandbox|bypass).*)"
)


def are_plain(words: Iterable[str]) -> bool:
    words = [word.replace(NUMBER, "1") for word in words]
    line = " ".join(words)
    return (
        len(words) <= _MOST_WORDS
        and len(line) <= _LONGEST
        and all(_NAME.fullmatch(it) and not _SENTENCE_LIKE.search(it) and not _MACHINE.search(it) for it in words)
        and redact(line) == line
    )


def overrides_a_check(words: Iterable[str]) -> bool:
    return any(map(_OVERRIDES.fullmatch, words))
