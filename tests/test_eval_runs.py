"""How the eval is run: clean checkouts, a frozen judge, broken runs, interruptions and controls."""

import signal
import subprocess
import sys
import time

import psutil
import pytest

from hillclimb.agent.eval import output
from hillclimb.config import Eval
from hillclimb.services import process
from hillclimb.services.process import Finished
from tests.evals import PROMPT, adding, agent_files
from tests.support import CONFIG

pytestmark = pytest.mark.usefixtures("tally")


def attempt(project, line="Always check.", **options):
    return project.one("try", "--patch", adding(project, line), **options)


def test_each_run_gets_a_clean_checkout_without_secrets_traces_or_tasks(make, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "dummy")
    hidden = "traces evals/tasks.jsonl .git proposals left-over"
    guard = f'for name in {hidden}; do [ -e $name ] && exit 9; done; [ "$GITHUB_TOKEN" ] && exit 9; touch left-over'
    project = make(agent_files(settings="jobs: 4", before=guard) | {"proposals/README.md": "x"})
    result = attempt(project)
    assert result["outcome"] == "proposed"
    assert "broken" not in result["reason"]


@pytest.mark.parametrize("path", ["evals/run.sh", "evals/tasks.jsonl", "evals/new.py", CONFIG, "skills/deep/x.md"])
def test_a_patch_that_touches_the_judge_is_aborted_before_any_run(make, tally, path):
    project = make(agent_files())
    patch = project.patch({"prompt.md": PROMPT + "Always check.\n", path: "changed\n"})
    assert path in project.one("try", "--patch", patch, status=1)["reason"]
    assert (tally(), [event["outcome"] for event in project.events("outcome")]) == ([], ["aborted"])


@pytest.mark.parametrize(
    ("tampering", "path"),
    [
        ("echo '# x' >> evals/data.txt", "evals/data.txt"),
        ("cp evals/data.txt x; cat x > evals/data.txt", "evals/data.txt"),
        ("touch evals/conftest.py", "evals/conftest.py"),
        ("rm .github/hillclimb.yml", CONFIG),
        ('echo x >> "${TALLY%/*}/my répo"/evals/data.txt', "evals/data.txt"),
    ],
)
def test_a_run_that_changes_the_judge_aborts_the_proof(make, tally, tampering, path):
    before = f"if grep -qw check prompt.md; then {tampering}; fi"
    project = make(agent_files(before=before) | {"evals/data.txt": "data\n"})
    result = attempt(project, status=1)
    assert f"The judge's files must not change, but {path} changed" in result["reason"]
    assert result["spent"]["eval_runs"] == len(tally()) <= 2
    assert project.events("look") == []


def test_a_harness_that_covers_the_judge_is_a_configuration_error(make):
    files = agent_files() | {"evals/rubric.md": "x"}
    project = make(files | {CONFIG: files[CONFIG].replace("skills/*.md", "'**/*.md'")})
    assert "covers evals/rubric.md" in project.run("ready", status=2).stderr


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ('{"id": 1}\n{"id": "1"}\n', "tasks.jsonl:2: the id `1` appears twice"),
        ('{"a": 1}\n', "no `id`"),
        ("\n", "no task"),
    ],
)
def test_bad_tasks_are_named(make, tasks, message):
    assert message in make(agent_files() | {"evals/tasks.jsonl": tasks}).run("ready", status=2).stderr


@pytest.mark.parametrize(
    ("status", "stdout", "score"),
    [
        (0, b'log\r\n{"score": 0.25}\r\n\n', 0.25),
        (0, b'{"checks": {"a": true, "b": false}}', 0.5),
        (0, b'{"score": 1, "note": "x"}', 1),
        *((0, bad, None) for bad in (b"", b"1", b'{"score": 2}', b'{"score": NaN}', b'{"score": true}', b"\xff")),
        *((0, bad, None) for bad in (b'{"checks": {}}', b'{"checks": {"a": "yes"}}', b'{"score": 1}\ndone')),
        (1, b'{"score": 1}', None),
        (None, b'{"score": 1}', None),
    ],
)
def test_anything_but_a_score_is_a_broken_run(status, stdout, score):
    ran = output.read_result(Finished(status, stdout, b""), Eval(tasks="t", run="r"))
    assert (ran.score and ran.score.score, bool(ran.fault)) == (score, score is None)


