"""Edits that break a file, or lose a variable or an import, whoever makes them."""

import base64
import json
import shlex

import pytest

from hillclimb.agent.ablate.parts import Parts
from hillclimb.agent.eval.judge import Judge
from hillclimb.agent.harness.markdown import outside_code
from hillclimb.agent.harness.syntax import breakage
from hillclimb.agent.harness.variables import variables
from tests.support import CONFIG
from tests.test_harness_files import SKILL, loop_files, spaces

PATH = "skills/ship/SKILL.md"
BROKEN = SKILL.replace("releases", "releases: tagging")
PROMPT = "Help {user} today.\n\nFollow @git.md closely.\n\nBe brief.\n"
FILES = {PATH: SKILL, "prompt.md": PROMPT, "git.md": "Commit often.\n"}
EVAL = "    eval:\n      tasks: tasks.jsonl\n      run: echo run >> $TALLY\n      env: [TALLY]\n"
TASKS = {"tasks.jsonl": "".join(f'{{"id": "t{n}"}}\n' for n in range(8))}


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        (PATH, SKILL, BROKEN, ":3:30: the front matter is not valid YAML"),
        (PATH, SKILL.replace("\n", "\r\n"), BROKEN.replace("\n", "\r\n"), ":3:30: the front matter is not valid"),
        (PATH, None, BROKEN, ":3:30: the front matter is not valid YAML"),
        (PATH, SKILL, "\n" + SKILL, ":1: the front matter is gone"),
        (PATH, SKILL, "", ":1: the front matter is gone"),
        (PATH, SKILL, SKILL.replace("---\n\n", "\n"), ":1: the front matter is not closed"),
        (PATH, SKILL, SKILL.replace("name: ship\n", ""), ":2: the front matter loses its `name`"),
        (PATH, SKILL, SKILL.replace("Use", "#1"), ":3: the front matter loses its `description`"),
        (PATH, SKILL, SKILL.replace("ship\n", "ship\nname: b\n"), ":3: the front matter is not valid: `name` appears"),
        ("a.json", "{}", '{\n"a": 1\n"b": 2}', ":3: the file is no longer valid JSON"),
        ("a.yaml", "a: 1", "a: 1\nb: c: d", ":2: the file is no longer valid YAML"),
        ("a.toml", "a = 1", "a = 1\nb = c\n\n", ":2: the file is no longer valid TOML"),
        ("a.py", "a = 1", "a = 1\nb = = 2", ":2: the file is no longer valid Python"),
        (PATH, SKILL, SKILL.replace("Use for releases", '"Use for: releases"'), None),
        (PATH, BROKEN, BROKEN + "More.", None),
        (PATH, BROKEN, SKILL, None),
        (PATH, BROKEN, "Tag the commit.", ":1: the front matter is gone"),
        (PATH, BROKEN, BROKEN.replace("name: ship\n", ""), ":1: the front matter loses its `name`"),
        ("a.md", "---\nA rule.\n---\n", "Another.", None),
        ("a.mdc", "---\nglobs:\n---\n", "---\nglobs: *.ts\n---\n", None),
        ("a.json", "// Notes\n{}", "// More notes\n{}", None),
        ("a.yaml", "a: 1", "a: !Ref b\n---\nc: 2", None),
    ],
)
def test_what_breaks_a_file(path, old, new, expected):
    fault = breakage(path, old, new)
    assert str(fault).startswith(path + expected) if expected else fault is None


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("prompt.txt", "{a} {b.c!r} {{ d | trim }} {{d}} ${e} `{f:>3}`", "{a};{b.c!r};{{ d | trim }};${e};{f:>3}"),
        ("prompt.txt", '{"a": 1} {{"b": 2}} {c: d} {} costs $5', ""),
        (".claude/commands/fix.md", "Fix `$ARGUMENTS` in $1 for $20, at /users/{id}", "$ARGUMENTS;$1"),
        (PATH, "Run `${SKILL_DIR}/x` on /users/{id}", "${SKILL_DIR}"),
        ("CLAUDE.md", "You work on {{project}}. Run `ls ${HOME}` at /users/{id}.", "{{project}}"),
    ],
)
def test_what_counts_as_a_variable(path, text, expected):
    assert ";".join(variables([path], text).values()) == expected


def with_model(make, reply):
    files = loop_files([PATH, "prompt.md"], "    interviews: 0\n") | FILES
    command = json.dumps(shlex.join(["printf", "%s", json.dumps(reply)]))
    return make(files | {CONFIG: f"{files[CONFIG]}model:\n  command: {command}\n"})


def edit(file, old, new):
    evidence = [{"run": 1, "step": 2, "quote": "rejected: protected branch"}]
    about = {"finding": 1, "action": "reframe", "title": "Reword", "hypothesis": "It is unclear."}
    return about | {"evidence": evidence, "replacements": [{"file": file, "old": old, "new": new}]}


