"""A store on disk: where it is, and reading and writing its notes."""

import contextlib
import os
import posixpath
import re
import threading
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from memory.errors import HalflifeError, Problem, Unreadable
from memory.locate import find_store
from memory.notes import ids
from memory.notes.frontmatter import Document
from memory.notes.model import Record
from memory.notes.parse import broken_note, parse_note
from memory.notes.schema import MAX_NOTE_BYTES, PERSONAL, TEAM
from memory.settings import (
    DEFAULTS,
    FILE_NAME,
    FORMAT,
    MAX_BYTES,
    Settings,
    load_settings,
    parse_settings,
)
from memory.support.files import ignored_folder, locked, require_inside, write_atomic
from memory.support.project import project_folder, same_folder_in_main_checkout
from memory.support.text import decode_saved, printable, well_formed

_SKILL_FILES = (ids.SKILL_FILE, ids.SKILL_KEYS_FILE)
# Control characters, and the surrogates that stand for bytes that could not be decoded.
_NOT_PLAIN_TEXT = "[\x00-\x1f\ud800-\udfff]"

# How often a file system's clock ticks. It is coarse if a file's times are multiples of 10 ms.
_TEN_MS_IN_NS = 10**7
_COARSE_TICK_NS = 2 * 10**9
_FINE_TICK_NS = 3 * 10**7


STATE_FOLDER = ".memory"
SPILL_FOLDER = "spill"
"""The folder for spilled output, inside the state folder."""
EVAL_FILE = "eval.yaml"


Visit = Callable[[str, bool], None]
"""Called before a folder is listed, with its path and whether only the names in it matter."""


class Scan:
    """A listing of every note. Links are never followed, so nothing outside the store is read."""

    def __init__(self, folder: Path, prefix: str, visit: Visit) -> None:
        self.stamps: dict[str, str] = {}
        """For each note's path in the store, a text that changes when its file does."""
        self.skipped: list[Problem] = []
        self._prefix = prefix + "/"
        pending = [(str(folder), self._prefix)]
        while pending:
            path, base = pending.pop()
            visit(path, False)
            try:
                pending += self._scan_folder(path, base)
            except (FileNotFoundError, NotADirectoryError):
                pass
            except OSError as error:
                self.skip(base, f"{error.strerror}. Check the folder's permissions.")

    def _scan_folder(self, folder: str, base: str) -> list[tuple[str, str]]:
        """Stamp the notes in one folder, whose path in the store is `base`.

        Returns each subfolder's path on disk and its path in the store.
        """
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if not entry.name.startswith(".")]
        skills_folder = self._prefix + "skills/"
        in_skill = base.startswith(skills_folder) and base != skills_folder
        subfolders = []
        stamps = {}
        for entry in entries:
            name = entry.name
            is_note = name in _SKILL_FILES if in_skill else name.lower().endswith(".md")
            if not name.isprintable() and re.search(_NOT_PLAIN_TEXT, name):
                escaped_path = ascii(base + name)[1:-1]
                self.skip(escaped_path, "its name is not plain text. Rename it.")
            elif is_note and entry.is_file(follow_symlinks=False):
                try:
                    stat = entry.stat(follow_symlinks=False)
                except OSError:
                    continue
                stamps[base + name] = stamp_of(stat)
            elif entry.is_symlink():
                may_be_folder_of_notes = not in_skill and "." not in name
                if is_note or may_be_folder_of_notes:
                    self.skip(base + name, "links are not followed. Put the real file here.")
            elif not in_skill and entry.is_dir():
                subfolders.append((entry.path, f"{base}{name}/"))
        if in_skill:
            if base + ids.SKILL_FILE not in stamps:
                self._name_deeper_skills(folder, base)
            # A skill's two files are one note, so they share one stamp.
            keys_stamp = stamps.pop(base + ids.SKILL_KEYS_FILE, "")
            stamps = {path: f"{stamp} {keys_stamp}".strip() for path, stamp in stamps.items()}
        self.stamps.update(stamps)
        return subfolders

    def _name_deeper_skills(self, folder: str, base: str) -> None:
        """Report the skills below a folder that only groups them."""
        for parent, subfolders, files in os.walk(folder):
            subfolders[:] = sorted(name for name in subfolders if name[0] != ".")
            if ids.SKILL_FILE in files and parent != folder:
                subfolders.clear()
                path = Path(parent, ids.SKILL_FILE).relative_to(folder).as_posix()
                advice = f"Move its folder directly into {self._prefix}skills/."
                self.skip(
                    printable(well_formed(base + path)), f"this skill lies too deep. {advice}"
                )

    def skip(self, path: str, reason: str) -> None:
        self.skipped.append(Problem(path, None, "warning", f"skipped: {reason}"))


