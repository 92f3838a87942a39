"""What one line of a Claude Code transcript means, and which lines need no parsing."""

import re
from array import array
from collections.abc import Iterable, Iterator

from memory.harnesses import prompts
from memory.harnesses.api_shapes import text_of
from memory.support.json_records import Json, mapping, sequence, string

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


_NONE = -1
# The kinds of line. A step is a reply, a tool result or a compaction. `_SENT` is a user's line
# without typed words, such as a slash command.
_OTHER, _SENT, _TYPED, _STEP = range(4)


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
    texts = (prompts.persons_words(string(part.get("text"))) for part in parts)
    return "\n".join(filter(None, texts))


def feedback_in(result: Json) -> str:
    """What the person typed on declining a call."""
    text = text_of(result.get("content"))
    is_refusal = result.get("is_error") and text.startswith(_REFUSAL)
    feedback = re.search(_FEEDBACK, text) if is_refusal else None
    return prompts.persons_words(feedback[1]) if feedback else ""


def answers_in(record: Json) -> Iterator[tuple[Json, str]]:
    """Each question that the agent put to the person, with its answer."""
    details = mapping(record.get("toolUseResult"))
    answers = mapping(details.get("answers"))
    for question in map(mapping, sequence(details.get("questions"))):
        yield question, string(answers.get(string(question.get("question"))))


def status_of_success(details: Json) -> int | None:
    """Claude Code also calls it a success if `grep` finds nothing, or a command still runs."""
    unknown = ("interrupted", "returnCodeInterpretation", "backgroundTaskId")
    return None if any(map(details.get, unknown)) else 0


def outcome(record: Json, result: Json, text: str, is_command: bool) -> tuple[int | None, bool]:
    """The exit status of a call, and whether it failed."""
    if not result.get("is_error"):
        details = mapping(record.get("toolUseResult"))
        return (status_of_success(details) if is_command else None), False
    was_interrupted = "[Request interrupted by user" in text[:100]
    if record.get("toolDenialKind") or was_interrupted or re.match(_NEVER_FINISHED, text):
        return None, False
    stated = re.match(r"(?:Error: )?Exit code (-?[0-9]{1,10})\b", text) if is_command else None
    return (int(stated[1]) if stated else None), True


class Tree:
    """The lines that have an id, numbered in their order, and which of them were rewound.

    Each line names its parent. Parallel results, progress reports and restarts also fork that tree
    or break its links, so lying off the path to the newest prompt proves nothing. A branch counts
    as rewound only if the user began it, and later typed another prompt in the very same place.
    """

    def __init__(self, records: Iterable[Json], is_subagent: bool) -> None:
        self.has_attachments = False
        self.has_request_shapes = False
        self.attached_prompts: set[int] = set()
        """The hashes of the queued messages that have a line of their own."""
        self._numbers: dict[int, int] = {}
        """By the hash of a line's id, which takes less room than the id."""
        self._parents = array("i")
        self._kinds = bytearray()
        compactions = []
        for record in records:
            if is_sidechain(record) == is_subagent:
                self._add(record)
            if record.get("type") == "api-request-shape":
                self.has_request_shapes = True
            if "compactMetadata" in record and (metadata := mapping(record["compactMetadata"])):
                compactions.append(metadata)
        self.rewound = self._find_rewound()
        self.ever_kept = {number for metadata in compactions for number in self.kept_by(metadata)}

    def number(self, uuid: object) -> int | None:
        return self._numbers.get(hash(string(uuid)))

    def kept_by(self, metadata: Json) -> list[int]:
        """The lines that a compaction kept. It lists their ids, or the ends of a range."""
        preserved = metadata.get("preservedMessages")
        if uuids := sequence(mapping(preserved).get("uuids") or preserved):
            return [number for number in map(self.number, uuids) if number is not None]
        segment = mapping(metadata.get("preservedSegment"))
        head, tail = self.number(segment.get("headUuid")), self.number(segment.get("tailUuid"))
        return [] if head is None or tail is None else list(range(head, tail + 1))

    def _add(self, record: Json) -> None:
        """Add a line, unless it has no id or is a repeat."""
        if "attachment" in record and (attachment := mapping(record["attachment"])):
            self.has_attachments = True
            if attachment.get("type") == "queued_command":
                self.attached_prompts.add(hash(text_of(attachment.get("prompt"))))
        uuid = string(record.get("uuid"))
        if not uuid or hash(uuid) in self._numbers:
            return
        # A line whose parent is not there, such as a compaction's, follows the line before it.
        parent = self.number(record.get("parentUuid"))
        self._parents.append(len(self._kinds) - 1 if parent is None else parent)
        self._numbers[hash(uuid)] = len(self._kinds)
        self._kinds.append(_role(record))

    def _find_rewound(self) -> bytearray:
        total = len(self._kinds)
        # For each line, the nearest prompt or step above it.
        anchors = array("i")
        for parent in self._parents:
            is_anchor = parent == _NONE or self._kinds[parent] in (_TYPED, _STEP)
            anchors.append(parent if is_anchor else anchors[parent])
        is_on_path = bytearray(total)
        # For each line on the path, the prompt that follows it there. The last is for the start.
        next_prompts = array("i", [_NONE]) * (total + 1)
        number = self._kinds.rfind(_TYPED)
        while number != _NONE:
            is_on_path[number] = True
            if self._kinds[number] == _TYPED:
                next_prompts[anchors[number]] = number
            number = self._parents[number]
        rewound = bytearray(total)
        for number, parent in enumerate(self._parents):
            if is_on_path[number]:
                continue
            is_from_user = self._kinds[number] in (_SENT, _TYPED)
            was_replaced = is_from_user and next_prompts[anchors[number]] > number
            rewound[number] = was_replaced or (parent != _NONE and rewound[parent])
        return rewound


def _role(record: Json) -> int:
    if record.get("type") == "assistant" or record.get("subtype") == "compact_boundary":
        return _STEP
    if record.get("type") != "user" or record.get("isMeta"):
        return _OTHER
    has_result = any(part.get("type") == "tool_result" for part in parts_of(record))
    if has_result or record.get("isCompactSummary"):
        return _STEP
    return _TYPED if prompt_in(record) else _SENT
