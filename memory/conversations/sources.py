"""Which transcripts a command reads."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from memory.errors import HalflifeError
from memory.harnesses.transcripts import Transcript, captures_in, read_transcript, transcripts_of
from memory.support.git import Git
from memory.support.json_records import Warn
from memory.workspace import Workspace


def transcripts(workspace: Workspace, sources: Sequence[str]) -> Iterator[Transcript]:
    """Those at `sources`, or else this repository's. It raises if conversations are turned off."""
    if not workspace.settings["conversations.enabled"]:
        raise HalflifeError(
            "usage", "Conversations are not read here, because `conversations.enabled` is false."
        )
    if sources:
        return _named(sources, workspace.warn)
    return transcripts_of(_checkouts(workspace.settings.repository()), workspace.warn)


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


def _checkouts(checkout: Path) -> list[Path]:
    """A checkout, and all the worktrees of its repository."""
    if not (checkout / ".git").exists():
        return [checkout]  # Git would answer for a repository around it, such as the home folder.
    listing = os.fsdecode(Git(checkout).try_bytes("worktree", "list", "--porcelain"))
    lines = [line for line in listing.split("\n") if line.startswith("worktree ")]
    return [checkout, *(Path(line.removeprefix("worktree ")) for line in lines)]
