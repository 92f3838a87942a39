"""The order and the wording of the rules in a briefing."""

from pathlib import Path

import pytest
from helpers import decision, write_note

TOPICS = "## Topics (`memory show ID` prints one)\n"


def imported(memory, text, name="CLAUDE.md"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    memory.import_notes(name)
    return memory.context().text


@pytest.mark.parametrize(
    ("original", "wording"),
    [
        ("## Oven care\n- Wipe it\n- Air it.\n- Shut it", "Oven care: Wipe it; Air it. Shut it"),
        ("## Ovens\nBefore baking:\n\n1. Heat\n2. Wait", "Ovens: Before baking: Heat; Wait"),
        ("## Ovens\n<!-- ask Bo\nfirst -->\nHeat them\nslowly.", "Ovens: Heat them slowly."),
        ("## Ovens\nKeep `<!-- hot -->` marks.", "Ovens: Keep `<!-- hot -->` marks."),
        ("## Never bake twice\n```\nbake --once\n```", "Never bake twice"),
        ("## Trays are washed daily\nBy whoever is last.", "Trays are washed daily"),
        ("## How trays are washed\nBy hand.", "How trays are washed: By hand."),
        ("Weigh the flour\nSift it too", "Weigh the flour; Sift it too"),
    ],
)
def test_a_rule_is_a_whole_statement(memory, original, wording):
    assert f"## Binding\n- {wording} (convention) [" in imported(memory, original)


@pytest.mark.parametrize(
    "text",
    [
        "Run this.\n```\nbake\n```",
        "Run this.\n\n    bake --now",
        "loaf | heat\n--- | ---\nrye | 230",
        "- Rye\n  - hot\n- Wheat",
        "There are three steps:",
        "Knead it well. " * 40,
    ],
)
def test_what_does_not_fit_a_line_is_a_pointer(memory, text):
    briefing = imported(memory, f"## Baking the daily bread\n{text}\n")
    assert (
        briefing == f"# Team memory\n\n{TOPICS}- Baking the daily bread [{memory.list()[0].id}]\n"
    )


def test_what_an_import_added_is_not_shown(memory):
    original = "---\ndescription: On ovens\nalwaysApply: true\n---\n# Baking\n- Heat first.\n"
    text = imported(memory, original, ".cursor/rules/bakings.mdc")
    assert "\n- Baking: Heat first. (convention) [" in text


def test_a_decision_on_a_topic_stays_binding(memory):
    decision("flour", "```\nrye\n```", title="Flour")
    assert "## Binding\n- Flour: see the note (decision; platform)" in memory.context().text


def test_decisions_come_first_and_scoped_rules_last(memory):
    for number in range(30):
        title = f"Shop {number} counts its own till"
        write_note(f"conventions/shop-{number}", title=title, applies_to=f"shops/{number}/**")
    write_note("conventions/all", title="Every loaf is weighed", applies_to="['**']")
    write_note("conventions/ovens", "```\nheat\n```", title="Ovens")
    decision("rye", title="We bake with rye", applies_to="ovens/**", created="2026-01-01")
    briefing = memory.context(budget=250)
    marks = ("with rye", "is weighed (convention) [", "own till", f"{TOPICS}- Ovens")
    assert sorted(marks, key=briefing.text.index) == list(marks)
    assert {omission.id[:16] for omission in briefing.omitted} == {"conventions/shop"}


def test_imported_sections_push_out_no_decision_and_stay_together(memory):
    for number in range(12):
        decision(f"van-{number}", title=f"Van {number} leaves at dawn", created="2026-01-01")
    budget = memory.context().tokens + 30
    for name in ("CLAUDE.md", "AGENTS.md"):
        sections = (f"## Part {n}\n{name} {n}.\n## Code {n}\n```\n{name}\n```\n" for n in range(5))
        imported(memory, "".join(sections), name)
    assert memory.context(budget=budget).text.count("leaves at dawn") == 12
    files = [note_id.split("/")[1] for note_id in memory.context().included if "part" in note_id]
    assert len(files) == 10 and files in (sorted(files), sorted(files, reverse=True))
