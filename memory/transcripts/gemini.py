"""Reading a Gemini CLI session: JSON Lines, or the single document of older versions."""

import re
from collections.abc import Iterator

from memory.harnesses import GEMINI
from memory.transcripts import events, intent
from memory.transcripts.api_shapes import Block, ReportedUsage, compact_json, text_of
from memory.transcripts.events import Detail, Event, Header, Log, Turn
from memory.transcripts.gemini_history import History, Message, parts_of, prose_of
from memory.transcripts.json_records import Json, count, mapping, sequence, string

_SHELL_TOOL = "run_shell_command"
_ATTACHED_FILES = "--- Content from referenced files ---"
_FROM_HARNESS = (
    "System: ",
    "<state_snapshot>",
    "This is the Gemini CLI. We are setting up the context",
)
_TRAILER_LABELS = ("Exit Code", "Signal", "Error", "Background PIDs", "Process Group PGID")
_NEVER_FINISHED = (
    r"\[Operation Cancelled\]|Command was cancelled|User (?:denied|did not allow)"
    r"|Tool execution (?:blocked|denied|for .{0,80} (?:denied|requires))"
)
_TIMED_OUT = "Command was automatically cancelled"


def read_events(log: Log, header: Header, detail: Detail) -> Iterator[Event]:
    history = History(log)
    reader = _Reader(header, history.survivors)
    for message, line, fields in history.messages():
        yield from reader.read(message, line, fields)
        if message.cleared_calls:
            yield events.Cleared(frozenset(message.cleared_calls))


