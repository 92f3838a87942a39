"""All that Halflife knows of each harness. To support another one, add a record to `HARNESSES`.

No other module asks which harness it is dealing with. It asks the record what that harness does.
"""

import os
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from memory.errors import HalflifeError
from memory.support.text import suggestion_or_choices

HOOK_TIMEOUT_SECONDS = 10

# Placeholders in the replies below. A key whose placeholder has no value is left out.
EVENT = "<the event's name>"
TEXT = "<the text>"
RESULT = "<a spill's receipt, in the shape of the tool's own result>"
RECEIPT_AND_TEXT = "<a spill's receipt, and then the text>"

Json = Mapping[str, Any]
_NOTHING: Json = {}
_SYSTEM_MESSAGE: Json = {"systemMessage": TEXT}
_TIMEOUT_IN_SECONDS: Json = {"timeout": HOOK_TIMEOUT_SECONDS}


class Replies(NamedTuple):
    """The JSON with which a hook answers. None of it ever grants a permission."""

    context: Json
    """Gives the agent some text."""
    refusal: Json
    """Refuses a tool call."""
    replacement: Json | None
    """Puts a receipt in place of a large tool result, if that is safe."""
    notice: Json = _SYSTEM_MESSAGE
    """Shows the user a line that the agent does not see."""
    silence: str = ""
    """What is printed when there is nothing to say."""


class Hooks(NamedTuple):
    """What a harness sends to a hook, and what it does with the answer."""

    events: Mapping[str, str]
    """The events that `setup` subscribes to, each with the kind of moment that it is."""
    replies: Replies
    takes_context_before_call: bool
    """If it does not, a call's triggers fire after the call."""
    unsubscribed_events: Mapping[str, str] = _NOTHING
    """Events that are answered if they come, but that are not safe to ask for."""
    no_context_at: tuple[str, ...] = ()
    """The kinds of event at which text would not reach the agent, or would do harm."""
    escapes_angle_brackets: bool = False
    also_runs_hooks_of: str | None = None
    """The name of another harness whose hook file it may read."""
    signature_field: str | None = None
    """A field that only its events have. It wins over `--harness`."""
    manual_only_events: tuple[str, ...] = ()
    """Events that count only if their `trigger` is `manual`."""
    hides_automatic_compaction_notice: bool = False
    replaceable_tools: str = ""
    """How the names of the tools start whose results a hook may replace."""
    unspilled_tools: str | None = None
    """A pattern for the tools that load a skill, bring a subagent's report, or are Halflife's."""
    mcp_results_are_text: bool = False
    status_comes_first: bool = False
    """Whether a command's exit status is stated at the start of its output, or at the end."""
    unstated_status: int | None = None
    """The exit status of a command whose output states none."""
    killed_output: str | None = None
    """A pattern for the output of a command that was killed, and so has no status."""
    unfinished_output: str | None = None
    """A pattern for the output of a command that still runs."""
    output_frame: tuple[str, str] = ("", "")
    """What it puts before and after a tool's output."""
    output_labels: str | None = None
    """A pattern for the words that it adds to a command's output, inside that frame."""


class HookFile(NamedTuple):
    """The project's file that lists the hooks."""

    path: str
    handler_fields: Json = _TIMEOUT_IN_SECONDS
    groups_handlers: bool = True
    """Whether an event lists groups of handlers, or the handlers themselves."""
    header: Json = _NOTHING
    """Keys that the file needs beside its hooks."""
    windows_field: str | None = None
    """The field of a handler that holds its command for Windows."""
    shows_stderr: bool = False
    """Whether the user sees the standard error of a hook that succeeds."""
    only_where_started: bool = False
    """Whether the harness is known to miss the file when it starts in a subfolder."""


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


class TranscriptPlace(NamedTuple):
    """Where a harness keeps its transcripts."""

    home: str
    """Its own folder, in the user's home."""
    variable: str
    """The environment variable that moves that folder."""
    groups: str
    """A glob for the folders in which it groups them."""
    files: str
    """A glob for the transcripts in one group."""
    grouped_by: Literal["path", "project", "date"]
    """A group is named after the `path` where they ran, or it records or hashes its `project`."""
    under_variable: str = ""
    """Its folder's name, if the variable names the one above."""


class Harness(NamedTuple):
    name: str
    title: str
    hooks: Hooks
    hook_file: HookFile
    mcp_servers: ConfigTable
    instructions: Instructions
    skills_folder: str
    folders: tuple[str, ...]
    """The hidden folders in which it keeps rules and skills."""
    rule_files: str
    """A pattern for the end of the path of each file from which it takes rules."""
    next_step: str
    """What the user has to do after `memory setup`."""
    caveat: str | None = None
    """What the user should know before relying on the set-up."""
    optional_rule_files: str | None = None
    """A pattern for the rule files that it loads only if they have `alwaysApply` or `globs`."""
    mcp_server_fields: Json = _NOTHING
    mcp_project_path: str | None = None
    """How a server's arguments name the project, if the server is not started there."""
    shell_variables: ConfigTable | None = None
    """Where variables are set for the agent's shell, if they can be."""
    subagent_file: str | None = None
    project_variable: str | None = None
    """The environment variable in which it gives a hook the project's folder."""
    conversation_variable: str | None = None
    """The one in which it gives the agent's shell the conversation's id."""
    transcripts: TranscriptPlace | None = None
    """None if Halflife cannot read them."""


