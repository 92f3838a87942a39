"""`memory incidents`."""

from memory.cli.base import FOUND_SOMETHING, Line, Run, Span, command


@command("incidents", example="memory incidents")
def incidents(run: Run) -> int:
    """List what needs a person now, who that is, and the command that settles it.

    Exits 3 if there is anything.
    """
    found = run.memory.incidents()
    lines: list[Line] = []
    for it in found:
        lines += run.table([[Span(it.kind, "red"), Span(it.id, "cyan"), f"for {it.owner}"]])
        lines.append(f"  {it.message}")
    run.emit({"incidents": found}, lines or "No incidents.")
    return FOUND_SOMETHING if found else 0
