"""Path globs, as `applies_to` and triggers use them."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from memory.project import checkout_folder, project_folder

_MAX_ALTERNATIVES = 256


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
    """The first glob that covers `path`.

    `*` stays within one folder, `**` crosses folders and `{a,b}` gives alternatives. A glob
    without a slash applies at any depth, and one that names a folder covers all that is in it.
    """
    parts = [part for part in path.replace("\\", "/").split("/") if part not in ("", ".")]
    for glob in globs:
        if any(_covers(alternative, parts) for alternative in _expand_braces(glob)):
            return glob
    return None


def _expand_braces(glob: str) -> list[str]:
    """The globs that `{a,b}` stands for. The work is limited, since braces multiply."""
    expanded = []
    pending = [glob.replace("\\", "/")]
    for _ in range(_MAX_ALTERNATIVES):
        if not pending:
            break
        text = pending.pop()
        if match := re.search(r"\{([^{}]*)\}", text):
            before, after = text[: match.start()], text[match.end() :]
            pending += [before + choice.strip() + after for choice in match[1].split(",")]
        else:
            expanded.append(text)
    return expanded


def _covers(glob: str, parts: list[str]) -> bool:
    """Whether a glob without braces matches the path made of `parts`, or a folder above it."""
    segments = [segment for segment in glob.split("/") if segment not in ("", ".")]
    is_anchored = "/" in glob.rstrip("/")
    # These are the places in `parts` at which the glob's next segment may match.
    positions = {0} if is_anchored else set(range(len(parts)))
    for segment in segments:
        if not positions:
            return False
        if segment == "**":
            positions = set(range(min(positions), len(parts) + 1))
        else:
            positions = {
                position + 1
                for position in positions
                if position < len(parts)
                and (parts[position] == segment or fnmatchcase(parts[position], segment))
            }
    return bool(segments and positions)
