"""A hook's answer, made by filling in the JSON that the harness's record gives."""

import re
from collections.abc import Mapping
from typing import Any

from memory.harnesses import EVENT, RECEIPT_AND_TEXT, RESULT, TEXT
from memory.hooks.events import HookEvent
from memory.hooks.fitting import MAX_BYTES
from memory.support.text import clip

_ON_ESCAPES = "(Above, &lt; and &gt; stand for plain angle brackets. Write those in code.)"


def context(event: HookEvent, *texts: str) -> dict[str, Any]:
    """Text for the agent."""
    hooks = event.harness.hooks
    text = _joined(*texts)
    if not text:
        return {}
    if hooks.escapes_angle_brackets and ("<" in text or ">" in text):
        text += f"\n{_ON_ESCAPES}"
    return _filled(hooks.replies.context, {EVENT: event.name, TEXT: text})


def refusal(event: HookEvent, reason: str) -> dict[str, Any]:
    return _filled(event.harness.hooks.replies.refusal, {EVENT: event.name, TEXT: _joined(reason)})


def notice(event: HookEvent, line: str) -> dict[str, Any]:
    """A line for the user, which the agent does not see."""
    return _filled(event.harness.hooks.replies.notice, {TEXT: line}) if line else {}


def can_replace(event: HookEvent) -> bool:
    """Whether a receipt may stand for this result without harm to the agent's work."""
    hooks = event.harness.hooks
    if event.kind != "after" or not hooks.replies.replacement:
        return False
    if hooks.unspilled_tools and re.fullmatch(hooks.unspilled_tools, event.tool):
        return False
    return event.tool.startswith(hooks.replaceable_tools)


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
    return _filled(event.harness.hooks.replies.replacement or {}, values)


def _filled(template: Mapping[str, Any], values: Mapping[str, object]) -> dict[str, Any]:
    """`template` with its placeholders replaced, and without the keys that are then empty."""
    reply = {
        key: _filled(value, values) if isinstance(value, Mapping) else values.get(value, value)
        for key, value in template.items()
    }
    return {key: value for key, value in reply.items() if value != ""}


def _joined(*texts: str) -> str:
    return clip("\n".join(text for text in texts if text), MAX_BYTES, "(Cut to fit.)")
