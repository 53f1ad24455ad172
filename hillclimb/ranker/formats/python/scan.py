"""What a Python ranker's source shows without running it: the buckets that it returns, and what it imports."""

import ast
import posixpath
import warnings
from collections import defaultdict
from collections.abc import Callable, Container, Iterator

UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)  # the last two, for very deep nesting


def parse_quietly(source: bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # such as an invalid escape in the user's regex
        return ast.parse(source)


def returned_buckets(source: bytes, function: str) -> set[str]:
    """Name the buckets that a function visibly returns, whatever its shape and without running it."""
    try:
        module = parse_quietly(source)
    except UNPARSABLE:
        return set()
    # Scopes are ignored: a name stands for all that is assigned to it, and a function for all that it returns.
    meanings: defaultdict[str, list[ast.expr]] = defaultdict(list)
    for node in ast.walk(module):
        match node:
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                meanings[name] += [own.value for own in ast.walk(node) if isinstance(own, ast.Return) and own.value]
            case ast.Assign(targets=[ast.Name(id=name) | ast.Tuple(elts=[ast.Name(id=name), *_])], value=value):
                meanings[name].append(value)
            case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                meanings[name].append(value)
    return set(_buckets(ast.Name(function), meanings)) - {""}


def _buckets(value: ast.expr, meanings: dict[str, list[ast.expr]]) -> Iterator[str]:
    sources: list[ast.expr] = []
    match value:
        case ast.Constant(value=str(bucket)):
            yield bucket.strip()
        case ast.Name(id=name):
            sources = meanings.pop(name, [])  # once only, so that recursion ends
        case ast.Tuple(elts=elements) | ast.List(elts=elements):
            sources = elements[:1]
        case ast.Dict(keys=keys, values=values):
            pairs = zip(keys, values, strict=True)
            sources = [entry for key, entry in pairs if isinstance(key, ast.Constant) and key.value == "bucket"]
        case ast.IfExp(body=body, orelse=orelse):
            sources = [body, orelse]
        case ast.BoolOp(op=ast.Or(), values=values):
            sources = values
        case ast.Call(func=ast.Name() as callee, args=args, keywords=keywords):
            named = [keyword.value for keyword in keywords if keyword.arg == "bucket"]
            sources = [callee, *(named or [arg for arg in args[:1] if isinstance(arg, ast.Constant)])]
    for source in sources:
        yield from _buckets(source, meanings)


def local_imports(path: str, files: Container[str], read: Callable[[str], bytes | None]) -> list[str]:
    """Those that it imports directly or through each other."""
    found, queue = {path}, [path]
    while queue:
        importer = queue.pop()
        for stem in _stems(importer, posixpath.dirname(path), read(importer) or b""):
            new = {name for name in (f"{stem}.py", f"{stem}/__init__.py") if name in files} - found
            found |= new
            queue += new
    return sorted(found - {path})


def _stems(importer: str, home: str, source: bytes) -> Iterator[str]:
    """Each path, less its ending, at which an import statement might find a module or one of its packages."""
    try:
        module = parse_quietly(source)
    except UNPARSABLE:
        return  # running it reports this
    for node in ast.walk(module):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        package, level = (node.module or "", node.level) if isinstance(node, ast.ImportFrom) else ("", 0)
        roots = [posixpath.join(importer, *[".."] * level)] if level else ["", home]
        for alias in node.names:
            parts = f"{package}.{alias.name}".strip(".").split(".")
            for root in roots:
                yield from (posixpath.normpath(posixpath.join(root, *parts[:n])) for n in range(1, len(parts) + 1))
