"""The walk-throughs in docs/rankers.md and docs/agents.md, as they are written there."""

import os
import re
import shlex
import subprocess

import pytest

from tests.model_server import KEY
from tests.support import CHECKOUT, CONFIG, tickets
from tests.test_agent_pass import LESSON, RUN, edit, example, scripted

_HEADING = "\n## From `init` to a merged pull request\n"
_COMMAND = re.compile(r".*<<'EOF'\n(?s:.*?)\nEOF|.+")
_HILLCLIMB = re.compile(r"(?:echo '(?P<stdin>.*)' \| )?hillclimb (?P<args>.*)")


def follow(hub, clone, page):
    """Run the commands of a page's walk-through, and return what the last one printed."""
    section = (CHECKOUT / "docs" / page).read_text().split(_HEADING)[1].split("\n## ")[0]
    clone.git("config", "user.name", "Test")
    clone.git("config", "user.email", "test@example.com")
    # Only the bot uses HTTP, so the person's git goes straight to the hub's repository.
    direct = {"COUNT": "1", "KEY_0": f"url.{hub.bare.root}.insteadOf", "VALUE_0": hub.git_url}
    env = os.environ | {f"GIT_CONFIG_{name}": value for name, value in direct.items()}
    for command in _COMMAND.findall("".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL))):
        if command == "git pull":
            hub.merge(hub.pull)
        if ours := _HILLCLIMB.fullmatch(command):  # in this process, as starting Python takes most of the time
            output = clone.run(*shlex.split(ours["args"]), stdin=ours["stdin"]).stdout
        else:
            done = subprocess.run(["bash", "-ec", command], cwd=clone.root, env=env, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            output = done.stdout
    return output


def test_a_ranker_loop_goes_from_init_to_a_merge(hub):
    hub.start({"README.md": "Widgets\n"})
    for number, ticket in enumerate(tickets(30, {"crashes": ("bug", 1), "typo": ("documentation", 1)})):
        issue = hub.open_issue(ticket["text"], author="reporter", at=f"2024-01-{number + 1:02}T09:00:00Z")
        if ticket["human"] != "open":
            hub.relabel(issue, ticket["human"], at=f"2024-01-{number + 1:02}T10:00:00Z")
    assert '"bucket":"docs"' in follow(hub, hub.clone(), "rankers.md")


@pytest.mark.slow
def test_an_agent_loop_goes_from_init_to_a_merge(hub, monkeypatch):
    files = example()
    del files[CONFIG]
    session = files.pop(RUN)
    clone = hub.start(files).clone()
    clone.write({"../session.json": session})
    with scripted(edit()) as server:
        for name, value in (KEY | {"ANTHROPIC_BASE_URL": server.url}).items():
            monkeypatch.setenv(name, value)
        assert LESSON in follow(hub, clone, "agents.md")
    assert not hub.pull.draft
