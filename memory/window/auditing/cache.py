"""Requests that read nothing from the prompt cache: why, and at what cost."""

import itertools
from collections.abc import Iterator

from memory.text import plural
from memory.transcripts.conversation import Conversation, Request
from memory.window.auditing.results import CacheMiss, Finding

SMALLEST_CACHED = 1024
"""No provider caches a shorter prefix."""

# The explanation and the fix for each cause that can be fixed.
_FIXABLE_CAUSES = {
    "model_changed": (
        "the model changed",
        "Keep one model for a conversation, and give other models their own subagent.",
    ),
    "tools_changed": ("the tool list changed", "Send the same tools in the same order."),
    "system_changed": ("the system prompt changed", "Keep the system prompt byte for byte."),
    "messages_changed": ("an earlier message changed", "Only ever append to the history."),
    "not_requested": ("no `cache_control` was set", "Set `cache_control` on each request."),
    "unknown": (
        "the capture shows no change in the prefix",
        "Compare two raw requests, and check the model's smallest cacheable prompt.",
    ),
}


def find_misses(conversation: Conversation, cache_price: float) -> Iterator[CacheMiss]:
    """Yield the requests that missed the cache.

    Where the capture has no usage figures, a miss is inferred from a rewritten history.
    """
    compacted = {summary.entered for summary in conversation.summaries}
    lifetime = 0
    for index, (previous, request) in enumerate(itertools.pairwise(conversation.requests), 1):
        lifetime = max(lifetime, previous.cache_seconds)
        if previous.usage is not None and previous.usage.long_lived:
            lifetime = max(lifetime, 3600)
        reusable = min(_size(previous), _size(request))
        change = request.changes[0] if request.changes else None
        if request.usage is None and change and change.part == "messages":
            reusable = min(reusable, change.tokens)
        elif request.usage is None or request.usage.cache_read != 0:
            continue
        if reusable < SMALLEST_CACHED and index not in compacted:
            continue
        cause = "compaction" if index in compacted else _cause(previous, request, lifetime)
        where = change.where if change else None
        if cause == "model_changed":
            where = f"model ({previous.model} to {request.model})"
        multiple = _cost_multiple(conversation, request, reusable, cache_price)
        expected = cause not in _FIXABLE_CAUSES
        yield CacheMiss(request.place, index + 1, cause, expected, where, reusable, multiple)


def _cause(previous: Request, request: Request, lifetime: int) -> str:
    """Why `request` missed a cache that lasts `lifetime` seconds, if not through a compaction."""
    sent, previous_sent = request.timestamp, previous.timestamp
    if sent and previous_sent and sent - previous_sent > lifetime:
        return "expiry"
    if previous.model and request.model and previous.model != request.model:
        return "model_changed"
    if request.changes:
        return f"{request.changes[0].part}_changed"
    if request.asks_for_cache or (request.usage and request.usage.cache_write):
        return "unknown"
    return "not_requested"


def _size(request: Request) -> int:
    return request.usage.prompt if request.usage else request.estimate


def _cost_multiple(
    conversation: Conversation, request: Request, reusable: int, cache_price: float
) -> float:
    """What the prompt cost, divided by its cost had `reusable` tokens come from the cache."""
    usage = request.usage
    size = max(1, _size(request))
    surcharge = 0.0
    if usage and conversation.format in ("anthropic", "claude-code"):
        # Anthropic charges 25% extra for writing to the cache, and 100% if that lasts an hour.
        surcharge = min(usage.cache_write, size) / size * (1.0 if usage.long_lived else 0.25)
    # If the miss was only inferred, the part of the prompt before the change was still cached.
    cached = 0 if usage else size - min(size, reusable + 1)
    paid = (size - cached) * (1 + surcharge) + cached * cache_price
    avoidable = reusable * (1 + surcharge - cache_price)
    return round(paid / (paid - avoidable), 1)


def findings(conversation: Conversation, misses: list[CacheMiss]) -> Iterator[Finding]:
    """One finding for each cause that can be fixed."""
    for cause, (reason, fix) in _FIXABLE_CAUSES.items():
        group = [miss for miss in misses if miss.cause == cause]
        if not group:
            continue
        first = group[0]
        measured = conversation.requests[first.request - 1].usage is not None
        message = f"{plural(len(group), 'request')} of {len(conversation.requests):,} "
        if measured:
            message += "read nothing from the cache"
        else:
            message += "cannot have hit the cache in full"
        message += f": {reason}. Request {first.request}"
        if first.differs_at:
            message += f" first differs at {first.differs_at}, and"
        message += f" cost {first.cost_multiple}× a cached one."
        saved = sum(miss.tokens for miss in group) // (len(conversation.requests) - 1)
        yield Finding("cache_miss", message, first.place, fix, saved)
