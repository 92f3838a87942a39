"""Whether later words take the place of earlier ones.

Two rules on one subject often both hold: "never log emails" and "never log passwords". So a shared
subject is not enough, and in doubt both stay.
"""

import re
from functools import cached_property

from memory.conversations import cues
from memory.language.restating import NEGATION, words

_MOST = 0.75
_HALF = 0.5


class Saying:
    """What a statement is about, and which way it points."""

    def __init__(self, text: str) -> None:
        self.text = text

    def has(self, kind: str) -> bool:
        return cues.find(kind, self.text) is not None

    @cached_property
    def subject(self) -> frozenset[str]:
        return _subject(self.text)

    @cached_property
    def core(self) -> frozenset[str]:
        """The subject of its first clause that has one, so that a reason does not dilute it."""
        subjects = map(_subject, re.split(r"[,;.!] ", self.text))
        return next((subject for subject in subjects if len(subject) >= 2), self.subject)

    @cached_property
    def numbers(self) -> frozenset[str]:
        return frozenset(re.findall(r"\d+(?:\.\d+)*", self.text))

    @cached_property
    def forbids(self) -> bool:
        if self.has("permission"):
            return False
        return self.has("prohibition") or re.search(NEGATION, self.text) is not None

    @cached_property
    def retracted(self) -> frozenset[str] | None:
        """The subject that it takes back, which is empty for "scratch that". Usually `None`."""
        cue = cues.find("retraction", self.text)
        if cue is None:
            return None
        before = re.split(r"[,;:.!] ", cue.string[: cue.start()])[-1]
        after = re.split(r"[,;:.!] | [-–—] ", cue.string[cue.end() :])[0]
        return _subject(f"{before} {cue[0]} {after}")

    @property
    def only_retracts(self) -> bool:
        return self.retracted is not None and len(self.subject - self.retracted) < 2


def retracts(later: Saying, earlier: Saying) -> bool:
    """Whether `later` takes `earlier` back by naming its subject."""
    named = later.retracted or frozenset()
    shared = named & earlier.subject
    # Of two words, one is too little: "forget about the flaky test" leaves other rules on tests.
    return len(shared) > _HALF * len(named) or len(shared) >= max(2, _HALF * len(earlier.core))


def repeats(later: Saying, earlier: Saying) -> bool:
    is_alike = later.forbids == earlier.forbids and later.numbers == earlier.numbers
    return is_alike and earlier.subject == later.subject


def replaces(later: Saying, earlier: Saying, *, is_lasting: bool) -> bool:
    """Whether `later` says otherwise on the subject of `earlier`."""
    if later.has("moment") or later.has("doubt"):
        return False
    shared = later.core & earlier.core
    smaller, larger = sorted((len(later.core), len(earlier.core)))
    is_new_choice = later.has("change") and later.has("choice")
    if len(shared) < 2 and not (is_lasting or is_new_choice or len(earlier.core) == 1):
        return False
    is_announced = later.has("change") or later.has("permission")
    is_same_subject = len(shared) >= max(_MOST * smaller, _HALF * larger, 1)
    if later.numbers and earlier.numbers and later.numbers != earlier.numbers:
        return is_same_subject and (is_announced or len(shared) >= _MOST * larger)
    if later.forbids != earlier.forbids:
        # "Only X" and "never Y" can say the same, so the later one must cover the earlier one.
        covers = len(shared) >= _MOST * len(earlier.core)
        return is_same_subject and (is_announced or covers)
    if later.forbids or not (later.has("choice") and earlier.has("choice")):
        return False
    return _swaps_choice(later, earlier, is_announced)


def _swaps_choice(later: Saying, earlier: Saying, is_announced: bool) -> bool:
    """Whether two choices are for one purpose, as "use X for the queue" and "use Y for it" are."""
    shared = later.core & earlier.core
    if is_announced:
        return len(shared) >= max(1, _HALF * min(len(later.core), len(earlier.core)))
    return bool(shared) and len(later.core - shared) == len(earlier.core - shared) == 1


def _subject(text: str) -> frozenset[str]:
    return frozenset(word for word in words(cues.without_filler(text)) if not word.isdigit())
