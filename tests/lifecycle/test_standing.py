"""What holds on a date, from the files alone."""

from pathlib import Path

import pytest
from helpers import day, decision, write_note

from memory import HalflifeError, Memory


def statuses(memory):
    return {note.id.rpartition("/")[2]: note.status for note in memory.list(all=True)}


def test_a_successor_unseats_a_file_that_nobody_edited(memory):
    old = decision("a").read_bytes()
    decision("b", supersedes="[a]")
    assert statuses(memory) == {"a": "superseded", "b": "accepted"}
    assert Path("knowledge/decisions/a.md").read_bytes() == old
    assert [(event.id, event.reason) for event in memory.log() if event.action == "superseded"] == [
        ("decisions/a", "replaced by decisions/b")
    ]


@pytest.mark.parametrize("by_hand", [False, True])
def test_supersession_is_permanent(memory, by_hand):
    decision("a")
    decision("b", supersedes="[a]")
    decision("c", supersedes="[b]", status="archived" if by_hand else "accepted")
    memory.forget("c", "dropped")
    assert statuses(memory) == {"a": "superseded", "b": "superseded", "c": "archived"}
    assert memory.binding() == []


def test_a_proposal_unseats_nothing_until_it_is_accepted(memory):
    decision("a")
    for name in "bcd":
        decision(name, supersedes="[a]", status="proposed")
    memory.reject("c", "too dear")
    memory.forget("d", "withdrawn")
    assert [note.id for note in memory.binding()] == ["decisions/a"]
    assert [event.action for event in memory.accept("b")] == ["accepted", "superseded"]
    assert [note.id for note in memory.binding()] == ["decisions/b"]
    stamped = Path("knowledge/decisions/a.md").read_text()
    assert "status: superseded\n" in stamped and "superseded_by: [decisions/b]\n" in stamped


def test_only_a_decision_supersedes_a_decision(memory):
    decision("a")
    write_note("conventions/b", "Text", supersedes="[a]")
    assert memory.show("a").binding
    with pytest.raises(HalflifeError, match="only a decision"):
        memory.add("lesson", "Not so", supersedes=["a"])


def test_an_edit_cannot_make_a_cycle(memory):
    decision("a")
    decision("b", supersedes="[a]")
    for old in "ab":
        with pytest.raises(HalflifeError, match="cycle"):
            memory.edit("a", supersedes=[old])


def test_a_reference_survives_a_move(memory):
    decision("queue/a")
    decision("b", supersedes="[decisions/old-place/a]")
    assert memory.show("a").status == "superseded"


def test_restore_returns_the_status_that_a_note_had(memory):
    decision("a", status="proposed")
    decision("b", created=day(-400))
    for name in "ab":
        memory.forget(name, "by mistake")
        memory.restore(name)
    assert statuses(memory) == {"a": "proposed", "b": "accepted"}
    assert memory.show("b").strength == 1


def test_restore_refuses_a_superseded_note_and_says_what_to_do(memory, cli):
    decision("a", body="The old way.")
    decision("b", supersedes="[a]")
    assert "memory restore decisions/a --as-new" in cli("restore", "a", status=1).err
    copy = memory.show(cli.json("restore", "a", "--as-new")["events"][0]["id"])
    assert (copy.status, copy.body, copy.supersedes) == (
        "proposed",
        "The old way.",
        ("decisions/b",),
    )


def test_a_later_review_voids_a_scheduled_archive_but_not_a_persons(memory):
    paths = [write_note(f"preferences/{name}", "Text", reviewed=day(-70)) for name in "ab"]
    memory.forget("b", "unwanted")
    memory.prune()
    assert statuses(memory) == {"a": "archived", "b": "archived"}
    for path in paths:
        path.write_text(path.read_text().replace(f"reviewed: {day(-70)}", f"reviewed: {day(-5)}"))
    assert statuses(memory) == {"a": "active", "b": "archived"}
    assert Memory(today=day(55)).prune()[0].seen == day(-5)
    assert statuses(memory)["a"] == "archived"


def test_a_decision_with_an_unknown_status_does_not_bind_and_is_an_incident(memory):
    decision("a", status="aproved")
    assert memory.binding() == []
    assert [incident.kind for incident in memory.incidents()] == ["unknown_status"]


@pytest.mark.parametrize(
    ("folder", "life"),
    [("preferences", 30), ("facts", 90), ("handoffs", 7), ("lessons", 365), ("conventions", 365)],
)
def test_strength_halves_with_each_half_life(memory, folder, life):
    write_note(f"{folder}/a", "Text", created=day(-999), reviewed=day(0))
    notes = [Memory(today=day(age)).show("a") for age in (0, life - 1, life, 2 * life)]
    assert [note.strength for note in (notes[0], *notes[2:])] == [1, 0.5, 0.25]
    assert [note.due for note in notes] == [False, False, True, True]
    assert [note.overdue for note in notes] == [False, False, False, True]


def test_being_retrieved_never_restarts_the_clock(memory):
    before = write_note("preferences/a", "Answer briefly", reviewed=day(-20)).read_bytes()
    for _ in range(100):
        assert memory.search("answer briefly").hits and memory.context().included
    assert Path("knowledge/preferences/a.md").read_bytes() == before


def test_a_successor_accepted_and_superseded_by_hand_still_counts(memory):
    decision("a")
    decision(
        "b",
        supersedes="a",
        status="superseded",
        history=f"[{{at: {day(0)}, action: created, to: proposed}}]",
    )
    assert memory.binding() == []


def test_a_copy_does_not_revive_a_note_that_was_superseded_by_its_slug(memory):
    decision("redis-0000", title="Redis")
    decision("b", supersedes="redis")
    memory.restore("redis", as_new=True)
    assert [note.id for note in memory.binding()] == ["decisions/b"]


def test_a_new_note_cannot_take_over_the_title_by_which_one_was_superseded(memory):
    decision("0001", title="Redis", created=day(-9))
    decision("b", supersedes="Redis")
    new = memory.add("lesson", "Redis").note
    assert (new.status, memory.show("0001").status) == ("active", "superseded")
    assert "fits several" in memory.lint()[0].message


def test_a_decision_archived_by_hand_comes_back_as_a_proposal(memory):
    decision("a", status="archived")
    assert memory.restore("a")[0].to_status == "proposed"


def test_a_convention_with_an_unknown_status_does_not_bind(memory):
    write_note("conventions/a", "Text", status="deprecated")
    assert (memory.binding(), [incident.kind for incident in memory.incidents()]) == (
        [],
        ["unknown_status"],
    )
