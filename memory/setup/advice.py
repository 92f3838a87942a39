"""What `setup` tells the user when it is done."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from memory.git import Git
from memory.harnesses import HARNESSES, Harness
from memory.setup.wiring import Wiring

_MAX_IGNORED_NAMES = 5


def advice(
    wiring: Wiring, contents: Mapping[str, bytes], paths: Sequence[str], others: Sequence[Harness]
) -> tuple[str, ...]:
    """`contents` has the edited files, and `paths` all that were written. `others` are set up."""
    return (
        *_on_program(wiring.program),
        *_on_ignored_files(wiring.project, paths),
        *_on_limits(wiring, contents),
        *_on_borrowed_hooks(wiring.harness, others),
        *_on_starting_folder(wiring),
        "Hooks never download the model or build the index, so run `memory index` once.",
        wiring.harness.next_step,
    )


def _on_program(program: str) -> Iterator[str]:
    location = shutil.which(program)
    environment = os.environ.get("VIRTUAL_ENV")
    if os.path.isabs(program):
        yield (
            f"The files name {program}, which other machines may lack. Before you commit "
            "them, put `memory` on PATH and run this again with `--command memory`."
        )
    elif location and environment and location.startswith(environment):
        yield "`memory` is in a virtual environment. Activate it before the harness starts."


def _on_ignored_files(project: Path, paths: Sequence[str]) -> Iterator[str]:
    names = {os.fsencode((project / path).resolve()): path for path in paths}
    git = Git(project, literal_paths=False)
    listing = git.try_bytes("check-ignore", "-z", "--stdin", stdin=b"\0".join(names))
    ignored = [names[path] for path in listing.split(b"\0") if path in names]
    if not ignored:
        return
    shown = ", ".join(ignored[:_MAX_IGNORED_NAMES])
    if len(ignored) > _MAX_IGNORED_NAMES:
        shown += f" and {len(ignored) - _MAX_IGNORED_NAMES} more"
    yield (
        f"Git ignores {shown}, so other clones will lack that part of the set-up. "
        "To share it, use `git add --force`."
    )


def _on_limits(wiring: Wiring, contents: Mapping[str, bytes]) -> Iterator[str]:
    harness = wiring.harness
    if limit := harness.instructions.max_kibibytes:
        for name in harness.instructions.files:
            if len(contents.get(name, b"")) > limit * 1024:
                yield f"{harness.title} reads only the first {limit} KiB of {name}. Shorten it."
    if wiring.spill and not harness.hooks.replies.replacement:
        yield (
            f"No result is spilled in {harness.title}, where that would make the call fail. "
            "The agent can use `memory spill -- COMMAND`."
        )
    if harness.caveat:
        yield harness.caveat


def _on_borrowed_hooks(harness: Harness, others: Sequence[Harness]) -> Iterator[str]:
    present = [harness, *others]
    for borrower in present:
        lender = HARNESSES.get(borrower.hooks.also_runs_hooks_of or "")
        if lender and lender in present and harness in (borrower, lender):
            yield (
                f"{borrower.title} may also run the hooks in {lender.hook_file.path}. Nothing "
                "comes twice. If it then blocks tool calls, turn off its third-party hooks."
            )


def _on_starting_folder(wiring: Wiring) -> Iterator[str]:
    harness = wiring.harness
    if harness.hook_file.only_where_started:
        yield (
            f"{harness.title} takes hooks only from the folder in which it starts, so start it in "
            f"{wiring.project}. For a subfolder, run this again with `--project FOLDER`."
        )
    elif wiring.store:
        yield f"The files are in {wiring.project}, so the harness must be started there."
