"""Files as other tools write them."""

from pathlib import Path


def put(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def nygard(number, title, status, folder="doc/adr"):
    name = f"{folder}/{number:04}-{title.lower().replace(' ', '-')}.md"
    head = f"# {number}. {title}\n\nDate: 2019-03-{number:02}\n\n## Status\n\n{status}\n"
    return put(name, f"{head}\n## Context\n\nWhy.\n\n## Decision\n\n{title}.\n")


def skill(folder, name, text="Tag it, then push."):
    head = f"---\nname: {name}\ndescription: Use when cutting a release\n---\n"
    return put(f"{folder}/SKILL.md", f"{head}{text}\n")


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def results(imported):
    return [note.result for note in imported.notes]


def reasons(imported):
    return {file.path: file.reason for file in imported.skipped}


def only(memory):
    (note,) = memory.list(all=True)
    return note
