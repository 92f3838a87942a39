"""Measuring a capture. A figure that is None is not in the capture."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from memory.errors import HalflifeError
from memory.support.files import Paths, as_paths
from memory.support.text import first_few, plural
from memory.window.auditing.checks import KINDS, CacheMiss, Finding, find_misses, findings
from memory.window.auditing.conversation import Conversation, Item, Request
from memory.window.auditing.reading import read

CACHE_PRICE = 0.1
# The estimator's own error keeps the reported size, divided by the estimate, within this range.
_MIN_PLAUSIBLE_RATIO = 0.7
_MAX_PLAUSIBLE_RATIO = 1.6
_PART_OF_KIND = {"result": "results", "call": "calls"}
_MAX_WARNINGS = 20
_ONLY_ON_THE_PAGE = ("turns", "history_parts")


@dataclass(frozen=True)
class Tokens:
    """The window at the end of the conversation."""

    system: int | None
    tools: int | None
    history: int | None
    largest_result: int | None
    since_goal: int | None


@dataclass(frozen=True)
class Usage:
    """Totals over all requests, and the size of the last one."""

    requests: int
    cache_read: int | None
    compactions: int
    sent: int
    last_request: int | None


@dataclass(frozen=True)
class Compaction:
    """A history that was replaced by a summary. `request` is the first request after that.

    `lost` holds the user's instructions that the summary lacks, or None if it cannot be read.
    """

    place: str
    request: int
    trigger: str | None
    before: int
    after: int
    lost: tuple[str, ...] | None

    def __str__(self) -> str:
        trigger = f" ({self.trigger})" if self.trigger else ""
        text = f"Compaction{trigger} before request {self.request}: "
        text += f"{self.before:,} to {self.after:,} tokens."
        if self.lost is None:
            return f"{text} Its summary is not in the capture."
        if not self.lost:
            return f"{text} Every instruction of the user still shows."
        lost = plural(len(self.lost), "instruction")
        return f"{text} Missing from the summary: {lost} of the user."


@dataclass(frozen=True)
class Turn:
    """The make-up of one request. `other` is what was reported but is not in the capture."""

    place: str
    system: int
    tools: int
    other: int
    history: int
    cache_read: int | None
    missed: bool
    compacted: bool

    @property
    def total(self) -> int:
        return self.system + self.tools + self.other + self.history


@dataclass(frozen=True)
class Audit:
    """`tokens` and `turns` describe the largest conversation; the rest covers all of them."""

    source: str
    format: str
    conversations: int
    tokens: Tokens
    usage: Usage
    estimated: tuple[str, ...]
    findings: tuple[Finding, ...]
    unchecked: tuple[str, ...]
    compactions: tuple[Compaction, ...]
    cache_misses: tuple[CacheMiss, ...]
    warnings: tuple[str, ...]
    turns: tuple[Turn, ...]
    vs: Audit | None = None
    history_parts: dict[str, int] = dataclasses.field(default_factory=dict, hash=False)
    """The last request's history as `results`, `calls`, `messages` and any `unknown` rest."""

    def as_json(self) -> dict[str, object]:
        names = (field.name for field in dataclasses.fields(self))
        return {name: getattr(self, name) for name in names if name not in _ONLY_ON_THE_PAGE}


def headline(audit: Audit) -> str:
    text = f"{audit.format}, {plural(audit.usage.requests, 'request')}"
    if audit.conversations > 1:
        start = f", from {audit.turns[0].place}" if audit.turns else ""
        text += (
            f" in {audit.conversations:,} conversations (the window is the largest one's{start})"
        )
    return text


def figure(audit: Audit, name: str) -> str:
    """A field of `tokens` or `usage` as text, in which `~` marks an estimate."""
    value = (vars(audit.tokens) | vars(audit.usage))[name]
    if value is None:
        return "n/a"
    return f"~{value:,}" if value and name in audit.estimated else f"{value:,}"


