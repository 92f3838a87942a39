"""`memory doctor`: it runs the check of each part of Halflife, and collects the problems."""

import importlib
import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date

from memory import embedding
from memory.api import Memory
from memory.embedding import platforms
from memory.embedding.models import silence_telemetry
from memory.errors import HalflifeError, Problem
from memory.learning.progress import problems as learning_problems
from memory.notes import git_history
from memory.notes.store import Store
from memory.schedules.cron import schedule_problems
from memory.service.claim import is_serving, service_problems
from memory.settings import FILE_NAME
from memory.setup import health as harnesses
from memory.support.git import MIN_VERSION_FOR_SYNC, Git
from memory.support.project import repository_of
from memory.support.text import plural

_GIT_NEEDS = {
    "`check --diff`": (2, 28),
    "`review` of deleted code": (2, 29),
    "`sync`": MIN_VERSION_FOR_SYNC,
}
"""The first two need `--no-relative`, and the patches of merges."""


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
        others = {"system": _system_problems(), "harnesses": harnesses.problems(None)}
        return Diagnosis({"store": store_problems, **others})
    checks: dict[str, Callable[[], list[Problem]]] = {
        "store": lambda: _store_problems(memory),
        "system": _system_problems,
        "git": lambda: [Problem("git", None, "warning", fault) for fault in _git_faults(memory)],
        "model": lambda: _model_problems(memory),
        "index": memory.verify_index,
        "service": lambda: service_problems(memory.root),
        "schedules": lambda: schedule_problems(memory.root, serving=is_serving(memory.root)),
        "harnesses": lambda: harnesses.problems(memory.root),
        "learning": lambda: learning_problems(memory.settings),
    }
    results = {}
    with memory:
        for name, check in checks.items():
            try:
                results[name] = check()
            except (HalflifeError, OSError) as error:
                results[name] = [Problem(name, None, "error", str(error))]
    return Diagnosis(results)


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


def _system_problems() -> list[Problem]:
    """Whether the model's runtime loads, and whether this Python and system are supported."""
    obstacle = platforms.obstacle(platforms.current())
    silence_telemetry()
    try:
        importlib.import_module("onnxruntime")
    except ImportError as error:
        fix = f"The likely cause: {obstacle}." if obstacle else "Install Halflife again."
        message = f"ONNX Runtime does not load, so the default model cannot run ({error}). {fix}"
        return [Problem("system", None, "error", message)]
    if obstacle:
        return [Problem("system", None, "warning", f"it is not supported: {obstacle}.")]
    return []


def _git_faults(memory: Memory) -> Iterator[str]:
    """Say if git is missing or old, or keeps no history of the notes. Its failure is raised."""
    if not shutil.which("git"):
        yield "it is not on PATH, so `sync` fails and `log` misses hand edits. Install it."
        return
    git = Git(memory.root, literal_paths=False)
    version = git.version()
    needs = [
        f"{feature} needs {major}.{minor}"
        for feature, (major, minor) in _GIT_NEEDS.items()
        if version < (major, minor)
    ]
    if needs:
        yield f"this is git {'.'.join(map(str, version))}, and {', '.join(needs)}. Upgrade it."
    if repository_of(memory.root) is None and not git.try_output("rev-parse", "--git-dir"):
        yield "the store is in no repository, so a deleted note is gone. Run `git init`."
        return
    git_history.require_readable(Store(memory.root, memory.settings))
    folder = memory.settings["paths.knowledge"]
    if git.try_output("check-ignore", "--", f"{folder}/lessons/note.md"):
        yield f"it ignores {folder}, so notes are never shared. Remove that from .gitignore."


def _model_problems(memory: Memory) -> list[Problem]:
    name, backend = memory.settings.model, memory.settings.backend
    status = embedding.status(name, backend)
    if status.ready and embedding.known_key(name, backend):
        embedding.load(name, backend, build=False)  # It raises if the model does not run here.
    return [] if status.ready else [Problem("model", None, "error", status.message)]
