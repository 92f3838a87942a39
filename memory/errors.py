"""What goes wrong: the one exception that callers need to catch, and faults in files."""

from dataclasses import dataclass
from typing import NamedTuple


class HalflifeError(Exception):
    """A failure with a stable `code` and a `message` that names the cause and the fix."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class Unreadable(Exception):
    """A file cannot be read. `message` says why and how to mend it. `line` counts from 1."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line
        self.message = message


@dataclass(frozen=True)
class Problem:
    """Something wrong, at a line of a file. `severity` is `error` or `warning`."""

    path: str
    line: int | None
    severity: str
    message: str

    def __str__(self) -> str:
        place = self.path if self.line is None else f"{self.path}:{self.line}"
        return f"{place}: {self.severity}: {self.message}"


class Reason(NamedTuple):
    """Why someone should look at a note. `kind` is `age`, `stale`, `disputed` or `conflict`."""

    kind: str
    detail: str
    command: str
    """The command that settles it, if the note is right."""

    def as_json(self) -> dict[str, str]:
        return self._asdict()
