"""Coding agents' sessions, made up in the shapes that each tool writes, and read through the command line."""

import json
import subprocess
from itertools import permutations

import pytest

from hillclimb.agent.findings import find
from hillclimb.agent.runs import read
from tests.support import CHECKOUT, Project

A, B = (f"{digit * 8}-0000-4000-8000-000000000000" for digit in "ab")
STOP = "[Request interrupted by user]"
REFUSAL = "The user doesn't want to proceed with this tool use."
CONFIG = "version: 1\nloops:\n  agent:\n    traces: traces/**\n    harness: [prompt.md]\n"


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def runs_in(*files):
    return read((f"{number}.jsonl", jsonl(records).encode()) for number, records in enumerate(files))


def summaries(*files):
    return [it.summary for it in find(runs_in(*files), harness={}, harness_hash=None, checks={}, checks_place="")]


def said(run):
    return [step.text for step in run.steps if step.role == "user"]


def counts(run):
    return run.tool_calls, run.tool_errors, run.input_tokens


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return Project(tmp_path)


def user(content, **line):
    return {"type": "user", "message": {"content": content}, **line}


def agent(content="Done."):
    return {"type": "assistant", "message": {"content": content, "usage": {"input_tokens": 10, "output_tokens": 1}}}


def call(id, text="ok", error=False, name="Bash", **input):
    result = {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": error}
    return [agent([{"type": "tool_use", "id": id, "name": name, "input": input}]), user([result])]


def queue(operation, content=None):
    return {"type": "queue-operation", "operation": operation, "content": content}


def session(*lines, id=A, start=0):
    """Each line follows the one before, unless it names its parent."""
    linked, parent = [], None
    for number, line in enumerate(lines, start):
        links = {"sessionId": id, "timestamp": f"2026-06-01T10:{number:02}:00Z"}
        if line["type"] != "queue-operation":
            links |= {"uuid": f"u{number}", "parentUuid": parent}
            parent = f"u{number}"
        linked.append(links | line)
    return linked


def under(id, lines, **marks):
    return [line | {"sessionId": id} | marks for line in lines]


WORK = session(user("One."), *call("a", "No rule", True), agent(), user("Two."), *call("b"), user("Three."), agent())


def test_copies_and_slices_make_one_session_in_any_order():
    (whole,) = runs_in(WORK)
    for files in permutations([WORK[:2], WORK[2:6], WORK[4:7], WORK[7:]]):
        (run,) = runs_in(*files)
        assert [(it.tool, it.text) for it in run.steps] == [(it.tool, it.text) for it in whole.steps]
        assert (counts(run), run.at) == ((2, 1, 40), whole.at)


def test_slices_imported_one_by_one_make_one_session(make):
    project = make({".github/hillclimb.yml": CONFIG, "prompt.md": "Be brief.\n"})
    for lines in (WORK[7:], WORK[:4], WORK[4:7], WORK[:4]):
        project.write({"session.jsonl": jsonl(lines)})
        project.run("import", "session.jsonl")
    steps = project.lines("runs", "--json", "--run", "aaaa")
    assert [step["text"] for step in steps if step["role"] == "user"] == ["One.", "Two.", "Three."]
    assert [run["input_tokens"] for run in project.lines("runs", "--json")] == [40]


@pytest.mark.parametrize("marks", [{}, {"forkedFrom": {"sessionId": B}}])
def test_copied_history_stays_with_the_older_session(marks):
    fork = under(A, WORK[:4], **marks) + session(user("You broke it.", parentUuid="u3"), agent(), start=30)
    for files in permutations([under(B, WORK), fork]):
        runs = {run.id: run for run in runs_in(*files)}
        assert (counts(runs[B]), counts(runs[A]), runs[A].continues) == ((2, 1, 40), (0, 0, 10), B)
    assert any("corrected" in summary for summary in summaries(under(B, WORK), fork))
    assert counts(runs_in(fork)[0]) == (1, 1, 30)  # the only record of that history


def test_a_fork_imported_apart_from_its_parent_counts_once(make):
    project = make({".github/hillclimb.yml": CONFIG, "prompt.md": "Be brief.\n"})
    for lines in (under(B, WORK), WORK[:4]):
        project.write({"session.jsonl": jsonl(lines)})
        project.run("import", "session.jsonl")
    assert {run["id"]: run["tool_calls"] for run in project.lines("runs", "--json")} == {A: 1, B: 1}


def test_sessions_that_only_say_the_same_are_two():
    again = session(user("One."), *call("a", "No rule", True), id=B, start=20)
    assert [run.tool_calls for run in runs_in(WORK[:3], again)] == [1, 1]


def test_an_aside_adds_only_its_own_steps():
    aside = under(A, WORK[:4] + session(user("Why?"), agent("So."), start=40), isSidechain=True, agentId="aside")
    (run,) = runs_in(aside, WORK)
    assert (counts(run), [step.text for step in run.steps if step.agent]) == ((2, 1, 50), ["Why?", "So."])


def test_a_subagent_follows_its_call():
    parent = session(user("Go."), *call("a", name="Task", prompt="Look."), agent())
    child = under(A, session(user("Look."), *call("b"), start=20), isSidechain=True, agentId="x")
    (run,) = runs_in(child[:2], parent, child)
    assert [step.agent for step in run.steps] == [None, None, "x", "x", None]


def test_a_rewound_request_no_longer_stands_but_its_work_happened():
    lines = [*WORK, *session(user("Four.", parentUuid="u3"), agent(), start=20)]
    (run,) = runs_in(WORK, lines)
    assert (said(run), run.tool_calls) == (["One.", "Four."], 2)


@pytest.mark.parametrize(
    "line",
    [
        {"type": "system", "subtype": "compact_boundary", "parentUuid": None},
        user("Implement the following plan:\n\nA plan.", parentUuid=None),
    ],
)
def test_a_fresh_context_is_no_rewind(line):
    assert said(runs_in(session(user("One."), agent(), line, user("Two."), agent()))[0])[0] == "One."


TYPED = {"type": "attachment", "attachment": {"commandMode": "prompt", "prompt": "Wait."}}


@pytest.mark.parametrize(
    ("lines", "times"),
    [
        ([queue("enqueue", "Wait."), queue("remove")], 1),
        ([queue("enqueue", "Wait."), queue("remove", "Wait."), TYPED], 1),
        ([queue("enqueue", "Wait."), queue("dequeue"), user("Wait.")], 1),
        ([queue("enqueue", "Wait."), queue("popAll", "Wait."), queue("remove")], 0),
        ([queue("enqueue", "<task-notification>Over.</task-notification>"), queue("remove")], 0),
    ],
)
def test_a_message_typed_mid_turn_is_there_once(lines, times):
    assert said(runs_in(session(user("Go."), *call("a"), *lines, agent()))[0]) == ["Go.", *["Wait."] * times]


@pytest.mark.parametrize(
    "content",
    [
        "<ide_opened_file>a.py</ide_opened_file>\nNo, don't touch that.",
        [
            {"type": "text", "text": "<ide_selection>x</ide_selection>"},
            {"type": "text", "text": "No, don't touch that."},
        ],
        [{"type": "image"}, {"type": "text", "text": "No, don't touch that."}],
    ],
)
def test_a_correction_after_editor_context(content):
    (summary,) = summaries(session(user("Go."), agent(), user(content)))
    assert summary == 'In 1 run, a person corrected the agent: "No, don\'t touch that".'


def test_interruptions_count_once_and_not_in_subagents():
    lines = session(user("Go."), agent(), user(STOP), user("On."), *call("a", REFUSAL, True), user(STOP))
    child = under(A, session(agent(), user(STOP), start=20), isSidechain=True, agentId="x")
    assert "In 1 run, a person interrupted the agent (2 times)." in summaries(lines, lines[:3], child)


def test_a_cancelled_sibling_is_no_error():
    cancelled = "<tool_use_error>Sibling tool call errored</tool_use_error>"
    lines = session(user("Go."), *call("a", cancelled, True, name="Read"), *call("b", cancelled, True, name="Read"))
    assert (runs_in(lines)[0].tool_errors, summaries(lines)) == (0, [])


def test_a_plan_that_opens_the_next_session_was_approved():
    planning = [user("Plan."), *call("a", REFUSAL, True, name="ExitPlanMode", plan="# Move the menu"), user(STOP)]
    request = user("Implement the following plan:\n\n# Move the menu")
    assert summaries(session(*planning), session(request, agent(), id=B, start=20)) == []
    assert summaries(session(*planning, request, agent())) == []
    other = session(user("Implement the following plan:\n\n# Another"), agent(), id=B, start=20)
    assert "In 1 run, a person refused `ExitPlanMode`." in summaries(session(*planning), other)


@pytest.mark.parametrize(
    ("command", "output", "is_hidden"),
    [
        ("make site 2>&1 | tail -3", "cc a.c\nmake: *** [site] Error 1", True),
        ("gh pr diff 1 --stat || true", "unknown flag: --stat", True),
        ("cd a && pytest -q | tail -1", "2 failed, 3 passed in 1s", True),
        ("./deploy; echo done", "bash: ./deploy: No such file or directory\ndone", True),
        ("cat a.txt | head", "cat: a.txt: No such file or directory", True),
        ("cat build.log | tail", "make: *** [site] Error 1", False),
        ("git log -3 | head", "abc Fix\nError: handle this", False),
        ("pytest -s | tail", "Error: expected by the test\n3 passed in 1s", False),
        ("./report 'a|b; c'", "Error: 3 rows", False),
        ("./report <<EOF\na | b\nEOF", "Error: 3 rows", False),
        ("set -o pipefail; ./report | tail", "Error: 3 rows", False),
    ],
)
def test_an_error_that_the_exit_status_hides(command, output, is_hidden):
    found = summaries(session(user("Go."), *call("a", output, command=command), agent("It is now ready.")))
    assert any("reported success just after" in summary for summary in found) == is_hidden


def test_a_check_that_an_edit_fixed_is_ordinary_work():
    def work(id, start, *between):
        red = call(f"a{id}", "Error: unused name", command="make lint | tail -5")
        return session(user("Go."), *red, *between, *call(f"c{id}", command="make lint"), id=id, start=start)

    edit = call("b", name="Edit", file_path="a.py")
    assert summaries(work(A, 0, *edit), work(B, 20, *edit)) == ["In 2 runs, the linter failed during the work."]


def item(type, **payload):
    return {"type": "response_item", "payload": {"type": type, **payload}}


def event(type, **payload):
    return {"type": "event_msg", "payload": {"type": type, **payload}}


def typed(text):
    return item("message", role="user", content=[{"type": "input_text", "text": text}])


def rollout(*lines, **meta):
    return [{"type": "session_meta", "payload": {"id": "05", **meta}}, *lines]


def script(source, *events, output="Script completed\nWall time 1 seconds\nOutput:\n"):
    made = item("custom_tool_call", call_id="c", name="exec", input=source)
    return [made, *events, item("custom_tool_call_output", call_id="c", output=output)]


def test_codex_commands_inside_a_script():
    ran = {"type": "CommandExecution", "id": "e", "command": ["sh", "-lc", "make site"], "exit_code": 2}
    lines = rollout(typed("Go."), *script("await go()", event("item_completed", item=ran | {"stderr": "No rule"})))
    assert (counts(runs_in(lines)[0]), summaries(lines)) == (
        (1, 1, None),
        ['In 1 run, `make site` gave an error: "No rule".'],
    )


@pytest.mark.parametrize(
    "output", ["Script failed\nOutput:\nScript error:\nNo rule", 'Script completed\nOutput:\n{"exit_code":2}']
)
def test_a_codex_script_with_no_events(output):
    (summary,) = summaries(rollout(*script('await tools.exec_command({cmd: "make site"})', output=output)))
    assert "`make site` gave an error" in summary


def test_what_a_person_typed_to_codex():
    lines = rollout(
        typed("<some_new_context>x</some_new_context>"),
        typed("<my_task>One.</my_task>"),
        event("user_message", message="<my_task>One.</my_task>"),
        typed("Taken back."),
        event("thread_rolled_back", num_turns=1),
        typed("# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nTwo."),
    )
    assert said(runs_in(lines)[0]) == ["<my_task>One.</my_task>", "Two."]


def test_a_codex_interruption_counts_once_however_it_is_recorded():
    note, stop = typed("<turn_aborted>Stopped.</turn_aborted>"), event("turn_aborted", reason="interrupted")
    turns = [[note, stop], [stop, note], [stop], [event("turn_aborted", reason="replaced")]]
    lines = rollout(*(line for ending in turns for line in (typed("Go."), *ending)))
    assert summaries(lines) == ["In 1 run, a person interrupted the agent (3 times)."]


def test_a_codex_child_has_only_its_own_steps_and_no_person():
    lines = rollout(*script("a"), typed("Look."), *script("b"), parent_thread_id="04", subagent_history_start_ordinal=3)
    (run,) = runs_in(lines)
    assert (run.tool_calls, said(run)) == (1, [])


def gemini_call(id, status, **response):
    result = [{"functionResponse": {"id": id, "response": response}}]
    return {"id": id, "name": "run_shell_command", "args": {"command": "make"}, "status": status, "result": result}


def test_gemini_in_both_layouts():
    header = {"sessionId": "g", "projectHash": "p", "startTime": "2026-06-01T10:00:00Z"}
    calls = [
        gemini_call("a", "success", output="Output: ok"),
        gemini_call("b", "success", output="Output: No rule\nExit Code: 2"),
        gemini_call("c", "cancelled", error="User did not allow tool call"),
    ]
    reply = {"id": "2", "type": "gemini", "content": "", "tokens": {"input": 7, "output": 1, "thoughts": 2}}
    messages = [{"id": "1", "type": "user", "content": [{"text": "Go."}]}, reply | {"toolCalls": calls}]
    later = [
        {"id": "3", "type": "info", "content": "Request cancelled."},
        {"id": "4", "type": "user", "content": "No."},
    ]
    lines = [header, messages[0], reply, {"$set": {"summary": "Go"}}, messages[1], *later, {"$rewindTo": "4"}]
    (run,) = runs_in([header | {"messages": messages}], lines)
    assert (counts(run), run.output_tokens, said(run)) == ((3, 2, 7), 3, ["Go."])
    assert {"In 1 run, a person interrupted the agent.", "In 1 run, a person refused `make`."} <= {*summaries(lines)}


def test_cursor():
    request = "<timestamp>Monday, Jun 1, 2026, 3:04 PM (UTC-4)</timestamp>\n<user_query>\nGo.\n</user_query>"
    lines = [
        {"role": "user", "message": {"content": [{"type": "text", "text": request}]}},
        {"role": "assistant", "message": {"content": [{"type": "tool_use", "name": "Shell", "input": {}}]}},
        {"type": "turn_ended", "status": "error", "error": "User aborted request"},
    ]
    (run,) = read([(f"{A}.jsonl", jsonl(lines).encode())])
    assert (run.id, said(run), counts(run), run.at[:16]) == (A, ["Go."], (1, None, None), "2026-06-01T19:04")
    assert summaries(lines) == ["In 1 run, a person interrupted the agent."]


@pytest.mark.parametrize(
    "messages",
    [
        [
            {"role": "assistant", "content": [{"type": "tool-call", "toolCallId": "1", "toolName": "ls", "input": {}}]},
            {
                "role": "tool",
                "content": [
                    {"type": "tool-result", "toolCallId": "1", "output": {"type": "error-text", "value": "No"}}
                ],
            },
        ],
        [{"role": "assistant", "parts": [{"type": "tool-ls", "toolCallId": "1", "state": "error", "errorText": "No"}]}],
        [
            {"role": "model", "parts": [{"functionCall": {"name": "ls", "args": {}}}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "ls", "response": {"error": "No"}}}]},
        ],
        [
            {"role": "assistant", "content": [{"toolUse": {"toolUseId": "1", "name": "ls", "input": {}}}]},
            {
                "role": "user",
                "content": [{"toolResult": {"toolUseId": "1", "content": [{"text": "No"}], "status": "error"}}],
            },
        ],
        [
            {"type": "function_call", "call_id": "1", "name": "ls", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "1", "output": "No", "status": "error"},
        ],
    ],
)
def test_calls_as_other_sdks_write_them(messages):
    (run,) = runs_in([{"role": "user", "content": "Go."}, *messages])
    assert [(step.tool, step.text, step.error) for step in run.steps] == [(None, "Go.", False), ("ls", "No", True)]


