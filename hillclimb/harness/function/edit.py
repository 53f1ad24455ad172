"""Add keywords or probes to a ranker function. Every edit is an insertion, so all other text stays as it is."""

import re
from collections.abc import Sequence
from itertools import groupby

import libcst as cst

from hillclimb.harness.function.child import PROBE
from hillclimb.harness.function.shape import Shape, Slot
from hillclimb.harness.function.source import Insertion, Source, names, walk
from hillclimb.harness.function.style import WIDTH, Collection, Writer, fill, literal
from hillclimb.harness.ranker_file import NotUnderstoodError
from hillclimb.harness.rules.cuts import REST_OF_LINE
from hillclimb.text import one_line
from hillclimb.types import Keyword


class Editor:
    def __init__(self, path: str, data: bytes, function: str, catch_all: str) -> None:
        self._source = Source(path, data)
        self._shape = Shape(self._source, function, catch_all)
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

    def _extendable(self, slot: Slot, bucket: str) -> Collection | None:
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

    def _insert(self, slot: Slot, branches: Sequence[str]) -> Insertion:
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


def _opener(slot: Slot) -> str:
    return "elif" if slot.is_chained else "if"
