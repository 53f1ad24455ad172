"""All escaping: outside text stays text in terminals, Actions logs, Markdown and source comments."""

import re

# Control characters, line separators, direction overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WORKFLOW_COMMAND = re.compile(r"^([^\S\n]*:)(?=:)|(##)(?=\[)", re.MULTILINE)
_REFERENCE = re.compile(
    r"(@(?=\w)|#(?=\d)|\bGH-(?=\d)|/(?:issues|pull)/(?=\d)|\[(?=(?:skip \w+|\w+ skip|no ci)\]))", re.IGNORECASE
)
_ZERO_WIDTH_SPACE = "\u200b"


def printable(text: str) -> str:
    """Text that can neither drive a terminal nor issue a workflow command. Keeps line breaks."""
    text = _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))
    return _WORKFLOW_COMMAND.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", text)


def printable_json(encoded: str) -> str:
    """The same guarantee for a line of JSON, by escapes that leave its value as it was."""
    if not encoded.isascii() or "\x7f" in encoded:
        encoded = _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", encoded)
    return encoded.replace("##[", "##\\u005b")


def one_line(text: str, limit: int | None = None) -> str:
    """Printable text on one line, cut to `limit` characters."""
    line = " ".join(text.split())
    return printable(line if limit is None or len(line) <= limit else line[: limit - 1].rstrip() + "…")


def inert(text: str) -> str:
    """Text that mentions nobody, refers to no issue and skips no CI, for commit messages and pull requests."""
    return _REFERENCE.sub(rf"\1{_ZERO_WIDTH_SPACE}", printable(text))


def code(text: str, limit: int | None = None) -> str:
    """A Markdown code span: nothing in it is a link, a mention or markup."""
    line = inert(one_line(text, limit)) or " "
    ticks = "`" * (_longest_run_of_ticks(line) + 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"{ticks}{line}{ticks}"


def prose(text: str) -> str:
    """One line of Markdown that reads as the plain text given."""
    line = inert(one_line(text)).replace("://", f":{_ZERO_WIDTH_SPACE}//")
    line = re.sub(r"(?i)\bwww(?=\.)", rf"\g<0>{_ZERO_WIDTH_SPACE}", line)
    line = re.sub(r"[\\`*\[\]<>&~$!]|(?<![^\W_])_|_(?![^\W_])|^[#+=|-]|#$", r"\\\g<0>", line)
    return re.sub(r"^\d+(?=[.)](?: |$))", r"\g<0>\\", line)  # or it would begin a numbered list


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block that its content cannot end."""
    fence = "`" * max(3, _longest_run_of_ticks(text) + 1)
    return f"{fence}{language}\n{inert(text).rstrip()}\n{fence}"


def table(header: list[str], rows: list[list[str]]) -> str:
    """A Markdown table of cells that are already Markdown."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def folded(summary: str, body: str) -> str:
    """Markdown behind a summary line, which must be hillclimb's own words."""
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def _longest_run_of_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
