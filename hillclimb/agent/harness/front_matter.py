"""The YAML between two `---` lines at the top of a skill, a subagent, a command or a rule."""

import re

import yaml

from hillclimb.errors import InputError
from hillclimb.text.yaml import YamlFile, is_null

_OPENING = re.compile(r"---[ \t]*\r?\n(?=(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*[\"']?[\w-]+[\"']?:)")
_CLOSING = re.compile(r"^---[ \t]*\r?$", re.MULTILINE)
_CURSOR_GLOBS = re.compile(r"^globs:[ \t]*\*.*", re.MULTILINE)


def fields(path: str, text: str) -> dict[str, yaml.Node] | None:
    """None if the file has no front matter. Raises InputError if it is not valid."""
    if not _OPENING.match(text):
        return None
    block = _block(text)
    if block is None:
        raise InputError(f"{path}:1", "not closed", "End it with a line that holds only `---`.")
    if path.endswith(".mdc"):  # Cursor writes `globs: *.ts`, which YAML takes for an alias
        block = _CURSOR_GLOBS.sub("globs:", block)
    file = YamlFile(path, block)  # with its opening line, so that lines count as in the file
    return file.mapping(file.root, "the front matter") if file.root else None


def is_present(text: str) -> bool:
    """Whether it opens and closes, valid or not."""
    return bool(_OPENING.match(text) and _block(text))


def has_text(node: yaml.Node | None) -> bool:
    return isinstance(node, yaml.ScalarNode) and not is_null(node) and bool(node.value.strip())


def setting(text: str, key: str) -> str | None:
    """What follows a key on its line. Agents accept more than YAML does, as in `paths: **/*.ts`."""
    block = _block(text) if is_present(text) else None
    found = re.search(rf"^{re.escape(key)}:([^#\n]*)", block or "", re.MULTILINE)
    return found[1].strip() if found else None


def _block(text: str) -> str | None:
    closing = _CLOSING.search(text, 3)
    return text[: closing.start()] if closing else None
