"""An audit's figures and events in words, for the terminal and the page alike."""

from collections import Counter

from memory.text import plural
from memory.window.auditing.results import Audit, Compaction

LABELS = {
    "system": "system prompt",
    "tools": "tool definitions",
    "history": "history",
    "largest_result": "largest result",
    "since_goal": "since the goal",
    "last_request": "last request",
    "sent": "sent in all",
    "cache_read": "read from cache",
}
LEGEND = "~ is an estimate; n/a is not in the capture."


def headline(audit: Audit) -> str:
    text = f"{audit.format}, {plural(audit.usage.requests, 'request')}"
    if audit.conversations > 1:
        text += f" in {audit.conversations:,} conversations (the window is the largest one's)"
    return text


def figures(audit: Audit) -> list[list[str]]:
    """A header and a row for each figure, with the earlier capture's beside it if there is one."""
    rows = [["tokens", "now", "earlier", "change"] if audit.vs else ["tokens", ""]]
    for name, label in LABELS.items():
        now, now_text = _figure(audit, name)
        row = [label, now_text]
        if audit.vs:
            earlier, earlier_text = _figure(audit.vs, name)
            change = f"{now / earlier - 1:+.0%}" if earlier and now is not None else ""
            row += [earlier_text, change]
        rows.append(row)
    if audit.vs:
        rows.append(["findings", str(len(audit.findings)), str(len(audit.vs.findings)), ""])
    return rows


def _figure(audit: Audit, name: str) -> tuple[int | None, str]:
    """The value of a figure, and its text, in which `~` marks an estimate."""
    group = audit.tokens if hasattr(audit.tokens, name) else audit.usage
    value: int | None = getattr(group, name)
    if value is None:
        return None, "n/a"
    if value and name in audit.estimated:
        return value, f"~{value:,}"
    return value, f"{value:,}"


def compaction(event: Compaction) -> str:
    trigger = f" ({event.trigger})" if event.trigger else ""
    text = f"Compaction{trigger} before request {event.request}: "
    text += f"{event.before:,} to {event.after:,} tokens. "
    if event.lost is None:
        return text + "Its summary is not in the capture."
    if not event.lost:
        return text + "Every instruction of the user still shows."
    return text + f"Missing from the summary: {plural(len(event.lost), 'instruction')} of the user."


def remarks(audit: Audit) -> list[str]:
    """What a reader should know besides the findings."""
    expected = Counter(miss.cause for miss in audit.cache_misses if miss.expected)
    sentences = [
        f"{plural(times, 'request')} missed the cache through {cause}, which is to be expected."
        for cause, times in expected.items()
    ]
    if audit.unchecked:
        sentences.append(f"The capture holds too little to check {', '.join(audit.unchecked)}.")
    return sentences
