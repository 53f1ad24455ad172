"""Claude Code's session files, and those of its subagents, which carry their parent's session id."""

from typing import Any

from hillclimb.agent.runs.plans import carries_plan
from hillclimb.agent.runs.run import Run, Step
from hillclimb.agent.runs.shared.claude import Conversation
from hillclimb.agent.runs.shared.claude_lines import Line, rewound, with_typed_ahead
from hillclimb.agent.runs.shared.values import mapping, text_of, time_of, unwrapped

FORMAT = "claude-code-session"
_MESSAGES = ("user", "assistant")


def recognises(values: list[Any]) -> bool:
    return any(
        isinstance(line, dict) and "sessionId" in line and "type" in line and ("uuid" in line or "message" in line)
        for line in unwrapped(values)
    )


def read(path: str, values: list[Any]) -> list[Run]:
    sessions: dict[str, list[Line]] = {}
    session = ""
    for line in unwrapped(values):
        if line.get("type") in (*_MESSAGES, "system", "attachment", "queue-operation") or "parentUuid" in line:
            session = line.get("sessionId") or session
            sessions.setdefault(session, []).append(line)
    return [run for session, lines in sessions.items() if (run := _run(session, lines)).steps]


def _run(session: str, lines: list[Line]) -> Run:
    conversation = Conversation()
    transcript = conversation.transcript
    prompts: dict[str, range] = {}  # the steps of each line in which a person spoke
    for line in with_typed_ahead(lines):
        if line["type"] not in _MESSAGES and not line.get("preventedContinuation"):
            continue
        agent = (line.get("agentId") or "subagent") if line.get("isSidechain") else None
        uuid, before = line.get("uuid"), len(transcript.steps)
        origin = mapping(line["forkedFrom"]).get("messageUuid") if "forkedFrom" in line else None
        transcript.source, transcript.time = origin or uuid, line.get("timestamp")
        if line["type"] in _MESSAGES:
            conversation.add(line, agent)
        else:
            reason = text_of(line.get("stopReason")) or "A hook stopped the run."
            transcript.say(Step("system", reason, block="hook", agent=agent))
        if uuid and len(transcript.steps) > before and transcript.steps[-1].role == "user":
            prompts[uuid] = range(before, len(transcript.steps))
    # An approved plan starts the conversation afresh, and takes nothing back.
    typed = {uuid for uuid, steps in prompts.items() if not carries_plan(transcript.steps[steps[-1]])}
    for uuid in rewound(lines, typed) & prompts.keys():
        transcript.rewind(prompts[uuid])
    conversation.charge_steps()
    input_tokens, output_tokens = conversation.usage()
    own = (line for line in lines if "forkedFrom" not in line or line is lines[-1])
    dated = (line for line in own if line["type"] in (*_MESSAGES, "system", "attachment"))
    return Run(
        id=session,
        steps=tuple(transcript.steps),
        format=FORMAT,
        at=next(filter(None, (time_of(line.get("timestamp")) for line in dated)), None),
        status="api_error" if conversation.api_error else None,
        tool_calls=transcript.calls,
        tool_errors=transcript.errors,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        session=session or None,
    )
