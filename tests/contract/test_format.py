"""Stored notes and settings open whole in every later release. Never edit a frozen store."""

import json
import shutil
from pathlib import Path

from helpers import commit_all, git
from originals import snapshot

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
    commit_all()  # An original has its age from git.
    lines = Path(__file__).with_name("16b32e0.jsonl").read_text(encoding="utf-8").splitlines()
    notes = [json.loads(line) for line in lines]
    assert len(cli.json("list", "--all")["notes"]) == len(notes)
    for note in notes:
        read = cli.json("show", note["id"])["note"]
        events = zip(note.pop("history"), read["history"], strict=True)
        assert all(stored.items() <= shown.items() for stored, shown in events)
        # Why a note needs a look is worked out, not stored.
        del note["reasons"]
        if read["original"]:
            note["path"] = note["source"].partition("#")[0]
        assert {key: read[key] for key in note} == note


def test_the_copies_of_16b32e0_follow_their_originals_unless_edited(tmp_path, cli):
    shutil.copytree(Path(__file__).with_name("16b32e0"), tmp_path, dirs_exist_ok=True)
    before = snapshot("knowledge")
    rules = "# Rules\n\n## Commits\n\nRun `make all`.\n\n## Reviews\n\nAsk three.\n"
    with Memory() as memory:
        assert "`make test`" in memory.show("commits").body
        Path("project/AGENTS.md").write_text(rules)
        assert memory.show("commits").body == "Run `make all`."
        assert memory.show("reviews").body.strip().endswith("One of them owns the code.")
        assert memory.show("deploys").body.strip() == "Deploy on Mondays."
        stale = {note.title for note in memory.binding() if note.doubts}
        assert stale == {"Rules: Reviews", "Rules: Deploys"}
        assert snapshot("knowledge") == before and memory.settings["format"] == 1

        memory.confirm("reviews", "deploys")
        assert not any(note.doubts for note in memory.binding())
        assert memory.settings["format"] == 1
        Path("project/AGENTS.md").write_text(rules.replace("three", "four"))
        assert memory.show("reviews").doubts


def test_the_first_write_reduces_a_copy_to_its_keys_and_raises_the_format(tmp_path, cli):
    shutil.copytree(Path(__file__).with_name("16b32e0"), tmp_path, dirs_exist_ok=True)
    commit_all()
    cli("confirm", "ADR-0001")
    marker = "# This file marks a Halflife store. Every other setting is optional."
    assert Path("memory.toml").read_text() == f"{marker}\nformat = 2\n"
    keys = Path("knowledge/decisions/project/adr/0001-queues-4c2e.md").read_text()
    assert "original: project/adr/0001-queues.md" in keys and keys.endswith("---\n")
    assert not any(key in keys for key in ("title:", "status:", "owner:", "aliases:"))
    with Memory() as memory:
        note = memory.show("ADR-0001")
        assert note.binding and note.forbids == {"commands": ("crontab -e",)}
        assert [event.action for event in memory.log() if event.id == note.id] == [
            "created",
            "edited",
            "confirmed",
        ]
        record = Path("project/adr/0001-queues.md")
        record.write_text(record.read_text().replace("Accepted", "Proposed"))
        assert memory.show("ADR-0001").status == "proposed"


def test_the_stores_of_format_2_open_whole(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("format-2"), tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("MEMORY_HOME", str(tmp_path / "home"))
    monkeypatch.chdir("shop")
    commit_all()
    git("remote", "add", "origin", "https://example.org/acme/shop.git")
    with Memory() as memory:
        assert memory.lint() == []
        notes = {note.title: note for note in memory.list(all=True)}
    assert {title: (note.store, note.status) for title, note in notes.items()} == {
        "Rules: Times": ("team", "active"),
        "Jobs run on PostgreSQL": ("team", "accepted"),
        "Half cents round down": ("team", "proposed"),
        "No Docker on this machine": ("personal", "active"),
        "Use pnpm": ("acme", "active"),
    }
    times, jobs, cents = (
        notes[title]
        for title in ("Rules: Times", "Jobs run on PostgreSQL", "Half cents round down")
    )
    assert (times.body, times.owner) == ("Name the zone.", "billing")
    assert times.forbids == {"code": ("utcnow(",)}
    assert (jobs.owner, list(jobs.doubts)) == ("platform", ["disputed"])
    assert "the ledger rounds halves down" in cents.said["quote"] and cents.arrives
    assert cents.triggers == {"examples": ("our totals are a cent off",)}
    assert notes["No Docker on this machine"].projects == ("example.org/acme/shop",)
    with Memory(tmp_path / "home") as personal:
        assert personal.settings["learn.with"] == "codex"
