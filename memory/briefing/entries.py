"""Wording a note for the briefing: as a whole statement, or else as a pointer to a topic."""

import re
from typing import NamedTuple

from memory.notes import display, markdown
from memory.notes.model import PROPERTIES_LABEL, TOP_SECTION, Note
from memory.support.text import fold, one_line

_MAX_TEXT_LENGTH = 500
_MAX_SNIPPET_LENGTH = 240
_MAX_WORDS_IN_LABEL = 2
_MIN_WRAPPED_LINE_LENGTH = 60
_STEM_LENGTH = 4
_EVERYWHERE = frozenset({".", "*", "**", "**/*", "**/**", "**/*.*"})

_COMMAND = (
    r"(?i)(?:always|never|do not|don['’]t|avoid|prefer|keep|ensure|use(?! cases?\b| of\b))"
    r" \S|(?:run|write|add|put|call|make|follow|ask) (?:the|a|an|all|every|each|no|only) "
)
_STATEMENT = (
    r"(?i)(?!(?:how|what|when|where|which|who|why|if|before|after)\b)"
    r"(?!.*\b(?:that|which|you)\b).+ (?:is|are|must|should|shall|cannot|never|always) \S"
)
_NOT_PROSE = rf"(?m){markdown.FENCE}|!\[|^[ >]*(?:\||</?\w+[ >]|:?-+:? *\|)"
"""A code fence, an image, a row of a table, or a line that opens with an HTML tag."""


class RuleEntry(NamedTuple):
    """A rule's line in the briefing. A pointer only says that there is a note on a topic."""

    text: str
    is_pointer: bool = False


def applies_everywhere(note: Note) -> bool:
    globs = (glob.removeprefix("./").strip("/") or "." for glob in note.applies_to)
    return not note.applies_to or not _EVERYWHERE.isdisjoint(globs)


def rule_entry(note: Note) -> RuleEntry:
    """A decision or a convention as the briefing has it. A decision is never a mere pointer."""
    origin = note.origin
    title = _without_doubled_file_name(note.title, origin)
    decay = note.label if note.overdue else None
    scope = None if applies_everywhere(note) else f"for {', '.join(note.applies_to)}"
    labels = (note.type, note.owner, decay, scope)
    text = _visible_text(note) if _names_topic(note) else ""
    if not text:
        return RuleEntry(_line(note, title, *labels))
    is_untitled = _is_titled_by_first_rule(title, origin, text)
    if statement := _short_statement(text):
        return RuleEntry(
            _line(note, statement if is_untitled else f"{title}: {statement}", *labels)
        )
    if note.type == "decision":
        return RuleEntry(_line(note, f"{title}: see the note", *labels))
    topic = f"The opening of {_file_name(origin)}" if is_untitled else title
    return RuleEntry(_line(note, topic, decay, scope), is_pointer=True)


def preference_entry(note: Note) -> str:
    """A preference with all its text, and any doubt about it. The cap counts only the text."""
    text = one_line(_visible_text(note))
    entry = f"- {note.title}: {text}" if text and text != note.title else f"- {note.title}"
    return display.with_remarks(entry, note)


def fact_entry(note: Note) -> str:
    return one_line(display.with_remarks(f"- {display.fact_statement(note)}", note))


def lesson_entry(note: Note, snippet: str) -> str:
    """A lesson with its whole text if that is short, or else with `snippet` if that is prose."""
    text = _visible_text(note)
    detail = _short_statement(text)
    if not detail and _is_in_prose(snippet, text):
        detail = one_line(snippet, _MAX_SNIPPET_LENGTH)
    return display.short_entry(note, detail)


def _is_in_prose(snippet: str, text: str) -> bool:
    wording = one_line(snippet).strip("… ")
    if wording not in one_line(text):
        return False
    lines = (line for _, line in markdown.prose_lines(text) if not re.search(_NOT_PROSE, line))
    return wording in one_line(" ".join(lines))


