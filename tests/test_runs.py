"""Reading: made-up traces in each format, and what makes two of them one run."""

import contextlib
import copy
import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hillclimb.agent.runs import Call, Step, read
from hillclimb.agent.runs.formats import FORMATS, native
from hillclimb.errors import InputError


def said(kind, content, usage=None, id=None, **line):
    return {"type": kind, "sessionId": "s1", "message": {"id": id, "content": content, "usage": usage}, **line}


def use(id, name="Bash", **input):
    return {"type": "tool_use", "id": id, "name": name, "input": input}


def result(id, text, error=False):
    return {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": error}


def usage(input, output):
    return {"input_tokens": input, "cache_read_input_tokens": 100, "output_tokens": output}


def item(type, **payload):
    return {"type": "response_item", "payload": {"type": type, **payload}}


def tokens(total, last):
    info = {"total_token_usage": {"input_tokens": total}, "last_token_usage": usage(last, 1)}
    return {"type": "event_msg", "payload": {"type": "token_count", "info": info}}


def calls(*names):
    return {"role": "assistant", "tool_calls": [{"id": "0", "function": {"name": n, "arguments": "{}"}} for n in names]}


SESSION = [
    {"type": "summary", "summary": "Fix"},
    said("user", "Skill text", isMeta=True, timestamp="2026-01-02T03:04:05Z"),
    said("user", "Fix it.<system-reminder>Be brief.</system-reminder>"),
    said("assistant", [{"type": "text", "text": "On it."}], usage(1, 2), "m1"),
    said("assistant", [use("a", "Task", prompt="Look"), use("b"), use("c"), use("d")], usage(1, 9), "m1"),
    said("user", [result("b", "PreToolUse:Bash hook error: no", True), result("a", "Found")]),
    said("user", [result("c", "Permission to use Bash has been denied.", True)]),
    said("user", [result("d", "The user doesn't want to proceed. To tell you how, the user said:\nUse make.", True)]),
]
SUBAGENT = [
    said("user", "Look", isSidechain=True, agentId="x"),
    said("assistant", [use("e", "Grep")], usage(5, 3), "m2", isSidechain=True, agentId="x"),
]
STREAM = [
    {"type": "system", "subtype": "init", "session_id": "s2"},
    {"type": "assistant", "message": {"id": "m", "content": [use("a")], "usage": usage(1, 1)}},
    {"type": "result", "subtype": "success", "is_error": True, "usage": usage(2, 30)}
    | {"permission_denials": [{"tool_name": "Bash", "tool_use_id": "a"}]},
]
CODEX = [
    {"type": "session_meta", "payload": {"id": "05"}},
    item("message", role="user", content=[{"text": "<environment_context>"}, {"text": "Build."}]),
    *(item("function_call", name="shell", arguments='{"cmd": "make"}', call_id=id) for id in "abc"),
    item("function_call_output", call_id="a", output="Process exited with code -1\nOutput:\n"),
    item("function_call_output", call_id="b", output="Wall time: 1\nOutput:\nProcess exited with code 1"),
    item("function_call_output", call_id="c", output="failed in sandbox: Operation not permitted"),
    *(tokens(10, 10), tokens(10, 10), tokens(4, 4)),
]
MESSAGES = [
    {"role": "user", "content": "Cancel it."},
    calls("unanswered"),
    calls("find", "cancel"),
    {"role": "tool", "tool_call_id": "0", "content": "Errors: none"},
    {"role": "tool", "tool_call_id": "0", "content": "Error: too late"},
]
ANSWER = {"task": {"instruction": "Hidden", "actions": [{"name": "find", "kwargs": {"id": 1}}]}}
WRAPPED = {"task_id": 7, "reward": 0.0, "info": ANSWER, "traj": MESSAGES}
OURS = {"hillclimb": 1, "steps": [{"role": "user", "text": "Go."}, {"tool": "ls", "input": {"a": 1}, "error": True}]}

SPAN = {
    "traceId": "ab",
    "spanId": "cd",
    "name": "ls",
    "startTimeUnixNano": "1767225600000000000",
    "status": {"code": 2},
}
SPAN["attributes"] = [{"key": "gen_ai.operation.name", "value": {"stringValue": "execute_tool"}}]
TURN = {"source": "agent", "message": "Go.", "tool_calls": [{"function_name": "ls", "arguments": {}}]}
SAMPLE = {"id": 1, "epoch": 1, "messages": MESSAGES[:1], "scores": {"match": {"value": "C"}}}
SHELL = [
    {"role": "assistant", "content": "```bash\nls\n```"},
    {"role": "user", "content": "<returncode>1</returncode>"},
]
EVERY_FORMAT = [
    SESSION + SUBAGENT,
    STREAM,
    CODEX,
    [{"sessionId": "g", "projectHash": "p"}, {"id": "1", "type": "gemini", "toolCalls": [{"id": "a", "name": "ls"}]}],
    [{"role": "assistant", "message": {"content": [use(None)]}}, {"type": "turn_ended", "status": "success"}],
    MESSAGES,
    [WRAPPED],
    [OURS],
    [{"resourceSpans": [{"scopeSpans": [{"spans": [SPAN]}]}]}],
    [{"id": "a", "trace_id": "a", "dotted_order": "1", "run_type": "tool", "name": "ls", "inputs": {}, "error": "No"}],
    [{"id": "t", "observations": [{"id": "o", "traceId": "t", "type": "TOOL", "name": "ls", "input": "{}"}]}],
    [{"schema_version": "ATIF-v1.7", "session_id": "s", "agent": {"name": "a"}, "steps": [TURN]}],
    [
        {
            "trajectory": [{"action": "ls", "observation": "a"}],
            "history": [],
            "info": {"model_stats": {"tokens_sent": 1}},
        }
    ],
    [{"trajectory_format": "mini-swe-agent-1", "info": {}, "messages": SHELL}],
    [{"version": 2, "status": "success", "eval": {"task": "t"}, "plan": {}, "stats": {}, "samples": [SAMPLE]}],
]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def runs_in(*files):
    return read((f"{number}.json", lines(records)) for number, records in enumerate(files))


def counts(run):
    return run.tool_calls, run.tool_errors, run.input_tokens, run.output_tokens


def test_a_session_counts_a_reply_once_and_knows_who_spoke():
    (run,) = runs_in(SESSION)
    assert (run.id, run.at, counts(run)) == ("s1", "2026-01-02T03:04:05.000000Z", (4, 3, 101, 9))
    assert [step.text for step in run.steps if step.role == "user"] == ["Fix it.", "Use make."]
    assert [step.block for step in run.steps if step.tool] == [None, "hook", "denied", "refused"]


def test_a_subagent_joins_its_parent_and_copies_count_once():
    (run,) = runs_in(SUBAGENT, SESSION[:5], SESSION, SUBAGENT, SESSION)
    assert counts(run) == (5, 3, 206, 12)
    assert [(step.role, step.tool, step.agent) for step in run.steps[3:6]] == [
        ("tool", "Task", None),
        ("system", None, "x"),
        ("tool", "Grep", "x"),
    ]


@pytest.mark.parametrize("records", [STREAM, [STREAM]])
def test_a_stream_goes_by_its_result(records):
    (run,) = runs_in(records)
    assert (run.outcome, run.status, counts(run), run.steps[0].block) == (
        "fail",
        "api_error",
        (1, 0, 102, 30),
        "denied",
    )


def test_codex_errors_and_a_total_that_restarts():
    (run,) = runs_in(CODEX)
    assert counts(run) == (3, 2, 14, 2)
    assert run.steps[1] == Step("user", "Build.")
    assert [(step.error, step.block) for step in run.steps[2:]] == [(True, None), (False, None), (True, "denied")]


def test_a_codex_fork_leaves_out_what_it_replays():
    meta = {"type": "session_meta", "payload": {"id": "07", "forked_from_id": "05"}}
    turn = {"type": "event_msg", "payload": {"type": "task_started", "turn_id": "08"}}
    (run,) = runs_in([meta, *CODEX, turn, tokens(9, 5)])
    assert (run.id, counts(run)) == ("07", (0, 0, 5, 1))


def test_codex_rollouts_joined_with_cat_stay_apart():
    later = [{"type": "session_meta", "payload": {"id": "06"}}, *CODEX[1:3]]
    assert [(run.id, run.tool_calls) for run in runs_in([*CODEX, *later])] == [("05", 3), ("06", 1)]
    assert [run.tool_calls for run in runs_in([*CODEX, *CODEX[:3]])] == [4]  # resumed


def test_arrays_of_mini_swe_agent_messages_joined_with_cat_stay_apart():
    assert [run.tool_calls for run in runs_in([SHELL, SHELL * 2])] == [1, 2]


@pytest.mark.parametrize("spell", [float, str])
def test_token_counts_may_be_spelt_otherwise(spell):
    (run,) = runs_in([said("assistant", "Done.", {"input_tokens": spell(3), "output_tokens": spell(2)})])
    assert counts(run) == (0, 0, 3, 2)


@pytest.mark.parametrize(("stated", "outcome"), [("Fail", "fail"), ("escalated", None)])
def test_a_wrapper_may_state_its_outcome(stated, outcome):
    (run,) = runs_in([{"outcome": stated, "messages": [{"role": "User ", "content": "Hi"}]}])
    assert (run.outcome, run.steps) == (outcome, (Step("user", "Hi"),))


def test_data_that_a_tool_returns_is_kept_whole():
    rows = [{"id": 1, "text": "a"}]
    (run,) = runs_in([calls("find"), {"role": "tool", "tool_call_id": "0", "content": rows}])
    assert json.loads(run.steps[0].text) == rows


def test_half_an_emoji_in_encoded_arguments_does_not_spoil_the_run():
    (run,) = runs_in([{"id": "a", "run_type": "tool", "name": "say", "inputs": {"input": '{"text": "\\ud83d"}'}}])
    assert run.steps[0].input == {"text": "\ufffd"}


def test_wrapped_messages_keep_only_the_right_actions():
    (run,) = runs_in([WRAPPED])
    assert (run.task, run.outcome, counts(run)) == ("7", "fail", (3, 1, None, None))
    assert [(step.text, step.error) for step in run.steps[1:]] == [
        ("", False),
        ("Errors: none", False),
        ("Error: too late", True),
    ]
    assert run.expected == (Call("find", {"id": 1}),)
    assert "Hidden" not in repr(run)


def test_anthropic_messages():
    messages = [{"role": "assistant", "content": [use("a")]}, {"role": "user", "content": [result("a", "No", True)]}]
    (run,) = runs_in([{"system": "Help.", "messages": messages}])
    assert run.steps == (Step("system", "Help."), Step("tool", "No", tool="Bash", input={}, error=True))


def test_runs_without_ids():
    (alone,) = runs_in([MESSAGES])
    assert alone.id.startswith("run-")
    assert [run.id for run in runs_in([MESSAGES[:3]], MESSAGES, [MESSAGES])] == [alone.id]
    assert len({run.id for run in runs_in([WRAPPED, WRAPPED], [[WRAPPED, WRAPPED]])}) == 2


def test_unrelated_runs_with_one_id_stay_apart():
    first, second = ({"id": 1, "steps": [{"role": "user", "text": text}]} for text in "ab")
    assert len({run.id for run in runs_in([first], [second], [first])}) == 2


def test_a_continuation_joins_its_run_and_another_trial_does_not():
    def part(*texts):
        steps = [{"source": "agent", "message": text, "metrics": {"prompt_tokens": 1}} for text in texts]
        return [{"schema_version": "ATIF-v1.7", "session_id": "s", "agent": {}, "steps": steps}]

    (run,) = runs_in(part("a", "b"), part("c"), part("c"))
    assert ([step.text for step in run.steps], run.input_tokens) == (["a", "b", "c"], 3)
    assert len(runs_in(part("a", "b", "c"), part("a", "b", "d"))) == 2


def test_our_format_derives_its_counts_and_round_trips():
    assert counts(*runs_in([OURS])) == (1, 1, None, None)
    for records in (SESSION, STREAM, CODEX, [WRAPPED], [OURS | {"tool_errors": None}]):
        (run,) = runs_in(records)
        assert read([(run.path, native.dump(run))]) == [run]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"items": []}, "The formats are: hillclimb, Claude Code session"),
        (OURS | {"hillclimb": 2}, "Upgrade"),
        (OURS | {"outcome": "fail."}, 'Write "pass" or "fail"'),
        (OURS | {"outcom": "fail"}, "Did you mean `outcome`"),
        (OURS | {"steps": [{"text": "Who?"}]}, "step 1 is neither"),
        ({"type": "user", "sessionId": "s", "uuid": "u"}, "Claude Code session format.*'message' is missing"),
    ],
)
def test_bad_input_is_named(value, message):
    with pytest.raises(InputError, match=f"0.json: .*{message}"):
        runs_in([value])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (lines(SESSION + CODEX), "a: this mixes two formats, Claude Code session and Codex rollout"),
        (lines(STREAM + SESSION), "a: this mixes two formats"),
        (lines([*SESSION[:3], {"type": "user", "sessionId": "s1"}]), "a:4: .*'message' is missing"),
        (lines([OURS, OURS | {"outcome": "good"}]), "a:2: `outcome`"),
        (gzip.compress(lines(SESSION), mtime=0), "a: the file is compressed"),
    ],
    ids=["mixed", "mixed Claude Code", "line of a session", "line of ours", "compressed"],
)
def test_a_bad_file_is_named_with_its_line(data, message):
    with pytest.raises(InputError, match=message):
        read([("a", data)])


def test_each_format_is_recognised():
    assert len({run.format for records in EVERY_FORMAT for run in runs_in(records)}) == len(FORMATS)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(st.sampled_from(EVERY_FORMAT), st.data())
def test_a_damaged_trace_is_read_or_refused(records, data):
    damaged = copy.deepcopy(records)
    spots = list(places(damaged))
    parent, key = spots[data.draw(st.integers(0, len(spots) - 1))]
    parent[key] = data.draw(st.sampled_from([None, True, -1, 1e308, 10**30, "", "x", [], [[1]], {}, {"type": []}, ...]))
    if parent[key] is ...:
        del parent[key]
    with contextlib.suppress(InputError):
        for run in runs_in(damaged, records):
            assert run.id
            native.dump(run)
