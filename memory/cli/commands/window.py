"""The commands that audit a context window, and search tools and files for it."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from memory.cli.base import FOUND_SOMETHING, Line, Run, Span, command
from memory.harnesses.transcripts import READABLE
from memory.support.html_page import page_file
from memory.support.text import one_line, plural
from memory.window.auditing.audit import CACHE_PRICE, Audit, audit, figure, headline
from memory.window.auditing.checks import Finding
from memory.window.auditing.page import write_audit
from memory.window.digesting import MIN_BUDGET, PAGE_TOKENS, digest
from memory.window.nearby_store import nearby_model
from memory.window.tools import ToolSearch

# The limits apply to each kind of finding, and to each compaction's lost instructions.
_MAX_FINDINGS_SHOWN = 3
_MAX_LOST_SHOWN = 15
_LABELS = {
    "system": "system prompt",
    "tools": "tool definitions",
    "history": "history",
    "largest_result": "largest result",
    "since_goal": "since the goal",
    "last_request": "last request",
    "sent": "sent in all",
    "cache_read": "read from cache",
}
_AUDIT_HELP = f"""Show where an agent's context window goes, and what to fix first.

A FILE holds Anthropic or OpenAI requests, with or without responses, or is a transcript of
{READABLE}. It may be a folder, or - for standard input.
No store is needed.
"""


@command(
    "audit",
    help=_AUDIT_HELP,
    example="memory audit requests.jsonl --vs last-week.jsonl --html audit.html",
)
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
    page_path = page_file(html, "--html") if html else None
    if page_path in [Path(capture).resolve() for capture in (*files, vs) if capture]:
        raise click.UsageError(f"--html would overwrite the capture {html}. Name another file.")
    result = audit(files, vs=vs, cache_price=cache_price)
    earlier_warnings = result.vs.warnings if result.vs else ()
    for warning in result.warnings + earlier_warnings:
        run.warn(f"warning: {warning}")
    if page_path:
        write_audit(result, page_path)
        run.warn(f"Wrote {html}")
    run.emit(result, _lines(result))
    return FOUND_SOMETHING if check and result.findings else 0


def _lines(result: Audit) -> Iterator[Line]:
    yield [Span(result.source, "bold"), f": {headline(result)}"]
    for label, *cells in _figure_rows(result):
        columns = "".join(f"{cell:>13}" for cell in cells)
        yield f"  {label:<17}{columns}".rstrip()
    yield [Span("In tokens. ~ is an estimate; n/a is not in the capture.", "dim")]
    yield ""
    yield from _finding_lines(result.findings)
    for compaction in result.compactions:
        yield str(compaction)
        yield [Span(f"   at {compaction.place}", "dim")]
        lost = compaction.lost or ()
        yield from (f"   - {one_line(instruction, 160)}" for instruction in lost[:_MAX_LOST_SHOWN])
        if len(lost) > _MAX_LOST_SHOWN:
            yield "   --json lists them all."
    expected = Counter(miss.cause for miss in result.cache_misses if miss.expected)
    for why, times in expected.items():
        yield f"{plural(times, 'request')} missed the cache through {why}, which is to be expected."
    if result.unchecked:
        yield f"The capture holds too little to check {', '.join(result.unchecked)}."


def _figure_rows(result: Audit) -> list[list[str]]:
    """A row for each figure. If there is an earlier capture, its figures stand beside them."""
    if not (vs := result.vs):
        return [[label, figure(result, name)] for name, label in _LABELS.items()]
    now, earlier = (vars(one.tokens) | vars(one.usage) for one in (result, vs))
    rows = [["tokens", "now", "earlier", "change"]]
    for name, label in _LABELS.items():
        can_compare = earlier[name] and now[name] is not None
        change = f"{now[name] / earlier[name] - 1:+.0%}" if can_compare else ""
        rows.append([label, figure(result, name), figure(vs, name), change])
    return [*rows, ["findings", str(len(result.findings)), str(len(vs.findings)), ""]]


def _finding_lines(findings: Sequence[Finding]) -> Iterator[Line]:
    """List the first few findings of each kind, numbered by their place among all findings."""
    for kind, members in itertools.groupby(enumerate(findings, 1), lambda pair: pair[1].kind):
        group = list(members)
        for position, (number, finding) in enumerate(group[:_MAX_FINDINGS_SHOWN]):
            saves = f" (saves ~{finding.tokens_saved:,} a turn)" if finding.tokens_saved else ""
            yield [f"{number}. ", Span(kind, "yellow"), f"{saves}: {finding.message}"]
            yield [Span(f"   at {finding.place}", "dim")]
            yield from (f"   {line}" for line in (finding.detail or "").splitlines())
            if position == 0 or finding.fix != group[position - 1][1].fix:
                yield f"   Fix: {finding.fix}"
        if hidden := group[_MAX_FINDINGS_SHOWN:]:
            saved = sum(finding.tokens_saved for _, finding in hidden)
            yield f"   {len(hidden):,} more {kind} would save ~{saved:,}; --json lists them."
    if not findings:
        yield [Span("No findings.", "green")]


@command("tools", example='memory tools "merge a pull request" --from tools.json -k 3')
@click.argument("query")
@click.option("--from", "file", required=True, type=click.Path(), help="The list of tools.")
@click.option("-k", metavar="N", type=click.IntRange(1), default=5, help="How many. [default: 5]")
def tools_command(run: Run, query: str, file: str, k: int) -> None:
    """Find the tools for a task in an MCP, Anthropic or OpenAI tool list.

    --json includes their full definitions. No store is needed.
    """
    model = nearby_model(run.store, run.warn)
    tools = ToolSearch.from_file(file, model=model, on_warning=run.warn).search(query, k)
    rows = [(Span(tool.name, "bold"), one_line(tool.description, 120)) for tool in tools]
    run.emit({"tools": tools}, run.table(rows) or "No tool matches.")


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
