"""Rebuilding the window of a conversation from the events of its transcript."""

from memory.transcripts import events
from memory.transcripts.conversation import Conversation, Request
from memory.transcripts.turns import Transcript


def rebuild(transcript: Transcript, requests_seen: set[str]) -> Conversation:
    """`requests_seen` is shared between files, so that a copy's requests count only once."""
    builder = _Builder(transcript, requests_seen)
    for event in transcript.events("window"):
        builder.apply(event)
    builder.conversation.set_prefix(builder.prefix.tools, builder.prefix.system)
    return builder.conversation


class _Builder:
    def __init__(self, transcript: Transcript, requests_seen: set[str]) -> None:
        self.conversation = Conversation(transcript.harness)
        self.conversation.subagent = transcript.is_subagent
        self.prefix = events.Prefix()
        self._path = transcript.path
        self._requests_seen = requests_seen
        self._request: Request | None = None
        self._files_read: list[str] = []
        self._has_cleared = False

    def apply(self, event: events.Event) -> None:
        match event:
            case events.Shown(block, line, origin):
                item = self.conversation.add(block, f"{self._path}:{line}", origin)
                if block.kind == "result":
                    item.files += tuple(self._files_read)
                    self._files_read = []
            case events.Prefix(system, tools):
                self.prefix = events.Prefix(
                    self.prefix.system if system is None else system,
                    self.prefix.tools if tools is None else tools,
                )
            case events.Requested():
                self._request = self._add_request(event)
            case events.Counted(usage) if self._request:
                self._request.usage = usage
            case events.Touched(read, edited):
                self._files_read += read
                self.conversation.edited.update(edited)
            case events.Compacted():
                self._compact(event)
            case events.Cleared(call_ids):
                items = self.conversation.cut(0)
                self.conversation.keep(
                    item for item in items if item.kind != "result" or item.call_id not in call_ids
                )
                self._has_cleared = True
            case events.Gap():
                self.conversation.whole_history = False

    def _add_request(self, event: events.Requested) -> Request | None:
        if event.id in self._requests_seen:
            return None
        if event.id:
            self._requests_seen.add(event.id)
        changes = self.conversation.set_prefix(self.prefix.tools, self.prefix.system)
        place = f"{self._path}:{event.line}"
        request = self.conversation.add_request(place, event.model, event.timestamp)
        request.changes = changes
        request.cache_seconds = event.cache_seconds
        request.rewound = event.rewound
        request.follows_clearing = self._has_cleared
        self._has_cleared = False
        return request

    def _compact(self, event: events.Compacted) -> None:
        place = f"{self._path}:{event.line}"
        removed = self.conversation.cut(0)
        for block in event.blocks:
            self.conversation.add(block, place)
        self.conversation.keep(item for item in removed if item.origin in event.kept)
        # A resumed or forked conversation can open with a compaction that was its parent's.
        if removed:
            self.conversation.record_compaction(
                removed,
                "\n".join(block.text for block in event.blocks).strip(),
                place,
                trigger=event.trigger,
                reported_before=event.reported_before,
                is_readable=event.is_readable,
            )
