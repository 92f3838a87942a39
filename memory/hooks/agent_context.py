"""One agent's context over time: what to add to it at each moment, with a record of it all."""

import contextlib
import re
from collections.abc import Iterator, Sequence

from memory.briefing import goal, ledger
from memory.briefing.ledger import ContextState, Ledger
from memory.errors import HalflifeError
from memory.hooks.offers import HEADING, Offer, for_call, for_prompt, lacks_vectors
from memory.language.budget import Budget
from memory.notes import display
from memory.text import clip, one_line, plural
from memory.tokens import estimate_tokens
from memory.workspace import Workspace

MAX_BYTES = 9000
MAX_TOKENS = 2400
"""Claude Code moves context over 10,000 characters to a file, and Codex over 2,500 tokens."""
_HANDOFF_BYTES = 3000
_NAMED_IN_NOTICE = 3


class AgentContext:
    """Each method returns the text to give the agent, which is usually empty."""

    def __init__(self, workspace: Workspace, conversation: str, agent: str = "") -> None:
        self._workspace = workspace
        self._ledger = Ledger(workspace, conversation, agent)

    def start(self, source: str) -> str:
        """The briefing and, except for a subagent, the latest handoff."""
        with self._warning_on_failure():
            ledger.expire(self._workspace.store)
        with self._state() as state:
            if source == "compact":
                self._note_compaction(state, "start")
            elif source != "resume":
                state.loaded, state.detailed, state.skipped = {}, [], []
            if source == "clear":
                state.goal = state.thread = ""
            state.ended = False
            goal.adopt_waiting(self._ledger, state)
        briefing = self._brief("after compaction" if source == "compact" else f"at {source}")
        if source == "startup" and lacks_vectors(self._workspace):
            self.hold_notice("Halflife: prompts will miss notes until you run `memory index`.")
        return briefing

    def prompt(self, text: str) -> str:
        with self._state() as state:
            state.calling, state.compaction_events = "", []
            goal.adopt_waiting(self._ledger, state)
        if state.unbriefed:
            return self._brief("after compaction")
        return (
            self._deliver(for_prompt(self._workspace, text), by_title_too=True)
            if text.strip()
            else ""
        )

    def announce(self, call: str) -> None:
        """Before a tool call, so that a goal which the call sets can find this context."""
        if goal.is_about_goal(call):
            with self._state() as state:
                state.calling = call[:4096]

    def conditions(self, command: str = "", paths: Sequence[str] = (), error: str = "") -> str:
        """The skills and rules whose condition holds, unless their text is here already."""
        offers = for_call(self._workspace, command, paths, error, self._peek().detailed)
        return self._deliver(offers, by_title_too=False)

    def step(self, call: str) -> str:
        """After a tool call: every few steps the goal, or the briefing if compaction took it."""
        with self._state() as state:
            goal.adopt_waiting(self._ledger, state)
            state.compaction_events = []
            if goal.is_about_goal(call):
                state.calling = ""
            state.steps += 1
            every = self._workspace.settings["hooks.goal_every"]
            due = state.goal and state.steps % every == 0 and not state.unbriefed
            if due:
                self._ledger.record("goal", "restated", state.goal)
        if state.unbriefed:
            return self._brief("after compaction")
        return _goal_line(state.goal) if due else ""

    def compacted(self, summary: str | None) -> str:
        """Record what the summary lost, and return one line about it for the user."""
        from memory.language.restating import missing

        cited = {it.rstrip("/") for it in re.findall(r"[\w/-]+", summary or "") if "/" in it}
        with self._state() as state:
            self._note_compaction(state, "summary")
            before, state.replaced = state.replaced, {}
            unsaid = {*missing(before.values(), summary or "")}
            lost = [it for it, said in before.items() if said in unsaid and it not in cited]
            why = "no summary to compare" if summary is None else "not in the summary"
            for subject, statement in before.items():
                if subject in lost:
                    self._ledger.record(subject, "lost", f"{why}: {statement}")
                else:
                    self._ledger.record(subject, "kept", "the summary states it")
        if not before:
            return ""
        named = "; ".join(one_line(before[it], 60) for it in lost[:_NAMED_IN_NOTICE])
        named += "; …" if len(lost) > _NAMED_IN_NOTICE else ""
        verb = "may have lost" if summary is None else "lost"
        return (
            f"Halflife: compaction {verb} {len(lost)} of {plural(len(before), 'loaded item')}"
            f"{named and f' ({named})'}. What binds is loaded again. "
            f"See `memory log --conversation {one_line(self._ledger.conversation, 100)}`."
        )

    def hold_notice(self, line: str) -> None:
        with self._state() as state:
            state.notice = line

    def take_notice(self) -> str:
        if not self._peek().notice:
            return ""
        with self._state() as state:
            line, state.notice = state.notice, ""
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
        """Where no ledger can be kept, the agent is still served."""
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

    def _note_compaction(self, state: ContextState, half: str) -> None:
        if half in state.compaction_events or not state.compaction_events:
            state.replaced = state.loaded | ({"goal": state.goal} if state.goal else {})
            state.loaded, state.detailed, state.skipped, state.compaction_events = {}, [], [], []
            state.unbriefed = True
            self._ledger.record("context", "compacted", "a summary replaced the history")
        state.compaction_events = [] if state.compaction_events else [half]

    def _brief(self, when: str) -> str:
        from memory.briefing.context import brief
        from memory.briefing.handoff import show as show_handoff

        workspace, before = self._workspace, self._peek()
        view = workspace.view()
        handoff = None
        if not before.agent:
            own = before.thread and show_handoff(workspace, view, None, before.thread)
            handoff = own or show_handoff(workspace, view, None, None)
        whole = handoff.text if handoff else ""
        shown = clip(whole, _HANDOFF_BYTES, "(`memory handoff show` has the rest.)")
        budget = min(workspace.settings["context.max_tokens"], MAX_TOKENS)
        while True:
            briefing = brief(workspace, None, budget)
            text = "\n\n".join(
                filter(None, (briefing.text.strip(), shown, _goal_line(before.goal)))
            )
            fullness = max(len(text.encode()) / MAX_BYTES, estimate_tokens(text) / MAX_TOKENS)
            if fullness <= 1 or budget == 1:
                break
            budget = max(1, int(min(budget, briefing.tokens) / fullness * 0.9))
        loaded = {note.id: note.title for note in map(view.get, briefing.included) if note}
        with self._state() as state:
            for note_id in loaded:
                self._ledger.record(note_id, "loaded", f"in the briefing {when}")
            for omission in briefing.omitted:
                self._ledger.record(omission.id, "withheld", omission.reason)
            if handoff:
                loaded[handoff.note.id] = handoff.goal
                extent = "" if shown == whole else ", cut to fit"
                self._ledger.record(handoff.note.id, "loaded", f"the latest handoff {when}{extent}")
            state.loaded |= loaded
            state.unbriefed, state.steps = False, 0
        return text

    def _deliver(self, offers: Sequence[Offer], *, by_title_too: bool) -> str:
        """What fits the budget and is new to this context. Parallel hooks never both give one."""
        if not offers:
            return ""
        limit = min(self._workspace.settings["hooks.prompt_tokens"], MAX_TOKENS // 2)
        budget = Budget(limit - _line_tokens(HEADING))
        entries = []
        with self._state() as state:
            for offer in offers:
                note_id = offer.note.id
                if note_id in (state.loaded if by_title_too else state.detailed):
                    if note_id not in state.skipped:
                        state.skipped.append(note_id)
                        self._ledger.record(note_id, "withheld", "already in this context")
                    continue
                for wording in display.hook_entries(offer.note, offer.detail):
                    if budget.take(_line_tokens(wording)):
                        entries.append(wording)
                        state.loaded[note_id] = offer.note.title
                        state.detailed.append(note_id)
                        self._ledger.record(note_id, "loaded", offer.why)
                        break
                else:
                    reason = f"no room in the budget of {limit:,} tokens ({offer.why})"
                    self._ledger.record(note_id, "withheld", reason)
        return "\n".join([HEADING, *entries]) if entries else ""


def _goal_line(goal: str) -> str:
    return goal and f"The current goal: {goal}"


def _line_tokens(line: str) -> int:
    return estimate_tokens(f"{line}\n")