def stamp_of(stat: os.stat_result) -> str:
    """A text that changes when the file does."""
    return f"{stat.st_ctime_ns} {stat.st_mtime_ns} {stat.st_size}"


def is_stamp_reliable(stamp: str, looked_ns: int) -> bool:
    """Whether a later edit is sure to change `stamp`, which was taken at `looked_ns` or after.

    A file changed within one tick of the file system's clock can change again unnoticed.
    """
    # A stamp has three numbers for each file: its ctime, its mtime and its size. What
    # follows a bar says how the file is read.
    numbers = stamp.partition("|")[0].split()
    times = [int(time) for time in numbers[0::3] + numbers[1::3]]
    is_coarse = all(time % _TEN_MS_IN_NS == 0 for time in times)
    tick = _COARSE_TICK_NS if is_coarse else _FINE_TICK_NS
    return all(abs(looked_ns - time) > tick for time in times)


def read_bytes(path: Path) -> bytes:
    """Read a note's file. Of one that is too large, read just enough to show that it is."""
    flags = os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)
    with open(os.open(path, flags), "rb") as file:
        size = os.fstat(file.fileno()).st_size
        return file.read(MAX_NOTE_BYTES + 1 if size > MAX_NOTE_BYTES else -1)


def find_root(
    given: str | os.PathLike[str] | None = None, start: Path = Path(), *, upward: bool = False
) -> Path:
    """The store's folder, as `find_store` finds it. Raises `no_store` if there is none."""
    named = given or os.environ.get("MEMORY_STORE")
    found = find_store(given, str(start), upward=upward)
    # A relative path in a committed file also has to work in a worktree that lies elsewhere.
    if named and not found and (in_main_checkout := same_folder_in_main_checkout(start)):
        found = find_store(given, str(in_main_checkout), upward=upward)
    if found:
        return Path(found)
    here = (start / os.path.expanduser(named or "")).resolve()
    raise HalflifeError(
        "no_store",
        f"There is no {FILE_NAME} in {here}{'' if named else ' or above it'}. Create a store with "
        "`memory init`, or name one with --store or MEMORY_STORE.",
    )


def personal_root() -> Path:
    """Where the user's own store is, or will be."""
    chosen = os.environ.get("MEMORY_HOME")
    folder = os.path.expanduser(chosen) if chosen else user_data_path("halflife", appauthor=False)
    return Path(os.path.realpath(folder))


def personal_setting(key: str) -> Any:
    """A setting that only the user may choose. A repository's own value for it never counts."""
    root = personal_root()
    has_file = (root / FILE_NAME).is_file()
    return load_settings(root, forgiving=True)[key] if has_file else DEFAULTS[key]


