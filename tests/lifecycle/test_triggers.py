"""Triggers given to `add` and `edit`."""

import pytest
from helpers import write_note
from payloads import before, context


def test_added_triggers_are_stored_whole_and_fire(cli, memory):
    cli(
        *("add", "lesson", "Warm the kiln first", "--on-command", "kiln fire"),
        *("--on-command", "kiln glaze", "--on-path", "pots/*.{c,h}", "--on-error", "cold: 3, 4"),
    )
    assert memory.show("Warm the kiln first").triggers == {
        "commands": ("kiln fire", "kiln glaze"),
        "paths": ("pots/*.{c,h}",),
        "errors": ("cold: 3, 4",),
    }
    assert "Warm the kiln first" in context(memory.hook(before("Bash", "kiln fire --now")))
    plain = memory.add("lesson", "Sweep the yard").note
    assert "triggers" not in (memory.root / plain.path).read_text()


def test_an_edit_adds_to_the_triggers_unless_it_unsets_them(cli, memory):
    write_note("lessons/kiln", triggers="{when: pots crack, command: fire}")
    edited = memory.edit("kiln", on_command=["glaze", "fire"], on_error="too cold, stopping")
    assert edited.triggers == {
        "when": ("pots crack",),
        "commands": ("fire", "glaze"),
        "errors": ("too cold, stopping",),
    }
    assert memory.edit("kiln", on_command="fire").history == edited.history
    assert memory.edit("kiln", owner="potters").triggers == edited.triggers
    cli("edit", "kiln", "--unset", "triggers", "--on-path", "kiln.py")
    assert memory.show("kiln").triggers == {"paths": ("kiln.py",)}
    assert memory.edit("kiln", unset=["triggers"]).triggers == {}


def test_an_edit_does_not_write_over_triggers_that_it_cannot_read(cli, memory):
    file = write_note("lessons/kiln", triggers="{comands: fire}")
    assert "Mend that first" in cli("edit", "kiln", "--on-path", "kiln.py", status=1).err
    assert "comands: fire" in file.read_text()
    assert memory.edit("kiln", on_path="a.py", unset=["triggers"]).triggers == {"paths": ("a.py",)}


@pytest.mark.parametrize("option", ["--on-command", "--on-path", "--on-error"])
def test_a_blank_trigger_or_a_credential_writes_nothing(cli, memory, option):
    file = write_note("lessons/kiln", "Warm it.")
    for command in (("add", "lesson", "Sweep the yard"), ("edit", "kiln")):
        assert "blank" in cli(*command, option, "fire", option, " ", status=2).err
        secret = """login "kiln" password='h4rdclay99'"""
        assert "nothing was written" in cli(*command, option, secret, status=1).err
    assert len(memory.list()) == 1 and file.read_text() == "Warm it.\n"
    cli("edit", "kiln", option, secret, "--allow-secrets")


def test_a_duplicate_warns_of_the_triggers_that_it_did_not_store(cli, memory):
    add = ("add", "lesson", "Warm the kiln", "--on-command", "fire")
    cli(*add, "--on-path", "kiln.py")
    assert cli(*add).err == ""
    assert "keeps its own triggers" in cli(*add, "--on-error", "cold").err
    assert "errors" not in memory.show("Warm the kiln").triggers
