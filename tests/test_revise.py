"""Every kind of proposal can be redone without a part."""

import pytest

from hillclimb.proposals.parts import NoSuchPartError, named
from tests import coding
from tests.model_server import KEY
from tests.support import CONFIG, RANKER, sample_files, tickets
from tests.test_agent_pass import LESSON, edit, example, scripted

LABELS = ["crash", "crash report", "fixed in", "a, b", "hang (in title)"]


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("Crash.", ["crash"]),
        ("crash report because it is vague", ["crash report"]),
        ("`crash` and `fixed in`, please", ["crash", "fixed in"]),
        ("crash, hang, both are too vague", ["crash", "hang (in title)"]),
        ("a, b", ["a, b"]),
    ],
)
def test_the_parts_that_words_name(words, found):
    assert named(words, LABELS) == found


@pytest.mark.parametrize("words", ["cras", "in", "crash, hnag", "crash fixed in", ",", "that one"])
def test_words_that_name_no_one_part(words):
    with pytest.raises(NoSuchPartError):
        named(words, LABELS)


def revised(project, proposal, *words):
    """The lines that the same proposal now changes, once it verifies."""
    again = project.propose("revise", proposal["id"], *words)
    assert project.branches() == [proposal["branch"]] == [again["branch"]]
    assert project.json("verify", "--rerun")["ok"]
    lines = project.git("diff", "-U0", "HEAD", again["branch"], "--", ".", ":!proposals").splitlines()
    return [line for line in lines if line[0] in "+-" and line[:3] not in ("+++", "---") and "# hillclimb" not in line]


def test_a_proven_change_is_only_replayed_once_a_reviewer_has_chosen_among_its_keywords(make):
    items = tickets(900, dict.fromkeys(("refund", "invoice", "receipt"), ("billing", 1)))
    config = "loops:\n  desk:\n    traces: items.json\n    ranker: rules.yaml\n    ready: {runs: 1}\n"
    project = make({CONFIG: config, "rules.yaml": "rules: []\n", "items.json": items})
    proposal = project.propose()
    assert proposal["grade"] == "proven"
    assert "Choose from: " in project.run("revise", proposal["id"], "--drop", "refunds", status=2).stderr
    revised(project, proposal, "--drop", "refund")
    assert revised(project, proposal, "--drop", "receipt")[-1] == "+    any: [invoice]"
    assert "`refund` is already left out" in project.run("revise", proposal["id"], "--drop", "refund", status=2).stderr
    assert project.json("show")["grade"] == "replayed"
    project.merge(proposal)
    assert project.one("pass")["outcome"] == "nothing-found"


@pytest.mark.slow
def test_a_keyword_of_a_persons_patch(make):
    project = make(sample_files())
    patch = project.patch({RANKER: project.read(RANKER) + "  - bucket: no-action\n    any: [fixed in, intentional]\n"})
    proposal = project.propose("try", "--patch", patch, "--propose")
    assert revised(project, proposal, "--drop", "fixed in")[-1] == "+    any: [intentional]"


@pytest.mark.slow
def test_a_keyword_that_a_consolidation_would_remove(make):
    files = sample_files()
    twice = "".join(f"  - bucket: no-action\n    any: [{word}]\n" * 2 for word in ("alpha", "beta"))
    project = make(files | {RANKER: files[RANKER] + twice})
    proposal = project.propose("consolidate")
    assert [line for line in revised(project, proposal, "--drop", "alpha") if "any" in line] == ["-    any: [beta]"]
    project.merge(proposal)
    assert project.one("consolidate")["outcome"] == "nothing-found"


@pytest.mark.slow
def test_an_entry_that_a_shorter_lessons_file_would_lose(make):
    files = example(with_eval=False)
    lessons = "- Look first.\n- Ask twice.\n- Look first.\n- Ask twice.\n"
    project = make(files | {CONFIG: files[CONFIG] + "    lessons: LESSONS.md\n", "LESSONS.md": lessons})
    proposal = project.propose("consolidate")
    assert revised(project, proposal, "--drop", "look first") == ["-- Ask twice."]
    project.merge(proposal)
    assert project.one("consolidate")["outcome"] == "nothing-found"


@pytest.mark.slow
def test_a_command_that_a_guard_demands(make):
    rule = "Before every commit, run `make lint` and `make test`.\n"
    project = make(coding.team(rule, [[coding.bash("make -v"), coding.edit(), coding.bash("git commit -m x")]] * 9))
    proposal = project.propose()
    lines = "\n".join(revised(project, proposal, "--drop", "make lint"))
    assert ("make test" in lines, "make lint" in lines) == (True, False)
    assert f"# hillclimb {proposal['id']}:" in project.git("show", f"{proposal['branch']}:{coding.GUARDS}")
    project.merge(proposal)
    assert project.one("pass")["outcome"] == "nothing-found"


@pytest.mark.slow
def test_one_of_the_files_of_a_stale_line(make):
    text = "- `src/old.py` has the cart.\n- Be kind.\n"
    project = make(coding.team(text, [[coding.read("src/old.py", missing=True)]] * 9, {"GEMINI.md": text}))
    proposal = project.propose()
    assert proposal["files"] == ["CLAUDE.md", "GEMINI.md"]
    assert len(revised(project, proposal, "--drop", "GEMINI.md")) == 1
    assert project.json("show")["files"] == ["CLAUDE.md"]


@pytest.fixture
def with_model(make, monkeypatch):
    for name, value in KEY.items():
        monkeypatch.setenv(name, value)
    files = example(with_eval=False)
    return lambda server: make(files | {CONFIG: files[CONFIG] + server.config()})


@pytest.mark.slow
def test_a_line_of_a_models_edit(with_model):
    with scripted(edit(f"{LESSON}\n- Sign each answer with your name.")) as server:
        project = with_model(server)
        proposal = project.propose()
        server.requests.clear()
        assert revised(project, proposal, "--drop", "sign each answer") == [f"+{LESSON}"]
        assert server.requests == []


@pytest.mark.slow
def test_redo_gives_the_model_the_words_and_leaves_the_proposal_if_nothing_comes_of_it(with_model):
    shorter = "- Check before deleting."
    with scripted(edit()) as server:
        project = with_model(server)
        proposal, usual = project.propose(), server.answer
        result = project.one("revise", proposal["id"], "--redo", "Again.")
        assert (result["outcome"], "the same edit again" in result["reason"]) == ("held", True)
        server.answer = lambda it: {"edits": [edit(shorter)], "note": ""} if "In four words" in it.prompt else usual(it)
        assert revised(project, proposal, "--redo", "In four words.") == [f"+{shorter}"]
        assert LESSON in server.requests[-1].prompt
    assert "This is try 2" in project.file_of(proposal, "record.md")
