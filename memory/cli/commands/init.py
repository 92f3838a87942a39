"""`memory init`."""

import click

from memory.api import Memory
from memory.cli.base import Run, command
from memory.settings import FILE_NAME


@command("init", example="memory init")
@click.argument("folder", metavar="[DIR]", required=False)
@click.option("--knowledge", metavar="DIR", help="Keep the notes in this folder of the store.")
@click.option("--index", metavar="DIR", help="Keep the index in this new folder of the store.")
def init(run: Run, folder: str | None, knowledge: str | None, index: str | None) -> None:
    """Create a store in DIR, or here.

    A folder called knowledge or index that is already there is left alone, and another name is
    chosen. To keep notes in a folder that you have, name it with --knowledge.
    """
    with Memory.init(folder or run.store or ".", knowledge=knowledge, index=index) as memory:
        for parent in memory.root.parents:
            if (parent / FILE_NAME).is_file():
                run.warn(f"{parent} is a store too. In {memory.root} and below, this one hides it.")
        paths = {name: memory.settings[f"paths.{name}"] for name in ("knowledge", "index")}
        run.emit(
            {"store": memory.root} | paths,
            [
                f"The store is ready in {memory.root}. Notes go in {paths['knowledge']}/.",
                'Next: memory add lesson "What you learnt" --body "How, and why"',
            ],
        )
