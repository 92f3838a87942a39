"""`memory schema`."""

from memory.cli.base import Run, command


@command("schema", example="memory schema > note.schema.json")
def schema(run: Run) -> None:
    """Print the JSON Schema of a note's frontmatter."""
    from memory.jsonable import dumps
    from memory.notes.json_schema import json_schema

    run.print_lines(dumps(json_schema(), indent=2))
