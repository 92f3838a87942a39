"""What every command shares: the global options, the store, and printing."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import click

from memory.api import Memory
from memory.errors import HalflifeError
from memory.harnesses.visible import visible
from memory.support.jsonable import dumps
from memory.support.text import decode_saved, printable

FOUND_SOMETHING = 3
"""The exit status of a checking command that ran and found something."""


class Span(NamedTuple):
    """Text with a style for a terminal: `bold`, `dim` or a colour's name."""

    text: str
    style: str


Cell = str | Span
Line = str | Sequence[Cell]


class Run:
    """One invocation. Commands receive it as their first argument and print only through it."""

    def __init__(self) -> None:
        self.json = False
        self.store: str | None = None
        self.today: str | None = None
        self.recover_settings = False
        """Set this before using `memory`, in a command that must work despite bad settings."""
        self._memory: Memory | None = None
        self._warned: set[str] = set()

    @property
    def memory(self) -> Memory:
        if self._memory is None:
            self._memory = self._open()
        return self._memory

    def _open(self) -> Memory:
        recover = self.recover_settings
        return Memory(self.store, today=self.today, on_warning=self.warn, recover_settings=recover)

    @property
    def terminal(self) -> bool:
        return sys.stdout.isatty()

    def emit(self, data: object, lines: str | Iterable[Line]) -> None:
        """Print the result: `data` under `--json`, else `lines`."""
        if self.json:
            sys.stdout.write(dumps(data, indent=2 if self.terminal else None) + "\n")
        else:
            self.print_lines(lines)

    def print_lines(self, lines: str | Iterable[Line]) -> None:
        """Print text with its control characters made harmless, and in colour on a terminal.

        An agent gets only what a reviewer could see.
        """
        is_for_agent = self._memory is not None and self._memory.workspace.is_agent
        use_colour = self.terminal and not os.environ.get("NO_COLOR")
        if isinstance(lines, str):
            lines = [lines]
        for line in lines:
            cells = [line] if isinstance(line, str | Span) else line
            if is_for_agent:
                cells = [visible("".join(map(_plain_text, cells)))]
            sys.stdout.write("".join(_styled_text(cell, use_colour) for cell in cells) + "\n")

    def warn(self, message: str) -> None:
        """Print a message to standard error, unless it has been printed already."""
        if message not in self._warned:
            self._warned.add(message)
            sys.stderr.write(printable(message) + "\n")

    def table(self, rows: Iterable[Sequence[Cell]]) -> list[Line]:
        """Lay out rows as aligned columns on a terminal, and as compact lines in a pipe."""
        all_rows = list(rows)
        widths: Counter[int] = Counter()
        if self.terminal:
            # The last cell of a row is never padded, so it does not count.
            for row in all_rows:
                for column, cell in enumerate(row[:-1]):
                    widths[column] = max(widths[column], len(_plain_text(cell)))
        return [_table_line(row, widths) for row in all_rows]

    def close(self) -> None:
        if self._memory is not None:
            self._memory.close()


def _table_line(row: Sequence[Cell], widths: Counter[int]) -> Line:
    """A row's cells with spaces between them. An empty cell in a column of no width is left out."""
    line: list[Cell] = []
    for column, cell in enumerate(row):
        text = _plain_text(cell)
        if text or widths[column]:
            padding = " " * (widths[column] - len(text))
            line += [cell, padding + "  "]
    return line[:-1]  # No spaces follow the last cell.


def _plain_text(cell: Cell) -> str:
    return cell.text if isinstance(cell, Span) else cell


def _styled_text(cell: Cell, use_colour: bool) -> str:
    text = printable(_plain_text(cell))
    if not use_colour or not isinstance(cell, Span) or not cell.style:
        return text
    if cell.style == "bold":
        return click.style(text, bold=True)
    if cell.style == "dim":
        return click.style(text, dim=True)
    return click.style(text, fg=cell.style)


def _store_option(context: click.Context, option: click.Parameter, value: object) -> None:
    """Set the `Run`'s attribute of the option's name, if the option was given."""
    if value:
        setattr(context.ensure_object(Run), str(option.name), value)


def global_options() -> list[click.Parameter]:
    """The options that work before and after a command's name."""
    shared: dict[str, Any] = {"expose_value": False, "is_eager": True, "callback": _store_option}
    return [
        click.Option(["--json"], is_flag=True, help="Print the result as JSON.", **shared),
        click.Option(["--store"], metavar="DIR", help="The store to use.", **shared),
        click.Option(["--today"], metavar="DATE", help="Act as if this were the date.", **shared),
    ]


def command(
    name: str, *, example: str, group: click.Group | None = None, **settings: Any
) -> Callable[[Callable[..., int | None]], click.Command]:
    """Declare a command. The function takes a `Run` and its options; it may return an exit status.

    Put it in a module of `cli/commands/`, and list it in `cli/app.py`.
    """

    def declare(function: Callable[..., int | None]) -> click.Command:
        decorate = click.command(name, epilog=_epilog(example), **settings)
        declared: click.Command = decorate(click.pass_obj(function))
        declared.params += global_options()
        if group is not None:
            group.add_command(declared)
        return declared

    return declare


def command_group(name: str, *, help: str, example: str) -> click.Group:
    """Declare a command that has subcommands."""
    return click.Group(name, help=help, epilog=_epilog(example), params=global_options())


def _epilog(example: str) -> str:
    # The `\b` tells click not to rewrap the paragraph.
    return "\b\nExample:\n" + "\n".join(f"  {line}" for line in example.splitlines())


def text_or_stdin(value: str, limit: int = 2**20) -> str:
    """Return `value`, or standard input if it is `-`. The locale does not affect the decoding."""
    if value != "-":
        return value
    data = sys.stdin.buffer.read(limit + 1)
    if len(data) > limit:
        raise HalflifeError("too_large", f"Standard input is over {limit:,} bytes. Send less.")
    return decode_saved(data)
