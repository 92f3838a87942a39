"""Files: writing them so that a crash or a second writer loses nothing, locks, and paths."""

import contextlib
import os
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from platformdirs import user_cache_path

from memory.errors import HalflifeError

StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]

TEMPORARY_SUFFIX = ".halflife-tmp"
SPILL_SUFFIX = ".spill.txt"
_READER_WAIT_SECONDS = 2.0
IGNORE_ALL = "# Made by Halflife. Nothing in this folder belongs in git.\n*\n"


def write_atomic(
    path: Path, data: bytes, *, mode: int | None = None, was: bytes | None = None
) -> None:
    """Replace `path` with `data` in one step. It keeps its permissions unless `mode` is given.

    `was` is what the caller read from the file, or `b""` if there was none. If the file holds
    anything else just before the rename, it stays as it is and `saved_meanwhile` is raised.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    if mode is None and path.exists():
        mode = path.stat().st_mode & 0o777
    temporary = path.with_name(f".{os.urandom(6).hex()}{TEMPORARY_SUFFIX}")
    try:
        with open(temporary, "xb") as file:
            if mode is not None:
                os.chmod(temporary, mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        replace_file(temporary, path, was=was)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()
    with contextlib.suppress(OSError):  # Where the system can, the rename survives a power cut.
        descriptor = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def replace_file(source: Path, target: Path, *, was: bytes | None = None) -> None:
    """Rename `source` over `target`. With `was`, only while the target still holds that.

    Windows refuses while a reader has either file open, so there it is tried for a short while.
    """
    deadline = time.monotonic() + _READER_WAIT_SECONDS
    while True:
        try:
            if was is not None:
                require_unchanged(target, was)
            os.replace(source, target)
            return
        except PermissionError:
            if sys.platform != "win32" or time.monotonic() >= deadline:
                raise
        time.sleep(0.02)


def path_from(start: Path, path: Path) -> str:
    """`path` relative to `start`, with forward slashes. On another drive, it is absolute."""
    try:
        way = os.path.relpath(path, start)
    except ValueError:
        way = os.path.abspath(path)
    return way.replace(os.sep, "/")


def require_unchanged(path: Path, was: bytes) -> None:
    """Raise unless the file still holds `was`. A missing file counts as an empty one."""
    try:
        with open(path, "rb") as file:
            now = file.read(len(was) + 1)
    except FileNotFoundError:
        now = b""
    if now != was:
        raise saved_meanwhile(path)


def saved_meanwhile(path: Path | str) -> HalflifeError:
    """The error for a file that someone else changed after this command had read it."""
    return HalflifeError(
        "conflict",
        f"{path} was changed by someone else while this command ran, and is left as they saved it. "
        "Run the command again.",
    )


@contextlib.contextmanager
def locked(path: Path, timeout: float = 60.0) -> Iterator[None]:
    """Hold an exclusive lock on `path`. The system releases it if the process dies.

    This is not `filelock`, which every hook would have to import, and `asyncio` with it.
    """
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0), 0o666)
    try:
        deadline = time.monotonic() + timeout
        while not _try_lock(descriptor):
            if time.monotonic() >= deadline:
                raise HalflifeError(
                    "locked", f"Another process holds {path}. Try again when it has finished."
                )
            time.sleep(0.005)
        yield
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def require_inside(root: Path, path: Path) -> Path:
    """Return `path`, or refuse it if `..` or a symbolic link takes it out of `root`."""
    if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root)):
        raise HalflifeError(
            "outside_store", f"{path} leads outside {root}. Use a real file or folder inside it."
        )
    return path


def ignored_folder(path: Path, *, mode: int = 0o777) -> Path:
    """Create a folder that ignores itself in git."""
    marker = path / ".gitignore"
    if not marker.exists():
        path.mkdir(mode=mode, parents=True, exist_ok=True)
        write_atomic(marker, IGNORE_ALL.encode())
    return path


def cache_folder() -> Path:
    """The user's cache for compiled models and other things that no store owns."""
    if chosen := os.environ.get("MEMORY_CACHE"):
        return Path(chosen)
    return user_cache_path("halflife", appauthor=False, opinion=False)


def open_private(path: Path, mode: str) -> IO[str]:
    """Open a file that only its owner can read, and never through a link."""
    no_follow = getattr(os, "O_NOFOLLOW", 0)
    return open(
        path,
        mode,
        encoding="utf-8",
        errors="replace",
        opener=lambda name, flags: os.open(name, flags | no_follow, 0o600),
    )


def delete_older_than(paths: Iterable[Path], days: int) -> None:
    """Delete each file, or folder of files, that has not changed for `days`. Links stay."""
    cutoff = time.time() - days * 86400
    for path in paths:
        with contextlib.suppress(OSError):
            if path.is_symlink():
                continue
            files = list(path.iterdir()) if path.is_dir() else [path]
            # An empty folder is judged by its own time.
            last_changed = max(file.lstat().st_mtime for file in files or [path])
            if last_changed < cutoff:
                for file in files:
                    file.unlink()
                if path.is_dir():
                    path.rmdir()


def replace_private(path: Path, text: str) -> None:
    """Replace a private file in one step, without waiting for the disk. Hold its folder's lock."""
    draft = path.with_name("next")
    with open_private(draft, "w") as file:
        file.write(text)
    replace_file(draft, path)


def remove_empty_folders(folder: Path, top: Path) -> None:
    """Remove `folder` and then its parents below `top`, for as long as they are empty."""
    with contextlib.suppress(OSError):
        while folder != top:
            folder.rmdir()
            folder = folder.parent


def file_identity(path: Path) -> tuple[int, int] | None:
    """A file's device and inode. While it is held open, a file that replaces it has others."""
    try:
        stat = os.stat(path)
    except OSError:
        return None
    return stat.st_dev, stat.st_ino


def as_paths(given: Paths) -> list[str]:
    """A caller's path, or paths, as a list."""
    paths = [given] if isinstance(given, str | os.PathLike) else given
    return [os.fspath(path) for path in paths]
