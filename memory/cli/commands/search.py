"""`memory search`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from memory.cli.base import Cell, Line, Run, Span, command, text_or_stdin
from memory.cli.options import (
    POSITIVE,
    entity_option,
    layer_option,
    mode_option,
    rerank_option,
    tag_option,
    type_option,
)
from memory.cli.rows import doubt_lines, note_cells
from memory.notes.display import NO_STRONG_MATCH

if TYPE_CHECKING:
    from memory.results import Explanation, Hit, SearchResult


@command("search", example='memory search "why did we drop Redis" --type decision')
@click.argument("query", nargs=-1, required=True)
@click.option("-k", type=POSITIVE, default=5, metavar="N", help="How many hits; 5 by default.")
@type_option
@layer_option
@tag_option
@entity_option
@click.option("--all", is_flag=True, help="Include notes that are not active.")
@click.option("--as-of", metavar="DATE", help="Search what held on this date.")
@click.option("--budget", type=POSITIVE, metavar="N", help="Show hits for N tokens at most.")
@mode_option
@rerank_option
@click.option("--explain", is_flag=True, help="Show the parts of each score.")
def search(run: Run, query: tuple[str, ...], **options: Any) -> None:
    """Find notes by meaning and by keyword. A QUERY of `-` is read from standard input."""
    result = run.memory.search(text_or_stdin(" ".join(query)), **options)
    run.emit(result, _result_lines(run, result))


def _result_lines(run: Run, result: SearchResult) -> Iterator[Line]:
    if NO_STRONG_MATCH in result.warnings:
        yield NO_STRONG_MATCH + (" These are the nearest:" if result.hits else "")
    headings = run.table(map(_heading, result.hits))
    for hit, heading in zip(result.hits, headings, strict=True):
        yield heading
        if hit.note.original:
            yield [Span(f"  {hit.note.path}:{hit.line}: ", "dim"), hit.snippet]
        elif hit.snippet != hit.note.title:
            yield [Span(f"  {hit.line}: ", "dim"), hit.snippet]
        yield from doubt_lines(hit.note)
        if hit.explanation:
            yield Span(f"  score {hit.score} = {_score_parts(hit.explanation)}", "dim")
    for omission in result.omitted:
        yield Span(f"left out: {omission.id} ({omission.reason})", "dim")
    if not any(hit.strong for hit in result.hits) and run.memory.has_conversations():
        yield "It may have been said in a past conversation. Try `memory recall`."


def _score_parts(explanation: Explanation) -> str:
    parts = [
        f"meaning {explanation.meaning}",
        f"keywords {explanation.keywords}",
        f"exact {explanation.exact}",
    ]
    if explanation.rerank:
        parts.append(f"rerank {explanation.rerank}")
    basis = f"cosine {explanation.cosine or 'unknown'}, coverage {explanation.coverage}"
    return f"{' + '.join(parts)} ({basis})"


def _heading(hit: Hit) -> list[Cell]:
    *labels, title = note_cells(hit.note)
    cells = [*labels, Span("" if hit.strong else "weak", "yellow"), title]
    if hit.via:
        cells.append(Span(f"(replaces {hit.via})", "dim"))
    return cells
