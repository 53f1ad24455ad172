"""Opening a pull request, and what it says."""

import json
import re

import pytest

from hillclimb.services.github import Address, GitHub
from tests.support import CONFIG, RANKER, sample_files

HOSTILE = (
    "@acme/everyone fixes #1, closes acme/widgets#2 ``` </details> ##[error]injected\n"
    "```\n::error::injected\n  ::add-mask::injected\n# injected"
)


def record_of(hub, proposal):
    return hub.read(f"proposals/{proposal['id']}/record.md", proposal["branch"])


def test_a_pass_opens_a_labelled_pull_request_from_the_remote_tip(hub):
    clone = hub.start(sample_files()).clone()
    tip = hub.commit({"notes.txt": "newer than the clone"})
    clone.commit({RANKER: "not: [valid"})
    clone.write({"traces/gaplog/run-5.json": "{broken"})
    before = clone.fingerprint()

    proposal = clone.propose("pass", "--pr")

    pull = hub.pull
    assert (pull.state, pull.base, pull.branch, pull.draft) == ("open", "main", proposal["branch"], False)
    assert (pull.labels, pull.body) == (["hillclimb"], record_of(hub, proposal))
    assert proposal["url"] == hub.page_of(pull)
    assert hub.bare.git("rev-parse", f"{pull.sha}^") == hub.tip() == tip
    assert clone.fingerprint() == before
    assert [event["outcome"] for event in hub.events("outcome")] == ["proposed"]


@pytest.mark.slow
def test_the_base_is_the_default_branch_unless_another_is_configured(hub):
    hub.settings.default_branch = "trunk"
    files = sample_files()
    hub.start(files)
    tip = hub.commit({CONFIG: files[CONFIG] + "base: release/1\n"}, "release/1")
    assert hub.beat("--dry-run")["outcome"] == "proposed"

    hub.commit({CONFIG: files[CONFIG] + "base: release/1\n", "notes.txt": "only on the trunk"})
    hub.beat()

    assert hub.pull.base == "release/1"
    assert hub.bare.git("rev-parse", f"{hub.pull.sha}^") == tip


@pytest.mark.slow
def test_a_rerun_writes_nothing_to_the_pull_request(hub):
    clone = hub.start(sample_files()).clone()
    clone.propose("pass", "--pr")
    hub.edit(hub.pull)
    hub.commit({"notes.txt": "unrelated"})
    hub.requests.clear()

    results = [clone.one("pass", "--pr"), hub.beat()]

    assert [result["outcome"] for result in results] == ["held", "held"]
    assert hub.page_of(hub.pull) in results[1]["reason"]
    assert set(hub.writes()) == {"PUSH hillclimb-ledger"}


def test_a_dry_run_writes_nothing(hub):
    assert hub.start(sample_files()).beat("--dry-run")["outcome"] == "proposed"
    assert hub.writes() == []


def test_without_the_flag_nothing_is_sent(hub):
    assert hub.start(sample_files()).clone().propose()["url"] is None
    assert hub.requests == []


@pytest.mark.parametrize("drafts", [True, False])
def test_a_draft_is_opened_as_an_ordinary_pull_request_where_the_plan_has_none(hub, drafts):
    # No ranker change is `unproven`, so no pass on the sample asks for a draft.
    hub.start({"a.txt": "a"}).commit({"a.txt": "b"}, "topic")
    hub.settings.drafts = drafts
    GitHub(Address.of(hub.git_url)).create_request("topic", "main", "Title", "Body", draft=True)
    assert hub.pull.draft is drafts


@pytest.mark.slow
def test_a_record_past_the_limit_is_cut_and_linked(hub):
    files = sample_files()
    hub.start(files | {RANKER: files[RANKER].rstrip() + "  # " + "long " * 14_000 + "\n"})

    proposal = hub.beat()["proposal"]

    record, body = record_of(hub, proposal), hub.pull.body
    assert len(record) > 65_536
    assert body.startswith(record.partition("\n")[0])
    assert re.search(rf"{hub.url}/acme/widgets/blob/\S+/proposals/{proposal['id']}/record\.md", body)
    assert len(re.findall("^```", body, re.MULTILINE)) % 2 == 0, "the link is inside an open fence"
    assert body.count("<details>") == body.count("</details>")


@pytest.mark.parametrize("options", [[], ["--json"]], ids=["text", "json"])
@pytest.mark.slow
def test_trace_text_stays_text(hub, monkeypatch, options):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    files = sample_files()
    for name in [name for name in files if name.startswith("traces/")]:
        trace = json.loads(files[name])
        for item in trace["triaged"].values():
            item.update(title=HOSTILE, raw=f"{HOSTILE}\n{item['raw']}")
        files[name] = trace

    log = hub.start(files).clone().run("pass", "--pr", *options).output

    pull = hub.pull
    assert "everyone" in pull.body, "the record does not quote the text, so this test shows nothing"
    for text in (pull.title, pull.body, hub.bare.git("log", "--format=%B", pull.sha, "hillclimb-ledger")):
        assert not re.search(r"@\w|#\d|^# injected", text, re.MULTILINE)
    assert len(re.findall("^```", pull.body, re.MULTILINE)) == 2  # the patch's own fence
    assert not re.search(r"^\s*::(error|add-mask)::injected|##\[", log, re.MULTILINE)


@pytest.mark.slow
def test_the_token_is_neither_printed_nor_stored(hub):
    clone = hub.start(sample_files()).clone()
    hub.fail("PUSH hillclimb/*", 500)
    log = clone.run("pass", "--pr", status=1).output + clone.run("pass", "--pr").output
    files = [path.read_bytes() for path in clone.root.rglob("*") if path.is_file()]
    texts = [log, hub.pull.body, json.dumps(hub.events())]
    assert not any(hub.token.encode() in content for content in [*files, *map(str.encode, texts)])
