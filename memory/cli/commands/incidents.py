"""`memory incidents`."""

from memory.cli.base import FOUND_SOMETHING, Cell, Line, Run, Span, command


@command("incidents", example="memory incidents")
def incidents(run: Run) -> int:
    """List what needs a person now, who that is, and the command that settles it.

    Exits 3 if there is anything.
    """
    open_incidents = run.memory.incidents()
    lines: list[Line] = []
    for incident in open_incidents:
        row: list[Cell] = [
            Span(incident.kind, "red"),
            Span(incident.id, "cyan"),
            f"for {incident.owner}",
        ]
        lines += run.table([row])
        lines.append(f"  {incident.message}")
    run.emit({"incidents": open_incidents}, lines or "No incidents.")
    return FOUND_SOMETHING if open_incidents else 0
