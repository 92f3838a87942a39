"""Reading the files to import. Each one either becomes drafts or is skipped with a reason."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from memory.errors import Unreadable
from memory.harnesses.instruction_files import is_instruction_file, is_markdown
from memory.importing.drafts import Draft, SkipFile
from memory.importing.inclusions import Inclusions
from memory.importing.listing import Listing
from memory.importing.origins import Origins
from memory.importing.readers.plain_markdown import holds_decisions, read_pages
from memory.importing.readers.rule_files import read_rules, read_sections
from memory.importing.readers.rule_headers import parse_rule_file
from memory.importing.readers.skill_folders import read_skill
from memory.language.sections import split_rules
from memory.notes import ids
from memory.notes.credentials import find_credentials
from memory.notes.frontmatter import Document
from memory.notes.schema import MAX_NOTE_BYTES
from memory.notes.store import read_bytes
from memory.support.text import decode_saved, encoding_warning

_RECORD_TEMPLATE = re.compile(r"(?i)(\d+-)?template|adr-template.*")
_INDEX_ENTRY = re.compile(r"\[[^\]]*\]\([^():]+\.md\)")
"""A link to a local markdown file, as in `[Title](file.md)`."""


class ReadingOptions(NamedTuple):
    default_type: str | None
    status_words: Mapping[str, str]
    allow_secrets: bool


class Originals:
    """The drafts in the listed files, and in those that instruction files among them include."""

    def __init__(
        self,
        listing: Listing,
        origins: Origins,
        store_folders: Collection[Path],
        options: ReadingOptions,
    ) -> None:
        self.drafts: list[Draft] = []
        self.skipped = dict(listing.skipped)
        self.warnings: dict[Path, list[str]] = defaultdict(list)
        self.included: set[Path] = set()
        """The files that hold rules only because an instruction file includes them."""
        self._listing = listing
        self._origins = origins
        self._options = options
        self._has_own_type: dict[Path, bool] = {}
        self._vault_paths = {path for path in set(listing.files.values()) if _is_in_vault(path)}
        for file, path in listing.files.items():
            origins.place(file, file.parent if file == path else path)
        self._skills = {file.parent for file in listing.files if file.name == ids.SKILL_FILE}
        self._inclusions = Inclusions(origins, self._text_to_follow, listing.files, store_folders)
        self._inclusions.follow(listing.files)
        files = dict.fromkeys([*listing.files, *self._inclusions.scopes])
        self.skipped |= self._inclusions.not_followed
        self.skipped = {path: reason for path, reason in self.skipped.items() if path not in files}
        self._read_all(list(files))

    def states_type(self, draft: Draft) -> bool:
        """Whether a draft's type is more than a default, for which `--type` may have stood once."""
        if self._options.default_type:
            return True
        if draft.file not in self._has_own_type:
            # No file is a preference for its name or its folder.
            reread = self._drafts(draft.file, "preference")
            self._has_own_type[draft.file] = reread[0].fields["type"] != "preference"
        return self._has_own_type[draft.file]

    def _text_to_follow(self, file: Path) -> str:
        """A file's text if it is going to be read as rules. Reading it will report any fault."""
        if outermost_folder(file, self._skills):
            return ""
        try:
            text = decode_saved(self._checked_data(file))
        except (SkipFile, Unreadable, OSError):
            return ""
        return text if is_instruction_file(file) or not _holds_decisions(file, text) else ""

    def _read_all(self, files: list[Path]) -> None:
        """Read each file by itself, except that the files of a skill's folder are read together."""
        files_by_skill: dict[Path, list[Path]] = defaultdict(list)
        for file in files:
            if skill_folder := outermost_folder(file, self._skills):
                files_by_skill[skill_folder].append(file)
            else:
                self._read(file, [file])
        for folder, skill_files in files_by_skill.items():
            self._read(folder / ids.SKILL_FILE, skill_files)

    def _read(self, file: Path, files: list[Path]) -> None:
        """Add the drafts of `file`, or skip all of `files`: the file alone, or its whole skill."""
        try:
            if file.name == ids.SKILL_FILE and file.parent in self._skills:
                contents = self._skill_files(file.parent, files)
                self.drafts.append(read_skill(file.parent, contents, self.warnings[file].append))
            else:
                self.drafts += self._drafts(file, self._options.default_type)
        except SkipFile as error:
            reason = str(error)
        except Unreadable as error:
            reason = f"line {error.line}: {error.message.rstrip('.')}"
        except OSError as error:
            reason = f"cannot be read: {error.strerror}"
        else:
            return
        self.skipped |= dict.fromkeys(files, "part of a skill that was skipped")
        self.skipped[file] = reason

    def _skill_files(self, folder: Path, files: list[Path]) -> dict[str, bytes]:
        contents = {}
        for file in files:
            name = file.relative_to(folder).as_posix()
            if name.startswith(".") or "/." in name:
                self.skipped[file] = "a hidden file"
            elif file.stat().st_size > MAX_NOTE_BYTES and name != ids.SKILL_FILE:
                self.skipped[file] = "over 1 MiB; copy it into the skill's folder yourself"
            else:
                contents[name] = read_bytes(file)
                self._refuse_credentials(contents[name], f"{name}, ")
                if name in (ids.SKILL_FILE, ids.SKILL_KEYS_FILE):
                    self._check_encoding(file, contents[name])
        return contents

    def _checked_data(self, file: Path) -> bytes:
        is_rule_file = is_instruction_file(file)
        self._refuse_non_note(file, is_rule_file)
        if not is_rule_file and not is_markdown(file):
            raise SkipFile("not markdown")
        data = read_bytes(file)
        self._refuse_credentials(data)
        return data

    def _drafts(self, file: Path, default_type: str | None) -> list[Draft]:
        data = self._checked_data(file)
        text = decode_saved(data)
        if "\0" in text:
            raise SkipFile("not text")
        self._check_encoding(file, data)
        if is_instruction_file(file):
            return read_rules(file, parse_rule_file(data), self._origins.folder_in_project(file))
        if file.name == "MEMORY.md":
            memories = parse_rule_file(data)
            if all(_INDEX_ENTRY.match(rule.text) for rule in split_rules(memories.document.body)):
                raise SkipFile("only an index of the other memories")
            return read_sections(file, memories, default_type or "lesson")
        if file in self._inclusions.scopes and not _holds_decisions(file, text):
            self.included.add(file)
            scopes = sorted(self._inclusions.scopes[file])
            return read_rules(file, parse_rule_file(data), scopes=scopes)
        return self._pages(file, data, default_type)

    def _pages(self, file: Path, data: bytes, default_type: str | None) -> list[Draft]:
        in_vault = self._listing.files.get(file) in self._vault_paths
        return read_pages(file, Document(data), default_type, in_vault, self._options.status_words)

    def _refuse_non_note(self, file: Path, is_rule_file: bool) -> None:
        """Raise SkipFile for a personal file, a hidden file, a template or a skill without folder.

        The user can still import such a file by naming it.
        """
        path = self._listing.files.get(file)
        if file == path:
            return
        if file.name == "CLAUDE.local.md":
            raise SkipFile("one person's own; name the file to import it")
        if file.name == ids.SKILL_FILE:
            raise SkipFile("a skill; name the file to import it")
        if path is None or file in self._inclusions.scopes:
            return
        folders = [name.lower() for name in file.parent.relative_to(path).parts]
        is_hidden = file.name.startswith(".") or any(name.startswith(".") for name in folders)
        is_wanted = is_rule_file or file.parent.name == "memory" or self._listing.is_discovered
        if is_hidden and not is_wanted:
            raise SkipFile("a hidden file")
        is_filed_as_template = "templates" in folders and (
            path in self._vault_paths or file.stem.lower().endswith("template")
        )
        if file.suffix == ".md" and (is_filed_as_template or _RECORD_TEMPLATE.fullmatch(file.stem)):
            raise SkipFile("a template; name the file to import it")

    def _check_encoding(self, file: Path, data: bytes) -> None:
        if warning := encoding_warning(data):
            self.warnings[file].append(warning)

    def _refuse_credentials(self, data: bytes, prefix: str = "") -> None:
        """Raise SkipFile at the first credential in `data`. `prefix` opens the reason."""
        if self._options.allow_secrets:
            return
        text = decode_saved(data)
        for start, kind in find_credentials(text):
            line = text.count("\n", 0, start) + 1
            raise SkipFile(
                f"{prefix}line {line} seems to hold {kind}; remove it, or pass --allow-secrets"
            )


def _holds_decisions(file: Path, text: str) -> bool:
    # The readers of records are slow to load, and most imports of rule files need none.
    return holds_decisions(file, text)


def _is_in_vault(path: Path) -> bool:
    return any((folder / ".obsidian").is_dir() for folder in (path, *path.parents))


def outermost_folder(file: Path, folders: Collection[Path]) -> Path | None:
    """The outermost of `folders` that holds `file`, if any does."""
    if not folders:
        return None
    for parent in reversed(file.parents):
        if parent in folders:
            return parent
    return None
