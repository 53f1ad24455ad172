"""The readers for span trees (OpenTelemetry, LangSmith, Langfuse), ATIF, the SWE-agents and Inspect."""

import json

import pytest

from hillclimb.agent.runs.formats import atif, inspect_ai, langfuse, langsmith, mini_swe_agent, otel, swe_agent
from hillclimb.agent.runs.run import Step
from hillclimb.agent.runs.shared.chat import Said, ToolRequest, ToolResult, items
from hillclimb.agent.runs.shared.tool_calls import tool_step

READERS = (atif, inspect_ai, langfuse, langsmith, mini_swe_agent, otel, swe_agent)
SECOND = 1_767_225_600  # 2026-01-01
ASK = {"role": "user", "content": "Weather?"}
CALL = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "sky", "arguments": '{"at": "Oslo"}'}}]}
ANSWER = {"role": "tool", "tool_call_id": "c", "content": "rain"}
REPLY = {"role": "assistant", "content": "Wet."}
STORY = (Step("user", "Weather?"), Step("tool", "rain", "sky", {"at": "Oslo"}), Step("assistant", "Wet."))


def only_run(reader, *values, path="trace.json"):
    assert [other for other in READERS if other.recognises(list(values))] == [reader]
    (run,) = reader.read(path, list(values))
    return run


def counts(run):
    return run.tool_calls, run.tool_errors, run.input_tokens, run.output_tokens


def span(number, attributes, parent=None, **fields):
    ids = {"trace_id": "ab", "span_id": str(number), "parent_span_id": parent and str(parent)}
    return ids | {"name": "span", "start_time": (SECOND + number) * 10**9, "attributes": attributes} | fields


def chat(history, reply):
    usage = {"gen_ai.usage.input_tokens": 10, "gen_ai.usage.output_tokens": 2}
    return usage | {"gen_ai.input.messages": json.dumps(history), "gen_ai.output.messages": json.dumps([reply])}


def tool(name="sky"):
    return {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name, "gen_ai.tool.call.result": "rain"}


def otlp(spans, outer="resourceSpans", inner="scopeSpans"):
    def convert(flat):
        pairs = flat["attributes"].items()
        typed = [{"key": k, "value": {"intValue" if isinstance(v, int) else "stringValue": str(v)}} for k, v in pairs]
        ids = {"traceId": "ab", "spanId": flat["span_id"], "parentSpanId": flat["parent_span_id"]}
        return ids | {"startTimeUnixNano": str(flat["start_time"]), "attributes": typed}

    return {outer: [{inner: [{"spans": [convert(flat) for flat in spans]}]}]}


def jaeger(spans):
    def convert(flat):
        return {
            "traceID": "ab",
            "spanID": flat["span_id"],
            "references": [{"refType": "CHILD_OF", "spanID": flat["parent_span_id"]}],
            "startTime": flat["start_time"] // 1000,
            "tags": [{"key": key, "value": value} for key, value in flat["attributes"].items()],
        }

    return {"data": [{"spans": [convert(flat) for flat in spans]}]}


@pytest.mark.parametrize(
    "envelope",
    [
        list,
        otlp,
        jaeger,
        lambda spans: otlp(spans, "batches", "instrumentationLibrarySpans"),
        lambda spans: [otlp([one]) for one in spans],
    ],
)
def test_otel_tells_the_story_once_in_every_envelope(envelope):
    rollup = {"gen_ai.operation.name": "invoke_agent", "gen_ai.usage.input_tokens": 20}
    spans = [span(4, chat([ASK, CALL, ANSWER], REPLY), 1), span(3, tool(), 1), span(2, chat([ASK], CALL), 1)]
    run = only_run(otel, envelope([*spans, span(1, rollup, 99)]))
    assert (run.id, run.at, run.steps, counts(run)) == ("ab", "2026-01-01T00:00:01.000000Z", STORY, (1, 0, 20, 4))


