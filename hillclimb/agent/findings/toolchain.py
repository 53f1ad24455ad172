"""Tests, linters and builds that ran and failed: one finding for each, whatever it said."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from hillclimb.agent.findings.calls import command
from hillclimb.agent.findings.finding import Occurrence, RawFinding, grouped
from hillclimb.agent.runs.run import Step

TESTS = "the tests"
OTHER = "another command"  # it passed after an edit
JOBS = {
    "the linter": re.compile(r"\w*lint|vet|ruff|clippy|flake8|rubocop|staticcheck|biome|prettier|(?:go|rust)?fmt"),
    "the build": re.compile(r"build|compile|tsc|typecheck|mypy|pyright"),
    TESTS: re.compile(r"(?:py|vi|unit|c)?tests?|jest|rspec|mocha|phpunit"),
}
# What follows these is a file, a branch or a message, which may have any name.
_RUNS_NO_CHECK = re.compile(r"git|gh|cd|rm|mkdir|cp|mv|ls|cat|echo|grep|rg|find|which|test")
_NAMING = 4  # words, as in `python -m ruff check`

Check = tuple[str, str]  # its job, and the command


def checks(step: Step) -> tuple[Check | None, ...]:
    """For each command that the call joins with `&&`, the check that it is, however its output is trimmed."""
    return _checks(line) if (line := command(step)) else ()


@lru_cache(maxsize=4096)
def _checks(line: str) -> tuple[Check | None, ...]:
    return tuple(_check(part.strip()) for part in line.partition("|")[0].replace("2>&1", "").split("&&"))


def may_check(line: str) -> bool:
    """Whether the command could be a project's own check, under a name that tells nothing."""
    return not _RUNS_NO_CHECK.fullmatch(line.split(maxsplit=1)[0].rpartition("/")[2])


def _check(part: str) -> Check | None:
    if not part or not may_check(part):
        return None
    program, *rest = part.split(maxsplit=_NAMING)[:_NAMING]
    named = (program.rpartition("/")[2], *rest)
    names = [name for word in named if "/" not in word for name in re.split(r"[-:_.]", word)]
    return next(((job, part) for name in names for job, pattern in JOBS.items() if pattern.fullmatch(name)), None)


def findings(failures: Iterable[tuple[str, bool, Occurrence]]) -> Iterator[RawFinding]:
    """Each failure comes with its job, and whether it was the run's last call."""
    for (job, is_last), occurrences in grouped(((job, is_last), seen) for job, is_last, seen in failures).items():
        yield RawFinding(
            kind="error",
            about=(job, "", "left failing" if is_last else "during the work"),
            what=f"the agent stopped with {job} failing" if is_last else f"{job} failed during the work",
            severity=0.4 if is_last else 0.1,
            occurrences=occurrences,
            minor=not is_last,
        )
