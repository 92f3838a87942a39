"""Anchors: the paths, symbols and errors that a note quotes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote

from memory.arrival.errors import cannot_match, is_error, may_be_message
from memory.notes import markdown
from memory.notes.markdown import Quotation
from memory.notes.model import Record
from memory.support.text import one_line

NAMES = ("path", "symbol")
_MAX_NAMES_IN_BLOCK = 6
_MAX_NAMES_IN_NOTE = {"path": 24, "symbol": 12}
"""In a note with more paths and symbols than this, one of that kind is merely listed."""
_MAX_QUOTED_LENGTH = 500
_MIN_LETTERS_IN_STATEMENT = 25
_TITLE_BLOCK = -1

_EXTENSIONS = (
    "astro|bash|bat|c|cc|cfg|cjs|clj|conf|cpp|cs|css|csv|dart|erb|erl|ex|exs|go|gradle|graphql"
    "|h|hcl|hpp|hs|html|ini|ipynb|java|js|json|jsonc|jsx|kt|kts|lock|lua|md|mdx|mjs|ml|mod|nix"
    "|php|prisma|properties|proto|ps1|py|pyi|rake|rb|rs|rst|scala|scss|sh|sql|svelte|swift|tf"
    "|toml|ts|tsx|txt|vue|xml|yaml|yml|zig"
)
# A name with a known extension, a name such as `Dockerfile`, or a hidden file.
_FILE_NAME = rf"[^/]+\.(?:{_EXTENSIONS})|[A-Z][a-z]+file|\.[a-z][\w.-]+"
_PATH = r"[\w.@+\[(-][\w.@+\[\]()-]*(?:/[\w.@+\[\]()-]+)*"
_NAME = r"[^\W\d]\w*(?:(?:\.|::|#)[^\W\d]\w*)*"
# `pool_size`, `getUser` and `os.Getwd` mean one thing, where `user` does not.
_COMPOUND = r"[^\W_]_+[^\W_]|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[.:#]"


@dataclass(frozen=True)
class Anchor:
    """Something exact that a note quotes. `kind` is `path`, `symbol`, `error` or `message`.

    A message is any other run of words, which counts only when a failed call prints it.
    """

    kind: str
    text: str


class Mention(NamedTuple):
    """An anchor, and the place in the note's body where it says most."""

    anchor: Anchor
    offset: int
    is_listed: bool
    """Whether the note only lists it among many others."""


def mentions(record: Record) -> list[Mention]:
    """Each anchor of a note once. Those in its title count as standing at the body's start."""
    from_title = [
        quotation._replace(offset=0, block=_TITLE_BLOCK)
        for quotation in markdown.quotations(record.title)
    ]
    quotations = [*from_title, *markdown.quotations(record.body)]
    lines_in_block = Counter(quotation.block for quotation in quotations if quotation.text)
    places: dict[Anchor, list[Quotation]] = defaultdict(list)
    names_in_block: dict[int, set[Anchor]] = defaultdict(set)
    for quotation in quotations:
        for anchor in _anchors_in(quotation, is_alone=lines_in_block[quotation.block] == 1):
            first, slash, rest = anchor.text.partition("/")
            if anchor.kind == "path" and first in record.placement.nearby:
                anchor = Anchor("path", record.placement.nearby[first] + slash + rest)
            places[anchor].append(quotation)
            if anchor.kind in NAMES:
                names_in_block[quotation.block].add(anchor)
    name_count = sum(anchor.kind in NAMES for anchor in places)
    found = []
    for anchor, quoted_at in places.items():
        # Prose says more about a name than an example does, and a short list more than a long one.
        best = min(
            quoted_at, key=lambda place: (place.kind == "line", len(names_in_block[place.block]))
        )
        is_listed = False
        if anchor.kind in NAMES and quoted_at[0].block != _TITLE_BLOCK:
            is_in_long_list = len(names_in_block[best.block]) > _MAX_NAMES_IN_BLOCK
            is_listed = is_in_long_list or name_count > _MAX_NAMES_IN_NOTE[anchor.kind]
        # An entry in a list of files says nothing, so the note is then read from its start.
        is_bare = (
            anchor.kind in NAMES
            and best.kind != "line"
            and _is_bare_entry(record.body, best.offset)
        )
        found.append(Mention(anchor, 0 if is_bare else best.offset, is_listed))
    return found


