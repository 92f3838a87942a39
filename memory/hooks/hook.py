"""`hook`: what Halflife does at each of a harness's events."""

from fnmatch import fnmatchcase
from typing import Any

from memory.conversations.recall_index import forget_deleted
from memory.errors import HalflifeError
from memory.hooks import replies, tool_results
from memory.hooks.agent_context import AgentContext
from memory.hooks.call_notes import CallNotes
from memory.hooks.events import HookEvent
from memory.hooks.nudge import nudge
from memory.hooks.refusals import refusal_text, refusals
from memory.language.command_output import shows_trouble
from memory.workspace import Workspace


def respond(workspace: Workspace, event: HookEvent, *, spill: bool) -> dict[str, Any]:
    """The answer to an event, which is empty if there is nothing to say."""
    workspace = workspace.for_agent(event.working_folder(workspace.store.root), event.harness.name)
    context = AgentContext(workspace, event)
    match event.kind:
        case "start":
            source = "a subagent's start" if event.name == "SubagentStart" else event.text("source")
            reply = replies.context(event, context.start(source[:40] or "startup"))
        case "prompt" if event.takes_context:
            reply = replies.context(event, context.prompt())
        case "before":
            return _before_call(workspace, event, context)
        case "after" | "failed":
            reply = _after_call(
                workspace, event, context, spill or workspace.settings["hooks.spill"]
            )
        case "compacted":
            return _compacted(event, context)
        case "end":
            context.end()
            _forget_deleted_conversations(workspace)
            return {}
        case _:
            return {}
    return reply | replies.notice(event, context.take_notice())


def _compacted(event: HookEvent, context: AgentContext) -> dict[str, Any]:
    summary = event.text("compact_summary") if "compact_summary" in event.fields else None
    line = context.compacted(summary)
    if event.harness.hooks.hides_automatic_compaction_notice and not event.is_manual:
        context.hold_notice(line)
    return replies.notice(event, line)


def _before_call(workspace: Workspace, event: HookEvent, context: AgentContext) -> dict[str, Any]:
    for pattern, why in workspace.settings["hooks.block"].items():
        if fnmatchcase(event.tool.casefold(), pattern.strip().casefold()):
            reason = why.strip() or "no reason was given"
            context.record(event.tool, "refused", reason)
            return replies.refusal(event, f"{event.tool} is on this project's block list: {reason}")
    notes = CallNotes(workspace)
    if refused := refusals(workspace, notes, event):
        for rule, why in refused:
            context.record(rule.id, "refused", f"{event.tool}: {why}")
        return replies.refusal(event, refusal_text(refused))
    context.announce(event.call)
    return replies.context(event, context.notes(notes))


def _after_call(
    workspace: Workspace, event: HookEvent, context: AgentContext, spill: bool
) -> dict[str, Any]:
    spilled = None
    if spill and replies.can_replace(event):
        try:
            spilled = tool_results.spill(event, workspace.store)
        except (OSError, HalflifeError) as failure:
            workspace.warn(f"A result could not be spilled, so the agent got all of it: {failure}")
    if spilled:
        context.record(event.tool, "spilled", spilled.receipt)
    reminder = context.step(event.call)
    texts = context.notes(), reminder, _nudge(workspace, event, context)
    if spilled:
        return replies.replacement(event, spilled.receipt, spilled.shaped, *texts)
    return replies.context(event, *texts)


def _nudge(workspace: Workspace, event: HookEvent, context: AgentContext) -> str:
    """The request for a lesson, if one is due. After most calls, nothing is imported for it."""
    settings = workspace.settings
    if not (
        event.command and settings["conversations.enabled"] and settings["conversations.nudge"]
    ):
        return ""
    try:
        if tool_results.has_failed(event) or shows_trouble(
            event.command, tool_results.output_of(event), tool_results.exit_status(event)
        ):
            return nudge(workspace, event, context)
    except Exception as error:
        # The ledger already counts this call's notes as given, so they must reach the agent.
        workspace.warn(f"A failure could not be counted: {type(error).__name__}: {error}")
    return ""


def _forget_deleted_conversations(workspace: Workspace) -> None:
    try:
        forget_deleted(workspace.store, passive=True)
    except (OSError, HalflifeError) as error:
        workspace.warn(f"What is kept of deleted conversations could not be dropped: {error}")
