"""Read a Python file as texts and series: its literals, its `"x" in text` tests and its chains of `if`."""

import ast
import io
import re
import tokenize
import warnings
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from hillclimb.ranker.formats.base import NotUnderstoodError
from hillclimb.ranker.formats.python.scan import UNPARSABLE, parse_quietly
from hillclimb.ranker.formats.tables.quoting import Escaped, Member, Quoting, Verbatim
from hillclimb.ranker.formats.tables.syntax import Document, Entry, Part, Series, Text, walk
from hillclimb.splice import NEWLINE, Span

_OPENING = re.compile(r"""([a-zA-Z]*)('''|\"\"\"|'|")""")


def read(path: str, data: bytes, name: str | None = None) -> Document:
    """With `name`, only what is assigned to that."""
    try:
        module = parse_quietly(data)
        encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
        reader = _Reader(data.decode(encoding), module)
        roots = reader.assigned(name) if name else reader.block(module.body)
    except (RecursionError, MemoryError):  # the second is how Python's parser says so
        raise NotUnderstoodError(f"{path} nests too deeply to edit; shorten its `elif` chains") from None
    except UNPARSABLE as error:
        raise NotUnderstoodError(f"{path} could not be parsed: {str(error).splitlines()[0]}") from None
    if name and not roots:
        raise NotUnderstoodError(f"{path} assigns no list, dict or string to `{name}`")
    first = next((node for node in walk(roots) if isinstance(node, Text) and node.pieces[0][0] != node.span), None)
    return Document(
        reader.text,
        roots,
        [span for kind, span in reader.tokens if kind == tokenize.COMMENT],
        _quoting("", first.pieces[0][1].closing[0] if first else '"'),
        # New text outside the file's encoding can only be in a string or a comment, where an escape will do.
        lambda text: text.encode(encoding, "backslashreplace"),
    )


def _load(literal: str) -> object:
    with warnings.catch_warnings(action="ignore"):  # an escape that only a regular expression knows
        return ast.literal_eval(literal)


def _quoting(prefix: str, quote: str) -> Quoting:
    if "r" in prefix.lower():
        return Verbatim(prefix + quote, quote, _quoting("", quote[0]))
    return Escaped(prefix + quote, quote, _load)


def _name(node: ast.AST) -> str | None:
    """`self.WORDS`, `Rules.WORDS` and `WORDS` are taken for one name."""
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else None


