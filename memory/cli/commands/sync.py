"""`memory sync`."""

import click

from memory.cli.base import Run, command
from memory.support.text import plural


@command("sync", example="memory sync")
@click.option("-m", "--message", metavar="TEXT", help="The commit's message.")
@click.option("--force", is_flag=True, help="Delete many notes, or push what others removed.")
def sync(run: Run, message: str | None, force: bool) -> None:
    """Commit the store's files, integrate the remote's changes and push.

    It never forces a push, and leaves your other changes alone. On a conflict it names the
    note and changes nothing.
    """
    run.recover_settings = True
    result = run.memory.sync(message, force=force)
    if result.remote is None:
        line = f"Committed {plural(len(result.committed), 'file')}. There is no remote to push to."
    elif result.pulled or result.pushed:
        counts = f"pulled {plural(len(result.pulled), 'file')}, pushed {len(result.pushed):,}"
        if result.deleted:
            counts += f", of which {len(result.deleted):,} deleted"
        line = f"Synced with {result.remote}: {counts}."
    else:
        line = f"Up to date with {result.remote}."
    if result.left_out:
        line += f" Left out {plural(len(result.left_out), 'file')}."
    run.emit(result, line)
