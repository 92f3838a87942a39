"""The checks that `doctor` makes of each harness's set-up."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from memory.errors import HalflifeError, Problem
from memory.harnesses import HARNESSES
from memory.harnesses.harness import Harness
from memory.setup.hook_failures import recent_failures
from memory.setup.our_hooks import OurHooks, is_set_up, read_setting, words_of
from memory.setup.setup import default_project, plan, unread_instructions
from memory.setup.wiring import Wiring


def problems(root: Path | None) -> list[Problem]:
    """Faults in the set-up, and recent failures of hooks. `root` is `None` if there is no store."""
    faults: list[Problem] = []
    if root:
        for harness in HARNESSES.values():
            faults += _harness_problems(default_project(root, harness), harness)
    return faults + recent_failures(root)


def _harness_problems(project: Path, harness: Harness) -> Iterator[Problem]:
    if not is_set_up(project, harness):
        return
    hook_file = harness.hook_file.path
    remedy = f"Run `memory setup {harness.name}`."
    try:
        files = plan(Wiring(harness, project, wanted=True))
    except (HalflifeError, OSError) as error:
        yield Problem(hook_file, None, "error", str(error).replace(" Nothing was changed.", ""))
        return
    settings = read_setting(project / hook_file) or {}
    hooks = settings.get("hooks", {})
    ours = OurHooks(project, harness)
    for program in sorted({words_of(command)[0] for command in ours.commands(settings)}):
        if not shutil.which(program):
            message = f"its hooks run `{program}`, which is not found here, so they do nothing."
            yield Problem(hook_file, None, "error", f"{message} Put it on PATH, or: {remedy}")
    if missing := [event for event in harness.events if not ours.commands(hooks.get(event))]:
        message = f"there is no hook for {', '.join(missing)}. {remedy}"
        yield Problem(hook_file, None, "warning", message)
    for event in harness.unsubscribed_events:
        if ours.commands(hooks.get(event)):
            message = f"the hook for {event} may block every tool call. {remedy}"
            yield Problem(hook_file, None, "warning", message)
    if (switch := harness.hook_file.off_switch) and settings.get(switch):
        yield Problem(hook_file, None, "warning", f"`{switch}` keeps the hooks from running.")
    for name, message in unread_instructions(harness, files.values()):
        yield Problem(name, None, "warning", message)
    for file in files.values():
        if file.old is None:
            yield Problem(file.name, None, "warning", f"it is missing. {remedy}")
