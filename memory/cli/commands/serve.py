"""`memory serve`."""

import os
import sys

import click

from memory.cli.base import Run, command
from memory.cli.options import no_prune_option
from memory.cli.served import answer, answer_hook, warm_up_hooks
from memory.service.answering import Handlers
from memory.support.text import printable


@command("serve", example="memory serve")
@no_prune_option
@click.option("--attached", is_flag=True, hidden=True)
def serve(run: Run, no_prune: bool, attached: bool) -> None:
    """Keep the index current, run the schedules, and answer searches from a warm model.

    It stays in the foreground, prints one line when it is ready, and stops on Ctrl-C or SIGTERM.
    """
    from memory.mcp.tools import call_tool
    from memory.service import serve

    root = run.memory.root
    if run.today:
        # The scheduled jobs run as child processes, so they get the date from the environment.
        os.environ["MEMORY_TODAY"] = str(run.memory.today)

    def ready() -> None:
        run.emit({"store": root, "pid": os.getpid()}, f"Serving {root}. Ctrl-C stops it.")
        sys.stdout.flush()

    def log(message: str) -> None:
        sys.stderr.write(printable(message) + "\n")

    handlers = Handlers(answer, answer_hook, warm_up_hooks, call_tool)
    serve.serve(root, handlers, prune=not no_prune, attached=attached, ready=ready, log=log)
