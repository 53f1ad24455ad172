"""What `init` is told, what it makes of one loop, and the configuration that says so."""

from collections.abc import Sequence
from typing import NamedTuple

import yaml
from msgspec import Struct


class Choices(Struct, frozen=True):
    """Flags, each of which replaces a guess."""

    loop: str | None = None
    traces: tuple[str, ...] = ()
    select: str | None = None
    ranker: str | None = None
    catch_all: str | None = None


class Setting(NamedTuple):
    key: str
    value: str | tuple[str, ...]
    comment: str


class Draft(Struct, frozen=True):
    """One loop of any kind, ready to be written down."""

    name: str
    settings: tuple[Setting, ...]
    files: dict[str, str] = {}  # that the settings name, and that do not exist yet
    found: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    next: tuple[str, ...] = ()


def configuration(drafts: Sequence[Draft]) -> str:
    lines = ["# hillclimb reads this file as it is committed. Paths start at the repository's root.", "version: 1"]
    lines.append("loops:")
    for draft in drafts:
        lines.append(f"  {_inline(draft.name)}:")
        for key, value, comment in draft.settings:
            lines += [f"    # {comment}", f"    {key}: {_inline(value)}"]
    return "\n".join(lines) + "\n"


def _inline(value: str | tuple[str, ...]) -> str:
    """YAML on one line, quoted only where it must be."""
    style = '"' if isinstance(value, str) and not value.isprintable() else None
    text = yaml.safe_dump(value, default_flow_style=True, default_style=style, allow_unicode=True, width=float("inf"))
    return text.removesuffix("\n...\n").strip()
