"""Tool results: their text, whether they failed, and a receipt in place of a large one."""

import contextlib
import json
import os
import re
from pathlib import Path
from typing import Any

from memory.hooks.events import HookEvent
from memory.language import shell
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
    found = re.findall(stated, text[:300] if event.harness == "codex" else text[-300:])
    return int(found[-1]) if found else 0 if event.harness == "gemini" else None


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
    if any(".spill.txt" in it for it in (event.command, *event.paths)):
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


def spill(event: HookEvent, folder: Path, limit: int) -> tuple[str, Any] | None:
    """For a large result, its receipt, and that receipt in the result's own shape."""
    response, status = _as_content(event), exit_status(event)
    text = text_of(response)
    if estimate_tokens(text[: limit * 64]) <= limit or reads_a_file(event):
        return None
    if event.harness == "codex" and event.command and status is None:
        return None  # it keeps the exit status from a hook, so a receipt would lose that
    from memory.window.spill import spill_text

    whole = _uncut(event) or (_unframed(text) if event.harness == "gemini" else text)
    receipt = spill_text(whole, folder, status=status, limit=0).receipt
    return (receipt, _with_receipt(response, receipt)) if receipt else None


def _as_content(event: HookEvent) -> Any:
    """The response, with any plain data from an MCP tool as text, so that its file has it all."""
    response = event.response
    if event.harness == "gemini" or not event.tool.lower().startswith("mcp"):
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


def _unframed(text: str) -> str:
    """Gemini CLI's own lines would be the first and the last of every receipt."""
    text = text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    return re.sub(r"\nProcess Group PGID: \d+\Z", "", text.removeprefix("Output: "))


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
