"""The checks on what a window holds. The cache has a module of its own."""

import re
from collections import defaultdict
from collections.abc import Iterator

from memory.text import one_line, plural
from memory.transcripts.api_shapes import FROM_MODEL
from memory.transcripts.conversation import Conversation, Item, PrefixChange
from memory.window.auditing.results import Finding
from memory.window.limits import (
    BULK_FILES,
    CORE_TOOLS,
    DRIFT_STEPS,
    MANY_TOOL_TOKENS,
    MANY_TOOLS,
    PAGE_TOKENS,
)
from memory.window.spill import FAT_TOKENS

_RECEIPT_TOKENS = 80
_SEARCH_TOOL_TOKENS = 100
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_CLOCK = r"\d\d?:\d\d"
_COUNTED = r"(?:step|turn|iteration|attempt|request|message|round|call)"
_DYNAMIC = re.compile(
    r"(?<![\w/.-])(?<!version )(?<!version: )(?:"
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
    r"|(?:tokens?|budget) (?:used|left|remaining): ?\d+|remaining \w+: ?\d+))",
    re.IGNORECASE,
)


def fat_results(conversation: Conversation) -> Iterator[Finding]:
    for item in conversation.results:
        if item.tokens > FAT_TOKENS:
            end = len(conversation.requests) if item.left is None else item.left
            turns = max(end - item.entered, _steps_after(conversation, item))
            message = (
                f"A result of {item.tool or 'a tool'} holds ~{item.tokens:,} tokens, and has cost "
                f"~{item.tokens * turns:,} over {plural(turns, 'turn')}"
            )
            message += "." if item.left is None else f", until it left at request {item.left + 1}."
            fix = "Save it to a file and send the path with a receipt (`memory spill`)."
            yield Finding("fat_result", message, item.place, fix, item.tokens - _RECEIPT_TOKENS)


def _steps_after(conversation: Conversation, item: Item) -> int:
    """A result that was there when the capture began was also sent with the steps before it."""
    if item.entered or item.left is not None:
        return 0
    steps, replying = 1, False
    for later in reversed(conversation.window):
        if later is item:
            break
        from_model = later.kind in FROM_MODEL
        steps, replying = steps + (from_model and not replying), from_model
    return steps


def tool_search(conversation: Conversation) -> Iterator[Finding]:
    tools = conversation.tools or []
    sizes, total = dict(tools), sum(tokens for _, tokens in tools)
    if len(tools) < MANY_TOOLS and total <= MANY_TOOL_TOKENS:
        return
    called = [name for name, _ in conversation.calls.most_common() if name in sizes]
    core = called[:CORE_TOOLS]
    message = f"{plural(len(tools), 'tool')} take ~{total:,} tokens in every request; "
    message += f"{len(called)} of them got called"
    message += f", most often {', '.join(core)}." if core else "."
    keep = f"Keep {', '.join(core)} loaded" if core else "Keep the few that most tasks need"
    fix = f"{keep}, and defer the rest behind a search tool (`memory.window.ToolSearch`)."
    saved = max(0, total - sum(sizes[name] for name in core) - _SEARCH_TOOL_TOKENS)
    yield Finding("tool_search", message, f"{conversation.requests[-1].place} tools", fix, saved)


def dynamic_system(conversation: Conversation) -> Iterator[Finding]:
    system, requests = conversation.system or "", conversation.requests
    values = [
        (number, f"{found.lastgroup} `{one_line(found[0], 60)}`")
        for number, line in enumerate(system.split("\n"), 1)
        if not re.search("(?i)cut-?off", line[:200])
        for found in _DYNAMIC.finditer(line)
    ]
    changes = _changes(conversation, "system")
    if not requests or not (values or changes):
        return
    told = []
    if changes:
        number, first = changes[0]
        told.append(
            f"The system prompt changed {plural(len(changes), 'time')}, "
            f"first in request {number + 1}."
        )
        place, detail = f"{requests[number].place} {first.where}", first.detail
        saved = sum(change.tokens for _, change in changes) // (len(requests) - 1)
    else:
        place, detail = f"{requests[-1].place} system prompt, line {values[0][0]}", None
        # Where it was seen to hold still, only the next conversation pays.
        saved = (conversation.system_tokens or 0) + conversation.history * (len(requests) == 1)
    if values:
        listed = ", ".join(value for _, value in values[:5])
        more = f" and {len(values) - 5} more" * (len(values) > 5)
        told.append(f"The system prompt holds values that change: {listed}{more}.")
    fix = "Freeze the system prompt, and append changing values to the history."
    yield Finding("dynamic_system", " ".join(told), place, fix, saved, detail)


def tools_changed(conversation: Conversation) -> Iterator[Finding]:
    if changes := _changes(conversation, "tools"):
        number, first = changes[0]
        message = (
            f"The tool list changed {plural(len(changes), 'time')}, "
            f"first in request {number + 1}: {one_line(first.detail, 200)}."
        )
        yield Finding(
            "tools_changed",
            message,
            f"{conversation.requests[number].place} {first.where}",
            "Send one list in one order. Leave a blocked tool in it, and refuse its calls.",
            sum(change.tokens for _, change in changes) // (len(conversation.requests) - 1),
            "\n".join(f"request {at + 1}: {it.detail}" for at, it in changes[1:10]) or None,
        )


def _changes(conversation: Conversation, part: str) -> list[tuple[int, PrefixChange]]:
    numbered = enumerate(conversation.requests)
    return [(at, it) for at, request in numbered for it in request.changes if it.part == part]


def goal_drift(conversation: Conversation) -> Iterator[Finding]:
    if (since := conversation.since_goal()) and since[2] > DRIFT_STEPS:
        stated, tokens, steps = since
        message = f"The goal was last stated {steps:,} steps and ~{tokens:,} tokens before the end."
        fix = "Append one line that restates the goal every few steps."
        yield Finding("goal_drift", message, stated.place, fix, 0)


def bulk_reading(conversation: Conversation) -> Iterator[Finding]:
    """A file that the agent went on to edit had to be in its window, and does not count."""
    windows: dict[int | None, list[Item]] = defaultdict(list)
    for item in conversation.results:
        if set(item.files) - conversation.edited and not conversation.subagent:
            windows[item.left].append(item)
    for reads in windows.values():
        files = {file for item in reads for file in item.files}
        tokens = sum(item.tokens for item in reads)
        if len(files) >= BULK_FILES and tokens > PAGE_TOKENS:
            yield Finding(
                "bulk_reading",
                f"{len(files):,} files were read into the window and not edited: "
                f"~{tokens:,} tokens.",
                reads[0].place,
                "Have a subagent or `memory digest` read them and return one page.",
                tokens - PAGE_TOKENS,
            )


CHECKS = (fat_results, tool_search, dynamic_system, tools_changed, goal_drift, bulk_reading)
