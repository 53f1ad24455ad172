"""Read a date as people and programs spell it, and never guess. One without a zone is in UTC."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone

from hillclimb.types import timestamp

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)}
# The names that RFC 2822 defines. Others, such as IST, mean different things in different places.
_ZONE_HOURS = {"z": 0, "ut": 0, "utc": 0, "gmt": 0, "est": -5, "edt": -4, "cst": -6, "cdt": -5}
_ZONE_HOURS |= {"mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_LONGEST = 100

_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")
_COMPACT_DAY = re.compile(r"(19|20)[0-9]{6}")
_COMPACT_MOMENT = re.compile(r"20[0-9]{12}")
_CLOCK = re.compile(
    rf"""(?:t|\bat\s+|\b)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?
    \s*(?:(?P<half>[ap])\.?m\b\.?)?
    \s*(?P<zone>(?:{"|".join(_ZONE_HOURS)})\b)?
    \s*(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?:\s*\(.*\)|\s+[a-z]{{3,4}}$)?)?""",
    re.VERBOSE,
)
_YEAR_BEFORE_OFFSET = re.compile(r"(?<=:\d\d) (\d{4}) ([+-]\d{4})$")  # as `git log` writes it
_NOISE = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|\bof\b|[年月日]")
_SEPARATOR = re.compile(r"[\s,./-]+")


class DateError(ValueError):
    """Its text completes the sentence "the value is ..."."""


class _AmbiguousError(ValueError):
    pass


class Dates(dict[str | float, str]):
    """`dates[spelling]` is its timestamp, worked out only the first time. Raises DateError."""

    def __missing__(self, spelling: str | float) -> str:
        try:
            moment = _moment(str(spelling).strip())
            self[spelling] = stamp = timestamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
        except _AmbiguousError:
            raise DateError("ambiguous: its day, month and year can be read in more than one order") from None
        except (ValueError, OverflowError):
            raise DateError("not a date") from None
        return stamp


def _moment(text: str) -> datetime:
    if len(text) > _LONGEST:
        raise ValueError(text)
    if _NUMBER.fullmatch(text):
        return _from_number(text)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        text = _YEAR_BEFORE_OFFSET.sub(r" \2 \1", text.lower())
    if clock := _CLOCK.search(text):
        return datetime.combine(_day(f"{text[: clock.start()]} {text[clock.end() :]}"), _time(clock))
    return datetime.combine(_day(text), time())


def _from_number(digits: str) -> datetime:
    if _COMPACT_DAY.fullmatch(digits):
        return datetime.fromisoformat(digits)
    if _COMPACT_MOMENT.fullmatch(digits):
        return datetime.fromisoformat(f"{digits[:8]}T{digits[8:]}")
    # Between 1973 and 5138, the size of a Unix time tells its unit. A smaller number is a year, a count or a serial.
    number = float(digits)
    for per_second in (1, 10**3, 10**6, 10**9):
        if 10**8 <= number / per_second < 10**11:
            return _EPOCH + timedelta(seconds=number / per_second)
    raise ValueError(digits)


def _day(text: str) -> date:
    parts = [part for part in _SEPARATOR.split(_NOISE.sub(" ", text)) if part]
    if names := [part for part in parts if part in _MONTH_NUMBERS]:
        parts.remove(names[0])
        day, year = sorted(parts, key=len)
        return date(_year(year), _MONTH_NUMBERS[names[0]], int(day))
    first, second, third = parts
    if len(first) == 4:
        return date(int(first), int(second), int(third))
    month, day_of_month = sorted((int(first), int(second)))
    if month != day_of_month <= 12:
        raise _AmbiguousError(text)
    return date(_year(third), month, day_of_month)


def _year(digits: str) -> int:
    if len(digits) != 4:
        raise _AmbiguousError(digits) if len(digits) == 2 and digits.isdigit() else ValueError(digits)
    return int(digits)


def _time(clock: re.Match[str]) -> time:
    hour = int(clock["hour"])
    if clock["half"]:
        if hour > 12:
            raise ValueError(clock[0])
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    if clock["sign"]:
        offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        offset = -offset if clock["sign"] == "-" else offset
    else:
        offset = timedelta(hours=_ZONE_HOURS[clock["zone"] or "utc"])
    microsecond = int((clock["fraction"] or "").ljust(6, "0")[:6])
    return time(hour, int(clock["minute"]), int(clock["second"] or 0), microsecond, timezone(offset))
