"""Claude Code transcripts: logs of events, from which the window is rebuilt."""

from memory.transcripts.api_shapes import Block, blocks, reported, text_of
from memory.transcripts.conversation import Conversation, Item
from memory.transcripts.json_records import Json, count, mapping, sequence, string


class ClaudeCode:
    """It holds neither the system prompt nor the tools."""

    def __init__(self) -> None:
        self.conversation = Conversation("claude-code")
        self._seen: set[str] = set()
        self._sidechain: bool | None = None
        self._queued = ""
        self._boundary: Json = {}

    @staticmethod
    def recognises(record: Json) -> bool:
        if record.get("subtype") == "compact_boundary":
            return True
        return record.get("type") in ("user", "assistant") and bool(mapping(record.get("message")))

    def feed(self, record: Json, place: str) -> None:
        kind, origin = record.get("type"), string(record.get("uuid"))
        sidechain = bool(record.get("isSidechain") or record.get("parent_tool_use_id"))
        if self._sidechain is None:
            self._sidechain = self.conversation.subagent = sidechain
        if sidechain != self._sidechain or kind == "progress" or not self._new(origin):
            return
        message, add = mapping(record.get("message")), self.conversation.add
        if record.get("subtype") == "compact_boundary":
            self.finish()
            self._boundary = mapping(record.get("compactMetadata")) | {"place": place}
        elif record.get("isCompactSummary"):
            self._compact(text_of(message.get("content")), place)
        elif kind == "queue-operation":
            # A message typed during a turn joins the history when it is removed from the queue.
            if record.get("operation") == "remove" and self._queued:
                add(Block("user", self._queued), place)
            self._queued = string(record.get("content"))
        elif kind == "attachment":
            attached = mapping(record.get("attachment"))
            if text := text_of(attached.get("prompt") or attached.get("content")):
                typed = attached.get("type") == "queued_command"
                add(Block("user" if typed else "context", text), place, origin)
        elif kind in ("user", "assistant") and message.get("model") != "<synthetic>":
            if kind == "assistant" and self._new(string(message.get("id"))):
                self.finish()
                asked = self.conversation.ask(
                    place, string(message.get("model")), record.get("timestamp")
                )
                asked.usage = reported(mapping(message.get("usage")))
            for block in blocks({"role": kind, "content": message.get("content")}):
                meta = record.get("isMeta") and block.kind == "user"
                add(block._replace(kind="context") if meta else block, place, origin)

    def finish(self) -> None:
        """Apply a compaction whose summary never came."""
        if self._boundary:
            self._compact("", "")

    def _new(self, key: str) -> bool:
        fresh = not key or key not in self._seen
        self._seen.add(key)
        return fresh

    def _compact(self, summary: str, place: str) -> None:
        facts, self._boundary = self._boundary, {}
        gone = self.conversation.cut(0)
        self.conversation.add(Block("summary", summary), place or facts.get("place", ""))
        self.conversation.keep(_survivors(gone, facts))
        if facts:  # a resumed session can open with a summary, and no compaction of its own
            self.conversation.summarised(
                gone,
                summary,
                facts["place"],
                trigger=string(facts.get("trigger")) or None,
                reported_before=count(facts.get("preTokens")),
            )


def _survivors(items: list[Item], facts: Json) -> list[Item]:
    named = facts.get("preservedMessages")
    if listed := sequence(mapping(named).get("uuids") or named):
        return [item for item in items if item.origin in listed]
    segment = mapping(facts.get("preservedSegment"))
    ends = (segment.get("headUuid"), segment.get("tailUuid"))
    marked = [at for at, item in enumerate(items) if item.origin in ends]
    return items[marked[0] : marked[-1] + 1] if marked else []
