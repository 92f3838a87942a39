"""What needs a person now. Incidents are derived from the files, so settling one ends it."""

from collections.abc import Iterator
from dataclasses import dataclass

from memory.index.view import View
from memory.lifecycle import deletions, fact, preferences, prune
from memory.notes.model import Note, Record
from memory.notes.schema import LAYERS, REQUIRED, UNKNOWN
from memory.text import shell_word
from memory.workspace import Workspace

ANYONE = "the store's maintainers"


@dataclass(frozen=True)
class Incident:
    """`owner` must act. `command` settles it, and ends `message`.

    No text here counts days, so a briefing that quotes it stays the same from day to day.
    """

    id: str
    kind: str
    owner: str
    message: str
    command: str


def find(workspace: Workspace, view: View) -> list[Incident]:
    return [
        *(it for note in _open_rules(view) for it in _of_rule(view, note)),
        *_unreadable(view),
        *_deleted(workspace, view),
        *_conflicting_facts(view),
        *_pinned_over_cap(view),
        *_held_prunes(view),
    ]


def _open_rules(view: View) -> list[Note]:
    """The rules that can be an incident. The others are not even read."""
    return [
        *view.with_written_status("convention", UNKNOWN),
        *view.with_written_status("decision", "accepted", "proposed", UNKNOWN),
    ]


def _incident(about: Record | str, kind: str, problem: str, verb: str, *rest: str) -> Incident:
    command = " ".join(["memory", verb, *rest])
    message = f"{problem}: `{command}`"
    if isinstance(about, str):
        return Incident(about, kind, ANYONE, message, command)
    author = next((event.by for event in about.history if event.by), None)
    return Incident(about.id, kind, about.owner or author or ANYONE, message, command)


def _of_rule(view: View, note: Note) -> Iterator[Incident]:
    name, title = shell_word(note.id), f'"{note.title}"'
    if note.status == UNKNOWN:
        problem = f"{title} has an unknown status, so it does not bind. Reject it, or"
        yield _incident(note, "unknown_status", problem, "accept", name)
    if note.overdue and note.expired:
        problem = f"{title} expired on {note.expires} and still binds. Forget it, or extend it"
        yield _incident(note, "expired", problem, "edit", name, "--expires DATE")
    elif note.overdue:
        problem = f"{title} still binds, unreviewed since {note.clock}. Supersede it, or"
        yield _incident(note, "overdue", problem, "confirm", name)
    if note.active and any(len(view.referents(it)) > 1 for it in note.supersedes):
        problem = f"{title} supersedes a name that fits several notes. Mend it as told by"
        yield _incident(note, "unclear_supersession", problem, "lint")
    if note.superseded_by and any(note.id in view.lineage(it) for it in view.successors(note)):
        problem = f"{title} is in a cycle of supersession, so it may not bind. Mend it as told by"
        yield _incident(note, "unclear_supersession", problem, "lint")
    for key in REQUIRED.get(note.type, ()) if note.status != "superseded" else ():
        if not getattr(note, key):
            problem = f"{title} has no {key}. Give it one"
            yield _incident(note, f"no_{key}", problem, "edit", name, f"--{key} {key.upper()}")


def _unreadable(view: View) -> Iterator[Incident]:
    """A decision's file, or one of the values that say whether it binds, cannot be read."""
    for record in view.with_errors():
        if record.type == "decision" and record.unread:
            where = record.unread[0]
            effect = "it does not bind" if record.broken else "its standing may be wrong"
            problem = f"{where.path}:{where.line} cannot be read, so {effect}. Mend it as told by"
            yield _incident(record, "unreadable", problem, "lint")


def _deleted(workspace: Workspace, view: View) -> Iterator[Incident]:
    for revision, record in deletions.deleted_while_binding(workspace, view):
        when = f"by {revision.by} on {revision.at[:10]}" if revision.commit else "in this checkout"
        problem = (
            f'"{record.title}" was deleted {when} while it was binding. '
            "Bring it back, then forget it with a reason if it should go"
        )
        yield _incident(record, "deleted", problem, "restore", shell_word(record.id))


def _conflicting_facts(view: View) -> Iterator[Incident]:
    for rivals in fact.conflicts(view.contested_facts()):
        entity, attribute = str(rivals[0].entity), str(rivals[0].attribute)
        values = " and ".join(f'"{note.value}"' for note in rivals)
        problem = f"{entity} {attribute} is {values} at once. State the right value"
        words = (shell_word(entity), shell_word(attribute), "VALUE")
        yield _incident(rivals[0], "conflicting_facts", problem, "fact set", *words)


def _pinned_over_cap(view: View) -> Iterator[Incident]:
    pinned = [note for note in view.active("preference") if note.pinned]
    fullest = max(preferences.by_reader(pinned), key=lambda it: sum(map(preferences.size, it)))
    if (total := sum(map(preferences.size, fullest))) > preferences.cap(view):
        largest = max(fullest, key=preferences.size)
        problem = (
            f"Pinned preferences take {total:,} tokens, over the cap of {preferences.cap(view):,}."
            " Shorten some, raise `layers.preferences.max_tokens`, or unpin the largest"
        )
        name = shell_word(largest.id)
        yield _incident(largest, "pinned_over_cap", problem, "edit", name, "--no-pinned")


def _held_prunes(view: View) -> Iterator[Incident]:
    for layer in LAYERS:
        if alarm := prune.mass_archive_warning(view, layer, prune.plan(view, layer)):
            problem = f"{alarm} It waits until you confirm what holds (`memory review`), or"
            yield _incident(layer, "prune_held", problem, "prune", f"--layer {layer} --force")
