"""Cursor."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar

from memory.harnesses.event import Event, Kind
from memory.harnesses.harness import OUR_SERVER, ConfigTable, Harness, HookFile, Instructions
from memory.harnesses.logs import Header, Log
from memory.harnesses.tools import mcp_content, result_text, with_receipt
from memory.support.json_records import Json, mapping, parsed, sequence, string

_OUR_TOOLS = "(?:search|read|context|facts|check|recall|record|handoff|forget|dispute)"
"""Cursor may name an MCP tool without its server."""


class Cursor(Harness):
    name = "cursor"
    title = "Cursor"

    hook_file = HookFile(".cursor/hooks.json", groups_handlers=False, header={"version": 1})
    mcp_servers = ConfigTable(".cursor/mcp.json", ("mcpServers",))
    mcp_project_path = "${workspaceFolder}"
    instructions = Instructions(
        (".cursor/rules/halflife.mdc",),
        new_file=".cursor/rules/halflife.mdc",
        new_file_head="---\ndescription: When to use the team's memory\nalwaysApply: true\n---\n",
    )
    rule_files = r"AGENTS\.md|\.cursorrules|[^/]+\.(?i:mdc)|\.cursor/rules/.+\.md"
    optional_rule_files = r"\.(?i:mdc)$|\.cursor/rules/"
    folders = (".cursor", ".agents")
    next_step = "Open a new chat in Cursor, and enable the MCP server in its settings."
    caveat = "Halflife is untried in Cursor. There, prompts bring no notes and nothing is refused."

    events: ClassVar[dict[str, Kind]] = {
        "sessionStart": "start",
        "postToolUse": "result",
        "postToolUseFailure": "result",
        "preCompact": "compaction",
    }
    # By some accounts, any answer but `allow` to `preToolUse` blocks the call.
    unsubscribed_events: ClassVar[Mapping[str, Kind]] = {"preToolUse": "call"}
    takes_context_before_call = False
    no_context_at = ("person",)
    can_spill = True
    silence = "{}\n"
    also_runs_hooks_of = "claude-code"
    project_variable = "CURSOR_PROJECT_DIR"
    has_readable_transcripts = False

    def signed(self, payload: Json) -> bool:
        return "cursor_version" in payload

    def read_payload(self, payload: Json, kind: Kind) -> Event:
        event = super().read_payload(payload, kind)
        if event.tool == "MCP:handoff":
            return event._replace(tool="MCP:memory:handoff")
        return event

    def project_in(self, payload: Mapping[str, Any]) -> str:
        roots = sequence(payload.get("workspace_roots"))
        return string(roots[0]).replace("\0", "") if roots else ""

    def response_in(self, payload: Mapping[str, Any]) -> Any:
        output = payload.get("tool_response", payload.get("tool_output"))
        return mapping(parsed(output)) or output

    def context(self, event: Event, text: str) -> Json:
        return {"additional_context": text}

    def refusal(self, event: Event, reason: str) -> Json:
        return {"permission": "deny", "agent_message": reason, "user_message": reason}

    def notice(self, line: str) -> Json:
        return {"user_message": line}

    def text_to_spill(self, event: Event) -> str:
        """Only the result of an MCP tool can be replaced."""
        is_ours = re.fullmatch(f"MCP:(?:.*{OUR_SERVER}[:_-]+)?{_OUR_TOOLS}", event.tool)
        if is_ours or not event.tool.startswith("MCP:"):
            return ""
        return result_text(mcp_content(event.tool, self.response_in(event.payload)))

    def replacement(self, event: Event, receipt: str, text: str) -> Json:
        result = with_receipt(mcp_content(event.tool, self.response_in(event.payload)), receipt)
        return (self.context(event, text) if text else {}) | {"updated_mcp_tool_output": result}

    def header_in(self, record: Json, log: Log) -> Header | None:
        is_own = "role" in record and "content" in mapping(record.get("message"))
        return Header() if is_own else None
