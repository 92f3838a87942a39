"""Which files each harness reads, and what goes into them."""

import contextlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memory.decoding import decode_saved
from memory.hooks.events import KINDS
from memory.setup import edits, texts
from memory.setup.edits import Table, table
from memory.text import shell_word

Edit = Callable[[str], str]

HOOK_FILES = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "cursor": ".cursor/hooks.json",
    "gemini": ".gemini/settings.json",
}
_MCP_FILES = {"claude-code": ".mcp.json", "cursor": ".cursor/mcp.json"}
_TIMEOUT = 10


@dataclass(frozen=True)
class Wiring:
    """How one harness is to reach one store. With `wanted` false, its edits take that out."""

    harness: str
    project: Path
    wanted: bool
    program: str = "memory"
    store: str | None = None
    spill: bool = False

    def edits(self) -> list[tuple[str, Edit]]:
        """Each file, and the change to its text."""
        found = [(HOOK_FILES[self.harness], _json(self._hooks))]
        if self.harness == "codex":
            found.append((".codex/config.toml", lambda text: edits.in_toml(text, self._codex)))
        else:
            found.append((_MCP_FILES.get(self.harness, found[0][0]), _json(self._server)))
        if self.harness == "claude-code":
            found.append((".claude/agents/memory-digest.md", self._reader))
        names = instruction_files(self.project, self.harness)
        return found + [(name, self._instructions) for name in names[: 1 if self.wanted else None]]

    @property
    def _store_option(self) -> list[str]:
        return ["--store", self.store] if self.store else []

    @property
    def _shell(self) -> str:
        return " ".join(map(shell_word, [self.program, *self._store_option]))

    def _hooks(self, settings: Table) -> None:
        # The file is shared with people who may not have Halflife, and must not get in their way.
        command = f"{self._shell} hook --harness {self.harness}{' --spill' * self.spill} || exit 0"
        handler: dict[str, Any] = {"type": "command", "command": command, "timeout": _TIMEOUT}
        if self.harness == "gemini":
            handler |= {"name": "halflife", "timeout": _TIMEOUT * 1000}
        entry = handler if self.harness == "cursor" else {"hooks": [handler]}
        wanted = dict.fromkeys(KINDS[self.harness] if self.wanted else (), entry)
        if "PreCompress" in wanted:
            wanted["PreCompress"] = {"matcher": "manual"} | entry
        had_ours = edits.hook_commands(settings)
        if self.harness == "cursor" and self.wanted:
            settings.setdefault("version", 1)
        edits.set_hooks(settings, wanted)
        if self.harness == "cursor" and had_ours and list(settings) == ["version"]:
            settings.clear()
        if self.harness == "claude-code":
            with table(settings, "env") as environment:
                edits.set_actor(environment, self.harness, wanted=self.wanted)

    def _server(self, settings: Table, key: str = "mcpServers") -> None:
        server: dict[str, Any] = {"command": self.program, "args": [*self._store_option, "mcp"]}
        server["env"] = {"MEMORY_ACTOR": self.harness}
        if self.harness == "claude-code":
            server["alwaysLoad"] = True
        if self.harness == "cursor":  # it does not start a server in the project's folder
            server["args"] = ["--store", f"${{workspaceFolder}}/{self.store or '.'}", "mcp"]
        with table(settings, key) as servers:
            edits.set_server(servers, self.harness, server if self.wanted else None)

    def _codex(self, settings: Table) -> None:
        self._server(settings, "mcp_servers")
        with table(settings, "shell_environment_policy", "set") as environment:
            edits.set_actor(environment, self.harness, wanted=self.wanted)

    def _reader(self, text: str) -> str:
        if text.strip() and edits.split_block(text)[1] is None:
            return text  # someone's own subagent of this name
        content = texts.READER.format(memory=shell_word(self.program))
        return edits.set_block(text, content if self.wanted else None, texts.READER_HEAD)

    def _instructions(self, text: str) -> str:
        content = texts.INSTRUCTIONS.format(memory=self._shell)
        if self.harness in ("cursor", "gemini"):  # they cannot set a variable for the agent's shell
            content += texts.ACTOR_LINE.format(harness=self.harness)
        if self.harness == "claude-code" and self._hides_agents_file(text):
            content = f"@AGENTS.md\n\n{content}"
        head = texts.CURSOR_HEAD if self.harness == "cursor" else ""
        return edits.set_block(text, content if self.wanted else None, head)

    def _hides_agents_file(self, text: str) -> bool:
        """Claude Code reads AGENTS.md only where there is no CLAUDE.md, so a new one imports it."""
        before, block, after = edits.split_block(text)
        theirs = edits.split_block(read_text(self.project / "AGENTS.md"))
        is_new = not (before + after).strip() and bool((theirs[0] + theirs[2]).strip())
        return is_new or (block or "").startswith("@AGENTS.md")


def instruction_files(project: Path, harness: str) -> list[str]:
    """The file that the harness reads now, and then those that it may have read before."""
    if harness == "cursor":
        return [".cursor/rules/halflife.mdc"]
    names = {
        "claude-code": ["CLAUDE.md", ".claude/CLAUDE.md"],
        "codex": ["AGENTS.override.md", "AGENTS.md"],
        "gemini": ["GEMINI.md"],
    }[harness]
    if harness == "gemini":
        with contextlib.suppress(KeyError, TypeError):
            chosen = read_settings(project, harness)["context"]["fileName"]
            listed = chosen if isinstance(chosen, list) else [chosen]
            return list(dict.fromkeys([*(it for it in listed if it and type(it) is str), *names]))
    usual = "AGENTS.md" if harness == "codex" else names[0]
    return list(dict.fromkeys([*(it for it in names if (project / it).exists()), usual]))


def installed_commands(project: Path, harness: str) -> list[str]:
    return edits.hook_commands(read_settings(project, harness))


def read_settings(project: Path, harness: str) -> Any:
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(read_text(project / HOOK_FILES[harness]))
    return {}


def read_text(path: Path) -> str:
    with contextlib.suppress(OSError):
        return decode_saved(path.read_bytes()) if path.is_file() else ""
    return ""


def _json(change: Callable[[Table], None]) -> Edit:
    return lambda text: edits.in_json(text, change)
