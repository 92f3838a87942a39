"""The versions that an original has now, to compare with those that its notes were made from."""

import contextlib
from pathlib import Path

from memory.errors import Unreadable
from memory.importing.drafts import SkipFile
from memory.importing.listing import list_paths
from memory.importing.originals import Originals, ReadingOptions
from memory.importing.origins import Origins
from memory.importing.readers.rule_files import read_rules
from memory.importing.readers.rule_headers import parse_rule_file
from memory.notes import ids
from memory.notes.store import Store, read_bytes
from memory.support.project import repository_of


def present_versions(store: Store, file: Path) -> list[tuple[str, str]]:
    """Each section and its version, in each way in which an import may have read it."""
    store_folders = (store.knowledge, store.index_folder)
    listing = list_paths([file.parent if file.name == ids.SKILL_FILE else file], store_folders)
    origins = Origins(store.root, [file.parent])
    options = ReadingOptions(default_type=None, status_words={}, allow_secrets=True)
    drafts = Originals(listing, origins, store_folders, options).drafts
    # A section's version depends on its file's folder, unless another file includes that one.
    repository = repository_of(file.parent) or file.parent
    for folder in {"", Origins(store.root, [repository]).folder_in_project(file)}:
        with contextlib.suppress(SkipFile, Unreadable, OSError):
            drafts += read_rules(file, parse_rule_file(read_bytes(file)), folder)
    return sorted({(draft.section, draft.version) for draft in drafts if draft.file == file})
