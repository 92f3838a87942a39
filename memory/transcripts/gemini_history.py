"""The messages of a Gemini CLI session, as its later records leave them.

A message is written again whenever it changes, and `$set`, `$patch` and `$rewindTo` edit the list.
A first reading follows all that without keeping the texts, and a second yields each message once.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from memory.transcripts.events import Log
from memory.transcripts.json_records import Json, mapping, sequence, string

_SUMMARY_TAG = "<state_snapshot>"
_MASKED_TAG = "<tool_output_masked>"


@dataclass(slots=True)
class Message:
    """What became of a message."""

    id: str
    position: int
    written: int = 0
    """The number of its last version, among all the messages written."""
    prose_hash: int = 0
    edited_prose: str | None = None
    is_rewound: bool = False
    is_copy: bool = False
    """A compression wrote it, to stand after its summary."""
    survivors: tuple[str, ...] | None = None
    """On the last message that a compression wrote: the ids of the earlier ones that it kept."""
    cleared_calls: tuple[str, ...] = ()
    """The results that were emptied after it."""


def parts_of(content: object) -> list[Json]:
    parts = content if isinstance(content, list) else [content]
    return [{"text": part} if isinstance(part, str) else mapping(part) for part in parts]


def prose_of(content: object) -> str:
    spoken = [part for part in parts_of(content) if not part.get("thought")]
    return "".join(string(part.get("text")) for part in spoken)


def _written_in(record: Json) -> list[Json]:
    """The messages in a record. Older versions saved the whole session as one."""
    listed = sequence(mapping(record.get("$set")).get("messages") or record.get("messages"))
    candidates = [] if "$patch" in record else listed or [record]
    return [message for message in map(mapping, candidates) if string(message.get("id"))]


class History:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._all: list[Message] = []
        self._window: dict[str, Message] = {}
        self._written = 0
        self._summary: Message | None = None
        self._last_compression = -1
        self.survivors: set[str] = set()
        """The messages that lived through a compression under their own id."""
        for _, record in log.preview():
            self._apply(record)

    def messages(self) -> Iterator[tuple[Message, int, Json]]:
        """Each message in order, with its line and its fields."""
        waiting = sorted(self._all, key=lambda message: message.position, reverse=True)
        wanted = {message.written for message in waiting}
        found: dict[int, tuple[int, Json]] = {}
        written = 0
        for line, record in self._log.read():
            for fields in _written_in(record):
                written += 1
                if written in wanted:
                    found[written] = line, fields
                while waiting and waiting[-1].written in found:
                    message = waiting.pop()
                    yield message, *found.pop(message.written)

    def _apply(self, record: Json) -> None:
        listed = mapping(record.get("$set")).get("messages")
        written = _written_in(record)
        for fields in written:
            self._written += 1
            if listed and fields["id"] in self._window:
                self._edit(fields)
            else:
                self._write(fields)
        if record.get("tokens"):
            self._summary = None  # The model answered, so that was a prompt.
        if isinstance(listed, list):
            order = [fields["id"] for fields in written]
            self._remove(list(self._window.keys() - order))
            self._reorder(order)
        patch = mapping(record.get("$patch"))
        for update in [patch, *map(mapping, sequence(patch.get("updates")))]:
            self._edit(update)
        self._remove(list(map(string, sequence(patch.get("removeIds")))))
        self._reorder(list(map(string, sequence(patch.get("orderIds")))))
        if target := self._window.get(string(record.get("$rewindTo"))):
            self._summary = None
            window = self._window.values()
            self._remove([message.id for message in window if message.position >= target.position])

    def _write(self, fields: Json) -> None:
        prose = prose_of(fields.get("content"))
        message = self._window.get(fields["id"])
        if message is None:
            message = self._window[fields["id"]] = Message(fields["id"], len(self._all))
            self._all.append(message)
            if fields.get("type") == "user" and _SUMMARY_TAG in prose and not self._summary:
                self._summary = message
        message.written = self._written
        message.prose_hash = hash(prose)
        message.edited_prose = None

    def _edit(self, update: Json) -> None:
        message = self._window.get(string(update.get("id")))
        if message is None:
            return
        if "content" in update:
            prose = prose_of(update["content"])
            message.edited_prose = None if hash(prose) == message.prose_hash else prose
        results = [mapping(call).get("result") for call in sequence(update.get("toolCalls"))]
        for content in (update.get("content"), *results):
            for response in (mapping(part.get("functionResponse")) for part in parts_of(content)):
                if _MASKED_TAG in string(mapping(response.get("response")).get("output"))[:100]:
                    self._all[-1].cleared_calls += (string(response.get("id")),)

    def _remove(self, ids: list[str]) -> None:
        """Messages that make way for a summary were still said. Others were taken back."""
        removed = [
            self._window.pop(one_id) for one_id in dict.fromkeys(ids) if one_id in self._window
        ]
        if not removed:
            return
        summary, self._summary = self._summary, None
        if summary is None or summary.id not in self._window:
            for message in removed:
                message.is_rewound = True
            return
        window = sorted(self._window.values(), key=lambda message: message.position)
        survivors = [message for message in window if message.position < summary.position]
        for message in window[len(survivors) :]:
            message.is_copy = True
        window[-1].survivors = tuple(message.id for message in survivors)
        self._last_compression = window[-1].position
        self.survivors.update(message.id for message in survivors)

    def _reorder(self, ids: list[str]) -> None:
        """Let these messages trade places. Those from before a compression stay where they were."""
        listed = [self._window[one_id] for one_id in dict.fromkeys(ids) if one_id in self._window]
        movable = [message for message in listed if message.position > self._last_compression]
        positions = sorted(message.position for message in movable)
        for message, position in zip(movable, positions, strict=True):
            message.position = position
