"""LangSmith runs, as they are sent to it or exported. What it calls a run is a span; ours is a whole tree."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from hillclimb.agent.runs.run import Run
from hillclimb.agent.runs.shared.spans import Kind, Span, run_of
from hillclimb.agent.runs.shared.values import (
    count,
    first,
    lowest_verdict,
    mapping,
    objects,
    outcome_of_score,
    records,
    time_of,
    word,
)

_KINDS: dict[str, Kind] = {"llm": "model", "tool": "tool"}


def recognises(values: list[Any]) -> bool:
    return any("run_type" in record for record in _records(values))


def read(path: str, values: list[Any]) -> list[Run]:
    merged: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for record in _records(values):  # a post, then a patch
        merged[str(first(record, "id", "run_id"))] |= {k: v for k, v in record.items() if v not in (None, {})}
    traces: defaultdict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    roots: dict[str, str] = {}
    for id, record in merged.items():
        traces[_root(id, merged, roots)][id] = record
    return [_run(root, trace) for root, trace in traces.items()]


def _records(values: list[Any]) -> Iterator[dict[str, Any]]:
    for record in records(values):
        if first(record, "id", "run_id"):
            yield record
            children = objects(record.get("child_runs"))
            yield from _records([child | {"parent_run_id": first(record, "id", "run_id")} for child in children])
        else:
            yield from _records([record.get(name) for name in ("post", "patch", "runs")])


def _root(id: str, merged: dict[str, dict[str, Any]], roots: dict[str, str]) -> str:
    """The id of the trace, which not every record states. `roots` remembers the answers."""
    climbed: set[str] = set()
    while id not in roots and id not in climbed and id in merged:
        climbed.add(id)
        id = str(merged[id].get("trace_id") or _parent(merged[id]) or id)
    root = roots.get(id, id)
    roots.update(dict.fromkeys(climbed, root))
    return root


def _parent(record: dict[str, Any]) -> str | None:
    """Newer exports list every ancestor, from the root down."""
    parent = record.get("parent_run_id") or (record.get("parent_run_ids") or [None])[-1]
    return str(parent) if parent else None


def _run(id: str, trace: dict[str, dict[str, Any]]) -> Run:
    root = trace.get(id, {})
    metadata = mapping(mapping(root.get("extra")).get("metadata") or first(root, "custom_metadata", "metadata"))
    task = metadata.get("task_id", root.get("reference_example_id"))
    score = lowest_verdict(
        {name: mapping(stats).get("avg") for name, stats in mapping(root.get("feedback_stats")).items()}
    )
    run = run_of("langsmith", id, (_span(*entry) for entry in trace.items()))
    return replace(
        run,
        task=None if task is None else str(task),
        score=score,
        outcome=outcome_of_score(score),
        status=word(root.get("status")) or run.status,
    )


def _span(id: str, record: dict[str, Any]) -> Span:
    kind = _KINDS.get(word(record.get("run_type")), "other")
    outputs = record.get("outputs")
    usage = _usage(record) if kind == "model" else {}
    return Span(
        id=id,
        parent=_parent(record),
        kind=kind,
        name=str(record.get("name", "")),
        start=time_of(record.get("start_time")),
        input=record.get("inputs"),
        output=outputs["output"] if mapping(outputs).keys() == {"output"} and outputs else outputs,
        error=str(record["error"]) if record.get("error") else "" if word(record.get("status")) == "error" else None,
        input_tokens=count(first(usage, "input_tokens", "prompt_tokens")),
        output_tokens=count(first(usage, "output_tokens", "completion_tokens")),
    )


def _usage(record: dict[str, Any]) -> dict[str, Any]:
    """The first of the places that each repeat one model call's usage."""
    outputs = mapping(record.get("outputs"))
    messages = [mapping(generation.get("message")) for generation in records(outputs.get("generations") or [])]
    places = (
        outputs.get("usage_metadata"),
        *(mapping(message.get("kwargs", message)).get("usage_metadata") for message in messages),
        mapping(mapping(record.get("extra")).get("metadata")).get("usage_metadata"),
        mapping(record.get("metadata")).get("usage_metadata"),
        mapping(outputs.get("llm_output")).get("token_usage"),
        outputs.get("usage"),
        record.get("token_usage"),
    )
    return mapping(next(filter(None, places), record))
