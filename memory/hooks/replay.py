"""`eval --replay`: what the hooks would have said in past conversations. Nothing is recorded."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memory.arrival.ledger import ContextState
from memory.errors import HalflifeError
from memory.harnesses.hook_events import hook_events
from memory.hooks import tool_results
from memory.hooks.agent_context import offers_for
from memory.hooks.delivery import deliver
from memory.hooks.events import HookEvent
from memory.hooks.fitting import briefed_in_full, fit_briefing
from memory.support.project import checkout_folder
from memory.support.text import one_line
from memory.tokens import estimate_tokens
from memory.window.auditing.reading import captures_in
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
        message = "There is no transcript of Claude Code, Codex or Gemini CLI."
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
        state = ContextState()
        max_tokens = self._workspace.settings["hooks.prompt_tokens"]
        for line, event in self._events(file):
            if event.kind == "compacted":
                state.clear_loaded()
                continue
            kind, text = _describe(event)
            if event.kind != "after" or kind == "failure":
                self.counts[kind] += 1
            state.briefed_in_full = self._briefed_in_full(event)
            offers = offers_for(self._workspace, event, state)
            if answer := deliver(offers, state, max_tokens, self._record):
                text = one_line(text, _MAX_MOMENT_LENGTH)
                self.moments.append(Moment(kind, str(file), line, text, answer))
        self.conversations += 1

    def _events(self, file: Path) -> Iterator[tuple[int, HookEvent]]:
        """A transcript's events. This checkout stands in for a project of another machine."""
        here = str(checkout_folder(self._workspace.store.root, Path.cwd()))
        project = None
        for line, harness, fields in hook_events(file, self._workspace.warn):
            if project is None:
                project = "" if Path(fields["cwd"]).is_dir() else fields["cwd"]
            if project:
                fields = _moved(fields, project, here)
            fields["cwd"] = fields["cwd"] or here
            yield line, HookEvent(fields, harness)

    def _briefed_in_full(self, event: HookEvent) -> list[str]:
        name = event.harness.name
        if name not in self._briefed_by_harness:
            briefing, _ = fit_briefing(self._workspace, event)
            self._briefed_by_harness[name] = briefed_in_full(self._workspace.view(), briefing)
        return self._briefed_by_harness[name]

    def _record(self, note_id: str, action: str, _: str) -> None:
        if action == "loaded":
            self.notes[note_id] += 1


def _moved(fields: dict[str, Any], old_folder: str, new_folder: str) -> dict[str, Any]:
    """An event with one folder in place of another, in its own texts and in the tool's input."""
    moved = dict(fields)
    for key, value in fields.items():
        if isinstance(value, str) and key != "prompt":
            moved[key] = value.replace(old_folder, new_folder)
        elif key == "tool_input":
            moved[key] = _moved(value, old_folder, new_folder)
    return moved


def _describe(event: HookEvent) -> tuple[str, str]:
    """The kind of moment that an event is, and what happened in it."""
    if event.kind == "prompt":
        return "prompt", event.text("prompt")
    call = f"{event.tool} {' '.join(event.paths) or event.command}"
    if event.kind != "before" and tool_results.has_failed(event):
        return "failure", f"{one_line(call, 100)}: {tool_results.output_of(event)}"
    return "call", call