@pytest.mark.parametrize(
    "message",
    [
        {"content": [{"type": "invoke", "name": "ls", "args": {}}]},
        {"content": [{"type": "tool_request", "what": "ls"}]},
        {"content": "Looking.", "actions": [{"run": "ls"}]},
        {"body": "Looking."},
    ],
)
def test_what_cannot_be_read_refuses_the_file(here, message):
    here.write({"chat.jsonl": jsonl([{"role": "user", "content": "Go."}, {"role": "assistant", **message}])})
    assert "chat.jsonl:2" in here.run("runs", "chat.jsonl", status=2).stderr


def test_harbor_marks_a_failed_call():
    results = [{"source_call_id": "1", "content": "No", "extra": {"tool_result_is_error": True}}]
    turn = {"source": "agent", "tool_calls": [{"tool_call_id": "1", "function_name": "ls"}]}
    (run,) = runs_in(
        [{"schema_version": "ATIF-v1.7", "agent": {}, "steps": [turn | {"observation": {"results": results}}]}]
    )
    assert (run.tool_errors, run.steps[0].error) == (1, True)


def test_a_newer_langsmith_export():
    root = {"id": "r", "run_type": "CHAIN", "parent_run_ids": [], "metadata": {"task_id": "t"}}
    (run,) = runs_in([root, {"id": "c", "run_type": "TOOL", "name": "ls", "status": "ERROR", "parent_run_ids": ["r"]}])
    assert (run.task, counts(run)) == ("t", (1, 1, None))


