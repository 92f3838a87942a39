"""The commands that look after a store."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click
from click.shell_completion import get_completion_class

from memory.api import Memory
from memory.cli.base import FOUND_SOMETHING, Line, Run, Span, command
from memory.cli.options import mode_option, rerank_option, transcripts_option
from memory.cli.rows import progress_line, rest_line
from memory.errors import HalflifeError
from memory.notes.values import json_schema
from memory.support.jsonable import dumps
from memory.support.text import one_line, plural

if TYPE_CHECKING:
    from memory.results import Evaluation, Replay

_BEIR_MISSES_SHOWN = 10
_NOTES_SHOWN = 10


@command("index", example="memory index --rebuild\nmemory index --conversations")
@click.option("--rebuild", is_flag=True, help="Recreate it from the markdown. Searches go on.")
@click.option("--conversations", is_flag=True, help="Index past conversations for `recall`.")
@transcripts_option
def index(run: Run, rebuild: bool, conversations: bool, sources: tuple[str, ...]) -> None:
    """Bring the index up to date, and embed every note that is new or changed."""
    if sources and not conversations:
        raise HalflifeError("usage", "--from names transcripts, so it needs --conversations.")
    if rebuild and conversations:
        message = "--rebuild is for notes. To index conversations afresh, delete .memory/recall."
        raise HalflifeError("usage", message)
    if conversations:
        _index_conversations(run, sources)
        return
    result = run.memory.index(rebuild=rebuild, progress=progress_line())
    run.emit(
        result,
        f"{plural(result.notes, 'note')}: {result.added:,} added, {result.changed:,} changed, "
        f"{result.removed:,} removed, {result.embedded:,} embedded.",
    )


def _index_conversations(run: Run, sources: tuple[str, ...]) -> None:
    result = run.memory.index_conversations(sources=sources, progress=progress_line("exchange"))
    lines = [
        f"{plural(result.exchanges, 'exchange')} in {plural(result.conversations, 'conversation')}:"
        f" {result.added:,} added, {result.embedded:,} embedded."
    ]
    if result.removed:
        lines.append(f"Deleted what was kept of {plural(result.removed, 'missing transcript')}.")
    run.emit(result, lines)


@command("lint", example="memory lint --fix")
@click.option("--fix", is_flag=True, help="Complete and normalise the frontmatter first.")
@click.option("--strict", is_flag=True, help="Exit 3 on warnings too.")
def lint(run: Run, fix: bool, strict: bool) -> int:
    """Check the notes, and name each problem's file, line and fix. Exits 3 on an error."""
    problems = run.memory.lint(fix=fix)
    error_count = sum(problem.severity == "error" for problem in problems)
    warning_count = len(problems) - error_count
    summary = f"{plural(error_count, 'error')}, {plural(warning_count, 'warning')}."
    run.emit({"problems": problems}, [*map(str, problems), summary])
    return FOUND_SOMETHING if error_count or (strict and problems) else 0


@command("schema", example="memory schema > note.schema.json")
def schema(run: Run) -> None:
    """Print the JSON Schema of a note's frontmatter."""
    run.print_lines(dumps(json_schema(), indent=2))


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
    **ranking: Any,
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
        result = run.memory.evaluate(file, **ranking)
    elif file:
        raise click.UsageError("Give a FILE or --beir, not both.")
    else:
        result = Memory.evaluate_beir(
            beir, **ranking, on_warning=run.warn, progress=progress_line()
        )
    max_misses = _BEIR_MISSES_SHOWN if beir else len(result.misses)
    run.emit(result, _evaluation_lines(result, max_misses))
    return FOUND_SOMETHING if result.failures else 0


def _evaluation_lines(result: Evaluation, max_misses: int) -> Iterator[Line]:
    for miss in result.misses[:max_misses]:
        yield [Span("miss", "yellow"), f"  {one_line(miss.query, 100)}"]
        yield f"  wanted: {', '.join(miss.missing) or 'nothing'}"
        yield f"  found:  {', '.join(miss.found[:3]) or 'nothing'}"
    yield from rest_line(result.misses, max_misses)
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
    yield from rest_line(result.notes, _NOTES_SHOWN)


@command("completion", example='eval "$(memory completion bash)"')
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(run: Run, shell: str) -> None:
    """Print the script that completes commands, options and note ids in a shell."""
    completer = get_completion_class(shell)
    assert completer is not None
    root = click.get_current_context().find_root().command
    script = completer(root, {}, "memory", "_MEMORY_COMPLETE").source()
    run.emit({"script": script}, script)
