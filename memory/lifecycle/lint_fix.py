"""`lint --fix`: completing the frontmatter and putting it in normal form."""

from datetime import date

from memory.notes import git_history, ids
from memory.notes.frontmatter import Document
from memory.notes.model import Record
from memory.notes.schema import KEYS, STATUSES, type_named
from memory.notes.values import is_blank, read_value
from memory.notes.yaml_writer import inline
from memory.text import plural
from memory.workspace import Workspace


def fix(workspace: Workspace) -> None:
    """Rewrite the frontmatter of every readable note in normal form.

    An undated note gets its first commit's date, or today's if it has no commit yet.
    """
    store = workspace.store
    with store.lock():
        view = workspace.view(quiet=True)
        records = [record for record in view.catalog.select() if not record.broken]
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
        saved = store.parse(record.path, contents, record)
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
