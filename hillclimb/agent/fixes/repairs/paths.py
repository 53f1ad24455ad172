"""A path that is not there, and one like it that is."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from hillclimb.agent.fixes.project import Project
from hillclimb.agent.fixes.recorded import Seen
from hillclimb.agent.fixes.repairs.commands import own_work
from hillclimb.agent.fixes.repairs.repair import Repair
from hillclimb.agent.guards.match import Match, paths_in


def repairs(failed: Seen, worked: Seen, project: Project, calls: Sequence[Seen]) -> Iterator[Repair]:
    def named(seen: Seen) -> list[str]:
        files = [path for it in own_work(seen.call.commands) for path in paths_in(it)[1:]] or seen.call.files
        return [path for file in files if re.search(r"[./]", file) and (path := project.relative(file, calls))]

    missing = [path for path in named(failed) if "*" not in path and not project.ending_with(path)]
    for bad, good in ((bad, good) for bad in missing for good in named(worked) if good in project.paths):
        (folder, name), (other_folder, other) = posixpath.split(bad), posixpath.split(good)
        if name == other or (folder == other_folder and SequenceMatcher(None, name, other).ratio() >= 0.8):
            pairs = [(bad, good)]
            if name == other and folder and other_folder and not project.ending_with(folder):
                pairs.append((folder, other_folder))
            for reach, (old, new) in enumerate(pairs):
                match, advice = Match(path=(old,)), f"Use `{new}`."
                yield Repair(match, Match(path=(new,)), f"`{old}`", advice, (old, new), False, "does not exist", reach)
