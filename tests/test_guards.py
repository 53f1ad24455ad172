"""The shell parser, the matcher, and reading and editing a guards file."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hillclimb.agent.guards import edit, file, hook
from hillclimb.agent.guards.guard import Guard, events, objection
from hillclimb.agent.guards.match import Match, ToolCall
from hillclimb.change import stamp
from hillclimb.errors import InputError
from hillclimb.text import shell

PATH = "guards.yaml"
STAMP = stamp("0123456789ab", "for CLAUDE.md:3")


def read(text):
    return file.read(PATH, text.encode())


def guard_of(keys):
    (guard,) = read(f"guards:\n  - say: No.\n    {keys.replace(chr(10), chr(10) + '    ')}\n")
    return guard


def call_of(call):
    return ToolCall("Bash", {"command": call}) if isinstance(call, str) else ToolCall(*call)


def on(tool, path):
    return tool, {"file_path": path}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("a 1 && b || c; d | e & f\ng", ["a 1", "b", "c", "d", "e", "f", "g"]),
        ("echo 'a; git push' \"b && git push\"", ["echo a; git push b && git push"]),
        ("ls # && git push\n# git push\npwd", ["ls", "pwd"]),
        ("echo a\\;b", ["echo a;b"]),
        ("cat <<EOF\ngit push\nEOF\nls", ["cat", "ls"]),
        ("cat <<-'EOF' > f && ls\n\t$(git push)\n\tEOF", ["cat", "ls"]),
        ("cat <<EOF\n$(date)\nEOF", ["cat", "date"]),
        ("cat <<EOF\ngit push", ["cat"]),
        ("cat <<< 'git push'", ["cat"]),
        ("x=\"$(cat <<'EOF'\nit's (\ngit push\nEOF\n)\" && ls", ["cat", "ls"]),
        ("echo `date` $(pwd)", ["date", "pwd", "echo `date` $(pwd)"]),
        ("if a; then b; else c; fi; for x in 1; do d; done", ["a", "b", "c", "d"]),
        ("f() { git push; }", []),
        ("git push \\\n  --force", ["git push --force"]),
        ("git push 2>&1 >log --force", ["git push --force"]),
        ("a | b | c\ngit push 2>&1 | tail", ["a", "b", "c", "git push", "tail"]),
        ("a | b | c # x\nd > f\ne | f | g\nh > f", ["a", "b", "c", "d", "e", "f", "g", "h"]),
        ("ls\n\\rm x", ["ls", "rm x"]),
        ("export A=1 && unset B", ["export A=1", "unset B"]),
        ("A=1 sudo -u me timeout 5m env B=2 uv run --with x python3 -m pytest -q", ["pytest -q"]),
        ("command -v git", ["command -v git"]),
        ("git -C a -c b=c --no-pager --git-dir d --work-tree=e log", ["git log"]),
        ("bash -lc 'a && sh -c \"b\"'", ["a", "b"]),
        ("bash -e -o pipefail -c 'a | b'", ["a", "b"]),
        ("bash run.sh -c 'git push'", ["run.sh -c git push"]),
        ("eval 'git push'", ["git push"]),
        ("echo 'not closed; git push", ["echo"]),
        ("", []),
    ],
)
def test_the_commands_of_a_line(line, expected):
    assert [" ".join(it.own) for it in shell.commands(line)] == expected


@pytest.mark.parametrize(
    ("line", "folder"),
    [
        ("cd a && cd b/../c && ls", "a/c"),
        ("cd a; cd /b; ls", "/b"),
        ("(cd a && pwd); ls", ""),
        ("cd a && git -C b status", "a/b"),
        ("git -C b status; ls", ""),
        ("cd a; pushd b; popd; ls", "a"),
        ("cd a && bash -c 'cd b; ls'", "a/b"),
    ],
)
def test_the_folder_of_the_last_command(line, folder):
    assert shell.commands(line)[-1].folder == folder


@pytest.mark.parametrize(
    ("line", "operators"),
    [
        ("a && b | c || d\ne", ["&&", "|", "||", ";", ""]),
        ("a\n[ -f x ] || b", [";", ""]),
        ("a\nX=1 && b", [";", ""]),
        ("a <<EOF | b\nx\nEOF", ["|", ""]),
    ],
)
def test_what_joins_commands(line, operators):
    assert [it.then for it in shell.commands(line)] == operators


def test_a_long_chain_is_read_whole():
    assert len(shell.commands(" && ".join(["ls"] * 3000))) == 3000


@given(st.lists(st.sampled_from([*"a'\"`$(){}<>|&;#\\\n =é\ud800", "<<E", "git -C", "sudo ", "sh -c ", "export "])))
@settings(deadline=None)
def test_any_line_gives_commands_that_have_a_program(parts):
    assert all(it.own and len(it.words) == len(it.unquoted) for it in shell.commands("".join(parts)))


# A guard's keys, the calls that it matches, and those that it does not.
MATCHES = [
    (
        "run: git push",
        ["git push", "cd a && git -C b push origin", "A=1 sudo /usr/bin/git push", "sh -c 'git push'", "x=$(git push)"],
        ["git stash push", "git -p log --grep push", "echo git push", "git commit -m 'git push'", "ls # git push"],
    ),
    (
        "run: git push --force",
        ["git push -f", "git push origin main --force", "git push -uf a", "/usr/bin/git push -f"],
        ["git push", "git push --force-with-lease", "git push && rm --force a"],
    ),
    ("run: git push --force*", ["git push --force", "git push -f", "git push --force-with-lease=a"], ["git push -u"]),
    ("run: git push -f*", ["git push -f"], ["git push"]),
    ("run: git push --force:*", ["git push -f a"], ["git push"]),
    ("run: git push *", ["git push", "git push -f", "git push a b"], ["git pull"]),
    ("run: git push:*", ["git push", "git push a"], ["git pull"]),
    ("run: check.sh", ["bash scripts/check.sh", "./scripts/check.sh"], ["cat scripts/check.sh"]),
    ("run: tsc", ["pnpm tsc --noEmit", "yarn tsc"], ["pnpm add tsc"]),
    ("run: cargo fmt", ["cargo +nightly fmt"], ["cargo +nightly test"]),
    ("run: git push * main", ["git push origin main", "git push -u origin main"], ["git push origin main-2"]),
    ("run: git push main", ["git push origin main"], ["git push origin a"]),
    (
        "run: rm -rf /",
        ["rm -rf /", "sudo /bin/rm -fr /", "rm -r -f a /", "rm -Rfvi /", "rm --recursive --force /"],
        ["rm -rf /tmp/a", "rm -rf ./", "rm -f /", "rm -rf ''"],
    ),
    ("run: rm -rf .", ["rm -rf ./"], ["rm -rf ./a"]),
    ("run: rm -rf build", ["rm -rf a b ./build/"], ["rm -rf builds"]),
    ("run: rm dist/*", ["rm ./dist/a"], ["rm a"]),
    ("run: git clean -f", ["git clean -xdfq"], ["git clean -n"]),
    ("run: find -delete", ["find . -delete"], ["find . -depth -name a"]),
    ("run: pip install requests", ["pip install a requests", "python3 -m pip install requests"], ["pip show requests"]),
    ("run: npm test", ["npm run test", "npm --prefix web test"], ["npm install test", "npm run test:unit"]),
    ("run: make lint", ["make -j4 build lint"], ["make build"]),
    ("run: uv run pytest", ["uv run -q pytest"], ["uv run python -m pytest", "pytest"]),
    ("run: kubectl delete --context prod", ["kubectl delete a --context=prod"], ["kubectl delete --context=dev"]),
    ("run: kubectl delete --context=prod", ["kubectl --context prod delete a"], ["kubectl delete --context dev"]),
    ("run: git -c core.hooksPath=*", ["git -c core.hooksPath=/dev/null commit"], ["git -c a=b commit"]),
    ("run: HUSKY=0 git commit", ["A=1 HUSKY=0 B=2 git commit"], ["git commit", "HUSKY=0 git log"]),
    ("run: export AWS_*", ["export AWS_PROFILE=a"], ["export A=1"]),
    ("run: sudo", ["sudo ls", "A=1 sudo ls"], ["man sudo"]),
    ("run: '* --no-verify'", ["git commit -n", "git push --no-verify"], ["git commit -m 'no --no-verify'"]),
    ("run: gh api */pulls/<n>", ["gh api repos/a/pulls/12"], ["gh api repos/a/pulls/b"]),
    ("run: grep 'a|b'", ['grep -r "a|b" .'], ["grep a"]),
    ("run: [npm, yarn]", ["npm i", "yarn"], ["pnpm i"]),
    ("run: pytest\nbare: yes", ["cd a && pytest"], ["uv run pytest", "A=1 pytest"]),
    ("run: pytest\nunless: source *activate", ["pytest"], ["source .venv/bin/activate && pytest"]),
    ("run: ls\nunquoted: '['", ["ls app/[id]"], ["ls 'app/[id]'", "ls app/\\[id\\]"]),
    ("run: git add\npath: .env", ["git add a/.env"], ["git add a; cat .env"]),
    (
        "path: .env",
        [on("Read", "/a/.env"), on("Edit", "C:\\a\\.env"), "cat < .env", "a --env-file=.env", "cat '/My Code/.env'"],
        [on("Read", "/a/.env.example"), "echo .env >> .gitignore", "git commit -m 'Ignore a/.env'"],
    ),
    ('path: "**/*.lock"', [on("Write", "uv.lock"), "rm a/b.lock", "> a.lock echo"], [on("Write", "/a/lock.py")]),
    ("path: ./secrets/", [on("Read", "/a/secrets/b"), "cd secrets && cat b"], [on("Read", "/a/secrets.md")]),
    ("path: dist/**", ["rm -r dist", ("Glob", {"pattern": "dist/*.js"})], ["rm -r distro"]),
    ("path: ~/.ssh", [on("Read", "/home/me/.ssh/id"), "cat ~/.ssh/id", "cat $HOME/.ssh/id"], ["ssh a"]),
    ("path: src\\gen", [on("Edit", "/a/src/gen/b.py")], [on("Edit", "/a/gen/b.py")]),
    ("tool: [Edit, Write]\npath: gen", [on("Write", "/a/gen/b")], [on("Read", "/a/gen/b"), on("Edit", "/a/b")]),
    ("tool: mcp__*", [("mcp__a__b", {}), ("mcp__a__b", None)], ["mcp__a"]),
    ("tool: mcp__github", [("mcp__github__merge", {})], [("mcp__github2__merge", {})]),
    ("tool: T\nwith: {a: True}", [("T", {"a": True})], [("T", {"a": False}), ("T", {}), ("T", "a")]),
    ("tool: T\nwith: {a: 5, b: <none>}", [("T", {"a": 5})], [("T", {"a": 5, "b": 0})]),
    ("tool: T\nwith: {a: <list>, b: <any>}", [("T", {"a": [], "b": 0})], [("T", {"a": "", "b": 0})]),
    ("tool: T\nwith: {url: '*.internal/*'}", [("T", {"url": "https://a.internal/b"})], [("T", {"url": "a"})]),
    ("tool: T\nwith: {a: '*'}", [("T", {"a": "*"})], [("T", {"a": "b"})]),
]


@pytest.mark.parametrize(("keys", "matching", "others"), MATCHES, ids=[case[0] for case in MATCHES])
def test_what_a_guard_matches(keys, matching, others):
    match = guard_of(keys).match
    assert [call for call in matching + others if match.places(call_of(call))] == matching


@pytest.mark.parametrize(
    ("call", "edited"),
    [
        (on("Edit", "/a/b.py"), ["/a/b.py"]),
        (("NotebookEdit", {"notebook_path": "/a/b.ipynb"}), ["/a/b.ipynb"]),
        ("cd a && cat > b.py <<EOF\nx\nEOF", ["a/b.py"]),
        ("echo 'a; b\nc' >> b.py", ["b.py"]),
        ("{ echo a; echo b; } > b.py", ["b.py"]),
        ("sed -i '' s/a/b/ a.py b.md", ["a.py", "b.md"]),
        ("sed -Ei -e s/a/b/ -e s/c/d/ a.py", ["a.py"]),
        ("perl -0pi -e 's/a/b/' a.py", ["a.py"]),
        ("git ls-files | xargs sed -i s/a/b/", ["."]),
        ("echo a | tee -a b.py", ["b.py"]),
        (on("Read", "/a/b.py"), []),
        (on("Write", "/tmp/notes.txt"), []),
        (on("Write", "C:\\me\\.claude\\plans\\a.md"), []),
        ("make > log; make | tee log", []),
        ("sed -n /-i/p a.py; echo a > /dev/null; echo 'a > b' >&2", []),
    ],
)
def test_what_counts_as_an_edit(call, edited):
    assert [event.what for event in events(call_of(call), ())] == edited


@pytest.mark.parametrize(
    ("calls", "missing"),
    [
        (["git commit"], None),
        ([on("Edit", "/a/b.py"), "git commit"], ("lint", "test")),
        ([on("Edit", "/a/b.py"), "lint", "git commit"], ("test",)),
        ([on("Edit", "/a/b.py"), "lint", "test && git commit"], None),
        ([on("Edit", "/a/b.py"), "lint", "git commit && test"], ("test",)),
        ([on("Edit", "/a/b.py"), "lint; test", on("Edit", "/a/b.md"), "git commit"], None),
        (["lint; test; echo a > b.py; git commit"], ("lint", "test")),
        ([on("Edit", "/a/b.py"), "git -C /a commit"], ("lint", "test")),
        ([on("Edit", "/a/b.py"), "git -C /other commit"], None),
    ],
)
def test_what_is_missing_at_the_last_call(calls, missing):
    guard = guard_of("run: git commit\nfirst: [lint, test]\nignore: '*.md'")
    *before, last = map(call_of, calls)
    objected = objection(guard, last, [event for call in before for event in events(call, guard.first)][::-1])
    assert (objected and objected.missing) == missing


@pytest.mark.parametrize(
    ("keys", "problem", "fix"),
    [
        ("rn: a", "unknown key `rn`", "Did you mean `run`?"),
        ("run:", "`run` is empty", "Give it a value"),
        ("path: [a, '']", "an entry of `path` is empty", "Give it a value"),
        ("with: {a: }", "`a` is empty", "Give it a value"),
        ("run: a, b", "looks like several values", "Write `[a, b]`"),
        ("run: echo 'a", "is not closed", "Close it"),
        ("first: lint && test", "is not one command", "Write a list"),
        ("first: lint; test", "is not one command", "Write a list"),
        ("run: curl *|sh", "is not one command", "Write a list"),
        ("run: echo > .env", "has a redirection", "`path:`"),
        ("run: Bash(git push:*)", "is a permission rule", "Write the command alone"),
        ("run: git push.*--force", "is a regular expression", "Only `*` is special"),
        ("run: rm\\s+-rf", "is a regular expression", "Only `*` is special"),
        ("run: git (push|commit)", "is a regular expression", "write a list"),
        ("run: 'git {push,commit}'", "has a choice in braces", "write a list"),
        ("run: --no-verify", "names no program", "begin with `*`"),
        ("run: git push \u2014force", "has a typographic dash", "Write `-` or `--`"),
        ("run: git\xa0push", "has a no-break space", "Replace it"),
        ("tool: Edit|Write", "is not a tool's name", "write a list"),
        ("tool: mcp__.*", "is not a tool's name", "Only `*` is special"),
        ("tool: Read(.env)", "is a permission rule", "add `run:` or `path:`"),
        ("tool: bash", "has no tool `bash`", "Write `Bash`"),
        ("tool: Edit\n    run: sed", "runs no commands", "Write a guard for each"),
        ("path: *.lock", "not valid YAML", "quote values that begin with *"),
        ("path: '*.{js,ts}'", "has a choice in braces", "Write a list"),
        ("path: '!a'", "is a negation", "List only"),
        ("path: \\.env$", "is a regular expression", "Write a pattern"),
        ("bare: maybe", "`bare` cannot be `maybe`", "Write true or false"),
        ("ignore: a\n    run: b", "means nothing without `first`", "Add `first:`"),
    ],
)
def test_an_error_in_a_key_names_its_line_and_the_fix(keys, problem, fix):
    with pytest.raises(InputError) as raised:
        read(f"guards:\n  - say: No.\n    {keys}\n")
    assert raised.value.place.split(":")[:2] == [PATH, "3"]
    assert problem in raised.value.problem
    assert fix in raised.value.fix


@pytest.mark.parametrize(
    ("text", "line", "fix"),
    [
        ("# Ours\n- run: a\n  say: b\n", 2, "Put a line `guards:` above it."),
        ("guards:\n  run: a\n  say: b\n", 2, "Begin each guard with `- `"),
        ("guards:\n- run: a\n", 2, "Add a sentence"),
        ("guards:\n- say: a\n", 2, "Add `run:`, `tool:` or `path:`."),
        ("guards:\n- {name: a, run: a, say: b}\n- {name: a, run: b, say: b}\n", 3, "a `name:` of its own"),
        ("guards:\n- say: a\n  run:\n  - a\n  - b | c\n", 5, "Write a list"),
    ],
)
def test_an_error_in_the_layout_names_its_line_and_the_fix(text, line, fix):
    with pytest.raises(InputError) as raised:
        read(text)
    assert raised.value.place == f"{PATH}:{line}"
    assert fix in raised.value.fix


def test_guards_with_no_name_get_different_ones():
    text = "guards:\n- {run: rm -rf /, say: a}\n- {run: rm -rf ~, say: a}\n- {name: rm-rf-2, run: a, say: a}\n"
    assert [guard.name for guard in read(text)] == ["rm-rf", "rm-rf-3", "rm-rf-2"]


def test_a_name_of_several_words_is_joined():
    assert guard_of("name: No force push!\nrun: a").name == "no-force-push"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(encoding):
    data = "guards:\r\n- run: a\r\n  say: |\r\n    Não,\r\n    no.\r\n".encode(encoding)
    assert file.read(PATH, data) == [Guard("a", Match(run=("a",)), "Não, no.")]


@pytest.mark.parametrize(
    ("command", "expected"),
    [(hook.COMMAND, True), ('"$HOME/bin/hillclimb" guard', True), ("hillclimb runs --hook", False)],
)
def test_whether_the_hook_is_installed(command, expected):
    written = json.dumps(hook.SETTINGS).replace(json.dumps(hook.COMMAND), json.dumps(command))
    assert hook.is_installed(written.encode()) is expected


EMPTY = ["", "\n", "# Ours", "# Ours\n\n", "---\n", "---\n# Ours\n...\n", "{}\n", "{guards: }\n", '{"guards": []}\n']
EMPTY += [f"guards:{it}" for it in ("", "\n", " []", " [] # none\n", " ~\n", "\n  []\n", " [\n  # none\n]\n")]
BLOCK_ENTRIES = [
    "- run: a\n  say: b",
    "- run: a  # why\n  say: 'b'  # and-why",
    "# Ours\n- say: b\n  run:\n  - a\n  - b",
    "- run: a\n  say: |\n    One\n\n    # two",
    "- run: a\n  say: >+\n    One\n    two\n",
    "- run: a\n  say: one\n    two",
    "- # a-b\n  {run: [a, b], say: c}",
    "\n-   say: b\n    tool: T\n    with:\n      a: |\n        b",
    "- run: a\n  say: *say",
]
FLOW_ENTRIES = ["{run: a, say: b}", '{"run": ["a", "b"], "say": "c, ]"}', "{run: a, say: *say}"]


@st.composite
def files(draw):
    style = draw(st.sampled_from(["empty", "block", "flow"]))
    if style == "empty":
        text = draw(st.sampled_from(EMPTY))
    elif style == "flow":
        entries = ["{run: z, say: &say y}", *draw(st.lists(st.sampled_from(FLOW_ENTRIES), max_size=3))]
        listed = draw(st.sampled_from([", ", ",\n  ", ",  # why\n  "])).join(entries)
        text = draw(st.sampled_from(["guards: [%s]\n", "guards: [\n  %s,  # last\n]", "{guards: [\n  %s\n]}"])) % listed
    else:
        entries = ["- run: z\n  say: &say y", *draw(st.lists(st.sampled_from(BLOCK_ENTRIES), max_size=3))]
        indent = " " * draw(st.sampled_from([0, 2, 4]))
        text = draw(st.sampled_from(["guards:", "---\n# Ours\nguards:  # all", "guards: &all"]))
        text += "".join(f"\n{indent}{line}".rstrip(" ") for line in "\n".join(entries).split("\n"))
        text += draw(st.sampled_from(["", "\n", "\n\n", "\n# The end\n", "\n...\n"]))
    return text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


def some(*values):
    return st.lists(st.sampled_from(values), max_size=3).map(tuple)


WORDS = st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from(":#'\"\\,[ \x7f"), min_size=1)
COMMANDS = ("git push --force", "* --no-verify", "no", "a:b", "grep 'a, b: #c'", "gh api a/<n>", "./é 1.0", "null")
GUARDS = st.builds(
    Guard,
    name=st.sampled_from(["new", "no", "1.0", "null"]),
    match=st.builds(
        Match,
        run=some(*COMMANDS).filter(bool),
        bare=st.booleans(),
        unquoted=st.sampled_from(["", "*", "["]),
        unless=some(*COMMANDS),
        tool=some("Bash", "mcp__*"),
        arguments=st.dictionaries(st.sampled_from(["a", "on", "-n"]), WORDS.map(str.strip).filter(bool)).map(
            lambda given: tuple(given.items())
        ),
        path=some(".env", "**/*.lock", "app/[[]id]", "a, b"),
    ),
    say=WORDS.map(lambda text: " ".join(text.split())).filter(bool),
    first=some(*COMMANDS),
)


def holds_in_order(whole, part):
    rest = iter(whole)
    return all(character in rest for character in part)


@given(files(), GUARDS)
@settings(deadline=None, max_examples=200)
def test_a_guard_is_added_and_taken_out_again(text, guard):
    old, added = read(text), edit.with_guard(PATH, text, guard, STAMP)
    assert read(added) == [*old, guard]
    assert "\r" not in text or "\n" not in added.replace("\r\n", "")
    removed = edit.without_guard(PATH, added, len(old))
    assert read(removed) == old
    assert STAMP not in removed
    if old:
        assert holds_in_order(added, text)
        assert removed == text or (not text.endswith("\n") and removed.rstrip("\r\n") == text)
    else:  # only the mark of an empty list gives way
        assert holds_in_order(added, [it for it in text.strip() if it not in "[]~ \r\n"])


@given(files(), st.data())
@settings(deadline=None)
def test_any_guard_is_taken_out_alone(text, data):
    text = edit.with_guard(PATH, text, Guard("new", Match(run=("a",)), "No."), STAMP)
    old = [(it.match, it.say) for it in read(text)]
    place = data.draw(st.integers("&say" in text, len(old) - 1))  # others need the first one's anchor
    removed = edit.without_guard(PATH, text, place)
    assert [(it.match, it.say) for it in read(removed)] == old[:place] + old[place + 1 :]
    assert removed.count("# Ours") == text.count("# Ours")


def test_a_new_file_reads_as_a_person_would_write_it():
    guard = Guard("check", Match(run=("git commit",)), "Run both.", ("make lint", "make test"), ("*.md",))
    assert edit.with_guard(PATH, "", guard, STAMP).splitlines()[1:] == [
        "guards:",
        f"  # {STAMP}",
        "  - name: check",
        "    run: git commit",
        "    first: [make lint, make test]",
        '    ignore: "*.md"',
        "    say: Run both.",
    ]
