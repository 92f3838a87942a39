"""`lint`: checking the notes, alone and against each other.

Besides bad keys, it finds dead or ambiguous links, supersession cycles, ids that would clash on
another file system, invalid skills, review dates in the future, credentials and hidden text.
"""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Iterator
from datetime import date

from memory.errors import Problem
from memory.findings.incidents import check_reference, check_supersession
from memory.harnesses.visible import find_hidden
from memory.index.view import View
from memory.notes import conflict_markers, git_history, ids
from memory.notes.credentials import find_credentials
from memory.notes.frontmatter import Document
from memory.notes.model import Record
from memory.notes.schema import KEYS, MAX_SKILL_DESCRIPTION, SKILL_NAME, STATUSES, type_named
from memory.notes.store import EVAL_FILE, Store, read_bytes
from memory.notes.values import is_blank, read_value
from memory.notes.yaml_text import inline
from memory.settings import FILE_NAME
from memory.support.text import encoding_warning, fold, plural
from memory.workspace import Workspace


def lint(workspace: Workspace) -> list[Problem]:
    """Every problem in the store, by file and line, with those of the settings file first."""
    view = workspace.for_upkeep().view(quiet=True)
    records = view.catalog.select("store = ?", [workspace.store.name])
    problems = [*workspace.settings.warnings, *workspace.catalog.skipped, *_name_clashes(records)]
    problems += workspace.catalog.stores.missing
    problems += _encodings_of_other_files(workspace.store)
    for record in records:
        problems += record.problems
        if record.original:
            # The rest of an original is its authors' business, and other tools check it.
            problems += _supersession_problems(workspace, view, record)
        elif not record.broken:
            problems += _link_problems(view, record)
            problems += _supersession_problems(workspace, view, record)
            problems += _date_problems(workspace, record)
            problems += _text_problems(record)
            problems += _skill_problems(workspace, record)
            problems += conflict_markers.problems(workspace.store, record)
    return sorted(
        problems, key=lambda problem: (problem.path != FILE_NAME, problem.path, problem.line or 0)
    )


def _at_key(workspace: Workspace, record: Record, key: str, severity: str, message: str) -> Problem:
    """A problem on the line that holds `key`. A skill has its keys in a separate file."""
    if record.original:
        return Problem(record.path, None, severity, message)
    keys_path = ids.keys_path(record.path)
    text, keys = workspace.store.contents(record.path)
    if keys_path:
        return Problem(keys_path, Document(keys, bare=True).line_of(key), severity, message)
    return Problem(record.path, Document(text, bare=False).line_of(key), severity, message)


def _encodings_of_other_files(store: Store) -> Iterator[Problem]:
    """Check the encoding of the files that are not notes. A note's is checked when it is parsed."""
    for path in (FILE_NAME, f"{store.prefix}/{EVAL_FILE}"):
        with contextlib.suppress(OSError):
            if warning := encoding_warning(read_bytes(store.root / path)):
                yield Problem(path, 1, "warning", warning)


def _name_clashes(records: list[Record]) -> Iterator[Problem]:
    counts = Counter(fold(record.id) for record in records)
    for record in records:
        if not record.original and counts[fold(record.id)] > 1:
            message = "another file's name differs only in case or accents' form. Rename one."
            yield Problem(record.path, 1, "error", message)


def _link_problems(view: View, record: Record) -> Iterator[Problem]:
    root = view.catalog.store.root
    for target, line in record.links:
        file = os.path.normpath(root / os.path.dirname(record.path) / target)
        is_file = target.endswith(".md") and file.startswith(str(root)) and os.path.lexists(file)
        if is_file:
            continue
        if fault := check_reference(view, target, f"the link `{target}`"):
            yield Problem(record.path, line, fault.severity, fault.message)


def _supersession_problems(workspace: Workspace, view: View, record: Record) -> Iterator[Problem]:
    for key in ("supersedes", "superseded_by"):
        for fault in check_supersession(view, record, key):
            yield _at_key(workspace, record, key, fault.severity, fault.message)


def _date_problems(workspace: Workspace, record: Record) -> Iterator[Problem]:
    if record.reviewed and (record.reviewed - workspace.today).days > 1:
        message = "`reviewed` is in the future, so the note does not decay. Correct it."
        yield _at_key(workspace, record, "reviewed", "warning", message)
    if record.valid_from and record.valid_until and record.valid_until < record.valid_from:
        message = "`valid_until` is before `valid_from`, so it never holds. Correct one."
        yield _at_key(workspace, record, "valid_until", "error", message)


