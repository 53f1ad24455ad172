import pytest

from hillclimb.traces.dates import DateError, Dates


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-06-17T14:05:00Z",
        "2026-06-17T16:05:00+02:00",
        "2026-06-17t14:05:00z",
        " 2026-06-17 14:05 ",
        "2026-06-17 14:05:00 UTC",
        "2026-06-17 16:05:00 +0200 CEST",
        "2026/6/17 14:05",
        "17.06.2026 14:05",
        "6/17/2026, 2:05:00 PM",
        "Wed, 17 Jun 2026 10:05:00 -0400",
        "Wed, 17 Jun 2026 10:05:00 EDT",
        "Wed Jun 17 14:05:00 2026 +0000",
        "Wed Jun 17 10:05:00 2026 -0400",
        "Wed Jun 17 2026 16:05:00 GMT+0200 (Central European Summer Time)",
        "June 17th, 2026 at 2:05 p.m.",
        "20260617T140500Z",
        20260617140500,
        1781705100,
        1781705100.0,
        "1781705100000",
    ],
)
def test_a_moment(spelling):
    assert Dates()[spelling] == "2026-06-17T14:05:00.000000Z"


@pytest.mark.parametrize("spelling", ["2026-08-01", "2026/08/01", 20260801, "1 August 2026", "01-Aug-2026"])
def test_a_day(spelling):
    assert Dates()[spelling] == "2026-08-01T00:00:00.000000Z"


@pytest.mark.parametrize("spelling", ["01/02/2024", "1.2.2024 10:00", "13/02/24", "17-Jun-26"])
def test_an_ambiguous_date_is_not_guessed(spelling):
    with pytest.raises(DateError, match="ambiguous"):
        Dates()[spelling]


@pytest.mark.parametrize("spelling", ["yesterday", "2026-02-30", 2026, 46190, "2026-06-17 14:05 IST", "June 2026"])
def test_what_is_not_a_date(spelling):
    with pytest.raises(DateError, match="not a date"):
        Dates()[spelling]
