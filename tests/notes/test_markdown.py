"""Links and titles are where a reader of the rendered note sees them."""

import pytest
from helpers import write_note
from hypothesis import given
from hypothesis import strategies as st

from memory.language.sections import split_rules, split_sections
from memory.notes import markdown


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("- one\n    - two\n        - see [it](other.md)", 3),
        ("1. one\n\n    More, in [[other.md]].", 3),
        ('Intro\nand [it](other.md "A title")', 2),
        ("See [it][ref].\n\n[ref]: other.md#part", 1),
        ("See [ref].\n\n[ref]:\n  <other.md>", 1),
        ("`code\nspan` then\n[it](other.md)", 3),
        ("> quoted [it](other.md)", 1),
        ("| a | b |\n|---|---|\n| [[other.md|it]] | x |", 3),
        ("<details>\n[it](other.md)\n</details>", 2),
    ],
)
def test_a_link_is_found_with_its_line(text, line):
    assert markdown.links(text) == (("other.md", line),)


@pytest.mark.parametrize("address", ["my note.md", "<my note.md>", "my%20note.md"])
def test_a_file_name_may_hold_a_space(address):
    assert markdown.links(f"[it]({address})") == (("my note.md", 1),)


@pytest.mark.parametrize(
    "text",
    [
        "> ```\n> [[ -f x ]] && cat [[gone]] [a](gone.md)\n> ```",
        "> Run:\n>\n>     cat [[gone]]",
        "- item\n\n  ```\n  [[gone]]\n  ```",
        "Text\n\n    [[gone]]",
        "``a ` [[gone]]``",
        "<!-- [[gone]] -->",
        "Text <!-- [a](gone.md) -->",
        "[site](https://example.org/page.md) and [[1]](https://example.org)",
        "![[picture.png]]",
    ],
)
def test_what_only_looks_like_a_link_is_none(text):
    assert markdown.links(text) == ()


def test_lint_and_related_see_the_same_links(memory):
    write_note("lessons/other", "Text")
    write_note("lessons/one", "- a\n    - [b][c]\n\n> ```\n> [[gone]]\n> ```\n\n[c]: other.md")
    assert memory.lint() == []
    assert [found.note.id for found in memory.related("one", k=0)] == ["lessons/other"]


@pytest.mark.parametrize(
    ("body", "title"),
    [
        ("<!--\n# Template\n-->\n# The title\nText", "The title"),
        ("```sh\n# a comment\n```\nThe title\n===", "The title"),
        ("<!--\n# Template\n-->\nText", "by-hand"),
        ("Some text\n---\nMore", "by-hand"),
        ("## C# tips ##", "C# tips"),
    ],
)
def test_the_title_is_the_first_heading_that_shows(memory, body, title):
    write_note("lessons/by-hand", body)
    assert memory.show("by-hand").title == title


@pytest.mark.parametrize("first", ["# Be brief", "## be BRIEF ##", "Be brief", "Be brief\n====="])
def test_a_body_that_repeats_the_title_says_it_once(memory, first):
    write_note("preferences/brief", f"{first}\n\nOne page at most.", title="Be brief")
    write_note("lessons/brief", f"{first}\n\nOne page at most.", title="Be brief")
    assert "- Be brief: One page at most.\n" in memory.context().text
    skill = memory.skill_promote("lessons/brief", "brief", "writing a report")
    assert skill.body.strip() == "# Be brief\n\nOne page at most."


def test_rules_count_however_they_are_indented_or_wrapped():
    text = "<rules>\n# Style\n    Use tabs.\n\n• No globals\n• No goto\n\n- @platform\n\n@AGENTS.md"
    rules = [rule.text for rule in split_rules(text) if rule.heading == "Style"]
    assert rules == ["Use tabs.", "No globals", "No goto", "@platform"]


MARKS = ["\n", "\n", " ", "    ", "\t", "\r", "> ", "- ", "1. ", "# ", "===", "---", "```", "`"]
MARKS += ["<!--", "-->", "[", "]", "[[", "]]", "(", ")", ":", "!", "|", "\\", "a", "a.md"]


@given(st.lists(st.sampled_from(MARKS)).map("".join))
def test_any_text_can_be_read(text):
    lines = range(1, text.count("\n") + 2)
    assert all(link.line in lines for link in markdown.links(text))
    assert all(section.text in text for section in split_sections(text))
    assert all(rule.line in lines for rule in split_rules(text))
    assert (markdown.first_heading(text) or "") in text
