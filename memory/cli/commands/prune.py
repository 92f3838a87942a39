"""`memory prune`."""

import click

from memory.cli.base import Run, command
from memory.cli.rows import event_lines


@command("prune", example="memory prune --layer preferences --dry-run")
@click.option("--layer", help="Only this layer.")
@click.option("--dry-run", is_flag=True, help="Show what would be archived, and change nothing.")
@click.option("--force", is_flag=True, help="Go on even if much of a layer would be archived.")
def prune(run: Run, layer: str | None, dry_run: bool, force: bool) -> None:
    """Archive what has decayed, expired or no longer fits the cap. It deletes nothing."""
    events = run.memory.prune(layer, dry_run=dry_run, force=force)
    lines = event_lines(run, events)
    if dry_run and events:
        lines.append("This was a dry run. Nothing changed.")
    run.emit({"events": events, "dry_run": dry_run}, lines or "Nothing to archive.")
