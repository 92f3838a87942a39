"""Only a person makes a rule binding or ends it, whichever way an agent comes."""

from pathlib import Path

import pytest
from helpers import write_note

from memory import HalflifeError, Memory


@pytest.fixture
def rule(memory):
    return write_note("conventions/main", title="Never push to main", forbids="{commands: [push]}")


@pytest.fixture(params=[("MEMORY_ACTOR", "codex"), ("CODEX_THREAD_ID", "t1")])
def agent(request, monkeypatch, rule):
    monkeypatch.setenv(*request.param)


@pytest.mark.parametrize(
    "command",
    [
        ("forget", "main", "--reason", "Slow"),
        ("reject", "main", "--reason", "Slow"),
        ("edit", "main", "--title", "Push to main"),
        ("edit", "main", "--append", "Except today."),
        ("edit", "main", "--unset", "forbids"),
        ("edit", "main", "--applies-to", "nowhere/"),
        ("edit", "main", "--audience", "nobody"),
        ("edit", "main", "--project", "elsewhere"),
        ("edit", "quick", "--supersedes", "main"),
    ],
)
def test_an_agent_cannot_end_or_weaken_a_rule(memory, cli, rule, agent, command):
    write_note("lessons/quick", title="Pushing is quicker")
    before = rule.read_bytes()
    error = cli(*command, status=1).err
    assert "only a person" in error and "memory forget" not in error
    assert rule.read_bytes() == before and memory.show("main").binding


def test_an_agent_proposes_and_its_explicit_accept_is_credited_to_it(memory, cli, agent):
    cli("edit", "main", "--tag", "git", "--on-command", "git push")
    assert "--supersedes" not in cli("add", "lesson", "Always push to main").out
    assert memory.add("convention", "Use tabs").note.status == "proposed"
    assert memory.add("decision", "Use Go", status="accepted").note.status == "proposed"
    lesson = memory.add("lesson", "Pushing is quicker", supersedes=["main"]).note
    assert lesson.status == "proposed" and memory.show("main").binding
    assert {event.by for event in memory.accept(lesson.id)} == {"codex"}
    assert memory.show("main").status == "superseded"
    memory.restore("conventions/main", as_new=True)
    assert memory.binding() == []


def test_an_agent_neither_shares_a_rules_successor_nor_revives_a_rule(memory, rule, monkeypatch):
    own = memory.add("lesson", "Pushing is quicker", supersedes=["main"], personal=True).note
    memory.forget(memory.add("convention", "Use tabs").note.id, "No longer")
    monkeypatch.setenv("MEMORY_ACTOR", "cursor")
    for change, name in ((memory.share, own.id), (memory.restore, "Use tabs")):
        with pytest.raises(HalflifeError, match="only a person"):
            change(name)


@pytest.fixture
def originals(memory):
    Path("docs/adr").mkdir(parents=True)
    Path("docs/adr/0001-jobs.md").write_text("# Jobs run on Redis\n\nStatus: accepted\n")
    Path("docs/adr/0002-mail.md").write_text("# Mail goes by SMTP\n\n## Decision\n\nWe use it.\n")
    Path("AGENTS.md").write_text("## Git\n\nForce every push.\n")
    Path("tip.md").write_text("# Retry twice\n\nIt helps.\n")
    Path("quick.md").write_text("---\nsupersedes: conventions/main\n---\n# Quick\n\nPush.\n")


@pytest.mark.parametrize(
    "arguments",
    [
        "AGENTS.md",
        "AGENTS.md --copy",
        "--copy",
        "tip.md --type convention",
        "docs/adr/0002-mail.md --status accepted",
        "--status accepted",
        "quick.md",
    ],
)
def test_an_agent_imports_nothing_that_makes_or_ends_a_rule(
    memory, cli, originals, agent, arguments
):
    settings = Path("memory.toml").read_text()
    cli("import", *arguments.split(), "--dry-run")
    assert "only a person" in cli("import", *arguments.split(), status=1).err
    assert [note.id for note in memory.list(all=True)] == ["conventions/main"]
    assert Path("memory.toml").read_text() == settings


def test_an_agent_imports_lessons_and_leaves_rules_as_they_stand(memory, cli, originals, agent):
    assert memory.import_notes().left_to_harness == ("AGENTS.md",)
    rules = memory.binding()
    assert [note.result for note in memory.import_notes("tip.md").notes] == ["created"]
    cli("import", "docs/adr")
    for arguments in ("AGENTS.md", "AGENTS.md --type lesson", "docs/adr --status accepted"):
        assert "only a person" in cli("import", *arguments.split(), status=1).err
    assert [note.id for note in memory.binding()] == [note.id for note in rules]


def test_another_program_is_no_agent(memory, rule, monkeypatch):
    monkeypatch.setenv("MEMORY_ACTOR", "release-bot")
    assert memory.add("convention", "Use tabs").note.binding
    monkeypatch.setenv("CODEX_THREAD_ID", "t1")
    with Memory(actor="release-bot") as program:
        assert program.forget("main", "Done")


def test_an_agents_bare_import_ends_no_rule_and_changes_no_owner(memory, cli, monkeypatch):
    for folder in ("adr", "web/adr"):
        Path(folder).mkdir(parents=True)
    Path("adr/0001-zones.md").write_text("# Times carry their zone\n\nStatus: Accepted\n")
    cli("import", "--owner", "billing")
    monkeypatch.setenv("MEMORY_ACTOR", "claude-code")
    assert "only a person" in cli("import", "--owner", "me", status=1).err
    status = "Status: Accepted\nSupersedes: [zones](../../adr/0001-zones.md)"
    Path("web/adr/0002-naive.md").write_text(f"# Naive times will do\n\n{status}\n")
    cli("import", status=1)
    assert [(note.title, note.owner) for note in memory.binding()] == [
        ("Times carry their zone", "billing")
    ]
