"""The screen of `review`: show an item, read a key, write the verdict."""

import shutil
import textwrap
from collections import Counter
from collections.abc import Iterator

import click

from hillclimb.cli.output import say, styled
from hillclimb.ranker.items.traces import canonical
from hillclimb.ranker.items.verdicts import record_verdict
from hillclimb.ranker.reasons import vouched_phrase
from hillclimb.ranker.review import Unjudged
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.services.git.files import WorkTree
from hillclimb.text import count
from hillclimb.text.escape import one_line, printable
from hillclimb.text.words import RULE_WORDS

_DIGITS = "123456789"
_TITLE_LINES, _TEXT_LINES, _WIDTH = 3, 12, 100


class ReviewScreen:
    def __init__(self, space: RankerWorkspace, files: WorkTree, questions: Iterator[Unjudged], total: int) -> None:
        self._config, self._files, self._questions, self._total = space.config, files, questions, total
        self._buckets = set(space.buckets)
        used = Counter(item.human for item in space.traces.items)
        ordered = sorted(self._buckets, key=lambda name: (name != space.config.catch_all, -used[name], name))
        self._keys = dict(zip(_DIGITS, ordered, strict=False))
        self._answered: list[tuple[Unjudged, str | None]] = []  # with the verdict's file, or None if skipped
        self._again: list[Unjudged] = []  # put back by undo; the last is asked first

    @property
    def saved(self) -> int:
        return sum(path is not None for _, path in self._answered)

    def run(self) -> None:
        """Until the items run out or the person quits."""
        while self._ask(self._again.pop() if self._again else next(self._questions, None)):
            pass

    def _ask(self, question: Unjudged | None) -> bool:
        """Read keys until one settles the question. False ends the review."""
        if question is None:  # the last answer, too, can be a slip
            say("\nThat was the last item.")
            _legend({"u": "undo", "any other key": "finish"})
            return _key() == "u" and self._undo(None)
        self._show(question)
        because = None
        while (key := _key()) != "q":
            if key in self._keys:
                return self._save(question, self._keys[key], because)
            if key in ("\r", "\n"):
                return self._save(question, question.verdict.bucket, because)
            if key == "b" and (bucket := self._name_bucket()):
                return self._save(question, bucket, because)
            if key == "s":
                say("  skipped")
                self._answered.append((question, None))
                return True
            if key == "u" and self._undo(question):
                return True
            if key == "r":
                because = _reason(question)
            elif key == "m":
                _quote(question.item.title, None, bold=True)
                _quote(question.item.text, None)
            elif key not in ("b", "u"):
                say("  That key does nothing.")
            self._offer(question)
        return False

    def _show(self, question: Unjudged) -> None:
        item, verdict = question.item, question.verdict
        place = styled(f"{len(self._answered) + 1:,} of {self._total:,}", dim=True)
        rule = f", by {one_line(verdict.rule, 60)}" if verdict.rule else ""
        bucket = styled(one_line(verdict.bucket, 40), fg="cyan")
        click.echo(f"\n{place}  {styled(one_line(item.id, 60), bold=True)}  in {bucket}{rule}")
        _quote(item.title, _TITLE_LINES if item.text else _TEXT_LINES, bold=True)
        _quote(item.text, _TEXT_LINES)
        if question.why:
            click.echo(styled(f"  {one_line(question.why, 200)}", dim=True))
        self._offer(question)

    def _offer(self, question: Unjudged) -> None:
        keep = f"keep in {question.verdict.bucket}"
        _legend(self._keys | {"b": "another bucket"})
        _legend({"enter": keep, "r": "reason", "s": "skip", "u": "undo", "q": "quit"})

    def _name_bucket(self) -> str | None:
        if others := sorted(self._buckets - set(self._keys.values())):
            say(f"  Without a key: {one_line(', '.join(others), 1000)}")
        name = canonical(_line("Bucket"), self._buckets)
        if not name or name in self._buckets:
            return name or None
        say(f"  {one_line(name)} is a new bucket. Use it? [y/n]")
        if _key() != "y":
            return None
        self._buckets.add(name)
        self._keys = dict(zip(_DIGITS, [*self._keys.values(), name], strict=False))
        return name

    def _save(self, question: Unjudged, human: str, because: str | None) -> bool:
        was = question.verdict.bucket
        path = record_verdict(self._config, self._files, question.item, was=was, human=human, because=because)
        self._answered.append((question, path))
        done = f"confirmed as {human}" if human == was else f"{was} -> {human}"
        click.echo(f"  {styled(one_line(done), fg='green')}")
        return True

    def _undo(self, current: Unjudged | None) -> bool:
        if not self._answered:
            say("  There is nothing to undo.")
            return False
        previous, path = self._answered[-1]
        if path:
            (self._files.root / path).unlink(missing_ok=True)
        self._answered.pop()
        self._again += [current, previous] if current else [previous]
        say("  undone")
        return True


def _reason(question: Unjudged) -> str | None:
    because = _line("Because")
    if because and not vouched_phrase(because, question.item.title, question.item.text, RULE_WORDS):
        say("  The reason is kept, but only words quoted from the item can become a keyword.")
    return because or None


def _quote(text: str, most: int | None, *, bold: bool = False) -> None:
    """Behind a margin, so that an item cannot pass for the prompt."""
    lines = [line for paragraph in printable(text).splitlines() for line in textwrap.wrap(paragraph, _width())]
    for line in lines[:most]:
        click.echo(f"  {styled('│', dim=True)} {styled(line, bold=bold)}")
    if most and len(lines) > most:
        click.echo(styled(f"  … {count(len(lines) - most, 'more line')}; m shows all", dim=True))


def _legend(keys: dict[str, str]) -> None:
    """Wrapped between entries, so that no key is parted from its meaning."""
    line = ""
    for key, meaning in keys.items():
        entry = f"  {styled(f'[{key}]', bold=True)} {one_line(meaning, 40)}"
        if line and len(click.unstyle(line + entry)) > _width():
            click.echo(line)
            line = ""
        line += entry
    click.echo(line)


def _width() -> int:
    return max(20, min(shutil.get_terminal_size().columns, _WIDTH) - 4)


def _key() -> str:
    """An arrow key or a paste comes as several characters, and so matches no key. A closed terminal quits."""
    try:
        return click.getchar().lower() or "q"
    except EOFError:
        return "q"


def _line(prompt: str) -> str:
    try:
        return one_line(input(f"  {prompt} (empty for none): "))
    except EOFError:
        say()
        return ""
