"""Parse, call, print. Commands import what they need when they run, so that `--help` stays quick."""

import gc
import io
import sys
from collections.abc import Iterator, Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

import click

from hillclimb.cli import signals
from hillclimb.cli.output import note, progress
from hillclimb.errors import AbortError, InputError
from hillclimb.version import __version__

# Each module is a section of the help, with a `HEADING` and its `COMMANDS`.
_SECTIONS = ("setup", "proposing", "proposals", "status", "items", "runs")


class _Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(command.name or "" for command in _commands())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for command in _commands():
            self.add_command(command)  # click suggests the nearest of these for a name that it does not find
            if command.name == cmd_name:
                return command
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.list_commands(ctx)))
        for section in _sections():
            with formatter.section(section.HEADING):
                formatter.write_dl([(it.name.ljust(width), it.get_short_help_str(80)) for it in section.COMMANDS])

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # JSON is UTF-8 under any locale
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        # Traces become millions of objects with no cycles, and searching them for some takes a fifth of a pass.
        gc.set_threshold(1_000_000, 20, 100)
        with signals.as_interrupts(), progress.shown():
            try:
                return super().invoke(ctx)
            except InputError as error:
                note(f"error: {error}")
                ctx.exit(2)
            except KeyboardInterrupt:
                signals.last_words("Interrupted. Finished eval runs are kept, and the same command goes on from them.")
                ctx.exit(130)
            except AbortError as error:
                note(f"aborted: {error}")
                ctx.exit(1)
            except OSError as error:
                if not error.filename or ".git" not in str(error.filename):
                    raise
                from hillclimb.services.git.repo import unwritable

                note(f"error: {unwritable(str(error.filename), str(error.strerror))}")
                ctx.exit(2)


def _commands() -> Iterator[click.Command]:
    """Imported one section at a time, until the one that was asked for turns up. Setting up is the rarest."""
    return (command for section in _sections((*_SECTIONS[1:], _SECTIONS[0])) for command in section.COMMANDS)


def _sections(names: Sequence[str] = _SECTIONS) -> Iterator[ModuleType]:
    return (import_module(f"hillclimb.cli.{name}") for name in names)


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="hillclimb")
def main() -> None:
    """Learn from recorded work how to improve a keyword ranker or an agent's instructions (the "harness"), test one
    small change, and propose it on a branch that only a person can merge.

    Start with `hillclimb init`, then `hillclimb ready` and `hillclimb pass`.
    """
