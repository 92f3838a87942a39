"""Tool results: their text, whether they failed, and a receipt in place of a large one."""

import contextlib
import json
import os
import re
from typing import Any, NamedTuple

from memory.files import SPILL_SUFFIX
from memory.harnesses import Hooks
from memory.hooks.events import HookEvent
from memory.language import shell
from memory.notes.store import SPILL_FOLDER, Store
from memory.tokens import estimate_tokens

_TEXT_KEYS = ("stdout", "stderr", "output", "content", "text", "result", "filenames", "llmContent")
_BLOCKS = ("text", "image", "audio", "document", "resource", "resource_link")
_SHORT_STDERR = 500
_FILE_TOOLS = (
    r"(?i)(notebook|multi)?(read|write|edit)|skill|replace|apply_patch|view_image"
    r"|.*(read|view|open|write|edit)_?(\w+_)?files?|.*get_file_contents?"
    r"|mcp_+(memory|halflife)_+(read|context)"
)
_PRINTERS = ("cat", "bat", "head", "tail", "less", "more", "nl", "type", "get-content", "gc")


class SpilledResult(NamedTuple):
    receipt: str
    shaped: object
    """The receipt in the shape of the result that it replaces."""


def text_of(value: object, depth: int = 0) -> str:
    """What the model would read of a result, in any harness's shape."""
    if isinstance(value, str) or depth > 4:
        return value if isinstance(value, str) else ""
    parts = map(value.get, _TEXT_KEYS) if isinstance(value, dict) else value
    if not isinstance(parts, list | map):
        return ""
    return "\n".join(filter(None, (text_of(part, depth + 1) for part in parts)))


def exit_status(event: HookEvent) -> int | None:
    fields = event.response if isinstance(event.response, dict) else {}
    for key in ("exit_code", "exitCode"):
        if type(fields.get(key)) is int:
            return int(fields[key])
    if "stdout" in fields:
        # Claude Code reports a failure as another event, unless it has a reading of the status.
        return None if fields.get("interrupted") or fields.get("returnCodeInterpretation") else 0
    if not event.command:
        return None
    text = text_of(event.response)
    stated = r"(?m)^(?:Exit [Cc]ode:|Process exited with code) (-?\d{1,9})$"
    found = re.findall(
        stated, text[:300] if event.harness.hooks.status_comes_first else text[-300:]
    )
    return int(found[-1]) if found else event.harness.hooks.unstated_status


def error_of(event: HookEvent) -> str:
    """The text of a failure. Codex does not say whether a command failed, so any may have."""
    if event.kind == "failed":
        return event.text("error", "error_message")
    fields = event.response if isinstance(event.response, dict) else {}
    error = fields.get("error")
    status = exit_status(event)
    unknown = status is None and event.command and not reads_a_file(event)
    if error or fields.get("isError") or status or unknown:
        message = error.get("message") if isinstance(error, dict) else error
        return text_of([message, event.response])
    return ""


def reads_a_file(event: HookEvent) -> bool:
    """Whether the agent asked for this very text. A receipt would only make it ask again."""
    if re.fullmatch(_FILE_TOOLS, event.tool):
        return True
    if any(SPILL_SUFFIX in it for it in (event.command, *event.paths)):
        return True
    line = event.command[: 2**16]
    if not any(shell.may_run(line.lower(), name) for name in (*_PRINTERS, "sed", "git", "memory")):
        return False
    for program, *words in filter(None, map(str.split, shell.commands(line))):
        operands = [it for it in words if not re.fullmatch(r"-.*|\+?\d+[kKmM]?", it)]
        if (
            (program.lower() in _PRINTERS and operands)
            or (program == "sed" and len(operands) > 1)
            or (program == "git" and operands[:1] == ["show"] and ":" in operands[-1])
            or (program == "memory" and {"show", "context", "digest"} & {*operands[:3]})
        ):
            return True
    return False


def spill(event: HookEvent, store: Store) -> SpilledResult | None:
    """Put a large result in a file. `None` means that the agent gets the result as it is."""
    response, status = _as_content(event), exit_status(event)
    text, limit = text_of(response), store.settings["hooks.spill_tokens"]
    if estimate_tokens(text[: limit * 64]) <= limit or reads_a_file(event):
        return None
    if event.harness.hooks.withholds_status and event.command and status is None:
        return None
    from memory.window.spill import spill_text

    receipt = spill_text(
        _uncut(event) or _unframed(event.harness.hooks, text),
        store.state_path(SPILL_FOLDER),
        status=status,
        limit=0,
        keep_days=store.settings["hooks.keep_days"],
    ).receipt
    return SpilledResult(receipt, _with_receipt(response, receipt)) if receipt else None


def _as_content(event: HookEvent) -> Any:
    """The response, with any plain data from an MCP tool as text, so that its file has it all."""
    response = event.response
    if event.harness.hooks.mcp_results_are_text or not event.tool.lower().startswith("mcp"):
        return response
    blocks = response.get("content") if isinstance(response, dict) else response
    if isinstance(blocks, str) and blocks is response:
        return response
    if not isinstance(blocks, list) or not all(_block_type(it) in _BLOCKS for it in blocks):
        return json.dumps(response, ensure_ascii=False, indent=1)
    if isinstance(response, dict) and response.get("structuredContent"):
        rest = dict(response)
        data = json.dumps(rest.pop("structuredContent"), ensure_ascii=False, indent=1)
        return rest | {"content": [*blocks, {"type": "text", "text": data}]}
    return response


def _block_type(block: object) -> object:
    return block.get("type") if isinstance(block, dict) else None


def _unframed(hooks: Hooks, text: str) -> str:
    """Output without the harness's own lines, which every receipt would quote."""
    before, after = hooks.output_frame
    text = text.removeprefix(before).removesuffix(after)
    return re.sub(hooks.output_labels, "", text) if hooks.output_labels else text


def _uncut(event: HookEvent) -> str:
    """Claude Code gives a hook only the start of long output, and the path of all of it."""
    fields = event.response if isinstance(event.response, dict) else {}
    path = fields.get("persistedOutputPath")
    if event.tool in ("Bash", "PowerShell") and isinstance(path, str) and os.path.isfile(path):
        with contextlib.suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
            return text_of([file.read(), fields.get("stderr")])
    return ""


def _with_receipt(value: Any, receipt: str) -> Any:
    """A built-in tool ignores a replacement that has another shape than its result."""
    if isinstance(value, list):
        if all(isinstance(item, str) for item in value):
            return [receipt]
        return [{"type": "text", "text": receipt}, *(it for it in value if not text_of(it))]
    if not isinstance(value, dict):
        return receipt
    changed = {key: it for key, it in value.items() if not key.startswith("persistedOutput")}
    first, *others = (key for key in _TEXT_KEYS if text_of(value.get(key)))
    changed[first] = _with_receipt(value[first], receipt)
    for key in others:
        if key != "stderr" or len(value[key]) > _SHORT_STDERR:
            changed[key] = type(value[key])()
    return changed
