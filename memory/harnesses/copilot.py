"""GitHub Copilot CLI."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from memory.harnesses import logs, prompts
from memory.harnesses.api_shapes import Block, ReportedUsage, compact_json
from memory.harnesses.claude_code import ClaudeCode
from memory.harnesses.event import Event, Kind
from memory.harnesses.harness import Harness, HookFile, Instructions
from memory.harnesses.logs import Detail, Header, Log, Project, Record
from memory.harnesses.tools import first_text, with_call
from memory.support.json_records import Json, count, mapping, string

_TRANSCRIPT = "events.jsonl"
_INSTRUCTIONS = ".github/copilot-instructions.md"
_ARGUMENT_NAMES = {"file_text": "content", "old_str": "old_string", "new_str": "new_string"}
_EXIT_STATUS = r"\n?<shellId: [^<>\n]+ completed with exit code (-?[0-9]{1,10})>\Z"
_TEXT_OF_HOOKS = r'(?s)\n\nTool "[^"\n]+" succeeded\. Additional guidance from postToolUse hooks:.*'
_AROUND_PROMPT = (
    r"(?s)\A(?:\[\[PLAN\]\] (?:.*?\nMy request: )?|You have not yet marked the task as complete.*"
    r"|The user explicitly invoked the .*?(?:\nARGUMENTS: |\Z))|\n</skill-context>\Z"
)
"""What a hook gets beside the typed words, in plan mode, on autopilot and with a skill."""


class Copilot(Harness):
    """Nothing is spilled or restated here.

    It saves large results in files by itself, and puts the person's messages into each summary.
    """

    name = "copilot"
    title = "Copilot CLI"
    home_variable = "COPILOT_HOME"

    hook_file = HookFile(
        ".github/hooks/halflife.json", groups_handlers=False, header={"version": 1}
    )
    # A file of its own, `.github/mcp.json`, would be ignored as soon as this one exists.
    mcp_servers = ClaudeCode.mcp_servers
    mcp_server_fields = ClaudeCode.mcp_server_fields
    instructions = Instructions((_INSTRUCTIONS,), new_file=_INSTRUCTIONS)
    rule_files = r"^(?:\.github/copilot-instructions|AGENTS|CLAUDE|GEMINI)\.md"
    folders = (".github", ".agents")
    own_folder = ".copilot"
    next_step = "Start Copilot CLI here, and trust the folder."
    caveat = "Copilot CLI now ignores `.github/mcp.json`. Move any servers in it to `.mcp.json`."

    events = Harness.events | {
        "PostToolUseFailure": "result",
        "PreCompact": "compaction",
        "SessionEnd": "end",
    }
    also_runs_hooks_of = ClaudeCode.name
    project_variable = "COPILOT_PROJECT_DIR"
    conversation_variable = "COPILOT_AGENT_SESSION_ID"

    def signed(self, payload: Json) -> bool:
        """Its variables would not tell, since a harness that it starts inherits them.

        Gemini CLI also gives the time, but always with a transcript of another name.
        """
        transcript = string(payload.get("transcript_path", _TRANSCRIPT))
        return "timestamp" in payload and os.path.basename(transcript) == _TRANSCRIPT

    def event_name(self, payload: Json) -> str:
        """A subagent's start is the one event that comes without its name."""
        return super().event_name(payload) or ("SubagentStart" if "agentName" in payload else "")

    def read_payload(self, payload: Json, kind: Kind) -> Event:
        tool, arguments = _in_common_terms(payload.get("tool_name"), payload.get("tool_input"))
        common = {
            "hook_event_name": self.event_name(payload),
            # A subagent has a session of its own.
            "session_id": first_text(payload, "parent_agent_id", "session_id", "sessionId"),
            "source": "startup" if payload.get("source") == "new" else payload.get("source"),
            "prompt": re.sub(_AROUND_PROMPT, "", first_text(payload, "prompt")),
            "tool_name": tool,
            "tool_input": arguments,
            "tool_response": mapping(payload.get("tool_result")).get("text_result_for_llm"),
            "transcript_path": "",
        }
        event = super().read_payload(payload | common, kind)
        if kind == "person" and event.subagent:
            return event._replace(kind="other")  # This is its task, with our briefing before it.
        return event._replace(tool="Edit") if tool == "apply_patch" else event

    def project_in(self, payload: Mapping[str, Any]) -> str:
        return os.environ.get(self.project_variable, "")

    def read_result(self, call: Event, text: str, response: Json, *, failed: bool) -> Event:
        return _result(call, text, failed)

    def context(self, event: Event, text: str) -> Json:
        return {"additionalContext": text}

    def refusal(self, event: Event, reason: str) -> Json:
        return {"permissionDecision": "deny", "permissionDecisionReason": reason}

    def notice(self, line: str) -> Json:
        """No field of a reply is shown to the person."""
        return {}

    def header_in(self, record: Json, log: Log) -> Header | None:
        data = mapping(record.get("data"))
        if record.get("type") != "session.start" or "copilotVersion" not in data:
            return None
        return Header(string(data.get("sessionId")), _folder_in(data))

    def read_transcript(self, log: Log, header: Header, detail: Detail) -> Iterator[Record]:
        return _Reader().read(log)

    def find_transcripts(self, project: Project) -> Iterator[tuple[Path, str]]:
        """All projects' sessions lie together."""
        sessions = sorted(self.home.glob(f"session-state/*/{_TRANSCRIPT}"))
        return ((path, "") for path in sessions if project.may_hold(path))


