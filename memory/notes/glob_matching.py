"""Matching one glob against one path.

Braces multiply, so they are never expanded. The glob is read once from left to right, while a set
holds every place in the path that the glob so far can have reached.
"""

import functools
import re
from fnmatch import fnmatchcase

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
