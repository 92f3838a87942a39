"""Requests that read nothing from the prompt cache: why, and at what cost."""

import itertools
from collections.abc import Iterator

from memory.text import plural
from memory.transcripts.conversation import Conversation, Request
from memory.window.auditing.results import CacheMiss, Finding

SMALLEST_CACHED = 1024
"""No provider caches a shorter prefix."""

# Each cause that can be fixed: how it is told, and its fix.
_CAUSES = {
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


def misses(conversation: Conversation, cache_price: float) -> Iterator[CacheMiss]:
    """Reported misses; and where no usage was captured, those that a rewritten history forces."""
    compacted = {summary.entered for summary in conversation.summaries}
    lifetime = 0
    for number, (last, request) in enumerate(itertools.pairwise(conversation.requests), 1):
        long_lived = last.usage is not None and last.usage.long_lived
        lifetime = max(lifetime, last.cache_seconds, 3600 * long_lived)
        reusable = min(_size(last), _size(request))
        change = request.changes[0] if request.changes else None
        if request.usage is None and change and change.part == "messages":
            reusable = min(reusable, change.tokens)
        elif request.usage is None or request.usage.cache_read != 0:
            continue
        if reusable < SMALLEST_CACHED and number not in compacted:
            continue
        if number in compacted:
            cause = "compaction"
        elif last.at and request.at and request.at - last.at > lifetime:
            cause = "expiry"
        elif last.model and request.model and last.model != request.model:
            cause = "model_changed"
        elif change:
            cause = f"{change.part}_changed"
        else:
            cached = request.asks_for_cache or (request.usage and request.usage.cache_write)
            cause = "unknown" if cached else "not_requested"
        where = change.where if change else None
        if cause == "model_changed":
            where = f"model ({last.model} to {request.model})"
        multiple = _multiple(conversation, request, reusable, cache_price)
        expected = cause not in _CAUSES
        yield CacheMiss(request.place, number + 1, cause, expected, where, reusable, multiple)


def _size(request: Request) -> int:
    return request.usage.prompt if request.usage else request.estimate


def _multiple(conversation: Conversation, request: Request, reusable: int, price: float) -> float:
    """What the prompt cost, over what it would have cost with `reusable` tokens read."""
    usage, size = request.usage, max(1, _size(request))
    surcharge = 0.0
    if usage and conversation.format in ("anthropic", "claude-code"):
        surcharge = min(usage.cache_write, size) / size * (1.0 if usage.long_lived else 0.25)
    cached = 0 if usage else size - min(size, reusable + 1)  # the part before a predicted miss
    paid = (size - cached) * (1 + surcharge) + cached * price
    return round(paid / (paid - reusable * (1 + surcharge - price)), 1)


def findings(conversation: Conversation, found: list[CacheMiss]) -> Iterator[Finding]:
    """One finding for each cause that can be fixed."""
    for cause, (reason, fix) in _CAUSES.items():
        if not (group := [miss for miss in found if miss.cause == cause]):
            continue
        first = group[0]
        measured = conversation.requests[first.request - 1].usage is not None
        message = f"{plural(len(group), 'request')} of {len(conversation.requests):,} "
        message += (
            "read nothing from the cache" if measured else "cannot have hit the cache in full"
        )
        message += f": {reason}. Request {first.request}"
        if first.differs_at:
            message += f" first differs at {first.differs_at}, and"
        message += f" cost {first.cost_multiple}× a cached one."
        saved = sum(miss.tokens for miss in group) // (len(conversation.requests) - 1)
        yield Finding("cache_miss", message, first.place, fix, saved)
