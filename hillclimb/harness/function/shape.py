"""Work out what a ranker function searches, and where a new first or last branch belongs."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import libcst as cst

from hillclimb.harness.function import idioms
from hillclimb.harness.function.source import Source, assignments, bound_names, names, string_value, walk
from hillclimb.harness.ranker_file import NotUnderstoodError


class Branch(NamedTuple):
    """An `if` or `elif` that returns when a keyword is found."""

    arm: cst.If
    test: idioms.KeywordTest
    value: cst.BaseExpression


class Slot(NamedTuple):
    """A place for new branches."""

    before: cst.CSTNode
    is_chained: bool  # they begin with `elif`
    neighbour: cst.If | None  # the arm that would be tested directly before or after them


class Shape:
    """Raises NotUnderstoodError unless the function ends in the catch-all and visibly searches one text."""

    def __init__(self, source: Source, name: str, catch_all: str) -> None:
        self._source, self._name, self._catch_all = source, name, catch_all
        defined = [node for node in source.module.body if isinstance(node, cst.FunctionDef) and node.name.value == name]
        if not defined:
            raise NotUnderstoodError(f"{source.path} has no `def {name}` at its top level")
        self._function = defined[-1]
        self._constants = self._find_constants()
        self._path: list[cst.CSTNode] = []  # the statements that an unmatched item passes on its way to the catch-all
        self.last, self.fallback = self._follow(self._function.body)

        definitions = [*idioms.helper_definitions(source.module), *assignments(self._path)]
        self._every_branch = [
            Branch(arm, test, value)
            for statement in self._path
            for arm in _arms(statement)
            if (value := idioms.returned(arm.body))
            for test in idioms.keyword_tests(arm.test)
            if idioms.may_be_text(test.subject, definitions) and not self._is_item(test.subject)
        ]
        self.subject = self._choose_subject(definitions)
        self.folding = idioms.folding(self.subject, definitions)
        self.branches = [branch for branch in self._every_branch if branch.test.subject.deep_equals(self.subject)]
        self.first = self._first_slot()

    def bucket_of(self, value: cst.BaseExpression | None) -> str | None:
        """The bucket in a returned value, if it is always the same one."""
        if value is None:
            return None
        bucket = string_value(self.resolve(idioms.result_of(self.resolve(value)).bucket))
        return bucket and bucket.strip()

    def resolve(self, value: cst.BaseExpression) -> cst.BaseExpression:
        """What a name that is assigned only once stands for. Anything else stands for itself."""
        return self._constants.get(value.value, value) if isinstance(value, cst.Name) else value

    def _find_constants(self) -> dict[str, cst.BaseExpression]:
        outside = [node for node in self._source.module.body if not isinstance(node, cst.FunctionDef | cst.ClassDef)]
        statements = [*outside, *self._function.body.body]
        times_bound = Counter(name for statement in statements for name in bound_names(statement))
        return {name: value for name, value in assignments(statements) if times_bound[name] == 1}

    def _follow(self, block: cst.BaseSuite) -> tuple[Slot, cst.BaseExpression]:
        """Walk down to the catch-all. Gives the slot just before it, and the value that it returns."""
        if not isinstance(block, cst.IndentedBlock):
            raise self._unclear(block, "has its last `return` on a line with other code")
        *statements, final = block.body
        self._path += statements
        if (arms := _arms(final)) and isinstance(ending := arms[-1].orelse, cst.Else):
            self._path.append(final)
            if len(ending.body.body) > 1 or not (value := idioms.returned(ending.body)):
                return self._follow(ending.body)
            slot = Slot(ending, is_chained=True, neighbour=arms[-1])
        else:
            value = idioms.returned(block)
            arms = _arms(statements[-1]) if statements else []
            # A further `elif` would miss an item that enters an earlier arm and comes out of it again.
            is_open = bool(arms) and not arms[-1].orelse and all(idioms.returned(arm.body) for arm in arms)
            slot = Slot(final, is_chained=is_open and len(arms) > 1, neighbour=arms[-1] if is_open else None)
        if value is None or self.bucket_of(value) != self._catch_all:
            raise self._unclear(final, f"does not end by returning the catch-all, `{self._catch_all}`")
        return slot, value

    def _choose_subject(self, definitions: idioms.Definitions) -> cst.BaseExpression:
        """A case-folded text before any other; then the one of most fields, of most branches, and the latest."""
        subjects = [branch.test.subject for branch in self._every_branch] or [
            cst.Name(name)
            for name, _ in assignments(self._path)
            if idioms.folding(cst.Name(name), definitions) and idioms.may_be_text(cst.Name(name), definitions)
        ]
        # Without a branch to copy, only a function that decides nothing in a loop is safe to guess at.
        has_loop = any(isinstance(node, cst.For) and idioms.returns_in(node) for node in walk(self._function))
        if not subjects or (has_loop and not self._every_branch):
            raise self._unclear(self._function, "has no branch like `if any(k in text for k in (...)): return ...`")
        code = self._source.module.code_for_node
        uses = Counter(map(code, subjects))

        def merit(text: cst.BaseExpression) -> tuple[bool, int, int]:
            return bool(idioms.folding(text, definitions)), len(idioms.fields_read(text, definitions)), uses[code(text)]

        return max(reversed(subjects), key=merit)

    def _first_slot(self) -> Slot | None:
        """Before the first rule, if the text is complete by then. Guards that come before the text stay there."""
        needed = set(names(self.subject))
        start = max((at + 1 for at, statement in enumerate(self._path) if needed & bound_names(statement)), default=0)
        if any(branch.arm in _arms(statement) for branch in self._every_branch for statement in self._path[:start]):
            return None
        for statement in self._path[start:]:
            if any(self.bucket_of(found.value) != self._catch_all for found in idioms.returns_in(statement)):
                return Slot(statement, is_chained=False, neighbour=next(iter(_arms(statement)), None))
        return self.last

    def _is_item(self, subject: cst.BaseExpression) -> bool:
        parameters = (*self._function.params.posonly_params, *self._function.params.params)
        return any(subject.deep_equals(parameter.name) for parameter in parameters)

    def _unclear(self, node: cst.CSTNode, problem: str) -> NotUnderstoodError:
        return NotUnderstoodError(f"{self._source.path}:{self._source.line(node)}: `{self._name}` {problem}")


def _arms(statement: cst.CSTNode | None) -> Sequence[cst.If]:
    """An `if` and each of its `elif`s."""
    return [statement, *_arms(statement.orelse)] if isinstance(statement, cst.If) else []
