"""`init`: creating a store."""

import itertools
import json
import os
from pathlib import Path

from memory.errors import HalflifeError
from memory.index.database import is_free_for_index
from memory.notes.schema import TYPES
from memory.notes.store import Store, folder_inside_store
from memory.settings import FILE_NAME
from memory.support.files import ignored_folder, write_atomic


def create_store(place: Path, knowledge: str | None, index: str | None) -> Path:
    """Make `place` a store, unless it is one already, and return its root.

    An existing folder is used for the notes or the index only if `knowledge` or `index` names it.
    """
    root = place.expanduser().resolve()
    if not (root / FILE_NAME).exists():
        _write_settings(root, knowledge, index)
    store = Store(root)
    for name, wanted, folder in (
        ("knowledge", knowledge, store.knowledge),
        ("index", index, store.index_folder),
    ):
        if wanted and folder_inside_store(root, f"--{name}", wanted) != folder:
            raise HalflifeError(
                "usage",
                f"{root} is a store already, with its {name} in {folder}. To change that, "
                f"set `{name}` under [paths] in {FILE_NAME}.",
            )
    for note_type in TYPES:
        store.file(f"{store.prefix}/{note_type}s").mkdir(parents=True, exist_ok=True)
    if is_free_for_index(store.index_folder):
        ignored_folder(store.index_folder)
    return root


def _write_settings(root: Path, knowledge: str | None, index: str | None) -> None:
    """Choose the store's two folders, and write the settings file that marks `root` as a store."""
    paths = {
        "knowledge": knowledge or _unused_name(root, "knowledge"),
        "index": index or _unused_name(root, "index"),
    }
    knowledge_folder = folder_inside_store(root, "--knowledge", paths["knowledge"])
    index_folder = folder_inside_store(root, "--index", paths["index"])
    if not is_free_for_index(index_folder) or knowledge_folder.is_relative_to(index_folder):
        message = f"{index_folder} is in use, and git would ignore it. Name a new folder."
        raise HalflifeError("usage", message)
    lines = [
        "# This file marks a Halflife store. Every other setting is optional.",
        "format = 1",
    ]
    if custom_paths := {name: path for name, path in paths.items() if path != name}:
        lines += ["", "[paths]"]
        for name, path in custom_paths.items():
            lines.append(f"{name} = {json.dumps(path, ensure_ascii=False)}")
    write_atomic(root / FILE_NAME, "\n".join([*lines, ""]).encode())


def _unused_name(root: Path, name: str) -> str:
    """The first of `name`, `memory-name`, `memory-name-2` and so on that is free in `root`."""
    numbered = (f"memory-{name}-{number}" for number in itertools.count(2))
    candidates = itertools.chain([name, f"memory-{name}"], numbered)
    return next(candidate for candidate in candidates if not os.path.lexists(root / candidate))
