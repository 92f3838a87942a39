"""The commands that show and change what is in force."""

import click

from memory.cli.base import FOUND_SOMETHING, Line, Run, Span, command
from memory.cli.options import complete_id
from memory.cli.rows import emit_events, event_lines, note_cells
from memory.notes import display


@command("binding", example="memory binding --path src/jobs/mailer.py")
@click.option("--path", metavar="FILE", help="Only the rules that govern this file.")
def binding(run: Run, path: str | None) -> None:
    """List the accepted decisions and active conventions, with their owners and sources."""
    notes = run.memory.binding(path)
    rows = []
    for note in notes:
        keys = display.key_values(note, ("owner", "source"))
        rows.append([*note_cells(note), *(f"{key}: {value}" for key, value in keys)])
    run.emit({"notes": notes}, run.table(rows) or "Nothing is binding.")


@command("accept", example="memory accept jobs-run-on-postgresql")
@click.argument("note_ids", metavar="ID...", nargs=-1, required=True, shell_complete=complete_id)
@click.option("--reason", help="Why, for the log.")
def accept(run: Run, note_ids: tuple[str, ...], reason: str | None) -> None:
    """Put proposals into force. What they supersede goes out of force."""
    emit_events(run, run.memory.accept(note_ids, reason), "It is in force already.")


@command("reject", example='memory reject jobs-run-on-kafka --reason "Nobody can run it"')
@click.argument("note_id", metavar="ID", shell_complete=complete_id)
@click.option("--reason", required=True, help="Why. `memory check` shows it to later plans.")
def reject(run: Run, note_id: str, reason: str) -> None:
    """Turn a proposal down."""
    emit_events(run, run.memory.reject(note_id, reason), "It is rejected already.")


@command("incidents", example="memory incidents")
def incidents(run: Run) -> int:
    """List what needs a person now, who that is, and the command that settles it.

    Exits 3 if there is anything.
    """
    open_incidents = run.memory.incidents()
    lines: list[Line] = []
    for incident in open_incidents:
        names = [Span(incident.kind, "red"), Span(incident.id, "cyan")]
        lines += run.table([[*names, f"for {incident.owner}"]])
        lines.append(f"  {incident.message}")
    run.emit({"incidents": open_incidents}, lines or "No incidents.")
    return FOUND_SOMETHING if open_incidents else 0


@command("dispute", example='memory dispute jobs-run-on-redis --reason "jobs.py uses PostgreSQL."')
@click.argument("note_id", metavar="ID", shell_complete=complete_id)
@click.option("--reason", required=True, help="What shows that it is wrong.")
@click.option("--against", metavar="ID", help="A note that says otherwise.")
def dispute(run: Run, note_id: str, reason: str, against: str | None) -> None:
    """Say that a note is wrong, and why.

    It stays in force, and shows the reason until someone confirms, forgets or supersedes it.
    """
    events = run.memory.dispute(note_id, reason, against=against)
    emit_events(run, events, "It is disputed for this reason already.")


@command("confirm", example="memory confirm answer-briefly jobs-run-on-postgresql")
@click.argument("ids", metavar="ID...", nargs=-1, required=True, shell_complete=complete_id)
@click.option("--reason", help="Why, for the log.")
def confirm(run: Run, ids: tuple[str, ...], reason: str | None) -> None:
    """Say that notes still hold, which restarts their clocks."""
    emit_events(run, run.memory.confirm(*ids, reason=reason))


@command("forget", example='memory forget answer-briefly --reason "No longer wanted"')
@click.argument("note_id", metavar="ID", shell_complete=complete_id)
@click.option("--reason", required=True, help="Why, for the log.")
def forget(run: Run, note_id: str, reason: str) -> None:
    """Archive a note. Its file stays, and `memory restore` brings it back."""
    emit_events(run, run.memory.forget(note_id, reason))


@command("restore", example="memory restore answer-briefly")
@click.argument("note_id", metavar="ID", shell_complete=complete_id)
@click.option("--reason", help="Why, for the log.")
@click.option("--as-new", is_flag=True, help="Copy a superseded or rejected note into a new one.")
def restore(run: Run, note_id: str, reason: str | None, as_new: bool) -> None:
    """Return an archived note to the status that it had, or a deleted one from git.

    This restarts its clock.
    """
    emit_events(run, run.memory.restore(note_id, reason, as_new=as_new))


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


@command("log", example="memory log --since 2026-05-01")
@click.option("--since", metavar="DATE", help="Only from this day on.")
@click.option("--conversation", metavar="ID", help="What entered and left one agent's context.")
def log(run: Run, since: str | None, conversation: str | None) -> None:
    """Tell what came and what left, when, by whom and why, oldest first.

    A conversation is named by its id, the start of that, or `last`. In its ledger, a note is
    loaded or withheld, a call is refused or spilled, and the goal is set, cleared or restated.
    When the context is compacted, the summary has kept or lost each note, the goal and each
    statement of yours (said:LINE). An agent that was asked for a lesson was nudged.
    """
    events = run.memory.ledger(conversation, since) if conversation else run.memory.log(since)
    emit_events(run, events, "Nothing happened.")
