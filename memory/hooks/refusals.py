"""Refusing a tool call that a binding rule forbids. Nothing here ever grants a permission."""

from collections.abc import Iterator
from typing import NamedTuple

from memory.arrival import forbids
from memory.hooks.call_notes import CallNotes
from memory.hooks.events import HookEvent
from memory.hooks.file_edits import FileEdit, file_edits
from memory.hooks.passage import passage
from memory.notes import display
from memory.notes.model import Note
from memory.support.project import worktree_of
from memory.support.text import id_word, one_line
from memory.workspace import Workspace

_MAX_RULES_SHOWN = 3
_MAX_REASON_TOKENS = 150


class Refusal(NamedTuple):
    rule: Note
    why: str


def refusals(workspace: Workspace, notes: CallNotes, event: HookEvent) -> list[Refusal]:
    """One refusal for each rule that the coming call would break."""
    folder = event.working_folder(workspace.store.root)
    edits = file_edits(event, folder)
    if not (event.command or edits) or not notes.can_load_in_time:
        return []
    if notes.is_view_slow:
        likely = _broken_rules(workspace, notes.likely_with_conditions, event, edits)
        if next(likely, None) is None:
            return []
    by_id: dict[str, Refusal] = {}
    for refusal in _broken_rules(workspace, notes.with_conditions, event, edits):
        by_id.setdefault(refusal.rule.id, refusal)
    return list(by_id.values())


def _broken_rules(
    workspace: Workspace, notes: list[Note], event: HookEvent, edits: list[FileEdit]
) -> Iterator[Refusal]:
    if not any(note.forbids for note in notes):
        return
    rules = forbids.enforced(workspace, notes)
    for rule, glob in forbids.forbidding_command(rules, event.command):
        yield Refusal(rule, f"it forbids the command `{glob}`")
    store = workspace.store
    for edit in edits:
        checkout = worktree_of(edit.file, event.checkout(store.root))
        file = forbids.GovernedFile(store, checkout, str(edit.file))
        added = edit.added.split("\n")
        for breach in file.breaches(rules, added, edit.removed.split("\n")):
            line = one_line(added[breach.position], 120)
            yield Refusal(breach.rule, f"it forbids `{breach.glob}`, which this adds: {line}")


def refusal_text(refused: list[Refusal]) -> str:
    lines = ["This call was refused by the team's memory:"]
    for rule, why in refused[:_MAX_RULES_SHOWN]:
        reason, _ = passage(rule, 0, _MAX_REASON_TOKENS)
        lines.append(display.hook_heading(rule, why))
        lines += [f"  {line}" for line in reason.split("\n") if line.strip()]
    first_id = id_word(refused[0].rule.id)
    lines.append(
        "Do it in a way that the rule allows. If the rule is wrong here, tell the user, "
        f"and say why with `memory dispute {first_id} --reason TEXT`."
    )
    return "\n".join(lines)
