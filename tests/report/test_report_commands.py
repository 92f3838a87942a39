"""Each command in the report settles its item, when it is pasted in some other folder."""

import contextlib
import html
import re
import shlex
import shutil
from pathlib import Path

import pytest
from helpers import commit_all, day, decision, write_note

from memory import Memory

pytestmark = pytest.mark.usefixtures("no_model")
ANSWERS = {"<owner>": "ops", "<source>": "minutes"}


@pytest.fixture
def memory(monkeypatch):
    """A store in a folder whose name needs quoting."""
    with Memory.init("Ann's $notes") as opened:
        monkeypatch.chdir(opened.root)
        yield opened


def commands(cli, section):
    cli("report", "--out", "../page.html")
    part = re.search(
        rf'(?s)<section id="{section}">.*?</section>', Path("../page.html").read_text()
    )
    lines = re.findall(r"<code>((?:(?!<code>).)*?)</code><button", part[0] if part else "")
    return [html.unescape(re.sub(r"<.*?>", "", line)) for line in lines]


def paste(cli, line, status=0):
    with contextlib.chdir(Path.home()):
        for step in line.split(" && "):
            _, *words = (ANSWERS.get(word, word) for word in shlex.split(step))
            result = cli(*words, status=status)
    return result


def disputed_decision(memory):
    decision("-odd name")
    memory.dispute("decisions/-odd name", "The worker polls a table")


def deleted_decision(memory):
    path = decision("a")
    commit_all()
    path.unlink()


def two_values(memory):
    for name, value in (("a", "--json"), ("b", "it's 80")):
        write_note(f"facts/{name}", entity="api", attribute="flag", value=value, created=day(-3))


def too_many_pinned(memory):
    for name in "abc":
        write_note(f"preferences/{name}", "word " * 600, pinned="true", created=day(0))


def mass_archive(memory):
    for number in range(30):
        write_note(f"lessons/{number}", created=day(-2000))


def disputed_and_expired(memory):
    write_note("lessons/a", created=day(-400), expires=day(-1))
    memory.dispute("a", "It was fixed")


def three_in_conflict(memory):
    for count in (3, 5, 7):
        memory.add("lesson", f"Retry a failed charge {count} times")


def code_gone(memory):
    Path("billing").mkdir()
    Path("billing/usage.py").write_text("def count_seats(team): pass\n")
    write_note("lessons/a", "See `billing/usage.py`.", created=day(-9))
    commit_all()
    shutil.rmtree("billing")
    commit_all()


def code_moved(memory):
    Path("usage.py").write_text("def count_seats(team): pass\n")
    body = "See `usage.py`, not old_usage.py or usage.py.bak."
    write_note("lessons/a", body, title="Mind usage.py", created=day(-9))
    commit_all()
    Path("usage.py").rename("seats.py")
    commit_all()


def said(name, **keys):
    quotation = "{quote: Retry it more often, by: Ann}"
    write_note(f"conventions/{name}", status="proposed", said=quotation, created=day(0), **keys)


def proposal_in_conflict(memory):
    write_note("conventions/old", title="Retry a failed charge 3 times", created=day(0))
    said("new", title="Retry a failed charge 5 times")


def challenged_rule(memory):
    write_note("conventions/old", title="Retry a failed charge 3 times", created=day(0))
    said("new", title="Retry a failed charge 5 times", supersedes="old")


def challenged_decision(memory):
    decision("old")
    decision("new", status="proposed", said="{quote: Drop that, by: Ann}", supersedes="old")


def disputed_original(memory):
    Path("my rules").mkdir()
    Path("my rules/AGENTS.md").write_text("# Tests\n\nRun the fast ones.\n")
    (note,) = memory.import_notes(["my rules/AGENTS.md"]).notes
    memory.dispute(note.id, "They are all fast")


def forgotten(memory):
    memory.forget(memory.add("lesson", "Purge the CDN").note.id, "It is gone")