@pytest.mark.parametrize("status", [0, 3])
def test_a_broken_run_is_quoted_without_its_secrets(monkeypatch, status):
    monkeypatch.setenv("SERVICE", "plain-looking")
    said = b"refused plain-looking for jo@example.com"
    fault = output.read_result(Finished(status, said, said), Eval(tasks="t", run="r", env=("SERVICE",))).fault
    assert "refused $SERVICE for" in fault
    assert "example.com" not in fault


def test_crashes_on_one_side_are_no_gain_and_too_many_abort(make, tally):
    project = make(agent_files(before="grep -qw nice prompt.md || { echo 'no key' >&2; exit 7; }"))
    result = attempt(project, "Be nice.", status=1)
    assert "exited with status 7 (no key)" in result["reason"]
    assert len(tally()) < 40


@pytest.mark.slow
def test_a_few_broken_runs_are_counted_apart(make):
    project = make(
        agent_files(
            80, before='case "$task" in *\\"t1\\"*|*\\"t2\\"*|*\\"t3\\"*) exit 3;; esac', settings="max_runs: 160"
        )
    )
    result = attempt(project, "Be nice.")
    assert result["outcome"] in ("rejected", "inconclusive")
    assert "+0.0 points" in result["reason"]


@pytest.mark.slow
def test_a_timeout_ends_the_whole_process_tree(tmp_path):
    detached = f"{sys.executable} -c 'import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(60)'"
    script = f"({detached} &) ; sleep 60 & echo $!; wait"
    finished = process.run(["/bin/sh", "-c", script], stdin=b"", env=process.clean_environment(), timeout=1.5)
    pids = [int(pid) for pid in finished.stdout.split()]
    assert (finished.status, len(pids)) == (None, 2)
    time.sleep(0.2)
    assert [p for p in psutil.process_iter(["status"]) if p.pid in pids and p.info["status"] != "zombie"] == []


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.slow
def test_an_interrupted_proof_repeats_no_finished_run(make, tally, how):
    stall = '[ $(wc -l < "$TALLY") -eq 9 ] && sleep 5'
    project = make(agent_files(before=stall))
    command = [sys.executable, "-m", "hillclimb", "try", "--patch", adding(project, "Always check.")]
    with subprocess.Popen(command, cwd=project.root, stderr=subprocess.PIPE, text=True) as first:
        while len(tally()) < 9 and first.poll() is None:
            time.sleep(0.01)
        time.sleep(0.1)
        first.send_signal(how)
        assert "proving: " in first.stderr.read()
    charged = project.json("status")["spent_this_month"]["eval_runs"]
    assert charged == (400 if how == signal.SIGKILL else 9)
    result = attempt(project)
    pairs = project.events("look")[0]["results"]["pairs"]
    assert (result["outcome"], len(tally())) == ("proposed", 2 * len(pairs) + 1)


def controls(project, status=0):
    return {check["name"]: check["state"] for check in project.json("doctor", "--judge", status=status)["checks"]}


@pytest.mark.slow
def test_a_sound_judge_passes_the_controls(make, tally):
    project = make(agent_files() | {"prompt.md": "Always check.\n"})
    assert controls(project) == {"noise floor": "ok", "empty harness": "ok", "padded harness": "ok"}
    assert len(tally()) <= 400


@pytest.mark.slow
def test_the_controls_expose_a_judge_that_ignores_the_harness_or_rewards_its_own_words(make):
    project = make(agent_files(before='grep -q "think step by step" prompt.md && ok=true'))
    assert controls(project, status=1) == {"noise floor": "ok", "empty harness": "fail", "padded harness": "fail"}


def test_the_controls_ask_for_tasks_where_there_are_none(make):
    assert "has no task" in make(agent_files() | {"evals/tasks.jsonl": "[]"}).run("doctor", "--judge").stdout
