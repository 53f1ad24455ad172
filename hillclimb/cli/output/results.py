"""Print how each loop ended."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec

from hillclimb.cli.output import emit, headline, markdown, say
from hillclimb.climb.handoff import Result
from hillclimb.proposals.record import without_footer
from hillclimb.text import count
from hillclimb.text.escape import one_line
from hillclimb.types import Question, Standing

_COLOURS = {"proposed": "green", "rejected": "red", "aborted": "red"}
_FINDINGS = 3
_STATES = ("refuted", "probation", "dormant", "confirmed")


def report(results: Sequence[Result], *, as_json: bool) -> None:
    if as_json:
        emit({"loops": [_as_json(result) for result in results]})
        return
    for result in results:
        proposal = result.proposal
        state: str = result.outcome
        if proposal:
            state = f"{state} ({proposal.grade})" + ("" if proposal.branch else ", but not put on a branch")
        headline(result.loop, state, _COLOURS.get(result.outcome, "yellow"))
        say(f"  {result.reason}")
        questions(result.asked)
        for finding in result.findings[: 0 if proposal else _FINDINGS]:
            if finding.summary not in result.reason:
                say(f"  finding: {finding.summary}")
        standings(result.standings, loop=result.loop)
        if result.spent.eval_runs or result.spent.model_calls:
            amounts = zip(msgspec.structs.astuple(result.spent), ("eval run", "model call", "token"), strict=True)
            say(f"  spent: {', '.join(count(amount, unit) for amount, unit in amounts if amount)}")
        if proposal and proposal.branch:
            say(f"\n  {proposal.title}")
            say(f"  read:    hillclimb show {proposal.id}")
            say(f"  accept:  {proposal.url or f'git merge {proposal.branch}'}")
            say(f"  refuse:  hillclimb decline {proposal.id}{' --pr' if proposal.url else ''}")
        elif proposal:
            say()
            markdown(without_footer(proposal.record))


def questions(asked: Sequence[Question]) -> None:
    """Under each reason, the items that are asked about for it."""
    for why in dict.fromkeys(question.why for question in asked):
        say(f"  {one_line(why, 200)}")
        for question in (question for question in asked if question.why == why):
            say(f"    {one_line(question.id, 60)}: {one_line(question.text, 100)}")


def standings(entries: Sequence[Standing], most: int | None = None, *, loop: str | None = None) -> None:
    """What needs attention first."""
    ordered = sorted(entries, key=lambda entry: _STATES.index(entry.state))
    for entry in ordered[:most]:
        origin = f"{entry.proposal}, {entry.grade}" if entry.proposal else "by a person"
        say(f"  {entry.state:10} {one_line(entry.subject, 90)}  ({entry.place}; {origin})")
        worth = entry.worth
        measured = (
            f"Worth {100 * worth.mean:+.1f} points (90% interval {100 * worth.low:+.1f} to {100 * worth.high:+.1f}). "
            if worth
            else ""
        )
        say(f"{'':13}{'' if '90% interval' in entry.detail else measured}{entry.detail}")
    if most is not None and len(ordered) > most:
        left = Counter(entry.state for entry in ordered[most:])
        say(f"  And {', '.join(f'{number:,} {state}' for state, number in left.items())}; --json lists them all.")
    if most is None and (sample := [one_line(item) for entry in ordered for item in entry.review]):
        command = f"hillclimb review{f' --loop {loop}' if loop else ''} --sample {len(sample)}"
        say("\n  Only your verdicts show whether these keywords are right.")
        say(f"  Judge a random sample with `{command}`: {', '.join(sample)}")


def _as_json(result: Result) -> dict[str, Any]:
    fields: dict[str, Any] = msgspec.to_builtins(result)
    fields["questions"] = [question.id for question in result.asked]
    if result.proposal:
        del fields["proposal"]["record"]
    return fields
