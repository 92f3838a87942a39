"""Reading a schedule, and writing it for cron or for APScheduler so that both run it alike."""

import re
from datetime import UTC, datetime, tzinfo
from typing import Any, NamedTuple


class _Field(NamedTuple):
    """One of a crontab's time fields. `value_names` are the words for `low` and upwards."""

    name: str
    low: int
    high: int
    value_names: str = ""


_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday"
_FIELDS = (
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day", 1, 31),
    _Field("month", 1, 12, _MONTHS),
    _Field("weekday", 0, 7, _WEEKDAYS),
)
_NICKNAMES = {
    "hourly": "0 * * * *",
    "daily": "0 0 * * *",
    "midnight": "0 0 * * *",
    "weekly": "0 0 * * 0",
    "monthly": "0 0 1 * *",
    "yearly": "0 0 1 1 *",
    "annually": "0 0 1 1 *",
}
_MAX_DAYS_IN_MONTH = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_ITEM = re.compile(r"(?:\*|([a-z]+|[0-9]{1,2})(?:-([a-z]+|[0-9]{1,2}))?)(?:/([0-9]{1,2}))?")
"""One item of a field: `*`, a value or `first-last`, and then an optional `/step`."""


class Schedule(NamedTuple):
    """The values of a crontab's five fields, in local time. Weekday 0 is Sunday."""

    minutes: set[int]
    hours: set[int]
    days: set[int]
    months: set[int]
    weekdays: set[int]

    @property
    def either_day(self) -> bool:
        """Whether both day fields are restricted, in which case matching either is enough."""
        return len(self.days) < 31 and len(self.weekdays) < 7

    def __str__(self) -> str:
        """The five fields for a crontab line.

        They are built from numbers alone, so every cron reads them alike and they hide no command.
        """
        fields = zip(self, (60, 24, 31, 12, 7), strict=True)
        return " ".join(
            "*" if len(values) == size else _format_ranges(values) for values, size in fields
        )


def parse(text: str) -> Schedule | None:
    """Read five crontab fields or a nickname such as `@daily`. `off` and `never` give `None`."""
    normalized = re.sub(r"\s*,\s*", ",", text.strip().lower())
    if normalized in ("off", "never"):
        return None
    words = _NICKNAMES.get(normalized.removeprefix("@"), normalized).split()
    if len(words) != len(_FIELDS):
        raise ValueError("that is not five fields")
    minutes, hours, days, months, weekdays = (
        {value for item in word.split(",") for value in _parse_item(item, field)}
        for word, field in zip(words, _FIELDS, strict=True)
    )
    weekdays = {weekday % 7 for weekday in weekdays}  # Both 0 and 7 mean Sunday.
    schedule = Schedule(minutes, hours, days, months, weekdays)
    _, _, day_word, _, weekday_word = words
    day_has_star = day_word.startswith("*") or weekday_word.startswith("*")
    if schedule.either_day and day_has_star:
        raise ValueError("crons disagree on `*/N` in one day field when the other is set too")
    if not day_has_star and not schedule.either_day:
        # Without a star, cron runs when either day field matches, and one of them always does.
        return schedule._replace(days=set(range(1, 32)), weekdays=set(range(7)))
    if all(min(days) > _MAX_DAYS_IN_MONTH[month - 1] for month in months):
        raise ValueError("no such month has that day")
    return schedule


def _parse_item(item: str, field: _Field) -> list[int]:
    match = _ITEM.fullmatch(item)
    if not match or int(match[3] or 1) == 0:
        raise ValueError(f"`{item}` is no {field.name}")
    first_text, last_text, step_text = match.groups()
    step = int(step_text or 1)
    first = _parse_value(first_text, field) if first_text else field.low
    if last_text:
        last = _parse_value(last_text, field)
    elif first_text and not step_text:
        last = first
    else:
        last = field.high
    if first <= last:
        return list(range(first, last + 1, step))
    # A range may wrap around, as `fri-mon` and `22-2` do. Sunday must then count only once.
    end = 7 if field.name == "weekday" else field.high + 1
    return [*range(first, end), *range(field.low, last + 1)][::step]


def _parse_value(text: str, field: _Field) -> int:
    """Read a number, a name such as `monday`, or a name's first three letters."""
    if text.isdigit() and field.low <= int(text) <= field.high:
        return int(text)
    for value, name in enumerate(field.value_names.split(), field.low):
        if text in (name, name[:3]):
            return value
    raise ValueError(f"`{text}` is no {field.name}")


def _format_ranges(values: set[int]) -> str:
    """Write values as ranges: 1, 2, 3 and 5 become `1-3,5`."""
    firsts = sorted(value for value in values if value - 1 not in values)
    lasts = sorted(value for value in values if value + 1 not in values)
    return ",".join(
        str(first) if first == last else f"{first}-{last}"
        for first, last in zip(firsts, lasts, strict=True)
    )


def local_zone() -> tzinfo:
    """This machine's time zone. If it has no name, as with `TZ=JST-9`, its present offset."""
    from tzlocal import get_localzone

    try:
        return get_localzone()
    except (LookupError, ValueError):
        return datetime.now().astimezone().tzinfo or UTC


def trigger(schedule: Schedule, zone: tzinfo | None = None) -> Any:
    """The APScheduler trigger that fires when cron would.

    Unlike cron, APScheduler starts its week on Monday and wants both day fields to match.
    """
    from apscheduler.triggers.combining import OrTrigger
    from apscheduler.triggers.cron import CronTrigger

    from_monday = schedule._replace(weekdays={(weekday - 1) % 7 for weekday in schedule.weekdays})
    minutes, hours, days, months, weekdays = map(_format_ranges, from_monday)
    shared = {"minute": minutes, "hour": hours, "month": months, "timezone": zone or local_zone()}
    if not schedule.either_day:
        return CronTrigger(day=days, day_of_week=weekdays, **shared)
    return OrTrigger([CronTrigger(day=days, **shared), CronTrigger(day_of_week=weekdays, **shared)])
