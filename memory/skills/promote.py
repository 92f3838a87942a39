"""Making a skill of a lesson."""

import re
import shutil
from collections.abc import Mapping, Sequence

from memory.errors import HalflifeError, Unreadable
from memory.index.view import View
from memory.lifecycle.supersession import refuse_naming
from memory.notes import ids, markdown
from memory.notes.credentials import refuse_credentials
from memory.notes.frontmatter import Document
from memory.notes.model import Note
from memory.notes.schema import MAX_SKILL_DESCRIPTION, SKILL_NAME
from memory.notes.values import read_value
from memory.support.files import TEMPORARY_SUFFIX, replace_file, write_atomic
from memory.support.text import as_list, fold, id_word, one_line
from memory.workspace import Workspace

Phrases = Mapping[str, Sequence[str]]

_MAX_ADVISED_LINES = 500


def promote(
    workspace: Workspace, reference: str, name: str, raw_triggers: Phrases, *, allow_secrets: bool
) -> Note:
    """Create the skill `name` from a lesson, or add to its triggers if that was done before."""
    _check_name(name)
    triggers = _read_triggers(raw_triggers)
    if not allow_secrets:
        refuse_credentials(*(phrase for phrases in triggers.values() for phrase in phrases))
    with workspace.writing() as view:
        lesson = _find_lesson(view, reference, name)
        refuse_naming(lesson, workspace.store.name)
        workspace.store_of(lesson)  # This refuses an included one before anything is written.
        skill = view.get(f"skills/{name}")
        if skill and _was_promoted_from(view, skill, lesson):
            return _add_triggers(workspace, skill, lesson, triggers)
        path = _create(workspace, name, lesson, triggers)
        workspace.change_note(lesson, "promoted", f"became skills/{name}")
        return workspace.view().as_note(workspace.store.read(path))


def _read_triggers(raw_triggers: Phrases) -> Phrases:
    """The triggers as a note's frontmatter would give them, without the kinds that are empty."""
    as_lists = {kind: as_list(phrases) for kind, phrases in raw_triggers.items()}
    triggers = read_value("triggers", as_lists)
    return {kind: phrases for kind, phrases in triggers.items() if phrases}


def _was_promoted_from(view: View, skill: Note, lesson: Note) -> bool:
    source = view.resolve(skill.source) if skill.source else None
    return source is not None and source.id == lesson.id


def _find_lesson(view: View, reference: str, name: str) -> Note:
    note = view.find(reference)
    if note.id == f"skills/{name}" and note.source:
        # The skill is named after its lesson, so the reference found the skill instead.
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
        suggestion = "-".join(re.findall("[a-z0-9]+", ids.slug(name))) or "undo-a-commit"
        message = "A skill's name is 1 to 64 lowercase letters, digits and single hyphens."
        raise HalflifeError("usage", f"{message} Try --name {suggestion}.")


def _description(lesson: Note, triggers: Phrases) -> str:
    """What the skill does and when, which is all that a harness sees before it loads one."""
    if "when" not in triggers:
        raise HalflifeError("usage", "Say with --when in which situation the skill applies.")
    examples = set(map(fold, triggers.get("examples", ())))
    counter_examples = set(map(fold, triggers.get("not", ())))
    if both := examples & counter_examples:
        message = f'"{min(both)}" is an example and a counter-example. Drop one.'
        raise HalflifeError("usage", message)
    when = _as_use_sentence(triggers["when"][0])
    # Three characters are reserved for two full stops and the space between the sentences.
    room_for_title = MAX_SKILL_DESCRIPTION - len(when) - 3
    if room_for_title < 20:
        raise HalflifeError("usage", "--when is too long. Keep it under 990 characters.")
    title = one_line(lesson.title, room_for_title)
    description = f"{_with_full_stop(title)} {_with_full_stop(when)}"
    # The skill format's reference parser ends the frontmatter at any three hyphens.
    return re.sub("-{3,}", "—", description)


def _as_use_sentence(when: str) -> str:
    """Make a phrase start with "Use": "A push fails" becomes "Use when a push fails"."""
    if re.match(r"(?i)use\b", when):
        return when
    has_conjunction = re.match(r"(?i)(when\w*|before|after|if|while|for)\b", when)
    # An ordinary first word loses its capital, but an acronym such as "CI" keeps it.
    if re.match("[A-Z][a-z ]", when):
        when = when[0].lower() + when[1:]
    return f"Use {when}" if has_conjunction else f"Use when {when}"


def _with_full_stop(sentence: str) -> str:
    return sentence if sentence[-1] in ".!?。" else f"{sentence}."


def _create(workspace: Workspace, name: str, lesson: Note, triggers: Phrases) -> str:
    """Write the skill's folder, and return the path of its SKILL.md."""
    path = f"{workspace.store.prefix}/skills/{name}"
    folder = workspace.store.file(path)
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
        raise HalflifeError("exists", f"{path} is there already. Choose another --name.")
    lesson_text = lesson.body[markdown.after_title(lesson.body, lesson.title) :].strip("\n")
    body = f"# {lesson.title}\n\n{lesson_text}"
    if body.count("\n") > _MAX_ADVISED_LINES:
        workspace.warn(
            f"{path} is over {_MAX_ADVISED_LINES} lines. Move details to files beside SKILL.md."
        )
    frontmatter = {
        "name": name,
        "description": _description(lesson, triggers),
        "metadata": {"source": lesson.id},
    }
    event = workspace.event("", "created", f"promoted from {lesson.id}", to_status="active")
    keys = {
        "status": "active",
        "owner": lesson.owner,
        "source": lesson.id,
        "created": workspace.today,
        "reviewed": workspace.today,
        "history": [event.as_written()],
        "tags": lesson.tags,
        "triggers": triggers,
    }
    try:
        skill_document = Document.new(frontmatter, body)
        keys_document = Document.new(keys, bare=True)
    except Unreadable as error:
        raise HalflifeError("invalid_note", f"{path}: {error.message}") from None
    # Both files appear at once, so that nobody reads a skill without its triggers.
    draft = folder.with_name(f".{name}{TEMPORARY_SUFFIX}")
    try:
        write_atomic(draft / ids.SKILL_FILE, skill_document.to_bytes())
        write_atomic(draft / ids.SKILL_KEYS_FILE, keys_document.to_bytes())
        replace_file(draft, folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return f"{path}/{ids.SKILL_FILE}"


def _add_triggers(workspace: Workspace, skill: Note, lesson: Note, new_triggers: Phrases) -> Note:
    """Add triggers to an existing skill. A new `when` replaces the old one.

    The skill's body stays as it is, because someone may have improved it.
    """
    if not skill.active:
        message = f"{skill.id} is {skill.status}. Choose another --name, or run"
        raise HalflifeError("not_allowed", f"{message} `memory restore {id_word(skill.id)}`.")
    triggers = dict(skill.triggers)
    for kind, phrases in new_triggers.items():
        existing = () if kind == "when" else triggers.get(kind, ())
        triggers[kind] = tuple(dict.fromkeys([*existing, *phrases]))
    description = _description(lesson, triggers)
    if triggers != skill.triggers:
        workspace.change_note(skill, "edited", "changed triggers", fields={"triggers": triggers})
    if triggers["when"] != skill.triggers.get("when"):
        with workspace.store.editing(skill.path, keys=False) as document:
            document.set("description", description)
    return workspace.reread(skill)
