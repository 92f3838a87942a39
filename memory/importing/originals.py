"""Reading the files to import. Each one either becomes drafts or is skipped with a reason."""

import re
from collections.abc import Collection
from pathlib import Path

from memory.decoding import decode_saved, encoding_warning
from memory.importing.drafts import Draft, SkipFile
from memory.importing.origins import Origins
from memory.importing.readers.plain_markdown import read_page
from memory.importing.readers.rule_files import read_sections
from memory.importing.readers.skill_folders import read_skill
from memory.instruction_files import holds_no_rules, is_instruction_file
from memory.language.sections import split_rules
from memory.notes import ids
from memory.notes.credentials import find_credentials
from memory.notes.frontmatter import Document
from memory.notes.scan import read_bytes
from memory.notes.schema import MAX_NOTE_BYTES
from memory.notes.yaml_reader import Unreadable
from memory.walk import walk

_MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx", ".mdown")
_RECORD_TEMPLATE = re.compile(r"(?i)(\d+-)?template|adr-template.*")
_INDEX_ENTRY = re.compile(r"\[[^\]]*\]\([^():]+\.md\)")
"""A link to a local markdown file, as in `[Title](file.md)`."""


class Originals:
    """The drafts in a file or a folder. Nothing under `store_folders` is read."""

    def __init__(
        self,
        path: Path,
        origins: Origins,
        store_folders: Collection[Path],
        default_type: str | None,
        allow_secrets: bool,
    ) -> None:
        self.drafts: list[Draft] = []
        self.skipped: dict[Path, str] = {}
        self.warnings: dict[Path, str] = {}
        self._path = path
        self._origins = origins
        self._default_type = default_type
        self._allow_secrets = allow_secrets
        self._in_vault = any((folder / ".obsidian").is_dir() for folder in (path, *path.parents))
        self._read_all(self._list_files(store_folders))

    def _list_files(self, store_folders: Collection[Path]) -> list[Path]:
        """The files to read. Whatever the walk leaves out is recorded in `skipped`."""

        def skip(candidate: Path) -> str | None:
            if candidate in store_folders:
                return "the store's own folder"
            return holds_no_rules(candidate)

        if not self._path.is_dir():
            return [self._path]
        files = []
        for entry in walk(self._path, skip):
            if entry.skipped:
                self.skipped[entry.path] = entry.skipped
            else:
                files.append(entry.path)
        return files

    def _read_all(self, files: list[Path]) -> None:
        """Read each file by itself, except that the files of a skill's folder are read together."""
        files_by_skill: dict[Path, list[Path]] = {
            file.parent: [] for file in files if file.name == ids.SKILL_FILE
        }
        for file in files:
            if skill_folder := _outermost_folder(file, files_by_skill):
                files_by_skill[skill_folder].append(file)
            else:
                self._read(file, [file])
        for folder, skill_files in files_by_skill.items():
            # The list is empty for a skill inside another, whose files belong to the outer one.
            if skill_files:
                self._read(folder / ids.SKILL_FILE, skill_files)

    def _read(self, file: Path, files: list[Path]) -> None:
        """Add the drafts of `file`, or skip all of `files`: the file alone, or its whole skill."""
        try:
            if file.name == ids.SKILL_FILE:
                self.drafts.append(read_skill(file.parent, self._skill_files(file.parent, files)))
            else:
                self.drafts += self._drafts(file)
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

    def _drafts(self, file: Path) -> list[Draft]:
        is_rule_file = is_instruction_file(file)
        if file != self._path:
            self._refuse_non_note(file, is_rule_file)
        if not is_rule_file and file.suffix.lower() not in _MARKDOWN_SUFFIXES:
            raise SkipFile("not markdown")
        data = read_bytes(file)
        self._refuse_credentials(data)
        document = Document(data)
        if "\0" in document.body:
            raise SkipFile("not text")
        self._check_encoding(file, data)
        if is_rule_file:
            return read_sections(file, document, "convention", self._origins.scope(file))
        if file.name == "MEMORY.md":
            if all(_INDEX_ENTRY.match(rule.text) for rule in split_rules(document.body)):
                raise SkipFile("only an index of the other memories")
            return read_sections(file, document, self._default_type or "lesson")
        return [read_page(file, document, self._default_type, self._in_vault)]

    def _refuse_non_note(self, file: Path, is_rule_file: bool) -> None:
        """Raise SkipFile for a personal file, a hidden file or a template in the imported folder.

        The user can still import such a file by naming it.
        """
        folders = [name.lower() for name in file.parent.relative_to(self._path).parts]
        if file.name == "CLAUDE.local.md":
            raise SkipFile("one person's own; name the file to import it")
        is_hidden = file.name.startswith(".") or any(name.startswith(".") for name in folders)
        if is_hidden and not is_rule_file and file.parent.name != "memory":
            raise SkipFile("a hidden file")
        is_filed_as_template = "templates" in folders and (
            self._in_vault or file.stem.lower().endswith("template")
        )
        if file.suffix == ".md" and (is_filed_as_template or _RECORD_TEMPLATE.fullmatch(file.stem)):
            raise SkipFile("a template; name the file to import it")

    def _check_encoding(self, file: Path, data: bytes) -> None:
        if warning := encoding_warning(data):
            self.warnings[file] = warning

    def _refuse_credentials(self, data: bytes, prefix: str = "") -> None:
        """Raise SkipFile at the first credential in `data`. `prefix` opens the reason."""
        if self._allow_secrets:
            return
        text = decode_saved(data)
        for start, kind in find_credentials(text):
            line = text.count("\n", 0, start) + 1
            raise SkipFile(
                f"{prefix}line {line} seems to hold {kind}; remove it, or pass --allow-secrets"
            )


def _outermost_folder(file: Path, folders: Collection[Path]) -> Path | None:
    """The outermost of `folders` that holds `file`, if any does."""
    if not folders:
        return None
    for parent in reversed(file.parents):
        if parent in folders:
            return parent
    return None
