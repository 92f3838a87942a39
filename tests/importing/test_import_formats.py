"""What each format becomes."""

import os
from datetime import date
from pathlib import Path

import pytest
from helpers import TODAY, git
from originals import nygard, only, put, reasons, results, skill, snapshot

from memory import HalflifeError, Memory
from memory.harnesses.instruction_files import find_instruction_files
from memory.language.sections import split_rules

TOKEN = "ghp_" + "a1B2" * 9


def test_plain_markdown_keeps_its_text_and_starts_its_clock(memory):
    put("notes/git/undo.md", "---\ndate: 2020-01-05\n---\n# Undo a commit\n\nUse revert.\n")
    before = snapshot("notes")
    memory.import_notes("notes", tags=["old"])
    note = only(memory)
    assert (note.type, note.title, note.source) == ("lesson", "Undo a commit", "notes/git/undo.md")
    assert (note.created, str(note.reviewed), note.strength) == (date(2020, 1, 5), TODAY, 1)
    assert (note.body, note.owner, note.tags) == ("# Undo a commit\n\nUse revert.", None, ("old",))
    assert snapshot("notes") == before


@pytest.mark.parametrize(
    ("wording", "status"),
    [
        ("Accepted", "accepted"),
        ("**Approved**", "accepted"),
        ("Partly superseded", "accepted"),
        ("Pending", "proposed"),
        ("Rejected: too slow", "rejected"),
        ("Deprecated", "archived"),
        ("Proposed\n\nAccepted on 2019-04-01", "accepted"),
        ("~~Accepted~~ Withdrawn", "rejected"),
        ("Rejected\n\nAmended by 7", "rejected"),
        ("Not accepted", "proposed"),
    ],
)
def test_a_record_keeps_its_date_and_its_wording(memory, wording, status):
    nygard(3, "Use queues", wording)
    imported = memory.import_notes("doc/adr", owner="platform")
    note = memory.show("ADR-0003")
    assert (note.status, note.title, note.created) == (status, "Use queues", date(2019, 3, 3))
    assert wording in note.body
    assert [unmapped.field for unmapped in imported.unmapped] == (
        ["status"] if wording == "Not accepted" else []
    )


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("Superceded by [2. New](0002-new.md)", "Accepted", "superseded"),
        ("superseded by ADR-0002", "Accepted", "superseded"),
        ("Accepted, superseded by 2", "Accepted", "superseded"),
        ("Accepted", "Accepted\n\nSupercedes [1. Old](0001-old.md)", "superseded"),
        ("Accepted", "Proposed\n\nSupersedes ADR 1", "accepted"),
        ("Partly superseded by [2](0002-new.md)", "Accepted\n\nSupersedes ADR 1", "accepted"),
        ("Accepted", "Accepted\n\nPartly supersedes ADR 1", "accepted"),
    ],
)
def test_supersession(memory, old, new, status):
    nygard(1, "Old", old)
    nygard(2, "New", new)
    memory.import_notes("doc", owner="platform")
    note = memory.show("Old")
    assert note.status == status
    new_id = memory.show("New").id
    assert note.superseded_by == ((new_id,) if status == "superseded" else ())
    assert memory.lint() == []


def test_claims_that_cannot_stand_are_reported(memory):
    nygard(1, "One", "Superseded by ADR-2")
    nygard(2, "Two", "Superseded by ADR-1")
    nygard(3, "Three", "Superseded by ADR-9")
    put("doc/tip.md", "---\nsupersedes: '[[Three]]'\n---\nA tip.")
    imported = memory.import_notes("doc", owner="platform")
    assert [Path(unmapped.path).name[:4] for unmapped in imported.unmapped] == [
        "tip.",
        "0002",
        "0003",
    ]
    assert memory.lint() == []


def test_madr_in_both_versions(memory):
    outcome = "## Decision Outcome\n\nChosen option: it.\n"
    head = "---\nstatus: Agreed\ndate: 2024-02-03\ndecision-makers: [ops, data]\ninformed: all\n---"
    put("d/0001-four.md", f"{head}\n# Four\n\n{outcome}")
    bullets = "* Status: accepted\n* Deciders: web\n* Date: 2018-05-06"
    put("d/0002-two.md", f"# Two\n\n{bullets}\n\n{outcome}")
    imported = memory.import_notes("d")
    four, two = memory.show("Four"), memory.show("Two")
    assert (four.status, four.owner, four.created) == ("accepted", "ops, data", date(2024, 2, 3))
    assert (two.status, two.owner, two.created) == ("accepted", "web", date(2018, 5, 6))
    assert "- status: Agreed\n- informed: all" in four.body
    assert [(unmapped.path, unmapped.field) for unmapped in imported.unmapped] == [
        ("d/0001-four.md", "informed")
    ]