_CONTEXT = {"hookSpecificOutput": {"hookEventName": EVENT, "additionalContext": TEXT}}
_DENY_PERMISSION = {
    "hookSpecificOutput": {
        "hookEventName": EVENT,
        "permissionDecision": "deny",
        "permissionDecisionReason": TEXT,
    }
}
_OUR_SERVER = "(?:memory|halflife)"
_OUR_TOOLS = "(?:search|read|context|facts|check|recall|record|handoff|forget|dispute)"

CLAUDE_CODE = Harness(
    name="claude-code",
    title="Claude Code",
    hooks=Hooks(
        events={
            "SessionStart": "start",
            "SubagentStart": "start",
            "UserPromptSubmit": "prompt",
            "PreToolUse": "before",
            "PostToolUse": "after",
            "PostToolUseFailure": "failed",
            "PostCompact": "compacted",
            "SessionEnd": "end",
        },
        replies=Replies(
            context=_CONTEXT,
            refusal=_DENY_PERMISSION,
            replacement={
                "hookSpecificOutput": {
                    "hookEventName": EVENT,
                    "updatedToolOutput": RESULT,
                    "additionalContext": TEXT,
                }
            },
        ),
        takes_context_before_call=True,
        hides_automatic_compaction_notice=True,
        unspilled_tools=f"Skill|Agent|Task|TaskOutput|SendMessage|Workflow|mcp__{_OUR_SERVER}__.+",
    ),
    hook_file=HookFile(".claude/settings.json", only_where_started=True),
    mcp_servers=ConfigTable(".mcp.json", ("mcpServers",)),
    mcp_server_fields={"alwaysLoad": True},
    shell_variables=ConfigTable(".claude/settings.json", ("env",)),
    instructions=Instructions(
        ("CLAUDE.md", ".claude/CLAUDE.md"),
        new_file="CLAUDE.md",
        fallback_file="AGENTS.md",
        follows_imports=True,
    ),
    subagent_file=".claude/agents/memory-digest.md",
    skills_folder=".claude/skills",
    folders=(".claude",),
    rule_files=r"CLAUDE(?:\.local)?\.md|\.claude/rules/.+\.md",
    project_variable="CLAUDE_PROJECT_DIR",
    conversation_variable="CLAUDE_CODE_SESSION_ID",
    transcripts=TranscriptPlace(
        ".claude", "CLAUDE_CONFIG_DIR", "projects/*", "**/*.jsonl", grouped_by="path"
    ),
    next_step="Start Claude Code here, and approve the project's MCP server when it asks.",
)

CODEX = Harness(
    name="codex",
    title="Codex",
    hooks=Hooks(
        events={
            "SessionStart": "start",
            "SubagentStart": "start",
            "UserPromptSubmit": "prompt",
            "PreToolUse": "before",
            "PostToolUse": "after",
            "PostCompact": "compacted",
        },
        # Its models call tools from a script, in which a result that is withheld throws.
        replies=Replies(context=_CONTEXT, refusal=_DENY_PERMISSION, replacement=None),
        takes_context_before_call=True,
        status_comes_first=True,
    ),
    hook_file=HookFile(".codex/hooks.json", windows_field="commandWindows"),
    mcp_servers=ConfigTable(".codex/config.toml", ("mcp_servers",)),
    shell_variables=ConfigTable(".codex/config.toml", ("shell_environment_policy", "set")),
    instructions=Instructions(
        ("AGENTS.override.md", "AGENTS.md"),
        new_file="AGENTS.md",
        max_kibibytes=32,
        reads_one_file=True,
    ),
    skills_folder=".agents/skills",
    folders=(".codex", ".agents"),
    rule_files=r"AGENTS(?:\.override)?\.md",
    conversation_variable="CODEX_THREAD_ID",
    transcripts=TranscriptPlace(
        ".codex", "CODEX_HOME", "*sessions", "**/rollout-*.jsonl*", grouped_by="date"
    ),
    next_step="Start Codex here, trust the project, and approve the new hooks with /hooks.",
)

