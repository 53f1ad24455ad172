"""Recognise the expressions that ranker functions are made of: keyword tests, case folding and results."""

from collections.abc import Sequence
from typing import NamedTuple

import libcst as cst

from hillclimb.harness.function.child import NOTE_KEYS
from hillclimb.harness.function.source import assignments, names, string_value, walk

Definitions = Sequence[tuple[str, cst.BaseExpression]]
_NOT_TEXT = ("set", "frozenset", "list", "tuple", "dict", "sorted", "split", "splitlines", "findall", "keys")


class KeywordTest(NamedTuple):
    """`any(k in SUBJECT for k in COLLECTION)`, or `"x" in SUBJECT`, which has no collection."""

    node: cst.BaseExpression
    subject: cst.BaseExpression
    collection: cst.BaseExpression | None = None


class Result(NamedTuple):
    """The parts of a returned value."""

    bucket: cst.BaseExpression
    note: cst.BaseExpression | None = None
    others: Sequence[cst.BaseExpression] = ()


def keyword_tests(test: cst.BaseExpression) -> list[KeywordTest]:
    """The keyword tests that are each enough to make `test` true."""
    match test:
        case cst.BooleanOperation(operator=cst.Or(), left=left, right=right):
            return keyword_tests(left) + keyword_tests(right)
        case cst.Comparison(left=left, comparisons=[cst.ComparisonTarget(operator=cst.In(), comparator=subject)]):
            return [] if string_value(left) is None else [KeywordTest(test, subject)]
        case cst.Call(func=cst.Name(value="any"), args=[cst.Arg(value=cst.GeneratorExp() | cst.ListComp() as search)]):
            return _search(test, search)
        case cst.ListComp():
            return _search(test, test)
    return []


def _search(test: cst.BaseExpression, search: cst.GeneratorExp | cst.ListComp) -> list[KeywordTest]:
    loop = search.for_in
    if loop.inner_for_in or not isinstance(loop.target, cst.Name) or len(loop.ifs) > 1:
        return []
    if loop.ifs and not search.elt.deep_equals(loop.target):
        return []
    if isinstance(test, cst.ListComp) and not loop.ifs:  # a list of booleans is true even if none of them is
        return []
    match loop.ifs[0].test if loop.ifs else search.elt:
        case cst.Comparison(
            left=cst.Name(value=keyword)
            | cst.Call(func=cst.Attribute(value=cst.Name(value=keyword), attr=cst.Name(value="lower" | "casefold"))),
            comparisons=[cst.ComparisonTarget(operator=cst.In(), comparator=subject)],
        ) if keyword == loop.target.value and keyword not in names(subject):
            return [KeywordTest(test, subject, loop.iter)]
    return []


def may_be_text(value: cst.BaseExpression, definitions: Definitions) -> bool:
    """False for what is plainly a collection, in which `in` does not look for substrings."""
    match value:
        case cst.Name(value=name):
            return (found := _definition(name, definitions)) is None or may_be_text(*found)
        case cst.Call(func=cst.Name(value=name) | cst.Attribute(attr=cst.Name(value=name))):
            return name not in _NOT_TEXT
    return not isinstance(value, cst.BaseList | cst.BaseSet | cst.BaseDict | cst.Tuple | cst.NamedExpr)


def folding(value: cst.BaseExpression, definitions: Definitions) -> str | None:
    """The `str` method, such as `lower`, that all of the value has been through."""
    parts: list[cst.BaseExpression] = []
    match value:
        case cst.Call(func=cst.Attribute(attr=cst.Name(value="lower" | "casefold" | "upper" as method))):
            return method
        case cst.Call(func=callee, args=args):
            inputs = [callee.value if isinstance(callee, cst.Attribute) else callee, *(arg.value for arg in args)]
            return next(filter(None, (folding(given, definitions) for given in inputs)), None)
        case cst.Name(value=name):
            return folding(*found) if (found := _definition(name, definitions)) else None
        case cst.Subscript(value=inner) | cst.GeneratorExp(elt=inner) | cst.ListComp(elt=inner):
            parts = [inner]
        case cst.BinaryOperation(left=left, right=right) | cst.BooleanOperation(left=left, right=right):
            parts = [left, right]
        case cst.IfExp(body=left, orelse=right):
            parts = [left, right]
        case cst.FormattedString():
            parts = [part.expression for part in value.parts if isinstance(part, cst.FormattedStringExpression)]
    methods = {folding(part, definitions) for part in parts if string_value(part) is None}
    return methods.pop() if len(methods) == 1 else None


def fields_read(value: cst.BaseExpression, definitions: Definitions) -> set[str | None]:
    """The keys in each `x["key"]` and `x.get("key")` that the value is made from."""
    fields: set[str | None] = set()
    for node in walk(value):
        match node:
            case (
                cst.Index(value=key)
                | cst.Call(func=cst.Attribute(attr=cst.Name(value="get")), args=[cst.Arg(value=key), *_])
            ):
                fields.add(string_value(key))
    for name in set(names(value)):
        if found := _definition(name, definitions):
            fields |= fields_read(*found)
    return fields - {None}


def helper_definitions(module: cst.Module) -> Definitions:
    """Each function's assignments, then its name with what it returns, so that `folding` can see through a call."""
    definitions: list[tuple[str, cst.BaseExpression]] = []
    for helper in module.body:
        if isinstance(helper, cst.FunctionDef) and (value := returned(helper.body)):
            definitions += [*assignments(helper.body.body), (helper.name.value, value)]
    return definitions


def _definition(name: str, definitions: Definitions) -> tuple[cst.BaseExpression, Definitions] | None:
    """The name's latest value, and the definitions that came before that."""
    for position in reversed(range(len(definitions))):
        if definitions[position][0] == name:
            return definitions[position][1], definitions[:position]
    return None


def returned(block: cst.BaseSuite) -> cst.BaseExpression | None:
    """The value in the `return` with which a block ends."""
    match block.body[-1]:
        case cst.Return(value=value) | cst.SimpleStatementLine(body=[*_, cst.Return(value=value)]):
            return value
    return None


def returns_in(statement: cst.CSTNode) -> list[cst.Return]:
    if isinstance(statement, cst.FunctionDef | cst.ClassDef):
        return []
    return [node for node in walk(statement) if isinstance(node, cst.Return)]


def result_of(value: cst.BaseExpression) -> Result:
    named: dict[str | None, cst.BaseExpression] = {}
    match value:
        case cst.Tuple(elements=[_, *_] as elements) | cst.List(elements=[_, *_] as elements):
            return _positional([element.value for element in elements])
        case cst.Dict(elements=entries):
            named = {string_value(entry.key): entry.value for entry in entries if isinstance(entry, cst.DictElement)}
        case cst.Call(func=cst.Name(), args=[cst.Arg(keyword=None), *_] as args):
            return _positional([arg.value for arg in args])
        case cst.Call(func=cst.Name(), args=args):
            named = {arg.keyword.value: arg.value for arg in args if arg.keyword}
    if "bucket" not in named:
        return Result(value)
    bucket = named.pop("bucket")
    note = next((named.pop(key) for key in NOTE_KEYS if key in named), None)
    return Result(bucket, note, list(named.values()))


def _positional(values: list[cst.BaseExpression]) -> Result:
    if len(values) == 1 or isinstance(values[1], cst.BaseNumber | cst.BaseList | cst.BaseDict):
        return Result(values[0], None, values[1:])
    return Result(values[0], values[1], values[2:])
