"""Captured API traffic: requests are sorted into conversations and compared with their last."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from memory.tokens import estimate_tokens
from memory.transcripts import api_shapes, intent
from memory.transcripts.api_shapes import FROM_MODEL, Block
from memory.transcripts.conversation import Conversation, Item, PrefixChange, Request, moment
from memory.transcripts.json_records import Json, mapping, parsed, sequence, string

_OPEN_THREADS = 32
"""Conversations that may run side by side in one capture."""
_SHRUNK = 0.6
_SUMMARY = re.compile(r"(?i)\bsummary\b|summari[sz]ed|compacted|previous conversation")
_WRAPPERS = ("request", "request_body", "body", "params", "response", "response_body")


class _Thread:
    """A conversation, with its latest request kept for comparison with the next."""

    def __init__(self, format: str) -> None:
        self.conversation = Conversation(format)
        self.blocks: list[Block] = []
        self.tools: list[tuple[str, str]] = []
        self.handles: set[str] = set()
        self.reply: list[tuple[Block, str]] = []

    def advance(
        self, body: Json, system: str, history: list[tuple[int, Block]], place: str, at: object
    ) -> Request:
        conversation, tools = self.conversation, api_shapes.loaded_tools(body.get("tools"))
        key, was_system, was_tools = api_shapes.history_key(body), conversation.system, self.tools
        placed = [(block, f"{place} {key}[{number}]") for number, block in history]
        sent = conversation.history
        changes = []
        if conversation.requests and tools != was_tools:
            behind = sum(size for _, size in conversation.tools or ())
            behind += (conversation.system_tokens or 0) + sent
            changes.append(PrefixChange("tools", *_tool_change(was_tools, tools), behind))
        if was_system is not None and system != was_system:
            behind = (conversation.system_tokens or 0) + sent
            changes.append(PrefixChange("system", *_text_change(was_system, system), behind))
        if body.get("previous_response_id") or body.get("conversation"):
            conversation.whole_history &= bool(self.reply)
            for block, where in self.reply + placed:
                self.blocks.append(block)
                conversation.add(block, where)
        else:
            changes += self._replace(placed, place)
        if tools != was_tools or conversation.tools is None:
            conversation.tools = [(name, estimate_tokens(text)) for name, text in tools]
        self.tools, self.reply = tools, []
        if system or not isinstance(body.get("prompt"), dict):  # else the provider stores it
            conversation.set_system(system)
        request = conversation.ask(place, string(body.get("model")), at)
        request.changes = changes
        if conversation.format == "anthropic":
            marks = list(api_shapes.cache_marks(body))
            request.asks_for_cache = bool(marks)
            request.cache_seconds = 3600 if any(it.get("ttl") == "1h" for it in marks) else 300
        elif body.get("prompt_cache_retention") == "24h":
            request.cache_seconds = 86400
        return request

    def _replace(self, placed: list[tuple[Block, str]], place: str) -> list[PrefixChange]:
        """Make the window this history. A block that only moved keeps its identity."""
        conversation, old = self.conversation, self.blocks
        new = [block for block, _ in placed]
        same = _first_difference(old, new)
        before = conversation.history
        gone = conversation.cut(same)
        spare: dict[Block, list[Item]] = defaultdict(list)
        for block, item in zip(old[same:], gone, strict=True):
            spare[block].append(item)
        fresh = []
        for block, where in placed[same:]:
            if spare.get(block):
                conversation.keep([spare[block].pop(0)])
            else:
                conversation.add(block, where)
                fresh += [block.text] if block.kind not in ("call", "result") else []
        self.blocks = new
        if not gone or same == len(new):
            return []
        shrunk = conversation.history < _SHRUNK * before or _SUMMARY.search(new[same].text[:400])
        if fresh and len(new) < len(old) and shrunk:
            conversation.summarised(gone, "\n".join(fresh), place)
        where = placed[same][1].removeprefix(place).strip()
        return [PrefixChange("messages", where, "", sum(item.tokens for item in gone))]


class ApiTraffic:
    """Reads requests and responses in the order in which they were captured."""

    def __init__(self) -> None:
        self.conversations: list[Conversation] = []
        self._threads: list[_Thread] = []
        self._waiting: list[tuple[_Thread, Request]] = []

    def feed(self, record: Json, place: str, at: object = None) -> bool:
        """Take in a request, a response, or a wrapper of them. False if it is none of these."""
        at = record.get("timestamp") or record.get("time") or record.get("ts") or at
        if shape := api_shapes.shape_of(record):
            self._request(record, shape, place, at)
            if "usage" in record or "response" in record:
                self._response(next(_unwrapped(record), record), at)
            return True
        inner = [self.feed(part, place, at) for part in _unwrapped(record)]
        replies = {"choices", "output", "stop_reason"} & record.keys() and "model" in record
        if replies or isinstance(record.get("usage"), dict):
            self._response(record, at)
            return True
        return any(inner)

    def _request(self, body: Json, shape: str, place: str, at: object) -> None:
        system, history = api_shapes.split(body)
        stored = body.get("conversation")
        handle = string(body.get("previous_response_id") or mapping(stored).get("id") or stored)
        thread = self._continued([block for _, block in history], system, handle, body)
        if thread is None:
            thread = _Thread(shape)
            self.conversations.append(thread.conversation)
        elif thread.conversation.format != shape and len(thread.conversation.requests) == 1:
            thread.conversation.format = shape  # a first request may have nothing to tell by
        thread.handles.add(handle)
        others = [it for it in self._threads if it is not thread]
        self._threads = [thread, *others[: _OPEN_THREADS - 1]]
        request = thread.advance(body, system, history, place, at)
        self._waiting = [(thread, request), *self._waiting[: _OPEN_THREADS - 1]]

    def _continued(self, new: list[Block], system: str, handle: str, body: Json) -> _Thread | None:
        """The conversation that a request goes on with: the one it shares most history with."""
        threads = self._threads
        if handle:
            known = [it for it in threads if handle in it.handles]
            # Without responses, there are no ids to follow the chain by.
            known += [it for it in threads if it.conversation.format == "openai-responses"]
            return next(iter(known), None)
        mine = {it for it in new if (intent.typed(it.text) if it.kind == "user" else it.text)}
        running = any(block.kind in FROM_MODEL for block in new)
        tools = api_shapes.loaded_tools(body.get("tools"))

        def same_agent(thread: _Thread) -> bool:
            return (bool(tools) and tools == thread.tools) or system == thread.conversation.system

        def kinship(thread: _Thread) -> int:
            if not running and not same_agent(thread) and bool(tools) != bool(thread.tools):
                return 0  # a side call on the same prompt, such as for a title
            shared = mine.intersection(thread.blocks)
            opening = thread.blocks and new[: len(thread.blocks)] == thread.blocks
            if opening or any(block.call_id for block in shared):
                return len(shared) + 1 + same_agent(thread)
            return len(shared) if same_agent(thread) and (system or tools) else 0

        best = max(threads, key=kinship, default=None)
        if best is not None and kinship(best):
            return best
        if running or any(_SUMMARY.search(block.text[:400]) for block in new[:3]):
            return next((it for it in threads if same_agent(it) and it.blocks), None)
        return None

    def _response(self, body: Json, at: object) -> None:
        """It answers the latest open request, for its model if there is one."""
        model = string(body.get("model"))
        fitting = [it for it in self._waiting if model.startswith(it[1].model)] or self._waiting
        if not fitting:
            return
        thread, request = answered = fitting[0]
        self._waiting = [it for it in self._waiting if it is not answered]
        request.usage = api_shapes.reported(mapping(body.get("usage")))
        request.at = request.at or moment(at or body.get("created_at") or body.get("created"))
        thread.handles.add(string(body.get("id")))
        output = [
            block for it in api_shapes.reply_messages(body) for block in api_shapes.blocks(it)
        ]
        thread.reply = [(block, request.place) for block in output]


def _unwrapped(record: Json) -> Iterator[Json]:
    for key in _WRAPPERS:
        value = parsed(record.get(key))
        if isinstance(value, dict):
            yield value
        elif isinstance(value, str):
            yield _streamed(value)
    for key in ("requests", "exchanges", "interactions"):
        yield from map(mapping, sequence(record.get(key)))


def _streamed(events: str) -> Json:
    """The response in a stream of server-sent events, as far as its usage goes."""
    response: Json = {}
    for data in re.findall(r'(?m)^data: ?(.*"usage".*)$', events):
        event = mapping(parsed(data))
        body = mapping(event.get("message") or event.get("response")) or event
        given = {key: it for key, it in mapping(body.get("usage")).items() if it is not None}
        response |= body | {"usage": mapping(response.get("usage")) | given}
    return response


def _first_difference(old: Sequence[object], new: Sequence[object]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((at for at, (was, now) in pairs if was != now), min(len(old), len(new)))


def _tool_change(old: list[tuple[str, str]], new: list[tuple[str, str]]) -> tuple[str, str]:
    was, now = dict(old), dict(new)
    moved = [it for it in was if it in now] != [it for it in now if it in was]
    kinds = {
        "added": [name for name in now if name not in was],
        "removed": [name for name in was if name not in now],
        "redefined": [name for name in now if name in was and now[name] != was[name]],
    }
    told = [f"{verb} {', '.join(names)}" for verb, names in kinds.items() if names]
    return f"tools[{_first_difference(old, new)}]", "; ".join(told + ["reordered"] * moved)


def _text_change(old: str, new: str) -> tuple[str, str]:
    import difflib

    start = old[: _first_difference(old, new)]
    line, column = start.count("\n") + 1, len(start) - start.rfind("\n")
    # The cache cares for the first difference, so the diff stays near it.
    near = [text.split("\n")[line - 1 : line + 200] for text in (old, new)]
    skip = max(0, column - 100)
    for lines in near:
        lines[0] = "…" * bool(skip) + lines[0][skip:]
    diff = [it[:240] for it in difflib.unified_diff(near[0], near[1], n=0, lineterm="")]
    changed = [it for it in diff[2:] if not it.startswith("@@")]
    return f"system prompt, line {line}, column {column}", "\n".join(changed[:20])
