"""`memory doctor`: every part's own check, in one list."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

from memory import embedding
from memory.api import Memory
from memory.errors import HalflifeError, Problem
from memory.git import Git
from memory.schedules.health import schedule_problems
from memory.service import health as service
from memory.settings import FILE_NAME
from memory.setup import health as harnesses
from memory.text import plural


@dataclass(frozen=True)
class Diagnosis:
    """`checks` has each part that was looked at, with what was found there."""

    checks: dict[str, list[Problem]]

    @property
    def problems(self) -> list[Problem]:
        return [problem for found in self.checks.values() for problem in found]

    def as_json(self) -> dict[str, object]:
        return {"problems": self.problems, "checked": list(self.checks)}


def diagnose(
    store: str | os.PathLike[str] | None = None, *, today: date | str | None = None
) -> Diagnosis:
    """Check a store and this machine's set-up. It changes no note and downloads nothing."""
    try:
        memory = Memory(store, today=today, on_warning=lambda _: None)
    except HalflifeError as error:
        if error.code == "usage":
            raise
        unopened = [Problem(FILE_NAME, None, "error", error.message)]
        return Diagnosis({"store": unopened, "harnesses": harnesses.problems(None)})
    parts: dict[str, Callable[[], list[Problem]]] = {
        "store": lambda: _of_store(memory),
        "git": lambda: _of_git(memory),
        "model": lambda: _of_model(memory),
        "index": memory.verify_index,
        "service": lambda: service.service_problems(memory.root),
        "schedules": lambda: schedule_problems(
            memory.root, serving=service.is_serving(memory.root)
        ),
        "harnesses": lambda: harnesses.problems(memory.root),
    }
    with memory:
        return Diagnosis({name: _looking(name, check) for name, check in parts.items()})


def _looking(name: str, check: Callable[[], list[Problem]]) -> list[Problem]:
    """A part that cannot even be looked at must not hide the others."""
    try:
        return check()
    except (HalflifeError, OSError) as error:
        return [Problem(name, None, "error", str(error))]


def _of_store(memory: Memory) -> list[Problem]:
    folder, linted = memory.settings["paths.knowledge"], memory.lint()
    found = [it for it in linted if it.severity == "error" or it.path == FILE_NAME]
    counts = {"lint": (len(linted) - len(found), "warning")}
    counts["incidents"] = (len(memory.incidents()), "incident")
    for command, (count, noun) in counts.items():
        if count:
            message = f"it has {plural(count, noun)}. Run `memory {command}`."
            found.append(Problem(folder, None, "warning", message))
    if not os.access(memory.root, os.W_OK):
        message = "it is read-only, so nothing can be recorded. Check its permissions."
        found.append(Problem(str(memory.root), None, "warning", message))
    return found


def _of_git(memory: Memory) -> list[Problem]:
    folder = memory.settings["paths.knowledge"]
    if not shutil.which("git"):
        message = "it is not on PATH, so `sync` fails and `log` misses hand edits. Install it."
    elif not Git(memory.root).try_output("rev-parse", "--git-dir"):
        message = "the store is in no repository, so a deleted note is gone. Run `git init`."
    elif Git(memory.root).try_output(
        "--no-literal-pathspecs", "check-ignore", "--", f"{folder}/lessons/note.md"
    ):
        message = f"it ignores {folder}, so notes are never shared. Remove that from .gitignore."
    else:
        return []
    return [Problem("git", None, "warning", message)]


def _of_model(memory: Memory) -> list[Problem]:
    status = embedding.status(memory.settings.model, memory.settings.backend)
    return [] if status.ready else [Problem("model", None, "error", status.message)]
