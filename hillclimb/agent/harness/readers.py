"""Which agent is given which file, and which of those it has in every session."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from hillclimb.agent.harness import front_matter, imports
from hillclimb.agent.harness.markdown import is_markdown
from hillclimb.services.git.links import Links, names, routes
from hillclimb.text import globs

Texts = Mapping[str, str]


class Agent(NamedTuple):
    formats: tuple[str, ...]  # of its runs
    main: tuple[str, ...]  # loaded in every session, the usual file first
    rules: tuple[str, ...]  # loaded where they apply
    others: tuple[str, ...]  # skills, commands, subagents and settings
    expands_imports: bool = False  # otherwise it has to open them itself
    loads_one_main: bool = False  # the first that is not empty

    @property
    def patterns(self) -> tuple[str, ...]:
        return (*self.main, *self.rules, *self.others)


AGENTS = (
    Agent(
        ("claude-code-session", "claude-stream-json"),
        ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"),
        ("**/CLAUDE.md", "**/CLAUDE.local.md", "**/.claude/rules"),
        ("**/.claude",),
        expands_imports=True,
    ),
    Agent(
        ("codex-rollout",),
        ("AGENTS.override.md", "AGENTS.md"),
        ("**/AGENTS.md", "**/AGENTS.override.md"),
        (".codex", "**/.agents/skills"),
        loads_one_main=True,
    ),
    Agent(("gemini-cli",), ("GEMINI.md",), ("**/GEMINI.md",), (".gemini", ".agents/skills"), expands_imports=True),
    Agent(
        ("cursor",),
        ("AGENTS.md", ".cursorrules"),
        ("**/AGENTS.md", "**/.cursor/rules"),
        ("**/.cursor", ".agents/skills"),
    ),
    # Copilot and Windsurf. No format holds their runs, but their files are not the other agents'.
    Agent((), (".github/copilot-instructions.md",), (".github/instructions",), (".github/agents", ".github/prompts")),
    Agent((), (".windsurfrules",), (".windsurf/rules",), (".windsurf",)),
)
MAIN_FILES = tuple(dict.fromkeys(name for agent in AGENTS for name in agent.main))
RULE_FILES = (*MAIN_FILES, *(pattern for agent in AGENTS for pattern in agent.rules))
SKILLS = ("**/skills", "**/SKILL.md")
KNOWN_FILES = tuple(pattern for agent in AGENTS for pattern in agent.patterns)


def read_by(run_format: str, texts: Texts, links: Links, outside: Mapping[str, str] = {}) -> frozenset[str]:
    """The paths in `texts` that the agent is given. `outside` has main files that may import some of them."""
    every = {**outside, **texts}
    own = {agent: _with_imports(_matching(agent.patterns, every, links), every, links) for agent in AGENTS}
    agent = _agent_of(run_format)
    if agent is None or texts.keys().isdisjoint(own[agent]):
        return frozenset(texts)
    shared = _with_imports(set(texts).difference(*own.values()), every, links)
    return frozenset(texts.keys() & {*own[agent], *shared})


def always_read_by(run_format: str, texts: Texts, links: Links, outside: Mapping[str, str] = {}) -> tuple[str, ...]:
    """Those that are in its context in every session, its main file first.

    For an agent with no such file of its own: the prose that it reads, less what is loaded only on demand.
    """
    every, agent = {**outside, **texts}, _agent_of(run_format)
    if agent and (own := [path for path in _always(agent, every, links) if path in texts]):
        return tuple(own)
    on_demand = _matching((*KNOWN_FILES, *SKILLS), every, links)
    plain = set(filter(is_markdown, texts)).difference(_with_imports(on_demand, every, links))
    paths = [*(path for other in AGENTS for path in _always(other, every, links)), *sorted(plain)]
    given = read_by(run_format, texts, links, outside)
    return tuple(path for path in dict.fromkeys(paths) if path in given)


def _agent_of(run_format: str) -> Agent | None:
    return next((agent for agent in AGENTS if run_format in agent.formats), None)


def _always(agent: Agent, texts: Texts, links: Links) -> list[str]:
    paths = [path for name in agent.main for path in _matching([name], texts, links)]
    if agent.loads_one_main:
        paths = [path for path in paths if texts[path].strip()][:1] or paths[-1:]
    if "**/.claude/rules" in agent.rules:
        rules = _matching([".claude/rules/**/*.md"], texts, links)
        paths += [path for path in rules if front_matter.setting(texts[path], "paths") is None]
    if "**/.cursor/rules" in agent.rules:
        rules = _matching([".cursor/rules"], texts, links)
        paths += [path for path in rules if front_matter.setting(texts[path], "alwaysApply") == "true"]
    return _with_imports(paths, texts, links) if agent.expands_imports else list(dict.fromkeys(paths))


def _matching(patterns: Iterable[str], texts: Texts, links: Links) -> list[str]:
    """By a file's own path, or that of a link to it."""
    known = routes(links)
    return [path for path in sorted(texts) if globs.select(names(path, known), patterns)]


def _with_imports(paths: Iterable[str], texts: Texts, links: Links) -> list[str]:
    first = list(dict.fromkeys(paths))
    return [*first, *imports.follow(first, texts.__getitem__, texts, links)]
