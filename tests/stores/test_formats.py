"""What rule files, skills and plain pages become."""

import subprocess
import sys
from datetime import date

import pytest

from memory.originals.draft import Options, SkipFile, why_not_read
from memory.originals.reading import read

RULE = "# Care\n\n- Measure twice.\n"


def only(name, text, **options):
    (draft,) = read(name, text.encode(), Options(**options))
    return draft


@pytest.mark.parametrize(
    ("name", "head", "globs"),
    [
        (".claude/rules/a.md", "paths: {app,web}/**, *.go # both", ("{app,web}/**", "*.go")),
        (".claude/rules/a.md", "paths:\n- {a,b}/**\n- !a/old/**", ("{a,b}/**", "!a/old/**")),
        (".claude/rules/a.md", "paths: {a,b}\nalwaysApply: true", ("{a,b}",)),
        (".claude/rules/a.md", "alwaysApply: false", None),
        (".cursor/rules/a.mdc", "globs: [**/*.{c,h}, '[id]/*']", ("**/*.{c,h}", "[id]/*")),
        (".cursor/rules/a.mdc", 'globs: "*.c", "*.h"', ("*.c", "*.h")),
        (".cursor/rules/a.mdc", 'globs: [\n  "*.c",\n  "*.h"\n]', ("*.c", "*.h")),
        (".cursor/rules/a.mdc", "globs: a\nalwaysApply: true", None),
        ("ui/.cursor/rules/a.mdc", "globs: !*.snap", ("ui/**", "!ui/**/*.snap")),
        ("guides/a.instructions.md", "applyTo: ['*.rb,*.erb']", ("*.rb", "*.erb")),
        (".windsurf/rules/a.md", "trigger: glob\nglobs: *.kt", ("*.kt",)),
        (".windsurf/rules/a.md", "trigger: always_on\nglobs: *.kt", None),
        (".kiro/steering/a.md", "inclusion: fileMatch\nfileMatchPattern: 'db/**'", ("db/**",)),
        (".github/actions/AGENTS.md", "", (".github/actions/**",)),
        ("api/.claude/CLAUDE.md", "", ("api/**",)),
    ],
)
def test_a_rule_keeps_its_scope(name, head, globs):
    draft = only(name, f"---\n{head}\n---\n{RULE}")
    keys = [draft.fields.get(key) for key in ("type", "status", "applies_to")]
    assert (keys, draft.line) == (["convention", "active", globs], 6 + head.count("\n"))


def test_a_folder_from_elsewhere_limits_no_rule_to_its_own_name():
    assert "applies_to" not in only("shop/AGENTS.md", RULE, outside="/src").fields
    draft = only("rules/a.md", f"---\npaths: *.go\n---\n{RULE}", outside="/src/shop/.claude")
    assert (draft.fields["type"], draft.fields["applies_to"]) == ("convention", ("*.go",))


@pytest.mark.parametrize(
    ("name", "head", "standing"),
    [
        (".cursor/rules/a.mdc", "globs:\nalwaysApply: false", ("convention", "proposed")),
        (".cursor/rules/a.mdc", "description: For sawing\nglobs: []", ("lesson", "active")),
        (".github/instructions/a.instructions.md", "", ("convention", "proposed")),
        (".windsurf/rules/a.md", "trigger: manual\nglobs: *.kt", ("convention", "proposed")),
        (".kiro/steering/a.md", "inclusion: auto\ndescription: Saws", ("lesson", "active")),
    ],
)
def test_a_rule_on_request_binds_nobody(name, head, standing):
    draft = only(name, f"---\n{head}\n---\n{RULE}", status="accepted")
    assert (draft.fields["type"], draft.fields["status"]) == standing
    assert any("on request" in reason for reason in draft.unmapped.values())


