"""`memory setup`."""

import click

from memory.cli.base import Line, Run, Span, command
from memory.harnesses import HARNESSES

_HARNESSES = click.Choice(list(HARNESSES), case_sensitive=False)
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


@command("setup", example="memory setup claude-code --dry-run\nmemory setup gemini --spill")
@click.argument("harness", type=_HARNESSES)
@click.option("--dry-run", is_flag=True, help="Show the changes as a diff, and make none.")
@click.option("--remove", is_flag=True, help="Take out what setup put in.")
@click.option(
    "--spill/--no-spill",
    default=None,
    help="Give the agent a receipt in place of a large tool result.  [default: as it is, else off]",
)
@click.option(
    "--project",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False),
    help="The folder in which the harness is started.  [default: the store's repository]",
)
@click.option("--command", "program", metavar="PATH", help="Where the harness finds `memory`.")
def setup(
    run: Run,
    harness: str,
    dry_run: bool,
    remove: bool,
    spill: bool | None,
    project: str | None,
    program: str | None,
) -> None:
    """Install hooks, the MCP server, skills and instructions in a project's harness files.

    It merges with what is there, and running it again changes nothing.
    """
    result = run.memory.setup(
        harness, project=project, command=program, spill=spill, dry_run=dry_run, remove=remove
    )
    lines: list[Line] = []
    if dry_run:
        for change in result.changes:
            lines += [
                Span(line, _DIFF_STYLES.get(line[:1], "")) for line in change.diff.splitlines()
            ]
    lines += run.table(
        [change.action, Span(change.path, "cyan"), change.reason or ""] for change in result.changes
    )
    if dry_run:
        lines.append("This was a dry run. Nothing changed.")
    else:
        lines += result.advice
    run.emit(result, lines or "There was nothing to remove.")
