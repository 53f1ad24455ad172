"""`review`."""

import sys

import click

from hillclimb.cli import options
from hillclimb.cli.output import emit_all, say, warn
from hillclimb.errors import InputError
from hillclimb.text import count


@click.command(short_help="Judge items one after another, with one key each.")
@options.loop
@click.option(
    "--sample",
    type=click.IntRange(min=1),
    metavar="N",
    help="Review a random sample of what the ranker closed, as an audit needs.",
)
@click.option("--json", "as_json", is_flag=True, help="Ask nothing, and print the items in order as JSON Lines.")
def review(loop_name: str | None, sample: int | None, as_json: bool) -> None:
    """Judge unjudged items, those that would teach most first.

    Each verdict is written at once, for you to commit, so you can stop at any time.

    \b
      hillclimb review
      hillclimb review --sample 10
    """
    from hillclimb.cli import context
    from hillclimb.cli.review_screen import ReviewScreen
    from hillclimb.ranker import review as review_module
    from hillclimb.ranker.items import verdicts

    if not (as_json or (sys.stdin.isatty() and sys.stdout.isatty())):
        fix = "List the items with `hillclimb review --json`, and judge each with `hillclimb override ID BUCKET`."
        raise InputError("review", "there is no terminal to read keys from", fix)
    space, files = context.on_disk(loop_name)
    warn(space.warnings())
    if sample:
        drawn = review_module.sample(space)[:sample]
        questions, total = iter(drawn), len(drawn)
    else:
        questions, total = review_module.questions(space), sum(not item.human for item in space.traces.items)
    if as_json:
        emit_all(
            {"id": it.item.id, "title": it.item.title, "text": it.item.text}
            | {"bucket": it.verdict.bucket, "rule": it.verdict.rule, "why": it.why}
            for it in questions
        )
        return
    if not total:
        traces = ", ".join(space.config.traces)
        if space.traces.items:
            say(f"Nothing to review: no item {'that the ranker closed' if sample else f'in {traces}'} lacks a verdict.")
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


COMMANDS = (review,)
