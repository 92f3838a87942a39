"""The commands that exchange notes through git."""

from pathlib import Path

import click

from memory.cli.base import Run, command
from memory.errors import HalflifeError
from memory.support.text import plural
from memory.sync.merge_driver import NOT_ONE_NOTE, run_driver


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


@command("merge-driver", example="memory merge-driver --install")
@click.argument("files", metavar="[BASE OURS THEIRS [PATH]]", nargs=-1)
@click.option("--install", is_flag=True, help="Make git use it in this clone.")
def merge_driver(run: Run, files: tuple[str, ...], install: bool) -> None:
    """Merge two versions of a note into OURS. Git calls this, with %O %A %B %P.

    `memory sync` merges this way by itself. After --install, so do git's merge, pull and rebase.
    """
    allowed_counts = (0,) if install else (3, 4)
    if len(files) not in allowed_counts:
        raise click.UsageError("Give either --install or BASE OURS THEIRS [PATH].")
    if install:
        # This is the first step in settling a conflict, which may be one about the settings.
        run.recover_settings = True
        attributes = run.memory.install_merge_driver()
        run.emit({"attributes": attributes}, "Git now merges this clone's notes key by key.")
        return
    # No store is opened: in a merge, memory.toml itself may hold conflict markers.
    base, ours, theirs = map(Path, files[:3])
    default_path = ours.name if ours.suffix else "note.md"
    path = files[3] if len(files) == 4 else default_path
    if conflicts := run_driver(base, ours, theirs, path):
        message = f"{path}: both sides changed {', '.join(conflicts)}. Keep one side of each."
        if NOT_ONE_NOTE in conflicts:
            message = (
                f"{path}: one side changed a note that the other deleted, and git took another "
                "note for it. Keep the one that belongs here, and the other in a file of its own "
                "if it should stay."
            )
        raise HalflifeError("conflict", message)
    run.emit({"path": path}, [])
