"""Path globs, as `applies_to` and triggers use them."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from memory.project import repository_of

_MAX_ALTERNATIVES = 256


def store_path(root: Path, path: str | os.PathLike[str], start: Path | None = None) -> str:
    """`path` as globs see it: from the store's root, else the repository's, else as given."""
    given = os.fspath(path).replace("\\", "/")
    whole = Path(os.path.realpath((start or Path.cwd()) / given))
    bases = (it for it in (root, repository_of(root)) if it and whole.is_relative_to(it))
    return next((whole.relative_to(base).as_posix() for base in bases), given)


def matching_glob(globs: Iterable[str], path: str) -> str | None:
    """The first glob that covers `path`.

    `*` stays within one folder, `**` crosses folders and `{a,b}` gives alternatives. A glob
    without a slash applies at any depth, and one that names a folder covers all that is in it.
    """
    parts = [part for part in path.replace("\\", "/").split("/") if part not in ("", ".")]
    return next((it for it in globs if any(_covers(one, parts) for one in _expand(it))), None)


def _expand(glob: str) -> list[str]:
    done, pending = [], [glob.replace("\\", "/")]
    for _ in range(_MAX_ALTERNATIVES):
        if not pending:
            break
        text = pending.pop()
        if found := re.search(r"\{([^{}]*)\}", text):
            before, after = text[: found.start()], text[found.end() :]
            pending += [before + choice.strip() + after for choice in found[1].split(",")]
        else:
            done.append(text)
    return done


def _covers(glob: str, parts: list[str]) -> bool:
    pieces = [piece for piece in glob.split("/") if piece not in ("", ".")]
    reached = {0} if "/" in glob.rstrip("/") else set(range(len(parts)))
    for piece in pieces:
        if piece == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            here = (n for n in reached if n < len(parts))
            reached = {n + 1 for n in here if parts[n] == piece or fnmatchcase(parts[n], piece)}
    return bool(pieces and reached)
