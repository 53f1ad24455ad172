"""When files reached the base, which dates a merge, and a trace that has no date of its own."""

import os
from collections.abc import Iterable
from datetime import UTC, datetime

from hillclimb import globs
from hillclimb.base import Base


def arrivals(base: Base, patterns: Iterable[str]) -> dict[str, datetime]:
    """By path. A shallow clone cannot tell, and gives none."""
    if base.repo.is_shallow():
        return {}
    options = ("--first-parent", "--no-renames", "--no-show-signature", "--diff-filter=A", "--name-only", "-z")
    folders = sorted({globs.root(pattern) or "." for pattern in patterns})
    # No path begins with a slash, so that tells a commit's line from a file's.
    log = base.repo.run("log", *options, "--format=/%ct", base.commit, "--", *folders)
    found: dict[str, datetime] = {}
    moment = datetime.now(UTC)
    for entry in filter(None, (entry.lstrip("\n") for entry in os.fsdecode(log).split("\0"))):
        if entry.startswith("/"):
            moment = datetime.fromtimestamp(int(entry[1:]), UTC)
        else:
            found.setdefault(entry, moment)
    return found
