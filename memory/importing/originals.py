"""Choosing the reader for each file. Every file ends in a draft or among the skipped."""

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
from memory.walk import WalkEntry, walk

_MARKDOWN = (".md", ".markdown", ".mdx", ".mdown")
_RECORD_TEMPLATE = re.compile(r"(?i)(\d+-)?template|adr-template.*")
_INDEX_ENTRY = re.compile(r"\[[^\]]*\]\([^():]+\.md\)")


class Originals:
    """The drafts in a file or a folder. Nothing under `own`, the store's folders, is read."""

    def __init__(
        self,
        path: Path,
        origins: Origins,
        own: Collection[Path],
        default_type: str | None,
        allow_secrets: bool,
    ) -> None:
        self.drafts: list[Draft] = []
        self.skipped: dict[Path, str] = {}
        self.warnings: dict[Path, str] = {}
        self._path, self._origins = path, origins
        self._default_type, self._allow_secrets = default_type, allow_secrets
        self._in_vault = any((it / ".obsidian").is_dir() for it in (path, *path.parents))

        def skip(candidate: Path) -> str | None:
            return "the store's own folder" if candidate in own else holds_no_rules(candidate)

        entries = list(walk(path, skip)) if path.is_dir() else [WalkEntry(path)]
        self.skipped |= {it.path: it.skipped for it in entries if it.skipped}
        files = [it.path for it in entries if not it.skipped]
        skills: dict[Path, list[Path]] = {
            it.parent: [] for it in files if it.name == ids.SKILL_FILE
        }
        for file in files:
            parents = reversed(file.parents) if skills else ()
            if folder := next((it for it in parents if it in skills), None):
                skills[folder].append(file)
            else:
                self._read(file, [file])
        for folder, inside in skills.items():
            if inside:
                self._read(folder / ids.SKILL_FILE, inside)

    def _read(self, file: Path, files: list[Path]) -> None:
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
        self.skipped |= dict.fromkeys(files, "part of a skill that was skipped") | {file: reason}

    def _skill_files(self, folder: Path, files: list[Path]) -> dict[str, bytes]:
        contents = {}
        for file in files:
            name = file.relative_to(folder).as_posix()
            if name.startswith(".") or "/." in name:
                self.skipped[file] = "a hidden file"
            elif file.stat().st_size > MAX_NOTE_BYTES and name != ids.SKILL_FILE:
                self.skipped[file] = "over 1 MiB; copy it into the skill's folder yourself"
            else:
                contents[name] = self._screened(read_bytes(file), f"{name}, ")
                if name in (ids.SKILL_FILE, ids.SKILL_KEYS_FILE):
                    self._check_encoding(file, contents[name])
        return contents

    def _drafts(self, file: Path) -> list[Draft]:
        rules = is_instruction_file(file)
        if file != self._path:
            self._pass_over(file, rules)
        if not rules and file.suffix.lower() not in _MARKDOWN:
            raise SkipFile("not markdown")
        data = self._screened(read_bytes(file))
        document = Document(data)
        if "\0" in document.body:
            raise SkipFile("not text")
        self._check_encoding(file, data)
        if rules:
            return read_sections(file, document, "convention", self._origins.scope(file))
        if file.name == "MEMORY.md":
            if all(_INDEX_ENTRY.match(rule.text) for rule in split_rules(document.body)):
                raise SkipFile("only an index of the other memories")
            return read_sections(file, document, self._default_type or "lesson")
        return [read_page(file, document, self._default_type, self._in_vault)]

    def _pass_over(self, file: Path, rules: bool) -> None:
        """What a folder holds besides notes. Such a file is imported when it is named itself."""
        folders = [it.lower() for it in file.parent.relative_to(self._path).parts]
        if file.name == "CLAUDE.local.md":
            raise SkipFile("one person's own; name the file to import it")
        hidden = file.name.startswith(".") or any(it.startswith(".") for it in folders)
        if hidden and not rules and file.parent.name != "memory":
            raise SkipFile("a hidden file")
        filed = "templates" in folders and (
            self._in_vault or file.stem.lower().endswith("template")
        )
        if file.suffix == ".md" and (filed or _RECORD_TEMPLATE.fullmatch(file.stem)):
            raise SkipFile("a template; name the file to import it")

    def _check_encoding(self, file: Path, data: bytes) -> None:
        if warning := encoding_warning(data):
            self.warnings[file] = warning

    def _screened(self, data: bytes, where: str = "") -> bytes:
        text = "" if self._allow_secrets else decode_saved(data)
        for start, kind in find_credentials(text):
            line = text.count("\n", 0, start) + 1
            raise SkipFile(
                f"{where}line {line} seems to hold {kind}; remove it, or pass --allow-secrets"
            )
        return data
