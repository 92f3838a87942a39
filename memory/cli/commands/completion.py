"""`memory completion`."""

import click
from click.shell_completion import get_completion_class

from memory.cli.base import Run, command


@command("completion", example='eval "$(memory completion bash)"')
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(run: Run, shell: str) -> None:
    """Print the script that completes commands, options and note ids in a shell."""
    completer = get_completion_class(shell)
    assert completer is not None
    root = click.get_current_context().find_root().command
    script = completer(root, {}, "memory", "_MEMORY_COMPLETE").source()
    run.emit({"script": script}, script)
