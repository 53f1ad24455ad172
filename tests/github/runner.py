"""Just enough of GitHub Actions to run a workflow's shell steps, and a composite action's, against the hub.

Each job gets its own clone and temp folder. Checkout, artifacts, setup-python and pip are stood in for.
Starting Python takes most of a step's time, so unless `spawn` is set, the hillclimb command that ends a script
runs in the tests' own process, with the arguments and environment that the script gave it.
"""

import contextlib
import itertools
import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from click.testing import CliRunner

from hillclimb.cli import main
from tests.support import CHECKOUT, Project

_TOKEN = re.compile(r"'[^']*'|&&|\|\||!(?!=)|[a-z][\w.-]*(?:\(\))?")
_OPERATORS = {"&&": " and ", "||": " or ", "!": " not ", "contains": "contains"}
_FUNCTIONS = {"contains": lambda text, part: part.lower() in text.lower()}
# Its "virtual environment" is a copy of itself, its pip only takes notes, and the rest is the tests' own Python.
_PYTHON = f"""#!/bin/bash
case $3 in
  venv) mkdir -p "${{@: -1}}/bin" && cp "$0" "${{@: -1}}/bin/python" ;;
  pip) echo "pip ${{*:4}}" ;;
  *) [[ $DEFER_TO ]] || exec {shlex.quote(sys.executable)} "$@"
     printf '%s\\0' "${{@:4}}" > "$DEFER_TO" ;;
esac
"""


def evaluate(expression, context):
    def translate(token):
        return _OPERATORS.get(token[0]) or (token[0] if token[0][0] == "'" else repr(context.get(token[0], "")))

    return eval(_TOKEN.sub(translate, expression).strip(), {"__builtins__": _FUNCTIONS})


def expand(value, context):
    def spell(result):
        return str(result).lower() if isinstance(result, bool) else str(result)

    return re.sub(r"\$\{\{(.*?)\}\}", lambda found: spell(evaluate(found[1], context)), spell(value))


def should_run(item, context, *, is_ok):
    condition = item.get("if", "success()").removeprefix("${{").removesuffix("}}")
    statuses = {"always()": True, "cancelled()": False, "success()": is_ok, "failure()": not is_ok}
    return (is_ok or any(status in condition for status in statuses)) and evaluate(condition, context | statuses)


def _expand_all(values, context):
    return {name: expand(value, context) for name, value in (values or {}).items()}


def _under(prefix, values):
    return {f"{prefix}.{name}": value for name, value in values.items()}


@dataclass
class Job:
    temp: Path
    workspace: Path
    result: str = "skipped"
    outputs: dict = field(default_factory=dict)
    log: str = ""
    environments: list = field(default_factory=list)  # of each shell step


