"""Every command sees the working tree as it is, whatever has happened to the index."""

import contextlib
import os
import shutil
import sqlite3
import sys
from pathlib import Path

import apsw
import pytest
from helpers import commit_all, git, write_note

from memory import Memory
from memory.notes.store import Store

DATABASE = Path("index/memory.db")


@pytest.fixture(params=["a new process", "a long-lived process"])
def titles(request, memory):
    if request.param == "a new process":
        return lambda: [note.title for note in Memory().list()]
    for _ in range(4):
        memory.list()
    return lambda: [note.title for note in memory.list()]


def test_an_edit_of_equal_size_and_time_is_seen(titles):
    for number in range(20):
        path = write_note("lessons/a", f"# Title {number:02}")
        os.utime(path, ns=(10**18, 10**18))
        assert titles() == [f"Title {number:02}"]


def test_saving_by_rename_moving_and_deleting_are_seen(titles):
    path = write_note("lessons/deep/er/a", "# One")
    assert titles() == ["One"]
    Path("temporary").write_text("# Two")
    os.replace("temporary", path)
    assert titles() == ["Two"]
    os.rename("knowledge/lessons/deep", "knowledge/lessons/moved")
    assert titles() == ["Two"]
    write_note("lessons/moved/er/a", "# Three")
    assert titles() == ["Three"]
    shutil.rmtree("knowledge")
    assert titles() == []
    write_note("lessons/a", "# Four")
    assert titles() == ["Four"]


def test_a_branch_switch_is_seen(titles):
    write_note("lessons/a", "# Main")
    commit_all()
    git("switch", "-c", "other")
    write_note("lessons/a", "# Side")
    commit_all()
    assert titles() == ["Side"]
    git("switch", "main")
    assert titles() == ["Main"]


def run_sql(sql):
    db = apsw.Connection(str(DATABASE))
    db.execute(sql)
    db.close()


@pytest.mark.parametrize(
    "damage",
    [
        lambda: shutil.rmtree("index"),
        lambda: DATABASE.write_bytes(b""),
        lambda: DATABASE.write_bytes(b"not a database" * 500),
        lambda: os.truncate(DATABASE, 6000),
        lambda: run_sql("pragma user_version = 99"),
        lambda: run_sql("drop table notes"),
        lambda: run_sql("update notes set record = 'nonsense'"),
        lambda: run_sql("delete from meta"),
    ],
)
def test_a_missing_damaged_or_outdated_index_is_rebuilt_unasked(cli, damage):
    cli("init")
    write_note("lessons/a", "# Kept")
    before = cli.json("list")
    damage()
    assert cli.json("list") == before
    assert cli("list").err == ""


def test_a_locked_index_still_gives_the_current_answer(memory):
    write_note("lessons/a", "# Old")
    memory.list()
    holder = apsw.Connection(str(DATABASE))
    holder.execute("begin immediate")
    write_note("lessons/a", "# New")
    warnings = []
    waiting = Memory(passive=True, on_warning=warnings.append)
    assert [note.title for note in waiting.list()] == ["New"]
    assert "locked" in warnings[0]


def test_a_passive_memory_makes_the_index(memory):
    write_note("lessons/a", "# Seen")
    assert [note.title for note in Memory(passive=True).list()] == ["Seen"]
    assert DATABASE.exists()


def test_a_passive_memory_replaces_an_outdated_index(memory):
    write_note("lessons/a", "# Seen")
    memory.list()
    memory.close()
    run_sql("pragma user_version = 1")
    assert [note.title for note in Memory(passive=True).list()] == ["Seen"]
    with contextlib.closing(sqlite3.connect(DATABASE)) as db:
        assert db.execute("pragma user_version").fetchone() != (1,)


@pytest.mark.parametrize("command", ["report", "list", "overlap"])
def test_the_first_command_finds_no_damage(cli, command):
    cli("init")
    write_note("lessons/a", "# New")
    assert "damaged" not in cli(command).err


@pytest.mark.skipif(sys.platform != "linux", reason="It needs inotify.")
def test_a_long_lived_process_scans_only_after_a_change(memory, monkeypatch):
    write_note("lessons/a", "# Old")
    for _ in range(4):
        memory.list()
    scans, scan = [], Store.scan
    monkeypatch.setattr(Store, "scan", lambda *given: scans.append(1) or scan(*given))
    memory.list()
    assert not scans
    write_note("lessons/a", "# New")
    assert [note.title for note in memory.list()] == ["New"] and scans
