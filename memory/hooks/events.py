"""The harnesses' events, read into one form."""

import contextlib
import json
import re
import shlex
from pathlib import Path
from typing import Any

from memory.errors import HalflifeError
from memory.harnesses import HARNESSES, PATCHED_FILE, Harness, harness_named
from memory.support.project import checkout_folder
from memory.support.text import decode, one_line, well_formed

MAX_BYTES = 16 * 2**20
_MAX_PATHS = 50
_MAX_PATH_LENGTH = 4096

_PATH_KEYS = ("file_path", "path", "notebook_path", "absolute_path", "dir_path", "target_file")
_PATH_LIST_KEYS = ("paths", "include")


class HookEvent:
    """An event from any harness. A field that is absent or of the wrong type reads as empty."""

    def __init__(self, fields: dict[str, Any], harness: str | None) -> None:
        self.fields = fields
        self.name = self.text("hook_event_name")
        self.harness = self._sender(harness)
        self.kind = self._kind()
        self.conversation = one_line(self.text("conversation_id", "session_id"), 200) or "unnamed"
        self.agent = one_line(self.text("agent_id"), 200)
        self.tool = one_line(self.text("tool_name"), 200)
        tool_input = _decode_nested_json(fields.get("tool_input"))
        self.input: dict[str, Any] = (
            tool_input if isinstance(tool_input, dict) else {"input": tool_input}
        )
        self.response = fields.get("tool_response", _decode_nested_json(fields.get("tool_output")))

    def _sender(self, stated_name: str | None) -> Harness:
        """The harness that sent the event. A field that only one sends outranks `stated_name`."""
        for harness in HARNESSES.values():
            if harness.hooks.signature_field in self.fields:
                return harness
        if stated_name:
            return harness_named(stated_name)
        candidates = self._harnesses_with_event() or list(HARNESSES.values())
        return candidates[0]

    def _kind(self) -> str:
        """The event's kind, such as `start` or `prompt`, or "" if Halflife has no use for it."""
        for harness in self._harnesses_with_event():
            if self.name not in harness.hooks.manual_only_events or self.is_manual:
                return _known_events(harness)[self.name]
        return ""

    def _harnesses_with_event(self) -> list[Harness]:
        return [harness for harness in HARNESSES.values() if self.name in _known_events(harness)]

    @property
    def takes_context(self) -> bool:
        """Whether this event can be answered with text for the agent."""
        return self.kind not in self.harness.hooks.no_context_at

    @property
    def is_manual(self) -> bool:
        """Whether the user asked for this compaction."""
        return self.text("trigger") == "manual"

    def text(self, *keys: str) -> str:
        return first_text(self.fields, keys)

    @property
    def folder(self) -> str:
        return self.text("cwd").replace("\0", "") or self.workspace_root

    @property
    def workspace_root(self) -> str:
        """The folder that an editor has open, if the event names it."""
        roots = self.fields.get("workspace_roots")
        root = roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else ""
        return root.replace("\0", "")

    def working_folder(self, store_root: Path) -> Path:
        return Path(self.folder or store_root)

    def checkout(self, store_root: Path) -> Path:
        """The checkout in which the agent works."""
        return checkout_folder(store_root, self.working_folder(store_root))

    @property
    def command(self) -> str:
        """The shell line, if the tool runs one."""
        words = self.input.get("command")
        if isinstance(words, list):
            return shlex.join(map(str, words))
        return "" if self.tool == "apply_patch" else first_text(self.input, ("command", "cmd"))

    @property
    def paths(self) -> list[str]:
        """The files and folders that the tool call names."""
        candidates = [first_text(self.input, [key]) for key in _PATH_KEYS]
        for key in _PATH_LIST_KEYS:
            if isinstance(listed := self.input.get(key), list):
                candidates += [well_formed(path) for path in listed if isinstance(path, str)]
        if self.patch:
            candidates += re.findall(PATCHED_FILE, self.patch)
        usable = (
            path.strip()
            for path in candidates
            if path and len(path) <= _MAX_PATH_LENGTH and "\0" not in path
        )
        return list(dict.fromkeys(usable))[:_MAX_PATHS]

    @property
    def patch(self) -> str:
        """The text of an `apply_patch` call, which Codex may also run through its shell."""
        if self.tool == "apply_patch":
            return first_text(self.input, ("command", "input", "patch"))
        return self.command if "*** Begin Patch" in self.command else ""

    @property
    def call(self) -> str:
        """The command, or the name and goal of a call to an MCP tool."""
        return self.command or f"{self.tool} {first_text(self.input, ['goal'])}"


def read_event(data: bytes, harness: str | None = None) -> HookEvent:
    if len(data) > MAX_BYTES:
        raise HalflifeError("too_large", f"An event of over {MAX_BYTES >> 20} MiB was passed over.")
    try:
        fields = json.loads(decode(data))
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or not isinstance(fields.get("hook_event_name"), str):
        message = "Standard input was not a hook event: a JSON object with `hook_event_name`."
        raise HalflifeError("bad_event", message)
    return HookEvent(fields, harness)


def first_text(fields: dict[str, Any], keys: tuple[str, ...] | list[str]) -> str:
    """The value of the first of `keys` that holds a non-empty string, or "" if none does."""
    for key in keys:
        value = fields.get(key)
        if value and isinstance(value, str):
            return well_formed(value)
    return ""


def _known_events(harness: Harness) -> dict[str, str]:
    return {**harness.hooks.events, **harness.hooks.unsubscribed_events}


def _decode_nested_json(value: object) -> object:
    """Parse a string that holds a JSON object, because Cursor sends some objects that way."""
    if isinstance(value, str) and value.startswith("{"):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(value)
    return value
