"""`memory eval`."""

from collections.abc import Iterator
from dataclasses import replace

import click

from memory.api import Memory
from memory.cli.base import FOUND_SOMETHING, Line, Run, Span, command
from memory.cli.options import mode_option, rerank_option
from memory.cli.rows import progress_line
from memory.results import Evaluation, Replay
from memory.support.text import one_line, plural

_BEIR_MISSES_SHOWN = 10
_NOTES_SHOWN = 10


@command(
    "eval",
    example="memory eval\nmemory eval --beir data/scifact --mode keyword\n"
    "memory eval --replay transcripts/ --show",
)
@click.argument("file", required=False, type=click.Path())
@click.argument("more_paths", metavar="[PATH]...", nargs=-1, type=click.Path())
@click.option(
    "--replay",
    metavar="PATH",
    multiple=True,
    type=click.Path(exists=True),
    help="Play transcripts, or folders of them, through the hooks instead. More may follow.",
)
@click.option("--show", is_flag=True, help="With --replay, print each answered moment.")
@click.option("--beir", metavar="DIR", help="Run a public set in the BEIR layout instead.")
@mode_option
@rerank_option
def evaluate(
    run: Run,
    file: str | None,
    more_paths: tuple[str, ...],
    replay: tuple[str, ...],
    show: bool,
    beir: str | None,
    mode: str,
    rerank: bool,
) -> int:
    """Test that questions find the right notes, and exit 3 below the file's thresholds.

    FILE is eval.yaml in the knowledge folder, unless another is given.
    """
    if replay and not beir:
        replayed = run.memory.replay([*replay, *filter(None, [file]), *more_paths])
        if not show:
            replayed = replace(replayed, moments=())
        run.emit(replayed, _replay_lines(replayed))
        return 0
    if replay or more_paths or show:
        raise click.UsageError("Give one FILE, or --beir DIR, or --replay PATH... [--show].")
    if beir is None:
        result = run.memory.evaluate(file, mode=mode, rerank=rerank)
    elif file:
        raise click.UsageError("Give a FILE or --beir, not both.")
    else:
        result = Memory.evaluate_beir(
            beir, mode=mode, rerank=rerank, on_warning=run.warn, progress=progress_line()
        )
    max_misses = _BEIR_MISSES_SHOWN if beir else len(result.misses)
    run.emit(result, _lines(result, max_misses))
    return FOUND_SOMETHING if result.failures else 0


def _lines(result: Evaluation, max_misses: int) -> Iterator[Line]:
    for miss in result.misses[:max_misses]:
        yield [Span("miss", "yellow"), f"  {one_line(miss.query, 100)}"]
        yield f"  wanted: {', '.join(miss.missing) or 'nothing'}"
        yield f"  found:  {', '.join(miss.found[:3]) or 'nothing'}"
    if len(result.misses) > max_misses:
        yield f"… and {len(result.misses) - max_misses} more misses; --json lists them all."
    measures = {
        f"recall@{result.k}": result.recall,
        "MRR": result.mrr,
        f"nDCG@{result.k}": result.ndcg,
        "silence": result.silence,
    }
    figures = ", ".join(
        f"{name} {value:.3f}" for name, value in measures.items() if value is not None
    )
    yield f"{plural(result.queries, 'question')}: {figures}"
    yield from (Span(failure, "red") for failure in result.failures)


def _replay_lines(result: Replay) -> Iterator[Line]:
    for moment in result.moments:
        yield [Span(f"{moment.kind} at {moment.path}:{moment.line}", "yellow"), f"  {moment.text}"]
        yield from (f"  {line}" for line in moment.answer.split("\n")[1:])
        yield ""
    kinds = {"prompt": result.prompts, "tool call": result.calls, "failure": result.failures}
    for kind, moments in kinds.items():
        share = f" ({moments.answered / moments.count:.1%})" if moments.count else ""
        yield f"{plural(moments.count, kind)}: {moments.answered:,} answered{share}"
    yield f"{plural(result.tokens, 'token')} in {plural(result.conversations, 'conversation')}"
    for note in result.notes[:_NOTES_SHOWN]:
        yield f"{note.count:>6}  {note.id}"
    if len(result.notes) > _NOTES_SHOWN:
        yield f"… and {len(result.notes) - _NOTES_SHOWN} more notes; --json lists them all."
