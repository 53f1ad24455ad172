"""Find the repository's own modules that a ranker imports, without running it."""

import ast
import posixpath
from collections.abc import Callable, Container, Iterator

from hillclimb.harness.function.buckets import UNPARSABLE, parse_quietly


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
