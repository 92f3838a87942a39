"""All that Halflife knows of each harness. No other folder names one, or reads its fields.

To support another, subclass `Harness` in a module of its own, and add it to `HARNESSES`.
"""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from memory.errors import HalflifeError
from memory.harnesses.claude_code import ClaudeCode
from memory.harnesses.codex import Codex
from memory.harnesses.copilot import Copilot
from memory.harnesses.cursor import Cursor
from memory.harnesses.event import Event
from memory.harnesses.gemini import Gemini
from memory.harnesses.harness import Harness
from memory.locate import STORE_VARIABLES
from memory.support.json_records import mapping
from memory.support.text import suggestion_or_choices

HARNESSES: dict[str, Harness] = {
    harness.name: harness for harness in (ClaudeCode(), Codex(), Cursor(), Gemini(), Copilot())
}

HOME_VARIABLES = (
    *STORE_VARIABLES,
    *filter(None, (harness.home_variable for harness in HARNESSES.values())),
)
"""The variables that say where the personal store and the harnesses' own folders are."""
CONVERSATION_VARIABLES = tuple(
    filter(None, (harness.conversation_variable for harness in HARNESSES.values()))
)
"""The variables in which harnesses give an agent's shell the conversation's id."""


def harness_named(name: str) -> Harness:
    if name not in HARNESSES:
        hint = suggestion_or_choices(name, HARNESSES)
        raise HalflifeError("usage", f"There is no harness `{name}`.{hint}")
    return HARNESSES[name]


def harnesses_in_use(project: Path) -> list[str]:
    """The names of those whose own folder or instruction file the project or the user has."""
    readers = Counter(file for one in HARNESSES.values() for file in one.instructions.files)
    found = []
    for name, harness in HARNESSES.items():
        folder = harness.own_folder or harness.folders[0]
        own_files = [file for file in harness.instructions.files if readers[file] == 1]
        signs = [project / path for path in (folder, harness.hook_file.path, *own_files)]
        if any(map(Path.exists, (*signs, harness.home))):
            found.append(name)
    return found


def read_hook(payload: object, installed_for: str | None = None) -> tuple[Harness, Event]:
    """Who sent a hook's payload, and its event.

    A harness may run another's hooks, so one that signs its payloads outranks `installed_for`.
    Without either, the sender is taken for the first harness that has an event of this name.
    """
    harnesses = HARNESSES.values()
    name = next(filter(None, (harness.event_name(mapping(payload)) for harness in harnesses)), "")
    if not isinstance(payload, dict) or not name:
        message = "That was not a hook event: a JSON object with `hook_event_name`."
        raise HalflifeError("bad_event", message)
    signers = [harness for harness in harnesses if harness.signed(payload)]
    named = [harness_named(installed_for)] if installed_for else []
    knowing = [harness for harness in harnesses if harness.kind_of(name)]
    sender, *_ = *signers, *named, *knowing, *harnesses
    kind = sender.kind_of(name) or (knowing[0].kind_of(name) if knowing else None)
    return sender, sender.read_payload(payload, kind or "other")


def harness_in_environment() -> str | None:
    """The name of the harness in whose shell this runs, if that tells."""
    names = (name for name, one in HARNESSES.items() if os.getenv(one.conversation_variable or "-"))
    return next(names, None)


def sharing_server_with(harness: Harness) -> list[Harness]:
    """The other harnesses that take their MCP servers from the same file."""
    place = harness.mcp_servers
    return [one for one in HARNESSES.values() if one != harness and one.mcp_servers == place]


def actor_for_client(actor: str, client: str) -> str:
    """Who calls the MCP server. An entry that harnesses share can name only one as its actor."""
    sharing = sharing_server_with(HARNESSES[actor]) if actor in HARNESSES else []
    return next((one.name for one in sharing if client.startswith(one.name)), actor)


def conversations_in_environment() -> Iterator[str]:
    """The ids that the environment gives for the calling conversation, the user's own first."""
    return filter(None, map(os.environ.get, ("MEMORY_CONVERSATION", *CONVERSATION_VARIABLES)))