class _Reader:
    def __init__(self, header: Header, survivors: set[str]) -> None:
        self._header = header
        self._talk_of_survivors = dict.fromkeys(survivors, "")
        self._open_calls: dict[str, Turn] = {}
        self._compression: Turn | None = None
        self._kept: list[Block] = []

    def read(self, message: Message, line: int, fields: Json) -> Iterator[Event]:
        if message.edited_prose is not None:
            others = [part for part in parts_of(fields.get("content")) if "text" not in part]
            fields = fields | {"content": [{"text": message.edited_prose}, *others]}
        at = events.utc(fields.get("timestamp"))
        here = Turn("agent", message.id, line, at, folder=self._header.folder)
        if message.is_copy:
            yield from self._copy(message, fields, here)
        elif fields.get("type") == "gemini":
            yield from _request(message, fields, line)
            if not message.is_rewound:
                yield from self._reply(fields, here)
        elif fields.get("type") == "user" and not message.is_rewound:
            yield from self._users_message(fields, here)

    def _copy(self, message: Message, fields: Json, here: Turn) -> Iterator[Event]:
        """Collect a summary and the messages that were written again after it."""
        if self._compression is None:
            self._compression = here._replace(kind="compaction")
            self._kept = [Block("summary", prose_of(fields.get("content")))]
        elif not message.is_rewound:
            self._kept += _blocks(fields)
        if message.survivors is None:
            return
        talk = [block.text for block in self._kept if block.kind not in ("call", "result")]
        talk += [self._talk_of_survivors[survivor] for survivor in message.survivors]
        yield self._compression._replace(text="\n\n".join(filter(None, talk)))
        yield events.Compacted(self._compression.line, self._kept, frozenset(message.survivors))
        self._compression = None

    def _reply(self, fields: Json, here: Turn) -> Iterator[Event]:
        prose = prose_of(fields.get("content"))
        if prose.strip():
            yield self._said(here._replace(text=prose.strip()))
            yield events.Shown(Block("assistant", prose), here.line, here.id)
        calls = [mapping(call) for call in sequence(fields.get("toolCalls"))]
        parts = parts_of(fields.get("content"))
        calls = calls or [mapping(part["functionCall"]) for part in parts if "functionCall" in part]
        for call in calls:
            yield self._call(call, here)
            yield events.Shown(_call_block(call), here.line, here.id)
        for call in calls:
            # A call may list the responses of those that ran beside it too.
            own = [one for one in _responses(call.get("result")) if _answers(one, call)]
            if own or call.get("status") in ("success", "error", "cancelled"):
                response = own[0] if own else {"response": {"output": text_of(call.get("result"))}}
                yield from self._result(response | {"id": call.get("id")}, call.get("status"), here)

    def _call(self, call: Json, here: Turn) -> Turn:
        call_id, tool = string(call.get("id")), string(call.get("name"))
        arguments = mapping(call.get("args"))
        self._open_calls[call_id] = here._replace(
            kind="call",
            id=f"{here.id}:{call_id}",
            tool=tool,
            arguments=arguments,
            command=string(arguments.get("command")) if tool == _SHELL_TOOL else "",
            call_id=call_id,
        )
        return self._open_calls[call_id]

    def _result(self, response: Json, state: object, here: Turn) -> Iterator[Event]:
        """The result of an open call. Newer versions log it with the call, and again after it."""
        call = self._open_calls.pop(string(response.get("id")), None)
        if call is None:
            return
        block = _result_block(response)
        before, after = GEMINI.hooks.output_frame
        text = block.text.removeprefix(before).removesuffix(after)
        status = None
        failed = state == "error" or bool(mapping(response.get("response")).get("error"))
        if call.command and text.startswith(_TIMED_OUT):
            failed = True
        elif state == "cancelled" or ((failed or call.command) and re.match(_NEVER_FINISHED, text)):
            failed = False
        elif call.command and not re.match(str(GEMINI.hooks.unfinished_output), text):
            text, status, failed = _command_outcome(text, failed)
        yield events.result_of(call, here.line, here.at, text, status, failed)
        yield events.Shown(block, here.line, here.id)

    def _users_message(self, fields: Json, here: Turn) -> Iterator[Event]:
        responses = _responses(fields.get("content"))
        for response in responses:
            yield from self._result(response, None, here)
        prose = prose_of(fields.get("content"))
        typed = "" if responses else _typed(fields)
        if typed and not self._header.is_subagent:
            yield self._said(here._replace(kind="person", text=typed))
        for block in (Block("context", prose.replace(typed, "", 1)), Block("user", typed)):
            if block.text:
                yield events.Shown(block, here.line, here.id)

    def _said(self, turn: Turn) -> Turn:
        if turn.id in self._talk_of_survivors:
            self._talk_of_survivors[turn.id] = turn.text
        return turn


def _request(message: Message, fields: Json, line: int) -> Iterator[Event]:
    """The request behind a reply. Older versions log the calls of a reply as a second message."""
    tokens = mapping(fields.get("tokens"))
    prompt = count(tokens.get("input"))
    if prompt or (fields.get("model") and prose_of(fields.get("content"))):
        model = string(fields.get("model"))
        yield events.Requested(line, model, fields.get("timestamp"), rewound=message.is_rewound)
    if prompt:
        yield events.Counted(
            ReportedUsage(prompt, count(tokens.get("cached")), 0, long_lived=False)
        )


def _typed(fields: Json) -> str:
    """What was typed. `displayContent` has it if a command or a file was expanded."""
    text = prose_of(fields.get("displayContent")) or prose_of(fields.get("content"))
    text = text.partition(_ATTACHED_FILES)[0]
    if text.startswith(_FROM_HARNESS):
        return ""
    return intent.persons_words(intent.without_slash_command(text))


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


def _responses(content: object) -> list[Json]:
    parts = parts_of(content)
    return [mapping(part["functionResponse"]) for part in parts if "functionResponse" in part]


def _answers(response: Json, call: Json) -> bool:
    return response.get("id", call.get("id")) == call.get("id")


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
    calls = [mapping(part["functionCall"]) for part in parts_of(content) if "functionCall" in part]
    prose = Block("user" if fields.get("type") == "user" else "assistant", prose_of(content))
    return [prose, *map(_call_block, calls), *map(_result_block, _responses(content))]
