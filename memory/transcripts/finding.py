"""Finding a project's transcripts where the harnesses keep them, among those of all others."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from memory.errors import HalflifeError
from memory.harnesses import HARNESSES, TranscriptPlace
from memory.text import plural
from memory.transcripts import headers
from memory.transcripts.json_records import Warn, parsed, string
from memory.transcripts.turns import Transcript, read_transcript

_HEAD_BYTES = 4096
_MAX_COMPARED_NAME = 100
"""A harness cuts a long path short when it makes a folder's name of it."""


def transcripts_of(checkouts: Sequence[Path], warn: Warn) -> Iterator[Transcript]:
    """The transcripts that say that they ran in one of these folders, or inside one."""
    project = _Project(checkouts)
    for harness in HARNESSES.values():
        place = harness.transcripts
        if place is None:
            continue
        packed = 0
        for path, known_folder in _candidates(place, project):
            if path.suffix == ".zst":
                packed += 1
                continue
            try:
                transcript = read_transcript(path, warn)
            except HalflifeError:
                continue  # A harness keeps other logs there too, and ones with nothing said yet.
            except OSError as error:
                warn(f"{path} could not be read: {error.strerror}.")
                continue
            folder = transcript.folder or known_folder
            if project.holds(folder):
                yield transcript._replace(folder=folder)
        if packed:
            warn(f"Skipped {plural(packed, 'packed transcript')} (.zst) of {harness.title}.")


class _Project:
    def __init__(self, checkouts: Sequence[Path]) -> None:
        self._roots = {*checkouts, *(Path(os.path.realpath(root)) for root in checkouts)}
        self._names = tuple(_letters(str(root))[:_MAX_COMPARED_NAME] for root in self._roots)
        self._verdicts: dict[str, bool] = {}
        # A hash cannot be undone, so of the folders inside only those on the way here are known.
        here = Path.cwd()
        known = [str(folder) for folder in (*self._roots, here, *here.parents)]
        self.by_hash = {
            headers.gemini_hash(folder): folder for folder in known if self.holds(folder)
        }

    def holds(self, folder: str) -> bool:
        if folder not in self._verdicts:
            self._verdicts[folder] = False
            with contextlib.suppress(ValueError, OSError):
                forms = [Path(folder), Path(os.path.realpath(folder))]
                is_inside = any(form.is_relative_to(root) for form in forms for root in self._roots)
                self._verdicts[folder] = is_inside and os.path.isabs(folder)
        return self._verdicts[folder]

    def may_be_named(self, name: str) -> bool:
        return _letters(name).startswith(self._names)


def _letters(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "", path).lower()


def _candidates(place: TranscriptPlace, project: _Project) -> Iterator[tuple[Path, str]]:
    """The files that may be the project's, each with its folder if only its place tells that."""
    named = os.environ.get(place.variable)
    home = Path(named, place.under_variable).expanduser() if named else Path.home() / place.home
    for group in sorted(home.glob(place.groups)):
        folder = ""
        if place.grouped_by == "path" and not project.may_be_named(group.name):
            continue
        if place.grouped_by == "project":
            folder = headers.gemini_project_of(group) or project.by_hash.get(group.name, "")
            if not project.holds(folder):
                continue
        for path in sorted(group.glob(place.files)):
            if place.grouped_by != "date" or _may_have_run_in(project, path):
                yield path, folder


def _may_have_run_in(project: _Project, path: Path) -> bool:
    """False only if the first bytes of a file name another folder."""
    try:
        with open(path, "rb") as file:
            head = file.read(_HEAD_BYTES).decode(errors="replace")
    except OSError:
        return True  # Reading it will give the reason.
    named = re.search(r'"cwd": ?("(?:[^"\\]|\\.)*+")', head)
    return named is None or project.holds(string(parsed(named[1])))
