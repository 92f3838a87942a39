"""A file with frontmatter, edited so that every line it was not asked to change stays."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from memory.errors import Unreadable
from memory.notes import markdown
from memory.notes.schema import KEYS, MAX_FRONTMATTER_BYTES, MAX_NOTE_BYTES, key_name
from memory.notes.yaml_text import (
    Node,
    block,
    in_block_style,
    inline,
    read_yaml,
    repeated_key_error,
)
from memory.support.text import encoding_warning, saved_text, shared_length

# A line that starts with a key of one or two words, which may be quoted or follow a `{`.
_KEY_LINE = re.compile(r"""\s*(?:\{\s*)?["']?([\w-]+(?: [\w-]+)?)["']?\s*:""")
# One line with its line end, which the last line may lack.
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_CONFLICT_MESSAGE = (
    "an unresolved merge conflict. Settle it by hand. In frontmatter, keep both sides' history and "
    "the later review date, as git will after `memory merge-driver --install`."
)


class Span(NamedTuple):
    """A range of lines, counted from 0. It does not include `end`."""

    start: int
    end: int


def frontmatter_span(lines: list[str]) -> Span | None:
    """The lines between the `---` marks, or `None` if the file has no frontmatter.

    Marks with ordinary text between them are markdown's horizontal rules, and not frontmatter.
    """
    opening = next((number for number, line in enumerate(lines) if line.strip()), None)
    if opening is None or lines[opening].strip() != "---":
        return None
    below = range(opening + 1, len(lines))
    closing = next((number for number in below if lines[number].rstrip() in ("---", "...")), None)
    content = [line for line in lines[opening + 1 : closing] if line.strip()]
    key_matches = [_KEY_LINE.match(line) for line in content if not line.lstrip().startswith("#")]
    starts_with_key = bool(key_matches and key_matches[0])
    has_known_key = any(match and key_name(match[1]) in KEYS for match in key_matches)
    if closing is None:
        if starts_with_key and has_known_key:
            raise Unreadable(opening + 1, "the frontmatter never ends. Close it with `---`.")
        return None
    if not content or starts_with_key or has_known_key:
        return Span(opening + 1, closing)
    return None


def frontmatter_text(text: str) -> str:
    """The start of `text` up to its closing `---`, or "" if it has no frontmatter that ends."""
    lines = text.split("\n")
    try:
        span = frontmatter_span(lines)
    except Unreadable:
        return ""
    return "\n".join(lines[: span.end + 1]) if span else ""


class _Entry(NamedTuple):
    """A top-level key and its value."""

    key: Node
    value: Node


class Document:
    """Markdown with optional frontmatter or, if `bare`, a file that is all YAML.

    Raises `Unreadable` for a file that is broken or past a limit. Keys are known by their
    normal names (`Valid From` is `valid_from`), and every scalar is a string.
    """

    def __init__(self, data: bytes = b"", *, bare: bool = False) -> None:
        if len(data) > MAX_NOTE_BYTES:
            raise Unreadable(1, "the file is over 1 MiB. Split it, or move it out of the store.")
        text = saved_text(data)
        if "\0" in text and encoding_warning(data):
            raise Unreadable(1, "the file's encoding is damaged. Save it as UTF-8.")
        self._bare = bare
        self._lines: list[str] = _LINE.findall(text)
        first_line = self._lines[0] if self._lines else ""
        self._newline = first_line[len(first_line.rstrip("\r\n")) :] or "\n"
        self._parse(check_size=True)

    @classmethod
    def new(cls, fields: Mapping[str, object], body: str = "", *, bare: bool = False) -> "Document":
        """A document with the fields that have a value, the schema's keys first and in order."""
        keys = [key for key in KEYS if key in fields] + [key for key in fields if key not in KEYS]
        lines = []
        for key in keys:
            if fields[key] not in (None, "", False, (), [], {}):
                lines += block(f"{inline(key)}:", fields[key])
        if not bare:
            lines = ["---", *lines, "---", *_split_lines(body)]
        return cls("".join(f"{line}\n" for line in lines).encode(errors="replace"), bare=bare)

    def _parse(self, *, check_size: bool = False) -> None:
        """Find the keys and the body in the current lines. This runs again after each edit."""
        lines = [line.rstrip("\r\n") for line in self._lines]
        if conflict_line := markdown.conflict_line("\n".join(lines)):
            raise Unreadable(conflict_line, _CONFLICT_MESSAGE)
        self._span = Span(0, len(lines)) if self._bare else frontmatter_span(lines)
        self._root: Node | None = None
        self._entries: dict[str, _Entry] = {}
        self.guessed_lines: list[int] = []
        """Lines whose value was taken as text although it lacked its quotes."""
        # The body starts after the closing `---`, and its line is counted from 1.
        self.body_line = 1 if self._span is None else self._span.end + 2
        self.body = "\n".join(lines[self.body_line - 1 :])
        if self._span is not None:
            start, end = self._span
            if check_size and self.frontmatter_size > MAX_FRONTMATTER_BYTES:
                raise Unreadable(start + 1, "the frontmatter is over 64 KiB. Shorten it.")
            # Padding with blank lines makes YAML's line numbers match those of the file.
            root, guessed = read_yaml([""] * start + lines[start:end])
            self.guessed_lines = [number + 1 for number in guessed]
            self._index_entries(root)

    def _index_entries(self, root: Node | None) -> None:
        if root is None or root.value == "":
            return
        if not isinstance(root.value, dict):
            raise Unreadable(root.start_line + 1, "expected `key: value`, with a space after `:`.")
        self._root = root
        for key, value in root.pairs:
            name = key_name(key.value)
            if name in self._entries and name in KEYS:
                raise repeated_key_error(key)
            if name in self._entries:
                # A second spelling of an unknown key is kept under the name as it is written.
                name = key.value
            self._entries[name] = _Entry(key, value)

    @property
    def fields(self) -> dict[str, Any]:
        return {name: node.value for name, (_, node) in self._entries.items()}

    @property
    def frontmatter_size(self) -> int:
        """The bytes of the frontmatter. Edits may pass the limit, but `to_bytes` may not."""
        return self._size(*self._span) if self._span else 0

    def _size(self, start: int, end: int) -> int:
        return len("".join(self._lines[start:end]).encode(errors="replace"))

    def line_of(self, name: str) -> int:
        """The line of a key, or the first line if the key is absent."""
        return self._entries[name].key.start_line + 1 if name in self._entries else 1

    def to_bytes(self) -> bytes:
        if self.frontmatter_size > MAX_FRONTMATTER_BYTES:
            raise Unreadable(1, "the frontmatter would be over 64 KiB. Shorten it.")
        data = "".join(self._lines).encode(errors="replace")
        if len(data) > MAX_NOTE_BYTES:
            raise Unreadable(1, "the note would be over 1 MiB. Split it.")
        return data

    def set(self, name: str, value: object) -> None:
        """Give a key a value, or remove it with `None`."""
        self._put_one_key_a_line()
        if name not in self._entries:
            if value is not None:
                self._insert(name, value)
            return
        key, old = self._entries[name]
        first, last = key.start_line, old.last_line
        if value is None:
            self._splice(first, last + 1, [], name)
        elif isinstance(value, list | tuple) and value and old.is_block_list:
            self._set_items(name, value)
        else:
            head = self._lines[first][: key.end_column]
            lines = block(f"{head}:", value)
            lines[0] += self._trailing_comment(key, old)
            self._splice(first, last + 1, lines, name)

    def normalize_key(self, name: str) -> None:
        """Rewrite a key with its normal name, such as `valid_from` for `Valid From`."""
        if self._entries[name].key.value != name:
            self._put_one_key_a_line()
            key = self._entries[name].key
            line = self._lines[key.start_line].rstrip("\r\n")
            respelt = line[: key.start_column] + name + line[key.end_column :]
            self._splice(key.start_line, key.start_line + 1, [respelt], name)

    def append(self, name: str, item: object) -> None:
        """Add an item to the list under a key."""
        self._put_one_key_a_line()
        old = self._entries[name].value if name in self._entries else None
        if old is None or old.value in ("", "~", "null"):
            self.set(name, [item])
        elif old.is_block_list:
            indent = self._lines[old.start_line].partition("-")[0]
            end = old.last_line + 1
            self._splice(end, end, [f"{indent}- {inline(item)}"], name)
        elif isinstance(old.value, list):
            self.set(name, [*old.value, item])
        else:
            self.set(name, [old.value, item])

    def item_sizes(self, name: str) -> list[int]:
        """The bytes that each item takes in a list that has one item a line."""
        return [self._size(*span) for span in self._item_spans(name)]

    def remove_items(self, name: str, positions: Sequence[int]) -> None:
        """Remove items of such a list, given their positions in rising order."""
        spans = self._item_spans(name)
        lines = [line.rstrip("\r\n") for line in self._lines[: spans[-1].end]]
        for position in reversed(positions):
            del lines[slice(*spans[position])]
        self._splice(spans[0].start, spans[-1].end, lines[spans[0].start :], name)

    def _item_spans(self, name: str) -> list[Span]:
        spans = []
        for item in self._entries[name].value.children:
            # An item may start on a line below its dash.
            start = item.start_line
            while start > 0 and not self._lines[start].lstrip().startswith("-"):
                start -= 1
            spans.append(Span(start, item.last_line + 1))
        return spans

    def set_body(self, text: str) -> None:
        """Replace the body. Unchanged lines at its start and its end keep their exact bytes."""
        old = self.body.split("\n") if self.body else []
        new = _split_lines(text)
        same_at_start = shared_length(old, new)
        same_at_end = shared_length(old[same_at_start:][::-1], new[same_at_start:][::-1])
        changed = new[same_at_start : len(new) - same_at_end]
        start = self.body_line - 1
        end = start + len(old) - same_at_end if old else len(self._lines)
        self._splice(start + same_at_start, end, changed, None)

    def append_body(self, text: str) -> None:
        """Add a paragraph at the end."""
        last_line = self.body.rpartition("\n")[2]
        gap = [""] if last_line.strip() else []
        self._splice(len(self._lines), len(self._lines), gap + _split_lines(text), None)

    def _insert(self, name: str, value: object) -> None:
        keys = [key for key, _ in self._entries.values()]
        indent = self._lines[keys[0].start_line][: keys[0].start_column] if keys else ""
        lines = block(f"{indent}{inline(name)}:", value)
        if self._span is None:
            self._splice(0, 0, ["---", *lines, "---"], name)
            return
        # History only grows, so it stays last and out of the reader's way.
        position = self._span.end
        if keys and key_name(keys[-1].value) == "history":
            position = keys[-1].start_line
        self._splice(position, position, lines, name)

    def _set_items(self, name: str, items: Sequence[object]) -> None:
        """Change a list that has one item a line. Items that stay keep their lines and comments."""
        for item in items:
            if item not in self.fields[name]:
                self.append(name, item)
        if unwanted := [at for at, item in enumerate(self.fields[name]) if item not in items]:
            self.remove_items(name, unwanted)

    def _put_one_key_a_line(self) -> None:
        """Rewrite frontmatter that is in braces, as JSON is, so that single lines can be edited."""
        root = self._root
        if root is None:
            return
        keys = [key for key, _ in root.pairs]
        if root.flow or any(self._lines[key.start_line].lstrip().startswith("? ") for key in keys):
            old = self._lines[root.start_line : root.last_line + 1]
            comments = [line.strip() for line in old if line.lstrip().startswith("#")]
            lines = comments + in_block_style(root)
            self._splice(root.start_line, root.last_line + 1, lines, None)

    def _trailing_comment(self, key: Node, value: Node) -> str:
        """The comment at the end of a key's line, with the spaces before it, or an empty string."""
        line = key.start_line
        if line + 1 in self.guessed_lines:
            return ""
        column = value.end_column if value.end_line == line else key.end_column
        match = re.search(r"\s+#.*", self._lines[line][column:].rstrip("\r\n"))
        return match[0] if match else ""

    def _splice(self, start: int, end: int, lines: list[str], name: str | None) -> None:
        """Replace a range of lines. Raise `Unreadable` if that changes any key but `name`."""
        fields_before = self._fields_except(name)
        lacks_final_newline = bool(self._lines) and not self._lines[-1].endswith(("\r", "\n"))
        if lacks_final_newline:
            self._lines[-1] += self._newline
        self._lines[start:end] = [line + self._newline for line in lines]
        if lacks_final_newline and self._lines:
            self._lines[-1] = self._lines[-1].rstrip("\r\n")
        self._parse()
        if self._fields_except(name) != fields_before:
            raise Unreadable(start + 1, "this edit would change other keys. Put one key a line.")

    def _fields_except(self, name: str | None) -> dict[str, Any]:
        return {key: value for key, value in self.fields.items() if key != name}


def _split_lines(text: str) -> list[str]:
    return re.split(r"\r\n|\r|\n", text.rstrip("\r\n")) if text.strip() else []
