"""Adding our part to a file's text, or taking it out. Each edit is a function of the text alone,
so it works on any clone."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any

from memory.language.sections import BLOCK_BEGIN, BLOCK_END
from memory.setup import json_text

Table = MutableMapping[str, Any]
_SERVER_NAMES = ("memory", "halflife")


def in_json(text: str, change: Callable[[Table], None]) -> str:
    """Raises ValueError for a file that cannot be changed safely."""
    try:
        settings = json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        if text[error.pos :].startswith(("//", "/*")):
            raise ValueError(f"line {error.lineno} has a comment, which JSON lacks") from None
        raise
    if not isinstance(settings, dict):
        raise ValueError("it is not a JSON object")
    had_any = bool(settings)
    change(settings)
    if not settings:
        return "" if had_any else text
    return json_text.rewrite(text, settings)


def in_toml(text: str, change: Callable[[Table], None]) -> str:
    import tomllib

    import tomlkit

    before, document = tomllib.loads(text), tomlkit.parse(text)
    change(document)
    changed = tomlkit.dumps(document)
    if tomllib.loads(changed) == before:
        return text
    # A table that is taken out leaves the blank line that came with it.
    return changed.rstrip("\n") + "\n" if changed.strip() else ""


@contextlib.contextmanager
def table(parent: Table, *path: str) -> Iterator[Table]:
    """The table at `path`. It is made if it is needed, and goes if we leave it empty."""
    if not path:
        yield parent
        return
    name, absent = path[0], path[0] not in parent
    child = {} if absent else parent[name]
    if not isinstance(child, MutableMapping):
        raise ValueError(f"`{name}` is not a table of names and values")
    had_any = bool(child)
    with table(child, *path[1:]) as inner:
        yield inner
    if absent and child:
        parent[name] = child
    elif had_any and not child:
        del parent[name]


def is_our_hook(handler: object) -> bool:
    command = handler.get("command") if isinstance(handler, Mapping) else None
    return isinstance(command, str) and bool(re.search(r" hook --harness [a-z-]+\b", command))


def hook_commands(settings: object) -> list[str]:
    """The commands of our hooks, wherever in `settings` they are."""
    if isinstance(settings, dict):
        own = [settings["command"]] if is_our_hook(settings) else []
        return own + hook_commands(list(settings.values()))
    return [it for item in settings for it in hook_commands(item)] if type(settings) is list else []


def set_hooks(settings: Table, wanted: Mapping[str, dict[str, Any]]) -> None:
    """Make `wanted`, an entry for each event, our only hooks."""
    with table(settings, "hooks") as hooks:
        for event in dict.fromkeys([*hooks, *wanted]):
            entries = hooks.get(event, [])
            if not isinstance(entries, list):
                if event in wanted:
                    raise ValueError(f"`hooks.{event}` is not a list")
            elif hook_commands(entries) != hook_commands(wanted.get(event)):
                others = [kept for entry in entries for kept in _without_ours(entry)]
                hooks[event] = others + ([wanted[event]] if event in wanted else [])
                if not hooks[event]:
                    del hooks[event]


def _without_ours(entry: Any) -> list[Any]:
    if not hook_commands(entry):
        return [entry]
    group = entry.get("hooks", []) if isinstance(entry, dict) else []
    others = [it for it in group if not is_our_hook(it)]
    return [entry | {"hooks": others}] if others else []


def set_server(servers: Table, harness: str, wanted: Mapping[str, Any] | None) -> None:
    """Other servers are called `memory` too, so ours is known by its actor, not by its name."""

    def is_ours(server: Any) -> bool:
        environment = server.get("env") if isinstance(server, Mapping) else None
        return isinstance(environment, Mapping) and environment.get("MEMORY_ACTOR") == harness

    ours = [name for name in _SERVER_NAMES if is_ours(servers.get(name))]
    free = [name for name in _SERVER_NAMES if name not in servers]
    if wanted is None:
        for name in ours:
            del servers[name]
    elif ours:
        servers[ours[0]].update(command=wanted["command"], args=wanted["args"])
    elif free:
        servers[free[0]] = dict(wanted)
    else:
        raise ValueError("it has other MCP servers called both `memory` and `halflife`")


def set_actor(environment: Table, harness: str, *, wanted: bool) -> None:
    if wanted and "MEMORY_ACTOR" not in environment:
        environment["MEMORY_ACTOR"] = harness
    elif not wanted and environment.get("MEMORY_ACTOR") == harness:
        del environment["MEMORY_ACTOR"]


def split_block(text: str) -> tuple[str, str | None, str]:
    """The text before our block, in it, and after it."""
    marks = list(re.finditer(f"(?m)^(?:{BLOCK_BEGIN}|{BLOCK_END})[ \t]*(?:\n|\\Z)", text))
    if not marks:
        return text, None, ""
    if [it[0].strip() for it in marks] != [BLOCK_BEGIN, BLOCK_END]:
        raise ValueError(
            f"it needs one line `{BLOCK_BEGIN}` and then one line `{BLOCK_END}`, or neither"
        )
    begin, end = marks
    return text[: begin.start()], text[begin.end() : end.start()], text[end.end() :]


def set_block(text: str, content: str | None, head: str = "") -> str:
    """Put `content` between our marks, or take the block out. `head` opens a new file."""
    before, old, after = split_block(text)
    if content is None:
        if old is None:
            return text
        # One line break came with the block.
        rest = before + after if after and not before.endswith("\n\n") else before[:-1] + after
        return "" if rest.strip() == head.strip() else rest
    if old is None:
        before = before or head
        before += "\n" if before else ""
    return f"{before}{BLOCK_BEGIN}\n{content}{BLOCK_END}\n{after}"
