"""An original's notes always have its present text, and the team's keys lie beside it."""

import os
import shutil
from datetime import date
from pathlib import Path

import pytest
from helpers import commit_all, git, write_note
from originals import nygard, only, put, skill, snapshot
from payloads import before, configure, start

from memory import HalflifeError, Memory

RULES = "# Rules\n\n## Git\n\n- Never force a push.\n\n## Deploys\n\n- Deploy on Mondays.\n"


def titles(memory):
    return {note.title for note in memory.list()}


def commit_on(day):
    git("add", "-A")
    git("commit", "-qm", "Save", "--date", f"{day}T12:00:00Z")


@pytest.fixture
def rules(memory):
    original = put("AGENTS.md", RULES)
    memory.import_notes("AGENTS.md")
    commit_all()
    return original


@pytest.fixture(params=["a new process", "a long-lived one"])
def reader(request, memory):
    """Lists the notes' texts. A `Memory` that has answered a few times watches instead of scans."""

    def texts():
        if request.param == "a long-lived one":
            listed = memory.list()
            assert all(memory.list() == listed for _ in range(3))
            return " ".join(note.body for note in listed)
        with Memory() as anew:
            return " ".join(note.body for note in anew.list())

    return texts


def test_every_change_of_the_files_counts_at_once(memory, rules, reader):
    nygard(1, "Queues", "Accepted")
    memory.import_notes("doc")
    commit_all()
    assert "Mondays" in reader()
    git("switch", "-qc", "other")
    put("saved.tmp", RULES.replace("Mondays", "Fridays")).replace(rules)
    assert "Fridays" in reader() and "Mondays" not in reader()
    rules.write_text(RULES.replace("Mondays", "Sundays"))
    assert "Sundays" in reader()
    nygard(2, "Tables", "Accepted", folder="doc/adr/new")
    assert "Tables" in reader()
    shutil.rmtree("doc")
    assert "Queues" not in reader()
    commit_all()
    git("switch", "-q", "main")
    assert all(word in reader() for word in ("Mondays", "Queues")) and "Tables" not in reader()
    git("switch", "-qc", "bare")
    put("memory.toml", "format = 1\n")
    assert reader() == ""


def test_answers_point_at_the_originals_line(memory, rules, cli, told):
    assert "AGENTS.md:9" in cli("search", "deploy Mondays").out
    note = cli.json("show", "deploys")["note"]
    assert (note["path"], note["original"], note["store"]) == ("AGENTS.md", "AGENTS.md", "team")
    memory.edit("git", forbid_command="git push --force")
    refusal = told(before("Bash", "git push --force"))
    assert "deny" in refusal and "AGENTS.md:5" in refusal


@pytest.mark.parametrize("change", [("--body", "No."), ("--append", "No."), ("--title", "No")])
def test_an_edit_of_the_text_says_where_to_make_it(rules, cli, change):
    assert "AGENTS.md:9" in cli("edit", "deploys", *change, status=1).err
    assert git("status", "--porcelain") == ""


def test_what_the_team_adds_lies_in_a_file_without_the_originals_values(memory):
    head = "---\nstatus: accepted\ntags: [db]\nforbids: {commands: [redis-cli]}\n---\n"
    original = put("adr/0001-queues.md", f"{head}# Queues\n\nUse a table.\n")
    memory.import_notes("adr")
    memory.edit("Queues", owner="ops", tags=["jobs"], forbid_command="crontab")
    memory.dispute("Queues", "It is slow")
    assert only(memory).doubts == ("disputed",)
    memory.confirm("Queues")
    memory.forget("Queues", "Over")
    assert memory.binding() == []
    memory.restore("Queues")
    note = only(memory)
    assert (note.binding, note.owner, note.tags, note.reasons) == (True, "ops", ("db", "jobs"), ())
    assert note.forbids == {"commands": ("redis-cli", "crontab")}
    (keys,) = snapshot("knowledge").values()
    assert not any(word in keys for word in (b"redis", b"db", b"table", b"status:", b"title:"))
    with pytest.raises(HalflifeError, match="Change it there"):
        memory.edit("Queues", untag=["db"])
    assert original.read_text().startswith(head) and memory.lint() == []

    original.write_text("# Queues\n\nStatus: accepted\n")
    assert (only(memory).tags, only(memory).forbids) == (("jobs",), {"commands": ("crontab",)})
    original.write_text("# Queues\n\nStatus: deprecated\n")
    assert memory.binding() == []
    with pytest.raises(HalflifeError, match="Change it there"):
        memory.restore("Queues")


