"""A change loses nothing of the user's, and one odd note stops nothing."""

import json
import os

import pytest
import yaml
from helpers import TODAY, day, write_note

from memory import HalflifeError
from memory.notes.schema import MAX_FRONTMATTER_BYTES
from memory.notes.store import Store
from memory.support.text import id_word
from memory.workspace import Workspace

ODD_LIST = "\n  - glaze\n  - cone: six"


def events(*entries):
    return "".join(f"\n  - {entry}" for entry in entries)


def frontmatter(path):
    return yaml.safe_load(path.read_text().split("---\n")[1])


@pytest.mark.parametrize(
    ("key", "change"),
    [
        ("tags", {"tags": ["kiln"]}),
        ("tags", {"untag": ["glaze"]}),
        ("aliases", {"aliases": ["Firing"]}),
        ("supersedes", {"supersedes": ["other"]}),
        ("triggers", {"on_path": "kiln.py"}),
    ],
)
def test_a_list_with_an_unreadable_item_is_not_rewritten(memory, key, change):
    write_note("lessons/other", "Text")
    path = write_note("lessons/odd", "Text", title="Odd", **{key: ODD_LIST})
    before = path.read_bytes()
    with pytest.raises(HalflifeError, match=rf"odd.md:3: .*`{key}`"):
        memory.edit("odd", **change)
    assert path.read_bytes() == before
    memory.edit("odd", owner="potters")
    assert frontmatter(path)[key] == ["glaze", {"cone": "six"}]


def test_an_unreadable_list_can_be_replaced_or_removed_on_request(memory):
    path = write_note("lessons/odd", "Text", tags=ODD_LIST, aliases=ODD_LIST)
    assert memory.edit("odd", tags=["kiln"], unset=["tags", "aliases"]).tags == ("kiln",)
    assert "cone" not in path.read_text()


def test_a_fact_keeps_its_unreadable_aliases(memory, cli):
    fact = {"entity": "kiln", "attribute": "cone", "value": "6", "created": TODAY}
    path = write_note("facts/cone", **fact, aliases=ODD_LIST)
    cli("fact", "set", "kiln", "cone", "6", "--alias", "oven", status=1)
    assert "glaze" in path.read_text()


def test_two_spellings_of_a_kind_of_trigger_both_stay(memory):
    write_note("lessons/odd", "Text", triggers="{path: a.py, paths: [b.py]}")
    assert memory.edit("odd", on_path="c.py").triggers == {"paths": ("a.py", "b.py", "c.py")}


def test_a_json_list_in_one_option_is_that_list_unless_it_is_a_glob(memory, cli):
    write_note("lessons/kiln", "Text")
    options = ["--tag", '["clay", "glaze"]', "--alias", '["A, B"]', "--on-path", "[12].py"]
    globs = ["--on-command", '["fire", "cool"]', "--applies-to", '["a", "b"]']
    assert cli("edit", "kiln", *options, *globs).err.count("is kept as one glob") == 2
    note = memory.show("kiln")
    assert (note.tags, note.aliases) == (("clay", "glaze"), ("A, B",))
    assert note.triggers == {"commands": ('["fire", "cool"]',), "paths": ("[12].py",)}
    assert note.applies_to == ('["a", "b"]',)


def test_an_edit_scans_once_and_keeps_the_links_of_an_unchanged_body(memory, monkeypatch):
    path = write_note("lessons/kiln", "First.\nSee [[glaze]].", title="Kiln")
    memory.list()
    write_note("lessons/new", "Text")
    scans = []
    scan = Store.scan
    monkeypatch.setattr(Store, "scan", lambda *given: scans.append(1) or scan(*given))
    (link,) = memory.edit("kiln", tags=["clay"]).links
    assert len(scans) == 1
    assert path.read_text().split("\n")[link.line - 1] == "See [[glaze]]."
    assert [link.target for link in memory.edit("kiln", body="[[clay]]").links] == ["clay"]


def save_during(monkeypatch, owner, name, path, old, new):
    """Have someone save `path` just before each call of a function."""
    original = getattr(owner, name)

    def after_a_save(*arguments, **options):
        path.write_text(path.read_text().replace(old, new))
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, after_a_save)


@pytest.mark.parametrize("moment", [(os, "fsync"), (Workspace, "change_note")])
@pytest.mark.parametrize("change", [{"tags": ["kiln"]}, {"body": "Mine"}])
def test_a_save_made_during_an_edit_is_kept(memory, monkeypatch, moment, change):
    path = write_note("lessons/pot", "On clay", tags="[clay]")
    memory.edit("pot", owner="potters")
    saved = path.read_text().replace("clay", "glaze")
    save_during(monkeypatch, *moment, path, "clay", "glaze")
    with pytest.raises(HalflifeError, match="Run the command again"):
        memory.edit("pot", **change)
    assert path.read_text() == saved
    assert os.listdir(path.parent) == ["pot.md"]


