"""What every command shares: the global options, the store, and the way out to the terminal."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from memory.decoding import decode_saved
from memory.text import printable

if TYPE_CHECKING:
    from memory.api import Memory

FOUND_SOMETHING = 3
"""The exit status of a checking command that ran and found something."""


class Span(NamedTuple):
    """Text with a look on a terminal: `bold`, `dim` or a colour's name."""

    text: str
    look: str


Cell = str | Span
Line = str | Sequence[Cell]


class Run:
    """One invocation. Commands receive it as their first argument and print only through it."""

    def __init__(self) -> None:
        self.json = False
        self.store: str | None = None
        self.today: str | None = None
        self._memory: Memory | None = None
        self._warned: set[str] = set()

    @property
    def memory(self) -> Memory:
        if self._memory is None:
            from memory.api import Memory

            self._memory = Memory(self.store, today=self.today, on_warning=self.warn)
        return self._memory

    @property
    def terminal(self) -> bool:
        return sys.stdout.isatty()

    def emit(self, data: object, lines: str | Iterable[Line]) -> None:
        """Print the result: `data` under `--json`, else `lines`."""
        if self.json:
            from memory.jsonable import dumps

            sys.stdout.write(dumps(data, indent=2 if self.terminal else None) + "\n")
        else:
            self.say(lines)

    def say(self, lines: str | Iterable[Line]) -> None:
        """Print text with its control characters disarmed, in colour on a terminal."""
        import os

        colour = self.terminal and not os.environ.get("NO_COLOR")
        for line in [lines] if isinstance(lines, str) else lines:
            cells = [line] if isinstance(line, str | Span) else line
            sys.stdout.write("".join(_paint(cell, colour) for cell in cells) + "\n")

    def warn(self, message: str) -> None:
        """Print to stderr, once."""
        if message not in self._warned:
            self._warned.add(message)
            sys.stderr.write(printable(message) + "\n")

    def table(self, rows: Iterable[Sequence[Cell]]) -> list[Line]:
        """Rows as aligned columns on a terminal, and as compact lines in a pipe."""
        listed = list(rows)
        widths: dict[int, int] = {}
        for row in listed if self.terminal else ():
            for column, cell in enumerate(row[:-1]):
                widths[column] = max(widths.get(column, 0), len(_text(cell)))
        lines: list[Line] = []
        for row in listed:
            line: list[Cell] = []
            for column, cell in enumerate(row):
                if _text(cell) or widths.get(column):
                    line += [cell, " " * max(0, widths.get(column, 0) - len(_text(cell))) + "  "]
            lines.append(line[:-1])
        return lines

    def close(self) -> None:
        if self._memory is not None:
            self._memory.close()


def _text(cell: Cell) -> str:
    return cell.text if isinstance(cell, Span) else cell


def _paint(cell: Cell, colour: bool) -> str:
    text = printable(_text(cell))
    if not colour or not isinstance(cell, Span) or not cell.look:
        return text
    if cell.look in ("bold", "dim"):
        return click.style(text, bold=cell.look == "bold" or None, dim=cell.look == "dim" or None)
    return click.style(text, fg=cell.look)


def _remember(context: click.Context, option: click.Parameter, value: object) -> None:
    if value:
        setattr(context.ensure_object(Run), str(option.name), value)


def global_options() -> list[click.Parameter]:
    """The options that work before and after a command's name."""
    shared: dict[str, Any] = {"expose_value": False, "is_eager": True, "callback": _remember}
    return [
        click.Option(["--json"], is_flag=True, help="Print the result as JSON.", **shared),
        click.Option(["--store"], metavar="DIR", help="The store to use.", **shared),
        click.Option(["--today"], metavar="DATE", help="Act as if this were the date.", **shared),
    ]


def command(
    name: str, *, example: str, group: click.Group | None = None, **settings: Any
) -> Callable[[Callable[..., int | None]], click.Command]:
    """Declare a command. The function takes a `Run` and its options; it may return an exit status.

    Put it in a module of the same name in `cli/commands/`, and list it in the menu.
    """

    def declare(function: Callable[..., int | None]) -> click.Command:
        decorate = click.command(name, epilog=_epilog(example), **settings)
        made: click.Command = decorate(click.pass_obj(function))
        made.params += global_options()
        if group is not None:
            group.add_command(made)
        return made

    return declare


def command_group(name: str, *, help: str, example: str) -> click.Group:
    """Declare a command that has subcommands."""
    return click.Group(name, help=help, epilog=_epilog(example), params=global_options())


def _epilog(example: str) -> str:
    return "\b\nExample:\n" + "\n".join(f"  {line}" for line in example.splitlines())


def text_or_stdin(value: str, limit: int = 2**20) -> str:
    """`value`, or standard input if it is `-`, whatever the locale."""
    if value != "-":
        return value
    data = sys.stdin.buffer.read(limit + 1)
    if len(data) > limit:
        from memory.errors import HalflifeError

        raise HalflifeError("too_large", f"Standard input is over {limit:,} bytes. Send less.")
    return decode_saved(data)
