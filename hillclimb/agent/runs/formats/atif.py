"""Harbor's Agent Trajectory Interchange Format, and a producer that uses its own field names."""

import re
from collections.abc import Iterator
from typing import Any

from hillclimb.agent.runs.run import Run, Step
from hillclimb.agent.runs.shared.chat import Role
from hillclimb.agent.runs.shared.tool_calls import Waiting, tool_step
from hillclimb.agent.runs.shared.values import (
    decoded,
    first,
    lowest_verdict,
    mapping,
    objects,
    outcome_of_score,
    records,
    text_of,
    time_of,
    total,
)

Turns = list[tuple[dict[str, Any], str | None]]  # ATIF's steps, each with the subagent that took it

_ROLES: dict[str, Role] = {"agent": "assistant", "user": "user"}
_CONTINUATION = re.compile(r"-cont-\d+$")
_RESULT_FOR = re.compile(r"Tool result for (\S+)")


def recognises(values: list[Any]) -> bool:
    return any(map(_is_trajectory, records(values)))


def read(path: str, values: list[Any]) -> list[Run]:
    return [_run(trajectory) for trajectory in records(values) if _is_trajectory(trajectory)]


def _is_trajectory(value: dict[str, Any]) -> bool:
    return "schema_version" in value and "agent" in value and isinstance(value.get("steps"), list)


def _run(trajectory: dict[str, Any]) -> Run:
    turns = list(_turns(trajectory, None))
    flags = [flag for turn, _ in turns if (flag := _succeeded(turn)) is not None]
    flags += [not flag for turn, _ in turns for it in _results(turn) if (flag := _is_error(it)) is not None]
    extra = mapping(trajectory.get("extra"))
    score = lowest_verdict(mapping(mapping((trajectory | extra).get("verifier_result")).get("rewards")))
    task = first(extra, "task_id", "task_name")
    session = _CONTINUATION.sub("", str(first(trajectory, "session_id", "trajectory_id") or ""))
    agent = mapping(trajectory["agent"]).get("name")
    return Run(
        id=f"{agent}-{session}" if agent and session else session,  # a session's agents share its id
        format="atif",
        steps=_steps(turns),
        at=next(filter(None, (time_of(turn.get("timestamp")) for turn, _ in turns)), None),
        task=None if task is None else str(task),
        outcome=outcome_of_score(score),
        score=score,
        status={True: "success", False: "error", None: None}.get(extra.get("success")),  # the process, not the work
        tool_calls=sum(len(objects(turn.get("tool_calls"))) for turn, _ in turns),
        tool_errors=flags.count(False) if flags else None,
        input_tokens=_tokens(trajectory, turns, "prompt_tokens"),
        output_tokens=_tokens(trajectory, turns, "completion_tokens"),
    )


def _turns(trajectory: dict[str, Any], agent: str | None) -> Iterator[tuple[dict[str, Any], str | None]]:
    """The steps that were not copied from an earlier file, with embedded subagents where they were called."""
    embedded = objects(trajectory.get("subagent_trajectories"))
    waiting = {child.get("trajectory_id", index): child for index, child in enumerate(embedded)}
    for turn in objects(trajectory["steps"]):
        if turn.get("is_copied_context"):
            continue
        yield turn, agent
        for reference in records([result.get("subagent_trajectory_ref") for result in _results(turn)]):
            if child := waiting.pop(reference.get("trajectory_id"), None):
                yield from _turns(child, mapping(child.get("agent")).get("name", "subagent"))
    for child in waiting.values():
        yield from _turns(child, mapping(child.get("agent")).get("name", "subagent"))


def _tokens(trajectory: dict[str, Any], turns: Turns, name: str) -> int | None:
    tokens = total(mapping(turn.get("metrics")).get(name) for turn, _ in turns)
    continues = mapping(mapping(trajectory["agent"]).get("extra")).get("continuation_index")
    if tokens is not None or continues:  # a continuation's final metrics include the earlier files
        return tokens
    return total([mapping(trajectory.get("final_metrics")).get(f"total_{name}")])


def _results(turn: dict[str, Any]) -> list[dict[str, Any]]:
    return objects(mapping(turn.get("observation")).get("results"))


def _succeeded(turn: dict[str, Any]) -> bool | None:
    success = mapping(mapping(turn.get("observation")).get("result")).get("success")
    return success if isinstance(success, bool) else None


def _is_error(result: dict[str, Any]) -> bool | None:
    flag = mapping(result.get("extra")).get("tool_result_is_error")
    return flag if isinstance(flag, bool) else None


def _steps(turns: Turns) -> tuple[Step, ...]:
    # Off the specification, a result is a step of its own, written before the call that it answers.
    detached = {match[1]: turn for turn, _ in turns if (match := _detached_result(turn))}
    steps: list[Step] = []
    for turn, agent in turns:
        if _detached_result(turn):
            continue
        if (text := text_of(turn.get("message"))).strip():
            role = _ROLES.get(turn["source"], "system")
            steps.append(Step("system" if agent and role == "user" else role, text, agent=agent))
        steps += _actions(turn, agent, detached)
    return tuple(steps)


def _detached_result(turn: dict[str, Any]) -> re.Match[str] | None:
    return _RESULT_FOR.fullmatch(text_of(turn.get("message"))) if turn.get("observation") else None


def _actions(turn: dict[str, Any], agent: str | None, detached: dict[str, dict[str, Any]]) -> Iterator[Step]:
    calls = objects(turn.get("tool_calls"))
    results = [result for result in _results(turn) if result.get("content") is not None or _is_error(result)]
    if not calls:
        if results:
            yield _observed(turn, "\n".join(text_of(result.get("content")) for result in results), agent)
        return
    waiting = Waiting()
    for index, call in enumerate(calls):
        waiting.put(index, first(call, "tool_call_id", "id"), "any")
    answers: list[list[dict[str, Any]]] = [[] for _ in calls]
    for result in sorted(results, key=lambda result: not result.get("source_call_id")):
        taken = waiting.take(result.get("source_call_id") or "any")
        answers[-1 if taken is None else taken].append(result)
    for call, own in zip(calls, answers, strict=True):
        answer = detached.get(call.get("id", ""), {})
        texts = (text_of(result.get("content")) for result in own)
        text = "\n".join(texts) or text_of(mapping(answer.get("observation")).get("content"))
        name, arguments = first(call, "function_name", "name"), decoded(call.get("arguments"))
        error = _succeeded(answer) is False or any(map(_is_error, own))
        yield tool_step(name, arguments, text, error=error, agent=agent)


def _observed(turn: dict[str, Any], text: str, agent: str | None) -> Step:
    """What came back with no call. Terminus, for one, writes its keystrokes in the message."""
    if turn["source"] != "agent":
        return Step("system", text, agent=agent)
    message = text_of(turn.get("message"))
    commands = objects(mapping(decoded(message[message.find("{") : message.rfind("}") + 1])).get("commands"))
    typed = "".join(text_of(command.get("keystrokes")) for command in commands).strip()
    return tool_step("terminal", {"command": typed} if typed else None, text, agent=agent)
