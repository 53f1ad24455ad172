"""Data goes to stdout and notes to stderr, all of it as plain text that cannot drive a terminal or a log."""

import os
import sys
from collections.abc import Iterable, Sequence
from itertools import islice

import click

from hillclimb.cli.output import progress
from hillclimb.text.escape import one_line, printable, printable_json

_BATCH = 200
_BROKEN_PIPE = 141  # what a shell reports for a program that SIGPIPE ended


def say(text: str = "") -> None:
    _write(f"{printable(text)}\n")


def note(text: str) -> None:
    progress.erase()
    click.echo(printable(text), err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in dict.fromkeys(warnings):
        note(f"warning: {warning}")


def headline(subject: str, state: str, colour: str) -> None:
    _write(f"{one_line(subject)}: {styled(one_line(state), fg=colour, bold=True)}\n")


def styled(text: str, *, fg: str | None = None, bold: bool = False, dim: bool = False) -> str:
    """Text that is already printable, in a style if stdout is a terminal that wants one."""
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return click.style(text, fg=fg, bold=bold or None, dim=dim or None)


def emit(*values: object) -> None:
    """One line of JSON for each value."""
    emit_all(values)


def emit_all(values: Iterable[object]) -> None:
    """The same for a great many, a batch at a time so that they are never all in memory."""
    import msgspec

    encoder, remaining = msgspec.json.Encoder(), iter(values)
    while batch := list(islice(remaining, _BATCH)):
        _write(printable_json(encoder.encode_lines(batch).decode()))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Columns for a person; tab-separated lines, uncut, for a pipe."""
    if not sys.stdout.isatty():
        _write("".join("\t".join(map(one_line, row)) + "\n" for row in (header, *rows)))
        return
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = Table(*(Column(name, overflow="fold") for name in header), box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        columns.add_row(*(Text(one_line(cell, 400)) for cell in row))
    progress.erase()
    Console().print(columns)


def markdown(text: str) -> None:
    if not sys.stdout.isatty():
        say(text.rstrip("\n"))
        return
    from hillclimb.cli.output import markup

    progress.erase()
    markup.render(printable(text))


def _write(text: str) -> None:
    progress.erase()
    try:
        click.echo(text, nl=False, color=True)  # there is nothing to strip: `styled` has decided
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python flushes once more at exit, and must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_BROKEN_PIPE)
