"""The constraints and decisions among the things that a person typed in one conversation."""

import json
import math
import re
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from memory.conversations import cues
from memory.conversations.overruling import Saying, repeats, replaces, retracts
from memory.conversations.statements import statements
from memory.embedding import Embedder
from memory.errors import HalflifeError
from memory.harnesses.transcripts import read_transcript
from memory.notes.credentials import masked
from memory.support.text import printable, well_formed

_OPENING_MESSAGES = 100
_SHARE_OF_TIME_FOR_CUTTING = 0.3
"""Judging the statements by their cues takes about as long again as cutting them out."""
_USUAL_LENGTH = 250
_DISCOUNT_PER_DOUBLING = 0.3
_MAX_DISCOUNT = 0.6
_MAX_DISCOUNT_AT_EDGE = 0.2
_FACTOR_WITHOUT_CUE = 1.4
_MIN_QUOTED_WORDS = 5
_MAX_RIVALS_BY_WORD = 20
"""A statement is compared with this many earlier ones for each of its words."""


WEIGHTS_FILE = Path(__file__).with_name("lasting.json")
"""Fitted by `benchmarks/lasting.py`. Embedding its examples would take longer than a hook has."""

_CUE_WEIGHT = 0.5
_BAR_FOR_CUES = 0.28
_BAR_WITH_MODEL = -0.15
_PLAIN_CUES = 0.5
"""From this score by cues, which "never" alone reaches, the model cannot lower a sentence."""
_MAX_EMBEDDED = 320
_MAX_EMBEDDED_LENGTH = 400
_BATCH_SIZE = 8
_LOADING_SECONDS = 0.7
_EMBEDDING_SECONDS = 1.6


_QUOTABLE_ANSWERS = 12


class Message(NamedTuple):
    """Something that the person typed."""

    text: str
    line: int
    answers: Sequence[str] = ()
    """What the agent had said last, from which the message may quote."""


@dataclass(eq=False)
class Constraint:
    text: str
    line: int
    margin: float
    """By how much it passes the bar."""
    overruled: str = ""
    """Which later words took its place, if any did."""


class Found(NamedTuple):
    constraints: list[Constraint]
    """In order of time."""
    unread: int
    """How many messages there was no time for."""


class _Said(NamedTuple):
    text: str
    parts: tuple[str, ...]
    message: Message
    discount: float


def find(
    messages: Sequence[Message], load_model: Callable[[str], Embedder | None], deadline: float
) -> Found:
    """The statements that read as lasting, masked. `deadline` is by `time.monotonic`."""
    now = time.monotonic()
    cut_by = now + _SHARE_OF_TIME_FOR_CUTTING * (deadline - now)
    positions = range(len(messages))
    by_position = {}
    # If time runs out, it is the middle of the conversation that is left.
    for position in (*positions[:_OPENING_MESSAGES], *reversed(positions[_OPENING_MESSAGES:])):
        if time.monotonic() > cut_by:
            break
        by_position[position] = list(_said_in(messages[position]))
    everything = [said for position in sorted(by_position) for said in by_position[position]]
    discounts = {part: said.discount for said in everything for part in said.parts}
    margin_of = margins(discounts, load_model, deadline)
    so_far = _SoFar()
    for said in everything:
        so_far.add(said, max(margin_of[part] for part in said.parts) - said.discount)
    return Found(so_far.constraints, len(messages) - len(by_position))


def _said_in(message: Message) -> Iterator[_Said]:
    """A message's statements. The longer it is, the likelier that they were pasted.

    So they count for less, most of all in its middle and without a cue.
    """
    found = list(statements(masked(well_formed(message.text))))
    doublings = max(0, math.log2(max(len(message.text), 1) / _USUAL_LENGTH))
    for position, statement in enumerate(found):
        limit = _MAX_DISCOUNT_AT_EDGE if position in (0, len(found) - 1) else _MAX_DISCOUNT
        discount = min(_DISCOUNT_PER_DOUBLING * doublings, limit)
        if not cues.states_rule(statement.text):
            discount *= _FACTOR_WITHOUT_CUE
        yield _Said(printable(statement.text), statement.parts, message, discount)


