"""Tells the lines that an issue form or a bot printed from those that a person wrote or chose."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hillclimb.ranker.cases import Case

_MIN_CASES = 5
_MIN_SHARE = 0.005
_LONG_LINE = 40  # characters

_WORDS = r"[^\W\d_]{1,20}(?: [^\W\d_]{1,20})?"
_BOLD = r"(?:\*\*|</?(?:b|strong)>)?"
_ANSWER = re.compile(rf"{_BOLD}{_WORDS}{_BOLD}:{_BOLD} +{_BOLD}{_WORDS}{_BOLD}")
_BOX = re.compile(r"^\s*[-*] \[[ xX]\]")
_CHOICE = re.compile(_WORDS)


class Forms(NamedTuple):
    """The lines that many cases repeat, each with the numbers of the cases that have it."""

    printed: dict[str, list[int]]
    answers: dict[str, list[int]]  # such as `Type: Bug`


def _lines_of(text: str) -> Iterator[str]:
    """Its lines without their check boxes. A prompt and the free text after its colon are a line each."""
    for line in text.splitlines():
        bare = _BOX.sub("", line).strip() if "[" in line else line.strip()
        yield from bare.split(": ", 1) if ": " in bare and not _ANSWER.fullmatch(bare) else [bare]


def forms_of(cases: Sequence[Case]) -> Forms:
    repeats = defaultdict(list)
    for number, case in enumerate(cases):
        # An item's only line is what it has to say, however many others say the same.
        if "\n" in case.text.strip():
            for line in set(_lines_of(case.text)):
                repeats[line].append(number)
    forms = Forms({}, {})
    many = max(_MIN_CASES, _MIN_SHARE * len(cases))
    # A form is reworded now and then, and people do not write the same long line by accident.
    repeated = (
        line for line, numbers in repeats.items() if len(numbers) >= (many / 2 if len(line) > _LONG_LINE else many)
    )
    for line in sorted(repeated):
        if not _CHOICE.fullmatch(line):
            (forms.answers if _ANSWER.fullmatch(line) else forms.printed)[line] = repeats[line]
    return forms