class _Reader:
    def __init__(self, text: str, module: ast.Module) -> None:
        self.text = text
        self._starts = [0, *(newline.end() for newline in NEWLINE.finditer(text)), len(text)]
        self._parts: dict[ast.AST, list[Part]] = {}
        self._values = list(_assignments(module))
        stores = (node for node in ast.walk(module) if isinstance(getattr(node, "ctx", None), ast.Store))
        parameters = (node.arg for node in ast.walk(module) if isinstance(node, ast.arg))
        self._imported = {node.asname or node.name for node in ast.walk(module) if isinstance(node, ast.alias)}
        times = Counter([*map(_name, stores), *parameters])
        self._constants = {name: value for name, value in self._values if times[name] == 1}

    @cached_property
    def tokens(self) -> list[tuple[int, Span]]:
        """The strings and comments."""
        lines = io.StringIO(self.text, newline=None).readline
        with warnings.catch_warnings(action="ignore"):
            found = [it for it in tokenize.generate_tokens(lines) if it.type in (tokenize.STRING, tokenize.COMMENT)]
        return [
            (it.type, (self._starts[it.start[0] - 1] + it.start[1], self._starts[it.end[0] - 1] + it.end[1]))
            for it in found
        ]

    def assigned(self, name: str) -> list[Part]:
        return self._all(value for target, value in self._values if target == name.rpartition(".")[2])

    def block(self, statements: Sequence[ast.stmt]) -> list[Part]:
        found: list[Part] = []
        arms: list[Entry] = []
        for statement in statements:
            if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
                continue  # a docstring
            if not isinstance(statement, ast.If):
                found += self._within(statement)
                continue
            rest: Sequence[ast.stmt] = [statement]
            while len(rest) == 1 and isinstance(arm := rest[0], ast.If) and (arm is statement or self._is_elif(arm)):
                body = self.block(arm.body)
                test = self._test(arm.test)
                if test and not any(hasattr(line, "body") for line in arm.body):
                    self._mark_answer(arm.body[-1])
                    arms.append(Entry((self._span(arm)[0], self._span(arm.body[-1])[1]), [*test, *body]))
                else:
                    found += [*test, *body]
                rest = arm.orelse
            found += self.block(rest)
        if arms:
            span = arms[0].span[0], arms[-1].span[1]
            found.append(Part(span, Series(span, arms, "branches")))
        return sorted(found, key=lambda part: part.span)

    def _mark_answer(self, statement: ast.stmt) -> None:
        """What a branch returns or assigns in the end is no keyword."""
        start, end = self._span(statement)
        for node in walk(self._within(statement)):
            if isinstance(node, Text) and start <= node.span[0] < end and node.role is None:
                node.role = "label"

    def _is_elif(self, arm: ast.If) -> bool:
        return self.text.startswith("elif", self._span(arm)[0])

    def _test(self, test: ast.expr) -> list[Part]:
        """A lone test is a chain of one, since `or` can follow it."""
        parts = self._expression(test)
        if isinstance(test, ast.BoolOp) or _is_negative(test) or not _holds_one_text(parts):
            return parts
        span = self._span(test)
        return [Part(span, Series(span, [Entry(span, parts)], "or"))]

    def _within(self, node: ast.AST) -> list[Part]:
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Subscript):  # `scores["bug"] += 1`
            return self._all([node.target.slice, node.value])
        found = []
        for key, value in ast.iter_fields(node):
            if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                found += self.block(value)
            elif key not in ("annotation", "returns", "targets", "target", "decorator_list"):
                found += self._all(it for it in (value if isinstance(value, list) else [value]) if it is not None)
        return found

    def _all(self, nodes: Iterable[object]) -> list[Part]:
        return [part for node in nodes if isinstance(node, ast.AST) for part in self._expression(node)]

    def _expression(self, node: ast.AST) -> list[Part]:
        if node not in self._parts:
            self._parts[node] = []  # a name may lead back to itself
            self._parts[node] = self._read(node)
        return self._parts[node]

    def _read(self, node: ast.AST) -> list[Part]:
        match node:
            case ast.Constant(value=str(value)):
                return [Part(span := self._span(node), Text(value, span, self._pieces(span)))]
            case ast.JoinedStr():
                return []  # before Python 3.12, what is inside one has no true position
            case ast.Attribute(value=ast.Name(id=owner), attr=member) if (
                member.isupper() and owner[0].isupper() and self._is_member(member)
            ):
                end = self._span(node)[1]
                span = end - len(member), end
                return [Part(span, Text(member, span, [(span, Member())], "label"))]
            case ast.Name(id=name) | ast.Attribute(attr=name) if name in self._constants:
                value = self._constants[name]
                parts = self._expression(value) if _is_data(value) else []
                return [Part(self._span(node), parts[0].node)] if len(parts) == 1 else []
            case ast.Name(id=name) if name in self._imported and name.isupper():  # perhaps a bucket's name
                return [Part(span := self._span(node), Text(name, span, [(span, _quoting("", '"'))], "label"))]
            case ast.List(elts=elements) | ast.Set(elts=elements) | ast.Tuple(elts=elements):
                return self._sequence(node, elements)
            case ast.Dict(keys=keys, values=values):
                pairs = (self._entry(key, value) for key, value in zip(keys, values, strict=True) if key)
                return [Part(span := self._span(node), Series(span, list(pairs), "commas", is_keyed=True, empty="{}"))]
            case ast.BoolOp(op=ast.Or(), values=values) if any(map(_is_test, values)):
                if any(_is_negative(it) and _holds_one_text(self._all([it])) for it in values):
                    return self._all(values)
                return [Part(span := self._span(node), Series(span, [self._entry(it) for it in values], "or"))]
            case ast.Subscript(value=value):  # the key in `item["title"]` names a field
                return [] if _name(value) else self._all([value])
            case ast.Call():
                return self._call(node)
        return self._within(node)

    def _is_member(self, name: str) -> bool:
        """Of an enumeration, as opposed to a class's table."""
        value = self._constants.get(name)
        return not isinstance(value, ast.List | ast.Set | ast.Tuple | ast.Dict) and not (
            isinstance(value, ast.Call) and value.args
        )

    def _call(self, call: ast.Call) -> list[Part]:
        owner = call.func.value if isinstance(call.func, ast.Attribute) else None
        method, arguments = _name(call.func), [*call.args, *(keyword.value for keyword in call.keywords)]
        own = self._all([owner])
        if method == "split" and _holds_one_text(own) and isinstance(text := own[0].node, Text):
            given = call.args[0] if call.args else ast.Constant(" ")
            text.separator = given.value if isinstance(given, ast.Constant) and isinstance(given.value, str) else None
            return own
        if method in ("get", "getattr"):  # of a field
            return own + self._all(arguments[1:] if own else ())
        if method == "join" and isinstance(owner, ast.Constant):
            return self._all(arguments)
        parts = self._all(arguments)
        if owner and _name(owner) in ("re", "regex") and parts and isinstance(text := parts[0].node, Text):
            text.role = text.role or ("pattern" if method in _SEARCHES else None)
        if len(parts) > 1 and not own:  # such as `Rule("food", ["pizza"])`
            span = self._span(call)
            return [Part(span, Series(span, [Entry(part.span, [part]) for part in parts], "fixed"))]
        return own + parts

    def _sequence(self, node: ast.List | ast.Set | ast.Tuple, elements: Sequence[ast.expr]) -> list[Part]:
        entries, span = [self._entry(element) for element in elements], self._span(node)
        if not isinstance(node, ast.Tuple):
            return [Part(span, Series(span, entries, "commas", empty="[]" if isinstance(node, ast.List) else "set()"))]
        for entry, element in zip(entries, elements, strict=True):
            # In `(pattern, ("food", 0.9))`, the name is a value of the row itself.
            if (
                isinstance(element, ast.Tuple)
                and len(element.elts) > 1
                and _holds_one_text(own := self._all(element.elts))
            ):
                entry.parts = own
        is_bare = bool(entries) and entries[0].span[0] == span[0]
        return [Part(span, Series(span, entries, "tuple", empty="()", is_one_line=is_bare))]

    def _entry(self, *nodes: ast.expr) -> Entry:
        start, end = self._span(nodes[0])[0], self._span(nodes[-1])[1]
        # The parentheses around a last value belong to it, though Python leaves them out of its position.
        if len(nodes) > 1:
            for _ in re.findall(r"\(", re.sub("#.*", "", self.text[self._span(nodes[0])[1] : self._span(nodes[1])[0]])):
                end = closing.end() if (closing := _CLOSING.match(self.text, end)) else end
        return Entry((start, end), self._all(nodes))

    def _pieces(self, span: Span) -> list[tuple[Span, Quoting]]:
        pieces = []
        for n in range(bisect_left(self.tokens, span[0], key=lambda token: token[1][0]), len(self.tokens)):
            kind, (start, end) = self.tokens[n]
            if start >= span[1]:
                break
            if kind == tokenize.STRING and (opening := _OPENING.match(self.text, start)):
                pieces.append(((opening.end(), end - len(opening[2])), _quoting(opening[1], opening[2])))
        return pieces

    def _span(self, node: ast.expr | ast.stmt) -> Span:
        assert node.end_lineno is not None
        assert node.end_col_offset is not None
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def _offset(self, line: int, column: int) -> int:
        """Python counts columns in bytes of UTF-8."""
        start = self._starts[line - 1]
        return start + len(self.text[start : start + column].encode()[:column].decode())


