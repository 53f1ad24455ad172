"""Codex CLI's rollout files."""

import re
from typing import Any

from hillclimb.agent.runs.run import INTERRUPTED, Run, Step
from hillclimb.agent.runs.shared.blocks import holds_call, unknown_call
from hillclimb.agent.runs.shared.codex_calls import Calls
from hillclimb.agent.runs.shared.tool_calls import Transcript
from hillclimb.agent.runs.shared.values import UUID, mapping, text_of, time_of, total, unwrapped
from hillclimb.traces import fields

FORMAT = "codex-rollout"
# Codex wraps what it adds in a tag, and finds new things to add.
_INJECTED = re.compile(r"\s*(?:# AGENTS\.md instructions|<(?:skill|[a-z]+(?:[_-][a-z]+)+)[\s>])")
_AFTER_CONTEXT = re.compile(r"^## My request(?: for Codex)?:\s*", re.MULTILINE)
_TURN_STARTS = ("task_started", "turn_started")


def recognises(values: list[Any]) -> bool:
    return any(
        isinstance(line, dict) and line.get("type") in ("session_meta", "response_item") and "payload" in line
        for line in unwrapped(values)
    )


def read(path: str, values: list[Any]) -> list[Run]:
    return [_run(lines) for lines in _rollouts(unwrapped(values))]


def _rollouts(lines: list[Any]) -> list[list[Any]]:
    """There are several where files were joined with `cat`."""
    rollouts: list[list[Any]] = [[]]
    meta: dict[str, Any] = {}
    for line in lines:
        if line.get("type") == "session_meta":
            if not meta:
                meta = line["payload"]
            elif not _is_replayed(line["payload"], meta, after=rollouts[-1][-1]):
                meta = line["payload"]
                rollouts.append([])
        rollouts[-1].append(line)
    return rollouts


def _is_replayed(other: dict[str, Any], meta: dict[str, Any], after: dict[str, Any]) -> bool:
    """Whether a second `session_meta` is the session's own again, or that of an older one which it was forked from."""
    if other.get("id") == meta.get("id") or after.get("type") == "session_meta":
        return True
    return bool(_parent(meta)) and other["id"] < meta["id"]


def _parent(meta: dict[str, Any]) -> str | None:
    return meta.get("forked_from_id") or _spawner(meta)


def _spawner(meta: dict[str, Any]) -> str | None:
    spawn = mapping(mapping(mapping(meta.get("source")).get("subagent")).get("thread_spawn"))
    return spawn.get("parent_thread_id") or meta.get("parent_thread_id")


def _run(lines: list[Any]) -> Run:
    meta: dict[str, Any] = next((line["payload"] for line in lines if line.get("type") == "session_meta"), {})
    own = _own_lines(lines, meta)
    events = [line["payload"] for line in own if line.get("type") == "event_msg"]
    thread = _Thread(meta, events)
    for line in own:
        if line.get("type") == "response_item":
            thread.add_item(line["payload"])
        elif line.get("type") == "event_msg":
            thread.add_event(line["payload"])
    usage = _usage(events)
    endings = [event["type"] for event in events if event.get("type") in ("task_complete", "turn_aborted")]
    return Run(
        id=meta.get("id") or "",
        steps=tuple(thread.transcript.steps),
        format=FORMAT,
        at=time_of(meta.get("timestamp") or lines[0].get("timestamp")),
        status=endings[-1] if endings else None,
        tool_calls=thread.transcript.calls,
        tool_errors=thread.transcript.errors,
        input_tokens=total(call["input_tokens"] for call in usage),
        output_tokens=total(call["output_tokens"] for call in usage),
        session=meta.get("id"),
        continues=meta.get("forked_from_id"),
    )


