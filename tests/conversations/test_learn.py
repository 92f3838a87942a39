"""`learn` without a model and the nudge, on invented conversations."""

import json
import shutil
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import write_note
from payloads import after, configure, context, event, failed, installed_hook, shell
from talks import edit, run, talk

from memory import Memory
from memory.conversations import sightings
from memory.conversations.proposals import quoted

LOCKED = 'ERROR: database "{}" is being accessed by other users'
BARE_EXCEPT = "kiln/{}.py:4:1: E722 Do not use bare `except`"


def locked(name):
    return run("make reset", LOCKED.format(name), 2)


def learned(memory, **options):
    return memory.learn(sources="talks", **options)


def test_a_recurring_rule_comes_with_a_command_that_works(cli, memory, hook, on_path):
    for name in "abc":
        talk(name, run("ruff check . | tail", BARE_EXCEPT.format(name)))
    (candidate,) = cli.json("learn", "--from", "talks")["candidates"]
    assert (candidate["kind"], candidate["conversations"]) == ("failure", 3)
    assert "E722" in candidate["text"]
    assert candidate["evidence"][0] == {"path": str(Path("talks/c.jsonl").absolute()), "line": 4}
    assert candidate["command"] in cli("learn", "--from", "talks").out

    subprocess.run(["sh", "-c", candidate["command"]], check=True, capture_output=True)
    assert "E722" in context(hook(failed("ruff check", BARE_EXCEPT.format("z"))))
    assert learned(memory) == []


def test_errors_of_the_shell_and_of_tools_count_but_a_slip_in_an_edit_does_not(cli, memory):
    for name in "abc":
        tracker = ("mcp__tracker__find", {"query": name}, "Unknown project key for this board", 1)
        slip = (*edit("kiln.py", "a", "b")[:2], "String to replace was not found there.", 1)
        talk(name, run("ls *.tmp", "(eval):1: no matches found: *.tmp", 1), tracker, slip)
    listed = cli.json("learn", "--from", "talks")
    texts = [candidate["text"] for candidate in listed["candidates"]]
    assert "no matches found" in " ".join(texts) and "Unknown project key" in " ".join(texts)
    assert (len(texts), listed["waiting"]) == (2, 3)


def test_copies_and_subagents_count_as_their_conversation(memory):
    talk("a", locked("a"), locked("again"))
    talk("b", locked("b"))
    talk("c", locked("a"), locked("again"), locked("in_the_fork"), ids="a")
    talk("d", locked("d"), sessionId="b", isSidechain=True)
    assert learned(memory) == []
    talk("e", locked("e"))
    assert [candidate.conversations for candidate in learned(memory)] == [3]


def test_no_credential_or_absolute_path_is_shown_and_no_text_is_kept(memory):
    memory.index()
    count_vectors = "select count(*) from vectors"
    token = "ghp_" + "k3Zq9Xw2" * 5
    error = f"fatal: upload of /home/pat/shop/vase.bin with {token} was refused upstream"
    for name in "abc":
        said = "Always glaze the zyxwombat teapots twice."
        talk(name, said, run("ship", error, 1), run(f"ship --key {token} /home/pat/shop/out"))
    shown = " ".join(candidate.command + candidate.text for candidate in learned(memory))
    assert "vase.bin" in shown and "zyxwombat" not in shown
    assert token not in shown and "/home" not in shown
    for path in [*Path(".memory").rglob("*"), *Path("index").rglob("*")]:
        if path.is_file():
            assert b"zyxwombat" not in path.read_bytes() and b"refused" not in path.read_bytes()
    assert memory.workspace.catalog.index.db.execute(count_vectors).fetchone() == (0,)
    modes = {stat.S_IMODE(path.stat().st_mode) for path in Path(".memory/learn").iterdir()}
    assert modes == {0o600}


