"""`memory check`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from memory.cli.base import FOUND_SOMETHING, Line, Run, Span, command, text_or_stdin
from memory.cli.rows import detail_lines, doubt_lines, note_cells, rest_line
from memory.notes import display
from memory.support.text import plural

if TYPE_CHECKING:
    from memory.results import CheckedChange, Concerned


_MAX_PATCH_BYTES = 256 * 2**20
_MAX_LISTED = 50


@command(
    "check",
    example='memory check "Queue the emails in a Redis list"\nmemory check --diff origin/main\n'
    "git show | memory check --diff -",
)
@click.argument("plan", metavar="[PLAN]", nargs=-1)
@click.option("-k", type=click.IntRange(min=1), default=10, metavar="N", help="At most N rules.")
@click.option(
    "--diff", "revision", metavar="REV", help="Your work since it left REV; - reads a patch."
)
@click.option("--staged", is_flag=True, help="The change that is staged for a commit.")
def check(run: Run, plan: tuple[str, ...], k: int, revision: str | None, staged: bool) -> int:
    """Show the rules that bear on PLAN, or on a change; - reads standard input.

    For a plan, it finds the binding rules, proposals and rejections on the same subject. Whether
    the plan agrees with them is yours to judge.

    For a change, it lists the lines that a rule forbids, the notes on the changed files and
    symbols, and the notes that the change makes stale. Only a forbidden line exits with 3. REV may
    be a range such as A...B. Files named after --staged count as new unless they are staged.
    """
    is_plan = bool(plan) and not (staged and all(map(os.path.lexists, plan)))
    if [is_plan, revision is not None, staged].count(True) != 1:
        raise click.UsageError("Give one of PLAN, --diff and --staged.")
    if is_plan:
        _check_plan(run, text_or_stdin(" ".join(plan)), k)
        return 0
    if revision == "-":
        checked = run.memory.check_diff(patch=text_or_stdin(revision, _MAX_PATCH_BYTES))
    else:
        checked = run.memory.check_diff(revision, files=plan)
    run.emit(checked, list(_change_lines(run, checked, k)) or "No note bears on this change.")
    return FOUND_SOMETHING if checked.violations else 0


def _check_plan(run: Run, plan: str, k: int) -> None:
    bearings = run.memory.check(plan, k)
    lines: list[Line] = []
    for bearing in bearings:
        lines += run.table([note_cells(bearing.note)])
        verb = "bears on" if bearing.match == "strong" else "may bear on"
        details = [*display.key_values(bearing.note, ("owner", "source")), (verb, bearing.passage)]
        if bearing.via:
            details.append(("it replaced", bearing.via.title))
        if bearing.rejection:
            details.append(("rejected because", bearing.rejection))
        lines += [*detail_lines(details), *doubt_lines(bearing.note)]
    run.emit(
        {"notes": bearings},
        lines or "No rule is close to this plan. `memory binding` lists them all.",
    )


def _change_lines(run: Run, checked: CheckedChange, k: int) -> Iterator[Line]:
    broken_ids = {violation.id for violation in checked.violations}
    if checked.violations:
        yield Span(f"{plural(len(checked.violations), 'violation')}:", "red")
        for violation in checked.violations[:_MAX_LISTED]:
            yield f"{violation.path}:{violation.line}: {violation.text}  [{violation.id}]"
        yield from rest_line(checked.violations, _MAX_LISTED)
    if checked.notes:
        yield Span("Notes that bear on the change:", "bold")
        limit = max(k, len(broken_ids))
        for concerned in checked.notes[:limit]:
            note = concerned.note
            yield from _concerned_lines(run, concerned)
            if note.id in broken_ids:
                details = [*display.key_values(note, ["owner"]), ("says", display.statement(note))]
                yield from detail_lines(details)
            yield from doubt_lines(note)
        yield from rest_line(checked.notes, limit)
    for heading, listed in (
        ("Rules that the change ends or weakens:", checked.weakened),
        ("Notes that the change makes stale:", checked.stale),
    ):
        yield from [Span(heading, "yellow")] if listed else []
        for concerned in listed[:_MAX_LISTED]:
            yield from _concerned_lines(run, concerned)
        yield from rest_line(listed, _MAX_LISTED)


def _concerned_lines(run: Run, concerned: Concerned) -> list[Line]:
    return [*run.table([note_cells(concerned.note)]), f"  {concerned.why}"]