CURSOR = Harness(
    name="cursor",
    title="Cursor",
    hooks=Hooks(
        events={
            "sessionStart": "start",
            "postToolUse": "after",
            "postToolUseFailure": "failed",
            "preCompact": "compacted",
        },
        # By some accounts, any answer but `allow` to `preToolUse` blocks the call.
        unsubscribed_events={"preToolUse": "before"},
        no_context_at=("prompt",),
        replies=Replies(
            context={"additional_context": TEXT},
            refusal={"permission": "deny", "agent_message": TEXT, "user_message": TEXT},
            replacement={"additional_context": TEXT, "updated_mcp_tool_output": RESULT},
            notice={"user_message": TEXT},
            silence="{}\n",
        ),
        takes_context_before_call=False,
        also_runs_hooks_of=CLAUDE_CODE.name,
        signature_field="cursor_version",
        replaceable_tools="MCP:",
        unspilled_tools=f"MCP:(?:.*{_OUR_SERVER}[:_-]+)?{_OUR_TOOLS}",
    ),
    hook_file=HookFile(".cursor/hooks.json", groups_handlers=False, header={"version": 1}),
    mcp_servers=ConfigTable(".cursor/mcp.json", ("mcpServers",)),
    mcp_project_path="${workspaceFolder}",
    instructions=Instructions(
        (".cursor/rules/halflife.mdc",),
        new_file=".cursor/rules/halflife.mdc",
        new_file_head="---\ndescription: When to use the team's memory\nalwaysApply: true\n---\n",
    ),
    skills_folder=".agents/skills",
    folders=(".cursor", ".agents"),
    rule_files=r"AGENTS\.md|\.cursorrules|[^/]+\.(?i:mdc)|\.cursor/rules/.+\.md",
    optional_rule_files=r"\.(?i:mdc)$|\.cursor/rules/",
    project_variable="CURSOR_PROJECT_DIR",
    caveat="Halflife is untried in Cursor. There, prompts bring no notes and nothing is refused.",
    next_step="Open a new chat in Cursor, and enable the MCP server in its settings.",
)

GEMINI = Harness(
    name="gemini",
    title="Gemini CLI",
    hooks=Hooks(
        events={
            "SessionStart": "start",
            "BeforeAgent": "prompt",
            "BeforeTool": "before",
            "AfterTool": "after",
            "PreCompress": "compacted",
        },
        replies=Replies(
            context=_CONTEXT,
            refusal={"decision": "deny", "reason": TEXT},
            # It can only withhold a result, and shows the reason in its place.
            replacement={"decision": "block", "reason": RECEIPT_AND_TEXT},
        ),
        takes_context_before_call=False,
        # It drops a start's text after `/clear`. With `-p`, it puts that text before the prompt,
        # and then takes both for a hook's and drops them when the conversation is resumed.
        no_context_at=("start",),
        escapes_angle_brackets=True,
        # It sends this on every turn, whether or not it then compresses.
        manual_only_events=("PreCompress",),
        unspilled_tools=(
            "activate_skill|(?:invoke|delegate_to)_agent|complete_task"
            f"|codebase_investigator|generalist|cli_help|mcp_+{_OUR_SERVER}_.+"
        ),
        mcp_results_are_text=True,
        unstated_status=0,
        killed_output=(
            r"\ACommand was (?:automatically )?cancelled"
            r"|\nSignal: (?!0\b)\w+(?:\nBackground PIDs: .*)?\Z"
        ),
        unfinished_output=r"\ACommand (?:moved to|is running in) (?:the )?background",
        output_frame=("<untrusted_context>\n", "\n</untrusted_context>"),
        output_labels=r"\AOutput: |\nProcess Group PGID: \d+\Z",
    ),
    hook_file=HookFile(
        ".gemini/settings.json",
        handler_fields={"timeout": HOOK_TIMEOUT_SECONDS * 1000, "name": "halflife"},
        shows_stderr=True,
    ),
    mcp_servers=ConfigTable(".gemini/settings.json", ("mcpServers",)),
    instructions=Instructions(
        ("GEMINI.md",), new_file="GEMINI.md", setting=("context", "fileName"), follows_imports=True
    ),
    skills_folder=".agents/skills",
    folders=(".gemini", ".agents"),
    rule_files=r"GEMINI\.md",
    project_variable="GEMINI_PROJECT_DIR",
    transcripts=TranscriptPlace(
        ".gemini",
        "GEMINI_CLI_HOME",
        "tmp/*",
        "chats/**/*.json*",
        grouped_by="project",
        under_variable=".gemini",
    ),
    next_step="Start Gemini CLI here, and trust the folder.",
)

HARNESSES = {harness.name: harness for harness in (CLAUDE_CODE, CODEX, CURSOR, GEMINI)}
"""An event that does not say who sent it is taken for the first of these that has its name."""


def harness_named(name: str) -> Harness:
    if name not in HARNESSES:
        hint = suggestion_or_choices(name, HARNESSES)
        raise HalflifeError("usage", f"There is no harness `{name}`.{hint}")
    return HARNESSES[name]


def conversations_in_environment() -> Iterator[str]:
    """The ids that the environment gives for the calling conversation, the user's own first."""
    variables = filter(None, (harness.conversation_variable for harness in HARNESSES.values()))
    return filter(None, map(os.environ.get, ("MEMORY_CONVERSATION", *variables)))


PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$"
"""A line of an `apply_patch` call that names a file, such as `*** Update File: app.py`."""
