"""One conversation, whatever recorded it. It keeps sizes and places, and lets bulk text go."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from memory.files import SPILL_SUFFIX
from memory.language.restating import missing
from memory.tokens import estimate_tokens
from memory.transcripts import intent
from memory.transcripts.api_shapes import FROM_MODEL, Block, Kind, ReportedUsage


@dataclass(slots=True)
class Item:
    """A block that was in the window from request `entered` until before request `left`."""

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
    """One call of the model. Sizes are estimates; None is what the format does not hold."""

    place: str
    model: str
    at: float | None
    system: int | None
    tools: int | None
    history: int
    usage: ReportedUsage | None = None
    changes: list[PrefixChange] = field(default_factory=list)
    asks_for_cache: bool = True
    cache_seconds: int = 300

    @property
    def estimate(self) -> int:
        return (self.system or 0) + (self.tools or 0) + self.history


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


class Conversation:
    def __init__(self, format: str) -> None:
        self.format = format
        self.system: str | None = None
        self.system_tokens: int | None = None
        self.tools: list[tuple[str, int]] | None = None
        self.whole_history = True
        self.subagent = False
        self.window: list[Item] = []
        self.history = 0
        self.results: list[Item] = []
        self.requests: list[Request] = []
        self.summaries: list[Summary] = []
        self.calls: Counter[str] = Counter()
        self.edited: set[str] = set()
        self._goal: frozenset[str] | None = None
        self._open: dict[str, tuple[str, list[str]]] = {}
        self._carried: list[str] = []

    def set_system(self, text: str) -> None:
        if text != self.system:
            self.system, self.system_tokens = text, estimate_tokens(text)

    def add(self, block: Block, place: str, origin: str = "") -> None:
        item = Item(block.kind, estimate_tokens(block.text), place, len(self.requests), origin)
        if block.kind == "call":
            read, changed = intent.files_touched(block)
            self._open[block.call_id] = (block.tool, read)
            self.edited.update(changed)
            self.calls[block.tool] += 1
        elif block.kind == "result":
            item.tool, read = self._open.pop(block.call_id, (block.tool, []))
            spilled = block.text.startswith("Saved ") and SPILL_SUFFIX in block.text[:1000]
            item.files = () if spilled else tuple(read)
            self.results.append(item)
        elif block.kind == "user" and (typed := intent.typed(block.text)):
            item.instructions = tuple(intent.instructions(typed))
            if len(said := intent.substance(typed)) >= 2 or self._goal is None:
                self._goal, item.states_goal = said, True
        item.states_goal = item.states_goal or intent.restates(block, self._goal or frozenset())
        self.keep([item])

    def keep(self, items: Iterable[Item]) -> None:
        """Put items at the end of the window, also ones that had been cut."""
        for item in items:
            item.left = None
            self.window.append(item)
            self.history += item.tokens

    def cut(self, length: int) -> list[Item]:
        """Shorten the window to `length` items, and return the rest."""
        gone = self.window[length:]
        del self.window[length:]
        for item in gone:
            item.left = len(self.requests)
            self.history -= item.tokens
        return gone

    def summarised(
        self,
        gone: list[Item],
        text: str,
        place: str,
        *,
        trigger: str | None = None,
        reported_before: int | None = None,
    ) -> None:
        """Record that `text`, now in the window, stands for the items that were cut."""
        earlier = {id(item): item for item in self.window if item.entered < len(self.requests)}
        before = sum(item.tokens for item in (earlier | {id(it): it for it in gone}).values())
        given = [it for item in gone if item.left is not None for it in item.instructions]
        given = list(dict.fromkeys(self._carried + given))
        lost = missing(given, text) if text else None  # an encrypted summary cannot be read
        self._carried = [it for it in given if it not in (lost or ())]
        entered, shown = len(self.requests), None if lost is None else tuple(lost)
        self.summaries.append(
            Summary(place, entered, trigger, reported_before, before, self.history, shown)
        )

    def ask(self, place: str, model: str, at: object) -> Request:
        """Record that the window as it stands was sent to the model."""
        tools = None if self.tools is None else sum(tokens for _, tokens in self.tools)
        request = Request(place, model, moment(at), self.system_tokens, tools, self.history)
        self.requests.append(request)
        return request

    def since_goal(self) -> tuple[Item, int, int] | None:
        """The last statement of the goal, and the tokens and finished steps after it."""
        tokens = steps = 0
        answered = False
        for item in reversed(self.window):
            if item.states_goal:
                return item, tokens, steps
            tokens += item.tokens
            if item.kind not in FROM_MODEL:
                answered = True
            elif answered:
                steps, answered = steps + 1, False
        return None


def moment(value: object) -> float | None:
    """Seconds since 1970, from an ISO timestamp or from a count of seconds or milliseconds."""
    if isinstance(value, int | float):
        return None if not 0 < value < 1e14 else value / 1000 if value > 1e11 else value
    try:
        stamp = datetime.fromisoformat(str(value))
        return stamp.replace(tzinfo=stamp.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
