"""The forms in which a ranker can be written: YAML rules, a table of labels, a Python function, or any program."""

import re

from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.ranker.formats import command, python, yaml_rules
from hillclimb.ranker.formats.base import Ranker
from hillclimb.ranker.formats.own import Changed, Recorded
from hillclimb.services.git.files import Files, Tree
from hillclimb.text.decoding import as_text

_RULE_KEYS = re.compile(r"""\bbucket["']?:|^[{ "']*rules["']?: *\[?\w""", re.MULTILINE)


def load(config: RankerConfig, files: Files, changed: Changed, recorded: Recorded) -> Ranker:
    """The ranker as it would be with these changes to the repository's files."""
    if config.run:
        return command.load(config, files, changed, recorded)
    if config.function:
        return python.load(config, files, changed, recorded)
    source = (changed[config.path] if config.path in changed else files.read(config.path)) or b""
    try:
        return yaml_rules.load(config, files, source)
    except InputError:
        from hillclimb.ranker.formats import labels  # rules need none of its parsers

        # Rules with a mistake in them are not a table with a label called `rules`.
        is_rules = _RULE_KEYS.search(as_text(source)) or not labels.read(config.path, source)
        if is_rules and not config.path.endswith(".toml"):
            raise
    return labels.LabelRanker(config, source, recorded)


def dependencies(config: RankerConfig, tree: Tree) -> list[str]:
    """The other files that decide its answers. A change to one makes a waiting proposal outdated."""
    return python.dependencies(config, tree) if config.function else []
