"""What the workflows install: .ci/requirements.txt, and the script that reads it."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from hillclimb.commands.init import workflow
from tests.support import CHECKOUT

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
TEXT = (CHECKOUT / ".ci/requirements.txt").read_text()
ENTRIES = [line for line in TEXT.replace("\\\n", "").splitlines() if not line.startswith("#")]
FIX = "Run .ci/pin-requirements."


def test_every_entry_is_one_version_with_hashes_and_names_no_place():
    form = r"[\w-]+==[\w.]+( ; [\w .'<>=!()*]+?)?( +--hash=sha256:[0-9a-f]{64})+"
    assert [entry[:60] for entry in ENTRIES if not re.fullmatch(form, entry)] == []
    assert re.findall(r"\S*/\S*", TEXT) == [".ci/pin-requirements"]


@pytest.mark.parametrize("platform", ["linux", "darwin"])
@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14"])
def test_the_pins_agree_with_pyproject(python, platform):
    assert PROJECT["project"]["requires-python"] == ">=3.11", "Update the versions above, and action.yml."
    machine = {"python_version": python, "python_full_version": f"{python}.0", "sys_platform": platform}
    pins = [Requirement(entry.partition(" --hash")[0]) for entry in ENTRIES]
    pins = [pin for pin in pins if not pin.marker or pin.marker.evaluate(machine)]
    versions = {pin.name: next(iter(pin.specifier)).version for pin in pins}
    assert len(versions) == len(pins)
    for wanted in map(Requirement, [*PROJECT["project"]["dependencies"], *PROJECT["build-system"]["requires"]]):
        version = versions.get(canonicalize_name(wanted.name))
        assert version, f"{wanted.name} is not pinned. {FIX}"
        assert version in wanted.specifier, f"{wanted} is pinned to {version}. {FIX}"


@pytest.mark.parametrize("file", sorted((CHECKOUT / "docs/workflows").glob("*.yml")), ids=lambda file: file.name)
def test_the_documented_workflows_install_as_the_generated_one_does(file):
    fetch, claim = yaml.safe_load(workflow.for_source(None))["jobs"]["claim"]["steps"][1:3]
    for job in yaml.safe_load(file.read_text())["jobs"].values():
        assert job["steps"][1:3] == [fetch, {"uses": claim["uses"], "with": {"step": "install"}}]
        assert not [step for step in job["steps"] if re.search(r"\b(pipx?|uvx?) ", step.get("run", ""))]


@pytest.mark.slow
def test_a_python_outside_the_hosted_cache_finds_its_library_with_no_environment(tmp_path):
    prefix, venv = tmp_path / "tool cache", tmp_path / "venv"
    for folder in ("bin", "lib"):
        (prefix / folder).mkdir(parents=True)
    (prefix / "lib/libpython3.0.so").touch()
    (prefix / "bin/python").symlink_to(Path(sys.executable).resolve())
    # With no index, pip stops the script once the environment is made.
    env = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path), "PIP_NO_INDEX": "1", "PIP_CONFIG_FILE": "/dev/null"}
    command = ["bash", CHECKOUT / ".ci/install-pinned", prefix / "bin/python", venv]
    assert "No matching distribution" in subprocess.run(command, env=env, capture_output=True, text=True).stderr

    code = "import json, os, sys; print(json.dumps([os.environ['LD_LIBRARY_PATH'], sys.prefix, sys.executable]))"
    seen = json.loads(subprocess.check_output([venv / "bin/python", "-I", "-c", code], env={}))
    assert seen == [str(prefix / "lib"), str(venv), str(venv / "bin/python")]
