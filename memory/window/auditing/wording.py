"""An audit's figures and events as text."""

from memory.support.text import plural
from memory.window.auditing.audit import Audit, Compaction

_LABELS = {
    "system": "system prompt",
    "tools": "tool definitions",
    "history": "history",
    "largest_result": "largest result",
    "since_goal": "since the goal",
    "last_request": "last request",
    "sent": "sent in all",
    "cache_read": "read from cache",
}


def headline(audit: Audit) -> str:
    text = f"{audit.format}, {plural(audit.usage.requests, 'request')}"
    if audit.conversations > 1:
        text += f" in {audit.conversations:,} conversations (the window is the largest one's)"
    return text


def figures(audit: Audit) -> list[list[str]]:
    """A row for each figure. If there is an earlier capture, its figures stand beside them."""
    if not audit.vs:
        return [[label, figure(audit, name)] for name, label in _LABELS.items()]
    rows = [["tokens", "now", "earlier", "change"]]
    for name, label in _LABELS.items():
        now, earlier = _value(audit, name), _value(audit.vs, name)
        change = f"{now / earlier - 1:+.0%}" if earlier and now is not None else ""
        rows.append([label, figure(audit, name), figure(audit.vs, name), change])
    return [*rows, ["findings", str(len(audit.findings)), str(len(audit.vs.findings)), ""]]


def figure(audit: Audit, name: str) -> str:
    """One figure as text, in which `~` marks an estimate."""
    value = _value(audit, name)
    if value is None:
        return "n/a"
    return f"~{value:,}" if value and name in audit.estimated else f"{value:,}"


def _value(audit: Audit, name: str) -> int | None:
    value: int | None = getattr(audit.tokens if hasattr(audit.tokens, name) else audit.usage, name)
    return value


def compaction(event: Compaction) -> str:
    trigger = f" ({event.trigger})" if event.trigger else ""
    text = f"Compaction{trigger} before request {event.request}: "
    text += f"{event.before:,} to {event.after:,} tokens. "
    if event.lost is None:
        return text + "Its summary is not in the capture."
    if not event.lost:
        return text + "Every instruction of the user still shows."
    return text + f"Missing from the summary: {plural(len(event.lost), 'instruction')} of the user."
