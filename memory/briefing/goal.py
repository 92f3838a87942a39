"""The goal that hooks restate, and finding the conversation that a command belongs to."""

import contextlib
import os
import re
import time
from dataclasses import dataclass

from memory.briefing import ledger
from memory.briefing.ledger import Ledger, State
from memory.text import one_line
from memory.workspace import Workspace

LONGEST = 300
_VARIABLES = ("MEMORY_CONVERSATION", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID")
_LIVE_SECONDS = 3600
_WAITING = "next-goal"


@dataclass(frozen=True)
class Goal:
    """Without a `conversation`, the goal waits for the next one that starts or takes a step."""

    goal: str | None
    conversation: str | None


def get(ws: Workspace, conversation: str | None) -> Goal:
    if found := _caller(ws, conversation, ""):
        return Goal(found.peek().goal or None, found.conversation)
    return Goal(_waiting(ws) or None, None)


def put(ws: Workspace, text: str, conversation: str | None, thread: str = "") -> Goal:
    """Set the goal, or with empty `text` end it."""
    goal = one_line(text, LONGEST)
    found = _caller(ws, conversation, goal)
    if found is None:
        with ledger.private(ws.store.state(_WAITING), "w") as file:
            file.write(goal)
        return Goal(goal or None, None)
    with found.changing() as state:
        state.goal, state.steps, state.thread = goal, 0, thread or state.thread
        found.record("goal", "set" if goal else "cleared", goal)
    return Goal(goal or None, found.conversation)


def adopt_waiting(book: Ledger, state: State) -> None:
    if not state.agent and (goal := _waiting(book.ws)):
        with contextlib.suppress(FileNotFoundError):
            book.ws.store.state(_WAITING).unlink()  # of two conversations, only one succeeds
            state.goal, state.steps = goal, 0
            book.record("goal", "set", goal)


def _waiting(ws: Workspace) -> str:
    path = ws.store.state(_WAITING, create=False)
    with contextlib.suppress(OSError), ledger.private(path, "r") as file:
        if time.time() - path.stat().st_mtime < _LIVE_SECONDS:
            return one_line(file.read(4 * LONGEST), LONGEST)
    return ""


def is_about_goal(call: str) -> bool:
    """Whether a tool call, as its name and input, may set or ask for the goal."""
    return ("goal" in call or "handoff" in call) and bool(re.search("memory|halflife", call))


def _caller(ws: Workspace, named: str | None, text: str) -> Ledger | None:
    """The context that is running this command.

    Not every harness puts its conversation in the environment, and none its subagent. So the hook
    before a tool call leaves the call's text in its context, where this finds it.
    """
    if named:
        return Ledger(ws, named)
    own = next(filter(None, map(os.environ.get, _VARIABLES)), None)
    live = [it for it in ledger.contexts(ws.store, _LIVE_SECONDS) if not it.ended]
    calling = sorted((it for it in live if it.calling), key=lambda it: it.conversation != own)
    letters = re.sub(r"\W", "", text)[:100]
    likeliest = [
        *(it for it in calling if letters and letters in re.sub(r"\W", "", it.calling)),
        *(it for it in calling if it.conversation == own),
        *([State(own)] if own else []),
        *calling,
        *(it for it in live if not it.agent),
    ]
    return Ledger(ws, likeliest[0].conversation, likeliest[0].agent) if likeliest else None
