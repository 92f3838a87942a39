"""Reading a capture and putting figures on it."""

import dataclasses
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from memory.errors import HalflifeError
from memory.transcripts.conversation import Conversation, Request
from memory.transcripts.reading import read
from memory.window.auditing import cache
from memory.window.auditing.checks import CHECKS
from memory.window.auditing.results import KINDS, Audit, CacheMiss, Compaction, Tokens, Turn, Usage

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

CACHE_PRICE = 0.1
_PLAUSIBLE = (0.7, 1.6)
"""Reported over estimated size. Beyond this, the gap is not the estimator's error."""
_MAX_WARNINGS = 20


def audit(paths: Paths, *, vs: Paths | None = None, cache_price: float = CACHE_PRICE) -> Audit:
    """Measure and check the conversations in files or folders of requests or transcripts.

    `vs` is an earlier capture to compare with. `cache_price` is what a cached token costs, as a
    share of a plain one.
    """
    if not 0 < cache_price <= 1:
        raise HalflifeError("usage", "The cache price must be above 0 and at most 1, such as 0.1.")
    files = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(it) for it in paths]
    warnings: list[str] = []

    def warn(message: str) -> None:
        if len(warnings) <= _MAX_WARNINGS:
            warnings.append(message if len(warnings) < _MAX_WARNINGS else "More were left out.")

    conversations = read(files, warn)
    misses = [list(cache.misses(it, cache_price)) for it in conversations]
    turns = [_turns(*pair) for pair in zip(conversations, misses, strict=True)]
    findings = [found for it in conversations for check in CHECKS for found in check(it)]
    for conversation, missed in zip(conversations, misses, strict=True):
        findings += cache.findings(conversation, missed)
    findings.sort(key=lambda found: (KINDS.index(found.kind), -found.tokens_saved))
    compactions = [
        found for pair in zip(conversations, turns, strict=True) for found in _compactions(*pair)
    ]
    main, growth = max(zip(conversations, turns, strict=True), key=lambda it: _sent(it[1]))
    requests = [request for it in conversations for request in it.requests]
    reads = [it.usage.cache_read for it in requests if it.usage and it.usage.cache_read is not None]
    tokens = _tokens(main, growth)
    estimated = [name for name, value in dataclasses.asdict(tokens).items() if value is not None]
    estimated += ["sent"] * any(request.usage is None for request in requests)
    estimated += ["last_request"] * any(request.usage is None for request in main.requests[-1:])
    return Audit(
        source=", ".join(map(str, files[:3])) + f" and {len(files) - 3} more" * (len(files) > 3),
        format=main.format,
        conversations=len(conversations),
        tokens=tokens,
        usage=Usage(
            requests=len(requests),
            cache_read=sum(reads) if reads else None,
            compactions=len(compactions),
            sent=sum(map(_sent, turns)),
            last_request=growth[-1].total if growth else None,
        ),
        estimated=tuple(estimated),
        findings=tuple(findings),
        unchecked=_unchecked(main, bool(reads)),
        compactions=tuple(compactions),
        cache_misses=tuple(miss for missed in misses for miss in missed),
        warnings=tuple(warnings),
        turns=tuple(growth),
        vs=None if vs is None else audit(vs, cache_price=cache_price),
    )


def _sent(turns: list[Turn]) -> int:
    return sum(turn.total for turn in turns)


def _turns(conversation: Conversation, misses: list[CacheMiss]) -> list[Turn]:
    missed = {miss.request - 1 for miss in misses}
    compacted = {summary.entered for summary in conversation.summaries}
    first = next((it for it in conversation.requests if it.usage), None)
    unseen = first.usage.prompt - first.estimate if first and first.usage else 0
    return [
        Turn(
            *_parts(request, max(0, unseen) if conversation.whole_history else 0),
            cache_read=request.usage.cache_read if request.usage else None,
            missed=number in missed,
            compacted=number in compacted,
        )
        for number, request in enumerate(conversation.requests)
    ]


def _parts(request: Request, unseen: int) -> tuple[int, int, int, int]:
    """System, tools, other and history, made to add up to the reported size if there is one.

    `unseen` is the part of the first request that the capture leaves out, such as a transcript's
    prefix. Whatever the prompt has grown by since then is history.
    """
    system, tools, history = request.system or 0, request.tools or 0, request.history
    if request.usage is None:
        return system, tools, 0, history
    prompt = request.usage.prompt
    ratio = prompt / max(1, request.estimate)
    if request.tools is not None and _PLAUSIBLE[0] <= ratio <= _PLAUSIBLE[1]:
        system, tools = round(system * ratio), round(tools * ratio)
        return system, tools, 0, max(0, prompt - system - tools)
    grown = prompt - unseen - system - tools
    history = grown if grown >= history * _PLAUSIBLE[0] else history
    return system, tools, max(0, prompt - system - tools - history), history


def _tokens(conversation: Conversation, turns: list[Turn]) -> Tokens:
    system, tools, history = conversation.system_tokens, None, conversation.history
    known = conversation.whole_history
    if turns:
        last, request = turns[-1], conversation.requests[-1]
        system = system and last.system
        tools = None if request.tools is None else last.tools
        known = known or request.usage is not None
        if all(summary.entered < len(turns) for summary in conversation.summaries):
            history += last.history - request.history
    results = [item.tokens for item in conversation.window if item.kind == "result"]
    since = conversation.since_goal()
    return Tokens(
        system=system,
        tools=tools,
        history=history if known else None,
        largest_result=max(results, default=0 if conversation.whole_history else None),
        since_goal=since[1] if since and conversation.whole_history else None,
    )


def _compactions(conversation: Conversation, turns: list[Turn]) -> Iterator[Compaction]:
    for summary in conversation.summaries:
        at = summary.entered
        last = turns[at - 1] if at else None
        prefix = last.total - last.history if last else 0
        before = summary.reported_before or (last.total if last else summary.history_before)
        after = turns[at].total if at < len(turns) else prefix + summary.history_after
        yield Compaction(summary.place, at + 1, summary.trigger, before, after, summary.lost)


def _unchecked(conversation: Conversation, cache_reported: bool) -> tuple[str, ...]:
    """The checks that this capture holds too little for."""
    sequence = len(conversation.requests) > 1
    possible = {
        "tool_search": conversation.tools is not None,
        "dynamic_system": conversation.system is not None,
        "tools_changed": conversation.tools is not None and sequence,
        "cache_miss": cache_reported and sequence,
    }
    return tuple(kind for kind, checked in possible.items() if not checked)
