"""`memory recall`."""

import click

from memory.cli.base import Run, command, text_or_stdin
from memory.cli.options import POSITIVE, transcripts_option
from memory.conversations.recall import READ_ON, Recalled


@command(
    "recall",
    example='memory recall "why did we stop logging user ids"\nmemory recall --read 5d1c ids',
)
@click.argument("query", nargs=-1)
@transcripts_option
@click.option("-k", type=POSITIVE, default=5, metavar="N", help="How many hits; 5 by default.")
@click.option("--read", metavar="CONVERSATION", help="Show this one's talk, by its id or a start.")
@click.option("--budget", type=POSITIVE, metavar="N", help="Tokens for --read; 2,000 by default.")
def recall(
    run: Run,
    query: tuple[str, ...],
    sources: tuple[str, ...],
    k: int,
    read: str | None,
    budget: int | None,
) -> None:
    """Find what people and agents said in past conversations. It is talk, and not a rule.

    With --read, QUERY picks the part to show if not all fits. A QUERY of `-` is read from standard
    input.
    """
    text = text_or_stdin(" ".join(query))
    if read is not None:
        talk = run.memory.recall_read(read, text, budget=budget or 2000, sources=sources)
        run.emit(talk, talk.describe())
    elif budget or not query:
        raise click.UsageError("--budget needs --read." if query else "Give a QUERY, or --read.")
    else:
        hits = run.memory.recall(text, k, sources=sources)
        read_on = READ_ON + (", with the same --from" if sources else "")
        run.emit({"hits": hits}, Recalled.describe(hits, read_on))
