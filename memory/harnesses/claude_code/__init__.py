"""Claude Code."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from memory.harnesses.claude_code import transcript
from memory.harnesses.claude_code.lines import is_sidechain, status_of_success
from memory.harnesses.event import Event
from memory.harnesses.harness import (
    OUR_SERVER,
    PLAIN_TEXT,
    ConfigTable,
    Harness,
    Headless,
    HookFile,
    Instructions,
)
from memory.harnesses.logs import Detail, Header, Log, Project, Record
from memory.harnesses.tools import mcp_content, result_text, with_receipt
from memory.support.json_records import Json, mapping, parsed, string
from memory.support.text import decode_saved

_MAX_COMPARED_NAME = 100
"""A long path is cut short when it is made into a folder's name."""


class ClaudeCode(Harness):
    name = "claude-code"
    title = "Claude Code"
    home_variable = "CLAUDE_CONFIG_DIR"

    hook_file = HookFile(
        ".claude/settings.json", only_where_started=True, off_switch="disableAllHooks"
    )
    mcp_servers = ConfigTable(".mcp.json", ("mcpServers",))
    mcp_server_fields: ClassVar[Json] = {"alwaysLoad": True}
    shell_variables = ConfigTable(".claude/settings.json", ("env",))
    instructions = Instructions(
        ("CLAUDE.md", ".claude/CLAUDE.md"),
        new_file="CLAUDE.md",
        fallback_file="AGENTS.md",
        follows_imports=True,
    )
    rule_files = r"CLAUDE(?:\.local)?\.md|\.claude/rules/.+\.md"
    folders = (".claude",)
    skills_folder = ".claude/skills"
    subagent_file = ".claude/agents/memory-digest.md"
    subagent_head = (
        "---\nname: memory-digest\n"
        "description: Reads many files or a long log and returns one page with file and line "
        "references. Use it whenever answering a question would take reading more than a few "
        "files.\ntools: Bash, Read, Grep, Glob\n---\n"
    )
    next_step = "Start Claude Code here, and approve the project's MCP server when it asks."

    events = Harness.events | {
        "PostToolUseFailure": "result",
        "PreCompact": "summarising",
        "PostCompact": "compaction",
        "SessionEnd": "end",
    }
    hides_automatic_compaction_notice = True
    unspilled_tools = f"Skill|Agent|Task|TaskOutput|SendMessage|Workflow|mcp__{OUR_SERVER}__.+"
    can_spill = True
    project_variable = "CLAUDE_PROJECT_DIR"
    conversation_variable = "CLAUDE_CODE_SESSION_ID"

    def memory_folder(self, checkout: Path) -> Path:
        # Only the user's own settings count, since a project's may come from a stranger.
        with contextlib.suppress(OSError):
            settings = mapping(parsed(decode_saved((self.home / "settings.json").read_bytes())))
            if moved := string(settings.get("autoMemoryDirectory")):
                return self.home / os.path.expanduser(moved)
        return self.home / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(checkout)) / "memory"

    def read_result(self, call: Event, text: str, response: Json, *, failed: bool) -> Event:
        if "stdout" in response and not response.keys() & {"exit_code", "exitCode"}:
            return call.with_result(text, status_of_success(response), failed)
        return super().read_result(call, text, response, failed=failed)

    def summary_request(self, text: str) -> Json:
        return {PLAIN_TEXT: text}

    def text_to_spill(self, event: Event) -> str:
        if re.fullmatch(self.unspilled_tools, event.tool):
            return ""
        response = self.response_in(event.payload)
        # A hook gets only the start of a command's long output, and the path of the whole.
        whole = string(mapping(response).get("persistedOutputPath"))
        if event.tool in ("Bash", "PowerShell") and os.path.isfile(whole):
            with contextlib.suppress(OSError):
                return result_text(
                    [Path(whole).read_text("utf-8", "replace"), response.get("stderr")]
                )
        return result_text(mcp_content(event.tool, response))

    def replacement(self, event: Event, receipt: str, text: str) -> Json:
        result = with_receipt(mcp_content(event.tool, self.response_in(event.payload)), receipt)
        return self._nested(event, updatedToolOutput=result, additionalContext=text)

    def headless(self, schema: Path) -> Headless:
        # On macOS the login is in the keychain, and only the account shows in a file.
        accounts = filter(
            Path.is_file, (self.home / ".claude.json", self.home.parent / ".claude.json")
        )
        has_login = (
            (self.home / ".credentials.json").is_file()
            or "CLAUDE_CODE_OAUTH_TOKEN" in os.environ
            or any(b'"oauthAccount"' in file.read_bytes() for file in accounts)
        )
        # `--bare` would not read the login.
        words = ["claude", "-p", "--safe-mode", "--tools", "", "--no-session-persistence"]
        words += ["--system-prompt", "Answer the request.", "--output-format", "json"]
        words += ["--json-schema", schema.read_text("utf-8")]
        return Headless(words, ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"), has_login)

    def answer_in(self, output: str) -> str:
        reply = mapping(parsed(output))
        if reply.get("is_error") or "structured_output" not in reply:
            raise ValueError(string(reply.get("result")) or output)
        return json.dumps(reply["structured_output"])

    def header_in(self, record: Json, log: Log) -> Header | None:
        is_message = record.get("type") in ("user", "assistant")
        has_content = "content" in mapping(record.get("message"))
        if not (is_message and has_content) and record.get("subtype") != "compact_boundary":
            return None
        is_subagent = is_sidechain(record)
        conversation = string(record.get("sessionId") or record.get("session_id"))
        # A resumed copy starts with lines that carry the id of the original.
        if not is_subagent and re.fullmatch(r"[0-9a-f]{8}-[0-9a-f-]{27}", log.path.stem):
            conversation = log.path.stem
        return Header(conversation, string(record.get("cwd")), is_subagent)

    def read_transcript(self, log: Log, header: Header, detail: Detail) -> Iterator[Record]:
        return transcript.read(log, header, detail)

    def find_transcripts(self, project: Project) -> Iterator[tuple[Path, str]]:
        """Each folder of transcripts is named after the path in which they began."""
        names = tuple(_letters(str(root))[:_MAX_COMPARED_NAME] for root in project.roots)
        groups = sorted(self.home.glob("projects/*"))
        for group in groups:
            if _letters(group.name).startswith(names):
                yield from ((path, "") for path in sorted(group.glob("**/*.jsonl")))
        above = {_letters(folder): folder for folder in project.above}
        for group in groups:
            name = _letters(group.name)
            if name in above and not name.startswith(names):
                paths = filter(project.was_entered, sorted(group.glob("**/*.jsonl")))
                yield from ((path, above[name]) for path in paths)


def _letters(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "", path).lower()
