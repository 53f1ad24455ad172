"""Find the files that steer an agent."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from hillclimb.agent.workspace import harness_texts
from hillclimb.commands.init.listing import Listing, inside, overlaps
from hillclimb.config.settings import OFF_LIMITS
from hillclimb.errors import InputError
from hillclimb.services.git.repo import Repo
from hillclimb.text import globs

EVAL_FOLDERS = ("eval", "evals", "evaluation", "evaluations", "benchmark", "benchmarks")
# Kept as patterns where that is safe, so that the next skill or agent is covered too.
_FAMILIES = (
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
_IMPORT = re.compile(r"(?<!\S)@([\w./-]*\w)")
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)


def instructions_in(repo: Repo) -> dict[str, str]:
    """Their texts by path, for a repository with no loop."""
    listing = Listing(repo)
    return harness_texts(listing.files.read_all(globs.select(listing.paths, find_harness(listing, OFF_LIMITS))))


def find_harness(listing: Listing, forbidden: Sequence[str]) -> tuple[str, ...]:
    """Patterns for every likely file, none of which overlaps `forbidden`."""
    paths = {
        path for path in _loaded(listing, filter(_is_likely, listing.paths)) if _is_editable(listing, path, forbidden)
    }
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
    if not any(map(listing.is_regular, globs.select(listing.unfiltered, [pattern]))):
        fix = "Write it from the repository's root. Links, and files that git ignores, do not count."
        raise InputError("--harness", f"`{text}` matches no file", fix)
    return pattern


def _loaded(listing: Listing, first: Iterable[str]) -> set[str]:
    """These files, and those that they link to or bring in with `@path`."""
    found, waiting = set[str](), [(path, bool(_CONVENTIONS.fullmatch(path))) for path in first]
    while waiting:
        path, may_import = waiting.pop()
        if path in listing.unfiltered and path not in found:
            found.add(path)
            waiting += [(other, may_import) for other in _named_by(listing, path, may_import=may_import)]
    return found


def _named_by(listing: Listing, path: str, *, may_import: bool) -> Iterator[str]:
    file = listing.files.root / path
    text = _CODE.sub("", listing.peek(path).decode(errors="replace")) if may_import else ""
    # An agent may also be shown code this way, which is not for a proposal to change.
    names = [name for name in _IMPORT.findall(text) if name.endswith((".md", ".mdc", ".txt"))]
    for name in [str(file.readlink())] if file.is_symlink() else names:
        yield posixpath.normpath(posixpath.join(posixpath.dirname(path), name))


def _is_likely(path: str) -> bool:
    if _CONVENTIONS.fullmatch(path):
        return set(EVAL_FOLDERS).isdisjoint(path.split("/")[:1])
    return bool(_PROMPT.fullmatch(path) or globs.matches(path, _FAMILIES)) and not _NOT_THE_AGENTS.search(path)


def _is_editable(listing: Listing, path: str, forbidden: Sequence[str]) -> bool:
    return listing.is_regular(path) and not overlaps(globs.literal(path), forbidden)
