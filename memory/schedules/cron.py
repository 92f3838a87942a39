"""A store's lines in the user's crontab.

Each line ends in a comment that names its store, so no other line is ever taken for one of ours.
"""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from memory.errors import HalflifeError
from memory.files import cache_folder, locked
from memory.notes.store import Store
from memory.schedules import jobs
from memory.settings import Settings

PROGRAM = (sys.executable, "-P", "-m", "memory")
"""This installation's `memory`. With -P, a folder of that name in the home is not imported."""
MODEL_PATHS = ("MEMORY_CACHE", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE")
"""The variables that say where the model is."""
_CRON_PATH = "/usr/bin:/bin"


def lines(
    settings: Settings,
    *,
    prune: bool = True,
    program: Sequence[str] = PROGRAM,
    variables: Mapping[str, str] | None = None,
) -> list[str]:
    given = _needed_variables(settings) if variables is None else variables
    words = [f"{name}={_word(value)}" for name, value in given.items()]
    words += map(_word, [*program, "--store", str(settings.root), "cron", "--run"])
    due = jobs.scheduled(settings, prune=prune)
    return [f"{when} {' '.join(words)} {job} {_tag(settings.root)}" for job, when in due.items()]


def _needed_variables(settings: Settings) -> dict[str, str]:
    """What cron's bare environment would lack: where the model is, and an unusual git."""
    found = {it: os.path.abspath(os.environ[it]) for it in MODEL_PATHS if os.environ.get(it)}
    if os.environ.get("MEMORY_MODEL"):
        found["MEMORY_MODEL"] = settings.model
    git, usual = shutil.which("git"), shutil.which("git", path=_CRON_PATH)
    if git and not (usual and os.path.samefile(git, usual)):
        found["PATH"] = f"{os.path.dirname(os.path.abspath(git))}:{_CRON_PATH}"
    return found


def _word(text: str) -> str:
    """`text` as one word for cron, which reads `%` and `\\` before the shell sees the line.

    `\\%` stands outside the quotes, so the line also works when pasted into a shell, and no
    backslash is followed by another, which only some crons would take for an escape.
    """
    if re.search("[\x00-\x1f]", text):
        message = f"A crontab line cannot hold the control character in {text!r}. Rename it."
        raise HalflifeError("bad_path", message)
    pieces = re.findall(r"%|[^%\\]*\\|[^%\\]+", text)
    return "".join("\\%" if piece == "%" else shlex.quote(piece) for piece in pieces)


def _tag(root: Path) -> str:
    return f"# halflife {hashlib.sha256(os.fsencode(root)).hexdigest()[:8]}"


def installed(root: Path) -> list[str]:
    return [os.fsdecode(it).rstrip() for it in _read() if _is_of(root, it)]


def install(store: Store, *, prune: bool = True) -> list[str]:
    """Put the store's lines in place of those it had, and return them."""
    wanted = lines(store.settings, prune=prune)
    _replace(store.root, wanted)
    jobs.mark_scheduled(store)
    return wanted


def remove(root: Path) -> list[str]:
    """Take the store's lines out, and return them. The store itself may be gone."""
    return _replace(root, [])


def _is_of(root: Path, line: bytes) -> bool:
    return line.rstrip().endswith(_tag(root).encode())


def _replace(root: Path, wanted: list[str]) -> list[str]:
    cache_folder().mkdir(parents=True, exist_ok=True)
    with locked(cache_folder() / "crontab.lock"):
        before = _read()
        ours = [n for n, line in enumerate(before) if _is_of(root, line)]
        after = [line for n, line in enumerate(before) if n not in ours]
        at = ours[0] if ours else len(after)
        after[at:at] = map(os.fsencode, wanted)
        if after != before:
            done = _crontab("-", b"".join(line + b"\n" for line in after))
            if done.returncode:
                raise _failure(done)
    return [os.fsdecode(before[n]) for n in ours]


def _read() -> list[bytes]:
    """A crontab that could not be read must not pass for an empty one, and then be replaced."""
    done = _crontab("-l")
    if done.returncode and not re.search(rb"(?i)no crontab|can't open.*no such file", done.stderr):
        raise _failure(done)
    return done.stdout.removesuffix(b"\n").split(b"\n") if done.stdout else []


def _crontab(argument: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    try:
        english = os.environ | {"LC_ALL": "C"}
        return subprocess.run(["crontab", argument], input=stdin, capture_output=True, env=english)
    except FileNotFoundError:
        message = "There is no `crontab` command. Install cron, or run `memory serve` instead."
        raise HalflifeError("no_cron", message) from None


def _failure(done: subprocess.CompletedProcess[bytes]) -> HalflifeError:
    said = done.stderr.decode(errors="replace").strip()
    return HalflifeError(
        "crontab",
        f"`{' '.join(done.args)}` failed, and your crontab is as it was: {said}\n"
        "`memory serve` runs the same schedules without cron.",
    )
