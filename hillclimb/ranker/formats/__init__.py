"""The forms in which a ranker can be written, told apart by the ending of its file's name."""

from pathlib import PurePosixPath
from typing import Protocol

from hillclimb.config import RankerConfig
from hillclimb.ranker.formats import python, yaml_rules
from hillclimb.ranker.formats.base import Ranker
from hillclimb.services.git.files import Files, Tree


class RankerFormat(Protocol):
    """A module."""

    def load(self, config: RankerConfig, files: Files, source: bytes) -> Ranker:
        """The ranker as it would be with this source, among the repository's other files."""

    def dependencies(self, config: RankerConfig, tree: Tree) -> list[str]:
        """The other files that decide its answers. A change to one makes a waiting proposal outdated."""


RANKER_FORMATS: dict[str, RankerFormat] = {".py": python, ".yaml": yaml_rules}


def format_of(config: RankerConfig) -> RankerFormat:
    """Any other ending, such as .yml or .json, holds rules too."""
    return RANKER_FORMATS.get(PurePosixPath(config.path).suffix, yaml_rules)
