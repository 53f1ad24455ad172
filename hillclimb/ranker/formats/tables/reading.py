"""Choose the reader for a keywords' file, by the ending of its name."""

from collections.abc import Callable
from pathlib import PurePosixPath

from hillclimb.errors import InputError
from hillclimb.ranker.formats.base import NotUnderstoodError
from hillclimb.ranker.formats.tables import read_json_toml, read_python, read_script, read_yaml
from hillclimb.ranker.formats.tables.syntax import Document

DATA_READERS: dict[str, Callable[[str, bytes], Document]] = {
    ".json": read_json_toml.read_json,
    ".toml": read_json_toml.read_toml,
    ".yaml": read_yaml.read,
    ".yml": read_yaml.read,
}


def read(path: str, source: bytes, table: str | None) -> Document:
    """`table` is a name in a Python file. May raise NotUnderstoodError."""
    if (suffix := PurePosixPath(path).suffix.lower()) == ".py":
        return read_python.read(path, source, table)
    if not (reader := read_script.read if suffix in read_script.SUFFIXES else DATA_READERS.get(suffix)):
        raise NotUnderstoodError(
            "it edits only Python, JavaScript, TypeScript, JSON, YAML and TOML. "
            "If the keywords are in such a file, name it in `keywords`"
        )
    try:
        return reader(path, source)
    except InputError as error:
        raise NotUnderstoodError(f"{error.place}: {error.problem}") from None


def read_back(path: str, file: Document, edited: str, table: str | None) -> Document:
    try:
        return read(path, file.encode(edited), table)
    except (NotUnderstoodError, UnicodeError) as error:
        raise NotUnderstoodError(f"the file would not be valid after the edit ({error})") from None
