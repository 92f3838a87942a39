"""How much one reply holds, and a briefing that fits in it."""

import functools
import re

from memory.arrival.already_loaded import is_loaded_by
from memory.briefing.context import Briefing, brief
from memory.hooks.events import HookEvent
from memory.index.view import View
from memory.notes import display
from memory.tokens import estimate_tokens
from memory.workspace import Workspace

MAX_BYTES = 9000
MAX_TOKENS = 2400
"""Claude Code moves context over 10,000 characters to a file, and Codex over 2,500 tokens."""
_MAX_BYTES_PER_TOKEN = 8


def tokens_left(text: str) -> int:
    """The tokens that can follow `text` in a reply."""
    by_bytes = (MAX_BYTES - len(text.encode())) // _MAX_BYTES_PER_TOKEN
    return max(0, min(by_bytes, MAX_TOKENS - estimate_tokens(text)))


def briefed_in_full(view: View, briefing: Briefing) -> list[str]:
    """The ids of the notes whose whole text is in a briefing."""
    letters = re.sub(r"\W", "", briefing.text)
    notes = filter(None, map(view.get, briefing.included))
    return [note.id for note in notes if re.sub(r"\W", "", display.text_of(note)) in letters]


def fit_briefing(workspace: Workspace, event: HookEvent, *extras: str) -> tuple[Briefing, str]:
    """A briefing, and its text followed by `extras`. It is shrunk until all that fits a reply."""
    root = workspace.store.root
    harness_loads = functools.partial(is_loaded_by, event.harness, event.checkout(root), root)
    budget = min(workspace.settings["context.max_tokens"], MAX_TOKENS)
    while True:
        briefing = brief(workspace, None, budget, leave_out=harness_loads)
        text = "\n\n".join(filter(None, (briefing.text.strip(), *extras)))
        fullness = max(len(text.encode()) / MAX_BYTES, estimate_tokens(text) / MAX_TOKENS)
        if fullness <= 1 or budget == 1:
            return briefing, text
        # Aim a tenth below the limit, so that the next try is likely to fit.
        budget = max(1, int(min(budget, briefing.tokens) / fullness * 0.9))
