"""Matching one glob against one path.

Braces multiply, so they are never expanded. The glob is read once from left to right, while a set
holds every place in the path that the glob so far can have reached.
"""

import functools
import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from memory.support.project import checkout_folder, project_folder

_TOKEN = (
    r"(?P<open>\{\s*)|(?P<comma>\s*,\s*)|(?P<close>\s*\})|(?P<slash>/)"
    r"|(?P<here>(?<![^/{,])\.(?=/|$))"
    r"|(?P<folders>\*\*(?=[/,}]|$))|(?P<star>\*+)"
    r"|(?P<one>\?|\[!?+\]?+[^\]/{}]*\])"
    r"|(?P<text>[^\s{},/*?\[]+|.)"
)

_Token = tuple[str, str]
"""The name of a group in `_TOKEN`, and the text that it matched."""
_Place = tuple[int, bool, bool]
"""An offset in the path, whether the glob is between two names, and whether it started at the top.

Only a glob without a slash may start further down.
"""


@functools.lru_cache(maxsize=1024)
def covers(glob: str, path: str) -> bool:
    """Whether a glob matches `path`, or a folder above it. The path has no empty or `.` parts."""
    tokens, required_texts = _read(glob)
    if not path or not all(text in path for text in required_texts):
        return False
    path += "/"
    places = {(offset, True, offset == 0) for offset in _name_starts(path)[:-1]}
    # For each open brace: the places before it, and those after its alternatives so far.
    braces: list[tuple[set[_Place], set[_Place]]] = []
    for kind, text in tokens:
        if kind == "open":
            braces.append((places, set()))
        elif kind == "comma":
            before, after = braces[-1]
            after |= places
            places = before
        elif kind == "close":
            places = places | braces.pop()[1]
        else:
            places = _advance(places, kind, text, path)
        if not places and not braces:
            return False
    return any(offset > 0 for offset, _, _ in _after_slash(places, path))


@functools.lru_cache(maxsize=1024)
def _read(glob: str) -> tuple[list[_Token], list[str]]:
    """A glob's tokens, and the texts outside its braces, which each path that it covers has."""
    matches = re.finditer(_TOKEN, glob.replace("\\", "/"), re.DOTALL)
    written = [(str(match.lastgroup), match[0]) for match in matches]
    # Braces and commas are ordinary text until a closing brace shows that they are not.
    tokens = [
        ("text" if kind in ("open", "comma", "close") else kind, text) for kind, text in written
    ]
    unclosed: list[list[int]] = []
    for position, (kind, _) in enumerate(written):
        if kind == "open":
            unclosed.append([position])
        elif kind == "comma" and unclosed:
            unclosed[-1].append(position)
        elif kind == "close" and unclosed:
            for member in (*unclosed.pop(), position):
                tokens[member] = written[member]
    required_texts = []
    depth = 0
    for kind, text in tokens:
        if kind == "open":
            depth += 1
        elif kind == "close":
            depth -= 1
        elif kind == "text" and depth == 0:
            required_texts.append(text)
    return tokens, required_texts


def _advance(places: set[_Place], kind: str, text: str, path: str) -> set[_Place]:
    """The places that one more token leads to."""
    if kind == "slash":
        return _after_slash(places, path)
    if kind == "here":
        return {(offset, between, True) for offset, between, from_top in places if from_top}
    reached: set[_Place] = set()
    for offset, is_between_names, from_top in places:
        if kind == "folders" and is_between_names:
            if from_top:
                reached.update(
                    (start, True, True) for start in _name_starts(path) if start >= offset
                )
        elif offset < len(path):
            reached.update((end, False, from_top) for end in _ends(kind, text, path, offset))
    return reached


def _ends(kind: str, text: str, path: str, offset: int) -> list[int]:
    """Where in a name a token can end, if it starts at `offset`."""
    if kind in ("star", "folders"):
        return list(range(offset, path.index("/", offset) + 1))
    # Brackets also stand for themselves, since folders are called `[id]`.
    ends = [offset + len(text)] if path.startswith(text, offset) else []
    if kind == "one" and path[offset] != "/" and fnmatchcase(path[offset], text):
        ends.append(offset + 1)
    return ends


def _after_slash(places: set[_Place], path: str) -> set[_Place]:
    """The places after the end of a name. A glob that started further down has to end there."""
    reached = set()
    for offset, is_between_names, from_top in places:
        if is_between_names:
            if from_top or offset == len(path):
                reached.add((offset, True, from_top))
        elif path[offset] == "/":
            reached.add((offset + 1 if from_top else len(path), True, from_top))
    return reached


@functools.lru_cache(maxsize=16)
def _name_starts(path: str) -> list[int]:
    """The offset of each name in a path that ends with a slash, and then the path's length."""
    return [0, *(offset + 1 for offset, character in enumerate(path) if character == "/")]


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
