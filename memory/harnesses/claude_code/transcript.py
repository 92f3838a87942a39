"""Reading a Claude Code transcript, which has a line for each block of each message."""

from collections import deque
from collections.abc import Iterator

from memory.harnesses import logs, prompts
from memory.harnesses.api_shapes import (
    Block,
    blocks,
    holds_media,
    loaded_tools,
    reported_usage,
    seconds_in,
    text_of,
)
from memory.harnesses.claude_code import lines
from memory.harnesses.claude_code.lines import Tree
from memory.harnesses.event import Event, Kind
from memory.harnesses.logs import Detail, Header, Log, Prefix, Record
from memory.harnesses.prompts import without_slash_command
from memory.harnesses.tools import answer_events, with_call
from memory.support.json_records import Json, count, mapping, sequence, string

_MAX_OPEN_REPLIES = 32
_MAX_OPEN_REQUESTS = 32


def read(log: Log, header: Header, detail: Detail) -> Iterator[Record]:
    """The tree must be known before the first event, so the file is read twice."""
    tree = Tree((record for _, record in log.preview(lines.outline)), header.is_subagent)
    reader = _Reader(tree, header, detail)
    skim = lines.skip_all_but_talk if detail == "talk" else lines.skip_progress
    for line, record in log.read(skim):
        if record and record.get("type") != "progress":
            yield from reader.read(line, record)
    yield from reader.finish_compaction()