_SEARCHES = ("compile", "search", "match", "fullmatch", "findall", "finditer")
_CLOSING = re.compile(r"(?:\s|#.*)*\)")


def _is_negative(test: ast.expr) -> bool:
    """A copy with another word is always true, and would run code that waits for a file to be missing."""
    if isinstance(test, ast.Compare):
        return isinstance(test.ops[0], ast.NotIn | ast.NotEq | ast.Is)
    return isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not)


def _assignments(module: ast.Module) -> Iterator[tuple[str | None, ast.expr]]:
    for node in ast.walk(module):
        match node:
            case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target=target, value=ast.expr() as value):
                yield _name(target), value


def _is_data(value: ast.expr) -> bool:
    """A literal, perhaps within `frozenset(...)` or `re.compile(...)`, and not something worked out from the item."""
    if isinstance(value, ast.Call):
        owner = value.func.value if isinstance(value.func, ast.Attribute) else value.func
        return isinstance(owner, ast.Constant) or (bool(value.args) and _is_data(value.args[0]) and _is_maker(value))
    return isinstance(value, ast.Constant | ast.List | ast.Set | ast.Tuple | ast.Dict)


def _is_maker(call: ast.Call) -> bool:
    return isinstance(call.func, ast.Name) or _name(call.func) == "compile"


def _is_test(value: ast.expr) -> bool:
    """Not a default, as in `text or ""`."""
    return isinstance(value, ast.Compare | ast.BoolOp) or (isinstance(value, ast.Call) and _name(value.func) != "get")


def _holds_one_text(parts: Sequence[Part]) -> bool:
    return len(parts) == 1 and isinstance(parts[0].node, Text)
