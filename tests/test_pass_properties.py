"""What holds on any data: of a pass with real git, and of reading damaged or huge traces."""

import json

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from hillclimb.agent.runs.formats import read_file
from hillclimb.errors import InputError
from tests.support import CONFIG, Project, ticket_files, tickets
from tests.test_import_sheet import CLEAN, SEMICOLONS, entries
from tests.test_runs import EVERY_FORMAT

seeded = settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=5,
    phases=[Phase.generate],  # each example makes a repository, so shrinking would take minutes
    suppress_health_check=[HealthCheck.too_slow],
)
LAYOUTS = ["rules: []", "# Résumé  \nrules:\n- bucket: bug\n  any:\n  - crash", "rules: [{bucket: bug, any: [crash]}]"]
rankers = st.builds(
    lambda layout, end, newline, encoding: (layout + end).replace("\n", newline).encode(encoding),
    st.sampled_from(LAYOUTS),
    st.sampled_from(["", "\n", "\n\n"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)


@seeded
@given(ranker=rankers, name=st.sampled_from(["r.yaml", "mes règles.yml"]), word=st.sampled_from(["no", "404", "né"]))
def test_the_patch_applies_and_gives_exactly_the_proved_ranker(tmp_path_factory, ranker, name, word):
    items = tickets(30, {word: ("billing", 1)})
    items = [item | {"because": word} if item["human"] == "billing" else item for item in items]
    files = ticket_files(items)
    files |= {CONFIG: files[CONFIG].replace("rules.yaml", name), name: ranker}
    project = Project.create(tmp_path_factory.mktemp("patch") / "repo", files)
    proposal = project.propose()

    patch = project.root.parent / "change.patch"
    project.git("checkout", proposal["branch"], "--", "proposals")
    (project.root / "proposals" / proposal["id"] / "change.patch").rename(patch)
    project.git("apply", str(patch))

    assert project.git("hash-object", name) == project.git("rev-parse", f"{proposal['branch']}:{name}")
    ranked = project.lines("rank", "-", stdin=json.dumps(items))
    assert [row["bucket"] for row in ranked] == [item["human"] for item in items]


@seeded
@given(
    seed=st.integers(0, 99),
    count=st.sampled_from([150, 30, 6]),
    precision=st.sampled_from([1, 0.93, 0.6]),
    dated=st.booleans(),
    repeated=st.lists(st.integers(0, 2), min_size=1, max_size=5),
)
def test_repeating_a_trace_changes_no_decision(tmp_path_factory, seed, count, precision, dated, repeated):
    files = ticket_files(tickets(count, {"refund": ("billing", precision)}, seed=seed, dated=dated))
    project = Project.create(tmp_path_factory.mktemp("repeat") / "repo", files)

    def decision():
        result = project.one("pass", "--dry-run")
        proposal = result["proposal"] or {}
        return result["outcome"], result["reason"], proposal.get("id"), proposal.get("grade")

    once = decision()
    project.commit({f"traces/again-{n}.json": files[f"traces/run-{run}.json"] for n, run in enumerate(repeated)})
    assert decision() == once


def damage(data, draw):
    """The bytes with a stretch replaced by noise, which may be all the rest."""
    start = draw(st.integers(0, len(data)))
    end = start + draw(st.sampled_from([0, 1, 9, len(data)]))
    noise = draw(st.binary(max_size=3) | st.sampled_from([b'"', b"\n", b"\r", b",", b"}", b"\\ud800", b"9" * 5000]))
    return data[:start] + noise + data[end:]


def assert_read_or_named(path, read):
    place = path
    try:
        read()
    except InputError as error:
        place = error.place
    assert place.startswith(path)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.sampled_from(EVERY_FORMAT), st.data())
def test_damaged_bytes_in_a_run_of_any_format_are_read_or_named(records, data):
    damaged = damage("\n".join(map(json.dumps, records)).encode(), data.draw)
    assert_read_or_named("run.jsonl", lambda: read_file("run.jsonl", damaged))


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.sampled_from([CLEAN, SEMICOLONS]), st.sampled_from(["utf-8", "utf-16"]), st.data())
def test_damaged_bytes_in_a_sheet_are_read_or_named(sheet, encoding, data):
    damaged = damage(sheet.encode(encoding), data.draw)
    assert_read_or_named("in.csv", lambda: entries(damaged))


@pytest.mark.slow
def test_a_transcript_of_200_megabytes_is_read_from_git(make):
    steps = [{"role": "tool", "tool": "read", "input": {"page": n}, "text": "a line\n" * 13_200} for n in range(2000)]
    transcript = json.dumps({"hillclimb": 1, "id": "long", "steps": steps})
    assert len(transcript) > 200 * 2**20
    project = make(
        {CONFIG: "loops:\n  a:\n    traces: traces\n    harness: p.md\n", "p.md": "", "traces/a": transcript}
    )
    (run,) = project.lines("runs", "--json")
    assert (run["id"], run["tool_calls"]) == ("long", 2000)
