"""Pointing the originals' references at the notes that were made of them."""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from memory.importing.origins import Origins
from memory.importing.readers.records import names
from memory.importing.readers.records.dates import date_in_name
from memory.notes import ids
from memory.notes.markdown import prose_lines
from memory.support.files import path_from

_LINK = re.compile(
    # Inline code is matched first, so that a link inside it is left alone.
    r"`+[^`]*`+"
    # A wiki link: `[[name#part|label]]`.
    r"|\[\[(?P<name>[^\[\]|#\\]{1,300})(?P<part>#[^\[\]|\\]{0,300})?(?P<label>\\?\|[^\[\]]*)?\]\]"
    # The path in `[label](path)` or `[label]: path`. It has no colon, so URLs do not match.
    r"|(?P<opening>\]\(|^\[[^\]^]+\]: +)(?P<path><[^<>:#]{1,300}>|[^\s()<>:#]{1,300}(?=[\s)#]|$))"
)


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
        self._in_file: dict[Path, list[Target]] = defaultdict(list)
        for target in targets:
            self._in_file[target.file].append(target)
            is_first = self._by_file.setdefault(target.file, target) is target
            if target.names is None:
                continue
            if is_first:
                self._by_stem[ids.reference(target.file.stem)].append(target)
            for name in target.names:
                self._by_name[ids.reference(name)].append(target)

    def find(self, written: str, origin: Path) -> Target | None:
        """What a link, a path, a record's name or a title in the file `origin` refers to."""
        link = re.fullmatch(r"\[([^\[\]]*)\]\(\s*<?(.*?)>?(?:\s+\".*\")?\s*\)", written)
        label, address = link.groups() if link else (written, written)
        path, _, fragment = address.partition("#")
        if "://" in path:
            # Its number may be that of another project's record, so only the whole name counts.
            return self._only_note_of(origin.parent / unquote(path).rpartition("/")[2])
        file = self._absolute_path(path, origin) if path else origin
        if len(self._in_file.get(file, ())) > 1:
            return self._find_in_log(file, fragment, label)
        if path and file in self._by_file:
            return self._by_file[file]
        if link and os.path.isfile(file):
            return None
        name, rest = names.split_name(label.strip("`*"))
        if name and not rest:
            return self._find_record(name, origin)
        if target := self._find_by_name(path if link else written, origin):
            return self._only_note_of(target.file) or self._find_in_log(target.file, "", label)
        if name and link:
            return self._find_record(name, origin)
        day = date_in_name(written) if re.fullmatch(r"[\d-]+", written) else None
        return _only(self._by_day.get((origin.parent, day), [])) if day else None

    def _only_note_of(self, file: Path) -> Target | None:
        return _only(self._in_file.get(file, []))

    def _find_in_log(self, file: Path, fragment: str, label: str) -> Target | None:
        """The one of a file's notes that a link's label or the part after its `#` names."""
        for wording in (label, fragment):
            name, _ = names.split_name(wording)
            if name and (target := _only(self._numbered(file, name))):
                return target
            titled = self._by_name.get(ids.reference(wording), [])
            if target := _only([each for each in titled if each.file == file]):
                return target
        return None

    def _find_record(self, name: names.RecordName, origin: Path) -> Target | None:
        """The record with a name: in the same log, or else the same folder or collection."""
        for place in (origin, origin.parent, names.collection_of(origin)):
            if place and (found := self._numbered(place, name)):
                return _only(found)
        is_distinct = name.prefix not in ("", "ADR")
        return _only(self._by_name.get(ids.reference(name.alias), [])) if is_distinct else None

    def _numbered(self, place: Path, name: names.RecordName) -> list[Target]:
        """The records in `place` with that very name, or else those that it may be short for."""
        candidates = self._by_number.get((place, name.number), [])
        exact = [target for prefix, target in candidates if prefix == name.prefix]
        return exact or [
            target
            for prefix, target in candidates
            if not name.prefix
            or prefix.endswith(f"-{name.prefix}")
            or (not prefix and (name.prefix == "ADR" or name.prefix in place.name.upper()))
        ]

    @functools.cached_property
    def _by_number(self) -> dict[tuple[Path, int], list[tuple[str, Target]]]:
        """Each record with its prefix, under its number and each file or folder that holds it."""
        found = defaultdict(list)
        for file, targets in self._in_file.items():
            places = {file, file.parent, names.collection_of(file) or file}
            for target in targets:
                split = map(names.split_name, (target.names or ())[1:])
                aliases = {name for name, rest in split if not rest}
                for name in filter(None, {names.name_of(file), *aliases}):
                    for place in places:
                        found[place, name.number].append((name.prefix, target))
        return found

    @functools.cached_property
    def _by_day(self) -> dict[tuple[Path, date | None], list[Target]]:
        found = defaultdict(list)
        for file, target in self._by_file.items():
            found[file.parent, date_in_name(file.stem)].append(target)
        return found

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
            base = self._origins.top_of(origin)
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
        relative = path_from(note_file.parent, destination)
        escaped = re.sub(r"[\s()<>#%]", lambda character: quote(character[0]), relative)
        return link["opening"] + escaped

    def _destination(self, link: str, origin: Path) -> Path | None:
        """The note that was made of the linked file, or else that file if every clone has it."""
        file = self._absolute_path(link, origin)
        if target := self._by_file.get(file):
            return target.path
        return file if self._origins.is_shared(file) and os.path.lexists(file) else None


def _only(targets: list[Target]) -> Target | None:
    """The target, if all of them are one note."""
    return targets[0] if len({target.id for target in targets}) == 1 else None
