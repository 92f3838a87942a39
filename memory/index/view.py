"""The notes as they stand on one date."""

import re
from collections.abc import Iterable
from datetime import date
from functools import cached_property

from memory.errors import HalflifeError
from memory.index.catalog import FILE_NAME, SLUG, TITLE, Catalog, names_of
from memory.notes import ids, standing
from memory.notes.model import Note, Record
from memory.notes.schema import PERISHABLE
from memory.text import fold, suggestion, well_formed


def _of_types(types: tuple[str, ...]) -> str:
    return f"type in ({', '.join('?' * len(types))})" if types else "1"


def _birth(record: Record) -> tuple[date, str]:
    first = (event.at for event in record.history if event.action == "created")
    return record.created or date.min, next(first, "")


class View:
    """Answers from a refreshed catalog. Make a new one after any write.

    With `as_of`, notes stand as they did on that date. Broken files are in no answer.
    """

    def __init__(self, catalog: Catalog, today: date, as_of: date | None = None) -> None:
        self.catalog = catalog
        self.settings = catalog.store.settings
        self.today = today
        self.as_of = as_of
        self._active: dict[tuple[str, ...], list[Note]] = {}

    def as_note(self, record: Record) -> Note:
        day, rewind = self.as_of or self.today, self.as_of is not None
        return standing.note_on_date(
            record, self.successors(record), day, self.settings, rewind=rewind
        )

    def as_notes(self, records: Iterable[Record]) -> list[Note]:
        return [self.as_note(record) for record in records if not record.broken]

    def notes(self, *types: str) -> list[Note]:
        """Every note of these types, or of all, whatever its status, by id."""
        return self.as_notes(self.catalog.select(_of_types(types), types))

    def active(self, *types: str) -> list[Note]:
        """The notes in force. Those that their own files rule out are not even read."""
        if self.as_of:
            return [note for note in self.notes(*types) if note.active]
        if types not in self._active:
            possible = (
                "(status in ('active', 'accepted') or (type, status) = ('fact', 'superseded'))"
            )
            records = self.catalog.select(f"{_of_types(types)} and {possible}", types)
            self._active[types] = [note for note in self.as_notes(records) if note.active]
        return list(self._active[types])

    def get(self, note_id: str) -> Note | None:
        """The note with exactly this id."""
        return next(iter(self.as_notes(self.catalog.select("id = ?", (note_id,)))), None)

    def numbered(self, number: int) -> Note | None:
        """The note with this `number` in the catalog."""
        return next(iter(self.as_notes(self.catalog.select("number = ?", (number,)))), None)

    def with_conditions(self) -> list[Note]:
        """The active notes that have `triggers` or `applies_to`."""
        records = self.catalog.select("number in (select number from refs where kind = 'trigger')")
        return [note for note in self.as_notes(records) if note.active]

    def about(self, entity: str) -> list[Note]:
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
        """The notes of these types that have run out today. The others are not read."""
        where = (
            "number in (select number from notes where type = ? and status = 'active' and"
            " (expires < ?2 or julianday(?2) - julianday(clock) >= 2 * coalesce(half_life, ?3)))"
        )
        records = [
            record
            for kind in types
            if kind in PERISHABLE
            for record in self.catalog.select(
                where, (kind, str(self.today), standing.type_half_life(kind, self.settings))
            )
        ]
        return [it for it in self.as_notes(records) if it.archive_on and it.overdue]

    def with_errors(self) -> list[Record]:
        """The notes that are broken or have an error."""
        return self.catalog.select("troubled")

    def broken(self) -> list[Record]:
        """Stand-ins for the files that cannot be read."""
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
        """The active facts whose attribute has a second value that its file calls active."""
        where = (
            "type = 'fact' and (entity, attribute) in (select entity, attribute from notes"
            " where entity is not null and status = 'active' group by 1, 2 having count(*) > 1)"
        )
        return [note for note in self.as_notes(self.catalog.select(where)) if note.active]

    def referrers(self, record: Record) -> list[Note]:
        """The notes with a link or a supersession that might mean `record`."""
        kinds = ("supersedes", "superseded_by", "link")
        found = {
            other.id: other for kind in kinds for other in self.catalog.referring(kind, record)
        }
        return self.as_notes(found[note_id] for note_id in sorted(found))

    def candidates(self, written: str) -> list[Record]:
        """The notes that a reference may mean, by the closest kind of match that finds any."""
        name = ids.reference(written).removeprefix(fold(self.catalog.store.prefix) + "/")
        by_file = self.catalog.named(name.rpartition("/")[2], FILE_NAME)
        return (
            [it for it in by_file if it.id == written]
            or [it for it in by_file if fold(it.id) == name]
            or [it for it in by_file if fold(it.id).endswith(f"/{name}")]
            or [
                it
                for it in self.catalog.named(name.rpartition("/")[2], SLUG)
                if f"/{fold(it.id)}".rpartition("-")[0].endswith(f"/{name}")
            ]
            or self.catalog.named(ids.reference(written), TITLE)
            # A long title's slug is cut short in its file name, and may be typed out in full.
            or [
                it
                for it in self.catalog.named(ids.slug(name), SLUG)
                if ids.dashed(it.title) == name
            ]
        )

    def resolve(self, written: str) -> Record | None:
        """The note that a stored reference means.

        Of several it is the oldest, so that a new note cannot change what an old entry says.
        """
        found = sorted(self.referents(written), key=_birth)
        is_clear = len(found) == 1 or (found and _birth(found[0]) < _birth(found[1]))
        return found[0] if is_clear else None

    def referents(self, written: str) -> list[Record]:
        """What a stored reference may mean. If its path is gone, its file name counts."""
        name = ids.reference(written)
        file_name = name.rpartition("/")[2]
        found = self.candidates(written) or self.catalog.named(file_name, FILE_NAME)
        if found and fold(found[0].id).rpartition("/")[2] != file_name:
            found += [it for it in self.catalog.named(name, TITLE) if it not in found]
        return found

    def find(self, written: str) -> Note:
        """The note that a user means by an id, a tail of one, a slug, a title or an alias."""
        written = well_formed(written)
        name = re.sub(r"[*?[]", r"[\g<0>]", ids.reference(written)[:300])
        tail = ("id glob '*' || ?1 or id glob '*' || ?1 || '-????'", [f"-{name}"])
        found = self.candidates(written) or self.catalog.select(*tail)
        if not found:
            holding = self.catalog.column(
                "select id from notes where instr(id, ?) limit 1", [fold(written)]
            )
            hint = suggestion(written, self.catalog.column("select id from notes limit 5000"))
            hint = f" Did you mean `{holding[0]}`?" if holding and written.strip() else hint
            raise HalflifeError(
                "not_found",
                f"No note is called `{written}`.{hint} Find it with `memory search --all`.",
            )
        if len(found) > 1:
            listed = "".join(f"\n  {it.id}  {it.title}" for it in found[:20])
            message = f"`{written}` fits {len(found)} notes. Use one of these ids:{listed}"
            raise HalflifeError("ambiguous", message)
        if found[0].broken:
            message = f"{found[0].path} cannot be read. `memory lint` gives the line and the fix."
            raise HalflifeError("invalid_note", message)
        return self.as_note(found[0])

    @cached_property
    def _claimed(self) -> set[str]:
        return set(self.catalog.column("select name from refs where kind = 'supersedes'"))

    def successors(self, record: Record) -> list[Record]:
        """The notes that claim to replace `record`, in force or not."""
        found = [self.resolve(written) for written in record.superseded_by]
        if self._claimed and any(name in self._claimed for name, _ in names_of(record)):
            claimants = self.catalog.referring("supersedes", record)
            found += [it for it in claimants if self._means(it.supersedes, record)]
        return list({it.id: it for it in found if it and it.id != record.id}.values())

    def _means(self, references: Iterable[str], record: Record) -> bool:
        return any((it := self.resolve(written)) and it.id == record.id for written in references)

    def lineage(self, record: Record) -> set[str]:
        """The id of `record` and of all that claim to replace it, directly or in turn."""
        seen, pending = {record.id}, [record]
        while pending:
            later = [it for it in self.successors(pending.pop()) if it.id not in seen]
            seen.update(it.id for it in later)
            pending += later
        return seen

    def latest(self, note: Note) -> list[Note]:
        """Where the chain of supersession from `note` ends: itself, unless it is superseded."""
        ends, seen, pending = [], {note.id}, [note]
        while pending:
            current = pending.pop()
            later = current.superseded_by if current.status == "superseded" else ()
            following = self.as_notes(filter(None, map(self.resolve, later)))
            ends += [] if following else [current]
            pending += [it for it in following if it.id not in seen]
            seen.update(it.id for it in following)
        return ends or [note]
