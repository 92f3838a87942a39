"""The notes as they stand on one date."""

import re
from collections.abc import Iterable
from datetime import date
from functools import cached_property

from memory.errors import HalflifeError
from memory.index.catalog import FILE_NAME, SLUG, TITLE, Catalog, names_of
from memory.notes import ids, standing
from memory.notes.model import Note, Record
from memory.notes.schema import PERISHABLE_TYPES
from memory.text import fold, suggestion, well_formed

_MAX_LISTED_MATCHES = 20


def _type_condition(types: tuple[str, ...]) -> str:
    """An SQL condition with a placeholder for each type. With no types, every row passes."""
    return f"type in ({', '.join('?' * len(types))})" if types else "1"


def _creation_time(record: Record) -> tuple[date, str]:
    """A sort key for a note's age: its `created` date, then the time of its `created` event."""
    times = (event.at for event in record.history if event.action == "created")
    return record.created or date.min, next(times, "")


class View:
    """Answers queries about notes from a refreshed catalog. Make a new view after any write.

    With `as_of`, notes stand as they did on that date. Broken files never become a `Note`.
    """

    def __init__(self, catalog: Catalog, today: date, as_of: date | None = None) -> None:
        self.catalog = catalog
        self.settings = catalog.store.settings
        self.today = today
        self.as_of = as_of
        self._active: dict[tuple[str, ...], list[Note]] = {}

    def as_note(self, record: Record) -> Note:
        day = self.as_of or self.today
        rewind = self.as_of is not None
        return standing.note_on_date(
            record, self.successors(record), day, self.settings, rewind=rewind
        )

    def as_notes(self, records: Iterable[Record]) -> list[Note]:
        return [self.as_note(record) for record in records if not record.broken]

    def notes(self, *types: str) -> list[Note]:
        """Every note of these types (or of any type), whatever its status, sorted by id."""
        return self.as_notes(self.catalog.select(_type_condition(types), types))

    def active(self, *types: str) -> list[Note]:
        """The active notes of these types. Notes that their own status rules out are not read."""
        if self.as_of:
            return [note for note in self.notes(*types) if note.active]
        if types not in self._active:
            may_be_active = (
                "(status in ('active', 'accepted') or (type, status) = ('fact', 'superseded'))"
            )
            records = self.catalog.select(f"{_type_condition(types)} and {may_be_active}", types)
            self._active[types] = [note for note in self.as_notes(records) if note.active]
        return list(self._active[types])

    def get(self, note_id: str) -> Note | None:
        """The note with exactly this id."""
        return self._first_note("id = ?", note_id)

    def numbered(self, number: int) -> Note | None:
        """The note with this `number` in the catalog."""
        return self._first_note("number = ?", number)

    def _first_note(self, where: str, value: str | int) -> Note | None:
        notes = self.as_notes(self.catalog.select(where, (value,)))
        return notes[0] if notes else None

    def with_conditions(self) -> list[Note]:
        """The active notes that have `triggers` or `applies_to`."""
        records = self.catalog.select("number in (select number from refs where kind = 'trigger')")
        return [note for note in self.as_notes(records) if note.active]

    def notes_about(self, entity: str) -> list[Note]:
        """The notes on an entity, named in any letter case or by an alias of one of its facts."""
        where = (
            "entity in (select entity from refs join notes using (number)"
            " where kind = 'entity' and name = ?)"
        )
        return self.as_notes(self.catalog.select(where, (fold(entity),)))

    def entity_names(self) -> list[str]:
        """Every entity and every alias of one, folded."""
        return self.catalog.column("select distinct name from refs where kind = 'entity'")

    def due_for_archive(self, *types: str) -> list[Note]:
        """The notes of these types that are due to be archived today. No others are read."""
        where = (
            "number in (select number from notes where type = ? and status = 'active' and"
            " (expires < ?2 or julianday(?2) - julianday(clock) >= 2 * coalesce(half_life, ?3)))"
        )
        records = []
        for note_type in types:
            if note_type in PERISHABLE_TYPES:
                half_life = standing.type_half_life(note_type, self.settings)
                records += self.catalog.select(where, (note_type, str(self.today), half_life))
        return [note for note in self.as_notes(records) if note.archive_on and note.overdue]

    def with_errors(self) -> list[Record]:
        """The notes that are broken or have an error."""
        return self.catalog.select("troubled")

    def broken(self) -> list[Record]:
        """Placeholder records for the files that cannot be read."""
        return self.catalog.select("troubled and status = 'broken'")

    def all_ids(self) -> list[str]:
        """The id of every file, broken ones included."""
        return self.catalog.column("select id from notes")

    def with_written_status(self, note_type: str, *statuses: str) -> list[Note]:
        """The notes of a type whose own file gives them one of these statuses."""
        where = f"type = ? and status in ({', '.join('?' * len(statuses))})"
        return self.as_notes(self.catalog.select(where, (note_type, *statuses)))

    def with_supersession(self) -> list[Record]:
        """The notes that have `supersedes` or `superseded_by`."""
        return self.catalog.select(
            "number in (select number from refs where kind in ('supersedes', 'superseded_by'))"
        )

    def contested_facts(self) -> list[Note]:
        """The active facts that share an entity and attribute with another note marked active."""
        where = (
            "type = 'fact' and (entity, attribute) in (select entity, attribute from notes"
            " where entity is not null and status = 'active' group by 1, 2 having count(*) > 1)"
        )
        return [note for note in self.as_notes(self.catalog.select(where)) if note.active]

    def referrers(self, record: Record) -> list[Note]:
        """The notes with a link or a supersession that might mean `record`."""
        kinds = ("supersedes", "superseded_by", "link")
        by_id = {
            other.id: other for kind in kinds for other in self.catalog.referring(kind, record)
        }
        return self.as_notes(by_id[note_id] for note_id in sorted(by_id))

    def candidates(self, written: str) -> list[Record]:
        """The notes that a reference may mean, by the closest kind of match that finds any."""
        name = ids.reference(written).removeprefix(fold(self.catalog.store.prefix) + "/")
        file_name = name.rpartition("/")[2]
        by_file = self.catalog.named(file_name, FILE_NAME)
        return (
            [record for record in by_file if record.id == written]
            or [record for record in by_file if fold(record.id) == name]
            or [record for record in by_file if fold(record.id).endswith(f"/{name}")]
            # The reference may leave out the suffix that follows the last dash of an id.
            or [
                record
                for record in self.catalog.named(file_name, SLUG)
                if f"/{fold(record.id)}".rpartition("-")[0].endswith(f"/{name}")
            ]
            or self.catalog.named(ids.reference(written), TITLE)
            # A long title's slug is cut short in its file name, and may be typed out in full.
            or [
                record
                for record in self.catalog.named(ids.slug(name), SLUG)
                if ids.dashed(record.title) == name
            ]
        )

    def resolve(self, written: str) -> Record | None:
        """The note that a stored reference means, or `None` if that is not clear.

        If several notes fit, the oldest wins, so that a new note cannot change what an old
        reference means.
        """
        records = sorted(self.referents(written), key=_creation_time)
        if not records:
            return None
        is_tied = len(records) > 1 and _creation_time(records[0]) == _creation_time(records[1])
        return None if is_tied else records[0]

    def referents(self, written: str) -> list[Record]:
        """The notes that a stored reference may mean. If its path is gone, its file name counts."""
        name = ids.reference(written)
        file_name = name.rpartition("/")[2]
        records = self.candidates(written) or self.catalog.named(file_name, FILE_NAME)
        if records and fold(records[0].id).rpartition("/")[2] != file_name:
            # The match was not by file name, so notes with this title fit as well.
            by_title = self.catalog.named(name, TITLE)
            records += [record for record in by_title if record not in records]
        return records

    def find(self, written: str) -> Note:
        """The note that a user means by an id, a tail of one, a slug, a title or an alias."""
        written = well_formed(written)
        records = self.candidates(written) or self._with_id_ending(written)
        if not records:
            hint = self._did_you_mean(written)
            raise HalflifeError(
                "not_found",
                f"No note is called `{written}`.{hint} Find it with `memory search --all`.",
            )
        if len(records) > 1:
            shown = records[:_MAX_LISTED_MATCHES]
            listing = "".join(f"\n  {record.id}  {record.title}" for record in shown)
            message = f"`{written}` fits {len(records)} notes. Use one of these ids:{listing}"
            raise HalflifeError("ambiguous", message)
        record = records[0]
        if record.broken:
            message = f"{record.path} cannot be read. `memory lint` gives the line and the fix."
            raise HalflifeError("invalid_note", message)
        return self.as_note(record)

    def _with_id_ending(self, written: str) -> list[Record]:
        """The notes whose id ends in `-written`, with or without a four-character suffix."""
        # In a glob pattern, brackets make `*`, `?` and `[` stand for themselves.
        escaped = re.sub(r"[*?[]", r"[\g<0>]", ids.reference(written)[:300])
        where = "id glob '*' || ?1 or id glob '*' || ?1 || '-????'"
        return self.catalog.select(where, [f"-{escaped}"])

    def _did_you_mean(self, written: str) -> str:
        """A sentence that suggests an id containing `written` or one spelled like it, if any."""
        containing = self.catalog.column(
            "select id from notes where instr(id, ?) limit 1", [fold(written)]
        )
        if containing and written.strip():
            return f" Did you mean `{containing[0]}`?"
        return suggestion(written, self.catalog.column("select id from notes limit 5000"))

    @cached_property
    def _superseded_names(self) -> set[str]:
        """Every name that some note lists under `supersedes`."""
        return set(self.catalog.column("select name from refs where kind = 'supersedes'"))

    def successors(self, record: Record) -> list[Record]:
        """The notes that claim to replace `record`, whether they are active or not."""
        records = [self.resolve(written) for written in record.superseded_by]
        superseded = self._superseded_names
        if superseded and any(name in superseded for name, _ in names_of(record)):
            claimants = self.catalog.referring("supersedes", record)
            records += [other for other in claimants if self._refers_to(other.supersedes, record)]
        by_id = {other.id: other for other in records if other and other.id != record.id}
        return list(by_id.values())

    def _refers_to(self, references: Iterable[str], record: Record) -> bool:
        targets = map(self.resolve, references)
        return any(target and target.id == record.id for target in targets)

    def lineage(self, record: Record) -> set[str]:
        """The ids of `record`, of its successors, of their successors, and so on."""
        seen = {record.id}
        pending = [record]
        while pending:
            unseen = [other for other in self.successors(pending.pop()) if other.id not in seen]
            seen.update(other.id for other in unseen)
            pending += unseen
        return seen

    def latest(self, note: Note) -> list[Note]:
        """The notes in which the supersession of `note` ends, or `note` if it is not superseded."""
        ends = []
        seen = {note.id}
        pending = [note]
        while pending:
            current = pending.pop()
            references = current.superseded_by if current.status == "superseded" else ()
            successors = self.as_notes(filter(None, map(self.resolve, references)))
            if not successors:
                ends.append(current)
            pending += [successor for successor in successors if successor.id not in seen]
            seen.update(successor.id for successor in successors)
        return ends or [note]
