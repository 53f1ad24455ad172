"""Which rules are read from instructions, and on which lines their blocks stand."""

import time

import pytest

from hillclimb.agent.fixes.outline import blocks, plain, sentences
from hillclimb.agent.fixes.rules import Vocabulary, read
from hillclimb.agent.guards.match import Match, ToolCall

PROGRAMS = {"git", "npm", "pnpm", "yarn", "make", "cargo", "uv", "pip", "python", "pytest", "ruff", "go", "for", "tox"}
PATHS = {"src", "test", "tests", "web", "gen", "api/schema.json", "package.json", "tools/audit.py"}
KNOWN = Vocabulary(lambda word: word in PROGRAMS or word.startswith("./"), PATHS.__contains__)
EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")


def rules(text):
    return read(blocks("CLAUDE.md", text), KNOWN)


def asked(text):
    return [(*rule.match.run, *rule.first) for rule in rules(text)]


@pytest.mark.parametrize(
    "text",
    [
        "Run `make vet` before you commit.",
        "**Always** run `make vet` prior to each commit!",
        "Before any `git commit`, run `make vet` and repair what it reports.",
        "Before committing: `make vet`",
        "Before committing:\n\n- `make vet`\n- Launch the shop with `python shop.py`\n- `tox` doesn't work yet",
        "## Before committing\n\n```sh\nmake vet\n```\n\n- `tox` is what the nightly job uses",
        "Before committing your changes, do these:\n\n- `make vet`",
        "Check the tree with `make vet` before committing.",
        "`make vet` must pass before committing your work.",
        "Never commit without running `make vet`.",
        "Don't commit until `make vet` passes.",
        "Run the analyser (`make vet`) before committing.",
        "Run `make vet` before opening a PR or committing.",
        "Run `make vet` before committing; the hook only covers `make fmt`.",
        "Run `make vet` before committing (`make fmt` repairs most of it).",
        "Run `make vet` before committing, even if the change is tiny.",
        "Run `make vet` before committing. If it fails, fix the cause.",
        "After making changes, run `make vet` before committing.",
        "Run `make\nvet` before\ncommitting.",
        "Keep names short\nRun `make vet` before committing\nUse tabs",
        "- `make vet` - static analysis (run before committing)",
        "| task | note |\n|--|--|\n| `make vet` | Run before every commit |",
        "```sh\nmake all  # everything\nmake vet  # run before committing\n```",
        "# Shop backend\n\n## Tests\n\nRun `make vet` before committing.",
        "## When working in this repository\n\nRun `make vet` before committing.",
        "<workflow>\n- Run `make vet` before committing\n</workflow>",
        "## Before you commit\n\nThe build breaks if you forget this:\n\n```\nmake vet\n```",
        "## Commit checklist\n\n- [ ] `make vet` passes\n- [ ] No `pytest` markers left over",
        "Before committing:\n\n1. Analyse:\n   ```sh\n   make vet\n   ```\n2. If the schema moved:\n   - `make gen`",
        "Before committing:\n\n- `make vet`, which calls:\n  - `ruff check`\n- `make e2e` (optional)",
        "Before committing:\n\n- `make vet`\n- Frontend: `npm test`\n- For slow paths, `make bench`",
        "Before committing:\n\n```sh\nmake vet\nmake e2e  # only for routes\n\n# when docs move\nmake docs\n```",
        "## Before committing\n\n```sh\nnpm install\nmake vet\nnpm run dev\ngit add -u\n```",
        "## Before committing\n\n- `make vet`\n\nOther useful tasks:\n\n- `make docs`",
        "## Before committing\n\n```sh\nmake vet\n```\n\nOr in one line: `make vet`",
    ],
)
def test_a_demand_is_read(text):
    assert asked(text) == [("git commit", "make vet")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Before pushing, run `tox` and `go vet ./...`.", [("git push", "tox", "go vet")]),
        ("Run `tox` prior to opening a pull request.", [("gh pr create", "tox")]),
        ("Run `tox` before committing.\n\nRun `make vet` before committing.", [("git commit", "tox", "make vet")]),
        (
            "Run `tox` before committing and `make e2e` before pushing.",
            [("git commit", "tox"), ("git push", "make e2e")],
        ),
        ("Before pushing:\n- `pnpm lint`\n- `pnpm lint:fix`", [("git push", "pnpm lint")]),
    ],
)
def test_demands_are_gathered_by_what_they_precede(text, expected):
    assert asked(text) == expected


