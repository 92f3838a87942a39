"""`memory schema`."""

from memory.cli.base import Run, command
from memory.notes.values import json_schema
from memory.support.jsonable import dumps


@command("schema", example="memory schema > note.schema.json")
def schema(run: Run) -> None:
    """Print the JSON Schema of a note's frontmatter."""
    run.print_lines(dumps(json_schema(), indent=2))
