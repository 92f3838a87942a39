"""Splitting notes and files into statements: the titles and sentences that may state a rule."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from memory.errors import HalflifeError
from memory.findings.wording import words
from memory.harnesses.instruction_files import (
    find_instruction_files,
    holds_no_rules,
    is_instruction_file,
    is_markdown,
)
from memory.language.sections import split_rules, split_sections
from memory.language.sentences import split_sentences
from memory.notes.import_marks import last_origin, without_section
from memory.notes.model import Note
from memory.notes.schema import MAX_NOTE_BYTES
from memory.support.files import path_from
from memory.support.project import project_folder
from memory.support.text import decode_saved
from memory.support.walk import walk
from memory.workspace import Workspace

COMPARED_TYPES = ("decision", "convention", "preference", "lesson")
"""The types of note that state rules, the most binding first."""
DISTINCT_MARKER = "<!-- halflife:distinct -->"
"""An author writes this to leave a rule, or a whole note, out of the comparison."""

_MAX_STATEMENT_LENGTH = 500
_MAX_RULES_IN_SHORT_NOTE = 2
_MAX_PARAGRAPH_LINES = 50
_LINK = r"\[\[[^\[\]]*\]\]|!?\[[^\[\]]*\](?:\([^()]*\)|\[[^\[\]]*\]|: \S+)|\w+://\S+"
"""A wiki link, a markdown link or image in any of its forms, or a bare URL."""
_REFERENCE = r"(?i)\b(?:PR|MR|pull request|issue|ticket|commit)s? [#!]?\d+|#\d+"
_TABLE_SEPARATOR = r"\s*\|[ :|-]+"
_DIRECTIVE = r"(?i)\W*(?:use|prefer|always|never|no|avoid|do not|don.t)\s"
_NOT_A_RULE = (
    # A pointer to something else, a prompt's opening or a label.
    r"(?i)^\W*(?:see|read more|source|h/t|via|you are an?|here(?: is|'s| are)|date:|status:)\s"
    # A pointer to more detail, or an argument in a decision record.
    r"|\bfor (?:more|further) (?:details|info)|^(?:good|bad|neutral), because"
    # A lead-in, a question or a line of code.
    r"|(?:[:?{]|\.\.\.)[*_]*$|^(?:const|let|import) .*[=;]"
)
_BACKGROUND_HEADING = (
    r"(?i)(?:context(?: and problem statement)?|background|status|(?:\w+ )?consequences"
    r"|(?:considered )?(?:options|alternatives)(?: considered)?|pros and cons.*|decision drivers"
    r"|references|links|see also|more information|examples?)\W*"
)
"""The heading of a section that only explains or debates a rule, as in a decision record."""


class Statement(NamedTuple):
    """A sentence, or a note's title, in which case `line` is `None`.

    `is_topic` marks the title of a longer text, which may name a subject and state no rule.
    """

    path: str
    line: int | None
    text: str
    note: Note | None = None
    is_topic: bool = False

    @property
    def note_id(self) -> str | None:
        return self.note.id if self.note else None

    @property
    def source_path(self) -> str:
        """The file in which it was first written. For an imported note, that is the original."""
        origin = last_origin(self.note) if self.note else ""
        return without_section(origin) or self.path


def of_note(note: Note) -> list[Statement]:
    """A note's title and sentences. The body of a long lesson tells a story, and is left out."""
    if is_distinct(note):
        return []
    has_long_body = is_long(note)
    statements = []
    if _says_enough(note.title, min_stems=2):
        is_topic = has_long_body and note.type != "decision"
        statements.append(Statement(note.path, None, note.title, note, is_topic))
    if not (has_long_body and note.type == "lesson"):
        for line, sentence in _sentences(note.body, note.body_line):
            statements.append(Statement(note.path, line, sentence, note))
    return statements


def is_distinct(note: Note) -> bool:
    """Whether the marker stands on a line of its own, which leaves the whole note out."""
    return DISTINCT_MARKER in map(str.strip, note.body.split("\n"))


def is_long(note: Note) -> bool:
    has_code = note.type == "lesson" and "```" in note.body
    return has_code or len(split_rules(note.body)) > _MAX_RULES_IN_SHORT_NOTE


def of_files(workspace: Workspace, paths: Sequence[str | os.PathLike[str]]) -> Iterator[Statement]:
    """The statements in the project's instruction files, and in the markdown at `paths`."""
    root = workspace.store.root
    project = project_folder(root)
    files = find_instruction_files(project)
    for path in paths:
        files += _markdown_at(Path(os.path.expanduser(path)).resolve())
    for file in dict.fromkeys(files):
        if file.is_relative_to(workspace.store.knowledge):
            continue
        in_project = file.is_relative_to(project)
        shown_path = path_from(root, file) if in_project else file.as_posix()
        try:
            if file.stat().st_size > MAX_NOTE_BYTES:
                workspace.warn(f"{shown_path} is over 1 MiB and was not compared. Split it.")
                continue
            text = decode_saved(file.read_bytes())
        except OSError as error:
            workspace.warn(f"{shown_path} was not compared: {error.strerror}.")
            continue
        for line, sentence in _sentences(text, 1):
            yield Statement(shown_path, line, sentence)


def _markdown_at(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise HalflifeError("not_found", f"There is no file or folder {path}. Check the path.")
    files = (entry.path for entry in walk(path, holds_no_rules) if not entry.skipped)
    return [file for file in files if is_markdown(file) or is_instruction_file(file)]


def _sentences(text: str, first_line: int) -> Iterator[tuple[int, str]]:
    """The sentences of `text` that may state a rule, each with its line number."""
    lines = text.split("\n")
    for section in split_sections(text, first_line):
        if any(re.fullmatch(_BACKGROUND_HEADING, heading) for heading in section.headings[-2:]):
            continue
        for rule in section.rules:
            index = rule.line - first_line
            if _is_table_header(lines, index) or DISTINCT_MARKER in rule.text:
                continue
            for sentence in split_sentences(rule.text):
                if may_state_rule(sentence):
                    index = _line_index(sentence, lines, index)
                    yield first_line + index, sentence.strip()


def _is_table_header(lines: list[str], index: int) -> bool:
    return index + 1 < len(lines) and bool(re.fullmatch(_TABLE_SEPARATOR, lines[index + 1]))


def may_state_rule(sentence: str) -> bool:
    min_stems = 2 if sentence.endswith(".") else 3
    return _says_enough(sentence, min_stems) and not re.search(_NOT_A_RULE, sentence)


def _says_enough(text: str, min_stems: int) -> bool:
    """Whether `text` has enough meaningful words for a rule, and is not too long for one.

    A label or a bare link has too few. A directive such as "Use pnpm" needs only one.
    """
    if len(text) > _MAX_STATEMENT_LENGTH:
        return False
    if re.match(_DIRECTIVE, text):
        min_stems = 1
    return len(words(re.sub(_REFERENCE, " ", re.sub(_LINK, " ", text))).stems - {"#"}) >= min_stems


def _line_index(sentence: str, lines: list[str], start: int) -> int:
    """The index of the line on which a sentence of a wrapped paragraph begins, or else `start`."""
    for index in range(start, min(start + _MAX_PARAGRAPH_LINES, len(lines))):
        line = " ".join(lines[index].split())
        # The start of the sentence may itself be wrapped, so the next two lines are added.
        following_words = " ".join(lines[index + 1 : index + 3]).split()
        unwrapped = " ".join([line, *following_words])
        if 0 <= unwrapped.find(sentence[:30]) < len(line):
            return index
    return start
