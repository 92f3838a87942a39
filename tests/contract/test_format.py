"""Stored notes and settings open whole in every later release. Never edit a frozen store."""

import json
import shutil
from pathlib import Path

from memory import Memory

EXPECTED = Path(__file__).with_name("format-1.jsonl").read_text(encoding="utf-8").splitlines()


def test_every_note_reads_as_it_did(frozen, cli):
    notes = [json.loads(line) for line in EXPECTED]
    assert len({note["type"] for note in notes}) == 7
    listed = cli.json("list", "--all")["notes"]
    assert [note["id"] for note in listed] == [note["id"] for note in notes]
    for note in notes:
        read = cli.json("show", note["id"])["note"]
        assert {key: read[key] for key in note} == note


def test_what_the_notes_mean_has_not_changed(frozen, cli):
    before = {path: path.read_bytes() for path in Path("knowledge").rglob("*.*")}
    memory = Memory()
    assert memory.settings.warnings == ()
    assert memory.settings["hooks.block"] == {"WebFetch": "Use the mirror."}
    values = [memory.fact_get("billing", as_of=day) for day in ("2026-02-01", None, "2026-09-01")]
    assert [[fact.value for fact in facts] for facts in values] == [
        ["off", "8080"],
        ["8443"],
        ["9443"],
    ]
    handoff = memory.handoff_show(thread="mailer")
    assert (handoff.decisions[0].binding, list(handoff.dead_ends)) == (True, ["Dual writes"])
    assert [skill.name for skill in memory.skill_match(command="git push origin")] == ["safe-push"]
    cli("lint")
    cli("eval")
    assert before == {path: path.read_bytes() for path in before}


def test_a_store_of_16b32e0_opens_whole(tmp_path, cli, monkeypatch):
    shutil.copytree(Path(__file__).with_name("16b32e0"), tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("MEMORY_TODAY", "2026-06-01")
    lines = Path(__file__).with_name("16b32e0.jsonl").read_text(encoding="utf-8").splitlines()
    notes = [json.loads(line) for line in lines]
    assert len(cli.json("list", "--all")["notes"]) == len(notes)
    for note in notes:
        read = cli.json("show", note["id"])["note"]
        events = zip(note.pop("history"), read["history"], strict=True)
        assert all(stored.items() <= shown.items() for stored, shown in events)
        # Why a note needs a look is worked out, not stored.
        del note["reasons"]
        assert {key: read[key] for key in note} == note
