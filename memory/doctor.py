"""`memory doctor`: it runs the check of each part of Halflife, and collects the problems."""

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
    """What `doctor` found. `checks` maps each part that was checked to its problems."""

    checks: dict[str, list[Problem]]

    @property
    def problems(self) -> list[Problem]:
        return [problem for problems in self.checks.values() for problem in problems]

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
        store_problems = [Problem(FILE_NAME, None, "error", error.message)]
        return Diagnosis({"store": store_problems, "harnesses": harnesses.problems(None)})
    checks: dict[str, Callable[[], list[Problem]]] = {
        "store": lambda: _store_problems(memory),
        "git": lambda: _git_problems(memory),
        "model": lambda: _model_problems(memory),
        "index": memory.verify_index,
        "service": lambda: service.service_problems(memory.root),
        "schedules": lambda: schedule_problems(
            memory.root, serving=service.is_serving(memory.root)
        ),
        "harnesses": lambda: harnesses.problems(memory.root),
    }
    with memory:
        return Diagnosis({name: _run_check(name, check) for name, check in checks.items()})


def _run_check(name: str, check: Callable[[], list[Problem]]) -> list[Problem]:
    """Run one check. If it raises an error, return that as a problem, so the others still run."""
    try:
        return check()
    except (HalflifeError, OSError) as error:
        return [Problem(name, None, "error", str(error))]


def _store_problems(memory: Memory) -> list[Problem]:
    """List lint's errors and the problems of the settings. Warnings and incidents are counted."""
    folder = memory.settings["paths.knowledge"]
    lint_problems = memory.lint()
    problems = [
        problem
        for problem in lint_problems
        if problem.severity == "error" or problem.path == FILE_NAME
    ]
    if warning_count := len(lint_problems) - len(problems):
        message = f"it has {plural(warning_count, 'warning')}. Run `memory lint`."
        problems.append(Problem(folder, None, "warning", message))
    if incident_count := len(memory.incidents()):
        message = f"it has {plural(incident_count, 'incident')}. Run `memory incidents`."
        problems.append(Problem(folder, None, "warning", message))
    if not os.access(memory.root, os.W_OK):
        message = "it is read-only, so nothing can be recorded. Check its permissions."
        problems.append(Problem(str(memory.root), None, "warning", message))
    return problems


def _git_problems(memory: Memory) -> list[Problem]:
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


def _model_problems(memory: Memory) -> list[Problem]:
    status = embedding.status(memory.settings.model, memory.settings.backend)
    return [] if status.ready else [Problem("model", None, "error", status.message)]
