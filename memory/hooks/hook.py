"""`hook`: what Halflife does at each of a harness's events."""

from fnmatch import fnmatchcase
from pathlib import Path

from memory.conversations.recall_index import forget_deleted
from memory.conversations.sources import remember_worktrees
from memory.errors import HalflifeError
from memory.harnesses.event import Event
from memory.harnesses.harness import Harness
from memory.harnesses.tools import is_file_tool
from memory.harnesses.visible import visible
from memory.hooks.compaction import SUMMARY_REQUEST
from memory.hooks.context import MAX_BYTES, AgentContext
from memory.hooks.delivery import refusal_text
from memory.hooks.nudge import nudge
from memory.language.command_output import prints_a_file
from memory.notes.store import SPILL_FOLDER
from memory.support.files import SPILL_SUFFIX
from memory.support.json_records import Json
from memory.support.project import same_folder_in_main_checkout
from memory.support.text import clip
from memory.tokens import estimate_tokens
from memory.window.spill import spill_text
from memory.workspace import Workspace


def respond(workspace: Workspace, harness: Harness, event: Event, *, spill: bool) -> Json:
    """The reply to an event, which is empty if there is nothing to say."""
    workspace = workspace.for_agent(Path(event.folder or workspace.store.root), harness.name)
    return _Hook(workspace, harness, event).reply(spill or workspace.settings["hooks.spill"])


class _Hook:
    def __init__(self, workspace: Workspace, harness: Harness, event: Event) -> None:
        self._workspace = workspace
        self._harness = harness
        self._event = event
        self._context = AgentContext(workspace, harness, event)
        self._reads_talk = workspace.settings["conversations.enabled"]

    def reply(self, spill: bool) -> Json:
        match self._event.kind:
            case "start":
                self._remember_worktree()
                reply = self._tell(self._context.start())
            case "person" if "person" not in self._harness.no_context_at:
                reply = self._tell(self._context.prompt())
            case "result":
                reply = self._after_call(spill)
            case "call":
                return self._before_call()
            case "summarising" if self._reads_talk and not self._event.subagent:
                return self._harness.summary_request(SUMMARY_REQUEST)
            case "compaction":
                return self._compacted()
            case "end":
                return self._end()
            case _:
                return {}
        return reply | self._notice(self._context.take_notice())

    def _remember_worktree(self) -> None:
        """Its conversations then still count once it has been removed."""
        checkout = self._workspace.settings.repository(Path(self._event.folder))
        if self._reads_talk and same_folder_in_main_checkout(checkout):
            remember_worktrees(self._workspace.store, [checkout])

    def _tell(self, *texts: str) -> Json:
        text = _joined(*texts)
        return self._harness.context(self._event, text) if text else {}

    def _notice(self, line: str) -> Json:
        return self._harness.notice(line) if line else {}

    def _before_call(self) -> Json:
        if reason := self._why_refused():
            return self._harness.refusal(self._event, _joined(reason))
        self._context.announce()
        return self._tell(self._context.notes())

    def _why_refused(self) -> str:
        tool = self._event.tool
        for pattern, why in self._workspace.settings["hooks.block"].items():
            if fnmatchcase(tool.casefold(), pattern.strip().casefold()):
                reason = why.strip() or "no reason was given"
                self._context.record(tool, "refused", reason)
                return f"{tool} is on this project's block list: {reason}"
        refusals = self._context.engine.refusals(self._event)
        for rule, why in refusals:
            self._context.record(rule.id, "refused", f"{tool}: {why}")
        return refusal_text(refusals) if refusals else ""

    def _after_call(self, spill: bool) -> Json:
        receipt = self._spill() if spill else None
        if receipt:
            self._context.record(self._event.tool, "spilled", receipt)
        reminder = self._context.step()
        texts = self._context.notes(), reminder, self._nudge()
        if receipt:
            return self._harness.replacement(self._event, receipt, _joined(*texts))
        return self._tell(*texts)

    def _spill(self) -> str | None:
        """Put a large result in a file, and return the receipt that stands for it."""
        event, store = self._event, self._workspace.store
        text = self._harness.text_to_spill(event)
        limit = store.settings["hooks.spill_tokens"]
        # To save time on a huge result, only its start is measured: 64 characters for each token.
        if estimate_tokens(text[: limit * 64]) <= limit or _asks_for_file(event):
            return None
        try:
            folder, days = store.state_path(SPILL_FOLDER), store.settings["hooks.keep_days"]
            return spill_text(text, folder, status=event.status, limit=0, keep_days=days).receipt
        except (OSError, HalflifeError) as error:
            self._workspace.warn(f"A result could not be spilled, so the agent got it all: {error}")
            return None

    def _nudge(self) -> str:
        settings = self._workspace.settings
        is_wanted = settings["conversations.enabled"] and settings["conversations.nudge"]
        if not (is_wanted and self._event.command):
            return ""
        try:
            return nudge(self._workspace, self._event, self._context)
        except Exception as error:
            # The ledger already counts this call's notes as given, so they must reach the agent.
            self._workspace.warn(f"A failure could not be counted: {type(error).__name__}: {error}")
            return ""

    def _compacted(self) -> Json:
        line = self._context.compacted()
        if self._harness.hides_automatic_compaction_notice and self._event.cause != "manual":
            self._context.hold_notice(line)
        return self._notice(line)

    def _end(self) -> Json:
        self._context.end()
        try:
            forget_deleted(self._workspace.store, passive=True)
        except (OSError, HalflifeError) as error:
            self._workspace.warn(f"What is kept of deleted conversations stays: {error}")
        return {}


def _asks_for_file(call: Event) -> bool:
    """Whether the agent asked for this very text. A receipt would only make it ask again."""
    reads_spill = any(SPILL_SUFFIX in path for path in call.paths)
    return is_file_tool(call.tool) or reads_spill or prints_a_file(call.command)


def _joined(*texts: str) -> str:
    return clip("\n".join(map(visible, filter(None, texts))), MAX_BYTES, "(Cut to fit.)")
