"""Path globs, as `applies_to` and triggers use them."""

import os
from collections.abc import Iterable
from pathlib import Path

from memory.notes.glob_matching import covers
from memory.project import checkout_folder, project_folder


def store_path(root: Path, path: str | os.PathLike[str], start: Path | None = None) -> str:
    """Return `path`, as given in the folder `start`, in the form that globs are matched against.

    That is relative to the store's root, or else to the checkout. A path outside both stays as it
    is written.
    """
    start = start or Path.cwd()
    checkout = checkout_folder(root, start)
    # A worktree may lie inside the store's folder, and then it is the nearer of the two.
    bases = (checkout, root) if checkout.is_relative_to(root) else (root, checkout)
    return relative_path(path, start, (*bases, project_folder(root)))


def relative_path(path: str | os.PathLike[str], start: Path, bases: Iterable[Path]) -> str:
    """`path`, as given in the folder `start`, relative to the first of `bases` that holds it."""
    written = os.fspath(path).replace("\\", "/")
    absolute = Path(os.path.realpath(start / written))
    for base in bases:
        if absolute.is_relative_to(base):
            return absolute.relative_to(base).as_posix()
    return written


def matching_glob(globs: Iterable[str], path: str) -> str | None:
    """The first glob that covers `path`, unless one that starts with `!` excludes it.

    `*` stays within one folder, `**` crosses folders and `{a,b}` gives alternatives. A glob
    without a slash applies at any depth, and one that names a folder covers all that is in it.

    Exclusions alone stand for everything else, and then the first of them is returned. So a list
    has to be passed whole, and not a glob at a time.
    """
    parts = [part for part in path.replace("\\", "/").split("/") if part not in ("", ".")]
    plain_path = "/".join(parts)
    inclusions: list[str] = []
    exclusions: list[str] = []
    for glob in globs:
        if not glob.startswith("!"):
            inclusions.append(glob)
        elif covers(glob[1:], plain_path):
            return None
        else:
            exclusions.append(glob)
    if exclusions and not inclusions:
        return exclusions[0]
    return next((glob for glob in inclusions if covers(glob, plain_path)), None)


def split_globs(text: str) -> list[str]:
    """The items of a list with commas. A comma inside braces does not end an item."""
    items: list[list[str]] = []
    open_braces = 0
    for piece in text.split(","):
        if open_braces:
            items[-1].append(piece)
        else:
            items.append([piece])
        open_braces = max(0, open_braces + piece.count("{") - piece.count("}"))
    if open_braces:
        # A brace that is never closed is an ordinary character.
        items += [[piece] for piece in items.pop()]
    return [glob for pieces in items if (glob := ",".join(pieces).strip())]
