"""What each event does."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from memory.api import Memory
from memory.errors import HalflifeError
from memory.hooks import replies, tool_results
from memory.hooks.agent_context import AgentContext
from memory.hooks.events import HookEvent
from memory.notes.globs import store_path
from memory.notes.store import Store

_CONTEXT_BEFORE_CALL = ("claude-code", "codex")
"""The other harnesses take context only after a call, so that is when its conditions fire."""


def respond(
    memory: Memory, event: HookEvent, *, spill: bool, warn: Callable[[str], None]
) -> dict[str, Any]:
    """The answer to an event, which is empty if there is nothing to say."""
    conversation = memory._conversation(event.conversation, event.agent)
    match event.kind:
        case "start":
            source = "a subagent's start" if event.name == "SubagentStart" else event.text("source")
            reply = replies.context(event, conversation.start(source[:40] or "startup"))
        case "prompt":
            reply = replies.context(event, conversation.prompt(event.text("prompt")))
        case "before":
            return _before(memory, event, conversation)
        case "after" | "failed":
            spill = spill or memory.settings["hooks.spill"]
            reply = _after(memory, event, conversation, spill, warn)
        case "compacted":
            return _compacted(event, conversation)
        case _:
            conversation.end()
            return {}
    return reply | replies.notice(event, conversation.take_notice())


def _compacted(event: HookEvent, conversation: AgentContext) -> dict[str, Any]:
    summary = event.text("compact_summary") if "compact_summary" in event.fields else None
    line = conversation.compacted(summary)
    if event.harness == "claude-code" and event.text("trigger") != "manual":
        conversation.hold_notice(line)  # this event's answer is sure to show only after /compact
    return replies.notice(event, line)


def _before(memory: Memory, event: HookEvent, conversation: AgentContext) -> dict[str, Any]:
    for pattern, why in memory.settings["hooks.block"].items():
        if fnmatchcase(event.tool.casefold(), pattern.strip().casefold()):
            reason = why.strip() or "no reason was given"
            conversation.record(event.tool, "refused", reason)
            return replies.refusal(event, f"{event.tool} is on this project's block list: {reason}")
    conversation.announce(event.call)
    if event.harness not in _CONTEXT_BEFORE_CALL:
        return {}
    return replies.context(event, conversation.conditions(event.command, _paths(memory, event)))


def _after(
    memory: Memory,
    event: HookEvent,
    conversation: AgentContext,
    spill: bool,
    warn: Callable[[str], None],
) -> dict[str, Any]:
    spilled = None
    if spill and replies.can_replace(event):
        try:
            folder = Store(memory.root).state_path("spill")
            spilled = tool_results.spill(event, folder, memory.settings["hooks.spill_tokens"])
        except (OSError, HalflifeError) as fault:
            warn(f"A result could not be spilled, so the agent got all of it: {fault}")
    if spilled:
        conversation.record(event.tool, "spilled", spilled[0])
    step, error = conversation.step(event.call), tool_results.error_of(event)
    if event.harness in _CONTEXT_BEFORE_CALL:
        fired = conversation.conditions(error=error)
    else:
        fired = conversation.conditions(event.command, _paths(memory, event), error)
    if spilled:
        return replies.replacement(event, *spilled, fired, step)
    return replies.context(event, fired, step)


def _paths(memory: Memory, event: HookEvent) -> list[str]:
    return [
        store_path(memory.root, path, Path(event.folder or memory.root)) for path in event.paths
    ]
