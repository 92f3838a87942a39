"""Gemini CLI."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from memory.harnesses.event import Event, Kind
from memory.harnesses.gemini import transcript
from memory.harnesses.harness import (
    HOOK_TIMEOUT_SECONDS,
    OUR_SERVER,
    ConfigTable,
    Harness,
    HookFile,
    Instructions,
)
from memory.harnesses.logs import Detail, Header, Log, Project, Record
from memory.support.json_records import Json, sequence, string

_ON_ESCAPES = "(Above, &lt; and &gt; stand for plain angle brackets. Write those in code.)"


class Gemini(Harness):
    name = "gemini"
    title = "Gemini CLI"
    home_variable = "GEMINI_CLI_HOME"

    hook_file = HookFile(
        ".gemini/settings.json",
        handler_fields={"timeout": HOOK_TIMEOUT_SECONDS * 1000, "name": "halflife"},
        shows_stderr=True,
    )
    mcp_servers = ConfigTable(".gemini/settings.json", ("mcpServers",))
    instructions = Instructions(
        ("GEMINI.md",), new_file="GEMINI.md", setting=("context", "fileName"), follows_imports=True
    )
    rule_files = r"GEMINI\.md"
    folders = (".gemini", ".agents")
    next_step = "Start Gemini CLI here, and trust the folder."

    events: ClassVar[dict[str, Kind]] = {
        "SessionStart": "start",
        "BeforeAgent": "person",
        "BeforeTool": "call",
        "AfterTool": "result",
        "PreCompress": "compaction",
    }
    # It sends this on every turn, whether or not it then compresses.
    manual_only_events = ("PreCompress",)
    takes_context_before_call = False
    # It drops a start's text after `/clear`. With `-p`, it puts that text before the prompt,
    # and then takes both for a hook's and drops them when the conversation is resumed.
    no_context_at = ("start",)
    unspilled_tools = (
        "activate_skill|(?:invoke|delegate_to)_agent|complete_task"
        f"|codebase_investigator|generalist|cli_help|mcp_+{OUR_SERVER}_.+"
    )
    can_spill = True
    project_variable = "GEMINI_PROJECT_DIR"

    @property
    def home(self) -> Path:
        """Its variable stands for the user's home, and not for its own folder."""
        return Path(os.environ.get(self.home_variable) or Path.home()).expanduser() / ".gemini"

    def read_result(self, call: Event, text: str, response: Json, *, failed: bool) -> Event:
        return transcript.result_of(call, text, failed)

    def context(self, event: Event, text: str) -> Json:
        """Gemini escapes the angle brackets in a hook's text."""
        has_brackets = "<" in text or ">" in text
        return super().context(event, f"{text}\n{_ON_ESCAPES}" if has_brackets else text)

    def refusal(self, event: Event, reason: str) -> Json:
        return {"decision": "deny", "reason": reason}

    def replacement(self, event: Event, receipt: str, text: str) -> Json:
        """A hook can only withhold a result. The agent then gets the reason in its place."""
        # The receipt quotes the output, so it gets the frame that marks output as untrusted.
        before, after = transcript.OUTPUT_FRAME
        reason = f"The call ran, and its result is large. {before}{receipt}{after}\n{text}"
        return {"decision": "block", "reason": reason.rstrip()}

    def header_in(self, record: Json, log: Log) -> Header | None:
        if not string(record.get("sessionId")) or not string(record.get("projectHash")):
            return None
        is_subagent = record.get("kind") == "subagent"
        folders = log.path.absolute().parents
        conversation = record["sessionId"]
        if is_subagent and folders[0].parent.name == "chats":
            conversation = folders[0].name
        # The file has only the hash of its project's path, which is written out above `chats`.
        candidates = [*map(_project_of, folders[1:3]), *sequence(record.get("directories"))]
        matching = [
            path for path in map(string, candidates) if _hash(path) == record["projectHash"]
        ]
        return Header(conversation, matching[0] if matching else "", is_subagent)

    def read_transcript(self, log: Log, header: Header, detail: Detail) -> Iterator[Record]:
        return transcript.read(log, header)

    def find_transcripts(self, project: Project) -> Iterator[tuple[Path, str]]:
        """Each folder of transcripts records its project's path, or is named by a hash of it."""
        # A hash cannot be undone, so of the folders inside only those on the way here are known.
        here = Path.cwd()
        by_hash = {_hash(str(path)): str(path) for path in (*project.roots, here, *here.parents)}
        for group in sorted(self.home.glob("tmp/*")):
            folder = _project_of(group) or by_hash.get(group.name, "")
            if project.holds(folder):
                yield from ((path, folder) for path in sorted(group.glob("chats/**/*.json*")))


def _project_of(folder: Path) -> str:
    """The project whose sessions are kept under `folder`, or empty if it does not say."""
    with contextlib.suppress(OSError):
        return os.fsdecode((folder / ".project_root").read_bytes()).strip()
    return ""


def _hash(project: str) -> str:
    return hashlib.sha256(project.encode(errors="replace")).hexdigest()