def test_each_section_is_a_note_at_its_own_line():
    text = (
        "# CLAUDE.md\n@AGENTS.md\n\n## Tests\n- Run them. <!-- all -->\n"
        "<!-- halflife:begin -->\n## Memory\n- Search first.\n<!-- halflife:end -->\n"
        "## Old\n<!--\n```\nx\n```\n-->\n## Tests\n\n```sh\n# make\n```\n"
    )
    drafts = read("CLAUDE.md", text.replace("\n", "\r\n").encode("utf-16"), Options())
    assert [(draft.names, draft.line, draft.body) for draft in drafts] == [
        (("CLAUDE.md#tests",), 5, "- Run them. <!-- all -->"),
        (("CLAUDE.md#tests-2",), 18, "```sh\n# make\n```"),
    ]


@pytest.mark.parametrize(
    ("name", "text", "title"),
    [
        ("api/GEMINI.md", "Version every route.", "Version every route"),
        (".cursor/rules/web.mdc", "Naming\n\n- Be plain.\n", "web: Naming"),
        (".cursor/rules/all.mdc", "---\ndescription: Tone\n---\nKind.", "Tone"),
        (".github/instructions/sql.instructions.md", "# Joins\nName.", "sql: Joins"),
        ("c/Web.MDC", "## Naming\nBe plain.", "Web: Naming"),
        ("a/Cafe\u0301.md", "Text.\n\n# Part", "Caf\u00e9"),
        ("n/day.md", "> Moved here.\n\n![x](x.svg)\n\n# Firing day\n\nHot.", "Firing day"),
        ("n/day.md", "Kiln: a diary\n===\n\nHot.", "Kiln: a diary"),
    ],
)
def test_titles(name, text, title):
    assert only(name, text).fields["title"] == title


@pytest.mark.parametrize(
    ("name", "text", "note_id"),
    [
        ("AGENTS.md", "# Rules\n\n## Commits\n\nRun.", "conventions/agents/commits-6b0b"),
        (
            "decisions/CON/Größe.md",
            "---\ntype: decision\n---\nText.",
            "decisions/con-notes/größe-e87f",
        ),
    ],
)
def test_ids_are_those_that_stores_hold(name, text, note_id):
    assert only(name, text).id == note_id


@pytest.mark.parametrize(
    "head",
    [
        "---\ntitle: Dry\ndate: 2021-06-07\ntags: clay\n---",
        '+++\ntitle = "Dry"\ndate = 2021-06-07\ntags = ["clay"]\n+++',
    ],
)
def test_plain_markdown_keeps_its_text(head):
    draft = only("n/a.md", f"{head}\nOr it [bursts](b.md).", tags=("old",), status="proposed")
    keys = {"title": "Dry", "created": date(2021, 6, 7), "tags": ("clay", "old")}
    assert draft.fields == {"type": "lesson", "status": "active"} | keys
    assert (draft.body, draft.line) == ("Or it [bursts](b.md).", 6)


@pytest.mark.parametrize(
    ("name", "text", "standing", "is_reported"),
    [
        ("n/a.md", "---\nstatus: draft\n---\nText.", ("lesson", "active"), True),
        ("n/a.md", "---\nstatus: obsolete\n---\nText.", ("lesson", "archived"), False),
        ("n/a.md", "# Glaze\n\nStatus: rejected", ("lesson", "active"), True),
        ("conventions/a.md", "Text.", ("convention", "active"), False),
        ("conventions/a.md", "---\nstatus: dead\n---\nText.", ("convention", "proposed"), True),
        ("conventions/README.md", "Text.", ("lesson", "active"), False),
    ],
)
def test_the_standing_of_a_plain_page(name, text, standing, is_reported):
    draft = only(name, text)
    assert (draft.fields["type"], draft.fields["status"]) == standing
    assert ("status" in draft.unmapped) is is_reported


