"""Turn a model's numbered replacements into new file contents."""

import json
import tomllib
from collections.abc import Callable, Mapping, Sequence

from hillclimb.agent.propose.writer import Replacement
from hillclimb.errors import InputError
from hillclimb.yamlfile import YamlFile

_PARSERS: dict[tuple[str, ...], Callable[[str], object]] = {
    (".json",): json.loads,
    (".toml",): tomllib.loads,
    (".yml", ".yaml"): lambda text: YamlFile("", text),
    (".py",): lambda text: compile(text, "", "exec", dont_inherit=True),
}


class RefusedEditError(Exception):
    """The message finishes the sentence "It was refused because it ..."."""


def apply(harness: Mapping[str, str], replacements: Sequence[Replacement]) -> dict[str, str]:
    """The files that change. Each keeps its own line endings."""
    paths, texts = list(harness), dict(harness)
    for replacement in replacements:
        if not 1 <= replacement.file <= len(paths):
            raise RefusedEditError("names a file that is not in the harness")
        path = paths[replacement.file - 1]
        texts[path] = _replace(path, texts[path], replacement)
    changed = {path: text for path, text in texts.items() if text != harness[path]}
    if not changed:
        raise RefusedEditError("changes nothing")
    for path, text in changed.items():
        if _parses(path, harness[path]) and not _parses(path, text):
            raise RefusedEditError(f"would leave {path} invalid")
    return changed


def _replace(path: str, text: str, replacement: Replacement) -> str:
    ending = "\r\n" if "\r\n" in text else "\n"
    old, new = (part.replace("\r\n", "\n").replace("\n", ending) for part in (replacement.old, replacement.new))
    if not old:
        if not new.strip():
            return text
        return text + (ending if text and not text.endswith("\n") else "") + new.rstrip() + ending
    if text.count(old) != 1:
        raise RefusedEditError(f"replaces text that is not in {path} exactly once")
    return text.replace(old, new)


def _parses(path: str, text: str) -> bool:
    try:
        for endings, parse in _PARSERS.items():
            if path.endswith(endings):
                parse(text)
    except (ValueError, SyntaxError, InputError):
        return False
    return True
