"""What Halflife has to know of a harness. Each one is a subclass, in a module of its own.

The defaults are those of the hook protocol that Claude Code began, and that the others follow.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from memory.errors import HalflifeError
from memory.harnesses.event import Event, Kind
from memory.harnesses.logs import Detail, Header, Log, Project, Record
from memory.harnesses.prompts import typed_text
from memory.harnesses.tools import first_text, result_text, with_call
from memory.support.json_records import Json, mapping, parsed
from memory.support.text import one_line, well_formed

HOOK_TIMEOUT_SECONDS = 10
OUR_SERVER = "(?:memory|halflife)"
"""A pattern for the names that `setup` may give to Halflife's MCP server."""
PLAIN_TEXT = "stdout"
"""The only key of a reply that is printed as it is, and not as JSON."""

_EXIT_STATUS_LINE = r"(?m)^(?:Exit [Cc]ode:|Process exited with code) (-?\d{1,9})$"


class HookFile(NamedTuple):
    """The project's file that lists the hooks."""

    path: str
    handler_fields: Mapping[str, Any] = {"timeout": HOOK_TIMEOUT_SECONDS}
    groups_handlers: bool = True
    """Whether an event lists groups of handlers, or the handlers themselves."""
    header: Mapping[str, Any] = {}
    """Keys that the file needs beside its hooks."""
    windows_field: str | None = None
    """The field of a handler that holds its command for Windows."""
    shows_stderr: bool = False
    """Whether the user sees the standard error of a hook that succeeds."""
    only_where_started: bool = False
    """Whether the harness is known to miss the file when it starts in a subfolder."""
    off_switch: str | None = None
    """The key with which the file turns all hooks off."""


class ConfigTable(NamedTuple):
    """A table in one of the project's JSON or TOML files."""

    path: str
    keys: tuple[str, ...]


class Instructions(NamedTuple):
    """Where a harness reads the project's standing instructions."""

    files: tuple[str, ...]
    """In the order in which it looks for them."""
    new_file: str
    """The one to create if none is there."""
    new_file_head: str = ""
    setting: tuple[str, ...] = ()
    """The keys of a setting in the hook file that names other files."""
    fallback_file: str | None = None
    """A file that it reads only while none of `files` is there."""
    max_kibibytes: int | None = None
    reads_one_file: bool = False
    """Whether it is sure to read only the first of `files` at the root, and none in a subfolder."""
    follows_imports: bool = False
    """Whether it also reads a file that one of them names as `@path`."""


class Headless(NamedTuple):
    """How to put one question to a harness's model: with no hook, no tool and no transcript."""

    words: Sequence[str]
    """Its command line. The question comes on standard input."""
    key_variables: Sequence[str]
    """The variables whose key it would spend in place of the user's login."""
    has_login: bool


