"""Trying each skill's triggers on its own phrases, with every other skill competing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memory.errors import HalflifeError
from memory.index.view import View
from memory.notes.ids import name_of
from memory.notes.model import Note
from memory.skills.meaning import Triggers, wanted
from memory.workspace import Workspace

_SAME_PHRASE = 0.95
_SAME_PURPOSE = 0.85


@dataclass(frozen=True)
class SkillCheck:
    """One phrase, tried. `kind` is `description`, `example`, `counter-example` or `file`."""

    skill: str
    kind: str
    text: str
    passed: bool
    message: str
    stolen_by: str | None = None


@dataclass(frozen=True)
class SkillReport:
    """`without_examples` names the skills of which only the description could be tried."""

    checks: tuple[SkillCheck, ...]
    without_examples: tuple[str, ...]

    @property
    def failures(self) -> tuple[SkillCheck, ...]:
        return tuple(it for it in self.checks if not it.passed)

    def as_json(self) -> dict[str, object]:
        return {"failures": self.failures, **vars(self)}


def run_checks(workspace: Workspace, names: Sequence[str]) -> SkillReport:
    view = workspace.view()
    skills = view.active("skill")
    chosen = list(dict.fromkeys(_named(view, it) for it in names)) or skills
    # Triggers that cannot be read never fire, which must not look like a pass.
    checks = [
        SkillCheck(name_of(record.id), "file", problem.path, False, str(problem))
        for record in view.with_errors()
        if record.type == "skill" and (record.id in (it.id for it in chosen) or not names)
        for problem in record.unread
    ]
    if chosen:
        triggers = Triggers(workspace, skills)
        checks += [check for skill in chosen for check in _checks(triggers, skill)]
    bare = (name_of(it.id) for it in chosen if not it.triggers.get("examples"))
    return SkillReport(tuple(checks), tuple(bare))


def _named(view: View, name: str) -> Note:
    note = view.get(f"skills/{name}") or view.find(name)
    if note.type != "skill" or not note.active:
        message = f"{note.id} is not an active skill. `memory list --type skill` shows those."
        raise HalflifeError("not_found", message)
    return note


def _checks(triggers: Triggers, skill: Note) -> Iterator[SkillCheck]:
    yield _description(triggers, skill)
    yield from (_example(triggers, skill, it) for it in skill.triggers.get("examples", ()))
    yield from (_counter_example(triggers, skill, it) for it in skill.triggers.get("not", ()))


def _thief(triggers: Triggers, skill: Note, text: str, score: float) -> str | None:
    """Another skill that fires on `text` with this score or a higher one."""
    fits = filter(triggers.fires, triggers.ranked(triggers.vectors[text]))
    return next(
        (name_of(it.skill.id) for it in fits if it.skill != skill and it.score >= score), None
    )


def _description(triggers: Triggers, skill: Note) -> SkillCheck:
    text = skill.triggers.get("when", ())[:1] or wanted(skill)
    thief = _thief(triggers, skill, text[0], _SAME_PURPOSE)
    message = (
        f"{thief} is for the same requests. Narrow one, or merge them." if thief else "distinct"
    )
    return SkillCheck(name_of(skill.id), "description", text[0], not thief, message, thief)


def _example(triggers: Triggers, skill: Note, text: str) -> SkillCheck:
    fit = triggers.fit(skill, triggers.vectors[text], without=text)
    if thief := _thief(triggers, skill, text, fit.score):
        message = f"{thief} steals it. Add an example like it, or list it under `not` in {thief}."
    elif fit.veto:
        message = f'the counter-example "{fit.veto}" silences it. Reword one of the two.'
    elif not triggers.fires(fit):
        message = (
            f"it scores {fit.score:.2f} when left out, and needs {triggers.threshold:.2f}. "
            "Add another example like it."
        )
    else:
        message = f"fires at {fit.score:.2f}"
    passed = triggers.fires(fit) and not thief
    return SkillCheck(name_of(skill.id), "example", text, passed, message, thief)


def _counter_example(triggers: Triggers, skill: Note, text: str) -> SkillCheck:
    """Being listed silences a phrase. That is sound only if it differs from the wanted ones."""
    fit = triggers.fit(skill, triggers.vectors[text], without=text)
    same = triggers.vectors[fit.closest] @ triggers.vectors[text] >= _SAME_PHRASE
    if contradicts := bool(same or text in wanted(skill)):
        twin = fit.closest if same else text
        message = f'it cannot be told from "{twin}", on which the skill should fire. Remove one.'
    else:
        message = "silent only because it is listed" if triggers.fires(fit) else "silent"
    return SkillCheck(name_of(skill.id), "counter-example", text, not contradicts, message)
