"""What Codex's tool calls really ran, and how it ended.

Older models call a tool directly, and its output starts with the exit status. Newer ones send a
script, and only the items that Codex logs as completed say what the script did.
"""

import os
import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from memory.harnesses.api_shapes import Block
from memory.harnesses.event import Event
from memory.harnesses.logs import Record, Touched
from memory.harnesses.tools import with_call
from memory.language.shell import printed_files
from memory.support.json_records import Json, mapping, parsed, sequence, string
from memory.support.text import both_ends

_SCRIPT_TOOL = "exec"
_MAX_RUNNING_OUTPUT = 2**16
_HEADER_LINES = (
    r"(?:(?:Chunk ID|Wall time|Exit code|Process \w+ with|Original token count"
    r"|Total output lines|Script (?:completed|failed))\b.*\n)++(?:Output:\n?)?"
)
_DECLINED = r".{0,120}\b(?:rejected|aborted) by user|aborted\Z"
_FAILURE = (
    r"Script failed|failed (?:in sandbox|to )|execution error|command timed out"
    r"|\w+ (?:verification )?failed"
)


class Calls:
    def __init__(self, wants_files: bool) -> None:
        self._wants_files = wants_files
        self._open: dict[str, Event] = {}
        self._script_ran_something = False
        self._polled_process: dict[str, str] = {}
        # For each process that outlived its call: the call's id, and the output so far.
        self._running: dict[str, tuple[str, str]] = {}

    def call(self, block: Block, here: Event) -> Iterator[Event]:
        """`here` is a turn that has only the place and time of the record."""
        arguments = mapping(parsed(block.text)) or {"input": block.text}
        call = with_call(here._replace(call_id=block.call_id), block.tool, arguments)
        if block.tool == "write_stdin":
            self._polled_process[block.call_id] = str(arguments.get("session_id"))
        self._open[block.call_id] = call
        if block.tool == _SCRIPT_TOOL:
            self._script_ran_something = False
        else:
            yield call

    def output(self, block: Block, here: Event) -> Iterator[Event]:
        call = self._open.pop(block.call_id, None)
        if call is None or (call.tool == _SCRIPT_TOOL and self._script_ran_something):
            return
        if call.tool == _SCRIPT_TOOL:
            yield call
        head, text, status = split_output(block.text)
        if call.command and (process := re.search(r"running with session ID (\d+)", head)):
            self._open[call.call_id] = call
            self._running[process[1]] = call.call_id, text
        elif call.tool == "write_stdin":
            yield _result(call, here, text)
            yield from self._polled(self._polled_process.pop(call.call_id, ""), text, status, here)
        elif not status and not head and re.match(_DECLINED, text):
            yield _result(call, here, text)
        else:
            failed = status is None and re.match(_FAILURE, block.text) is not None
            yield _result(call, here, text, status, failed)

    def _polled(self, process: str, text: str, status: int | None, here: Event) -> Iterator[Event]:
        """Add to the output of a command that ran on, and yield its result once it has ended."""
        if process not in self._running:
            return
        call_id, earlier = self._running.pop(process)
        text = both_ends(earlier + text, _MAX_RUNNING_OUTPUT)
        if status is None:
            self._running[process] = call_id, text
        elif call := self._open.pop(call_id, None):
            yield _result(call, here, text, status)

    def completed(self, item: Json, here: Event) -> Iterator[Record]:
        """The result of a command, a patch or an MCP call, and the call if a script made it."""
        described = _described(item, here)
        if described is None:
            return
        inner_call, text = described
        call = self._open.pop(inner_call.call_id, None)
        if call is None:
            if item.get("source") in ("user_shell", "unified_exec_interaction"):
                return
            call = inner_call
            self._script_ran_something = True
            yield call
            if self._wants_files:
                yield _touched(call)
        if item.get("status") == "declined":
            yield _result(call, here, text)
        else:
            failed = item.get("status") == "failed" or bool(item.get("error"))
            yield _result(call, here, text, _status(item), failed)


def _result(
    call: Event, here: Event, text: str, status: int | None = None, failed: bool = False
) -> Event:
    return call.with_result(text, status, failed)._replace(line=here.line, at=here.at)


def _described(item: Json, here: Event) -> tuple[Event, str] | None:
    """The call and the output of a completed item, if it is one of a tool."""
    call_id = string(item.get("id"))
    call = here._replace(id=call_id or here.id, call_id=call_id)
    output = string(item.get("aggregated_output"))
    output = output or string(item.get("stdout")) + string(item.get("stderr"))
    if item.get("type") == "CommandExecution":
        folder = string(item.get("cwd"))
        if folder.startswith("file://"):
            folder = re.sub(r"\Afile://(?:/(?=[A-Za-z]:))?", "", unquote(folder))
        call = with_call(call, "exec_command", {"command": item.get("command")})
        return call._replace(folder=folder or here.folder), output
    if item.get("type") == "FileChange":
        paths = list(mapping(item.get("changes")))
        return with_call(call, "apply_patch", {"paths": paths}), output
    if item.get("type") == "McpToolCall":
        tool = f"mcp__{string(item.get('server'))}__{string(item.get('tool'))}"
        content = sequence(mapping(item.get("result")).get("content"))
        texts = [string(mapping(part).get("text")) for part in content]
        output = string(mapping(item.get("error")).get("message")) or "\n".join(texts)
        return with_call(call, tool, mapping(item.get("arguments"))), output
    return None


def _touched(call: Event) -> Touched:
    def absolute(paths: Sequence[str]) -> list[str]:
        return [os.path.normpath(os.path.join(call.folder, path)) for path in paths]

    if call.tool == "apply_patch":
        return Touched(edited=absolute(call.paths))
    return Touched(read=absolute(printed_files(call.command)))


def split_output(output: str) -> tuple[str, str, int | None]:
    """Codex's own lines at the start of a tool's output, the rest, and the exit status."""
    wrapper = mapping(parsed(output)) if output.startswith("{") else {}
    if (status := _status(mapping(wrapper.get("metadata")))) is not None:
        return "", string(wrapper.get("output")), status
    head = re.match(_HEADER_LINES, output)
    if not head:
        return "", output, None
    stated = re.search(r"(?:Exit code:|exited with code) (-?[0-9]{1,10})", head[0])
    return head[0], output[head.end() :], int(stated[1]) if stated else None


def _status(fields: Json) -> int | None:
    status = fields.get("exit_code")
    return status if type(status) is int else None
