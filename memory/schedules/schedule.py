"""What a schedule means. Cron and the service both get it from here, already parsed."""

import re
from typing import NamedTuple

from memory.errors import HalflifeError
from memory.settings import DEFAULTS, FILE_NAME, Settings

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday"
_FIELDS = (
    ("minute", 0, 59, ""),
    ("hour", 0, 23, ""),
    ("day", 1, 31, ""),
    ("month", 1, 12, _MONTHS),
    ("weekday", 0, 7, _WEEKDAYS),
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
_LONGEST_MONTH = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_ITEM = re.compile(r"(?:\*|([a-z]+|[0-9]{1,2})(?:-([a-z]+|[0-9]{1,2}))?)(?:/([0-9]{1,2}))?")


class Schedule(NamedTuple):
    """The values of a crontab's five fields, in local time. Weekday 0 is Sunday."""

    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    days: tuple[int, ...]
    months: tuple[int, ...]
    weekdays: tuple[int, ...]

    @property
    def either_day(self) -> bool:
        """Where both day fields are restricted, matching one of them is enough."""
        return len(self.days) < 31 and len(self.weekdays) < 7

    def __str__(self) -> str:
        """Built from numbers alone: every cron reads it alike, and it can carry no command."""
        fields = zip(self, (60, 24, 31, 12, 7), strict=True)
        return " ".join("*" if len(values) == size else _spans(values) for values, size in fields)


def schedule_of(settings: Settings, key: str) -> Schedule | None:
    """The schedule that a setting gives, or `None` if it is `off`."""
    try:
        return parse(settings[key])
    except ValueError as error:
        raise HalflifeError(
            "bad_settings",
            f"{settings.root / FILE_NAME}: `{key}` is {settings[key]!r}, but {error}. "
            f'Write five crontab fields such as "{DEFAULTS[key]}", "@daily" or "off".',
        ) from None


def parse(text: str) -> Schedule | None:
    plain = re.sub(r"\s*,\s*", ",", text.strip().lower())
    if plain in ("off", "never"):
        return None
    words = _NICKNAMES.get(plain.removeprefix("@"), plain).split()
    if len(words) != len(_FIELDS):
        raise ValueError("that is not five fields")
    minutes, hours, days, months, weekdays = (
        _field(word, *field) for word, field in zip(words, _FIELDS, strict=True)
    )
    schedule = Schedule(minutes, hours, days, months, tuple(sorted({it % 7 for it in weekdays})))
    starred = "*" in (words[2][0], words[4][0])
    if schedule.either_day and starred:
        raise ValueError("crons disagree on `*/N` in one day field when the other is set too")
    if not starred and not schedule.either_day:
        return schedule._replace(days=tuple(range(1, 32)), weekdays=tuple(range(7)))
    if all(days[0] > _LONGEST_MONTH[month - 1] for month in months):
        raise ValueError("no such month has that day")
    return schedule


def _field(word: str, name: str, low: int, high: int, names: str) -> tuple[int, ...]:
    def number(written: str) -> int:
        named = (n for n, it in enumerate(names.split(), low) if written in (it, it[:3]))
        value = int(written) if written.isdigit() else next(named, -1)
        if not low <= value <= high:
            raise ValueError(f"`{written}` is no {name}")
        return value

    values: set[int] = set()
    for item in word.split(","):
        if not (found := _ITEM.fullmatch(item)) or int(found[3] or 1) == 0:
            raise ValueError(f"`{item}` is no {name}")
        first = number(found[1]) if found[1] else low
        last = number(found[2]) if found[2] else first if found[1] and not found[3] else high
        # A range may run over the end, as `fri-mon` and `22-2` do.
        end = 7 if name == "weekday" else high + 1
        span = (
            range(first, last + 1) if first <= last else [*range(first, end), *range(low, last + 1)]
        )
        values.update(span[:: int(found[3] or 1)])
    return tuple(sorted(values))


def _spans(values: tuple[int, ...]) -> str:
    firsts = [it for it in values if it - 1 not in values]
    lasts = [it for it in values if it + 1 not in values]
    return ",".join(str(a) if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts, strict=True))
