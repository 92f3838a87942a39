"""Groups of statements, and what would make each one statement. Nothing is changed here."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from memory.index.passages import passages_of
from memory.notes.frontmatter import Document
from memory.notes.model import Note
from memory.overlap import grouping, statements
from memory.overlap.statements import TYPES, Statement
from memory.overlap.wording import Mark, differences, without_numbers
from memory.text import shell_word
from memory.workspace import Workspace

_LOOSE = -0.2
_WHOLE_LESSON = 0.55
"""Long texts on one subject are closer than sentences are, so more is asked of them."""


@dataclass(frozen=True)
class Version:
    """One place that states the rule. `action` is `keep`, `supersede` or `edit`."""

    path: str
    line: int
    text: str
    id: str | None
    action: str
    marks: tuple[Mark, ...]


@dataclass(frozen=True)
class Group:
    """`command` makes one note of the versions, as far as a command can."""

    members: tuple[Version, ...]
    differences: tuple[str, ...]
    command: str | None


def find(
    workspace: Workspace,
    paths: Sequence[str | os.PathLike[str]],
    *,
    loose: bool,
    progress: Callable[[int, int], None] | None,
) -> list[Group]:
    notes = workspace.view().active(*TYPES)
    said = [*(it for note in notes for it in statements.of_note(note))]
    said += statements.of_files(workspace, paths)
    sentences = _by_text((without_numbers(it.text), it) for it in said)
    # A long lesson is compared as a whole, through the vector that search has for it already.
    stories = _by_text(
        (passages_of(it)[1].meaning, Statement(it.path, None, it.title, it))
        for it in notes
        if it.type == "lesson" and statements.is_long(it) and not statements.is_distinct(it)
    )
    done = 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if progress:
            progress(done, len(sentences) + len(stories))

    margin = _LOOSE if loose else 0.0
    found = _groups(workspace, sentences, margin, advance)
    found += _groups(workspace, stories, margin + _WHOLE_LESSON, advance)
    merger = _Merger(workspace, found, said)
    groups = sorted(map(merger.plan, found), key=_urgency)
    return _without_repeats(groups)


def _by_text(pairs: Iterable[tuple[str, Statement]]) -> dict[str, list[Statement]]:
    places = defaultdict(list)
    for text, statement in pairs:
        places[text].append(statement)
    return places


def _groups(
    workspace: Workspace,
    places: dict[str, list[Statement]],
    margin: float,
    advance: Callable[[int], None],
) -> list[list[Statement]]:
    listed = list(places.values())

    def comparable(one: int, other: int) -> bool:
        return _in_several_places([*listed[one][:8], *listed[other][:8]])

    found = grouping.group(workspace, list(places), comparable, margin=margin, progress=advance)
    merged = ([it for number in numbers for it in listed[number]] for numbers in found)
    return [_one_a_note(it) for it in merged if _in_several_places(it)]


def _in_several_places(said: list[Statement]) -> bool:
    """Two texts under a like heading need not say the same, so topics alone do not count."""
    return len({it.path for it in said}) > 1 and not all(it.topic for it in said)


def _one_a_note(said: list[Statement]) -> list[Statement]:
    """A note often repeats its title in its text. Keep the wording that has the number."""
    ordered = sorted(said, key=lambda it: (not any(map(str.isdigit, it.text)), it.line or 0))
    return list({(it.path, None if it.note else it.line): it for it in ordered[::-1]}.values())


def _rank(statement: Statement) -> tuple[object, ...]:
    """The version to keep comes first: the one that binds hardest, most widely, most recently."""
    if not (note := statement.note):
        return len(TYPES), statement.path, statement.line
    age = -(note.clock or date.min).toordinal()
    return TYPES.index(note.type), bool(note.applies_to or note.audience), age, note.id


class _Merger:
    """Superseding retires a whole note, so it is proposed only where no other rule would go."""

    def __init__(
        self, workspace: Workspace, groups: list[list[Statement]], said: list[Statement]
    ) -> None:
        self._workspace = workspace
        self._sentences = Counter(it.path for it in said if it.note and it.line)
        self._repeated: Counter[tuple[str, str]] = Counter()
        for found in groups:
            keeper = min(found, key=_rank)
            self._repeated.update((it.path, keeper.path) for it in found if it.note and it.line)

    def plan(self, found: list[Statement]) -> Group:
        keeper, *others = found = sorted(found, key=_rank)
        actions = ["keep", *("supersede" if self._covers(keeper, it) else "edit" for it in others)]
        marked = zip(found, actions, differences([it.text for it in found]), strict=True)
        members = tuple(
            Version(
                it.path, self._line(it), it.text, it.note.id if it.note else None, action, marks
            )
            for it, action, marks in marked
        )
        kinds = tuple(sorted({mark.kind for it in members for mark in it.marks}, reverse=True))
        return Group(members, kinds, _command(members))

    def _covers(self, keeper: Statement, other: Statement) -> bool:
        if not (keeper.note and other.note and _reaches(keeper.note, other.note)):
            return False
        if other.topic and other.note.type == "lesson":
            return False
        rest = self._sentences[other.path] - self._repeated[other.path, keeper.path]
        # Under a title that states the rule, a few sentences of prose are its reason.
        is_list = other.note.body.lstrip().startswith(("- ", "* ", "1. "))
        return rest == 0 or (other.line is None and not (other.topic or is_list))

    def _line(self, statement: Statement) -> int:
        if statement.line or not (note := statement.note):
            return statement.line or 1
        document = Document(self._workspace.store.raw(note.path) or b"")
        if "title" in document.fields:
            return document.line_of("title")
        lines = enumerate(note.body.split("\n"), note.body_line)
        return next((number for number, line in lines if note.title in line), 1)


def _reaches(keeper: Note, other: Note) -> bool:
    """Whether `keeper` applies wherever and to whomever `other` does."""
    pairs = ((keeper.applies_to, other.applies_to), (keeper.audience, other.audience))
    return all(not kept or (lost and {*lost} <= {*kept}) for kept, lost in pairs)


def _command(members: tuple[Version, ...]) -> str | None:
    keeper = members[0]
    if keeper.id is None:
        title = shell_word(keeper.text.lstrip("- "))
        return f"memory add convention {title} --source {shell_word(keeper.path)}"
    replaced = [shell_word(it.id) for it in members if it.id and it.action == "supersede"]
    options = "".join(f" --supersedes {it}" for it in replaced)
    return f"memory edit {shell_word(keeper.id)}{options}" if replaced else None


def _urgency(group: Group) -> tuple[object, ...]:
    first, kinds = group.members[0], group.differences
    differs = (kind not in kinds for kind in ("number", "negation", "name"))
    return *differs, -len(group.members), first.path, first.line


def _without_repeats(groups: list[Group]) -> list[Group]:
    """Two notes that are alike throughout are one finding, plus any sentence that differs."""
    seen: set[tuple[str | None, ...]] = set()
    kept = []
    for group in groups:
        notes = tuple(it.id for it in group.members)
        whole = all(it.action == "supersede" for it in group.members[1:])
        if not (whole and notes in seen) or group.differences:
            kept.append(group)
        if whole:
            seen.add(notes)
    return kept
