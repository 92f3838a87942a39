"""A tool call's arguments and result, under the names that most harnesses' tools share."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator
from posixpath import join
from typing import Any

from memory.harnesses.event import Edit, Event
from memory.support.json_records import Json, mapping, sequence, string
from memory.support.text import well_formed

_MAX_PATHS = 50
_MAX_PATH_LENGTH = 4096
_PATH_KEYS = (
    *("file_path", "path", "notebook_path", "absolute_path", "dir_path", "target_file"),
    *("filePath", "filename", "file"),
)
_PATH_LIST_KEYS = ("paths", "include")
_TEXT_KEYS = ("stdout", "stderr", "output", "content", "text", "result", "filenames", "llmContent")
_MCP_BLOCK_TYPES = ("text", "image", "audio", "document", "resource", "resource_link")
_MAX_KEPT_STDERR_LENGTH = 500
_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$"
_CHANGE_OF_FOLDER = r"""\s*cd +["']?([^"'\n&;]+?)["']? *(?:&&|;|\n)"""
_FILE_TOOLS = (
    r"(?i)(notebook|multi)?(read|write|edit)|replace|apply_patch|view_image"
    r"|.*(read|view|open|write|edit)_?(\w+_)?files?|.*get_file_contents?"
)


def with_call(event: Event, tool: str, arguments: Json) -> Event:
    """`event` as a call of `tool`, with what its arguments say of commands, files and edits."""
    command = shell_line(arguments.get("command") or arguments.get("cmd"))
    patch = command if "*** Begin Patch" in command else ""
    if tool == "apply_patch":
        patch, command = command or first_text(arguments, "input", "patch"), ""

    named = [first_text(arguments, key) for key in _PATH_KEYS]
    named += [string(path) for key in _PATH_LIST_KEYS for path in sequence(arguments.get(key))]
    edits = list(_patch_edits(patch, first_text(arguments, "workdir"))) if patch else []
    named += [edit.path for edit in edits]
    paths = tuple(dict.fromkeys(well_formed(path).strip() for path in named if _is_usable(path)))
    if paths and not patch:
        edits = list(_text_edits(paths[0], arguments))
    return event._replace(
        kind="call",
        tool=tool,
        command=command,
        paths=paths[:_MAX_PATHS],
        is_search="pattern" in arguments,
        edits=tuple(edits),
        goal=first_text(arguments, "goal"),
    )


def answer_events(call: Event, answered: Iterable[tuple[Json, str]]) -> Iterator[Event]:
    """What the person picked for each question of a call, and then all that they typed instead.

    Each question comes with its answer, in which a comma and a space part several labels.
    """
    typed = []
    for number, (question, answer) in enumerate(answered):
        picked, rest = [], f", {answer}, "
        labels = (string(mapping(one).get("label")) for one in sequence(question.get("options")))
        # "Yes, later" may be offered beside "Yes".
        for label in sorted(filter(None, labels), key=len, reverse=True):
            if f", {label}, " in rest:
                picked.append(label)
                rest = rest.replace(f", {label}, ", ", ")
        typed.append(rest.strip(", "))
        if picked:
            yield call._replace(
                kind="choice",
                id=f"{call.id}:choice{number}",
                text=", ".join(sorted(picked, key=answer.index)),
                question=first_text(question, "question"),
            )
    if any(typed):
        yield call._replace(kind="person", text="\n".join(filter(None, typed)))


def shell_line(command: object) -> str:
    """The text of a command given as a string, a list of words, or `["sh", "-c", line]`."""
    words = [str(word) for word in sequence(command)]
    if words[1:2] in (["-c"], ["-lc"]) or (len(words) > 2 and words[-2] == "-Command"):
        return well_formed(words[-1])
    return well_formed(shlex.join(words) or string(command))


def first_text(fields: Json, *keys: str) -> str:
    """The first of these fields that holds some text, or ""."""
    return well_formed(next(filter(None, (string(fields.get(key)) for key in keys)), ""))


def _is_usable(path: str) -> bool:
    return 0 < len(path) <= _MAX_PATH_LENGTH and "\0" not in path


def _text_edits(path: str, arguments: Json) -> Iterator[Edit]:
    if content := first_text(arguments, "content", "contents"):
        yield Edit(path, "", content, "file")
        return
    for edit in map(mapping, [arguments, *sequence(arguments.get("edits"))]):
        old = first_text(edit, "old_string")
        new = first_text(edit, "new_string", "new_source", "code_edit")
        if old or new.strip():
            is_for_all = edit.get("replace_all") or edit.get("expected_replacements")
            yield Edit(path, old, new, "all" if is_for_all else "first")


def _patch_edits(patch: str, folder: str) -> Iterator[Edit]:
    """The edits of an `apply_patch` call, which may also be run through the shell."""
    opening, *parts = re.split(_PATCHED_FILE, patch)
    if change := re.search(_CHANGE_OF_FOLDER, opening):
        folder = join(folder, change[1])
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        path = join(folder.replace("\0", ""), name.strip())
        removed, added = ("\n".join(re.findall(rf"(?m)^[{sign}](.*)", text)) for sign in "-+")
        if _is_usable(path):
            yield Edit(path, removed, added, "lines")


def is_file_tool(tool: str) -> bool:
    """Whether a tool's name says that it reads or edits a file."""
    return re.fullmatch(_FILE_TOOLS, tool) is not None


def result_text(value: object, depth: int = 0) -> str:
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
    return "\n".join(filter(None, (result_text(part, depth + 1) for part in parts)))


def mcp_content(tool: str, result: Any) -> Any:
    """A result with an MCP tool's structured data as text, so that a spill has that too."""
    if not tool.lower().startswith("mcp") or isinstance(result, str):
        return result
    blocks = result.get("content") if isinstance(result, dict) else result
    if not isinstance(blocks, list) or any(
        mapping(block).get("type") not in _MCP_BLOCK_TYPES for block in blocks
    ):
        return json.dumps(result, ensure_ascii=False, indent=1)
    if isinstance(result, dict) and result.get("structuredContent"):
        fields = dict(result)
        data = json.dumps(fields.pop("structuredContent"), ensure_ascii=False, indent=1)
        return fields | {"content": [*blocks, {"type": "text", "text": data}]}
    return result


def with_receipt(result: Any, receipt: str) -> Any:
    """A copy of a tool's result with `receipt` in place of its text.

    The shape is kept, because a built-in tool ignores a replacement that has a different one.
    """
    if isinstance(result, list):
        if all(isinstance(item, str) for item in result):
            return [receipt]
        blocks_without_text = [block for block in result if not result_text(block)]
        return [{"type": "text", "text": receipt}, *blocks_without_text]
    if not isinstance(result, dict):
        return receipt
    copy = {key: value for key, value in result.items() if not key.startswith("persistedOutput")}
    first_key, *other_keys = (key for key in _TEXT_KEYS if result_text(result.get(key)))
    copy[first_key] = with_receipt(result[first_key], receipt)
    for key in other_keys:
        if key != "stderr" or len(result[key]) > _MAX_KEPT_STDERR_LENGTH:
            copy[key] = type(result[key])()  # This is an empty value of the same type.
    return copy
