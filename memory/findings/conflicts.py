"""Pairs of notes that say the same but for a number, a name or a negation. No model is involved."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memory.findings import wording
from memory.language.sentences import split_sentences
from memory.notes import display
from memory.notes.model import Note
from memory.support.globs import matching_glob
from memory.support.text import fold, one_line

_MAX_SHORT_TEXT_LENGTH = 400
_MAX_CLAIM_LENGTH = 300
_MIN_SHARED_STEMS = 2
_MIN_SHARE = 0.7
"""Dice's share of the stems that two claims with another number or polarity have in common."""
_MAX_CLAIMS_PER_STEM = 50
_RARE_STEMS = 3
_MAX_EARLIER_CONFLICTS = 3
"""In a series such as "Release 1", "Release 2" and so on, every two notes differ in a number."""


class Claim(NamedTuple):
    """A note's title, or a sentence of a short note."""

    note: Note
    text: str
    stems: frozenset[str]


class Conflict(NamedTuple):
    first_id: str
    second_id: str
    first_text: str
    second_text: str
    difference: str
    """`number`, `name` or `negation`."""


def find(notes: Sequence[Note]) -> list[Conflict]:
    """One conflict for each pair of notes that has any, up to a few with the notes before each."""
    claims = [claim for note in notes for claim in _claims(note)]
    conflicts: dict[tuple[str, str], Conflict] = {}
    for second, similar in _similar_earlier_claims(claims):
        found = 0
        for first in similar:
            pair = first.note.id, second.note.id
            if pair in conflicts or not _may_conflict(first.note, second.note):
                continue
            if difference := _difference(first, second):
                conflicts[pair] = Conflict(*pair, first.text, second.text, difference)
                found += 1
                if found == _MAX_EARLIER_CONFLICTS:
                    break
    return list(conflicts.values())


def _claims(note: Note) -> Iterator[Claim]:
    if note.type not in wording.COMPARED_TYPES or wording.is_distinct(note):
        return
    # A section's title only names its subject.
    texts = [] if note.origin != note.origin_file else [note.title]
    if _is_short(note):
        lines = (line.lstrip("-*+ ") for line in display.text_of(note).split("\n"))
        texts += [sentence for line in lines for sentence in split_sentences(line)]
    for text in dict.fromkeys(map(one_line, texts)):
        if len(text) <= _MAX_CLAIM_LENGTH and wording.may_state_rule(f"{text.rstrip('.')}."):
            yield Claim(note, text, wording.words(text).stems)


def _is_short(note: Note) -> bool:
    return len(note.body) <= _MAX_SHORT_TEXT_LENGTH and "```" not in note.body


def _similar_earlier_claims(claims: list[Claim]) -> Iterator[tuple[Claim, Iterator[Claim]]]:
    """Each claim, with a limited number of earlier ones that share one of its rarest stems."""
    counts = Counter(stem for claim in claims for stem in claim.stems)
    recent: dict[str, list[int]] = defaultdict(list)
    for position, claim in enumerate(claims):
        shared_stems = (stem for stem in claim.stems if counts[stem] > 1)
        rarest = sorted(shared_stems, key=lambda stem: (counts[stem], stem))[:_RARE_STEMS]
        others = {other for stem in rarest for other in recent[stem][-_MAX_CLAIMS_PER_STEM:]}
        earlier = (claims[other] for other in sorted(others, reverse=True))
        yield claim, filter(functools.partial(_share_enough, claim), earlier)
        for stem in rarest:
            recent[stem].append(position)


def _share_enough(first: Claim, second: Claim) -> bool:
    """A quick test before `_difference`. Only two rules that differ in a name may share little."""
    if 2 * len(first.stems & second.stems) < min(len(first.stems), len(second.stems)):
        return False
    return _stem_share(first, second) >= _MIN_SHARE or _are_rules(first, second)


def _stem_share(first: Claim, second: Claim) -> float:
    return 2 * len(first.stems & second.stems) / (len(first.stems) + len(second.stems))


