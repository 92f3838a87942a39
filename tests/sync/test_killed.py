"""A sync may die at any moment."""

import itertools
import os
import shutil
import signal
import subprocess
import sys

import pytest
from helpers import commit_all

from memory import HalflifeError

BRIEF = "preferences/brief"

# Dies just before its Nth step that changes anything outside its scratch folder.
DOOMED = """
import os, signal, sys
from memory import Memory
left = int(sys.argv[1])
def count(event, arguments):
    global left
    if event == "subprocess.Popen":
        ours = "GIT_INDEX_FILE" in arguments[3]
        step = {"push", "update-ref", "update-index"} & set(arguments[1]) and not ours
    elif event == "os.remove":
        step = str(arguments[0]).endswith((".md", ".json"))
    else:
        step = event == "os.rename"
    if step and (left := left - 1) < 0:
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(count)
Memory().sync()
"""


def test_every_note_is_old_or_new_and_the_next_sync_needs_no_help(make_team):
    team = make_team().found()
    ana = team.member("founder")
    ana.write("lessons/leaving", "It goes.")
    ana.sync()
    ben = team.clone("ben")
    ana.file("lessons/leaving").unlink()
    ana.write("lessons/arriving", "Something else entirely, and new.")
    ana.edit(BRIEF, body="Be terse.")
    (ana.top / "app.py").write_text("two\n")
    commit_all(cwd=ana.top)
    ana.git("push", "-q")
    ben.confirm(BRIEF)
    ben.write("lessons/bens", "First draft.")
    (ben.top / "lib.py").write_text("my work\n")
    start = shutil.copytree(team.folder, team.folder.with_name("start"))
    old = ben.files()
    ben.sync()
    new = ben.files()

    for step in itertools.count():
        shutil.rmtree(team.folder)
        shutil.copytree(start, team.folder)
        status = subprocess.run([sys.executable, "-c", DOOMED, str(step)], cwd=ben.top).returncode
        if status == 0:
            break
        assert status == -signal.SIGKILL
        now = ben.files()
        assert all(now.get(path) in (old.get(path), new.get(path)) for path in old | new | now)
        # Work goes on, also on a note that the dead run may have pushed.
        ben.write("lessons/bens", "Second draft.")
        ben.sync()
        assert ben.files() == new | {"knowledge/lessons/bens.md": b"Second draft.\n"}
        assert ben.git("status", "--porcelain") == "M lib.py"
        assert ben.git("rev-parse", "HEAD") == ben.git("rev-parse", "origin/main")
    assert step >= 10


@pytest.mark.parametrize("name", ["index", "refs/heads/main", "refs/remotes/origin/main"])
def test_a_lock_left_by_a_git_that_died_with_us_is_cleared(ana, ben, name):
    ana.write("lessons/anas")
    ana.sync()
    ben.sync()
    ana.write("lessons/second")
    ana.sync()
    for path in (ben.root / ".memory/sync.busy", ben.top / ".git" / f"{name}.lock"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name)
        os.utime(path, (1000, 1000))
    assert ben.sync().pulled == ("knowledge/lessons/second.md",)


def test_git_alone_may_be_killed_while_it_holds_a_lock(ana):
    ana.confirm(BRIEF)
    hook = ana.top / ".git/hooks/reference-transaction"
    hook.write_text('#!/bin/sh\nif grep -q refs/heads/main; then rm "$0"; kill -9 $PPID; fi\n')
    hook.chmod(0o755)
    with pytest.raises(HalflifeError, match="update-ref"):
        ana.sync()
    assert (ana.top / ".git/refs/heads/main.lock").exists()
    ana.sync()
    assert not ana.git("status", "--porcelain")


def test_anyone_elses_lock_is_respected(ana, monkeypatch):
    monkeypatch.setattr("memory.support.git._LOCK_WAIT_SECONDS", 0)
    ana.confirm(BRIEF)
    mark, lock = ana.root / ".memory/sync.busy", ana.top / ".git/index.lock"
    mark.write_text("index")
    os.utime(mark, (1000, 1000))
    lock.touch()
    with pytest.raises(HalflifeError, match=r"index\.lock"):
        ana.sync()
    lock.unlink()
    ana.sync()
    assert not ana.git("status", "--porcelain")
