"""The frontmatter schema: every key, type, status and layer, stated once."""

import re
from typing import NamedTuple

LAYER_OF = {
    "preference": "preferences",
    "fact": "facts",
    "handoff": "facts",
    "convention": "conventions",
    "decision": "conventions",
    "lesson": "conventions",
    "skill": "conventions",
}
TYPES = tuple(LAYER_OF)
LAYERS = tuple(dict.fromkeys(LAYER_OF.values()))
RULE_TYPES = ("decision", "convention")
"""The types that bind while they are in force."""
PERISHABLE_TYPES = ("preference", "fact", "handoff", "lesson")
"""The types that a schedule may archive. The others stay, overdue, until someone acts."""

STATUSES = ("proposed", "active", "accepted", "rejected", "superseded", "archived")
RECORD_STATUSES = ("accepted", "proposed", "rejected", "superseded", "archived")
"""Those that a decision record can have."""
IN_FORCE = ("active", "accepted")
UNKNOWN = "unknown"
"""The status of a rule whose written status is none of `STATUSES`."""

EVENT_KEYS = ("at", "action", "by", "reason", "from", "to", "cause", "seen", "against")
TRIGGER_KEYS = ("when", "examples", "not", "commands", "paths", "errors")
FORBID_KEYS = ("commands", "code")
GLOB_KINDS = {"triggers": TRIGGER_KEYS, "forbids": FORBID_KEYS}
"""The keys that hold a list for each of several kinds, and those kinds."""
FACT_KEYS = ("entity", "attribute", "value")
REQUIRED = {"decision": ("owner", "source"), "fact": FACT_KEYS}

MARK_OPENING = "imported from "
"""How the reason of an import's event starts."""
MAX_NOTE_BYTES = 2**20
MAX_FRONTMATTER_BYTES = 64 * 2**10
MAX_DEPTH = 8

# The limits of the Agent Skills format.
MAX_SKILL_NAME = 64
SKILL_NAME = rf"(?=.{{1,{MAX_SKILL_NAME}}}$)[a-z0-9]+(-[a-z0-9]+)*"
MAX_SKILL_DESCRIPTION = 1024


class Key(NamedTuple):
    kind: str
    meaning: str


KEYS = {
    "type": Key("type", "What kind of note this is. Default: its top folder's, else lesson."),
    "title": Key("text", "One line. Default: the first heading, a fact's parts, the file name."),
    "status": Key("status", "Where it stands. Default: active, but proposed for a decision."),
    "owner": Key("text", "Who answers for it."),
    "source": Key("text", "Where it came from."),
    "entity": Key("text", "What a fact is about."),
    "attribute": Key("text", "Which property of the entity it gives."),
    "value": Key("text", "That property's value."),
    "valid_from": Key("date", "The first day on which a fact holds. Default: `created`."),
    "valid_until": Key("date", "The first day on which a fact no longer holds."),
    "created": Key("date", "The day on which it was written."),
    "reviewed": Key("date", "The last day on which someone confirmed it. Default: `created`."),
    "expires": Key("date", "The last day on which it is wanted."),
    "pinned": Key("flag", "Keeps it from every schedule."),
    "half_life": Key("days", "Replaces the layer's half-life."),
    "tags": Key("list", "Labels to filter by."),
    "aliases": Key("list", "Other names for the note, or for a fact's entity."),
    "supersedes": Key("list", "The notes that it replaces."),
    "superseded_by": Key("list", "The notes that replace it."),
    "applies_to": Key("list", "Globs of the paths that it governs. Default: all."),
    "audience": Key("list", "The actors whose briefing loads it. Default: everyone."),
    "thread": Key("text", "A handoff's line of work. Default: main."),
    "triggers": Key("triggers", "When it should enter an agent's context."),
    "forbids": Key("forbids", "The commands and the code that a binding rule refuses."),
    "history": Key("history", "What happened to it, oldest first."),
}
"""Every frontmatter key, in the order in which a new note lists them."""


def active_status(note_type: str) -> str:
    """The status that a note of this type has while it is in force."""
    return "accepted" if note_type == "decision" else "active"


def default_status(note_type: str) -> str:
    """The status of a note that states none. A decision binds only once someone accepts it."""
    return "proposed" if note_type == "decision" else "active"


def types_of(layer: str) -> tuple[str, ...]:
    return tuple(note_type for note_type in TYPES if LAYER_OF[note_type] == layer)


def type_named(word: str) -> str | None:
    """The type that a folder or a `type:` value names, in any case, singular or plural."""
    name = word.strip().lower().removesuffix("s")
    return name if name in LAYER_OF else None


def key_name(written: str) -> str:
    """A key's normal name: `Valid From` and `valid-from` both give `valid_from`."""
    return re.sub(r"[- ]", "_", written.strip().lower())
