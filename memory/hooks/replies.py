"""A hook's answer, made by filling in the JSON that the harness's record gives."""

from collections.abc import Mapping
from typing import Any

from memory.harnesses import EVENT, RECEIPT_AND_TEXT, RESULT, TEXT
from memory.hooks.agent_context import MAX_BYTES
from memory.hooks.events import HookEvent
from memory.text import clip


def context(event: HookEvent, *texts: str) -> dict[str, Any]:
    """Text for the agent."""
    replies = event.harness.hooks.replies
    text = _joined(*texts)
    if not text:
        return {}
    extra = replies.added_to_prompt_context if event.kind == "prompt" else {}
    return {**extra, **_filled(replies.context, {EVENT: event.name, TEXT: text})}


def refusal(event: HookEvent, reason: str) -> dict[str, Any]:
    return _filled(event.harness.hooks.replies.refusal, {EVENT: event.name, TEXT: _joined(reason)})


def notice(event: HookEvent, line: str) -> dict[str, Any]:
    """A line for the user, which the agent does not see."""
    return _filled(event.harness.hooks.replies.notice, {TEXT: line}) if line else {}


def can_replace(event: HookEvent) -> bool:
    return event.kind == "after" and event.tool.startswith(event.harness.hooks.replaceable_tools)


def replacement(event: HookEvent, receipt: str, shaped: object, *texts: str) -> dict[str, Any]:
    """A receipt in place of a tool's result. `shaped` is the receipt in that result's shape."""
    # The receipt quotes the output, so it gets the frame that marks output as untrusted.
    before, after = event.harness.hooks.output_frame
    announcement = f"The call ran, and its result is large. {before}{receipt}{after}"
    values = {
        EVENT: event.name,
        TEXT: _joined(*texts),
        RESULT: shaped,
        RECEIPT_AND_TEXT: _joined(announcement, *texts),
    }
    return _filled(event.harness.hooks.replies.replacement, values)


def _filled(template: Mapping[str, Any], values: Mapping[str, object]) -> dict[str, Any]:
    """`template` with its placeholders replaced, and without the keys that are then empty."""
    reply = {
        key: _filled(value, values) if isinstance(value, Mapping) else values.get(value, value)
        for key, value in template.items()
    }
    return {key: value for key, value in reply.items() if value != ""}


def _joined(*texts: str) -> str:
    return clip("\n".join(text for text in texts if text), MAX_BYTES, "(Cut to fit.)")
