"""An audit's figures and events in words, for the terminal and the page alike."""

from collections import Counter

from memory.support.text import plural
from memory.window.auditing.results import Audit, CacheMiss, Compaction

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
PARTS = {
    "system": "the system prompt",
    "tools": "tool definitions",
    "other": "what the capture leaves out",
    "history": "results, calls and messages",
    "results": "tool results",
    "calls": "tool calls",
    "messages": "messages and reasoning",
}
_TITLES = {
    "fat_result": "A large result stays in the window",
    "tool_search": "Too many tools are loaded at once",
    "dynamic_system": "The system prompt keeps changing",
    "tools_changed": "The list of tools changes",
    "cache_miss": "The cache is missed",
    "goal_drift": "The goal was last stated long ago",
    "bulk_reading": "Many files are read into one window",
}
_CAUSES = {
    "compaction": "The history was shortened",
    "expiry": "The cache expired during a pause",
    "rewind": "The conversation was rewound",
    "model_changed": "The model changed",
    "tools_changed": "The list of tools changed",
    "system_changed": "The system prompt changed",
    "messages_changed": "An earlier message changed",
    "not_requested": "No caching was asked for",
    "unknown": "The capture does not show why",
}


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


def title(kind: str) -> str:
    return _TITLES[kind]


def last_request_parts(audit: Audit) -> dict[str, int]:
    """The tokens of each of the `PARTS` that the last request has."""
    if not audit.turns:
        return {}
    turn = audit.turns[-1]
    sizes = {"system": turn.system, "tools": turn.tools, "other": turn.other}
    sizes |= audit.history_parts or {"history": turn.history}
    return {part: size for part, size in sizes.items() if size}


def window(audit: Audit) -> str:
    parts = last_request_parts(audit)
    text = f"It held {_figure(audit, 'last_request')[1]} tokens."
    if not parts:
        return text
    largest = max(parts, key=parts.__getitem__)
    share = parts[largest] / sum(parts.values())
    return f"{text} The largest share, {share:.0%}, went to {PARTS[largest]}."


def window_remarks(audit: Audit) -> list[str]:
    sentences = []
    absent = [PARTS[part] for part in ("system", "tools") if getattr(audit.tokens, part) is None]
    if absent:
        sentences.append(f"The capture leaves out {' and '.join(absent)}.")
    if audit.tokens.largest_result:
        size = _figure(audit, "largest_result")[1]
        sentences.append(f"The largest result still in the window has {size} tokens.")
    if audit.tokens.since_goal:
        sentences.append(f"The goal was last stated {_figure(audit, 'since_goal')[1]} tokens ago.")
    return [*sentences, "~ marks an estimate."]


def totals(audit: Audit) -> str:
    usage = audit.usage
    text = f"{plural(usage.requests, 'request')} sent {_figure(audit, 'sent')[1]} tokens."
    if usage.cache_read is None:
        return f"{text} The capture does not say how many came from the cache."
    share = usage.cache_read / max(1, usage.sent)
    return f"{text} Of those, {usage.cache_read:,} ({share:.0%}) came from the cache."


def cache(audit: Audit) -> str:
    misses = audit.cache_misses
    if not misses:
        if "cache_miss" in audit.unchecked:
            return "The capture holds too little to tell."
        return "Nowhere: no request lost much of what was cached before it."
    lost = sum(miss.tokens for miss in misses)
    return f"{plural(len(misses), 'request')} paid again for {lost:,} tokens that were sent before."


def cause(miss: CacheMiss) -> str:
    if miss.expected:
        return f"{_CAUSES[miss.cause]}, so a miss is to be expected."
    where = f", first at {miss.differs_at}" if miss.differs_at else ""
    return f"{_CAUSES[miss.cause]}{where}."


def unchecked(audit: Audit) -> str:
    questions = "; ".join(f"whether {title(kind).lower()}" for kind in audit.unchecked)
    return f"The capture holds too little to check {questions}." if questions else ""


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
