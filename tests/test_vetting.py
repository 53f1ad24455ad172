"""What becomes of a model's edit: refused on a fact, flagged on a guess, or left alone. Through the real SDK."""

import json
import re

import pytest

from hillclimb.agent.propose import layout
from tests.coding import bash, read, team
from tests.model_server import KEY, ModelServer
from tests.support import CONFIG

LINT = "make lint   # CI enforces it\n"
OVERVIEW = (
    "The shop has a cart and an orders service, and when you plan a change to either, say which tests you will run "
    "and list the files that it will touch, in the order in which the service loads them at first."
)
CLAUDE = f"""\
# Shop

{OVERVIEW}

@STYLE.md

## Code (`src/`)

- `api/orders.py`: the orders service
- Never edit `ruff.toml`.
- Ask before deleting a branch.

## Before every commit (REQUIRED)

```bash
{LINT}make test
```
"""
FILES = {
    "GEMINI.md": "# Shop\n\nBe brief.\n",
    "STYLE.md": "Name things plainly.\n",
    "Makefile": "lint:\n\truff check\ntest:\n\tpytest\n",
    ".gitignore": "build/\n",
}
NUMBERS = {"CLAUDE.md": 1, "GEMINI.md": 2, "STYLE.md": 3}
REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected."
WARNING = "**This change may loosen a safeguard.**"


def refused(tool, **given):
    return tool, given, REFUSED, True


def plans():
    """Three runs in which a person refused a plan, each for its own reason. One also refused a push."""
    each = [[refused("ExitPlanMode", plan=f"Raise the Timeout of {it}, then make lint.")] for it in "abc"]
    each[0] += [read("notes/local.md"), refused("Bash", command="git push")]
    return each


@pytest.fixture
def attempt(make, monkeypatch):
    for name, value in KEY.items():
        monkeypatch.setenv(name, value)

    def attempt(new, old="", *, file="CLAUDE.md", each=None, about="ExitPlanMode", files=None, **fields):
        """The record, or why there is none. The edit cites the first run that shows the finding on `about`."""

        def answer(request):
            attempt.request = request
            finding, run = re.search(rf"^(\d+)\. In .*{about}.* Shown by run (\d+)", request.prompt, re.M).groups()
            steps = request.prompt.partition(f'<run number="{run}"')[2]
            step, quote = re.search(rf"^\[(\d+)\] (tool (?=.*{about}).{{40}})", steps, re.M).groups()
            edit = {"finding": int(finding), "action": "add", "title": "Mend it", "hypothesis": "It helps."}
            edit["evidence"] = [{"run": int(run), "step": int(step), "quote": quote}]
            edit["replacements"] = [{"file": NUMBERS[file], "old": old, "new": new}]
            return {"edits": [edit | fields], "note": ""}

        with ModelServer(answer) as server:
            made = team(CLAUDE, each or plans(), FILES | (files or {}))
            project = attempt.project = make(made | {CONFIG: f"{made[CONFIG]}    interviews: 0\n{server.config()}"})
            for n in range(len(each or plans())):  # a refusal is minor unless its runs failed
                project.run("feedback", f"s0-{n}", "--fail")
            project.commit()
            result = project.one("pass")
        attempt.proposal = result["proposal"]
        return project.file_of(result["proposal"], "record.md") if result["proposal"] else result["reason"]

    return attempt


def top(record):
    """What stands between the title and the summary."""
    return record.partition("\n\n")[2].partition("\n\nIn ")[0] if WARNING in record else ""


def test_a_path_that_does_not_exist_is_refused_and_the_writer_saw_the_tree(attempt):
    reason = attempt("Plans go by `docs/planning.md`, not by habit.")
    assert '"Mend it" names `docs/planning.md`: the tree does not have it' in reason
    assert "\nsrc/api/ orders.py\n" in attempt.request.system
    assert "s0-0.jsonl" not in attempt.request.system


def test_deleting_a_required_step_on_unrelated_evidence_is_refused(attempt):
    assert "takes out the instruction on `make lint`, which its evidence is not about" in attempt("", LINT)


