"""What goes wrong: the one exception that callers need to catch, and what the checks find."""

from dataclasses import dataclass, field
from typing import Any, ClassVar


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
class Finding:
    """Something that a person should look at. A check fills in the fields that it knows.

    `lint`, `review`, `incidents` and `overlap` each have a subclass that names their JSON fields.
    """

    path: str = ""
    line: int | None = None
    severity: str = "warning"
    """`error` or `warning`."""
    message: str = ""
    kind: str = ""
    id: str = ""
    """The note that it is about."""
    owner: str = ""
    """Who has to act."""
    command: str | None = None
    """The command that settles it."""
    choices: tuple[tuple[str, ...], ...] = field(default=(), compare=False)
    """If there are several ways to settle it, or several steps: each way, with its commands."""

    _json_fields: ClassVar[tuple[str, ...]]

    def __str__(self) -> str:
        place = self.path if self.line is None else f"{self.path}:{self.line}"
        parts = (place or self.id, self.kind or self.severity, self.message)
        return ": ".join(filter(None, parts))

    def ways_to_settle(self) -> tuple[tuple[str, ...], ...]:
        """The `choices`, or else the `command` as the only step of the only way."""
        return self.choices or (((self.command,),) if self.command else ())

    def as_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._json_fields}


class Problem(Finding):
    """Something wrong, at a line of a file: `Problem(path, line, severity, message)`."""

    _json_fields = ("path", "line", "severity", "message")


class Reason(Finding):
    """Why someone should look at a note. `kind` is `age`, `stale`, `disputed` or `conflict`.

    `command` settles it if the note is right.
    """

    command: str
    _json_fields = ("kind", "detail", "command")

    def __init__(self, kind: str, detail: str, command: str, **others: Any) -> None:
        super().__init__(kind=kind, message=detail, command=command, **others)

    @property
    def detail(self) -> str:
        return self.message
