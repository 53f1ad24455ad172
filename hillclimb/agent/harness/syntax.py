"""Whether a file still loads after an edit: its front matter, or all of it if it is data or Python."""

import json
import posixpath
import re
import tomllib
import warnings
from collections.abc import Callable

import yaml

from hillclimb.agent.harness import front_matter
from hillclimb.errors import InputError

_Parser = Callable[[str], object]
_YAML: tuple[str, _Parser] = "YAML", lambda text: list(yaml.compose_all(text, Loader=yaml.SafeLoader))
_PARSERS: dict[str, tuple[str, _Parser]] = {
    ".json": ("JSON", json.loads),
    ".toml": ("TOML", tomllib.loads),
    ".yml": _YAML,
    ".yaml": _YAML,
    ".py": ("Python", lambda text: compile(text, "", "exec", dont_inherit=True)),
}
_NEEDED = ("name", "description")  # an agent lists a skill or a subagent by these


def breakage(path: str, old: str | None, new: str) -> InputError | None:
    """What the edit breaks, if anything. `old` is None for a new file. One that was invalid already may stay so."""
    if parser := _PARSERS.get(posixpath.splitext(path)[1].lower()):
        fault = _fault(path, new, *parser)
        return fault if fault and old is not None and not _fault(path, old, *parser) else None
    return _in_front_matter(path, old or "", new)


def _fault(path: str, text: str, language: str, parse: _Parser) -> InputError | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            parse(text)
    except (json.JSONDecodeError, SyntaxError) as error:
        line, why = error.lineno or 1, error.msg
    except yaml.MarkedYAMLError as error:
        line, why = error.problem_mark.line + 1 if error.problem_mark else 1, str(error.problem)
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        why = str(error).partition("\n")[0]
        line = int(found[1]) if (found := re.search(r"at line (\d+)", why)) else max(1, len(text.splitlines()))
    else:
        return None
    problem = f"the file is no longer valid {language} ({why})"
    return InputError(f"{path}:{line}", problem, "Check the quotes, commas, brackets and indentation there.")


def _in_front_matter(path: str, old: str, new: str) -> InputError | None:
    try:
        before = front_matter.fields(path, old) or {}
    except InputError:
        return _in_loose_front_matter(path, old, new)
    try:
        after = front_matter.fields(path, new)
    except InputError as error:
        verb = "is " if error.problem.startswith("not ") else "is not valid: "
        return InputError(error.place, f"the front matter {verb}{error.problem}", error.fix)
    if before and after is None:
        return _gone(path)
    for key in _NEEDED:
        if front_matter.has_text(before.get(key)) and not front_matter.has_text((after or {}).get(key)):
            fix = "Keep it, and put it in quotes if it begins with #, [ or {."
            return InputError(f"{path}:{before[key].start_mark.line + 1}", f"the front matter loses its `{key}`", fix)
    return None


def _in_loose_front_matter(path: str, old: str, new: str) -> InputError | None:
    """Some agents load front matter that is not valid YAML, so it is still not to be lost."""
    if front_matter.is_present(old) and not front_matter.is_present(new):
        return _gone(path)
    for key in _NEEDED:
        if front_matter.setting(old, key) and front_matter.setting(new, key) is None:
            return InputError(f"{path}:1", f"the front matter loses its `{key}`", "Keep it.")
    return None


def _gone(path: str) -> InputError:
    fix = "Keep it at the very top, as `key: value` lines between two `---` lines."
    return InputError(f"{path}:1", "the front matter is gone", fix)
