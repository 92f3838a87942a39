"""Adding Halflife's part to a file's text, or taking it out.

Each edit depends on the text alone, so it works on any clone.
"""

import contextlib
import json
import re
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any

from memory.instruction_files import BLOCK_BEGIN, BLOCK_END
from memory.setup import json_text

Table = MutableMapping[str, Any]
_SERVER_NAMES = ("memory", "halflife")


def in_json(text: str, change: Callable[[Table], None]) -> str:
    """`text` after `change` has edited its settings, or "" if that removed the last of them.

    Raises ValueError for a file that cannot be changed safely.
    """
    try:
        settings = json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        if text[error.pos :].startswith(("//", "/*")):
            raise ValueError(f"line {error.lineno} has a comment, which JSON lacks") from None
        raise
    if not isinstance(settings, dict):
        raise ValueError("it is not a JSON object")
    had_settings = bool(settings)
    change(settings)
    if not settings:
        return "" if had_settings else text
    return json_text.rewrite(text, settings)


def in_toml(text: str, change: Callable[[Table], None]) -> str:
    """`text` after `change` has edited its settings, with its comments and layout kept."""
    import tomllib

    import tomlkit

    old_settings = tomllib.loads(text)
    document = tomlkit.parse(text)
    change(document)
    changed = tomlkit.dumps(document)
    if tomllib.loads(changed) == old_settings:
        return text
    # A table that is taken out leaves the blank line that came with it.
    return changed.rstrip("\n") + "\n" if changed.strip() else ""


@contextlib.contextmanager
def table(parent: Table, *path: str) -> Iterator[Table]:
    """Yield the table at `path`. It is added if the caller fills it, and removed if emptied."""
    if not path:
        yield parent
        return
    name, *inner_path = path
    was_absent = name not in parent
    child = {} if was_absent else parent[name]
    if not isinstance(child, MutableMapping):
        raise ValueError(f"`{name}` is not a table of names and values")
    had_entries = bool(child)
    with table(child, *inner_path) as inner:
        yield inner
    if was_absent and child:
        parent[name] = child
    elif had_entries and not child:
        del parent[name]


def our_server_names(servers: Table, harness: str) -> list[str]:
    """Other servers are called `memory` too, so ours is known by its actor, not by its name."""

    def is_ours(server: Any) -> bool:
        environment = server.get("env") if isinstance(server, Mapping) else None
        return isinstance(environment, Mapping) and environment.get("MEMORY_ACTOR") == harness

    return [name for name in _SERVER_NAMES if is_ours(servers.get(name))]


def set_server(servers: Table, harness: str, wanted: Mapping[str, Any] | None) -> None:
    """Add or update our MCP server, or remove it if `wanted` is `None`."""
    our_names = our_server_names(servers, harness)
    free_names = [name for name in _SERVER_NAMES if name not in servers]
    if wanted is None:
        for name in our_names:
            del servers[name]
    elif our_names:
        servers[our_names[0]].update(command=wanted["command"], args=wanted["args"])
    elif free_names:
        servers[free_names[0]] = dict(wanted)
    else:
        raise ValueError("it has other MCP servers called both `memory` and `halflife`")


def set_actor(environment: Table, harness: str, *, wanted: bool) -> None:
    if wanted and "MEMORY_ACTOR" not in environment:
        environment["MEMORY_ACTOR"] = harness
    elif not wanted and environment.get("MEMORY_ACTOR") == harness:
        del environment["MEMORY_ACTOR"]


def split_block(text: str) -> tuple[str, str | None, str]:
    """The text before our block, in it, and after it. The middle is `None` if there is no block."""
    markers = list(re.finditer(f"(?m)^(?:{BLOCK_BEGIN}|{BLOCK_END})[ \t]*(?:\n|\\Z)", text))
    if not markers:
        return text, None, ""
    if [marker[0].strip() for marker in markers] != [BLOCK_BEGIN, BLOCK_END]:
        raise ValueError(
            f"it needs one line `{BLOCK_BEGIN}` and then one line `{BLOCK_END}`, or neither"
        )
    begin, end = markers
    return text[: begin.start()], text[begin.end() : end.start()], text[end.end() :]


def set_block(text: str, content: str | None, head: str = "") -> str:
    """Put `content` in our block, or remove the block if it is `None`. `head` opens a new file."""
    if content is None:
        return _without_block(text, head)
    before, block, after = split_block(text)
    if block is None:
        before = before or head
        if before:
            before += "\n"
    return f"{before}{BLOCK_BEGIN}\n{content}{BLOCK_END}\n{after}"


def _without_block(text: str, head: str) -> str:
    """`text` without our block, or "" if only `head` would be left."""
    before, block, after = split_block(text)
    if block is None:
        return text
    # `set_block` added one line break before the block. It stays only if it parts two lines.
    if not after or before.endswith("\n\n"):
        before = before[:-1]
    remaining = before + after
    return "" if remaining.strip() == head.strip() else remaining
