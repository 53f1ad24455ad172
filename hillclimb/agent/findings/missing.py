"""Paths that were not there: one that runs keep trying, a shell in the wrong folder, and stray guesses."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from hillclimb.agent.findings.calls import action, argument, calls, command, named_as_look_up, paths, went_wrong
from hillclimb.agent.findings.finding import Occurrence, RawFinding, grouped, mostly_failed
from hillclimb.agent.findings.rules import Rulebook
from hillclimb.agent.runs.run import Run, Step

_NO_FILE = re.compile(r"no such file|ENOENT|no matches found|did not match any file|file not found", re.I)
_NO_SUCH = re.compile(r"does not exist|cannot find (?:module|the)", re.I)  # said of users and branches too
_PATH = re.compile(r"[\w.~*@/-]*[./][\w.~*@/-]*")
_CD = re.compile(r"""(?:^|&&|;|\n)\s*cd\s+["']?([^\s;&|"']+)""")
_STAYS = "The shell stays where `cd` left it. Have the harness ask for absolute paths, or for `(cd DIR && ...)`."


def detect(errors: Sequence[Occurrence], runs: Sequence[Run], rules: Rulebook) -> Iterator[RawFinding]:
    """Takes only those errors that are about a missing path."""
    absent = [(seen, path) for seen in errors if (path := _missing(seen)) is not None]
    elsewhere = [seen for seen, path in absent if _in_wrong_folder(seen, path)]
    what = "the agent gave a path from the root while its shell was in a subfolder"
    yield RawFinding(
        kind="error", about=("", "", "wrong folder"), what=what, severity=0.5, occurrences=elsewhere, advice=_STAYS
    )
    taken = {seen.place for seen in elsewhere}
    by_name = grouped((_end(path, 1), (seen, path)) for seen, path in absent if seen.place not in taken)
    present = _present(runs) if by_name else {}
    for name, tries in by_name.items():
        # A name that other folders have, such as index.ts, tells a file only together with its folder.
        depth = 2 if name in present else 1
        end = Counter(_end(path, depth) for _, path in tries).most_common(1)[0][0]
        same = [(seen, path) for seen, path in tries if _end(path, depth) == end]
        if end in present:  # it may have been removed since
            same = [(seen, path) for seen, path in same if (seen.run.at or "") > present[end]]
        if name.strip("*.") and len({seen.run.id for seen, _ in same}) > 1:
            taken.update(seen.place for seen, _ in same)
            yield RawFinding(
                kind="error",
                about=(name, "", "missing"),
                what="the agent tried a path that is not there",
                quote=_shared_end([path for _, path in same]),
                severity=0.4,
                occurrences=[seen for seen, _ in same],
                # Agents look for usual files that a project may not have. The harness is to blame only if it names one.
                minor=not (rules.is_empty or rules.mentions(name) or mostly_failed([seen for seen, _ in same])),
            )
    # A command that misses a file may be stuck, and is left to count as any other error.
    stray = [seen for seen, _ in absent if seen.place not in taken and named_as_look_up(action(seen.call))]
    what = "the agent looked for files that are not there, which have nothing in common"
    yield RawFinding(kind="error", about=("", "", "missing"), what=what, severity=0.1, occurrences=stray, minor=True)


def _missing(seen: Occurrence) -> str | None:
    """The path, or "" where the call does not tell which. None for another kind of error."""
    said, step = seen.text or "", seen.call
    no_file = _NO_FILE.search(said)
    if not no_file and not _NO_SUCH.search(said):
        return None
    named = paths(step) or [path for path in _PATH.findall(command(step) or "") if path.strip("./") and path in said]
    if not named and (line := command(step)):  # git names only the folder, and then the file
        named = [path for path in _PATH.findall(line) if f"'{path}'" in step.text]
    return max(named, key=len).rstrip("/") if named else "" if no_file else None


def _in_wrong_folder(seen: Occurrence, path: str) -> bool:
    """Whether the path starts with the folder that the shell was last sent to."""
    top, slash, _ = path.removeprefix("./").partition("/")
    if not (top and slash and command(seen.call)):
        return False
    if f"{top}/{top}/" in (seen.text or "") and f"{top}/{top}/" not in path:
        return True
    earlier = (step for step in reversed(seen.run.steps[: seen.step]) if step.agent == seen.call.agent)
    return next((_end(moves[-1].rstrip("/"), 1) for step in earlier if (moves := _moves(step))), None) == top


def _moves(step: Step) -> list[str]:
    return _CD.findall(argument(step, "command", "cmd") or "") if command(step) is not None else []


def _present(runs: Sequence[Run]) -> dict[str, str]:
    """When a call last worked on each file, or in each folder, by its name alone and with its parent's."""
    # A search of a folder that is not there may just find nothing.
    given = ((run, step) for run in runs for _, step in calls(run) if isinstance(step.input, dict))
    opened = ((run, step) for run, step in given if step.input.keys().isdisjoint(("pattern", "command")))
    named = {(run.at or "", path) for run, step in opened if not went_wrong(run, step) for path in paths(step)}
    pairs = ((pair, at) for at, path in sorted(named) for pair in pairwise(["", *_parts(path)]))
    return {end: at for pair, at in pairs for end in (pair[1], "/".join(pair))}


def _shared_end(tried: Sequence[str]) -> str:
    columns = takewhile(lambda names: len(set(names)) == 1, zip(*(_parts(path)[::-1] for path in tried), strict=False))
    return "/".join(reversed([names[0] for names in columns]))


def _parts(path: str) -> list[str]:
    return path.replace("\\", "/").split("/")


def _end(path: str, depth: int) -> str:
    """Each person's checkout has its own root, so only the end of a path can be compared."""
    return "/".join(_parts(path)[-depth:])