def test_an_earlier_save_of_something_else_is_no_obstacle(memory, monkeypatch):
    path = write_note("lessons/pot", "On clay", title="Pot")
    save_during(monkeypatch, Workspace, "change_note", path, "clay", "glaze")
    note = memory.edit("pot", tags=["kiln"])
    assert (note.body, note.tags) == ("On glaze", ("kiln",))


def test_prune_spares_a_note_that_was_pinned_meanwhile_and_goes_on(memory, cli, monkeypatch):
    paths = [
        write_note(f"lessons/{name}", "Text", created=day(-900), pinned="no") for name in "abc"
    ]
    save_during(monkeypatch, Workspace, "change_note", paths[1], "pinned: no", "pinned: yes")
    assert "lessons/b was skipped" in cli("prune").err
    assert [note.id for note in memory.list()] == ["lessons/b"]


def test_lint_fix_goes_on_after_a_note_that_has_no_room(memory, cli):
    write_note("lessons/a", "Text", padding="x" * (MAX_FRONTMATTER_BYTES - 12))
    path = write_note("lessons/b", "Text", Title="B")
    assert "lessons/a was skipped" in cli("lint", "--fix").err
    assert frontmatter(path)["title"] == "B"


KEYS = {"title": "Fire: slowly", "source": [], "tags": ["a"], "cone": 6, "own": {"a, b": None}}


@pytest.mark.parametrize(
    "written",
    [
        json.dumps(KEYS),
        json.dumps(KEYS, indent="\t"),
        yaml.safe_dump(KEYS, default_flow_style=True, width=20).strip(),
    ],
)
def test_frontmatter_in_braces_is_rewritten_without_losing_a_key(memory, written):
    path = write_note("lessons/kiln", f"---\n{written}\n---\nText")
    memory.forget("kiln", "Wrong")
    after = frontmatter(path)
    assert after.pop("history")[0]["reason"] == "Wrong"
    assert after == KEYS | {"status": "archived"}
    assert memory.show("kiln").body == "Text"


@pytest.mark.parametrize(
    "history",
    ["see the logbook", "[logbook]", "\n  book: logbook", events("logbook"), "|\n  logbook"],
)
def test_a_note_with_an_unreadable_history_can_be_forgotten(memory, history):
    path = write_note("lessons/kiln", "Text", history=history)
    memory.forget("kiln", "Wrong")
    assert memory.show("kiln").status == "archived"
    assert "logbook" in path.read_text() and "Wrong" in path.read_text()


def filled(first, entry):
    """A history that starts with `first` and repeats `entry` until the frontmatter is full."""
    room = MAX_FRONTMATTER_BYTES - len(events(*first)) - 40
    return events(*first, *[entry] * (room // len(events(entry))))


def test_a_full_history_loses_only_its_oldest_routine_events(memory):
    at, long_reason = f"at: {day(-9)}", "fired again " * 5
    marks = [f"imported from kiln.md ({version * 10}/{'b' * 10})" for version in "12"]
    first = [
        f"{{{at}, action: created, to: proposed}}",
        *(f"{{{at}, action: edited, reason: {mark}}}" for mark in marks),
        f"{{{at}, action: disputed, reason: It cracked}}",
        f"{{{at}, action: edited, from: proposed, to: active}}",
    ]
    routine = f"{{{at}, action: edited, reason: {long_reason * 8}}}"
    path = write_note("lessons/kiln", "Text", history=filled(first, routine))
    memory.forget("kiln", long_reason * 20)
    history = memory.show("kiln").history
    assert [event.reason for event in history[:4]] == [None, marks[1], "It cracked", None]
    assert len(history) > 50 and history[-1].reason == (long_reason * 20).strip()
    assert path.stat().st_size < MAX_FRONTMATTER_BYTES * 0.8


def test_a_note_with_no_room_for_an_event_can_be_forgotten(memory, cli):
    write_note("lessons/kiln", "Text", history=filled([], "fired"))
    assert "no room" in cli("forget", "kiln", "--reason", "Wrong").err
    assert memory.show("kiln").status == "archived"


def test_an_id_that_starts_with_a_dash_is_printed_so_that_it_works(memory, cli):
    write_note("-draft", "Text")
    assert cli.json("show", id_word("-draft"))["note"]["id"] == "-draft"


def test_a_skill_that_lies_too_deep_is_named(memory, cli):
    write_note("skills/studio/fire/SKILL", "Steps", name="fire", description="Fires")
    write_note("skills/glaze/SKILL", "Steps", name="glaze", description="Glazes")
    write_note("skills/glaze/examples/SKILL", "Steps")
    report = cli("lint").out
    assert "skills/studio/fire/SKILL.md" in report and "examples" not in report