def audit(paths: Paths, *, vs: Paths | None = None, cache_price: float = CACHE_PRICE) -> Audit:
    """Measure and check the conversations in files or folders of requests or transcripts.

    `vs` is an earlier capture to compare with. `cache_price` is what a cached token costs, as a
    share of a plain one.
    """
    if not 0 < cache_price <= 1:
        raise HalflifeError("usage", "The cache price must be above 0 and at most 1, such as 0.1.")
    files = [Path(path) for path in as_paths(paths)]
    warnings: list[str] = []
    conversations = read(files, warnings.append)
    if len(warnings) > _MAX_WARNINGS:
        warnings[_MAX_WARNINGS:] = ["More were left out."]
    misses = {one: list(find_misses(one, cache_price)) for one in conversations}
    turns = {one: _turns(one, misses[one]) for one in conversations}
    sent = {one: sum(turn.total for turn in turns[one]) for one in conversations}
    found = [finding for one in conversations for finding in findings(one, misses[one])]
    found.sort(key=lambda finding: (list(KINDS).index(finding.kind), -finding.tokens_saved))
    compactions = [event for one in conversations for event in _compactions(one, turns[one])]
    requests = [request for one in conversations for request in one.requests]
    usages = [request.usage for request in requests if request.usage]
    reads = [one.cache_read + one.other_cache_reads for one in usages if one.cache_read is not None]
    largest = max(conversations, key=sent.__getitem__)
    if _has_uncounted_media(largest):
        warnings.append("Pictures and files are not counted, because the capture lacks usage.")
    tokens = _final_tokens(largest, turns[largest])
    return Audit(
        source=first_few([str(file) for file in files], 3),
        format=largest.format,
        conversations=len(conversations),
        tokens=tokens,
        usage=Usage(
            requests=len(requests),
            cache_read=sum(reads) if reads else None,
            compactions=len(compactions),
            sent=sum(sent.values()) + sum(usage.other_prompts for usage in usages),
            last_request=turns[largest][-1].total if largest.requests else None,
        ),
        estimated=_estimated_figures(tokens, requests, largest),
        findings=tuple(found),
        unchecked=_unchecked(largest, bool(reads)),
        compactions=tuple(compactions),
        cache_misses=tuple(miss for one in conversations for miss in misses[one]),
        warnings=tuple(warnings),
        turns=tuple(turns[largest]),
        vs=None if vs is None else audit(vs, cache_price=cache_price),
        history_parts=_history_parts(largest, turns[largest]),
    )


def _has_uncounted_media(conversation: Conversation) -> bool:
    is_reported = conversation.requests and conversation.requests[-1].usage
    return not is_reported and any(item.has_media for item in conversation.window)


def _history_parts(conversation: Conversation, turns: list[Turn]) -> dict[str, int]:
    """Split the last request's history by what each request added. Empty if that cannot be told."""
    requests = conversation.requests
    is_replaced = any(summary.entered >= len(requests) for summary in conversation.summaries)
    if not turns or is_replaced or requests[-1].rewound:
        return {}  # The window no longer holds what that request sent.
    if not conversation.whole_history or _has_uncounted_media(conversation):
        return {}
    gaps = [turn.history - one.history_tokens for turn, one in zip(turns, requests, strict=True)]
    sizes = dict.fromkeys(("results", "calls", "messages"), 0.0)
    sent = [item for item in conversation.window if item.entered < len(requests)]
    sent.sort(key=lambda item: item.entered)
    for index, items in itertools.groupby(sent, lambda item: item.entered):
        for part, size in _shares(list(items), gaps[index] - (gaps[index - 1] if index else 0)):
            sizes[part] += size
    history = turns[-1].history
    scale = min(1, history / max(1, sum(sizes.values())))
    parts = {part: int(size * scale) for part, size in sizes.items()}
    unknown = history - sum(parts.values())
    return parts | {"unknown": unknown} if unknown else parts


def _shares(items: list[Item], surplus: int) -> Iterator[tuple[str, float]]:
    """Divide a request's growth among results, calls and messages.

    The request added `items`, and grew by `surplus` tokens more than their estimate. Their text is
    scaled up as far as the estimator's error can explain. The rest goes to the part that holds
    pictures or hidden reasoning, if there is only one.
    """
    estimate = sum(item.tokens for item in items)
    ratio = min(1 + surplus / max(1, estimate), _MAX_PLAUSIBLE_RATIO)
    if ratio < _MIN_PLAUSIBLE_RATIO:
        ratio = 1  # Something left the window, so the growth says nothing about these items.
    opaque = set()
    for item in items:
        part = _PART_OF_KIND.get(item.kind, "messages")
        yield part, item.tokens * ratio
        if item.has_media or (item.kind == "thinking" and not item.tokens):
            opaque.add(part)
    if len(opaque) == 1:
        yield opaque.pop(), max(0, surplus - estimate * (ratio - 1))


def _estimated_figures(
    tokens: Tokens, requests: list[Request], largest: Conversation
) -> tuple[str, ...]:
    """The names of the figures that are estimates, and were not reported by the provider."""
    names = [name for name, value in dataclasses.asdict(tokens).items() if value is not None]
    if any(request.usage is None for request in requests):
        names.append("sent")
    if largest.requests and largest.requests[-1].usage is None:
        names.append("last_request")
    return tuple(names)


