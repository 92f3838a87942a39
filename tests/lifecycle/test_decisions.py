"""`binding`, `check` and `incidents`."""

import shlex
from pathlib import Path

import pytest
from helpers import commit_all, day, decision, git, write_note

from memory import Memory


def settle(cli, incident):
    words = {"<owner>": "ops", "<source>": "minutes"}
    assert incident["command"] in incident["message"]
    cli(*(words.get(word, word) for word in shlex.split(incident["command"])[1:]))


def test_binding_narrows_by_path(memory, cli):
    decision("everywhere")
    decision("maybe", status="proposed")
    write_note("conventions/python", "Text", applies_to="[src/**/*.py]")
    assert "owner: platform  source: call" in cli("binding").out
    for path, count in (("src/a/b.py", 2), (memory.root / "src/b.py", 2), ("README.md", 1)):
        assert len(cli.json("binding", "--path", path)["notes"]) == count


def test_a_store_in_a_subfolder_governs_the_rest_of_the_repository(tmp_path):
    git("init")
    inner = Memory.init("docs/memory")
    write_note("conventions/api", "Text", root="docs/memory", applies_to="[api/**]")
    assert [len(inner.binding(tmp_path / path)) for path in ("api/x.go", "web/x.ts")] == [1, 0]


def test_only_a_proposal_is_accepted_or_rejected(memory, cli):
    decision("a")
    decision("b", status="proposed", owner="")
    assert "forget" in cli("reject", "a", "--reason", "no", status=1).err
    assert "--owner" in cli("accept", "b", status=1).err
    cli("reject", "b", "--reason", " ", status=2)
    assert cli.json("accept", "a")["events"] == []


@pytest.fixture
def rules(memory):
    decision("redis", "Workers pop jobs from Redis lists.", title="Jobs run on Redis")
    decision("postgres", title="Background work goes through PostgreSQL", supersedes="[redis]")
    decision("graphql", title="Expose the public API through GraphQL", status="proposed")
    decision("retention", title="Invoices are kept for ten years")
    write_note("conventions/utc", "Convert only for display.", title="Store timestamps in UTC")
    write_note("conventions/tidy", "Text", title="Run the formatter", applies_to="[web/**]")
    memory.reject("graphql", "Clients cache REST well")
    return memory


def test_a_plan_like_the_option_that_lost_finds_the_one_that_won(rules, cli):
    found = cli.json("check", "a Redis list for the email jobs")["notes"][0]
    assert (found["id"], found["via"]["id"]) == ("decisions/postgres", "decisions/redis")
    assert "Clients cache REST well" in cli("check", "Add a GraphQL endpoint for partners").out


def test_a_long_plan_is_checked_step_by_step(rules, cli):
    steps = [
        f"{number}. Adjust the colour and spacing of button number {number}."
        for number in range(60)
    ]
    steps[40] = "40. Save the timestamps in the local time zone."
    steps[50] = "50. Then touch web/app/main.ts."
    found = cli.json("check", "-", stdin="\n".join(steps))["notes"]
    strong = [bearing["id"] for bearing in found if bearing["match"] == "strong"]
    assert strong == ["conventions/utc", "conventions/tidy"]
    assert "local time zone" in found[0]["passage"]
    assert {bearing.match for bearing in rules.check("Water the office plants")} <= {"weak"}


@pytest.mark.parametrize(
    ("keys", "kind"),
    [
        ({"created": day(-730)}, "overdue"),
        ({"expires": day(-1)}, "expired"),
        ({"owner": ""}, "no_owner"),
        ({"source": ""}, "no_source"),
        ({"status": "fine"}, "unknown_status"),
    ],
)
def test_an_incident_names_who_acts_and_its_command_settles_it(memory, cli, keys, kind):
    decision("it's a $name", **keys)
    (incident,) = cli.json("incidents", status=3)["incidents"]
    assert (incident["kind"], bool(incident["owner"])) == (kind, True)
    settle(cli, incident)
    assert cli.json("incidents")["incidents"] == []


def test_a_decayed_decision_stays_binding_and_is_labelled_everywhere(memory, cli):
    decision("queue", title="Jobs run on PostgreSQL", created=day(-800))
    assert memory.prune(force=True) == []
    assert memory.show("queue").binding
    for command in ("binding", "list", "context", "review", "show queue", "search jobs"):
        assert "overdue" in cli(*command.split()).out, command
    assert "overdue" in cli("check", "Run the jobs on PostgreSQL").out