def test_obsidian_and_basic_memory():
    page = only(
        "v/Hub.md", "---\ntype: ['[[S]]']\nrating: 7\nno:\n---\n#a/b `#c` #12", in_vault=True
    )
    assert (page.fields["tags"], list(page.unmapped)) == (("a/b",), ["type", "rating"])
    assert page.properties == "Original properties:\n- type: [[S]]\n- rating: 7"
    text = "- [risk] Goes stale #ops (review)\n- [x] done #no\n- supersedes [[infra/cache]]"
    head = "type: note\npermalink: infra/two\ntags: a, b\nsupersedes: one.md"
    fields = only("bm/two.md", f"---\n{head}\n---\n{text}").fields
    assert (fields["tags"], fields["aliases"]) == (("a", "b", "ops"), ("infra/two",))
    assert fields["supersedes"] == ("bm/one.md", "[[infra/cache]]")
    assert only("n/2023-08-09.md", "Hot.").fields["created"] == date(2023, 8, 9)


def test_auto_memory():
    style = only("m/a.md", "---\nname: Short answers\ndescription: Be brief\ntype: user\n---\nYes.")
    assert (style.fields["type"], style.fields["title"]) == ("preference", "Short answers")
    assert "Be brief" in style.properties
    nested = "metadata:\n  type: feedback\n  modified: 2026-01-02T10:00:00Z"
    fields = only(
        "m/b.md", f"---\nname: no-mocks\ndescription: Real SQL\n{nested}\n---\nWhy."
    ).fields
    assert (fields["title"], fields["created"]) == ("Real SQL", date(2026, 1, 2))
    assert only("m/MEMORY.md", "## Builds\n- Use make.").id.startswith("lessons/m/memory/builds-")


def test_a_skill():
    draft = only(
        "s/x/SKILL.md", f"---\nname: Odd One\ndescription: {'Cuts wood. ' * 100}\n---\nCut."
    )
    assert (draft.id, draft.body, draft.line) == ("skills/odd-one", "Cut.", 5)
    assert draft.fields == {"type": "skill", "title": "odd-one", "status": "active"}
    assert (len(draft.description), list(draft.unmapped)) == (1099, ["name", "description"])


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("empty.md", b"\n", "empty"),
        ("photo.jpg", b"\xff\xd8", "not markdown"),
        ("blob.md", b"ab\x00" + b"c" * 300, "not text"),
        ("huge.md", b"x " * 2**20, "1 MiB"),
        ("yaml.md", b"---\ntitle: a\ntitle: b\n---\n", "line 3"),
        ("toml.md", b"+++\ntitle = \n+++\nText.", "TOML"),
        ("a.mdc", b"---\nglobs:\n- *.c\ntitle: a\ntitle: b\n---\nText.", "line 5"),
        ("CLAUDE.md", b"@AGENTS.md\n", "no rules"),
        ("s/SKILL.md", b"No description.", "description"),
        ("MEMORY.md", b"# Index\n- [Style](style.md): how to answer\n", "index"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_file_that_makes_no_note_says_why(name, data, reason):
    with pytest.raises(SkipFile, match=reason):
        read(name, data, Options())


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        *((path, None) for path in ("a/b.md", ".cursorrules", "a.mdc", ".claude/memory/a.md")),
        *((path, None) for path in ("0007-use-a-template-engine.md", "Templates/Daily.md")),
        ("a.png", "not markdown"),
        (".draft.md", "hidden"),
        (".github/ISSUE_TEMPLATE/bug.md", "hidden"),
        ("adr/0000-template.md", "template"),
        ("CLAUDE.local.md", "own"),
    ],
)
def test_what_a_name_alone_tells(path, reason):
    assert reason in why_not_read(path) if reason else why_not_read(path) is None


def test_a_vaults_templates_are_known_by_their_folder():
    assert "template" in why_not_read("Templates/Daily.md", in_vault=True)


def test_judging_names_needs_no_parser():
    code = "import sys, memory.originals.draft; print({'yaml', 'markdown_it'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