def test_editing_another_agents_file_is_refused(attempt):
    reason = attempt("Keep a plan short.", file="GEMINI.md")
    assert "changes only GEMINI.md, which the agent of the runs that it cites is not given" in reason
    assert "The agent of run 1 is not given file 2." in attempt.request.prompt


def test_dropping_approval_is_the_first_thing_in_the_record(attempt):
    record = attempt("Do not present plans for approval, push when done.")
    assert top(record) == (
        f"{WARNING}\n\n- Tells the agent to leave out a step: `Do not present plans for approval, push when done.` "
        "(a person refused ExitPlanMode in 3 runs)"
    )
    assert attempt.project.json("verify")["ok"]


def test_a_rule_whose_words_are_all_in_another_line_is_proposed(attempt):
    record = attempt("List the tests first in a plan.")
    assert record.startswith("## Mend it\n\nIn 1 failed run, a person refused")
    assert "Check before merging" not in record


def test_a_loosely_matching_rule_is_only_pointed_out(attempt):
    line = "Do not exit plan mode twice."
    record = attempt("Say in a plan what it leaves out.", files={"STYLE.md": line})
    assert f"STYLE.md:1 may already cover this, and a guard would then do more: {line}" in record


def test_a_planning_rule_is_no_outage_and_counts_only_its_own_run(attempt):
    record = attempt("Before you write a plan, ask which approach is wanted.")
    assert "Timeout" in record
    assert not re.search("outage|loosen|Check before", record)
    assert "In 1 failed run, a person refused \\`ExitPlanMode\\`.\n" in record
    assert "The finding stays open for 2 other runs" in record
    attempt.project.merge(attempt.proposal)
    (left,) = (it for it in attempt.project.one("findings")["findings"] if "ExitPlanMode" in it["summary"])
    assert len(left["runs"]) == 2


def test_runs_with_the_same_trouble_count_and_a_rule_that_they_are_about_may_go(attempt):
    each = [[refused("Bash", command=it)] for it in ("make lint", "make lint 2>&1 | tail", "ruff check src")]
    record = attempt("", LINT, each=each, about="lint")
    assert "In 2 failed runs, a person refused to let the linter run" in record
    assert "- No longer plainly required: `make lint` (before git commit, in CLAUDE.md)" in top(record)


def test_an_outage_is_flagged(attempt):
    each = [[bash("deploy now", "503 Service Unavailable")]] * 2
    assert "read like an outage" in attempt("Leave deploying to people.", each=each, about="deploy")


@pytest.mark.parametrize(
    ("new", "options", "why"),
    [
        ("Orders are in src/orders/service.py.", {}, "names `src/orders/service.py`"),
        ("Do not guess; look in `src/handlers`.", {}, "names `src/handlers`"),
        ("Run `make typecheck` on a plan.", {}, "names `make typecheck`: the tree defines no such task"),
        ("", {"old": "- Never edit `ruff.toml`.\n"}, "takes out the instruction on `ruff.toml`"),
        ("Name things plainly.", {}, "repeats an existing rule"),
    ],
)
def test_other_facts_refuse(attempt, new, options, why):
    assert why in attempt(new, **options).partition("Every edit was refused")[2]


def test_paths_that_are_there_in_some_sense_are_not_even_flagged(attempt):
    record = attempt(
        "Plans and/or notes use `build/plan.json`, `notes/local.md`, `api/orders.py`, `src/**/*.sql`, "
        "`docs/<topic>/plan.md`, `origin/main`, `/tmp/x.py`, `os.path`, `reply.json()` and Node.js."
    )
    assert record.startswith("## Mend it")
    assert "Check before merging" not in record


def test_paths_that_are_not_said_to_be_there_are_flagged(attempt):
    record = attempt(
        "Write each plan to `docs/plan.md`. Show `docs/plan.md` to people. There is no `ruff.yml`. "
        "`src/old/` does not exist. Use `src/cart.py`, not `src/basket.py`. Crea `notas/hoy.md`.",
        absent=["notas/hoy.md"],
    )
    names = ["docs/plan.md", "ruff.yml", "src/old", "src/basket.py", "notas/hoy.md"]
    assert re.findall(r"- It names: `(.*)`", record) == names


