"""The script that calls a ranker function on each item. It runs in its own process, on the standard library alone.

It reads one JSON request on stdin and reports in JSON arrays, one a line: `["loaded", line]`, then
`["verdict", bucket, note, probed]` for each item, or at any point `["failed", place, problem, fix]`.
"""

import builtins
import importlib
import importlib.util
import json
import os
import reprlib
import signal
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any, NoReturn

PROBE = "__hillclimb_probe__"
NOTE_KEYS = ("note", "reason", "why", "rule")
TIMEOUT_FIX = "Look for an endless loop or a wait, or make the ranker faster."
_STAND_IN_PACKAGE = "_ranker_package"


class GivenSource(SourceFileLoader):
    """Serves the given bytes in place of the file on disk, also to a package that imports the ranker itself."""

    def __init__(self, name: str, file: Path, source: bytes) -> None:
        super().__init__(name, str(file))
        self.source = source

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return importlib.util.spec_from_file_location(name, self.path, loader=self) if name == self.name else None

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.source, self.path, "exec", dont_inherit=True)


def load(root: Path, file: Path, source: bytes) -> ModuleType:
    """Import the ranker so that it finds its siblings as a script would, and as a module would."""
    above_packages = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
    sys.path[:0] = dict.fromkeys(
        str(folder) for folder in (file.parent, root, above_packages) if folder.is_relative_to(root)
    )
    parts = file.relative_to(root).with_suffix("").parts
    if not _is_importable(root, parts):
        package = sys.modules[_STAND_IN_PACKAGE] = ModuleType(_STAND_IN_PACKAGE)
        package.__path__ = [str(file.parent)]
        parts = (_STAND_IN_PACKAGE, file.stem.replace(".", "_"))
    name = ".".join(parts)
    sys.meta_path.insert(0, GivenSource(name, file, source))
    return importlib.import_module(name)


def _is_importable(root: Path, parts: tuple[str, ...]) -> bool:
    """Does its dotted name lead to the ranker, and not to an installed package of the same name?"""
    if len(parts) == 1 or any("." in part for part in parts) or not root.joinpath(*parts[:-1]).is_dir():
        return False
    top = importlib.util.find_spec(parts[0])
    return top is not None and str(root / parts[0]) in (top.submodule_search_locations or ())


def read_result(result: object) -> tuple[str, str | None] | None:
    """The bucket and note in what the function returned, if it has one of the known shapes."""
    bucket, note = result, None
    if isinstance(result, Mapping):
        bucket, note = result.get("bucket"), next((result[key] for key in NOTE_KEYS if key in result), None)
    elif isinstance(result, tuple | list) and result:
        bucket, note = result[0], result[1] if len(result) > 1 else None
    if not isinstance(bucket, str) or not bucket.strip():
        return None
    return _encodable(bucket.strip()), None if note is None else _encodable(str(note))


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


class Caller:
    def __init__(self, path: str, name: str) -> None:
        self.root, self.path, self.name = Path.cwd(), path, name
        self.place = path
        self.probed: dict[str, str | None] = {}
        # Keep the real stdout for reports, so that nothing the ranker or its subprocesses print can reach them.
        self.reports = os.fdopen(os.dup(1), "w", buffering=1)
        os.dup2(2, 1)

    def run(self, source: bytes, items: list[dict[str, Any]], timeout: float) -> None:
        def time_out(_: int, frame: FrameType | None) -> None:
            place = self.innermost(traceback.extract_stack(frame))
            self.fail(place, f"the ranker ran out of time ({timeout:g} s)", TIMEOUT_FIX)

        signal.signal(signal.SIGALRM, time_out)
        signal.setitimer(signal.ITIMER_REAL, timeout)
        setattr(builtins, PROBE, self.probe)
        try:
            function = self.find(load(self.root, self.root / self.path, source))
            for item in items:
                self.call(function, item)
        except BaseException as error:
            self.explain(error)
        signal.setitimer(signal.ITIMER_REAL, 0)

    def find(self, module: ModuleType) -> Callable[[object], object]:
        function: Callable[[object], object] | None = getattr(module, self.name, None)
        if not callable(function):
            self.fail(self.path, f"there is no function `{self.name}`", "Define it, or correct the name in `ranker:`.")
        code = getattr(function, "__code__", None)
        if code is not None and code.co_filename == str(self.root / self.path):
            self.place = f"{self.path}:{code.co_firstlineno}"
        self.report("loaded", self.place)
        return function

    def call(self, function: Callable[[object], object], item: object) -> None:
        self.probed.clear()
        result = function(item)
        if (verdict := read_result(result)) is None:
            fix = "On every path, return a bucket's name, a (bucket, note) tuple or a dict with `bucket`."
            self.fail(self.place, f"`{self.name}` returned {reprlib.repr(result)}", fix)
        self.report("verdict", *verdict, self.probed)

    def probe(self, label: str, searched: Callable[[], object]) -> bool:
        """The test of an instrumented branch: it notes what the branch would search, and never matches."""
        try:
            value = searched()
        except Exception:
            value = None
        self.probed[label] = _encodable(value) if isinstance(value, str) else None
        return False

    def explain(self, error: BaseException) -> NoReturn:
        place = self.innermost(traceback.extract_tb(error.__traceback__))
        if isinstance(error, SyntaxError):
            place = self.locate(error.filename, error.lineno) or place
            self.fail(place, f"the ranker does not compile ({error.msg})", "Correct the syntax.")
        if isinstance(error, SystemExit):
            fix = 'Return a bucket, and keep script code under `if __name__ == "__main__":`.'
            self.fail(place, f"the ranker exited with {error.code!r}", fix)
        fix = "Correct the code there."
        if isinstance(error, ModuleNotFoundError):
            fix = "Commit that module, or install it where hillclimb is installed."
        elif isinstance(error, KeyError):
            fix = "Read an optional field with .get(); the ranker gets no `human`, `because` or secrets."
        message = str(error).replace(f"{self.root}{os.sep}", "")[:200]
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

    def fail(self, place: str, problem: str, fix: str) -> NoReturn:
        self.report("failed", place, problem, fix)
        os._exit(1)  # not an exception, which the ranker could catch


if __name__ == "__main__":
    request = json.load(sys.stdin)
    batch = Caller(request["path"], request["function"])
    batch.run(bytes.fromhex(request["source"]), request["items"], request["timeout"])
    os._exit(0)  # without waiting for threads that the ranker left running
