"""`memory mcp`."""

from memory.cli.base import Run, command


@command("mcp", example="memory mcp --store path/to/store")
def mcp(run: Run) -> None:
    """Serve the store over MCP on standard input and output, until the client ends.

    Through it, decisions and conventions can be proposed, but not accepted, changed or forgotten.
    While it runs, the index is kept current, and hooks and searches are answered from a warm model.
    """
    from memory.mcp.server import serve

    serve(run.store, run.today)
