"""A patch means the same whichever of git's settings shaped it."""

import subprocess

import pytest

from tests.support import CONFIG, Project

LINES = "One.\n\nTwo.\nThree.\nFour.\n"
FILES = {
    CONFIG: "loops:\n  agent:\n    traces: traces/*.json\n    harness: ['**/*.md']\n",
    "traces/run.json": [{"role": "user", "content": "Go."}],
    # The same at the root, so that a misread path would still apply.
    "main.md": LINES,
    "prompts/main.md": LINES,
    "prompts/old é.md": "Keep this.\n",
}
INSERTED = LINES.replace("Two.\n", "Two.\nRead each result.\n")
RENAMED = {"prompts/old é.md": None, "prompts/new name.md": "Keep this.\n"}


def diff(project, edits, *options):
    """The patch as someone in prompts/ makes it, and the tree that it should lead to."""
    project.write(edits)
    project.git("add", "-A")
    command = ["git", "diff", "--cached", *options]
    return subprocess.check_output(command, cwd=project.root / "prompts"), project.git("write-tree")


@pytest.mark.parametrize(
    ("settings", "edits", "options"),
    [
        ("noprefix=true", {"prompts/main.md": INSERTED}, ()),
        ("noprefix=true", RENAMED, ()),
        ("context=0", {"prompts/main.md": INSERTED}, ()),
        ("relative=true", {"prompts/main.md": INSERTED}, ()),
        ("relative=true", {"prompts/main.md": INSERTED}, ("--no-relative",)),
        ("relative=true noprefix=true context=0", {"prompts/main.md": INSERTED, "prompts/b.md": "B.\n"}, ()),
        ("mnemonicPrefix=true suppressBlankEmpty=true", {"prompts/main.md": INSERTED, **RENAMED}, ()),
        ("renames=false", {"prompts/main.md": INSERTED}, ("--src-prefix=./", "--dst-prefix=./")),
    ],
)
def test_a_patch_is_read_as_it_was_meant(make, settings, edits, options):
    project = make(FILES)
    for setting in settings.split():
        project.git("config", *f"diff.{setting}".split("="))
    patch, tree = diff(project, edits, *options)
    inside = Project(project.root / "prompts")
    proposal = inside.one("try", "--patch", "-", "--propose", stdin=patch)["proposal"]
    assert project.git("diff-tree", "--name-only", tree, proposal["branch"]) == "proposals"
    assert "\n\n" not in project.file_of(proposal, "change.patch")
    inside.run("verify", proposal["id"])


def test_a_patch_without_context_is_not_applied_to_other_text(make):
    project = make(FILES)
    patch, _ = diff(project, {"prompts/main.md": INSERTED}, "-U0")
    project.commit({"prompts/main.md": f"Zero.\n{LINES}"})
    assert "no lines of context" in project.run("try", "--patch", "-", stdin=patch, status=2).stderr


def test_the_output_of_an_external_diff_is_refused_with_the_cure(make):
    project = make(FILES)
    project.git("config", "diff.external", "echo")
    patch, _ = diff(project, {"prompts/main.md": INSERTED})
    assert "--no-ext-diff" in project.run("try", "--patch", "-", stdin=patch, status=2).stderr
