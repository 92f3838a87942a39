"""The model of a conversation in any format. It keeps sizes and places, but not bulky text."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from memory.harnesses import prompts
from memory.harnesses.api_shapes import FROM_MODEL, Block, Kind, ReportedUsage
from memory.harnesses.event import Event
from memory.harnesses.logs import epoch_seconds
from memory.harnesses.tools import is_file_tool, with_call
from memory.language.command_output import prints_a_file
from memory.language.restating import missing, says, words
from memory.language.sentences import split_sentences
from memory.language.shell import printed_files
from memory.notes.markdown import without_code
from memory.support.files import SPILL_SUFFIX
from memory.support.json_records import mapping, parsed
from memory.support.text import shared_length
from memory.tokens import estimate_tokens
from memory.window.spill import MAX_RESULT_TOKENS

# A label such as "Current goal:" at the start of a line or after a tag, or a <goal> tag.
_GOAL_LABEL = r"(?im)(?:^|>)\W{0,4}(?:\w+:? ){0,3}(?:goal|objective)(?: \w+)?\**:|<goal>"
_GOAL_PHRASE = r"(?i)\b(?:goal|objective) (?:is|remains)\b"
_PLANNING_TOOLS = (
    *("todowrite", "todo_write", "write_todos", "update_plan"),
    *("taskcreate", "taskupdate"),
)

_READING_TOOL = re.compile(r"(?:^|_)(?:read|view|open|cat)(?:_|$|file)|get_?file")
_WRITING_TOOL = re.compile(r"edit|write|replace|patch")


@dataclass(slots=True, eq=False)
class Item:
    """A block that was in the window from request `entered` until before request `left`.

    `place` says where it is in the capture. `origin` is the id of its record, if that has one.
    """

    kind: Kind
    tokens: int
    place: str
    entered: int
    origin: str
    call_id: str = ""
    has_media: bool = False
    tool: str = ""
    is_large_file: bool = False
    files: tuple[str, ...] = ()
    instructions: tuple[str, ...] = ()
    states_goal: bool = False
    left: int | None = None


class PrefixChange(NamedTuple):
    """How the prefix of `request` differs from the last, and the tokens that lose the cache."""

    request: int
    part: str
    where: str
    detail: str
    tokens: int


@dataclass(slots=True, eq=False)
class Request:
    """One call of the model. Sizes are estimates, and None means that the format lacks a value."""

    place: str
    model: str
    timestamp: float | None
    system_tokens: int | None
    tools_tokens: int | None
    history_tokens: int
    changes: list[PrefixChange]
    usage: ReportedUsage | None = None
    asks_for_cache: bool = True
    cache_seconds: int | None = None
    """How long the request asked the cache to last, if it did."""
    rewound: bool = False
    """It was sent, but the person has since gone back to before it."""
    follows_clearing: bool = False
    """The harness emptied old tool results just before it."""

    @property
    def estimate(self) -> int:
        return (self.system_tokens or 0) + (self.tools_tokens or 0) + self.history_tokens


class Summary(NamedTuple):
    """A compaction, which took effect at request `entered`."""

    place: str
    entered: int
    trigger: str | None
    reported_before: int | None
    removed_tokens: int
    history_after: int
    lost: tuple[str, ...] | None


class SinceGoal(NamedTuple):
    """The last statement of the goal, and the tokens and finished steps after it."""

    statement: Item
    tokens: int
    steps: int


class Conversation:
    """The current window of a conversation, and the requests and compactions that led to it.

    `tools` holds each tool's name and definition. `goal` is the user's latest request.
    `whole_history` is false if part of the history is missing from the capture.
    """

    def __init__(self, format: str) -> None:
        self.format = format
        self.system: str | None = None
        self.system_tokens: int | None = None
        self.tools: list[tuple[str, str]] | None = None
        self.tools_tokens: int | None = None
        self.whole_history = True
        self.opens_with_media = False
        self.subagent = False
        self.unspilled_tools = ""
        self.window: list[Item] = []
        self.history_tokens = 0
        self.results: list[Item] = []
        self.requests: list[Request] = []
        self.summaries: list[Summary] = []
        self.calls: Counter[str] = Counter()
        self.edited: set[str] = set()
        self.goal = ""
        self._goal_words: frozenset[str] = frozenset()
        self._open_calls: dict[str, Event] = {}
        self._surviving_instructions: list[str] = []

    def set_prefix(
        self, tools: list[tuple[str, str]] | None, system: str | None
    ) -> list[PrefixChange]:
        """Take the next request's tools and system prompt, where known, and say what changed.

        A prompt is cached in the order tools, system, history. A change loses all that follows it.
        """
        system_and_history = (self.system_tokens or 0) + self.history_tokens
        index = len(self.requests)
        changes = []
        if tools is not None and tools != self.tools:
            if self.tools is not None:
                where, detail = _tools_change(self.tools, tools)
                lost = (self.tools_tokens or 0) + system_and_history
                changes.append(PrefixChange(index, "tools", where, detail, lost))
            self.tools = tools
            self.tools_tokens = sum(estimate_tokens(text) for _, text in tools)
        if system is not None and system != self.system:
            if self.system is not None:
                where, detail = _system_change(self.system, system)
                changes.append(PrefixChange(index, "system", where, detail, system_and_history))
            self.system = system
            self.system_tokens = estimate_tokens(system)
        return changes

    def add(self, block: Block, place: str, origin: str = "") -> Item:
        """Put a new block at the end of the window."""
        tokens = estimate_tokens(block.text)
        item = Item(block.kind, tokens, place, len(self.requests), origin, block.call_id)
        item.has_media = block.has_media
        self.opens_with_media |= block.has_media and not self.requests
        if block.kind == "call":
            call = self._open_calls[block.call_id] = _call_in(block)
            self.edited.update(_files_touched(call)[1])
            self.calls[block.tool] += 1
        elif block.kind == "result":
            call = self._open_calls.pop(block.call_id, Event("call", tool=block.tool))
            spilled = block.text.startswith("Saved ") and SPILL_SUFFIX in block.text[:1000]
            item.tool = call.tool
            if tokens > MAX_RESULT_TOKENS:
                item.is_large_file = is_file_tool(call.tool) or prints_a_file(call.command)
            item.files = () if spilled else tuple(_files_touched(call)[0])
            self.results.append(item)
        elif block.kind == "user" and (typed := prompts.typed_text(block.text)):
            item.instructions = tuple(_instructions(typed))
            content = prompts.content_words(typed)
            if len(content) >= 2 or not self.goal:
                self.goal, self._goal_words = typed, content
                item.states_goal = True
        if not item.states_goal:
            item.states_goal = _restates_goal(block, self._goal_words)
        self.keep([item])
        return item

    def keep(self, items: Iterable[Item]) -> None:
        """Put items at the end of the window. They may be items that were cut before."""
        for item in items:
            item.left = None
            self.window.append(item)
            self.history_tokens += item.tokens

    def cut(self, length: int) -> list[Item]:
        """Shorten the window to `length` items, and return the ones that were removed."""
        removed = self.window[length:]
        del self.window[length:]
        for item in removed:
            item.left = len(self.requests)
            self.history_tokens -= item.tokens
        return removed

    def record_compaction(
        self,
        removed: list[Item],
        text: str,
        place: str,
        *,
        trigger: str | None = None,
        reported_before: int | None = None,
        is_readable: bool = True,
    ) -> None:
        """Record that the summary `text`, which is already in the window, replaces `removed`."""
        gone = [one for item in removed if item.left is not None for one in item.instructions]
        given = list(dict.fromkeys(self._surviving_instructions + gone))
        lost = tuple(missing(given, text)) if text else None
        if lost and not is_readable:
            lost = None  # They may be in the part that is encrypted.
        self._surviving_instructions = [one for one in given if one not in (lost or ())]
        entered = len(self.requests)
        sizes = sum(item.tokens for item in removed), self.history_tokens
        self.summaries.append(Summary(place, entered, trigger, reported_before, *sizes, lost))

    def add_request(
        self, place: str, model: str, timestamp: object, changes: list[PrefixChange]
    ) -> Request:
        """Record that the window as it stands was sent to the model."""
        sizes = self.system_tokens, self.tools_tokens, self.history_tokens
        request = Request(place, model, epoch_seconds(timestamp), *sizes, changes)
        self.requests.append(request)
        return request

    def since_goal(self) -> SinceGoal | None:
        """How far back the goal was last stated, or None if nothing in the window states it.

        A step is a reply of the model, and is finished once something else follows it.
        """
        tokens = steps = 0
        answered = False
        for item in reversed(self.window):
            if item.states_goal:
                return SinceGoal(item, tokens, steps)
            tokens += item.tokens
            if item.kind not in FROM_MODEL:
                answered = True
            elif answered:
                steps += 1
                answered = False
        return None


def _tools_change(old: list[tuple[str, str]], new: list[tuple[str, str]]) -> tuple[str, str]:
    """Where two lists of tool names and definitions first differ, and what changed."""
    before, after = dict(old), dict(new)
    names_by_verb = {
        "added": [name for name in after if name not in before],
        "removed": [name for name in before if name not in after],
        "redefined": [name for name in after if name in before and after[name] != before[name]],
    }
    changes = [f"{verb} {', '.join(names)}" for verb, names in names_by_verb.items() if names]
    old_order = [name for name in before if name in after]
    new_order = [name for name in after if name in before]
    if old_order != new_order:
        changes.append("reordered")
    return f"tools[{shared_length(old, new)}]", "; ".join(changes)


def _system_change(old: str, new: str) -> tuple[str, str]:
    """Where two system prompts first differ, and a short diff.

    The first difference is what breaks the cache, so the diff shows only the text near it.
    """
    shared = old[: shared_length(old, new)]
    line_number = shared.count("\n") + 1
    column = len(shared) - shared.rfind("\n")
    old_lines = _lines_from(old, line_number, column)
    new_lines = _lines_from(new, line_number, column)
    diff = [line[:240] for line in difflib.unified_diff(old_lines, new_lines, n=0, lineterm="")]
    # The first two lines of a unified diff are its file headers.
    changed = [line for line in diff[2:] if not line.startswith("@@")]
    return f"system prompt, line {line_number}, column {column}", "\n".join(changed[:20])


def _lines_from(text: str, line_number: int, column: int) -> list[str]:
    """A line, from at most 100 characters before `column`, and the 200 lines after it."""
    lines = text.split("\n")[line_number - 1 : line_number + 200]
    if column > 100:
        lines[0] = "…" + lines[0][column - 100 :]
    return lines


def _instructions(text: str) -> list[str]:
    """The sentences of a typed message that a summary should keep: no questions and no code."""
    # A line that starts in lower case continues the sentence before it.
    prose = re.sub(r"\n[ \t]*(?=[a-z])", " ", without_code(text))
    return [
        sentence
        for sentence in split_sentences(prose)
        if len(prompts.content_words(sentence)) >= 2 and not sentence.endswith("?")
    ]


def _restates_goal(block: Block, goal: frozenset[str]) -> bool:
    """Whether a block that the user did not type brings the goal back to the end of the window."""
    if block.kind == "call":
        is_planning_script = block.tool == "exec" and "tools.update_plan(" in block.text
        return is_planning_script or block.tool.lower() in _PLANNING_TOOLS
    if block.kind == "summary":
        return True
    if block.kind == "thinking":
        return False
    tail = block.text[-600:]
    lower_tail = tail.lower()
    names_goal = "goal" in lower_tail or "objective" in lower_tail
    if names_goal and re.search(_GOAL_LABEL, tail):
        return True
    if block.kind == "result":
        return False
    if names_goal and re.search(_GOAL_PHRASE, tail):
        return True
    return len(goal) >= 3 and says(goal, words(tail))


def _call_in(block: Block) -> Event:
    """A block's tool call, with the command and the paths that its arguments name."""
    arguments = mapping(parsed(block.text))
    if not arguments and "*** Begin Patch" in block.text:
        arguments = {"command": block.text}
    return with_call(Event("call"), block.tool, arguments)


def _files_touched(call: Event) -> tuple[list[str], list[str]]:
    """The files that a tool call reads whole or in part, and those that it changes."""
    paths, tool = list(call.paths), call.tool.lower()
    if paths and (_READING_TOOL.search(tool) or call.command == "view"):
        return paths, []
    if paths and (call.edits or _WRITING_TOOL.search(tool)):
        return [], paths
    return (paths + printed_files(call.command) if call.command else []), []
