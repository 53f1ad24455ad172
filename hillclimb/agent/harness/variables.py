"""The variables that a program fills in before an agent sees a file."""

import re
from collections.abc import Sequence

from hillclimb.agent.harness.markdown import outside_code
from hillclimb.agent.harness.readers import KNOWN_FILES, RULE_FILES, SKILLS
from hillclimb.text import globs

_NAME = r"[^\W\d]\w*(?:\.\w+)*"
# The group that matches is the name, so `{{x}}` and `{{ x | trim }}` are one variable.
_ANYWHERE = rf"\{{\{{[-~{{]?\s*\.?({_NAME})[^{{}}\n]{{0,200}}\}}\}}|\$\{{({_NAME})[^{{}}\n]{{0,200}}\}}|\$(ARGUMENTS)\b"
_POSITIONAL = r"\$(\d)(?![.,]?\d)"
_FORMAT = rf"(?<![{{$])\{{({_NAME})(?:![rsa])?(?::[^\s{{}}]{{1,20}})?\}}"


def variables(names: Sequence[str], text: str, *, is_lessons: bool = False) -> dict[str, str]:
    """Each variable as it is first written, by a key that tells `{x}` from `{{x}}`. `names` are the file's paths."""
    pattern = _ANYWHERE
    if is_lessons or all(globs.matches(name, RULE_FILES) for name in names):
        # These are loaded as they are, so `${HOME}` in a command is the shell's.
        text = outside_code(text) if re.search(pattern, text) else ""
    elif globs.select(names, ["**/commands"]):
        pattern += f"|{_POSITIONAL}"
    elif not globs.select(names, (*KNOWN_FILES, *SKILLS)):
        pattern += f"|{_FORMAT}"
    found: dict[str, str] = {}
    for match in re.finditer(pattern, text):
        found.setdefault(f"{match.lastindex} {match[match.lastindex or 0]}", match[0])
    return found
