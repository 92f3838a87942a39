"""Copying skills to where harnesses look for them.

Each copy carries a receipt with its files' hashes. Only a file that the receipt vouches for is
ever replaced or removed, so other people's skills and edits are safe.
"""

import contextlib
import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from memory.errors import HalflifeError
from memory.files import require_inside, write_atomic
from memory.harnesses import HARNESSES, harness_named
from memory.notes import ids
from memory.project import project_folder
from memory.text import as_list
from memory.walk import LINK, walk
from memory.workspace import Workspace

RECEIPT = ".halflife-export.json"
_NOT_COPIED = (".git", "__pycache__", ".DS_Store", RECEIPT)


@dataclass(frozen=True)
class Exported:
    """`action` is `created`, `updated`, `unchanged`, `removed` or `skipped`."""

    name: str
    path: str
    action: str
    reason: str | None = None


class _File(NamedTuple):
    data: bytes
    mode: int


def export(
    workspace: Workspace,
    harnesses: Sequence[str],
    to: str | os.PathLike[str] | None,
    *,
    dry_run: bool,
    remove: bool,
) -> list[Exported]:
    project = Path(os.path.expanduser(to)).resolve() if to else project_folder(workspace.store.root)
    if not project.is_dir():
        raise HalflifeError("not_found", f"{project} is not a folder. Give --to a project's root.")
    # One of the folders is often a link to the other.
    folders = {require_inside(project, project / it).resolve(): it for it in _folders(harnesses)}
    linked = any((project / it).resolve() != project / it for it in _folders(()))
    origin = Path(os.path.relpath(workspace.store.knowledge, project)).as_posix()
    results = []
    with contextlib.nullcontext() if dry_run else workspace.store.lock():
        active, statuses = ({}, {}) if remove else _skills(workspace)
        for folder, shown in folders.items():
            copied = {it.parent.name for it in folder.glob(f"*/{RECEIPT}")}
            for name in sorted(active.keys() | copied):
                copy = _Copy(folder / name, origin)
                if name in active or copy.ours:
                    why = None if remove or name in active else statuses.get(name, "deleted")
                    outcome = copy.become(active.get(name, {}), why, dry_run=dry_run)
                    results.append(Exported(name, f"{shown}/{name}", *outcome))
            if copied and not (dry_run or linked):
                _remove_empty(project / shown, project)
    return results


def _folders(harnesses: Sequence[str]) -> list[str]:
    """The skill folders of the harnesses named, or of all."""
    return [harness_named(name).skills_folder for name in as_list(harnesses) or HARNESSES]


def _skills(workspace: Workspace) -> tuple[dict[str, dict[str, _File]], dict[str, str]]:
    """The files of each active skill, and the status of every skill."""
    view = workspace.view()
    active, statuses = {}, {}
    for record in (*view.notes("skill"), *(it for it in view.with_errors() if it.broken)):
        name = record.id.removeprefix("skills/")
        if ids.keys_path(record.path):
            statuses[name] = "unreadable" if record.broken else record.status
            if statuses[name] == "active":
                active[name] = _files(workspace, workspace.store.file(record.path).parent)
        elif record.type == "skill" and record.status == "active":
            workspace.warn(f"{record.path} is not exported. Move it to skills/<name>/SKILL.md.")
    return active, statuses


def _files(workspace: Workspace, folder: Path) -> dict[str, _File]:
    """The files of one skill, by their paths in its folder."""

    def skip(path: Path) -> str | None:
        is_ours = path == folder / ids.SKILL_KEYS_FILE
        return "not part of the skill" if is_ours or path.name in _NOT_COPIED else None

    files = {}
    for path, skipped in sorted(walk(folder, skip, obey_gitignore=False)):
        if skipped == LINK:
            workspace.warn(f"{path} is a link, and is not exported. Put the real file there.")
        elif not skipped:
            mode = path.stat().st_mode & 0o777 | 0o600
            files[path.relative_to(folder).as_posix()] = _File(path.read_bytes(), mode)
    return files


def _hash(data: bytes) -> str:
    """Git may change the line ends of a copy that was committed."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _remove_empty(folder: Path, top: Path) -> None:
    with contextlib.suppress(OSError):
        while folder != top:
            folder.rmdir()
            folder = folder.parent


class _Copy:
    """One skill's folder at a harness, whoever made it."""

    def __init__(self, folder: Path, origin: str) -> None:
        self.folder = folder
        self.origin = origin
        self.hashes: dict[str, str] = {}
        self.ours = False
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
            if self._is_plain(RECEIPT) and (folder / RECEIPT).is_file():
                receipt = json.loads((folder / RECEIPT).read_bytes())
                listed = dict(receipt["files"])
                if receipt["from"] == origin and all(map(self._is_within, listed)):
                    self.hashes, self.ours = listed, True

    def _is_within(self, name: str) -> bool:
        return Path(os.path.normpath(self.folder / name)).is_relative_to(self.folder)

    def _is_plain(self, name: str) -> bool:
        """No link lies on the way to this file."""
        return Path(os.path.realpath(self.folder / name)) == self.folder / name

    def _found(self, name: str) -> str | None:
        """The hash of what is there now, if anything is."""
        path = self.folder / name
        if not self._is_plain(name) or (path.exists() and not path.is_file()):
            return "not a file"
        return _hash(path.read_bytes()) if path.exists() else None

    def become(
        self, files: dict[str, _File], status: str | None, *, dry_run: bool
    ) -> tuple[str, str | None]:
        """Hold exactly `files`, or go if there are none. Returns the action and its reason."""
        if status == "unreadable":
            return "skipped", "the skill cannot be read, so its last copy stays"
        wanted = {name: _hash(file.data) for name, file in files.items()}
        found = {name: self._found(name) for name in sorted(wanted.keys() | self.hashes.keys())}
        if not self.ours and (any(found.values()) or self.folder.is_file()):
            return "skipped", "a skill of this name is there that this store did not export"
        for name, there in found.items():
            if there not in (None, self.hashes.get(name), wanted.get(name)):
                return (
                    "skipped",
                    f"{name} was edited here. Move the edit to the store and delete it",
                )
        stale = [it for it in found if found[it] != wanted.get(it) or self._mode_differs(it, files)]
        if files and not stale and wanted == self.hashes:
            return "unchanged", None
        if not dry_run:
            self._write(files, stale, wanted)
        if not files:
            return "removed", status and f"the skill is {status}"
        return "updated" if self.ours else "created", None

    def _mode_differs(self, name: str, files: dict[str, _File]) -> bool:
        return name in files and bool(
            ((self.folder / name).stat().st_mode ^ files[name].mode) & 0o100
        )

    def _write(self, files: dict[str, _File], stale: list[str], wanted: dict[str, str]) -> None:
        """The receipt comes before a new copy and after a change, so a rerun mends a crash."""
        receipt = (json.dumps({"from": self.origin, "files": wanted}, indent=2) + "\n").encode()
        if not self.ours:
            write_atomic(self.folder / RECEIPT, receipt)
        for name in stale:
            if name in files:
                write_atomic(self.folder / name, files[name].data, mode=files[name].mode)
            else:
                (self.folder / name).unlink()
                _remove_empty((self.folder / name).parent, self.folder)
        if not files:
            (self.folder / RECEIPT).unlink()
            _remove_empty(self.folder, self.folder.parent)
        elif self.ours:
            write_atomic(self.folder / RECEIPT, receipt)
