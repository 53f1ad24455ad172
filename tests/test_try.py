"""A person's own idea."""

import pytest

from tests.support import CONFIG, PYTHON_RANKER, RANKER, sample_files, ticket_files, tickets

NO_ACTION = ("try", "--bucket", "no-action", "--keyword")


def test_good_keywords_pass_and_make_a_branch_only_when_asked(gaplog):
    idea = (*NO_ACTION, "Intentional", "--keyword", "fixed in", "--check")
    tried = gaplog.propose(*idea)
    assert (tried["grade"], tried["branch"], gaplog.branches()) == ("replayed", None, [])
    proposed = gaplog.propose(*idea, "--propose")
    assert (proposed["id"], gaplog.branches()) == (tried["id"], [proposed["branch"]])
    assert gaplog.json("verify", proposed["id"], "--rerun")["ok"]
    assert gaplog.one("pass")["outcome"] == "held"


@pytest.mark.parametrize(
    ("keyword", "outcome", "words"),
    [
        ("correct", "rejected", "G-13"),
        ("nowhere", "rejected", "moves none of the items"),
        ("sticky", "inconclusive", "could be luck"),
    ],
)
def test_a_keyword_that_does_not_pass_says_why(gaplog, keyword, outcome, words):
    result = gaplog.one(*NO_ACTION, keyword, "--propose")
    assert (result["outcome"], gaplog.branches()) == (outcome, [])
    assert words in result["reason"]
    gaplog.run(*NO_ACTION, keyword, "--check", status=3)


def test_only_a_first_rule_takes_from_another_bucket(gaplog):
    gaplog.run("override", "G-09", "security", "--because", "pasting")
    gaplog.commit()
    idea = ("try", "--bucket", "security", "--keyword", "pasting")
    assert gaplog.one(*idea)["outcome"] == "rejected"
    gaplog.merge(gaplog.propose(*idea, "--first", "--propose"))
    assert [item["id"] for item in gaplog.lines("bucket", "security", "--json")] == ["G-09"]


def test_a_persons_idea_is_never_proven_and_must_meet_the_floor(make):
    project = make(ticket_files(tickets(900, {"refund": ("billing", 1), "invoice": ("billing", 0.7)})))
    assert project.propose("try", "--bucket", "billing", "--keyword", "refund")["grade"] == "replayed"
    assert project.one("try", "--bucket", "billing", "--keyword", "invoice")["outcome"] == "rejected"
    assert project.events("look") == []


def test_a_patch_is_proved_from_stdin(gaplog):
    patch = gaplog.patch({RANKER: gaplog.read(RANKER) + "  - {bucket: no-action, any: [intentional]}\n"})
    result = gaplog.one("try", "--patch", "-", stdin=(gaplog.root / patch).read_bytes())
    assert result["outcome"] == "proposed"
    assert "1 of 3" in result["reason"]


def test_a_patch_that_undoes_right_answers_is_rejected(gaplog):
    patch = gaplog.patch({RANKER: "rules:\n  - {bucket: no-action, any: [intentional]}\n"})
    assert gaplog.one("try", "--patch", patch)["outcome"] == "rejected"


def _escapes(project, how):
    if how == "parent":
        file = project.root.parent / "change.patch"
        file.write_text(
            "diff --git a/../x b/../x\nnew file mode 100644\n--- /dev/null\n+++ b/../x\n@@ -0,0 +1 @@\n+x\n"
        )
        return file
    if how == "mode":
        (project.root / RANKER).chmod(0o755)
    elif how == "link":
        (project.root / RANKER).unlink()
        (project.root / RANKER).symlink_to("../.github/hillclimb.yml")
    elif how == "rename":
        project.git("mv", RANKER, "elsewhere.yaml")
    return project.patch({} if how in ("mode", "link", "rename") else {how: "{}\n"})


@pytest.mark.parametrize("how", [CONFIG, "traces/gaplog/run-4.json", "new.txt", "mode", "link", "rename", "parent"])
def test_a_patch_that_leaves_the_harness_is_aborted_and_logged(gaplog, how):
    assert gaplog.one("try", "--patch", _escapes(gaplog, how), "--propose", status=1)["outcome"] == "aborted"
    assert gaplog.branches() == []
    assert [event["outcome"] for event in gaplog.events("outcome")] == ["aborted"]


def _with_branch(project, test):
    last = "    return 'open',"
    return project.patch(
        {"rankers/triage.py": PYTHON_RANKER.replace(last, f"    if {test}\n        return 'no-action', ''\n{last}")}
    )


def test_a_patch_that_knows_the_ids_is_rejected(make):
    project = make(sample_files(python=True))
    result = project.one("try", "--patch", _with_branch(project, "entry['id'] in ('G-11', 'G-17', 'G-20'):"))
    assert (result["outcome"], "by reading an id" in result["reason"]) == ("rejected", True)


@pytest.mark.slow
def test_a_reason_in_a_comment_vouches_for_nothing(make):
    project = make(sample_files(python=True))
    assert (
        project.one("try", "--patch", _with_branch(project, "'sticky' in text:  # intentional"))["outcome"]
        == "inconclusive"
    )


def test_a_ranker_that_disagrees_with_itself_proves_nothing(make, tmp_path):
    project = make(sample_files(python=True))
    seen = f"open({str(tmp_path / 'seen')!r}, 'a')"
    test = f"'intentional' in text and {seen}.tell() == 0 and {seen}.write('x'):"
    assert "not on chance or state" in project.run("try", "--patch", _with_branch(project, test), status=2).stderr


def test_a_change_that_breaks_more_than_it_mends_fails_any_floor(make):
    project = make(ticket_files(tickets(600, {"refund": ("billing", 0.4), "x": ("y", 1)}), "    min_precision: 0.3\n"))
    assert project.one("try", "--bucket", "billing", "--keyword", "refund")["outcome"] == "rejected"


def test_a_misspelt_bucket_is_pointed_out(gaplog):
    assert (
        "Did you mean `no-action`?" in gaplog.one("try", "--bucket", "no-acton", "--keyword", "intentional")["reason"]
    )