class _SoFar:
    """The constraints so far, to which each later statement is applied."""

    def __init__(self) -> None:
        self.constraints: list[Constraint] = []
        self._standing: dict[Constraint, Saying] = {}
        self._by_word: dict[str, list[Constraint]] = defaultdict(list)
        self._previous: Constraint | None = None
        """The statement before the one being added, if it was a constraint."""

    def add(self, said: _Said, margin: float) -> None:
        later = Saying(said.text)
        is_lasting = margin >= 0
        may_overrule = any(map(later.has, ("change", "permission", "retraction")))
        if not (is_lasting or may_overrule) or _quotes_agent(said):
            self._previous = None
            return
        if later.retracted == frozenset() and self._previous:
            self._overrule(self._previous, f"taken back in line {said.message.line}")
        for constraint, earlier in self._on_subject_of(later):
            if retracts(later, earlier):
                self._overrule(constraint, f"taken back in line {said.message.line}")
            elif is_lasting and repeats(later, earlier):
                self._overrule(constraint, f"said again in line {said.message.line}")
                margin = max(margin, constraint.margin)
            elif replaces(later, earlier, is_lasting=is_lasting):
                self._overrule(constraint, f"replaced in line {said.message.line}")
                margin = max(margin, constraint.margin)
        self._previous = None
        if margin >= 0 and later.subject and not later.only_retracts:
            self._previous = Constraint(said.text, said.message.line, margin)
            self.constraints.append(self._previous)
            self._standing[self._previous] = later
            for word in later.subject:
                self._by_word[word].append(self._previous)

    def _on_subject_of(self, saying: Saying) -> list[tuple[Constraint, Saying]]:
        sharing = (
            constraint
            for word in saying.subject
            for constraint in self._by_word[word][-_MAX_RIVALS_BY_WORD:]
        )
        return [
            (constraint, self._standing[constraint])
            for constraint in dict.fromkeys(sharing)
            if constraint in self._standing
        ]

    def _overrule(self, constraint: Constraint, how: str) -> None:
        constraint.overruled = how
        del self._standing[constraint]


def _quotes_agent(said: _Said) -> bool:
    """Whether the whole statement was copied from the agent. Its markdown may have been lost."""
    for part in said.parts:
        words = re.findall(r"[^\W_]+", part)
        answers = [text for text in said.message.answers if all(word in text for word in words)]
        bare = (" ".join(re.findall(r"[^\W_]+", text)) for text in answers)
        if len(words) < _MIN_QUOTED_WORDS or not any(" ".join(words) in text for text in bare):
            return False
    return True


def margins(
    sentences: Mapping[str, float], load_model: Callable[[str], Embedder | None], deadline: float
) -> dict[str, float]:
    """By how much each sentence passes the bar. Below 0, it does not.

    `sentences` gives what the caller will take off each margin. Those likeliest to pass after that
    are embedded first, and those for which no time is left are judged by their cues alone.
    `load_model` gets the key of the model that the weights are for.
    """
    by_cues = {sentence: _CUE_WEIGHT * cues.strength(sentence) for sentence in sentences}
    result = {sentence: score - _BAR_FOR_CUES for sentence, score in by_cues.items()}
    if not sentences or time.monotonic() + _LOADING_SECONDS > deadline:
        return result
    weights = json.loads(WEIGHTS_FILE.read_text("utf-8"))
    embedder = load_model(weights["model"])
    if embedder is None:
        return result
    by_words = {
        sentence: score + sum(weights["words"].get(word, 0) for word in features(sentence))
        for sentence, score in by_cues.items()
    }
    likeliest = sorted(by_words, key=lambda sentence: sentences[sentence] - by_words[sentence])
    del likeliest[_MAX_EMBEDDED:]
    deadline = min(deadline, time.monotonic() + _EMBEDDING_SECONDS)
    for start in range(0, len(likeliest), _BATCH_SIZE):
        if time.monotonic() > deadline:
            break
        batch = likeliest[start : start + _BATCH_SIZE]
        vectors = embedder.embed([sentence[:_MAX_EMBEDDED_LENGTH] for sentence in batch])
        for sentence, meaning in zip(batch, (vectors @ weights["vector"]).tolist(), strict=True):
            margin = weights["offset"] + meaning + by_words[sentence] - _BAR_WITH_MODEL
            is_plain = by_cues[sentence] >= _PLAIN_CUES
            result[sentence] = max(margin, result[sentence]) if is_plain else margin
    return result


def features(sentence: str) -> set[str]:
    """A sentence's words, its pairs of words, and its first word after a `^`."""
    words = re.findall(r"[\w']+|[,;:]", sentence.lower().replace("’", "'"))
    return {*words, *map(" ".join, pairwise(words)), *(f"^{word}" for word in words[:1])}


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
