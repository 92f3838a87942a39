"""Working out every change first, and writing only if all of them can be made."""

import contextlib
import difflib
import functools
import json
import os
import shlex
import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from memory.api import Memory
from memory.decoding import decode_saved, read_saved_text
from memory.errors import HalflifeError
from memory.files import write_atomic
from memory.language.sections import BLOCK_BEGIN
from memory.notes.store import Store
from memory.setup.wiring import HOOK_FILES, Wiring, installed_commands, instruction_files
from memory.skills.export import FOLDERS

_CODEX_READS = 32 * 2**10
_NEXT = {
    "claude-code": "Start Claude Code here, and approve the project's MCP server when it asks.",
    "codex": "Start Codex here, trust the project, and approve the new hooks with /hooks.",
    "cursor": "Open a new chat in Cursor, and enable the MCP server in its settings.",
    "gemini": "Start Gemini CLI here, and trust the folder.",
}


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
    memory: Memory,
    harness: str,
    *,
    project: str | None = None,
    program: str | None = None,
    spill: bool | None = None,
    dry_run: bool = False,
    remove: bool = False,
) -> SetUp:
    folder = Path(project).resolve() if project else memory.root
    before = installed_commands(folder, harness)
    wiring = Wiring(
        harness,
        folder,
        wanted=not remove,
        program=_program(program, before),
        store=None
        if folder == memory.root
        else Path(os.path.relpath(memory.root, folder)).as_posix(),
        spill=any(" --spill" in it for it in before) if spill is None else spill,
    )
    others = [it for it in HOOK_FILES if it != harness and installed_commands(folder, it)]
    export = functools.partial(memory.skill_export, [harness], to=folder, remove=remove)
    exporting = not (remove and FOLDERS[harness] in map(FOLDERS.get, others))
    exported = export(dry_run=True) if exporting else []
    store = Store(memory.root)
    with contextlib.nullcontext() if dry_run else store.lock():
        files = plan(wiring)
        for other in others if remove else ():  # two harnesses may read one instruction file
            files.pop((folder / instruction_files(folder, other)[0]).resolve(), None)
        originals = _SavedOriginals(store, harness)
        if remove:
            originals.restore(files)
        elif not before:
            originals.keep(files, plan(replace(wiring, wanted=False), files))
        if not dry_run:
            originals.save()
            for path, file in files.items():
                _write(folder, path, file)
    changes = [_change(it) for it in files.values() if it.old != it.new or not remove]
    if exporting and not dry_run:
        exported = export()
    changes += [FileChange(it.path, it.action, reason=it.reason) for it in exported]
    return SetUp(harness, dry_run, tuple(changes), () if remove else _advice(wiring, files))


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
    for file in files.values():
        if wiring.harness == "codex" and len(file.new or b"") > _CODEX_READS and ".md" in file.name:
            advice.append(f"Codex reads only the first 32 KiB of {file.name}. Shorten it.")
    return (
        *advice,
        "Hooks never download the model or build the index, so run `memory index` once.",
        _NEXT[wiring.harness],
    )
