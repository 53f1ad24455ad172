"""Read a YAML file as texts and series. It goes by events, since only they say where an alias stands."""

import re
from collections.abc import Iterator
from functools import partial

import yaml

from hillclimb.ranker.formats.tables.quoting import Bare, Doubled, Escaped, Quoting
from hillclimb.ranker.formats.tables.syntax import Document, Entry, Part, Series, Text
from hillclimb.splice import Span
from hillclimb.text.decoding import decode, encode_like
from hillclimb.text.yaml import YamlFile

_WORDS = re.compile(r"[^\W\d_][\w'./+|\\ -]*(?<! )")


def _is_plain(text: str) -> bool:
    # PyYAML reads `y` and `n` as text, but other YAML 1.1 readers do not.
    return bool(_WORDS.fullmatch(text)) and text.lower() not in ("y", "n") and yaml.safe_load(text) == text


_DOUBLE = Escaped('"', '"', yaml.safe_load)
_SINGLE = Doubled(_DOUBLE)
_PLAIN = Bare(_is_plain, _SINGLE)
_QUOTINGS: dict[str | None, Quoting] = {'"': _DOUBLE, "'": _SINGLE}


def read(path: str, data: bytes) -> Document:
    text = decode(path, data)
    YamlFile(path, text)  # for its errors and limits
    reader = _Reader(text)
    roots = [part for event in reader.events if isinstance(event, yaml.NodeEvent) for part in reader.node(event)[1]]
    ends = [0, *(end for span in reader.scalars for end in span), len(text)]
    gaps = zip(ends[::2], ends[1::2], strict=True)
    comments = [found.span() for gap in gaps for found in re.compile(r"#[^\r\n]*").finditer(text, *gap)]
    return Document(text, roots, comments, _PLAIN, partial(encode_like, data))


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self.events: Iterator[yaml.Event] = yaml.parse(text, Loader=yaml.SafeLoader)
        self.scalars: list[Span] = []
        self._anchors: dict[str | None, list[Part]] = {}

    def node(self, event: yaml.Event) -> tuple[Span, list[Part]]:
        assert isinstance(event, yaml.NodeEvent)
        start, end = _span(event)
        if isinstance(event, yaml.AliasEvent):
            return (start, end), [Part((start, end), part.node) for part in self._anchors.get(event.anchor, ())]
        node = self._scalar(event) if isinstance(event, yaml.ScalarEvent) else self._series(event)
        self._anchors[event.anchor] = parts = [Part(node.span, node)] if node else []
        return (start, node.span[1] if node else end), parts

    def _scalar(self, event: yaml.ScalarEvent) -> Text | None:
        start, end = _span(event)
        self.scalars.append((start, end))
        if not event.value and not event.style:
            return None
        quoting = _QUOTINGS.get(event.style, _PLAIN)
        if tagged := re.compile(r"(?:[&!]\S*\s+)+").match(self._text, start, end):
            start = tagged.end()
        end = start + len(self._text[start:end].rstrip())
        return Text(event.value, (start, end), [((start + len(quoting.opening), end - len(quoting.closing)), quoting)])

    def _series(self, opening: yaml.NodeEvent) -> Series:
        assert isinstance(opening, yaml.CollectionStartEvent)
        is_keyed, entries = isinstance(opening, yaml.MappingStartEvent), list[Entry]()
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            (start, end), parts = self.node(event)
            if is_keyed:
                (_, end), value = self.node(next(self.events))
                parts = parts + value
            elif not opening.flow_style:
                after = entries[-1].span[1] if entries else self._text.rfind("\n", 0, _span(opening)[1]) + 1
                dash = re.compile(r"(?:#.*|[^-#])*-").match(self._text, max(after, _span(opening)[0]))
                start = dash.end() - 1 if dash else start
            entries.append(Entry((start, end), parts))
        empty = "{}" if is_keyed else "[]"
        if opening.flow_style:
            return Series((_span(opening)[1] - 1, _span(event)[1]), entries, "commas", is_keyed, empty)
        return Series((entries[0].span[0], entries[-1].span[1]), entries, "lines", is_keyed, empty)


def _span(event: yaml.Event) -> Span:
    assert event.start_mark
    assert event.end_mark
    return event.start_mark.index, event.end_mark.index
