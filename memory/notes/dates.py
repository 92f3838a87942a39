"""Dates as people write them."""

import re
from datetime import UTC, date, datetime

from memory.errors import HalflifeError

_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
# A time of day may follow a date, as in `t10:30:00z` or `, 10:30`. It is ignored.
_TIME = r"(?:t|,? )\d{1,2}:\d\d.*"
_OPTIONAL_TIME = f"(?:{_TIME})?"


def parse_date(text: str) -> date:
    """Read a date, or raise a ValueError that says how to write it."""
    normalized = " ".join(text.lower().split())
    try:
        day = _read_date(normalized)
    except _Ambiguous as error:
        raise ValueError(f"`{text}` is ambiguous. Write {error}.") from None
    except (ValueError, OverflowError):
        day = None
    if day is None or day.year < 1000:
        raise ValueError(f"`{text}` is not a date. Write it as YYYY-MM-DD.")
    return day


class _Ambiguous(Exception):
    """The day and the month could be either way round. The message gives both dates."""


def _read_date(text: str) -> date | None:
    # 2026-03-14, 2026/3/14 or 2026.03.14
    if match := re.fullmatch(rf"(\d{{4}})[-/.](\d\d?)[-/.](\d\d?){_OPTIONAL_TIME}", text):
        return date(*map(int, match.groups()))
    # 20260314
    if match := re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text):
        return date(*map(int, match.groups()))
    # 14.3.2026, 14/3/2026 or 3-14-2026. With dots, the day always comes first.
    if match := re.fullmatch(rf"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{{4}}){_OPTIONAL_TIME}", text):
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        separator = match[2]
        if separator == "." or first > 12 or first == second:
            return date(year, second, first)
        if second > 12:
            return date(year, first, second)
        raise _Ambiguous(f"{date(year, first, second)} or {date(year, second, first)}")
    return _read_date_with_month_name(text)


def _read_date_with_month_name(text: str) -> date | None:
    """Read a date such as `14 march 2026` or `mar 14th, 2026`."""
    without_time = re.sub(_TIME, "", text)
    words = re.findall(r"[a-z]{3,}|\d+", without_time)
    months = [
        month for word in words for month, name in enumerate(_MONTHS, 1) if name.startswith(word)
    ]
    numbers = [word for word in words if word.isdigit()]
    if len(months) != 1 or len(numbers) != 2:
        return None
    day, year = sorted(numbers, key=len)
    if len(year) != 4:
        return None
    return date(int(year), months[0], int(day))


def as_date(value: date | str, what: str) -> date:
    """Convert a caller's argument to a date. `what` names the argument in an error message."""
    if isinstance(value, date):
        return value.date() if isinstance(value, datetime) else value
    try:
        return parse_date(value)
    except ValueError as error:
        raise HalflifeError("usage", f"{what}: {error}") from None


def timestamp(moment: datetime) -> str:
    """Format a moment in UTC, to the second. A moment with no time zone is taken as UTC."""
    if moment.tzinfo:
        moment = moment.astimezone(UTC)
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def parse_timestamp(text: str) -> str:
    """Rewrite an event's time as a UTC timestamp, which sorts as text. A date means midnight."""
    try:
        return timestamp(datetime.fromisoformat(text))
    except (ValueError, OverflowError):
        return f"{parse_date(text)}T00:00:00Z"


def days_after(day: date, days: int) -> date:
    """`day` plus `days`, stopping at the ends of the calendar."""
    return date.fromordinal(max(1, min(day.toordinal() + days, date.max.toordinal())))
