"""hillclimb's own format: a Run as JSON. Only the steps are required, so that it is easy to write by hand."""

from difflib import get_close_matches
from typing import Any

import msgspec
from msgspec.structs import replace

from hillclimb.agent.runs.formats import claude_session, gemini
from hillclimb.agent.runs.run import Run, Step
from hillclimb.agent.runs.shared.values import outcome_of_reward, text_of, unwrapped, word
from hillclimb.errors import suggest
from hillclimb.traces import fields
from hillclimb.traces.dates import Dates
from hillclimb.traces.fields import FieldError

_VERSION = 1
# Only `import` writes these. In a trace from elsewhere, fields of these names are the writer's own.
_FROM_SESSIONS = ("uid", "at", "tokens")
_STEP_FIELDS = tuple(name for name in Step.__struct_fields__ if name not in _FROM_SESSIONS)
_RUN_FIELDS = tuple(name for name in Run.__struct_fields__ if name != "continues")
_FIX = "See the format in docs/traces.md."


def recognises(values: list[Any]) -> bool:
    return any(
        isinstance(record, dict) and ("hillclimb" in record or _is_unmarked(record)) for record in unwrapped(values)
    )


def _is_unmarked(record: dict[str, Any]) -> bool:
    steps = record.get("steps")
    if "schema_version" in record or not isinstance(steps, list):
        return False
    return any(isinstance(step, dict) and ("role" in step or "tool" in step) for step in steps)


def read(path: str, values: list[Any]) -> list[Run]:
    return [_run(record) for record in unwrapped(values)]


def dump(run: Run) -> bytes:
    """One step a line, so that a diff shows how a run has grown."""
    head = {"hillclimb": _VERSION, **msgspec.to_builtins(replace(run, steps=(), path=""))}
    head["tool_errors"] = run.tool_errors  # null is not the same as leaving it to be counted
    head["tool_calls"] = run.tool_calls
    del head["steps"]
    steps = b",\n".join(map(msgspec.json.encode, run.steps))
    return msgspec.json.encode(head).removesuffix(b"}") + b',"steps":[\n' + steps + b"\n]}\n"


def _run(record: dict[str, Any]) -> Run:
    if fields.name(record, "hillclimb") not in (None, str(_VERSION)):
        problem = f"`hillclimb` is {fields.describe(record['hillclimb'])}, a format that this version cannot read"
        raise FieldError(problem, f"Upgrade hillclimb, or write {_VERSION} if you made the file.")
    given = _given(record, _RUN_FIELDS, "the run")
    if not ("session" in given and isinstance(given.get("continues"), str)):
        given.pop("continues", None)
    if not isinstance(given.get("steps"), list):
        raise FieldError("the run has no list of `steps`", _FIX)
    known = Step.__struct_fields__ if given.get("format") in (claude_session.FORMAT, gemini.FORMAT) else _STEP_FIELDS
    steps = tuple(_step(step, f"step {number}", known) for number, step in enumerate(given["steps"], 1))
    names = ("task", "trial", "session", "judged_by")
    given |= {key: (fields.name(record, key) or "").strip() or None for key in names}
    given |= {"id": (fields.name(record, "id") or "").strip(), "at": fields.moment(record, "at", Dates()), "steps": ()}
    given["outcome"] = word(given.get("outcome"))
    if given["outcome"] not in (None, "pass", "fail"):
        raise FieldError(
            f"`outcome` is {fields.describe(record['outcome'])}", 'Write "pass" or "fail", or leave it out.'
        )
    given.setdefault("tool_calls", sum(step.role == "tool" for step in steps))
    if "tool_errors" not in record:
        given["tool_errors"] = sum(step.error for step in steps)
    try:
        run = msgspec.convert(given, Run, strict=False)
    except msgspec.ValidationError as error:
        raise FieldError(str(error), _FIX) from None
    return replace(run, steps=steps, outcome=run.outcome or outcome_of_reward(run.score))


def _step(record: Any, name: str, known: tuple[str, ...]) -> Step:
    if not isinstance(record, dict):
        raise FieldError(f"{name} is {fields.describe(record)}, not an object", _FIX)
    given = _given(record, known, name)
    given["role"] = word(given.get("role")) or ("tool" if "tool" in given else None)
    given["block"] = word(given.get("block"))
    given["text"] = text_of(given.get("text", given.get("content", given.get("output"))))
    if given["role"] is None or (given["role"] == "tool") != ("tool" in given):
        raise FieldError(f"{name} is neither a message nor a call", "Give it a `role`, or else the name of its `tool`.")
    try:
        return msgspec.convert({key: given[key] for key in known if key in given}, Step, strict=False)
    except msgspec.ValidationError as error:
        raise FieldError(f"{name}: {error}", _FIX) from None


def _given(record: dict[str, Any], known: tuple[str, ...], name: str) -> dict[str, Any]:
    """The fields that have a value. One of the writer's own is ignored, but a misspelt one would lose data."""
    for key in record.keys() - {*known, "hillclimb", "continues"}:
        near = get_close_matches(key.strip().lower(), known, n=1, cutoff=0.8)
        # Traces from before there was a `judged_by` may have a field of their own that looks like it.
        if near and near[0] not in record and near[0] != "judged_by":
            raise FieldError(f"{name} has the field {fields.listed([key])}", suggest(near[0], known))
    return {key: value for key, value in record.items() if value is not None and (value != "" or key == "input")}