@pytest.mark.parametrize("code", [2, "STATUS_CODE_ERROR", "ERROR"])
def test_otel_failed_tool_span(code):
    run = only_run(otel, span(1, chat([ASK], CALL)), span(2, tool(), status={"code": code, "message": "no sky"}))
    assert (run.steps[1], run.tool_errors) == (Step("tool", "no sky", "sky", {"at": "Oslo"}, error=True), 1)


def test_openinference_call_without_a_span_is_a_step():
    attributes = {
        "openinference.span.kind": "LLM",
        "llm.input_messages.0.message.role": "user",
        "llm.input_messages.0.message.contents.0.message_content.text": "Weather?",
        "llm.output_messages.0.message.role": "assistant",
        "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "sky",
        "llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments": '{"at": "Oslo"}',
        "llm.token_count.prompt": 3,
        "llm.token_count.prompt_details.cache_read": 100,
    }
    observed = chat([ASK, {"role": "user", "content": "Observation: rain"}], REPLY)
    run = only_run(otel, span(1, attributes), span(2, observed))
    assert (run.format, run.steps, counts(run)) == ("otel-openinference", STORY, (0, 0, 113, 2))


def test_a_person_who_repeats_themselves_is_heard_twice():
    run = only_run(otel, span(1, chat([ASK], REPLY)), span(2, chat([ASK, REPLY, ASK], REPLY)))
    assert [step.role for step in run.steps] == ["user", "assistant", "user", "assistant"]


def test_prompts_that_the_program_wrote_are_not_a_persons():
    def asked(text):
        return chat([{"role": "user", "content": text}], REPLY)

    run = only_run(
        otel, span(1, chat([ASK], CALL)), span(2, tool()), span(3, asked("Look"), 2), span(4, asked("Check"))
    )
    assert [step for step in run.steps if step.role == "system"] == [
        Step("system", "Look", agent="sky"),
        Step("system", "Check"),
    ]


def test_spans_that_are_their_own_ancestors_do_not_hang():
    assert only_run(otel, span(1, tool("a"), 2), span(2, tool("b"), 1)).tool_calls == 2


@pytest.mark.parametrize(
    "messages",
    [
        [CALL, ANSWER],
        [
            {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "sky", "input": {"at": "Oslo"}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "rain"}]},
        ],
        [
            {"role": "model", "parts": [{"function_call": {"id": "c", "name": "sky", "args": {"at": "Oslo"}}}]},
            {"role": "user", "parts": [{"function_response": {"id": "c", "response": "rain"}}]},
        ],
        [
            {
                "lc": 1,
                "id": ["AIMessage"],
                "kwargs": {"tool_calls": [{"id": "c", "name": "sky", "args": {"at": "Oslo"}}]},
            },
            {"type": "tool", "tool_call_id": "c", "content": "rain"},
        ],
    ],
)
def test_dialects(messages):
    expected = [Said("user", "Weather?"), ToolRequest("sky", {"at": "Oslo"}, "c"), ToolResult("rain", "c")]
    assert items({"messages": [ASK, *messages]}) == expected


@pytest.mark.parametrize(
    ("text", "error", "block"),
    [
        ("SQL Error: no such table", True, None),
        ("ok\nTraceback (most recent call last):", True, None),
        ("Error: permission denied", True, "denied"),
        ("User rejected the call", True, "refused"),
        ("Errors: 0", False, None),
        ('{"error": null}', False, None),
        ("log.txt: what to do about permission denied", False, None),
    ],
)
def test_failures_in_the_text(text, error, block):
    step = tool_step("t", None, text)
    assert (step.error, step.block) == (error, block)