class Run:
    """One run of a workflow. `context` adds to what expressions can read, and `env` to the runners' environment."""

    def __init__(self, hub, folder, workflow, *, event="workflow_dispatch", context=None, env=None, spawn=False):
        self.jobs, self._artifacts, self._serial = {}, {}, itertools.count(1)
        self._hub, self._folder, self._plans = hub, folder, yaml.safe_load(workflow)["jobs"]
        self._context = {"github.event_name": event, **(context or {})}
        self._env = {name: value for name, value in os.environ.items() if name != "GITHUB_TOKEN"} | (env or {})
        self._spawn, self._python = spawn, self._new_path()
        self._python.write_text(_PYTHON)
        self._python.chmod(0o755)

    def go(self, *names):
        """Run these jobs, or all, in order."""
        for name in names or self._plans:
            self._run_job(name, self._plans[name])
        return self

    @property
    def results(self):
        return {name: job.result for name, job in self.jobs.items()}

    @property
    def log(self):
        return "\n".join(job.log for job in self.jobs.values())

    def artifact(self, name):
        """Its files by name, to read or to tamper with."""
        return self._artifacts[name][1]

    def upload(self, name, files):
        number = str(next(self._serial))
        self._artifacts[name] = number, files
        return number

    def _new_path(self):
        self._folder.mkdir(exist_ok=True)
        return self._folder / str(next(self._serial))

    def _run_job(self, name, plan):
        job = self.jobs[name] = Job(self._new_path(), self._folder)
        job.temp.mkdir()
        token = self._hub.token if plan["permissions"].get("contents") == "write" else self._hub.read_only_token
        context = self._context | {"github.token": token, "runner.temp": str(job.temp)}
        needs = plan.get("needs", [])
        needs = [needs] if isinstance(needs, str) else needs
        for need in needs:
            context |= _under(f"needs.{need}.outputs", self.jobs[need].outputs)
        if should_run(plan, context, is_ok=all(self.jobs[need].result == "success" for need in needs)):
            env = self._env | {"RUNNER_TEMP": str(job.temp), "GITHUB_STEP_SUMMARY": str(job.temp / "summary")}
            job.result = "success" if self._run_steps(job, plan["steps"], context, env) else "failure"
            job.outputs = _expand_all(plan.get("outputs"), context)

    def _run_steps(self, job, steps, context, env):
        """Whether they succeeded. Their outputs are added to `context`."""
        is_ok = True
        for step in steps:
            if not should_run(step, context, is_ok=is_ok):
                continue
            step_env = env | _expand_all(step.get("env"), context)
            if "run" in step:
                passed, outputs = self._shell(job, expand(step["run"], context), step_env)
            else:
                passed, outputs = self._use(
                    job, step["uses"], _expand_all(step.get("with"), context), context, step_env
                )
            context |= _under(f"steps.{step.get('id')}.outputs", outputs)
            is_ok &= passed or step.get("continue-on-error", False)
        return is_ok

    def _shell(self, job, script, env):
        output, deferred = self._new_path(), self._new_path()
        output.touch()
        job.environments.append(env)
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
        env = env | {"GITHUB_OUTPUT": str(output), "DEFER_TO": "" if self._spawn else str(deferred)}
        done = subprocess.run(command, cwd=job.workspace, env=env, capture_output=True, text=True, timeout=120)
        job.log += done.stdout + done.stderr
        status = (
            self._hillclimb(job, deferred.read_text().split("\0")[:-1], env) if deferred.exists() else done.returncode
        )
        return status == 0, dict(line.split("=", 1) for line in output.read_text().splitlines())

    def _hillclimb(self, job, args, env):
        with contextlib.chdir(job.workspace):
            result = CliRunner().invoke(main, args, env=dict.fromkeys(os.environ) | env, catch_exceptions=False)
        job.log += result.output
        return result.exit_code

    def _use(self, job, uses, inputs, context, env):
        match uses.partition("@")[0]:
            case "actions/checkout":
                assert inputs["persist-credentials"] == "false"
                clone = self._hub.clone(depth=int(inputs.get("fetch-depth", 1)))
                if "ref" in inputs:
                    clone.git("checkout", "-q", "--detach", inputs["ref"])
                job.workspace = clone.root
                return True, {}
            case "actions/setup-python":
                return True, {"python-path": str(self._python)}
            case "actions/upload-artifact":
                if not (file := Path(inputs["path"])).exists():
                    return inputs["if-no-files-found"] != "error", {}
                return True, {"artifact-id": self.upload(inputs["name"], {file.name: file.read_bytes()})}
            case "actions/download-artifact":
                return self._download(inputs), {}
        folder = job.workspace / uses if uses.startswith("./") else CHECKOUT
        return self._composite(job, folder, inputs, context, env)

    def _download(self, inputs):
        for name, (number, files) in self._artifacts.items():
            if inputs.get("name") == name or inputs.get("artifact-ids") == number:
                Project(inputs["path"]).write(files)
                return True
        return False

    def _composite(self, job, folder, inputs, context, env):
        action = yaml.safe_load((folder / "action.yml").read_text())
        assert inputs.keys() <= action["inputs"].keys()
        defaults = {name: expand(about["default"], context) for name, about in action["inputs"].items()}
        shared = {name: value for name, value in context.items() if name.startswith(("github.", "runner."))}
        inner = shared | _under("inputs", defaults | inputs) | _under("env", env)
        passed = self._run_steps(job, action["runs"]["steps"], inner, env | {"GITHUB_ACTION_PATH": str(folder)})
        return passed, {name: expand(about["value"], inner) for name, about in action["outputs"].items()}
