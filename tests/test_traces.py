import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hillclimb.errors import InputError
from hillclimb.ranker.items import traces
from hillclimb.ranker.items.traces import canonical, dump_run, read_unsorted
from hillclimb.types import Item, Verdict

SELECT = (".triaged // {} | to_entries[] | .value + {id: .key, text: .value.raw}", "config.yml:6")
JUNE_1 = "2026-06-01T00:00:00.000000Z"
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)


def item(id="A", **fields):
    return {"id": id, "text": "words", "bucket": "open"} | fields


def lines(*values):
    return "\n".join(map(json.dumps, values)).encode()


def read(*contents, select=None):
    files = [
        (f"run-{number}.json", content if isinstance(content, bytes) else lines(content))
        for number, content in enumerate(contents, 9)
    ]
    return traces.read(reversed(files), select=select, verdicts=[], buckets=["open"])


def test_a_run_is_read_whole():
    record = item(title="Grid", human="no-action", because="intentional", url="u")
    expected = Item("A", "Grid", "words", record, "run-9.json", "open", "no-action", "intentional", True, JUNE_1)
    assert read({"run": "r", "at": "2026-06-01", "items": [record]}) == traces.Traces((expected,), 1, 1)


@pytest.mark.parametrize(
    ("content", "runs"),
    [
        ([item("A"), item("B", items=[1])], 1),
        (lines(item("A"), item("B", items=[1])), 1),
        (lines(item("A", run=1), item("B", run=2)), 2),
        (lines({"run": 1, "items": [item("A")]}, {"run": 2, "items": [item("B")]}), 2),
        ([{"run": 1, "items": [item("A")]}, {"run": "1", "items": [item("B")]}], 1),
    ],
)
def test_shapes(content, runs):
    traces = read(content)
    assert ([found.id for found in traces.items], traces.runs) == (["A", "B"], runs)


def test_runs_are_distinct_names_and_unnamed_files():
    traces = read({"run": "r", "items": []}, {"run": "r", "items": [item()]}, [item()], [])
    assert (traces.runs, traces.files) == (3, 4)


def test_a_placeholder_is_no_trace():
    assert traces.read([("t/.gitkeep", b"")], select=None, verdicts=[], buckets=[]).files == 0


def test_numbers_nulls_and_blanks():
    first, second = read([item(7.0, title=404, text=None, human=" "), item(2**70, bucket=None, human=3)]).items
    assert (first.id, first.title, first.text, first.human, first.overridden) == ("7", "404", "", None, False)
    assert (second.id, second.human, second.overridden) == (str(2**70), "3", True)


def test_the_latest_date_wins_and_the_first_is_kept():
    (found,) = read(
        {"at": "2026-01-01", "items": [item(text="new", at="2026-06-02")]},
        {"at": "2026-06-01", "items": [item(text="old")]},
    ).items
    assert (found.text, found.path, found.at) == ("new", "run-9.json", JUNE_1)


def test_run_10_comes_after_run_9():
    assert read([item(text="nine")], [item(text="ten")]).items[0].text == "ten"


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (item(bucket="done"), ("done", "done", "fixed", True)),
        (item(bucket="done", human="done"), ("done", "done", "fixed", True)),
        (item(human="open"), ("open", "open", None, False)),
        ({"id": "A", "human": "open"}, ("open", "open", None, False)),
    ],
)
def test_a_verdict_stands_until_another_replaces_it(later, expected):
    (found,) = read([item(human="done", because="fixed")], [later]).items
    assert (found.bucket, found.human, found.because, found.overridden) == expected
    assert found.text == found.fields["text"] == "words"


