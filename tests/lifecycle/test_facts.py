"""Facts hold by their dates."""

import pytest
from helpers import day, write_note

from memory import HalflifeError, Memory


def values(memory, offset=None, attribute="port"):
    as_of = None if offset is None else day(offset)
    return [note.value for note in memory.fact_get("api", attribute, as_of=as_of)]


def test_a_new_value_closes_the_old_and_other_attributes_stay(memory, cli):
    cli("fact", "set", "API", "port", "80", "--from", day(-10), "--alias", "gateway")
    cli("fact", "set", "api", "region", "eu")
    cli("fact", "set", "Gateway", "Port", "443")
    facts = cli.json("fact", "get", "GATEWAY")["facts"]
    assert [(fact["entity"], fact["value"]) for fact in facts] == [("API", "443"), ("API", "eu")]
    (old,) = cli.json("fact", "get", "api", "port", "--as-of", day(-1))["facts"]
    assert (old["value"], old["valid_from"], old["valid_until"]) == ("80", day(-10), day(0))
    assert values(memory, -11) == []


@pytest.mark.parametrize("step", [0, 5])
def test_a_value_that_returns_is_a_third_fact(memory, step):
    results = [
        Memory(today=day(number * step)).fact_set("api", "port", value)
        for number, value in enumerate("ABA")
    ]
    assert [added.result for added in results] == ["created"] * 3
    assert values(Memory(today=day(10))) == ["A"]
    assert len(memory.fact_get("api", all=True)) == 3


def test_stating_a_value_again_restarts_its_clock(memory):
    memory.fact_set("api", "port", "80")
    again = Memory(today=day(80)).fact_set("api", "port", "80")
    assert (again.result, again.note.strength) == ("duplicate", 1)


def test_a_future_value_leaves_todays_in_place_and_can_be_withdrawn(memory):
    memory.fact_set("api", "port", "80")
    planned = memory.fact_set("api", "port", "443", valid_from=day(30)).note
    assert (values(memory), values(Memory(today=day(30)))) == (["80"], ["443"])
    Memory(today=day(5)).fact_set("api", "port", "81")
    assert [values(memory, offset) for offset in (0, 5, 30)] == [["80"], ["81"], ["443"]]
    Memory(today=day(6)).forget(planned.id, "called off")
    assert values(Memory(today=day(40))) == ["81"]


def test_a_backdated_value_does_not_unseat_a_newer(memory):
    for offset, value in ((-30, "A"), (-10, "C"), (-20, "B"), (-40, "first")):
        memory.fact_set("api", "port", value, valid_from=day(offset))
    assert [values(memory, offset) for offset in (-35, -25, -15, None)] == [
        ["first"],
        ["A"],
        ["B"],
        ["C"],
    ]
    assert memory.incidents() == []


def test_as_of_sees_what_aged_out_but_not_what_was_wrong(memory):
    memory.fact_set("api", "port", "80")
    wrong = memory.fact_set("api", "region", "mars").note
    later = Memory(today=day(200))
    later.forget(wrong.id, "never true")
    later.prune()
    assert later.fact_get("api") == []
    assert [note.value for note in later.fact_get("api", as_of=day(10))] == ["80"]
    assert [hit.note.value for hit in later.search("api", as_of=day(10)).hits] == ["80"]
    later.fact_set("api", "port", "443")
    assert (values(later, 10), values(later, 200)) == (["80"], ["443"])


def test_unset_ends_a_value_and_can_be_undone(memory, cli):
    note = memory.fact_set("api", "port", "80", valid_from=day(-5)).note
    assert (
        cli.json("fact", "unset", "api", "port", "--reason", "closed")["events"][0]["id"] == note.id
    )
    assert (values(memory), values(memory, -1), values(memory, 0)) == ([], ["80"], [])
    cli("fact", "unset", "api", "port", "--reason", "again", status=1)
    memory.forget(note.id, "in doubt")
    memory.restore(note.id)
    assert values(memory) == ["80"]
    memory.fact_set("api", "port", "443")
    with pytest.raises(HalflifeError, match="memory fact set api port 80"):
        memory.restore(note.id)


def test_a_value_may_be_negative(memory, cli):
    assert cli.json("fact", "set", "freezer", "degrees", "-18")["note"]["value"] == "-18"


def test_two_values_at_once_are_both_shown_and_are_an_incident(memory):
    for value, offset in (("80", -3), ("443", -1)):
        write_note(
            f"facts/{value}", entity="api", attribute="port", value=value, created=day(offset)
        )
    assert values(memory) == ["80", "443"]
    assert [incident.command for incident in memory.incidents()] == [
        "memory fact set api port '<value>'"
    ]
    memory.fact_set("api", "port", "80")
    assert (values(memory), memory.incidents()) == (["80"], [])
