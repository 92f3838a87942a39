"""The single statements in notes and in files."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from memory.decoding import decode_saved
from memory.errors import HalflifeError
from memory.instruction_files import find_instruction_files, holds_no_rules, is_instruction_file
from memory.language.sections import split_rules, split_sections
from memory.language.sentences import split_sentences
from memory.notes.model import Note
from memory.notes.schema import MAX_NOTE_BYTES
from memory.overlap.wording import words
from memory.project import project_folder
from memory.walk import walk
from memory.workspace import Workspace

TYPES = ("decision", "convention", "preference", "lesson")
"""The notes that state rules, the one that binds hardest first."""
DISTINCT = "<!-- halflife:distinct -->"

_LONGEST = 500
_SHORT_NOTE = 2
_LINK = re.compile(r"\[\[[^\[\]]*\]\]|!?\[[^\[\]]*\](?:\([^()]*\)|\[[^\[\]]*\]|: \S+)|\w+://\S+")
_TABLE_RULE = re.compile(r"\s*\|[ :|-]+")
_DIRECTIVE = re.compile(r"(?i)\W*(?:use|prefer|always|never|no|avoid|do not|don.t)\s")
_NO_RULE = re.compile(
    r"(?i)^\W*(?:see|read more|source|h/t|via|you are an?|here(?: is|'s| are)|date:|status:)\s"
    r"|\bfor (?:more|further) (?:details|info)|^(?:good|bad|neutral), because"
    r"|(?:[:?{]|\.\.\.)[*_]*$|^(?:const|let|import) .*[=;]"
)
_NO_RULES_BELOW = re.compile(
    r"(?i)(?:context(?: and problem statement)?|background|status|(?:\w+ )?consequences"
    r"|(?:considered )?(?:options|alternatives)(?: considered)?|pros and cons.*|decision drivers"
    r"|references|links|see also|more information|examples?)\W*"
)
"""Headings over what explains a rule or argues about it, as in a decision record."""


class Statement(NamedTuple):
    """`line` is `None` for a note's title. A `topic` heads a longer text and may be no rule."""

    path: str
    line: int | None
    text: str
    note: Note | None = None
    topic: bool = False


def of_note(note: Note) -> list[Statement]:
    """Its title and its sentences. The text of a long lesson tells a story, and is left out."""
    if is_distinct(note):
        return []
    long = is_long(note)
    title = Statement(note.path, None, note.title, note, long and note.type != "decision")
    body = "" if long and note.type == "lesson" else note.body
    said = [Statement(note.path, *it, note) for it in _sentences(body, note.body_line)]
    return [title, *said] if _says_enough(note.title, 2) else said


def is_distinct(note: Note) -> bool:
    """The mark on a line of its own excuses a whole note."""
    return DISTINCT in map(str.strip, note.body.split("\n"))


def is_long(note: Note) -> bool:
    has_code = note.type == "lesson" and "```" in note.body
    return has_code or len(split_rules(note.body)) > _SHORT_NOTE


def of_files(workspace: Workspace, named: Sequence[str | os.PathLike[str]]) -> Iterator[Statement]:
    """Those of the project's instruction files, and of the markdown at the paths named."""
    root = workspace.store.root
    project = project_folder(root)
    files = find_instruction_files(project)
    for given in named:
        files += _markdown_at(Path(os.path.expanduser(given)).resolve())
    for file in dict.fromkeys(files):
        if file.is_relative_to(workspace.store.knowledge):
            continue
        near = file.is_relative_to(project)
        shown = (Path(os.path.relpath(file, root)) if near else file).as_posix()
        try:
            if file.stat().st_size > MAX_NOTE_BYTES:
                workspace.warn(f"{shown} is over 1 MiB and was not compared. Split it.")
                continue
            text = decode_saved(file.read_bytes())
        except OSError as error:
            workspace.warn(f"{shown} was not compared: {error.strerror}.")
            continue
        yield from (Statement(shown, *it) for it in _sentences(text, 1))


def _markdown_at(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise HalflifeError("not_found", f"There is no file or folder {path}. Check the path.")
    files = (it.path for it in walk(path, holds_no_rules) if not it.skipped)
    return [
        it for it in files if it.suffix.lower() in (".md", ".markdown") or is_instruction_file(it)
    ]


def _sentences(text: str, first_line: int) -> Iterator[tuple[int, str]]:
    lines = text.split("\n")
    sections = split_sections(text, first_line)
    stating = (it for it in sections if not any(map(_NO_RULES_BELOW.fullmatch, it.headings[-2:])))
    for rule in (rule for it in stating for rule in it.rules):
        at = rule.line - first_line
        heads_table = _TABLE_RULE.fullmatch("".join(lines[at + 1 : at + 2]))
        for sentence in () if heads_table or DISTINCT in rule.text else split_sentences(rule.text):
            if _says_enough(sentence, 2 if sentence[-1:] == "." else 3) and not _NO_RULE.search(
                sentence
            ):
                at = _line_of(sentence, lines, at)
                yield first_line + at, sentence.strip()


def _says_enough(text: str, least: int) -> bool:
    """A label or a bare link is no rule, but "Use pnpm" is."""
    if len(text) > _LONGEST:
        return False
    return len(words(_LINK.sub(" ", text)).stems) >= (1 if _DIRECTIVE.match(text) else least)


def _line_of(sentence: str, lines: list[str], start: int) -> int:
    """The line of a wrapped paragraph on which a sentence begins."""
    for number in range(start, min(start + 50, len(lines))):
        line = " ".join(lines[number].split())
        joined = " ".join([line, *" ".join(lines[number + 1 : number + 3]).split()])
        if 0 <= joined.find(sentence[:30]) < len(line):
            return number
    return start
