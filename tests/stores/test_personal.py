"""The user's own store, and what keeps its notes from the team."""

from pathlib import Path

import pytest
from helpers import TODAY, commit_all, day, decision, git, write_note
from originals import put, skill, snapshot
from payloads import before, configure, start

from memory import HalflifeError, Memory
from memory.notes.store import personal_root

ADDRESS = "git@example.org:acme/shop.git"


@pytest.fixture
def memory(monkeypatch):
    """The store of a project with a remote. The current folder is its checkout."""
    with Memory.init("shop") as opened:
        monkeypatch.chdir("shop")
        commit_all()
        git("remote", "add", "origin", ADDRESS)
        yield opened


def titles_in(folder, monkeypatch):
    monkeypatch.chdir(folder)
    with Memory() as memory:
        return {note.title for note in memory.list()}


def write_personal(note_id, body="", **keys):
    put(personal_root() / "memory.toml", "format = 2\n")
    return write_note(note_id, body, personal_root(), **{"created": TODAY} | keys)


def test_a_note_holds_in_every_clone_and_a_preference_everywhere(
    memory, cli, monkeypatch, tmp_path
):
    cli("add", "lesson", "No Docker here", "--personal")
    cli("add", "lesson", "The shell is fish", "--personal", "--project", "all")
    cli("add", "preference", "Be brief", "--personal")
    assert git("status", "--porcelain") == "" and personal_root().stat().st_mode & 0o077 == 0
    git("worktree", "add", "-q", "../tree")
    for name, address in (("clone", "https://ann:pw@Example.org/acme/shop"), ("other", "x:y/z")):
        git("clone", "-q", ".", f"../{name}")
        git("remote", "set-url", "origin", address, cwd=f"../{name}")
    everywhere = {"The shell is fish", "Be brief"}
    for name in ("shop", "tree", "clone"):
        assert titles_in(tmp_path / name, monkeypatch) == {"No Docker here", *everywhere}
    assert titles_in(tmp_path / "other", monkeypatch) == everywhere


