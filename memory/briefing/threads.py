"""Threads: which handoff is a conversation's own, so that parallel agents keep theirs apart."""

from collections.abc import Mapping, Sequence
from hashlib import blake2b

from memory.arrival.ledger import Ledger
from memory.briefing import goal as goals
from memory.briefing import handoff
from memory.briefing.goal import handoff_caller
from memory.briefing.handoff import Handoff
from memory.errors import HalflifeError
from memory.index.view import View
from memory.lifecycle.add import Added, add
from memory.notes.model import Note
from memory.support.text import fold, one_line
from memory.workspace import Workspace

_MAX_LISTED = 8
_MAX_LISTED_GOAL_LENGTH = 80
_MAX_LISTED_ORIGIN_LENGTH = 120


def save(
    workspace: Workspace,
    goal: str,
    lists: Mapping[str, Sequence[str]],
    thread: str | None,
    conversation: str | None,
    *,
    allow_secrets: bool,
) -> Added:
    """Write a handoff in the named thread, or else in the caller's own, or else in `main`.

    The goal is set in the caller's context. Without a caller it is set nowhere.
    """
    caller = handoff_caller(workspace, conversation, goal)
    chosen = one_line(thread or "") or (_own_thread(caller) if caller else "main")
    added = handoff.save(workspace, goal, lists, chosen, allow_secrets=allow_secrets)
    if caller:
        goals.put_in(caller, goal, added.note.thread)
    return added


def add_handoff(
    workspace: Workspace, fields: Mapping[str, object], body: str, *, allow_secrets: bool
) -> Added:
    """Write a handoff of free text, in the caller's own thread or else in `main`."""
    caller = handoff_caller(workspace, None, str(fields["title"]))
    thread = _own_thread(caller) if caller else None
    added = add(workspace, {**fields, "thread": thread}, body, allow_secrets=allow_secrets)
    if caller:
        _join(caller, added.note.thread)
    return added


def show(
    workspace: Workspace, view: View, reference: str | None, thread: str | None
) -> Handoff | None:
    """The handoff that is named, or else the caller's own, or else the newest.

    Naming a thread takes it over, if it has an open handoff. So a mistyped name changes nothing.
    """
    notes = handoff.open_notes(workspace, view)
    chosen: Note | None
    if reference:
        chosen = view.find(reference)
        if chosen.type != "handoff":
            message = f"{chosen.id} is a {chosen.type}. `memory show` prints it."
            raise HalflifeError("usage", message)
    elif thread:
        chosen = _newest_in(thread, notes)
        if chosen and (caller := handoff_caller(workspace, None, "show", thread)):
            _join(caller, chosen.thread)
    else:
        caller = handoff_caller(workspace, None, "show")
        own = _newest_in(_own_thread(caller), notes) if caller else None
        chosen = own or next(iter(notes), None)
    if chosen is None:
        return None
    return handoff.read(view, chosen, [note for note in notes if note.id != chosen.id])


def opening(workspace: Workspace, view: View, thread: str) -> tuple[Handoff | None, str]:
    """What a conversation starts with: its own thread's handoff, and a section on the others.

    The section is empty if no other handoff is open. The handoff does not list them again.
    """
    notes = handoff.open_notes(workspace, view)
    own = _newest_in(thread, notes) if thread else None
    others = [note for note in notes if note is not own]
    return handoff.read(view, own) if own else None, _listing(view, others)


def _newest_in(thread: str, notes: Sequence[Note]) -> Note | None:
    return next((note for note in notes if fold(note.thread) == fold(thread)), None)


def _listing(view: View, notes: Sequence[Note]) -> str:
    if not notes:
        return ""
    lines = ["## Open handoffs of other work"]
    for note in notes[:_MAX_LISTED]:
        goal = one_line(handoff.read(view, note).goal, _MAX_LISTED_GOAL_LENGTH)
        lines.append(f"- {goal} ({one_line(handoff.origin(note), _MAX_LISTED_ORIGIN_LENGTH)})")
    if len(notes) > _MAX_LISTED:
        lines.append(f"- And {len(notes) - _MAX_LISTED:,} more: `memory list --type handoff`.")
    lines.append("If your task continues one, take it over: `memory handoff show --thread NAME`.")
    return "\n".join(lines)


def _own_thread(caller: Ledger) -> str:
    """The thread that a context has joined, or else a name that no other context gets."""
    if joined := caller.peek().thread:
        return joined
    identity = f"{caller.conversation}\n{caller.agent}".encode(errors="replace")
    return f"work-{blake2b(identity, digest_size=4).hexdigest()}"


def _join(caller: Ledger, thread: str) -> None:
    with caller.changing() as state:
        state.thread = thread