@pytest.mark.parametrize(
    "head",
    [
        "# X\n\n* Deciders: [ops](https://example.org/ops), [web](mailto:web@example.org)",
        "# X\n\n* Deciders: [ops, web] <!-- optional -->",
        "# X\n\n* Deciders:\n  * ops\n  * web\n* Story: none",
        "# X\n\n**Decision makers:**\n\n- ops\n- web\n\nA remark.",
        "# X\n\n## Deciders\n\n- [[ops]]\n- [[teams/frontend|web]]",
        "---\ndecision-makers: ['[[ops]]', web]\n---\n# X",
    ],
)
def test_deciders_are_names_and_not_links(memory, head):
    put("d/0001-x.md", f"{head}\n\n## Decision Outcome\n\nThis.\n")
    memory.import_notes("d")
    assert only(memory).owner == "ops, web"


def test_a_deprecated_record_needs_no_remark_when_imported_again(memory):
    nygard(1, "Old", "Deprecated")
    memory.import_notes("doc", owner="platform")
    assert [imported_note.reason for imported_note in memory.import_notes("doc").notes] == [None]


@pytest.mark.parametrize("given", [".", "api", "api/AGENTS.md"])
def test_a_rule_keeps_its_folder_when_the_store_is_in_another(given):
    git("init", "-q")
    put("api/AGENTS.md", "Version every endpoint.")
    with Memory.init("docs/memory") as memory:
        memory.import_notes(given)
        assert only(memory).applies_to == ("api/**",)


def test_a_missing_owner_is_asked_for_and_a_missing_status_binds_nobody(memory, cli):
    put("d/0001-x.md", "# X\n\n## Decision Outcome\n\nThis.\n")
    put("d/tip.md", "A tip.")
    assert "--owner" in cli("import", "d", status=1).err
    assert memory.list(all=True) == []
    assert "--status accepted" in cli("import", "d", "--owner", "ops").err
    assert memory.binding() == []
    cli("import", "d", "--status", "accepted")
    assert [(note.title, note.owner) for note in memory.binding()] == [("X", "ops")]


def test_a_vault_keeps_its_links_and_properties(memory):
    put("vault/.obsidian/app.json", "{}")
    put("vault/Templates/Daily.md", "{{date}}")
    put("vault/a/Plan.md", "The near plan. #work/q3")
    put("vault/b/Plan.md", "The far plan.")
    put("vault/Größe.md", "---\naliases: [Size]\n---\n## Part\nText.")
    links = "[[Plan]] [[b/Plan#Goal|far]] [[size]] [g](../Gr%C3%B6%C3%9Fe.md) `[[Plan]]`"
    put("vault/a/Hub.md", f"---\ntype: ['[[Size]]']\nrating: 7\nempty:\n---\n{links}")
    imported = memory.import_notes("vault")
    ids = {note.source: note.id for note in memory.list()}
    near, far, size = (ids[f"vault/{name}.md"] for name in ("a/Plan", "b/Plan", "Größe"))
    body = memory.show("Hub").body
    assert body.startswith(f"[[{near}|Plan]] [[{far}#Goal|far]] [[{size}|size]] [g](../größe-")
    assert body.endswith(
        f"`[[Plan]]`\n\nOriginal properties:\n- type: [[{size}|Size]]\n- rating: 7"
    )
    assert {neighbour.note.id for neighbour in memory.related("Hub", k=0)} == {near, far, size}
    assert (memory.show(near).tags, memory.show(size).title) == (("work/q3",), "Größe")
    assert [unmapped.field for unmapped in imported.unmapped] == ["type", "rating"]
    assert list(reasons(imported)) == ["vault/.obsidian", "vault/Templates/Daily.md"]
    assert memory.lint() == []


