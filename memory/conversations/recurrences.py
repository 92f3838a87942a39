"""One pass over the transcripts, for the failures and the sentences that `learn` counts."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from memory.conversations import sayings
from memory.conversations.remedies import Remedy, RemedyFinder
from memory.conversations.sayings import Said
from memory.conversations.sightings import key_of
from memory.conversations.signatures import Failure, failures_in
from memory.transcripts.turns import Transcript, Turn


class Occurrence(NamedTuple):
    """The first time that a transcript has a failure in these words."""

    failure: Failure
    conversation: str
    at: str
    path: str
    line: int


class Recurrences:
    """What the transcripts hold. A turn counts once, however many copies have it."""

    def __init__(self, transcripts: Iterable[Transcript]) -> None:
        self.occurrences: dict[str, list[Occurrence]] = defaultdict(list)
        self.remedies: dict[str, list[Remedy]] = defaultdict(list)
        self.said: list[Said] = []
        self.paths: dict[str, str] = {}
        """Each conversation's transcript: its own if there is one, and else a subagent's."""
        self._first_turns: dict[str, str] = {}
        self._owners: dict[str, str] = {}
        """For the id of each turn that counts, the conversation in which it was first read."""
        self._originals: dict[str, str] = {}
        """For each conversation that shares a turn with another, that other."""
        for transcript in transcripts:
            self._read(transcript)

    def origin(self, conversation: str) -> str:
        """A hash that a conversation shares with its resumed and forked copies."""
        original = self._original(conversation)
        return key_of("origin", self._first_turns.get(original, original))

    def _original(self, conversation: str) -> str:
        while conversation in self._originals:
            conversation = self._originals[conversation]
        return conversation

    def _read(self, transcript: Transcript) -> None:
        conversation, path = transcript.conversation, str(transcript.path.absolute())
        if not transcript.is_subagent or conversation not in self.paths:
            self.paths[conversation] = path
        finder = RemedyFinder()
        messages = set()
        for turn in transcript.turns():
            if not transcript.is_subagent:
                self._first_turns.setdefault(conversation, turn.id)
            if turn.kind in ("person", "compaction"):
                if self._is_new(turn, conversation) and turn.kind == "person":
                    for sentence in sayings.sentences_of(turn.text):
                        self.said.append(Said(sentence, conversation, turn.at, path, turn.line))
            elif turn.kind == "result":
                found = failures_in(turn.command, turn.text, status=turn.status, failed=turn.failed)
                finder.see(turn, found)
                for failure in found if found and self._is_new(turn, conversation) else ():
                    if failure.message not in messages:
                        messages.add(failure.message)
                        occurrence = Occurrence(failure, conversation, turn.at, path, turn.line)
                        self.occurrences[failure.key].append(occurrence)
        for remedy in finder.remedies:
            self.remedies[remedy.failure.key].append(remedy)

    def _is_new(self, turn: Turn, conversation: str) -> bool:
        """Whether no transcript had this turn yet. If one had, the two are one conversation."""
        if turn.id not in self._owners:
            self._owners[turn.id] = conversation
            return True
        first, second = self._original(self._owners[turn.id]), self._original(conversation)
        if first != second:
            self._originals[second] = first
        return False
