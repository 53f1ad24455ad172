"""Commands on a ranker loop's items. They work on the files as they are on disk."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hillclimb.cli import options
from hillclimb.cli.output import emit, emit_all, note, say, table, warn
from hillclimb.errors import InputError
from hillclimb.text import count
from hillclimb.text.escape import one_line

if TYPE_CHECKING:
    from hillclimb.ranker.workspace import RankerWorkspace

HEADING = "Work with a ranker's items"


@click.command(short_help="Sort new items with the current ranker.")
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True))
@options.loop
@click.option("--record", is_flag=True, help="Also write the run's trace, for you to commit.")
@click.option("--redact", is_flag=True, help="Take secrets out of the recorded trace. The ranker still sees them.")
@click.option("--run", metavar="NAME", help="The recorded run's name. By default, the time.")
@click.option("--json", is_flag=True, expose_value=False, help="Print JSON Lines, as it always does.")
def rank(file: Path, loop_name: str | None, record: bool, redact: bool, run: str | None) -> None:
    """Sort the items in FILE (- is stdin) into JSON Lines of id, bucket and rule.

    \b
      echo '{"id": "G-27", "text": "This is intentional."}' | hillclimb rank -
    """
    from hillclimb.cli import context
    from hillclimb.ranker.items.traces import read_unsorted, record_run

    if run and not record:
        raise click.UsageError("--run names a recorded run, so it needs --record.")
    if redact and not record:
        raise click.UsageError("--redact is for a recorded trace, so it needs --record.")
    space, files = context.on_disk(loop_name)
    items = read_unsorted(*context.read_argument(file), select=space.select)
    verdicts = space.ranker.sort(items)
    warn(space.ranker.warnings)
    if record and (path := record_run(space.config, files, items, verdicts, run, redact=redact)):
        sizes = Counter(verdict.bucket for verdict in verdicts).most_common(5)
        note(f"Recorded {count(len(items), 'item')} ({', '.join(f'{n:,} {name}' for name, n in sizes)}). Commit {path}")
        if redact:
            note("Redaction can miss a secret, so read what you commit.")
    if not items:
        note("There are no items to sort.")
    emit_all({"id": i.id, "bucket": v.bucket, "rule": v.rule} for i, v in zip(items, verdicts, strict=True))


@click.command(short_help="Show the items in a bucket, with their text.")
@click.argument("name", required=False)
@options.loop
@click.option("--recorded", is_flag=True, help="Go by the bucket in the traces, not by the current ranker.")
@click.option(
    "--jq", "program", metavar="EXPR", help="Run a jq program on each item. Strings print bare unless --json."
)
@click.option(
    "--ask", type=click.IntRange(min=1), metavar="N", help="Have the model suggest a bucket for up to N unjudged items."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
def bucket(
    name: str | None, loop_name: str | None, recorded: bool, program: str | None, ask: int | None, as_json: bool
) -> None:
    """Show the items in a bucket, by default the catch-all, with their text.

    \b
      hillclimb bucket
      hillclimb bucket open --jq 'select(.human == null) | .text'
      hillclimb bucket --ask 10
    """
    from hillclimb.cli import context
    from hillclimb.commands.items import in_bucket

    space, _ = context.on_disk(loop_name)
    items, catch_all = space.traces.items, space.config.catch_all
    wanted, rows = in_bucket(space, name, recorded=recorded)
    warn(space.warnings())
    if ask:
        if recorded or wanted != catch_all:
            raise click.UsageError(f"--ask is for items that the current ranker leaves in {catch_all}.")
        _suggest(space, ask, program, as_json)
    elif program is not None or as_json:
        _print_data(rows, program, as_json)
    else:
        cells = [[str(row[key] or "") for key in ("id", "human", "title", "text")] for row in rows]
        table(["id", "person's verdict", "title", "text"], cells)
        where = f"{count(len(cells), 'item')} of {len(items):,} in {wanted}."
        note(where if items else f"No item is recorded in {', '.join(space.config.traces)}.")


def _suggest(space: RankerWorkspace, most: int, program: str | None, as_json: bool) -> None:
    import msgspec

    from hillclimb.cli import context
    from hillclimb.commands.items import ask_model

    items, asked, spent = ask_model(context.repo(), space, most)
    if program is not None or as_json:
        rows = [
            {"id": item.id, "title": item.title, "text": item.text, "bucket": space.config.catch_all}
            | {"suggestion": msgspec.to_builtins(suggestion)}
            for item, suggestion in asked.suggestions
        ]
        _print_data(rows, program, as_json)
    else:
        for item, suggestion in asked.suggestions:
            say(one_line(f"{item.id}: {suggestion.bucket}? ({suggestion.source}) {item.title} {item.text}", 200))
            say(f"  {suggestion.confirm}")
    for reason, number in asked.dropped.items():
        note(f"No suggestion for {count(number, 'item')}. {reason}")
    cost = f"{count(spent.model_calls, 'model call')} and {count(spent.tokens, 'token')}"
    note(f"{count(len(asked.suggestions), 'suggestion')} for {count(items, 'unjudged item')}, at {cost}.")
    if asked.suggestions:
        note("None counts as a verdict until you run its command.")
    if asked.failure:
        raise asked.failure


def _print_data(rows: Iterable[dict[str, Any]], program: str | None, as_json: bool) -> None:
    if program is None:
        emit_all(rows)
        return
    from hillclimb.services import jq

    rows = list(rows)
    for outputs in jq.run(program, rows, place="--jq", names=[f"item {row['id']}" for row in rows]):
        for value in outputs:
            (say if isinstance(value, str) and not as_json else emit)(value)


@click.command(short_help="Judge items one after another, with one key each.")
@options.loop
@click.option(
    "--sample",
    type=click.IntRange(min=1),
    metavar="N",
    help="Judge a random sample of the items that rules sorted. An audit needs this.",
)
@click.option("--json", "as_json", is_flag=True, help="Ask nothing, and print the items in order as JSON Lines.")
def review(loop_name: str | None, sample: int | None, as_json: bool) -> None:
    """Choose a bucket for each item that has no verdict, starting with those that the last pass asked about.

    Each verdict is written at once, for you to commit, so you can stop at any time.

    \b
      hillclimb review
      hillclimb review --sample 10
    """
    from hillclimb.cli import context
    from hillclimb.cli.review_screen import ReviewScreen
    from hillclimb.ledger.store import Ledger
    from hillclimb.ranker.items import verdicts
    from hillclimb.ranker.review import to_review

    if not (as_json or (sys.stdin.isatty() and sys.stdout.isatty())):
        fix = "List the items with `hillclimb review --json`, and judge each with `hillclimb override ID BUCKET`."
        raise InputError("review", "there is no terminal to read keys from", fix)
    space, files = context.on_disk(loop_name)
    warn(space.warnings())
    asked = Ledger(context.repo(), renamed=context.config_on_disk().renamed).history.questions(space.config.name)
    questions, total = to_review(space, asked, sample)
    if as_json:
        emit_all(
            {"id": it.item.id, "title": it.item.title, "text": it.item.text}
            | {"bucket": it.verdict.bucket, "rule": it.verdict.rule, "why": it.why, "asked": it.is_asked}
            for it in questions
        )
        return
    if not total:
        traces = ", ".join(space.config.traces)
        if space.traces.items:
            say(f"Nothing to review: no item {'that a rule sorted' if sample else f'in {traces}'} lacks a verdict.")
        else:
            say(f"Nothing to review: {traces} holds no item. Add some with `hillclimb import` or `rank --record`.")
        return
    screen = ReviewScreen(space, files, questions, total)
    try:
        screen.run()
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        then = f"Commit {verdicts.folder(space.config.name)}, then run `hillclimb {'audit' if sample else 'pass'}`."
        say(f"\nSaved {count(screen.saved, 'verdict')}. {then}" if screen.saved else "\nNo verdict was saved.")


@click.command(short_help="Record the bucket that you choose for one item.")
@click.argument("item_id", metavar="ID")
@click.argument("bucket")
@options.loop
@click.option(
    "--because",
    metavar="TEXT",
    callback=options.nonblank,
    help="Your reason. Words quoted from the item can become a keyword.",
)
@options.json
def override(item_id: str, bucket: str, loop_name: str | None, because: str | None, as_json: bool) -> None:
    """Record your verdict on an item, for you to commit.

    Naming the bucket that the item is already in confirms it.

    \b
      hillclimb override G-11 no-action --because intentional
    """
    from hillclimb.cli import context
    from hillclimb.commands.items import override

    done, notes = override(*context.on_disk(loop_name), item_id, bucket, because)
    for text in notes:
        note(text)
    if as_json:
        emit(done._asdict())
    else:
        change = f"{done.was} -> {done.human}" if done.was != done.human else f"confirmed as {done.human}"
        say(f"{done.id}: {change}. Commit {done.path}")


COMMANDS = (rank, bucket, review, override)
