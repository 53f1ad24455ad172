"""Print how each loop ended."""

from collections.abc import Sequence
from typing import Any

import msgspec

from hillclimb.cli.output import emit, headline, markdown, say
from hillclimb.steps.handoff import Result
from hillclimb.text import count

_COLOURS = {"proposed": "green", "rejected": "red", "aborted": "red"}
_FINDINGS = 3


def report(results: Sequence[Result], *, as_json: bool) -> None:
    if as_json:
        emit({"loops": [_as_json(result) for result in results]})
        return
    for result in results:
        proposal = result.proposal
        state = f"{result.outcome} ({proposal.grade})" if proposal else result.outcome
        headline(result.loop, state, _COLOURS.get(result.outcome, "yellow"))
        say(f"  {result.reason}")
        for finding in result.findings[: 0 if proposal else _FINDINGS]:
            if finding.summary not in result.reason:
                say(f"  finding: {finding.summary}")
        if result.spent.eval_runs or result.spent.model_calls:
            amounts = zip(msgspec.structs.astuple(result.spent), ("eval run", "model call", "token"), strict=True)
            say(f"  spent: {', '.join(count(amount, unit) for amount, unit in amounts if amount)}")
        if proposal and proposal.branch:
            say(f"\n  {proposal.title}")
            say(f"  read:    hillclimb show {proposal.id}")
            say(f"  accept:  {proposal.url or f'git merge {proposal.branch}'}")
            say(f"  refuse:  hillclimb decline {proposal.id}")
        elif proposal:
            say()
            markdown(proposal.record.rpartition("\n---\n")[0])  # the footer is about a branch, and there is none


def _as_json(result: Result) -> dict[str, Any]:
    fields: dict[str, Any] = msgspec.to_builtins(result)
    if result.proposal:
        del fields["proposal"]["record"]
    return fields
