"""Codex."""

import contextlib
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from memory.harnesses.api_shapes import text_of
from memory.harnesses.codex import transcript
from memory.harnesses.codex.calls import split_output
from memory.harnesses.event import Event
from memory.harnesses.harness import ConfigTable, Harness, Headless, HookFile, Instructions
from memory.harnesses.logs import Detail, Header, Log, Project, Record
from memory.locate import MODEL_PATH_VARIABLES, STORE_VARIABLES
from memory.support.json_records import Json, mapping, string

_RECORD_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")

_OTHER_VARIABLES = (
    "CODEX_HOME CLAUDE_CONFIG_DIR MEMORY_MODEL HF_ENDPOINT HF_HUB_OFFLINE SSL_CERT_FILE"
    " HTTPS_PROXY https_proxy ALL_PROXY NO_PROXY no_proxy"
)
_FEATURES_OF_AN_AGENT = """
    hooks plugins apps memories shell_tool unified_exec multi_agent view_image image_generation
    browser_use computer_use sleep_tool goals
"""


class Codex(Harness):
    """Nothing is spilled here: its models call tools from a script, where that would throw."""

    name = "codex"
    title = "Codex"
    home_variable = "CODEX_HOME"

    hook_file = HookFile(".codex/hooks.json", windows_field="commandWindows")
    mcp_servers = ConfigTable(".codex/config.toml", ("mcp_servers",))
    # Codex gives a server only a few variables, unless others are named.
    mcp_server_fields: ClassVar[Json] = {
        "env_vars": [*STORE_VARIABLES, *MODEL_PATH_VARIABLES, *_OTHER_VARIABLES.split()]
    }
    shell_variables = ConfigTable(".codex/config.toml", ("shell_environment_policy", "set"))
    instructions = Instructions(
        ("AGENTS.override.md", "AGENTS.md"),
        new_file="AGENTS.md",
        max_kibibytes=32,
        reads_one_file=True,
    )
    rule_files = r"AGENTS(?:\.override)?\.md"
    folders = (".codex", ".agents")
    next_step = "Start Codex here, trust the project, and approve the new hooks with /hooks."

    events = Harness.events | {"PostCompact": "compaction"}
    conversation_variable = "CODEX_THREAD_ID"

    def read_result(self, call: Event, text: str, response: Json, *, failed: bool) -> Event:
        if response or not call.command:
            return super().read_result(call, text, response, failed=failed)
        _, output, status = split_output(text)
        return call.with_result(output, status, failed)

    def headless(self, schema: Path) -> Headless:
        words = ["codex", "exec", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"]
        # `--disable` would refuse a feature that this version does not know.
        for feature in _FEATURES_OF_AN_AGENT.split():
            words += ["-c", f"features.{feature}=false"]
        words += ["-c", 'web_search="disabled"']
        words += ["-c", "project_doc_max_bytes=0", "--output-schema", str(schema)]
        # The user's configuration has their model and provider, but also their MCP servers.
        with contextlib.suppress(OSError, ValueError):
            config = tomllib.loads((self.home / "config.toml").read_text("utf-8"))
            for name in config.get("mcp_servers", {}):
                words += ["-c", f"mcp_servers.{name}.enabled=false"]
        return Headless([*words, "-"], ("CODEX_API_KEY",), (self.home / "auth.json").is_file())

    def header_in(self, record: Json, log: Log) -> Header | None:
        if record.keys() >= {"id", "timestamp", "instructions"} and "model" not in record:
            return Header(string(record["id"]), _folder_in_first_message(log))
        if record.get("type") not in _RECORD_TYPES or not isinstance(record.get("payload"), dict):
            return None
        meta = record["payload"] if record["type"] == "session_meta" else {}
        source = mapping(meta.get("source"))
        is_subagent = "subagent" in source or meta.get("thread_source") == "subagent"
        spawn = mapping(mapping(source.get("subagent")).get("thread_spawn"))
        parent = spawn.get("parent_thread_id") or meta.get("parent_thread_id")
        conversation = parent if is_subagent and parent else meta.get("id")
        return Header(string(conversation), string(meta.get("cwd")), is_subagent)

    def read_transcript(self, log: Log, header: Header, detail: Detail) -> Iterator[Record]:
        return transcript.Reader(log, header, detail).read()

    def find_transcripts(self, project: Project) -> Iterator[tuple[Path, str]]:
        """All projects' rollouts lie together, by date."""
        rollouts = sorted(self.home.glob("*sessions/**/rollout-*.jsonl*"))
        return ((path, "") for path in rollouts if project.may_hold(path))


def _folder_in_first_message(log: Log) -> str:
    """The first versions of Codex named the folder only to the model."""
    for _, record in log.preview():
        if record.get("role") == "user":
            text = text_of(record.get("content"))
            named = re.search(r"(?:<cwd>|Current working directory: )([^<\n]+)", text)
            return named[1] if named else ""
    return ""
