"""The notes of earlier imports that no original stands behind any more."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from memory.importing.origins import Origins
from memory.importing.provenance import Matcher, fingerprint
from memory.importing.skill_files import stored_skill_files
from memory.importing.steps import NAMED, ImportStep
from memory.notes.import_marks import ImportMark, imported_status, is_section
from memory.notes.model import Note
from memory.support.text import id_word
from memory.workspace import Workspace


class Leftover(NamedTuple):
    """A note that should never have been made is archived, unless someone has worked on it."""

    note: Note
    origin: str
    reason: str
    is_archived: bool = False


def find_leftovers(
    workspace: Workspace,
    paths: Collection[Path],
    ignored: Collection[Path],
    steps: list[ImportStep],
    origins: Origins,
    matcher: Matcher,
) -> Iterator[Leftover]:
    """`paths` are those that were imported, and `ignored` what git ignores under them."""
    files_read = {step.draft.file for step in steps if step.result != "skipped"}
    files_in_sections = {step.draft.file for step in steps if step.draft.section} & files_read
    for note, mark in matcher.unmatched.items():
        file = origins.locate(mark.origin)
        if note.status == "archived":
            continue
        places = (file, *file.parents)
        if file in files_in_sections and not is_section(mark.origin):
            mistake = "each section of its original is now a note"
        elif file not in files_read and any(place in ignored for place in places):
            mistake = "git ignores its original"
        # If the file was read and yet nothing matched the note, then its section is gone.
        elif file in files_read or _is_gone(file, paths):
            mistake = None
        else:
            continue
        if not matcher.is_same_file_here(note, file):
            continue
        advice = f"`memory forget {id_word(note.id)}` archives it"
        if mistake is None:
            if note.active:
                yield Leftover(note, mark.origin, f"its original is gone; {advice}")
        elif any(event.action == "restored" or event.cause == NAMED for event in note.history):
            continue
        elif _is_as_imported(workspace, note, mark):
            yield Leftover(note, mark.origin, mistake, is_archived=True)
        elif note.active or note.status == "proposed":
            yield Leftover(note, mark.origin, f"{mistake}, but the note was edited; {advice}")


def _is_gone(file: Path, paths: Collection[Path]) -> bool:
    return any(place in paths for place in (file, *file.parents)) and not os.path.lexists(file)


def _is_as_imported(workspace: Workspace, note: Note, mark: ImportMark) -> bool:
    folder = workspace.store.file(note.path).parent
    files = stored_skill_files(folder) if note.type == "skill" else {}
    is_unedited = fingerprint(vars(note), note.body, files) == mark.fingerprint
    return is_unedited and imported_status(note) == note.written_status