def test_a_models_edits_are_refused_with_their_places(make):
    edits = [edit(2, "releases", "releases: tagging"), edit(1, "{user}", "people"), edit(1, "@git.md", "`@git.md`")]
    result = with_model(make, {"edits": edits, "note": ""}).one("pass")
    assert result["outcome"] == "nothing-found"
    assert f"{PATH}:3:30: the front matter is not valid YAML" in result["reason"]
    assert "prompt.md:1: the variable `{user}` is lost" in result["reason"]
    assert "prompt.md:3: the import `@git.md` is lost" in result["reason"]


def test_a_model_may_not_repeat_an_imported_rule(make):
    project = with_model(make, {"edits": [edit(1, "", "Commit small steps often.")], "note": ""})
    project.commit({"git.md": "Commit small steps often.\n"})
    assert "repeats an existing rule" in project.one("pass")["reason"]


@pytest.mark.parametrize(("path", "text"), [(PATH, BROKEN), ("prompt.md", PROMPT.replace("{user}", "people"))])
def test_publishing_checks_again(make, tmp_path, path, text):
    project = with_model(make, {"edits": [edit(1, "Be brief.", "Open a pull request.")], "note": ""})
    folder = tmp_path / "steps"
    for step in ("claim", "work"):
        project.run("pass", "--step", step, "--dir", folder)
    bundle = json.loads((folder / "bundle.json").read_text())
    bundle["attempts"][0]["proofs"][0]["change"]["files"] = {path: base64.b64encode(text.encode()).decode()}
    (folder / "bundle.json").write_text(json.dumps(bundle))
    result = project.one("pass", "--step", "publish", "--dir", folder, status=1)
    assert result["reason"].startswith(f"The change is refused. {path}:")
    assert project.branches() == []


def test_a_persons_broken_patch_costs_no_run(make, tally, tmp_path):
    project = make(loop_files([PATH], EVAL) | FILES | TASKS)
    sound = tmp_path / "sound.patch"
    (tmp_path / project.patch({PATH: SKILL + "Push the tag.\n"})).rename(sound)
    broken = project.patch({PATH: BROKEN})
    for patches in (["--patch", broken], ["--patch", sound, "--patch", broken]):
        result = project.one("try", "--check", *patches, status=3)
        assert result["outcome"] == "rejected"
        assert f"{PATH}:3:30: " in result["reason"]
        assert "quote values" in result["reason"]
    assert tally() == []


def test_what_a_person_loses_is_flagged(make):
    project = make(loop_files(["prompt.md"]) | FILES | {"prompt.md": PROMPT + "\n@~/mine.md\n"})
    proposal = project.propose("try", "--propose", "--patch", project.patch({"prompt.md": "Be brief.\n"}))
    record = project.file_of(proposal, "record.md").replace("\u200b", "")  # which keeps `@` from being a mention
    assert "- lost variable: `{user} (prompt.md:1)`\n- lost import: `@git.md (prompt.md:3)`" in record
    assert "`@~/mine.md (prompt.md:7)`" in record
    assert "could widen" not in record
    assert project.json("verify")["ok"]


def test_ablation_offers_no_removal_that_loses_anything(make):
    text = PROMPT + "\nGreet {{name}}.\n\nThank {{name}}.\n"
    space = spaces(make(loop_files(["prompt.md"], EVAL) | FILES | TASKS | {"prompt.md": text}))[0]
    entries, *groups = Parts(Judge(space._base, space.config, space.config.eval), space.harness).grains()
    assert sorted(part.subject for part in entries) == ["Be brief.", "Greet {{name}}.", "Thank {{name}}."]
    left = {part.removal.files["prompt.md"] for parts in groups for part in parts}
    assert left == {b"Help {user} today.\n\nFollow @git.md closely.\n\nThank {{name}}.\n"}


def test_a_consolidation_keeps_only_the_groups_that_lose_nothing(make):
    groups = [{"entries": [number], "action": "dropped", "text": "", "why": "Idle."} for number in (1, 2, 3)]
    project = with_model(make, {"groups": groups})
    project.commit({PATH: None})  # the longest file is the one that is shortened
    project.merge(project.propose("consolidate"))
    assert project.read("prompt.md").strip() == PROMPT.replace("Be brief.", "").strip()


def test_ablation_parses_a_long_file_only_for_the_entries_that_could_lose_something(make):
    text = "Follow @git.md.\n\n" + "".join(f"- Run `make {n}`.\n" for n in range(200))
    space = spaces(make(loop_files(["prompt.md"], EVAL) | FILES | TASKS | {"prompt.md": text}))[0]
    outside_code.cache_clear()
    entries, *_ = Parts(Judge(space._base, space.config, space.config.eval), space.harness).grains()
    assert len(entries) == 200
    assert outside_code.cache_info().misses < 5
