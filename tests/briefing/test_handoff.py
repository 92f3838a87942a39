from helpers import commit_all, day, git, write_note
from payloads import context, decision, start

from memory import Memory


def test_another_clone_sees_what_binds_now_before_what_happened(cli, memory, tmp_path_factory):
    decision("redis", "Jobs run on Redis")
    decision("relay", "Mail goes through the relay")
    gone = decision("cron", "Reports run from cron")
    cli(
        *("handoff", "save", "--goal", "Port the mailer", "--done", "Read the old code"),
        *("--decision", "redis", "--decision", "relay", "--decision", "Reports run from cron"),
        *("--constraint", "No downtime", "--next", "Write the table\n## Done", "--next", "Test it"),
        *("--question", "Who pays?", "--dead-end", "LISTEN drops messages"),
    )
    decision("postgres", "Jobs run on PostgreSQL", supersedes="redis")
    gone.unlink()
    commit_all()
    clone = tmp_path_factory.mktemp("clone")
    git("clone", "-q", ".", clone)

    lines = cli("--store", clone, "handoff", "show").out.splitlines()
    assert [line for line in lines[1:] if line] == [
        "Goal: Port the mailer",
        "## Still binding",
        "- accepted: Mail goes through the relay [decisions/relay]",
        "- No downtime",
        "## Not binding",
        "- superseded: Jobs run on Redis [decisions/redis]; in its place, "
        "accepted: Jobs run on PostgreSQL [decisions/postgres]",
        "- missing: decisions/cron",
        *("## Next steps", "- Write the table ## Done", "- Test it"),
        *("## Open questions", "- Who pays?", "## Dead ends", "- LISTEN drops messages"),
        *("## Done", "- Read the old code"),
    ]
    shown = cli.json("--store", clone, "handoff", "show")["handoff"]
    assert [cited["status"] for cited in shown["decisions"]] == [
        "superseded",
        "accepted",
        "missing",
    ]


def test_a_handoff_supersedes_only_its_own_threads_last(cli, memory):
    first = memory.handoff_save("Port the mailer", constraints=["No downtime"]).note
    billing = memory.handoff_save("Fix invoices", thread="billing").note
    assert memory.handoff_save("Fix invoices", thread="Billing").result == "duplicate"
    result = cli("handoff", "save", "--goal", "Test the mailer")
    assert "Not carried over from the last handoff: No downtime" in result.err
    assert [memory.show(saved.id).status for saved in (first, billing)] == ["superseded", "active"]
    latest = memory.handoff_show()
    assert (latest.goal, latest.others) == ("Test the mailer", (billing,))
    assert memory.handoff_show(thread="billing").goal == "Fix invoices"
    assert "superseded" in memory.handoff_show(first.id).text


def test_an_added_handoff_supersedes_the_main_threads_last(memory):
    other = memory.handoff_save("Bill by the hour", thread="billing").note
    first = memory.handoff_save("Port the mailer").note
    second = memory.add("handoff", "Test the mailer").note
    assert memory.add("handoff", "Test the mailer").result == "duplicate"
    memory.add("handoff", "Drop the mailer", status="proposed")
    assert second.supersedes == (first.id,)
    assert {note.id for note in memory.list(type="handoff")} == {other.id, second.id}


def test_a_conversation_resumes_with_its_own_thread(hook, memory):
    memory.handoff_save("Fix invoices", thread="billing", conversation="mine")
    with Memory(today=day(1)) as later:
        later.handoff_save("Port the mailer", conversation="theirs")
    assert "Goal: Fix invoices" in context(hook(start("resume", session="mine")))
    assert "Port the mailer" in context(hook(start(session="new")))


def test_free_text_is_read_and_none_of_it_lost(memory):
    decision("relay", "Mail goes through the relay")
    body = (
        "# Friday\nWe kept to [[relay]].\n\n**Goal:** Port the mailer\n\nTODO:\n"
        "1. Write the\n   table\n2) Test it\n\n### decisions\n* We use tabs\n\n"
        "## Logs\n```\nNext: not a heading\n```"
    )
    write_note("handoffs/friday", body)
    found = memory.handoff_show()
    assert (found.goal, found.next_steps) == ("Port the mailer", ("Write the table", "Test it"))
    assert [(cited.id, cited.binding) for cited in found.decisions] == [("decisions/relay", True)]
    for text in ("We kept to", "We use tabs", "## Logs\n```\nNext: not a heading\n```"):
        assert text in found.remarks


def test_what_is_refused_writes_nothing(cli, memory):
    cli("handoff", "save", "--goal", " ", status=2)
    assert "nope" in cli("handoff", "save", "--goal", "Go", "--decision", "nope", status=1).err
    cli("handoff", "save", "--goal", "Go", "--next", "Use ghp_" + "a1" * 18, status=1)
    assert cli.json("handoff", "show") == {"handoff": None}
    assert cli.json("goal")["goal"] is None


def test_a_list_that_is_given_as_json_stands_for_its_items(memory):
    saved = memory.handoff_save("Port the mailer", next_steps='["Write it", "Test it"]')
    assert "Write it\n" in saved.note.body and '"' not in saved.note.body