# The section, what puts an item there, and the number of its commands.
ITEMS = {
    "overdue": ("incidents", lambda _: decision("a", created=day(-800)), 1),
    "expired": ("incidents", lambda _: decision("a", created=day(-800), expires=day(-1)), 1),
    "no owner": ("incidents", lambda _: decision("a", owner=""), 1),
    "no source": ("incidents", lambda _: decision("a", source=""), 1),
    "unknown status": ("incidents", lambda _: decision("a", status="fine"), 2),
    "disputed decision": ("incidents", disputed_decision, 1),
    "deleted decision": ("incidents", deleted_decision, 1),
    "two values": ("incidents", two_values, 2),
    "too many pinned": ("incidents", too_many_pinned, 1),
    "mass archive": ("incidents", mass_archive, 1),
    "disputed and expired": ("evidence", disputed_and_expired, 2),
    "code gone": ("evidence", code_gone, 2),
    "code moved": ("evidence", code_moved, 2),
    "rule against a proposal": ("evidence", proposal_in_conflict, 2),
    "challenged rule": ("evidence", challenged_rule, 2),
    "challenged decision": ("incidents", challenged_decision, 2),
    "challenge": ("proposals", challenged_rule, 2),
    "proposal in conflict": ("proposals", proposal_in_conflict, 2),
    "proposal": ("proposals", lambda _: decision("a", status="proposed", owner="", source=""), 2),
    "disputed original": ("evidence", disputed_original, 2),
    "old": ("reviews", lambda _: write_note("lessons/a", created=day(-400)), 1),
    "undated": ("reviews", lambda _: write_note("lessons/a"), 1),
    "expired lesson": ("reviews", lambda _: write_note("lessons/a", expires=day(-1)), 1),
    "over the cap": ("reviews", lambda _: write_note("preferences/a", "word " * 2000), 1),
    "forgotten": ("forgotten", forgotten, 1),
}


@pytest.mark.parametrize(
    ("name", "choice"),
    [(name, choice) for name, (_, _, count) in ITEMS.items() for choice in range(count)],
)
def test_each_command_settles_its_item(memory, cli, name, choice):
    section, make, count = ITEMS[name]
    make(memory)
    offered = commands(cli, section)
    assert len(offered) == count
    paste(cli, offered[choice])
    assert commands(cli, section) == []
    if section == "proposals" or (section == "evidence" and choice == 0):
        assert memory.review() == []
    elif section == "evidence":
        assert not any(note.has_evidence for note in memory.review())


def test_keeping_a_note_mends_the_path_that_moved(memory, cli):
    code_moved(memory)
    paste(cli, commands(cli, "evidence")[0])
    note = memory.show("a")
    assert note.title == "Mind seats.py"
    assert note.body.strip() == "See `seats.py`, not old_usage.py or usage.py.bak."
    assert "has no `usage.py`" in cli("edit", "a", "--replace", "usage.py", "b", status=None).err


def test_a_proposal_in_conflict_comes_with_its_quotation(memory, cli):
    proposal_in_conflict(memory)
    assert len(commands(cli, "proposals")) == 2
    assert "<blockquote>Ann said: &quot;Retry it more often" in Path("../page.html").read_text()


def test_one_command_settles_all_the_conflicts_of_a_note(memory, cli):
    three_in_conflict(memory)
    paste(cli, commands(cli, "evidence")[0])
    assert memory.review() == []


def test_accepting_asks_for_the_keys_that_it_needs(memory, cli):
    decision("a", status="fine", owner="", source="")
    paste(cli, commands(cli, "incidents")[0])
    assert memory.incidents() == [] and memory.show("a").binding


def test_a_placeholder_is_never_stored(memory, cli):
    decision("a", owner="", source="")
    two_values(memory)
    for incident in memory.incidents():
        assert "placeholder" in cli(*shlex.split(incident.command)[1:], status=2).err
    assert len(memory.incidents()) == 3
    assert memory.fact_set("page", "wrapper", "<div>").note.value == "<div>"


def test_what_needs_an_editor_leads_to_its_file(memory, cli):
    decision("a", supersedes="b")
    decision("b", supersedes="a")
    write_note("lessons/torn", tags="[a")
    for section, file in (("incidents", "decisions/a.md"), ("unreadable", "lessons/torn.md")):
        assert file in paste(cli, commands(cli, section)[0], status=None).out