class _Reader:
    def __init__(self, tree: Tree, header: Header, detail: Detail) -> None:
        self._tree = tree
        self._header = header
        self._wants_window = detail == "window"
        self._queue = Queue(tree)
        self._prefixes = Prefixes(tree)
        self._was_read = bytearray(len(tree.rewound))
        self._recent_replies: deque[str] = deque(maxlen=_MAX_OPEN_REPLIES)
        self._open_calls: dict[str, Event] = {}
        self._kept_talk: dict[int, list[str]] = {}
        self._boundary: tuple[Event, Json] | None = None
        # The record that is being read, its line, and its number in the tree.
        self._record: Json = {}
        self._line = 0
        self._number: int | None = None
        self._is_rewound = False
        self._entrypoint = ""

    def read(self, line: int, record: Json) -> Iterator[Record]:
        kind = record.get("type")
        if self._wants_window:
            self._prefixes.take(record)
        if lines.is_sidechain(record) != self._header.is_subagent:
            return
        self._record, self._line = record, line
        # A queue operation names none, and belongs to the same process as the lines before it.
        self._entrypoint = string(record.get("entrypoint")) or self._entrypoint
        self._number = self._tree.number(record.get("uuid"))
        if self._number is not None:
            if self._was_read[self._number]:
                return
            self._was_read[self._number] = True
            # A line without an id shares the fate of the message before it.
            if kind in ("user", "assistant"):
                self._is_rewound = bool(self._tree.rewound[self._number])
            elif self._tree.rewound[self._number]:
                return
            else:
                self._is_rewound = False
        if kind == "assistant":
            yield from self._reply()
        elif kind == "queue-operation":
            yield from self._queued(self._queue.delivered(record))
        elif self._is_rewound:
            return
        elif record.get("subtype") == "compact_boundary":
            yield from self.finish_compaction()
            self._boundary = self._turn("compaction", ""), mapping(record.get("compactMetadata"))
        elif record.get("subtype") == "microcompact_boundary":
            call_ids = sequence(mapping(record.get("microcompactMetadata")).get("compactedToolIds"))
            yield logs.Cleared(frozenset(map(string, call_ids)))
        elif record.get("isCompactSummary"):
            self._boundary = self._boundary or (self._turn("compaction", ""), {})
            yield from self.finish_compaction(text_of(lines.parts_of(record)))
        elif kind == "attachment":
            yield from self._attachment()
        elif kind == "user":
            yield from self._users_line()

    def finish_compaction(self, summary: str = "") -> Iterator[Record]:
        """Yield the compaction that a boundary began. Its summary may never have come."""
        if self._boundary is None:
            return
        turn, metadata = self._boundary
        self._boundary = None
        kept = self._tree.kept_by(metadata)
        talk = [text for number in kept for text in self._kept_talk.get(number, ())]
        yield turn._replace(text="\n\n".join([summary, *talk]) if summary else "")
        yield logs.Compacted(
            turn.line,
            [Block("summary", summary)],
            frozenset(map(str, kept)),
            string(metadata.get("trigger")) or None,
            count(metadata.get("preTokens")),
        )

    def _reply(self) -> Iterator[Record]:
        message = mapping(self._record.get("message"))
        if message.get("model") == "<synthetic>":
            return  # The harness's own words, such as an API error.
        yield from self.finish_compaction()
        if self._wants_window:
            yield from self._request(message)
        if self._is_rewound:
            return
        parts = lines.parts_of(self._record)
        prose = text_of([part for part in parts if part.get("type") == "text"])
        yield from self._said("agent", prose.strip())
        for part in parts:
            if part.get("type") == "tool_use" and not self._wants_window:
                yield self._call(part)
        if self._wants_window:
            yield from self._shown(list(blocks({"role": "assistant", "content": parts})))

    def _request(self, message: Json) -> Iterator[Record]:
        """The request behind a reply. All the lines of one reply have the same message id."""
        reply_id = string(message.get("id"))
        if reply_id and reply_id in self._recent_replies:
            return
        self._recent_replies.append(reply_id)
        usage = reported_usage(mapping(message.get("usage")))
        if usage and not usage.prompt and self._number in self._tree.ever_kept:
            return  # A fork repeats the replies that a compaction kept, without their usage.
        record = self._record
        yield self._prefixes.of_reply(record)
        yield logs.Requested(
            self._line,
            string(message.get("model")),
            record.get("timestamp"),
            string(record.get("uuid")),
            self._is_rewound,
            seconds_in(record.get("promptCacheRequested")),
        )
        if usage and usage.prompt:
            yield logs.Counted(usage)

    def _call(self, part: Json) -> Event:
        call_id = string(part.get("id"))
        here = self._turn("call", call_id)._replace(call_id=call_id)
        call = with_call(here, string(part.get("name")), mapping(part.get("input")))
        self._open_calls[call_id] = call
        return call

    def _users_line(self) -> Iterator[Record]:
        record = self._record
        parts = lines.parts_of(record)
        if prompt := lines.prompt_in(record):
            yield from self.finish_compaction()
            self._queue.note_prompt()
            if not self._header.is_subagent:
                yield from self._said("person", prompt)
        elif parts and prompts.is_plan(text := string(parts[0].get("text"))):
            # The agent wrote it, and it is often all that tells what the conversation is about.
            yield from self._said("agent", text.partition(":")[2].strip())
        for part in parts:
            if part.get("type") == "tool_result":
                yield from self._result(part)
        if self._wants_window:
            others = [part for part in parts if part.get("type") != "tool_result"]
            shown = blocks({"role": "user", "content": others})
            is_prompt = len(others) == len(parts) and not lines.is_from_harness(record)
            yield from self._shown([_attributed(block, is_prompt) for block in shown])

    def _result(self, part: Json) -> Iterator[Record]:
        call_id = string(part.get("tool_use_id"))
        text = text_of(part.get("content"))
        if call := self._open_calls.pop(call_id, None):
            status, failed = lines.outcome(self._record, part, text, bool(call.command))
            at = logs.utc(self._record.get("timestamp"))
            yield call.with_result(text, status, failed)._replace(line=self._line, at=at)
        here = self._turn("person", call_id)._replace(call_id=call_id)
        turns = list(answer_events(here, lines.answers_in(self._record)))
        if feedback := lines.feedback_in(part):
            turns = [here._replace(text=feedback)]
        typed = "".join(turn.text for turn in turns if turn.kind == "person")
        self._keep(typed)
        if not self._wants_window:
            yield from turns
        has_media = holds_media(part.get("content"))
        yield from self._shown(
            [Block("result", text.replace(typed, "", 1), "", call_id, has_media)]
        )
        if typed:
            yield from self._shown([Block("user", typed)])

    def _queued(self, text: str) -> Iterator[Record]:
        if text and not self._is_rewound:
            yield from self._said("person", prompts.persons_words(text))
            yield from self._shown([Block("user", text)])

    def _attachment(self) -> Iterator[Record]:
        attachment = mapping(self._record.get("attachment"))
        kind = string(attachment.get("type"))
        is_typed = kind == "queued_command" and not lines.is_from_harness(attachment)
        if is_typed and not self._header.is_subagent:
            yield from self._queued(text_of(attachment.get("prompt")))
            return
        if rendered := sequence(self._record.get("rendered")):
            content: object = [mapping(part).get("content") for part in rendered]
        elif kind.startswith("hook_") and kind != "hook_additional_context":
            return  # It only logs that a hook ran.
        else:
            files = [mapping(file).get("content") for file in sequence(attachment.get("files"))]
            content = attachment.get("prompt") or attachment.get("content") or files
        if text := text_of(content):
            yield from self._shown([Block("context", text)])

    def _said(self, kind: Kind, text: str) -> Iterator[Event]:
        self._keep(text)
        if text and not self._wants_window:
            yield self._turn(kind, "", text)

    def _keep(self, text: str) -> None:
        """Hold on to what the present record says, if a later compaction keeps that record."""
        if text and self._number is not None and self._number in self._tree.ever_kept:
            self._kept_talk.setdefault(self._number, []).append(text)

    def _turn(self, kind: Kind, part_id: str, text: str = "") -> Event:
        """A turn of the present record. `part_id` tells it from the others that the line holds."""
        timestamp = self._record.get("timestamp")
        turn_id = string(self._record.get("uuid"))
        if not turn_id:
            turn_id = logs.derived_id(timestamp or (self._header.conversation, self._line), text)
        if part_id:
            turn_id += f":{part_id}"
        folder = string(self._record.get("cwd")) or self._header.folder
        by_program = kind == "person" and self._entrypoint.startswith("sdk")
        at = logs.utc(timestamp)
        return Event(kind, text, folder, by_program, id=turn_id, line=self._line, at=at)

    def _shown(self, shown: list[Block]) -> Iterator[Record]:
        origin = "" if self._number is None else str(self._number)
        return (logs.Shown(block, self._line, origin) for block in shown)


