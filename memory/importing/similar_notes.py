"""Finding the note whose text is most like a draft's, without comparing every pair."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, islice

from memory.notes.model import Note

_MIN_WORD_OVERLAP = 0.5
_MAX_COMPARISONS = 100


class SimilarNotes:
    def __init__(self, notes: Iterable[Note]) -> None:
        self._words = {note: _words(note.body) for note in notes}
        # The inner dictionaries serve as sets that keep their order, so that clones agree.
        self._notes_with: dict[str, dict[Note, None]] = defaultdict(dict)
        for note, words in self._words.items():
            for word in words:
                self._notes_with[word][note] = None

    def remove(self, note: Note) -> None:
        for word in self._words.pop(note, ()):
            del self._notes_with[word][note]

    def overlaps(self, text: str) -> dict[Note, float]:
        """The notes that share enough words with `text`, each with the share (Jaccard's index).

        Only the notes that have the text's rarest words are compared.
        """
        if not self._words:
            return {}
        words = _words(text)
        holders = [self._notes_with[word] for word in sorted(words) if word in self._notes_with]
        holders.sort(key=len)
        found = {}
        for note in dict.fromkeys(islice(chain.from_iterable(holders), _MAX_COMPARISONS)):
            shared = len(words & self._words[note])
            overlap = shared / (len(words) + len(self._words[note]) - shared)
            if overlap >= _MIN_WORD_OVERLAP:
                found[note] = overlap
        return found


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
