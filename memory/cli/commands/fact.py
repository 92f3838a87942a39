"""`memory fact` and its subcommands."""

from typing import Any

import click

from memory.cli.base import Run, Span, command, command_group
from memory.cli.options import personal_option, secrets_option
from memory.cli.rows import emit_added, emit_events, status_cell
from memory.notes import display

fact = command_group(
    "fact",
    help="Set, get or unset a fact: the value of an entity's attribute.",
    example="memory fact set billing-api port 8443\nmemory fact get billing-api",
)


@command(
    "set",
    group=fact,
    example="memory fact set billing-api port 8443 --from 2026-07-01",
    context_settings={"ignore_unknown_options": True},
)
@click.argument("entity")
@click.argument("attribute")
@click.argument("value")
@click.option("--from", "valid_from", metavar="DATE", help="Its first day, if not today.")
@click.option("--owner", help="Who answers for it.")
@click.option("--source", help="Where it came from.")
@click.option("--alias", "aliases", multiple=True, help="Another name for the entity.")
@click.option("--tag", "tags", multiple=True, help="A label. May be repeated.")
@personal_option
@secrets_option
def set_fact(run: Run, entity: str, attribute: str, value: str, **options: Any) -> None:
    """State a value. It closes the one before; the same value again restarts its clock."""
    emit_added(run, run.memory.fact_set(entity, attribute, value, **options))


@command("get", group=fact, example="memory fact get billing-api port --as-of 2026-03-01")
@click.argument("entity")
@click.argument("attribute", required=False)
@click.option("--as-of", metavar="DATE", help="What held on this date.")
@click.option("--all", is_flag=True, help="Every value there has been.")
def get_fact(run: Run, entity: str, attribute: str | None, **options: Any) -> None:
    """Print what holds of an entity, named in any letter case or by an alias."""
    facts = run.memory.fact_get(entity, attribute, **options)
    rows = run.table(
        [
            Span(display.fact_statement(note), "bold"),
            f"from {note.valid_from}" if note.valid_from else "",
            f"until {note.valid_until}" if note.valid_until else "",
            status_cell(note),
            Span(note.id, "cyan"),
        ]
        for note in facts
    )
    no_facts = f"No facts on {entity} {attribute or ''}".strip() + "."
    run.emit({"facts": facts}, rows or no_facts)


@command("unset", group=fact, example='memory fact unset billing-api port --reason "Shut down"')
@click.argument("entity")
@click.argument("attribute")
@click.option("--reason", required=True, help="Why it no longer holds.")
def unset_fact(run: Run, entity: str, attribute: str, reason: str) -> None:
    """End a value today. --as-of still finds it; one that was never true is for `memory forget`."""
    emit_events(run, run.memory.fact_unset(entity, attribute, reason))
