"""`memory learn`."""

from collections.abc import Iterator
from typing import Any

import click

from memory.cli.base import Line, Run, Span, command
from memory.cli.options import POSITIVE, transcripts_option
from memory.cli.rows import doubt_lines, note_cells
from memory.notes.schema import PERSONAL
from memory.results import Candidate, Learned
from memory.support.text import plural

_PLACES_SHOWN = 2


@command(
    "learn",
    example="memory learn --with claude-code --dry-run\nmemory learn --with codex\n"
    "memory learn --from ~/transcripts\nmemory learn --dismiss 3fa94c07d1",
)
@click.option("--with", "model", metavar="MODEL", help="claude-code, codex, or a command line.")
@click.option("--dry-run", is_flag=True, help="Print what would be sent, and send nothing.")
@click.option("--share", is_flag=True, help="Move the new notes on to the team's store.")
@click.option("--max-tokens", type=POSITIVE, metavar="N", help="Send N at most in this run.")
@transcripts_option
@click.option(
    "--dismiss",
    "keys",
    multiple=True,
    metavar="KEY",
    help="Never bring up this candidate again on this machine. May be repeated.",
)
@click.option("-k", type=POSITIVE, default=10, metavar="N", help="At most N; 10 by default.")
def learn(
    run: Run,
    model: str | None,
    sources: tuple[str, ...],
    keys: tuple[str, ...],
    k: int,
    **options: Any,
) -> None:
    """Make notes of what people decided in conversations, or list the failures that recur.

    With --with, your own model reads the finished conversations that it has not read, condensed and
    with credentials masked. A command line gets the request on standard input, and prints the
    answer. Its notes are checked, and go to your personal store.

    Without it, nothing is sent and no note is written. The failures that agents met in three
    conversations or more are listed, each with the command that would record it.
    """
    if keys:
        run.memory.dismiss(*keys)
        run.warn(f"Dismissed {', '.join(keys)}.")
    if model is not None:
        learned = run.memory.learn_with(model, sources=sources, **options)
        run.emit({"candidates": [], **vars(learned)}, _learned_lines(run, learned))
        return
    if any(options.values()):
        raise click.UsageError("--dry-run, --share and --max-tokens go with --with MODEL.")
    candidates = run.memory.learn(k, sources=sources)
    waiting = len(run.memory.unread_conversations(sources=sources))
    lines = [line for candidate in candidates for line in _candidate_lines(candidate)]
    advice = "Edit and run the commands that you agree with. `--dismiss KEY` drops a candidate."
    nothing = "No failure recurs in three conversations that a note does not cover."
    lines.append(advice if candidates else nothing)
    if waiting:
        lines.append(
            f"Not yet read for what people decided: {plural(waiting, 'conversation')}. "
            "`memory learn --with claude-code --dry-run` shows what would be sent."
        )
    unlearned = {"notes": [], "dropped": [], "read": 0, "waiting": waiting, "tokens": 0}
    run.emit({"candidates": candidates} | unlearned, lines)


def _learned_lines(run: Run, learned: Learned) -> Iterator[Line]:
    for number, request in enumerate(learned.requests, 1):
        yield Span(f"Request {number} of {len(learned.requests)}:", "bold")
        yield request
    if len(learned.requests) > 1:
        yield "In a real run, a request also lists the related notes that earlier ones gave."
    for note in learned.notes:
        yield from run.table([note_cells(note)])
        yield from doubt_lines(note)
    for dropped in learned.dropped:
        yield [Span("dropped", "yellow"), f"  {dropped.title}: {dropped.reason}"]
    yield learned.summary()
    if any(note.store == PERSONAL for note in learned.notes):
        yield "They are yours alone for now. `memory review -i` shares, accepts or rejects each."


def _candidate_lines(candidate: Candidate) -> Iterator[Line]:
    count = f"  {candidate.kind} in {plural(candidate.conversations, 'conversation')}: "
    yield [Span(candidate.key, "cyan"), count, Span(candidate.text, "bold")]
    for place in candidate.evidence[:_PLACES_SHOWN]:
        yield [Span(f"  {place.path}:{place.line}", "dim")]
    yield ["  $ ", candidate.command]
    yield ""
