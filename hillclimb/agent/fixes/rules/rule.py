"""What is read from the instructions, and the facts that reading needs."""

from collections.abc import Callable
from typing import NamedTuple

from hillclimb.agent.findings.finding import HarnessLine
from hillclimb.agent.guards.match import Match


class Rule(NamedTuple):
    line: HarnessLine
    match: Match
    commands: tuple[str, ...] = ()  # that must come first, as they are written
    first: tuple[str, ...] = ()  # and as they are recognised
    says: str = ""  # a prohibition's own sentence

    @property
    def name(self) -> str:
        patterns = (
            it for it in self.match.run or self.match.path or self.match.tool if "*:" not in it
        )  # those say the same again
        return ", ".join(f"`{it.removeprefix('* ').replace(' * ', ' … ')}`" for it in patterns)


class Vocabulary(NamedTuple):
    """Facts that tell a command or a path from any other name in backticks."""

    is_program: Callable[[str], bool]
    is_path: Callable[[str], bool]
