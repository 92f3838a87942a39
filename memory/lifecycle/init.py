"""Creating a store."""

import itertools
import json
from pathlib import Path

from memory.errors import HalflifeError
from memory.files import ignored_folder, write_atomic
from memory.index.database import is_free_for_index
from memory.notes.schema import TYPES
from memory.notes.store import Store, own_folder
from memory.settings import FILE_NAME, FORMAT


def create_store(place: Path, knowledge: str | None, index: str | None) -> Path:
    """Make `place` a store. A folder that is already there is used only if it is named."""
    root = place.expanduser().resolve()
    if not (root / FILE_NAME).exists():
        paths = {"knowledge": knowledge or _unused(root, "knowledge")}
        paths["index"] = index or _unused(root, "index")
        chosen = {name: own_folder(root, f"--{name}", path) for name, path in paths.items()}
        if not is_free_for_index(chosen["index"]) or chosen["knowledge"].is_relative_to(
            chosen["index"]
        ):
            message = f"{chosen['index']} is in use, and git would ignore it. Name a new folder."
            raise HalflifeError("usage", message)
        lines = ["# This file marks a Halflife store. Every other setting is optional."]
        lines.append(f"format = {FORMAT}")
        if moved := {name: path for name, path in paths.items() if path != name}:
            lines += ["", "[paths]"]
            lines += [f"{key} = {json.dumps(it, ensure_ascii=False)}" for key, it in moved.items()]
        write_atomic(root / FILE_NAME, "\n".join([*lines, ""]).encode())
    store = Store(root)
    for name, wanted, folder in (
        ("knowledge", knowledge, store.knowledge),
        ("index", index, store.index_folder),
    ):
        if wanted and own_folder(root, f"--{name}", wanted) != folder:
            raise HalflifeError(
                "usage",
                f"{root} is a store already, with its {name} in {folder}. To change that, "
                f"set `{name}` under [paths] in {FILE_NAME}.",
            )
    for kind in TYPES:
        store.file(f"{store.prefix}/{kind}s").mkdir(parents=True, exist_ok=True)
    if is_free_for_index(store.index_folder):
        ignored_folder(store.index_folder)
    return root


def _unused(root: Path, name: str) -> str:
    numbered = (f"memory-{name}-{number}" for number in itertools.count(2))
    names = itertools.chain([name, f"memory-{name}"], numbered)
    return next(it for it in names if not (root / it).exists() and not (root / it).is_symlink())
