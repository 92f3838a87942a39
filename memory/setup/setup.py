"""Working out every change first, and writing only if all of them can be made."""

import contextlib
import difflib
import json
import os
import shlex
import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from memory.decoding import decode_saved, read_saved_text
from memory.errors import HalflifeError
from memory.files import write_atomic
from memory.harnesses import HARNESSES, Harness
from memory.language.sections import BLOCK_BEGIN
from memory.notes.store import Store
from memory.project import project_folder
from memory.setup.wiring import Wiring, installed_commands, instruction_files, read_text
from memory.skills.export import Exported, export
from memory.workspace import Workspace


@dataclass(frozen=True)
class FileChange:
    """`action` is `created`, `updated`, `unchanged`, `removed` or `skipped`."""

    path: str
    action: str
    diff: str = ""
    reason: str | None = None


@dataclass(frozen=True)
class SetUp:
    harness: str
    dry_run: bool
    changes: tuple[FileChange, ...]
    advice: tuple[str, ...]


@dataclass
class PlannedFile:
    """A file's bytes before and after. `None` is no file."""

    name: str
    old: bytes | None
    new: bytes | None


def set_up(
    workspace: Workspace,
    harness: Harness,
    *,
    project: str | os.PathLike[str] | None,
    program: str | None,
    spill: bool | None,
    dry_run: bool,
    remove: bool,
) -> SetUp:
    store = workspace.store
    folder = Path(project).resolve() if project else default_project(store.root, harness)
    if not folder.is_dir():
        raise HalflifeError("not_found", f"{folder} is not a folder. Name a project's root.")
    installed = installed_commands(folder, harness)
    if spill is None:
        spill = any(" --spill" in command for command in installed)
    path_to_store = Path(os.path.relpath(store.root, folder)).as_posix()
    wiring = Wiring(
        harness,
        folder,
        wanted=not remove,
        program=_program(program, installed),
        store=None if folder == store.root else path_to_store,
        spill=spill,
    )
    others = [
        other
        for other in HARNESSES.values()
        if other != harness and installed_commands(folder, other)
    ]

    def export_skills(*, dry_run: bool) -> list[Exported]:
        if remove and any(other.skills_folder == harness.skills_folder for other in others):
            return []  # Another harness still reads that folder.
        return export(workspace, [harness.name], folder, dry_run=dry_run, remove=remove)

    # An export that would fail must do so before any file has changed.
    skills = export_skills(dry_run=True)
    with contextlib.nullcontext() if dry_run else store.lock():
        files = plan(wiring)
        originals = _SavedOriginals(store, harness.name)
        if remove:
            for other in others:  # Two harnesses may read one instruction file.
                files.pop((folder / instruction_files(folder, other)[0]).resolve(), None)
            originals.restore(files)
        elif not installed:
            originals.keep(files, plan(replace(wiring, wanted=False), files))
        if not dry_run:
            originals.save()
            for path, file in files.items():
                _write(folder, path, file)
            skills = export_skills(dry_run=False)
    changes = [_change(file) for file in files.values() if file.old != file.new or not remove]
    changes += [FileChange(skill.path, skill.action, reason=skill.reason) for skill in skills]
    return SetUp(harness.name, dry_run, tuple(changes), () if remove else _advice(wiring, files))


def default_project(root: Path, harness: Harness) -> Path:
    """The store's project, unless the harness is set up in the store's own folder already."""
    has_hooks = f" hook --harness {harness.name}" in read_text(root / harness.hook_file.path)
    return root if has_hooks else project_folder(root)


def plan(wiring: Wiring, after: dict[Path, PlannedFile] | None = None) -> dict[Path, PlannedFile]:
    """What each file would become, starting from the disk or from the outcome of `after`."""
    files = {path: replace(file) for path, file in (after or {}).items()}
    for name, edit in wiring.edits():
        path = (wiring.project / name).resolve()
        if (
            not path.is_relative_to(wiring.project)
            or ".git" in path.parts[len(wiring.project.parts) :]
        ):
            message = f"{name} leads to {path}, outside the project's files. Nothing was changed."
            raise HalflifeError("outside_store", f"{message} Put a real file in its place.")
        if path not in files:
            data = path.read_bytes() if path.exists() else None
            files[path] = PlannedFile(name, data, data)
        file = files[path]
        try:
            raw, encoding, mark, _ = read_saved_text(file.new or b"")
            windows = "\r\n" in raw and raw.count("\r\n") == raw.count("\n")
            text = raw.replace("\r\n", "\n") if windows else raw
            if (changed := edit(text)) != text:
                changed = changed.replace("\n", "\r\n") if windows else changed
                linked = (wiring.project / name).is_symlink()
                file.new = mark + changed.encode(encoding) if changed or linked else None
        except (ValueError, TypeError, RecursionError) as error:
            raise HalflifeError(
                "bad_harness_file",
                f"{wiring.project / name} cannot be changed safely: {error}. Nothing was changed. "
                "Mend the file and try again.",
            ) from None
    return files


