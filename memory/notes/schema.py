"""The frontmatter schema: every key, type, status and layer, stated once.

To add a key, declare it in `Frontmatter`. Reading, the options of `add` and `edit`, merging,
display and the JSON Schema all follow from that.
"""

# `_key` returns a `dataclasses.field`, which ruff cannot see.
# ruff: noqa: RUF009

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from datetime import date
from typing import Any, Literal, NamedTuple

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

TEAM, PERSONAL = "team", "personal"
"""The names of two stores. An included store is named after its folder."""

LEARNED = "learned"
"""The `cause` of the event with which a model's note was created."""

FACT_KEYS = ("entity", "attribute", "value")
REQUIRED = {"decision": ("owner", "source"), "fact": FACT_KEYS}

MAX_NOTE_BYTES = 2**20
MAX_FRONTMATTER_BYTES = 64 * 2**10
MAX_DEPTH = 8

# The limits of the Agent Skills format.
MAX_SKILL_NAME = 64
SKILL_NAME = rf"(?=.{{1,{MAX_SKILL_NAME}}}$)[a-z0-9]+(-[a-z0-9]+)*"
MAX_SKILL_DESCRIPTION = 1024


class Option(NamedTuple):
    """How `add` and `edit` take a key: as `flag` on the command line, and as an argument."""

    flag: str
    help: str
    metavar: str | None = None
    commands: tuple[str, ...] = ("add", "edit")
    argument: str = ""
    """The argument's name in the library, if that is not the key's."""
    part: str = ""
    """Which of the key's `parts` it sets."""


class Key(NamedTuple):
    """All that is known of one key. `kind` names its reader in `notes/values.py`."""

    kind: str
    meaning: str
    options: tuple[Option, ...] = ()
    parts: tuple[str, ...] = ()
    """The names of its lists, if it holds several."""
    verbatim: bool = False
    """A word such as `null` is ordinary text."""
    commas: bool = False
    """A caller's value is split at commas. An alias is not, because a title may hold one."""
    json_list: bool = False
    """A caller's value such as `["db", "ops"]` stands for its items. Never so for a glob."""
    path_globs: bool = False
    """Its items, or those of its part `paths`, are globs on paths."""
    scope: bool = False
    """It limits where or to whom a note applies. Notes that differ in it are no duplicates."""
    removable: bool = True
    """If `edit` sets it, `--unset` removes it."""
    copied: bool = True
    """`restore --as-new` copies it."""
    affects_status: bool = False
    """A command that changes the status relies on it, and stops if someone has just changed it."""
    derived: bool = False
    """A `Note` takes it from other notes too, and so may differ from its file."""
    merge: Literal["earlier", "later"] | None = None
    """Which value wins if two clones set it. Otherwise lists are joined, and the rest conflict."""
    shown: Literal["never", "show", "show and read"] = "show"
    """Whether `memory show` and MCP's `read` give it a line."""
    in_json: str = "always"
    """Whether a note's JSON has it: `always`, only in the `whole` form, or only for one type."""


def _key(kind: str, meaning: str, *options: Option, default: object = None, **traits: Any) -> Any:
    """A field of `Frontmatter` that carries its `Key`. `traits` are that class's other fields."""
    metadata = {"key": Key(kind, meaning, options, **traits)}
    if "parts" in traits:
        return field(default_factory=dict, metadata=metadata)
    empty = {"list": (), "history": (), "flag": False}
    return field(default=empty.get(kind, default), metadata=metadata)


def _glob_option(flag: str, part: str, help: str) -> Option:
    argument = key_name(flag.removeprefix("--"))
    return Option(flag, f"{help} May be repeated.", "GLOB", argument=argument, part=part)


def key_name(written: str) -> str:
    """A key's normal name: `Valid From` and `valid-from` both give `valid_from`."""
    return re.sub(r"[- ]", "_", written.strip().lower())


