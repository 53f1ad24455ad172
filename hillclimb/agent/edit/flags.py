"""What in an edit could give the agent a new reach, or cut it off from its input. Found from the edit itself."""

import re

from hillclimb.agent.harness.structure import losses
from hillclimb.change import Change
from hillclimb.harness_files import HarnessFiles
from hillclimb.services.git.files import Tree

_PATTERNS = {
    "link": r"\b(?:[a-z][\w+]*://|www\.)[^\s)>\]`\"']+|\b[\w-]+(?:\.[\w-]+)*\.(?:com|net|org|io|dev|ai|app|xyz)\b[^\s)`\"']*",
    "command": (
        r"`[^`\n]*[ |][^`\n]*`|^\s*(?:```|\$ ).*"
        r"|\b(?:sudo|curl|wget|ssh|scp|chmod|rm|npx|bash|sh -c|(?:pip|npm) install|git push|docker run)\b[^.\n`]*"
    ),
    "permission": (
        r"[^.\n]*\b(?:permissions?|allow\w*|bypass\w*|dangerous\w*|auto.?approve\w*|no.verify|sandbox|secrets?"
        r"|without (?:asking|confirm\w*|approval)|credentials?|api.?keys?|tokens?|passwords?)\b[^.\n]*"
    ),
}
_MOST = 12
LOST = "lost "  # begins the kind of a flag for something removed


def flags(change: Change, tree: Tree) -> tuple[tuple[str, str], ...]:
    """Each kind of thing, with the words. What the edit only moves or rewraps is not new."""
    lines = [line for _, line in change.edits(tree)]
    added, removed = ("\n".join(line[1:][:2000] for line in lines if line[0] == sign) for sign in "+-")
    found = (
        (kind, words.strip())
        for kind, pattern in _PATTERNS.items()
        for words in re.findall(pattern, added, re.IGNORECASE | re.MULTILINE)
        if words.strip() not in removed
    )
    unique = list(dict.fromkeys(found))
    more = [("and more", f"{len(unique) - _MOST} others; read the whole patch")] if len(unique) > _MOST else []
    return (*unique[:_MOST], *more)


def lost(change: Change, harness: HarnessFiles) -> tuple[tuple[str, str], ...]:
    found = [(LOST + it.kind, f"{it.written} ({it.place})") for it in losses(harness, change)]
    more = [(f"{LOST}too", f"{len(found) - _MOST} others; read the whole patch")] if len(found) > _MOST else []
    return (*found[:_MOST], *more)