def test_langsmith_merges_posts_and_patches():
    posts = [
        {"id": "r", "run_type": "chain", "inputs": {"messages": [ASK]}, "start_time": "2026-01-01T00:00:00"},
        {"id": "t", "run_type": "tool", "name": "sky", "parent_run_id": "r", "inputs": {"input": "{'at': 'Oslo'}"}},
    ]
    feedback = {"correctness": {"avg": 0}, "toxicity": {"avg": 1}}
    patches = [
        {"id": "t", "parent_run_id": None, "outputs": {"output": "Error: closed"}},
        {"id": "r", "outputs": {"answer": "Wet."}, "feedback_stats": feedback},
    ]
    run = only_run(langsmith, {"post": posts, "patch": patches})
    assert run.steps == (STORY[0], Step("tool", "Error: closed", "sky", {"at": "Oslo"}, error=True), STORY[2])
    assert (run.id, run.outcome, counts(run)) == ("r", "fail", (1, 0, None, None))


def test_langsmith_export_leaves_out_the_roots_tokens():
    usage = {"trace_id": "r", "token_usage": {"prompt_tokens": 7, "completion_tokens": 1}}
    root = usage | {"run_id": "r", "run_type": "chain", "child_runs": None}
    run = only_run(langsmith, root, usage | {"run_id": "m", "run_type": "llm", "parent_run_id": "r"})
    assert counts(run) == (0, 0, 7, 1)


@pytest.mark.parametrize(("total", "input_tokens"), [(17, 15), (12, 10)])
def test_langfuse_adds_buckets_unless_they_overlap(total, input_tokens):
    usage = {"input": 10, "input_cache_read": 5, "output": 2, "total": total}
    observations = [
        {
            "id": "1",
            "type": "GENERATION",
            "input": json.dumps(json.dumps([ASK])),
            "output": CALL,
            "usageDetails": usage,
        },
        {"id": "2", "type": "SPAN", "name": "sky", "output": ANSWER},
        {"id": "3", "type": "GENERATION", "output": REPLY},
    ]
    scores = [{"name": "user-feedback", "value": 0, "comment": "Too short"}, {"name": "hallucination", "value": 1}]
    trace = {"id": "t", "observations": observations, "scores": scores}
    run = only_run(langfuse, {"trace": trace, "observations": observations})
    assert (run.steps, counts(run)) == (STORY, (0, 0, input_tokens, 2))
    assert (run.outcome, run.complaints) == ("fail", ("Too short",))


def test_langfuse_error_level():
    failed = {"id": "1", "type": "TOOL", "name": "sky", "level": "ERROR", "status_message": "closed"}
    run = only_run(langfuse, {"id": "t", "observations": [failed]})
    assert (run.steps, run.tool_errors) == ((Step("tool", "closed", "sky", error=True),), 1)


def trajectory(*steps, **fields):
    return {"schema_version": "ATIF-v1.7", "session_id": "s", "agent": {"name": "bot"}, "steps": list(steps)} | fields


def test_atif_continuation_has_the_same_id_and_no_copied_steps():
    ask = {"source": "user", "message": "Weather?"}
    act = {
        "source": "agent",
        "tool_calls": [{"tool_call_id": "c", "function_name": "sky", "arguments": {"at": "Oslo"}}],
        "observation": {"results": [{"content": "rain"}]},
    }
    reply = {"source": "agent", "message": [{"type": "text", "text": "Wet."}], "metrics": {"prompt_tokens": 4}}
    start = only_run(atif, trajectory(ask, act, final_metrics={"total_prompt_tokens": 5}))
    copied = ask | {"is_copied_context": True}
    rest = only_run(atif, trajectory(copied, reply, session_id="s-cont-1", final_metrics={"total_prompt_tokens": 9}))
    assert (start.id, start.steps + rest.steps) == (rest.id, STORY)
    assert (counts(start), counts(rest)) == ((1, None, 5, None), (0, None, 4, None))


def test_atif_result_written_before_its_call():
    observation = {"content": "closed", "result": {"success": False}}
    answer = {"source": "system", "message": "Tool result for c", "observation": observation}
    call = {"source": "agent", "tool_calls": [{"id": "c", "name": "sky"}]}
    run = only_run(atif, trajectory(answer, call, schema_version="1.4", extra={"success": True}))
    assert (run.steps, run.tool_errors, run.outcome) == ((Step("tool", "closed", "sky", error=True),), 1, None)


