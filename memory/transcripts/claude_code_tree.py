"""Which lines of a Claude Code transcript were rewound.

Each line names its parent. Parallel results, progress reports and restarts also fork that tree or
break its links, so lying off the path to the newest prompt proves nothing. A branch counts as
rewound only if the user began it, and later typed another prompt in the very same place.
"""

from array import array
from collections.abc import Iterable

from memory.transcripts import claude_code_lines as lines
from memory.transcripts.api_shapes import text_of
from memory.transcripts.json_records import Json, mapping, sequence, string

_NONE = -1
# The kinds of line. A step is a reply, a tool result or a compaction. `_SENT` is a user's line
# without typed words, such as a slash command.
_OTHER, _SENT, _TYPED, _STEP = range(4)


class Tree:
    """The lines that have an id, numbered in their order."""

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
            if lines.is_sidechain(record) == is_subagent:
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
        self._kinds.append(_kind(record))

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


def _kind(record: Json) -> int:
    if record.get("type") == "assistant" or record.get("subtype") == "compact_boundary":
        return _STEP
    if record.get("type") != "user" or record.get("isMeta"):
        return _OTHER
    has_result = any(part.get("type") == "tool_result" for part in lines.parts_of(record))
    if has_result or record.get("isCompactSummary"):
        return _STEP
    return _TYPED if lines.prompt_in(record) else _SENT