class Harness:
    name: str
    title: str

    home_variable = ""
    """The environment variable that moves its own folder."""

    @property
    def home(self) -> Path:
        """Its own folder, with the user's settings, login and transcripts."""
        usual = Path.home() / (self.own_folder or self.folders[0])
        return Path(os.environ.get(self.home_variable) or usual).expanduser()

    # Its files in a project

    hook_file: HookFile
    mcp_servers: ConfigTable
    mcp_server_fields: ClassVar[Json] = {}
    mcp_project_path: str | None = None
    """How a server's arguments name the project, if the server is not started there."""
    shell_variables: ConfigTable | None = None
    """Where variables are set for the agent's shell, if they can be."""
    instructions: Instructions
    rule_files: str
    """A pattern for the end of the path of each file from which it takes rules."""
    optional_rule_files: str | None = None
    """A pattern for the rule files that it loads only if they have `alwaysApply` or `globs`."""
    folders: tuple[str, ...]
    """The hidden folders in which it keeps rules and skills."""
    own_folder = ""
    """The folder that shows it to be in use, if that is not the first of `folders`."""
    skills_folder = ".agents/skills"
    subagent_file: str | None = None
    subagent_head = ""
    next_step: str
    """What the user has to do after `memory setup`."""
    caveat: str | None = None
    """What the user should know before relying on the set-up."""

    def memory_folder(self, checkout: Path) -> Path | None:
        """Where it keeps notes of its own on a project, given the main checkout."""
        return None

    # Its hooks

    events: ClassVar[dict[str, Kind]] = {
        "SessionStart": "start",
        "SubagentStart": "start",
        "UserPromptSubmit": "person",
        "PreToolUse": "call",
        "PostToolUse": "result",
    }
    """The events that `setup` subscribes to, by their names."""
    unsubscribed_events: ClassVar[Mapping[str, Kind]] = {}
    """Events that are answered if they come, but that are not safe to ask for."""
    manual_only_events: tuple[str, ...] = ()
    """Events that count only if the person asked for them."""
    takes_context_before_call = True
    """If it does not, a call's triggers fire after the call."""
    no_context_at: tuple[Kind, ...] = ()
    """The kinds of event at which text would not reach the agent, or would do harm."""
    hides_automatic_compaction_notice = False
    unspilled_tools = ""
    """A pattern for the tools whose results stay whole: skills, subagents and Halflife's own."""
    can_spill = False
    silence = ""
    """What a hook prints when it has nothing to say."""
    also_runs_hooks_of: str | None = None
    """The name of another harness whose hook file it may read."""
    project_variable: str | None = None
    """The environment variable in which it gives a hook the project's folder."""
    conversation_variable: str | None = None
    """The one in which it gives the agent's shell the conversation's id."""

    def signed(self, payload: Json) -> bool:
        """Whether only this harness sends such a payload, whatever `--harness` says."""
        return False

    def event_name(self, payload: Json) -> str:
        return first_text(payload, "hook_event_name")

    def kind_of(self, name: str) -> Kind | None:
        """The kind of the event with this name, if the harness has one."""
        return self.events.get(name) or self.unsubscribed_events.get(name)

    def read_payload(self, payload: Json, kind: Kind) -> Event:
        """A hook's payload as an event. A field that is absent or of the wrong type is empty."""
        name = first_text(payload, "hook_event_name")
        event = Event(
            kind,
            folder=first_text(payload, "cwd").replace("\0", "") or self.project_in(payload),
            conversation=one_line(first_text(payload, "conversation_id", "session_id"), 200),
            subagent=one_line(first_text(payload, "agent_id"), 200),
            transcript=first_text(payload, "transcript_path"),
            cause=first_text(payload, "source", "trigger")[:40],
            payload=payload,
        )
        if name in self.manual_only_events and event.cause != "manual":
            return event._replace(kind="other")
        if name == "SubagentStart":
            return event._replace(cause="a subagent's start")
        if kind == "person":
            return event._replace(text=typed_text(first_text(payload, "prompt")))
        if kind == "compaction":
            # The model's preparation comes along, though the agent does not get it.
            summary = first_text(payload, "compact_summary")
            return event._replace(text=re.sub(r"(?s)<analysis>.*?</analysis>", "", summary))
        if kind not in ("call", "result"):
            return event

        given = payload.get("tool_input")
        arguments = mapping(parsed(given)) or {"input": given}
        call = with_call(event, one_line(first_text(payload, "tool_name"), 200), arguments)
        if kind == "call":
            return call
        if name.endswith("Failure"):
            return call.with_result(first_text(payload, "error", "error_message"), failed=True)
        response = self.response_in(payload)
        fields = mapping(response)
        error = fields.get("error")
        text = well_formed(result_text([mapping(error).get("message", error), response]))
        return self.read_result(call, text, fields, failed=bool(error or fields.get("isError")))

    def project_in(self, payload: Mapping[str, Any]) -> str:
        """The folder that an editor has open, if its payloads say so."""
        return ""

    def response_in(self, payload: Mapping[str, Any]) -> Any:
        return payload.get("tool_response")

    def read_result(self, call: Event, text: str, response: Json, *, failed: bool) -> Event:
        """The result of a call, with its exit status wherever the harness states that."""
        status = response.get("exit_code", response.get("exitCode"))
        if type(status) is not int:
            stated = re.findall(_EXIT_STATUS_LINE, text[-300:]) if call.command else []
            status = int(stated[-1]) if stated else None
        return call.with_result(text, status, failed)

    # A hook's replies. None of them ever grants a permission.

    def context(self, event: Event, text: str) -> Json:
        """Give the agent some text."""
        return self._nested(event, additionalContext=text)

    def refusal(self, event: Event, reason: str) -> Json:
        return self._nested(event, permissionDecision="deny", permissionDecisionReason=reason)

    def notice(self, line: str) -> Json:
        """Show the person a line that the agent does not see."""
        return {"systemMessage": line}

    def summary_request(self, text: str) -> Json:
        """Add to the instructions from which a compaction's summary is written."""
        return {}

    def text_to_spill(self, event: Event) -> str:
        """All of a result's text, or "" if a receipt in its place would harm the agent's work."""
        may_spill = self.can_spill and not re.fullmatch(self.unspilled_tools, event.tool)
        return event.text if may_spill else ""

    def replacement(self, event: Event, receipt: str, text: str) -> Json:
        """Put a receipt in place of a result, and give the agent `text` with it."""
        return {}

    def _nested(self, event: Event, **fields: object) -> Json:
        given = {name: value for name, value in fields.items() if value != ""}
        return {"hookSpecificOutput": {"hookEventName": event.payload["hook_event_name"], **given}}

    # Asking its model

    def headless(self, schema: Path) -> Headless:
        """The call for an answer that follows the JSON Schema in a file. Most have no safe one."""
        advice = "Give a command line that reads the request and prints the answer."
        raise HalflifeError("usage", f"{self.title} cannot be asked safely. {advice}")

    @property
    def can_be_asked(self) -> bool:
        return type(self).headless is not Harness.headless

    def answer_in(self, output: str) -> str:
        """The answer, of all that such a call printed. A failure raises `ValueError`."""
        return output

    # Its transcripts

    has_readable_transcripts = True

    def header_in(self, record: Json, log: Log) -> Header | None:
        """The transcript's header, if only this harness's transcripts can have such a record."""
        return None

    def read_transcript(self, log: Log, header: Header, detail: Detail) -> Iterator[Record]:
        """What happened on the live branch, in order, and the requests of the others."""
        return iter(())

    def find_transcripts(self, project: Project) -> Iterator[tuple[Path, str]]:
        """The files that may be a project's, each with its folder if only its place tells that."""
        return iter(())
