"""The constraints and decisions among the things that a person typed in one conversation.

Nothing here decides whether later words overrule earlier ones. A constraint comes with the later
words that may bear on it, and whoever reads them judges.
"""

import json
import math
import re
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from memory.conversations import cues
from memory.conversations.statements import statements
from memory.embedding import Embedder
from memory.errors import HalflifeError
from memory.harnesses.transcripts import read_transcript
from memory.language.restating import words as content_words
from memory.language.sentences import GAP, unwrapped_spans
from memory.notes.credentials import masked
from memory.support.text import fold, one_line, printable, well_formed

_OPENING_MESSAGES = 100
_SHARE_OF_TIME_FOR_CUTTING = 0.3
"""Judging the statements by their cues takes about as long again as cutting them out."""
_USUAL_LENGTH = 250
"""A message up to this long is short, and is quoted whole."""
_DISCOUNT_PER_DOUBLING = 0.3
_MAX_DISCOUNT = 0.6
_MAX_DISCOUNT_AT_EDGE = 0.2
_FACTOR_WITHOUT_CUE = 1.4
_MIN_QUOTED_WORDS = 5
_QUOTABLE_ANSWERS = 12
_MAX_LEAD_IN_LENGTH = 160
_MAX_USES_OF_RARE_WORD = 4
_MAX_FOLLOWERS = 4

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


class Message(NamedTuple):
    """Something that the person typed."""

    text: str
    line: int
    answers: Sequence[str] = ()
    """What the agent had said last, from which the message may quote."""


@dataclass(eq=False)
class Quote:
    """A short message, or one statement of a longer one."""

    text: str
    message: str
    """The whole message, on one line."""
    lead_in: str
    """The message's opening sentence, which may say that the rest is someone else's."""
    order: tuple[int, int]
    """The number of the message, and of the statement in it."""
    words: frozenset[str]
    is_lasting: bool = False
    next: list["Quote"] = field(default_factory=list)
    related: list["Quote"] = field(default_factory=list)
    """Later quotes that share one of its rarer words, in order."""

    def with_followers(self, latest: int = _MAX_FOLLOWERS) -> set["Quote"]:
        """This quote, the next message, and the latest few of the related ones."""
        followers = [*self.next, *self.related[-latest:]]
        # A follower may itself be a licence that was then withdrawn.
        theirs = (later for one in followers for later in (*one.next, *one.related[-1:]))
        return {self, *followers, *(later for later in theirs if not later.is_lasting)}


def quoted(quotes: Iterable[Quote]) -> Iterator[str]:
    """One line for each message that is quoted, in order of time, with its gaps marked."""
    ordered = sorted(quotes, key=lambda quote: quote.order)
    for _, group in groupby(ordered, lambda quote: quote.order[0]):
        first, *others = group
        line = last = first.text if first.lead_in in first.text else first.lead_in
        for text in (quote.text for quote in (first, *others) if quote.text != line):
            line += f" {text}" if f"{last} {text}" in first.message else f" {GAP} {text}"
            last = text
        yield line if first.message.endswith(last) else f"{line} {GAP}"


class Constraint(NamedTuple):
    text: str
    line: int
    margin: float
    """By how much it passes the bar."""
    quote: Quote


class Found(NamedTuple):
    constraints: list[Constraint]
    """In order of time."""
    unread: int
    """How many messages there was no time for."""


class _Said(NamedTuple):
    text: str
    parts: tuple[str, ...]
    discount: float