def _own_lines(lines: list[Any], meta: dict[str, Any]) -> list[Any]:
    """A fork or a child first replays its parent. Ids are UUIDv7, so its own turns sort after its id."""
    if start := meta.get("subagent_history_start_ordinal"):
        return [line for index, line in enumerate(lines) if line.get("ordinal", index) >= start]
    if not _parent(meta):
        return lines
    is_replay = False
    for index, line in enumerate(lines):
        event = line["payload"] if line.get("type") == "event_msg" else {}
        if event.get("type") in _TURN_STARTS:
            if (turn := event.get("turn_id") or "") >= meta["id"]:
                return lines[index:]
            is_replay = bool(UUID.fullmatch(turn)) and turn[14] == "7"
    return [] if is_replay else lines


def _usage(events: list[dict[str, Any]]) -> list[dict[str, int]]:
    """Of each model call. The running total restarts at times, and an event may be repeated."""
    calls, so_far = [], None
    for event in events:
        if event.get("type") == "token_count" and (info := event.get("info")) and info["total_token_usage"] != so_far:
            so_far = info["total_token_usage"]
            calls.append(info["last_token_usage"])
    return calls


class _Thread:
    """The steps of one rollout so far."""

    def __init__(self, meta: dict[str, Any], events: list[dict[str, Any]]) -> None:
        self.transcript = Transcript()
        self._agent = "subagent" if _spawner(meta) or "subagent" in mapping(meta.get("source")) else None
        completed = [mapping(event.get("item")) for event in events if event.get("type") == "item_completed"]
        reports_commands = any(item.get("type") == "CommandExecution" for item in completed)
        self._calls = Calls(self.transcript, self._agent, reports_commands=reports_commands)
        # Events repeat what a person typed, and nothing that Codex added.
        self._typed = {text_of(event.get("message")) for event in events if event.get("type") == "user_message"}
        self._typed |= {text_of(item.get("content")) for item in completed if item.get("type") == "UserMessage"}
        self._requests: list[int] = []  # the steps of those that still stand
        self._is_interrupted = False
        instructions = meta.get("base_instructions") or meta.get("instructions")
        self._note(text_of(mapping(instructions).get("text", instructions)))

    def add_item(self, item: dict[str, Any]) -> None:
        kind = item["type"]
        if kind == "message":
            parts = item["content"] if isinstance(item["content"], list) else [item["content"]]
            texts = [text_of(part) for part in parts]
            if item["role"] == "assistant":
                self.transcript.say(Step("assistant", "\n".join(texts), agent=self._agent))
            elif item["role"] == "user" and not self._agent:
                self._add_request(texts)
            else:
                self._note("\n".join(texts))
        elif kind.endswith("_call"):
            self._calls.add_call(item)
        elif kind.endswith("_output"):
            self._calls.add_output(item)
        elif "call_id" in item or holds_call("", item):
            raise unknown_call(f"the item {fields.listed([kind])}")

    def add_event(self, event: dict[str, Any]) -> None:
        kind = event.get("type")
        if kind == "item_completed":
            self._calls.add_completed(mapping(event.get("item")))
        elif kind == "turn_aborted" and event.get("reason") == "interrupted":
            self._note(INTERRUPTED)
        elif kind == "thread_rolled_back":
            kept = max(0, len(self._requests) - event["num_turns"])
            self.transcript.rewind(self._requests[kept:])
            del self._requests[kept:]

    def _add_request(self, texts: list[str]) -> None:
        added, typed = [], []
        for text in texts:
            if text.lstrip().startswith(("#", "<")) and (heading := _AFTER_CONTEXT.search(text)):
                added.append(text[: heading.start()])
                typed.append(text[heading.end() :])
            elif text.lstrip().startswith("<turn_aborted>"):
                self._note(text.lstrip())
            else:
                (added if _INJECTED.match(text) and text not in self._typed else typed).append(text)
        self._note("\n".join(added))
        if (words := "\n".join(typed)).strip():
            self._requests.append(len(self.transcript.steps))
            self.transcript.say(Step("user", words))
            self._is_interrupted = False

    def _note(self, text: str) -> None:
        """An interruption is recorded as a message, as an event, or as both."""
        step = Step("system", text, agent=self._agent)
        if not (step.is_interruption and self._is_interrupted):
            self.transcript.say(step)
        self._is_interrupted |= step.is_interruption
