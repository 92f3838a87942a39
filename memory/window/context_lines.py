"""The lines that `Window` appends to a request: values that changed, and the goal."""

from memory.harnesses import api_shapes, intent
from memory.support.json_records import Json
from memory.support.text import one_line
from memory.window.auditing.conversation import Conversation

_GOAL_CHARACTERS = 400


class ContextLines:
    """Remembers what the model has been told, so that a line is sent only when it is due."""

    def __init__(self, first_request: Json, shape: api_shapes.Shape, goal_every: int) -> None:
        self._goal_every = goal_every
        self._value_lines: dict[str, str] = {}
        self._sent_value_lines: dict[str, str] = {}
        self._user_goal = ""
        self.steps_since_goal = self._find_goal(first_request, shape)

    def note_values(self, values: dict[str, object]) -> None:
        self._value_lines |= {name: f"{name}: {value}" for name, value in values.items()}

    def note_goal(self, text: str) -> bool:
        """Take a user's message as the goal if it asks for something, and return whether it did."""
        typed = intent.typed_text(text)
        if not typed:
            return False
        is_nudge = len(intent.content_words(typed)) < 2
        if is_nudge and self._user_goal:
            return False
        self._user_goal = typed
        return True

    def take_due(self, goal: str | None) -> str:
        """The text that is due, if any. From now on it counts as sent."""
        lines = [
            line
            for name, line in self._value_lines.items()
            if line != self._sent_value_lines.get(name)
        ]
        self._sent_value_lines = dict(self._value_lines)
        goal = goal or self._user_goal
        if goal and 0 < self._goal_every <= self.steps_since_goal:
            lines.append(f"Current goal: {one_line(goal, _GOAL_CHARACTERS)}")
            self.steps_since_goal = 0
        return "\n".join(["<context>", *lines, "</context>"]) if lines else ""

    def _find_goal(self, request: Json, shape: api_shapes.Shape) -> int:
        """Note the user's goal in the first request, and return the steps since it was stated."""
        conversation = Conversation(shape)
        _, history = api_shapes.split_request(request)
        for _, block in history:
            if block.kind == "user":
                self.note_goal(block.text)
            conversation.add(block, "")
        since = conversation.since_goal()
        return since.steps if since else 0
