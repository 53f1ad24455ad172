"""After a model's edit was merged untested: did its finding come again? That is an observation, and decides nothing."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from hillclimb.agent.reader.findings import keyed_questions
from hillclimb.agent.results import Rationale
from hillclimb.agent.runs.run import Run
from hillclimb.agent.workspace import AgentWorkspace
from hillclimb.proof.receipt import Receipt
from hillclimb.text import count
from hillclimb.types import Standing


def with_counts(standings: Sequence[Standing], space: AgentWorkspace) -> list[Standing]:
    """An edit that only removed words has no standing yet, and gets one."""
    found = list(standings)
    for receipt, rationale in _untested(space):
        if not (said := _came_again(receipt, rationale, space)):
            continue
        found = [replace(it, detail=f"{it.detail} {said}") if it.proposal == receipt.id else it for it in found]
        if str(receipt.results.get("kind")).startswith("remove"):
            place = ", ".join(receipt.files)
            found.append(
                Standing(
                    subject=rationale.title,
                    place=place,
                    state="probation",
                    detail=said,
                    proposal=receipt.id,
                    claim=receipt.claim,
                    grade=receipt.grade,
                )
            )
    return found


def _untested(space: AgentWorkspace) -> Iterator[tuple[Receipt, Rationale]]:
    for receipt in space.merged:
        if receipt.grade == "unproven" and receipt.results.get("pitch"):
            yield receipt, msgspec.convert(receipt.results["pitch"], Rationale)


def _came_again(receipt: Receipt, rationale: Rationale, space: AgentWorkspace) -> str:
    if not (later := space.later.begun_after(receipt.id)):
        return ""
    key = rationale.finding_key
    could_show = _judged(later, key, space)
    if could_show == []:
        return f"The model has yet to read any of the {count(len(later), 'run')} since the merge."
    finding = next((it for it in space.every_finding if it.key == key), None)
    again = len({run.id for run in later}.intersection(finding.runs if finding else ()))
    if could_show is None:
        return f"Observational: its finding came again in {again:,} of {count(len(later), 'run')} since the merge."
    return (
        f"Observational and model-labelled: its finding came again in {again:,} of the "
        f"{count(len(could_show), 'run')} read since the merge."
    )


def _judged(runs: Sequence[Run], key: str, space: AgentWorkspace) -> list[Run] | None:
    """Those in which a model could have found it. None for a finding that needs no model."""
    if key.startswith("read-"):
        return [run for run in runs if run.id in space.readings.of_runs]
    question = keyed_questions(space.config.asked_checks, space.goals).get(key)
    if question is None:
        return [] if key.startswith("goal-") else None
    return [run for run in runs if space.readings.answer(run, question)]
