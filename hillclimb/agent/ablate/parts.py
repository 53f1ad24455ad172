"""The parts of a harness that can be taken out, at each grain."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import PurePosixPath

from msgspec import Struct

from hillclimb.agent.eval.judge import Judge
from hillclimb.harness.change import Change
from hillclimb.harness.entries import Entry, entries, is_prose, without
from hillclimb.text import count


class Part(Struct, frozen=True):
    subject: str
    place: str
    removal: Change


class Parts:
    def __init__(self, judge: Judge, harness: Mapping[str, str]) -> None:
        # The lessons file may be yet to be written.
        raw = dict(judge.base.tree.read_all(sorted(harness.keys() & judge.base.tree.entries.keys())))
        # A file in another encoding would come back changed in every line.
        self._prose = {p: harness[p] for p in raw if is_prose(p) and raw[p].endswith(harness[p].encode())}
        self._byte_order_marks = {path: raw[path].removesuffix(text.encode()) for path, text in self._prose.items()}
        self._entries = [entry for path, text in self._prose.items() for entry in entries(path, text)]
        self._files = [path for path in raw if not is_prose(path) and _is_optional(path, judge, harness)]

    def grains(self) -> list[list[Part]]:
        """Entries, sections, then files. Each list covers all that can be removed, the largest part first."""
        sections = [list(group) for _, group in groupby(self._entries, lambda entry: (entry.path, entry.section))]
        files = [list(group) for _, group in groupby(self._entries, lambda entry: entry.path)]
        optional = [Part("the whole file", path, Change({path: None})) for path in self._files]
        return [
            [self._part(group) for group in sorted(groups, key=_length, reverse=True)] + optional
            for groups in ([[entry] for entry in self._entries], sections, files)
        ]

    def none(self) -> Change:
        """The harness with all its prose emptied, and its optional files gone."""
        return Change({**dict.fromkeys(self._prose, b""), **dict.fromkeys(self._files)})

    def _part(self, group: Sequence[Entry]) -> Part:
        first = group[0]
        name = first.section if first.section and first.section == group[-1].section else first.path
        subject = f"{name} ({count(len(group), 'entry', 'entries')})" if len(group) > 1 else first.text
        rest = self._byte_order_marks[first.path] + without(self._prose[first.path], group).encode()
        return Part(subject, first.place, Change({first.path: rest}))


def _length(group: Sequence[Entry]) -> int:
    return sum(len(entry.text) for entry in group)


def _is_optional(path: str, judge: Judge, harness: Mapping[str, str]) -> bool:
    """Whether only a wildcard brings the file in. What is named somewhere is likely to be loaded by that name."""
    others = (text for other, text in harness.items() if other != path)
    stem = PurePosixPath(path).stem
    return not any(stem in text for text in (*judge.loop.harness, judge.settings.run or "", *others))