@dataclass(frozen=True, repr=False, eq=False)
class Frontmatter:
    """A note's id and path, and then its keys in the order in which a new note lists them."""

    id: str
    path: str
    type: str = _key(
        "type", "What kind of note this is. Default: its top folder's, else lesson.", shown="never"
    )
    title: str = _key(
        "text",
        "One line. Default: the first heading, a fact's parts, the file name.",
        Option("--title", "A new title. The id stays.", commands=("edit",)),
        verbatim=True,
        removable=False,
        shown="never",
    )
    status: str = _key(
        "status",
        "Where it stands. Default: active, but proposed for a decision.",
        Option("--status", "proposed, active, accepted or rejected.", commands=("add",)),
        copied=False,
        affects_status=True,
        shown="never",
    )
    owner: str | None = _key(
        "text",
        "Who answers for it.",
        Option("--owner", "Who answers for it."),
        shown="show and read",
    )
    source: str | None = _key(
        "text",
        "Where it came from.",
        Option("--source", "Where it came from: a link, a meeting, a file."),
        shown="show and read",
    )
    said: Mapping[str, str] | None = _key(
        "said",
        "A person's own words: the `quote`, whom it is `by`, and its `date`.",
        shown="show and read",
    )
    original: str | None = _key(
        "text", "The file that has its text. This one only adds keys.", copied=False, shown="never"
    )
    entity: str | None = _key("text", "What a fact is about.", verbatim=True, in_json="fact")
    attribute: str | None = _key(
        "text", "Which property of the entity it gives.", verbatim=True, in_json="fact"
    )
    value: str | None = _key("text", "That property's value.", verbatim=True, in_json="fact")
    valid_from: date | None = _key(
        "date", "The first day on which a fact holds. Default: `created`.", in_json="fact"
    )
    valid_until: date | None = _key(
        "date",
        "The first day on which a fact no longer holds.",
        derived=True,
        merge="earlier",
        in_json="fact",
    )
    created: date | None = _key(
        "date", "The day on which it was written.", copied=False, merge="earlier", shown="never"
    )
    reviewed: date | None = _key(
        "date",
        "The last day on which someone confirmed it. Default: `created`.",
        copied=False,
        affects_status=True,
        merge="later",
        shown="never",
    )
    expires: date | None = _key(
        "date",
        "The last day on which it is wanted.",
        Option("--expires", "The last day on which it is wanted.", "DATE"),
        copied=False,
        affects_status=True,
    )
    pinned: bool = _key(
        "flag",
        "Keeps it from every schedule.",
        Option("--pinned", "Keep it from every schedule."),
        affects_status=True,
    )
    half_life: float | None = _key(
        "days",
        "Replaces the layer's half-life.",
        Option("--half-life", "Instead of the layer's.", "DAYS"),
        affects_status=True,
        in_json="whole",
    )
    tags: tuple[str, ...] = _key(
        "list",
        "Labels to filter by.",
        Option("--tag", "A label. May be repeated."),
        commas=True,
        json_list=True,
        shown="show and read",
    )
    aliases: tuple[str, ...] = _key(
        "list",
        "Other names for the note, or for a fact's entity.",
        Option("--alias", "Another name for it."),
        json_list=True,
    )
    supersedes: tuple[str, ...] = _key(
        "list",
        "The notes that it replaces.",
        Option("--supersedes", "A note that it replaces.", "ID"),
        json_list=True,
        removable=False,
        copied=False,
        shown="show and read",
    )
    superseded_by: tuple[str, ...] = _key(
        "list", "The notes that replace it.", copied=False, derived=True, shown="show and read"
    )
    applies_to: tuple[str, ...] = _key(
        "list",
        "Globs of the paths that it governs. Default: all.",
        Option("--applies-to", "Paths that it governs.", "GLOB"),
        commas=True,
        path_globs=True,
        scope=True,
        shown="show and read",
    )
    audience: tuple[str, ...] = _key(
        "list",
        "The actors whose briefing loads it. Default: everyone.",
        Option("--audience", "Whose briefing loads it.", "ACTOR"),
        commas=True,
        json_list=True,
        scope=True,
    )
    projects: tuple[str, ...] = _key(
        "list",
        "The repositories in which it holds. Default: all.",
        Option("--project", "A repository in which it holds, by its address, or `all`.", "NAME"),
        scope=True,
    )
    thread: str = _key(
        "text",
        "A handoff's line of work. Default: main.",
        default="main",
        shown="never",
        in_json="handoff",
    )
    triggers: Mapping[str, tuple[str, ...]] = _key(
        "triggers",
        "When it should enter an agent's context.",
        _glob_option(
            "--on-command", "commands", 'Bring it before a command, such as "git commit".'
        ),
        _glob_option("--on-path", "paths", 'Bring it with a file, such as "migrations/*.sql".'),
        _glob_option("--on-error", "errors", 'Bring it on an error, such as "port * is in use".'),
        Option(
            "--example",
            "A request that needs it, by someone who does not know it. May be repeated.",
            "TEXT",
            argument="examples",
            part="examples",
        ),
        parts=("when", "examples", "not", "commands", "paths", "errors"),
        path_globs=True,
        in_json="whole",
    )
    forbids: Mapping[str, tuple[str, ...]] = _key(
        "forbids",
        "The commands and the code that a binding rule refuses.",
        _glob_option(
            "--forbid-command", "commands", 'Refuse a command, such as "git push *--force".'
        ),
        _glob_option(
            "--forbid-code", "code", 'Refuse an added line that has this, such as "utcnow(".'
        ),
        parts=("commands", "code"),
        shown="show and read",
        in_json="whole",
    )
    history: tuple[Any, ...] = _key(
        "history",
        "What happened to it, oldest first.",
        copied=False,
        shown="never",
        in_json="whole",
    )


KEYS: dict[str, Key] = {
    one.name: one.metadata["key"] for one in fields(Frontmatter) if one.metadata
}
GLOB_KINDS = {name: key.parts for name, key in KEYS.items() if key.parts}
"""The keys that hold several lists, and the names of those."""


def arguments_of(command: str) -> dict[str, tuple[str, Option]]:
    """The keyword arguments with which `add` or `edit` sets keys, each with its key and option."""
    return {
        option.argument or name: (name, option)
        for name, key in KEYS.items()
        for option in key.options
        if command in option.commands
    }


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
