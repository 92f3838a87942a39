"""The notes that quote a file, a symbol or an error that an agent meets.

An anchor says as much as it is rare. A file that is edited all day, a name that is everywhere, and
an entry in a long list each bring a note only together with another of its anchors.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from memory.arrival import anchor_table
from memory.arrival.anchor_table import Row
from memory.arrival.anchors import NAMES, is_distinctive
from memory.arrival.checkout import Checkout, name_parts
from memory.index.view import View
from memory.language.restating import says, words
from memory.notes.model import Note
from memory.notes.schema import RULE_TYPES

_MAX_NOTES = 8
"""An anchor that more active notes quote says little about any of them."""
_MAX_NOTES_FOR_FILE_NAME = 3
"""The same for a file name without a folder, which many a project has: `README.md`."""
_MAX_SUBJECTS = 2
"""A note that no person has reviewed names most of its symbols in passing if it has more."""
_MAX_CODE_LENGTH = 2**20
_MAX_SYMBOL_CANDIDATES = 6


class Anchored(NamedTuple):
    note: Note
    row: Row
    """The anchor that matched."""
    quoted_by: int
    """The number of active notes that have this anchor."""


def by_path(
    view: View, checkout: Checkout, path: str, *, code: str = "", known: Collection[str] = ()
) -> list[Anchored]:
    """The notes that name a file by its path or by a unique tail, except the `known` ids.

    `code` is what is being changed there, with the name of the function around it.
    """
    rows = _rows_ending(view, path)
    matches = [
        match
        for match in telling_matches(view, rows, with_listed=bool(code))
        if match.note.id not in known and checkout.means_file(match.row.text, path)
    ]
    if not matches:
        return []
    today = f"{checkout.folder} {view.today}"
    is_busy = path in view.catalog.index.cached_json("busy files", today, checkout.busy_files)
    found = []
    for match in matches:
        is_weak = is_busy or match.row.is_listed or not is_distinctive(match.row.text, "path")
        if not is_weak or match.note.pinned:
            found.append(match)
        elif code and (offset := _evidence_in(view, checkout, match, code)) is not None:
            found.append(match._replace(row=match.row._replace(offset=offset)))
    return found


def _evidence_in(view: View, checkout: Checkout, match: Anchored, code: str) -> int | None:
    """Where the note on a file speaks of the code at hand, if it does."""
    symbols = _symbols(view, match.note)
    if not symbols:
        return match.row.offset if _has_title_words(match.note, code) else None
    used = [row for row in symbols if _uses(row.text, code)]
    return used[0].offset if used and _are_telling(checkout, match.note, used) else None


def _says_enough(view: View, checkout: Checkout, match: Anchored, code: str) -> bool:
    """Whether code that uses one of a note's symbols is what the note is about."""
    note = match.note
    if not _is_about_checkout(view, checkout, note):
        return False
    symbols = _symbols(view, note)
    used = [row for row in symbols if _uses(row.text, code)]
    is_chosen = note.active and not note.is_unreviewed
    is_subject = is_chosen or len(symbols) <= _MAX_SUBJECTS or match.row.key in note.title
    stands_alone = is_subject and is_distinctive(match.row.text, "symbol")
    return note.pinned or (
        (stands_alone or len({row.key for row in used}) > 1) and _are_telling(checkout, note, used)
    )


def _symbols(view: View, note: Note) -> list[Row]:
    rows = anchor_table.of_note(view.catalog, note.id)
    return [row for row in rows if row.kind == "symbol"]


def _are_telling(checkout: Checkout, note: Note, used: list[Row]) -> bool:
    """A rule holds wherever its symbols are used. Another note's must be rare, taken together."""
    is_in_title = any(row.text in note.title for row in used)
    return note.binding or is_in_title or not checkout.are_common({row.key for row in used})


def _has_title_words(note: Note, code: str) -> bool:
    return says(words(note.title), words(code[:20_000]), 0.4)


def naming_ids(view: View, checkout: Checkout, path: str) -> set[str]:
    """The ids of all notes that name a file, whatever their status and however many they are."""
    rows = [row for row in _rows_ending(view, path) if checkout.means_file(row.text, path)]
    return {note.id for row in rows if (note := view.numbered(row.number))}


def _rows_ending(view: View, path: str) -> list[Row]:
    """The path anchors that `path` ends with."""
    rows = anchor_table.with_keys(view.catalog, "path", [anchor_table.key_of("path", path)])
    return [row for row in rows if f"/{path}".endswith(f"/{row.text}")]


