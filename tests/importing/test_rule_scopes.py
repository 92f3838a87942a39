"""A rule binds where and when its harness would load it."""

import pytest
from helpers import git
from originals import nygard, only, put, reasons, results

RULE = "# Care\n\n- Measure twice.\n"


def scopes(memory):
    return {note.title: note.applies_to for note in memory.binding()}


@pytest.mark.parametrize(
    ("name", "head", "globs"),
    [
        (".claude/rules/a.md", "paths: {app,web}/**, *.go # both", ("{app,web}/**", "*.go")),
        (".claude/rules/a.md", "paths:\n- {a,b}/**\n- !a/old/**", ("{a,b}/**", "!a/old/**")),
        (".claude/rules/a.md", "paths: {a,b}\nalwaysApply: true", ("{a,b}",)),
        (".claude/rules/a.md", "alwaysApply: false", ()),
        (".cursor/rules/a.mdc", "globs: [**/*.{c,h}, '[id]/*']", ("**/*.{c,h}", "[id]/*")),
        (".cursor/rules/a.mdc", 'globs: "*.c", "*.h"', ("*.c", "*.h")),
        (".cursor/rules/a.mdc", 'globs: [\n  "*.c",\n  "*.h"\n]', ("*.c", "*.h")),
        ("ui/.cursor/rules/a.mdc", "globs: !*.snap", ("ui/**", "!ui/**/*.snap")),
        ("guides/a.instructions.md", "applyTo: ['*.rb,*.erb']", ("*.rb", "*.erb")),
        (".windsurf/rules/a.md", "trigger: glob\nglobs: *.kt", ("*.kt",)),
        (".windsurf/rules/a.md", "trigger: always_on\nglobs: *.kt", ()),
        (".kiro/steering/a.md", "inclusion: fileMatch\nfileMatchPattern: 'db/**'", ("db/**",)),
        (".github/actions/AGENTS.md", "", (".github/actions/**",)),
        ("api/.claude/CLAUDE.md", "", ("api/**",)),
    ],
)
def test_scope(memory, name, head, globs):
    put(name, f"---\n{head}\n---\n{RULE}")
    assert memory.import_notes(".").binding == 1
    assert only(memory).applies_to == globs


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
def test_a_rule_on_request_binds_nobody(memory, name, head, standing):
    put(name, f"---\n{head}\n---\n{RULE}")
    imported = memory.import_notes()
    assert (only(memory).type, only(memory).status, imported.binding) == (*standing, 0)
    assert any("on request" in unmapped.reason for unmapped in imported.unmapped)


@pytest.mark.parametrize("together", [True, False])
def test_the_same_words_in_another_mode_are_another_note(memory, together):
    manual = put(".cursor/rules/a/care.mdc", f"---\nalwaysApply: false\n---\n{RULE}")
    put(".cursor/rules/b/care.mdc", f"---\nalwaysApply: true\n---\n{RULE}")
    if not together:
        memory.import_notes(manual)
    memory.import_notes(".cursor/rules/b" if not together else ".cursor")
    assert [note.status for note in memory.list(all=True)] == ["proposed", "active"]


def test_comments_stay_out_except_in_code(memory):
    code = "```html\n<!-- shown -->\n```"
    put("AGENTS.md", f"# Care\n<!-- for\nus -->\n\n- Measure.\n\n<!-- a --> <!-- b -->\n\n{code}\n")
    memory.import_notes("AGENTS.md")
    assert only(memory).body == f"- Measure.\n\n{code}"


def test_included_files_are_followed_or_named(memory):
    git("init", "-q")
    put(".gitignore", "mine.md\n")
    named = "@gone.md @../mine.md @data.json @../../far.md"
    put("api/CLAUDE.md", f"# Top\nAsk @ann, see @../docs/1.md. Not `@../docs/no.md`. {named}")
    for number in range(1, 6):
        put(f"docs/{number}.md", f"# Level {number}\nRule.\n\n@{number + 1}.md\n@1.md\n")
    for name in ("docs/no.md", "mine.md", "api/data.json"):
        put(name, "Text.")
    nygard(1, "Queues", "Rejected")
    put("GEMINI.md", "@doc/adr/0001-queues.md\n@docs/4.md")
    skipped = reasons(memory.import_notes("api/CLAUDE.md"))
    titles = ["Top", "Level 1", "Level 2", "Level 3", "Level 4"]
    assert scopes(memory) == dict.fromkeys(titles, ("api/**",))
    expected = {"api/gone.md": "no such", "mine.md": "ignores", "api/data.json": "not markdown"}
    expected |= {"docs/5.md": "more than 4"}
    assert all(words in skipped.pop(name) for name, words in expected.items())
    assert ["outside" in reason for reason in skipped.values()] == [True]

    memory.import_notes("GEMINI.md", owner="ops")
    assert memory.show("Queues").status == "rejected"
    assert set(results(memory.import_notes("api/CLAUDE.md"))) == {"unchanged"}
    assert scopes(memory)["Level 4"] == ()
    assert results(memory.import_notes("docs")) == ["created"]


def test_a_long_description_is_only_a_warning(memory, cli):
    put("s/saw/SKILL.md", f"---\nname: saw\ndescription: {'Cuts wood. ' * 100}\n---\nCut.")
    assert "1,099 characters" in cli("import", "s").err
    assert only(memory).id == "skills/saw"