def test_swe_agent_skips_the_demonstration():
    rejected = "Your proposed edit has introduced new syntax error(s)."
    record = {
        "history": [{"role": "user", "content": "Like so", "is_demo": True}, ASK, REPLY],
        "trajectory": [{"thought": "Wet.", "action": "edit 1:1\n", "observation": rejected}],
        "info": {"exit_status": "submitted", "model_stats": {"tokens_sent": 9, "tokens_received": 1}},
    }
    run = only_run(swe_agent, record, path="out/a__b-1.traj")
    assert run.steps == (STORY[0], STORY[2], Step("tool", rejected, "edit", {"command": "edit 1:1"}, error=True))
    assert (run.task, run.status, run.outcome, counts(run)) == ("a__b-1", "submitted", None, (1, None, 9, 1))


def test_mini_counts_timeouts_but_not_format_errors():
    texts = [
        *("```bash\na\n```\n```bash\nb\n```", "Please always provide EXACTLY ONE action"),
        *("```bash\nsleep 99\n```", "The last command <command>sleep 99</command> timed out"),
        *("Look.\n```mswea_bash_command\nls\n```", "<returncode>0</returncode>\n<output>\nx\n</output>"),
    ]
    messages = [{"role": ("assistant", "user")[number % 2], "content": text} for number, text in enumerate(texts)]
    run = only_run(mini_swe_agent, messages)
    assert run.steps[-2:] == (Step("assistant", "Look."), Step("tool", "x", "bash", {"command": "ls"}))
    assert ([step.tool for step in run.steps if step.error], counts(run)) == (["format", "bash"], (2, 1, None, None))


def test_mini_version_two():
    messages = [
        {"role": "assistant", "extra": {"actions": [{"command": "a"}, {"command": "b"}], "timestamp": SECOND}},
        {"role": "tool", "content": "no", "extra": {"returncode": -9}},
        {"role": "exit", "content": "diff", "extra": {"exit_status": "Submitted"}},
    ]
    run = only_run(mini_swe_agent, {"trajectory_format": "mini-swe-agent-1.1", "messages": messages})
    assert [(step.input["command"], step.text, step.error) for step in run.steps] == [
        ("a", "no", True),
        ("b", "diff", False),
    ]
    assert (run.status, run.outcome, run.at) == ("Submitted", None, "2026-01-01T00:00:00.000000Z")


@pytest.mark.parametrize(
    ("value", "score", "outcome"),
    [("C", 1, "pass"), ("I", 0, "fail"), ("P", 0.5, None), (None, None, None), ({"correct": "C", "n": 7}, 1, "pass")],
)
def test_inspect_sample(value, score, outcome):
    sample = {
        "id": 7,
        "epoch": 2,
        "messages": [
            {"role": "user", "content": "attachment://h"},
            {"role": "assistant", "content": "", "tool_calls": [{"id": "c", "function": "sky", "arguments": {}}]},
            {"role": "tool", "tool_call_id": "c", "content": "", "error": {"type": "approval", "message": "No."}},
        ],
        "attachments": {"h": "Weather?"},
        "scores": {"match": {"value": value}},
        "model_usage": {"m": {"input_tokens": 1, "output_tokens": 2, "total_tokens": 12}},
    }
    run = only_run(inspect_ai, {"status": "success", "eval": {"task": "t"}, "samples": [sample]})
    assert run.steps == (STORY[0], Step("tool", "No.", "sky", {}, error=True, block="refused"))
    assert (run.task, run.trial, run.score, run.outcome, counts(run)) == ("7", "2", score, outcome, (1, 1, 10, 2))


@pytest.mark.parametrize(
    "value",
    [None, 3, [], {}, [ASK, REPLY], {"trajectory": [ASK]}, {"steps": [ASK]}, {"data": [1], "type": []}, span(1, {})],
)
def test_other_files_are_not_claimed(value):
    assert not any(reader.recognises([value]) for reader in READERS)
