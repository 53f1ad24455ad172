"""A pull request's title and body."""

from hillclimb.publish.proposal import Proposal
from hillclimb.text import inert, one_line

LIMIT = 65_536
_SECTION = "\n\n### "


def title(proposal: Proposal) -> str:
    return inert(one_line(f"hillclimb({proposal.receipt.loop}): {proposal.receipt.title}", 120))


def shorten(record: str, link: str) -> str:
    """As many of the record's whole sections as fit, so that no fence or fold is left open."""
    more = f"\n\n---\n\nThe record is too long for a pull request. [Read all of it]({link}).\n"
    sections = record.split(_SECTION)
    for keep in range(len(sections) - 1, 0, -1):
        if fits(text := _SECTION.join(sections[:keep]) + more):
            return text
    # The patch itself is too long; the title, summary and grade come before it. A cut could open a code span.
    return "\n\n".join(part for part in record.split("\n\n")[:3] if len(part.encode()) < LIMIT // 4) + more


def fits(text: str) -> bool:
    return len(text.encode()) <= LIMIT  # bytes, which are never fewer than characters
