"""The script that calls a ranker function on each item. It runs in its own process, and imports none of hillclimb.

It reads one JSON request on stdin and reports in JSON arrays, one a line: `["loaded", line]`, then
`["verdict", bucket, note, more]` for each item, or at any point `["failed", place, problem, fix, choices]`.
"""

import ast
import copy
import importlib
import importlib.util
import inspect
import json
import os
import reprlib
import signal
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, ClassVar, NoReturn

NOTE_KEYS = ("note", "reason", "why", "rule")
TIMEOUT_FIX = "Look for an endless loop, a wait or a slow pattern such as `(a+)+`, or raise `timeout`."
WATCHED = "?"  # in `args`, asks what the function reads from that argument. The answer is the note
_SET_ARGS = "Name the item's fields to pass, in order, as in `args: [text]`."
_READERS = {".json": ("json", "loads"), ".toml": ("tomllib", "loads")} | dict.fromkeys(
    (".yaml", ".yml"), ("yaml", "safe_load")
)
_STAND_IN_PACKAGE = "_ranker_package"


class UnreadableError(Exception):
    """`choices` are the parts of what was returned that could be the bucket."""

    def __init__(self, fix: str, choices: Iterable[object] = ()) -> None:
        super().__init__(fix)
        self.choices = list(map(str, choices))