def test_links_reach_earlier_imports_and_the_repositorys_other_files(memory):
    put("docs/a.md", "# A")
    put("docs/map.png", b"\x89PNG")
    memory.import_notes("docs/a.md")
    put("docs/b.md", "# B\n[a](a.md#top) ![map](map.png) [web](https://example.org/a.md)")
    memory.import_notes("docs/b.md")
    name = Path(memory.show("A").path).name
    moved = f"[a]({name}#top) ![map](../../../docs/map.png) [web](https://example.org/a.md)"
    assert memory.show("B").body.endswith(moved)


def test_basic_memory(memory):
    put("bm/one.md", "---\ntitle: Cache\ntype: note\npermalink: infra/cache\n---\nOld.")
    text = "- [risk] Goes stale #ops (review)\n- [x] done #no\n- supersedes [[infra/cache]]"
    put("bm/two.md", f"---\ntitle: Cache two\ntags: a, b\ncreated: 2025-01-02\n---\n{text}")
    assert memory.import_notes("bm").unmapped == ()
    assert memory.show("Cache two").tags == ("a", "b", "ops")
    assert memory.show("Cache").status == "superseded"


def test_auto_memory_names_no_home_folder(memory):
    home = Path.home()
    project = "".join(character if character.isalnum() else "-" for character in str(home)) + "-app"
    folder = home / ".claude/projects" / project / "memory"
    put(folder / "MEMORY.md", "# Index\n- [Style](style.md) — how to answer\n")
    put(
        folder / "style.md",
        "---\nname: Short answers\ndescription: Be brief\ntype: user\n---\nYes.",
    )
    nested = "metadata:\n  type: feedback\n  modified: 2026-01-02T10:00:00Z\n  originSessionId: s1"
    put(
        folder / "db.md", f"---\nname: no-mocks\ndescription: Test on real SQL\n{nested}\n---\nWhy."
    )
    imported = memory.import_notes(folder)
    style, lesson = memory.show("Short answers"), memory.show("no-mocks")
    assert (style.type, "Be brief" in style.body) == ("preference", True)
    assert (lesson.title, lesson.created) == ("Test on real SQL", date(2026, 1, 2))
    assert lesson.source.endswith("/.claude/projects/*-app/memory/db.md")
    assert [skip.reason for skip in imported.skipped] == ["only an index of the other memories"]
    assert results(memory.import_notes(folder)) == ["unchanged"] * 2


RULES = """# CLAUDE.md
@AGENTS.md

## Tests
- Run them
  before a push.
  - All of them.

```sh
# not a heading
```
<!-- halflife:begin -->
## Memory
- Search first.
<!-- halflife:end -->
<!-- hidden -->
## Style
No tabs.
"""


def test_rules_have_their_line_numbers():
    assert split_rules(f"---\nglobs: a\n---\n{RULES}") == [
        (8, "Run them before a push.", "Tests"),
        (10, "All of them.", "Tests"),
        (21, "No tabs.", "Style"),
    ]


def test_instruction_files_make_a_note_a_section_with_their_globs(memory):
    files = {
        "CLAUDE.md": RULES,
        "AGENTS.md": "## Style\nNo tabs.\n",
        "api/GEMINI.md": "Version every route.",
        ".cursor/rules/web.mdc": "---\nglobs: *.{ts,tsx}, web/**\n---\nNaming\n\n- Be plain.\n",
        ".cursor/rules/all.mdc": "---\ndescription: Tone\nglobs: a\nalwaysApply: true\n---\nKind.",
        ".github/instructions/sql.instructions.md": "---\napplyTo: '**/*.sql'\n---\n# Joins\nName.",
    }
    for name, text in files.items():
        put(name, text)
    put("node_modules/x/AGENTS.md", "Not ours.")
    assert set(find_instruction_files(Path())) == set(map(Path, files))
    put("CLAUDE.local.md", "My own.")
    put(".github/ISSUE_TEMPLATE/bug.md", "Steps?")
    imported = memory.import_notes(".")
    assert {note.title: note.applies_to for note in memory.binding()} == {
        "Tests": (),
        "Style": (),
        "Version every route": ("api/**",),
        "web: Naming": ("*.{ts,tsx}", "web/**"),
        "Tone": (),
        "sql: Joins": ("**/*.sql",),
    }
    assert len(memory.list()) == 6
    assert memory.show("Tests").source == "CLAUDE.md#tests"
    assert "Search first" not in memory.show("Tests").body
    assert {"CLAUDE.local.md", "knowledge", "node_modules"} <= reasons(imported).keys()
    assert set(results(memory.import_notes("."))) == {"unchanged"}


