"""`learn` without a model: the failures that recur across conversations. It writes no note."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memory.conversations import proposals, sightings
from memory.conversations.sightings import MIN_CONVERSATIONS, key_of
from memory.conversations.signatures import Failure, failures_in
from memory.conversations.sources import transcripts
from memory.errors import HalflifeError
from memory.harnesses.event import Event
from memory.harnesses.transcripts import Transcript
from memory.index.view import View
from memory.support.text import one_line
from memory.workspace import Workspace

_MAX_EVIDENCE = 5
_MAX_COMPARED_MESSAGES = 200
_MAX_EXAMPLE_LENGTH = 200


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
        messages = set()
        for turn in transcript.turns():
            if not transcript.is_subagent:
                self._first_turns.setdefault(conversation, turn.id)
            if turn.kind in ("person", "compaction"):
                self._is_new(turn, conversation)
            elif turn.kind == "result":
                found = failures_in(turn)
                for failure in found if found and self._is_new(turn, conversation) else ():
                    if failure.message not in messages:
                        messages.add(failure.message)
                        occurrence = Occurrence(failure, conversation, turn.at, path, turn.line)
                        self.occurrences[failure.key].append(occurrence)

    def _is_new(self, turn: Event, conversation: str) -> bool:
        """Whether no transcript had this turn yet. If one had, the two are one conversation."""
        if turn.id not in self._owners:
            self._owners[turn.id] = conversation
            return True
        first, second = self._original(self._owners[turn.id]), self._original(conversation)
        if first != second:
            self._originals[second] = first
        return False


@dataclass(frozen=True)
class Evidence:
    """A line of a transcript."""

    path: str
    line: int


@dataclass(frozen=True)
class Candidate:
    """A failure that recurs, and the command that would make a note of it. `kind` is `failure`."""

    key: str
    kind: str
    text: str
    conversations: int
    evidence: tuple[Evidence, ...]
    """Where it came up in the latest few conversations."""
    command: str


def learn(workspace: Workspace, k: int, sources: Sequence[str]) -> list[Candidate]:
    if k < 1:
        raise HalflifeError("usage", "`k` must be 1 or more.")
    if not sightings.are_wanted(workspace.store):
        sightings.expire(workspace.store)
    recurrences = Recurrences(transcripts(workspace, sources))
    _seed_nudge(workspace, recurrences)
    view = workspace.view()
    dismissed = sightings.dismissed(workspace.store)
    candidates = _failures(view, recurrences, dismissed)
    return sorted(candidates, key=lambda found: (-found.conversations, found.text))[:k]


def dismiss(workspace: Workspace, keys: Sequence[str]) -> None:
    transcripts(workspace, ())  # This reads nothing, but refuses if conversations are turned off.
    for key in keys:
        if not re.fullmatch(sightings.KEY_PATTERN, key):
            message = f"`{one_line(key, 60)}` is no key. `memory learn` prints each candidate's."
            raise HalflifeError("usage", message)
    sightings.dismiss(workspace.store, keys)


def _failures(view: View, recurrences: Recurrences, dismissed: set[str]) -> Iterator[Candidate]:
    for key, every in recurrences.occurrences.items():
        if key in dismissed or len(_latest_of_each(recurrences, every)) < MIN_CONVERSATIONS:
            continue
        by_message = {one.failure.message: one.failure for one in every}
        failures = list(by_message.values())[-_MAX_COMPARED_MESSAGES:]
        uncovered = {one.message for one in failures if not proposals.is_covered(view, one)}
        occurrences = [one for one in every if one.failure.message in uncovered]
        latest = _latest_of_each(recurrences, occurrences)
        if len(latest) < MIN_CONVERSATIONS:
            continue
        example = latest[0].failure
        glob = proposals.error_glob([example, *(one.failure for one in occurrences)])
        # A code span would be an anchor, and bring the note at other moments than this failure.
        shown = one_line(proposals.shareable(example.message), _MAX_EXAMPLE_LENGTH)
        body = "For example: " + shown.replace("`", "'").rstrip(".") + "."
        title = proposals.title_of(example, glob)
        command = proposals.lesson_command(title, body, glob)
        evidence = tuple(Evidence(one.path, one.line) for one in latest[:_MAX_EVIDENCE])
        yield Candidate(key, "failure", title, len(latest), evidence, command)


def _latest_of_each(recurrences: Recurrences, found: Iterable[Occurrence]) -> list[Occurrence]:
    """One for each conversation, the latest first."""
    latest: dict[str, Occurrence] = {}
    for one in sorted(found, key=lambda one: one.at, reverse=True):
        latest.setdefault(recurrences.origin(one.conversation), one)
    return list(latest.values())


def _seed_nudge(workspace: Workspace, recurrences: Recurrences) -> None:
    """Let the hooks count the conversations from before they were set up."""
    if not sightings.are_wanted(workspace.store):
        return
    keys: dict[str, set[str]] = defaultdict(set)
    for key, occurrences in recurrences.occurrences.items():
        for occurrence in occurrences:
            keys[occurrence.conversation].add(key)
    try:
        with sightings.changing(workspace.store) as saved:
            for conversation, own_keys in keys.items():
                path = recurrences.paths[conversation]
                sighting = sightings.add(saved, conversation, path, own_keys)
                sighting["origin"] = recurrences.origin(conversation)
    except (HalflifeError, OSError) as error:
        workspace.warn(f"The hooks will not count these conversations: {error}")
