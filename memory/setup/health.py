"""What `doctor` says of the harnesses."""

import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from memory.errors import HalflifeError, Problem
from memory.harnesses import HARNESSES, Harness
from memory.hooks import failures
from memory.setup import edits
from memory.setup.setup import default_project, plan
from memory.setup.wiring import Wiring, installed_commands, read_settings, read_text


def problems(root: Path | None) -> list[Problem]:
    """Faults of the set-up in a store, and recent failures of hooks. `None` is no store."""
    found = [it for harness in HARNESSES.values() if root for it in _of_harness(root, harness)]
    return found + failures.recent(root, root or Path.cwd())


def _of_harness(root: Path, harness: Harness) -> Iterator[Problem]:
    project = default_project(root, harness)
    name, again = harness.hook_file.path, f"Run `memory setup {harness.name}`."
    if f" hook --harness {harness.name}" not in read_text(project / name):
        return
    try:
        files = plan(Wiring(harness, project, wanted=True))
        programs = {shlex.split(it)[0] for it in installed_commands(project, harness)}
    except (HalflifeError, OSError, ValueError) as error:
        yield Problem(name, None, "error", str(error).replace(" Nothing was changed.", ""))
        return
    for program in sorted(programs):
        if not shutil.which(program):
            message = f"its hooks run `{program}`, which is not found here, so they do nothing."
            yield Problem(name, None, "error", f"{message} Put it on PATH, or: {again}")
    settings = read_settings(project, harness)
    hooks = settings.get("hooks", {})
    if lacking := [it for it in harness.hooks.events if not edits.hook_commands(hooks.get(it))]:
        yield Problem(name, None, "warning", f"there is no hook for {', '.join(lacking)}. {again}")
    if settings.get("disableAllHooks"):
        yield Problem(name, None, "warning", "`disableAllHooks` keeps the hooks from running.")
    for file in files.values():
        if file.old is None:
            yield Problem(file.name, None, "warning", f"it is missing. {again}")
