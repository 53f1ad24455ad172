"""An agent loop on GitHub: goals from issues, and a draft for what is unproven."""

import pytest

from tests.model_server import KEY
from tests.support import CONFIG
from tests.test_agent_pass import edit, example, scripted


@pytest.mark.slow
def test_goals_come_from_labelled_issues_and_an_unproven_fix_is_a_draft(hub):
    files = example(with_eval=False)
    with scripted(edit()) as server:
        hub.start(files | {CONFIG: files[CONFIG] + server.config()})
        hub.open_issue("Lose no data", body="Above all in archives.", labels=["hillclimb:goal"])
        hub.open_issue("Be faster", body="An outsider's text.", labels=["hillclimb:goal"], association="NONE")
        hub.open_issue("Not a goal")
        hub.clone().one("pass", "--pr", env=KEY)
    prompt = server.requests[-1].prompt
    written = ("Lose no data: Above all", "Be faster", "outsider", "Not a goal")
    assert [words for words in written if words in prompt] == ["Lose no data: Above all", "Be faster"]
    assert hub.pull.draft