@pytest.mark.parametrize(
    ("written", "typed", "other"),
    [
        ("uv run pytest tests -q", "python -m pytest -x", "uv sync"),
        ("swift test", "swift test --parallel", "swift build"),
        ("npm test", "npm run test -- --bail", "npm run lint"),
        ("pnpm -r test", "pnpm --filter web test", "pnpm build"),
        ("make vet unit", "make unit && make vet", "make vet"),
        ("make -C web vet", "cd web && make vet", "make web"),
        ("./gradlew lintDebug test", "./gradlew test lintDebug --offline", "./gradlew test"),
        ("cargo +nightly fmt --all", "cargo +nightly fmt", "cargo build"),
        ("python tools/audit.py --all", "python3 ./tools/audit.py", "python other.py"),
        ("./bin/verify.sh", "/home/me/shop/bin/verify.sh 2>&1 | tail", "./bin/other.sh"),
    ],
)
def test_a_check_is_recognised_as_the_agent_types_it(written, typed, other):
    (rule,) = rules(f"Run `{written}` before committing.")
    for line, expected in ((typed, True), (other, False)):
        assert all(ToolCall("Bash", {"command": line}).running(it) for it in rule.first) == expected


@pytest.mark.parametrize(
    ("text", "match"),
    [
        ("Never run `make nuke`.", Match(run=("make nuke",))),
        ("NEVER run: `make nuke`, `tox`", Match(run=("make nuke", "tox"))),
        ("You must not run `make nuke` - it wipes the cache.", Match(run=("make nuke",))),
        ("Don't run `make nuke` unless the user asks for it.", Match(run=("make nuke",))),
        ("## 🚫 Forbidden commands\n\n- ❌ `make nuke`\n- `tox` on Fridays", Match(run=("make nuke",))),
        ("Don't:\n- Run `make nuke`\n- Write long functions", Match(run=("make nuke",))),
        ("Do not use npm or yarn in this project.", Match(run=("npm", "yarn"))),
        ("Use `pnpm` for package management, not `npm`.", Match(run=("npm",))),
        ("Do not call `pytest` directly.", Match(run=("pytest",), bare=True)),
        ("Never run `pytest`.\n\n```sh\nuv run pytest\n```", Match(run=("pytest",), bare=True)),
        ("Use `pytest -x` rather than `pytest`.", Match(run=("pytest",), unless=("pytest -x",))),
        ("Never skip the git hooks with `--no-verify`.", Match(run=("* --no-verify",))),
        ("Never pass `--force` with `git clean`.", Match(run=("git clean --force",))),
        ("Never use `git add -A` or `--update`.", Match(run=("git add -A", "git add --update"))),
        ("## Commands to avoid\n\n- `tox`", Match(run=("tox",))),
        (
            "Never use `npm`.\n\n```sh\n# bad\nnpm ci\n\n# to publish\nnpm pack\n```",
            Match(run=("npm",), unless=("npm pack",)),
        ),
        ("Never force-push.", Match(run=("git push --force",))),
        ("Never force-push to `main`.", Match(run=("git push --force * main", "git push --force * *:main"))),
        (
            "Do not commit or push to main/master.",
            Match(run=("git push * main", "git push * *:main", "git push * master", "git push * *:master")),
        ),
        ("Never hand-edit the files under `gen/`.", Match(tool=EDITORS, path=("gen",))),
        ("`api/schema.json` is generated from `src`; don't edit it.", Match(tool=EDITORS, path=("api/schema.json",))),
    ],
)
def test_a_ban_is_read(text, match):
    assert [(rule.match, rule.first) for rule in rules(text)] == [(match, ())]


