"""The monthly caps and the pause, both derived from the ledger."""

from hillclimb.config import Monthly
from hillclimb.ledger.events import Claimed, Declined, Ended, LoopEvent, Merged, Released, Resumed
from hillclimb.ledger.history import History
from hillclimb.loop import Stop
from hillclimb.text import count
from hillclimb.text.escape import one_line
from hillclimb.types import Spend


def spent_this_month(history: History) -> Spend:
    """A claim that was never released counts for all that it reserved, since nobody knows what it spent."""
    month, released = history.this_month(), {event.claim for event in history.of(Released)}
    spent = [event.spent for event in month.of(Released)]
    for claim in month.of(Claimed):
        if claim.id not in released:
            spent += claim.reserved.values()
    return sum(spent, Spend())


def within_caps(caps: Monthly, spent: Spend, wanted: Spend) -> Spend:
    """As much of what is wanted as the month has left."""

    def within(cap: int | None, used: int, amount: int) -> int:
        return amount if cap is None else max(0, min(amount, cap - used))

    runs = within(caps.eval_runs, spent.eval_runs, wanted.eval_runs)
    return Spend(runs, wanted.model_calls, within(caps.tokens, spent.tokens, wanted.tokens))


def used_up(wanted: Spend, allowed: Spend) -> str | None:
    """The cap that leaves nothing of something that is wanted."""
    return next((cap for cap in ("eval_runs", "tokens") if getattr(wanted, cap) and not getattr(allowed, cap)), None)


def paused_for_aborts(history: History, loop: str, most: int, *, shared: bool) -> Stop | None:
    """Only an abort that cost something counts. A free one harms nobody, and ends when its cause does."""
    aborts: list[Ended] = []
    for event in history.of(LoopEvent, loop):
        if isinstance(event, Resumed):
            aborts.clear()
        elif isinstance(event, Ended) and event.command != "try":
            if event.outcome == "aborted":
                aborts += [event] * (event.spent != Spend())
            elif event.gate is None or (event.gate == "deadline" and event.spent != Spend()):
                aborts.clear()
    if not 0 < most <= len(aborts):
        return None
    reason = (
        f"Paused after {count(len(aborts), 'aborted attempt')} in a row that cost something. Mend the cause, then "
        f"run `hillclimb resume{' --pr' * shared}`. The last one said: {one_line(aborts[-1].reason, 600)}"
    )
    return Stop("held", reason, "paused")


def failures_in_a_row(history: History, loop: str) -> int:
    """Proposals declined and candidates rejected since the last merge or `resume`."""
    failures: set[str] = set()
    merged: set[str] = set()
    for event in history.of(LoopEvent, loop):
        if isinstance(event, Resumed) or (isinstance(event, Merged) and event.proposal not in merged):
            failures.clear()
        if isinstance(event, Merged):
            merged.add(event.proposal)
        elif isinstance(event, Declined):
            failures.add(event.proposal)
        elif isinstance(event, Ended) and event.outcome == "rejected" and event.command != "try":
            failures.add(event.id)
    return len(failures)