def test_keys_do_nothing_once_their_section_is_gone(memory, rules, cli, told):
    memory.edit("git", forbid_command="git push --force")
    memory.confirm("deploys")
    rules.write_text("# Rules\n\n## Style\n\nNo tabs.\n")
    assert titles(memory) == {"Rules: Style"}
    assert "deny" not in told(before("Bash", "git push --force"))
    (problem,) = memory.lint()
    assert "AGENTS.md#git is gone" in problem.message
    rules.write_text(RULES)
    assert "deny" in told(before("Bash", "git push --force"))


def test_an_accepted_proposal_still_ends_with_its_original(memory):
    nygard(1, "Queues", "Proposed")
    memory.import_notes("doc")
    memory.accept("Queues")
    assert only(memory).binding
    commit_all()
    nygard(1, "Queues", "Rejected")
    assert only(memory).status == "rejected"
    shutil.rmtree("knowledge/decisions")
    shutil.rmtree("doc")
    assert memory.incidents() == []


def test_the_log_takes_no_verdict_for_an_edit_by_hand(memory, rules):
    memory.forget("git", "Over")
    commit_all()
    memory.restore("git")
    actions = [event.action for event in memory.log() if "/git-" in event.id]
    assert [action for action in actions if action != "created"] == ["archived", "restored"]


def test_supersession_and_links_cross_between_originals_and_notes(memory):
    nygard(1, "Redis", "Superseded by [2](0002-queues.md)")
    nygard(2, "Queues", "Accepted")
    put("doc/tips.md", "# Tips\n\nSee [the record](adr/0002-queues.md).")
    memory.import_notes("doc")
    assert [note.title for note in memory.binding()] == ["Queues"]
    assert "Tips" in {neighbour.note.title for neighbour in memory.related("Queues", k=0)}
    originals = snapshot("doc")
    keys = {"owner": "ops", "source": "call", "status": "accepted", "supersedes": ["ADR-0002"]}
    memory.add("decision", "Tables", **keys)
    assert [note.title for note in memory.binding()] == ["Tables"]
    assert snapshot("doc") == originals and memory.lint() == []


def test_references_by_every_kind_of_name(memory):
    for name in ("POT-ADR-0001-a", "RFC-12-b", "20240102-c", "old/0012-d"):
        put(f"adr/{name}.md", f"# Plan {name[-1]}\n\nStatus: accepted")
    put("other/adr/0009-f.md", "# Plan f\n\nStatus: accepted")
    claims = "POT-ADR-1, RFC 12, 20240102-c, ADR-12, ADR-9"
    put("adr/0020-new.md", f"# New\n\n- Status: accepted\n- Supersedes: {claims}")
    memory.import_notes(".")
    assert {note.title for note in memory.binding()} == {"New", "Plan f"}
    assert [problem.path for problem in memory.lint()] == ["adr/0020-new.md"]


def test_each_section_has_its_age_from_git(memory, told):
    git("init", "-q")
    put("AGENTS.md", RULES)
    commit_on("2025-01-01")
    put("AGENTS.md", RULES.replace("Mondays", "Fridays"))
    commit_on("2025-07-01")
    configure('[sources]\n"AGENTS.md" = {}')
    told(start())  # A hook does not wait for git, and must not leave its guess behind.
    ages = {note.title: note.reviewed for note in memory.list()}
    assert ages == {"Rules: Git": date(2025, 1, 1), "Rules: Deploys": date(2025, 7, 1)}
    write_note(memory.show("git").id, original="AGENTS.md#git", owner="ops")
    told(start())
    assert memory.show("git").reviewed == date(2025, 1, 1)


def test_a_dead_path_is_found_on_the_first_day_until_it_is_confirmed(memory):
    git("init", "-q")
    put("AGENTS.md", "## Metering\n\nIt is in `billing/meter.py`.\n")
    put("billing/meter.py", "")
    commit_on("2026-03-01")
    git("mv", "billing/meter.py", "billing/usage.py")
    commit_on("2026-04-01")
    memory.import_notes()
    (note,) = memory.review()
    assert "billing/meter.py" in note.reasons[0].detail
    memory.confirm(note.id)
    assert memory.review() == []


def test_paths_in_a_nested_file_start_at_its_folder(memory, told):
    git("init", "-q")
    put("web/AGENTS.md", "## Switches\n\nThey are in `src/settings.ts`.\n")
    for name in ("src/settings.ts", "web/src/settings.ts"):
        put(name, name)
    commit_on("2026-03-01")
    memory.import_notes("web/AGENTS.md")
    assert "Switches" not in told(before("Bash", "cat src/settings.ts"), "codex")
    assert "Switches" in told(before("Bash", "cat web/src/settings.ts"), "codex")
    git("mv", "web/src/settings.ts", "web/src/switches.ts")
    commit_on("2026-04-01")
    assert "src/settings.ts" in memory.review()[0].reasons[0].detail