def test_a_skill_is_copied_whole(memory):
    original = skill("s/release", "release")
    put("s/release/scripts/go.sh", "#!/bin/sh\n").chmod(0o755)
    put("s/release/notes.md", "# Not a note of its own")
    skill("s/Odd_One", "Odd One")
    put("s/bare/SKILL.md", "No description.")
    imported = memory.import_notes("s")
    assert [note.id for note in memory.list()] == ["skills/odd-one", "skills/release"]
    assert Path("knowledge/skills/release/SKILL.md").read_bytes() == original.read_bytes()
    assert os.access("knowledge/skills/release/scripts/go.sh", os.X_OK)
    assert memory.show("release").source == "s/release/SKILL.md"
    assert "description" in reasons(imported)["s/bare/SKILL.md"]
    assert memory.lint() == []


def test_no_file_is_silently_lost(memory, cli):
    bad = {
        "empty.md": ("\n", "empty"),
        "photo.jpg": (b"\xff\xd8", "not markdown"),
        "blob.md": (b"ab\x00" + b"c" * 300, "not text"),
        "huge.md": ("x " * 2**20, "1 MiB"),
        "yaml.md": ("---\ntitle: a\ntitle: b\n---\n", "line 3"),
        "key.md": (f"# Key\n{TOKEN}", "line 2 seems to hold a GitHub token"),
        "s/run.sh": (TOKEN, "part of a skill"),
    }
    for name, (text, _) in bad.items():
        put(f"in/{name}", text)
    skill("in/s", "s")
    for name in ("CON/x.md", "A.md", "a.md", "C# tips.md", "品牌.md", "n" * 200 + ".md"):
        put(f"in/{name}", f"About {name}".encode("utf-16"))
    Path("in/link.md").symlink_to(put("outside.md", "Private."))
    os.mkfifo("in/pipe.md")
    result = cli("import", "in", "--json")
    skipped = {skip["path"]: skip["reason"] for skip in result.json["skipped"]}
    assert all(why in skipped[f"in/{name}"] for name, (_, why) in bad.items())
    accounted = {note["origin"] for note in result.json["notes"]} | skipped.keys()
    assert accounted == {str(path) for path in Path("in").rglob("*") if not path.is_dir()}
    assert (len(memory.list()), memory.lint()) == (6, [])
    assert TOKEN not in result.out + cli("import", "in").out
    assert results(memory.import_notes("in/key.md", allow_secrets=True)) == ["created"]


def test_a_dry_run_says_the_same_and_writes_nothing(memory, cli):
    put("n/a.md", "---\nmood: calm\n---\nText.")
    planned = cli.json("import", "n", "--dry-run", "--type", "convention")
    assert memory.list() == []
    assert cli.json("import", "n", "--type", "convention") == planned | {"dry_run": False}
    assert only(memory).binding


@pytest.mark.parametrize(
    ("path", "options", "code"),
    [("gone", {}, "not_found"), ("", {}, "not_found"), ("knowledge", {}, "usage")]
    + [(".", options, "usage") for options in ({"type": "fact"}, {"status": "maybe"})],
)
def test_wrong_arguments(memory, path, options, code):
    with pytest.raises(HalflifeError) as raised:
        memory.import_notes(path, **options)
    assert raised.value.code == code


def test_text_between_two_rules_is_no_frontmatter():
    assert [rule.text for rule in split_rules("---\nNever force a push.\n\n---\n")] == [
        "Never force a push."
    ]


def test_a_numbered_record_needs_no_decision_heading(memory):
    put("x/0039-domains.md", "# 39. Domains\n\n## Status\n\nAccepted\n\n## Proposal\n\nOne.\n")
    put("x/2024-01-05-standup.md", "# Standup\n\n## Status\n\nAll well.\n")
    memory.import_notes("x", owner="ops")
    assert [note.type for note in memory.list()] == ["decision", "lesson"]


def test_file_names_in_any_form_give_one_title(memory):
    put("a/Cafe\u0301.md", "Text.")
    put("b/Caf\u00e9.md", "Text.")
    put("c/Web.MDC", "## Naming\nBe plain.")
    assert results(memory.import_notes(".")) == ["created", "unchanged", "created"]
    assert [note.title for note in memory.list()] == ["Web: Naming", "Caf\u00e9"]
