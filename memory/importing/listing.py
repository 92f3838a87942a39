"""Which files an import looks at, when the user names files and folders."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from memory.harnesses.instruction_files import holds_no_rules
from memory.support.walk import IGNORED, walk

STORE_FOLDER = "the store's own folder"


@dataclass
class Listing:
    files: dict[Path, Path] = field(default_factory=dict)
    """Each file to read, with the path that led to it: a folder, or the file itself."""
    skipped: dict[Path, str] = field(default_factory=dict)
    ignored: set[Path] = field(default_factory=set)
    """The files and folders that were left out because git ignores them."""
    is_discovered: bool = False


def list_paths(paths: Iterable[Path], store_folders: Collection[Path]) -> Listing:
    """The files at and under `paths`, each once. Nothing under `store_folders` is listed."""

    def skip(candidate: Path) -> str | None:
        return STORE_FOLDER if candidate in store_folders else holds_no_rules(candidate)

    listing = Listing()
    named = dict.fromkeys(paths)
    for path in named:
        if not path.is_dir():
            listing.files[path] = path
            continue
        for file, reason in walk(path, skip):
            if reason is None:
                # Of two folders that hold the file, the inner one hides less of it.
                if not listing.files.setdefault(file, path).is_relative_to(path):
                    listing.files[file] = path
            elif file not in named:
                listing.skipped[file] = reason
                if reason == IGNORED:
                    listing.ignored.add(file)
    return listing
