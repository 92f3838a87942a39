"""`memory list`."""

from typing import Any

import click

from memory.cli.base import Run, command
from memory.cli.options import complete_type
from memory.cli.rows import emit_notes


@command("list", example="memory list --type decision --status proposed")
@click.option("--type", help="Only this type.", shell_complete=complete_type)
@click.option("--layer", help="Only this layer.")
@click.option("--status", help="Only this status, instead of active.")
@click.option("--tag", "tags", multiple=True, help="Only with this label. May be repeated.")
@click.option("--owner", help="Only this owner's.")
@click.option("--entity", help="Only on this entity.")
@click.option("--all", is_flag=True, help="Every status.")
def list_notes(run: Run, **filters: Any) -> None:
    """List the active notes."""
    hint = "" if filters["all"] or filters["status"] else " --all includes those not active."
    emit_notes(run, run.memory.list(**filters), f"No notes.{hint}")
