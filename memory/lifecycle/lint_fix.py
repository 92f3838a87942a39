"""`lint --fix`: completing the frontmatter and putting it in normal form."""

from datetime import date

from memory.errors import HalflifeError
from memory.notes import git_history, ids
from memory.notes.frontmatter import Document
from memory.notes.model import Record
from memory.notes.schema import KEYS, STATUSES, type_named
from memory.notes.values import is_blank, read_value
from memory.notes.yaml_writer import inline
from memory.text import plural
from memory.workspace import Workspace


def fix(workspace: Workspace) -> None:
    """An undated note gets its first commit's date, or today's if it has no commit yet."""
    with workspace.store.lock():
        records = [it for it in workspace.view(quiet=True).catalog.select() if not it.broken]
        undated = any(record.created is None for record in records)
        first = (
            git_history.first_commits(workspace.store)
            if undated and git_history.head(workspace.store)
            else {}
        )
        fixed = 0
        for record in records:
            began = (
                date.fromisoformat(first[record.id].at[:10])
                if record.id in first
                else workspace.today
            )
            before = workspace.store.contents(record.path)
            try:
                if before[0].strip():
                    with workspace.store.editing(record.path) as document:
                        _normalise(document, record, min(began, record.reviewed or began))
            except HalflifeError as error:
                workspace.warn(error.message)
            fixed += workspace.store.contents(record.path) != before
    if fixed:
        workspace.warn(f"Put the frontmatter of {plural(fixed, 'note')} in order.")


def _normalise(document: Document, record: Record, began: date) -> None:
    for name, written in document.fields.items():
        if name not in KEYS:
            continue
        kind, value = KEYS[name].kind, _normal_value(record, name, written)
        # Text stays as its author spelt it, and so does a list with its comments.
        loose = (
            kind not in ("text", "history", "triggers")
            and isinstance(written, str)
            and value is not None
            and _as_read(value) != written
        )
        if loose or (value is not None and document.line_of(name) in document.guessed_lines):
            document.set(name, value)
        document.respell(name)
    implied = {"type": record.type, "title": record.title, "status": record.status}
    if ids.keys_path(record.path) or record.type == "fact":
        del implied["title"]
    for name, value in (implied | {"created": began}).items():
        if is_blank(name, document.fields.get(name, "")):
            document.set(name, value)


def _normal_value(record: Record, name: str, written: object) -> object:
    """`None` for a value that is empty, or that only its author can mend."""
    try:
        value = read_value(name, written)
    except ValueError:
        return None
    if name == "type":
        return value and type_named(value)
    if name == "status":
        return record.status if value and value.lower() in STATUSES else None
    return value


def _as_read(value: object) -> object:
    """What the YAML reader gives for a value in normal form."""
    return value if isinstance(value, str | tuple) else inline(value)
