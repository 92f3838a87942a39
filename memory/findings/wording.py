"""Splitting notes and files into statements, and comparing the words of statements.

A statement is a title or a sentence that may state a rule. Two versions of one rule can differ in
numbers, names and negations.

Hooks import this module, so its patterns are not compiled until they are used.
"""

import difflib
import functools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from memory.errors import HalflifeError
from memory.harnesses.instruction_files import (
    find_instruction_files,
    holds_no_rules,
    is_instruction_file,
    is_markdown,
)
from memory.language import terms
from memory.language.restating import NEGATION
from memory.language.sections import split_rules, split_sections
from memory.language.sentences import split_sentences
from memory.notes.markdown import has_fence
from memory.notes.model import Note
from memory.notes.schema import MAX_NOTE_BYTES
from memory.support.files import path_from
from memory.support.project import project_folder
from memory.support.text import decode_saved, fold
from memory.support.walk import walk
from memory.workspace import Workspace

_SMALL_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_WORDS = {word: str(value) for value, word in enumerate(_SMALL_NUMBERS.split())}
_NUMBER_WORDS |= {word: f"{tens}0" for tens, word in enumerate(_TENS.split(), 2)}
_NUMBER = (
    # Digits that start a word.
    r"(?i)(?<![\w.])(?:\d+(?:[.,]\d+)*"
    # A number in words, but not as in "the one" or "no one".
    rf"|(?<!the )(?<!no )(?:{'|'.join(_NUMBER_WORDS)})\b)"
    # Digits after a Chinese character, where no space comes between words.
    r"|(?<=[㐀-鿿])\d+"
)
_UNIT = r"[ -]?([^\W\d]+(?: [^\W\d]+)?|%)"
"""The one or two words after a number, or a percent sign."""
_DURATION_STEM = r"m?s|[mhd]|sec|second|millisecond|min|minut|hour|dai|week|month|year"
_UNIT_SYNONYMS = {"colu": "char", "col": "char"}
_LIMIT = r"(?i).{0,20}\b(?:exceed|(?:more|longer|less|fewer|larger) than)"
_WORD = r"\w+(?:[./-]\w+)*[+#]*"
"""A word, which may be a name such as `src/io.ts`, `pre-commit` or `c++`."""
_NAME_SHAPE = r"[a-z][A-Z]|[A-Z]{2}|\w[_./]\w\w|[a-z]\d|[+#]$"
"""What marks a word as a name, as in `camelCase`, `API`, `snake_case`, `utf8` or `c#`."""
_CODE = r"`[^`]+`"
_FILLER = "use always never not no must all every each any only please make sure don t"
_MAX_VERSIONS_COMPARED = 12
_ABBREVIATIONS = {
    "pr": "pull request",
    "mr": "merge request",
    "repo": "repository",
    "db": "database",
    "dep": "dependency",
    "char": "character",
    "env var": "environment variable",
    "config": "configuration",
    "max": "maximum",
    "prod": "production",
}
"""Programmers' abbreviations. The model does not know that they mean the same as the full words."""
_ABBREVIATION = rf"(?i)(?<![\w./-])({'|'.join(_ABBREVIATIONS)})s?(?![\w/(-]|\.\w)"
"""An abbreviation or its plural, unless it is part of a path, a longer name or a call."""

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


@dataclass(frozen=True)
class Mark:
    """Where a version differs: `text[start:end]`. `kind` is `number`, `name` or `negation`."""

    kind: str
    text: str
    start: int
    end: int


class Words(NamedTuple):
    """Stems, with `#` for any number, and the units of those numbers."""

    stems: frozenset[str]
    units: frozenset[str]


@functools.lru_cache(maxsize=4096)
def words(text: str) -> Words:
    text = _expand_abbreviations(text)
    numbers = list(re.finditer(_NUMBER, text))
    stems = {stem for stem in terms.for_query(re.sub(_NUMBER, " ", text)) if stem} - _filler_stems()
    if numbers:
        stems.add("#")
    units = {unit for number in numbers for unit in _units(text, number.end())}
    return Words(frozenset(stems), frozenset(units))


@functools.cache
def _filler_stems() -> frozenset[str]:
    return frozenset(terms.stems(_FILLER))


def _expand_abbreviations(text: str) -> str:
    return re.sub(_ABBREVIATION, lambda match: _ABBREVIATIONS.get(match[1].lower(), match[0]), text)


def _units(text: str, number_end: int) -> Iterator[str]:
    """What a number counts, as the first four letters of a word, so `chars` equals `characters`."""
    match = re.compile(_UNIT).match(text, number_end)
    if match is None:
        return
    for stem in terms.for_query(match[1].replace("%", "percent")):
        # "times" is not taken for a unit, since "3 times" and "3 retries" may count the same.
        if stem is None or stem == "time":
            return
        if re.fullmatch(_DURATION_STEM, stem):
            yield "duration"
        else:
            yield _UNIT_SYNONYMS.get(stem[:4], stem[:4])


def without_numbers(text: str) -> str:
    """The text to embed: it has no markup, and every number is 10.

    Two versions of a rule that differ only in a number then get the same vector.
    """
    plain = re.sub(r"\*\*|`|(?<=\])\([^()]*\)", "", text)
    return re.sub(_NUMBER, "10", _expand_abbreviations(plain)).rstrip(".;") + "."


