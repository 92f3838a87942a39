"""`eval --replay`: what the hooks would have said in past conversations. Nothing is recorded."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from memory.arrival.engine import Engine
from memory.arrival.ledger import ContextState
from memory.errors import HalflifeError
from memory.harnesses.event import Event
from memory.harnesses.harness import Harness
from memory.harnesses.transcripts import READABLE, Transcript, captures_in, read_transcript
from memory.hooks.context import briefed_in_full, fit_briefing
from memory.hooks.delivery import deliver
from memory.support.project import checkout_folder
from memory.support.text import one_line
from memory.tokens import estimate_tokens
from memory.workspace import Workspace

_MAX_MOMENT_LENGTH = 300


@dataclass(frozen=True)
class Answered:
    """How many moments of one kind there were, and at how many a note came."""

    count: int
    answered: int


@dataclass(frozen=True)
class NoteCount:
    id: str
    count: int


@dataclass(frozen=True)
class Moment:
    """A `prompt`, a `call` or a `failure` at a line of a transcript, and the hook's answer.

    A failure that the harness did not report, as behind `| tail`, counts as a call.
    """

    kind: str
    path: str
    line: int
    text: str
    answer: str


@dataclass(frozen=True)
class Replay:
    """What the hooks would have added. `tokens` leaves out briefings and restated goals."""

    conversations: int
    prompts: Answered
    calls: Answered
    failures: Answered
    tokens: int
    notes: tuple[NoteCount, ...]
    """The notes that came, the most frequent first."""
    moments: tuple[Moment, ...]
    """The moments that were answered."""


def replay(workspace: Workspace, paths: Iterable[Path]) -> Replay:
    """Play transcripts, and folders of them. A file in a folder that is none is passed over."""
    player = _Player(workspace)
    for path in paths:
        for file in captures_in(path) if path.is_dir() else [path]:
            try:
                player.play(file)
            except HalflifeError as error:
                if file == path:
                    raise
                workspace.warn(f"Skipped: {error.message}")
    if not player.conversations:
        message = f"There is no transcript of {READABLE}."
        raise HalflifeError("unknown_format", message)
    answered = Counter(moment.kind for moment in player.moments)
    prompts, calls, failures = (
        Answered(player.counts[kind], answered[kind]) for kind in ("prompt", "call", "failure")
    )
    return Replay(
        player.conversations,
        prompts,
        calls,
        failures,
        tokens=sum(estimate_tokens(moment.answer) for moment in player.moments),
        notes=tuple(NoteCount(*counted) for counted in player.notes.most_common()),
        moments=tuple(player.moments),
    )


class _Player:
    def __init__(self, workspace: Workspace) -> None:
        self.conversations = 0
        self.counts: Counter[str] = Counter()
        self.notes: Counter[str] = Counter()
        self.moments: list[Moment] = []
        self._workspace = workspace
        self._briefed_by_harness: dict[str, list[str]] = {}

    def play(self, file: Path) -> None:
        transcript = read_transcript(file, self._workspace.warn)
        harness, state = transcript.harness, ContextState()
        max_tokens = self._workspace.settings["hooks.prompt_tokens"]
        for event in self._events(transcript):
            if event.kind == "compaction":
                state.clear_loaded()
                continue
            kind, text = _describe(event)
            if event.kind != "result" or event.failed:
                self.counts[kind] += 1
            workspace = self._workspace.for_agent(Path(event.folder), harness.name)
            state.briefed_in_full = self._briefed_in_full(workspace, harness)
            offers = Engine(workspace).offers(harness, event, state)
            if answer := deliver(offers, state, max_tokens, self._record):
                text = one_line(text, _MAX_MOMENT_LENGTH)
                self.moments.append(Moment(kind, str(file), event.line, text, answer))
        self.conversations += 1

    def _events(self, transcript: Transcript) -> Iterator[Event]:
        """The events that hooks see. This checkout stands in for a project of another machine."""
        here = str(checkout_folder(self._workspace.store.root, Path.cwd()))
        project = None
        for event in transcript.turns():
            if event.kind in ("agent", "choice") or (event.kind == "person" and event.call_id):
                continue
            folder = event.folder or transcript.folder
            if project is None:
                project = "" if Path(folder).is_dir() else folder
            event = event._replace(folder=folder or here)
            yield _moved(event, project, here) if project else event

    def _briefed_in_full(self, workspace: Workspace, harness: Harness) -> list[str]:
        if harness.name not in self._briefed_by_harness:
            briefing, _ = fit_briefing(workspace, harness)
            self._briefed_by_harness[harness.name] = briefed_in_full(workspace.view(), briefing)
        return self._briefed_by_harness[harness.name]

    def _record(self, note_id: str, action: str, _: str) -> None:
        if action == "loaded":
            self.notes[note_id] += 1


def _moved(event: Event, old_folder: str, new_folder: str) -> Event:
    """An event with one folder in place of another, wherever it names a file."""

    def move(text: str) -> str:
        return text.replace(old_folder, new_folder)

    return event._replace(
        folder=move(event.folder),
        command=move(event.command),
        paths=tuple(map(move, event.paths)),
        edits=tuple(edit._replace(path=move(edit.path)) for edit in event.edits),
        text=move(event.text) if event.failed else event.text,
    )


def _describe(event: Event) -> tuple[str, str]:
    """The kind of moment that an event is, and what happened in it."""
    if event.kind == "person":
        return "prompt", event.text
    call = f"{event.tool} {' '.join(event.paths) or event.command}"
    return ("failure", f"{one_line(call, 100)}: {event.text}") if event.failed else ("call", call)
