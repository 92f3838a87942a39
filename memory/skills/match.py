"""Which skills fit what an agent was asked or is doing."""

import os
from dataclasses import dataclass

from memory.arrival.triggers import fired
from memory.errors import HalflifeError
from memory.index.view import View
from memory.notes.ids import name_of
from memory.notes.model import Note
from memory.support.globs import store_path
from memory.support.text import one_line
from memory.workspace import Workspace

_MAX_MATCHES = 3
_MAX_SCORE_GAP = 0.25
"""A skill that trails the best by this much is left out, since it merely shares the subject."""


@dataclass(frozen=True)
class SkillMatch:
    """A skill that fired. An exact condition scores 1."""

    note: Note
    score: float
    reason: str

    @property
    def name(self) -> str:
        return name_of(self.note.id)

    @property
    def id(self) -> str:
        return self.note.id

    @property
    def path(self) -> str:
        return self.note.path

    @property
    def description(self) -> str:
        return self.note.description or self.note.title

    def as_json(self) -> dict[str, object]:
        names = ("name", "score", "reason", "id", "path", "description")
        return {name: getattr(self, name) for name in names}


def match(
    workspace: Workspace,
    view: View,
    text: str | None,
    command: str | None,
    path: str | os.PathLike[str] | None,
    error: str | None,
) -> list[SkillMatch]:
    """The skills that fire: first those with an exact condition, then those close to `text`."""
    if all(argument is None for argument in (text, command, path, error)):
        raise HalflifeError("usage", "Nothing to match. Give a text, --command, --path or --error.")
    skills = view.active("skill")
    paths = [store_path(workspace.store.root, path)] if path else []
    exact = fired(skills, command=command, paths=paths, error=error)
    matches = {hit.note.id: SkillMatch(hit.note, 1.0, hit.reason) for hit in exact}
    has_room = len(matches) < min(_MAX_MATCHES, len(skills))
    if text and any(map(str.isalnum, text)) and has_room:
        for skill_match in _match_by_meaning(workspace, skills, text):
            matches.setdefault(skill_match.id, skill_match)
    return list(matches.values())[:_MAX_MATCHES]


def _match_by_meaning(workspace: Workspace, skills: list[Note], text: str) -> list[SkillMatch]:
    from memory.arrival.meaning import Triggers

    try:
        triggers = Triggers(workspace, skills)
    except HalflifeError as error:
        if error.code != "no_model":
            raise
        workspace.warn(f"Skills were matched by their exact conditions only. {error.message}")
        return []
    firing = list(filter(triggers.fires, triggers.ranked(triggers.embed(text))))
    matches = []
    for skill, score, closest, _ in firing:
        if score <= firing[0].score - _MAX_SCORE_GAP:
            break
        kind = "example" if closest in skill.triggers.get("examples", ()) else "description"
        reason = f'the text is close to its {kind} "{one_line(closest, 80)}"'
        matches.append(SkillMatch(skill, score, reason))
    return matches


def embed_skill_phrases(workspace: Workspace) -> None:
    """Embed the skills' phrases ahead of time, so that a hook does not have to."""
    if skills := workspace.view(quiet=True).active("skill"):
        from memory.arrival.meaning import Triggers

        Triggers(workspace, skills)
