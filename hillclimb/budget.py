"""What one attempt may spend, what it has spent, and what it has to show for that."""

import threading

from hillclimb.deadline import Deadline
from hillclimb.errors import AbortError
from hillclimb.types import Kept, Spend


class Budget:
    def __init__(self, allowed: Spend, *, dry_run: bool = False, deadline: Deadline | None = None) -> None:
        """In a dry run nothing may be spent, and `allowed` is what could have been."""
        self.allowed, self.dry_run, self.deadline = allowed, dry_run, deadline or Deadline()
        self.spent = Spend()
        self.kept: list[Kept] = []  # goes into the ledger, however the attempt ends
        self._calls_in_trials = 0  # in `spent`, but bounded by the eval's runs
        self._held = 0  # tokens set aside for calls that are under way
        self._changed = threading.Condition()

    @property
    def left(self) -> Spend:
        with self._changed:
            allowed, spent = self.allowed, self.spent
            return Spend(
                max(0, allowed.eval_runs - spent.eval_runs),
                max(0, allowed.model_calls - (spent.model_calls - self._calls_in_trials)),
                max(0, allowed.tokens - spent.tokens),
            )

    @property
    def charged(self) -> Spend:
        """What is spent, with the most that calls under way could take."""
        with self._changed:
            return self.spent + Spend(tokens=self._held)

    def pay(self, amount: Spend) -> None:
        """Call before spending. Callers plan within `left`; this is the stop that holds if one does not."""
        with self._changed:
            left = self.left
            if (
                self.dry_run
                or amount.eval_runs > left.eval_runs
                or amount.model_calls > left.model_calls
                or amount.tokens > left.tokens
            ):
                raise AbortError(
                    "The work stopped before it went over budget. "
                    "Raise the limit in `eval.max_runs`, `model` or `monthly`, and run again."
                )
            self.spent += amount

    def covers_call(self, most_tokens: int, *, in_trial: bool = False) -> bool:
        """A call `in_trial` is the built-in eval's, and is bounded by its runs in place of `max_calls`."""
        left = self.left
        return not self.dry_run and (in_trial or left.model_calls > 0) and most_tokens <= left.tokens

    def open_call(self, most_tokens: int, *, in_trial: bool = False) -> bool:
        """Pay for one model call and set aside the most it can take, if the budget covers that."""
        with self._changed:
            # Calls under way seldom take all that was set aside, so wait for them before refusing.
            self._changed.wait_for(lambda: not self._held or self._held + most_tokens <= self.left.tokens)
            if not self.covers_call(most_tokens, in_trial=in_trial):
                return False
            self.spent += Spend(model_calls=1)
            self._calls_in_trials += in_trial
            self._held += most_tokens
            return True

    def close_call(self, most_tokens: int, used: int) -> None:
        with self._changed:
            self._held -= most_tokens
            self.spent += Spend(tokens=used)
            self._changed.notify_all()
