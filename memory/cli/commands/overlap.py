"""`memory overlap`."""

from collections.abc import Iterator

import click

from memory.cli.base import FOUND_SOMETHING, Cell, Line, Run, Span, command
from memory.cli.rows import progress_line
from memory.results import Group, Version
from memory.support.text import plural

_GROUPS_SHOWN = 20
_MEMBERS_SHOWN = 8


@command("overlap", example="memory overlap\nmemory overlap docs ../other-service")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path())
@click.option("--loose", is_flag=True, help="Also find freer rewordings, with more false alarms.")
@click.option("--all", "every", is_flag=True, help="Print every group and every version.")
def overlap(run: Run, paths: tuple[str, ...], loose: bool, every: bool) -> int:
    """Find one rule stated in several places, and mark where its versions differ.

    It compares the notes, the repository's instruction files (CLAUDE.md, AGENTS.md, GEMINI.md
    and the harnesses' rule files) and the markdown at each PATH. It changes nothing, and exits 3 if
    it found any.
    """
    groups = run.memory.overlap(*paths, loose=loose, progress=progress_line("text"))
    shown = groups if every else groups[:_GROUPS_SHOWN]
    lines = [line for group in shown for line in _group_lines(run, group, every)]
    summary = f"{plural(len(groups), 'rule')} stated in several places."
    if len(shown) < len(groups):
        summary += f" --all prints the other {len(groups) - len(shown):,}."
    run.emit({"groups": groups}, [*lines, summary if groups else "No rule is stated twice."])
    return FOUND_SOMETHING if groups else 0


def _group_lines(run: Run, group: Group, every: bool) -> Iterator[Line]:
    kinds = " and ".join(f"{kind}s" for kind in group.differences)
    yield [
        Span(f"{len(group.members):,} places", "bold"),
        Span(f", with different {kinds}" if kinds else "", "red"),
    ]
    members = group.members if every else group.members[:_MEMBERS_SHOWN]
    places = [f"{member.path}:{member.line}" for member in members]
    width = max(map(len, places)) if run.terminal else 0
    for member, place in zip(members, places, strict=True):
        action = f"  {member.action:<9}  "
        yield [action, Span(place.ljust(width), "cyan"), "  ", *_marked_text(member)]
    if len(members) < len(group.members):
        yield f"  and {len(group.members) - len(members):,} more, which --all prints"
    elif group.command:
        yield ["  $ ", Span(group.command, "bold")]
    if any(member.action == "edit" for member in members):
        yield [Span("  Take the rule out of the lines marked `edit`.", "dim")]
    yield ""


def _marked_text(member: Version) -> Iterator[Cell]:
    """Yield a version's text, with the words that differ from the other versions highlighted."""
    position = 0
    for mark in member.marks:
        yield member.text[position : mark.start]
        yield Span(f"«{mark.text}»", "red")
        position = mark.end
    yield member.text[position:]
