"""Data goes to stdout and notes to stderr, all of it as plain text that cannot drive a terminal or a log."""

import os
import sys
from collections.abc import Iterable, Sequence

import click

from hillclimb.cli import progress
from hillclimb.text import one_line, printable, printable_json


def say(text: str = "") -> None:
    progress.erase()
    click.echo(printable(text))


def note(text: str) -> None:
    progress.erase()
    click.echo(printable(text), err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in dict.fromkeys(warnings):
        note(f"warning: {warning}")


def headline(subject: str, state: str, colour: str) -> None:
    progress.erase()
    styled = click.style(one_line(state), fg=colour, bold=True)
    click.echo(f"{one_line(subject)}: {styled}", color=False if os.environ.get("NO_COLOR") else None)


def emit(*values: object) -> None:
    """One line of JSON for each value."""
    import msgspec

    progress.erase()
    sys.stdout.write(printable_json(msgspec.json.Encoder().encode_lines(values).decode()))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Columns for a person; tab-separated lines, uncut, for a pipe."""
    if not sys.stdout.isatty():
        sys.stdout.writelines("\t".join(map(one_line, row)) + "\n" for row in (header, *rows))
        return
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = Table(*(Column(name, overflow="fold") for name in header), box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        columns.add_row(*(Text(one_line(cell, 400)) for cell in row))
    Console().print(columns)


def markdown(text: str) -> None:
    if not sys.stdout.isatty():
        say(text.rstrip("\n"))
        return
    from rich.console import Console
    from rich.markdown import Markdown

    Console().print(Markdown(printable(text), hyperlinks=False))