def _turns(conversation: Conversation, misses: list[CacheMiss]) -> list[Turn]:
    missed = {miss.request - 1 for miss in misses}
    compacted = {summary.entered for summary in conversation.summaries}
    scale, uncaptured = _calibration(conversation)
    return [
        Turn(
            request.place,
            *_parts(request, scale, uncaptured),
            cache_read=request.usage.cache_read if request.usage else None,
            missed=index in missed,
            compacted=index in compacted,
        )
        for index, request in enumerate(conversation.requests)
    ]


def _calibration(conversation: Conversation) -> tuple[float, int]:
    """The factor for estimates of the prefix, and the tokens that the capture leaves out.

    Both come from the first reported size, so a prefix that never changes keeps one size.
    """
    first = next((request for request in conversation.requests if request.usage), None)
    if not (first and first.usage and conversation.whole_history):
        return 1, 0
    if first.tools_tokens is not None:
        if conversation.opens_with_media:
            return 1, 0
        ratio = first.usage.prompt / max(1, first.estimate)
        if _MIN_PLAUSIBLE_RATIO <= ratio <= _MAX_PLAUSIBLE_RATIO:
            return ratio, 0
    return 1, max(0, first.usage.prompt - first.estimate)


def _parts(request: Request, scale: float, uncaptured: int) -> tuple[int, int, int, int]:
    """The tokens of system, tools, other and history, made to add up to any reported size."""
    system = round((request.system_tokens or 0) * scale)
    tools = round((request.tools_tokens or 0) * scale)
    if request.usage is None:
        return system, tools, 0, request.history_tokens
    system = min(system, request.usage.prompt)
    tools = min(tools, request.usage.prompt - system)
    rest = request.usage.prompt - system - tools
    history = rest - uncaptured
    if history < request.history_tokens * _MIN_PLAUSIBLE_RATIO:
        history = min(rest, request.history_tokens)
    return system, tools, rest - history, history


def _final_tokens(conversation: Conversation, turns: list[Turn]) -> Tokens:
    """The window at the end. Its estimates are corrected in the same way as the last request's."""
    system = conversation.system_tokens
    tools = conversation.tools_tokens
    history = conversation.history_tokens
    history_known = conversation.whole_history
    live = [index for index, request in enumerate(conversation.requests) if not request.rewound]
    # A proxy may report a size that is too small to correct estimates by.
    if live and turns[live[-1]].total >= conversation.requests[live[-1]].estimate / 2:
        last_turn, last_request = turns[live[-1]], conversation.requests[live[-1]]
        if last_request.system_tokens:
            system = last_turn.system
        if last_request.tools_tokens is not None:
            tools = last_turn.tools
        if last_request.usage is not None and tools is not None:
            history_known = True
        compacted_since = any(summary.entered > live[-1] for summary in conversation.summaries)
        if not compacted_since:
            history = max(0, history + last_turn.history - last_request.history_tokens)
    result_sizes = [item.tokens for item in conversation.window if item.kind == "result"]
    since = conversation.since_goal()
    return Tokens(
        system=system,
        tools=tools,
        history=history if history_known else None,
        largest_result=max(result_sizes, default=0 if conversation.whole_history else None),
        since_goal=since.tokens if since and conversation.whole_history else None,
    )


def _compactions(conversation: Conversation, turns: list[Turn]) -> Iterator[Compaction]:
    """Each compaction, with the size of the whole prompt before and after it."""
    for summary in conversation.summaries:
        index = summary.entered
        prefix, before = 0, summary.removed_tokens
        if index:
            before = turns[index - 1].total
            prefix = before - turns[index - 1].history
        before = summary.reported_before or before
        after = turns[index].total if index < len(turns) else prefix + summary.history_after
        yield Compaction(summary.place, index + 1, summary.trigger, before, after, summary.lost)


def _unchecked(conversation: Conversation, cache_reported: bool) -> tuple[str, ...]:
    """The checks that this capture holds too little for."""
    several_requests = len(conversation.requests) > 1
    possible = {
        "tool_search": conversation.tools is not None,
        "dynamic_system": conversation.system is not None,
        "tools_changed": conversation.tools is not None and several_requests,
        "cache_miss": cache_reported and several_requests,
    }
    return tuple(kind for kind, is_possible in possible.items() if not is_possible)
