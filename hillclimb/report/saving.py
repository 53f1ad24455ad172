"""Write a report, over an earlier one but over nothing else."""

import os
from pathlib import Path

from hillclimb.errors import InputError

SIGNATURE = "<!doctype html><!-- hillclimb report -->"


def check_target(file: Path) -> None:
    try:
        if file.exists() and not _is_report(file):
            raise InputError(str(file), "this exists, and is not an earlier report", "Name another with --output.")
    except OSError as error:
        raise InputError(str(file), f"cannot be read ({error.strerror})", "Name another with --output.") from None


def save(file: Path, page: str) -> None:
    """Whole or not at all."""
    check_target(file)
    target = file.resolve()  # a link stays a link
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(page.encode())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(str(file), f"cannot be written ({error.strerror})", "Name another with --output.") from None


def _is_report(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(len(SIGNATURE)) == SIGNATURE.encode()
