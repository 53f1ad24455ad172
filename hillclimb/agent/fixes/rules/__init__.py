"""Read the rules that instructions state plainly enough to check. What is conditional or unclear is left alone."""

from collections.abc import Sequence

from hillclimb.agent.fixes.outline import Block
from hillclimb.agent.fixes.rules.bans import bans
from hillclimb.agent.fixes.rules.demands import demands
from hillclimb.agent.fixes.rules.rule import Rule, Vocabulary
from hillclimb.agent.fixes.rules.statements import statements

__all__ = ["Rule", "Vocabulary", "read"]


def read(blocks: Sequence[Block], known: Vocabulary) -> list[Rule]:
    """The rules of one file. All that it asks for before one command is one rule."""
    said = list(statements(blocks, known))
    return [*demands(said, known), *bans(said, blocks, known)]
