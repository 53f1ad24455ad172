"""Read a JSON or TOML file as texts and series, with tree-sitter, since the usual readers keep no positions."""

import json
import re
import tomllib
from collections.abc import Sequence
from functools import partial

import tree_sitter_json
import tree_sitter_toml
from tree_sitter import Node

from hillclimb.errors import InputError
from hillclimb.ranker.formats.tables import trees
from hillclimb.ranker.formats.tables.quoting import Bare, Escaped, Quoting, Verbatim
from hillclimb.ranker.formats.tables.syntax import Document, Entry, Part, Series, Text
from hillclimb.splice import Span
from hillclimb.text.decoding import decode, encode_like


def read_json(path: str, data: bytes) -> Document:
    text = decode(path, data)
    is_ascii = text.isascii() and "\\u" in text
    quoting = Escaped('"', '"', partial(json.loads, strict=False), is_ascii, has_long_escapes=False)
    reader = _Reader(path, text, tree_sitter_json.language(), "JSON", {'"': quoting})
    roots = reader.parts(reader.root.named_children)
    return Document(
        text, roots, trees.comments(text, reader.root), quoting, partial(encode_like, data), has_comments=False
    )


def _load_toml(literal: str) -> object:
    return tomllib.loads(f"value = {literal}")["value"]


_BASIC = Escaped('"', '"', _load_toml)
_TOML: dict[str, Quoting] = {
    '"""': Escaped('"""', '"""', _load_toml),
    "'''": Verbatim("'''", "'''", _BASIC),
    '"': _BASIC,
    "'": Verbatim("'", "'", _BASIC),
    "": Bare(re.compile(r"[A-Za-z0-9_-]+").fullmatch, _BASIC),
}


def read_toml(path: str, data: bytes) -> Document:
    text = decode(path, data)
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(path, f"not valid TOML ({error})", "Correct it there.") from None
    reader = _Reader(path, text, tree_sitter_toml.language(), "TOML", _TOML)
    pairs = [node for node in reader.root.named_children if node.type == "pair"]
    roots = reader.lines(pairs, is_keyed=True)
    # Tables are alike, and so one series, if their names differ at most in the last part.
    tables: dict[tuple[str, ...], list[Node]] = {}
    for node in reader.root.named_children:
        if node.type in ("table", "table_array_element"):
            names = [key.value for key in reader.keys(node.named_children[0])]
            tables.setdefault((node.type, *(names[:-1] if node.type == "table" else names)), []).append(node)
    for (kind, *_), nodes in tables.items():
        roots += reader.lines(nodes, is_keyed=kind == "table")
    return Document(text, roots, trees.comments(text, reader.root), _BASIC, partial(encode_like, data))


class _Reader:
    def __init__(self, path: str, text: str, language: object, kind: str, quotings: dict[str, Quoting]) -> None:
        self._text, self._quotings = text, quotings
        self.root = trees.parse(path, text, language, kind)

    def parts(self, nodes: Sequence[Node]) -> list[Part]:
        return [Part(found.span, found) for node in nodes if (found := self._node(node))]

    def lines(self, nodes: Sequence[Node], *, is_keyed: bool) -> list[Part]:
        if not (entries := [self._entry(node) for node in nodes]):
            return []
        span = entries[0].span[0], entries[-1].span[1]
        return [Part(span, Series(span, entries, "lines", is_keyed))]

    def keys(self, node: Node) -> list[Text]:
        if node.type == "dotted_key":
            return [key for child in node.named_children for key in self.keys(child)]
        return [self._string(node)]

    def _node(self, node: Node) -> Text | Series | None:
        if node.type == "string":
            return self._string(node)
        if node.type not in ("array", "object", "inline_table"):
            return None
        entries = [self._entry(child) for child in node.named_children if child.type != "comment"]
        is_keyed = node.type != "array"
        empty = "{}" if is_keyed else "[]"
        return Series(self._span(node), entries, "commas", is_keyed, empty, is_one_line=node.type == "inline_table")

    def _entry(self, node: Node) -> Entry:
        if node.type not in ("pair", "table", "table_array_element"):
            return Entry(self._span(node), self.parts([node]))
        name, *rest = (child for child in node.named_children if child.type != "comment")
        key = self.keys(name)[-1]
        if node.type == "pair":
            return Entry((node.start_byte, rest[0].end_byte), [Part(key.span, key), *self.parts(rest)])
        body = self.lines(rest, is_keyed=True)
        end = body[0].span[1] if body else self._text.index("]", name.end_byte) + 1 + (node.type != "table")
        return Entry((node.start_byte, end), [Part(key.span, key), *body] if node.type == "table" else body)

    def _string(self, node: Node) -> Text:
        start, end = span = self._span(node)
        quoting = next(it for quote, it in self._quotings.items() if self._text.startswith(quote, start))
        body = start + len(quoting.opening), end - len(quoting.closing)
        source = self._text[start:end]
        value = quoting.load(source) if isinstance(quoting, Escaped) else _load_toml(source) if body != span else source
        return Text(str(value), span, [(body, quoting)])

    def _span(self, node: Node) -> Span:
        return trees.span(self._text, node)
