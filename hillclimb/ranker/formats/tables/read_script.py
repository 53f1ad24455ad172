"""Read JavaScript or TypeScript as texts and series: its literals, its chains of `||` and its chains of `if`."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import partial

import tree_sitter_typescript
from tree_sitter import Node

from hillclimb.errors import InputError
from hillclimb.ranker.formats.tables import trees
from hillclimb.ranker.formats.tables.quoting import Bare, Escaped, Quoting, Slashed
from hillclimb.ranker.formats.tables.syntax import Document, Entry, Part, Series, Text, walk
from hillclimb.text.decoding import decode, encode_like

SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
_NO_KEYWORDS = {"import_statement", "literal_type", "template_string", "subscript_expression", "comment"}
_ESCAPE = re.compile(r"\\(?:u\{(\w+)\}|u(\w{4})|x(\w\w)|(\r\n|.))", re.DOTALL)
_LETTERS = dict(zip("nrtbfv0", "\n\r\t\b\f\v\0", strict=True)) | {"\n": "", "\r\n": ""}


def read(path: str, data: bytes) -> Document:
    text, is_typed = decode(path, data), path.endswith("ts")
    language = tree_sitter_typescript.language_typescript() if is_typed else tree_sitter_typescript.language_tsx()
    root = trees.parse(path, text, language, "TypeScript" if is_typed else "JavaScript")
    reader = _Reader(text, root)
    try:
        roots = reader.parts([root])
    except RecursionError:
        raise InputError(path, "it nests too deeply to edit", "Shorten its longest expression.") from None
    encode = partial(encode_like, data)
    return Document(text, roots, trees.comments(text, root), reader.usual, encode, has_comments=False, has_braces=True)


def _load(literal: str) -> str:
    def unescaped(found: re.Match[str]) -> str:
        return _LETTERS.get(found[4], found[4]) if found[4] else chr(int(found[found.lastindex or 0], 16))

    # Two escapes may be the halves of one character.
    return _ESCAPE.sub(unescaped, literal[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _quoting(quote: str) -> Quoting:
    return Escaped(quote, quote, _load, has_long_escapes=False)


def _children(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


class _Reader:
    def __init__(self, text: str, root: Node) -> None:
        self._text, self._read_already = text, dict[Node, list[Part]]()
        nodes = list(trees.every(root))
        declared = [_children(node) for node in nodes if node.type == "variable_declarator"]
        times = Counter(self._source(name) for name, *_ in declared)
        self._constants = {
            self._source(name): rest[-1]
            for name, *rest in declared
            if rest and times[self._source(name)] == 1 and rest[-1].type in ("array", "string", "regex")
        }
        quotes = Counter(text[node.start_byte] for node in nodes if node.type == "string" and node.is_named)
        self.usual = _quoting("'" if quotes["'"] > quotes['"'] else '"')

    def parts(self, nodes: Iterable[Node | None]) -> list[Part]:
        found = []
        for node in filter(None, nodes):
            if node not in self._read_already:
                self._read_already[node] = []  # a name may lead back to itself
                self._read_already[node] = self._read(node)
            found += self._read_already[node]
        return found

    def _read(self, node: Node) -> list[Part]:
        span, source, children = trees.span(self._text, node), self._source(node), _children(node)
        match node.type:
            case "string":
                return [Part(span, Text(_load(source), span, [((span[0] + 1, span[1] - 1), _quoting(source[0]))]))]
            case "regex":
                return [Part(span, Text(source, span, [(span, Slashed())], "pattern"))]
            case "identifier" if source in self._constants:
                return [Part(span, part.node) for part in self.parts([self._constants[source]])]
            case "variable_declarator":
                return self.parts(children[1:])
            case "array":
                return [Part(span, Series(span, list(map(self._entry, children)), "commas", empty="[]"))]
            case "object":
                entries = [self._pair(child) if child.type == "pair" else self._entry(child) for child in children]
                return [Part(span, Series(span, entries, "commas", is_keyed=True, empty="{}"))]
            case "binary_expression" if len(sides := self._sides(node)) > 1 and sides[-1].type != "string":
                if any(self._is_negative(it) and self.parts([it]) for it in sides):
                    return self.parts(sides)
                return [Part(span, Series(span, list(map(self._entry, sides)), "or"))]
            case "call_expression" | "new_expression":
                return self._call(node)
            case "program" | "statement_block":
                return self._block(children)
        return [] if node.type in _NO_KEYWORDS else self.parts(children)

    def _sides(self, node: Node) -> list[Node]:
        sides = []
        while (operator := node.child_by_field_name("operator")) and operator.type == "||":
            node, right = _children(node)
            sides.append(right)
        return [node, *reversed(sides)]

    def _call(self, node: Node) -> list[Part]:
        callee, span = _children(node)[0], trees.span(self._text, node)
        name = self._source(callee).rpartition(".")[2]
        own, given = self.parts([callee]), self.parts(_children(node.child_by_field_name("arguments")))
        first, argument = (it[0].node if it and isinstance(it[0].node, Text) else None for it in (own, given))
        if name == "split" and isinstance(first, Text) and isinstance(argument, Text):
            first.separator = None if argument.role else argument.value
        if name == "RegExp" and isinstance(argument, Text):
            argument.role = "pattern"
        if name in ("split", "join", "require", "RegExp"):
            return given[:1] if name == "RegExp" else own
        if len(given) > 1 and not own:  # such as `rule("food", ["pizza"])`
            return [Part(span, Series(span, [Entry(part.span, [part]) for part in given], "fixed"))]
        return own + given

    def _block(self, statements: Iterable[Node]) -> list[Part]:
        found, arms = list[Part](), list[Entry]()
        for statement in statements:
            rest: Node | None = statement
            while rest and rest.type == "if_statement":
                condition, body, *others = _children(rest)
                test, lines = self._test(_children(condition)[0]), _children(body) if "block" in body.type else [body]
                if test and lines and not any(it.type == "if_statement" for it in trees.every(body)):
                    self._mark_answer(lines[-1])
                    arms.append(Entry((rest.start_byte, body.end_byte), [*test, *self.parts([body])]))
                else:
                    found += [*test, *self.parts([body])]
                rest = _children(others[0])[0] if others else None
            found += self.parts([rest])
        if arms:
            span = arms[0].span[0], arms[-1].span[1]
            found.append(Part(span, Series(span, arms, "branches")))
        return sorted(found, key=lambda part: part.span)

    def _mark_answer(self, statement: Node) -> None:
        """What a branch returns or assigns in the end is no keyword."""
        for node in walk(self.parts([statement])):
            if isinstance(node, Text) and statement.start_byte <= node.span[0] < statement.end_byte:
                node.role = node.role or "label"

    def _test(self, test: Node) -> list[Part]:
        """A lone test is a chain of one, since `||` can follow it."""
        parts, span = self.parts([test]), trees.span(self._text, test)
        if len(parts) != 1 or not isinstance(parts[0].node, Text) or "&&" in self._source(test):
            return parts
        return parts if self._is_negative(test) else [Part(span, Series(span, [Entry(span, parts)], "or"))]

    def _is_negative(self, test: Node) -> bool:
        """A copy with another word is always true, and would run code that waits for a file to be missing."""
        operator = test.child_by_field_name("operator")
        return bool(operator and operator.type in ("!", "!=", "!=="))

    def _entry(self, node: Node) -> Entry:
        return Entry(trees.span(self._text, node), self.parts([node]))

    def _pair(self, node: Node) -> Entry:
        key, value = _children(node)
        span, bare = trees.span(self._text, key), Bare(re.compile(r"[A-Za-z][A-Za-z0-9_]*").fullmatch, self.usual)
        names = self.parts([key]) or [Part(span, Text(self._source(key), span, [(span, bare)]))]
        return Entry(trees.span(self._text, node), [*names, *self.parts([value])])

    def _source(self, node: Node) -> str:
        return self._text[node.start_byte : node.end_byte]