class _SavedOriginals:
    """The few files that taking our part out would not give back to the byte, such as `{}`."""

    def __init__(self, store: Store, harness: str) -> None:
        self._store, self._name = store, f"before-{harness}.json"
        self._kept: dict[str, list[str]] = {}
        with contextlib.suppress(OSError, ValueError, TypeError):
            self._kept = dict(json.loads(store.state_path(self._name, create=False).read_bytes()))

    def keep(self, files: dict[Path, PlannedFile], undone: dict[Path, PlannedFile]) -> None:
        for path, file in files.items():
            if file.old is None or not file.new or BLOCK_BEGIN in decode_saved(file.old):
                continue
            if file.old not in (file.new, undone[path].new):
                self._kept[str(path)] = [file.old.hex(), file.new.hex()]

    def restore(self, files: dict[Path, PlannedFile]) -> None:
        for path, file in files.items():
            with contextlib.suppress(KeyError, ValueError, TypeError):
                original, written = map(bytes.fromhex, self._kept.pop(str(path)))
                file.new = original if file.old == written else file.new

    def save(self) -> None:
        if self._kept:
            write_atomic(
                self._store.state_path(self._name), json.dumps(self._kept).encode(), mode=0o600
            )
        else:
            self._store.state_path(self._name).unlink(missing_ok=True)


def _program(given: str | None, installed: list[str]) -> str:
    """A bare name serves every clone, so a path is written only where the name would fail."""
    if given:
        return os.path.abspath(given) if os.path.dirname(given) else given
    beside = shutil.which("memory", path=os.path.dirname(sys.executable))
    with contextlib.suppress(ValueError):
        for program in (*(shlex.split(it)[0] for it in installed[:1]), "memory"):
            if shutil.which(program):
                return program
    return beside or "memory"


def _write(project: Path, path: Path, file: PlannedFile) -> None:
    if file.new == file.old:
        return
    if file.new is not None:
        write_atomic(path, file.new)
        return
    path.unlink()
    with contextlib.suppress(OSError):
        for folder in path.parents[: len(path.parts) - len(project.parts) - 1]:
            folder.rmdir()


def _change(file: PlannedFile) -> FileChange:
    if file.old == file.new:
        return FileChange(file.name, "unchanged")
    action = "created" if file.old is None else "removed" if file.new is None else "updated"
    old, new = (decode_saved(it or b"").splitlines() for it in (file.old, file.new))
    lines = difflib.unified_diff(old, new, f"a/{file.name}", f"b/{file.name}", lineterm="")
    return FileChange(file.name, action, "\n".join(lines))


def _advice(wiring: Wiring, files: dict[Path, PlannedFile]) -> tuple[str, ...]:
    advice = []
    if os.path.isabs(wiring.program):
        advice.append(
            f"The files name {wiring.program}, which other machines may lack. Before you commit "
            "them, put `memory` on PATH and run this again with `--command memory`."
        )
    elif (found := shutil.which(wiring.program)) and found.startswith(
        os.environ.get("VIRTUAL_ENV") or "\0"
    ):
        advice.append(
            "`memory` is in a virtual environment. Activate it before the harness starts."
        )
    harness, limit = wiring.harness, wiring.harness.instructions.max_kibibytes
    for file in files.values():
        if (
            limit
            and file.name in harness.instructions.files
            and len(file.new or b"") > limit * 1024
        ):
            advice.append(
                f"{harness.title} reads only the first {limit} KiB of {file.name}. Shorten it."
            )
    if wiring.store:
        advice.append(f"The files are in {wiring.project}, so the harness must be started there.")
    return (
        *advice,
        "Hooks never download the model or build the index, so run `memory index` once.",
        harness.next_step,
    )