@pytest.mark.parametrize("program", ["sh", "bash", "zsh", "fish"])
def test_shells_read_a_quoted_word_alike(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    for text in ["it's (a) *glob* & more", 'if !ok { f("$HOME\\n", `id`) }']:
        done = subprocess.run([program, "-c", f"printf %s {quoted(text)}"], capture_output=True)
        assert done.stdout.decode() == text


def test_what_a_note_quotes_or_someone_dismissed_is_left_out(cli, memory):
    for name in "abcd":
        talk(name, locked(name), run("flake8", BARE_EXCEPT.format(name), 1))
    talk("e", locked("e"))
    first, second = learned(memory)
    assert (first.conversations, second.conversations) == (5, 4)
    assert learned(memory, k=1) == [first]
    listed = cli.json("learn", "--from", "talks", "--dismiss", second.key)["candidates"]
    assert [candidate["key"] for candidate in listed] == [first.key]
    write_note("lessons/stop-first", f"`{LOCKED.format('shop')}` means that it still runs.")
    assert learned(memory) == []
    assert "is no key" in cli("learn", "--dismiss", "errcheck", status=2).err


def meets(name, **options):
    """The event of a conversation that meets the locked database."""
    path = talk(name, **options)
    return failed("make reset", LOCKED.format(name), session=name, transcript_path=str(path))


def test_the_third_conversation_is_nudged_once(cli, memory, hook):
    assert [hook(meets(name)) for name in "aab"] == [{}, {}, {}]
    assert hook(meets("f", ids="a")) == {}
    hidden = after("Bash", "make reset | tail", shell(LOCKED.format("c")), session="c")
    line = context(hook(hidden | {"transcript_path": str(talk("c"))}))
    assert "\n" not in line and "memory add lesson" in line
    assert '--on-error "ERROR: database*is being accessed by other users"' in line
    assert hook(meets("c")) == {}
    assert "nudged" in cli("log", "--conversation", "c").out
    assert "accessed" not in Path(".memory/learn/sightings.json").read_text()


def seed(memory):
    for name in "abc":
        talk(name, locked(name))
    return learned(memory)[0]


def test_learn_seeds_the_nudge_and_parallel_hooks_speak_once(memory):
    seed(memory)
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(installed_hook, [meets("d")] * 4))
    assert len([reply for reply in replies if reply]) == 1


def test_no_nudge_for_what_is_dismissed_or_covered(memory, hook):
    key = seed(memory).key
    note = write_note("lessons/stop", "Stop it.", triggers='{errors: ["is being accessed"]}')
    assert "memory add" not in context(hook(meets("d")))
    note.unlink()
    assert "memory add" in context(hook(meets("e")))
    memory.dismiss(key)
    assert hook(meets("f")) == {}


@pytest.mark.parametrize("occasion", ["a conversation's end", "the nightly job"])
def test_sightings_go_with_their_transcripts(memory, hook, occasion):
    seed(memory)
    for name in "ab":
        Path(f"talks/{name}.jsonl").unlink()
    if occasion == "the nightly job":
        memory.run_job("index")
    else:
        hook(event("SessionEnd"))
    assert len(json.loads(Path(".memory/learn/sightings.json").read_text())) == 1
    assert hook(meets("d")) == {}


@pytest.mark.parametrize("setting", ["nudge", "enabled"])
def test_a_setting_turns_it_off_and_drops_what_was_kept(cli, memory, hook, setting):
    seed(memory)
    configure(f"[conversations]\n{setting} = false")
    assert hook(meets("d")) == {}
    result = cli("learn", "--from", "talks", status=None)
    assert ("conversations.enabled" in result.err) == (setting == "enabled")
    assert not Path(".memory/learn/sightings.json").exists()


def test_a_fault_in_the_nudge_costs_the_hook_nothing_else(memory, monkeypatch):
    write_note("lessons/stop", "Stop the app.", triggers='{errors: ["is being accessed"]}')
    monkeypatch.setattr(sightings, "add", None)
    warnings = []
    with Memory(on_warning=warnings.append) as opened:
        assert "Stop the app." in context(opened.hook(meets("a")))
    assert "could not be counted" in warnings[0]


def test_a_damaged_file_of_sightings_is_started_afresh(memory, hook):
    seed(memory)
    Path(".memory/learn/sightings.json").write_text('{"a": {"keys": 3}, "b": null}')
    assert [bool(hook(meets(name))) for name in "def"] == [False, False, True]
