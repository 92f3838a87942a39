"""`incidents`: the problems that need a person now.

Incidents are not stored but derived from the files, so one disappears once its cause is fixed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from memory.index.view import View
from memory.lifecycle import deletions, fact, preferences, prune
from memory.lifecycle.fields import placeholder
from memory.notes.model import Note, Record
from memory.notes.reviews import open_disputes
from memory.notes.schema import LAYERS, REQUIRED, UNKNOWN
from memory.support.text import id_word, one_line, shell_word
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
    choices: tuple[tuple[str, ...], ...] = ()
    """If there are several ways to settle it, or several steps: each way, with its commands."""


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
        yield _unknown_status(note)
    if note.overdue and note.expired:
        problem = (
            f"{title} expired on {note.expires} and still binds. "
            "Forget it, give it a new expiry date, or keep it without one"
        )
        incident = _incident(note, "expired", problem, "edit", name, "--unset expires")
        # Without its expiry date, the note may still be overdue for its age.
        yield replace(incident, choices=((incident.command, f"memory confirm {name}"),))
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
    for key in _missing_keys(note):
        problem = f"{title} has no {key}. Give it one"
        yield _incident(note, f"no_{key}", problem, "edit", name, _option_to_fill(key))


def _missing_keys(note: Note) -> list[str]:
    return [key for key in REQUIRED.get(note.type, ()) if not getattr(note, key)]


def _option_to_fill(key: str) -> str:
    return f"--{key} {shell_word(placeholder(key))}"


def _unknown_status(note: Note) -> Incident:
    name = id_word(note.id)
    problem = f'"{note.title}" has an unknown status, so it does not bind. Reject it, or accept it'
    incident = _incident(note, "unknown_status", problem, "accept", name)
    accepting = [incident.command]
    if options := " ".join(map(_option_to_fill, _missing_keys(note))):
        accepting.insert(0, f"memory edit {name} {options}")
    rejecting = f"memory reject {name} --reason 'It was never agreed'"
    return replace(incident, choices=(tuple(accepting), (rejecting,)))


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
        words = _fact_words(entity, attribute, placeholder("value"))
        incident = _incident(rivals[0], "conflicting_facts", problem, "fact set", words)
        choices = [
            (f"memory fact set {_fact_words(entity, attribute, value)}",)
            for value in dict.fromkeys(note.value for note in rivals)
            if value
        ]
        yield replace(incident, choices=tuple(choices))


def _fact_words(*parts: str) -> str:
    """The arguments of `fact set`. After `--`, a value such as `--json` is not an option."""
    words = " ".join(map(shell_word, parts))
    return f"-- {words}" if any(part.startswith("-") for part in parts) else words


def _pinned_over_cap(view: View) -> Iterator[Incident]:
    briefings = preferences.by_reader([note for note in view.active("preference") if note.pinned])
    briefings.sort(key=_total_tokens, reverse=True)
    total, cap = _total_tokens(briefings[0]), preferences.cap(view)
    if total > cap:
        excess = _largest_in_excess(briefings, cap)
        problem = (
            f"Pinned preferences take {total:,} tokens, over the cap of {cap:,}."
            " Shorten some, raise `layers.preferences.max_tokens`, or unpin the largest"
        )
        name = id_word(excess[0].id)
        incident = _incident(excess[0], "pinned_over_cap", problem, "edit", name, "--no-pinned")
        unpinning = tuple(f"memory edit {id_word(note.id)} --no-pinned" for note in excess)
        yield replace(incident, choices=(unpinning,)) if len(excess) > 1 else incident


def _largest_in_excess(briefings: list[list[Note]], cap: int) -> list[Note]:
    """The notes that have to go, largest first, for each briefing to fit within `cap`."""
    excess: dict[str, Note] = {}
    for briefing in briefings:
        staying = [note for note in briefing if note.id not in excess]
        total = _total_tokens(staying)
        for note in sorted(staying, key=preferences.token_count, reverse=True):
            if total > cap:
                excess[note.id] = note
                total -= preferences.token_count(note)
    return list(excess.values())


def _total_tokens(notes: list[Note]) -> int:
    return sum(map(preferences.token_count, notes))


def _held_prunes(view: View) -> Iterator[Incident]:
    """The layers where `prune` would stop because it would archive too much."""
    for layer in LAYERS:
        if warning := prune.mass_archive_warning(view, layer, prune.plan(view, layer)):
            problem = f"{warning} It waits until you confirm what holds (`memory review`), or"
            yield _incident(layer, "prune_held", problem, "prune", f"--layer {layer} --force")
