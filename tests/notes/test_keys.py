"""Every key in the table works everywhere, with no other list to extend."""

import json
from datetime import date

import jsonschema
import pytest
import yaml
from helpers import day, write_note

from memory import HalflifeError
from memory.index.catalog import pack, unpack
from memory.notes.frontmatter import Document
from memory.notes.model import Event
from memory.notes.parse import parse_note
from memory.notes.schema import KEYS, TYPES, arguments_of
from memory.notes.values import json_schema
from memory.sync.merge_note import merge_note

EVENTS = [
    Event(f"2031-01-0{number}T00:00:00Z", "a", "edited", changed=("tags", "body"))
    for number in (1, 2)
]
SAMPLES = {
    "text": ("First", "Second"),
    "type": ("preference", "convention"),
    "status": ("proposed", "rejected"),
    "date": (date(2031, 1, 1), date(2031, 1, 2)),
    "flag": (True, False),
    "days": (7.0, 8.0),
    "list": (("first",), ("second",)),
    "said": tuple({"quote": quote, "by": "a", "date": "2031-01-01"} for quote in ("No", "Yes")),
    "history": tuple((event,) for event in EVENTS),
}
SETTABLE = [
    pytest.param(name, argument, option, id=argument)
    for argument, (name, option) in (arguments_of("add") | arguments_of("edit")).items()
]


def samples(name, parts=None):
    """Two different values for a key."""
    if key_parts := parts or KEYS[name].parts:
        return [dict.fromkeys(key_parts, items) for items in SAMPLES["list"]]
    return SAMPLES[KEYS[name].kind]


def joined(first, second):
    if isinstance(first, dict):
        return {part: first[part] + second[part] for part in first}
    return first + second


def file_with(name, value):
    written = [event.as_written() for event in value] if name == "history" else value
    return Document.new({name: written}, "" if name == "original" else "Text").to_bytes()


def read(data):
    return parse_note("a", "knowledge/a.md", data)


@pytest.mark.parametrize("name", KEYS)
def test_a_key_comes_back_from_its_file_and_from_the_index(name):
    value, _ = samples(name)
    record = read(file_with(name, value))
    assert getattr(record, name) == value and not record.unread
    assert unpack(pack(record), record.body) == record


@pytest.mark.parametrize("name", KEYS)
def test_a_key_is_written_as_the_json_schema_says(name):
    frontmatter = yaml.safe_load(file_with(name, samples(name)[0]).split(b"---\n")[1])
    written = json.loads(json.dumps(frontmatter[name], default=str))
    jsonschema.validate(written, json_schema()["properties"][name])


@pytest.mark.parametrize("name", KEYS)
def test_a_key_is_in_the_json_of_a_note(memory, name):
    form = KEYS[name].in_json
    write_note("a", "Text", type=form if form in TYPES else "lesson")
    note = memory.show("a")
    assert name in note.as_json(whole=True)
    assert (name in note.as_json()) == (form != "whole")


@pytest.mark.parametrize("name", KEYS)
def test_a_key_that_two_clones_set_is_merged_as_the_table_says(name):
    key, (first, second) = KEYS[name], samples(name)
    merged = merge_note(file_with("", None), file_with(name, first), file_with(name, second))
    if key.merge:
        expected = second if key.merge == "later" else first
    elif isinstance(first, tuple) or key.parts:
        expected = joined(first, second)
    elif key.kind == "flag":
        expected = True
    else:
        assert merged.conflicts == (name,)
        return
    assert getattr(read(merged.data), name) == expected


def typed(option, value):
    """An option with a value, as words of a command line."""
    if isinstance(value, bool):
        return [option.flag if value else option.flag.replace("--", "--no-")]
    value = value[option.part] if option.part else value
    return [option.flag, value[0] if isinstance(value, tuple) else str(value)]


@pytest.mark.parametrize(("name", "argument", "option"), SETTABLE)
def test_a_key_is_added_edited_and_unset(memory, cli, name, argument, option):
    key = KEYS[name]
    first, second = samples(name, option.part and [option.part])
    if name == "supersedes":
        first, second = ((memory.add("lesson", title).note.id,) for title in ("One", "Two"))
    words = typed(option, first) if "add" in option.commands else []
    note_id = cli.json("add", "convention", "First", *words)["note"]["id"]
    assert getattr(memory.show(note_id), name) == first
    assert (f"\n{name}" in cli("show", note_id).out) == (key.shown != "never")
    if "edit" not in option.commands:
        with pytest.raises(TypeError, match=argument):
            memory.edit(note_id, **{argument: second})
        return

    cli("edit", note_id, *typed(option, second), "--reason", "changed nothing")
    note = memory.show(note_id)
    is_list = isinstance(first, tuple | dict)
    assert getattr(note, name) == (joined(first, second) if is_list else second)
    assert note.history[-1].changed == (name,)
    assert note.history[-1].may_have_reworded == (name == "title")
    if key.removable:
        assert not getattr(memory.edit(note_id, unset=[name]), name)
    else:
        assert "cannot be unset" in cli("edit", note_id, "--unset", name, status=2).err


@pytest.mark.parametrize(("name", "argument", "option"), SETTABLE)
def test_no_key_takes_a_credential(memory, name, argument, option):
    write_note("a", "Text", type="convention")
    before = memory.show("a")
    secret = {argument: "AKIA" + "Q7" * 8}
    with pytest.raises(HalflifeError) as raised:
        if "edit" in option.commands:
            memory.edit("a", **secret)
        else:
            memory.add("convention", "Title", **secret)
    is_text = KEYS[name].kind in ("text", "list") or KEYS[name].parts
    assert raised.value.code == ("credential" if is_text else "usage")
    assert memory.list() == [before]


def test_an_unknown_keyword_is_a_type_error(memory):
    with pytest.raises(TypeError, match="ownr"):
        memory.add("lesson", "Title", ownr="me")


def test_an_import_that_only_a_reason_records_is_read_into_fields(memory):
    reason = f"imported from a (b).md#top ({'1' * 10}/{'2' * 10})"
    write_note("a", "Text", history=f"[{{at: {day(-1)}, action: created, reason: '{reason}'}}]")
    imported, edited = memory.edit("a", append="More", reason=reason).history
    assert (imported.origin, imported.version) == ("a (b).md#top", "1" * 10)
    assert (edited.origin, edited.changed, edited.may_have_reworded) == (None, ("body",), True)


def test_a_glob_past_the_limit_is_refused_or_a_lint_error(memory):
    glob = "{a,b}" * 60
    with pytest.raises(HalflifeError, match="256 alternatives"):
        memory.add("lesson", "Title", on_path=glob)
    write_note("a", "Text", type="convention", applies_to=f"['{glob}']")
    assert any("256 alternatives" in problem.message for problem in memory.lint())
    assert memory.binding("a" * 60) == []
