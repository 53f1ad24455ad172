"""Langfuse traces, as downloaded from its pages (camelCase) or dumped by its SDK (snake_case)."""

from collections import defaultdict
from typing import Any

from msgspec.structs import replace

from hillclimb.agent.runs.run import Run
from hillclimb.agent.runs.shared.chat import tool_result
from hillclimb.agent.runs.shared.spans import Kind, Span, run_of
from hillclimb.agent.runs.shared.values import (
    count,
    decoded,
    first,
    judges_the_work,
    lowest_verdict,
    mapping,
    objects,
    outcome_of_score,
    records,
    time_of,
    total,
)

_KINDS: dict[str, Kind] = {"GENERATION": "model", "TOOL": "tool", "AGENT": "agent"}
_TYPES = (*_KINDS, "SPAN", "CHAIN", "EVENT", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL")


def recognises(values: list[Any]) -> bool:
    return bool(_traces(values))


def read(path: str, values: list[Any]) -> list[Run]:
    return [_run(trace, observations) for trace, observations in _traces(values)]


def _traces(values: list[Any]) -> list[tuple[dict[str, Any], list[dict[str, Any]]]]:
    traces = []
    loose: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)  # an export of observations alone
    for page in records(values):
        for record in objects(page.get("data")) or [page]:
            trace = mapping(record.get("trace")) or record
            observations = objects(record.get("observations") or trace.get("observations"))
            if any(observation.get("type") in _TYPES for observation in observations):
                traces.append((trace, observations))
            elif record.get("type") in _TYPES and "id" in record and (id := first(record, "traceId", "trace_id")):
                loose[str(id)].append(record)
    return traces + [({"id": id}, observations) for id, observations in loose.items()]


def _run(trace: dict[str, Any], observations: list[dict[str, Any]]) -> Run:
    id = str(trace.get("id") or "")
    whole = Span(  # the trace has an input and output of its own
        id="", parent=None, kind="other", name="", start=None, input=trace.get("input"), output=trace.get("output")
    )
    spans = [whole, *map(_span, observations)]
    run = run_of("langfuse", id, spans)
    if untyped := {span.id for span in spans if span.kind == "other" and tool_result(span.output).id}:
        # Older traces run a tool as a plain span. It is a step, but the counts follow the format's own types.
        retyped = (replace(span, kind="tool") if span.id in untyped else span for span in spans)
        run = replace(run, steps=run_of("langfuse", id, retyped).steps)
    scores = [score for score in objects(trace.get("scores")) if not first(score, "observationId", "observation_id")]
    score = lowest_verdict({str(score.get("name")): score.get("value") for score in scores})
    task = mapping(decoded(trace.get("metadata"))).get("task_id")
    return replace(
        run,
        at=run.at or time_of(trace.get("timestamp")),
        task=None if task is None else str(task),
        score=score,
        outcome=outcome_of_score(score),
        complaints=tuple(str(score["comment"]) for score in scores if _is_complaint(score)),
    )


def _is_complaint(score: dict[str, Any]) -> bool:
    by_a_person = score.get("source") == "ANNOTATION" or "user" in str(score.get("name"))
    return by_a_person and judges_the_work(score.get("name")) and score.get("value") == 0 and bool(score.get("comment"))


def _span(observation: dict[str, Any]) -> Span:
    kind = _KINDS.get(observation.get("type", ""), "other")
    input_tokens, output_tokens = _tokens(observation) if kind == "model" else (None, None)
    message = str(first(observation, "statusMessage", "status_message") or "")
    return Span(
        id=str(observation["id"]),
        parent=first(observation, "parentObservationId", "parent_observation_id"),
        kind=kind,
        name=str(observation.get("name") or ""),
        start=time_of(first(observation, "startTime", "start_time")),
        input=observation.get("input"),
        output=observation.get("output"),
        error=message if observation.get("level") == "ERROR" else None,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
    )


def _tokens(observation: dict[str, Any]) -> tuple[int | None, int | None]:
    usage = mapping(first(observation, "usageDetails", "usage_details"))
    if not usage:  # the older field, where zero stands for unknown
        older = mapping(observation.get("usage"))
        return count(older.get("input")) or None, count(older.get("output")) or None
    inputs = total(tokens for bucket, tokens in usage.items() if "input" in bucket)
    outputs = total(tokens for bucket, tokens in usage.items() if "output" in bucket)
    main = count(usage.get("input")), count(usage.get("output"))
    # Buckets should not overlap. They do if these two alone make the total.
    return main if usage.get("total") and total(main) == usage["total"] else (inputs, outputs)
