"""The instructions that a run had, cut down to what a reader needs."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from hillclimb.agent.harness import readers
from hillclimb.agent.runs.run import Run
from hillclimb.services.git.files import Tree
from hillclimb.text.decoding import as_text

if TYPE_CHECKING:
    from hillclimb.agent.workspace import AgentWorkspace

# Only to choose what to leave out of a file that is too long.
_DIRECTIVE = re.compile(r"\b(?:must|never|always|required?|do not|don't|before|only|should|ask)\b", re.IGNORECASE)
_PARTS = re.compile(r"(```.*?```|^#+ [^\n]*)", re.DOTALL | re.MULTILINE)


def of_run(run: Run, texts: Mapping[str, str], space: "AgentWorkspace | None") -> dict[str, str]:
    """As they stood on its day, if git knows. A rule that came later must not be held against it."""
    always = space.always_read_by(run.format) if space else readers.always_read_by(run.format, texts, {})
    paths = [path for path in always if path in texts] or list(texts)
    if space and space.commit and run.at and texts is space.instructions:
        repo = space.files.repo
        if then := repo.ask("rev-list", "-1", "--first-parent", f"--before={run.at}", space.commit).strip():
            tree = Tree(repo, then)
            if older := {path: as_text(data) for path in paths if (data := tree.read(path)) is not None}:
                return older
    return {path: texts[path] for path in paths}


def shown(texts: Mapping[str, str], room: int) -> str:
    """In about `room` characters. The sections that are densest in directions are kept first."""
    sections = [(path, text) for path, whole in texts.items() for text in _sections(whole)]
    kept: dict[int, str] = {}
    for n in sorted(range(len(sections)), key=lambda n: -_density(sections[n][1])):
        text = sections[n][1]
        kept[n] = text if len(text) <= room else text[:room] + " [...]\n" if not kept else "[...]\n"
        room = max(0, room - len(kept[n]))
    files = {path: "".join(kept[n] for n, it in enumerate(sections) if it[0] == path) for path in texts}
    return "\n".join(
        f'<instructions file="{path}">\n{_merged(text).strip()}\n</instructions>' for path, text in files.items()
    )


def _sections(text: str) -> list[str]:
    found = [""]
    for part in _PARTS.split(text):
        if part.startswith("#"):
            found.append("")
        found[-1] += part
    return [it for it in found if it.strip()]


def _density(section: str) -> float:
    return len(_DIRECTIVE.findall(section)) / (len(section) + 200)


def _merged(text: str) -> str:
    return re.sub(r"(?m)(?:^\[\.\.\.\]\n)+", "[...]\n", text)
