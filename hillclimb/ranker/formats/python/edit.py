"""Add, list and remove a ranker function's keywords in its own style, leaving all other text as it is."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import libcst as cst

from hillclimb import splice
from hillclimb.ranker.formats.base import NotUnderstoodError, Placed
from hillclimb.ranker.formats.python import shape
from hillclimb.ranker.formats.python.child import PROBE
from hillclimb.ranker.formats.python.shape import Branch, BranchPlace, FunctionShape
from hillclimb.ranker.formats.python.source import Insertion, PythonSource, names, string_value, walk
from hillclimb.splice import NEWLINE, REST_OF_LINE
from hillclimb.text.escape import one_line
from hillclimb.types import Keyword

WIDTH = 100
Collection = cst.Tuple | cst.List | cst.Set


class Writer:
    """Write keywords and branches as Python that looks like the function's own.

    Its text has "\n" line endings, and is indented as if the branch began in the first column.
    """

    def __init__(self, source: PythonSource, shape: FunctionShape) -> None:
        self._source, self._shape = source, shape
        # The last branch that has a collection shows the most, and otherwise the last of any kind.
        models = sorted(shape.branches, key=lambda branch: branch.test.collection is not None)
        self._model: Branch | None = models[-1] if models else None
        self._indent = source.module.default_indent
        if self._model and isinstance(self._model.arm.body, cst.IndentedBlock):
            self._indent = self._model.arm.body.indent or self._indent
        self.subject = source.module.code_for_node(shape.subject)
        if NEWLINE.search(self.subject):
            self.subject = self._copy(*source.span(shape.subject), shape.subject)

    def branch(self, opener: str, bucket: str, phrases: Sequence[str], width: int) -> str:
        is_inline = self._model is not None and isinstance(self._model.arm.body, cst.SimpleStatementSuite)
        head, result = f"{opener} {self._test(opener, phrases, width)}:", self._result(bucket, phrases)
        if is_inline:
            return f"{head} return {result}"
        return head + f"\nreturn {result}".replace("\n", f"\n{self._indent}")

    def collection(self, value: cst.BaseExpression | None) -> Collection | None:
        """The literal that holds the keywords, behind any name or `frozenset(...)`."""
        match value and self._shape.resolve(value):
            case cst.Call(func=cst.Name(value="frozenset" | "set" | "tuple"), args=[cst.Arg(value=inner)]):
                return inner if isinstance(inner, Collection) else None
            case cst.Tuple() | cst.List() | cst.Set() as literal:
                return literal
        return None

    def _test(self, opener: str, phrases: Sequence[str], width: int) -> str:
        test = self._model.test if self._model else None
        listed = self.collection(test.collection) if test else None
        literals = [literal(phrase, listed or (test.node if test else self._shape.fallback)) for phrase in phrases]
        if test and test.collection is None:
            alternatives = [f"{keyword} in {self.subject}" for keyword in literals]
            if len(f"{opener} {' or '.join(alternatives)}:") <= width:
                return " or ".join(alternatives)
            return f"(\n{self._indent}" + f"\n{self._indent}or ".join(alternatives) + "\n)"
        before, after = self._around_collection(test)
        opening, closing = "[]" if isinstance(listed, cst.List) else "{}" if isinstance(listed, cst.Set) else "()"
        comma = "," if len(literals) == 1 and opening == "(" else ""
        inline = f"{opening}{', '.join(literals)}{comma}{closing}"
        start_of_line, end_of_line = f"{opener} {before}".rpartition("\n")[2], f"{after}:".partition("\n")[0]
        lines = [self._source.line(element.value) for element in listed.elements] if listed else []
        is_exploded = bool(listed and lines and lines[0] > self._source.line(listed))
        if not is_exploded and len(start_of_line + inline + end_of_line) <= width:
            return before + inline + after
        margin = start_of_line[: len(start_of_line) - len(start_of_line.lstrip())]
        is_one_a_line = len(set(lines)) == len(lines)
        rows = fill(literals, 0 if is_one_a_line else width - len((margin + self._indent).expandtabs(4)))
        body = "".join(f"\n{margin}{self._indent}{row}," for row in rows)
        return f"{before}{opening}{body}\n{margin}{closing}{after}"

    def _around_collection(self, test: shape.KeywordTest | None) -> tuple[str, str]:
        """The model's test, cut where its collection is."""
        if test and test.collection and not any(isinstance(node, cst.Comment) for node in _outside(test)):
            (start, end), (cut, resume) = self._source.span(test.node), self._source.span(test.collection)
            return self._copy(start, cut, test.node), self._copy(resume, end, test.node)
        variable = "k"
        while variable in names(self._shape.subject):
            variable += "_"
        return f"any({variable} in {self.subject} for {variable} in ", ")"

    def _result(self, bucket: str, phrases: Sequence[str]) -> str:
        """A branch's returned value, or else the catch-all's, with a new bucket and note."""
        values = [branch.value for branch in reversed(self._shape.branches) if self._is_reusable(branch.value)]
        value = self._shape.resolve(values[0] if values else self._shape.fallback)
        parts = shape.result_of(value)
        changes = [(self._source.span(parts.bucket), literal(bucket, value))]
        if parts.note:
            shown = " or ".join(one_line(phrase, 20) for phrase in phrases[:2])
            note = f"mentions {shown}{', etc.' if phrases[2:] else ''}"
            changes.append((self._source.span(parts.note), literal(note, value)))
        position, end = self._source.span(value)
        text = ""
        for (cut, resume), new in sorted(changes):
            text += self._copy(position, cut, value) + new
            position = resume
        return text + self._copy(position, end, value)

    def _is_reusable(self, value: cst.BaseExpression) -> bool:
        """Would the value still make sense in another branch, given a new bucket and note?"""
        others = shape.result_of(self._shape.resolve(value)).others
        variables = {name for other in others for name in names(other)} - {"True", "False", "None"}
        return not variables and self._shape.bucket_of(value) is not None

    def _copy(self, start: int, end: int, within: cst.CSTNode) -> str:
        """A stretch of the file, less the indentation of the line on which `within` begins."""
        margin = self._source.margin(self._source.line(within))
        head, *rest = NEWLINE.split(self._source.text[start:end])
        return "\n".join([head, *(line.removeprefix(margin) for line in rest)])


