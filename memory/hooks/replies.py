"""An answer, in the form that each harness reads. None of them ever grants a permission."""

from typing import Any

from memory.hooks.agent_context import MAX_BYTES, clip
from memory.hooks.events import HookEvent


def context(event: HookEvent, *texts: str) -> dict[str, Any]:
    text = _fitted(*texts)
    if event.harness == "cursor":
        go_on = {"continue": True} if event.kind == "prompt" else {}
        return go_on | {"additional_context": text} if text else {}
    return _specific(event, additionalContext=text) if text else {}


def refusal(event: HookEvent, reason: str) -> dict[str, Any]:
    reason = _fitted(reason)
    if event.harness == "cursor":
        return {"permission": "deny", "agent_message": reason, "user_message": reason}
    if event.harness == "gemini":
        return {"decision": "deny", "reason": reason}
    return _specific(event, permissionDecision="deny", permissionDecisionReason=reason)


def notice(event: HookEvent, line: str) -> dict[str, Any]:
    """A line for the user, which the agent does not see."""
    return {"user_message" if event.harness == "cursor" else "systemMessage": line} if line else {}


def can_replace(event: HookEvent) -> bool:
    return event.kind == "after" and (event.harness != "cursor" or event.tool.startswith("MCP:"))


def replacement(event: HookEvent, receipt: str, shaped: object, *texts: str) -> dict[str, Any]:
    if event.harness == "cursor":
        return context(event, *texts) | {"updated_mcp_tool_output": shaped}
    if event.harness == "claude-code":
        more = {"additionalContext": _fitted(*texts)} if any(texts) else {}
        return _specific(event, updatedToolOutput=shaped, **more)
    if event.harness == "gemini":  # the receipt quotes the output, so it keeps the output's frame
        receipt = f"<untrusted_context>\n{receipt}\n</untrusted_context>"
    # These two can only withhold a result, and they show the reason in its place.
    ran = f"The call ran, and its result is large. {receipt}"
    return {"decision": "block", "reason": _fitted(ran, *texts)}


def _specific(event: HookEvent, **fields: object) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": event.name, **fields}}


def _fitted(*texts: str) -> str:
    return clip("\n".join(filter(None, texts)), MAX_BYTES, "(Cut to fit.)")
