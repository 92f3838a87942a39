"""`memory audit`."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import click

from memory.cli.base import FOUND_SOMETHING, Line, Run, Span, command
from memory.text import one_line
from memory.window.auditing import wording
from memory.window.auditing.audit import CACHE_PRICE, audit
from memory.window.auditing.results import Audit, Finding

_SHOWN = 3
"""Findings of one kind, and five times as many lost instructions, that the text lists."""


@command("audit", example="memory audit requests.jsonl --vs last-week.jsonl --html audit.html")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path())
@click.option("--vs", metavar="FILE", type=click.Path(), help="An earlier capture to compare with.")
@click.option("--html", metavar="OUT", type=click.Path(), help="Also write the audit as a page.")
@click.option("--check", is_flag=True, help="Exit with status 3 if there are findings.")
@click.option(
    "--cache-price",
    metavar="SHARE",
    default=CACHE_PRICE,
    show_default=True,
    help="What a cached token costs, as a share of a plain one.",
)
def audit_command(
    run: Run,
    files: tuple[str, ...],
    vs: str | None,
    html: str | None,
    check: bool,
    cache_price: float,
) -> int:
    """Show where an agent's context window goes, and what to fix first.

    A FILE holds Anthropic or OpenAI requests, with or without responses, or is a Claude Code or
    Codex transcript. It may be a folder, or - for standard input. No store is needed.
    """
    if html and Path(html).resolve() in [Path(it).resolve() for it in (*files, vs) if it]:
        raise click.UsageError(f"--html would overwrite the capture {html}. Name another file.")
    result = audit(files, vs=vs, cache_price=cache_price)
    for warning in result.warnings + (result.vs.warnings if result.vs else ()):
        run.warn(f"warning: {warning}")
    if html:
        from memory.window.auditing.page import write_audit

        write_audit(result, Path(html))
        run.warn(f"Wrote {html}")
    run.emit(result, _lines(result))
    return FOUND_SOMETHING if check and result.findings else 0


def _lines(result: Audit) -> Iterator[Line]:
    yield [Span(result.source, "bold"), f": {wording.headline(result)}"]
    for label, *cells in wording.figures(result)[0 if result.vs else 1 :]:
        yield f"  {label:<17}{''.join(f'{cell:>13}' for cell in cells)}".rstrip()
    yield [Span(f"In tokens. {wording.LEGEND}", "dim")]
    yield ""
    numbered = enumerate(result.findings, 1)
    for kind, members in itertools.groupby(numbered, lambda pair: pair[1].kind):
        group = list(members)
        for number, finding in group[:_SHOWN]:
            yield from _finding(
                number, finding, with_fix=number == group[0][0] or kind != "fat_result"
            )
        if rest := group[_SHOWN:]:
            saved = sum(finding.tokens_saved for _, finding in rest)
            yield f"   {len(rest):,} more {kind} would save ~{saved:,}; --json lists them."
    if not result.findings:
        yield [Span("No findings.", "green")]
    for event in result.compactions:
        yield wording.compaction(event)
        lost = event.lost or ()
        yield from (f"   - {one_line(it, 160)}" for it in lost[: _SHOWN * 5])
        if len(lost) > _SHOWN * 5:
            yield "   --json lists them all."
    yield from wording.remarks(result)


def _finding(number: int, finding: Finding, *, with_fix: bool) -> Iterator[Line]:
    saves = f" (saves ~{finding.tokens_saved:,} a turn)" if finding.tokens_saved else ""
    yield [f"{number}. ", Span(finding.kind, "yellow"), f"{saves}: {finding.message}"]
    yield [Span(f"   at {finding.place}", "dim")]
    yield from (f"   {line}" for line in (finding.detail or "").splitlines())
    if with_fix:
        yield f"   Fix: {finding.fix}"
