"""Copying skills to where harnesses look for them.

Each copy carries a receipt with its files' hashes. A file is replaced or removed only if it still
matches the receipt, so other people's skills and edits are safe.
"""

import contextlib
import hashlib
import json
import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from memory.errors import HalflifeError
from memory.harnesses import HARNESSES, harness_named
from memory.harnesses.instruction_files import EXPORT_RECEIPT
from memory.notes import ids
from memory.support.files import (
    path_from,
    remove_empty_folders,
    require_inside,
    saved_meanwhile,
    write_atomic,
)
from memory.support.project import project_folder
from memory.support.text import as_list
from memory.support.walk import LINK, walk
from memory.workspace import Workspace

_NOT_COPIED = (".git", "__pycache__", ".DS_Store", EXPORT_RECEIPT)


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
    # One harness's folder is often a link to another's, so they are keyed by their real paths.
    folders = {
        require_inside(project, project / relative).resolve(): relative
        for relative in _skill_folders(harnesses)
    }
    any_folder_is_linked = any(
        (project / relative).resolve() != project / relative for relative in _skill_folders(())
    )
    origin = path_from(project, workspace.store.knowledge)
    results = []
    with contextlib.nullcontext() if dry_run else workspace.store.lock():
        active, statuses = ({}, {}) if remove else _read_skills(workspace)
        for folder, relative in folders.items():
            exported = {receipt.parent.name for receipt in folder.glob(f"*/{EXPORT_RECEIPT}")}
            for name in sorted(active.keys() | exported):
                copy = _Copy(folder / name, origin)
                if name in active:
                    action, reason = copy.update(active[name], None, dry_run=dry_run)
                elif copy.is_ours:
                    status = None if remove else statuses.get(name, "deleted")
                    action, reason = copy.update({}, status, dry_run=dry_run)
                else:
                    continue
                results.append(Exported(name, f"{relative}/{name}", action, reason))
            if exported and not dry_run and not any_folder_is_linked:
                remove_empty_folders(project / relative, project)
    return results


def _skill_folders(harnesses: Sequence[str]) -> list[str]:
    """The skill folders of the harnesses named, or of all."""
    return [harness_named(name).skills_folder for name in as_list(harnesses) or HARNESSES]


def _read_skills(workspace: Workspace) -> tuple[dict[str, dict[str, _File]], dict[str, str]]:
    """The files of each active skill, and the status of every skill."""
    view = workspace.view()
    active = {}
    statuses = {}
    # What is exported is committed. An original that lies in a harness's folder is there already.
    skills = [
        skill
        for skill in view.notes("skill")
        if skill.store == workspace.store.name and not skill.placement.is_left_to_harness
    ]
    for record in (*skills, *view.broken()):
        name = record.id.removeprefix("skills/")
        if ids.keys_path(record.path) or (record.original and record.type == "skill"):
            statuses[name] = "unreadable" if record.broken else record.status
            if statuses[name] == "active":
                active[name] = _read_files(workspace, (workspace.store.root / record.path).parent)
        elif record.type == "skill" and record.status == "active":
            workspace.warn(f"{record.path} is not exported. Move it to skills/<name>/SKILL.md.")
    return active, statuses


def _read_files(workspace: Workspace, folder: Path) -> dict[str, _File]:
    """The files of one skill, by their paths in its folder."""

    def skip(path: Path) -> str | None:
        is_keys_file = path == folder / ids.SKILL_KEYS_FILE
        return "not part of the skill" if is_keys_file or path.name in _NOT_COPIED else None

    files = {}
    for path, skipped in sorted(walk(folder, skip, obey_gitignore=False)):
        if skipped == LINK:
            workspace.warn(f"{path} is a link, and is not exported. Put the real file there.")
        elif not skipped:
            # The copy keeps the file's permissions, but its owner can always read and write it.
            mode = path.stat().st_mode & 0o777 | 0o600
            files[path.relative_to(folder).as_posix()] = _File(path.read_bytes(), mode)
    return files


