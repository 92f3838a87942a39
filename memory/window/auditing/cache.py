"""Requests that missed the prompt cache: why, and at what cost."""

import itertools
import re
from collections.abc import Iterator

from memory.support.text import plural
from memory.window.auditing.conversation import Conversation, Request
from memory.window.auditing.results import CacheMiss, Finding

SMALLEST_CACHED = 1024
"""The shortest prefix that most models cache."""
_SMALLEST_BY_MODEL = {
    r"opus-4-[56]\b|haiku-4-5|gemini": 4096,
    r"opus-4-7\b|mythos-preview|haiku-3|3-(?:5-)?haiku": 2048,
    r"(?:opus|fable|mythos)-5\b": 512,
}
_SMALLEST_SHARE_LOST = 0.1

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
    """Yield the requests that missed the cache, wholly or for a good part of their prompt."""
    compacted = {summary.entered for summary in conversation.summaries}
    lifetime = 0
    for index, (previous, request) in enumerate(itertools.pairwise(conversation.requests), 1):
        lifetime = max(lifetime, _lifetime(previous))
        lost = _lost_tokens(previous, request)
        is_compacted = index in compacted or request.follows_clearing
        if not lost or (lost < _smallest_miss(previous, request) and index not in compacted):
            continue
        cause = "compaction" if is_compacted else _cause(previous, request, lifetime)
        where = request.changes[0].where if request.changes else None
        if cause == "model_changed":
            where = f"model ({previous.model} to {request.model})"
        multiple = _cost_multiple(conversation, request, lost, cache_price)
        expected = cause not in _FIXABLE_CAUSES
        yield CacheMiss(request.place, index + 1, cause, expected, where, lost, multiple)


def _lost_tokens(previous: Request, request: Request) -> int:
    """What a request could have read from the cache, and did not.

    Where the capture has no usage figures, that is inferred from a rewritten history.
    """
    reusable = min(_size(previous), _size(request))
    if request.usage is None:
        change = request.changes[0] if request.changes else None
        return min(reusable, change.tokens) if change and change.part == "messages" else 0
    if request.usage.cache_read is None:
        return 0
    if request.usage.cache_read == 0:
        return reusable
    # Something was read, so caching works. Only what is known to have been cached counts as lost.
    return max(0, min(reusable, _cached(previous)) - request.usage.cache_read)


def _cached(request: Request) -> int:
    return (request.usage.cache_read or 0) + request.usage.cache_write if request.usage else 0


def _smallest_miss(previous: Request, request: Request) -> float:
    """Fewer tokens than this are too few for the model to cache, or not worth a word."""
    if request.usage and request.usage.cache_read:
        return max(SMALLEST_CACHED, _SMALLEST_SHARE_LOST * _size(request))
    model = request.model.replace(".", "-")
    sizes = (size for pattern, size in _SMALLEST_BY_MODEL.items() if re.search(pattern, model))
    return next(sizes, SMALLEST_CACHED)


def _lifetime(request: Request) -> int:
    """For how many seconds the cache keeps a request's prompt."""
    if request.usage and request.usage.long_lived:
        return 3600
    version = re.search(r"gpt-([0-9]{1,2})(?:\.([0-9]{1,2}))?(?![0-9]|-turbo)", request.model)
    is_newer_gpt = version and (int(version[1]), int(version[2] or 0)) >= (5, 6)
    return request.cache_seconds or (1800 if is_newer_gpt else 300)


def _cause(previous: Request, request: Request, lifetime: int) -> str:
    """Why `request` missed a cache that lasts `lifetime` seconds, if not through a compaction."""
    sent, previous_sent = request.timestamp, previous.timestamp
    if sent and previous_sent and sent - previous_sent > lifetime:
        return "expiry"
    if previous.rewound and not request.rewound:
        return "rewind"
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
    # If the miss was only inferred, the part of the prompt before the change was still cached.
    cached = (usage.cache_read or 0) if usage else size - min(size, reusable + 1)
    surcharge = 0.0
    if usage and conversation.format in ("anthropic", "claude-code"):
        # Anthropic charges 25% extra for writing to the cache, and 100% if that lasts an hour.
        share_written = min(1, usage.cache_write / max(1, size - cached))
        surcharge = share_written * (1.0 if usage.long_lived else 0.25)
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
        usages = [conversation.requests[miss.request - 1].usage for miss in group]
        message = f"{plural(len(group), 'request')} of {len(conversation.requests):,} "
        if any(usage and usage.cache_read for usage in usages):
            message += f"lost {sum(miss.tokens for miss in group):,} cached tokens"
        elif usages[0]:
            message += "read nothing from the cache"
        else:
            message += "cannot have hit the cache in full"
        message += f": {reason}. Request {first.request}"
        if first.differs_at:
            message += f" first differs at {first.differs_at}, and"
        message += f" cost {first.cost_multiple}× a cached one."
        saved = sum(miss.tokens for miss in group) // (len(conversation.requests) - 1)
        yield Finding("cache_miss", message, first.place, fix, saved)
