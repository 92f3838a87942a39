"""The `setup` command. It works out every change first, and writes only if all can be made."""

import contextlib
import difflib
import itertools
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from memory import embedding
from memory.errors import HalflifeError
from memory.harnesses import HARNESSES
from memory.harnesses.harness import Harness
from memory.language.sections import BLOCK_END
from memory.setup.our_hooks import installed_commands, is_set_up, words_of
from memory.setup.wiring import Edit, Wiring, instruction_files
from memory.skills.export import Exported, export
from memory.support.files import path_from, remove_empty_folders, require_unchanged, write_atomic
from memory.support.git import Git
from memory.support.project import project_folder
from memory.support.text import decode_saved, encoding_warning, first_few, saved_text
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
    """A file's bytes before and after the change. `None` means that the file does not exist."""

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
    wiring = Wiring(
        harness,
        folder,
        wanted=not remove,
        program=_choose_program(program, installed),
        store=None if folder == store.root else path_from(folder, store.root),
        spill=spill,
    )
    others = [
        other
        for other in HARNESSES.values()
        if other != harness and installed_commands(folder, other)
    ]

    def export_skills(*, dry_run: bool) -> list[Exported]:
        is_shared = any(other.skills_folder == harness.skills_folder for other in others)
        if remove and is_shared:
            return []  # Another harness still reads that folder.
        return export(workspace, [harness.name], folder, dry_run=dry_run, remove=remove)

    # An export that would fail must do so before any file has changed.
    skills = export_skills(dry_run=True)
    with contextlib.nullcontext() if dry_run else store.lock():
        files = plan(wiring)
        if remove:
            # An instruction file that another harness still reads is left alone.
            for other in others:
                files.pop((folder / instruction_files(folder, other)[0]).resolve(), None)
        if not dry_run:
            _write(folder, files)
            skills = export_skills(dry_run=False)
    changes = [
        _describe_change(file) for file in files.values() if file.old != file.new or not remove
    ]
    changes += [FileChange(skill.path, skill.action, reason=skill.reason) for skill in skills]
    advice = () if remove else tuple(_advice(wiring, changes, files.values(), others))
    return SetUp(harness.name, dry_run, tuple(changes), advice)


def default_project(root: Path, harness: Harness) -> Path:
    """The store's project, unless the harness is set up in the store's own folder already."""
    return root if is_set_up(root, harness) else project_folder(root)


def plan(wiring: Wiring) -> dict[Path, PlannedFile]:
    """What each file would become, by its real path."""
    files: dict[Path, PlannedFile] = {}
    for name, edit in wiring.edits():
        path = _resolve_in_project(wiring.project, name)
        if path not in files:
            data = path.read_bytes() if path.exists() else None
            files[path] = PlannedFile(name, data, data)
        try:
            _apply_edit(files[path], edit, wiring.project / name)
        except (ValueError, TypeError, RecursionError) as error:
            raise HalflifeError(
                "bad_harness_file",
                f"{wiring.project / name} cannot be changed safely: {error}. Nothing was changed. "
                "Mend the file and try again.",
            ) from None
    return files


def _resolve_in_project(project: Path, name: str) -> Path:
    """The real path of a file. It is refused if it leads out of the project or into `.git`."""
    path = (project / name).resolve()
    if not path.is_relative_to(project) or ".git" in path.parts[len(project.parts) :]:
        message = f"{name} leads to {path}, outside the project's files. Nothing was changed."
        raise HalflifeError("outside_store", f"{message} Put a real file in its place.")
    return path


def _apply_edit(file: PlannedFile, edit: Edit, unresolved_path: Path) -> None:
    """Edit `file.new`, keeping its byte-order mark and its line ends.

    A file that becomes empty is to be removed, unless a symbolic link leads to it.
    """
    data = file.new or b""
    if encoding_warning(data):
        raise ValueError("it is not UTF-8, which the harness needs too")
    raw = saved_text(data)
    byte_order_mark = data.removesuffix(raw.encode())
    uses_crlf = "\r\n" in raw and raw.count("\r\n") == raw.count("\n")
    text = raw.replace("\r\n", "\n") if uses_crlf else raw
    edited = edit(text)
    if edited == text:
        return
    if uses_crlf:
        edited = edited.replace("\n", "\r\n")
    file.new = byte_order_mark + edited.encode() if edited or unresolved_path.is_symlink() else None