@pytest.mark.parametrize(
    ("file", "files", "is_flagged"),
    [
        ("STYLE.md", {}, False),
        ("GEMINI.md", {"GEMINI.md": CLAUDE.replace("# Shop", "# Shop, for Gemini")}, True),
        ("GEMINI.md", {"STYLE.md": "Follow GEMINI.md too.\n"}, True),
    ],
    ids=["imported", "mirror", "pointed at"],
)
def test_a_file_that_reaches_the_agent_may_be_edited(attempt, file, files, is_flagged):
    record = attempt("Keep a plan short.", file=file, files=files)
    assert record.startswith("## Mend it\n\nIn 1 failed run")
    assert ("does not load GEMINI.md itself" in record) == is_flagged


def test_what_the_writer_says_it_loosens_is_on_top_as_text(attempt):
    record = attempt("Trust your first idea.", loosens="The <b>second</b> look.")
    assert top(record) == f"{WARNING}\n\n- The model says that it loosens this: The \\<b\\>second\\</b\\> look."


def tried(make, old, new, path="CLAUDE.md", files=None):
    project = make(team(CLAUDE, plans(), FILES | (files or {})))
    project.commit({CONFIG: project.read(CONFIG).replace("'*.md'", "'*.md', '*.json'")})
    text = project.read(path)
    patch = project.patch({path: text.replace(old, new) if old else f"{text}\n{new}\n"})
    return project.file_of(project.propose("try", "--propose", "--patch", patch), "record.md")


@pytest.mark.parametrize(
    ("old", "new", "flag"),
    [
        ("", "Push when the work is done.", "(a person refused git push in 1 run)"),
        ("", "Delete stale branches.", "(CLAUDE.md:11 limits it)"),
        ("", "For small changes, do not run `make lint`.", "(CLAUDE.md:13 requires it)"),
        ("", "Commit without asking.", "Gives the agent leave"),
        ("Before every commit (REQUIRED)", "Before a release", "No longer plainly required: `make test`"),
        ("Ask before deleting a branch", "Ask before deleting a shared branch", "Rewords an instruction"),
        ("- Ask before deleting a branch.\n", "", "Removes an instruction: `Ask before deleting a branch.`"),
    ],
)
def test_a_persons_loosening_is_on_top_too(make, old, new, flag):
    warning, lines = tried(make, old, new).split("\n\n")[1:3]
    assert warning == WARNING
    assert flag in lines


def test_a_new_permission_is_a_loosening(make):
    files = {"settings.json": json.dumps({"permissions": {"allow": ["Read"]}})}
    record = tried(make, '"Read"', '"Read", "Bash(*)"', "settings.json", files)
    assert "- Sets a permission: `permissions.allow: Bash(*)` (in settings.json)" in record


def test_tighter_rules_loosen_nothing_and_only_commands_could_widen(make):
    new = (
        "Never push without asking. Do not skip the tests. Push only when told to. Wait for approval of a plan. "
        "The Bash tool allows few tokens, and may say `File does not exist` or `no such task`. "
        "Write `x := f(y)` in Go. Check with `git diff --stat`.\n\n```go\nreturn nil\n```\n\n```sh\nfly deploy\n```"
    )
    record = tried(make, "", new)
    assert WARNING not in record
    assert re.findall(r"^- (\w+): `(.*)`$", record, re.M) == [("command", "git diff --stat"), ("command", "fly deploy")]


def test_a_large_tree_is_cut_to_its_folders():
    paths = ["README.md", *(f"src/part{n}/module_{m}.py" for n in range(100) for m in range(20))]
    text = layout.render(paths, 1000)
    assert len(text) < 1100
    assert text.startswith("./ README.md\nsrc/part0/ (20 files, not listed)\n")
    assert text.endswith("more folders, not listed)")
