"""The goal that hooks restate, and finding the conversation that a command belongs to."""

import contextlib
import os
import re
import time
from dataclasses import dataclass

from memory.briefing import ledger
from memory.briefing.ledger import ContextState, Ledger
from memory.files import open_private
from memory.harnesses import HARNESSES
from memory.text import one_line
from memory.workspace import Workspace

LONGEST = 300
_VARIABLES = (
    "MEMORY_CONVERSATION",
    *filter(None, (harness.conversation_variable for harness in HARNESSES.values())),
)
_LIVE_SECONDS = 3600
_WAITING = "next-goal"


@dataclass(frozen=True)
class Goal:
    """Without a `conversation`, the goal waits for the next one that starts or takes a step."""

    goal: str | None
    conversation: str | None


def get(workspace: Workspace, conversation: str | None) -> Goal:
    if found := _caller(workspace, conversation, ""):
        return Goal(found.peek().goal or None, found.conversation)
    return Goal(_waiting(workspace) or None, None)


def put(workspace: Workspace, text: str, conversation: str | None, thread: str = "") -> Goal:
    """Set the goal, or with empty `text` end it."""
    goal = one_line(text, LONGEST)
    found = _caller(workspace, conversation, goal)
    if found is None:
        with open_private(workspace.store.state_path(_WAITING), "w") as file:
            file.write(goal)
        return Goal(goal or None, None)
    with found.changing() as state:
        state.goal, state.steps, state.thread = goal, 0, thread or state.thread
        found.record("goal", "set" if goal else "cleared", goal)
    return Goal(goal or None, found.conversation)


def adopt_waiting(book: Ledger, state: ContextState) -> None:
    if not state.agent and (goal := _waiting(book.workspace)):
        with contextlib.suppress(FileNotFoundError):
            book.workspace.store.state_path(
                _WAITING
            ).unlink()  # of two conversations, only one succeeds
            state.goal, state.steps = goal, 0
            book.record("goal", "set", goal)


def _waiting(workspace: Workspace) -> str:
    path = workspace.store.state_path(_WAITING, create=False)
    with contextlib.suppress(OSError), open_private(path, "r") as file:
        if time.time() - path.stat().st_mtime < _LIVE_SECONDS:
            return one_line(file.read(4 * LONGEST), LONGEST)
    return ""


def is_about_goal(call: str) -> bool:
    """Whether a tool call, as its name and input, may set or ask for the goal."""
    return ("goal" in call or "handoff" in call) and bool(re.search("memory|halflife", call))


def _caller(workspace: Workspace, named: str | None, text: str) -> Ledger | None:
    """The context that is running this command.

    Not every harness puts its conversation in the environment, and none its subagent. So the hook
    before a tool call leaves the call's text in its context, where this finds it.
    """
    if named:
        return Ledger(workspace, named)
    own = next(filter(None, map(os.environ.get, _VARIABLES)), None)
    live = [it for it in ledger.contexts(workspace.store, _LIVE_SECONDS) if not it.ended]
    calling = sorted((it for it in live if it.calling), key=lambda it: it.conversation != own)
    letters = re.sub(r"\W", "", text)[:100]
    likeliest = [
        *(it for it in calling if letters and letters in re.sub(r"\W", "", it.calling)),
        *(it for it in calling if it.conversation == own),
        *([ContextState(own)] if own else []),
        *calling,
        *(it for it in live if not it.agent),
    ]
    return Ledger(workspace, likeliest[0].conversation, likeliest[0].agent) if likeliest else None
