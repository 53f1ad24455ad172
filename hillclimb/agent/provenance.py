"""What merged proposals have already answered."""

from collections import defaultdict

import msgspec

from hillclimb.agent.findings.finding import EVERY_FINDING
from hillclimb.agent.results import Pitch
from hillclimb.proof import receipt as receipts
from hillclimb.services.files import Files


def addressed(files: Files, loop: str) -> dict[str, set[str]]:
    """For each finding's key, the runs that showed it when a fix for it was proposed.

    A run that a fix was written from is answered whichever findings it is in, and is listed under EVERY_FINDING.
    """
    answered: defaultdict[str, set[str]] = defaultdict(set)
    for receipt in receipts.merged(files):
        if receipt.loop == loop and (fields := receipt.results.get("pitch")):
            pitch = msgspec.convert(fields, Pitch)
            answered[pitch.finding_key].update(pitch.runs)
            answered[EVERY_FINDING].update(
                quote.run for quote in pitch.evidence if not pitch.runs or quote.run in pitch.runs
            )
    return dict(answered)
