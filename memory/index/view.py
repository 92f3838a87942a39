"""The notes as they stand on one date."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

from memory.errors import HalflifeError
from memory.index.catalog import Catalog
from memory.index.references import Chains, References
from memory.index.stale_findings import StaleNotes
from memory.notes import ids, standing
from memory.notes.model import Note, Record
from memory.notes.schema import PERISHABLE_TYPES, PERSONAL
from memory.settings import Settings
from memory.support.project import project_name
from memory.support.text import fold, suggestion, well_formed

_MAX_LISTED_MATCHES = 20
_ABOUT_ENTITY = (
    "entity in (select entity from refs join notes using (number)"
    " where kind = 'entity' and name = ?)"
)


def _type_condition(types: tuple[str, ...]) -> str:
    """An SQL condition with a placeholder for each type. With no types, every row passes."""
    return f"type in ({', '.join('?' * len(types))})" if types else "1"


def _field(name: str) -> str:
    """SQL for a field of a row's record. It is null in a damaged row, which `unpack` reports."""
    return f"iif(json_valid(record), record ->> '{name}', null)"


def _not_over_by(day: date) -> str:
    """An SQL condition that leaves out the facts whose own dates lie wholly before `day`."""
    start, end = _field("valid_from"), _field("valid_until")
    return f"(type != 'fact' or coalesce({end} > '{day}', true) or {start} > '{day}')"


class _Lookups(NamedTuple):
    """What a view remembers until the catalog changes."""

    generation: str
    references: References
    in_force: Chains[Note]


class Sight(NamedTuple):
    """Which notes a view lists. One that is asked for by name is always found."""

    projects: frozenset[str] | None = None
    """The names of the caller's project, or `None` for the notes of every project."""
    personal: bool = True

    def has(self, record: Record) -> bool:
        if record.store == PERSONAL and not self.personal:
            return False
        if self.projects is None or not record.projects:
            return True
        return not self.projects.isdisjoint(map(project_name, record.projects))


