"""`memory hook`."""

import sys

import click

from memory.cli.base import Run, command
from memory.cli.client import hook_reply


@command(
    "hook",
    example="memory hook --harness claude-code < event.json",
    context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
)
@click.option("--harness", metavar="NAME", help="Who sent the event.  [default: told from it]")
@click.option("--spill", is_flag=True, help="Answer a large tool result with a receipt.")
def hook(run: Run, harness: str | None, spill: bool) -> None:
    """Answer one harness event from standard input. `memory setup` has harnesses call this.

    It always exits 0. `memory doctor` shows what went wrong.
    """
    given = {"--store": run.store, "--today": run.today, "--harness": harness}
    flags = [*click.get_current_context().args, *(["--spill"] if spill else [])]
    options = {name: value for name, value in given.items() if value} | dict.fromkeys(flags, "")
    sys.stdout.write(hook_reply(options))