def _line(note: Note, wording: str, *labels: str | None) -> str:
    remarks = "; ".join(filter(None, (*labels, *display.remarks(note))))
    return f"- {wording} ({remarks}) [{note.id}]" if remarks else f"- {wording} [{note.id}]"


def _names_topic(note: Note) -> bool:
    """Whether the title only names a subject, as "Code style" does, so the rule is in the text.

    People title a note or a decision record with what it says, and a section with what it covers.
    """
    heading = note.title.rpartition(": ")[2].strip("*_")
    if note.origin.endswith(f"#{TOP_SECTION}"):
        return True
    if note.origin and note.type != "decision":
        return not _is_sentence(heading)
    is_label = len(heading.split()) <= _MAX_WORDS_IN_LABEL
    return is_label and not (note.type == "decision" and _is_sentence(heading))


def _is_sentence(heading: str) -> bool:
    if heading.endswith("?"):
        return False
    return bool(re.match(_COMMAND, heading) or re.match(_STATEMENT, heading))


def _file_name(origin: str) -> str:
    return origin.rpartition("/")[2].partition("#")[0]


def _without_doubled_file_name(title: str, origin: str) -> str:
    """The title without a file's name that its heading repeats, as in "tests: Testing"."""
    subject, _, heading = title.partition(": ")
    if not heading or subject != _file_name(origin).partition(".")[0]:
        return title
    stems = {word[:_STEM_LENGTH] for word in re.findall(r"[^\W_]+", fold(heading))}
    words = re.findall(r"[^\W_]+", fold(subject))
    return heading if all(word[:_STEM_LENGTH] in stems for word in words) else title


def _is_titled_by_first_rule(title: str, origin: str, text: str) -> bool:
    """Whether the section had no heading, so that an import made a title of its first words."""
    if not origin.endswith(f"#{TOP_SECTION}"):
        return False
    subject = _file_name(origin).partition(".")[0]
    return title.removeprefix(f"{subject}: ").rstrip("…") in one_line(text)


def _visible_text(note: Note) -> str:
    """The text without comments, which a harness hides too, and without imported properties."""
    text = note.body[markdown.after_title(note.body, note.title) :]
    text = re.sub(rf"(?m)^{PROPERTIES_LABEL}(?:\n- .*)+", "", text)
    return markdown.without_comments(text).rstrip().lstrip("\n")


def _short_statement(text: str) -> str:
    """All of `text` on one line, or "" unless it is short and only prose or a flat list."""
    # A text that ends in a colon leads up to something that is not in the note.
    if len(text) > _MAX_TEXT_LENGTH or re.search(_NOT_PROSE, text) or text.endswith(":"):
        return ""
    if "\n" not in text and text[:1].isalpha():
        return one_line(text)  # This is plain prose, so the parser need not be loaded.
    outline = markdown.outline(text)
    lines = text.expandtabs(4).split("\n")
    first_lines = [lines[paragraph.start] for paragraph in outline.paragraphs]
    indents = {len(line) - len(line.lstrip()) for line in first_lines}
    # What is indented further is code or a list inside a list.
    if outline.headings or len(indents) != 1 or max(indents) >= 4:
        return ""
    *parts, last = (part for paragraph in outline.paragraphs for part in _parts(paragraph.lines))
    ended = (part if re.search(r"[.!?:;,。][*_]*$", part) else f"{part};" for part in parts)
    return one_line(" ".join([*ended, last]))


def _parts(lines: list[str]) -> list[str]:
    """A paragraph as one part, unless it has a rule on each line and is not merely wrapped."""
    parts: list[str] = []
    previous = ""
    for line in map(str.strip, lines):
        follows_short_line = len(previous) < _MIN_WRAPPED_LINE_LENGTH
        if not parts or line.startswith("•") or (follows_short_line and line[:1].isupper()):
            parts.append(line.lstrip("• "))
        else:
            parts[-1] += f" {line}"
        previous = line
    return parts
