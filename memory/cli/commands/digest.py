"""`memory digest`."""

import click

from memory.cli.base import Run, command
from memory.window.digesting import MIN_BUDGET, PAGE_TOKENS, digest
from memory.window.nearby_store import nearby_model


@command("digest", example='memory digest "why did the deploy fail?" build.log docs/ --budget 400')
@click.argument("question")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path())
@click.option(
    "--budget",
    metavar="N",
    type=click.IntRange(MIN_BUDGET),
    default=PAGE_TOKENS,
    help=f"The page's size in tokens. [default: {PAGE_TOKENS}]",
)
def digest_command(run: Run, question: str, paths: tuple[str, ...], budget: int) -> None:
    """Read many files or a long log, and print one page of the passages that bear on a question.

    A PATH is a file, a folder, or - for standard input. Passages are quoted with file and line,
    and no LLM is called. No store is needed.
    """
    page = digest(question, paths, budget=budget, model=nearby_model(run.store, run.warn))
    run.emit(page, page.text)
