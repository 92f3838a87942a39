"""The messages of a Gemini CLI session, as its later records leave them.

A message is written again whenever it changes, and `$set`, `$patch` and `$rewindTo` edit the list.
So the whole file is read before the first message is given out.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memory.harnesses import logs, prompts
from memory.harnesses.api_shapes import Block, ReportedUsage, compact_json, text_of
from memory.harnesses.event import Event
from memory.harnesses.logs import Header, Log, Record
from memory.harnesses.tools import answer_events, with_call
from memory.support.json_records import Json, count, mapping, parsed, sequence, string

_SUMMARY_TAG = "<state_snapshot>"
_MASKED_TAG = "<tool_output_masked>"
OUTPUT_FRAME = ("<untrusted_context>\n", "\n</untrusted_context>")
_STILL_RUNS = r"Command (?:moved to|is running in) (?:the )?background"
_ATTACHED_FILES = "--- Content from referenced files ---"
_FROM_HARNESS = ("System: ", _SUMMARY_TAG, "This is the Gemini CLI. We are setting up the context")
_TRAILER_LABELS = ("Exit Code", "Signal", "Error", "Background PIDs", "Process Group PGID")
_NEVER_FINISHED = (
    r"\[Operation Cancelled\]|Command was cancelled|User (?:denied|did not allow)"
    r"|Tool execution (?:blocked|denied|for .{0,80} (?:denied|requires))"
)
_TIMED_OUT = "Command was automatically cancelled"


@dataclass(slots=True)
class Message:
    """What became of a message."""

    id: str
    position: int
    line: int
    fields: Json
    """Its last version, which `line` holds, with any later edit of its text."""
    is_rewound: bool = False
    is_copy: bool = False
    """A compression wrote it, to stand after its summary."""
    survivors: tuple[str, ...] | None = None
    """On the last message that a compression wrote: the ids of the earlier ones that it kept."""
    cleared_calls: tuple[str, ...] = ()
    """The results that were emptied after it."""


def parts_of(content: object) -> list[Json]:
    parts = content if isinstance(content, list) else [content]
    return [{"text": part} if isinstance(part, str) else mapping(part) for part in parts]


def prose_of(content: object) -> str:
    spoken = [part for part in parts_of(content) if not part.get("thought")]
    return "".join(string(part.get("text")) for part in spoken)


def _written_in(record: Json) -> list[Json]:
    """The messages in a record. Older versions saved the whole session as one."""
    listed = sequence(mapping(record.get("$set")).get("messages") or record.get("messages"))
    candidates = [] if "$patch" in record else listed or [record]
    return [message for message in map(mapping, candidates) if string(message.get("id"))]


class History:
    def __init__(self, log: Log) -> None:
        self._all: list[Message] = []
        self._window: dict[str, Message] = {}
        self._summary: Message | None = None
        self._last_compression = -1
        self.survivors: set[str] = set()
        """The messages that lived through a compression under their own id."""
        for line, record in log.read():
            self._apply(line, record)

    def messages(self) -> list[Message]:
        return sorted(self._all, key=lambda message: message.position)

    def _apply(self, line: int, record: Json) -> None:
        listed = mapping(record.get("$set")).get("messages")
        written = _written_in(record)
        for fields in written:
            if listed and fields["id"] in self._window:
                self._edit(fields)
            else:
                self._write(line, fields)
        if record.get("tokens"):
            self._summary = None  # The model answered, so that was a prompt.
        if isinstance(listed, list):
            order = [fields["id"] for fields in written]
            self._remove(list(self._window.keys() - order))
            self._reorder(order)
        patch = mapping(record.get("$patch"))
        for update in [patch, *map(mapping, sequence(patch.get("updates")))]:
            self._edit(update)
        self._remove(list(map(string, sequence(patch.get("removeIds")))))
        self._reorder(list(map(string, sequence(patch.get("orderIds")))))
        if target := self._window.get(string(record.get("$rewindTo"))):
            self._summary = None
            window = self._window.values()
            self._remove([message.id for message in window if message.position >= target.position])

    def _write(self, line: int, fields: Json) -> None:
        if message := self._window.get(fields["id"]):
            message.line, message.fields = line, fields
            return
        message = self._window[fields["id"]] = Message(fields["id"], len(self._all), line, fields)
        self._all.append(message)
        if fields.get("type") == "user" and _SUMMARY_TAG in prose_of(fields.get("content")):
            self._summary = self._summary or message

    def _edit(self, update: Json) -> None:
        message = self._window.get(string(update.get("id")))
        if message is None:
            return
        old = message.fields.get("content")
        if "content" in update and (prose := prose_of(update["content"])) != prose_of(old):
            others = [part for part in parts_of(old) if "text" not in part]
            message.fields["content"] = [{"text": prose}, *others]
        results = [mapping(call).get("result") for call in sequence(update.get("toolCalls"))]
        for content in (update.get("content"), *results):
            for response in _parts_under("functionResponse", content):
                if _MASKED_TAG in string(mapping(response.get("response")).get("output"))[:100]:
                    self._all[-1].cleared_calls += (string(response.get("id")),)

    def _remove(self, ids: list[str]) -> None:
        """Messages that make way for a summary were still said. Others were taken back."""
        removed = [
            self._window.pop(one_id) for one_id in dict.fromkeys(ids) if one_id in self._window
        ]
        if not removed:
            return
        summary, self._summary = self._summary, None
        if summary is None or summary.id not in self._window:
            for message in removed:
                message.is_rewound = True
            return
        window = sorted(self._window.values(), key=lambda message: message.position)
        survivors = [message for message in window if message.position < summary.position]
        for message in window[len(survivors) :]:
            message.is_copy = True
        window[-1].survivors = tuple(message.id for message in survivors)
        self._last_compression = window[-1].position
        self.survivors.update(message.id for message in survivors)

    def _reorder(self, ids: list[str]) -> None:
        """Let these messages trade places. Those from before a compression stay where they were."""
        listed = [self._window[one_id] for one_id in dict.fromkeys(ids) if one_id in self._window]
        movable = [message for message in listed if message.position > self._last_compression]
        positions = sorted(message.position for message in movable)
        for message, position in zip(movable, positions, strict=True):
            message.position = position


def read(log: Log, header: Header) -> Iterator[Record]:
    history = History(log)
    reader = _Reader(header, history.survivors)
    for message in history.messages():
        yield from reader.read(message)
        if message.cleared_calls:
            yield logs.Cleared(frozenset(message.cleared_calls))


class _Reader:
    def __init__(self, header: Header, survivors: set[str]) -> None:
        self._header = header
        self._talk_of_survivors = dict.fromkeys(survivors, "")
        self._open_calls: dict[str, Event] = {}
        self._questions: dict[str, list[Json]] = {}
        self._compression: Event | None = None
        self._kept: list[Block] = []

    def read(self, message: Message) -> Iterator[Record]:
        line, fields = message.line, message.fields
        at = logs.utc(fields.get("timestamp"))
        here = Event("agent", folder=self._header.folder, id=message.id, line=line, at=at)
        if message.is_copy:
            yield from self._copy(message, here)
        elif fields.get("type") == "gemini":
            yield from _request(message)
            if not message.is_rewound:
                yield from self._reply(fields, here)
        elif fields.get("type") == "user" and not message.is_rewound:
            yield from self._users_message(fields, here)

    def _copy(self, message: Message, here: Event) -> Iterator[Record]:
        """Collect a summary and the messages that were written again after it."""
        if self._compression is None:
            self._compression = here._replace(kind="compaction")
            self._kept = [Block("summary", prose_of(message.fields.get("content")))]
        elif not message.is_rewound:
            self._kept += _blocks(message.fields)
        if message.survivors is None:
            return
        talk = [block.text for block in self._kept if block.kind not in ("call", "result")]
        talk += [self._talk_of_survivors[survivor] for survivor in message.survivors]
        yield self._compression._replace(text="\n\n".join(filter(None, talk)))
        yield logs.Compacted(self._compression.line, self._kept, frozenset(message.survivors))
        self._compression = None

    def _reply(self, fields: Json, here: Event) -> Iterator[Record]:
        prose = prose_of(fields.get("content"))
        if prose.strip():
            yield self._said(here._replace(text=prose.strip()))
            yield logs.Shown(Block("assistant", prose), here.line, here.id)
        calls = [mapping(call) for call in sequence(fields.get("toolCalls"))]
        calls = calls or _parts_under("functionCall", fields.get("content"))
        for call in calls:
            yield self._call(call, here)
            yield logs.Shown(_call_block(call), here.line, here.id)
        for call in calls:
            # A call may list the responses of those that ran beside it too.
            responses = _parts_under("functionResponse", call.get("result"))
            own = [one for one in responses if one.get("id", call.get("id")) == call.get("id")]
            if own or call.get("status") in ("success", "error", "cancelled"):
                response = own[0] if own else {"response": {"output": text_of(call.get("result"))}}
                yield from self._result(response | {"id": call.get("id")}, call.get("status"), here)

    def _call(self, call: Json, here: Event) -> Event:
        call_id = string(call.get("id"))
        here = here._replace(id=f"{here.id}:{call_id}", call_id=call_id)
        tool, arguments = string(call.get("name")), mapping(call.get("args"))
        self._open_calls[call_id] = with_call(here, tool, arguments)
        if tool == "ask_user":
            self._questions[call_id] = list(map(mapping, sequence(arguments.get("questions"))))
        return self._open_calls[call_id]

    def _result(self, response: Json, state: object, here: Event) -> Iterator[Record]:
        """The result of an open call. Newer versions log it with the call, and again after it."""
        call = self._open_calls.pop(string(response.get("id")), None)
        if call is None:
            return
        block = _result_block(response)
        failed = state == "error" or bool(mapping(response.get("response")).get("error"))
        result = result_of(call, block.text, failed, was_cancelled=state == "cancelled")
        yield result._replace(line=here.line, at=here.at)
        if questions := self._questions.pop(call.call_id, None):
            answers = mapping(mapping(parsed(result.text)).get("answers"))
            given = (string(answers.get(str(number))) for number in range(len(questions)))
            here = here._replace(id=f"{call.id}:answer", call_id=call.call_id)
            yield from answer_events(here, zip(questions, given, strict=True))
        yield logs.Shown(block, here.line, here.id)

    def _users_message(self, fields: Json, here: Event) -> Iterator[Record]:
        responses = _parts_under("functionResponse", fields.get("content"))
        for response in responses:
            yield from self._result(response, None, here)
        prose = prose_of(fields.get("content"))
        typed = "" if responses else _typed(fields)
        if typed and not self._header.is_subagent:
            yield self._said(here._replace(kind="person", text=typed))
        for block in (Block("context", prose.replace(typed, "", 1)), Block("user", typed)):
            if block.text:
                yield logs.Shown(block, here.line, here.id)

    def _said(self, turn: Event) -> Event:
        if turn.id in self._talk_of_survivors:
            self._talk_of_survivors[turn.id] = turn.text
        return turn


def _request(message: Message) -> Iterator[Record]:
    """The request behind a reply. Older versions log the calls of a reply as a second message."""
    line, fields = message.line, message.fields
    tokens = mapping(fields.get("tokens"))
    prompt = count(tokens.get("input"))
    if prompt or (fields.get("model") and prose_of(fields.get("content"))):
        model = string(fields.get("model"))
        yield logs.Requested(line, model, fields.get("timestamp"), rewound=message.is_rewound)
    if prompt:
        yield logs.Counted(ReportedUsage(prompt, count(tokens.get("cached")), 0, long_lived=False))


def _typed(fields: Json) -> str:
    """What was typed. `displayContent` has it if a command or a file was expanded."""
    text = prose_of(fields.get("displayContent")) or prose_of(fields.get("content"))
    text = text.partition(_ATTACHED_FILES)[0]
    if text.startswith(_FROM_HARNESS):
        return ""
    return prompts.persons_words(prompts.without_slash_command(text))


def result_of(call: Event, text: str, failed: bool, *, was_cancelled: bool = False) -> Event:
    """The result of a call, from the text that the model got."""
    before, after = OUTPUT_FRAME
    text = text.removeprefix(before).removesuffix(after)
    if call.command and text.startswith(_TIMED_OUT):
        return call.with_result(text, failed=True)
    if was_cancelled or ((failed or call.command) and re.match(_NEVER_FINISHED, text)):
        return call.with_result(text)
    if call.command and not re.match(_STILL_RUNS, text):
        return call.with_result(*_command_outcome(text, failed))
    return call.with_result(text, failed=failed)


def _command_outcome(text: str, failed: bool) -> tuple[str, int | None, bool]:
    """A command's output without Gemini's labels, its exit status, and whether it failed."""
    trailer: dict[str, str] = {}
    output = text
    while True:
        rest, _, last_line = output.rpartition("\n")
        label, _, value = last_line.partition(": ")
        if label not in _TRAILER_LABELS or label in trailer:
            break
        trailer[label] = "" if value == "(none)" else value
        if label == "Error" and trailer[label]:
            break  # It may be the command's own last line, and is worth reading either way.
        output = rest
    output = re.sub(
        r"\A(?s:Command: .*?\nDirectory: [^\n]*\n)?Output: (?:\(empty\)\Z)?", "", output
    )
    if trailer.get("Signal", "0") not in ("", "0"):
        return f"{output}\nSignal: {trailer['Signal']}".lstrip(), None, True
    if re.fullmatch(r"-?[0-9]{1,10}", trailer.get("Exit Code", "")):
        return output, int(trailer["Exit Code"]), failed
    return output, (None if failed or "Exit Code" in trailer else 0), failed


def _parts_under(key: str, content: object) -> list[Json]:
    """The calls in a message's content, or the responses."""
    return [mapping(part[key]) for part in parts_of(content) if key in part]


def _call_block(call: Json) -> Block:
    arguments = compact_json(mapping(call.get("args")))
    return Block("call", arguments, string(call.get("name")), string(call.get("id")))


def _result_block(response: Json) -> Block:
    body = mapping(response.get("response"))
    text = text_of(body.get("output") or body.get("error") or body.get("content"))
    return Block("result", text, string(response.get("name")), string(response.get("id")))


def _blocks(fields: Json) -> list[Block]:
    """The blocks of a message that a compression wrote again."""
    content = fields.get("content")
    calls, responses = (_parts_under(key, content) for key in ("functionCall", "functionResponse"))
    prose = Block("user" if fields.get("type") == "user" else "assistant", prose_of(content))
    return [prose, *map(_call_block, calls), *map(_result_block, responses)]
