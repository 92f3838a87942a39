"""A file with frontmatter, edited so that every byte it was not asked to change stays."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from memory.decoding import read_saved_text
from memory.errors import HalflifeError
from memory.notes import markdown
from memory.notes.schema import KEYS, MAX_FRONTMATTER_BYTES, MAX_NOTE_BYTES
from memory.notes.yaml_reader import Node, Unreadable, key_name, read_yaml, repeated
from memory.notes.yaml_writer import block, inline

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_KEY_LINE = re.compile(r"""\s*(?:\{\s*)?["']?([\w-]+(?: [\w-]+)?)["']?\s*:""")
_CONFLICT = (
    "an unresolved merge conflict. Settle it by hand. In frontmatter, keep both sides' history and "
    "the later review date, as git will after `memory merge-driver --install`."
)


class Document:
    """Markdown with optional frontmatter or, if `bare`, a file that is all YAML.

    Raises `Unreadable` for a file that is broken or past a limit. Keys are known by their
    normal names (`Valid From` is `valid_from`), and every scalar is a string.
    """

    def __init__(self, data: bytes = b"", *, bare: bool = False) -> None:
        if len(data) > MAX_NOTE_BYTES:
            raise Unreadable(1, "the file is over 1 MiB. Split it, or move it out of the store.")
        try:
            text, self.encoding, self._bom, _ = read_saved_text(data)
        except UnicodeError:
            raise Unreadable(1, "the file's encoding is damaged. Save it as UTF-8.") from None
        self._bare = bare
        self._lines: list[str] = _LINE.findall(text)
        ends = (line[len(line.rstrip("\r\n")) :] for line in self._lines)
        self._newline = next(ends, "") or "\n"
        self._read()

    @classmethod
    def new(cls, fields: Mapping[str, object], body: str = "", *, bare: bool = False) -> "Document":
        """A document with the fields that have a value, the schema's keys first and in order."""
        keys = [key for key in KEYS if key in fields] + [key for key in fields if key not in KEYS]
        given = (key for key in keys if fields[key] not in (None, "", False, (), [], {}))
        lines = [line for key in given for line in block(f"{inline(key)}:", fields[key])]
        if not bare:
            lines = ["---", *lines, "---", *_split(body)]
        return cls("".join(f"{line}\n" for line in lines).encode(errors="replace"), bare=bare)

    def _read(self) -> None:
        plain = [line.rstrip("\r\n") for line in self._lines]
        if conflict := markdown.conflict_line("\n".join(plain)):
            raise Unreadable(conflict, _CONFLICT)
        self._span = (0, len(plain)) if self._bare else _frontmatter_span(plain)
        self._entries: dict[str, tuple[Node, Node]] = {}
        self.guessed_lines: list[int] = []
        """Lines whose value was taken as text although it lacked its quotes."""
        self.body_line = 1 if self._span is None else self._span[1] + 2
        self.body = "\n".join(plain[self.body_line - 1 :])
        if self._span is not None:
            first, end = self._span
            if len("".join(self._lines[first:end]).encode()) > MAX_FRONTMATTER_BYTES:
                raise Unreadable(first + 1, "the frontmatter is over 64 KiB. Shorten it.")
            # Blank lines in place of those above it make YAML's line numbers the file's.
            root, guessed = read_yaml([""] * first + plain[first:end])
            self.guessed_lines = [number + 1 for number in guessed]
            self._index(root)

    def _index(self, root: Node | None) -> None:
        if root is None or root.value == "":
            return
        if not isinstance(root.value, dict):
            raise Unreadable(root.start[0] + 1, "expected `key: value`, with a space after `:`.")
        for key, value in zip(root.children[::2], root.children[1::2], strict=True):
            name = key_name(key.value)
            if name in self._entries and name in KEYS:
                raise repeated(key)
            self._entries[key.value if name in self._entries else name] = (key, value)

    @property
    def fields(self) -> dict[str, Any]:
        return {name: value.value for name, (_, value) in self._entries.items()}

    def line_of(self, name: str) -> int:
        """The line of a key, or the first line if the key is absent."""
        return self._entries[name][0].start[0] + 1 if name in self._entries else 1

    def to_bytes(self) -> bytes:
        try:
            data = self._bom + "".join(self._lines).encode(self.encoding)
        except UnicodeError:
            raise HalflifeError(
                "encoding",
                f"The new text does not fit the file's encoding, {self.encoding}. "
                "Save the file as UTF-8 and try again.",
            ) from None
        if len(data) > MAX_NOTE_BYTES:
            raise Unreadable(1, "the note would be over 1 MiB. Split it.")
        return data

    def set(self, name: str, value: object) -> None:
        """Give a key a value, or remove it with `None`."""
        if name not in self._entries:
            if value is not None:
                self._insert(name, value)
            return
        key, old = self._entries[name]
        first, last = key.start[0], self._last_line(old)
        if value is None:
            self._splice(first, last + 1, [], name)
        elif isinstance(value, list | tuple) and value and self._is_block_list(old):
            self._set_items(name, value)
        else:
            line = self._lines[first]
            head = line[: key.end[1]]
            lines = block(f"{head}:", value, self.encoding)
            lines[0] += self._comment(key, old)
            self._splice(first, last + 1, lines, name)

    def respell(self, name: str) -> None:
        """Write a key by its normal name."""
        key = self._entries[name][0]
        if key.value != name:
            line = self._lines[key.start[0]].rstrip("\r\n")
            respelt = line[: key.start[1]] + name + line[key.end[1] :]
            self._splice(key.start[0], key.start[0] + 1, [respelt], name)

    def append(self, name: str, item: object) -> None:
        """Add an item to the list under a key."""
        old = self._entries[name][1] if name in self._entries else None
        if old is None or not self._is_block_list(old):
            items = old.value if old and old.value not in ("", "~", "null") else []
            self.set(name, [*(items if isinstance(items, list) else [items]), item])
            return
        dash = self._lines[old.start[0]].partition("-")[0]
        end = self._last_line(old) + 1
        self._splice(end, end, [f"{dash}- {inline(item, self.encoding)}"], name)

    def set_body(self, text: str) -> None:
        """Replace the body. The lines that it shares with the old one at either end stay."""
        old, new = self.body.split("\n") if self.body else [], _split(text)
        start = self.body_line - 1
        head = _shared(old, new)
        tail = _shared(old[head:][::-1], new[head:][::-1])
        end = start + len(old) - tail if old else len(self._lines)
        self._splice(start + head, end, new[head : len(new) - tail], None)

    def append_body(self, text: str) -> None:
        """Add a paragraph at the end."""
        gap = [""] if self.body.rpartition("\n")[2].strip() else []
        self._splice(len(self._lines), len(self._lines), gap + _split(text), None)

    def _insert(self, name: str, value: object) -> None:
        keys = [key for key, _ in self._entries.values()]
        indent = self._lines[keys[0].start[0]][: keys[0].start[1]] if keys else ""
        lines = block(f"{indent}{inline(name)}:", value, self.encoding)
        if self._span is None:
            self._splice(0, 0, ["---", *lines, "---"], name)
            return
        # History only grows, so it stays last and out of the reader's way.
        at = self._span[1]
        if keys and key_name(keys[-1].value) == "history":
            at = keys[-1].start[0]
        self._splice(at, at, lines, name)

    def _set_items(self, name: str, items: Sequence[object]) -> None:
        """Change a list of one item a line, keeping the lines and comments of those that stay."""
        for item in items:
            if item not in self._entries[name][1].value:
                self.append(name, item)
        for child in reversed(self._entries[name][1].children):
            if child.value not in items:
                self._splice(child.start[0], self._last_line(child) + 1, [], name)

    @staticmethod
    def _is_block_list(node: Node) -> bool:
        return isinstance(node.value, list) and not node.flow

    @staticmethod
    def _last_line(node: Node) -> int:
        line, column = node.end
        return line - 1 if column == 0 and line > node.start[0] else line

    def _comment(self, key: Node, value: Node) -> str:
        line = key.start[0]
        if line + 1 in self.guessed_lines:
            return ""
        column = value.end[1] if value.end[0] == line else key.end[1]
        found = re.search(r"\s+#.*", self._lines[line][column:].rstrip("\r\n"))
        return found[0] if found else ""

    def _splice(self, start: int, end: int, lines: list[str], name: str | None) -> None:
        """Replace lines, and refuse a change that reaches further than the key `name`."""
        others = {key: value for key, value in self.fields.items() if key != name}
        open_ended = bool(self._lines) and not self._lines[-1].endswith(("\r", "\n"))
        if open_ended:
            self._lines[-1] += self._newline
        self._lines[start:end] = [line + self._newline for line in lines]
        if open_ended and self._lines:
            self._lines[-1] = self._lines[-1].rstrip("\r\n")
        self._read()
        if others != {key: value for key, value in self.fields.items() if key != name}:
            raise Unreadable(start + 1, "this edit would change other keys. Put one key a line.")


def _frontmatter_span(lines: list[str]) -> tuple[int, int] | None:
    """The lines between the `---` marks, unless those marks are only rules in the text."""
    opening = next((n for n, line in enumerate(lines) if line.strip()), None)
    if opening is None or lines[opening].strip() != "---":
        return None
    rest = range(opening + 1, len(lines))
    end = next((n for n in rest if lines[n].rstrip() in ("---", "...")), None)
    inner = [line for line in lines[opening + 1 : end] if line.strip()]
    keys = [_KEY_LINE.match(line) for line in inner if not line.lstrip().startswith("#")]
    starts_with_key = bool(keys and keys[0])
    has_known_key = any(found and key_name(found[1]) in KEYS for found in keys)
    if end is None:
        if starts_with_key and has_known_key:
            raise Unreadable(opening + 1, "the frontmatter never ends. Close it with `---`.")
        return None
    return (opening + 1, end) if not inner or starts_with_key or has_known_key else None


def _split(text: str) -> list[str]:
    return re.split(r"\r\n|\r|\n", text.rstrip("\r\n")) if text.strip() else []


def _shared(left: list[str], right: list[str]) -> int:
    pairs = enumerate(zip(left, right, strict=False))
    return next((n for n, (one, other) in pairs if one != other), min(len(left), len(right)))