def _in_common_terms(tool: object, given: object) -> tuple[str, Json]:
    """A call's tool and arguments, under the names that other harnesses use."""
    if isinstance(given, str) and tool in ("Edit", "apply_patch"):
        return "apply_patch", {"patch": given}
    arguments = {_ARGUMENT_NAMES.get(name, name): value for name, value in mapping(given).items()}
    return string(tool), arguments


def _result(call: Event, text: str, failed: bool) -> Event:
    """A command that fails counts as a success, and only its last line tells."""
    if call.command and (ending := re.search(_EXIT_STATUS, text)):
        return call.with_result(text[: ending.start()], int(ending[1]), failed)
    return call.with_result(text, failed=failed)


def _folder_in(data: Json) -> str:
    return string(mapping(data.get("context", data)).get("cwd"))


class _Reader:
    """Reads the main agent's records. Its subagents write into the same file."""

    def __init__(self) -> None:
        self._folder = ""
        self._by_program = False
        self._prompts: list[Event] = []
        self._open_calls: dict[str, Event] = {}

    def read(self, log: Log) -> Iterator[Record]:
        for line, record in log.read():
            name, data = record.get("type"), mapping(record.get("data"))
            if record.get("agentId") or data.get("parentToolCallId"):
                continue
            if name in ("assistant.message", "session.resume", "session.compaction_complete"):
                yield from self._waiting_prompts()
            at = logs.utc(record.get("timestamp"))
            here = Event(
                "agent", folder=self._folder, id=string(record.get("id")), line=line, at=at
            )
            yield from self._record(name, data, here)
        yield from self._waiting_prompts()

    def _waiting_prompts(self) -> Iterator[Event]:
        """Only the system prompt tells whether anybody is typing, and it follows the prompt."""
        yield from (prompt._replace(by_program=self._by_program) for prompt in self._prompts)
        self._prompts = []

    def _record(self, name: object, data: Json, here: Event) -> Iterator[Record]:
        text, call_id = string(data.get("content")), string(data.get("toolCallId"))
        match name:
            case "session.start" | "session.resume" | "session.context_changed":
                self._folder = _folder_in(data) or self._folder
            case "system.message":
                self._by_program = "You are running in non-interactive mode" in text[:500]
                yield logs.Prefix(system=text)
            case "user.message":
                is_typed = data.get("source", "user") == "user"
                is_typed = is_typed and not data.get("isAutopilotContinuation")
                typed = (
                    prompts.persons_words(prompts.without_slash_command(text)) if is_typed else ""
                )
                if typed:
                    self._prompts.append(here._replace(kind="person", text=typed))
                added = (string(data.get("transformedContent")) or text).replace(typed, "", 1)
                yield logs.Shown(Block("context", added), here.line)
                yield logs.Shown(Block("user", typed), here.line, "typed")
            case "session.usage_record":
                usage = mapping(data.get("usage"))
                keys = ("inputTokens", "cacheReadTokens", "cacheWriteTokens")
                prompt, read, written = (count(usage.get(key)) for key in keys)
                yield logs.Requested(here.line, string(usage.get("model")), here.at, here.id)
                yield logs.Counted(ReportedUsage(prompt or 0, read, written or 0, long_lived=False))
            case "assistant.message" if text.strip():
                yield here._replace(text=text.strip())
                yield logs.Shown(Block("assistant", text), here.line)
            case "tool.execution_start":
                tool, arguments = _in_common_terms(data.get("toolName"), data.get("arguments"))
                here = here._replace(call_id=call_id)
                self._open_calls[call_id] = with_call(here, tool, arguments)
                yield self._open_calls[call_id]
                yield logs.Shown(Block("call", compact_json(arguments), tool, call_id), here.line)
            case "tool.execution_complete" if call := self._open_calls.pop(call_id, None):
                error = mapping(data.get("error"))
                text = first_text(mapping(data.get("result")) | error, "message", "content")
                # A call that was denied has another code.
                failed = error.get("code") == "failure"
                result = _result(call, re.sub(_TEXT_OF_HOOKS, "", text), failed)
                yield result._replace(line=here.line, at=here.at)
                yield logs.Shown(Block("result", text, call.tool, call_id), here.line)
            case "session.compaction_complete" if data.get("success"):
                summary = string(data.get("summaryContent"))
                yield here._replace(kind="compaction", text=summary)
                yield logs.Compacted(here.line, [Block("summary", summary)], frozenset({"typed"}))
