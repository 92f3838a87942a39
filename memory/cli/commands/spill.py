"""`memory spill`."""

import sys

import click

from memory.cli.base import Run, command
from memory.errors import HalflifeError
from memory.window.nearby_store import spill_folder_and_days
from memory.window.spill import MAX_RESULT_TOKENS, spill_command, spill_stream

# A shell exits with these statuses when it cannot start a command.
_SHELL_STATUS = {"command_not_runnable": 126, "command_not_found": 127}


@command(
    "spill",
    example="memory spill -- pytest -x\ngit log --stat | memory spill",
    context_settings={"allow_interspersed_args": False},
)
@click.argument("words", metavar="[-- COMMAND...]", nargs=-1, type=click.UNPROCESSED)
@click.option(
    "--limit",
    metavar="TOKENS",
    type=click.IntRange(0, 1_000_000),
    default=MAX_RESULT_TOKENS,
    help=f"The most that passes through. [default: {MAX_RESULT_TOKENS}]",
)
def spill(run: Run, words: tuple[str, ...], limit: int) -> int:
    """Run a command, or read standard input, and keep large output out of the context window.

    Small output passes through. Large output goes to a private file, and one line gives its path,
    size, first and last lines, and errors. The exit status is the command's.
    """
    if not words and sys.stdin.isatty():
        raise click.UsageError("Give a command after --, or pipe output in.")
    folder, keep_days = spill_folder_and_days(run.store)
    try:
        if words:
            result = spill_command(words, folder, limit=limit, keep_days=keep_days)
        else:
            result = spill_stream(sys.stdin.buffer, folder, limit=limit, keep_days=keep_days)
    except HalflifeError as error:
        if run.json or error.code not in _SHELL_STATUS:
            raise
        run.warn(f"error: {error.message}")
        return _SHELL_STATUS[error.code]
    if result.path or run.json or run.terminal:
        run.emit(result, result.text.splitlines())
    else:
        # The next program in a pipe gets the output byte for byte.
        sys.stdout.buffer.write(result.raw_output)
    return result.status or 0
