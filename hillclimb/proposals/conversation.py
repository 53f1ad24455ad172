"""What people with write access say on a proposal's pull request. Anyone else's words are dropped here."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Literal

from msgspec import Struct

from hillclimb.services.forge import Comment, Forge, same_text
from hillclimb.text.escape import one_line

_COMMAND = re.compile(r"^ {0,3}/hillclimb(?:[ \t]+(\S+)[ \t]*(.*))?\s*$", re.MULTILINE | re.IGNORECASE)
_NOT_MEANT = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)|<!--.*?(?:-->|\Z)", re.MULTILINE | re.DOTALL)
_OURS = "<!-- hillclimb"
_REASONS, _LONGEST = 3, 1000


class Request(Struct, frozen=True):
    """`commit` is no command, but a person's own commit on the branch."""

    id: str
    verb: Literal["drop", "redo", "commit", "unknown"]
    words: tuple[str, ...] = ()  # for `drop` one for each command, and for `commit` the files outside the harness
    patch: bytes = b""
    is_from_terminal: bool = False


class Conversation:
    def __init__(self, forge: Forge, number: int) -> None:
        self._forge, self._number, self._may_write = forge, number, cache(forge.may_write)

    def requests(self) -> Iterator[Request]:
        """One for each comment that has a command at the start of a line, oldest first."""
        for comment in self._comments():
            if (request := _request(comment)) and self._is_heard(comment):
                yield request

    def reasons(self) -> str:
        """The last few things that were said."""
        said = (it for it in reversed(self._comments()) if it.body.strip() and not _request(it) and self._is_heard(it))
        return "\n".join(reversed([one_line(it.body, 500) for it in islice(said, _REASONS)]))

    def reply(self, request: Request, markdown: str) -> None:
        """Once, even if an earlier pass died before it could note that it had."""
        text = f"{markdown}\n\n{_OURS} answers {request.id} -->"
        if not any(same_text(it.body, text) for it in self._forge.comments(self._number)):
            self._forge.add_comment(self._number, text)

    def _comments(self) -> list[Comment]:
        every = (*self._forge.comments(self._number), *self._forge.review_comments(self._number))
        return sorted(every, key=lambda it: it.at)

    def _is_heard(self, comment: Comment) -> bool:
        """With a person's token, hillclimb's own replies are a person's too."""
        author = comment.author
        return bool(author and not author.is_bot and _OURS not in comment.body and self._may_write(author.login))


def _request(comment: Comment) -> Request | None:
    text = _NOT_MEANT.sub("", comment.body.replace("\r\n", "\n"))
    if not (commands := list(_COMMAND.finditer(text))):
        return None
    verbs = [(it[1] or "").lower().rstrip(":") for it in commands]
    if set(verbs) == {"drop"} and all(it[2] for it in commands):
        return Request(comment.id, "drop", tuple(one_line(it[2], _LONGEST) for it in commands))
    if verbs == ["redo"]:  # its guidance may go on for several lines
        return Request(comment.id, "redo", (one_line(text[commands[0].start(2) :], _LONGEST),))
    return Request(comment.id, "unknown")
