"""A Python file as a LibCST tree that knows where each node's text is."""

import io
import tokenize
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import libcst as cst
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider

from hillclimb.ranker.formats.base import NotUnderstoodError
from hillclimb.ranker.formats.python.scan import parse_quietly
from hillclimb.splice import NEWLINE


class Insertion(NamedTuple):
    offset: int
    text: str  # with "\n" for the file's own line ending


class PythonSource:
    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        try:
            parse_quietly(data)
            self._encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
            self.text = data.decode(self._encoding)
            self.module = cst.parse_module(self.text)
            self._ranges = MetadataWrapper(self.module, unsafe_skip_copy=True).resolve(PositionProvider)
        except (SyntaxError, ValueError, cst.ParserSyntaxError) as error:
            raise NotUnderstoodError(f"{path} could not be parsed: {str(error).splitlines()[0]}") from None
        except (RecursionError, MemoryError):  # the second is how Python's parser says so
            raise NotUnderstoodError(f"{path} nests too deeply to edit; shorten its `elif` or `or` chains") from None
        self._line_starts = [0, *(newline.end() for newline in NEWLINE.finditer(self.text))]

    def line(self, node: cst.CSTNode) -> int:
        return self._range(node).start.line

    def last_line(self, node: cst.CSTNode) -> int:
        return self._range(node).end.line

    def line_start(self, line: int) -> int:
        return self._line_starts[line - 1]

    def column(self, node: cst.CSTNode) -> int:
        return self._range(node).start.column

    def span(self, node: cst.CSTNode) -> tuple[int, int]:
        """The offsets at which its text begins and ends."""
        first, last = self._range(node).start, self._range(node).end
        return self.line_start(first.line) + first.column, self.line_start(last.line) + last.column

    def margin(self, line: int) -> str:
        rest = self.text[self.line_start(line) :]
        return rest[: len(rest) - len(rest.lstrip(" \t"))]

    def edited(self, insertions: Iterable[Insertion]) -> bytes:
        """The file with text inserted, and so with nothing else changed. Those at one offset keep their order."""
        text, position = "", 0
        for offset, new in sorted(insertions, key=lambda insertion: insertion.offset):
            text += self.text[position:offset] + new.replace("\n", self.module.default_newline)
            position = offset
        return self.encoded(text + self.text[position:])

    def encoded(self, text: str) -> bytes:
        """Edited text in the file's encoding, provided that it still compiles."""
        # New text outside the file's encoding can only be in a string or a comment, where an escape will do.
        data = text.encode(self._encoding, "backslashreplace")
        try:
            parse_quietly(data)
        except SyntaxError as error:
            raise NotUnderstoodError(f"{self.path} would not compile after the edit: {error.msg}") from None
        return data

    def _range(self, node: cst.CSTNode) -> CodeRange:
        """Its place with any parentheses around it, which LibCST leaves out even for a tuple."""
        first, last = (getattr(node, "lpar", None) or [node])[0], (getattr(node, "rpar", None) or [node])[-1]
        return CodeRange(self._ranges[first].start, self._ranges[last].end)


def walk(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """The node and all within it, in the order of their text."""
    stack = [node]
    while stack:
        yield (current := stack.pop())
        stack += reversed(current.children)


def names(node: cst.CSTNode) -> list[str]:
    return [found.value for found in walk(node) if isinstance(found, cst.Name)]


def string_value(node: cst.CSTNode | None) -> str | None:
    if not isinstance(node, cst.SimpleString | cst.ConcatenatedString):
        return None
    return value if isinstance(value := node.evaluated_value, str) else None


def _simple_statements(statement: cst.CSTNode) -> list[cst.BaseSmallStatement]:
    """What is on a line of simple statements; nothing for a compound one."""
    return list(statement.body) if isinstance(statement, cst.SimpleStatementLine) else []


def assignments(statements: Iterable[cst.CSTNode]) -> Iterator[tuple[str, cst.BaseExpression]]:
    """Each plain `name = value` directly among the statements, in order."""
    for statement in statements:
        for simple in _simple_statements(statement):
            match simple:
                case cst.Assign(targets=[cst.AssignTarget(target=cst.Name(value=name))], value=value):
                    yield name, value
                case cst.AnnAssign(target=cst.Name(value=name), value=cst.BaseExpression() as value):
                    yield name, value


def bound_names(statement: cst.CSTNode) -> set[str]:
    """The names that anything within the statement may change."""
    binders = cst.AssignTarget | cst.AnnAssign | cst.AugAssign | cst.NamedExpr | cst.For
    return {name for node in walk(statement) if isinstance(node, binders) for name in names(node.target)}
