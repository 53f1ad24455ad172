"""Lay out shares over time. Positions are percentages, so that a chart fits any width and its text keeps its size."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cache

from msgspec import Struct

Observation = tuple[datetime | None, bool]

_MOST_POINTS = 40
_FEWEST_CASES = 10  # for each point, on average, unless that would leave too few points to show a trend
_FEWEST_POINTS = 8
_MARGIN = 3  # keeps the data clear of merges from before or after it, which sit at the edges
_LABEL_GAP = 8


class Point(Struct, frozen=True):
    x: float
    y: float
    label: str
    hits: int
    cases: int


class Line(Struct, frozen=True):
    name: str
    points: list[Point]
    hits: int  # over all cases, dated or not
    cases: int


class Mark(Struct, frozen=True):
    """A merge, or several that are too close for a label each."""

    xs: list[float]
    label: str


class Chart(Struct, frozen=True):
    title: str
    period: str
    lines: list[Line]
    marks: list[Mark]
    ticks: list[tuple[float, str]]  # none where there is no trend to draw
    undated: int


class _Period(Struct, frozen=True):
    name: str
    start: Callable[[datetime], datetime]
    format: str


def _hour(moment: datetime) -> datetime:
    return datetime(moment.year, moment.month, moment.day, moment.hour, tzinfo=moment.tzinfo)


def _day(moment: datetime) -> datetime:
    return datetime(moment.year, moment.month, moment.day, tzinfo=moment.tzinfo)


_PERIODS = (
    _Period("hour", _hour, "%Y-%m-%d %H:00"),
    _Period("day", _day, "%Y-%m-%d"),
    _Period("week", lambda moment: _day(moment) - timedelta(min(moment.weekday(), moment.toordinal() - 1)), "%Y-%m-%d"),
    _Period("month", lambda moment: _day(moment).replace(day=1), "%Y-%m"),
    _Period("quarter", lambda moment: _day(moment).replace(day=1, month=(moment.month - 1) // 3 * 3 + 1), "%Y-%m"),
    _Period("year", lambda moment: _day(moment).replace(day=1, month=1), "%Y"),
)


def chart(title: str, series: Mapping[str, Sequence[Observation]], merges: Mapping[int, datetime]) -> Chart | None:
    """Each series as the share of its cases that are true. `merges` are by the number that the page gives them."""
    series = {name: cases for name, cases in series.items() if cases}
    if not series:
        return None
    longest = max(series, key=lambda name: len(series[name]))
    moments = [moment for moment, _ in series[longest] if moment]
    period = _period(moments)
    groups = {name: _grouped(cases, period) for name, cases in series.items()}
    # A point sits at the mean time of its period's cases, so that it falls on the right side of a merge.
    middles = {
        start: sum(moment.timestamp() for moment, _ in cases) / len(cases) for start, cases in groups[longest].items()
    }
    first, last = min(middles.values(), default=0), max(middles.values(), default=0)

    def x(seconds: float) -> float:
        if first == last:
            return 50
        return round(min(100, max(0, _MARGIN + (100 - 2 * _MARGIN) * (seconds - first) / (last - first))), 2)

    def point(start: datetime, cases: Sequence[Observation]) -> Point:
        hits = sum(hit for _, hit in cases)
        y = round(100 - 100 * hits / len(cases), 2)
        return Point(x(middles.get(start, start.timestamp())), y, start.strftime(period.format), hits, len(cases))

    lines = [
        Line(name, [point(*group) for group in groups[name].items()], sum(hit for _, hit in cases), len(cases))
        for name, cases in series.items()
    ]
    places = [(x(middle), start.strftime(period.format)) for start, middle in middles.items()]
    marks = _marks({number: x(moment.timestamp()) for number, moment in merges.items()})
    return Chart(title, period.name, lines, marks, _ticks(places), len(series[longest]) - len(moments))


def _period(moments: Sequence[datetime]) -> _Period:
    """The shortest that does not give too many points. Hours are only for data that spans a few days."""
    most = min(_MOST_POINTS, max(_FEWEST_POINTS, len(moments) // _FEWEST_CASES))
    hours = set(map(_hour, set(moments)))
    is_brief = not hours or max(hours) - min(hours) < timedelta(days=2)
    periods = _PERIODS if is_brief else _PERIODS[1:]
    return next((period for period in periods if len(set(map(period.start, hours))) <= most), _PERIODS[-1])


def _grouped(cases: Sequence[Observation], period: _Period) -> dict[datetime, list[tuple[datetime, bool]]]:
    groups: defaultdict[datetime, list[tuple[datetime, bool]]] = defaultdict(list)
    start = cache(period.start)  # the cases of one run share their moment
    for moment, hit in cases:
        if moment:
            groups[start(moment)].append((moment, hit))
    return dict(sorted(groups.items()))


def _ticks(places: list[tuple[float, str]]) -> list[tuple[float, str]]:
    """Both ends, and the middle if a point is near it."""
    if len(places) < 2:
        return []
    middle = min(places, key=lambda place: abs(place[0] - 50))
    return [places[0], *([middle] if abs(middle[0] - 50) < 10 else []), places[-1]]


def _marks(places: Mapping[int, float]) -> list[Mark]:
    clusters: list[list[int]] = []
    for number in sorted(places, key=lambda number: (places[number], number)):
        if clusters and places[number] - places[clusters[-1][0]] < _LABEL_GAP:
            clusters[-1].append(number)
        else:
            clusters.append([number])
    return [
        Mark([places[number] for number in numbers], f"{numbers[0]}–{numbers[-1]}" if numbers[1:] else str(numbers[0]))
        for numbers in clusters
    ]
