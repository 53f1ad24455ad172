"""`record.md`: the change and its grade first, then the evidence."""

from msgspec import Struct

from hillclimb.proof.receipt import Receipt
from hillclimb.text.escape import code, fenced, folded, prose

_SHORT_PATCH = 16  # lines


class Record(Struct, frozen=True):
    """A loop's account of its results, in Markdown."""

    summary: str
    meaning: str  # of the grade
    next_grade: str
    sections: dict[str, str]
    warning: str = ""  # what a reviewer must see before anything else


def render(receipt: Receipt, record: Record, patch: bytes) -> str:
    lines = _essentials(patch)
    diff = fenced("\n".join(lines), "diff")
    files = ", ".join(map(code, receipt.files))
    parts = [
        f"## {prose(receipt.title)}",
        *([record.warning] if record.warning else []),
        record.summary,
        *_revised(receipt),
        f"**Grade: {receipt.grade}.** {record.meaning}",
        *([f"{files}:", diff] if len(lines) <= _SHORT_PATCH else [f"It changes {files}.", folded("The patch", diff)]),
        *(f"### {heading}\n\n{body}" for heading, body in record.sections.items()),
        "---",
        f"{record.next_grade} Check these results with `hillclimb verify {receipt.id} --rerun`. Merge to accept the "
        f"change. To refuse it for good, close the pull request or run `hillclimb decline {receipt.id}`.".lstrip(),
        f"To leave a part out, comment `/hillclimb drop WORDS`, or run `hillclimb revise {receipt.id} --drop WORDS`."
        + " For another try, comment `/hillclimb redo` and say what you want." * (receipt.proposer == "model"),
    ]
    return "\n\n".join(parts) + "\n"


def _revised(receipt: Receipt) -> list[str]:
    if not (revision := receipt.revision):
        return []
    dropped = f"A reviewer dropped {', '.join(code(it, 80) for it in revision.dropped)}." * bool(revision.dropped)
    redone = f"This is try {revision.redone + 1:,}, with a reviewer's guidance." * bool(revision.redone)
    return [f"{dropped} {redone}".strip()]


def without_footer(record: str) -> str:
    """For where there is no branch to merge or decline."""
    return record.rpartition("\n---\n")[0]


def _essentials(patch: bytes) -> list[str]:
    """The patch without git's headers. File names stay only where there are several."""
    lines, in_hunk = [], False
    several = patch.count(b"\ndiff --git ") > 0
    for line in patch.decode(errors="replace").replace("\r\n", "\n").rstrip("\n").split("\n"):
        if line.startswith("diff --git "):
            in_hunk = False
            lines += [line] if several else []
        elif line.startswith("@@"):
            lines += ["@@"] if in_hunk else []
            in_hunk = True
        elif in_hunk:
            lines.append(line)
    return lines or ["(not UTF-8 text: see change.patch)"]