def test_memory_home_names_the_store(memory, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("MEMORY_HOME", str(tmp_path / "mine"))
    cli("add", "lesson", "No Docker here", "--personal")
    assert len(snapshot("../mine/knowledge")) == 1
    assert "No Docker here" in cli("--store", "../mine", "list").out


def test_a_long_lived_reader_sees_the_store_appear_and_the_remote_change(memory):
    for _ in range(5):
        assert memory.list() == []
    note = write_personal("lessons/docker", "No Docker.", projects="[example.org/acme/new]")
    assert memory.list() == []
    git("remote", "set-url", "origin", "git@example.org:acme/new.git")
    for _ in range(3):
        assert len(memory.list()) == 1
    note.write_text(note.read_text().replace("No Docker", "Podman"))
    assert "Podman" in memory.list()[0].body


def test_a_store_for_several_projects_keeps_their_personal_notes_apart(cli, monkeypatch, tmp_path):
    Memory.init("store").close()
    monkeypatch.setenv("MEMORY_STORE", str(tmp_path / "store"))
    for name in "ab":
        git("init", "-q", tmp_path / name)
        monkeypatch.chdir(tmp_path / name)
        cli("add", "lesson", f"Kiln {name}", "--personal")
    assert [note["title"] for note in cli.json("list")["notes"]] == ["Kiln b"]
    assert "Kiln a" not in cli("search", "kiln").out


def test_every_answer_says_that_it_is_personal(memory, cli, told):
    keys = {
        "title": "Never run Docker",
        "forbids": "{commands: [docker]}",
        "applies_to": "[ops/**]",
    }
    write_personal("conventions/a", "It is not installed.", **keys)
    write_personal("preferences/b", title="Be brief")
    cli("fact", "set", "db", "port", "5433", "--personal")
    for command, words in [
        (("search", "docker"), "Never run"),
        (("list",), "Never run"),
        (("binding",), "Never run"),
        (("check", "run docker"), "Never run"),
        (("context",), "Never run"),
        (("context",), "Be brief"),
        (("fact", "get", "db"), "5433"),
    ]:
        lines = cli(*command, status=None).out.splitlines()
        assert "personal" in next(line for line in lines if words in line), command
    assert "personal" in cli("show", "conventions/a").out.replace(str(personal_root()), "")
    assert {note["store"] for note in cli.json("list")["notes"]} == {"personal"}
    for event in (start(), before("Bash", "docker ps"), before("Read", {"file_path": "ops/up.sh"})):
        assert "personal" in told(event)


def test_an_id_gets_its_stores_name_only_if_it_is_taken(memory):
    write_personal("lessons/a", "Mine.")
    assert [note.id for note in memory.list()] == ["lessons/a"]
    write_note("lessons/a", "Ours.", created=TODAY)
    assert memory.show("lessons/a").store == "team"
    memory.forget("personal/lessons/a", "Known")
    assert [note.id for note in memory.list()] == ["lessons/a"]


def test_a_personal_note_cannot_end_a_teams_rule(memory, cli):
    decision("npm", title="Use npm", forbids="{commands: [yarn]}")
    commit_all()
    keys = ("--owner", "me", "--source", "taste", "--status", "accepted", "--supersedes", "npm")
    cli("add", "decision", "Use yarn", "--personal", *keys)
    assert memory.show("decisions/npm").binding and git("status", "--porcelain") == ""
    review = cli("review", status=None).out
    assert "Use npm" in review and "Use yarn" in review


def test_a_personal_value_stands_beside_the_teams(memory):
    memory.fact_set("db", "port", "5432")
    memory.fact_set("db", "port", "5433", personal=True)
    assert {note.value for note in memory.review()} == {"5432", "5433"}
    assert memory.incidents() == []
    memory.fact_unset("db", "port", "Back to the usual")
    assert [note.value for note in memory.fact_get("db")] == ["5432"]


def test_the_teams_files_never_name_a_personal_note(memory, cli):
    write_personal("lessons/mine", "Mine.")
    write_note("lessons/ours", "Ours.", created=TODAY)
    commit_all()
    for command in (
        ("add", "lesson", "New", "--supersedes", "mine"),
        ("edit", "ours", "--supersedes", "mine"),
        ("dispute", "ours", "--reason", "No", "--against", "mine"),
        ("skill", "promote", "mine", "--name", "mine"),
    ):
        assert "personal" in cli(*command, status=1).err
    assert git("status", "--porcelain") == ""


def test_pruning_reaches_it_but_no_commit_or_push_tells(memory, cli):
    git("init", "-q", "--bare", "../remote.git")
    git("remote", "set-url", "origin", "../remote.git")
    configure("[prune]\ncommit = true")
    write_note("lessons/ours", "Old.", created=day(-2000))
    write_personal("lessons/zebra", "Old.", created=day(-2000))
    commit_all()
    cli("cron", "--run", "prune-conventions")
    assert memory.list() == []
    cli("sync")
    history = git("log", "-p", "--all", cwd="../remote.git")
    assert "Archive 1 note" in history and "zebra" not in history


def test_personal_notes_do_not_hide_a_mass_archive_of_the_teams(memory):
    for number in range(11):
        write_note(f"lessons/old-{number}", created=day(-2000))
    for number in range(40):
        write_personal(f"lessons/new-{number}")
    with pytest.raises(HalflifeError, match="11 of the 11"):
        memory.prune()


def test_a_personal_skill_is_not_exported(memory, cli):
    write_personal("lessons/a")
    skill(personal_root() / "knowledge/skills/mine", "mine")
    cli("skill", "export")
    assert memory.show("mine").active and git("status", "--porcelain") == ""


def test_a_personal_rule_fails_no_change_in_ci(memory, cli, monkeypatch):
    write_personal("conventions/zebra", forbids="{code: [print(]}")
    put("app.py", "print(1)\n")
    git("add", "app.py")
    assert "personal" in cli("check", "--diff", "HEAD", status=3).out
    monkeypatch.setenv("CI", "true")
    assert "zebra" not in cli("check", "--diff", "HEAD").out


def test_the_report_has_no_trace_of_them_unless_asked(memory, cli):
    write_note(
        "lessons/ours",
        "See [[mine]] and `pay/x.py`.",
        title="Retry a charge 3 times",
        created=TODAY,
    )
    decision("npm")
    write_note("facts/port", entity="db", attribute="port", value="1", created=TODAY)
    write_personal(
        "lessons/zebra-1",
        "A zebra, `pay/x.py`, [[ours]].",
        title="Retry a charge 5 times",
        aliases="[mine]",
    )
    write_personal("decisions/zebra-2", title="Zebra", status="accepted", supersedes="npm")
    write_personal("facts/zebra-3", entity="db", attribute="port", value="zebra")
    write_personal("preferences/zebra-4", "Zebra.", status="archived")
    write_personal("lessons/zebra-5", tags="[torn")
    write_personal("lessons/zebra-6", supersedes="zebra-7")
    write_personal("lessons/zebra-7", supersedes="zebra-6")
    memory.review()
    cli("report", "--out", "../page.html")
    page = Path("../page.html").read_text().lower()
    assert not any(trace in page for trace in ("zebra", "5 times", str(personal_root()).lower()))
    cli("report", "--personal", "--out", "../page.html")
    assert "zebra-1" in Path("../page.html").read_text()


def test_share_shows_all_that_becomes_public_and_moves_the_note(memory, cli):
    cli("add", "lesson", "Round half cents down", "--body", "The bank does.", "--personal")
    cli("add", "lesson", "No Docker here", "--tag", "personal", "--personal")
    cli("add", "preference", "Be brief", "--personal")
    planned = cli("share", "--all", "--dry-run").out
    assert "The bank does." in planned and git("status", "--porcelain") == ""
    assert "The bank does." in cli("share", "--all").out
    stores = {note.title: (note.store, note.projects) for note in memory.list()}
    assert stores["Round half cents down"] == ("team", ())
    assert len(stores) == 3 and len(snapshot("knowledge")) == 1 and memory.settings["format"] == 1
    assert "shared already" in cli("share", "round-half-cents-down", status=1).err
    cli("share", status=2)


def test_share_replaces_no_file_and_publishes_no_credential(memory):
    write_personal("lessons/a", "Mine.")
    write_personal("lessons/key", "ghp_" + "a1B2" * 9)
    ours = write_note("lessons/a", "Ours.", created=TODAY)
    with pytest.raises(HalflifeError):
        memory.share("personal/lessons/a", "key")
    assert len(snapshot("knowledge")) == 1
    memory.share("personal/lessons/a")
    assert "Ours." in ours.read_text() and len(snapshot("knowledge")) == 2


def test_a_personal_store_that_cannot_be_opened_stops_nothing(memory, cli):
    put(personal_root() / "memory.toml", "format = 99\n")
    assert "personal notes are left out" in cli("list").err


def test_each_mistake_in_its_settings_is_a_warning_that_names_the_file(memory, cli):
    write_personal("lessons/mine", "Mine.")
    file = personal_root() / "memory.toml"
    put(file, "[learn]\nshare = 'maybe'\nmax_tokens = 0\nwiht = 'codex'\n")
    listing = cli("list")
    assert "lessons/mine" in listing.out
    assert f"{file}: warning: `learn.share` is 'maybe'" in listing.err
    assert "Meanwhile, it is 200000." in listing.err
    assert f"{file}: warning: unknown key `learn.wiht`" in listing.err
    put(file, "format = 2\n")
    assert "memory.toml" not in cli("list").err
