"""The frontmatter of a rule file, which says to what and when its rules apply.

Harnesses take globs as they are written. YAML would take `*.ts` for an alias, `{a,b}` for a
mapping and `!vendor` for a tag, so the globs are read from the lines themselves.
"""

import re
from pathlib import Path
from typing import NamedTuple

from memory.errors import Unreadable
from memory.importing.readers.properties import Properties
from memory.notes.frontmatter import Document, frontmatter_text
from memory.notes.values import is_blank
from memory.support.globs import split_globs
from memory.support.text import decode_saved

_GLOB_ENTRY = (
    r"(?im)^(globs|applyTo|paths|fileMatchPattern)[ \t]*:(.*(?:\n(?:[ \t#\]].*|-(?!--).*|$))*)"
)
"""A key for globs, and its value with the lines that continue it."""
_FLOW_LIST = r"\[((?:[^\[\]]|\[[^\[\]]*\])*)\]"


class _Dialect(NamedTuple):
    """How the rule files of one harness say when they are loaded."""

    path: str
    """A pattern for their paths."""
    glob_key: str
    mode_key: str = ""
    always_mode: str = ""
    """The value of `mode_key` with which globs do not count."""
    manual_modes: tuple[str, ...] = ()
    """The values with which the file is loaded only on request, whatever its globs."""
    needs_globs: bool = False
    """Whether a file that has neither globs nor a mode is loaded only on request."""


_DIALECTS = (
    _Dialect(r"\.claude/rules/.*\.md$", "paths"),
    _Dialect(r"\.instructions\.md$", "applyto", needs_globs=True),
    _Dialect(r"\.windsurf/rules/", "globs", "trigger", "always_on", ("manual", "model_decision")),
    _Dialect(r"\.kiro/steering/", "filematchpattern", "inclusion", "always", ("manual", "auto")),
    _Dialect(r"\.cursor/rules/", "globs", needs_globs=True),
)
_ANY_OTHER = _Dialect("", "")


class RuleFile(NamedTuple):
    document: Document
    globs: dict[str, tuple[str, ...]]
    """The globs under each key that the frontmatter has for them."""


class Header(NamedTuple):
    globs: tuple[str, ...] = ()
    on_request_key: str = ""
    """If the harness loads the file only on request, the key that would change that."""


def parse_rule_file(data: bytes) -> RuleFile:
    text = re.sub(r"\r\n?", "\n", decode_saved(data))
    head = frontmatter_text(text)
    globs = {key.lower(): _read_globs(value) for key, value in re.findall(_GLOB_ENTRY, head)}
    try:
        document = Document(data)
    except Unreadable:
        if not globs:
            raise
        # The lines stay, so that any other mistake is reported at its own line.
        emptied = re.sub(
            _GLOB_ENTRY, lambda entry: f"{entry[1]}:" + "\n" * entry[0].count("\n"), head
        )
        document = Document((emptied + text[len(head) :]).encode())
    return RuleFile(document, {key: globs[key] for key in globs if key in document.fields})


def _read_globs(value: str) -> tuple[str, ...]:
    """The globs in a value, whether it is a list of either kind or a text with commas."""
    lines = [re.sub(r"(?:^|\s)#.*|^\s*-(?:\s|$)", "", line).strip() for line in value.split("\n")]
    text = ",".join(line for line in lines if line and not re.fullmatch(r"[|>][+-]?", line))
    if flow_list := re.fullmatch(_FLOW_LIST, text.strip("\"'")):
        text = flow_list[1]
    # An escaped bracket needs no escape here, where a backslash would separate folders.
    items = (re.sub(r"\\+(?=[\[\]()])", "", item.strip("\"'` ")) for item in split_globs(text))
    return tuple(dict.fromkeys(item for item in items if not is_blank("applies_to", item)))


def take_header(file: Path, rule_file: RuleFile, properties: Properties) -> Header:
    """Read a file's scope and mode as its harness does, and take them from `properties`."""
    path = file.as_posix()
    dialect = next((known for known in _DIALECTS if re.search(known.path, path)), _ANY_OTHER)
    always = properties.take("pinned", "alwaysapply")
    mode = properties.text(dialect.mode_key).lower()
    if mode in dialect.manual_modes:
        return Header(on_request_key=dialect.mode_key)
    if mode in (dialect.always_mode, "glob", "filematch"):
        properties.remaining.pop(dialect.mode_key, None)
    if mode and mode == dialect.always_mode:
        return Header()
    # `alwaysApply` is Cursor's, and does not override the globs of another harness.
    has_own_globs = dialect.glob_key != "globs" and rule_file.globs.get(dialect.glob_key)
    if always and not has_own_globs:
        properties.refuse("globs", "`alwaysApply` overrides it")
        return Header()
    for key in (dialect.glob_key, "globs", "applyto", "paths"):
        if globs := rule_file.globs.get(key):
            properties.remaining.pop(key, None)
            return Header(globs)
        if key not in rule_file.globs and (globs := properties.take("applies_to", key)):
            return Header(globs)
    # Outside Cursor's folder, an `.mdc` file without any frontmatter is just a text of rules.
    is_stored_cursor_rule = file.suffix.lower() == ".mdc" and rule_file.document.fields
    if dialect.needs_globs or is_stored_cursor_rule or mode in ("glob", "filematch"):
        return Header(on_request_key=dialect.glob_key or "globs")
    return Header()