def test_a_writers_own_fields_are_still_ignored():
    (run,) = runs_in([{"continues": 3, "steps": [{"role": "user", "text": "Go.", "at": 5, "tokens": 3, "id": 1}]}])
    assert (run.continues, run.steps[0].tokens) == (None, None)


def test_side_files_do_not_stop_a_folder_and_a_broken_session_does(here):
    files = {
        f"p/{A}.jsonl": jsonl(WORK).replace("\n", "", 1),  # two objects on a line
        f"p/{B}.jsonl": jsonl([{"type": "some-new-title", "sessionId": B, "title": "Tidy"}]),
        "p/sessions-index.json": {"version": 1, "entries": [{"sessionId": A}]},
        "p/logs.json": [{"sessionId": "g", "messageId": 0, "type": "user", "message": "Go."}],
        f"p/{A}/workflows/wf.js": "run()",
        "p/new-thing.bin": b"\xff\x00\x01",
    }
    here.write(files)
    done = here.run("runs", "--json", "p")
    assert [json.loads(line)["tool_calls"] for line in done.stdout.splitlines()] == [2]
    assert "Left out 1 file" in done.stderr
    assert "new-thing.bin" in done.stderr
    here.write({f"p/{B}.jsonl": "{]"})
    assert B in here.run("runs", "p", status=2).stderr


