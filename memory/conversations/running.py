"""Reading what the person typed in the running conversation, in the time that a hook has."""

import threading
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from memory.conversations.constraints import Message
from memory.errors import HalflifeError
from memory.transcripts.turns import read_transcript

_QUOTABLE_ANSWERS = 12


@dataclass
class Talk:
    messages: list[Message] = field(default_factory=list)
    compactions: int = 0
    summary: str = ""
    """What the last compaction kept and what was typed since, unless the agent has spoken since."""
    warnings: list[str] = field(default_factory=list)


def read_talk(path: Path, deadline: float) -> Talk:
    """The talk from the conversation's start. If it cannot be read, there is only a warning.

    A thread reads, because a reader may pass over a whole file before it yields the first turn.
    Half a talk is of no use, since its end may take back what its start says.
    """
    talk = Talk()
    finished = threading.Event()

    def read() -> None:
        try:
            _read_into(talk, path, deadline)
        except Exception as error:  # No transcript may cost the agent its briefing.
            talk.messages.clear()
            reason = error.message if isinstance(error, HalflifeError) else f"{path}: {error}"
            talk.warnings.append(f"What you said was not given back after a compaction. {reason}")
        finished.set()

    threading.Thread(target=read, daemon=True).start()
    if finished.wait(deadline - time.monotonic()) and time.monotonic() <= deadline:
        return talk
    return Talk(warnings=[f"{path} could not be read in time after a compaction."])


def _read_into(talk: Talk, path: Path, deadline: float) -> None:
    transcript = read_transcript(path, talk.warnings.append)
    if transcript.is_subagent:
        return
    answers: deque[str] = deque(maxlen=_QUOTABLE_ANSWERS)
    for turn in transcript.turns(commands=False):
        if time.monotonic() > deadline:
            return
        if turn.kind == "person":
            talk.messages.append(Message(turn.text, turn.line, tuple(answers)))
            if talk.summary:
                talk.summary += f"\n{turn.text}"
        elif turn.kind == "agent":
            answers.append(turn.text)
            talk.summary = ""
        elif turn.kind == "compaction":
            talk.compactions += 1
            talk.summary = turn.text
