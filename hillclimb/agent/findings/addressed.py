"""The findings that merged proposals were written for, which no longer count."""

from collections import defaultdict

import msgspec

from hillclimb.agent.results import Rationale
from hillclimb.proof import receipt as receipts
from hillclimb.services.git.files import Files


def addressed(files: Files, *names: str) -> dict[str, set[str]]:
    """For each finding's key, the runs that showed it when a fix for it was proposed.

    A fix that lists no runs, as one for failed runs does, answers those that it quotes.
    """
    answered: defaultdict[str, set[str]] = defaultdict(set)
    for receipt in receipts.merged(files):
        if receipt.loop in names and (fields := receipt.results.get("pitch")):
            rationale = msgspec.convert(fields, Rationale)
            answered[rationale.finding_key].update(rationale.runs or (quote.run for quote in rationale.evidence))
    return dict(answered)
