"""The output of `claude -p --output-format stream-json`, and the action's file, which has it as one array."""

from typing import Any

from msgspec.structs import replace

from hillclimb.agent.runs.run import Run, Step
from hillclimb.agent.runs.shared.claude import Conversation, tokens
from hillclimb.agent.runs.shared.values import text_of, unwrapped

FORMAT = "claude-stream-json"


def recognises(values: list[Any]) -> bool:
    return any(
        (line.get("type"), line.get("subtype")) == ("system", "init")
        or (line.get("type") == "result" and ("session_id" in line or "total_cost_usd" in line))
        or (line.get("type") == "assistant" and "message" in line)
        for line in unwrapped(values)
        if isinstance(line, dict)
    )


def read(path: str, values: list[Any]) -> list[Run]:
    lines = [line for line in unwrapped(values) if line.get("type") in ("system", "user", "assistant", "result")]
    session = next((line["session_id"] for line in lines if line.get("session_id")), "")
    sessions: dict[str, list[dict[str, Any]]] = {}
    for line in lines:
        session = line.get("session_id") or session
        sessions.setdefault(session, []).append(line)
    return [_run(session, lines) for session, lines in sessions.items()]


def _run(session: str, lines: list[dict[str, Any]]) -> Run:
    conversation = Conversation()
    transcript = conversation.transcript
    results = [line for line in lines if line["type"] == "result"]
    for line in lines:
        if line["type"] in ("user", "assistant"):
            conversation.add(line, line.get("parent_tool_use_id"))
        elif line["type"] == "result":
            _add_ending(conversation, line)
    # A message's own count of output is taken as it starts, so the result's is the true one.
    totals = [tokens(result["usage"]) for result in results if result.get("usage")]
    input_tokens, output_tokens = map(sum, zip(*totals, strict=True)) if totals else conversation.usage()
    ending = results[-1] if results else {}
    failed = bool(ending.get("is_error"))
    return Run(
        id=session,
        steps=tuple(transcript.steps),
        format=FORMAT,
        outcome="fail" if failed else None,  # `success` says only that it came to an end
        status="api_error" if failed and ending.get("subtype") == "success" else ending.get("subtype"),
        tool_calls=transcript.calls,
        tool_errors=transcript.errors,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        session=session or None,
    )


def _add_ending(conversation: Conversation, result: dict[str, Any]) -> None:
    transcript = conversation.transcript
    steps = transcript.steps
    is_only_line = not steps  # as with `--output-format json`
    for denial in result.get("permission_denials") or ():
        if (index := conversation.calls.get(denial.get("tool_use_id"))) is not None:
            steps[index] = replace(steps[index], block=steps[index].block or "denied")
        else:
            tool, input = denial["tool_name"], denial.get("tool_input")
            steps.append(Step("tool", "Permission was denied.", tool=tool, input=input, block="denied"))
    if is_only_line:
        transcript.say(Step("assistant", text_of(result.get("result"))))
    transcript.say(Step("system", text_of(result.get("errors"))))
