"""Find the files that steer an agent."""

import re
from collections.abc import Sequence

from hillclimb.agent.harness import imports
from hillclimb.agent.harness.markdown import is_markdown
from hillclimb.agent.harness.readers import KNOWN_FILES
from hillclimb.agent.workspace import harness_texts
from hillclimb.commands.init.listing import Listing, inside, overlaps
from hillclimb.config.settings import OFF_LIMITS
from hillclimb.errors import InputError
from hillclimb.services.git.repo import Repo
from hillclimb.text import globs
from hillclimb.text.decoding import as_text

EVAL_FOLDERS = ("eval", "evals", "evaluation", "evaluations", "benchmark", "benchmarks")
# Kept as patterns where that is safe, so that the next skill or agent is covered too.
_FAMILIES = (
    ".agents/skills/*/SKILL.md",
    ".claude/skills/*/SKILL.md",
    ".claude/agents/*.md",
    ".claude/commands/*.md",
    ".claude/rules/**/*.md",
    ".cursor/rules/*.mdc",
    ".gemini/agents/*.md",
    ".gemini/commands/*.md",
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
_NOT_THE_AGENTS = re.compile(rf"(^|/)(docs?/|({'|'.join(EVAL_FOLDERS)})/|readme\.)|judge|grader", re.IGNORECASE)


def instructions_in(repo: Repo) -> dict[str, str]:
    """Their texts by path, for a repository with no loop."""
    listing = Listing(repo)
    return harness_texts(listing.files.read_all(globs.select(listing.paths, find_harness(listing, OFF_LIMITS))))


def find_harness(listing: Listing, forbidden: Sequence[str]) -> tuple[str, ...]:
    """Patterns for every likely file, none of which overlaps `forbidden`."""
    paths = {path for path in _loaded(listing) if _is_editable(listing, path, forbidden)}
    families = []
    for family in _FAMILIES:
        members = globs.select(listing.paths, [family])
        if members and paths.issuperset(members) and not overlaps(family, forbidden):
            families.append(family)
    return (*(globs.literal(path) for path in sorted(paths) if not globs.matches(path, families)), *families)


def find_lessons(listing: Listing, forbidden: Sequence[str]) -> str | None:
    paths = (path for path in listing.paths if _LESSONS.fullmatch(path) and _is_editable(listing, path, forbidden))
    return min(paths, key=lambda path: path.count("/"), default=None)


def chosen_harness(listing: Listing, text: str) -> str:
    """What `--harness` names, provided that a patch could change it."""
    path = inside("--harness", text)
    pattern = globs.literal(path) if path in listing.unfiltered else path
    if not any(globs.select(listing.names(path), [pattern]) for path in listing.layout.regular):
        fix = "Write it from the repository's root. Files that git ignores, and links that lead to none, do not count."
        raise InputError("--harness", f"`{text}` matches no file", fix)
    return pattern


def _loaded(listing: Listing) -> set[str]:
    """The likely files under their own paths, though it may be a link that has the telling name, and their imports."""
    regular, links = listing.layout
    seen = set(listing.paths)
    names = {path: listing.names(path)[path not in seen :] for path in regular if path.isprintable()}
    likely = {path: found for path in sorted(names) if (found := list(filter(_is_likely, names[path])))}
    importers = (
        path
        for path, found in likely.items()
        if globs.select(found, KNOWN_FILES) or any(map(_CONVENTIONS.fullmatch, found))
    )
    imported = imports.follow(importers, lambda path: as_text(listing.peek(path)), regular, links)
    # An agent may also be shown code this way, which is not for a proposal to change.
    return {*likely, *filter(is_markdown, imported)}


def _is_likely(path: str) -> bool:
    if _CONVENTIONS.fullmatch(path):
        return set(EVAL_FOLDERS).isdisjoint(path.split("/")[:1])
    return bool(_PROMPT.fullmatch(path) or globs.matches(path, _FAMILIES)) and not _NOT_THE_AGENTS.search(path)


def _is_editable(listing: Listing, path: str, forbidden: Sequence[str]) -> bool:
    return listing.is_regular(path) and not overlaps(globs.literal(path), forbidden)
