"""Reading a Codex rollout, which logs the items of the history and the events around them."""

from collections.abc import Iterator

from memory.harnesses import logs, prompts
from memory.harnesses.api_shapes import (
    FROM_MODEL,
    Block,
    blocks,
    loaded_tools,
    reported_usage,
    text_of,
)
from memory.harnesses.codex import history
from memory.harnesses.codex.calls import Calls
from memory.harnesses.event import Event, Kind
from memory.harnesses.logs import Detail, Header, Log, Record
from memory.harnesses.tools import answer_events
from memory.support.json_records import Json, count, mapping, parsed, sequence, string

_MAX_ANCESTORS = 20


class Reader:
    def __init__(self, log: Log, header: Header, detail: Detail, depth: int = 0) -> None:
        self._log = log
        self._header = header
        self._detail = detail
        self._depth = depth
        self._calls = Calls(wants_files=detail == "window")
        self._copied: history.CopiedStart | None = None
        self._folder = header.folder
        self._by_program = False
        self._questions: dict[str, list[Json]] = {}
        self._model = ""
        self._system = ""
        self._tools: dict[tuple[str, str], None] = {}
        # A copy's messages have no ids in older versions, but the same first thread and number.
        self._first_thread = header.conversation
        self._messages = 0
        self._in_reply = False
        self._awaits_usage = False
        self._has_usage_records = False
        self._last_total_usage: object = None
        # The record that is being read.
        self._line = 0
        self._timestamp: object = None
        self._is_rewound = False

    def read(self, end_ordinal: int | None = None) -> Iterator[Record]:
        rolled_back = history.rolled_back(self._log, end_ordinal)
        reverted_from = history.reverted_from(self._log.path) if end_ordinal is None else None
        skim = history.skip_traffic if self._detail == "talk" else None
        for line, record in self._log.read(skim):
            if history.is_past(record, end_ordinal):
                return
            while rolled_back and line >= rolled_back[-1].stop:
                rolled_back.pop()
            is_rolled_back = bool(rolled_back) and line in rolled_back[-1]
            self._is_rewound = is_rolled_back or history.is_past(record, reverted_from)
            self._line, self._timestamp = line, record.get("timestamp")
            for event in self._record(record):
                if isinstance(event, logs.Requested | logs.Counted):
                    if not (self._copied and self._copied.goes_on):
                        yield event
                elif not self._is_rewound:
                    yield event

    def _record(self, record: Json) -> Iterator[Record]:
        kind, payload = history.unwrapped(record)
        if self._copied:
            self._copied.advance(payload, self._timestamp)
        if kind == "session_meta":
            yield from self._meta(payload)
        elif kind == "turn_context":
            self._model = string(payload.get("model"))
            self._folder = string(payload.get("cwd")) or self._folder
        elif kind == "response_item":
            is_summary = bool(mapping(record.get("metadata")).get("compaction_output"))
            yield from self._item(payload, is_summary)
        elif kind == "compacted":
            yield from self._compaction(payload)
        elif kind == "token_usage_record":
            self._has_usage_records = True
            yield from self._usage(mapping(payload.get("usage")))
        elif payload.get("type") == "token_count":
            # Depending on its version, Codex logs this before a reply's items, after, or twice.
            info = mapping(payload.get("info"))
            total = info.get("total_token_usage")
            if not self._has_usage_records and (not total or total != self._last_total_usage):
                yield from self._usage(mapping(info.get("last_token_usage")))
            self._last_total_usage = total or self._last_total_usage
        elif payload.get("type") == "item_completed":
            yield from self._calls.completed(mapping(payload.get("item")), self._turn("call", ""))

    def _meta(self, meta: Json) -> Iterator[Record]:
        self._first_thread = string(meta.get("forked_from_id") or meta.get("id"))
        if self._copied:
            return  # It is the parent's.
        self._copied = history.CopiedStart(meta, self._timestamp)
        # The SDK runs `codex exec`. With `mcp`, another agent uses Codex as its tool.
        is_headless = meta.get("source") in ("exec", "mcp")
        originator = string(meta.get("originator"))
        self._by_program = is_headless or originator.startswith(("codex_exec", "codex_sdk"))
        if self._detail == "window" and (base := mapping(meta.get("history_base"))):
            yield from self._inherited(base)
        if system := text_of(meta.get("base_instructions")):
            self._system = system
            yield logs.Prefix(system=system)

    def _inherited(self, base: Json) -> Iterator[Record]:
        """The window with which a fork began. Newer versions leave it in the parent's file."""
        path = history.rollout_of(string(base.get("thread_id")), self._log.path)
        if path is None or path == self._log.path or self._depth == _MAX_ANCESTORS:
            yield logs.Gap()
            return
        parent = Reader(Log(path, self._log.warn), self._header, "window", self._depth + 1)
        for event in parent.read(count(base.get("end_ordinal_exclusive"))):
            if isinstance(event, logs.Shown | logs.Compacted):
                yield event._replace(line=self._line)
            elif not isinstance(event, Event | logs.Requested | logs.Counted):
                yield event
        self._tools = parent._tools
        self._last_total_usage = parent._last_total_usage

    def _item(self, item: Json, is_summary: bool) -> Iterator[Record]:
        if prefix := self._prefix_in(item):
            yield prefix
            return
        shown = _blocks(item)
        for block in shown:
            if block.kind in FROM_MODEL and not self._in_reply:
                yield self._request()
            self._in_reply = block.kind in FROM_MODEL
            if block.kind == "call":
                yield from self._calls.call(block, self._turn("call", block.call_id))
                if block.tool == history.QUESTION_TOOL:
                    questions = sequence(mapping(parsed(block.text)).get("questions"))
                    self._questions[block.call_id] = list(map(mapping, questions))
            elif block.kind == "result":
                yield from self._calls.output(block, self._turn("result", block.call_id))
                yield from self._answers(block)
            yield logs.Shown(block, self._line)
        kind: Kind = "agent" if item.get("role") == "assistant" else "person"
        if (text := _talk(shown)) and not is_summary:
            self._messages += 1
            if kind == "agent" or not self._header.is_subagent:
                yield self._turn(kind, string(item.get("id")), text)

    def _answers(self, result: Block) -> Iterator[Event]:
        """What the person picked or typed, if this is the result of a question to them."""
        questions = self._questions.pop(result.call_id, [])
        answers = mapping(mapping(parsed(result.text)).get("answers")) if questions else {}
        answered = [
            (question, _answer(mapping(answers.get(string(question.get("id"))))))
            for question in questions
            if not (question.get("isSecret") or question.get("is_secret"))
        ]
        if answered:
            here = self._turn("person", f"{result.call_id}:answer")
            yield from answer_events(here._replace(call_id=result.call_id), answered)

    def _prefix_in(self, item: Json) -> logs.Prefix | None:
        """Newer versions send the tools and the system prompt as items of the history."""
        if item.get("type") == "additional_tools":
            self._tools |= dict.fromkeys(loaded_tools(item.get("tools")))
            return logs.Prefix(tools=list(self._tools))
        if item.get("role") != "developer":
            return None
        text = text_of(item.get("content"))
        metadata = mapping(item.get("internal_chat_message_metadata_passthrough"))
        is_marked = metadata.get("content_item_kinds") == ["model.base_instructions"]
        return logs.Prefix(system=text) if text and (is_marked or text == self._system) else None

    def _request(self) -> logs.Requested:
        self._awaits_usage = True
        return logs.Requested(self._line, self._model, self._timestamp, rewound=self._is_rewound)

    def _usage(self, figures: Json) -> Iterator[Record]:
        usage = reported_usage(figures)
        if usage is None or not usage.prompt:
            return
        if not self._awaits_usage:
            yield self._request()
            self._in_reply = True
        self._awaits_usage = False
        yield logs.Counted(usage)

    def _compaction(self, payload: Json) -> Iterator[Record]:
        summary = string(payload.get("message"))
        items = [mapping(item) for item in sequence(payload.get("replacement_history"))]
        if any(item.get("type") == "additional_tools" for item in items):
            self._tools = {}
        kept: list[Block] = []
        for item in items:
            if prefix := self._prefix_in(item):
                yield prefix
            else:
                kept += _blocks(item)
        kept = [block for block in kept if not summary or not block.text.endswith(summary)]
        text = "\n\n".join(filter(None, [summary, _talk(kept)]))
        self._messages += 1
        self._in_reply = False
        yield self._turn("compaction", "", text)
        yield logs.Compacted(
            self._line, [*kept, Block("summary", summary)], is_readable=bool(summary)
        )

    def _turn(self, kind: Kind, own_id: str, text: str = "") -> Event:
        turn_id = own_id or logs.derived_id(self._first_thread, self._messages, text)
        at = logs.utc(self._timestamp)
        by_program = kind == "person" and self._by_program
        return Event(kind, text, self._folder, by_program, id=turn_id, line=self._line, at=at)


def _answer(fields: Json) -> str:
    """The labels that were picked and the note that was typed, without Codex's own words."""
    given = (string(one).removeprefix("user_note: ") for one in sequence(fields.get("answers")))
    return ", ".join(one for one in given if one != "None of the above")


def _blocks(item: Json) -> list[Block]:
    if item.get("type") == "ghost_snapshot":
        return []
    if item.get("role") != "user":
        return list(blocks(item))
    parts = history.prompt_parts(item)
    return [Block("user" if is_users else "context", text) for text, is_users in parts]


def _talk(shown: list[Block]) -> str:
    """What the person typed and the agent said, of some blocks."""
    texts = [
        prompts.persons_words(block.text) if block.kind == "user" else block.text.strip()
        for block in shown
        if block.kind in ("user", "assistant")
    ]
    return "\n".join(filter(None, texts))