class View:
    """Answers queries about notes from a refreshed catalog. Make a new view after any write.

    With `as_of`, notes stand as they did on that date. Broken files never become a `Note`.
    """

    def __init__(
        self,
        catalog: Catalog,
        today: date,
        as_of: date | None = None,
        *,
        folder: Path | None = None,
        sight: Sight = Sight(),  # noqa: B008
    ) -> None:
        """`folder` is where the caller works. Its checkout decides which notes are stale."""
        self.catalog = catalog
        self.settings = catalog.store.settings
        self.today = today
        self.as_of = as_of
        self._folder = folder
        self._sight = sight
        self._active: dict[tuple[str, ...], list[Note]] = {}
        self._stale_notes = StaleNotes(catalog, folder)
        self._remembered: _Lookups | None = None

    def anew(self, as_of: date | None = None) -> "View":
        return View(self.catalog, self.today, as_of, folder=self._folder, sight=self._sight)

    def settings_of(self, record: Record) -> Settings:
        store = self.catalog.stores.by_name.get(record.store)
        return store.settings if store else self.settings

    @property
    def _lookups(self) -> _Lookups:
        generation = self.catalog.generation
        if self._remembered is None or self._remembered.generation != generation:
            references = References(self.catalog)
            self._remembered = _Lookups(generation, references, Chains(self._replacements))
        return self._remembered

    def as_note(self, record: Record) -> Note:
        return standing.note_on_date(
            record,
            list(filter(self._sight.has, self._lookups.references.successors(record))),
            self.as_of or self.today,
            self.settings_of(record),
            rewind=self.as_of is not None,
            stale=self._stale_notes.reasons(record),
        )

    def as_notes(self, records: Iterable[Record]) -> list[Note]:
        seen = filter(self._sight.has, records)
        return [self.as_note(record) for record in seen if not record.broken]

    def _select(self, where: str, *bindings: str | int | float) -> list[Note]:
        return self.as_notes(self.catalog.select(where, bindings))

    def notes(self, *types: str) -> list[Note]:
        """Every note of these types (or of any type), whatever its status, sorted by id."""
        return self._select(_type_condition(types), *types)

    def active(self, *types: str) -> list[Note]:
        """The active notes of these types. Notes that their own status rules out are not read."""
        if self.as_of:
            return [note for note in self.notes(*types) if note.active]
        if types not in self._active:
            may_be_active = (
                "(status in ('active', 'accepted') or ((type, status) = ('fact', 'superseded')"
                f" and {_not_over_by(self.today)}))"
            )
            notes = self._select(f"{_type_condition(types)} and {may_be_active}", *types)
            self._active[types] = [note for note in notes if note.active]
        return list(self._active[types])

    def proposals(self) -> list[Note]:
        """The proposed notes, with the facts that do not hold yet. No others are read."""
        notes = self._select("status = 'proposed' or type = 'fact'")
        return [note for note in notes if note.status == "proposed"]

    def get(self, note_id: str) -> Note | None:
        """The note with exactly this id."""
        return next(iter(self._select("id = ?", note_id)), None)

    def numbered(self, number: int) -> Note | None:
        """The note with this `number` in the catalog."""
        return next(iter(self._select("number = ?", number)), None)

    def with_conditions(self) -> list[Note]:
        """The notes that may arrive, and that have `triggers` or `applies_to`."""
        notes = self._select("number in (select number from refs where kind = 'trigger')")
        return [note for note in notes if note.arrives]

    def notes_about(self, entity: str, since: date | None = None) -> list[Note]:
        """The notes on an entity, named in any letter case or by an alias of one of its facts.

        With `since`, the values whose own files say that they had ended by then are not read.
        """
        where = f"{_ABOUT_ENTITY} and {_not_over_by(since)}" if since else _ABOUT_ENTITY
        return self._select(where, fold(entity))

    def entity_spellings(self, entity: str) -> list[str]:
        """The `entity` of each fact on an entity, as written, by attribute and then by date."""
        sql = (
            f"select coalesce({_field('entity')}, entity) from notes where type = 'fact'"
            f" and {_ABOUT_ENTITY} order by attribute, {_field('valid_from')}, id"
        )
        return self.catalog.column(sql, (fold(entity),))

    def entity_names(self) -> list[str]:
        """Every entity and every alias of one, folded."""
        return self.catalog.column("select distinct name from refs where kind = 'entity'")

    def due_for_archive(self, *types: str) -> list[Note]:
        """The notes of these types that are due to be archived today. No others are read."""
        where = (
            "number in (select number from notes where type = ? and status = 'active' and"
            " (expires < ?2 or julianday(?2) - julianday(clock) >= 2 * coalesce(half_life, ?3)))"
        )
        notes = []
        for note_type in types:
            if note_type in PERISHABLE_TYPES:
                stores = self.catalog.stores.by_name.values()
                half_life = min(standing.type_half_life(note_type, one.settings) for one in stores)
                notes += self._select(where, note_type, str(self.today), half_life)
        return [note for note in notes if note.archive_on and note.overdue]

    def with_errors(self) -> list[Record]:
        """The notes that are broken or have an error."""
        return list(filter(self._sight.has, self.catalog.select("troubled")))

    def broken(self) -> list[Record]:
        """Placeholder records for the files that cannot be read."""
        return [record for record in self.with_errors() if record.broken]

    def with_written_status(self, note_type: str, *statuses: str) -> list[Note]:
        """The notes of a type whose own file gives them one of these statuses."""
        where = f"type = ? and status in ({', '.join('?' * len(statuses))})"
        return self._select(where, note_type, *statuses)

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
        return [note for note in self._select(where) if note.active]

    def referrers(self, record: Record) -> list[Note]:
        """The notes with a link or a supersession that might mean `record`."""
        kinds = ("supersedes", "superseded_by", "link")
        by_id = {
            other.id: other for kind in kinds for other in self.catalog.referring(kind, record)
        }
        return self.as_notes(by_id[note_id] for note_id in sorted(by_id))

    def candidates(self, written: str) -> Sequence[Record]:
        """The notes that a reference may mean, by the closest kind of match that finds any."""
        return self._lookups.references.candidates(written)

    def resolve(self, written: str) -> Record | None:
        """The note that a stored reference means, or `None` if that is not clear."""
        return self._lookups.references.resolve(written)

    def referents(self, written: str) -> Sequence[Record]:
        """The notes that a stored reference may mean. If its path is gone, its file name counts."""
        return self._lookups.references.referents(written)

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

    def cycle_of(self, record: Record) -> frozenset[str]:
        """The id of `record`, and those of the notes in a cycle of supersession with it."""
        return self._lookups.references.claimed.cycle(record)

    def lineage(self, record: Record) -> set[str]:
        """The ids of `record`, of its successors, of their successors, and so on."""
        successors = self._lookups.references.successors
        seen = {record.id}
        pending = [record]
        while pending:
            unseen = [other for other in successors(pending.pop()) if other.id not in seen]
            seen.update(other.id for other in unseen)
            pending += unseen
        return seen

    def latest(self, note: Note) -> list[Note]:
        """The notes in which the supersession of `note` ends, or `note` if it is not superseded."""
        return list(self._lookups.in_force.ends(note)) or [note]

    def _replacements(self, note: Note) -> list[Note]:
        references = note.superseded_by if note.status == "superseded" else ()
        return self.as_notes(filter(None, map(self.resolve, references)))