def literal(text: str, like: cst.CSTNode) -> str:
    """A string literal for any text, in the quotes of the first string in `like`."""
    strings = (node for node in walk(like) if isinstance(node, cst.SimpleString))
    quote = next((string.quote[0] for string in strings), '"')
    other = "'" if quote == '"' else '"'
    if quote in text and other not in text:
        quote = other
    return quote + "".join(f"\\{char}" if char == quote else repr(char)[1:-1] for char in text) + quote


def fill(literals: Sequence[str], width: int) -> list[str]:
    """Rows of literals with commas between them, each as long as fits and at least one long."""
    rows = [literals[0]]
    for keyword in literals[1:]:
        if len(f"{rows[-1]}, {keyword},") <= width:
            rows[-1] += f", {keyword}"
        else:
            rows.append(keyword)
    return rows


def _outside(test: shape.KeywordTest) -> set[cst.CSTNode]:
    return set(walk(test.node)) - set(walk(test.collection or test.subject))


class Adder:
    """Add keywords or probes to a ranker function. Every edit is an insertion, so all other text stays as it is."""

    def __init__(self, path: str, data: bytes, function: str, catch_all: str) -> None:
        self._source = PythonSource(path, data)
        self._shape = FunctionShape(self._source, function, catch_all)
        self._writer = Writer(self._source, self._shape)

    def instrument(self) -> bytes:
        """A copy with a branch that never matches, but reports what it searched, wherever `add` may put one."""
        probe = f"{PROBE}({{!r}}, lambda: ({{}})): pass".format
        slots = {"first": self._shape.first, "last": self._shape.last}
        return self._source.edited(
            self._insert(slot, [f"{_opener(slot)} {probe(label, self._writer.subject)}"])
            for label, slot in slots.items()
            if slot
        )

    def add(self, keywords: Sequence[Keyword], comment: str, *, first: bool) -> bytes:
        slot = self._shape.first if first else self._shape.last
        if slot is None:
            raise NotUnderstoodError(
                f"{self._source.path} has a rule before its text is complete, so none can go first"
            )
        # On a file's first two lines, `coding:` in a comment would declare an encoding.
        comment = re.sub(r"coding(?=[:=])", "coding ", f"# {one_line(comment)}".rstrip())
        runs = [
            (bucket, list(dict.fromkeys(map(self._phrase, run))))
            for bucket, run in groupby(keywords, lambda keyword: keyword.bucket.strip())
        ]
        insertions: list[Insertion] = []
        nearest = -1 if first else 0
        if listed := self._extendable(slot, runs[nearest][0]):
            insertions += self._extend(listed, runs.pop(nearest)[1], comment)
        width = WIDTH - len(self._source.margin(self._source.line(slot.before)).expandtabs(4))
        if branches := [f"{comment}\n{self._writer.branch(_opener(slot), *run, width)}" for run in runs]:
            insertions.insert(0, self._insert(slot, branches))
        return self._source.edited(insertions)

    def _phrase(self, keyword: Keyword) -> str:
        if len(keyword.phrases) != 1:
            reason = "takes one phrase for each keyword, not several that must all match"
        elif keyword.field:
            reason = "searches the one text that it builds, not a chosen field"
        elif keyword.phrases[0].endswith("*"):
            reason = "matches substrings, so leave out the `*`"
        elif not keyword.phrases[0].strip() or not keyword.bucket.strip():
            reason = "needs a keyword and a bucket that are not blank"
        else:
            phrase, method = keyword.phrases[0], self._shape.folding
            return str(getattr(phrase, method)()) if method else phrase
        raise NotUnderstoodError(f"cannot add `{one_line(keyword.label)}`: a Python ranker {reason}")

    def _extendable(self, slot: BranchPlace, bucket: str) -> Collection | None:
        """The collection in which a keyword would do just what it would in a new branch at the slot."""
        for arm, test, value in self._shape.branches:
            if arm is not slot.neighbour or len(arm.body.body) > 1 or self._shape.bucket_of(value) != bucket:
                continue
            named = test.collection
            if isinstance(named, cst.Name) and names(self._source.module).count(named.value) != 2:
                continue  # it is used somewhere besides its definition and this test
            listed = self._writer.collection(named)
            if listed and listed.elements and (listed.lpar or not isinstance(listed, cst.Tuple)):
                return listed
        return None

    def _extend(self, listed: Collection, phrases: Sequence[str], comment: str) -> list[Insertion]:
        source, last = self._source, listed.elements[-1]
        literals = [literal(phrase, listed) for phrase in phrases]
        end = source.span(last.value)[1]
        inline = "".join(f", {keyword}" for keyword in literals)
        lines = [source.line(element.value) for element in listed.elements]
        is_one_line = source.line(listed) == source.last_line(listed) == lines[0]
        line_length = len(source.text[source.line_start(lines[-1]) :].splitlines()[0].expandtabs(4))
        if is_one_line and line_length + len(inline) <= WIDTH:
            line = self._statement_line(listed)
            return [Insertion(source.line_start(line), f"{source.margin(line)}{comment}\n"), Insertion(end, inline)]

        margin = source.margin(lines[-1])
        if lines[-1] == source.line(listed):  # no element begins a line, so hang under the first
            margin += " " * (source.column(listed.elements[0].value) - len(margin))
        is_one_a_line = len(set(lines)) == len(lines) and not is_one_line
        rows = fill(literals, 0 if is_one_a_line else WIDTH - len(margin.expandtabs(4)))
        text = f"\n{margin}{comment}\n{margin}" + f",\n{margin}".join(rows)
        comma = []
        if isinstance(last.comma, cst.Comma):
            end, text = source.span(last.comma)[1], f"{text},"
        else:
            comma = [Insertion(end, ",")]
        rest = REST_OF_LINE.match(source.text, end)
        return [*comma, Insertion(rest.end() if rest else end, text)]

    def _statement_line(self, inner: cst.CSTNode) -> int:
        """The line on which the innermost statement around a node begins."""
        statements = (node for node in walk(self._source.module) if isinstance(node, cst.If | cst.SimpleStatementLine))
        return max(line for line in map(self._source.line, statements) if line <= self._source.line(inner))

    def _insert(self, slot: BranchPlace, branches: Sequence[str]) -> Insertion:
        """Branches above the slot's statement and the comments that lead up to it."""
        line = self._source.line(slot.before)
        margin, leading = self._source.margin(line), getattr(slot.before, "leading_lines", ())
        texts = ["".join(f"{margin}{row}\n" for row in branch.split("\n")) for branch in branches]
        gap = "\n" if self._is_spaced() else ""
        if leading and not leading[0].comment:  # the statement brings a blank line of its own
            text = "".join(gap + text for text in texts)
        else:
            text = gap.join(texts) + (gap if slot is not self._shape.last else "")
        return Insertion(self._source.line_start(line - len(leading)), text)

    def _is_spaced(self) -> bool:
        return any(not line.comment for branch in self._shape.branches[-1:] for line in branch.arm.leading_lines)


