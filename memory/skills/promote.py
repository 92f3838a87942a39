"""Making a skill of a lesson."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence

from memory.errors import HalflifeError
from memory.files import TEMPORARY_SUFFIX, write_atomic
from memory.index.view import View
from memory.notes import ids, markdown
from memory.notes.credentials import refuse_credentials
from memory.notes.frontmatter import Document
from memory.notes.model import Note
from memory.notes.schema import MAX_SKILL_DESCRIPTION, SKILL_NAME
from memory.notes.values import read_value
from memory.notes.yaml_reader import Unreadable
from memory.text import fold, one_line, shell_word
from memory.workspace import Workspace

Phrases = Mapping[str, Sequence[str]]

_ADVISED_LINES = 500


def promote(
    workspace: Workspace, reference: str, name: str, given: Phrases, *, allow_secrets: bool
) -> Note:
    _check_name(name)
    written = {kind: [it] if isinstance(it, str) else [*it] for kind, it in given.items()}
    triggers = {kind: it for kind, it in read_value("triggers", written).items() if it}
    if not allow_secrets:
        refuse_credentials(*(phrase for phrases in triggers.values() for phrase in phrases))
    with workspace.writing() as view:
        lesson = _lesson(view, reference, name)
        skill = view.get(f"skills/{name}")
        if skill and skill.source and (it := view.resolve(skill.source)) and it.id == lesson.id:
            return _extend(workspace, skill, lesson, triggers)
        path = _create(workspace, name, lesson, triggers)
        workspace.change_note(lesson, "promoted", f"became skills/{name}")
        return workspace.view().as_note(workspace.store.read(path))


def _lesson(view: View, reference: str, name: str) -> Note:
    note = view.find(reference)
    if note.id == f"skills/{name}" and note.source:
        # A skill that is named after its lesson answers to the same reference.
        note = view.find(note.source)
    if note.type not in ("lesson", "convention"):
        message = f"{note.id} is a {note.type}. Only a lesson or a convention becomes a skill."
        raise HalflifeError("not_allowed", message)
    if not note.active:
        message = f"{note.id} is {note.status}. Promote an active note, or restore this one first."
        raise HalflifeError("not_allowed", message)
    return note


def _check_name(name: str) -> None:
    if not re.fullmatch(SKILL_NAME, name):
        usable = "-".join(re.findall("[a-z0-9]+", ids.slug(name))) or "undo-a-commit"
        message = "A skill's name is 1 to 64 lowercase letters, digits and single hyphens."
        raise HalflifeError("usage", f"{message} Try --name {usable}.")


def _description(lesson: Note, triggers: Phrases) -> str:
    """What the skill does and when, which is all that a harness sees before it loads one."""
    if "when" not in triggers:
        raise HalflifeError("usage", "Say with --when in which situation the skill applies.")
    if both := {*map(fold, triggers.get("examples", ()))} & {*map(fold, triggers.get("not", ()))}:
        raise HalflifeError(
            "usage", f'"{min(both)}" is an example and a counter-example. Drop one.'
        )
    when = triggers["when"][0]
    if not re.match(r"(?i)use\b", when):
        lead = "Use" if re.match(r"(?i)(when\w*|before|after|if|while|for)\b", when) else "Use when"
        when = f"{lead} {when[0].lower() + when[1:] if re.match('[A-Z][a-z ]', when) else when}"
    if (room := MAX_SKILL_DESCRIPTION - len(when) - 3) < 20:
        raise HalflifeError("usage", "--when is too long. Keep it under 990 characters.")
    sentences = (one_line(lesson.title, room), when)
    # The format's reference reader ends the frontmatter at any three hyphens.
    return re.sub("-{3,}", "—", " ".join(it if it[-1] in ".!?。" else f"{it}." for it in sentences))


def _create(workspace: Workspace, name: str, lesson: Note, triggers: Phrases) -> str:
    path = f"{workspace.store.prefix}/skills/{name}"
    folder = workspace.store.file(path)
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
        raise HalflifeError("exists", f"{path} is there already. Choose another --name.")
    lesson_text = lesson.body[markdown.after_title(lesson.body, lesson.title) :].strip("\n")
    body = f"# {lesson.title}\n\n{lesson_text}"
    if body.count("\n") > _ADVISED_LINES:
        workspace.warn(
            f"{path} is over {_ADVISED_LINES} lines. Move details to files beside SKILL.md."
        )
    head = {"name": name, "description": _description(lesson, triggers)}
    event = workspace.event("", "created", f"promoted from {lesson.id}", to_status="active")
    keys = {"status": "active", "owner": lesson.owner, "source": lesson.id}
    dates = {
        "created": workspace.today,
        "reviewed": workspace.today,
        "history": [event.as_written()],
    }
    try:
        text = Document.new({**head, "metadata": {"source": lesson.id}}, body)
        more = {"tags": lesson.tags, "triggers": triggers}
        beside = Document.new({**keys, **dates, **more}, bare=True)
    except Unreadable as error:
        raise HalflifeError("invalid_note", f"{path}: {error.message}") from None
    # Both files appear at once, so that nobody reads a skill without its triggers.
    draft = folder.with_name(f".{name}{TEMPORARY_SUFFIX}")
    try:
        write_atomic(draft / ids.SKILL_FILE, text.to_bytes())
        write_atomic(draft / ids.SKILL_KEYS_FILE, beside.to_bytes())
        os.replace(draft, folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return f"{path}/{ids.SKILL_FILE}"


def _extend(workspace: Workspace, skill: Note, lesson: Note, given: Phrases) -> Note:
    """Promoting again adds to the triggers. The text may have been improved, so it stays."""
    if not skill.active:
        message = f"{skill.id} is {skill.status}. Choose another --name, or run"
        raise HalflifeError("not_allowed", f"{message} `memory restore {shell_word(skill.id)}`.")
    triggers = dict(skill.triggers)
    for kind, phrases in given.items():
        before = () if kind == "when" else triggers.get(kind, ())
        triggers[kind] = tuple(dict.fromkeys([*before, *phrases]))
    description = _description(lesson, triggers)
    if triggers != skill.triggers:
        workspace.change_note(skill, "edited", "changed triggers", fields={"triggers": triggers})
    if triggers["when"] != skill.triggers.get("when"):
        with workspace.store.editing(skill.path, keys=False) as text:
            text.set("description", description)
    return workspace.reread(skill)
