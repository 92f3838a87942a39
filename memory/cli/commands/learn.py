"""`memory learn`."""

from collections.abc import Iterator

import click

from memory.cli.base import Line, Run, Span, command
from memory.cli.options import POSITIVE, transcripts_option
from memory.results import Candidate
from memory.support.text import plural

_PLACES_SHOWN = 2


@command(
    "learn",
    example="memory learn\nmemory learn --from ~/transcripts\nmemory learn --dismiss 3fa94c07d1",
)
@transcripts_option
@click.option(
    "--dismiss",
    "keys",
    multiple=True,
    metavar="KEY",
    help="Never bring up this candidate again on this machine. May be repeated.",
)
@click.option("-k", type=POSITIVE, default=10, metavar="N", help="At most N; 10 by default.")
def learn(run: Run, sources: tuple[str, ...], keys: tuple[str, ...], k: int) -> None:
    """List what recurs in conversations and is worth a note.

    These are the failures that agents met, and the things that people said, in three conversations
    or more. Each comes with the command that would record it. No note is written.
    """
    if keys:
        run.memory.dismiss(*keys)
        run.warn(f"Dismissed {', '.join(keys)}.")
    candidates = run.memory.learn(k, sources=sources)
    lines = [line for candidate in candidates for line in _candidate_lines(candidate)]
    advice = "Edit and run the commands that you agree with. `--dismiss KEY` drops a candidate."
    nothing = "Nothing recurs in three conversations that a note does not cover."
    run.emit({"candidates": candidates}, [*lines, advice if candidates else nothing])


def _candidate_lines(candidate: Candidate) -> Iterator[Line]:
    count = f"  {candidate.kind} in {plural(candidate.conversations, 'conversation')}: "
    yield [Span(candidate.key, "cyan"), count, Span(candidate.text, "bold")]
    for place in candidate.evidence[:_PLACES_SHOWN]:
        yield [Span(f"  {place.path}:{place.line}", "dim")]
    yield ["  $ ", candidate.command]
    yield ""