def _opener(slot: BranchPlace) -> str:
    return "elif" if slot.is_chained else "if"


class _Site(NamedTuple):
    branch: Branch
    listed: Collection | None  # None for `"x" in text`
    element: int


class Pruner:
    """List a ranker function's keywords, and remove one by cutting its text and no other."""

    def __init__(self, path: str, data: bytes, function: str, catch_all: str) -> None:
        self._source = source = PythonSource(path, data)
        shape = FunctionShape(source, function, catch_all)
        writer = Writer(source, shape)
        self.placed: list[Placed] = []
        self._sites: list[_Site] = []
        for branch in shape.branches:
            bucket, test = shape.bucket_of(branch.value), branch.test.node
            listed = writer.collection(branch.test.collection)
            literals = [element.value for element in listed.elements] if listed else []
            comment = splice.comment_above(source.text, source.span(branch.arm)[0])
            for n, literal in enumerate([test.left] if isinstance(test, cst.Comparison) else literals):
                if bucket and (phrase := string_value(literal)):
                    keyword = Keyword(bucket, (phrase,))
                    self.placed.append(Placed(keyword, source.line(literal), source.line(branch.arm), comment))
                    self._sites.append(_Site(branch, listed, n))

    def remove(self, position: int, keyword: Keyword) -> bytes:
        if position >= len(self.placed) or self.placed[position].keyword != keyword:
            raise NotUnderstoodError(f"{self._source.path} reads differently once a keyword is removed")
        return self._source.encoded(self._without(self._sites[position]))

    def _without(self, site: _Site) -> str:
        source, (arm, test, _), listed = self._source, site.branch, site.listed
        is_named = isinstance(test.collection, cst.Name)
        if isinstance(test.collection, cst.Name) and names(source.module).count(test.collection.value) != 2:
            raise NotUnderstoodError(f"`{test.collection.value}` in {source.path} is used in more than one place")
        if listed and len(listed.elements) > 1:
            return self._without_element(listed, site.element)
        if listed and (is_named or (test.node is arm.test and self._opens_if_else(arm))):
            start, end = source.span(listed)
            empty = "[]" if isinstance(listed, cst.List) else "set()" if isinstance(listed, cst.Set) else "()"
            return source.text[:start] + empty + source.text[end:]
        return self._without_arm(arm) if test.node is arm.test else self._without_operand(arm, test.node)

    def _without_element(self, listed: Collection, n: int) -> str:
        text = self._source.text
        spans = [self._source.span(element.value) for element in listed.elements]
        edited = splice.without_element(text, spans, n)
        if isinstance(listed, cst.Tuple) and len(spans) == 2:  # a tuple of one needs its comma
            end = spans[0][1] if n else spans[1][1] - (len(text) - len(edited))
            if not edited[end:].lstrip(" \t").startswith(","):
                return f"{edited[:end]},{edited[end:]}"
        return edited

    def _without_operand(self, arm: cst.If, operand: cst.BaseExpression) -> str:
        pairs = (node for node in walk(arm.test) if isinstance(node, cst.BooleanOperation))
        pair = next(node for node in pairs if operand is node.left or operand is node.right)
        left, right = self._source.span(pair.left), self._source.span(pair.right)
        start, end = (left[0], right[0]) if operand is pair.left else (left[1], right[1])
        return self._source.text[:start] + self._source.text[end:]

    def _without_arm(self, arm: cst.If) -> str:
        source, text = self._source, self._source.text
        if self._opens_if_else(arm):
            raise NotUnderstoodError(f"{source.path}:{source.line(arm)} has the only test before an `else`")
        if arm.orelse and not self._is_elif(arm):  # the next `elif` opens the chain
            start = source.span(arm.orelse)[0]
            text = text[:start] + text[start:].removeprefix("el")
        return splice.without_lines(text, (source.span(arm)[0], source.span(arm.body.body[-1])[1]), with_stamp=True)

    def _opens_if_else(self, arm: cst.If) -> bool:
        return isinstance(arm.orelse, cst.Else) and not self._is_elif(arm)

    def _is_elif(self, arm: cst.If) -> bool:
        return self._source.text.startswith("elif", self._source.span(arm)[0])
