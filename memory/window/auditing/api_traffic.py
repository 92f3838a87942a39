"""Reading captured API traffic.

Requests are sorted into conversations, and each is compared with the one before it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from memory.harnesses import api_shapes, prompts
from memory.harnesses.api_shapes import FROM_MODEL, Block
from memory.harnesses.logs import epoch_seconds
from memory.support.json_records import Json, mapping, parsed, sequence, string
from memory.support.text import shared_length
from memory.window.auditing.conversation import Conversation, Item, PrefixChange, Request

_MAX_OPEN_THREADS = 32
"""This many conversations may run side by side in one capture."""
_COMPACTED_SHARE = 0.6
"""A history that shrinks to less than this share of its tokens may have been compacted."""
_SUMMARY_WORDS = r"(?i)\bsummary\b|summari[sz]ed|compacted|previous conversation"
_WRAPPER_KEYS = ("request", "request_body", "body", "params", "response", "response_body")

_History = list[tuple[int, Block]]


class _Thread:
    """A conversation, with its latest request kept for comparison with the next.

    `ids` are the response and conversation ids by which a later request can continue it.
    `reply` holds the blocks of the latest response, each with its place in the capture.
    """

    def __init__(self, format: str) -> None:
        self.conversation = Conversation(format)
        self.blocks: list[Block] = []
        self.ids: set[str] = set()
        self.reply: list[tuple[Block, str]] = []

    def advance(
        self, body: Json, system: str, history: _History, place: str, time: object
    ) -> Request:
        """Bring the conversation up to date with its next request, and return that request."""
        conversation = self.conversation
        tools = api_shapes.loaded_tools(body.get("tools"))
        key = api_shapes.history_key(body)
        placed_blocks = [(block, f"{place} {key}[{number}]") for number, block in history]
        provider_stores_system = not system and isinstance(body.get("prompt"), dict)
        changes = conversation.set_prefix(tools, None if provider_stores_system else system)
        if body.get("previous_response_id") or body.get("conversation"):
            self._extend_history(placed_blocks)
        else:
            changes += self._replace_history(placed_blocks, place)
        self.reply = []
        request = conversation.add_request(place, string(body.get("model")), time, changes)
        if conversation.format == "anthropic":
            marks = list(api_shapes.cache_marks(body))
            request.asks_for_cache = bool(marks)
            request.cache_seconds = 3600 if any(mark.get("ttl") == "1h" for mark in marks) else 300
        else:
            lifetime = mapping(body.get("prompt_cache_options")).get("ttl")
            lifetime = lifetime or body.get("prompt_cache_retention")
            request.cache_seconds = api_shapes.seconds_in(lifetime)
        return request

    def _extend_history(self, placed_blocks: list[tuple[Block, str]]) -> None:
        """Append the last reply and the new blocks, for a history that the provider stores."""
        if not self.reply:
            self.conversation.whole_history = False
        for block, block_place in self.reply + placed_blocks:
            self.blocks.append(block)
            self.conversation.add(block, block_place)

    def _replace_history(
        self, placed_blocks: list[tuple[Block, str]], place: str
    ) -> list[PrefixChange]:
        """Make these blocks the window, and return the change if earlier ones were rewritten.

        A block that only moved keeps its item, so it does not count as new.
        """
        conversation = self.conversation
        old_blocks = self.blocks
        new_blocks = [block for block, _ in placed_blocks]
        shared = shared_length(old_blocks, new_blocks)
        tokens_before = conversation.history_tokens
        removed = conversation.cut(shared)
        reusable_items: dict[Block, list[Item]] = defaultdict(list)
        for block, item in zip(old_blocks[shared:], removed, strict=True):
            reusable_items[block].append(item)
        new_texts = []
        for block, block_place in placed_blocks[shared:]:
            if reusable_items.get(block):
                conversation.keep([reusable_items[block].pop(0)])
            else:
                conversation.add(block, block_place)
                if block.kind not in ("call", "result"):
                    new_texts.append(block.text)
        self.blocks = new_blocks
        if not removed or shared == len(new_blocks):
            return []
        first_changed, changed_place = placed_blocks[shared]
        shrank = conversation.history_tokens < _COMPACTED_SHARE * tokens_before
        looks_compacted = shrank or _looks_like_summary(first_changed)
        if new_texts and len(new_blocks) < len(old_blocks) and looks_compacted:
            conversation.record_compaction(removed, "\n".join(new_texts), place)
        where = changed_place.removeprefix(place).strip()
        lost = sum(item.tokens for item in removed)
        return [PrefixChange(len(conversation.requests), "messages", where, "", lost)]


class ApiTraffic:
    """Reads requests and responses in the order in which they were captured."""

    def __init__(self) -> None:
        self.conversations: list[Conversation] = []
        # In both lists, the most recent entry comes first.
        self._threads: list[_Thread] = []
        self._unanswered: list[tuple[_Thread, Request]] = []

    def feed(self, record: Json, place: str, timestamp: object = None) -> bool:
        """Take in a request, a response, or a wrapper of them. Return False for anything else."""
        timestamp = record.get("timestamp") or record.get("time") or record.get("ts") or timestamp
        if shape := api_shapes.shape_of(record):
            self._add_request(record, shape, place, timestamp)
            if "usage" in record or "response" in record:
                # The response is either wrapped in the record or merged into it.
                self._add_response(next(_unwrapped(record), record), timestamp)
            return True
        recognised = [self.feed(part, place, timestamp) for part in _unwrapped(record)]
        is_reply = {"choices", "output", "stop_reason"} & record.keys() and "model" in record
        if is_reply or isinstance(record.get("usage"), dict):
            self._add_response(record, timestamp)
            return True
        return any(recognised)

    def _add_request(self, body: Json, shape: str, place: str, timestamp: object) -> None:
        system, history = api_shapes.split_request(body)
        stored = body.get("conversation")
        chain_id = string(body.get("previous_response_id") or mapping(stored).get("id") or stored)
        if chain_id:
            thread = self._thread_by_id(chain_id)
        else:
            thread = self._thread_by_history([block for _, block in history], system, body)
        if thread is None:
            thread = _Thread(shape)
            self.conversations.append(thread.conversation)
        elif thread.conversation.format != shape and len(thread.conversation.requests) == 1:
            # A first request may hold nothing that tells the APIs apart, so the second decides.
            thread.conversation.format = shape
        thread.ids.add(chain_id)
        others = [other for other in self._threads if other is not thread]
        self._threads = [thread, *others[: _MAX_OPEN_THREADS - 1]]
        request = thread.advance(body, system, history, place, timestamp)
        self._unanswered = [(thread, request), *self._unanswered[: _MAX_OPEN_THREADS - 1]]

    def _thread_by_id(self, chain_id: str) -> _Thread | None:
        """The thread that a request continues by naming a response or a stored conversation."""
        named = [thread for thread in self._threads if chain_id in thread.ids]
        # A capture without responses has no ids to follow, so the latest chain is assumed.
        chains = [one for one in self._threads if one.conversation.format == "openai-responses"]
        return next(iter(named or chains), None)

    def _thread_by_history(self, blocks: list[Block], system: str, body: Json) -> _Thread | None:
        """The thread that a request continues, which is the one it shares most history with."""
        blocks_with_text = {block for block in blocks if _has_own_text(block)}
        has_replies = any(block.kind in FROM_MODEL for block in blocks)
        tools = api_shapes.loaded_tools(body.get("tools"))

        def same_agent(thread: _Thread) -> bool:
            known = thread.conversation
            return (bool(tools) and tools == known.tools) or system == known.system

        def similarity(thread: _Thread) -> int:
            has_tools = bool(thread.conversation.tools)
            if not has_replies and not same_agent(thread) and bool(tools) != has_tools:
                return 0  # This is a side call on the same prompt, such as one for a title.
            shared = blocks_with_text.intersection(thread.blocks)
            extends_thread = thread.blocks and blocks[: len(thread.blocks)] == thread.blocks
            if extends_thread or any(block.call_id for block in shared):
                return len(shared) + (2 if same_agent(thread) else 1)
            return len(shared) if same_agent(thread) and (system or tools) else 0

        best = max(self._threads, key=similarity, default=None)
        if best is not None and similarity(best):
            return best
        # A request that shares no history may follow a compaction of the same agent's thread.
        if has_replies or any(_looks_like_summary(block) for block in blocks[:3]):
            return next((one for one in self._threads if same_agent(one) and one.blocks), None)
        return None

    def _add_response(self, body: Json, timestamp: object) -> None:
        """Attach a response to the latest unanswered request, preferring one for its model."""
        if not self._unanswered:
            return
        model = string(body.get("model"))
        waiting = next((one for one in self._unanswered if model.startswith(one[1].model)), None)
        thread, request = waiting or self._unanswered[0]
        self._unanswered.remove((thread, request))
        request.usage = api_shapes.reported_usage(mapping(body.get("usage")))
        if not request.timestamp:
            timestamp = timestamp or body.get("created_at") or body.get("created")
            request.timestamp = epoch_seconds(timestamp)
        thread.ids.add(string(body.get("id")))
        thread.reply = [
            (block, request.place)
            for message in api_shapes.reply_messages(body)
            for block in api_shapes.blocks(message)
        ]


def _has_own_text(block: Block) -> bool:
    """Whether a block has text, apart from what a harness adds to a user's message."""
    return bool(prompts.typed_text(block.text) if block.kind == "user" else block.text)


def _looks_like_summary(block: Block) -> bool:
    return re.search(_SUMMARY_WORDS, block.text[:400]) is not None


def _unwrapped(record: Json) -> Iterator[Json]:
    """The requests and responses that a logger has wrapped in `record`."""
    for key in _WRAPPER_KEYS:
        value = parsed(record.get(key))
        if isinstance(value, dict):
            yield value
        elif isinstance(value, str):
            yield _streamed_response(value)
    for key in ("requests", "exchanges", "interactions"):
        yield from map(mapping, sequence(record.get(key)))


def _streamed_response(events: str) -> Json:
    """Merge the server-sent events that report usage into one response."""
    response: Json = {}
    for data in re.findall(r'(?m)^data: ?(.*"usage".*)$', events):
        event = mapping(parsed(data))
        body = mapping(event.get("message") or event.get("response")) or event
        usage = mapping(body.get("usage"))
        known_usage = {key: value for key, value in usage.items() if value is not None}
        response |= body | {"usage": mapping(response.get("usage")) | known_usage}
    return response