@pytest.mark.parametrize("keys", [{"tags": "[a"}, {"expires": "03/02/2026"}])
def test_an_unreadable_decision_is_an_incident(memory, keys):
    decision("a", **keys)
    assert [(incident.kind, incident.owner) for incident in memory.incidents()] == [
        ("unreadable", "platform")
    ]


@pytest.mark.parametrize("committed", [True, False])
def test_a_binding_decision_that_was_deleted_is_an_incident(memory, cli, committed):
    path = decision("a", body="The reason.")
    commit_all()
    assert memory.incidents() == []
    path.unlink()
    if committed:
        commit_all("Tidy up")
    (incident,) = cli.json("incidents", status=3)["incidents"]
    assert (incident["kind"], incident["owner"]) == ("deleted", "platform")
    assert "deleted" in [event.action for event in memory.log()]
    settle(cli, incident)
    assert (memory.incidents(), memory.show("a").body) == ([], "The reason.")


def test_moving_a_decision_or_deleting_one_that_did_not_bind_is_none(memory):
    gone = [decision("old", title="Old"), decision("idea", title="Idea", status="proposed")]
    decision("new", title="New", supersedes="[old]")
    commit_all()
    for path in gone:
        path.unlink()
    Path("knowledge/decisions/new.md").rename("knowledge/decisions/renamed.md")
    assert memory.incidents() == []
    commit_all()
    assert memory.incidents() == []


def test_a_rule_broken_in_other_words_is_at_least_a_weak_match(rules):
    assert (
        rules.check("Purge billing records after twelve months")[0].note.id == "decisions/retention"
    )


def test_a_task_s_briefing_tells_of_a_rejection(rules):
    assert "Clients cache REST well" in rules.context("Add a GraphQL endpoint for partners").text


def replaced_by_a_look_alike(path):
    path.unlink()
    decision("logs", "Two.", title="Logs are JSON")


def moved(folder):
    def move(path):
        Path("knowledge", folder).mkdir(exist_ok=True)
        path.rename(Path("knowledge", folder, path.name))

    return move


def dropped_in_a_merge(path):
    git("switch", "-c", "side")
    git("commit", "--allow-empty", "-m", "Side")
    git("switch", "main")
    git("merge", "--no-ff", "--no-commit", "side")
    path.unlink()


@pytest.mark.parametrize(
    "vanish", [replaced_by_a_look_alike, moved(".trash"), moved("lessons"), dropped_in_a_merge]
)
def test_a_deletion_is_seen_in_any_disguise(memory, vanish):
    path = decision("api/auth", "One.", title="API keys")
    decision("web/auth", "Other.", title="Web sessions")
    commit_all()
    vanish(path)
    commit_all()
    assert [(incident.id, incident.kind) for incident in memory.incidents()] == [
        ("decisions/api/auth", "deleted")
    ]
    assert [event.id for event in memory.log() if event.action == "deleted"] == [
        "decisions/api/auth"
    ]
    memory.restore("decisions/api/auth")
    assert memory.incidents() == []


def test_a_supersession_that_cannot_be_followed_is_an_incident(memory):
    decision("queue-0000")
    decision("queue-1111")
    decision("next", supersedes="queue")
    decision("a", supersedes="b")
    decision("b", supersedes="a")
    found = {incident.id[10:]: incident.kind for incident in memory.incidents()}
    assert found == dict.fromkeys(("a", "b", "next"), "unclear_supersession")


def test_a_shallow_clone_says_what_it_cannot_see(cli, tmp_path):
    Memory.init("origin")
    commit_all(cwd="origin")
    git("commit", "--allow-empty", "-m", "Later", cwd="origin")
    git("clone", "--depth", "1", (tmp_path / "origin").as_uri(), "shallow")
    assert "--unshallow" in cli("incidents", "--store", "shallow").err


@pytest.mark.parametrize("command", ["log", "incidents"])
def test_a_repository_that_git_refuses_is_not_taken_for_an_empty_history(cli, memory, command):
    decision("redis", title="Jobs run on Redis")
    commit_all()
    git("config", "core.repositoryformatversion", "99")
    assert "Hand edits and deleted notes cannot be seen" in cli(command).err
