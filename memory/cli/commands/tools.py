"""`memory tools`."""

import click

from memory.cli.base import Run, Span, command
from memory.support.text import one_line
from memory.window.nearby_store import nearby_model
from memory.window.tools import ToolSearch


@command("tools", example='memory tools "merge a pull request" --from tools.json -k 3')
@click.argument("query")
@click.option("--from", "file", required=True, type=click.Path(), help="The list of tools.")
@click.option("-k", metavar="N", type=click.IntRange(1), default=5, help="How many. [default: 5]")
def tools_command(run: Run, query: str, file: str, k: int) -> None:
    """Find the tools for a task in an MCP, Anthropic or OpenAI tool list.

    --json includes their full definitions. No store is needed.
    """
    model = nearby_model(run.store, run.warn)
    tools = ToolSearch.from_file(file, model=model, on_warning=run.warn).search(query, k)
    rows = [(Span(tool.name, "bold"), one_line(tool.description, 120)) for tool in tools]
    run.emit({"tools": tools}, run.table(rows) or "No tool matches.")
