"""Reading a Claude Code transcript, which is a log of events from which the window is rebuilt."""

from memory.transcripts.api_shapes import Block, Kind, blocks, reported_usage, text_of
from memory.transcripts.conversation import Conversation, Item
from memory.transcripts.json_records import Json, count, mapping, sequence, string


class ClaudeCode:
    """Builds a conversation from the records of a Claude Code transcript.

    A transcript has neither the system prompt nor the tool definitions.
    """

    def __init__(self) -> None:
        self.conversation = Conversation("claude-code")
        self._seen_ids: set[str] = set()
        self._is_sidechain: bool | None = None
        self._queued_message = ""
        self._pending_compaction: Json = {}

    @staticmethod
    def recognises(record: Json) -> bool:
        if record.get("subtype") == "compact_boundary":
            return True
        return record.get("type") in ("user", "assistant") and bool(mapping(record.get("message")))

    def feed(self, record: Json, place: str) -> None:
        kind = record.get("type")
        uuid = string(record.get("uuid"))
        # A sidechain is a subagent's conversation. The first record decides which one is read.
        is_sidechain = bool(record.get("isSidechain") or record.get("parent_tool_use_id"))
        if self._is_sidechain is None:
            self._is_sidechain = self.conversation.subagent = is_sidechain
        if is_sidechain != self._is_sidechain or kind == "progress" or not self._first_seen(uuid):
            return
        message = mapping(record.get("message"))
        if record.get("subtype") == "compact_boundary":
            self.finish()
            self._pending_compaction = mapping(record.get("compactMetadata")) | {"place": place}
        elif record.get("isCompactSummary"):
            self._compact(text_of(message.get("content")), place)
        elif kind == "queue-operation":
            # A message typed during a turn joins the history when it is removed from the queue.
            if record.get("operation") == "remove" and self._queued_message:
                self.conversation.add(Block("user", self._queued_message), place)
            self._queued_message = string(record.get("content"))
        elif kind == "attachment":
            self._add_attachment(mapping(record.get("attachment")), place, uuid)
        elif kind in ("user", "assistant") and message.get("model") != "<synthetic>":
            self._add_message(record, place, uuid)

    def finish(self) -> None:
        """Apply a compaction whose summary never came."""
        if self._pending_compaction:
            self._compact("", "")

    def _add_attachment(self, attachment: Json, place: str, uuid: str) -> None:
        if text := text_of(attachment.get("prompt") or attachment.get("content")):
            kind: Kind = "user" if attachment.get("type") == "queued_command" else "context"
            self.conversation.add(Block(kind, text), place, uuid)

    def _add_message(self, record: Json, place: str, uuid: str) -> None:
        role = record["type"]
        message = mapping(record.get("message"))
        # One reply can be logged as several records with the same message id.
        if role == "assistant" and self._first_seen(string(message.get("id"))):
            self.finish()
            model = string(message.get("model"))
            request = self.conversation.add_request(place, model, record.get("timestamp"))
            request.usage = reported_usage(mapping(message.get("usage")))
        for block in blocks({"role": role, "content": message.get("content")}):
            if record.get("isMeta") and block.kind == "user":
                block = block._replace(kind="context")
            self.conversation.add(block, place, uuid)

    def _first_seen(self, key: str) -> bool:
        """Remember an id, and return whether it is new. An empty id is always new."""
        is_new = not key or key not in self._seen_ids
        self._seen_ids.add(key)
        return is_new

    def _compact(self, summary: str, place: str) -> None:
        metadata = self._pending_compaction
        self._pending_compaction = {}
        removed = self.conversation.cut(0)
        self.conversation.add(Block("summary", summary), place or metadata.get("place", ""))
        self.conversation.keep(_preserved_items(removed, metadata))
        # A resumed session can open with a summary, although it had no compaction of its own.
        if metadata:
            self.conversation.record_compaction(
                removed,
                summary,
                metadata["place"],
                trigger=string(metadata.get("trigger")) or None,
                reported_before=count(metadata.get("preTokens")),
            )


def _preserved_items(items: list[Item], metadata: Json) -> list[Item]:
    """The items that a compaction kept. Its metadata lists their ids, or the ends of a range."""
    preserved = metadata.get("preservedMessages")
    if uuids := sequence(mapping(preserved).get("uuids") or preserved):
        return [item for item in items if item.origin in uuids]
    segment = mapping(metadata.get("preservedSegment"))
    ends = (segment.get("headUuid"), segment.get("tailUuid"))
    positions = [index for index, item in enumerate(items) if item.origin in ends]
    return items[positions[0] : positions[-1] + 1] if positions else []