@pytest.mark.parametrize("given", [".", "api", "api/AGENTS.md"])
def test_a_rule_keeps_its_folder_when_the_store_is_in_another(given):
    git("init", "-q")
    put("api/AGENTS.md", "Version every endpoint.")
    with Memory.init("docs/memory") as memory:
        memory.import_notes(given)
        memory.confirm(only(memory).id)
        assert (only(memory).applies_to, only(memory).path) == (("api/**",), "../../api/AGENTS.md")


def test_no_schedule_archives_an_original(memory):
    os.utime(put("notes/old.md", "Very old."), (0, 0))
    memory.import_notes("notes")
    assert memory.prune() == [] and only(memory).active


def test_skills_of_one_name_have_ids_of_their_own(memory):
    for folder in (".claude", ".agents"):
        skill(f"{folder}/skills/release", "release", f"As {folder} has it.")
    imported = memory.import_notes()
    first, second = memory.list()
    assert (first.id, first.path) == ("skills/release", ".agents/skills/release/SKILL.md")
    assert [note.id for note in imported.notes] == [first.id, second.id]
    memory.forget(second.id, "A twin")
    assert [note.path for note in memory.list()] == [first.path]


def test_an_exported_skill_is_not_read_back(memory, cli):
    skill(".claude/skills/release", "release")
    skill("knowledge/skills/ours", "ours")
    cli("import")
    cli("skill", "export")
    assert Path(".claude/skills/ours").exists() and not Path(".agents/skills/release").exists()
    assert [note.id for note in memory.list()] == ["skills/ours", "skills/release"]


# Bad input


@pytest.fixture
def app(tmp_path, monkeypatch):
    """A repository with one good source, and a private file beside it."""
    put("private/secret.md", "# Secret\n\nThe combination is 1234.")
    put("app/good.md", "Fine.")
    git("init", "-q", "app")
    put("app/.git/secret.md", "The combination is 1234.")
    Path("app/link.md").symlink_to("../private/secret.md")
    Path("app/linked").symlink_to("../private")
    os.mkfifo("app/pipe.md")
    monkeypatch.chdir("app")
    put("memory.toml", 'format = 2\n[sources]\n"good.md" = {}\n')


BAD_PATHS = [
    *("gone.md", "link.md", "linked/secret.md", "pipe.md", ".git/secret.md"),
    *("../private/secret.md", "good.md/../../private/secret.md", "{top}/private/secret.md"),
]


@pytest.mark.parametrize("path", [*BAD_PATHS, "linked", "..", ".git", "knowledge"])
def test_a_bad_source_is_named_and_skipped(app, cli, tmp_path, path):
    path = path.format(top=tmp_path)
    configure(f'"{path}" = {{}}')
    result = cli("--json", "list", "--all")
    assert [note["path"] for note in result.json["notes"]] == ["good.md"]
    assert f"{os.path.normpath(path)}: " in result.err and "skipped" in result.err


@pytest.mark.parametrize("path", [*BAD_PATHS, "~/secret.md", "knowledge/lessons/a.md", "."])
def test_a_file_of_keys_brings_in_nothing_from_elsewhere(app, cli, tmp_path, path):
    write_note("lessons/a", original=path.format(top=tmp_path), owner="ops")
    for _ in range(2):
        result = cli("--json", "list", "--all")
        assert [note["path"] for note in result.json["notes"]] == ["good.md"]
        assert "knowledge/lessons/a.md" in result.err


@pytest.mark.parametrize(
    "text", ["---\ntitle: a\ntitle: b\n---\n", "+++\n=\n+++\n", "Text.\0" + "c" * 99]
)
def test_an_unreadable_original_is_named_until_it_is_mended(memory, cli, text):
    put("notes/a.md", "Fine.")
    memory.import_notes("notes")
    put("notes/b.md", text)
    assert "notes/b.md" in cli("list").err
    put("notes/b.md", "Mended.")
    assert cli("list").err == "" and len(memory.list()) == 2


def test_reading_originals_runs_no_program_of_the_repository(memory, rules, cli):
    put("spy.sh", "#!/bin/sh\ntouch ran\n").chmod(0o755)
    git("config", "core.fsmonitor", os.path.abspath("spy.sh"))
    rules.write_text(f"{RULES}- And Fridays.\n")
    assert "Fridays" in cli("show", "deploys").out and not Path("ran").exists()