def differences(texts: Sequence[str]) -> list[tuple[Mark, ...]]:
    """For each version of a rule, the places where it says something that another does not."""
    versions = list(dict.fromkeys(texts))
    shared_numbers = set.intersection(*map(_number_values, versions))
    shared_words = set.intersection(*map(_folded_words, versions))
    shared_stems = frozenset.intersection(*(words(version).stems for version in versions))
    negated_stems = {_negated_stem(version) for version in versions}
    negation_counts = {len(_negations(version)) for version in versions}
    polarity_differs = len(negation_counts) > 1 or len(negated_stems & shared_stems) > 1

    def marks(text: str) -> Iterator[Mark]:
        for number in re.finditer(_NUMBER, text):
            if _number_value(number[0]) not in shared_numbers:
                yield Mark("number", number[0], *number.span())
        if polarity_differs:
            for negation in _negations(text):
                yield Mark("negation", negation[0], *negation.span())
        for name in _names(text, versions[:_MAX_VERSIONS_COMPARED], shared_words):
            if not words(name[0]).stems <= shared_stems:
                yield Mark("name", name[0], *name.span())

    marks_by_text = {version: _without_overlaps(marks(version)) for version in versions}
    return [marks_by_text[text] for text in texts]


def _number_values(text: str) -> set[str]:
    return {_number_value(number[0]) for number in re.finditer(_NUMBER, text)}


def _number_value(number: str) -> str:
    """A number in digits, without commas between its thousands."""
    return _NUMBER_WORDS.get(number.lower()) or re.sub(r",(?=\d{3}\b)", "", number)


def _folded_words(text: str) -> set[str]:
    return {fold(word) for word in re.findall(_WORD, text)}


def _negations(text: str) -> list[re.Match[str]]:
    """The negations in `text`. The "not" of "must not exceed 80" only sets a limit, and is none."""
    limit = re.compile(_LIMIT)
    return [match for match in re.finditer(NEGATION, text) if not limit.match(text, match.end())]


def _negated_stem(text: str) -> str | None:
    """The word after the last negation, which tells "tabs, not spaces" from "spaces, not tabs"."""
    negations = _negations(text)
    if not negations:
        return None
    for stem in terms.for_query(text[negations[-1].end() :]):
        if stem and stem not in _filler_stems():
            return stem
    return None


def _names(text: str, versions: Sequence[str], shared_words: set[str]) -> Iterator[re.Match[str]]:
    """The unshared words that look like names, are in code, or replace a word of a version."""
    candidates = [
        match
        for match in re.finditer(_WORD, text)
        if fold(match[0]) not in shared_words and _may_be_name(match)
    ]
    if not candidates:
        return
    others = (version for version in versions if version != text)
    swapped = {word for other in others for word in _swapped_words(text, other)}
    code_spans = [code.span() for code in re.finditer(_CODE, text)]
    for match in candidates:
        is_in_code = any(start < match.start() < end for start, end in code_spans)
        if is_in_code or _looks_like_name(match) or fold(match[0]) in swapped:
            yield match


def _may_be_name(match: re.Match[str]) -> bool:
    if fold(match[0]) in terms.STOP_WORDS or re.match(_NUMBER, match[0]):
        return False
    return not re.compile(NEGATION).match(match.string, match.start())


def _looks_like_name(match: re.Match[str]) -> bool:
    """Whether a word has the shape of a name, or a capital in the middle of a sentence."""
    word, text = match[0], match.string
    if re.search(_NAME_SHAPE, word):
        return True
    # In a title with most words capitalised, a capital says nothing.
    capitalised = [token[0].isupper() for token in text.split()]
    is_title_case = len(capitalised) > 3 and sum(capitalised) > 0.7 * len(capitalised)
    before = text[: match.start()].rstrip(" *_\"'(")
    starts_sentence = not before or before.endswith((".", ":", "!", "-", "—"))
    return word[0].isupper() and not is_title_case and not starts_sentence


def is_plain_word(word: str, text: str) -> bool:
    """Whether nothing marks a word of a text as a name."""
    found = re.search(re.escape(word), text)
    return bool(found and not _looks_like_name(found)) and f"`{word}`" not in text


def is_directive(text: str) -> bool:
    return bool(re.match(_DIRECTIVE, text))


def _swapped_words(text: str, other_text: str) -> Iterator[str]:
    """The words of `text` that each replace one word of `other_text`, as `npm` does `pnpm`.

    The texts must differ in at most two places, and the first word never counts.
    """
    own_words = re.findall(_WORD, fold(text))
    other_words = re.findall(_WORD, fold(other_text))
    opcodes = difflib.SequenceMatcher(None, own_words, other_words, autojunk=False).get_opcodes()
    changes = [bounds for tag, *bounds in opcodes if tag != "equal"]
    if len(changes) > 2:
        return
    for start, end, other_start, other_end in changes:
        is_one_for_one = end - start == 1 and other_end - other_start == 1
        if start > 0 and is_one_for_one:
            yield own_words[start]


def _without_overlaps(marks: Iterator[Mark]) -> tuple[Mark, ...]:
    """The marks in order. Of two that overlap, the earlier stays, or else the longer."""
    disjoint: list[Mark] = []
    for mark in sorted(marks, key=lambda mark: (mark.start, -mark.end)):
        if not disjoint or disjoint[-1].end <= mark.start:
            disjoint.append(mark)
    return tuple(disjoint)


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
        return (self.note.origin_file if self.note else "") or self.path


def statements_of_note(note: Note) -> list[Statement]:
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
    has_code = note.type == "lesson" and has_fence(note.body)
    return has_code or len(split_rules(note.body)) > _MAX_RULES_IN_SHORT_NOTE


def statements_of_files(
    workspace: Workspace, paths: Sequence[str | os.PathLike[str]]
) -> Iterator[Statement]:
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
    if is_directive(text):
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
