"""One agent's context over time: what to add to it at each moment, with a record of it all."""

import contextlib
import functools
import re
import time
from collections.abc import Iterator
from pathlib import Path

from memory.arrival import anchor_table, ledger
from memory.arrival.engine import Engine
from memory.arrival.ledger import ContextState, Ledger
from memory.briefing import goal, threads
from memory.briefing.context import Briefing, brief
from memory.embedding import known_key
from memory.errors import HalflifeError
from memory.harnesses.event import Event
from memory.harnesses.harness import Harness
from memory.hooks.compaction import Compaction
from memory.hooks.delivery import deliver
from memory.index.indexer import MAX_PASSIVE_BACKLOG
from memory.index.view import View
from memory.notes import display
from memory.notes.credentials import masked
from memory.support.text import clip
from memory.tokens import estimate_tokens
from memory.workspace import Workspace

MAX_BYTES = 9000
MAX_TOKENS = 2400
"""Claude Code moves context over 10,000 characters to a file, and Codex over 2,500 tokens."""
_MAX_BYTES_PER_TOKEN = 8
_MAX_HANDOFF_BYTES = 3000
_COMPACTION_SECONDS = 3.2
"""How much of a hook's five seconds may pass before what the person said has been chosen."""
_BEHIND = (
    "Halflife: there was no time to read every note, so some may not arrive yet. Rules still "
    "refuse. `memory index` reads the rest."
)


