"""A year in a store's life, a day at a time, with each layer pruned on its own schedule."""

import random
import shutil
from datetime import UTC, datetime
from pathlib import Path

from helpers import day

from memory import HalflifeError, Memory
from memory.schedules.jobs import scheduled
from memory.schedules.timetable import trigger
from memory.support.jsonable import jsonable
from memory.tokens import estimate_tokens

SUBJECTS = ["billing", "search", "mail", "login", "exports", "backups", "reports", "uploads"]


def work(memory, chance, number):
    subject = chance.choice(SUBJECTS)
    if chance.random() < 0.3:
        memory.add("preference", f"Wish {number} on {subject}", "Keep it short. " * 20)
    if chance.random() < 0.15:
        memory.fact_set(subject, chance.choice(["port", "host", "owner"]), str(number))
    if chance.random() < 0.1:
        memory.add("lesson", f"Lesson {number} on {subject}", "It broke.", half_life=40)
    if chance.random() < 0.15:
        old = [note.id for note in memory.binding() if note.tags == (subject,)][:1]
        keys = {"owner": "ops", "source": "minutes", "tags": [subject], "half_life": 20}
        proposal = memory.add("decision", f"Rule {number} on {subject}", supersedes=old, **keys)
        if chance.random() < 0.7:
            memory.accept(proposal.note.id)
    if chance.random() < 0.1 and (due := memory.review()):
        memory.confirm(chance.choice(due).id)


def answers(memory):
    asked = [memory.context(), memory.context("the mail host"), memory.list(all=True)]
    asked += [memory.log(), memory.incidents(), memory.review(), memory.binding()]
    return jsonable([*asked, memory.search("backups", k=10), memory.check("move the mail")])


def test_a_year(monkeypatch):
    # These two jobs change no note, and are slow.
    Path("memory.toml").write_text(
        'index.schedule = "0 4 1 */3 *"\nincidents.schedule = "@monthly"'
    )
    memory = Memory()
    chance = random.Random(7)
    for offset in range(365):
        monkeypatch.setenv("MEMORY_TODAY", day(offset))
        work(memory, chance, offset)
        for job in jobs_due(memory, datetime.fromisoformat(f"{day(offset)}T00:00Z")):
            assert memory.run_job(job).outcome != "failed"
        briefing = memory.context()
        assert briefing.tokens <= 2000
        assert tokens_of_preferences(briefing.text) <= 1000

    archives = [event for event in memory.log() if event.action == "archived"]
    assert {event.by for event in archives} == {"schedule"}
    assert {event.cause for event in archives} == {"age", "cap"}
    assert {event.id.partition("/")[0] for event in archives} == {"preferences", "facts", "lessons"}
    assert memory.list(type="decision", status="archived") == []
    assert any(note.overdue for note in memory.binding())

    memory.index()
    before = answers(memory)
    shutil.rmtree("index")
    with Memory() as rebuilt:
        rebuilt.index()
        assert answers(rebuilt) == before

    left = memory.list(status="archived") + memory.list(status="superseded")
    reasons = {
        event.id: event.reason
        for event in memory.log()
        if event.action in ("archived", "superseded")
    }
    assert len(left) > 100 and all(reasons[note.id] for note in left)
    for note in left:
        back = bring_back(memory, note)
        assert (back.title, back.body, back.tags) == (note.title, note.body, note.tags)
        assert back.status in ("active", "proposed")


def bring_back(memory, note):
    """Do what `restore` does, or what it says to do."""
    try:
        restored = memory.show(memory.restore(note.id)[0].id)
    except HalflifeError as error:
        assert error.code == "superseded"
        if note.type == "fact":
            return memory.fact_set(note.entity, note.attribute, note.value).note
        return memory.show(memory.restore(note.id, as_new=True)[0].id)
    return restored


def tokens_of_preferences(text):
    return estimate_tokens(text.partition("## Preferences\n")[2].partition("\n## ")[0])


def jobs_due(memory, midnight):
    return [
        job
        for job, schedule in scheduled(memory.settings).items()
        if trigger(schedule, UTC).get_next_fire_time(None, midnight).date() == midnight.date()
    ]
