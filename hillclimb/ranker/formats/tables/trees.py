"""Parse a file with tree-sitter, for the positions of its parts."""

from collections.abc import Iterator

from tree_sitter import Language, Node, Parser

from hillclimb.errors import InputError
from hillclimb.splice import Span


def parse(path: str, text: str, language: object, kind: str) -> Node:
    # With one byte for each character, positions are positions in the text. A letter may also stand in a name.
    ascii_only = text if text.isascii() else "".join(c if c.isascii() else " " if c.isspace() else "x" for c in text)
    root = Parser(Language(language)).parse(ascii_only.encode()).root_node
    if broken := next((node for node in every(root) if node.is_error or node.is_missing), None):
        place = f"{path}:{broken.start_point.row + 1}"
        raise InputError(place, f"not valid {kind}", "Check the quotes, commas and brackets there.")
    return root


def every(root: Node) -> Iterator[Node]:
    stack = [root]
    while stack:
        yield (node := stack.pop())
        stack += node.children[::-1]


def span(text: str, node: Node) -> Span:
    return node.start_byte, node.start_byte + len(text[node.start_byte : node.end_byte].rstrip())


def comments(text: str, root: Node) -> list[Span]:
    return [span(text, node) for node in every(root) if node.type == "comment"]
