"""Real traces, which are not ours to copy, against counts that were made without hillclimb."""

import json

import pytest

from tests.support import CHECKOUT, Project

FOLDER = CHECKOUT.parent / "shared" / "runs"
if not (FOLDER / "expected.json").exists():
    pytest.skip("the real traces are kept outside the repository, in ../shared/runs", allow_module_level=True)

EXPECTED = json.loads((FOLDER / "expected.json").read_text())
CASES = EXPECTED["files"] | {f"corpora/{name}": counts for name, counts in EXPECTED["corpora"].items()}
COUNTS = ("tool_calls", "tool_errors", "input_tokens", "output_tokens")


def totals(tmp_path, *names):
    runs = Project(tmp_path).lines("runs", "--json", *(FOLDER / name for name in names))
    known = {key: [run[key] for run in runs if run[key] is not None] for key in COUNTS}
    return {"runs": len(runs)} | {key: sum(values) if values else None for key, values in known.items()}


@pytest.mark.parametrize("name", CASES)
def test_counts(tmp_path, name):
    assert totals(tmp_path, name) == {key: CASES[name][key] for key in ("runs", *COUNTS)}


@pytest.mark.parametrize("start", ["claude-code-session/v2.1.7-parent", "atif/terminus2-continued/"])
def test_parts_are_one_run(tmp_path, start):
    names = [name for name in CASES if name.startswith(start)]
    found = totals(tmp_path, *names)
    assert found["runs"] == 1
    for key in ("tool_calls", "input_tokens", "output_tokens"):
        assert found[key] == sum(CASES[name][key] for name in names)
