"""The checks on what a window holds. The cache has a module of its own."""

import re
from collections import defaultdict
from collections.abc import Iterator

from memory.harnesses.api_shapes import FROM_MODEL
from memory.support.text import one_line, plural
from memory.window.auditing.conversation import Conversation, Item, PrefixChange
from memory.window.auditing.results import Finding
from memory.window.limits import (
    BULK_FILES,
    CORE_TOOLS,
    DRIFT_STEPS,
    MANY_TOOL_TOKENS,
    MANY_TOOLS,
    MAX_RESULT_TOKENS,
    PAGE_TOKENS,
)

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


def fat_results(conversation: Conversation) -> Iterator[Finding]:
    for item in conversation.results:
        if item.tokens > MAX_RESULT_TOKENS:
            end = len(conversation.requests) if item.left is None else item.left
            turns = max(end - item.entered, _steps_after(conversation, item))
            message = (
                f"A result of {item.tool or 'a tool'} holds ~{item.tokens:,} tokens, and has cost "
                f"~{item.tokens * turns:,} over {plural(turns, 'turn')}"
            )
            if item.left is not None:
                message += f", until it left at request {item.left + 1}"
            message += "."
            fix = "Save it to a file and send the path with a receipt (`memory spill`)."
            yield Finding("fat_result", message, item.place, fix, item.tokens - _RECEIPT_TOKENS)


def _steps_after(conversation: Conversation, item: Item) -> int:
    """How many requests held a result that was in the window for the whole capture, or else 0.

    Some of them were sent before the capture began, so they are counted from the model's replies.
    """
    if item.entered or item.left is not None:
        return 0
    steps = 1
    in_reply = False
    for later in reversed(conversation.window):
        if later is item:
            break
        from_model = later.kind in FROM_MODEL
        if from_model and not in_reply:
            steps += 1
        in_reply = from_model
    return steps


def tool_search(conversation: Conversation) -> Iterator[Finding]:
    tools = conversation.tools or []
    sizes = dict(tools)
    total = sum(tokens for _, tokens in tools)
    if not conversation.requests or (len(tools) < MANY_TOOLS and total <= MANY_TOOL_TOKENS):
        return
    called = [name for name, _ in conversation.calls.most_common() if name in sizes]
    core = called[:CORE_TOOLS]
    message = f"{plural(len(tools), 'tool')} take ~{total:,} tokens in every request; "
    message += f"{len(called)} of them got called"
    if core:
        message += f", most often {', '.join(core)}"
    message += "."
    keep = f"Keep {', '.join(core)} loaded" if core else "Keep the few that most tasks need"
    fix = f"{keep}, and defer the rest behind a search tool (`memory.window.ToolSearch`)."
    saved = max(0, total - sum(sizes[name] for name in core) - _SEARCH_TOOL_TOKENS)
    yield Finding("tool_search", message, f"{conversation.requests[-1].place} tools", fix, saved)


def dynamic_system(conversation: Conversation) -> Iterator[Finding]:
    requests = conversation.requests
    values = _dynamic_values(conversation.system or "")
    changes = _changes(conversation, "system")
    if not requests or not (values or changes):
        return
    sentences = []
    if changes:
        index, first = changes[0]
        sentences.append(
            f"The system prompt changed {plural(len(changes), 'time')}, "
            f"first in request {index + 1}."
        )
        place = f"{requests[index].place} {first.where}"
        detail = first.detail
        saved = sum(change.tokens for _, change in changes) // (len(requests) - 1)
    else:
        line_number, _ = values[0]
        place = f"{requests[-1].place} system prompt, line {line_number}"
        detail = None
        # If the prompt stayed the same over several requests, only the next conversation misses
        # the cache. With one request, the history is assumed to miss it too.
        saved = conversation.system_tokens or 0
        if len(requests) == 1:
            saved += conversation.history_tokens
    if values:
        examples = ", ".join(description for _, description in values[:5])
        if len(values) > 5:
            examples += f" and {len(values) - 5} more"
        sentences.append(f"The system prompt holds values that change: {examples}.")
    fix = "Freeze the system prompt, and append changing values to the history."
    yield Finding("dynamic_system", " ".join(sentences), place, fix, saved, detail)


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


def tools_changed(conversation: Conversation) -> Iterator[Finding]:
    if changes := _changes(conversation, "tools"):
        first_index, first = changes[0]
        message = (
            f"The tool list changed {plural(len(changes), 'time')}, "
            f"first in request {first_index + 1}: {one_line(first.detail, 200)}."
        )
        later = [f"request {index + 1}: {change.detail}" for index, change in changes[1:10]]
        yield Finding(
            "tools_changed",
            message,
            f"{conversation.requests[first_index].place} {first.where}",
            "Send one list in one order. Leave a blocked tool in it, and refuse its calls.",
            sum(change.tokens for _, change in changes) // (len(conversation.requests) - 1),
            "\n".join(later) or None,
        )


def _changes(conversation: Conversation, part: str) -> list[tuple[int, PrefixChange]]:
    """Each change to one part of the prefix, with the index of its request."""
    return [
        (index, change)
        for index, request in enumerate(conversation.requests)
        for change in request.changes
        if change.part == part
    ]


def goal_drift(conversation: Conversation) -> Iterator[Finding]:
    since = conversation.since_goal()
    if since and since.steps > DRIFT_STEPS:
        statement, tokens, steps = since
        message = f"The goal was last stated {steps:,} steps and ~{tokens:,} tokens before the end."
        fix = "Append one line that restates the goal every few steps."
        yield Finding("goal_drift", message, statement.place, fix, 0)


def bulk_reading(conversation: Conversation) -> Iterator[Finding]:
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
