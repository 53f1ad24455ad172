"""hillclimb proves small changes to an agent loop's harness and proposes them for a person to merge."""

from hillclimb.errors import InputError

__all__ = ["InputError", "__version__"]
__version__ = "0.1.0"
