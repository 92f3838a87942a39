"""One agent's context over time: what to add to it at each moment, with a record of it all."""

import contextlib
import time
from collections.abc import Iterator

from memory.arrival import ledger
from memory.arrival.ledger import ContextState, Ledger
from memory.briefing import goal, threads
from memory.errors import HalflifeError
from memory.hooks.call_notes import CallNotes
from memory.hooks.call_offers import for_call
from memory.hooks.compaction import Compaction
from memory.hooks.delivery import deliver
from memory.hooks.events import HookEvent
from memory.hooks.fitting import MAX_TOKENS, briefed_in_full, fit_briefing, tokens_left
from memory.hooks.offers import Offer, lacks_vectors
from memory.hooks.plain_success import is_plain_success
from memory.support.text import clip
from memory.workspace import Workspace

_MAX_HANDOFF_BYTES = 3000
_COMPACTION_SECONDS = 3.2
"""How much of a hook's five seconds may pass before what the person said has been chosen."""


class AgentContext:
    """One agent's context. A method for an event returns the text to add, usually none."""

    def __init__(self, workspace: Workspace, event: HookEvent) -> None:
        self._workspace = workspace
        self._event = event
        self._ledger = Ledger(workspace, event.conversation, event.agent)
        self._deadline = time.monotonic() + _COMPACTION_SECONDS

    def start(self, source: str) -> str:
        """The briefing and, except for a subagent, its own handoff and a list of the others."""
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
            if not self._event.takes_context:
                state.unbriefed = True
            state.ended = False
            goal.adopt_waiting(self._ledger, state)
        if source == "compact":
            # A resume between the compaction and this event has brought the briefing already.
            return self._brief(state, "after compaction") if state.unbriefed else ""
        # The next prompt can only bring the briefing if the ledger could be written.
        can_wait = not self._event.takes_context and self._peek().unbriefed
        briefing = "" if can_wait else self._brief(state, f"at {source}")
        if source == "startup" and lacks_vectors(self._workspace):
            self.hold_notice("Halflife: prompts will miss notes until you run `memory index`.")
        return briefing

    def prompt(self) -> str:
        """The notes that a prompt calls for, after the briefing if the agent lacks it."""
        with self._state() as state:
            state.calling = ""
            state.compaction_events = []
            goal.adopt_waiting(self._ledger, state)
        if not state.unbriefed:
            return self.notes()
        briefing = self._brief(state, "after compaction" if state.compactions else "at a prompt")
        return "\n\n".join(filter(None, (briefing, self.notes(room=tokens_left(briefing)))))

    def announce(self, call: str) -> None:
        """Save the text of a coming tool call, so that a goal which it sets finds this context."""
        if goal.is_about_goal(call):
            with self._state() as state:
                state.calling = call[:4096]

    def notes(self, notes: CallNotes | None = None, room: int = MAX_TOKENS) -> str:
        """The notes that this event calls for, unless their text is here already.

        The state is locked while they are chosen, so parallel hooks never give the same note twice.
        """
        offers = offers_for(self._workspace, self._event, self._peek(), notes)
        if not offers:
            return ""
        with self._state() as state:
            max_tokens = min(room, self._workspace.settings["hooks.prompt_tokens"])
            return deliver(offers, state, max_tokens, self._ledger.record)

    def step(self, call: str) -> str:
        """Count a finished tool call, and return the goal every few steps.

        If a compaction removed the briefing, that is returned instead.
        """
        with self._state() as state:
            goal.adopt_waiting(self._ledger, state)
            state.compaction_events = []
            if goal.is_about_goal(call):
                state.calling = ""
            state.steps += 1
            interval = self._workspace.settings["hooks.goal_every"]
            goal_is_due = state.goal and state.steps % interval == 0 and not state.unbriefed
            if goal_is_due:
                self._ledger.record("goal", "restated", state.goal)
        if state.unbriefed:
            return self._brief(state, "after compaction")
        return _goal_line(state.goal) if goal_is_due else ""

    def compacted(self, summary: str | None) -> str:
        """Record what the summary lost. If the person said any of it, return a line for them."""
        with self._state() as state:
            self._note_compaction(state, "summary")
        compaction = Compaction(self._workspace, self._event, state, self._deadline, summary)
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
        with self._state():
            self._ledger.record(subject, action, reason)

    def end(self) -> None:
        with self._state() as state:
            state.ended = True
        ledger.expire(self._workspace.store)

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
            compaction = Compaction(workspace, self._event, before, self._deadline)
        said = compaction.restatement() if compaction else ""
        briefing, text = fit_briefing(
            workspace, self._event, shown, other_handoffs, said, _goal_line(before.goal)
        )
        loaded = {note.id: note.title for note in map(view.get, briefing.included) if note}
        with self._state() as state:
            if compaction and state.compactions and not state.unbriefed:
                return ""  # The hook of a parallel call was quicker.
            if compaction:
                with self._warning_on_failure():
                    compaction.record_restatement(self._ledger, state)
            for note_id in loaded:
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


def offers_for(
    workspace: Workspace, event: HookEvent, state: ContextState, notes: CallNotes | None = None
) -> list[Offer]:
    """The notes that a prompt or a tool call calls for, in a context with this state."""
    if event.kind in ("after", "failed") and is_plain_success(event, workspace.catalog):
        return []
    if event.kind != "prompt":
        return for_call(workspace, notes or CallNotes(workspace), event, state)
    from memory.hooks.prompt_offers import for_prompt

    offers = for_prompt(workspace, event)
    return [offer for offer in offers if offer.note.id not in state.briefed_in_full]


def _goal_line(text: str) -> str:
    return f"The current goal: {text}" if text else ""