def find(
    messages: Sequence[Message], load_model: Callable[[str], Embedder | None], deadline: float
) -> Found:
    """The statements that read as lasting, masked. `deadline` is by `time.monotonic`."""
    now = time.monotonic()
    cut_by = now + _SHARE_OF_TIME_FOR_CUTTING * (deadline - now)
    positions = range(len(messages))
    read: dict[int, tuple[Quote, list[_Said]]] = {}
    # If time runs out, it is the middle of the conversation that is left.
    for position in (*positions[:_OPENING_MESSAGES], *reversed(positions[_OPENING_MESSAGES:])):
        if time.monotonic() > cut_by:
            break
        text = masked(well_formed(messages[position].text)).strip()
        read[position] = _whole(text, position), list(_said_in(text))
    discounts = {
        part: one.discount for _, said in read.values() for one in said for part in one.parts
    }
    margin_of = margins(discounts, load_model, deadline)
    quotes: list[Quote] = []
    constraints: dict[tuple[str, str, str], Constraint] = {}
    for position, (whole, everything) in sorted(read.items()):
        message = messages[position]
        is_short = len(whole.text) <= _USUAL_LENGTH
        if is_short and whole.text:
            quotes.append(whole)
        for number, said in enumerate(everything):
            margin = max(margin_of[part] for part in said.parts) - said.discount
            if margin < 0 or _quotes_agent(said, message.answers):
                continue
            if not is_short:
                order, words = (position, number), content_words(said.text)
                quotes.append(Quote(said.text, whole.text, whole.lead_in, order, words))
            quote = quotes[-1]
            quote.is_lasting = True
            # Of exact repeats, the last one stays.
            key = fold(said.text), fold(quote.text), fold(quote.lead_in)
            constraints.pop(key, None)
            constraints[key] = Constraint(said.text, message.line, margin, quote)
    _link(quotes)
    return Found(list(constraints.values()), len(messages) - len(read))


def _whole(text: str, position: int) -> Quote:
    opening = text[: 2 * _MAX_LEAD_IN_LENGTH]
    _, end = next(iter(unwrapped_spans(opening)), (0, 0))
    lead_in = printable(one_line(opening[:end], _MAX_LEAD_IN_LENGTH))
    line = printable(one_line(text))
    if len(line) > _USUAL_LENGTH:
        return Quote(line, line, lead_in, (position, 0), frozenset())
    return Quote(line, line, "", (position, 0), content_words(line))


def _link(quotes: list[Quote]) -> None:
    """Give each lasting quote the later ones that may bear on it, whatever they mean."""
    uses = Counter(word for quote in quotes for word in quote.words)
    later: dict[str, list[Quote]] = defaultdict(list)
    by_message: dict[int, list[Quote]] = defaultdict(list)
    for quote in reversed(quotes):
        if quote.is_lasting:
            quote.next = by_message[quote.order[0] + 1][-1:]
            shared = [word for word in quote.words if later[word]]
            # If all its shared words are common here, the least common still tell its subject.
            fewest = min((uses[word] for word in shared), default=0)
            most = max(_MAX_USES_OF_RARE_WORD, 2 * fewest)
            related = {one for word in shared if uses[word] <= most for one in later[word]}
            quote.related = sorted(related, key=lambda one: one.order)
        by_message[quote.order[0]].append(quote)
        for word in quote.words:
            if len(later[word]) < _MAX_FOLLOWERS and all(
                quote.text != one.text for one in later[word]
            ):
                later[word].append(quote)


def _said_in(message: str) -> Iterator[_Said]:
    """A message's statements. The longer it is, the likelier that they were pasted.

    So they count for less, most of all in its middle and without a cue.
    """
    found = list(statements(message))
    doublings = max(0, math.log2(max(len(message), 1) / _USUAL_LENGTH))
    for position, statement in enumerate(found):
        limit = _MAX_DISCOUNT_AT_EDGE if position in (0, len(found) - 1) else _MAX_DISCOUNT
        discount = min(_DISCOUNT_PER_DOUBLING * doublings, limit)
        if not cues.states_rule(statement.text):
            discount *= _FACTOR_WITHOUT_CUE
        yield _Said(printable(statement.text), statement.parts, discount)


def _quotes_agent(said: _Said, agents_words: Sequence[str]) -> bool:
    """Whether the whole statement was copied from the agent. Its markdown may have been lost."""
    for part in said.parts:
        words = re.findall(r"[^\W_]+", part)
        answers = [text for text in agents_words if all(word in text for word in words)]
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
