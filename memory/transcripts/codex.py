"""Reading a Codex transcript, which is a log of events from which the window is rebuilt."""

from memory.transcripts.api_shapes import FROM_MODEL, Block, blocks, reported_usage, text_of
from memory.transcripts.conversation import Conversation
from memory.transcripts.json_records import Json, mapping, sequence, string


class Codex:
    """Builds a conversation from the records of a Codex transcript.

    A transcript has no tool definitions, and only later versions of Codex log the system prompt.
    """

    def __init__(self) -> None:
        self.conversation = Conversation("codex")
        self._model = ""
        self._in_reply = False
        self._last_total_usage: object = None

    @staticmethod
    def recognises(record: Json) -> bool:
        kinds = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
        return record.get("type") in kinds and isinstance(record.get("payload"), dict)

    def feed(self, record: Json, place: str) -> None:
        kind = record.get("type")
        payload = mapping(record.get("payload"))
        if kind == "session_meta":
            if system := text_of(payload.get("base_instructions")):
                self.conversation.set_system(system)
        elif kind == "turn_context":
            self._model = string(payload.get("model"))
        elif kind == "response_item" and payload.get("type") != "ghost_snapshot":
            for block in blocks(payload):
                if block.kind in FROM_MODEL and not self._in_reply:
                    self.conversation.add_request(place, self._model, record.get("timestamp"))
                self._in_reply = block.kind in FROM_MODEL
                self.conversation.add(block, place)
        elif kind == "event_msg" and payload.get("type") == "token_count":
            self._record_usage(mapping(payload.get("info")), place, record.get("timestamp"))
        elif kind == "compacted":
            self._compact(payload, place)

    def finish(self) -> None:
        """Do nothing, because every event was applied when it was read."""

    def _record_usage(self, info: Json, place: str, timestamp: object) -> None:
        """Attach a token count to the request that it belongs to.

        Depending on its version, Codex logs the count before a reply's items, after them, or twice.
        """
        usage = reported_usage(mapping(info.get("last_token_usage")))
        total_usage = info.get("total_token_usage")
        is_repeat = bool(total_usage) and total_usage == self._last_total_usage
        if usage is None or not usage.prompt or is_repeat:
            return
        self._last_total_usage = total_usage
        requests = self.conversation.requests
        if not requests or requests[-1].usage:
            self.conversation.add_request(place, self._model, timestamp)
            self._in_reply = True
        requests[-1].usage = usage

    def _compact(self, payload: Json, place: str) -> None:
        removed = self.conversation.cut(0)
        summary = string(payload.get("message"))
        replacement = [
            block
            for message in sequence(payload.get("replacement_history"))
            for block in blocks(mapping(message))
        ]
        for block in replacement or [Block("summary", summary)]:
            self.conversation.add(block, place)
        text = "\n".join([summary, *(block.text for block in replacement)]).strip()
        self.conversation.record_compaction(removed, text, place)
        self._in_reply = False