def _text_problems(record: Record) -> Iterator[Problem]:
    """Credentials and hidden text, each once for a line. The frontmatter counts as line 1."""
    frontmatter = f"{record.title}\n{record.source}\n{record.attribute}: {record.value}"
    for find, message in (
        (find_credentials, "this seems to hold {}. If it is real, revoke it and remove it."),
        (find_hidden, "this holds {}, which agents do not get as it is written. Remove it."),
    ):
        kind_by_line = {1: found[1]} if (found := next(find(frontmatter), None)) else {}
        line, position = record.body_line, 0
        for start, kind in sorted(find(record.body)):
            line += record.body.count("\n", position, start)
            kind_by_line[line], position = kind, start
        for line, kind in kind_by_line.items():
            yield Problem(record.path, line, "warning", message.format(kind))


def _skill_problems(workspace: Workspace, record: Record) -> Iterator[Problem]:
    if not ids.keys_path(record.path):
        return
    text, _ = workspace.store.contents(record.path)
    document = Document(text)
    folder = ids.name_of(record.id)
    if document.fields.get("name") != folder or not re.fullmatch(SKILL_NAME, folder):
        message = "give `name` and the folder one name, of lowercase letters, digits and hyphens."
        yield Problem(record.path, document.line_of("name"), "error", message)
    if not 0 < len(record.description or "") <= MAX_SKILL_DESCRIPTION:
        message = "give it a `description` of at most 1,024 characters: what it does, and when."
        severity = "warning" if record.description else "error"
        yield Problem(record.path, document.line_of("description"), severity, message)


def fix(workspace: Workspace) -> None:
    """Rewrite the frontmatter of every readable note in normal form.

    An undated note gets its first commit's date, or today's if it has no commit yet.
    """
    store = workspace.store
    with store.lock():
        view = workspace.view(quiet=True)
        own = view.catalog.select("store = ? and status != 'broken'", [store.name])
        records = [record for record in own if not record.original]
        first_commits = {}
        has_undated = any(record.created is None for record in records)
        if has_undated and git_history.head(store, workspace.warn):
            first_commits = git_history.first_commits(store)
        fixed_count = 0
        for record in records:
            created = workspace.today
            if record.id in first_commits:
                created = date.fromisoformat(first_commits[record.id].at[:10])
            if record.reviewed:
                created = min(created, record.reviewed)
            with workspace.skipping_on_failure(record):
                if _fix_note(workspace, record, created):
                    fixed_count += 1
    if fixed_count:
        workspace.warn(f"Put the frontmatter of {plural(fixed_count, 'note')} in order.")


def _fix_note(workspace: Workspace, record: Record, created: date) -> bool:
    """Fix one note unless its file is blank, and return whether that changed it."""
    store = workspace.store
    text, keys = store.contents(record.path)
    if not text.strip():
        return False
    with store.editing(record.path) as document:
        # The values come from the very bytes that are edited, which may be newer than `record`.
        before = document.to_bytes()
        contents = (text, before) if ids.keys_path(record.path) else (before, keys)
        saved = store.parse(record.path, contents)
        if saved.broken:
            return False
        _normalise_keys(document, saved)
        _add_missing_keys(document, saved, created)
        return document.to_bytes() != before


def _normalise_keys(document: Document, record: Record) -> None:
    for name, written in document.fields.items():
        if name not in KEYS:
            continue
        value = _normal_value(record, name, written)
        if value is not None:
            # Text stays as its author spelt it, and so does a list with its comments.
            is_loosely_written = (
                KEYS[name].kind not in ("text", "history", "triggers", "forbids")
                and isinstance(written, str)
                and _as_read(value) != written
            )
            if is_loosely_written or document.line_of(name) in document.guessed_lines:
                document.set(name, value)
        document.normalize_key(name)


def _add_missing_keys(document: Document, record: Record, created: date) -> None:
    implied = {
        "type": record.type,
        "title": record.title,
        "status": record.status,
        "created": created,
    }
    if ids.keys_path(record.path) or record.type == "fact":
        del implied["title"]
    for name, value in implied.items():
        if is_blank(name, document.fields.get(name, "")):
            document.set(name, value)


def _normal_value(record: Record, name: str, written: object) -> object:
    """A value in normal form, or `None` if it is empty or only its author can mend it."""
    try:
        value = read_value(name, written)
    except ValueError:
        return None
    if name == "type" and value:
        return type_named(value)
    if name == "status":
        return record.status if value and value.lower() in STATUSES else None
    return value


def _as_read(value: object) -> object:
    """What the YAML reader gives for a value in normal form."""
    return value if isinstance(value, str | tuple) else inline(value)
