"""The shell steps of docs/workflows/triage.yml, with a stand-in for `gh` that talks to the hub."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest
import yaml

from tests.support import CHECKOUT, CONFIG

WORKFLOW = yaml.safe_load((CHECKOUT / "docs/workflows/triage.yml").read_text())
FILES = {
    CONFIG: "loops:\n  triage:\n    traces: traces/triage/*.json\n    ranker: rules.yaml\n"
    "    labels: {bug: bug, docs: docs}\n",
    "rules.yaml": "rules:\n  - {bucket: bug, any: [crashes]}\n",
}
GH = f"""#!{sys.executable} -IS
import json, os, sys, urllib.request
command, path, *options = sys.argv[1:]
if command == "auth":
    sys.exit(print("username=x-access-token\\npassword=" + os.environ["GH_TOKEN"]))
pairs = list(zip(options, options[1:]))
fields = dict(value.split("=", 1) for flag, value in pairs if flag == "-f")
body = open(dict(pairs)["--input"], "rb").read() if "--input" in options else json.dumps(fields).encode()
url, headers = os.environ["GITHUB_API_URL"] + "/" + path, {{"Authorization": "token " + os.environ["GH_TOKEN"]}}
reply = json.load(urllib.request.urlopen(urllib.request.Request(url, None if "--jq" in options else body, headers)))
print(len(reply) if "--jq" in options else "")
"""


def test_no_expression_is_put_into_a_script():
    assert not any("${{" in step.get("run", "") for job in WORKFLOW["jobs"].values() for step in job["steps"])


def run(hub, folder, issue=None):
    """One run, for an opened issue or else on the schedule. The jobs' shared folder stands in for the artifact."""
    folder.mkdir()
    (folder / "gh").write_text(GH)
    (folder / "gh").chmod(0o755)
    event = issue and {"number": issue.number, "title": issue.title, "body": issue.body, "created_at": issue.created_at}
    (folder / "event.json").write_text(json.dumps({"issue": event}))
    github = {"EVENT_PATH": folder / "event.json", "RUN_ID": folder.name, "SHA": hub.tip(), "REF_NAME": "main"}
    env = os.environ | WORKFLOW["env"] | {f"GITHUB_{name}": str(value) for name, value in github.items()}
    env |= {"GITHUB_REPOSITORY_OWNER": "acme", "GH_TOKEN": hub.token, "NUMBER": str(issue and issue.number)}
    env |= {"RUNNER_TEMP": str(folder), "PATH": f"{folder}:{sysconfig.get_path('scripts')}:{env['PATH']}"}
    for name in ["label", "gather"] if issue else ["gather"]:
        clone = hub.clone()
        for step in WORKFLOW["jobs"][name]["steps"]:
            if "run" in step and step["name"] != "Fetch hillclimb":
                command = ["bash", "-eo", "pipefail", "-c", step["run"]]
                done = subprocess.run(command, cwd=clone.root, env=env, capture_output=True, text=True)
                assert done.returncode == 0, done.stderr


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq, which GitHub's runners have")
def test_a_label_and_its_correction_reach_the_base_only_through_a_merge(hub, tmp_path):
    base = hub.start(FILES).tip()
    title = 'The page on "crashes" says $(echo 1) and `echo 2`'
    issue = hub.open_issue(title, body="Write to ann@example.com", author="reporter", at="2024-01-01T09:00:00Z")
    run(hub, tmp_path / "1", issue)
    assert issue.labels == ["bug"]

    hub.relabel(issue, "docs")
    run(hub, tmp_path / "2")
    assert hub.tip() == base
    hub.merge(hub.pull, delete_branch=False)
    (item,) = hub.clone().lines("bucket", "bug", "--json")
    assert (item["title"], item["recorded"], item["human"]) == (title, "bug", "docs")
    assert "ann@example.com" not in hub.clone().git("log", "-p")

    hub.requests.clear()
    run(hub, tmp_path / "3")
    assert hub.writes() == []
