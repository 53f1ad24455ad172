"""List a ranker function's keywords, and remove one by cutting its text and no other."""

from typing import NamedTuple

import libcst as cst

from hillclimb.harness.function.shape import Branch, Shape
from hillclimb.harness.function.source import Source, names, string_value, walk
from hillclimb.harness.function.style import Collection, Writer
from hillclimb.harness.ranker_file import NotUnderstoodError, Placed
from hillclimb.harness.rules import cuts
from hillclimb.types import Keyword


class _Site(NamedTuple):
    branch: Branch
    listed: Collection | None  # None for `"x" in text`
    element: int


class Pruner:
    def __init__(self, path: str, data: bytes, function: str, catch_all: str) -> None:
        self._source = source = Source(path, data)
        shape = Shape(source, function, catch_all)
        writer = Writer(source, shape)
        self.placed: list[Placed] = []
        self._sites: list[_Site] = []
        for branch in shape.branches:
            bucket, test = shape.bucket_of(branch.value), branch.test.node
            listed = writer.collection(branch.test.collection)
            literals = [element.value for element in listed.elements] if listed else []
            comment = cuts.comment_above(source.text, source.span(branch.arm)[0])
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
        edited = cuts.without_element(text, spans, n)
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
        return cuts.without_lines(text, (source.span(arm)[0], source.span(arm.body.body[-1])[1]), with_stamp=True)

    def _opens_if_else(self, arm: cst.If) -> bool:
        return isinstance(arm.orelse, cst.Else) and not self._is_elif(arm)

    def _is_elif(self, arm: cst.If) -> bool:
        return self._source.text.startswith("elif", self._source.span(arm)[0])
