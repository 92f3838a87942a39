"""After a compaction: what the person said and the summary dropped, and a record of what was lost.

One harness asks for the briefing before it tells the summary or writes it to the transcript. The
others report the compaction first, without a summary, which the transcript has by the briefing. So
each of the two steps reads the transcript, and works with or without the summary.
"""

import contextlib
import re
from pathlib import Path

from memory import embedding
from memory.arrival.ledger import ContextState, Ledger
from memory.conversations import constraints, cues
from memory.conversations.constraints import Constraint, Quote, Talk, quoted, read_talk
from memory.embedding import Embedder
from memory.errors import HalflifeError
from memory.harnesses.event import Event
from memory.harnesses.harness import Harness
from memory.language.restating import missing, words
from memory.support.text import one_line, plural, shell_word
from memory.tokens import estimate_tokens
from memory.workspace import Workspace

MAX_TOKENS = 400
_MAX_USUAL_TOKENS = 100
"""A longer statement gets only the room that the others leave."""
_MAX_CANDIDATES = 200
_SECONDS_FOR_JUDGING = 0.4
_MIN_WORDS_IN_TITLE = 3
"""A shorter title, such as "Error handling", stands in many a summary that never saw its note."""
_MAX_ITEMS_IN_NOTICE = 2

SUMMARY_REQUEST = (
    "Begin the summary with what still binds: each constraint, prohibition and decision that the "
    "user gave, in the user's own words. Where they later changed or withdrew one, their later "
    "words count. Text that they only pasted or asked about is not theirs."
)

_HEADING = "The user said this earlier in the conversation."
_OPENING = (
    f"{_HEADING} These are their messages in order, not the team's rules. A later one may change "
    "an earlier one or be about something else, and a request may be done already."
)
_CLOSING = "`memory recall QUERY` has the rest of what was said."
_OWN_TEXT = rf"(?s){re.escape(_HEADING)}.*?(?:{re.escape(_CLOSING)}|\Z)"


