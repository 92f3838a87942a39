"""Dates as people write them."""

import contextlib
import re
from datetime import UTC, date, datetime

from memory.errors import HalflifeError

# Months are not left to `strptime`, whose names for them depend on the locale.
_MONTHS = "january february march april may june july august september october november december"
# A time of day may follow a date, as in `t10:30:00z` or `, 10:30`. It is ignored.
_TIME = r"(?:t|,? )\d{1,2}:\d\d.*"
_FILLER = (
    r"st|nd|rd|th|the|of|de|on|at|as|by|from|since|until|utc|gmt|年|日"
    r"|mo|tu|we|fr|sa|su|(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
)
"""The words that may stand beside a month's name without changing which day is meant."""


def parse_date(text: str) -> date:
    """Read a date, or raise a ValueError that says how to write it."""
    days = [day for day in _possible_dates(" ".join(text.lower().split())) if day.year >= 1000]
    if not days:
        raise ValueError(f"`{text}` is not a date. Write it as YYYY-MM-DD.")
    if days[0] != days[-1]:
        raise ValueError(f"`{text}` is ambiguous. Write {days[0]} or {days[-1]}.")
    return days[0]


def _possible_dates(text: str) -> list[date]:
    """Each date that a text in lower case can mean."""
    with contextlib.suppress(ValueError):
        return [date.fromisoformat(text)]
    # `strptime` knows only ASCII digits.
    text = re.sub(r"\d", lambda digit: str(int(digit[0])), re.sub(_TIME, "", text))
    if re.fullmatch(r"\d+([-/.] ?\d+){2}", text):
        # With dots, the day always comes before the month.
        formats = ["%Y %m %d", "%d %m %Y"] if "." in text else ["%Y %m %d", "%m %d %Y", "%d %m %Y"]
    else:
        formats = ["%d M%m %Y", "M%m %d %Y", "%Y M%m %d", "%Y %d M%m"]
    words = (word for word in re.findall(r"[^\W\d_]+|\d+", text) if not re.fullmatch(_FILLER, word))
    written = " ".join(map(_with_month_number, words))
    days = []
    for layout in formats:
        with contextlib.suppress(ValueError):
            days.append(datetime.strptime(written, layout).date())
    return days


def _with_month_number(word: str) -> str:
    """`M9` for `sep`, `sept` or `september`. A word that is no month stays as it is."""
    for number, name in enumerate(_MONTHS.split(), 1):
        if len(word) >= 3 and name.startswith(word):
            return f"M{number}"
    return word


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
