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
    done = run.memory.sync(message)
    if done.remote is None:
        line = f"Committed {plural(len(done.committed), 'file')}. There is no remote to push to."
    elif done.pulled or done.pushed:
        counts = f"pulled {plural(len(done.pulled), 'file')}, pushed {len(done.pushed):,}"
        line = f"Synced with {done.remote}: {counts}."
    else:
        line = f"Up to date with {done.remote}."
    run.emit(done, line)
