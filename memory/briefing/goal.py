"""`goal`: the goal that hooks restate."""

from dataclasses import dataclass

from memory.briefing.callers import MAX_GOAL_LENGTH, find_caller, leave_waiting, waiting_goal
from memory.briefing.ledger import Ledger
from memory.text import one_line
from memory.workspace import Workspace


@dataclass(frozen=True)
class Goal:
    """A goal, and the conversation that it is set in.

    Without a `conversation`, the goal waits for the next one that starts or takes a step.
    """

    goal: str | None
    conversation: str | None


def get(workspace: Workspace, conversation: str | None) -> Goal:
    if caller := find_caller(workspace, conversation, ""):
        return Goal(caller.peek().goal or None, caller.conversation)
    return Goal(waiting_goal(workspace) or None, None)


def put(workspace: Workspace, text: str, conversation: str | None) -> Goal:
    """Set the goal, or with empty `text` end it."""
    goal = one_line(text, MAX_GOAL_LENGTH)
    caller = find_caller(workspace, conversation, goal)
    if caller is None:
        leave_waiting(workspace, goal)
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
