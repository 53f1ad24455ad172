"""Inspect AI's JSON logs. A run is one epoch of one sample."""

from typing import Any

from msgspec.structs import replace

from hillclimb.agent.runs.run import Run, Step
from hillclimb.agent.runs.shared.tool_calls import Waiting, tool_step
from hillclimb.agent.runs.shared.values import (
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

_GRADES = {"c": 1.0, "p": 0.5, "i": 0.0, "n": 0.0, "yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


def recognises(values: list[Any]) -> bool:
    return any(map(_is_log, records(values)))


def read(path: str, values: list[Any]) -> list[Run]:
    logs = filter(_is_log, records(values))
    return [_run(log, sample) for log in logs for sample in objects(log.get("samples"))]


def _is_log(record: dict[str, Any]) -> bool:
    return "task" in mapping(record.get("eval")) and "status" in record


def _run(log: dict[str, Any], sample: dict[str, Any]) -> Run:
    spec, messages = log["eval"], objects(sample.get("messages"))
    usages = [mapping(usage) for usage in mapping(sample.get("model_usage")).values()]
    times = [sample.get("started_at"), *(event.get("timestamp") for event in objects(sample.get("events")))]
    score = _score(sample)
    return Run(
        id=sample.get("uuid") or f"{first(spec, 'eval_id', 'task_id', 'task')}-{sample['id']}-{sample.get('epoch', 1)}",
        format="inspect",
        steps=_steps(messages, mapping(sample.get("attachments"))),
        at=next(filter(None, map(time_of, [*times, spec.get("created")])), None),
        task=str(sample["id"]),
        trial=str(sample.get("epoch", 1)),
        outcome=outcome_of_score(score),
        score=score,
        status=_status(log, sample),
        tool_calls=sum(len(objects(message.get("tool_calls"))) for message in messages),
        tool_errors=sum(message["role"] == "tool" and bool(message.get("error")) for message in messages),
        input_tokens=total(map(_input_tokens, usages)),
        output_tokens=total(usage.get("output_tokens") for usage in usages),
    )


def _input_tokens(usage: dict[str, Any]) -> Any:
    """Old logs count the cache in `input_tokens` and new ones do not, but the total always has it."""
    if usage.get("total_tokens"):
        return usage["total_tokens"] - usage.get("output_tokens", 0)
    return usage.get("input_tokens")


def _status(log: dict[str, Any], sample: dict[str, Any]) -> str:
    if limit := mapping(sample.get("limit")):
        return f"{limit.get('type')} limit"
    return "error" if sample.get("error") else str(log["status"])


def _score(sample: dict[str, Any]) -> float | None:
    """That of the first scorer, which Inspect also shows as the headline."""
    scores = [*mapping(sample.get("scores")).values(), sample.get("score")]
    value = mapping(scores[0]).get("value")
    if not isinstance(value, dict):
        return _number(value)
    numbers = {name: _number(part) for name, part in value.items()}
    return next(iter(numbers.values())) if len(numbers) == 1 else lowest_verdict(numbers)


def _number(value: Any) -> float | None:
    if isinstance(value, str):
        return float(value) if value.replace(".", "", 1).isdecimal() else _GRADES.get(value.lower())
    return float(value) if isinstance(value, int | float) else None


def _steps(messages: list[dict[str, Any]], attachments: dict[str, Any]) -> tuple[Step, ...]:
    steps: list[Step] = []
    waiting = Waiting()
    for message in messages:
        text = text_of(_attached(message.get("content"), attachments))
        if message["role"] == "tool":
            index = waiting.take(message.get("tool_call_id"), ("tool", message.get("function")))
            if index is None:
                index = len(steps)
                steps.append(Step("tool", tool=message.get("function")))
            steps[index] = _answered(steps[index], text, mapping(message.get("error")))
            continue
        if text.strip():
            steps.append(Step(message["role"], text))
        for call in objects(message.get("tool_calls")):
            waiting.put(len(steps), call.get("id"), ("tool", call["function"]))
            steps.append(Step("tool", tool=call["function"], input=_attached(call.get("arguments"), attachments)))
    return tuple(steps)


def _answered(call: Step, text: str, error: dict[str, Any]) -> Step:
    text = "\n".join(filter(None, dict.fromkeys([error.get("message"), text])))
    step = tool_step(call.tool, call.input, text, error=bool(error))
    if error.get("type") == "approval":
        return replace(step, block="refused")
    return replace(step, block="denied") if error.get("type") == "permission" else step


def _attached(value: Any, attachments: dict[str, Any]) -> Any:
    """The value, with each `attachment://` reference replaced by what it stands for."""
    if isinstance(value, str) and value.startswith("attachment://"):
        return attachments.get(value.removeprefix("attachment://"), value)
    if isinstance(value, list):
        return [_attached(element, attachments) for element in value]
    if isinstance(value, dict):
        return {key: _attached(element, attachments) for key, element in value.items()}
    return value
