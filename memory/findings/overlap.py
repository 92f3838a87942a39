"""Finding groups of statements of one rule, and how to merge them. Nothing is written."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from pathlib import PurePosixPath

import numpy as np

from memory.embedding.models import Vectors
from memory.errors import Finding
from memory.findings.wording import (
    COMPARED_TYPES,
    Mark,
    Statement,
    Words,
    differences,
    is_distinct,
    is_long,
    statements_of_files,
    statements_of_note,
    without_numbers,
    words,
)
from memory.harnesses.instruction_files import is_instruction_file
from memory.index.passages import opening_texts
from memory.lifecycle.supersession import needs_person
from memory.notes.frontmatter import Document
from memory.notes.model import Note
from memory.support.text import id_word, shell_word
from memory.workspace import Workspace

_LOOSE_MARGIN = -0.2
_LONG_LESSON_MARGIN = 0.55
"""Long texts on one subject are closer than sentences are, so they must be more similar."""
_MAX_PLACES_CHECKED = 8
"""How many places of each text are looked at to decide whether two texts may be linked."""


# Similarity is the cosine, rescaled so that 0 is the model's cosine for two texts on one subject
# and 1 is the same text. Shared words and units adjust it, because the cosine alone is not enough:
# one rare name in common can raise it.
_MIN_TO_START_GROUP = 0.4
_MIN_TO_JOIN_GROUP = 0.2
_MIN_MEAN_BETWEEN_GROUPS = -0.1
_USUAL_SHARED_WORDS = 0.25
_SAME_UNIT_BONUS = 0.15
_OTHER_UNIT_PENALTY = -0.6

_MAX_NEIGHBOURS = 6
_MAX_MATRIX_CELLS = 4_000_000
_EMBEDDING_BATCH_SIZE = 512


@dataclass(frozen=True)
class Version:
    """One place that states the rule. `action` is `keep`, `supersede` or `edit`."""

    path: str
    line: int
    text: str
    id: str | None
    action: str
    marks: tuple[Mark, ...]


@dataclass(frozen=True, kw_only=True)
class Group(Finding):
    """One rule in several places. `command` makes one note of them, as far as a command can."""

    members: tuple[Version, ...]
    differences: tuple[str, ...]
    _json_fields = ("members", "differences", "command")


def find(
    workspace: Workspace,
    paths: Sequence[str | os.PathLike[str]],
    *,
    loose: bool,
    progress: Callable[[int, int], None] | None,
) -> list[Group]:
    """The rules that are stated in several places, the most urgent first."""
    # An instruction file is compared as a file, whether it is a source or not.
    active = workspace.view().active(*COMPARED_TYPES)
    notes = [note for note in active if not is_instruction_file(PurePosixPath(note.original or ""))]
    all_statements = [statement for note in notes for statement in statements_of_note(note)]
    all_statements += statements_of_files(workspace, paths)
    sentences = _by_text(
        (without_numbers(statement.text), statement) for statement in all_statements
    )
    long_lessons = _by_text(_long_lessons(workspace, notes))
    embedded_count = 0

    def advance(count: int) -> None:
        nonlocal embedded_count
        embedded_count += count
        if progress:
            progress(embedded_count, len(sentences) + len(long_lessons))

    margin = _LOOSE_MARGIN if loose else 0.0
    clusters = _clusters(workspace, sentences, margin, advance)
    clusters += _clusters(workspace, long_lessons, margin + _LONG_LESSON_MARGIN, advance)
    planner = _MergePlanner(workspace, clusters, all_statements)
    groups = sorted(map(planner.plan, clusters), key=_urgency)
    return _without_repeats(groups)


def _long_lessons(workspace: Workspace, notes: Iterable[Note]) -> Iterator[tuple[str, Statement]]:
    """The text to embed and the title of each long lesson, which is compared as a whole.

    The text is the one that search embeds, so its vector exists already.
    """
    lessons = [
        note for note in notes if note.type == "lesson" and is_long(note) and not is_distinct(note)
    ]
    index = workspace.catalog.index
    index.run(workspace.retriever.update_passages)
    texts = index.run(lambda: opening_texts(index, lessons))
    for text, note in zip(texts, lessons, strict=True):
        yield text, Statement(note.path, None, note.title, note)


def _by_text(pairs: Iterable[tuple[str, Statement]]) -> dict[str, list[Statement]]:
    places = defaultdict(list)
    for text, statement in pairs:
        places[text].append(statement)
    return places


def _clusters(
    workspace: Workspace,
    places_by_text: dict[str, list[Statement]],
    margin: float,
    advance: Callable[[int], None],
) -> list[list[Statement]]:
    """The lists of statements that say the same thing in more than one file."""
    texts = list(places_by_text)
    places = list(places_by_text.values())

    def comparable(first: int, second: int) -> bool:
        sample = [*places[first][:_MAX_PLACES_CHECKED], *places[second][:_MAX_PLACES_CHECKED]]
        return _in_several_files(sample)

    clusters = []
    for positions in group(workspace, texts, comparable, margin=margin, progress=advance):
        cluster = [statement for position in positions for statement in places[position]]
        if _in_several_files(cluster):
            clusters.append(_one_per_note(_without_copies(cluster)))
    return clusters


def _in_several_files(cluster: list[Statement]) -> bool:
    """Whether the statements come from more than one file, and are not all topics.

    Two texts under similar titles need not say the same, so topics alone do not count. An imported
    note and its original are one file.
    """
    paths = {statement.source_path for statement in cluster}
    return len(paths) > 1 and not all(statement.is_topic for statement in cluster)


def _without_copies(cluster: list[Statement]) -> list[Statement]:
    """Of an imported note and its original, keep the note, unless the original has changed."""
    in_notes = [statement for statement in cluster if statement.note]
    copied = {(statement.source_path, statement.text) for statement in in_notes}
    in_files = [
        statement
        for statement in cluster
        if not statement.note and (statement.path, statement.text) not in copied
    ]
    changed_paths = {statement.path for statement in in_files}
    return [copy for copy in in_notes if copy.source_path not in changed_paths] + in_files


def _one_per_note(cluster: list[Statement]) -> list[Statement]:
    """Keep one statement for each note, and one for each line of any other file.

    A note often repeats its title in its text. The wording that has a number wins, and then the
    one that comes first.
    """

    def preference(statement: Statement) -> tuple[bool, int]:
        has_number = any(map(str.isdigit, statement.text))
        return not has_number, statement.line or 0

    best_first = sorted(cluster, key=preference)
    best_by_place = {}
    # The best statement comes last, and so replaces the others.
    for statement in reversed(best_first):
        line = None if statement.note else statement.line
        best_by_place[statement.path, line] = statement
    return list(best_by_place.values())


def _rank(statement: Statement) -> tuple[object, ...]:
    """A sort key that puts the version to keep first.

    That is the note of the most binding type, then one with no limit on its scope, then the most
    recent. Statements in other files come last.
    """
    note = statement.note
    if note is None:
        return len(COMPARED_TYPES), statement.path, statement.line
    is_scoped = bool(note.applies_to or note.audience)
    age = -(note.clock or date.min).toordinal()
    return COMPARED_TYPES.index(note.type), is_scoped, age, note.id


class _MergePlanner:
    """Chooses the statement to keep in a cluster, and what to do with each of the others.

    Superseding retires a whole note, so it is proposed only where no other rule would be lost.
    """

    def __init__(
        self, workspace: Workspace, clusters: list[list[Statement]], all_statements: list[Statement]
    ) -> None:
        self._workspace = workspace
        self._sentence_counts = Counter(
            statement.path for statement in all_statements if _is_in_note_body(statement)
        )
        # For a note's path and a keeper's path, this counts the sentences that the keeper repeats.
        self._repeat_counts: Counter[tuple[str, str]] = Counter()
        for cluster in clusters:
            keeper = min(cluster, key=_rank)
            for statement in filter(_is_in_note_body, cluster):
                self._repeat_counts[statement.path, keeper.path] += 1

    def plan(self, cluster: list[Statement]) -> Group:
        ranked = sorted(cluster, key=_rank)
        keeper, *duplicates = ranked
        actions = ["keep"]
        for duplicate in duplicates:
            actions.append("supersede" if self._can_supersede(keeper, duplicate) else "edit")
        all_marks = differences([statement.text for statement in ranked])
        members = tuple(
            Version(one.path, self._line_number(one), one.text, one.note_id, action, marks)
            for one, action, marks in zip(ranked, actions, all_marks, strict=True)
        )
        notes = [one.note for one in duplicates if one.note]
        kinds = {mark.kind for member in members for mark in member.marks}
        return Group(
            members[0].path,
            members[0].line,
            message=f"{len(members):,} places state this rule: {keeper.text}",
            kind="overlap",
            id=keeper.note_id or "",
            command=None if needs_person(self._workspace, *notes) else _command(members),
            members=members,
            differences=tuple(sorted(kinds, reverse=True)),
        )

    def _can_supersede(self, keeper: Statement, duplicate: Statement) -> bool:
        if not (keeper.note and duplicate.note and _covers_scope(keeper.note, duplicate.note)):
            return False
        if duplicate.is_topic and duplicate.note.type == "lesson":
            return False
        repeat_count = self._repeat_counts[duplicate.path, keeper.path]
        if repeat_count == self._sentence_counts[duplicate.path]:
            return True
        # If the title states the rule, a few sentences of prose below it only give its reason.
        title_states_rule = duplicate.line is None and not duplicate.is_topic
        body_is_list = duplicate.note.body.lstrip().startswith(("- ", "* ", "1. "))
        return title_states_rule and not body_is_list

    def _line_number(self, statement: Statement) -> int:
        """The statement's line. That of a title has to be looked up in the note's file."""
        if statement.line:
            return statement.line
        note = statement.note
        if note is None:
            return 1
        document = Document(self._workspace.store.try_read_bytes(note.path) or b"")
        if "title" in document.fields:
            return document.line_of("title")
        for number, line in enumerate(note.body.split("\n"), note.body_line):
            if note.title in line:
                return number
        return 1


def _is_in_note_body(statement: Statement) -> bool:
    return bool(statement.note and statement.line)


def _covers_scope(keeper: Note, duplicate: Note) -> bool:
    """Whether `keeper` applies wherever and to whomever `duplicate` does."""
    covers_paths = _includes(keeper.applies_to, duplicate.applies_to)
    return covers_paths and _includes(keeper.audience, duplicate.audience)


def _includes(outer: Sequence[str], inner: Sequence[str]) -> bool:
    """Whether the scope `outer` includes the scope `inner`. An empty scope means everything."""
    if not outer:
        return True
    return bool(inner) and set(inner) <= set(outer)


def _command(members: tuple[Version, ...]) -> str | None:
    keeper = members[0]
    if keeper.id is None:
        title = shell_word(keeper.text.lstrip("- "))
        return f"memory add convention {title} --source {shell_word(keeper.path)}"
    superseded_ids = [member.id for member in members if member.id and member.action == "supersede"]
    if not superseded_ids:
        return None
    options = "".join(f" --supersedes {id_word(note_id)}" for note_id in superseded_ids)
    return f"memory edit {id_word(keeper.id)}{options}"


def _urgency(group: Group) -> tuple[object, ...]:
    """A sort key: differing numbers come first, then negations, then names, then large groups."""
    agreements = [kind not in group.differences for kind in ("number", "negation", "name")]
    return *agreements, -len(group.members), group.path, group.line


def _without_repeats(groups: list[Group]) -> list[Group]:
    """Drop each group that only proposes the same supersession as an earlier one.

    Notes that are alike throughout then make one finding, plus one for each sentence that differs.
    """
    proposed: set[tuple[str | None, ...]] = set()
    distinct_groups = []
    for group in groups:
        note_ids = tuple(member.id for member in group.members)
        supersedes_all = all(member.action == "supersede" for member in group.members[1:])
        is_repeat = supersedes_all and note_ids in proposed
        if not is_repeat or group.differences:
            distinct_groups.append(group)
        if supersedes_all:
            proposed.add(note_ids)
    return distinct_groups


def group(
    workspace: Workspace,
    texts: Sequence[str],
    comparable: Callable[[int, int], bool],
    *,
    margin: float,
    progress: Callable[[int], None],
) -> list[list[int]]:
    """Sort distinct texts into groups, and return each group as positions in `texts`.

    `comparable` says whether two positions may be linked. `margin` raises the similarity needed.
    Memory use is linear in the number of texts.
    """
    if len(texts) < 2:
        return [[position] for position in range(len(texts))]
    embedder = workspace.retriever.embedder()
    vectors = np.empty((len(texts), embedder.dimensions), np.float32)
    for start in range(0, len(texts), _EMBEDDING_BATCH_SIZE):
        batch = texts[start : start + _EMBEDDING_BATCH_SIZE]
        vectors[start : start + len(batch)] = workspace.retriever.vectors(batch)
        progress(len(batch))
    baseline = embedder.calibration.same_subject
    words_of = lru_cache(4096)(words)
    min_cosine = baseline + (1 - baseline) * (margin + _MIN_MEAN_BETWEEN_GROUPS)
    links = []
    for later, earlier, cosine in _close_pairs(vectors, min_cosine):
        bonus = _word_bonus(words_of(texts[later]), words_of(texts[earlier]))
        similarity = (cosine - baseline) / (1 - baseline) + bonus - margin
        if similarity >= _MIN_TO_JOIN_GROUP and comparable(later, earlier):
            links.append((similarity, later, earlier))
    return _join(vectors, links, min_cosine)


def _close_pairs(vectors: Vectors, min_cosine: float) -> Iterator[tuple[int, int, float]]:
    """Pair each text with its few nearest among the texts before it, and give their cosine.

    The matrix of cosines is computed one strip of rows at a time, to limit memory use.
    """
    strip_height = max(1, _MAX_MATRIX_CELLS // len(vectors))
    for top in range(0, len(vectors), strip_height):
        strip = vectors[top : top + strip_height] @ vectors[: top + strip_height].T
        for later, row in enumerate(strip, top):
            near = np.flatnonzero(row[:later] >= min_cosine)
            if len(near) > _MAX_NEIGHBOURS:
                near = near[np.argpartition(-row[near], _MAX_NEIGHBOURS)[:_MAX_NEIGHBOURS]]
            for earlier in near.tolist():
                yield later, earlier, float(row[earlier])


def _word_bonus(first: Words, second: Words) -> float:
    """What shared words and units add to the similarity of two texts. It can be negative."""
    stem_count = max(1, len(first.stems) + len(second.stems))
    shared = 2 * len(first.stems & second.stems) / stem_count
    bonus = shared - _USUAL_SHARED_WORDS
    if first.units and second.units:
        bonus += _SAME_UNIT_BONUS if first.units & second.units else _OTHER_UNIT_PENALTY
    return bonus


def _join(sums: Vectors, links: list[tuple[float, int, int]], min_cosine: float) -> list[list[int]]:
    """Join linked texts into groups, strongest link first. A weak link only adds a single text.

    Two groups join only if their mean cosine reaches `min_cosine`, so that a chain of small steps
    cannot lead from one rule to another. `sums` starts as the texts' vectors and is overwritten:
    the row of a group's root holds the sum of the group's vectors.
    """
    parents = list(range(len(sums)))
    sizes = [1] * len(sums)

    def root_of(position: int) -> int:
        while parents[position] != position:
            position = parents[position]
        return position

    for similarity, later, earlier in sorted(links, reverse=True):
        small, large = sorted((root_of(later), root_of(earlier)), key=sizes.__getitem__)
        adds_single_text = sizes[small] == 1 and sizes[large] > 1
        is_strong_enough = similarity >= _MIN_TO_START_GROUP or adds_single_text
        holds_together = sums[small] @ sums[large] >= min_cosine * sizes[small] * sizes[large]
        if small != large and is_strong_enough and holds_together:
            parents[small] = large
            sizes[large] += sizes[small]
            sums[large] += sums[small]
    groups = defaultdict(list)
    for position in range(len(sums)):
        groups[root_of(position)].append(position)
    return list(groups.values())
