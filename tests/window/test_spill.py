import io
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import MEMORY, git

from memory.errors import HalflifeError
from memory.language.restating import missing
from memory.window import spill, spill_command, spill_stream, spill_text

LONG = "".join(f"line {number} is fine\n" for number in range(3000))


@pytest.fixture(autouse=True)
def own_cache(isolated, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("MEMORY_CACHE", str(tmp_path_factory.mktemp("cache")))


def test_small_output_passes_through_byte_for_byte():
    data = b"\x1b[1mGr\xf6\xdfe\r\nno final newline"
    assert subprocess.check_output([MEMORY, "spill"], input=data) == data


def test_large_output_goes_whole_to_a_private_file(cli):
    found = cli.json("spill", stdin=LONG)
    path = Path(found["path"])
    assert path.read_text() == LONG
    assert path.is_relative_to(os.environ["MEMORY_CACHE"])
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert found["receipt"] == (
        f"Saved 3,000 lines ({len(LONG):,} bytes) to {path} "
        "| first: line 0 is fine | last: line 2999 is fine"
    )


def test_a_store_keeps_spills_out_of_git(cli):
    git("init", "-q")
    Path("memory.toml").write_text("format = 1\n")
    assert Path(cli.json("spill", stdin=LONG)["path"]).is_relative_to(Path(".memory").resolve())
    assert git("status", "--porcelain") == "?? memory.toml"


def test_a_state_folder_that_leads_elsewhere_is_not_used(cli, tmp_path_factory):
    Path("memory.toml").write_text("format = 1\n")
    Path(".memory").symlink_to(elsewhere := tmp_path_factory.mktemp("elsewhere"))
    cli("spill", stdin=LONG)
    assert list(elsewhere.iterdir()) == []


@pytest.mark.parametrize(
    ("ending", "status"), [("exit(0)", 0), ("exit(7)", 7), ("os.kill(os.getpid(), 9)", 137)]
)
def test_the_status_and_errors_of_a_command_survive(cli, ending, status):
    code = (
        f"import os; os.write(1, b'ok\\n' * 9000); os.write(2, b'KeyError: 1\\nbye\\n'); {ending}"
    )
    out = cli("spill", "--", sys.executable, "-c", code, status=status).out
    assert out.endswith(f"| exit status {status} | first: ok | last: bye | error: KeyError: 1\n")


def test_a_stopped_command_still_reports_its_output():
    # It writes more than a pipe holds, so `spill` is reading by the time that it is signalled.
    code = "import os, time; print('ok\\n' * 99999, flush=True); os.kill(os.getppid(), 15)"
    code += "; time.sleep(20)"
    command = [MEMORY, "spill", "--", sys.executable, "-c", code]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert b"Saved 100,000 lines" in process.stdout.read()
        assert process.wait() == 143


def test_arguments_reach_the_command_as_they_are(cli):
    assert cli("spill", "echo", "--json", "$HOME; x").out == "--json $HOME; x\n"
    assert "Cannot run" in cli("spill", "--", "no-such-program", status=127).err


@pytest.fixture
def started_on_windows(monkeypatch):
    """What `spill` would have Windows start. Nothing is run but an empty Python program."""
    started, popen = [], subprocess.Popen
    programs = {"npm": r"C:\Program Files\npm.CMD", "node": r".\node.JS"}

    def record(arguments, **options):
        started.append(arguments)
        return popen([sys.executable, "-c", ""], **options)

    monkeypatch.setattr(spill, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(shutil, "which", programs.get)
    monkeypatch.setattr(subprocess, "Popen", record)
    return started


def test_windows_finds_a_batch_file_and_quotes_its_arguments(started_on_windows):
    spill_command(["npm", "-D", "react@^18", "a&b", "", "my folder\\"])
    spill_command(["node", '"100%"'])
    assert started_on_windows == [
        r'"C:\Program Files\npm.CMD" -D "react@^18" "a&b" "" "my folder\\"',
        ["node", '"100%"'],
    ]


@pytest.mark.parametrize("program", ["npm", "build.bat"])
@pytest.mark.parametrize("word", ["%PATH%", "!PATH!", 'say "hi"', "two\nlines"])
def test_windows_refuses_what_a_batch_file_would_interpret(started_on_windows, program, word):
    with pytest.raises(HalflifeError, match="would interpret") as refusal:
        spill_command([program, word])
    assert (refusal.value.code, started_on_windows) == ("command_not_runnable", [])


def test_a_receipt_is_one_short_line_with_the_first_and_last_errors():
    noise = "0 errors\ntest_error_page passed\nsrc/errors.py\n" * 20
    errors = "".join(f"\x1b[31mERROR\x1b[0m number {number}\n" for number in range(5000))
    receipt = spill_text("x" * 9000 + "\n" + noise + errors + "y" * 9000 + "end", "out").receipt
    assert receipt.split(" | error: ")[1:] == [f"ERROR number {number}" for number in (0, 1, 4999)]
    assert "yend" in receipt
    assert receipt.isprintable()
    assert len(receipt) < 600


def test_a_stream_of_many_blocks_is_counted_whole():
    data = b"abcdefghi\n" * 250_000 + b"fatal: halfway\n" + b"abcdefghi\n" * 250_000 + b"end"
    spilled = spill_stream(io.BytesIO(data), "out")
    assert spilled.path.read_bytes() == data
    assert spilled.receipt.startswith("Saved 500,002 lines")
    assert spilled.receipt.endswith("last: end | error: fatal: halfway")


def test_only_old_spills_expire():
    old, recent = (spill_text(LONG, "out").path for _ in range(2))
    (other := Path("out/notes.txt")).write_text("mine")
    for path in (old, other):
        os.utime(path, (0, time.time() - 8 * 86400))
    spill_text(LONG, "out")
    assert [path.exists() for path in (old, recent, other)] == [False, True, True]


@pytest.mark.parametrize(
    ("statement", "summary", "shows"),
    [
        ("Use tabs in Makefiles.", "The user wants Makefiles indented using tabs.", True),
        ("Never push to main.", "Pushing to main is not allowed.", True),
        ("Never push to main.", "We pushed to main.", False),
        ("Keep the timeout at 30 seconds.", "Keep the timeout at 60 seconds.", False),
        ("Review every migration.", "A review.\nOne.\nTwo.\nEvery day.\nThree.\nMigration.", False),
        ("不要删除生产数据库", "用户说:请不要删除生产环境的数据库。", True),
        ("不要删除生产数据库", "用户想要更新文档。", False),
        ("Write tests.", "", False),
    ],
)
def test_which_statements_a_summary_still_shows(statement, summary, shows):
    assert missing([statement], summary) == ([] if shows else [statement])


@pytest.mark.parametrize(("keep_days", "age", "stays"), [(30, 10, True), (2, 3, False)])
@pytest.mark.parametrize("spiller", ["command", "hook"])
def test_a_stores_spills_stay_for_keep_days(cli, hook, spiller, keep_days, age, stays):
    Path("memory.toml").write_text(f"format = 1\n[hooks]\nkeep_days = {keep_days}\n")
    output = "a line of output\n" * 2000
    earlier = Path(cli.json("spill", stdin=output)["path"])
    os.utime(earlier, (time.time() - age * 86400,) * 2)
    if spiller == "command":
        cli("spill", stdin=output)
    else:
        event = {"hook_event_name": "PostToolUse", "tool_name": "Bash"}
        assert hook(event | {"tool_response": {"stdout": output}}, "--spill")
    assert earlier.exists() == stays
