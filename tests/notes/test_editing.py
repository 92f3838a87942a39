"""An edit keeps every byte that it did not mean to change."""

import codecs
import contextlib

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from memory.errors import Unreadable
from memory.notes.frontmatter import Document
from memory.notes.parse import parse_note

seeded = settings(max_examples=150)
texts = st.text(st.characters(exclude_categories=["Cs"]), min_size=1, max_size=30) | st.text(
    "ab #:-[]{},'\"\\&*!|>%@`?\n", min_size=1, max_size=8
)
ENTRIES = {
    "title": ["Title: Größe  # keep me"],
    "tags": ["tags:", "    - a  # first", "    # between", "    - b"],
    "extra": ["extra: {x: 1,", "  y: 2}"],
    "notes": ["notes: |", "  two", "  lines"],
    "owner": ["owner:"],
    "source": ["source: 'quoted # text'"],
    "comment": ["# a comment", ""],
}
ENCODINGS = [("utf-8", b""), ("utf-8", codecs.BOM_UTF8), ("cp1252", b"")]
ENCODINGS += [("utf-16-le", codecs.BOM_UTF16_LE), ("utf-16-be", codecs.BOM_UTF16_BE)]


@seeded
@given(
    order=st.permutations(list(ENTRIES)),
    key=st.sampled_from(["title", "extra", "owner", "source", "expires"]),
    value=texts | st.none(),
    newline=st.sampled_from(["\n", "\r\n"]),
    saved_as=st.sampled_from(ENCODINGS),
    ending=st.booleans(),
)
def test_setting_a_key_changes_only_its_lines(order, key, value, newline, saved_as, ending):
    encoding, bom = saved_as
    lines = ["", "---", *(line for name in order for line in ENTRIES[name]), "---", "Bödy", "--- x"]
    text = newline.join(lines) + (newline if ending else "")
    document = Document(bom + text.encode(encoding))
    document.set(key, value)
    data = document.to_bytes()
    assert Document(data).fields.get(key) == value
    after = data.decode().split(newline)
    kept = [line for line in after if not line.lower().startswith(f"{key}:")]
    assert kept == [line for line in text.split(newline) if line not in ENTRIES.get(key, [])]
    assert ("# keep me" in "".join(after)) == (key != "title" or value is not None)


@seeded
@given(texts, st.lists(texts, min_size=1, max_size=4))
def test_what_is_written_reads_back_here_and_in_any_yaml_reader(title, items):
    fields = {"title": title, "tags": items, "history": [{"reason": title}]}
    data = Document.new(fields).to_bytes()
    assert Document(data).fields == fields
    assert yaml.safe_load(data[4:-4]) == fields


PIECES = ["---\n", "title", "tags", "history", "triggers", "created", ": ", "\n", "  ", "- ", "["]
PIECES += ["]", "{", "}", '"', "'", "&a", "*a", "!x", "#", "|", "?", "at", "x", "\\", "\t", "\x00"]


@settings(seeded, max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.binary(max_size=6))
def test_no_input_crashes_the_reader_or_the_editor(text, noise):
    data = f"---\ntype: lesson\n{text}\n---\n".encode() + noise
    record = parse_note("lessons/x", "knowledge/lessons/x.md", data)
    assert record.title
    assert not record.broken or record.problems[0].line >= 1
    with contextlib.suppress(Unreadable):
        document = Document(data)
        document.set("title", "New")
        document.append("history", {"at": "2026-01-01", "action": "edited"})
        assert Document(document.to_bytes()).fields["title"] == "New"


def test_a_list_keeps_the_lines_of_the_items_that_stay():
    document = Document(b"---\ntags:\n- a  # first\n- b\n- c  # last\n---\n")
    document.set("tags", ["a", "c", "d"])
    assert document.to_bytes() == b"---\ntags:\n- a  # first\n- c  # last\n- d\n---\n"


def test_a_new_body_keeps_the_lines_that_it_shares():
    document = Document(b"---\r\na: b\r\n---\r\none\ntwo\r\nthree")
    document.set_body("one\n2\nthree")
    assert document.to_bytes() == b"---\r\na: b\r\n---\r\none\n2\r\nthree"


def test_an_edit_through_the_command_keeps_the_text_and_writes_utf_8(memory, cli):
    path = memory.root / "knowledge/lessons/old.md"
    before = "---\r\nOwnr: x  # sic\r\ntitle: Größe\r\n---\r\nText"
    path.write_bytes(before.encode("cp1252"))
    cli("edit", "old", "--tag", "品牌")
    after = path.read_bytes().decode()
    assert after.startswith(before[:-9]) and after.endswith("\r\n---\r\nText")
    assert memory.show("old").tags == ("品牌",)
