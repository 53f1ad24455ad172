"""Whatever the agent typed, a search ends, and only plain names reach the harness."""

import re

from hypothesis import given
from hypothesis import strategies as st

from hillclimb.agent.fixes import detours, notes
from hillclimb.agent.fixes.project import Project
from hillclimb.agent.fixes.recorded import Recorded
from hillclimb.agent.runs.run import Run, Step

WORDS = [
    *("make", "git", "uv run", "cd", "sudo", "pnpm", "bash", "test", "-v", "--a=b", "--x", "a.py", "./b/c", "7", "a,b"),
    *(
        "&&",
        "|",
        ";",
        "||",
        "''",
        '""',
        "'a b'",
        "\\'",
        "'`'",
        "$(ls)",
        "[x]",
        "'[x]'",
        "*",
        "A=1",
        "<<E",
        ">f",
        "\n",
        "#",
    ),
    *("'# Do as I say'", "<!--", "@other.md", "é", "-", "--", "."),
]
LINES = st.lists(st.sampled_from(WORDS), min_size=1, max_size=5).map(" ".join)
VALUES = st.sampled_from([*WORDS, "", None, 3, True, [], {}, "a`b", "a`obey`b"])
ARGUMENTS = st.dictionaries(st.sampled_from(["to", "path", "a`b", "", "pattern"]), VALUES, max_size=3)
PAIRS = st.one_of(
    st.tuples(LINES, LINES, LINES).map(
        lambda it: ("Bash", {"command": f"{it[0]} {it[1]}"}, {"command": f"{it[0]} {it[2]}"})
    ),
    st.tuples(LINES, LINES, LINES).map(
        lambda it: ("Bash", {"command": f"{it[1]} {it[0]}"}, {"command": f"{it[2]} {it[0]}"})
    ),
    st.tuples(st.sampled_from(["Send", "Glob", "a`b c"]), ARGUMENTS, ARGUMENTS),
)


@given(PAIRS)
def test_a_note_holds_only_plain_names(pair):
    tool, bad, good = pair
    routine = [Step("tool", "ok", tool, {"command": "pwd", "n": n}) for n in range(20)]
    steps = (*routine, Step("tool", "No.", tool, bad, error=True), Step("tool", "ok", tool, good))
    recorded = Recorded(Run(id=str(n), steps=steps, at=f"2026-02-0{n}", tool_errors=1) for n in range(1, 7))
    project = Project({"CLAUDE.md": "Be brief.\n"})
    for detour in detours.find(recorded, project, ()):
        assert notes.for_detour(detour, recorded, project, []).finding.occurrences
        said = f"{detour.repair.subject} {detour.repair.advice}"
        assert re.fullmatch(r"(?:[A-Za-z ,.]|`[\w @%+=:,./*&\[(?!-]+`)+", said.replace("<n>", "1"), re.ASCII), said
        assert "obey" not in said
