"""Halflife's hooks in a harness's file: their shell line, and telling them from other tools' hooks.

The line is committed, so it has to work in sh and in Windows PowerShell 5.1, which has no `||`.
For a colleague who lacks Halflife it has to succeed, and show no error.
"""

import contextlib
import functools
import json
import operator
import re
import shlex
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from memory.harnesses import sharing_server_with
from memory.harnesses.harness import Harness, HookFile
from memory.setup.edits import Table, table
from memory.support.json_records import Json, mapping, string
from memory.support.text import decode_saved

_PLAIN = r"[\w./:-]*"
_SHELL_OPERATORS = "();<>|&"
_SUCCEED = "; exit 0"
# Each of these two hides "command not found" in one shell, and does no harm in the other. To sh,
# the first only sets its arguments. To PowerShell, the second names a variable that is null.
_QUIET_POWERSHELL = "set ErrorActionPreference SilentlyContinue; "
_QUIET_SH = " 2>${null-/dev/null}"
# Status 127 means "command not found", and the folder can be made only once. PowerShell has no
# `eval`, and passes over it as it does over a missing Halflife.
_TELL_ONCE = "; eval '[ $? = 127 ] && mkdir -p ~/.cache && mkdir ~/.cache/halflife-told && echo "
HOW_TO_GET_IT = (
    "Agents here share a memory through Halflife, which you lack. "
    "To get it, run pipx install . in a clone of Halflife, then memory index here."
)
"""It stands inside single quotes, and so has none."""
OWN_NAMES = ("memory", "halflife")


def command_fields(words: Sequence[str], hook_file: HookFile, if_missing: Json) -> dict[str, str]:
    """The fields of a handler that say how to run `words`, and what to reply once if that fails."""
    call = " ".join(map(_portable_word, words))
    line = f"{_QUIET_POWERSHELL}{call}{_QUIET_SH}" if hook_file.shows_stderr else call
    if if_missing:
        line += f"{_TELL_ONCE}{json.dumps(json.dumps(if_missing))}'"
        line += _QUIET_SH if hook_file.shows_stderr else ""
    fields = {"command": line + _SUCCEED}
    # This one also works in cmd, unless a word needs quotes, on which cmd and PowerShell differ.
    if hook_file.windows_field and call == " ".join(words):
        fields[hook_file.windows_field] = f'cmd /d /c "{call} 2>nul & exit 0"'
    return fields


def words_of(command: str) -> list[str]:
    """The words of the one call that a hook's line makes. There are none if it does more."""
    line = command.strip().removesuffix(_SUCCEED).partition(_TELL_ONCE)[0]
    line = line.removeprefix(_QUIET_POWERSHELL).removesuffix(_QUIET_SH)
    lexer = shlex.shlex(line, posix=True, punctuation_chars=_SHELL_OPERATORS)
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        words = list(lexer)
    except ValueError:
        return []
    if "\n" in line or any(not word.strip(_SHELL_OPERATORS) for word in words):
        return []
    return words


def _portable_word(path: str) -> str:
    """A path as one word in both shells. PowerShell runs no word that starts with a quote."""
    needs_quotes = re.sub(f"^{_PLAIN}", "", path)
    if not needs_quotes:
        return path
    plain_start = path.removesuffix(needs_quotes) or "./"
    quoted = needs_quotes.replace("'", "'\"'\"'")
    return f"{plain_start}'{quoted}'"


class OurHooks:
    """A hook is ours if it runs Halflife's `hook --harness` and nothing else.

    `--command` may have given Halflife any name. So the program that runs our MCP server counts as
    Halflife too, and so do `programs`.
    """

    def __init__(self, project: Path, harness: Harness, *programs: str) -> None:
        place = harness.mcp_servers
        servers = mapping(read_setting(project / place.path, *place.keys))
        our_servers = our_server_names(servers, harness, *sharing_server_with(harness))
        self._programs = [*programs, *(servers[name].get("command") for name in our_servers)]

    def commands(self, settings: object) -> list[str]:
        """The commands of our hooks, wherever in `settings` they are."""
        if isinstance(settings, dict):
            commands = [settings["command"]] if self._is_ours(settings) else []
            return commands + self.commands(list(settings.values()))
        if type(settings) is list:
            return [command for item in settings for command in self.commands(item)]
        return []

    def replace(self, settings: Table, wanted: Mapping[str, dict[str, Any]]) -> None:
        """Replace our hooks with `wanted`, which has one entry for each event. Other hooks stay."""
        with table(settings, "hooks") as hooks:
            for event in dict.fromkeys([*hooks, *wanted]):
                entries = hooks.get(event, [])
                if not isinstance(entries, list):
                    if event in wanted:
                        raise ValueError(f"`hooks.{event}` is not a list")
                elif self.commands(entries) != self.commands(wanted.get(event)):
                    new_entries = self._without_ours(entries)
                    if event in wanted:
                        new_entries.append(wanted[event])
                    hooks[event] = new_entries
                    if not new_entries:
                        del hooks[event]

    def _without_ours(self, entries: list[Any]) -> list[Any]:
        """An event's entries without our hooks. An entry is a handler, or a group of handlers."""
        remaining = []
        for entry in entries:
            if not self.commands(entry):
                remaining.append(entry)
            elif isinstance(entry, dict):
                others = [hook for hook in entry.get("hooks", []) if not self._is_ours(hook)]
                if others:
                    remaining.append(entry | {"hooks": others})
        return remaining

    def _is_ours(self, handler: object) -> bool:
        """Whether a handler's line is one call of `PROGRAM [--store FOLDER] hook --harness`.

        A launcher such as `uv run` may come before it.
        """
        words = words_of(string(mapping(handler).get("command")))
        for position in range(1, len(words)):
            if words[position : position + 2] == ["hook", "--harness"]:
                has_store = position >= 3 and words[position - 2] == "--store"
                program = words[position - 3] if has_store else words[position - 1]
                name = PureWindowsPath(program).name.lower().removesuffix(".exe")
                return name in OWN_NAMES or program in self._programs
        return False


def our_server_names(servers: Table, *harnesses: Harness) -> list[str]:
    """Other servers are called `memory` too, so ours is known by its actor, not by its name."""
    variables = {name: mapping(mapping(servers.get(name)).get("env")) for name in OWN_NAMES}
    actors = [harness.name for harness in harnesses]
    return [name for name in OWN_NAMES if variables[name].get("MEMORY_ACTOR") in actors]


def installed_commands(project: Path, harness: Harness) -> list[str]:
    """The commands of Halflife's hooks in the harness's file."""
    return OurHooks(project, harness).commands(read_setting(project / harness.hook_file.path))


def is_set_up(project: Path, harness: Harness) -> bool:
    """Whether the harness's file has our hooks or, if it cannot be read, seems to."""
    path = project / harness.hook_file.path
    if f" hook --harness {harness.name}" not in read_text(path):
        return False
    return not read_setting(path) or bool(installed_commands(project, harness))


def read_setting(path: Path, *keys: str) -> Any:
    """The value under `keys` in a JSON or TOML file, or `None` if it is missing or not valid."""
    parse = tomllib.loads if path.suffix == ".toml" else json.loads
    with contextlib.suppress(ValueError, TypeError, KeyError, RecursionError):
        return functools.reduce(operator.getitem, keys, parse(read_text(path)))
    return None


def read_text(path: Path) -> str:
    """A file's text, or "" if it is missing or cannot be read."""
    with contextlib.suppress(OSError):
        return decode_saved(path.read_bytes()) if path.is_file() else ""
    return ""
