"""`add`: writing a new note, unless the store already has the same one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from memory.arrival.anchors import unmatchable_errors
from memory.arrival.forbids import require_rule, tell_reach
from memory.errors import HalflifeError
from memory.harnesses import conversations_in_environment
from memory.index.catalog import TITLE
from memory.index.view import View
from memory.lifecycle import preferences
from memory.lifecycle.fields import (
    checked_fields,
    refuse_credentials_in,
    require_keys,
    warn_of_json_globs,
)
from memory.lifecycle.supersession import (
    check_agents_titles,
    needs_person,
    predecessors,
    stamp_predecessors,
)
from memory.notes import display, ids
from memory.notes.model import Event, Note, Omission
from memory.notes.schema import (
    GLOB_KINDS,
    IN_FORCE,
    KEYS,
    PERSONAL,
    RULE_TYPES,
    TYPES,
    active_status,
    default_status,
)
from memory.notes.store import Store
from memory.support.project import project_name, project_names
from memory.support.text import fold, id_word, one_line, one_of, shell_word
from memory.workspace import Workspace

_DEDICATED_COMMANDS = {
    "fact": "memory fact set ENTITY ATTRIBUTE VALUE",
    "skill": "memory skill promote ID",
}


@dataclass(frozen=True)
class Added:
    """The outcome of adding a note. `result` is `created` or `duplicate`.

    `displaced` lists the preferences that no longer fit under the preferences' token cap.
    """

    result: str
    note: Note
    similar: tuple[Note, ...] = ()
    displaced: tuple[Omission, ...] = ()
    events: tuple[Event, ...] = ()
    """What the addition did to notes that were there before."""
    _by_agent: bool = False

    def as_json(self) -> dict[str, Any]:
        similar = [
            note.as_json() | {"statement": display.statement(note), "commands": self.remedies(note)}
            for note in self.similar
        ]
        public = {name: value for name, value in vars(self).items() if name != "_by_agent"}
        return public | {"similar": similar}

    def remedies(self, other: Note) -> list[str]:
        """The commands for the case that one of the `similar` notes says otherwise."""
        new, old = id_word(self.note.id), id_word(other.id)
        reason = shell_word(f"Contradicted by: {one_line(self.note.title, 200)}")
        dispute = f"memory dispute {old} --against {new} --reason {reason}"
        is_outranked = other.type == "decision" and self.note.type != "decision"
        if is_outranked or other.original or (self._by_agent and other.binding):
            return [dispute]
        return [f"memory edit {new} --supersedes {old}", dispute]


def add(
    workspace: Workspace,
    raw_fields: Mapping[str, object],
    body: str,
    *,
    allow_secrets: bool,
    personal: bool = False,
    cause: str | None = None,
) -> Added:
    """`cause` goes into the event of the note's creation."""
    fields = _new_fields(workspace, raw_fields)
    if not allow_secrets:
        refuse_credentials_in(fields, body)
    warn_of_json_globs(workspace, fields)
    # The model is slow to load, so similar notes are found before the lock is taken.
    neighbours = workspace.retriever.similar(workspace.view(), f"{fields['title']}\n\n{body}", k=4)
    store = destination(workspace, fields, personal=personal)
    with workspace.writing(store) as view:
        replaced = predecessors(view, fields["type"], fields.get("supersedes", ()), store.name)
        fields["supersedes"] = tuple(old.id for old in replaced)
        if fields["status"] in IN_FORCE and needs_person(workspace, *replaced):
            fields["status"] = "proposed"
        names = fields["title"], *fields.get("aliases", ())
        check_agents_titles(workspace, view, *names, proposal=fields["status"] == "proposed")
        over_cap_before = preferences.beyond_cap(view) if fields["type"] == "preference" else []

        if note := _find_duplicate(view, fields, body, store.name):
            result = "duplicate"
            events = _handle_duplicate(workspace, note, fields)
        else:
            if fields["type"] == "handoff" and fields["status"] == "active":
                # A new handoff replaces the open ones of its thread.
                for handoff in view.active("handoff"):
                    if _same_thread(handoff, fields) and handoff.id not in fields["supersedes"]:
                        replaced.append(handoff)
                fields["supersedes"] = tuple(old.id for old in replaced)
            note = workspace.reread(workspace.create(fields, body, store=store, cause=cause))
            result = "created"
            events = stamp_predecessors(workspace, note, replaced)

        displaced = preferences.displaced(workspace, note, over_cap_before)
        own_ids = (note.id, *fields["supersedes"])
        similar = [neighbour for neighbour in neighbours if neighbour.id not in own_ids]
        note = workspace.reread(note)
    for quoted in unmatchable_errors(note):
        advice = "Quote more of its line, or give --on-error."
        workspace.warn(f"`{quoted}` has too few fixed words to bring the note. {advice}")
    if result == "created" and note.forbids:
        tell_reach(workspace, note)
    return Added(
        result, note, tuple(similar[:3]), tuple(displaced), tuple(events), workspace.is_agent
    )


