"""What one attempt may spend, and what it has spent."""

import threading

from hillclimb.errors import AbortError
from hillclimb.types import Spend


class Purse:
    def __init__(self, allowed: Spend, *, dry_run: bool = False) -> None:
        """In a dry run nothing may be spent, and `allowed` is what could have been."""
        self.allowed, self.dry_run = allowed, dry_run
        self.spent = Spend()
        self._lock = threading.Lock()

    @property
    def left(self) -> Spend:
        allowed, spent = self.allowed, self.spent
        return Spend(
            max(0, allowed.eval_runs - spent.eval_runs),
            max(0, allowed.model_calls - spent.model_calls),
            max(0, allowed.tokens - spent.tokens),
        )

    def pay(self, amount: Spend) -> None:
        """Call before spending. Callers plan within `left`; this is the stop that holds if one does not."""
        with self._lock:
            left = self.left
            if self.dry_run or amount.eval_runs > left.eval_runs or amount.model_calls > left.model_calls:
                raise AbortError("The budget would have been passed, so the work stopped. Raise it, and run again.")
            self.spent += amount