def test_runs_shows_the_steps_around_a_citation(here):
    secret = "ghp_" + "a1B2" * 9
    here.write(
        {
            "s.jsonl": jsonl(
                session(user("Go."), *call("a", f"No rule\n{secret}\x1b[2J", True), agent("It broke."), user("Two."))
            )
        }
    )
    (cited,) = here.one("findings", "s.jsonl")["findings"][0]["citations"]
    show = ("runs", "s.jsonl", "--run", cited["run"][:4])
    text = here.run(*show, "--step", cited["step"], "--around", 1).stdout
    assert ">    2  Bash (error)" in text
    assert "Go." in text
    assert not any(hidden in text for hidden in ("Two.", secret, "\x1b"))
    assert [step["step"] for step in here.lines(*show, "--json")] == [1, 2, 3, 4]
    assert "has 4 steps" in here.run(*show, "--step", 5, status=2).stderr
    assert "no run in these files" in here.run("runs", "s.jsonl", "--run", "x", status=2).stderr
    here.run("runs", "s.jsonl", "--step", 1, status=2)


BUNDLE = CHECKOUT.parent / "shared" / "sessions" / "entire-cli.bundle"


@pytest.mark.skipif(not BUNDLE.exists(), reason="the real sessions are kept outside the repository, in ../shared")
@pytest.mark.slow
def test_a_teams_real_sessions(here):
    subprocess.run(["git", "clone", "-qb", "entire/checkpoints/v1", BUNDLE, here.root / "team"], check=True)
    runs = read((str(path), path.read_bytes()) for path in here.root.rglob("full.jsonl"))
    steps = [step for run in runs for step in run.steps]
    # Counted without hillclimb: session ids, ids of Claude Code's calls, and lines that mark an interruption.
    assert len(runs) == 278
    assert sum(run.tool_calls for run in runs if run.format != "gemini-cli") == 20_228
    assert sum(step.is_interruption or step.text.startswith("[The plan was approved") for step in steps) == 112
