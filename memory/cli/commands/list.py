"""`memory list`."""

from typing import Any

import click

from memory.cli.base import Run, command
from memory.cli.options import entity_option, layer_option, tag_option, type_option
from memory.cli.rows import emit_notes


@command(
    "list", example="memory list --type decision --status proposed\nmemory list --path src/app.py"
)
@type_option
@layer_option
@click.option("--status", help="Only this status, instead of active.")
@tag_option
@click.option("--owner", help="Only this owner's.")
@entity_option
@click.option("--path", metavar="FILE", help="Only those that name this file or cover it.")
@click.option("--all", is_flag=True, help="Every status.")
def list_notes(run: Run, **filters: Any) -> None:
    """List the active notes."""
    hint = "" if filters["all"] or filters["status"] else " --all includes those not active."
    emit_notes(run, run.memory.list(**filters), f"No notes.{hint}")
