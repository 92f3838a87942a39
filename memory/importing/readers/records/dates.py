"""Finding a date in a value or in a file's name."""

import re
from datetime import date

from memory.importing.readers.records.languages import LANGUAGES
from memory.notes.dates import parse_date

_DATE = (
    r"(?<!\d)(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?(?P<mark>[-/.]) ?\d\d?(?P=mark) ?\d{4}"
    r"|(?:19|20)\d{6}"
    r"|\d\d?(?:st|nd|rd|th)?(?: of)?[ -][a-z]{3,9}[.,]?[ -]\d{4}"
    r"|\b[a-z]{3,9}\.? \d\d?(?:st|nd|rd|th)?,? \d{4})(?!\d)"
)
_DATE_IN_NAME = r"(?<![^\W_])((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)(?!\d)"


def first_date(value: str) -> date:
    """The first date in `value`. The ValueError for none, or an ambiguous one, quotes it."""
    match = re.search(_DATE, _with_numeric_months(value.lower()))
    return parse_date(match[0] if match else value)


def date_in(value: str) -> date | None:
    try:
        return first_date(value)
    except ValueError:
        return None


def date_in_name(name: str) -> date | None:
    match = re.search(_DATE_IN_NAME, name)
    return date_in(f"{match[1]}-{match[3]}-{match[4]}") if match else None


def _with_numeric_months(text: str) -> str:
    """`text` with dates such as `3. März 2025` and `2025年3月3日` written as `2025-3-3`."""

    def numeric(match: re.Match[str]) -> str:
        for language in LANGUAGES:
            months = language.get("months", "").split(", ")
            if match[2] in months:
                return f"{match[3]}-{months.index(match[2]) + 1}-{match[1]}"
        return match[0]

    text = re.sub(r"(\d{4}) ?年 ?(\d\d?) ?月 ?(\d\d?) ?日", r"\1-\2-\3", text)
    return re.sub(r"(?<!\d)(\d\d?)(?:\.|er)? (?:de )?(\w+) (?:de )?(\d{4})", numeric, text)