def destination(workspace: Workspace, fields: dict[str, Any], *, personal: bool) -> Store:
    """The store for a new note. This limits a personal one to the project, unless it says where.

    A preference holds everywhere, and so does a note whose `projects` is `all`.
    """
    is_personal = personal and workspace.store.name != PERSONAL
    default = project_names(workspace.checkout)[:1] if is_personal else []
    given = fields.get("projects", () if fields["type"] == "preference" else default)
    fields["projects"] = () if "all" in given else tuple(map(project_name, given))
    return workspace.personal_store() if is_personal else workspace.store


def _new_fields(workspace: Workspace, raw_fields: Mapping[str, object]) -> dict[str, Any]:
    """Check a new note's fields, and return them with the status filled in."""
    fields = checked_fields(raw_fields)
    note_type = fields["type"] = one_of(fields.get("type", ""), TYPES, "type")
    if note_type in _DEDICATED_COMMANDS:
        command = _DEDICATED_COMMANDS[note_type]
        raise HalflifeError("usage", f"A {note_type} is added with `{command}`.")
    if "title" not in fields:
        raise HalflifeError("usage", "The title is empty. Give one line that says it.")
    if "forbids" in fields:
        require_rule(note_type, fields)
    status = fields.get("status", default_status(note_type)).lower()
    if status in IN_FORCE and note_type in RULE_TYPES and workspace.is_agent:
        status = "proposed"
        if "status" in fields:
            workspace.warn("An agent's rule is a proposal, until a person accepts it.")
    if status == "proposed" and note_type == "decision":
        # Defaults will do for a proposal, because whoever accepts it checks them.
        fields.setdefault("owner", workspace.person)
        if conversation := next(conversations_in_environment(), None):
            fields.setdefault("source", f"conversation {conversation}")
        fields.setdefault("source", f"proposed by {workspace.actor}")
    require_keys(note_type, fields)
    if status not in ("proposed", "rejected", *IN_FORCE):
        allowed = f"proposed, rejected or {active_status(note_type)}"
        message = f"A new note cannot be `{status}`. Use {allowed}."
        raise HalflifeError("usage", message)
    return fields | {"status": active_status(note_type) if status in IN_FORCE else status}


def _find_duplicate(view: View, fields: Mapping[str, Any], body: str, store: str) -> Note | None:
    """The existing note with the same text, scope and thread as the new one, if any."""
    scope_keys = [name for name, key in KEYS.items() if key.scope]
    for note in view.as_notes(view.catalog.named(ids.reference(fields["title"]), TITLE)):
        if (
            (note.store, note.type) == (store, fields["type"])
            and (note.active or note.status in ("proposed", fields["status"]))
            and fold(note.title) == fold(fields["title"])
            and one_line(note.body) == one_line(body)
            and _same_thread(note, fields)
            and all(set(getattr(note, name)) == set(fields.get(name, ())) for name in scope_keys)
            and set(fields["supersedes"]) <= set(note.supersedes)
        ):
            return note
    return None


def _same_thread(note: Note, fields: Mapping[str, Any]) -> bool:
    """Whether a handoff is in the new note's thread. Notes of other types have no threads."""
    return note.type != "handoff" or fold(note.thread) == fold(fields.get("thread", "main"))


def _handle_duplicate(workspace: Workspace, note: Note, fields: Mapping[str, Any]) -> list[Event]:
    """Warn about the new fields that the existing `note` lacks, and confirm it if a preference."""
    if "said" in fields and not note.said:
        # An agent that got the words wrong the first time tries again.
        return [workspace.change_note(note, "edited", fields={"said": fields["said"]})]
    ignored = [
        key
        for key, value in fields.items()
        if key not in ("title", "status", "thread", "said") and not _already_has(note, key, value)
    ]
    if ignored:
        workspace.warn(f"{note.id} keeps its own {', '.join(ignored)}. `memory edit` changes that.")
    if note.status == "proposed" and fields["status"] != "proposed":
        workspace.warn(
            f"{note.id} is still a proposal. `memory accept` or `memory reject` settles it."
        )
    return restate(workspace, note) if note.type == "preference" else []


def _already_has(note: Note, key: str, value: Any) -> bool:
    if not value:
        return True
    if key in GLOB_KINDS:
        stored = getattr(note, key)
        return all(set(globs) <= set(stored.get(kind, ())) for kind, globs in value.items())
    if KEYS[key].kind == "list":
        return set(value) <= set(getattr(note, key))
    return bool(value == getattr(note, key))


def restate(workspace: Workspace, note: Note) -> list[Event]:
    """Confirm an active preference or fact that was stated again.

    This restarts its clock, and removes an expiry date that has passed.
    """
    is_fresh = note.clock and note.clock >= workspace.today and not note.expired
    if not note.active or is_fresh:
        return []
    fields: dict[str, object] = {"reviewed": workspace.today}
    if note.expired:
        fields["expires"] = None
    return [workspace.change_note(note, "confirmed", "stated again", fields=fields)]
