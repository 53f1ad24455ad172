"""A made-up agent loop whose eval is a shell script, so that a run takes milliseconds."""

import json

from tests.support import CONFIG

# A task passes if it is easy, or the prompt holds the word that it needs and not the one that spoils it.
JUDGE = """\
task=$(cat)
field() { rest=${task#*\\"$1\\":\\"}; echo "${rest%%\\"*}"; }
needs=$(field needs); spoils=$(field spoils)
echo "$(field id) $HILLCLIMB_TRIAL" >> "$TALLY"
ok=false
if [ "$needs" = easy ] || grep -qw "$needs" prompt.md; then ok=true; fi
if grep -qw "$spoils" prompt.md; then ok=false; fi
"""
REPORT = """echo "some log line"; echo "{\\"checks\\": {\\"solves\\": $ok}}"\n"""
TRACE = [{"role": "user", "content": "Build it."}, {"role": "assistant", "content": "Done."}]
PROMPT = "Solve the task.\n"


def agent_files(tasks=40, *, settings="", top="", before="", report=REPORT):
    """Half of the tasks are easy, until the prompt says `rush`. The others need it to say `check`."""
    rows = [{"id": f"t{n}", "needs": "check" if n % 2 else "easy", "spoils": "rush"} for n in range(tasks)]
    config = (
        f"{top}loops:\n  agent:\n    traces: traces/*.json\n    harness: [prompt.md, skills/*.md]\n    eval:\n"
        "      tasks: evals/tasks.jsonl\n      run: sh evals/run.sh\n      frozen: [evals/**]\n      env: [TALLY]\n"
    )
    return {
        CONFIG: config + "".join(f"      {line}\n" for line in settings.splitlines()),
        "prompt.md": PROMPT,
        "evals/run.sh": f"{JUDGE}{before}\n{report}",
        "evals/tasks.jsonl": "".join(json.dumps(row) + "\n" for row in rows),
        "traces/run-1.json": TRACE,
    }


def with_tasks(files, edit):
    """`edit(number)` gives more fields for each task."""
    rows = [json.loads(line) | edit(n) for n, line in enumerate(files["evals/tasks.jsonl"].splitlines())]
    return files | {"evals/tasks.jsonl": "".join(json.dumps(row) + "\n" for row in rows)}


def attempt(project, line, *options, **more):
    return project.one("try", "--patch", adding(project, line), *options, **more)


def title_of(project, proposal):
    return project.git("log", "-1", "--format=%s", proposal["branch"])


def adding(project, line):
    return project.patch({"prompt.md": f"{project.read('prompt.md')}{line}\n"})