def by_code(
    view: View, checkout: Checkout, added: str, removed: str, *, known: Collection[str]
) -> list[Anchored]:
    """The notes that name a symbol of which an edit adds a use, except the `known` ids."""
    added, removed = added[:_MAX_CODE_LENGTH], removed[:_MAX_CODE_LENGTH]
    new_words = Counter(re.findall(r"\w+", added)) - Counter(re.findall(r"\w+", removed))
    rows = anchor_table.with_keys(view.catalog, "symbol", new_words) if new_words else []
    gains = {text: _uses(text, added) - _uses(text, removed) for text in {row.text for row in rows}}
    matches = telling_matches(view, [row for row in rows if gains[row.text] > 0])
    matches.sort(key=lambda match: match.quoted_by)
    by_note = {match.note.id: match for match in reversed(matches) if match.note.id not in known}
    candidates = sorted(by_note.values(), key=_own_rules_first)[:_MAX_SYMBOL_CANDIDATES]
    return [match for match in candidates if _says_enough(view, checkout, match, added)]


def by_changed_lines(view: View, checkout: Checkout, lines: Iterable[str]) -> list[Anchored]:
    """The notes that name a symbol that one of the lines has, however many they are."""
    lines_by_word: dict[str, list[str]] = defaultdict(list)
    for line in lines:
        for word in set(re.findall(r"\w+", line)):
            lines_by_word[word].append(line)
    rows = anchor_table.with_keys(view.catalog, "symbol", lines_by_word)
    used = [row for row in rows if any(_uses(row.text, line) for line in lines_by_word[row.key])]
    matches = sorted(telling_matches(view, used), key=_own_rules_first)
    by_note = {match.note.id: match for match in reversed(matches)}
    best = sorted(by_note.values(), key=_own_rules_first)
    code = "\n".join(dict.fromkeys(line for row in used for line in lines_by_word[row.key]))
    return [match for match in best if _says_enough(view, checkout, match, code)]


def by_output(view: View, text: str, *, failed: bool = False) -> list[Anchored]:
    """The notes that quote an error that a command printed."""
    return telling_matches(view, anchor_table.printed_errors(view.catalog, text, failed=failed))


def sharing_anchors(view: View, note: Note) -> Iterator[Note]:
    """The other active notes that quote something that this note quotes."""
    for own in anchor_table.of_note(view.catalog, note.id):
        yield from (other for other in notes_quoting(view, own) if other.id != note.id)


def notes_quoting(view: View, anchor: Row) -> list[Note]:
    """The active notes that quote the same thing as `anchor`, unless it says little."""
    if anchor.is_listed or anchor.kind == "message":
        return []
    rows = anchor_table.with_keys(view.catalog, anchor.kind, [anchor.key])
    same = [row for row in rows if _is_same_anchor(anchor, row)]
    return [match.note for match in telling_matches(view, same)]


def _is_same_anchor(first: Row, second: Row) -> bool:
    """Whether two anchors with one key mean one thing, as `a/b.py` and `b.py` do."""
    shorter, longer = sorted((first.text, second.text), key=len)
    return first.kind == "error" or longer.endswith(shorter)


def telling_matches(
    view: View, rows: Iterable[Row], *, with_listed: bool = False
) -> list[Anchored]:
    """The active notes of these rows, except where the anchor says little."""
    rows_by_anchor: dict[str, dict[int, Row]] = defaultdict(dict)
    for row in rows:
        if with_listed or not row.is_listed:
            anchor = row.text if row.kind in NAMES else row.key
            rows_by_anchor[anchor].setdefault(row.number, row)
    return [
        match for same in rows_by_anchor.values() for match in _unless_common(view, same.values())
    ]


def _unless_common(view: View, rows: Iterable[Row]) -> list[Anchored]:
    """The active notes that have one anchor, or none if they are too many."""
    quoting = []
    for row in rows:
        note = view.numbered(row.number)
        # A handoff is one conversation's, and the files that it names are no concern of others.
        if note and note.arrives and note.type != "handoff":
            quoting.append((note, row))
        is_file_name = row.kind == "path" and "/" not in row.text
        if len(quoting) > (_MAX_NOTES_FOR_FILE_NAME if is_file_name else _MAX_NOTES):
            return []
    return [Anchored(note, row, len(quoting)) for note, row in quoting]


def _uses(symbol: str, code: str) -> int:
    """How often `code` has the symbol. A method `Cart.total` is also used as `cart.total`."""
    *owners, name = name_parts(symbol)
    owner = rf"(?i:{re.escape(owners[-1])})(?:\(\))?(?:\.|::|->)" if owners else ""
    return len(re.findall(rf"\b{owner}{re.escape(name)}\b", code))


def _own_rules_first(match: Anchored) -> tuple[bool, int, str]:
    return match.note.type not in RULE_TYPES, match.quoted_by, match.note.id


def _is_about_checkout(view: View, checkout: Checkout, note: Note) -> bool:
    """Whether a note is about this team's code, and is not a general lesson on some library."""
    if note.type in RULE_TYPES or note.applies_to:
        return True
    rows = anchor_table.of_note(view.catalog, note.id)
    paths = [row.text for row in rows if row.kind == "path" and "/" in row.text]
    if any(map(checkout.has_file, paths)):
        return True
    symbols = [row.text for row in rows if row.kind == "symbol" and not row.is_listed]
    return checkout.defines_any(symbols)
