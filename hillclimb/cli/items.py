"""`bucket`, `override` and `rank`, which work on the files as they are on disk."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hillclimb.cli import options
from hillclimb.cli.output import emit, emit_all, note, say, table, warn
from hillclimb.errors import InputError, suggest
from hillclimb.text import count
from hillclimb.text.escape import one_line

if TYPE_CHECKING:
    from hillclimb.ranker.workspace import RankerWorkspace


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
    from hillclimb.ranker.items.traces import canonical
    from hillclimb.types import Verdict

    space, _ = context.on_disk(loop_name)
    items, catch_all = space.traces.items, space.config.catch_all
    verdicts = [Verdict(item.bucket or catch_all) for item in items] if recorded else space.verdicts
    known = space.buckets | {verdict.bucket for verdict in verdicts}
    if (wanted := canonical(name or catch_all, known)) not in known:
        raise InputError(wanted, "there is no such bucket", suggest(wanted, known))
    warn(space.warnings())
    if ask:
        if recorded or wanted != catch_all:
            raise click.UsageError(f"--ask is for items that the current ranker leaves in {catch_all}.")
        _suggest(space, ask, program, as_json)
        return
    rows = (
        {
            **item.fields,
            "id": item.id,
            "title": item.title,
            "text": item.text,
            "bucket": wanted,
            "rule": verdict.rule,
            "recorded": item.bucket,
            "human": item.human,
            "because": item.because,
        }
        for item, verdict in zip(items, verdicts, strict=True)
        if verdict.bucket == wanted
    )
    if program is not None or as_json:
        _print_data(rows, program, as_json)
    else:
        cells = [[str(row[key] or "") for key in ("id", "human", "title", "text")] for row in rows]
        table(["id", "person's verdict", "title", "text"], cells)
        where = f"{count(len(cells), 'item')} of {len(items):,} in {wanted}."
        note(where if items else f"No item is recorded in {', '.join(space.config.traces)}.")


def _suggest(space: "RankerWorkspace", most: int, program: str | None, as_json: bool) -> None:
    import msgspec

    from hillclimb import config
    from hillclimb.base import Base, read_config
    from hillclimb.cli import context
    from hillclimb.climb.session import spending
    from hillclimb.ranker.suggest import Suggester
    from hillclimb.services.model.client import Model
    from hillclimb.types import Spend

    settings = read_config(space.files)
    if (model := settings.model) is None:
        raise InputError(config.PATH, "--ask needs a model", "Add a `model:` section, with a `name` or a `command`.")
    suggester, session = Suggester(space), context.session()
    session.base = Base(session.repo, session.repo.head(), settings)  # the caps, too, are those on disk
    items = suggester.open_items()[:most]
    wanted = Spend(model_calls=model.max_calls, tokens=model.max_tokens) if items else Spend()
    with spending(session, space.config.name, wanted) as budget:
        asked = suggester.ask(Model(model, session.repo, budget), items)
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
    cost = f"{count(budget.spent.model_calls, 'model call')} and {count(budget.spent.tokens, 'token')}"
    note(f"{count(len(asked.suggestions), 'suggestion')} for {count(len(items), 'unjudged item')}, at {cost}.")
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


@click.command()
@click.argument("item_id", metavar="ID")
@click.argument("bucket")
@options.loop
@click.option("--because", metavar="TEXT", help="Your reason. Words quoted from the item can become a keyword.")
@options.json
def override(item_id: str, bucket: str, loop_name: str | None, because: str | None, as_json: bool) -> None:
    """Record your verdict on an item, for you to commit.

    Naming the bucket that the item is already in confirms it.

    \b
      hillclimb override G-11 no-action --because intentional
    """
    from hillclimb.cli import context
    from hillclimb.ranker.items.traces import canonical
    from hillclimb.ranker.items.verdicts import record_verdict
    from hillclimb.ranker.reasons import vouched_phrase
    from hillclimb.text.words import WORDS

    space, files = context.on_disk(loop_name)
    items = {item.id: item for item in space.traces.items}
    if (item := items.get(item_id.strip())) is None:
        raise InputError(item_id, f"no trace in {', '.join(space.config.traces)} has this id", suggest(item_id, items))
    if not (human := canonical(bucket, space.buckets)):
        raise InputError("BUCKET", "the name is empty", suggest("", space.buckets))
    because = (because or "").strip() or None
    was = space.ranker.sort([item])[0].bucket
    path = record_verdict(space.config, files, item, was=was, human=human, because=because)
    if human not in space.buckets:
        note(f"{human} is a new bucket. The others are: {', '.join(sorted(space.buckets)[:20])}.")
    if because and not vouched_phrase(because, item.title, item.text, WORDS):
        shared = set(WORDS.haystack(because).split()) & set(WORDS.haystack(f"{item.title} {item.text}").split())
        example = f", such as --because {max(sorted(shared), key=len)}" if shared else ""
        note(f"The reason is kept, but only words quoted from the item can become a keyword{example}.")
    if as_json:
        emit({"id": item.id, "human": human, "was": was, "because": because, "path": path})
    else:
        say(f"{item.id}: {f'{was} -> {human}' if was != human else f'confirmed as {human}'}. Commit {path}")


@click.command(short_help="Sort new items with the current ranker.")
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True))
@options.loop
@click.option("--record", is_flag=True, help="Also write the run's trace, for you to commit.")
@click.option("--run", metavar="NAME", help="The recorded run's name. By default, the time.")
@click.option("--json", is_flag=True, expose_value=False, help="Print JSON Lines, as it always does.")
def rank(file: Path, loop_name: str | None, record: bool, run: str | None) -> None:
    """Sort the items in FILE (- is stdin) into JSON Lines of id, bucket and rule.

    \b
      echo '{"id": "G-27", "text": "This is intentional."}' | hillclimb rank -
    """
    from hillclimb.cli import context
    from hillclimb.ranker.items.traces import read_unsorted, record_run

    if run and not record:
        raise click.UsageError("--run names a recorded run, so it needs --record.")
    space, files = context.on_disk(loop_name)
    items = read_unsorted(*context.read_argument(file), select=space.select)
    verdicts = space.ranker.sort(items)
    if record and (path := record_run(space.config, files, items, verdicts, run)):
        sizes = Counter(verdict.bucket for verdict in verdicts).most_common(5)
        note(f"Recorded {count(len(items), 'item')} ({', '.join(f'{n:,} {name}' for name, n in sizes)}). Commit {path}")
    if not items:
        note("There are no items to sort.")
    emit_all({"id": i.id, "bucket": v.bucket, "rule": v.rule} for i, v in zip(items, verdicts, strict=True))


COMMANDS = (bucket, override, rank)
