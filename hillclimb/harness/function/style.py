"""Write keywords and branches as Python that looks like the function's own."""

from collections.abc import Sequence

import libcst as cst

from hillclimb.harness.function import idioms
from hillclimb.harness.function.shape import Branch, Shape
from hillclimb.harness.function.source import Source, names, walk
from hillclimb.harness.rules.cuts import NEWLINE
from hillclimb.text import one_line

WIDTH = 100
Collection = cst.Tuple | cst.List | cst.Set


class Writer:
    """Its text has "\\n" line endings, and is indented as if the branch began in the first column."""

    def __init__(self, source: Source, shape: Shape) -> None:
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

    def _around_collection(self, test: idioms.KeywordTest | None) -> tuple[str, str]:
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
        parts = idioms.result_of(value)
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
        others = idioms.result_of(self._shape.resolve(value)).others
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


def _outside(test: idioms.KeywordTest) -> set[cst.CSTNode]:
    return set(walk(test.node)) - set(walk(test.collection or test.subject))
