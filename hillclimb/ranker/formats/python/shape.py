"""Work out what a ranker function searches and returns, and where a new first or last branch belongs."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import libcst as cst

from hillclimb.ranker.formats.base import NotUnderstoodError
from hillclimb.ranker.formats.python.child import NOTE_KEYS
from hillclimb.ranker.formats.python.source import PythonSource, assignments, bound_names, names, string_value, walk

Definitions = Sequence[tuple[str, cst.BaseExpression]]
_NOT_TEXT = ("set", "frozenset", "list", "tuple", "dict", "sorted", "split", "splitlines", "findall", "keys")


class KeywordTest(NamedTuple):
    """`any(k in SUBJECT for k in COLLECTION)`, or `"x" in SUBJECT`, which has no collection."""

    node: cst.BaseExpression
    subject: cst.BaseExpression
    collection: cst.BaseExpression | None = None


class ReturnedValue(NamedTuple):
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


def result_of(value: cst.BaseExpression) -> ReturnedValue:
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
        return ReturnedValue(value)
    bucket = named.pop("bucket")
    note = next((named.pop(key) for key in NOTE_KEYS if key in named), None)
    return ReturnedValue(bucket, note, list(named.values()))


def _positional(values: list[cst.BaseExpression]) -> ReturnedValue:
    if len(values) == 1 or isinstance(values[1], cst.BaseNumber | cst.BaseList | cst.BaseDict):
        return ReturnedValue(values[0], None, values[1:])
    return ReturnedValue(values[0], values[1], values[2:])


class Branch(NamedTuple):
    """An `if` or `elif` that returns when a keyword is found."""

    arm: cst.If
    test: KeywordTest
    value: cst.BaseExpression


class BranchPlace(NamedTuple):
    """A place for new branches."""

    before: cst.CSTNode
    is_chained: bool  # they begin with `elif`
    neighbour: cst.If | None  # the arm that would be tested directly before or after them


class FunctionShape:
    """Raises NotUnderstoodError unless the function ends in the catch-all and visibly searches one text."""

    def __init__(self, source: PythonSource, name: str, catch_all: str) -> None:
        self._source, self._name, self._catch_all = source, name, catch_all
        defined = [node for node in source.module.body if isinstance(node, cst.FunctionDef) and node.name.value == name]
        if not defined:
            raise NotUnderstoodError(f"{source.path} has no `def {name}` at its top level")
        self._function = defined[-1]
        self._constants = self._find_constants()
        self._path: list[cst.CSTNode] = []  # the statements that an unmatched item passes on its way to the catch-all
        self.last, self.fallback = self._follow(self._function.body)

        definitions = [*helper_definitions(source.module), *assignments(self._path)]
        self._every_branch = [
            Branch(arm, test, value)
            for statement in self._path
            for arm in _arms(statement)
            if (value := returned(arm.body))
            for test in keyword_tests(arm.test)
            if may_be_text(test.subject, definitions) and not self._is_item(test.subject)
        ]
        self.subject = self._choose_subject(definitions)
        self.folding = folding(self.subject, definitions)
        self.branches = [branch for branch in self._every_branch if branch.test.subject.deep_equals(self.subject)]
        self.first = self._first_slot()

    def bucket_of(self, value: cst.BaseExpression | None) -> str | None:
        """The bucket in a returned value, if it is always the same one."""
        if value is None:
            return None
        bucket = string_value(self.resolve(result_of(self.resolve(value)).bucket))
        return bucket and bucket.strip()

    def resolve(self, value: cst.BaseExpression) -> cst.BaseExpression:
        """What a name that is assigned only once stands for. Anything else stands for itself."""
        return self._constants.get(value.value, value) if isinstance(value, cst.Name) else value

    def _find_constants(self) -> dict[str, cst.BaseExpression]:
        outside = [node for node in self._source.module.body if not isinstance(node, cst.FunctionDef | cst.ClassDef)]
        statements = [*outside, *self._function.body.body]
        times_bound = Counter(name for statement in statements for name in bound_names(statement))
        return {name: value for name, value in assignments(statements) if times_bound[name] == 1}

    def _follow(self, block: cst.BaseSuite) -> tuple[BranchPlace, cst.BaseExpression]:
        """Walk down to the catch-all. Gives the slot just before it, and the value that it returns."""
        if not isinstance(block, cst.IndentedBlock):
            raise self._unclear(block, "has its last `return` on a line with other code")
        *statements, final = block.body
        self._path += statements
        if (arms := _arms(final)) and isinstance(ending := arms[-1].orelse, cst.Else):
            self._path.append(final)
            if len(ending.body.body) > 1 or not (value := returned(ending.body)):
                return self._follow(ending.body)
            slot = BranchPlace(ending, is_chained=True, neighbour=arms[-1])
        else:
            value = returned(block)
            arms = _arms(statements[-1]) if statements else []
            # A further `elif` would miss an item that enters an earlier arm and comes out of it again.
            is_open = bool(arms) and not arms[-1].orelse and all(returned(arm.body) for arm in arms)
            slot = BranchPlace(final, is_chained=is_open and len(arms) > 1, neighbour=arms[-1] if is_open else None)
        if value is None or self.bucket_of(value) != self._catch_all:
            raise self._unclear(final, f"does not end by returning the catch-all, `{self._catch_all}`")
        return slot, value

    def _choose_subject(self, definitions: Definitions) -> cst.BaseExpression:
        """A case-folded text before any other; then the one of most fields, of most branches, and the latest."""
        subjects = [branch.test.subject for branch in self._every_branch] or [
            cst.Name(name)
            for name, _ in assignments(self._path)
            if folding(cst.Name(name), definitions) and may_be_text(cst.Name(name), definitions)
        ]
        # Without a branch to copy, only a function that decides nothing in a loop is safe to guess at.
        has_loop = any(isinstance(node, cst.For) and returns_in(node) for node in walk(self._function))
        if not subjects or (has_loop and not self._every_branch):
            raise self._unclear(self._function, "has no branch like `if any(k in text for k in (...)): return ...`")
        code = self._source.module.code_for_node
        uses = Counter(map(code, subjects))

        def merit(text: cst.BaseExpression) -> tuple[bool, int, int]:
            return bool(folding(text, definitions)), len(fields_read(text, definitions)), uses[code(text)]

        return max(reversed(subjects), key=merit)

    def _first_slot(self) -> BranchPlace | None:
        """Before the first rule, if the text is complete by then. Guards that come before the text stay there."""
        needed = set(names(self.subject))
        start = max((at + 1 for at, statement in enumerate(self._path) if needed & bound_names(statement)), default=0)
        if any(branch.arm in _arms(statement) for branch in self._every_branch for statement in self._path[:start]):
            return None
        for statement in self._path[start:]:
            if any(self.bucket_of(found.value) != self._catch_all for found in returns_in(statement)):
                return BranchPlace(statement, is_chained=False, neighbour=next(iter(_arms(statement)), None))
        return self.last

    def _is_item(self, subject: cst.BaseExpression) -> bool:
        parameters = (*self._function.params.posonly_params, *self._function.params.params)
        return any(subject.deep_equals(parameter.name) for parameter in parameters)

    def _unclear(self, node: cst.CSTNode, problem: str) -> NotUnderstoodError:
        return NotUnderstoodError(f"{self._source.path}:{self._source.line(node)}: `{self._name}` {problem}")


def _arms(statement: cst.CSTNode | None) -> Sequence[cst.If]:
    """An `if` and each of its `elif`s."""
    return [statement, *_arms(statement.orelse)] if isinstance(statement, cst.If) else []
