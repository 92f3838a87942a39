"""`memory sync`."""

import click

from memory.cli.base import Run, command
from memory.text import plural


@command("sync", example="memory sync")
@click.option("-m", "--message", metavar="TEXT", help="The commit's message.")
def sync(run: Run, message: str | None) -> None:
    """Commit the store's files, integrate the remote's changes and push.

    It never forces and leaves your other changes alone. On a conflict it names the note and
    changes nothing.
    """
    result = run.memory.sync(message)
    if result.remote is None:
        line = f"Committed {plural(len(result.committed), 'file')}. There is no remote to push to."
    elif result.pulled or result.pushed:
        counts = f"pulled {plural(len(result.pulled), 'file')}, pushed {len(result.pushed):,}"
        line = f"Synced with {result.remote}: {counts}."
    else:
        line = f"Up to date with {result.remote}."
    run.emit(result, line)
