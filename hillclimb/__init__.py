"""hillclimb proves small changes to an agent loop's harness and proposes them for a person to merge."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hillclimb.errors import InputError
from hillclimb.version import __version__

if TYPE_CHECKING:
    from hillclimb.api import Ranker, Verdict

__all__ = ["InputError", "Ranker", "Verdict", "__version__"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts quickly.
    if name in __all__:
        return getattr(import_module("hillclimb.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
