"""A store's lines in the user's crontab, and `doctor`'s checks of the schedules.

Each line ends in a comment that names its store, so no other line is ever taken for one of ours.
"""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from memory.errors import HalflifeError, Problem
from memory.harnesses import HOME_VARIABLES
from memory.locate import MODEL_PATH_VARIABLES
from memory.notes.store import Store, personal_setting
from memory.schedules import jobs
from memory.settings import FILE_NAME, Settings
from memory.support.files import cache_folder, locked
from memory.support.text import one_line

PROGRAM = (sys.executable, "-P", "-m", "memory")
"""The command that runs this installation. -P stops Python from importing a folder `~/memory`."""
_CRON_PATH = "/usr/bin:/bin"
_MAX_DELAY = timedelta(days=1)


def lines(settings: Settings, *, prune: bool = True) -> list[str]:
    """The store's crontab lines, one for each scheduled job."""
    variables = [f"{name}={_quote(value)}" for name, value in _needed_variables(settings).items()]
    return [
        " ".join([str(schedule), *variables, _command(settings.root, job)])
        for job, schedule in jobs.scheduled(settings, prune=prune).items()
    ]


def _command(root: Path, job: str) -> str:
    words = map(_quote, [*PROGRAM, "--store", str(root), "cron", "--run", job])
    return " ".join([*words, _tag(root)])


def _needed_variables(settings: Settings) -> dict[str, str]:
    """The variables that cron's bare environment would lack to find the model, stores and git."""
    variables = {
        name: os.path.abspath(os.environ[name])
        for name in (*MODEL_PATH_VARIABLES, *HOME_VARIABLES)
        if os.environ.get(name)
    }
    if os.environ.get("MEMORY_MODEL"):
        variables["MEMORY_MODEL"] = settings.model
    our_git = shutil.which("git")
    cron_git = shutil.which("git", path=_CRON_PATH)
    if our_git and not (cron_git and os.path.samefile(our_git, cron_git)):
        variables["PATH"] = f"{os.path.dirname(os.path.abspath(our_git))}:{_CRON_PATH}"
    if personal_setting("learn.with"):
        # The model's program may need others, such as `node`.
        folders = filter(os.path.isabs, os.environ.get("PATH", _CRON_PATH).split(":"))
        variables["PATH"] = ":".join(dict.fromkeys(filter(os.path.isdir, folders)))
    return variables


def _quote(text: str) -> str:
    """`text` as one word for cron, which reads `%` and `\\` before the shell sees the line.

    `\\%` stands outside the quotes, so the line also works when pasted into a shell, and no
    backslash is followed by another, which only some crons would take for an escape.
    """
    if re.search("[\x00-\x1f]", text):
        message = f"A crontab line cannot hold the control character in {text!r}. Rename it."
        raise HalflifeError("bad_path", message)
    # Each `%` is a piece of its own, and each backslash ends a piece.
    pieces = re.findall(r"%|[^%\\]*\\|[^%\\]+", text)
    return "".join("\\%" if piece == "%" else shlex.quote(piece) for piece in pieces)


def _tag(root: Path) -> str:
    return f"# halflife {hashlib.sha256(os.fsencode(root)).hexdigest()[:8]}"


def installed(root: Path) -> list[str]:
    """The store's lines that are in the crontab now."""
    return [os.fsdecode(line).rstrip() for line in _read_crontab() if _belongs_to(root, line)]


def install(store: Store, *, prune: bool = True) -> list[str]:
    """Put the store's lines in place of those it had, and return them."""
    new_lines = lines(store.settings, prune=prune)
    _replace_lines(store.root, new_lines)
    jobs.mark_scheduled(store)
    return new_lines


def remove(root: Path) -> list[str]:
    """Take the store's lines out, and return them. The store itself may be gone."""
    return _replace_lines(root, [])


def _belongs_to(root: Path, line: bytes) -> bool:
    return line.rstrip().endswith(_tag(root).encode())


