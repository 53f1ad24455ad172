"""Write docs/reference.md from the commands' own help: `python -m tests.reference`."""

import click

from hillclimb.cli import main
from tests.support import CHECKOUT

PAGE = CHECKOUT / "docs/reference.md"


def page():
    settings = main.context_settings | {"terminal_width": 110, "max_content_width": 110}
    root = click.Context(main, info_name="hillclimb", **settings)
    source = "Generated from `--help` by `python -m tests.reference`. [Commands](commands.md) is the overview."
    parts = ["# Command reference", source]
    for name in main.list_commands(root):
        command = main.get_command(root, name)
        text = command.get_help(click.Context(command, info_name=name, parent=root))
        parts.append(f"## {name}\n\n```text\n{text}\n```")
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
