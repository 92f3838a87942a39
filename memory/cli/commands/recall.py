"""`memory recall`."""

import click

from memory.cli.base import Run, command, text_or_stdin
from memory.cli.options import POSITIVE, transcripts_option
from memory.conversations.recall import Recalled


@command("recall", example='memory recall "why did we stop logging user ids"')
@click.argument("query", nargs=-1, required=True)
@transcripts_option
@click.option("-k", type=POSITIVE, default=5, metavar="N", help="How many hits; 5 by default.")
def recall(run: Run, query: tuple[str, ...], sources: tuple[str, ...], k: int) -> None:
    """Find what people and agents said in past conversations. It is talk, and not a rule.

    A QUERY of `-` is read from standard input.
    """
    hits = run.memory.recall(text_or_stdin(" ".join(query)), k, sources=sources)
    run.emit({"hits": hits}, Recalled.describe(hits))