def _attributed(block: Block, is_prompt: bool) -> Block:
    """A plan that is handed on states the goal, as a summary does, but is not the person's."""
    if prompts.is_plan(block.text):
        return block._replace(kind="summary")
    return block if is_prompt else block._replace(kind="context")


class Queue:
    """Messages typed while the agent worked. Older versions log them nowhere else."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._waiting: deque[str] = deque()
        self._expects_prompt = False

    def delivered(self, record: Json) -> str:
        """The message that a queue operation gave to the agent, unless another line has it."""
        operation, text = record.get("operation"), text_of(record.get("content"))
        if operation == "enqueue":
            self._waiting.append(text)
            return ""
        if text and text in self._waiting:
            self._waiting.remove(text)
        elif self._waiting and not text:
            text = self._waiting.popleft()
        if operation == "dequeue":
            self._expects_prompt = True
            return ""
        # In versions that log attachments, `popAll` takes a message back into the editor.
        was_taken_back = operation == "popAll" and self._tree.has_attachments
        if was_taken_back or hash(text) in self._tree.attached_prompts:
            return ""
        return without_slash_command(text)

    def note_prompt(self) -> None:
        """A prompt that did not wait shows that the queue is empty, as it is after a restart."""
        if not self._expects_prompt:
            self._waiting.clear()
        self._expects_prompt = False


class Prefixes:
    """The system prompt and the tools, which only newer versions log."""

    def __init__(self, tree: Tree) -> None:
        # A snapshot leaves out a little of what was sent, so the two must not be compared.
        self._takes_snapshots = not tree.has_request_shapes
        self._latest = Prefix()
        self._by_hash: dict[str, Prefix] = {}
        self._requests: deque[tuple[str, str]] = deque(maxlen=_MAX_OPEN_REQUESTS)

    def take(self, record: Json) -> None:
        attachment = mapping(record.get("attachment"))
        if record.get("type") == "api-request-shape":
            shape = mapping(record.get("shape"))
            self._latest = Prefix(text_of(shape.get("system")), loaded_tools(shape.get("tools")))
            self._by_hash[string(record.get("shapeHash"))] = self._latest
        elif record.get("type") == "api-request":
            self._requests.append((string(record.get("id")), string(record.get("shapeHash"))))
        elif attachment.get("type") == "prompt_snapshot" and self._takes_snapshots:
            listed = map(mapping, sequence(attachment.get("tools")))
            tools = loaded_tools([tool.get("schema", tool) for tool in listed])
            self._latest = Prefix(text_of(attachment.get("systemPrompt")) or None, tools or None)

    def of_reply(self, record: Json) -> Prefix:
        """What was sent for a reply. A request on the side, as for a title, has other tools."""
        for request_id, shape_hash in self._requests:
            if request_id == record.get("requestRef"):
                return self._by_hash.get(shape_hash, self._latest)
        return self._latest
