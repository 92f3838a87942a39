"""What one line of a Claude Code transcript means, and which lines need no parsing."""

import re
from collections.abc import Iterator

from memory.transcripts import intent
from memory.transcripts.api_shapes import text_of
from memory.transcripts.json_records import Json, mapping, sequence, string

_HEAD_LENGTH = 1000
_PARENT = re.compile(r'\{"parentUuid": ?(?:null|"([\w-]*)"), ?"isSidechain": ?(true|false),')
_OWN_ID = re.compile(r'"uuid": ?"([\w-]+)"')
_BOOKKEEPING = re.compile(r'\{"type": ?"(api-request[\w-]*|file-history-snapshot)"')
# The first of these keys in a line is the line's own, because all nested values come after it.
_KIND = re.compile(
    r'"type": ?"(?P<progress>progress)"'
    r'|"content": ?(?:\[\{(?:"tool_use_id": ?"[^"]*", ?)?"type": ?"(?P<block>\w+)")?'
    r'|"attachment"'
)
_REFUSAL = "The user doesn't want to"
_FEEDBACK = (
    # The harness puts its own words there when the person only chose to talk a question over.
    r"(?s)the user said:\n(?!The user wants to clarify)"
    r"(.*?)(?:\n\nNote: The user's next message .*)?\Z"
)
# The call was declined, interrupted or held back, so the error is not the command's.
_NEVER_FINISHED = (
    rf"(?:<tool_use_error>)?(?:{_REFUSAL}|\[Request interrupted|Interrupted by user"
    r"|Permission (?:to use|for this)|Claude requested permissions|This command requires approval"
    r"|Sibling tool call errored|Cancelled: |PreToolUse:|Hook PreToolUse)"
)


def outline(line: str) -> Json | None:
    """The place in the tree of a line that holds no prompt, if it shows without parsing."""
    if bookkeeping := _BOOKKEEPING.match(line):
        return {"type": bookkeeping[1]}
    kind = _kind(line)
    if kind == "progress":
        return _place_in_tree(line, "progress")
    is_step = kind in ("tool_result", "tool_use", "thinking")
    return _place_in_tree(line, "assistant") if is_step else None


def _place_in_tree(line: str, line_type: str) -> Json | None:
    start = _PARENT.match(line)
    if not start:
        return None
    # Nested values may have ids too. The last one is the line's own if nothing closes after it.
    position = line.rfind('"uuid":')
    is_own = line.find("}", position) == len(line) - 2 or line.find('"uuid":') == position
    own_id = _OWN_ID.match(line, position) if position > 0 and is_own else None
    if not own_id:
        return None
    return {
        "type": line_type,
        "uuid": own_id[1],
        "parentUuid": start[1],
        "isSidechain": start[2] == "true",
    }


def outline_progress(line: str) -> Json | None:
    return _place_in_tree(line, "progress") if _kind(line) == "progress" else None


def skip_progress(line: str) -> Json | None:
    return {} if _kind(line) == "progress" else None


def skip_all_but_talk(line: str) -> Json | None:
    kind = _kind(line)
    if kind == "progress" or _BOOKKEEPING.match(line):
        return {}
    if kind not in ("tool_result", "tool_use", "thinking"):
        return None
    marks = (_REFUSAL, '"answers":') if kind == "tool_result" else ('"text":',)
    return None if any(mark in line for mark in marks) else {}


def _kind(line: str) -> str:
    """`progress`, the type of a message's first block, or empty."""
    match = _KIND.search(line, 0, _HEAD_LENGTH)
    return (match["progress"] or match["block"] or "") if match else ""


def is_sidechain(record: Json) -> bool:
    """Whether a record belongs to a subagent."""
    return bool(record.get("isSidechain") or record.get("parent_tool_use_id"))


def parts_of(record: Json) -> list[Json]:
    content = mapping(record.get("message")).get("content")
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [part for part in sequence(content) if isinstance(part, dict)]


def is_from_harness(record: Json) -> bool:
    """Whether a user's line, or a queued command, says that no person sent it."""
    return bool(
        record.get("isMeta")
        or record.get("isSynthetic")
        or record.get("isCompactSummary")
        or record.get("planContent")
        or record.get("promptSource") == "system"
        or record.get("commandMode", "prompt") != "prompt"
        or mapping(record.get("origin")).get("kind", "human") != "human"
    )


def prompt_in(record: Json) -> str:
    """What was typed, of a user's line. Text beside a tool result is the harness's."""
    parts = parts_of(record)
    if is_from_harness(record) or any(part.get("type") == "tool_result" for part in parts):
        return ""
    texts = (intent.persons_words(string(part.get("text"))) for part in parts)
    return "\n".join(filter(None, texts))


def answers_in(record: Json, result: Json) -> Iterator[str]:
    """What the person typed on declining a call, or in place of the answers that were offered."""
    text = text_of(result.get("content"))
    is_refusal = result.get("is_error") and text.startswith(_REFUSAL)
    if is_refusal and (feedback := re.search(_FEEDBACK, text)):
        yield intent.persons_words(feedback[1])
    details = mapping(record.get("toolUseResult"))
    for question in map(mapping, sequence(details.get("questions"))):
        answer = string(mapping(details.get("answers")).get(string(question.get("question"))))
        rest = f", {answer}, "
        for option in map(mapping, sequence(question.get("options"))):
            rest = rest.replace(f", {string(option.get('label'))}, ", ", ")
        yield rest.strip(", ")


def outcome(record: Json, result: Json, text: str, is_command: bool) -> tuple[int | None, bool]:
    """The exit status of a call, and whether it failed."""
    details = mapping(record.get("toolUseResult"))
    if not result.get("is_error"):
        # Claude Code also calls it a success if `grep` finds nothing, or a command still runs.
        unknown = ("interrupted", "returnCodeInterpretation", "backgroundTaskId")
        return (0 if is_command and not any(map(details.get, unknown)) else None), False
    was_interrupted = "[Request interrupted by user" in text[:100]
    if record.get("toolDenialKind") or was_interrupted or re.match(_NEVER_FINISHED, text):
        return None, False
    stated = re.match(r"(?:Error: )?Exit code (-?[0-9]{1,10})\b", text) if is_command else None
    return (int(stated[1]) if stated else None), True
