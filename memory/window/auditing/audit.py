"""Measuring a capture. A figure that is None is not in the capture."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from memory.errors import HalflifeError
from memory.support.files import Paths, as_paths
from memory.support.text import first_few, plural
from memory.window.auditing.checks import KINDS, CacheMiss, Finding, find_misses, findings
from memory.window.auditing.conversation import Conversation, Request
from memory.window.auditing.reading import read

CACHE_PRICE = 0.1
# The estimator's own error keeps the reported size, divided by the estimate, within this range.
_MIN_PLAUSIBLE_RATIO = 0.7
_MAX_PLAUSIBLE_RATIO = 1.6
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
    """The last request's history as `results`, `calls` and `messages`, if that can be told."""

    def as_json(self) -> dict[str, object]:
        names = (field.name for field in dataclasses.fields(self))
        return {name: getattr(self, name) for name in names if name not in _ONLY_ON_THE_PAGE}


def headline(audit: Audit) -> str:
    text = f"{audit.format}, {plural(audit.usage.requests, 'request')}"
    if audit.conversations > 1:
        text += f" in {audit.conversations:,} conversations (the window is the largest one's)"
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
    sent = {one: _tokens_sent(one, turns[one]) for one in conversations}
    found = [finding for one in conversations for finding in findings(one, misses[one])]
    found.sort(key=lambda finding: (list(KINDS).index(finding.kind), -finding.tokens_saved))
    compactions = [event for one in conversations for event in _compactions(one, turns[one])]
    requests = [request for one in conversations for request in one.requests]
    cache_reads = [
        request.usage.cache_read + request.usage.other_cache_reads
        for request in requests
        if request.usage and request.usage.cache_read is not None
    ]
    largest = max(conversations, key=sent.__getitem__)
    tokens = _final_tokens(largest, turns[largest])
    return Audit(
        source=first_few([str(file) for file in files], 3),
        format=largest.format,
        conversations=len(conversations),
        tokens=tokens,
        usage=Usage(
            requests=len(requests),
            cache_read=sum(cache_reads) if cache_reads else None,
            compactions=len(compactions),
            sent=sum(sent.values()),
            last_request=turns[largest][-1].total if largest.requests else None,
        ),
        estimated=_estimated_figures(tokens, requests, largest),
        findings=tuple(found),
        unchecked=_unchecked(largest, bool(cache_reads)),
        compactions=tuple(compactions),
        cache_misses=tuple(miss for one in conversations for miss in misses[one]),
        warnings=tuple(warnings),
        turns=tuple(turns[largest]),
        vs=None if vs is None else audit(vs, cache_price=cache_price),
        history_parts=_history_parts(largest, turns[largest]),
    )


def _tokens_sent(conversation: Conversation, turns: list[Turn]) -> int:
    usages = [request.usage for request in conversation.requests if request.usage]
    return sum(turn.total for turn in turns) + sum(usage.other_prompts for usage in usages)


def _history_parts(conversation: Conversation, turns: list[Turn]) -> dict[str, int]:
    """Split the last request's history into results, calls and messages, by their estimates."""
    count = len(conversation.requests)
    is_replaced = any(summary.entered >= count for summary in conversation.summaries)
    if not turns or is_replaced or conversation.requests[-1].rewound:
        return {}  # The window no longer holds what that request sent.
    estimates: Counter[str] = Counter()
    for item in conversation.window:
        if item.entered < count:
            estimates[item.kind] += item.tokens
    if not conversation.whole_history or not estimates.total():
        return {}
    history = turns[-1].history
    results = history * estimates["result"] // estimates.total()
    calls = history * estimates["call"] // estimates.total()
    return {"results": results, "calls": calls, "messages": history - results - calls}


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
    # Part of the first reported prompt may be missing: an older transcript has no system prompt.
    gaps = (one.usage.prompt - one.estimate for one in conversation.requests if one.usage)
    uncaptured = max(0, next(gaps, 0)) if conversation.whole_history else 0
    return [
        Turn(
            *_parts(request, uncaptured),
            cache_read=request.usage.cache_read if request.usage else None,
            missed=index in missed,
            compacted=index in compacted,
        )
        for index, request in enumerate(conversation.requests)
    ]


def _parts(request: Request, uncaptured: int) -> tuple[int, int, int, int]:
    """The tokens of system, tools, other and history, made to add up to any reported size.

    `uncaptured` is the part of the first request that the capture leaves out. Whatever the prompt
    has grown by since then is history.
    """
    system = request.system_tokens or 0
    tools = request.tools_tokens or 0
    history = request.history_tokens
    if request.usage is None:
        return system, tools, 0, history
    prompt = request.usage.prompt
    ratio = prompt / max(1, request.estimate)
    if request.tools_tokens is not None and _MIN_PLAUSIBLE_RATIO <= ratio <= _MAX_PLAUSIBLE_RATIO:
        system = round(system * ratio)
        tools = round(tools * ratio)
        return system, tools, 0, max(0, prompt - system - tools)
    reported_history = prompt - uncaptured - system - tools
    if reported_history >= history * _MIN_PLAUSIBLE_RATIO:
        history = reported_history
    estimate = system + tools + history
    if estimate > prompt:
        system = system * prompt // estimate
        tools = tools * prompt // estimate
        history = prompt - system - tools
    return system, tools, prompt - system - tools - history, history


def _final_tokens(conversation: Conversation, turns: list[Turn]) -> Tokens:
    """The window at the end. Its estimates are corrected in the same way as the last request's."""
    system = conversation.system_tokens
    tools = conversation.tools_tokens
    history = conversation.history_tokens
    history_known = conversation.whole_history
    live = [index for index, request in enumerate(conversation.requests) if not request.rewound]
    if live and not conversation.requests[live[-1]].is_underreported:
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
        prefix, before = 0, summary.history_before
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