class Fields(dict[str, Any]):
    """An item, also for a function that expects an object."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"the item has no `{name}`", name=name, obj=self)
        return _as_fields(self[name])

    def __setattr__(self, name: str, value: object) -> None:
        self[name] = value

    def __setitem__(self, name: str, value: object) -> None:
        """Some functions give their answer by writing it into the item."""
        vars(self).setdefault("_written", {})[name] = value
        super().__setitem__(name, value)


class Watched(str):
    """Stands for any part of any item, and notes which parts are asked for."""

    path: tuple[str, ...] = ()
    asked: ClassVar[dict[tuple[str, ...], None]] = {}

    def get(self, name: str, default: object = None) -> "Watched":
        vars(part := Watched(self))["path"] = (*self.path, name)
        self.asked[part.path] = None
        return part

    def __getattr__(self, name: str) -> "Watched":
        if name.startswith("__"):
            raise AttributeError(name)
        return self.get(name)

    def __getitem__(self, key: Any) -> str:
        return self.get(key) if isinstance(key, str) else super().__getitem__(key)

    def __lt__(self, other: object) -> bool:
        return False

    __le__ = __gt__ = __ge__ = __lt__


def _as_fields(value: object) -> object:
    return Fields(value) if isinstance(value, dict) else value


def _argument(item: Mapping[str, Any], name: str) -> object:
    if name == WATCHED:
        return Watched("zzkzz")
    if "=" in name:
        renamed = copy.deepcopy(dict(item))
        for new, _, old in (pair.partition("=") for pair in name.split(";") if pair.strip()):
            *outer, last = new.strip().split(".")
            inner = renamed
            for key in outer:
                inner[key] = inner = inner[key] if isinstance(inner.get(key), dict) else Fields()
            inner[last] = "" if (value := _argument(item, old.strip())) is None else value
        return Fields(renamed)
    if "+" not in name:
        return _as_fields(item if name == "." else item.get(name))
    return " ".join(str(value) for key in name.split("+") if (value := item.get(key.strip())))


def load(root: Path, file: Path) -> ModuleType:
    """Import the ranker so that it finds its siblings as a script would, and as a module would."""
    # A package may have no __init__.py, so any folder above it may be where its imports start.
    above_packages = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
    inside = [folder for folder in (file.parent, root, above_packages) if folder.is_relative_to(root)]
    sys.path[:0] = dict.fromkeys(map(str, inside))
    sys.path += [str(folder) for folder in file.parents if folder.is_relative_to(root) and folder not in inside]
    parts = file.relative_to(root).with_suffix("").parts
    if not _is_importable(root, parts):
        package = sys.modules[_STAND_IN_PACKAGE] = ModuleType(_STAND_IN_PACKAGE)
        package.__path__ = [str(file.parent)]
        parts = (_STAND_IN_PACKAGE, file.stem.replace(".", "_"))
        if "." in file.stem and (spec := importlib.util.spec_from_file_location(".".join(parts), file)) and spec.loader:
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
    return importlib.import_module(".".join(parts))


def _is_importable(root: Path, parts: tuple[str, ...]) -> bool:
    """Does its dotted name lead to the ranker, and not to an installed package of the same name?"""
    if len(parts) == 1 or any("." in part for part in parts) or not root.joinpath(*parts[:-1]).is_dir():
        return False
    top = importlib.util.find_spec(parts[0])
    return top is not None and str(root / parts[0]) in (top.submodule_search_locations or ())


def read_result(result: object, returns: str | None) -> tuple[str | None, str | None, list[str]]:
    """The bucket, or None for no match; a note; and the rest of a list, which may be further labels."""
    if result is None or _is_label(result):
        return _label(result), None, []
    if isinstance(result, set | frozenset):
        result = sorted(result, key=str)
    if isinstance(result, list | tuple) and not (returns and returns in getattr(result, "_fields", ())):
        position = int(returns) if returns and returns.isdecimal() else 0
        if not result:
            return None, None, []
        if position >= len(result) or (isinstance(result[position], int | float) and not _is_label(result[position])):
            raise UnreadableError(
                "Return a bucket's name, or give its position in `returns`, counting from 0.",
                (n for n, it in enumerate(result) if _is_label(it)),
            )
        inner = None if position or (returns or "").isdecimal() else returns
        bucket, note, more = read_result(result[position], inner)
        if position or len(result) == 1:
            return bucket, note, more
        if _is_label(result[0]):
            more = [label for it in result[1:] if _is_label(it) and (label := _label(it))]
            return bucket, None if result[1] is None else _encodable(str(result[1])), more
        alike = (it for it in result[1:] if type(it) is type(result[0]))
        return bucket, note, more or [label for it in alike if (label := read_result(it, inner)[0])]
    values = _values(result)
    labels = [key for key, value in values.items() if _is_label(value) and key not in NOTE_KEYS]
    key = returns or ("bucket" if "bucket" in values or len(labels) != 1 else labels[0])
    key, _, rest = (key, "", "") if key in values else key.partition(".")
    if key not in values:
        fix = f"Set `returns` to the one that holds the bucket: {', '.join(map(str, values))}."
        raise UnreadableError(fix if values else "Return a bucket's name, or None for no match.", labels)
    bucket, _, more = read_result(values[key], rest or None)
    why = next((values[name] for name in NOTE_KEYS if name in values and name != key), None)
    return bucket, None if why is None else _encodable(str(why)), more


def _values(result: object) -> Mapping[Any, object]:
    if isinstance(result, Mapping):
        return result
    names = getattr(result, "_fields", None) or getattr(result, "__slots__", None) or getattr(result, "__dict__", ())
    return {name: getattr(result, name) for name in names if name[0] != "_" and hasattr(result, name)}


def _is_label(value: object) -> bool:
    return isinstance(value, str | Enum)


def _label(value: object) -> str | None:
    if isinstance(value, Enum):
        value = value.value if isinstance(value.value, str) else value.name
    return (_encodable(value.strip()) or None) if isinstance(value, str) else None


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


class Caller:
    def __init__(self, request: Mapping[str, Any]) -> None:
        self.root, self.path, self.name = Path.cwd(), request["path"], request["function"]
        self.args: Sequence[str] = request["args"]
        self.returns, self.catch_all, self.place = request["returns"], request["catch_all"], self.path
        self.named: list[str] = []  # the parameters that can only be given by name
        self.fixed: dict[str, object] = {}  # the arguments that are the same for every item
        # Keep the real stdout for reports, so that nothing the ranker or its subprocesses print can reach them.
        self.reports = os.fdopen(os.dup(1), "w", buffering=1)
        os.dup2(2, 1)

    def run(self, items: list[dict[str, Any]], timeout: float) -> None:
        def time_out(_: int, frame: FrameType | None) -> None:
            place = self.innermost(traceback.extract_stack(frame))
            self.fail(place, f"the ranker ran out of time ({timeout:g} s)", TIMEOUT_FIX)

        signal.signal(signal.SIGALRM, time_out)
        signal.setitimer(signal.ITIMER_REAL, timeout)
        sys.argv[:] = [self.path]
        try:
            module = self.beside_its_data(lambda: load(self.root, self.root / self.path))
            function = self.beside_its_data(lambda: self.find(module))
            self.beside_its_data(
                lambda: self.fixed.update(
                    {it: self.given(module, it[1:].strip()) for it in self.args if it.startswith("=")}
                )
            )
            self.check_parameters(function)
            self.report("loaded", self.place)
            buckets = {self.sort(function, item) for item in items}
            if not self.args and buckets <= {None, self.catch_all}:
                self.check_takes_item(function, items)
        except BaseException as error:
            self.explain(error)
        signal.setitimer(signal.ITIMER_REAL, 0)

    def beside_its_data(self, action: Callable[[], Any]) -> Any:
        """A script that opens `words.json` expects to have been started in the folder that has that file."""
        try:
            return action()
        except FileNotFoundError as error:
            folders = (self.root / self.path).parents
            home = next(
                (it for it in folders if isinstance(error.filename, str) and (it / error.filename).exists()), None
            )
            if home is None or home == Path.cwd() or not home.is_relative_to(self.root):
                raise
        os.chdir(home)
        return action()

    def find(self, module: ModuleType) -> Callable[..., object]:
        function = self.evaluate(module, ast.parse(self.name, mode="eval").body)
        if not callable(function):
            self.fail(self.path, f"there is no function `{self.name}`", "Define it, or correct the name in `ranker:`.")
        code = getattr(function, "__code__", None)
        if code is not None and code.co_filename == str(self.root / self.path):
            self.place = f"{self.path}:{code.co_firstlineno}"
        return function  # type: ignore[no-any-return]

    def evaluate(self, module: ModuleType, node: ast.expr) -> Any:
        if isinstance(node, ast.Name):
            return getattr(module, node.id, None)
        if isinstance(node, ast.Call) and (maker := self.evaluate(module, node.func)):
            named = {it.arg or "": self.value(module, it.value) for it in node.keywords}
            return maker(*(self.value(module, it) for it in node.args), **named)
        if not isinstance(node, ast.Attribute):
            return None
        owner = self.evaluate(module, node.value)
        if inspect.isclass(owner) and inspect.isfunction(inspect.getattr_static(owner, node.attr, None)):
            if needed := _required(owner):
                name = ast.unparse(node.value)
                fix = f'Give plain values in `ranker`, as in `{name}("rules.json").{node.attr}`, or name an object.'
                self.fail(self.path, f"`{name}` cannot be made without {', '.join(needed)}", fix)
            owner = owner()
        return getattr(owner, node.attr, None)

    def value(self, module: ModuleType, node: ast.expr) -> object:
        return getattr(module, node.id) if isinstance(node, ast.Name) else ast.literal_eval(node)

    def given(self, module: ModuleType, source: str) -> object:
        """A data file's contents, a name in the module, a call of one of its functions, or a literal."""
        if reader := _READERS.get(Path(source).suffix):
            text = (self.root / source).read_text(encoding="utf-8-sig")
            return getattr(importlib.import_module(reader[0]), reader[1])(text)
        try:
            node = ast.parse(source, mode="eval").body
            is_named = isinstance(node, ast.Name | ast.Attribute | ast.Call)
            if not is_named:
                return ast.literal_eval(node)
        except (SyntaxError, ValueError):
            is_named = False
        if not is_named or (value := self.evaluate(module, node)) is None:
            fix = "After `=`, write a name that the module defines, a call, a literal, or a JSON, YAML or TOML file."
            self.fail(self.path, f"`={source}` in `args` names nothing here", fix)
        return value

    def check_parameters(self, function: Callable[..., object]) -> None:
        parameters, needed = _parameters(function), _required(function)
        self.named = [it.name for it in parameters[: len(self.args) or 1] if it.kind is it.KEYWORD_ONLY]
        if not self.args and parameters and parameters[0].annotation in (str, "str") and len(needed) < 2:
            self.takes_text()
        if len(needed) > (len(self.args) or 1) or (parameters and len(self.args) > len(parameters)):
            given = f"`args` names {len(self.args)}" if self.args else "it would be given only the item"
            problem = f"`{self.name}` takes ({', '.join(it.name for it in parameters)}), but {given}"
            self.fail(self.place, problem, "In `args`, list the item's field for each, as in `args: [title, text]`.")

    def check_takes_item(self, function: Callable[..., object], items: Iterable[dict[str, Any]]) -> None:
        """`"taxi" in memo` is no error for a dict, only false. A function of an item would fail on a string."""
        try:
            texts = (f"{item['title']} {item['text']}".strip() for item in items)
            found = any(read_result(function(text), self.returns)[0] not in (None, self.catch_all) for text in texts)
        except Exception:
            return
        if found:
            self.takes_text()

    def takes_text(self) -> NoReturn:
        self.fail(self.place, f"`{self.name}` takes a string, not the whole item", _SET_ARGS)

    def sort(self, function: Callable[..., object], item: dict[str, Any]) -> str | None:
        values = [self.fixed[name] if name in self.fixed else _argument(item, name) for name in self.args] or [
            Fields(item)
        ]
        cut = len(values) - len(self.named)
        try:
            result = self.beside_its_data(
                lambda: _awaited(function(*values[:cut], **dict(zip(self.named, values[cut:], strict=True))))
            )
        except Exception:
            if WATCHED not in self.args:
                raise
        if WATCHED in self.args:
            self.report("verdict", None, json.dumps(list(Watched.asked)), [])
            return None
        written = [vars(it).get("_written", {}) for it in values if isinstance(it, Fields)]
        if result is None:
            result = next((it for it in written if self.returns in it), None)
        try:
            verdict = read_result(result, self.returns)
        except UnreadableError as error:
            self.fail(self.place, f"`{self.name}` returned {reprlib.repr(result)}", str(error), error.choices)
        self.report("verdict", *verdict)
        return verdict[0]

    def explain(self, error: BaseException) -> NoReturn:
        place = self.innermost(traceback.extract_tb(error.__traceback__))
        if isinstance(error, SyntaxError):
            place = self.locate(error.filename, error.lineno) or place
            self.fail(place, f"the ranker does not compile ({error.msg})", "Correct the syntax.")
        if isinstance(error, SystemExit | EOFError):
            did = f"exited with {error.code!r}" if isinstance(error, SystemExit) else "asked for input"
            fix = 'Return a bucket, and keep script code under `if __name__ == "__main__":`.'
            self.fail(place, f"the ranker {did}", fix)
        fix = "Correct the code there."
        if isinstance(error, ModuleNotFoundError):
            fix = "Commit that module, or install it where hillclimb is installed."
        elif isinstance(error, FileNotFoundError):
            fix = "Commit that file. The ranker runs in a copy of the committed files, without the traces."
        elif isinstance(error, KeyError):
            fix = "Read an optional field with .get(); the ranker gets no `human`, `because` or secrets."
        elif not self.args and isinstance(error, AttributeError) and isinstance(error.obj, Fields):
            fix = _SET_ARGS if hasattr("", error.name or "") else "Add that field to the items, with `select`."
        elif not self.args and isinstance(error, TypeError) and Fields.__name__ in str(error):
            fix = _SET_ARGS
        message = str(error).replace(f"{self.root}{os.sep}", "").replace(f"'{Fields.__name__}'", "'dict'")[:200]
        self.fail(place, f"the ranker raised {type(error).__name__}" + (f": {message}" if message else ""), fix)

    def innermost(self, frames: Iterable[traceback.FrameSummary]) -> str:
        """The last place in the user's own files."""
        places = [place for frame in frames if (place := self.locate(frame.filename, frame.lineno))]
        return places[-1] if places else self.place

    def locate(self, file: str | None, line: int | None) -> str | None:
        if file is None or file == __file__ or not Path(file).is_relative_to(self.root):
            return None
        return f"{Path(file).relative_to(self.root)}:{line or 1}"

    def report(self, *message: object) -> None:
        self.reports.write(json.dumps(message) + "\n")

    def fail(self, place: str, problem: str, fix: str, choices: Sequence[str] = ()) -> NoReturn:
        self.report("failed", place, problem, fix, choices)
        os._exit(1)  # not an exception, which the ranker could catch


def _parameters(function: Callable[..., object]) -> list[inspect.Parameter]:
    """None where they are not known, or there can be any number."""
    try:
        found = list(inspect.signature(function).parameters.values())
    except ValueError:
        return []
    is_open = any(it.kind is it.VAR_POSITIONAL for it in found)
    return [] if is_open else [it for it in found if it.kind is not it.VAR_KEYWORD]


def _required(function: Callable[..., object]) -> list[str]:
    return [it.name for it in _parameters(function) if it.default is it.empty]


def _awaited(result: object) -> object:
    if inspect.iscoroutine(result):
        import asyncio

        return asyncio.run(result)
    return list(result) if inspect.isgenerator(result) else result


if __name__ == "__main__":
    request = json.load(sys.stdin)
    Caller(request).run(request["items"], request["timeout"])
    os._exit(0)  # without waiting for threads that the ranker left running
