"""The installed server, through the SDK's own client."""

import asyncio
import json
import os
import re
import subprocess
from pathlib import Path

from helpers import MEMORY, write_note
from mcp import Client, StdioServerParameters
from payloads import before, decision

from memory.tokens import estimate_tokens


def talk(conversation):
    async def session():
        server = StdioServerParameters(command=MEMORY, args=["mcp"], env=dict(os.environ))
        async with Client(server) as client:

            async def call(tool, fails=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert (result.is_error, result.structured_content) == (fails, None), result
                return result.content[0].text

            await conversation(client, call)

    asyncio.run(session())


def test_an_agents_day(memory):
    decision("queue", "Background jobs run on PostgreSQL, not Redis")
    write_note("lessons/long", "word " * 3000 + "the end")

    async def conversation(client, call):
        tools = (await client.list_tools()).tools
        sent = json.dumps([tool.model_dump(by_alias=True, exclude_none=True) for tool in tools])
        assert len(tools) <= 10 and estimate_tokens(sent) < 1500 and len(sent) < 4 * 1500
        writing = {tool.name for tool in tools if not tool.annotations.read_only_hint}
        assert writing == {"record", "handoff", "forget", "dispute"}

        await call("record", type="lesson", title="Retries need idempotency keys", body="Or twice.")
        await call("record", type="fact", entity="mailer", attribute="port", value="587")
        found = await asyncio.gather(*(call("search", query="retry safely") for _ in range(4)))
        assert all("Retries need idempotency keys" in answer for answer in found)
        assert "port: 587" in await call("facts", entity="Mailer")
        bearing = await call("check", plan="Run the background jobs on Redis")
        assert "strong match) [decisions/queue]" in bearing
        assert "offset 12000" in await call("read", id="long")
        assert (await call("read", id="long", offset=12000)).endswith("the end")
        assert "ends at offset" in await call("read", id="long", offset=24000)
        await call("handoff", goal="Port the mailer", decisions=["queue"], next_steps=["Test it"])
        briefing = await call("context")
        assert "## Binding" in briefing and "- Test it" in briefing
        assert "archived" in await call("forget", id="retries-need-idempotency-keys", reason="Old")
        assert "No note is called" in await call("read", fails=True, id="nothing")
        assert "reason is empty" in await call("forget", fails=True, id="long", reason=" ")
        assert "nothing was written" in await call(
            "record", fails=True, type="lesson", title="ghp_" + "a1" * 18
        )
        write_note("lessons/broken", title="[")
        assert "warning: knowledge/lessons/broken.md" in await call("facts", entity="mailer")
        assert (await client.list_tools()).tools == tools

    talk(conversation)
    forgotten = memory.show("retries-need-idempotency-keys").history[-1]
    assert (forgotten.by, forgotten.reason) == ("mcp", "Old")


def test_no_route_makes_or_unseats_a_binding_note(memory):
    files = [
        decision("queue", "Jobs run on PostgreSQL"),
        write_note("conventions/tabs", title="Indent with tabs"),
        write_note("conventions/logs", title="Log as JSON", superseded_by="new-logging"),
        write_note("conventions/port", title="One port", entity="mailer", attribute="port"),
        decision("odd", "Maybe", status="pondering"),
    ]
    saved, binding = [file.read_bytes() for file in files], memory.binding()
    provenance = {"owner": "ops", "source": "chat"}

    async def conversation(_, call):
        for kind in ("decision", "convention", "lesson", "preference"):
            said = await call(
                "record", type=kind, title="Spaces", supersedes=["tabs"], **provenance
            )
            assert "(proposed)" in said
        rule = {"type": "convention", "title": "Commit often"}
        assert "(proposed)" in await call("record", **rule)
        await call("record", fails=True, **rule, status="active")
        successor = {"type": "decision", "title": "Use Kafka", "supersedes": ["queue"]}
        assert "memory accept" in await call("record", **successor, **provenance)
        await call("forget", id="use-kafka", reason="A proposal may be withdrawn")
        await call("record", fails=True, type="lesson", title="Kafka", supersedes=["queue"])
        await call("record", fails=True, type="Conventions", title="Commit rarely")
        fact = {"type": "fact", "entity": "mailer", "attribute": "port", "value": "25"}
        await call("record", fails=True, **fact, supersedes=["tabs"])
        await call("record", **fact)
        await call("record", fails=True, type="lesson", title="New logging")
        await call("record", fails=True, **fact | {"entity": "new", "attribute": "logging"})
        await call("handoff", fails=True, goal="New Logging!")
        await call("handoff", fails=True, goal="Indent with tabs", supersedes=["tabs"])
        await call("handoff", goal="Indent with tabs", decisions=["queue"])
        for name in ("queue", "conventions/tabs", "Log as JSON", "odd"):
            assert "only a person" in await call("forget", fails=True, id=name, reason="In my way")

    talk(conversation)
    assert [file.read_bytes() for file in files] == saved and memory.binding() == binding
    memory.accept(memory.list(type="convention", status="proposed", owner="ops")[0].id)
    assert memory.show("conventions/tabs").status == "superseded"


def test_no_new_name_brings_a_superseded_rule_back(memory):
    decision("0001", "Use Redis")
    decision("0002", "Use Kafka", supersedes="[Use Redis]")
    write_note("conventions/tabs", title="Tabs", superseded_by="spaces")
    write_note("conventions/spaces-7c1e", title="Indent with spaces")
    decision("nightly-04fa", "Deploy at night")
    decision("daily", "Deploy by day", supersedes="[decisions/nightly-04fa]")
    binding = memory.binding()
    assert len(binding) == 3

    async def conversation(_, call):
        for kind in ("lesson", "convention"):
            for title in ("Use Redis", "Spaces"):
                assert "what binds" in await call("record", fails=True, type=kind, title=title)
        await call("handoff", fails=True, goal="use redis")
        await call("record", type="lesson", title="Nightly")

    talk(conversation)
    assert memory.binding() == binding


def test_record_takes_triggers(memory):
    async def conversation(_, call):
        lesson = {"type": "lesson", "title": "Warm the kiln"}
        assert "blank" in await call("record", fails=True, **lesson, on_path=[" "])
        await call("record", **lesson, on_command=["fire", "glaze"], on_error="cold, [Errno 5]")
        fact = {"type": "fact", "entity": "kiln", "attribute": "heat", "value": "900"}
        assert "no on_command" in await call("record", fails=True, **fact, on_path=["kiln.py"])

    talk(conversation)
    [note] = memory.list()
    assert note.triggers == {"commands": ("fire", "glaze"), "errors": ("cold, [Errno 5]",)}


def test_every_tool_refuses_an_unknown_argument(memory):
    async def conversation(client, call):
        said = await call("record", fails=True, type="lesson", title="Warm it", on_comand="fire")
        assert "no argument `on_comand`. Did you mean `on_command`?" in said
        assert "Did you mean `goal`?" in await call("handoff", fails=True, gaol="Fire the pots")
        for tool in (await client.list_tools()).tools:
            assert "`zzz`. Use one of: " in await call(tool.name, fails=True, zzz=1)

    talk(conversation)
    assert memory.list(all=True) == []


def test_handoff_uses_the_thread_of_the_conversation_that_calls_it(memory):
    async def conversation(_, call):
        await call("handoff", goal="Sweep the yard")
        memory.hook(before("mcp__memory__handoff", {"goal": "Fire the pots"}, session="one"))
        await call("handoff", goal="Fire the pots")
        of_cursor = {
            "hook_event_name": "preToolUse",
            "conversation_id": "two",
            "cursor_version": "2",
        }
        memory.hook(before("MCP:handoff", {"goal": "Mix the glaze"}, session="two") | of_cursor)
        await call("handoff", goal="Mix the glaze")
        assert len({note.thread for note in memory.list(type="handoff")}) == 3
        assert "superseded handoffs/sweep" in await call(
            "handoff", goal="Mix the glaze", thread="main"
        )

    talk(conversation)


def test_it_ends_when_its_client_does(memory):
    done = subprocess.run([MEMORY, "mcp"], input=b"", capture_output=True, timeout=60)
    assert (done.returncode, done.stdout) == (0, b"")


def test_an_agent_disputes_what_it_may_not_change_and_only_proposes_to_forbid(memory):
    decision("queue", "Background jobs run on PostgreSQL")
    memory.add("lesson", "Always retry a failed charge", "The gateway drops calls.")

    async def conversation(client, call):
        assert "disputed" in await call("dispute", id="queue", reason="They run on Redis")
        for answer in (await call("search", query="jobs"), await call("read", id="queue")):
            assert "binding" in answer and "disputed: They run on Redis (mcp on" in answer
        answer = await call("record", type="lesson", title="Never retry a failed charge")
        assert "says: The gateway drops calls." in answer and "`dispute` it" in answer
        rule = {"title": "Keep the history", "forbid_command": "git push --force"}
        assert "(proposed)" in await call("record", type="convention", **rule)
        assert "does not bind" in await call("record", fails=True, type="lesson", **rule)

    talk(conversation)
    assert memory.hook(before("Bash", "git push --force")) == {}
    memory.accept("Keep the history")
    assert "deny" in json.dumps(memory.hook(before("Bash", "git push --force")))


def test_recall_finds_this_repositorys_conversations(memory):
    folder = Path.home() / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", os.getcwd())
    folder.mkdir(parents=True)
    message = {"role": "user", "content": "We never put user ids in spans, legal said no."}
    record = {"type": "user", "uuid": "1", "sessionId": "s", "cwd": os.getcwd(), "message": message}
    (folder / "s.jsonl").write_text(json.dumps(record) + "\n")

    async def conversation(client, call):
        answer = await call("recall", query="may traces hold user ids?")
        assert "not a rule" in answer and "legal said no" in answer and "s.jsonl:1" in answer

    talk(conversation)


def test_a_personal_note_is_recorded_where_the_checkout_cannot_be_written(tmp_path, monkeypatch):
    # Permissions do not stop root, so files stand where the store's folders would be made.
    Path("memory.toml").write_text('format = 2\n[sources]\n"AGENTS.md" = {}\n')
    Path("AGENTS.md").write_text("## Ovens\n\nHeat the ovens first.\n")
    for name in ("knowledge", "index", ".memory"):
        Path(name).touch()

    async def conversation(_, call):
        await call("record", fails=True, type="lesson", title="Docker is missing")
        await call("record", type="lesson", title="Docker is missing", personal=True)
        await call("record", type="fact", entity="db", attribute="port", value="1", personal=True)
        assert "personal" in await call("search", query="Docker")
        assert "personal" in await call("read", id="docker-is-missing")
        assert "personal" in await call("facts", entity="db")
        assert "in AGENTS.md:3" in await call("search", query="heat the ovens")
        Path("AGENTS.md").write_text("## Ovens\n\nStart the ovens cold.\n")
        assert "Heat" not in await call("search", query="heat the ovens")

    talk(conversation)