def read_settings_file(root: Path) -> bytes:
    """The bytes of the file that marks the store at `root`. Raises `no_store` if it has gone."""
    try:
        with open(root / FILE_NAME, "rb") as file:
            return file.read(MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        raise HalflifeError(
            "no_store",
            f"The store at {root} is gone: there is no {FILE_NAME} any more. "
            "If it has moved, start again where it is now.",
        ) from None


def folder_inside_store(root: Path, setting: str, value: str) -> Path:
    """The folder that a path setting names. It lies inside the store, and outside `.git`."""
    folder = Path(os.path.realpath(root / value.replace("\\", "/")))
    parts = folder.relative_to(root).parts if folder.is_relative_to(root) else ()
    if not parts or ".git" in map(str.lower, parts):
        raise HalflifeError(
            "outside_store",
            f"{root / FILE_NAME}: `{setting}` is {value!r}, which leads to {folder}. "
            "Name a real folder inside the store.",
        )
    return folder


class Store:
    """The files of one store. Paths are relative to `root`, with forward slashes.

    A store that is opened beside the main one gets a `name`, and its paths are absolute.
    """

    def __init__(self, root: Path, settings: Settings | None = None, *, name: str = "") -> None:
        self.root = root
        self.name = name or (PERSONAL if root == personal_root() else TEAM)
        self.top = root if name else project_folder(root)
        """The folder in which its originals have to lie."""
        self._base = root.as_posix() if name else ""
        self._settings_bytes = read_settings_file(root)
        self.settings = settings or load_settings(root, forgiving=bool(name))
        self.knowledge = folder_inside_store(
            root, "paths.knowledge", self.settings["paths.knowledge"]
        )
        self.index_folder = folder_inside_store(root, "paths.index", self.settings["paths.index"])
        if self.knowledge.is_relative_to(self.index_folder):
            raise HalflifeError(
                "bad_settings",
                f"{root / FILE_NAME}: the notes would lie in the index, which git ignores. "
                "Give `paths.knowledge` and `paths.index` separate folders.",
            )
        self.prefix = self.path_of(self.knowledge.relative_to(root).as_posix())
        self._thread_lock = threading.RLock()
        self._holds_file_lock = False

    def path_of(self, written: str) -> str:
        """The path for one that a settings file or a note gives, starting at the store."""
        return posixpath.normpath(posixpath.join(self._base, written.replace("\\", "/")))

    def absolute(self, path: str) -> Path:
        """Where a path leads by its spelling alone. No link is followed."""
        return Path(os.path.normpath(self.root / path))

    def require_usable(self) -> None:
        """Raise if the open store has gone, or has got a newer format or another notes folder."""
        data = read_settings_file(self.root)
        if data == self._settings_bytes:
            return
        try:
            folder = parse_settings(self.root, data)["paths.knowledge"]
        except HalflifeError as error:
            if error.code == "newer_format":
                raise
            return  # The settings from before the mistake still hold.
        if folder_inside_store(self.root, "paths.knowledge", folder) != self.knowledge:
            raise HalflifeError(
                "bad_settings",
                f"{self.root / FILE_NAME}: `paths.knowledge` has changed since the store was "
                "opened. Open it again.",
            )
        self._settings_bytes = data

    def reload_lists(self) -> None:
        """Take over the sources and the included stores that the settings file names now."""
        now = load_settings(self.root)
        lists = {key: now[key] for key in ("sources", "stores.include", "format")}
        self.settings = replace(self.settings, values={**self.settings.values, **lists})

    def state_path(self, *parts: str, create: bool = True) -> Path:
        """A path in this machine's own folder, which is private and which git ignores."""
        folder = folder_inside_store(self.root, STATE_FOLDER, STATE_FOLDER)
        if create:
            if not folder.is_dir():
                self.require_usable()
            ignored_folder(folder, mode=0o700)
        return require_inside(folder, folder.joinpath(*parts))

    def scan(self, visit: Visit = lambda *_: None) -> Scan:
        return Scan(self.knowledge, self.prefix, visit)

    def id_of(self, path: str) -> str | None:
        """The id of the note at `path`, or `None` if that is not a note's path."""
        return ids.id_under(self.prefix, path)

    def file(self, path: str) -> Path:
        """Where a path of the store is on disk. A path outside the knowledge folder is refused."""
        return require_inside(self.knowledge, self.root / path)

    def contents(self, path: str, *, with_keys: bool = True) -> tuple[bytes, bytes]:
        """The bytes of a note that a scan found and, for a skill, those of its keys file."""
        keys_path = ids.keys_path(path)
        if keys_path and with_keys:
            keys_file = self.root / keys_path
            if keys_file.is_file() and not keys_file.is_symlink():
                return read_bytes(self.root / path), read_bytes(keys_file)
        return read_bytes(self.root / path), b""

    def try_read_bytes(self, path: str) -> bytes | None:
        """The bytes of the file at a note's path, if it can be read."""
        with contextlib.suppress(OSError, HalflifeError):
            return read_bytes(self.file(path) if self.id_of(path) else self.root / path)
        return None

    def parse(self, path: str, contents: tuple[bytes, bytes] | OSError) -> Record:
        """Read a note from its bytes."""
        note_id = self.id_of(path) or path
        if isinstance(contents, OSError):
            message = f"{contents.strerror}. Check the file's permissions."
            record = broken_note(note_id, path, Problem(path, 1, "error", message))
        else:
            record = parse_note(note_id, path, *contents)
        return record if self.name == TEAM else replace(record, store=self.name)

    def read(self, path: str) -> Record:
        self.file(path)  # This refuses a path outside the knowledge folder.
        return self.parse(path, self.contents(path))

    @contextlib.contextmanager
    def lock(self) -> Iterator[None]:
        """Hold the store's write lock. Whoever holds it may take it again."""
        with self._thread_lock:
            if self._holds_file_lock:
                yield
                return
            with locked(self.state_path("write.lock")):
                self.require_usable()
                self._holds_file_lock = True
                try:
                    yield
                finally:
                    self._holds_file_lock = False

    def create(self, fields: Mapping[str, object], body: str = "") -> Record:
        """Write a new note in its type's folder."""
        base = f"{self.prefix}/{fields['type']}s"
        name = str(fields.get("title") or f"{fields.get('entity')} {fields.get('attribute')}")
        with self.lock(), _as_invalid_note("The new note"):
            data = Document.new(fields, body).to_bytes()
            if fields.get("projects"):
                self.raise_format()
            while True:
                path = f"{base}/{ids.new_name(name)}.md"
                if not self.file(path).exists():
                    write_atomic(self.file(path), data)
                    return self.read(path)

    @contextlib.contextmanager
    def editing_settings(self) -> Iterator[MutableMapping[str, Any]]:
        """Change the settings file and keep its comments. It gets the newest format."""
        import tomlkit

        with self.lock():
            before = read_settings_file(self.root)
            document = tomlkit.parse(decode_saved(before))
            yield document
            document[next((key for key in document if key.lower() == "format"), "format")] = FORMAT
            after = tomlkit.dumps(document).encode()
            settings = parse_settings(self.root, after)
            if after != before:
                write_atomic(self.root / FILE_NAME, after, was=before)
            self.settings = settings

    def raise_format(self) -> None:
        """Call this before writing what a reader of format 1 would misread."""
        if self.settings["format"] < FORMAT:
            with self.editing_settings():
                pass

    @contextlib.contextmanager
    def editing(self, path: str, *, keys: bool = True, create: bool = False) -> Iterator[Document]:
        """Change one file, wholly or not at all. A save made meanwhile is never overwritten.

        For a skill this is the file that holds its note keys or, if not `keys`, its text.
        """
        keys_path = ids.keys_path(path) if keys else None
        file = self.file(keys_path or path)
        with self.lock(), _as_invalid_note(keys_path or path):
            before = b"" if (keys_path or create) and not file.exists() else read_bytes(file)
            document = Document(before, bare=keys_path is not None)
            yield document
            after = document.to_bytes()
            if after != before:
                write_atomic(file, after, was=before)


@contextlib.contextmanager
def _as_invalid_note(what: str) -> Iterator[None]:
    """Turn `Unreadable` into the error that callers see. `what` names the note in its message."""
    try:
        yield
    except Unreadable as error:
        message = f"{what}, line {error.line}: {error.message} Nothing was written."
        raise HalflifeError("invalid_note", message) from None