def _hash(data: bytes) -> str:
    """A hash that ignores line ends, because git may change them in a copy that was committed."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]


class _Copy:
    """One skill's folder at a harness, whoever made it.

    `origin` identifies this store. The copy `is_ours` if its receipt names the same origin.
    """

    def __init__(self, folder: Path, origin: str) -> None:
        self.folder = folder
        self.origin = origin
        self.receipt_hashes: dict[str, str] = {}
        self.is_ours = False
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
            if self._has_no_links(EXPORT_RECEIPT) and (folder / EXPORT_RECEIPT).is_file():
                receipt = json.loads((folder / EXPORT_RECEIPT).read_bytes())
                hashes = dict(receipt["files"])
                if receipt["from"] == origin and all(map(self._is_inside, hashes)):
                    self.receipt_hashes = hashes
                    self.is_ours = True

    def _is_inside(self, name: str) -> bool:
        return Path(os.path.normpath(self.folder / name)).is_relative_to(self.folder)

    def _has_no_links(self, name: str) -> bool:
        """Whether neither this file nor any folder on the way to it is a link."""
        return Path(os.path.realpath(self.folder / name)) == self.folder / name

    def _current_hash(self, name: str) -> str | None:
        """The file's hash, `None` if it is absent, or a placeholder if something else is there."""
        path = self.folder / name
        if not self._has_no_links(name) or (path.exists() and not path.is_file()):
            return "not a file"
        return _hash(path.read_bytes()) if path.exists() else None

    def update(
        self, files: dict[str, _File], status: str | None, *, dry_run: bool
    ) -> tuple[str, str | None]:
        """Make the copy hold exactly `files`, or remove it if there are none.

        `status` is that of a skill that is no longer active. Returns the action and its reason.
        """
        if status == "unreadable":
            return "skipped", "the skill cannot be read, so its last copy stays"
        new_hashes = {name: _hash(file.data) for name, file in files.items()}
        names = sorted(new_hashes.keys() | self.receipt_hashes.keys())
        current_hashes = {name: self._current_hash(name) for name in names}
        if not self.is_ours and (any(current_hashes.values()) or self.folder.is_file()):
            return "skipped", "a skill of this name is there that this store did not export"
        for name, current in current_hashes.items():
            if current not in (None, self.receipt_hashes.get(name), new_hashes.get(name)):
                reason = f"{name} was edited here. Move the edit to the store and delete it"
                return "skipped", reason
        stale = [
            name
            for name, current in current_hashes.items()
            if current != new_hashes.get(name) or self._executable_bit_differs(name, files)
        ]
        if files and not stale and new_hashes == self.receipt_hashes:
            return "unchanged", None
        if not dry_run:
            self._write(files, {name: current_hashes[name] for name in stale}, new_hashes)
        if not files:
            return "removed", (f"the skill is {status}" if status else None)
        action = "updated" if self.is_ours else "created"
        return action, None

    def _executable_bit_differs(self, name: str, files: dict[str, _File]) -> bool:
        if name not in files:
            return False
        current_mode = (self.folder / name).stat().st_mode
        return (current_mode & stat.S_IXUSR) != (files[name].mode & stat.S_IXUSR)

    def _write(
        self, files: dict[str, _File], stale: dict[str, str | None], hashes: dict[str, str]
    ) -> None:
        """Write or delete the stale files, which come with the hashes they had, and the receipt.

        A new copy gets its receipt first and an existing copy gets it last. Either way, running
        the export again repairs what a crash left behind.
        """
        receipt = (json.dumps({"from": self.origin, "files": hashes}, indent=2) + "\n").encode()
        if not self.is_ours:
            write_atomic(self.folder / EXPORT_RECEIPT, receipt)
        for name, seen_hash in stale.items():
            if self._current_hash(name) != seen_hash:
                raise saved_meanwhile(self.folder / name)
            if name in files:
                write_atomic(self.folder / name, files[name].data, mode=files[name].mode)
            else:
                (self.folder / name).unlink()
                remove_empty_folders((self.folder / name).parent, self.folder)
        if not files:
            (self.folder / EXPORT_RECEIPT).unlink()
            remove_empty_folders(self.folder, self.folder.parent)
        elif self.is_ours:
            write_atomic(self.folder / EXPORT_RECEIPT, receipt)
