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
    r"`+[^`]*`+"
    r"|\[\[(?P<name>[^\[\]|#\\]{1,300})(?P<part>#[^\[\]|\\]{0,300})?(?P<label>\\?\|[^\[\]]*)?\]\]"
    r"|(?P<opening>\]\(|^\[[^\]^]+\]: +)(?P<path><[^<>:#]{1,300}>|[^\s()<>:#]{1,300}(?=[\s)#]|$))"
)
_NUMBER = re.compile(r"(?i)(?:adr[-_ #]*)?(\d{1,5})")


class Target(NamedTuple):
    """An original, the other names that it goes by, and its note's id and file."""

    file: Path
    names: tuple[str, ...] | None
    """`None` if only a link to its path may lead to it."""
    id: str
    path: Path


class Links:
    def __init__(self, targets: Iterable[Target], origins: Origins) -> None:
        """Where one file made several notes, its links lead to the first."""
        self._origins = origins
        self._by_file: dict[Path, Target] = {}
        self._by_stem: dict[str, list[Target]] = defaultdict(list)
        self._by_name: dict[str, list[Target]] = defaultdict(list)
        self._by_number: dict[tuple[Path, int | None], list[Target]] = defaultdict(list)
        for target in targets:
            if self._by_file.setdefault(target.file, target) is target:
                if target.names is not None:
                    self._by_stem[ids.reference(target.file.stem)].append(target)
                self._by_number[target.file.parent, number_of(target.file)].append(target)
                for name in target.names or ():
                    self._by_name[ids.reference(name)].append(target)

    def find(self, written: str, origin: Path) -> Target | None:
        """What a path, a record's number or a name in the file `origin` refers to."""
        if found := self._by_file.get(self._beside(origin, written.partition("#")[0])):
            return found
        if number := _NUMBER.fullmatch(written):
            numbered = self._by_number.get((origin.parent, int(number[1])), [])
            return numbered[0] if len(numbered) == 1 else None
        return self._named(written, origin)

    def _named(self, written: str, origin: Path) -> Target | None:
        """As in Obsidian: a file name before a title, and of several files the nearest."""
        name = ids.reference(written)
        files = self._by_stem.get(name.rpartition("/")[2], [])
        fitting = [
            it for it in files if f"/{ids.reference(it.file.as_posix())}".endswith(f"/{name}")
        ]

        def distance(target: Target) -> tuple[int, int]:
            shared = set(target.file.parents).intersection(origin.parents)
            return -len(shared), len(target.file.parts)

        return min(fitting or self._by_name.get(name, []), key=distance, default=None)

    def _beside(self, origin: Path, link: str) -> Path:
        path = unquote(link.strip("<>"))
        site = self._origins.repository if self._origins.is_shared(origin) else self._origins.top
        base = site if path.startswith("/") else origin.parent
        return Path(os.path.normpath(base / path.lstrip("/")))

    def rewrite(self, body: str, origin: Path, note: Path) -> str:
        """`body` with links that work from the file `note`. Code and dead links stay as written."""

        def mended(found: re.Match[str]) -> str:
            if found["name"] and (target := self._named(found["name"].strip(), origin)):
                bar = "\\|" if found.string.lstrip().startswith("|") else "|"
                label = found["label"] or f"{bar}{found['name']}"
                return f"[[{target.id}{found['part'] or ''}{label}]]"
            if found["path"] and (path := self._moved(found["path"], origin)):
                relative = Path(os.path.relpath(path, note.parent)).as_posix()
                escaped = re.sub(r"[\s()<>#%]", lambda it: quote(it[0]), relative)
                return found["opening"] + escaped
            return found[0]

        lines = body.split("\n")
        changed = {
            number: rewritten
            for number, line in enumerate(lines)
            if "]" in line and (rewritten := _LINK.sub(mended, line)) != line
        }
        if changed:
            for number, line in prose_lines(body, 0):
                lines[number] = changed.get(number, line)
        return "\n".join(lines)

    def _moved(self, link: str, origin: Path) -> Path | None:
        """A link's note, or else its file if every clone has that."""
        file = self._beside(origin, link)
        if target := self._by_file.get(file):
            return target.path
        return file if self._origins.is_shared(file) and os.path.lexists(file) else None