def _replace_lines(root: Path, new_lines: list[str]) -> list[str]:
    """Put `new_lines` where the store's first line was, or at the end. Returns the old lines."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    with locked(cache_folder() / "crontab.lock"):
        before = _read_crontab()
        positions = [number for number, line in enumerate(before) if _belongs_to(root, line)]
        after = [line for number, line in enumerate(before) if number not in positions]
        insert_at = positions[0] if positions else len(after)
        after[insert_at:insert_at] = map(os.fsencode, new_lines)
        if after != before:
            _crontab("-", b"".join(line + b"\n" for line in after))
    return [os.fsdecode(before[number]) for number in positions]


def _read_crontab() -> list[bytes]:
    listing = _crontab("-l")
    return listing.removesuffix(b"\n").split(b"\n") if listing else []


def _crontab(option: str, stdin: bytes = b"") -> bytes:
    """Run `crontab`, and return its output. That is empty for a user who has no crontab.

    Any other failure raises, or an unreadable crontab would be taken for empty and overwritten.
    """
    command = ["crontab", option]
    environment = os.environ | {"LC_ALL": "C"}
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, env=environment)
    except FileNotFoundError:
        message = "There is no `crontab` command. Install cron, or run `memory serve` instead."
        raise HalflifeError("no_cron", message) from None
    stderr = done.stderr.decode(errors="replace").strip()
    has_none = option == "-l" and re.search(r"(?i)no crontab|can't open.*no such file", stderr)
    if done.returncode and not has_none:
        raise HalflifeError(
            "crontab",
            f"`crontab {option}` failed, and your crontab is as it was: {stderr}\n"
            "`memory serve` runs the same schedules without cron.",
        )
    return done.stdout


def schedule_problems(root: Path, *, serving: bool = False) -> list[Problem]:
    """What is wrong with the schedules. `serving` says that `memory serve` is running them."""
    store = Store(root)
    try:
        schedules = jobs.scheduled(store.settings)
    except HalflifeError as error:
        return [Problem(FILE_NAME, None, "error", error.message)]
    faults = _crontab_faults(store, is_needed=bool(schedules) and not serving)
    problems = [Problem("crontab", None, "warning", fault) for fault in faults]
    for job in schedules:
        last_run = jobs.last_run(store, job)
        if last_run and last_run.outcome == "failed":
            message = f"{job} failed at {last_run.at}: {one_line(last_run.message, 400)}"
            message += f" Then run `memory cron --run {job}`."
            problems.append(Problem(f".memory/jobs/{job}.json", None, "warning", message))
    return problems


def _crontab_faults(store: Store, *, is_needed: bool) -> Iterator[str]:
    """Say if the store's lines are missing, out of date, or not being run."""
    try:
        ours = [line for line in installed(store.root) if not line.lstrip().startswith("#")]
    except HalflifeError:
        ours = []
    if not ours:
        if is_needed:
            fix = "Run `memory cron --install`, or keep" if shutil.which("crontab") else "Keep"
            yield f"nothing runs this store's schedules here. {fix} `memory serve` running."
        return
    prune = any(" --run prune-" in line for line in ours)
    schedules = jobs.scheduled(store.settings, prune=prune)
    # The variables came from the shell in which the lines were installed, so they are not compared.
    expected = [(str(one).split(), _command(store.root, job)) for job, one in schedules.items()]
    are_expected = (
        any(line.split()[:5] == times and line.endswith(command) for times, command in expected)
        for line in ours
    )
    if len(ours) != len(expected) or not all(are_expected):
        install = "memory cron --install" + ("" if prune else " --no-prune")
        yield f"its lines are for other settings or another installation. Run `{install}`."
        return
    for job, schedule in schedules.items():
        due = jobs.next_due(store, job, schedule)
        if due and due + _MAX_DELAY < datetime.now(UTC):
            yield (
                f"{job} has not run since it was due on {due:%Y-%m-%d}. Check that cron is "
                "running. On a machine that sleeps, `memory serve` catches up."
            )
