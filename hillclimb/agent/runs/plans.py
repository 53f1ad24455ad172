"""Claude Code records "approve the plan and clear the context" as a refused call and an interruption.

Only what follows tells the two apart: an approved plan is the next request, in this session or a new one.
"""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from hillclimb.agent.runs.run import UNKNOWN_TOOL, Run, Step

APPROVED = "[The plan was approved, to be carried out in a fresh context.]"
_REQUEST = "Implement the following plan:"
_SOURCE = re.compile(r"([\w-]+)\.jsonl")  # the request ends with the path of the session that made the plan
_OPENING = 200  # a stored plan may be clipped after this


def with_approvals(runs: list[Run]) -> list[Run]:
    requests = [step.text for run in runs for step in run.steps if carries_plan(step)]
    if not requests:
        return runs
    plans = {_opening(text.removeprefix(_REQUEST)) for text in requests}
    plans |= {_opening(text.removeprefix(_REQUEST).partition("\n\nIf you need specific")[0]) for text in requests}
    sources = {name for text in requests for name in _SOURCE.findall(text[-400:])}
    return [_approved(run, list(_approvals(run, plans, sources))) for run in runs]


def carries_plan(step: Step) -> bool:
    return step.role == "user" and step.text.startswith(_REQUEST)


def _opening(plan: str) -> str:
    return " ".join(plan[: 2 * _OPENING].split())[:_OPENING]


def _approvals(run: Run, plans: set[str], sources: set[str]) -> Iterator[int]:
    for index, step in enumerate(run.steps):
        if step.block != "refused" or step.tool not in ("ExitPlanMode", UNKNOWN_TOOL):
            continue
        # A person who goes on to say something else did refuse it, even if the plan came back later.
        reply = next((later for later in run.steps[index + 1 :] if later.role != "system"), None)
        if reply is not None:
            if carries_plan(reply):
                yield index
        elif step.tool != UNKNOWN_TOOL:
            plan = step.input.get("plan") if isinstance(step.input, dict) else None
            if run.session in sources or (isinstance(plan, str) and _opening(plan) in plans):
                yield index


def _approved(run: Run, indexes: list[int]) -> Run:
    if not indexes:
        return run
    steps = list(run.steps)
    for index in indexes:
        steps[index] = replace(steps[index], text="Approved.", error=False, block=None)
        if index + 1 < len(steps) and steps[index + 1].is_interruption:
            steps[index + 1] = replace(steps[index + 1], text=APPROVED)
    errors = run.tool_errors and run.tool_errors - sum(run.steps[index].error for index in indexes)
    return replace(run, steps=tuple(steps), tool_errors=errors)
