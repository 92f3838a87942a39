"""Codex transcripts: logs of events, from which the window is rebuilt."""

from memory.transcripts.api_shapes import FROM_MODEL, Block, blocks, reported, text_of
from memory.transcripts.conversation import Conversation
from memory.transcripts.json_records import Json, mapping, sequence, string


class Codex:
    """It holds no tools, and the system prompt only in later versions."""

    def __init__(self) -> None:
        self.conversation = Conversation("codex")
        self._model = ""
        self._replying = False
        self._total: object = None

    @staticmethod
    def recognises(record: Json) -> bool:
        kinds = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
        return record.get("type") in kinds and isinstance(record.get("payload"), dict)

    def feed(self, record: Json, place: str) -> None:
        kind, payload = record.get("type"), mapping(record.get("payload"))
        conversation = self.conversation
        if kind == "session_meta" and (system := text_of(payload.get("base_instructions"))):
            conversation.set_system(system)
        elif kind == "turn_context":
            self._model = string(payload.get("model"))
        elif kind == "response_item" and payload.get("type") != "ghost_snapshot":
            for block in blocks(payload):
                if block.kind in FROM_MODEL and not self._replying:
                    conversation.ask(place, self._model, record.get("timestamp"))
                self._replying = block.kind in FROM_MODEL
                conversation.add(block, place)
        elif kind == "event_msg" and payload.get("type") == "token_count":
            self._count(mapping(payload.get("info")), place, record.get("timestamp"))
        elif kind == "compacted":
            self._compact(payload, place)

    def finish(self) -> None:
        """Every event has been applied as it came."""

    def _count(self, info: Json, place: str, at: object) -> None:
        """Usage comes before a reply's items in some versions, after them in others, or twice."""
        usage, total = (
            reported(mapping(info.get("last_token_usage"))),
            info.get("total_token_usage"),
        )
        if usage is None or not usage.prompt or (total and total == self._total):
            return
        self._total, requests = total, self.conversation.requests
        if not requests or requests[-1].usage:
            self.conversation.ask(place, self._model, at)
            self._replying = True
        requests[-1].usage = usage

    def _compact(self, payload: Json, place: str) -> None:
        gone, summary = self.conversation.cut(0), string(payload.get("message"))
        kept = [
            b for it in sequence(payload.get("replacement_history")) for b in blocks(mapping(it))
        ]
        for block in kept or [Block("summary", summary)]:
            self.conversation.add(block, place)
        text = "\n".join([summary, *(block.text for block in kept)]).strip()
        self.conversation.summarised(gone, text, place)
        self._replying = False
