"""Which transcripts a command reads."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from memory.errors import HalflifeError
from memory.transcripts.reading import captures_in
from memory.transcripts.turns import Transcript, read_transcript
from memory.workspace import Workspace


def transcripts(workspace: Workspace, sources: Sequence[str]) -> Iterator[Transcript]:
    """Those at `sources`, or else this repository's. It raises if conversations are turned off."""
    if not workspace.settings["conversations.enabled"]:
        raise HalflifeError(
            "usage", "Conversations are not read here, because `conversations.enabled` is false."
        )
    return _read(workspace, sources)


def _read(workspace: Workspace, sources: Sequence[str]) -> Iterator[Transcript]:
    for source in map(Path, sources):
        for file in captures_in(source) if source.is_dir() else [source]:
            try:
                yield read_transcript(file, workspace.warn)
            except (HalflifeError, OSError) as error:
                workspace.warn(f"Skipped: {error}")
