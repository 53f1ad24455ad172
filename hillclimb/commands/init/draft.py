"""What `init` is told, what it makes of one loop, and the configuration that says so."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import yaml
from msgspec import Struct

LESSONS = "LESSONS.md"


class Choices(Struct, frozen=True):
    """Flags, each of which replaces a guess."""

    loop: str | None = None
    traces: tuple[str, ...] = ()
    select: str | None = None
    ranker: str | None = None
    catch_all: str | None = None
    harness: tuple[str, ...] = ()
    lessons: str | None = None
    run: str | None = None
    args: tuple[str, ...] = ()
    keywords: str | None = None
    may_run: bool = True

    @property
    def asks_for_ranker(self) -> bool:
        return bool(self.select or self.ranker or self.catch_all or self.run or self.args or self.keywords)

    @property
    def asks_for_agent(self) -> bool:
        return bool(self.harness or self.lessons)


class Setting(NamedTuple):
    key: str
    value: str | tuple[str, ...]
    comment: str


class Draft(Struct, frozen=True):
    """One loop of any kind, ready to be written down."""

    name: str
    settings: tuple[Setting, ...]
    hints: tuple[str, ...] = ()  # lines of the loop that are written as comments
    top_hints: tuple[str, ...] = ()  # and of the top level
    traces: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()  # patterns that another loop must keep clear of
    evidence: Literal["traces", "ranker"] | None = None  # the best sign that the loop exists already
    files: dict[str, str] = {}  # that the settings name, and that do not exist yet
    found: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    before_commit: tuple[str, ...] = ()  # what the person should do next
    after_commit: tuple[str, ...] = ()


def configuration(drafts: Sequence[Draft]) -> str:
    lines = ["# hillclimb reads this file as it is committed. Paths start at the repository's root.", "version: 1"]
    lines += [f"# {hint}" for draft in drafts for hint in draft.top_hints]
    lines.append("loops:")
    for draft in drafts:
        lines.append(f"  {inline(draft.name)}:")
        for key, value, comment in draft.settings:
            lines += [f"    # {comment}", f"    {key}: {inline(value)}"]
        lines += [f"    # {hint}" for hint in draft.hints]
    return "\n".join(lines) + "\n"


def one_or_many(patterns: tuple[str, ...]) -> str | tuple[str, ...]:
    return patterns[0] if len(patterns) == 1 else patterns


def inline(value: str | tuple[str, ...]) -> str:
    """YAML on one line, quoted only where it must be."""
    style = '"' if isinstance(value, str) and not value.isprintable() else None
    text = yaml.safe_dump(value, default_flow_style=True, default_style=style, allow_unicode=True, width=float("inf"))
    return text.removesuffix("\n...\n").strip()
