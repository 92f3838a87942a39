"""Globs on paths, and the form of a path that they are matched against."""

import functools
import os
import re
from collections.abc import Iterable
from pathlib import Path

from memory.support.project import checkout_folder, project_folder

MAX_ALTERNATIVES = 256
MAX_LENGTH = 10_000
"""The limits of a glob once its braces are expanded. Each alternative is compiled by itself."""
_BRACKETS = r"\[!?+\]?+[^\]/]*\]"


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
    Brackets also stand for themselves, since folders are called `[id]`. A glob that `is_too_large`
    covers nothing.

    Exclusions alone stand for everything else, and then the first of them is returned. So a list
    has to be passed whole, and not a glob at a time.
    """
    plain_path = _plain(path.replace("\\", "/"))
    inclusions: list[str] = []
    exclusions: list[str] = []
    for glob in globs:
        if not glob.startswith("!"):
            inclusions.append(glob)
        elif _covers(glob[1:], plain_path):
            return None
        else:
            exclusions.append(glob)
    if exclusions and not inclusions:
        return exclusions[0]
    return next((glob for glob in inclusions if _covers(glob, plain_path)), None)


@functools.lru_cache(maxsize=1024)
def _covers(glob: str, path: str) -> bool:
    """Whether a glob matches a `_plain` path, or a folder above it."""
    if not path or len(glob) > MAX_LENGTH:
        return False
    # A hook tries every note's globs. Most have some text that the path lacks, and finding that
    # is far quicker than compiling them.
    texts = re.split(r"[\[{].*[\]}]|[*?/\\.]", glob)
    if not all(text in path for text in texts):
        return False
    from wcmatch.glob import DOTGLOB, FORCEUNIX, GLOBSTAR, escape, globmatch

    def as_in_path(brackets: re.Match[str]) -> str:
        return escape(brackets[0], unix=True) if brackets[0] in path else brackets[0]

    patterns = _patterns(glob) or []
    patterns = [*patterns, *(re.sub(_BRACKETS, as_in_path, pattern) for pattern in patterns)]
    return globmatch(f"{path}/", patterns, flags=GLOBSTAR | DOTGLOB | FORCEUNIX)


def is_too_large(glob: str) -> bool:
    return _patterns(glob) is None


@functools.lru_cache(maxsize=1024)
def _patterns(glob: str) -> list[str] | None:
    """A wcmatch pattern for each alternative of a glob, or `None` if it is past the limits.

    Braces are expanded first, because each alternative decides whether it applies at any depth.
    """
    if len(glob) > MAX_LENGTH:
        return None
    alternatives = [glob.replace("\\", "/")]
    if "{" in glob and "}" in glob:
        import bracex

        # Unlike in a shell, `{a, b}` is `{a,b}`, `${a,b}` is expanded, and `{a}` is `a`.
        text = re.sub(r"(?<=[{,]) | (?=[,}])", "", alternatives[0])
        try:
            expanded = bracex.expand(text.replace("$", "\\$"), limit=MAX_ALTERNATIVES)
        except (bracex.ExpansionLimitException, RecursionError):
            return None
        if sum(map(len, expanded)) > MAX_LENGTH:
            return None
        alternatives = [re.sub(r"\{+([^{}]*)\}+", r"\1", text) for text in expanded]
    return [
        f"{names}/**" if "/" in text.rstrip("/") else f"**/{names}/**"
        for text in alternatives
        if (names := _plain(text))
    ]


def _plain(path: str) -> str:
    """A path or a glob without empty and `.` names. No wildcard matches `..`, so it is renamed."""
    names = (name for name in path.split("/") if name not in ("", "."))
    return "/".join("..." if name == ".." else name for name in names)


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
