"""Run a jq program that someone else wrote: with no environment, no modules, and limited time and memory."""

import importlib.util
import math
import re
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from hillclimb.errors import AbortError, InputError
from hillclimb.services import jq_worker, process
from hillclimb.text.escape import one_line

_BASE_MEMORY = 1 << 30
_BASE_OUTPUT = 1 << 28
_MEMORY_PER_BYTE = 40  # a small object takes jq many times the size of its text
_OUTPUT_PER_BYTE = 4
_COMPILE_ERROR = re.compile(r"jq: error: (.*?)(?: at <top-level>, line (\d+)(?:, column (\d+))?)?:?$", re.MULTILINE)
_PASTED = {"\xa0": "a no-break space", "“": "a curly quote", "”": "a curly quote"}
_MODULE = re.compile(r"^\s*(?:import|include|module)\b", re.MULTILINE)


def check(program: str, place: str) -> None:
    """Raise InputError unless the program compiles."""
    run(program, [], place=place, names=[])


def run(
    program: str, inputs: Sequence[Any], *, place: str, names: Sequence[str], timeout: float = 60
) -> list[list[Any]]:
    """The program's outputs for each input, all from one process.

    For messages, `place` says where the program was written and `names[i]` where input i came from.
    """
    if "\0" in program:  # jq would silently stop reading there
        raise InputError(place, "the jq program holds a NUL character", "Remove it.")
    lines = msgspec.json.Encoder().encode_lines(inputs)
    settings = {
        "program": program.encode(errors="replace").decode(),
        "library": _library(),
        "memory": _BASE_MEMORY + _MEMORY_PER_BYTE * len(lines),
        "output": _BASE_OUTPUT + _OUTPUT_PER_BYTE * len(lines),
        "seconds": math.ceil(timeout) + 1,
    }
    command = [sys.executable, "-I", "-S", "-X", "utf8", jq_worker.__file__]
    finished = process.run(command, stdin=msgspec.json.encode(settings) + b"\n" + lines, env={}, timeout=timeout)
    if finished.status == jq_worker.DOES_NOT_COMPILE:
        raise _compile_error(program, place, finished.stderr.decode(errors="replace"))
    answers = finished.stdout.split(b"\n")[:-1]
    if finished.status != 0:
        raise _failure(finished, place, names[len(answers)] if len(answers) < len(names) else None, timeout)
    return [_outputs(answer, place, name) for answer, name in zip(answers, names, strict=True)]


def _library() -> str:
    """The folder that holds the `jq` package, which a process with no environment might not find."""
    spec = importlib.util.find_spec("jq")
    if spec is None or spec.origin is None:
        raise AbortError("The Python package `jq` is missing. Install hillclimb again.")
    return str(Path(spec.origin).parent)


def _outputs(answer: bytes, place: str, name: str) -> list[Any]:
    try:
        return msgspec.json.decode(answer, type=list[Any])
    except (msgspec.DecodeError, RecursionError):
        problem = f"the jq program at {place} gave a value that is too large or too deeply nested"
        raise InputError(name, problem, "Have it give plainer values.") from None


def _compile_error(program: str, place: str, message: str) -> InputError:
    if _MODULE.search(program):
        return InputError(place, "a jq program may not load modules", "Write the definitions into the program.")
    pasted = next((name for character, name in _PASTED.items() if character in program), None)
    if pasted and "INVALID_CHARACTER" in message:
        return InputError(place, f"the jq program does not compile, and holds {pasted}", "Type a plain one there.")
    if found := _COMPILE_ERROR.search(message):
        message, line, column = found.groups()
        if line and column:
            message += f" (its line {max(int(line) - 1, 1)}, column {column})"
    problem = f"the jq program does not compile: {one_line(message, 200)}"
    return InputError(place, problem, "Correct it; the syntax is at https://jqlang.org/manual.")


def _failure(finished: process.Finished, place: str, name: str | None, timeout: float) -> Exception:
    message = finished.stderr.decode(errors="replace").strip()
    where, subject = (name, f"the jq program at {place}") if name else (place, "the jq program")
    if finished.status == jq_worker.FAILED:
        return InputError(where, f"{subject} failed: {one_line(message, 200)}", "Correct the program or this input.")
    fix = "Look for a loop or recursion without an end."
    if finished.status in (None, -signal.SIGXCPU):
        return InputError(where, f"{subject} did not finish in {timeout:g} seconds", fix)
    if (finished.status or 0) < 0 or "MemoryError" in message or "File too large" in message:
        return InputError(where, f"{subject} ran out of memory or gave too much output", fix)
    last_line = message.rpartition("\n")[2]
    return AbortError(f"Could not run the jq program at {place}: {one_line(last_line, 200)}")
