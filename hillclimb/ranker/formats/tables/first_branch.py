"""Give a function that has no keyword yet a branch, to be the model for real ones and then be taken out again."""

import ast

from hillclimb.ranker.formats.python.scan import parse_quietly
from hillclimb.ranker.formats.tables.probe import word
from hillclimb.ranker.formats.tables.syntax import Document
from hillclimb.splice import NEWLINE
from hillclimb.types import Keyword

MODEL = Keyword("model bucket", (word("model"),))


def added(file: Document, name: str, catch_all: str) -> str | None:
    """None unless the function assigns lower-cased text to a name, and ends in a `return`."""
    functions = (it for it in ast.walk(parse_quietly(file.encode(file.text))) if isinstance(it, ast.FunctionDef))
    function = next((it for it in functions if it.name == name.rpartition(".")[2]), None)
    if not function or not isinstance(last := function.body[-1], ast.Return):
        return None
    texts = [
        ast.unparse(it.targets[0] if isinstance(it, ast.Assign) else it.target)
        for it in function.body
        if isinstance(it, ast.Assign | ast.AnnAssign)
        and any(isinstance(node, ast.Attribute) and node.attr in ("lower", "casefold") for node in ast.walk(it))
    ]
    if not texts:
        return None
    start = [0, *(found.end() for found in NEWLINE.finditer(file.text))][last.lineno - 1]
    margin = file.text[start : start + last.col_offset]
    step = margin.removeprefix(margin[: function.col_offset])
    old, new = file.quoting.literal(catch_all), file.quoting.literal(MODEL.bucket)
    answer = ast.get_source_segment(file.text, last) or ""
    answer = answer.replace(old, new, 1).replace("\n", f"\n{step}") if old in answer else f"return {new}"
    test = f"any(k in {texts[-1]} for k in ({file.quoting.literal(MODEL.phrases[0])},))"
    branch = f"{margin}if {test}:{file.newline}{margin}{step}{answer}{file.newline}"
    return file.text[:start] + branch + file.text[start:]
