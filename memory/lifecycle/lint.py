"""Checking the notes, alone and against each other."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Iterator

from memory.decoding import encoding_warning
from memory.index.view import View
from memory.notes import ids
from memory.notes.credentials import find_credentials
from memory.notes.frontmatter import Document
from memory.notes.model import Problem, Record
from memory.notes.scan import read_bytes
from memory.notes.schema import MAX_SKILL_DESCRIPTION, SKILL_NAME
from memory.notes.store import EVAL_FILE, Store
from memory.settings import FILE_NAME
from memory.text import fold
from memory.workspace import Workspace


def lint(workspace: Workspace) -> list[Problem]:
    view = workspace.view(quiet=True)
    records = view.catalog.select()
    problems = [*workspace.settings.warnings, *workspace.catalog.skipped, *_clashes(records)]
    problems += _encodings_of_other_files(workspace.store)
    for record in records:
        problems += record.problems
        if not record.broken:
            problems += [*_links(view, record), *_supersession(workspace, view, record)]
            problems += [
                *_dates(workspace, record),
                *_credentials(record),
                *_skill(workspace, record),
            ]
    return sorted(problems, key=lambda it: (it.path != FILE_NAME, it.path, it.line or 0))


def _at_key(workspace: Workspace, record: Record, key: str, severity: str, message: str) -> Problem:
    beside = ids.keys_path(record.path)
    text, keys = workspace.store.contents(record.path)
    line = Document(keys if beside else text, bare=bool(beside)).line_of(key)
    return Problem(beside or record.path, line, severity, message)


def _encodings_of_other_files(store: Store) -> Iterator[Problem]:
    """The store's files that are not notes. A note's encoding is checked when it is parsed."""
    for path in (FILE_NAME, f"{store.prefix}/{EVAL_FILE}"):
        with contextlib.suppress(OSError):
            if warning := encoding_warning(read_bytes(store.root / path)):
                yield Problem(path, 1, "warning", warning)


def _clashes(records: list[Record]) -> Iterator[Problem]:
    counts = Counter(fold(record.id) for record in records)
    for record in records:
        if counts[fold(record.id)] > 1:
            message = "another file's name differs only in case or accents' form. Rename one."
            yield Problem(record.path, 1, "error", message)


def _unresolved(view: View, written: str) -> str | None:
    found = view.referents(written)
    if len(found) > 1:
        return f"fits several notes. Write one of: {', '.join(it.id for it in found[:5])}."
    return None if found else "leads to no note. Correct it or remove it."


def _links(view: View, record: Record) -> Iterator[Problem]:
    root = view.catalog.store.root
    for target, line in record.links:
        file = os.path.normpath(root / os.path.dirname(record.path) / target)
        is_file = target.endswith(".md") and file.startswith(str(root)) and os.path.lexists(file)
        if not is_file and (why := _unresolved(view, target)):
            yield Problem(record.path, line, "warning", f"the link `{target}` {why}")


def _supersession(workspace: Workspace, view: View, record: Record) -> Iterator[Problem]:
    for key in ("supersedes", "superseded_by"):
        for written in getattr(record, key):
            if why := _unresolved(view, written):
                yield _at_key(workspace, record, key, "warning", f"`{written}` in `{key}` {why}")
            if (other := view.resolve(written)) is None:
                continue
            if not view.candidates(written) and ids.slug_of(other.id) == ids.name_of(other.id):
                message = f"`{written}` is gone, and is taken for {other.id}. If so, write that."
                yield _at_key(workspace, record, key, "warning", message)
            old, new = (other, record) if key == "supersedes" else (record, other)
            if old.id in view.lineage(new):
                message = f"a supersession cycle runs through {other.id}. Remove one of its steps."
                yield _at_key(workspace, record, key, "error", message)
            elif old.type == "decision" and new.type != "decision":
                message = f"only a decision can supersede the decision {old.id}. Remove the entry."
                yield _at_key(workspace, record, key, "error", message)


def _dates(workspace: Workspace, record: Record) -> Iterator[Problem]:
    if record.reviewed and (record.reviewed - workspace.today).days > 1:
        message = "`reviewed` is in the future, so the note does not decay. Correct it."
        yield _at_key(workspace, record, "reviewed", "warning", message)
    if record.valid_from and record.valid_until and record.valid_until < record.valid_from:
        message = "`valid_until` is before `valid_from`, so it never holds. Correct one."
        yield _at_key(workspace, record, "valid_until", "error", message)


def _credentials(record: Record) -> Iterator[Problem]:
    keys = f"{record.title}\n{record.source}\n{record.attribute}: {record.value}"
    found = [(1, kind) for _, kind in find_credentials(keys)]
    for start, kind in find_credentials(record.body):
        found.append((record.body_line + record.body.count("\n", 0, start), kind))
    for line, kind in dict(found).items():
        message = f"this seems to hold {kind}. If it is real, revoke it and remove it."
        yield Problem(record.path, line, "warning", message)


def _skill(workspace: Workspace, record: Record) -> Iterator[Problem]:
    if not ids.keys_path(record.path):
        return
    document, folder = (
        Document(workspace.store.contents(record.path)[0]),
        ids.name_of(record.id),
    )
    if document.fields.get("name") != folder or not re.fullmatch(SKILL_NAME, folder):
        message = "give `name` and the folder one name, of lowercase letters, digits and hyphens."
        yield Problem(record.path, document.line_of("name"), "error", message)
    if not 0 < len(record.description or "") <= MAX_SKILL_DESCRIPTION:
        message = "give it a `description` of at most 1,024 characters: what it does, and when."
        yield Problem(record.path, document.line_of("description"), "error", message)
