"""`memory merge-driver`."""

from pathlib import Path

import click

from memory.cli.base import Run, command
from memory.errors import HalflifeError
from memory.sync.merge_driver import NOT_ONE_NOTE, run_driver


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
    if len(files) == 4:
        path = files[3]
    elif ours.suffix:
        path = ours.name
    else:
        path = "note.md"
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
