"""The crontab lines, the jobs that they run, and what `doctor` learns of them."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import PROJECT, commit_all, day, git, write_note

from memory import Memory
from memory.notes.store import Store
from memory.schedules import cron, jobs
from memory.schedules.cron import schedule_problems
from memory.settings import Settings


def test_the_example_is_what_the_generator_writes(monkeypatch):
    monkeypatch.setattr(cron, "PROGRAM", ["/usr/local/bin/memory"])
    monkeypatch.setattr(cron, "_needed_variables", lambda settings: {})
    wanted = cron.lines(Settings(Path("/srv/team-memory"), {}))
    written = (PROJECT / "crontab.example").read_text().splitlines()
    assert [line for line in written if line and not line.startswith("#")] == wanted


def as_cron_reads(line):
    """Debian's cron ends a command at a bare `%`, and unescapes `\\%` and `\\\\`."""
    command = re.match(r"(?:\\.|[^%\\])*", line.split(None, 5)[5])[0]
    return re.sub(r"\\([%\\])", r"\1", command)


def test_the_lines_run_silently_in_a_bare_environment(tmp_path, cli):
    root = tmp_path / "our 100% 'memory' $HOME \\\\ \\%"
    Memory.init(root).close()
    write_note("preferences/stale", "Old.", root, reviewed="2001-01-01")
    (tmp_path / "memory").mkdir()
    (tmp_path / "memory/__init__.py").write_text("raise SystemExit('the wrong package')")
    lines = cli("--store", root, "cron").out.splitlines()
    pasted = lines[-1].split(None, 5)[5]
    for command in [*map(as_cron_reads, lines), pasted]:
        done = subprocess.run(["env", "-i", "/bin/sh", "-c", command], capture_output=True)
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert [jobs.last_run(Store(root), job).outcome for job in jobs.JOBS] == ["ok"] * 5
    (event,) = cli.json("--store", root, "show", "stale")["note"]["history"]
    assert (event["action"], event["by"]) == ("archived", "schedule")


def test_installing_and_removing_touch_no_other_line(tmp_path, cli, table):
    own = b"MAILTO=me\n\n# caf\xe9\n0 0 * * * backup # halflife\n"
    table.write_bytes(own)
    for name in ("one", "one-two"):
        Memory.init(name).close()
        cli("--store", name, "cron", "--install")
    both = table.read_bytes()
    cli("--store", "one", "cron", "--install")
    assert table.read_bytes() == both
    cli("--store", "one", "cron", "--install", "--no-prune")
    assert [len(cron.installed(tmp_path / name)) for name in ("one", "one-two")] == [2, 5]
    shutil.rmtree("one-two")
    for name in ("one", "one-two"):
        cli("--store", name, "cron", "--remove")
    assert table.read_bytes() == own


def test_a_crontab_that_cannot_be_read_is_not_replaced(memory, cli, table):
    table.with_suffix(".denied").touch()
    assert "not allowed" in cli("cron", "--install", status=1).err


def test_a_line_break_in_the_path_is_refused(cli):
    Memory.init("a\n* * * * * id").close()
    assert "control character" in cli("--store", "a\n* * * * * id", "cron", status=1).err


def test_a_schedule_can_be_switched_off(memory, cli):
    Path("memory.toml").write_text('[index]\nschedule = "off"\n')
    (line,) = cli("cron", "--no-prune").out.splitlines()
    assert "--run incidents" in line


@pytest.mark.parametrize("commit", [False, True])
def test_scheduled_changes_are_committed_only_on_request(memory, cli, commit):
    Path("memory.toml").write_text(f"[prune]\ncommit = {str(commit).lower()}\n")
    write_note("preferences/stale", "Old.", reviewed=day(-70))
    commit_all()
    write_note("lessons/draft", "Staged.")
    git("add", "-A")
    cli("cron", "--run", "prune-preferences")
    left = ["A  knowledge/lessons/draft.md", " M knowledge/preferences/stale.md"]
    assert git("status", "--porcelain").splitlines() == (left[:1] if commit else left)


def test_the_incident_check_speaks_up(memory, cli):
    write_note("decisions/queue", "Use one.", status="accepted", source="x", reviewed=day(0))
    assert "no_owner decisions/queue" in cli("cron", "--run", "incidents", status=3).out


def test_doctor_hears_of_missing_outdated_late_and_failed_jobs(memory, cli):
    def said():
        return " ".join(problem.message for problem in schedule_problems(memory.root))

    assert "nothing runs this store's schedules" in said()
    cli("cron", "--install")
    assert said() == ""
    for number in range(11):
        write_note(f"preferences/old-{number}", "Old.", reviewed=day(-70))
    assert "--force" in cli("cron", "--run", "prune-preferences", status=1).err
    assert "prune-preferences failed" in said()
    os.utime(".memory/jobs/since.json", (0, 0))
    assert "index has not run since" in said()
    Path("memory.toml").write_text('[index]\nschedule = "@hourly"\n')
    assert "for other settings" in said()
    Path("memory.toml").write_text('[index]\nschedule = "often"\n')
    assert "`index.schedule`" in said()