class AgentContext:
    """One agent's context. A method for an event returns the text to add, usually none."""

    def __init__(self, workspace: Workspace, harness: Harness, event: Event) -> None:
        self.engine = Engine(workspace)
        self._harness = harness
        self._workspace = workspace
        self._event = event
        self._ledger = Ledger(workspace, event.conversation or "unnamed", event.subagent)
        self._deadline = time.monotonic() + _COMPACTION_SECONDS

    def start(self) -> str:
        """The briefing and, except for a subagent, its own handoff and a list of the others."""
        source = self._event.cause or "startup"
        takes_context = "start" not in self._harness.no_context_at
        with self._warning_on_failure():
            ledger.expire(self._workspace.store)
        with self._state() as state:
            if source == "compact":
                self._note_compaction(state, "start")
            elif source != "resume":
                state.clear_loaded()
                state.unbriefed = False
            if source == "clear":
                state.goal = state.thread = ""
            if not takes_context:
                state.unbriefed = True
            state.ended = False
            goal.adopt_waiting(self._ledger, state)
        if source == "compact":
            # A resume between the compaction and this event has brought the briefing already.
            return self._brief(state, "after compaction") if state.unbriefed else ""
        # The next prompt can only bring the briefing if the ledger could be written.
        can_wait = not takes_context and self._peek().unbriefed
        briefing = "" if can_wait else self._brief(state, f"at {source}")
        stores = self._workspace.catalog.stores.by_name.values()
        if mistake := " ".join(filter(None, (one.settings.mistake for one in stores))):
            self.hold_notice(f"Halflife: {mistake}")
        elif missing := self._workspace.news_of_missing_stores("hooks"):
            self.hold_notice(f"Halflife: {missing}")
        elif self._is_behind(with_anchors=True):
            self.hold_notice(_BEHIND)
        elif source == "startup" and _lacks_vectors(self._workspace):
            self.hold_notice("Halflife: prompts will miss notes until you run `memory index`.")
        return briefing

    def prompt(self) -> str:
        """The notes that a prompt calls for, after the briefing if the agent lacks it."""
        with self._state() as state:
            state.calling = ""
            state.compaction_events = []
            state.transcript = self._event.transcript and str(
                Path(self._event.folder, self._event.transcript)
            )
            goal.adopt_waiting(self._ledger, state)
        if not state.unbriefed:
            return self.notes()
        briefing = self._brief(state, "after compaction" if state.compactions else "at a prompt")
        return "\n\n".join(filter(None, (briefing, self.notes(room=_tokens_left(briefing)))))

    def announce(self) -> None:
        """Save the text of a coming tool call, so that a goal which it sets finds this context."""
        if goal.is_about_goal(self._call_text):
            with self._state() as state:
                state.calling = masked(self._call_text[:4096])

    def notes(self, room: int = MAX_TOKENS) -> str:
        """The notes that this event calls for, unless their text is here already.

        The state is locked while they are chosen, so parallel hooks never give the same note twice.
        """
        offers = self.engine.offers(self._harness, self._event, self._peek())
        if self._is_behind():
            self.hold_notice(_BEHIND)
        if not offers:
            return ""
        with self._state() as state:
            max_tokens = min(room, self._workspace.settings["hooks.prompt_tokens"])
            return deliver(offers, state, max_tokens, self._ledger.record)

    def _is_behind(self, *, with_anchors: bool = False) -> bool:
        catalog = self._workspace.catalog
        lacks_anchors = with_anchors and not catalog.index.run(lambda: anchor_table.update(catalog))
        return bool(catalog.unread or lacks_anchors)

    def step(self) -> str:
        """Count a finished tool call, and return the goal every few steps.

        If a compaction removed the briefing, that is returned instead.
        """
        with self._state() as state:
            goal.adopt_waiting(self._ledger, state)
            state.compaction_events = []
            if goal.is_about_goal(self._call_text):
                state.calling = ""
            state.steps += 1
            interval = self._workspace.settings["hooks.goal_every"]
            goal_is_due = state.goal and state.steps % interval == 0 and not state.unbriefed
            if goal_is_due:
                self._ledger.record("goal", "restated", state.goal)
        if state.unbriefed:
            return self._brief(state, "after compaction")
        return _goal_line(state.goal) if goal_is_due else ""

    def compacted(self) -> str:
        """Record what the summary lost. If the person said any of it, return a line for them."""
        with self._state() as state:
            self._note_compaction(state, "summary")
        compaction = Compaction(self._workspace, self._harness, self._event, state, self._deadline)
        with self._state() as state, self._warning_on_failure():
            return compaction.record_losses(self._ledger, state)
        return ""

    def hold_notice(self, line: str) -> None:
        with self._state() as state:
            state.notice = line

    def take_notice(self) -> str:
        if not self._peek().notice:
            return ""
        with self._state() as state:
            line = state.notice
            state.notice = ""
        return line

    def record(self, subject: str, action: str, reason: str) -> None:
        with self._state() as state:
            if action == "refused" and "/" in subject:
                state.count(subject, action)
            self._ledger.record(subject, action, reason)

    def end(self) -> None:
        with self._state() as state:
            state.ended = True
        ledger.expire(self._workspace.store)

    @property
    def _call_text(self) -> str:
        return self._event.command or f"{self._event.tool} {self._event.goal}"

    def _peek(self) -> ContextState:
        with self._warning_on_failure():
            return self._ledger.peek()
        return ContextState(self._ledger.conversation, self._ledger.agent)

    @contextlib.contextmanager
    def _state(self) -> Iterator[ContextState]:
        """Yield the state for changing. If the ledger fails, warn and still serve the agent."""
        stack = contextlib.ExitStack()
        state = ContextState(self._ledger.conversation, self._ledger.agent)
        with self._warning_on_failure():
            state = stack.enter_context(self._ledger.changing())
        try:
            yield state
        finally:
            with self._warning_on_failure():
                stack.close()

    @contextlib.contextmanager
    def _warning_on_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, HalflifeError) as error:
            self._workspace.warn(f"The ledger could not be written: {error}")

    def _note_compaction(self, state: ContextState, event: str) -> None:
        """Handle one of a compaction's two events, `start` and `summary`, which come in any order.

        The first of the pair resets the context. A repeated event means a new compaction.
        """
        if state.compaction_events and event not in state.compaction_events:
            state.compaction_events = []
            return
        state.replaced = dict(state.loaded)
        if state.goal:
            state.replaced["goal"] = state.goal
        state.clear_loaded()
        state.unbriefed = True
        state.compactions += 1
        state.summarised = []
        state.compaction_events = [event]
        self._ledger.record("context", "compacted", "a summary replaced the history")

    def _brief(self, before: ContextState, when: str) -> str:
        """The briefing, the handoff, what a compaction dropped, and the goal.

        `when` names the occasion for the ledger.
        """
        workspace = self._workspace
        view = workspace.view()
        handoff, other_handoffs = None, ""
        if not before.agent:
            handoff, other_handoffs = threads.opening(workspace, view, before.thread)
        full_handoff = handoff.text if handoff else ""
        shown = clip(full_handoff, _MAX_HANDOFF_BYTES, "(`memory handoff show` has the rest.)")
        compaction = None
        if before.unbriefed and before.compactions:
            compaction = Compaction(workspace, self._harness, self._event, before, self._deadline)
        said = compaction.restatement() if compaction else ""
        briefing, text = fit_briefing(
            workspace, self._harness, shown, other_handoffs, said, _goal_line(before.goal)
        )
        loaded = {note.id: note.title for note in map(view.get, briefing.included) if note}
        with self._state() as state:
            if compaction and state.compactions and not state.unbriefed:
                return ""  # The hook of a parallel call was quicker.
            if compaction:
                with self._warning_on_failure():
                    compaction.record_restatement(self._ledger, state)
            for note_id in loaded:
                state.count(note_id, "briefed", briefing.tokens // len(loaded))
                self._ledger.record(note_id, "loaded", f"in the briefing {when}")
            for omission in briefing.omitted:
                self._ledger.record(omission.id, "withheld", omission.reason)
            if handoff:
                loaded[handoff.note.id] = handoff.goal
                extent = "" if shown == full_handoff else ", cut to fit"
                self._ledger.record(
                    handoff.note.id, "loaded", f"this thread's handoff {when}{extent}"
                )
            state.loaded |= loaded
            state.briefed_in_full = briefed_in_full(view, briefing)
            state.unbriefed = False
            state.steps = 0
        return text


def _tokens_left(text: str) -> int:
    """The tokens that can follow `text` in a reply."""
    by_bytes = (MAX_BYTES - len(text.encode())) // _MAX_BYTES_PER_TOKEN
    return max(0, min(by_bytes, MAX_TOKENS - estimate_tokens(text)))


def briefed_in_full(view: View, briefing: Briefing) -> list[str]:
    """The ids of the notes whose whole text is in a briefing."""
    letters = re.sub(r"\W", "", briefing.text)
    notes = filter(None, map(view.get, briefing.included))
    return [note.id for note in notes if re.sub(r"\W", "", display.text_of(note)) in letters]


def fit_briefing(workspace: Workspace, harness: Harness, *extras: str) -> tuple[Briefing, str]:
    """A briefing, and its text followed by `extras`. It is shrunk until all that fits a reply."""
    harness_loads = functools.partial(Engine(workspace).is_loaded_by, harness)
    budget = min(workspace.settings["context.max_tokens"], MAX_TOKENS)
    while True:
        briefing = brief(workspace, None, budget, leave_out=harness_loads)
        text = "\n\n".join(filter(None, (briefing.text.strip(), *extras)))
        fullness = max(len(text.encode()) / MAX_BYTES, estimate_tokens(text) / MAX_TOKENS)
        if fullness <= 1 or budget == 1:
            return briefing, text
        # Aim a tenth below the limit, so that the next try is likely to fit.
        budget = max(1, int(min(budget, briefing.tokens) / fullness * 0.9))


def _lacks_vectors(workspace: Workspace) -> bool:
    """Whether more notes lack vectors than a hook will embed, as after a clone or a large pull."""
    index = workspace.catalog.index
    model = known_key(workspace.settings.model, workspace.settings.backend)
    if model is None or workspace.catalog.count() <= MAX_PASSIVE_BACKLOG:
        return False

    def is_behind() -> bool:
        if not workspace.retriever.update_passages():
            return True
        return len(workspace.retriever.backlog(model)) > MAX_PASSIVE_BACKLOG

    return index.run(is_behind)


def _goal_line(text: str) -> str:
    return f"The current goal: {text}" if text else ""
