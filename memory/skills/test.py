"""Trying each skill's triggers on its own phrases, with every other skill competing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memory.arrival.skills import Triggers, positive_phrases
from memory.errors import HalflifeError
from memory.index.view import View
from memory.notes.ids import name_of
from memory.notes.model import Note
from memory.workspace import Workspace

_SAME_PHRASE_SIMILARITY = 0.95
"""Two phrases that are at least this similar cannot be told apart."""
_SAME_PURPOSE_SCORE = 0.85
"""A skill that scores this high on another's description is for the same requests."""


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
        return tuple(check for check in self.checks if not check.passed)

    def as_json(self) -> dict[str, object]:
        return {"failures": self.failures, **vars(self)}


def run_checks(workspace: Workspace, names: Sequence[str]) -> SkillReport:
    view = workspace.view()
    skills = view.active("skill")
    chosen = list(dict.fromkeys(_find_skill(view, name) for name in names)) or skills
    chosen_ids = {skill.id for skill in chosen}
    # Triggers that cannot be read never fire, which must not look like a pass.
    checks = [
        SkillCheck(name_of(record.id), "file", problem.path, False, str(problem))
        for record in view.with_errors()
        if record.type == "skill" and (record.id in chosen_ids or not names)
        for problem in record.unread
    ]
    if chosen:
        triggers = Triggers(workspace, skills)
        checks += [check for skill in chosen for check in _check_skill(triggers, skill)]
    without_examples = (name_of(skill.id) for skill in chosen if not skill.triggers.get("examples"))
    return SkillReport(tuple(checks), tuple(without_examples))


def _find_skill(view: View, name: str) -> Note:
    note = view.get(f"skills/{name}") or view.find(name)
    if note.type != "skill" or not note.active:
        message = f"{note.id} is not an active skill. `memory list --type skill` shows those."
        raise HalflifeError("not_found", message)
    return note


def _check_skill(triggers: Triggers, skill: Note) -> Iterator[SkillCheck]:
    yield _check_description(triggers, skill)
    for example in skill.triggers.get("examples", ()):
        yield _check_example(triggers, skill, example)
    for counter_example in skill.triggers.get("not", ()):
        yield _check_counter_example(triggers, skill, counter_example)


def _find_rival(triggers: Triggers, skill: Note, text: str, score: float) -> str | None:
    """The name of another skill that fires on `text` with this score or a higher one."""
    for fit in triggers.firing(triggers.vectors[text][None]):
        if fit.skill != skill and fit.score >= score:
            return name_of(fit.skill.id)
    return None


def _check_description(triggers: Triggers, skill: Note) -> SkillCheck:
    """Check that no other skill is meant for the same requests."""
    phrases = skill.triggers.get("when") or positive_phrases(skill)
    text = phrases[0]
    rival = _find_rival(triggers, skill, text, _SAME_PURPOSE_SCORE)
    message = (
        f"{rival} is for the same requests. Narrow one, or merge them." if rival else "distinct"
    )
    return SkillCheck(name_of(skill.id), "description", text, not rival, message, rival)


def _check_example(triggers: Triggers, skill: Note, text: str) -> SkillCheck:
    """Check that the skill's other phrases make it fire on an example, ahead of other skills."""
    fit = triggers.fit(skill, triggers.vectors[text][None], without=text)
    if rival := _find_rival(triggers, skill, text, fit.score):
        message = f"{rival} steals it. Add an example like it, or list it under `not` in {rival}."
    elif fit.veto:
        message = f'the counter-example "{fit.veto}" silences it. Reword one of the two.'
    elif not fit.fires:
        message = "it does not fire when left out. Add another example like it."
    else:
        message = f"fires at {fit.score:.2f}"
    passed = fit.fires and not rival
    return SkillCheck(name_of(skill.id), "example", text, passed, message, rival)


def _check_counter_example(triggers: Triggers, skill: Note, text: str) -> SkillCheck:
    """Check that a counter-example differs from the phrases on which the skill should fire.

    Listing a phrase under `not` always silences it, so the silence alone would prove nothing.
    """
    fit = triggers.fit(skill, triggers.vectors[text][None], without=text)
    pair = (triggers.vectors[phrase][None] for phrase in (text, fit.closest))
    is_near_duplicate = bool(triggers.gate.closeness(*pair).max() >= _SAME_PHRASE_SIMILARITY)
    contradicts = is_near_duplicate or text in positive_phrases(skill)
    if contradicts:
        twin = fit.closest if is_near_duplicate else text
        message = f'it cannot be told from "{twin}", on which the skill should fire. Remove one.'
    elif fit.fires:
        message = "silent only because it is listed"
    else:
        message = "silent"
    return SkillCheck(name_of(skill.id), "counter-example", text, not contradicts, message)
