"""Tool results: their text, whether they failed, and a receipt in place of a large one."""

import contextlib
import json
import os
import re
from typing import Any, NamedTuple

from memory.harnesses import Hooks
from memory.hooks.events import HookEvent
from memory.language import command_output
from memory.notes.store import SPILL_FOLDER, Store
from memory.support.files import SPILL_SUFFIX
from memory.tokens import estimate_tokens
from memory.window.spill import spill_text

_TEXT_KEYS = ("stdout", "stderr", "output", "content", "text", "result", "filenames", "llmContent")
_MCP_BLOCK_TYPES = ("text", "image", "audio", "document", "resource", "resource_link")
_MAX_KEPT_STDERR_LENGTH = 500
_FILE_TOOLS = (
    r"(?i)(notebook|multi)?(read|write|edit)|replace|apply_patch|view_image"
    r"|.*(read|view|open|write|edit)_?(\w+_)?files?|.*get_file_contents?"
)
"""The names of tools that read or edit a file."""
_EXIT_STATUS_LINE = r"(?m)^(?:Exit [Cc]ode:|Process exited with code) (-?\d{1,9})$"


class SpilledResult(NamedTuple):
    receipt: str
    shaped: object
    """The receipt in the shape of the result that it replaces."""


def text_of(value: object, depth: int = 0) -> str:
    """What the model would read of a result, in any harness's shape."""
    if isinstance(value, str):
        return value
    if depth > 4:
        return ""
    if isinstance(value, dict):
        parts = [value.get(key) for key in _TEXT_KEYS]
    elif isinstance(value, list):
        parts = value
    else:
        return ""
    return "\n".join(filter(None, (text_of(part, depth + 1) for part in parts)))


def exit_status(event: HookEvent) -> int | None:
    """The exit status of the command that the tool ran, or `None` if it is not known."""
    fields = event.response if isinstance(event.response, dict) else {}
    for key in ("exit_code", "exitCode"):
        if type(fields.get(key)) is int:
            return int(fields[key])
    if "stdout" in fields:
        # Claude Code reports a failure as a different event, so this command succeeded, unless it
        # was interrupted or Claude Code gave its status a meaning of its own.
        return None if fields.get("interrupted") or fields.get("returnCodeInterpretation") else 0
    if not event.command:
        return None
    hooks = event.harness.hooks
    if _was_killed(event) or _output_matches(event, hooks.unfinished_output):
        return None
    text = text_of(event.response)
    excerpt = text[:300] if hooks.status_comes_first else text[-300:]
    statuses = re.findall(_EXIT_STATUS_LINE, excerpt)
    return int(statuses[-1]) if statuses else hooks.unstated_status


def has_failed(event: HookEvent) -> bool:
    """Whether the harness says that a call failed."""
    fields = event.response if isinstance(event.response, dict) else {}
    if event.kind == "failed" or fields.get("error") or fields.get("isError"):
        return True
    return bool(exit_status(event)) or _was_killed(event)


def output_of(event: HookEvent) -> str:
    """What a command printed, or the text of another call's failure."""
    if event.kind == "failed":
        return event.text("error", "error_message")
    if not event.command and not has_failed(event):
        return ""
    error = event.response.get("error") if isinstance(event.response, dict) else None
    return text_of([error.get("message") if isinstance(error, dict) else error, event.response])


def unframed_output(event: HookEvent) -> str:
    """`output_of`, without the lines that the harness puts around it."""
    return _without_frame(event.harness.hooks, output_of(event))


def may_hide_failure(event: HookEvent) -> bool:
    return command_output.may_hide_failure(event.command, exit_status(event))


def could_be_failure(event: HookEvent) -> bool:
    """Whether a call failed, or has a pipe or a later command that would hide it if it had."""
    return has_failed(event) or may_hide_failure(event)


def only_shows_text(event: HookEvent) -> bool:
    """Whether a call succeeded in showing what is written somewhere, and ran nothing else."""
    return not has_failed(event) and command_output.only_shows_text(event.command)


def own_complaints(event: HookEvent) -> str:
    return command_output.own_complaints(event.command, output_of(event))


