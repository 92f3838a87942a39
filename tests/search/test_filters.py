"""`search`, `list` and `review` choose notes by one filter."""

import pytest
from helpers import write_note


@pytest.fixture
def notes(memory):
    write_note("lessons/match", "The kit list.", tags="[Fußball, Ops]")
    write_note("conventions/kit", "The kit is blue.", tags="[ops]", owner="Club")
    write_note("preferences/short", "A short kit list.")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--tag Fußball", {"lessons/match"}),
        ("--tag FUSSBALL --tag ops", {"lessons/match"}),
        ("--tag #ops", {"lessons/match", "conventions/kit"}),
        ("--layer convention", {"lessons/match", "conventions/kit"}),
        ("--layer Preferences --layer fact", {"preferences/short"}),
        ("--type lesson --type preferences", {"lessons/match", "preferences/short"}),
        ("--type lesson --layer facts", set()),
    ],
)
def test_search_and_list_agree(notes, cli, options, expected):
    hits = cli.json("search", "kit", "--mode", "keyword", *options.split())["hits"]
    listed = cli.json("list", *options.split())["notes"]
    assert {hit["id"] for hit in hits} == {note["id"] for note in listed} == expected


def test_review_and_prune_take_the_same_spellings(notes, memory):
    due = memory.review(layer="Convention", owner="club")
    assert [note.id for note in due] == ["conventions/kit"]
    assert memory.prune("preference") == []


def test_a_tag_is_removed_by_any_of_its_spellings(notes, memory):
    assert memory.edit("match", untag=["#OPS"]).tags == ("Fußball",)
