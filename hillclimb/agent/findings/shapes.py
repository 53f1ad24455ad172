"""Reduce a message to its shape, so that the same problem with other values falls in one group."""

import re

_WINDOW = 4000  # a long output says what went wrong at its start or its end
_TAGS = re.compile(r"</?(?:tool_use_error|error|output|stderr|stdout)>|\x1b\[[\d;]*m")
_FRAMING = re.compile(
    r"(?:error: )?exit code|process exited|wall time|chunk id|original token|output:|traceback|<returncode|\W*$", re.I
)
_EXCEPTION = re.compile(r"(?:E\s+)?[\w.]*(?:Error|Exception): ")
_COMPLAINT = re.compile(
    r"\b(?:error|fatal|failed|cannot|can't|denied|not found|no such|no module|invalid|not permitted|no matches)", re.I
)
_VALUE = re.compile(
    r"""(?<!\w)(?:'[^']*'|"[^"]*"|`[^`]*`)"""  # quoted
    r"""|(?<![^\s(\[=])[^\s(\[=]*?(?:[\d/\\@]|\w\.\w)(?:\S*[^\s,.:;)\]])?"""  # a number, an id, a path or an address
)


def telling_line(text: str) -> str:
    """The line of a tool's output that says what went wrong."""
    if len(text) > 2 * _WINDOW:
        text = text[:_WINDOW].rpartition("\n")[0] + "\n" + text[-_WINDOW:].partition("\n")[2] if "\n" in text else text
    lines = [line for line in map(str.strip, _TAGS.sub("", text).splitlines()) if not _FRAMING.match(line)]
    exceptions = (line for line in reversed(lines) if _EXCEPTION.match(line))
    complaints = (line for line in lines if _COMPLAINT.search(line))
    return next(exceptions, None) or next(complaints, None) or next(iter(lines), "")


def shape(line: str) -> str:
    """The first words of the line, with … for each value."""
    bare = _VALUE.sub("…", " ".join(line[:400].split()))
    return " ".join(re.sub(r"…(?:[\s,:]*…)+", "…", bare).split()[:16]).rstrip(".")