def _is_bare_entry(body: str, offset: int) -> bool:
    line = body[body.rfind("\n", 0, offset) + 1 : offset + _MAX_QUOTED_LENGTH].partition("\n")[0]
    prose = re.sub(r"`[^`]*`|\[[^]]*\]\([^)]*\)", "", line)
    is_entry = re.match(r"\s*(?:[-*+|]|\d+\.) ", line) or line.count("`") > 2
    return bool(is_entry) and len(re.findall(r"[^\W\d_]", prose)) < _MIN_LETTERS_IN_STATEMENT


def unmatchable_errors(record: Record) -> list[str]:
    """The errors that a note quotes and that would never bring it."""
    quotations = markdown.quotations(f"{record.title}\n\n{record.body}")
    spans = (one_line(one.text) for one in quotations if one.kind == "span")
    return [] if record.triggers.get("errors") else list(filter(cannot_match, spans))


def is_distinctive(anchor_text: str, kind: str) -> bool:
    """Whether a name means one thing. `String` and `.env` are in every project, and often."""
    if kind == "symbol":
        return bool(re.search(_COMPOUND, anchor_text))
    return "/" in anchor_text or not anchor_text.startswith(".")


def _anchors_in(quotation: Quotation, *, is_alone: bool) -> Iterator[Anchor]:
    if len(quotation.text) > _MAX_QUOTED_LENGTH:
        return
    text = one_line(quotation.text)
    if quotation.kind == "link":
        # A link to a markdown file is an edge between notes.
        if (path := _as_path(unquote(text))) and not path.endswith(".md"):
            yield Anchor("path", path)
    elif is_error(
        text, language=quotation.language, stands_alone=is_alone or quotation.kind == "span"
    ):
        yield Anchor("error", text)
    elif quotation.kind == "span" and (path := _as_path(text)):
        yield Anchor("path", path)
    elif quotation.kind == "span" and (symbol := _as_symbol(text)):
        yield Anchor("symbol", symbol)
    else:
        yield from _names_in_code(text)
        if may_be_message(text, quotation.language):
            yield Anchor("message", text)


def _names_in_code(code: str) -> Iterator[Anchor]:
    """The files that a line of code names with their folder, and the functions that it calls."""
    for word in re.split(r"""[\s"'=,]+""", code):
        path = _as_path(word) if "/" in word else None
        if path and re.fullmatch(_FILE_NAME, path.rpartition("/")[2]):
            yield Anchor("path", path)
    for name in re.findall(rf"(?<!\w)({_NAME})\(", code):
        if re.search(_COMPOUND, name):
            yield Anchor("symbol", name)


def _as_path(text: str) -> str | None:
    """The file or folder in `text`, without a leading `./` and a trailing `:12` or `#L12`."""
    path = re.sub(r"^(?:\.{0,2}/)+", "", text.replace("\\", "/"))
    path = re.sub(r"(?:#.*|::?\w[\w:()-]*|/)$", "", path)
    if re.fullmatch(_PATH, path) and ("/" in path or re.fullmatch(_FILE_NAME, path)):
        return path
    return None


def _as_symbol(text: str) -> str | None:
    """The name in `name` or `name(arguments)`, unless it is one short, everyday word."""
    match = re.fullmatch(rf"[@.]?({_NAME})[!?]?(\(.*\))?", text)
    if match is None:
        return None
    name, arguments = match.groups()
    is_long_function = arguments and len(name) >= 6
    return name if is_long_function or re.search(_COMPOUND, name) else None