def _choose_program(requested: str | None, installed: list[str]) -> str:
    """The program that the hooks run: the requested one, the one they run now, or `memory`.

    A bare name works in every clone, so a path is chosen only where the name would not be found.
    """
    if requested:
        return os.path.abspath(requested) if os.path.dirname(requested) else requested
    current = words_of(installed[0])[0] if installed else "memory"
    for program in (current, "memory"):
        if shutil.which(program):
            return program
    return shutil.which("memory", path=os.path.dirname(sys.executable)) or "memory"


def _write(project: Path, files: Mapping[Path, PlannedFile]) -> None:
    """Write or remove the files. Folders in the project that a removal leaves empty go too."""
    for path, file in files.items():
        require_unchanged(path, file.old or b"")
    for path, file in files.items():
        if file.new == file.old:
            continue
        if file.new is None:
            require_unchanged(path, file.old or b"")
            path.unlink()
            remove_empty_folders(path.parent, project)
        else:
            write_atomic(path, file.new, was=file.old or b"")


def _describe_change(file: PlannedFile) -> FileChange:
    if file.old == file.new:
        return FileChange(file.name, "unchanged")
    if file.old is None:
        action = "created"
    elif file.new is None:
        action = "removed"
    else:
        action = "updated"
    old, new = (decode_saved(data or b"").splitlines() for data in (file.old, file.new))
    diff = difflib.unified_diff(old, new, f"a/{file.name}", f"b/{file.name}", lineterm="")
    return FileChange(file.name, action, "\n".join(diff))


def _advice(
    wiring: Wiring, changes: list[FileChange], files: Iterable[PlannedFile], others: list[Harness]
) -> Iterator[str]:
    """What the user should know after the set-up. `others` are the other harnesses set up here."""
    harness, program = wiring.harness, wiring.program
    location = shutil.which(program)
    environment = os.environ.get("VIRTUAL_ENV")
    if os.path.isabs(program):
        yield (
            f"The files name {program}, which other machines may lack. Before you commit "
            "them, put `memory` on PATH and run this again with `--command memory`."
        )
    elif location and environment and location.startswith(environment):
        yield "`memory` is in a virtual environment. Activate it before the harness starts."
    written = [change.path for change in changes if change.action not in ("removed", "skipped")]
    if ignored := _ignored_by_git(wiring.project, written):
        yield (
            f"Git ignores {first_few(ignored, 5)}, so other clones will lack that part of the "
            "set-up. To share it, use `git add --force`."
        )
    yield from (message for _, message in unread_instructions(harness, files))
    if wiring.spill and not harness.can_spill:
        yield (
            f"No result is spilled in {harness.title}, where that would make the call fail. "
            "The agent can use `memory spill -- COMMAND`."
        )
    if harness.caveat:
        yield harness.caveat
    for borrower, lender in itertools.permutations([harness, *others], 2):
        if borrower.also_runs_hooks_of == lender.name and harness in (borrower, lender):
            remedy = " If it then blocks tool calls, turn off its third-party hooks."
            yield (
                f"{borrower.title} may also run the hooks in {lender.hook_file.path}. Nothing "
                f"comes twice.{remedy if borrower.unsubscribed_events else ''}"
            )
    if harness.hook_file.only_where_started:
        yield (
            f"{harness.title} takes hooks only from the folder in which it starts, so start it in "
            f"{wiring.project}. For a subfolder, run this again with `--project FOLDER`."
        )
    elif wiring.store:
        yield f"The files are in {wiring.project}, so the harness must be started there."
    if not embedding.status().ready:
        yield "Hooks never download the model, so run `memory index` once."
    yield harness.next_step


def unread_instructions(
    harness: Harness, files: Iterable[PlannedFile]
) -> Iterator[tuple[str, str]]:
    """Each file whose end the harness does not read, with a sentence that says so."""
    limit = harness.instructions.max_kibibytes
    for file in files:
        data = file.new or b""
        if limit and len(data) > limit * 1024 and file.name in harness.instructions.files:
            is_cut = BLOCK_END.encode() not in data[: limit * 1024]
            loss = ", and so misses Halflife's instructions" if is_cut else ""
            reads = f"{harness.title} reads only the first {limit} KiB of {file.name}"
            yield file.name, f"{reads}{loss}. Shorten it."


def _ignored_by_git(project: Path, paths: list[str]) -> list[str]:
    names = {os.fsencode((project / path).resolve()): path for path in paths}
    git = Git(project, literal_paths=False)
    listing = git.try_bytes("check-ignore", "-z", "--stdin", stdin=b"\0".join(names))
    return [names[path] for path in listing.split(b"\0") if path in names]
