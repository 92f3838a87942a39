"""The model of a conversation in any format. It keeps sizes and places, but not bulky text."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from memory.files import SPILL_SUFFIX
from memory.language.restating import missing
from memory.tokens import estimate_tokens
from memory.transcripts import intent
from memory.transcripts.api_shapes import FROM_MODEL, Block, Kind, ReportedUsage


@dataclass(slots=True)
class Item:
    """A block that was in the window from request `entered` until before request `left`.

    `place` says where it is in the capture. `origin` is the id of its record, if that has one.
    """

    kind: Kind
    tokens: int
    place: str
    entered: int
    origin: str
    tool: str = ""
    files: tuple[str, ...] = ()
    instructions: tuple[str, ...] = ()
    states_goal: bool = False
    left: int | None = None


@dataclass(frozen=True)
class PrefixChange:
    """How a request's prefix differs from the one before, and the tokens that lose the cache."""

    part: str
    where: str
    detail: str
    tokens: int


@dataclass(slots=True)
class Request:
    """One call of the model. Sizes are estimates, and None means that the format lacks a value."""

    place: str
    model: str
    timestamp: float | None
    system_tokens: int | None
    tools_tokens: int | None
    history_tokens: int
    usage: ReportedUsage | None = None
    changes: list[PrefixChange] = field(default_factory=list)
    asks_for_cache: bool = True
    cache_seconds: int = 300

    @property
    def estimate(self) -> int:
        return (self.system_tokens or 0) + (self.tools_tokens or 0) + self.history_tokens


@dataclass(frozen=True)
class Summary:
    """A compaction, which took effect at request `entered`."""

    place: str
    entered: int
    trigger: str | None
    reported_before: int | None
    history_before: int
    history_after: int
    lost: tuple[str, ...] | None


class SinceGoal(NamedTuple):
    """The last statement of the goal, and the tokens and finished steps after it."""

    statement: Item
    tokens: int
    steps: int


class Conversation:
    """The current window of a conversation, and the requests and compactions that led to it.

    `tools` holds the name and the tokens of each tool. `whole_history` is false if part of the
    history is stored with the provider and missing from the capture.
    """

    def __init__(self, format: str) -> None:
        self.format = format
        self.system: str | None = None
        self.system_tokens: int | None = None
        self.tools: list[tuple[str, int]] | None = None
        self.whole_history = True
        self.subagent = False
        self.window: list[Item] = []
        self.history_tokens = 0
        self.results: list[Item] = []
        self.requests: list[Request] = []
        self.summaries: list[Summary] = []
        self.calls: Counter[str] = Counter()
        self.edited: set[str] = set()
        self._goal_words: frozenset[str] | None = None
        # For the id of each call that has no result yet: its tool, and the files that it reads.
        self._open_calls: dict[str, tuple[str, list[str]]] = {}
        self._surviving_instructions: list[str] = []

    def set_system(self, text: str) -> None:
        if text != self.system:
            self.system = text
            self.system_tokens = estimate_tokens(text)

    def add(self, block: Block, place: str, origin: str = "") -> None:
        """Put a new block at the end of the window."""
        item = Item(block.kind, estimate_tokens(block.text), place, len(self.requests), origin)
        if block.kind == "call":
            files_read, files_changed = intent.files_touched(block)
            self._open_calls[block.call_id] = (block.tool, files_read)
            self.edited.update(files_changed)
            self.calls[block.tool] += 1
        elif block.kind == "result":
            item.tool, files_read = self._open_calls.pop(block.call_id, (block.tool, []))
            spilled = block.text.startswith("Saved ") and SPILL_SUFFIX in block.text[:1000]
            item.files = () if spilled else tuple(files_read)
            self.results.append(item)
        elif block.kind == "user" and (typed := intent.typed_text(block.text)):
            item.instructions = tuple(intent.instructions(typed))
            words = intent.content_words(typed)
            if len(words) >= 2 or self._goal_words is None:
                self._goal_words = words
                item.states_goal = True
        if not item.states_goal:
            item.states_goal = intent.restates_goal(block, self._goal_words or frozenset())
        self.keep([item])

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
    ) -> None:
        """Record that the summary `text`, which is already in the window, replaces `removed`."""
        entered = len(self.requests)
        # An item that was cut and then put back is in both lists, and must count once.
        old_items = {id(item): item for item in self.window if item.entered < entered}
        old_items |= {id(item): item for item in removed}
        tokens_before = sum(item.tokens for item in old_items.values())

        instructions = list(self._surviving_instructions)
        for item in removed:
            if item.left is not None:
                instructions += item.instructions
        instructions = list(dict.fromkeys(instructions))
        # An encrypted summary has no text, so what it lost is unknown.
        lost = tuple(missing(instructions, text)) if text else None
        self._surviving_instructions = [
            instruction for instruction in instructions if instruction not in (lost or ())
        ]
        self.summaries.append(
            Summary(
                place, entered, trigger, reported_before, tokens_before, self.history_tokens, lost
            )
        )

    def add_request(self, place: str, model: str, timestamp: object) -> Request:
        """Record that the window as it stands was sent to the model."""
        tools_tokens = None if self.tools is None else sum(tokens for _, tokens in self.tools)
        request = Request(
            place,
            model,
            parse_timestamp(timestamp),
            self.system_tokens,
            tools_tokens,
            self.history_tokens,
        )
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


def parse_timestamp(value: object) -> float | None:
    """Seconds since 1970, from an ISO timestamp or from a count of seconds or milliseconds."""
    if isinstance(value, int | float):
        if not 0 < value < 1e14:
            return None
        is_milliseconds = value > 1e11  # As seconds, that would be after the year 5000.
        return value / 1000 if is_milliseconds else value
    try:
        stamp = datetime.fromisoformat(str(value))
        return stamp.replace(tzinfo=stamp.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