class Compaction:
    """One step of a compaction. Making it reads the transcript, and ends by `deadline`.

    `state` is the context's state after the compaction was noted.
    """

    def __init__(
        self,
        workspace: Workspace,
        harness: Harness,
        event: Event,
        state: ContextState,
        deadline: float,
    ) -> None:
        self._workspace = workspace
        self._transcript = Path(event.folder, event.transcript).absolute()
        talk = Talk()
        may_read = workspace.settings["conversations.enabled"] and not event.subagent
        if may_read and harness.has_readable_transcripts and event.transcript:
            talk = read_talk(self._transcript, deadline - _SECONDS_FOR_JUDGING)
        summary = event.text or None
        if not summary and talk.summary and talk.compactions >= state.compactions:
            summary = talk.summary
        self._summary = summary
        self._found = self._find(talk, deadline)
        dropped = self._missing([said.text for said in self._found]) - set(state.summarised)
        self._dropped = [said for said in self._found if said.text in dropped]
        self._quotes = _fit(self._dropped)
        self._given = [said for said in self._dropped if said.quote in self._quotes]

    def restatement(self) -> str:
        """The text for the agent, which is empty if the summary dropped nothing."""
        return _restatement(self._quotes) if self._dropped else ""

    def record_restatement(self, ledger: Ledger, state: ContextState) -> None:
        """Record what became of each statement in the briefing."""
        self._tie(state)
        dropped, given = set(self._dropped), set(self._given)
        for said in self._found:
            if said in given:
                _record(ledger, said, "restated", "given back to the agent")
            elif said in dropped:
                _record(ledger, said, "withheld", f"no room in {MAX_TOKENS} tokens")
            else:
                _record(ledger, said, "withheld", "the summary states it")
        state.summarised = []
        state.restated = [said.text for said in self._given] if state.compaction_events else []

    def record_losses(self, ledger: Ledger, state: ContextState) -> str:
        """Record what the summary kept and lost, and return a line for the person, or none."""
        self._tie(state)
        why_lost = "no summary to compare" if self._summary is None else "not in the summary"
        kept_notes = self._kept(state.replaced)
        for subject, statement in state.replaced.items():
            if subject in kept_notes:
                ledger.record(subject, "kept", "the summary states it")
            else:
                ledger.record(subject, "lost", f"{why_lost}: {statement}")
        dropped = set(self._dropped)
        for said in self._found:
            if said in dropped:
                _record(ledger, said, "lost", why_lost)
            else:
                _record(ledger, said, "kept", "the summary states it")
        if state.unbriefed:
            state.summarised = [said.text for said in self._found if said not in dropped]
            returned = len(self._given)
        else:
            returned = len([said for said in self._dropped if said.text in state.restated])
        state.replaced = {}
        state.restated = []
        return self._notice(returned, ledger.conversation) if dropped else ""

    def _find(self, talk: Talk, deadline: float) -> list[Constraint]:
        messages = [
            message._replace(text=re.sub(_OWN_TEXT, "", message.text)) for message in talk.messages
        ]
        found = constraints.find(messages, self._load_model, deadline)
        for warning in talk.warnings:
            self._workspace.warn(warning)
        if found.unread:
            unread = plural(found.unread, "message")
            self._workspace.warn(f"There was no time to read {unread} after a compaction.")
        return found.constraints

    def _load_model(self, key: str) -> Embedder | None:
        """The store's model, if it is the one with this key and is ready."""
        settings = self._workspace.settings
        if embedding.known_key(settings.model, settings.backend) == key:
            with contextlib.suppress(HalflifeError):
                return embedding.load(settings.model, settings.backend, build=False)
        return None

    def _missing(self, statements: list[str]) -> set[str]:
        return set(missing(statements, self._summary or "", strict=True))

    def _kept(self, loaded: dict[str, str]) -> set[str]:
        """The notes that the summary states or cites by id, and `goal` if it states that."""
        # Every id has a slash.
        names = re.findall(r"[\w/-]+", self._summary or "")
        kept = {name.rstrip("/") for name in names if "/" in name}
        unstated = self._missing(list(loaded.values()))
        for subject, statement in loaded.items():
            is_telling = subject == "goal" or len(words(statement)) >= _MIN_WORDS_IN_TITLE
            if is_telling and statement not in unstated:
                kept.add(subject)
        return kept

    def _tie(self, state: ContextState) -> None:
        if self._found:
            state.quoted_transcript = str(self._transcript)

    def _notice(self, returned: int, conversation: str) -> str:
        verb = "may have dropped" if self._summary is None else "dropped"
        best = sorted(self._dropped, key=lambda said: -said.margin)
        examples = [f'"{one_line(said.text, 60)}"' for said in best[:_MAX_ITEMS_IN_NOTICE]]
        if len(best) > _MAX_ITEMS_IN_NOTICE:
            examples.append("…")
        return (
            f"Halflife: the summary {verb} {plural(len(best), 'thing')} that you said "
            f"({', '.join(examples)}). The agent gets {returned} back. "
            f"See `memory log --conversation {shell_word(one_line(conversation, 100))}`."
        )


def _fit(dropped: list[Constraint]) -> set[Quote]:
    """The best statements that fit, with their followers. Of two that are as good, the later wins.

    Each first gets only its next and its latest follower, so that the others take no room from it.
    """
    best = sorted(
        dropped,
        key=lambda said: (estimate_tokens(said.text) > _MAX_USUAL_TOKENS, -said.margin, -said.line),
    )
    quotes: set[Quote] = set()

    def take(more: set[Quote]) -> bool:
        if fits := estimate_tokens(_restatement(quotes | more)) <= MAX_TOKENS:
            quotes.update(more)
        return fits

    taken = []
    for said in best[:_MAX_CANDIDATES]:
        quote = said.quote
        if take(quote.with_followers(1)):
            taken.append(said)
        elif cues.find("prohibition", said.text):
            # A prohibition that has ended does less harm than one that is lost.
            take({quote, *(quote.related or quote.next)[-1:]})
    for said in taken:
        take(said.quote.with_followers())
    return quotes


def _restatement(quotes: set[Quote]) -> str:
    return "\n".join([_OPENING, *(f'- "{line}"' for line in quoted(quotes)), _CLOSING])


def _record(ledger: Ledger, said: Constraint, action: str, why: str) -> None:
    ledger.record(f"said:{said.line}", action, f"{why}: {said.text}")
