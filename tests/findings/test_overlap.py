import shlex
from pathlib import Path

import pytest
from helpers import day, git, write_note

from memory import Memory
from memory.findings.wording import differences

RULE = "Never commit generated files to the repository."
OTHERS = [
    "Keep every function under 50 lines.",
    "Store all timestamps in UTC.",
    "Run the tests before every commit.",
    "Write commit messages in the imperative mood.",
    "Use pnpm to install packages.",
]


def write(path, *lines, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("\n".join(lines) + "\n", **options)


def places(group):
    return [f"{member.path}:{member.line}" for member in group.members]


def test_three_wordings_of_one_rule_are_one_group(cli, memory):
    note = write_note("conventions/width", title="Keep lines to at most 100 characters")
    write("CLAUDE.md", "# Style", "", f"- {OTHERS[0]}", "- Maximum line length is 100 characters.")
    write("AGENTS.md", f"{OTHERS[1]}", "Lines must not exceed", "120 characters. " + OTHERS[2])
    before = {path: path.read_bytes() for path in (note, Path("CLAUDE.md"), Path("AGENTS.md"))}
    [group] = cli.json("overlap", status=3)["groups"]
    assert [
        (member["path"], member["line"], member["text"], member["action"])
        for member in group["members"]
    ] == [
        ("knowledge/conventions/width.md", 2, "Keep lines to at most 100 characters", "keep"),
        ("AGENTS.md", 2, "Lines must not exceed 120 characters.", "edit"),
        ("CLAUDE.md", 4, "Maximum line length is 100 characters.", "edit"),
    ]
    assert group["differences"] == ["number"]
    assert "AGENTS.md:2  Lines must not exceed «120» characters." in cli("overlap", status=3).out
    assert before == {path: path.read_bytes() for path in before}


def test_an_abbreviation_is_the_words_it_stands_for(memory):
    write_note("conventions/size", title="Keep pull requests under 400 lines")
    write("CLAUDE.md", "- Pull requests should be no larger than 400 lines.")
    write("AGENTS.md", "- Limit each PR to 500 changed lines.")
    assert [(len(group.members), group.differences) for group in memory.overlap()] == [
        (3, ("number",))
    ]


def test_columns_and_characters_are_one_unit(memory):
    write_note("conventions/width", title="Maximum line length is 100 characters")
    write("CLAUDE.md", "- Keep lines under 100 columns.")
    write("AGENTS.md", "- Lines must not exceed 120 chars.")
    assert [len(group.members) for group in memory.overlap()] == [3]


def test_different_rules_raise_no_alarm(cli, memory):
    assert cli("overlap").out == "No rule is stated twice.\n"
    for number, rule in enumerate(OTHERS):
        write_note(f"conventions/{number}", f"{rule}\n\nSee the wiki for more details.", title=rule)
    table = ["", "| Command name | What it does | Usual folder |", "|---|---|---|"]
    write("CLAUDE.md", "- Keep lines under 100 characters.", "- Run the linter in CI.", *table)
    write("AGENTS.md", "- Store uploads in S3.", "- See the wiki for more details.", *table)
    assert cli.json("overlap") == {"groups": []}


def test_merging_two_duplicates_keeps_one_and_the_other_can_be_restored(cli, memory):
    old = "Retry failed HTTP requests at most 3 times"
    write_note("conventions/old", "Servers need time to recover.", title=old, created=day(-9))
    write_note("conventions/new", title="Retry a failed HTTP request up to 5 times", created=day(0))
    [group] = memory.overlap()
    assert group.command == "memory edit conventions/new --supersedes conventions/old"
    cli(*shlex.split(group.command)[1:])
    assert [note.id for note in memory.list()] == ["conventions/new"] and not memory.overlap()
    cli("restore", "conventions/old", "--as-new")
    assert (old, "Servers need time to recover.") in [
        (note.title, note.body) for note in memory.list()
    ]


def test_a_decision_is_kept_before_a_newer_note(memory):
    keys = {"status": "accepted", "owner": "ops", "source": "chat", "created": day(-90)}
    write_note("decisions/a", title=RULE, **keys)
    write_note("lessons/b", title=RULE, created=day(0))
    write_note("lessons/c", title=RULE, status="archived")
    assert [group.command for group in memory.overlap()] == [
        "memory edit decisions/a --supersedes lessons/b"
    ]


@pytest.mark.parametrize(
    ("body", "keys"),
    [(f"- {RULE}\n- {OTHERS[0]}", {}), (RULE, {"applies_to": "web/**"})],
    ids=["another rule", "other paths"],
)
def test_no_command_would_lose_a_rule(memory, body, keys):
    write_note("conventions/a", title=RULE, applies_to="api/**", created=day(0))
    write_note("conventions/b", body, title="Housekeeping", **(keys or {"applies_to": "api/**"}))
    [group] = memory.overlap()
    assert (group.command, group.members[1].action) == (None, "edit")


def test_two_notes_that_are_alike_throughout_are_one_finding(memory):
    for name in "ab":
        write_note(f"conventions/{name}", f"{OTHERS[0]} {OTHERS[1]}", title=RULE)
    assert len(memory.overlap()) == 1


def test_long_lessons_are_compared_as_wholes(memory):
    steps = "Stop the workers.\n\nEmpty the queue:\n\n```\nq purge\n```\n\nStart them again."
    write_note("lessons/a", steps, title="Clear a stuck job queue")
    write_note(
        "lessons/b", steps.replace("Empty", "Drain"), title="Clearing a job queue that is stuck"
    )
    other = "Open the printer's panel.\n\nPull the paper out.\n\nClose it and press Resume."
    write_note("lessons/c", other, title="Clear a stuck job queue")
    assert [[member.id for member in group.members] for group in memory.overlap()] == [
        ["lessons/a", "lessons/b"]
    ]


def test_a_long_lesson_is_not_retired_for_its_title_alone(memory):
    write_note("conventions/a", title=RULE)
    write_note("lessons/b", "Find them:\n\n```\ngit ls-files dist\n```", title=RULE)
    assert [group.command for group in memory.overlap()] == [None]


def test_every_harness_s_files_are_read_from_a_store_below_them(tmp_path):
    git("init", "-q")
    files = [".cursor/rules/a.mdc", ".cursorrules", ".github/copilot-instructions.md"]
    files += [".github/instructions/a.instructions.md", "GEMINI.md", "web/AGENTS.md"]
    for file in [*files, "README.md", "node_modules/a/AGENTS.md"]:
        write(file, f"- {RULE}", encoding="utf-16", newline="\r\n")
    Path("CLAUDE.md").symlink_to("GEMINI.md")
    with Memory.init("store") as memory:
        [group] = memory.overlap()
    assert places(group) == [f"../{file}:1" for file in files]


def test_named_folders_are_compared_and_the_rule_can_move_into_the_store(cli, memory):
    rule = "Don't run `rm -rf $HOME` in scripts."
    write("CLAUDE.md", rule)
    write("handbook/a/style.md", "# Style", "", rule, "", "## Context", "", rule)
    [group] = memory.overlap("handbook", "CLAUDE.md", "knowledge")
    assert places(group) == ["CLAUDE.md:1", "handbook/a/style.md:3"]
    cli(*shlex.split(group.command)[1:])
    assert [note.title for note in memory.list()] == [rule]
    assert "no file or folder" in cli("overlap", "nowhere", status=1).err


@pytest.mark.parametrize(
    "text",
    [
        f"<!-- halflife:begin -->\n{RULE}\n<!-- halflife:end -->",
        f"```\n{RULE}\n```",
        f"---\ndescription: |\n  {RULE}\n---",
        f"---\ndescription: |\n\n  {RULE}\n\n...",
        f"- {RULE} <!-- halflife:distinct -->",
    ],
)
def test_managed_quoted_and_excused_text_is_no_overlap(memory, text):
    write_note("conventions/a", title=RULE)
    write_note("conventions/b", "<!-- halflife:distinct -->", title=RULE)
    write("CLAUDE.md", text)
    assert memory.overlap() == []


def test_a_great_many_versions_are_one_group_and_a_short_answer(cli, memory):
    write("CLAUDE.md", *(f"- Wait {number} seconds between retries." for number in range(2000)))
    write("AGENTS.md", "Wait five seconds between retries.")
    assert [len(group.members) for group in memory.overlap()] == [2001]
    assert len(cli("overlap", status=3).out.splitlines()) < 20


@pytest.mark.parametrize(
    ("texts", "marked"),
    [
        (["Retry 3 times", "Retry three times"], [[], []]),
        (["At most 1,000 rows in 30s", "At most 1000 rows in 60s"], [["30"], ["60"]]),
        (["Install with npm", "Install with pnpm"], [["npm"], ["pnpm"]]),
        (["Jobs run on Redis", "We keep our jobs in PostgreSQL"], [["Redis"], ["PostgreSQL"]]),
        (["Squash merges", "Don't squash merges"], [[], ["Don't"]]),
        (["Use tabs, not spaces", "Do not use tabs, use spaces"], [["not"], ["not"]]),
        (["Never log tokens", "Do not write tokens to a log"], [[], []]),
        (["行宽最多100个字符", "行宽最多120个字符"], [["100"], ["120"]]),
    ],
)
def test_what_is_marked(texts, marked):
    found = zip(texts, differences(texts), strict=True)
    assert [[text[mark.start : mark.end] for mark in marks] for text, marks in found] == marked
