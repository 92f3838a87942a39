"""`memory serve`."""

import contextlib
import os
import sys

import click

from memory.cli.base import Run, command
from memory.cli.options import no_prune_option


@command("serve", example="memory serve")
@no_prune_option
@click.option("--attached", is_flag=True, hidden=True)
def serve(run: Run, no_prune: bool, attached: bool) -> None:
    """Keep the index current, run the schedules, and answer searches from a warm model.

    It stays in the foreground, prints one line when it is ready, and stops on Ctrl-C or SIGTERM.
    """
    from memory.cli.served import Answerer
    from memory.service.serve import run_service

    root = run.memory.root

    def ready() -> None:
        run.emit({"store": root, "pid": os.getpid()}, f"Serving {root}. Ctrl-C stops it.")
        sys.stdout.flush()

    with contextlib.closing(Answerer(root)) as answerer:
        run_service(root, answerer, ready, today=run.today, prune=not no_prune, attached=attached)
