"""The commands that keep a team's skills and rules in order."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from memory.cli.base import (
    FOUND_SOMETHING,
    Cell,
    Line,
    Run,
    Span,
    command,
    command_group,
    text_or_stdin,
)
from memory.cli.options import complete_id, secrets_option
from memory.cli.rows import progress_line
from memory.support.text import one_line, plural

if TYPE_CHECKING:
    from memory.results import Group, Version

_GROUPS_SHOWN = 20
_MEMBERS_SHOWN = 8
_MAX_STDIN_BYTES = 16 * 2**20

skill = command_group(
    "skill",
    help="Promote, match, test and export skills: procedures that load only when they fit.",
    example='memory skill match --command "cd app && git push"',
)


@command(
    "promote",
    group=skill,
    example="memory skill promote pull-before-pushing --name safe-push \\\n"
    '  --when "a push is rejected" --example "git refuses my push" --on-command "git push"',
)
@click.argument("note_id", metavar="ID", shell_complete=complete_id)
@click.option("--name", required=True, help="Lowercase letters, digits and hyphens.")
@click.option("--when", default="", help="The situation in which it applies. A new skill needs it.")
@click.option("--example", "examples", multiple=True, help="A request on which it should fire.")
@click.option("--not", "counter_examples", multiple=True, help="One on which it must not.")
@click.option("--on-command", "commands", multiple=True, metavar="GLOB", help="A shell command.")
@click.option("--on-path", "paths", multiple=True, metavar="GLOB", help="A file that is touched.")
@click.option("--on-error", "errors", multiple=True, metavar="GLOB", help="A part of an error.")
@secrets_option
def promote(run: Run, note_id: str, **options: Any) -> None:
    """Make an Agent Skills folder of a lesson.

    Examples and conditions may be repeated. Run it again with the same ID and name to add more.
    """
    note = run.memory.skill_promote(note_id, **options)
    row: list[Cell] = [Span(note.id, "cyan"), note.path, f"from {note.source}"]
    run.emit({"note": note.as_json(whole=True)}, run.table([row]))


@command(
    "match",
    group=skill,
    example='memory skill match "git refuses my push"\nmake 2>&1 | memory skill match --error -',
)
@click.argument("text", required=False)
@click.option("--command", metavar="LINE", help="A shell line that is about to run.")
@click.option("--path", metavar="FILE", help="A file that is about to be touched.")
@click.option("--error", metavar="TEXT", help="An error's text; - reads standard input.")
def match(run: Run, text: str | None, error: str | None, **conditions: str | None) -> None:
    """List the skills that fire, at most three, each with its reason.

    TEXT is a request, matched by meaning. The options are exact and load no model.
    """
    text = text and text_or_stdin(text, _MAX_STDIN_BYTES)
    error = error and text_or_stdin(error, _MAX_STDIN_BYTES)
    hits = run.memory.skill_match(text, error=error, **conditions)
    lines = run.table(
        [Span(hit.name, "cyan"), f"{hit.score:.2f}", hit.path, hit.reason] for hit in hits
    )
    run.emit({"skills": hits}, lines or "No skill fires.")


@command("test", group=skill, example="memory skill test")
@click.argument("names", metavar="[NAME]...", nargs=-1)
def try_skills(run: Run, names: tuple[str, ...]) -> int:
    """Try each skill on its examples, each left out in turn, and on its counter-examples.

    Names the skills that steal each other's requests. Exits 3 on a failure.
    """
    report = run.memory.skill_test(*names)
    lines: list[Line] = [
        [
            Span(failure.skill, "cyan"),
            f': {failure.kind} "{one_line(failure.text, 80)}": ',
            Span(failure.message, "red"),
        ]
        for failure in report.failures
    ]
    if report.without_examples:
        lines.append(f"No examples to try: {', '.join(report.without_examples)}.")
    skills = plural(len({check.skill for check in report.checks}), "skill")
    lines.append(f"{skills}, {plural(len(report.checks), 'check')}, {len(report.failures)} failed.")
    run.emit(report, lines)
    return FOUND_SOMETHING if report.failures else 0


@command("export", group=skill, example="memory skill export\nmemory skill export codex --dry-run")
@click.argument("harnesses", metavar="[HARNESS]...", nargs=-1)
@click.option("--to", metavar="DIR", help="The project, instead of the store's repository.")
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@click.option("--remove", is_flag=True, help="Take away every copy that this store made.")
def export(run: Run, harnesses: tuple[str, ...], **options: Any) -> None:
    """Copy the active skills to where the harnesses look for them.

    Copies of retired skills are removed. Other skills, and copies edited since, are left alone.
    """
    copies = run.memory.skill_export(harnesses, **options)
    lines = run.table([copy.action, Span(copy.path, "cyan"), copy.reason or ""] for copy in copies)
    if not copies:
        lines.append("No skills to remove." if options["remove"] else "No skills to export.")
    elif options["dry_run"]:
        lines.append("This was a dry run. Nothing was changed.")
    run.emit({"skills": copies}, lines)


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