@pytest.mark.parametrize(
    "text",
    [
        "If you touched the parser, run `make vet` before committing.",
        "Run `make vet` before committing changes to the parser.",
        "Run `make vet` before committing generated files.",
        "Run `make vet` before pushing a tag.",
        "Run `make vet` before committing (only for big changes).",
        "Run `make vet` before committing. Skip it for typos.",
        "Run `make vet` or `tox` before committing.",
        "Run `make vet` (or `tox`) before committing.",
        "Run `make vet PKG=<name>` before committing.",
        "Run `make gen` before `make vet`.",
        "Run `npm install` before committing.",
        "Consider running `make vet` before committing.",
        "There is no need to run `make vet` before committing.",
        "A hook runs `make vet` before each commit.",
        "**Bumping a library:** run `make vet` before committing.",
        "When the schema moves, regenerate it. Run `make vet` before committing.",
        "For a hotfix:\n\n1. Branch off.\n2. Run `make vet` before pushing.",
        "- Parser changes\n  - Run `make vet` before committing.",
        "# Shop\n\n## Cutting a release\n\nRun `make vet` before pushing.",
        "# Shop\n\n## web\n\nRun `npm test` before committing.",
        "## Rust\n\nRun `cargo test` before committing.\n\n## Python\n\nRun `tox` before committing.",
        "## Pre-commit checks\n\n- `make vet`\n\nHusky takes care of them.",
        "## Before committing\n\nIf the schema moved:\n\n```sh\nmake gen\n```",
        "Before committing:\n\n```sh\nmake vet\n# or, one by one\nruff check\n```",
        "## Before committing\n\n```sh\nmake vet\n```\n\nAlternatively, run `tox`.",
        "<example>\nRun `make vet` before committing.\n</example>",
        '<important if="you change the parser">\n\nNever run `tox`.\n\n</important>',
        "<!--\nNever run `tox`.\n-->",
        "```markdown\nNever run `tox`.\n```",
        "Never run `tox` against staging.",
        "Don't run `tox` after every edit.",
        "Never run `tox` (except in the container).",
        "Never run `pytest` without `-x`.",
        "On a laptop, never run `tox`.",
        "## On Windows\n\nNever run `make`.",
        "The unit tests never call `git`.",
        "Use `cargo check` for quick feedback instead of `cargo build`.",
        "Never use `for`.",
        "Never use `unwrap`.",
        "Never use `--force`.",
        "Never run `git checkout <file>`.",
        "Never force-push to a shared branch.",
        "Don't change the version in `package.json`.",
        "Never edit existing files in `gen/`.",
    ],
)
def test_what_is_conditional_or_unclear_is_no_rule(text):
    assert rules(text) == []


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        "---\nname: shop\n---\nNever run `tox`.",
        "\ufeff---\n# a comment\nname: shop\n---\n\nNever run `tox`.",
        "---\n\nNever run `tox`.\n\n---\n",
        "<!-- one\n\ntwo -->\nNever run `tox`.",
        "- one\n  <!-- two\n  three -->\n- Never run `tox`.",
        "```html\n<!-- open\n```\nNever run `tox`.\n\n<!-- shut -->",
        "- one\n  - two\n\n    1. Never run `tox`.",
        "Tasks\n| a | b |\n|--|--|\n| c | d |\nNever run `tox`.",
        "> [!NOTE]\n> Be brief.\n> Never run `tox`.",
        "<rules>\n## Tools\n- one\n- Never run `tox`\n</rules>\nMore",
        "One\x0ctwo\u2028three\rfour.\nNever run `tox`.",
        "Title\n=====\nA sentence that\nwraps. Never run `tox`.",
    ],
)
def test_a_rule_cites_its_own_line(text, newline):
    (rule,) = rules(text.replace("\n", newline))
    assert rule.line.line == text[: text.index("Never")].count("\n") + 1
    assert "Never run `tox`" in rule.line.text


def test_rows_and_code_know_their_lines():
    found = blocks("CLAUDE.md", "# T\n\n| a |\n|---|\n| b |\n\n> ```sh\n> one\n> <two>\n> ```\n")
    assert [(it.start, it.end, it.text) for it in found[3:]] == [(4, 5, "| b |"), (7, 9, "one\n<two>")]


@pytest.mark.parametrize("lead", ["", "# ", "Before committing:\n- ", "Never run:\n- ", "Before pushing:\n```\n"])
@pytest.mark.parametrize("unit", ["_", "a", "`", "`a`, ", ".*", "(", "[`", "<a ", "<!--\n", "use a, ", "never ", " "])
def test_a_long_line_is_read_quickly(lead, unit):
    text = f"{lead}a{unit * (50_000 // len(unit))}a"
    started = time.process_time()
    assert rules(text) == []
    assert "".join(sentences(text)) == text
    assert plain(text)
    assert time.process_time() - started < 2


@pytest.mark.parametrize("unit", ["commit or ", "the ", "a/", "or skip a ", "`a`, ", "making ", "use a "])
@pytest.mark.parametrize("lead", ["Before ", "Never use ", "Never run `a` ", "Use a, not "])
def test_a_repetitive_sentence_is_read_quickly(lead, unit):
    started = time.process_time()
    assert rules(f"{lead}{unit * (550 // len(unit))}%") == []
    assert time.process_time() - started < 1
