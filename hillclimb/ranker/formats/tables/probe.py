"""Learn what each slot does: put made-up words in it, run the classifier on texts that have them, and see."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from msgspec.structs import replace

from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.ranker.formats.base import NotUnderstoodError
from hillclimb.ranker.formats.tables import layout
from hillclimb.ranker.formats.tables.slots import Slot
from hillclimb.ranker.formats.tables.syntax import Document, Splice, spliced
from hillclimb.ranker.formats.tables.writing import Writer
from hillclimb.types import BOOKKEEPING, Item

# The buckets that the classifier gives these items, with this as the keywords' file. May raise InputError.
Run = Callable[[bytes, Sequence[Item]], list[str]]
Case = Literal["lower", "upper", "exact"]  # in which a keyword must be written to find text of any case
Reach = Literal["whole", "start", "words", "anywhere"]  # where in a text a keyword is found, narrowest first
REACHES: tuple[Reach, ...] = ("whole", "start", "words", "anywhere")

_Trial = tuple[str, ...]  # what a made-up text tests, and which one it is
_MADE_UP = re.compile("[qzjvkw]{10}", re.IGNORECASE)
_MOST_RUNS, _SAMPLES, _CONTROLS = 40, 4, 40
_FILLER = "zzkzz"
_PROSE = re.compile(r"[^\W\d_]{2,}\W+[^\W\d_]{2,}")


class Behaviour(NamedTuple):
    bucket: str
    is_pattern: bool
    case: Case
    reach: Reach
    has_phrases: bool
    fields: tuple[str, ...]
    is_enough: bool = True  # one keyword decides, without the help of others


def word(seed: object) -> str:
    """A word of no language, far enough from all the others for a fuzzy match."""
    return "".join("qzjvkw"[byte % 6] for byte in hashlib.sha256(repr(seed).encode()).digest()[:10])


def prose_fields(items: Sequence[Item], config: RankerConfig) -> tuple[str, ...]:
    """The fields in which a keyword might be looked for. Others, such as a date, must keep their values."""
    args = () if config.passes_item else config.passed
    times = Counter(
        key
        for item in items
        for key, value in item.fields.items()
        if isinstance(value, str) and value and (value in (item.title, item.text) or _PROSE.search(value))
    )
    found = dict.fromkeys(["title", "text", *(key for key, n in times.items() if 2 * n > len(items))])
    given = [key for key in args if key in found] or [
        key for key in args if any(isinstance(item.fields.get(key), str) for item in items)
    ]
    return tuple(key for key in (given if args else found) if key not in BOOKKEEPING)


def with_text(item: Item, fields: Sequence[str], text: str, only: str | None = None) -> Item:
    values = {key: text if only in (None, key) else _FILLER for key in fields}
    return replace(
        item, title=values.get("title", item.title), text=values.get("text", item.text), fields=item.fields | values
    )


def varied(items: Sequence[Item]) -> list[Item]:
    """One of each kind, since a classifier may decide some by another field, such as an amount above zero."""
    by_bucket = {item.bucket: item for item in reversed(items)}
    by_verdict = {item.human: item for item in reversed(items)}  # imported items may all have one bucket
    return list({item.id: item for item in (*by_bucket.values(), *by_verdict.values())}.values())[: 5 * _SAMPLES]


def unmatched(answers: Sequence[str], catch_all: str) -> str:
    """Where a text with no keyword goes, given the answers for several such items."""
    return catch_all if catch_all in answers else Counter(answers).most_common(1)[0][0]


class Probe:
    def __init__(self, file: Document, run: Run, items: Sequence[Item], config: RankerConfig) -> None:
        self._file, self._run, self._runs = file, run, 0
        self.fields = prose_fields(items[:: len(items) // 200 + 1], config)
        samples = varied(items) or [Item("0", "", "", {"id": "0"})]
        self._controls = list(items[:: len(items) // _CONTROLS + 1])
        blanks = [with_text(item, self.fields, _FILLER) for item in samples]
        answers = run(file.encode(file.text), [*blanks, *self._controls])
        self._expected = answers[len(blanks) :]
        self.unmatched = unmatched(answers[: len(blanks)], config.catch_all)
        self.samples = [it for it, bucket in zip(blanks, answers, strict=False) if bucket == self.unmatched][:_SAMPLES]

    def behaviours(self, slots: Sequence[Slot]) -> dict[Slot, Behaviour]:
        """Of the slots in which a new keyword changes an answer."""
        trials = {slot: dict(self._trials(word(n))) for n, slot in enumerate(slots)}
        before = self._answers(self._file.text, trials)[0] if slots else {}
        edits: dict[Slot, list[Splice]] = {}
        for n, slot in enumerate(slots):
            with suppress(NotUnderstoodError):
                edits[slot] = self._edit(slot, word(n))
        found = {}
        # Apart, since a new entry in a list whose patterns must all match would hide that one can be joined.
        ways = ([slot for slot in edits if bool(slot.target) == joins] for joins in (False, True))
        for slot, answers in (pair for way in ways for pair in self._attempt(way, edits, trials).items()):
            # A word that comes back in an answer was put into a bucket's name.
            changed = {
                key: bucket
                for key, bucket in answers.items()
                if bucket != before[slot][key] and not _MADE_UP.search(bucket)
            }
            if changed:
                found[slot] = self._behaviour(slot, changed)
        return {slot: found[slot] for slot in slots if slot in found}

    def _edit(self, slot: Slot, w: str) -> list[Splice]:
        is_split = bool(slot.target and slot.target.separator == " ")
        words = [f"{w}j", *([] if is_split else [f"{w}k {w}k"]), f"{w}vq+"]
        words += [it.replace(w, f"{w}z").upper() for it in words]
        writer = Writer(self._file, slot, is_pattern=True, escapes=False)
        if slot.target:
            return [writer.joined(words)]
        assert slot.series
        return layout.insert(self._file, slot.series, writer.entries(words))

    def _trials(self, w: str) -> Iterator[tuple[_Trial, Item]]:
        lower, upper = f"{w}j", f"{w}zj".upper()

        def both(text: str) -> str:
            return f"{text} {text.replace(w, f'{w}z').upper()}"

        every = " ".join(map(both, (lower, f"{w}k {w}k", f"{w}vq+", f"{w}vqq")))
        texts = {
            ("whole", "l"): lower,
            ("whole", "u"): upper,
            ("start", "l"): f"{lower} {_FILLER}",
            ("start", "u"): f"{upper} {_FILLER}",
            ("words", ""): f"{_FILLER} {both(lower)} {_FILLER}",
            ("anywhere", ""): f"{_FILLER} {both(f'q{lower}q')}",
            ("lower", ""): lower.upper(),
            ("upper", ""): upper.lower(),
            ("phrase", "l"): f"{w}k {w}k",
            ("phrase", "u"): f"{w}zk {w}zk".upper(),
            ("pattern", "l"): f"{w}vqq",
            ("pattern", "u"): f"{w}zvqq".upper(),
        }
        yield from ((key, with_text(self.samples[0], self.fields, text)) for key, text in texts.items())
        yield from ((("every", str(n)), with_text(it, self.fields, every)) for n, it in enumerate(self.samples))
        for key in self.fields if len(self.fields) > 1 else ():
            yield from (
                (("in", key, text), with_text(self.samples[0], self.fields, text, key)) for text in (lower, upper)
            )

    def _behaviour(self, slot: Slot, changed: Mapping[_Trial, str]) -> Behaviour:
        passed = {key[0] for key in changed}
        bucket = Counter(changed.values()).most_common(1)[0][0]
        values = "".join(text.value for text in slot.texts)
        habit: Case = "upper" if re.sub(r"\\.|\(\?\w+\)", "", values).isupper() else "lower"
        if "whole" not in passed:  # nothing more was shown, so the replay will have to tell
            is_pattern = bool(slot.target and not slot.target.separator) or "\\" in values
            is_pattern |= any(text.role == "pattern" for text in slot.texts)
            return Behaviour(bucket, is_pattern, habit, "words", True, self.fields, is_enough=False)
        cases: tuple[Case, ...] = (habit, "lower", "upper")
        fields = tuple(name for name in self.fields if any(key[:2] == ("in", name) for key in changed))
        return Behaviour(
            bucket,
            "pattern" in passed,
            next((case for case in cases if case in passed), "exact"),
            next(reach for reach in reversed(REACHES) if reach in passed),
            "phrase" in passed,
            fields or self.fields,
        )

    def _attempt(
        self, slots: list[Slot], edits: Mapping[Slot, list[Splice]], trials: Mapping[Slot, dict[_Trial, Item]]
    ) -> dict[Slot, dict[_Trial, str]]:
        """All at once. Where a word in some list breaks the classifier, each half is tried by itself."""
        if not slots or self._runs >= _MOST_RUNS:
            return {}
        self._runs += 1
        groups = _kinds(slots)
        try:
            text = spliced(self._file.text, (edit for slot in slots for edit in edits[slot]))
            answers, controls = self._answers(text, {slot: trials[slot] for slot in slots})
            is_named = any(_MADE_UP.search(it) for own in answers.values() for it in own.values())
            if (controls == self._expected and not is_named) or len(groups) == 1:
                return answers
        except InputError:
            if len(slots) == 1:
                return {}
        groups = groups if len(groups) > 1 else [[slot] for slot in slots]
        # Those beside a known bucket first, in case the runs give out.
        groups.sort(key=lambda group: not any(slot.label for slot in group))
        halves = groups[: len(groups) // 2], groups[len(groups) // 2 :]
        return {
            slot: answers
            for half in halves
            for slot, answers in self._attempt([it for group in half for it in group], edits, trials).items()
        }

    def _answers(
        self, text: str, trials: Mapping[Slot, dict[_Trial, Item]]
    ) -> tuple[dict[Slot, dict[_Trial, str]], list[str]]:
        items = [item for own in trials.values() for item in own.values()]
        buckets = iter(self._run(self._file.encode(text), [*items, *self._controls]))
        return {slot: {key: next(buckets) for key in own} for slot, own in trials.items()}, list(buckets)


def _kinds(slots: Sequence[Slot]) -> list[list[Slot]]:
    groups: defaultdict[Hashable, list[Slot]] = defaultdict(list)
    for slot in slots:
        groups[slot.batch].append(slot)
    return list(groups.values())
