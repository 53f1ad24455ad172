"""Find the text that steers an agent."""

import re
from collections.abc import Sequence

from hillclimb import globs
from hillclimb.adopt import evals, patterns
from hillclimb.adopt.listing import Listing
from hillclimb.errors import InputError

# Kept as patterns where that is safe, so that the next skill or agent is covered too.
_FAMILIES = (
    ".claude/skills/*/SKILL.md",
    ".claude/agents/*.md",
    ".claude/commands/*.md",
    ".cursor/rules/*.mdc",
    ".github/agents/*.md",
    ".github/instructions/*.md",
    "skills/*/SKILL.md",
    "skills/*.md",
    "prompts/*.md",
    "prompts/*.txt",
)
_CONVENTIONS = re.compile(r"(.*/)?((CLAUDE|AGENTS|GEMINI|SKILL|copilot-instructions)\.md|\.(cursor|windsurf)rules)")
_PROMPT = re.compile(
    r"(.*/)?((prompts|rubrics)/[^/]+|([^/]*[_.-])?(prompt|rubric)s?([_.-][^/]*)?)\.(md|txt|j2|jinja2?)", re.IGNORECASE
)
_LESSONS = re.compile(r"(.*/)?(lessons([_-]learned)?|learnings)\.md", re.IGNORECASE)
# Prose about prompts, and whatever grades an agent, are not the agent's to improve.
_NOT_THE_AGENTS = re.compile(rf"(^|/)(docs?/|({'|'.join(evals.FOLDERS)})/|readme\.)|judge|grader", re.IGNORECASE)


def find(listing: Listing, forbidden: Sequence[str]) -> tuple[str, ...]:
    """Patterns for every likely file, none of which overlaps `forbidden`."""
    paths = {path for path in listing.paths if _is_likely(path) and _is_editable(listing, path, forbidden)}
    families = []
    for family in _FAMILIES:
        members = globs.select(listing.paths, [family])
        if members and paths.issuperset(members) and not patterns.overlaps(family, forbidden):
            families.append(family)
    return (*(globs.literal(path) for path in sorted(paths) if not globs.matches(path, families)), *families)


def find_lessons(listing: Listing, forbidden: Sequence[str]) -> str | None:
    paths = (path for path in listing.paths if _LESSONS.fullmatch(path) and _is_editable(listing, path, forbidden))
    return min(paths, key=lambda path: path.count("/"), default=None)


def chosen(listing: Listing, text: str) -> str:
    """What `--harness` names, provided that a patch could change it."""
    path = patterns.inside("--harness", text)
    pattern = globs.literal(path) if path in listing.unfiltered else path
    if not any(map(listing.is_regular, globs.select(listing.unfiltered, [pattern]))):
        fix = "Write it from the repository's root. Links, and files that git ignores, do not count."
        raise InputError("--harness", f"`{text}` matches no file", fix)
    return pattern


def _is_likely(path: str) -> bool:
    if _CONVENTIONS.fullmatch(path):
        return set(evals.FOLDERS).isdisjoint(path.split("/")[:1])
    return bool(_PROMPT.fullmatch(path) or globs.matches(path, _FAMILIES)) and not _NOT_THE_AGENTS.search(path)


def _is_editable(listing: Listing, path: str, forbidden: Sequence[str]) -> bool:
    return listing.is_regular(path) and not patterns.overlaps(globs.literal(path), forbidden)
