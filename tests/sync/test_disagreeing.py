"""What two clones did without knowing of each other does not get lost in the merge."""

import pytest
from helpers import day

from memory import Memory
from memory.notes.changes import MAX_EVENTS

ACCEPTED = {"owner": "ops", "source": "call", "status": "accepted"}


def kinds(clone):
    return [incident.kind for incident in clone.incidents()]


@pytest.fixture
def rule(ana, ben):
    note = ana.add("decision", "Mail goes by SMTP", **ACCEPTED).note
    ana.sync()
    ben.sync()
    return note.id


def test_a_confirmation_settles_only_the_disputes_that_its_clone_had(ana, ben, rule):
    ana.dispute(rule, "It uses an API")
    ana.sync()
    ben.confirm(rule, today=1)
    ben.sync()
    assert kinds(ben) == ["disputed"]
    ben.confirm(rule, today=1)
    ben.sync()
    ana.sync()
    assert kinds(ana) == []


def test_an_old_event_settles_all_before_it_even_once_the_history_is_trimmed(ana):
    events = ["action: disputed", "action: confirmed", *["action: edited"] * MAX_EVENTS]
    history = "".join(f"\n  - {{at: {day(-1)}, {event}}}" for event in events)
    ana.write("lessons/old", history=history)
    assert not ana.show("old").doubts
    ana.confirm("old")
    assert not ana.show("old").doubts


@pytest.mark.parametrize("answer", ["confirm", "forget"])
def test_two_successors_are_an_incident_until_a_person_answers(ana, ben, rule, answer):
    first = ana.add("decision", "Use the API", supersedes=[rule], **ACCEPTED).note.id
    second = ben.add("decision", "Send letters", supersedes=[rule], **ACCEPTED).note.id
    ana.sync()
    ben.sync()
    assert kinds(ben) == ["rival_successors"] and "both bind" in ben.context().text
    if answer == "confirm":
        ben.confirm(first, second)
    else:
        ben.forget(second, "Too slow")
    assert kinds(ben) == []


def test_every_clone_hears_of_a_note_in_the_former_knowledge_folder(ana, ben):
    def warnings(clone):
        heard = []
        with Memory(clone.root, on_warning=heard.append) as memory:
            memory.sync()
        return " ".join(heard)

    ana.git("mv", "knowledge", "notes")
    with open(ana.root / "memory.toml", "a") as settings:
        settings.write('[paths]\nknowledge = "notes"\n')
    ana.push()
    ben.write("lessons/late")
    assert "knowledge/lessons/late.md" in warnings(ben)
    assert "knowledge/lessons/late.md" in warnings(ana)
    ana.git("mv", "knowledge/lessons", "notes/lessons")
    ana.push()
    assert warnings(ben) == "" and ben.show("late")
