"""The goal that hooks restate, and finding the conversation that a command was called from."""

import contextlib
import re
import time
from dataclasses import dataclass

from memory.arrival import ledger
from memory.arrival.ledger import ContextState, Ledger
from memory.harnesses import conversations_in_environment
from memory.support.files import open_private
from memory.support.text import one_line
from memory.workspace import Workspace

MAX_GOAL_LENGTH = 300
_LIVE_SECONDS = 3600
_WAITING_GOAL_FILE = "next-goal"


@dataclass(frozen=True)
class Goal:
    """A goal, and the conversation that it is set in.

    Without a `conversation`, the goal waits for the next one that starts or takes a step.
    """

    goal: str | None
    conversation: str | None


def get(workspace: Workspace, conversation: str | None) -> Goal:
    if caller := _find_caller(workspace, conversation, ""):
        return Goal(caller.peek().goal or None, caller.conversation)
    return Goal(_waiting_goal(workspace) or None, None)


def put(workspace: Workspace, text: str, conversation: str | None) -> Goal:
    """Set the goal, or with empty `text` end it."""
    goal = one_line(text, MAX_GOAL_LENGTH)
    caller = _find_caller(workspace, conversation, goal)
    if caller is None:
        with open_private(workspace.store.state_path(_WAITING_GOAL_FILE), "w") as file:
            file.write(goal)
        return Goal(goal or None, None)
    return put_in(caller, goal)


def put_in(caller: Ledger, text: str, thread: str = "") -> Goal:
    """Set one context's goal and, if it is given, its thread."""
    goal = one_line(text, MAX_GOAL_LENGTH)
    with caller.changing() as state:
        state.goal = goal
        state.steps = 0
        state.thread = thread or state.thread
        caller.record("goal", "set" if goal else "cleared", goal)
    return Goal(goal or None, caller.conversation)


def adopt_waiting(context_ledger: Ledger, state: ContextState) -> None:
    """Take over a goal that was set while no conversation was running. A subagent never does."""
    if state.agent:
        return
    workspace = context_ledger.workspace
    if goal := _waiting_goal(workspace):
        with contextlib.suppress(FileNotFoundError):
            # If two conversations get here at once, only the one that deletes the file goes on.
            workspace.store.state_path(_WAITING_GOAL_FILE).unlink()
            state.goal = goal
            state.steps = 0
            context_ledger.record("goal", "set", goal)


def _waiting_goal(workspace: Workspace) -> str:
    path = workspace.store.state_path(_WAITING_GOAL_FILE, create=False)
    with contextlib.suppress(OSError), open_private(path, "r") as file:
        if time.time() - path.stat().st_mtime < _LIVE_SECONDS:
            return one_line(file.read(4 * MAX_GOAL_LENGTH), MAX_GOAL_LENGTH)
    return ""


def is_about_goal(call: str) -> bool:
    """Whether a tool call, as its name and input, may set or ask for the goal."""
    return ("goal" in call or "handoff" in call) and bool(re.search("memory|halflife", call))


def _find_caller(workspace: Workspace, conversation: str | None, goal: str) -> Ledger | None:
    """The ledger of the context that is most likely running this command, if there is one.

    Not every harness puts the conversation's id in the environment, and none puts the subagent's
    there. So the hook before a tool call saves the call's text in its context's state, and this
    looks for a context whose saved call contains `goal`.
    """
    if conversation:
        return Ledger(workspace, conversation)
    own_id = next(conversations_in_environment(), None)
    live = _live_contexts(workspace)
    calling = [state for state in live if state.calling]
    calling.sort(key=lambda state: state.conversation != own_id)

    # The candidates are listed from the most likely to the least.
    candidates = []
    if goal_start := _word_characters(goal)[:100]:
        candidates += [state for state in calling if goal_start in _word_characters(state.calling)]
    if own_id:
        candidates += [state for state in calling if state.conversation == own_id]
        candidates.append(ContextState(own_id))
    candidates += calling
    candidates += [state for state in live if not state.agent]
    if not candidates:
        return None
    return Ledger(workspace, candidates[0].conversation, candidates[0].agent)


def handoff_caller(
    workspace: Workspace, conversation: str | None, *arguments: str
) -> Ledger | None:
    """The ledger of the context that is certainly running a handoff command with `arguments`.

    Unlike `_find_caller`, this never settles for a conversation that is merely live. So a person
    at a terminal is not taken for the agent in the next window.
    """
    if conversation:
        return Ledger(workspace, conversation)
    own_id = next(conversations_in_environment(), None)
    calling = [state for state in _live_contexts(workspace) if "handoff" in state.calling]
    # The environment's id only narrows the choice, because an MCP server outlives a conversation.
    own = [state for state in calling if state.conversation == own_id]
    matching = [
        state
        for state in own or calling
        if all(_has_argument(state.calling, argument) for argument in arguments)
    ]
    if own or len(matching) == 1:
        caller = (matching or own)[0]
        return Ledger(workspace, caller.conversation, caller.agent)
    return Ledger(workspace, own_id) if own_id else None


def _has_argument(call: str, argument: str) -> bool:
    """Whether a call holds the argument's words, however quoted, and not as the start of more.

    A redirection such as `2>&1` may follow them.
    """
    words = r"\W+".join(re.findall(r"\w+", argument))
    return bool(words and re.search(rf"\b{words}\b(?! +\w+(?![\w>]))", call))


def _live_contexts(workspace: Workspace) -> list[ContextState]:
    return [state for state in ledger.contexts(workspace.store, _LIVE_SECONDS) if not state.ended]


def _word_characters(text: str) -> str:
    """`text` without spaces and punctuation, so that a shell's quoting makes no difference."""
    return re.sub(r"\W", "", text)
