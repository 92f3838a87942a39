"""StaleReason the imported notes whose original has changed or gone since their last review."""

import contextlib
import os
import time
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from memory.findings.stale_code import last_changed_at, reviewed_at
from memory.harnesses.instruction_files import is_instruction_file
from memory.index.stale_findings import StaleReason
from memory.index.view import View
from memory.notes import ids
from memory.notes.import_marks import import_marks, original_file, without_section
from memory.notes.model import Note
from memory.notes.schema import MARK_OPENING
from memory.notes.standing import confirm_command, last_review, review_stamp
from memory.support.project import project_folder
from memory.support.text import id_word
from memory.workspace import Workspace


class _Import(NamedTuple):
    """A note's last import."""

    note_id: str
    file: str
    version: str
    at: float


def find(
    workspace: Workspace, view: View, cache: dict[str, Any], *, only: Collection[Path] | None = None
) -> Iterator[tuple[Note, StaleReason]]:
    """`cache` keeps each file's versions, so that it is read again only when it has changed."""
    known = cache.get("originals", {})
    versions_by_file = cache["originals"] = {}
    now = time.time()
    # Elsewhere, one path can be a different file on each person's machine.
    shared = (project_folder(workspace.store.root), workspace.settings.repository())
    for note_id, file, version, imported_at in _imports(view):
        if only is not None and Path(file) not in only:
            continue
        changed_at = _changed_at(file)
        if changed_at and changed_at < imported_at <= now:
            continue
        if file not in versions_by_file:
            is_known = file in known and known[file][0] == changed_at
            versions = known[file][1] if is_known else _versions(workspace, Path(file))
            versions_by_file[file] = [changed_at, versions]
        versions = versions_by_file[file][1]
        note = None if version in versions else view.get(note_id)
        if note and note.active:
            path = Path(file)
            is_shared = any(path.is_relative_to(folder) for folder in shared)
            is_same_file = is_shared or import_marks(note)[-1].event.by == workspace.actor
            if is_same_file and _is_outdated(workspace, note, path, versions):
                yield note, _finding(note, path, versions)


def _imports(view: View) -> list[_Import]:
    def read() -> list[_Import]:
        root = view.catalog.store.root
        imports = []
        for record in view.as_notes(view.catalog.select("instr(record, ?)", [MARK_OPENING])):
            marks = import_marks(record)
            # An origin with a star stands for a folder that has another name on each machine.
            if marks and "/projects/*-" not in marks[-1].origin:
                origin, version, _, event = marks[-1]
                at = datetime.fromisoformat(event.at).timestamp()
                imports.append(_Import(record.id, str(original_file(root, origin)), version, at))
        return imports

    state = f"{view.catalog.generation} {view.catalog.store.root}"
    return [_Import(*row) for row in view.catalog.index.cached_json("imports", state, read)]


def _changed_at(file: str) -> float:
    """When a file, or anything in a skill's folder, last changed. It is 0 if the file is gone."""
    with contextlib.suppress(OSError):
        paths = [file]
        if os.path.basename(file) == ids.SKILL_FILE:
            for folder, _, names in os.walk(os.path.dirname(file)):
                paths += [folder, *(os.path.join(folder, name) for name in names)]
        return max(os.lstat(path).st_ctime for path in paths)
    return 0


def _versions(workspace: Workspace, file: Path) -> dict[str, str]:
    """The section that has each version. That of a whole file is ""."""
    from memory.importing.versions import present_versions

    found = present_versions(workspace.store, file) if file.is_file() else []
    return {version: section for section, version in found}


def _is_outdated(workspace: Workspace, note: Note, file: Path, versions: Collection[str]) -> bool:
    marks = import_marks(note)
    # With an earlier version, this checkout may only be behind the one that imported the note.
    is_earlier_version = any(mark.version in versions for mark in marks)
    if last_review(note) == marks[-1].event and not is_earlier_version:
        return True
    return last_changed_at(file) > reviewed_at(workspace.store, note)


def _finding(note: Note, file: Path, versions: Mapping[str, str]) -> StaleReason:
    origin = import_marks(note)[-1].origin
    name = without_section(origin)
    stamp, confirm = review_stamp(note), confirm_command(note)
    if not file.exists():
        detail = f"its original {name} is gone; if that has moved, `memory import` its new path"
        return StaleReason(message=detail, command=confirm, review_stamp=stamp, file=str(file))
    # A file that another includes is read as rules only together with that one.
    is_included = origin != name and note.type == "convention" and not is_instruction_file(file)
    command = "memory import" if is_included else f"memory import {id_word(name)}"
    if origin != name and origin.rpartition("#")[2] not in versions.values():
        detail = f"its original {origin} is gone; if its heading was renamed, `{command}` follows"
        return StaleReason(message=detail, command=confirm, review_stamp=stamp)
    if any(mark.version in versions for mark in import_marks(note)):
        command += " --overwrite"  # An import takes no earlier version unless it is told to.
    detail = f"its original {origin} has changed; `{command}` imports it again"
    return StaleReason(message=detail, command=command, review_stamp=stamp)
