"""`incidents`: the problems that need a person now.

Incidents are not stored but derived from the files, so one disappears once its cause is fixed.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from memory.index.view import View
from memory.lifecycle import deletions, fact, preferences, prune
from memory.notes.model import Note, Record
from memory.notes.reviews import open_disputes
from memory.notes.schema import LAYERS, REQUIRED, UNKNOWN
from memory.text import id_word, one_line, shell_word
from memory.workspace import Workspace

ANYONE = "the store's maintainers"


@dataclass(frozen=True)
class Incident:
    """A problem that `owner` must act on. `command` settles it, and `message` ends with that.

    No text here counts days, so a briefing that quotes it stays the same from day to day.
    """

    id: str
    kind: str
    owner: str
    message: str
    command: str


def find(workspace: Workspace, view: View) -> list[Incident]:
    return [
        *(incident for rule in _candidate_rules(view) for incident in _rule_incidents(view, rule)),
        *_unreadable_decisions(view),
        *_deleted_decisions(workspace, view),
        *_conflicting_facts(view),
        *_pinned_over_cap(view),
        *_held_prunes(view),
    ]


def _candidate_rules(view: View) -> list[Note]:
    """The rules that can cause an incident. The others are not even read."""
    return [
        *view.with_written_status("convention", UNKNOWN),
        *view.with_written_status("decision", "accepted", "proposed", UNKNOWN),
    ]


def _incident(about: Record | str, kind: str, problem: str, verb: str, *arguments: str) -> Incident:
    """An incident about a note, or about a layer given by name, that `memory VERB` settles."""
    command = " ".join(["memory", verb, *arguments])
    message = f"{problem}: `{command}`"
    if isinstance(about, str):
        return Incident(about, kind, ANYONE, message, command)
    return Incident(about.id, kind, about.answerable or ANYONE, message, command)


def _rule_incidents(view: View, note: Note) -> Iterator[Incident]:
    name = id_word(note.id)
    title = f'"{note.title}"'
    if note.status == UNKNOWN:
        problem = f"{title} has an unknown status, so it does not bind. Reject it, or"
        yield _incident(note, "unknown_status", problem, "accept", name)
    if note.overdue and note.expired:
        problem = f"{title} expired on {note.expires} and still binds. Forget it, or extend it"
        yield _incident(note, "expired", problem, "edit", name, "--expires DATE")
    elif note.overdue:
        problem = f"{title} still binds, unreviewed since {note.clock}. Supersede it, or"
        yield _incident(note, "overdue", problem, "confirm", name)
    if note.binding and (disputes := open_disputes(note)):
        latest = disputes[-1]
        problem = (
            f"{title} still binds, but {latest.by or 'someone'} disputes it: "
            f'"{one_line(latest.reason or "", 200)}". Supersede it, or'
        )
        yield _incident(note, "disputed", problem, "confirm", name)
    if note.active and any(len(view.referents(target)) > 1 for target in note.supersedes):
        problem = f"{title} supersedes a name that fits several notes. Mend it as told by"
        yield _incident(note, "unclear_supersession", problem, "lint")
    if note.superseded_by and len(view.cycle_of(note)) > 1:
        problem = f"{title} is in a cycle of supersession, so it may not bind. Mend it as told by"
        yield _incident(note, "unclear_supersession", problem, "lint")
    if note.status == "superseded":
        return
    for key in REQUIRED.get(note.type, ()):
        if not getattr(note, key):
            problem = f"{title} has no {key}. Give it one"
            yield _incident(note, f"no_{key}", problem, "edit", name, f"--{key} {key.upper()}")


def _unreadable_decisions(view: View) -> Iterator[Incident]:
    """The decisions whose file, or a value that says whether they bind, cannot be read."""
    for record in view.with_errors():
        if record.type == "decision" and record.unread:
            where = record.unread[0]
            effect = "it does not bind" if record.broken else "its standing may be wrong"
            problem = f"{where.path}:{where.line} cannot be read, so {effect}. Mend it as told by"
            yield _incident(record, "unreadable", problem, "lint")


def _deleted_decisions(workspace: Workspace, view: View) -> Iterator[Incident]:
    for revision, record in deletions.deleted_while_binding(workspace, view):
        when = f"by {revision.by} on {revision.at[:10]}" if revision.commit else "in this checkout"
        problem = (
            f'"{record.title}" was deleted {when} while it was binding. '
            "Bring it back, then forget it with a reason if it should go"
        )
        yield _incident(record, "deleted", problem, "restore", id_word(record.id))


def _conflicting_facts(view: View) -> Iterator[Incident]:
    for rivals in fact.conflicts(view.contested_facts()):
        entity, attribute = str(rivals[0].entity), str(rivals[0].attribute)
        values = " and ".join(f'"{note.value}"' for note in rivals)
        problem = f"{entity} {attribute} is {values} at once. State the right value"
        words = (shell_word(entity), shell_word(attribute), "VALUE")
        yield _incident(rivals[0], "conflicting_facts", problem, "fact set", *words)


def _pinned_over_cap(view: View) -> Iterator[Incident]:
    pinned = [note for note in view.active("preference") if note.pinned]
    fullest = max(preferences.by_reader(pinned), key=_total_tokens)
    total = _total_tokens(fullest)
    if total > preferences.cap(view):
        largest = max(fullest, key=preferences.token_count)
        problem = (
            f"Pinned preferences take {total:,} tokens, over the cap of {preferences.cap(view):,}."
            " Shorten some, raise `layers.preferences.max_tokens`, or unpin the largest"
        )
        name = id_word(largest.id)
        yield _incident(largest, "pinned_over_cap", problem, "edit", name, "--no-pinned")


def _total_tokens(notes: list[Note]) -> int:
    return sum(map(preferences.token_count, notes))


def _held_prunes(view: View) -> Iterator[Incident]:
    """The layers where `prune` would stop because it would archive too much."""
    for layer in LAYERS:
        if warning := prune.mass_archive_warning(view, layer, prune.plan(view, layer)):
            problem = f"{warning} It waits until you confirm what holds (`memory review`), or"
            yield _incident(layer, "prune_held", problem, "prune", f"--layer {layer} --force")
