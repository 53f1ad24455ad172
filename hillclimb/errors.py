"""The two ways in which hillclimb stops on purpose."""

from collections.abc import Iterable


class InputError(Exception):
    """Wrong usage, configuration or input. Names the place, the problem and the fix."""

    def __init__(self, place: str, problem: str, fix: str) -> None:
        super().__init__(place, problem, fix)
        self.place, self.problem, self.fix = place, problem, fix

    def __str__(self) -> str:
        return f"{self.place}: {self.problem.rstrip('.')}. {self.fix}"


class AbortError(Exception):
    """Integrity is broken, or a service or the judge failed. The loop's outcome is `aborted`."""


def suggest(wrong: str, known: Iterable[str]) -> str:
    """The fix for a name that is not among the known ones."""
    from difflib import get_close_matches  # every command imports this module, and few need that one

    names = sorted(known)
    if nearest := get_close_matches(wrong, [it for it in names if it.startswith(wrong)] or names, n=1):
        return f"Did you mean `{nearest[0]}`?"
    if not names:
        return "There are none yet."
    return f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."
