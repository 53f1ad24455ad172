"""The reasons for which a pass holds, each with what to do about it."""

from collections.abc import Sequence

from hillclimb.config import Config
from hillclimb.ledger.events import Claimed, Ended
from hillclimb.loop import Stop
from hillclimb.proposals.status import ProposalStatus
from hillclimb.text import count
from hillclimb.types import SensorReading, now, timestamp


def locked(claim: Claimed) -> Stop:
    reason = f"Another pass holds the lock, until {claim.deadline[:19]}Z by its own clock. Run again later."
    if claim.at > timestamp(now()):
        reason += " That clock is ahead of this one, so the lock ends `lock_minutes` after a pass first met it."
    return Stop("held", reason, "lock")


def unsafe(config: Config, sensors: Sequence[SensorReading]) -> Stop | None:
    holding = ("hold", "wait", "unknown") if config.safety.hold_on_unknown else ("hold", "wait")
    if not (readings := [reading for reading in sensors if reading.state in holding]):
        return None
    gate = "ci-running" if all(reading.state == "wait" for reading in readings) else "safety"
    return Stop("held", " ".join(reading.detail for reading in readings), gate)


def awaiting_review(status: ProposalStatus) -> Stop:
    reason = f"Proposal {status.id} awaits review ({status.url or status.branch})."
    if status.tip and not status.is_ours:
        reason += " A person has changed its branch, so hillclimb leaves it alone."
    choice = "Merge it or close it." if status.url else f"Merge it, or run `hillclimb decline {status.id}`."
    return Stop("held", f"{reason} {choice}", "review")


def no_slot(config: Config) -> Stop:
    limit = count(config.max_open_prs, "open proposal")
    reason = f"The limit of {limit} is reached. Merge or decline one, or raise `max_open_prs`."
    return Stop("held", reason, "review-budget")


def over_cap(cap: str) -> Stop:
    return Stop(
        "held",
        f"This month's {cap.replace('_', ' ')} are used up. Wait for next month, or raise `monthly.{cap}`.",
        "monthly",
    )


def unchanged(last: Ended) -> Stop:
    if not last.residual:  # at zero there is nothing to hold back
        return Stop(last.outcome, last.reason, "unchanged", last.standings, questions=last.asked)
    reason = f"No new evidence since the pass of {last.at[:10]}, whose outcome was {last.outcome}: {last.reason}"
    return Stop("held", reason, "unchanged", last.standings, questions=last.asked)


def paused(failures: int, *, shared: bool) -> Stop:
    resume = "hillclimb resume --pr" if shared else "hillclimb resume"
    reason = (
        f"Paused after {count(failures, 'declined or rejected change')} in a row. Find out why, then run `{resume}`."
    )
    return Stop("held", reason, "paused")
