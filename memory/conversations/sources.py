"""Which transcripts a command reads."""

import contextlib
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from memory.errors import HalflifeError
from memory.harnesses import conversations_in_environment
from memory.harnesses.logs import Project
from memory.harnesses.transcripts import Transcript, captures_in, read_transcript, transcripts_of
from memory.notes.store import Store
from memory.settings import FILE_NAME
from memory.support.files import locked, write_atomic
from memory.support.git import Git
from memory.support.json_records import Warn, mapping, parsed, sequence, string
from memory.support.project import main_checkout
from memory.workspace import Workspace

_WORKTREES_FILE = "worktrees.json"
_LOCK_SECONDS = 1


def transcripts(workspace: Workspace, sources: Sequence[str]) -> Iterator[Transcript]:
    """Those at `sources`, or else this repository's. It raises if conversations are turned off."""
    if not workspace.settings["conversations.enabled"]:
        raise HalflifeError(
            "usage", "Conversations are not read here, because `conversations.enabled` is false."
        )
    if sources:
        return _named(sources, workspace.warn)
    return transcripts_of(_project(workspace), workspace.warn)


def has_conversations(workspace: Workspace) -> bool:
    """Whether this repository has any but the caller's own. It stops at the first."""
    if not workspace.settings["conversations.enabled"]:
        return False
    callers = set(conversations_in_environment())
    found = transcripts_of(_project(workspace), lambda _: None)
    return any(not one.is_subagent and one.conversation not in callers for one in found)


def _named(sources: Sequence[str], warn: Warn) -> Iterator[Transcript]:
    """Each transcript once. A file that is none, or cannot be read, is a warning."""
    seen = set()
    for source in map(Path, sources):
        for file in captures_in(source, with_subagents=True) if source.is_dir() else [source]:
            real_path = os.path.realpath(file)
            if real_path in seen:
                continue
            seen.add(real_path)
            if not file.is_file():
                warn(f"Skipped: there is no file or folder {file}.")
                continue
            try:
                yield read_transcript(file, warn)
            except HalflifeError as error:
                warn(f"Skipped: {error.message}")
            except OSError as error:
                warn(f"Skipped: {file} could not be read: {error.strerror}.")


def _project(workspace: Workspace) -> Project:
    """This checkout, and all the worktrees that its repository has or was seen to have."""
    checkout = workspace.settings.repository()
    if not (checkout / ".git").exists():
        # Git would answer for a repository around it, such as the home folder.
        return Project([checkout])
    listing = os.fsdecode(Git(checkout).try_bytes("worktree", "list", "--porcelain"))
    lines = [line for line in listing.split("\n") if line.startswith("worktree ")]
    present = [checkout, *(Path(line.removeprefix("worktree ")) for line in lines)]
    return Project(present, remember_worktrees(workspace.store, present))


def remember_worktrees(store: Store, present: Sequence[Path]) -> list[Path]:
    """Add some checkouts of one repository to those seen before, and return all that were seen.

    The list is kept in the main checkout's store, since a worktree's own goes with the worktree.
    A path that holds another repository is forgotten. Where nothing can be written, nothing is.
    """
    main = main_checkout(present[0])
    seen: set[Path] = set()
    with contextlib.suppress(OSError, HalflifeError):
        if (main_checkout(store.root) / FILE_NAME).exists():
            store = Store(main_checkout(store.root))
        file = store.state_path(_WORKTREES_FILE, create=False)
        before = _stored(file).get(str(main), [])
        seen = {*present, *(path for path in map(Path, before) if _may_be_worktree_of(main, path))}
        paths = {str(path) for path in seen if path != main}
        if paths != set(before):
            with locked(store.state_path("worktrees.lock"), _LOCK_SECONDS):
                stored = _stored(file)
                # Agents that start together each add their own.
                stored[str(main)] = sorted(paths | set(stored.get(str(main), ())) - set(before))
                write_atomic(file, json.dumps(stored).encode(), mode=0o600)
    return sorted(seen)


def _stored(file: Path) -> dict[str, list[str]]:
    """The worktrees by their main checkout. A store of its own may serve several repositories."""
    stored = mapping(parsed(file.read_text("ascii", "replace"))) if file.exists() else {}
    return {main: list(map(string, sequence(paths))) for main, paths in stored.items()}


def _may_be_worktree_of(main: Path, path: Path) -> bool:
    return path.is_absolute() and (not os.path.exists(path / ".git") or main_checkout(path) == main)
