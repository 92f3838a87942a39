"""The commands that write and read notes one by one."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from memory.api import Memory
from memory.cli.base import Line, Run, Span, command, command_group, text_or_stdin
from memory.cli.options import (
    POSITIVE,
    complete_id,
    complete_type,
    key_options,
    personal_option,
    secrets_option,
)
from memory.cli.rows import emit_added, emit_events, event_lines, note_cells, status_cell
from memory.notes import display
from memory.notes.model import Note
from memory.settings import FILE_NAME
from memory.support.text import one_line

if TYPE_CHECKING:
    from memory.results import Anchor

_MAX_ANCHORS_SHOWN = 12

fact = command_group(
    "fact",
    help="Set, get or unset a fact: the value of an entity's attribute.",
    example="memory fact set billing-api port 8443\nmemory fact get billing-api",
)


@command("init", example="memory init")
@click.argument("folder", metavar="[DIR]", required=False)
@click.option("--knowledge", metavar="DIR", help="Keep the notes in this folder of the store.")
@click.option("--index", metavar="DIR", help="Keep the index in this new folder of the store.")
def init(run: Run, folder: str | None, knowledge: str | None, index: str | None) -> None:
    """Create a store in DIR, or here.

    A folder called knowledge or index that is already there is left alone, and another name is
    chosen. To keep notes in a folder that you have, name it with --knowledge.
    """
    with Memory.init(folder or run.store or ".", knowledge=knowledge, index=index) as memory:
        for parent in memory.root.parents:
            if (parent / FILE_NAME).is_file():
                run.warn(f"{parent} is a store too. In {memory.root} and below, this one hides it.")
        paths = {name: memory.settings[f"paths.{name}"] for name in ("knowledge", "index")}
        run.emit(
            {"store": memory.root} | paths,
            [
                f"The store is ready in {memory.root}. Notes go in {paths['knowledge']}/.",
                'Next: memory add lesson "What you learnt" --body "How, and why"',
            ],
        )


@command(
    "add",
    example='memory add lesson "Retries need idempotency keys" --body "Timeouts hide success."\n'
    'memory add lesson "Rebuild the schema first" --on-command "git commit"\n'
    'memory add decision "Jobs run on PostgreSQL" --owner platform --source docs/queue.md',
)
@click.argument("kind", metavar="TYPE", shell_complete=complete_type)
@click.argument("title")
@click.option("--body", default="", metavar="TEXT", help="The text; - reads standard input.")
@key_options("add")
@click.option("--said", metavar="QUOTE", help="The person's exact words, in this conversation.")
@personal_option
@secrets_option
def add(run: Run, kind: str, title: str, body: str, **options: Any) -> None:
    """Record a lesson, decision, convention or preference.

    A decision is a proposal, unless given --status accepted with --owner and --source. A proposal
    with the person's words reaches agents at once, as something that was said. An exact repeat
    makes no second note.
    """
    emit_added(run, run.memory.add(kind, title, text_or_stdin(body), **options))


@command("show", example="memory show retries-need-idempotency-keys")
@click.argument("note_id", metavar="ID", shell_complete=complete_id)
@click.option("--history", is_flag=True, help="Also list what has happened to it.")
def show(run: Run, note_id: str, history: bool) -> None:
    """Print one note. ID may be a unique tail of its id, its slug, its title or an alias."""
    note = run.memory.show(note_id)
    history_lines = ["", *event_lines(run, note.history)] if history else []
    anchors = run.memory.anchors(note)
    fields = note.as_json(whole=True) | {"anchors": anchors}
    run.emit({"note": fields}, [*_note_lines(run, note, anchors), *history_lines])


def _note_lines(run: Run, note: Note, anchors: list[Anchor]) -> Iterator[Line]:
    yield from run.table([note_cells(note)])
    for key, value in display.key_values(note, display.ALL_KEYS):
        yield [Span(f"{key}: ", "dim"), value]
    for reason in note.reasons:
        yield [Span(f"{reason.kind}: ", "yellow"), reason.detail]
    if anchors:
        texts = [one_line(anchor.text, 80) for anchor in anchors[:_MAX_ANCHORS_SHOWN]]
        if len(anchors) > _MAX_ANCHORS_SHOWN:
            texts.append(f"and {len(anchors) - _MAX_ANCHORS_SHOWN} more (--json has all)")
        yield [Span("anchors: ", "dim"), ", ".join(texts)]
    if note.body.strip():
        yield ""
        yield note.body.strip("\n")


@command(
    "edit",
    example='memory edit retries-need-idempotency-keys --append "Webhooks too."\n'
    'memory edit retries-need-idempotency-keys --on-error "duplicate charge"',
)
@click.argument("note_id", metavar="ID", shell_complete=complete_id)
@click.option("--body", metavar="TEXT", help="A new text; - reads standard input.")
@click.option("--append", metavar="TEXT", help="A paragraph to add; - reads standard input.")
@click.option("--replace", nargs=2, metavar="OLD NEW", help="A name to change in title and text.")
@click.option("--untag", multiple=True, metavar="TAG", help="A label to remove.")
@click.option("--unset", multiple=True, metavar="KEY", help="A key to remove.")
@click.option("--reason", help="Why, for the log.")
@key_options("edit")
@secrets_option
def edit(run: Run, note_id: str, body: str | None, append: str | None, **options: Any) -> None:
    """Change a note's text or keys, and no other line of its file.

    Options that may be repeated add to their list, or replace it if --unset names its key. An edit
    does not restart the note's clock; `memory confirm` does.
    """
    body = body and text_or_stdin(body)
    append = append and text_or_stdin(append)
    note = run.memory.edit(note_id, body=body, append=append, **options)
    run.emit({"note": note.as_json(whole=True)}, run.table([note_cells(note)]))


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


@command("related", example="memory related retries-need-idempotency-keys --depth 2")
@click.argument("id", shell_complete=complete_id)
@click.option(
    "--depth", type=POSITIVE, default=1, metavar="N", help="Follow N edges; 1 by default."
)
@click.option(
    "-k",
    type=click.IntRange(min=0),
    default=8,
    metavar="N",
    help="Nearest meanings for each note; 8 by default. 0 needs no model.",
)
@click.option("--all", is_flag=True, help="Include inactive notes that nothing links to.")
def related(run: Run, id: str, **options: Any) -> None:
    """Show a note's neighbours: links, backlinks, supersession, entities and nearest meanings."""
    neighbours = run.memory.related(id, **options)
    rows = (
        [
            Span(", ".join(neighbour.edges), "magenta"),
            *note_cells(neighbour.note),
            Span(f"(via {neighbour.via})" if neighbour.depth > 1 else "", "dim"),
        ]
        for neighbour in neighbours
    )
    run.emit({"notes": neighbours}, run.table(rows) or "No related notes.")
