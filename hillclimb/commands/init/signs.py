"""What a function's own code says about whether it is a classifier, and what it must be given."""

import ast
import re
from collections.abc import Iterator, Sequence

Function = ast.FunctionDef | ast.AsyncFunctionDef

_SEARCHES = ("search", "match", "fullmatch", "findall", "finditer", "startswith", "find", "count")
_HARMLESS_BUILTINS = {
    *("all", "any", "bool", "dict", "enumerate", "float", "int", "isinstance", "iter", "len", "list", "max", "min"),
    *("next", "print", "range", "round", "set", "sorted", "str", "sum", "tuple", "zip", "Counter", "defaultdict"),
}
_NUMBER_TYPE = re.compile(r"\b(int|float|Decimal)\b")
_TAKES_NUMBER = re.compile(r"(\w+\.)?(int|float|Decimal|abs|round)")
_NUMBER_NAME = re.compile(r"(\w+_)?(amount|amt|price)(_\w+)?", re.IGNORECASE)
_HARMLESS_METHODS = {*dir(str), *dir(dict), *dir(re.Pattern), *dir(re.Match), "append", "add", "compile", "escape"}


def only_searches(module: ast.Module, function: Function) -> bool:
    """Whether it tests a text in a loop or in several branches, and gives more than yes or no.

    `init` may then try it whatever its name, so it must call nothing but methods of strings, patterns and dicts.
    """
    imported = {it.asname or it.name for it in ast.walk(module) if isinstance(it, ast.alias)} - {"re"}
    nodes = list(ast.walk(function))
    for node in (node for node in nodes if isinstance(node, ast.Call)):
        match node.func:
            case ast.Name(id=name) if name in _HARMLESS_BUILTINS:
                pass
            case ast.Attribute(value=owner, attr=method) if method in _HARMLESS_METHODS:
                if isinstance(owner, ast.Name) and owner.id in imported and not owner.id.isupper():
                    return False  # such as `os.replace`
            case _:
                return False
    tests = sum(map(_is_search, nodes))
    loops = any(isinstance(node, ast.For | ast.comprehension) for node in nodes)
    answers = [node.value for node in nodes if isinstance(node, ast.Return) and node.value]
    return tests >= (1 if loops else 2) and not any(map(_is_yes_or_no, answers))


def _is_search(node: ast.AST) -> bool:
    if isinstance(node, ast.Compare):
        return isinstance(node.ops[0], ast.In)
    return isinstance(node, ast.Attribute) and node.attr in _SEARCHES


def _is_yes_or_no(value: ast.expr) -> bool:
    return isinstance(value, ast.Compare) or ast.unparse(value).startswith(("True", "False", "any(", "all(", "bool("))


def written(function: Function, parameter: str) -> tuple[str, ...]:
    """The keys and attributes of a parameter that it assigns to."""
    found = []
    for node in ast.walk(function):
        match node:
            case (
                ast.Attribute(value=ast.Name(id=name), attr=key, ctx=ast.Store())
                | ast.Subscript(value=ast.Name(id=name), slice=ast.Constant(value=str(key)), ctx=ast.Store())
            ) if name == parameter:
                found.append(key)
    return tuple(dict.fromkeys(found))


def not_texts(function: Function) -> tuple[str, ...]:
    """The parameters that are declared as something else, or used as numbers."""
    found = [
        it.arg
        for it in ast.walk(function.args)
        if isinstance(it, ast.arg)
        and it.annotation
        and not re.match(r"'?(Optional\[)?(str|Any)\b", ast.unparse(it.annotation))
    ]
    return (*found, *numbers(function))


def numbers(function: Function) -> tuple[str, ...]:
    """The parameters, keys and attributes that it declares, names, converts or compares as numbers."""
    found: list[str | None] = []
    for node in ast.walk(function):
        match node:
            case ast.arg(arg=name, annotation=kind) if kind and _NUMBER_TYPE.match(ast.unparse(kind)):
                found.append(name)
            case ast.Compare(ops=[ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE(), *_]):
                found += map(_name_of, (node.left, *node.comparators))
            case ast.Call(func=callee, args=[value, *_]) if _TAKES_NUMBER.fullmatch(ast.unparse(callee)):
                found.append(_name_of(value))
        if _NUMBER_NAME.fullmatch(_name_of(node) or ""):
            found.append(_name_of(node))
    return tuple(dict.fromkeys(filter(None, found)))


def _name_of(node: ast.AST) -> str | None:
    match node:
        case (
            ast.Name(id=name)
            | ast.Subscript(slice=ast.Constant(value=str(name)))
            | ast.Call(func=ast.Attribute(attr="get"), args=[ast.Constant(value=str(name)), *_])
            | ast.Attribute(attr=name)
        ):
            return name
    return None


def opened(function: Function, parameters: Sequence[str]) -> tuple[str, ...]:
    calls = (it for it in ast.walk(function) if isinstance(it, ast.Call) and ast.unparse(it.func) in ("open", "Path"))
    paths = {ast.unparse(call.args[0]) for call in calls if call.args}
    return tuple(name for name in parameters if name in paths and len(parameters) > 1)


def tables(module: ast.Module, function: Function, parameters: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """For each parameter that it loops over, the names and calls in the module that it might be given."""
    loops = (node.iter for node in ast.walk(function) if isinstance(node, ast.For | ast.comprehension))
    # `for word in text.split()` loops over a text.
    looped = {re.split(r"[.\[]", source)[0] for source in map(ast.unparse, loops) if ".split" not in source}
    return {
        name: tuple(dict.fromkeys(_values_for(module, function, position, name)))
        for position, name in enumerate(parameters)
        if name in looped and len(parameters) > 1
    }


def _values_for(module: ast.Module, function: Function, position: int, parameter: str) -> Iterator[str]:
    """First what the module itself passes, then its like-named table, its other tables, and what it can load."""
    assigned = {
        ast.unparse(target): node.value
        for node in module.body
        if isinstance(node, ast.Assign | ast.AnnAssign)
        for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
    }
    for call in (node for node in ast.walk(module) if isinstance(node, ast.Call)):
        if ast.unparse(call.func).rpartition(".")[2] == function.name:
            given = [*call.args[position : position + 1], *(it.value for it in call.keywords if it.arg == parameter)]
            yield from (name for name in map(ast.unparse, given) if name in assigned)
    yield from (name for name in assigned if parameter.casefold() in name.casefold())
    yield from (name for name, value in assigned.items() if isinstance(value, ast.Dict | ast.List))
    for node in module.body:
        needs_nothing = isinstance(node, Function) and len(node.args.args) == len(node.args.defaults)
        if needs_nothing and isinstance(node, Function) and re.match(f"_?(load|(read|get)_.*{parameter})", node.name):
            yield f"{node.name}()"
