"""Pointing the originals' references at the notes that were made of them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from memory.importing.origins import Origins
from memory.importing.readers.decision_records import number_of
from memory.notes import ids
from memory.notes.markdown import prose_lines

_LINK = re.compile(
    # Inline code is matched first, so that a link inside it is left alone.
    r"`+[^`]*`+"
    # A wiki link: `[[name#part|label]]`.
    r"|\[\[(?P<name>[^\[\]|#\\]{1,300})(?P<part>#[^\[\]|\\]{0,300})?(?P<label>\\?\|[^\[\]]*)?\]\]"
    # The path in `[label](path)` or `[label]: path`. It has no colon, so URLs do not match.
    r"|(?P<opening>\]\(|^\[[^\]^]+\]: +)(?P<path><[^<>:#]{1,300}>|[^\s()<>:#]{1,300}(?=[\s)#]|$))"
)
_RECORD_NUMBER = re.compile(r"(?i)(?:adr[-_ #]*)?(\d{1,5})")


class Target(NamedTuple):
    """An original, the other names that it goes by, and its note's id and file."""

    file: Path
    names: tuple[str, ...] | None
    """This is `None` if the target cannot be reached by name."""
    id: str
    path: Path


class Links:
    """Finds the note that a reference means. A file that made several notes means the first."""

    def __init__(self, targets: Iterable[Target], origins: Origins) -> None:
        self._origins = origins
        self._by_file: dict[Path, Target] = {}
        self._by_stem: dict[str, list[Target]] = defaultdict(list)
        self._by_name: dict[str, list[Target]] = defaultdict(list)
        self._by_number: dict[tuple[Path, int | None], list[Target]] = defaultdict(list)
        for target in targets:
            if target.file in self._by_file:
                continue
            self._by_file[target.file] = target
            self._by_number[target.file.parent, number_of(target.file)].append(target)
            if target.names is not None:
                self._by_stem[ids.reference(target.file.stem)].append(target)
                for name in target.names:
                    self._by_name[ids.reference(name)].append(target)

    def find(self, written: str, origin: Path) -> Target | None:
        """What a path, a record's number or a name in the file `origin` refers to."""
        path = self._absolute_path(written.partition("#")[0], origin)
        if target := self._by_file.get(path):
            return target
        if number := _RECORD_NUMBER.fullmatch(written):
            numbered = self._by_number.get((origin.parent, int(number[1])), [])
            return numbered[0] if len(numbered) == 1 else None
        return self._find_by_name(written, origin)

    def _find_by_name(self, written: str, origin: Path) -> Target | None:
        """Look a name up as Obsidian does: file names beat titles, and the nearest file wins."""
        name = ids.reference(written)
        same_stem = self._by_stem.get(name.rpartition("/")[2], [])
        same_path_ending = [
            target
            for target in same_stem
            if f"/{ids.reference(target.file.as_posix())}".endswith(f"/{name}")
        ]

        def distance(target: Target) -> tuple[int, int]:
            shared_folders = set(target.file.parents).intersection(origin.parents)
            return -len(shared_folders), len(target.file.parts)

        return min(same_path_ending or self._by_name.get(name, []), key=distance, default=None)

    def _absolute_path(self, link: str, origin: Path) -> Path:
        """The file that `link` names when it stands in the file `origin`."""
        path = unquote(link.strip("<>"))
        if not path.startswith("/"):
            base = origin.parent
        elif self._origins.is_shared(origin):
            base = self._origins.repository
        else:
            base = self._origins.top
        return Path(os.path.normpath(base / path.lstrip("/")))

    def rewrite(self, body: str, origin: Path, note_file: Path) -> str:
        """`body` with links that work from `note_file`. Code and dead links stay as written."""

        def rewrite_link(link: re.Match[str]) -> str:
            if link["name"]:
                return self._rewrite_wiki_link(link, origin)
            if link["path"]:
                return self._rewrite_path_link(link, origin, note_file)
            return link[0]

        lines = body.split("\n")
        changed_lines = {}
        for number, line in enumerate(lines):
            if "]" in line:
                rewritten = _LINK.sub(rewrite_link, line)
                if rewritten != line:
                    changed_lines[number] = rewritten
        if changed_lines:
            for number, line in prose_lines(body, 0):
                lines[number] = changed_lines.get(number, line)
        return "\n".join(lines)

    def _rewrite_wiki_link(self, link: re.Match[str], origin: Path) -> str:
        target = self._find_by_name(link["name"].strip(), origin)
        if target is None:
            return link[0]
        is_in_table = link.string.lstrip().startswith("|")
        separator = "\\|" if is_in_table else "|"
        label = link["label"] or f"{separator}{link['name']}"
        return f"[[{target.id}{link['part'] or ''}{label}]]"

    def _rewrite_path_link(self, link: re.Match[str], origin: Path, note_file: Path) -> str:
        destination = self._destination(link["path"], origin)
        if destination is None:
            return link[0]
        relative = Path(os.path.relpath(destination, note_file.parent)).as_posix()
        escaped = re.sub(r"[\s()<>#%]", lambda character: quote(character[0]), relative)
        return link["opening"] + escaped

    def _destination(self, link: str, origin: Path) -> Path | None:
        """The note that was made of the linked file, or else that file if every clone has it."""
        file = self._absolute_path(link, origin)
        if target := self._by_file.get(file):
            return target.path
        return file if self._origins.is_shared(file) and os.path.lexists(file) else None
