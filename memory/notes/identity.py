"""Telling whether two files are versions of one note.

Git guesses at a rename from how alike two files are, and any two short notes are alike. Here a
deleted file and an added one are one note only on proof. Throughout, `prefix` is the path of the
knowledge folder.
"""

from collections.abc import Hashable, Mapping
from functools import cached_property

from memory.notes import ids
from memory.notes.model import Record
from memory.notes.parse import parse_note

_TELLING_BODY_LENGTH = 60
"""A shorter body, such as "See the runbook.", may well stand in several notes."""
_BYTE_PROOFS = 2
_PROOFS = 6


def moves(prefix: str, gone: Mapping[str, bytes], added: Mapping[str, bytes]) -> dict[str, str]:
    """The new path of each file that is proved to have moved. A skill's files move together.

    The proofs are tried from the strongest down, and one that fits several files proves nothing.
    """
    old, new = _versions(prefix, gone), _versions(prefix, added)
    moved = {}
    for rank in range(_PROOFS):
        if not old or not new:
            break
        new_by_proof = _sole_holders(new, rank)
        for proof, path in _sole_holders(old, rank).items():
            if target := new_by_proof.get(proof):
                moved[path] = target
                del old[path], new[target]
    for path in gone:
        folder = skill_folder(prefix, path)
        if folder and (skill_file := moved.get(f"{folder}/{ids.SKILL_FILE}")):
            target = skill_folder(prefix, skill_file) + path.removeprefix(folder)
            if target in added:
                moved[path] = target
    return moved


def same_note(first: Record, second: Record) -> bool:
    """Whether two notes under different paths are proved to be versions of one."""
    pairs = zip(_proofs(first), _proofs(second), strict=True)
    return any(proof is not None and proof == other for proof, other in pairs)


def is_replaced(old: Record, new: Record) -> bool:
    """Whether another note has taken the place of `old`, under the same path."""
    old_creations, new_creations = _creations(old), _creations(new)
    return bool(old_creations and new_creations) and old_creations.isdisjoint(new_creations)


def skill_folder(prefix: str, path: str) -> str:
    """The folder of the skill that holds a file. It is empty for any other file."""
    skills = f"{prefix}/skills/"
    name, slash, _ = path.removeprefix(skills).partition("/")
    return skills + name if slash and path.startswith(skills) else ""


def parse_file(path: str, data: bytes) -> Record:
    """Read one file alone, wherever it lies. Of a skill's two files, the other counts as empty."""
    folder, _, name = path.rpartition("/")
    skill_path = f"{folder}/{ids.SKILL_FILE}"
    if name not in (ids.SKILL_FILE, ids.SKILL_KEYS_FILE) or not ids.keys_path(skill_path):
        return parse_note(name.rpartition(".")[0], path, data)
    contents = (data, b"") if name == ids.SKILL_FILE else (b"", data)
    return parse_note(f"skills/{ids.name_of(folder)}", skill_path, *contents)


class _Version:
    """One version of a note, a skill or another file. It is parsed only if its bytes don't tell."""

    def __init__(self, prefix: str, path: str, files: Mapping[str, bytes]) -> None:
        self.path = path
        self.id = ids.id_under(prefix, path)
        keys_path = ids.keys_path(path) if skill_folder(prefix, path) else None
        self.contents = (files[path], files.get(keys_path or "", b""))
        self.kind = "skill" if keys_path else "note"
        if self.id is None:
            self.kind = "file"

    def proof(self, rank: int) -> Hashable | None:
        if rank >= _BYTE_PROOFS:
            return self._parsed_proofs[rank - _BYTE_PROOFS] if self.id else None
        if not self.contents[0].strip():
            return None
        # The name settles which is which, if several files with the same bytes moved.
        return (self.contents, ids.name_of(self.path)) if rank == 0 else self.contents

    @cached_property
    def _parsed_proofs(self) -> list[Hashable | None]:
        return _proofs(parse_note(self.id or "", self.path, *self.contents))


def _versions(prefix: str, files: Mapping[str, bytes]) -> dict[str, _Version]:
    """The files that can move by themselves. A skill's SKILL.md stands for its whole folder."""
    return {
        path: _Version(prefix, path, files)
        for path in files
        if ids.id_under(prefix, path) or not skill_folder(prefix, path)
    }


def _sole_holders(versions: dict[str, _Version], rank: int) -> dict[Hashable, str]:
    """For each proof of this rank that exactly one version has, that version's path."""
    holders: dict[Hashable, list[str]] = {}
    for path, version in versions.items():
        if (proof := version.proof(rank)) is not None:
            holders.setdefault((version.kind, proof), []).append(path)
    return {proof: paths[0] for proof, paths in holders.items() if len(paths) == 1}


def _proofs(record: Record) -> list[Hashable | None]:
    """Values that only another version of this note would share, the strongest first.

    The `created` event is never enough, because one actor can add many notes in one second. A
    note that was written by hand has none, and needs more of the rest.
    """
    created = min(_creations(record), default=None)
    name = ids.name_of(record.id)
    # A note without a title goes by its name, which must not count twice.
    title = record.description if record.title == name else record.title
    body = record.body.strip()
    by_text = (created, title, body) if title else None
    by_body = (created, body) if len(body) >= _TELLING_BODY_LENGTH else None
    if created:
        return [(created, name), by_text, (created, title) if title else None, by_body]
    return [(name, title) if title else None, by_text, None, by_body]


def _creations(record: Record) -> set[tuple[str, str]]:
    """When and by whom the note was created. If two clones each wrote it, there are two."""
    return {(event.at, event.by or "") for event in record.history if event.action == "created"}
