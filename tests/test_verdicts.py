import json
import re
from datetime import UTC, datetime

import pytest

from hillclimb.errors import InputError
from hillclimb.ranker.items import traces, verdicts


def verdict(human, *, id="A", was="open", because=None, day=1):
    at = datetime(2026, 6, day, tzinfo=UTC)
    return verdicts.new_file("gaps", id=id, human=human, was=was, because=because, at=at)


def read(*files, **fields):
    trace = json.dumps({"at": "2027-01-01", "items": [{"id": "A", "text": "words", "bucket": "open"} | fields]})
    return traces.read([("t.json", trace.encode())], select=None, verdicts=files, buckets=["open"])


def test_a_file_is_named_by_time_and_content_never_by_id():
    path, data = verdict("done", id="../../x", because="fixed")
    assert re.fullmatch(r"\.hillclimb/gaps/verdicts/20260601T000000Z-[0-9a-f]{12}\.json", path)
    assert path != verdict("done", id="B")[0]
    at = "2026-06-01T00:00:00.000000Z"
    assert json.loads(data) == {"v": 1, "id": "../../x", "human": "done", "was": "open", "because": "fixed", "at": at}


def test_the_latest_verdict_wins_even_over_a_later_trace():
    (item,) = read(verdict("done", day=2), verdict("spam", because="ad"), human="bug", because="crash").items
    assert (item.human, item.because, item.overridden) == ("done", None, True)


@pytest.mark.parametrize(("was", "overridden"), [("open", True), ("Done ", False), (None, True)])
def test_overridden_is_judged_against_the_bucket_of_the_time(was, overridden):
    assert read(verdict("done", was=was), bucket="done").items[0].overridden is overridden


def test_confirming_an_override_keeps_it_and_its_reason():
    (item,) = read(verdict("done", because="fixed"), verdict("done", was="done", day=2)).items
    assert (item.because, item.overridden) == ("fixed", True)


def test_a_verdict_on_an_unknown_id_is_a_warning():
    stray = verdict("done", id="Z")
    traces = read(stray)
    assert traces.items[0].human is None
    (warning,) = traces.warnings
    assert warning.startswith(f"{stray[0]}: a verdict on `Z`, which is in no trace")


@pytest.mark.parametrize(
    ("data", "message"),
    [(b"[]", "not a verdict"), (b'{"v": 2}', "Upgrade"), (b'{"v": 1, "id": "A"}', "no `human`"), (b'{"v"', "cut off")],
)
def test_a_bad_verdict_file_is_an_error(data, message):
    with pytest.raises(InputError, match=f"^v.json.*{message}"):
        read(("v.json", data))
