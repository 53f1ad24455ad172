"""The findings that merged proposals were written for, which no longer count."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec

from hillclimb.agent.results import Rationale
from hillclimb.proof.receipt import Receipt


def addressed(merged: Iterable[Receipt]) -> dict[str, set[str]]:
    """For each finding's key, the runs that showed it when a fix for it was proposed.

    A fix that lists no runs, as one for failed runs does, answers those that it quotes.
    """
    answered: defaultdict[str, set[str]] = defaultdict(set)
    for receipt in merged:
        if fields := receipt.results.get("pitch"):
            rationale = msgspec.convert(fields, Rationale)
            answered[rationale.finding_key].update(rationale.runs or (quote.run for quote in rationale.evidence))
    return dict(answered)