def reads_a_file(event: HookEvent) -> bool:
    """Whether the agent asked for this very text. A receipt would only make it ask again."""
    if re.fullmatch(_FILE_TOOLS, event.tool) or any(SPILL_SUFFIX in path for path in event.paths):
        return True
    return command_output.prints_a_file(event.command)


def spill(event: HookEvent, store: Store) -> SpilledResult | None:
    """Put a large result in a file. `None` means that the agent gets the result as it is."""
    response = _as_content(event)
    status = exit_status(event)
    text = text_of(response)
    limit = store.settings["hooks.spill_tokens"]
    # To save time on a huge result, only its start is measured: 64 characters for each token.
    if estimate_tokens(text[: limit * 64]) <= limit or reads_a_file(event):
        return None
    receipt = spill_text(
        _full_output(event) or _without_frame(event.harness.hooks, text),
        store.state_path(SPILL_FOLDER),
        status=status,
        limit=0,
        keep_days=store.settings["hooks.keep_days"],
    ).receipt
    return SpilledResult(receipt, _with_receipt(response, receipt)) if receipt else None


def _was_killed(event: HookEvent) -> bool:
    return _output_matches(event, event.harness.hooks.killed_output)


def _output_matches(event: HookEvent, pattern: str | None) -> bool:
    if not (pattern and event.command):
        return False
    return bool(re.search(pattern, _without_frame(event.harness.hooks, text_of(event.response))))


def _as_content(event: HookEvent) -> Any:
    """The response, with an MCP tool's structured data as text, so that the spill file has it."""
    response = event.response
    if event.harness.hooks.mcp_results_are_text or not event.tool.lower().startswith("mcp"):
        return response
    if isinstance(response, str):
        return response
    blocks = response.get("content") if isinstance(response, dict) else response
    if not isinstance(blocks, list) or not all(map(_is_content_block, blocks)):
        return json.dumps(response, ensure_ascii=False, indent=1)
    if isinstance(response, dict) and response.get("structuredContent"):
        fields = dict(response)
        data = json.dumps(fields.pop("structuredContent"), ensure_ascii=False, indent=1)
        return fields | {"content": [*blocks, {"type": "text", "text": data}]}
    return response


def _is_content_block(block: object) -> bool:
    return isinstance(block, dict) and block.get("type") in _MCP_BLOCK_TYPES


def _without_frame(hooks: Hooks, text: str) -> str:
    """Output without the harness's own lines, which every receipt would quote."""
    before, after = hooks.output_frame
    text = text.removeprefix(before).removesuffix(after)
    return re.sub(hooks.output_labels, "", text) if hooks.output_labels else text


def _full_output(event: HookEvent) -> str:
    """A command's whole output if Claude Code saved it to a file, or else "".

    Claude Code gives a hook only the start of long output, along with the path of that file.
    """
    fields = event.response if isinstance(event.response, dict) else {}
    path = fields.get("persistedOutputPath")
    if event.tool in ("Bash", "PowerShell") and isinstance(path, str) and os.path.isfile(path):
        with contextlib.suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
            return text_of([file.read(), fields.get("stderr")])
    return ""


def _with_receipt(result: Any, receipt: str) -> Any:
    """A copy of a tool's result with `receipt` in place of its text.

    The shape is kept, because a built-in tool ignores a replacement that has a different one.
    """
    if isinstance(result, list):
        if all(isinstance(item, str) for item in result):
            return [receipt]
        blocks_without_text = [block for block in result if not text_of(block)]
        return [{"type": "text", "text": receipt}, *blocks_without_text]
    if not isinstance(result, dict):
        return receipt
    copy = {key: value for key, value in result.items() if not key.startswith("persistedOutput")}
    first_key, *other_keys = (key for key in _TEXT_KEYS if text_of(result.get(key)))
    copy[first_key] = _with_receipt(result[first_key], receipt)
    for key in other_keys:
        if key != "stderr" or len(result[key]) > _MAX_KEPT_STDERR_LENGTH:
            copy[key] = type(result[key])()  # This is an empty value of the same type.
    return copy