def test_bucket_names_get_one_spelling():
    traces = read(
        [item(1, bucket="Open ", human="OPEN"), item(2, bucket="CAFE\u0301", human=" Café"), item(3, human="Bug")]
    )
    assert [(found.bucket, found.human, found.overridden) for found in traces.items] == [
        ("open", "open", False),
        ("Café", "Café", False),
        ("open", "Bug", True),
    ]
    assert [canonical(name, ["Bug", "a", "A"]) for name in ("bug ", " New", "A")] == ["Bug", "New", "A"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"items": [item(), {"text": "x"}]}, r"^run-9.json, items\[1\]: the item has no `id`; its fields are `text`"),
        (lines(item(), {"id": "B", "text": "x"}), r'^run-9.json:2 \(id "B"\): the item has no `bucket` or `human`'),
        ([item(), "B"], r'\[1\]: an item must be an object, but this is "B"'),
        ([item(text=["x"])], "`text` is a list"),
        ([item(human=True)], "`human` is true"),
        ([item(1.2345678901234567e19)], "lost digits"),
        ({"at": "01/02/2024", "items": []}, '`at` is "01/02/2024", which is ambiguous.*year first'),
        ({"run": {}, "items": []}, "`run` is an object"),
        ({"items": {}}, "`items` is an object"),
        ({"hillclimb": 2, "items": []}, "Upgrade"),
        ({"triaged": {}}, "fields are `triaged`.*`select`"),
        ([{"id": 1, "bucket": "open", "body": "x"}], "no item has any `title` or `text`.*`body`.*`select`"),
    ],
)
def test_a_bad_trace_is_reported(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def log(run, **entries):
    return {
        "run": run,
        "at": "2026-06-01",
        "triaged": {id: {"raw": raw, "bucket": "open"} for id, raw in entries.items()},
    }


@pytest.mark.parametrize("wrap", ["{}", "[{}]", "{{items: [{}]}}"])
def test_select_may_give_items_arrays_or_runs(wrap):
    traces = read(log("a"), log("b", G="gap"), log("b", G="gap"), select=(wrap.format(SELECT[0]), SELECT[1]))
    (found,) = traces.items
    assert (found.id, found.text, found.at, found.fields["raw"]) == ("G", "gap", JUNE_1, "gap")
    assert (traces.runs, traces.warnings) == (2, ())


def test_a_file_that_select_misses_is_an_error():
    with pytest.raises(InputError, match=r"^run-10.json: `select` at config.yml:6 finds no item.*`sorted`"):
        read(log("a", G="gap"), {"run": "b", "sorted": {"H": {}}, "entries": []}, select=SELECT)


def test_a_file_that_select_filters_is_a_warning():
    select = (f'select(.run != "b") | {SELECT[0]}', SELECT[1])
    assert read(log("a", G="gap"), log("b", H="gap"), select=select).warnings == (
        "run-10.json: `select` at config.yml:6 keeps no item.",
    )


def test_unsorted_items_keep_their_order_and_get_stable_ids():
    data = lines({"text": "b", "n": 1}, {"id": 1, "text": "a"}, {"id": 1, "title": "c"}, {"n": 1, "text": "b"})
    found = traces.read_unsorted("-", data, select=SELECT)
    assert [each.text for each in found] == ["b", "a", "", "b"]
    assert found[0].id == found[0].fields["id"] == found[3].id != found[1].id
    assert traces.read_unsorted("-", b"\n", select=SELECT) == traces.read_unsorted("-", b"[]", select=SELECT) == []


def test_unsorted_items_of_the_loops_own_shape_go_through_select():
    data = lines([{"id": 1, "title": "t", "body": "b"}])
    assert traces.read_unsorted("-", data, select=(".[] | .text = .body", "c:1"))[0].text == "b"


def test_a_recorded_run_reads_back_whatever_the_select():
    unsorted = read_unsorted("-", lines({"id": 1, "text": "a\nb", "url": "u"}, item(2)), select=None)
    data = dump_run("r", JUNE_1, unsorted, [Verdict("open"), Verdict("done", "words")])
    assert len(data.splitlines()) == 4
    traces = read(data, log("s", G="gap"), select=SELECT)
    assert [found.bucket for found in traces.items] == ["open", "done", "open"]
    assert traces.items[0].fields == {"id": 1, "text": "a\nb", "url": "u", "bucket": "open"}


SAMPLE = lines({"run": "r", "at": "17 Jun 2026 9:00 +0200", "items": [item(human="é", because="b"), item(2)]}, item(3))
KEYS = st.sampled_from(["id", "title", "text", "bucket", "human", "because", "at", "run", "items", "hillclimb"])
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text("0129-/:. aT\ud800", max_size=12)


@seeded
@given(st.integers(0, len(SAMPLE)), st.integers(0, 9), st.binary(max_size=3), KEYS, SCALARS | st.lists(SCALARS))
def test_a_damaged_trace_gives_a_result_or_an_input_error(start, length, noise, key, value):
    for data in (
        SAMPLE[:start] + noise + SAMPLE[start + length :],
        lines([item() | {key: value}]),
        lines({"items": [item()]} | {key: value}),
    ):
        with contextlib.suppress(InputError):
            read(data)
        with contextlib.suppress(InputError):
            traces.read_unsorted("-", data, select=None)


BUCKETS = st.sampled_from(["open", "Open", "done"])
RUNS = st.fixed_dictionaries(
    {
        "items": st.lists(
            st.fixed_dictionaries(
                {"id": st.integers(1, 2), "text": st.sampled_from("xy")},
                optional={"bucket": BUCKETS, "human": BUCKETS, "because": st.sampled_from("pq")},
            ).map(lambda record: record if "human" in record else {"bucket": "open"} | record),
            max_size=3,
        )
    },
    optional={"at": st.sampled_from(["2026-06-01", "2026-06-02"])},
)


@seeded
@given(st.lists(RUNS, min_size=1, max_size=3), st.integers(0, 2))
def test_repeating_a_trace_changes_no_item(runs, which):
    files = [(f"run-{number}", lines(run)) for number, run in enumerate(runs)]
    once = traces.read(files, select=None, verdicts=[], buckets=[])
    twice = traces.read([*files, files[which % len(files)]], select=None, verdicts=[], buckets=[])
    assert twice.items == once.items


@pytest.mark.parametrize("odd", [{}, {"human": " "}, {"id": 7}, {"text": None}, {"at": "2026-01-02"}, {"because": "x"}])
def test_a_large_batch_reads_as_its_items_do_alone(odd):
    rows = [{"id": f"i{n}", "title": " T ", "text": "x", "bucket": "open", "human": "ab"[n % 2]} for n in range(30)]
    rows[5] |= odd
    del rows[6]["human"]

    def read_all(batches):
        lines = "\n".join(json.dumps({"at": "2026-01-01", "items": batch}) for batch in batches)
        return traces.read([("t.json", lines.encode())], select=None, verdicts=(), buckets=()).items

    assert read_all([rows]) == read_all([row] for row in rows)


@pytest.mark.parametrize(
    "odd", [{}, {"id": 7}, {"text": None}, {"human": "bug"}, {"bucket": " "}, {"at": "2026-06-01"}]
)
def test_many_lines_to_rank_read_as_they_do_one_by_one(odd):
    records = [{"id": f"A{n}", "text": "words", "url": "u"} for n in range(30)]
    records[9] |= odd

    def unsorted(*values):
        return traces.read_unsorted("new.jsonl", "\n".join(map(json.dumps, values)).encode(), select=None)

    assert unsorted(*records) == [*unsorted(*records[:15]), *unsorted(*records[15:])]
