"""The audit's checks: on what a window holds, and on the requests that missed the prompt cache."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from memory.harnesses.api_shapes import FROM_MODEL
from memory.support.text import first_few, one_line, plural
from memory.tokens import estimate_tokens
from memory.window.auditing.conversation import Conversation, Item, PrefixChange, Request
from memory.window.digesting import PAGE_TOKENS
from memory.window.spill import MAX_RESULT_TOKENS
from memory.window.tools import needs_search

KINDS = {
    "fat_result": "A large result stays in the window",
    "tool_search": "Too many tools are loaded at once",
    "dynamic_system": "The system prompt keeps changing",
    "tools_changed": "The list of tools changes",
    "cache_miss": "The cache is missed",
    "goal_drift": "The goal was last stated long ago",
    "bulk_reading": "Many files are read into one window",
}
"""Each kind of finding with its title. Cheap fixes come first, and causes before symptoms."""

_CORE_TOOLS = 5
"""The audit suggests keeping this many of the most called tools loaded."""
_DRIFT_STEPS = 5
_BULK_FILES = 10
_RECEIPT_TOKENS = 80
_SEARCH_TOOL_TOKENS = 100
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_CLOCK = r"\d\d?:\d\d"
_COUNTED = r"(?:step|turn|iteration|attempt|request|message|round|call)"
# A value that changes between requests. The group that matches names its kind: an id (a UUID, a
# hash or a labelled id), a date, a time (of day, or since 1970) or a counter ("step 3 of 10").
# It must not be the end of a word or a path, or follow "version".
_DYNAMIC_VALUE = (
    r"(?i)(?<![\w/.-])(?<!version )(?<!version: )(?:"
    r"(?P<id>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=[a-f]{0,30}\d)[0-9a-f]{16,64}\b"
    r"|(?:session|request|user|trace|conversation|run|thread)[ _-]?id\W{1,4}[\w-]{0,40}\d[\w-]*"
    r"|(?:session|trace|conversation|thread) ?[:=#] ?(?=[\w-]{0,40}\d)[\w-]{4,}"
    r"|(?:req|sess|msg|run)_(?=[a-z]{0,30}\d)[a-z0-9]{6,})"
    rf"|(?P<date>\d{{4}}[-/]\d\d[-/]\d\d(?:[T ]{_CLOCK}(?::\d\d)?)?|\d\d?[./]\d\d?[./]20\d\d\b"
    rf"|{_MONTH} \d\d?(?:st|nd|rd|th)?,? 20\d\d\b|\d\d?\.? {_MONTH},? 20\d\d\b"
    rf"|(?:today is|today:|date is|date:) (?:{_WEEKDAY}|{_MONTH} \d\d?|\d\d? {_MONTH})\b(?!,? \d))"
    rf"|(?P<time>{_CLOCK}:\d\d\b|{_CLOCK} ?(?:UTC|GMT|Z)\b|1[6-9]\d{{8}}(?:\d{{3}})?\b"
    rf"|(?:time|now|it is|it's|as of|generated|updated)(?: is| now| at)?:? {_CLOCK})"
    rf"|(?P<counter>{_COUNTED}s?(?:[ _](?:count|number|so far|left|used|remaining))? ?[:=#] ?\d+\b"
    rf"|{_COUNTED} \d+ ?(?:of|/) ?\d+|(?:this is|current|you are on) {_COUNTED} \d+"
    r"|(?:turn|iteration) \d+\.?$"
    r"|(?:tokens?|budget) (?:used|left|remaining): ?\d+|remaining \w+: ?\d+))"
)

_SMALLEST_CACHED = 1024
"""The shortest prefix that most models cache."""
_SMALLEST_BY_MODEL = {
    r"opus-4-[56]\b|haiku-4-5|gemini": 4096,
    r"opus-4-7\b|mythos-preview|haiku-3|3-(?:5-)?haiku": 2048,
    r"(?:opus|fable|mythos)-5\b": 512,
}
_SMALLEST_SHARE_LOST = 0.1

# The explanation and the fix for each cause of a miss. A miss that has no fix is to be expected.
CAUSES = {
    "compaction": ("the history was shortened", ""),
    "expiry": ("the cache expired during a pause", ""),
    "rewind": ("the conversation was rewound", ""),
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


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    place: str
    fix: str
    tokens_saved: int
    detail: str | None = None


@dataclass(frozen=True)
class CacheMiss:
    """A request that missed the prompt cache.

    An `expected` miss comes from compaction, a rewind or expiry, and is not reported as a finding.
    `tokens` is what could have been read from the cache, and was not.
    """

    place: str
    request: int
    cause: str
    expected: bool
    differs_at: str | None
    tokens: int
    cost_multiple: float


def findings(conversation: Conversation, misses: list[CacheMiss]) -> Iterator[Finding]:
    yield from _fat_results(conversation)
    yield from _tool_search(conversation)
    yield from _dynamic_system(conversation)
    yield from _tools_changed(conversation)
    yield from _cache_findings(conversation, misses)
    yield from _goal_drift(conversation)
    yield from _bulk_reading(conversation)


def _fat_results(conversation: Conversation) -> Iterator[Finding]:
    for item in conversation.results:
        if item.tokens > MAX_RESULT_TOKENS:
            end = len(conversation.requests) if item.left is None else item.left
            turns = max(end - item.entered, _steps_after(conversation, item))
            message = (
                f"A result of {item.tool or 'a tool'} holds ~{item.tokens:,} tokens, and has cost "
                f"~{item.tokens * turns:,} over {plural(turns, 'turn')}"
            )
            message += "." if item.left is None else f", until it left at request {item.left + 1}."
            fix, kept = _fix_for_result(conversation, item)
            yield Finding("fat_result", message, item.place, fix, item.tokens - kept)


def _fix_for_result(conversation: Conversation, item: Item) -> tuple[str, int]:
    """How to shorten a large result, and the tokens left then. Hooks do not spill every result."""
    if item.is_large_file or item.files:
        return "Read only the lines that are needed, or ask `memory digest` for them.", PAGE_TOKENS
    if item.tool and re.fullmatch(conversation.unspilled_tools, item.tool):
        return "The agent needs this result whole, so make it shorter at its source.", PAGE_TOKENS
    return "Save it to a file and send the path with a receipt (`memory spill`).", _RECEIPT_TOKENS


def _steps_after(conversation: Conversation, item: Item) -> int:
    """How many requests held a result that was in the window for the whole capture, or else 0.

    Some of them were sent before the capture began, so they are counted from the model's replies.
    """
    if item.entered or item.left is not None:
        return 0
    later = conversation.window[conversation.window.index(item) + 1 :]
    runs = itertools.groupby(one.kind in FROM_MODEL for one in later)
    return 1 + sum(is_reply for is_reply, _ in runs)


def _tool_search(conversation: Conversation) -> Iterator[Finding]:
    tools = [(name, estimate_tokens(text)) for name, text in conversation.tools or []]
    sizes = dict(tools)
    total = conversation.tools_tokens or 0
    if not conversation.requests or not needs_search([tokens for _, tokens in tools]):
        return
    called = [name for name, _ in conversation.calls.most_common() if name in sizes]
    core = called[:_CORE_TOOLS]
    message = f"{plural(len(tools), 'tool')} take ~{total:,} tokens in every request; "
    message += f"{len(called)} of them got called"
    message += f", most often {', '.join(core)}." if core else "."
    keep = f"Keep {', '.join(core)} loaded" if core else "Keep the few that most tasks need"
    fix = f"{keep}, and defer the rest behind a search tool (`memory.window.ToolSearch`)."
    saved = max(0, total - sum(sizes[name] for name in core) - _SEARCH_TOOL_TOKENS)
    yield Finding("tool_search", message, f"{conversation.requests[-1].place} tools", fix, saved)


def _dynamic_system(conversation: Conversation) -> Iterator[Finding]:
    requests = conversation.requests
    values = _dynamic_values(conversation.system or "")
    examples = first_few([description for _, description in values], 5)
    holds = f"The system prompt holds values that change: {examples}."
    fix = "Freeze the system prompt, and append changing values to the history."
    if changes := _changes(conversation, "system"):
        when, place, saved = _sum_up(conversation, changes)
        message = f"The system prompt {when}." + (f" {holds}" if values else "")
        yield Finding("dynamic_system", message, place, fix, saved, changes[0].detail)
    elif values and requests:
        place = f"{requests[-1].place} system prompt, line {values[0][0]}"
        # If the prompt stayed the same over several requests, only the next conversation misses
        # the cache. With one request, the history is assumed to miss it too.
        saved = conversation.system_tokens or 0
        if len(requests) == 1:
            saved += conversation.history_tokens
        yield Finding("dynamic_system", holds, place, fix, saved)


def _dynamic_values(system: str) -> list[tuple[int, str]]:
    """The line number and a description of each value in a system prompt that is likely to change.

    A line about the model's knowledge cut-off is skipped, because that date is fixed.
    """
    return [
        (line_number, f"{match.lastgroup} `{one_line(match[0], 60)}`")
        for line_number, line in enumerate(system.split("\n"), 1)
        if line and not re.search("(?i)cut-?off", line[:200])
        for match in re.finditer(_DYNAMIC_VALUE, line)
    ]


def _tools_changed(conversation: Conversation) -> Iterator[Finding]:
    if changes := _changes(conversation, "tools"):
        when, place, saved = _sum_up(conversation, changes)
        message = f"The tool list {when}: {one_line(changes[0].detail, 200)}."
        fix = "Send one list in one order. Leave a blocked tool in it, and refuse its calls."
        later = [f"request {change.request + 1}: {change.detail}" for change in changes[1:10]]
        yield Finding("tools_changed", message, place, fix, saved, "\n".join(later) or None)


def _sum_up(conversation: Conversation, changes: list[PrefixChange]) -> tuple[str, str, int]:
    """How often a part of the prefix changed, where it first did, and the tokens lost a turn."""
    first = changes[0]
    when = f"changed {plural(len(changes), 'time')}, first in request {first.request + 1}"
    lost = sum(change.tokens for change in changes) // max(1, len(conversation.requests) - 1)
    return when, f"{conversation.requests[first.request].place} {first.where}", lost


def _changes(conversation: Conversation, part: str) -> list[PrefixChange]:
    return [one for request in conversation.requests for one in request.changes if one.part == part]


def _goal_drift(conversation: Conversation) -> Iterator[Finding]:
    since = conversation.since_goal()
    if since and since.steps > _DRIFT_STEPS:
        statement, tokens, steps = since
        message = f"The goal was last stated {steps:,} steps and ~{tokens:,} tokens before the end."
        fix = "Append one line that restates the goal every few steps."
        yield Finding("goal_drift", message, statement.place, fix, 0)


def _bulk_reading(conversation: Conversation) -> Iterator[Finding]:
    """Report many files that were in the window together and were only read.

    A file that the agent went on to edit had to be in its window, and does not count.
    """
    # Results that left the window at the same request were in it together.
    reads_by_window: dict[int | None, list[Item]] = defaultdict(list)
    for item in conversation.results:
        if set(item.files) - conversation.edited and not conversation.subagent:
            reads_by_window[item.left].append(item)
    for reads in reads_by_window.values():
        files = {file for item in reads for file in item.files}
        tokens = sum(item.tokens for item in reads)
        if len(files) >= _BULK_FILES and tokens > PAGE_TOKENS:
            yield Finding(
                "bulk_reading",
                f"{len(files):,} files were read into the window and not edited: "
                f"~{tokens:,} tokens.",
                reads[0].place,
                "Have a subagent or `memory digest` read them and return one page.",
                tokens - PAGE_TOKENS,
            )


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
        multiple = _cost_multiple(request, lost, cache_price)
        _, fix = CAUSES[cause]
        yield CacheMiss(request.place, index + 1, cause, not fix, where, lost, multiple)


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
    cached = (previous.usage.cache_read or 0) + previous.usage.cache_write if previous.usage else 0
    return max(0, min(reusable, cached) - request.usage.cache_read)


def _smallest_miss(previous: Request, request: Request) -> float:
    """The fewest lost tokens that count as a miss. Fewer cannot be cached, or hardly matter."""
    if request.usage and request.usage.cache_read:
        return max(_SMALLEST_CACHED, _SMALLEST_SHARE_LOST * _size(request))
    model = request.model.replace(".", "-")
    sizes = (size for pattern, size in _SMALLEST_BY_MODEL.items() if re.search(pattern, model))
    return next(sizes, _SMALLEST_CACHED)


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


def _cost_multiple(request: Request, reusable: int, cache_price: float) -> float:
    """What the prompt cost, divided by its cost had `reusable` tokens come from the cache."""
    usage = request.usage
    size = max(1, _size(request))
    # If the miss was only inferred, the part of the prompt before the change was still cached.
    cached = (usage.cache_read or 0) if usage else size - min(size, reusable + 1)
    surcharge = 0.0
    if usage:
        share_written = min(1, usage.cache_write / max(1, size - cached))
        surcharge = share_written * usage.write_surcharge
    paid = (size - cached) * (1 + surcharge) + cached * cache_price
    avoidable = reusable * (1 + surcharge - cache_price)
    return round(paid / (paid - avoidable), 1)


def _cache_findings(conversation: Conversation, misses: list[CacheMiss]) -> Iterator[Finding]:
    """One finding for each cause that can be fixed."""
    for cause, (reason, fix) in CAUSES.items():
        group = [miss for miss in misses if miss.cause == cause and not miss.expected]
        if not group:
            continue
        first = group[0]
        lost = sum(miss.tokens for miss in group)
        about = "" if conversation.requests[first.request - 1].usage else "~"
        message = f"{plural(len(group), 'request')} of {len(conversation.requests):,} paid again "
        message += f"for {about}{lost:,} tokens: {reason}. Request {first.request}"
        if first.differs_at:
            message += f" first differs at {first.differs_at}, and"
        message += f" cost {first.cost_multiple}× a cached one."
        saved = lost // (len(conversation.requests) - 1)
        yield Finding("cache_miss", message, first.place, fix, saved)