def _may_conflict(first: Note, second: Note) -> bool:
    """Notes for different paths or readers may well differ, and so may the parts of one file."""
    if first.id == second.id or (first.origin and first.origin_file == second.origin_file):
        return False
    if first.projects and second.projects and set(first.projects).isdisjoint(second.projects):
        return False
    readers = set(map(fold, first.audience)), set(map(fold, second.audience))
    share_readers = not all(readers) or not readers[0].isdisjoint(readers[1])
    return share_readers and _share_paths(first.applies_to, second.applies_to)


def _share_paths(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether two lists of globs overlap, judged by one made-up path for each glob."""
    if not first or not second:
        return True
    return any(
        matching_glob(globs, re.sub(r"\*+", "x", glob))
        for globs, others in ((first, second), (second, first))
        for glob in others
    )


def _has_another_subject(first: Claim, second: Claim) -> bool:
    """Whether two claims open with different words, and go on alike but for their numbers.

    "Staging listens on port 8080" and "Production listens on port 443" may both hold.
    """
    (first_opening, *first_rest), (second_opening, *second_rest) = (
        fold(wording.without_numbers(claim.text)).split() for claim in (first, second)
    )
    return (
        first_rest == second_rest
        and first_opening != second_opening
        and first.stems != second.stems
    )


def _difference(first: Claim, second: Claim) -> str | None:
    """The one way in which two claims differ, or `None` if they agree or differ in more."""
    shared = first.stems & second.stems
    marks = wording.differences([first.text, second.text])
    kinds = [{mark.kind for mark in own_marks} for own_marks in marks]
    if any("name" in own_kinds for own_kinds in kinds):
        return "name" if _differs_only_in_name(first, second, marks) else None
    is_same_subject = first.stems == second.stems or len(shared - {"#"}) >= _MIN_SHARED_STEMS
    if _stem_share(first, second) < _MIN_SHARE or not is_same_subject:
        return None
    if all("number" in own_kinds for own_kinds in kinds):
        return None if _has_another_subject(first, second) else "number"
    negations = {mark.text.lower() for own in marks for mark in own if mark.kind == "negation"}
    # "Grep without colours" is another task than "Grep with colours", and no contradiction.
    if not _are_rules(first, second):
        negations.discard("without")
    is_doubly_negated = "non-" in f"{first.text} {second.text}".lower()
    return "negation" if negations and not is_doubly_negated else None


def _are_rules(first: Claim, second: Claim) -> bool:
    """Whether both claims state a rule. A long lesson's title may only name a task."""
    return all(claim.note.binding or _is_short(claim.note) for claim in (first, second))


def _differs_only_in_name(
    first: Claim, second: Claim, marks: list[tuple[wording.Mark, ...]]
) -> bool:
    """Whether each claim has a name where the other has its own, and all else is the same."""
    if not _are_rules(first, second):
        return False
    if any(mark.kind != "name" for own_marks in marks for mark in own_marks):
        return False  # "Use pnpm" and "Never use npm" agree.
    for claim, own_marks in zip((first, second), marks, strict=True):
        is_topic = not _is_short(claim.note) and not wording.is_directive(claim.text)
        if is_topic and any(wording.is_plain_word(mark.text, claim.text) for mark in own_marks):
            return False  # "Directory structure" and "Data structure" head two subjects.
    names = [wording.words(" ".join(mark.text for mark in own_marks)).stems for own_marks in marks]
    subject = first.stems - names[0]
    # A title may be all name, as "Use pnpm" is. The sentence "That is in `a.py`" has no subject.
    are_titles = all(claim.text == claim.note.title for claim in (first, second))
    return all(names) and subject == second.stems - names[1] and (are_titles or bool(subject))


def is_settled(first: Note, second: Note) -> bool:
    """Whether someone has confirmed both notes since the later of them got its wording."""
    worded_at = max(_worded_at(first), _worded_at(second))
    return _is_confirmed_since(first, worded_at) and _is_confirmed_since(second, worded_at)


def _worded_at(note: Note) -> str:
    """When a command last wrote the note's words."""
    times = (event.at for event in note.history if event.may_have_reworded)
    return max(str(note.created or ""), *times, "")


def _is_confirmed_since(note: Note, moment: str) -> bool:
    confirmations = (event.at for event in note.history if event.action == "confirmed")
    is_dated_later = bool(moment) and str(note.reviewed or "") > moment[:10]
    return is_dated_later or any(at >= moment for at in confirmations)
