import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import CHINESE, ENGLISH

from memory.language.chunks import CHUNK_TOKENS, split
from memory.tokens import estimate_tokens

LONG = " ".join([ENGLISH] * 3)


def texts(text):
    return [(headings, text[start:end]) for start, end, headings in split(text)]


def test_chunks_follow_headings_and_know_those_above_them():
    text = f"# Ops\n\n## Disks\n{LONG}\n\n### Alerts\n{LONG}\n## Network\n{LONG}"
    assert texts(text) == [
        ((), f"# Ops\n\n## Disks\n{LONG}"),
        (("Ops", "Disks"), f"### Alerts\n{LONG}"),
        (("Ops",), f"## Network\n{LONG}"),
    ]


def test_short_sections_share_a_chunk():
    text = "## Status\nAccepted\n\n## Decision\nUse one queue."
    assert texts(text) == [((), text)]


def test_a_comment_in_fenced_code_is_no_heading():
    text = f"## Run\n{LONG}\n\n```sh\n# not a heading\n\nls\n```\n\n{LONG}\n\n{LONG}"
    assert {headings for headings, _ in texts(text)} == {(), ("Run",)}


@pytest.mark.parametrize("mark", "=-")
def test_an_underlined_heading_counts(mark):
    text = f"Disks\n{mark * 5}\n\n{LONG}\n\n{LONG}\n\n{LONG}"
    assert {headings for headings, _ in texts(text)} == {(), ("Disks",)}


@pytest.mark.parametrize("divider", ["- ", "---", "-" * 60, "=" * 60])
def test_the_line_above_a_divider_is_no_heading(divider):
    text = f"## Run\n{LONG}\n\nThen the log says:\n{divider}\n{LONG}\n\n{LONG}\n\n{LONG}"
    assert {headings for headings, _ in texts(text)} == {(), ("Run",)}


def test_an_edit_leaves_the_other_sections_chunks_as_they_were():
    rest = f"## Two\n{LONG}\n\n## Three\n{LONG}"
    assert texts(f"## One\n{LONG}\n\n{rest}")[1:] == texts(f"## One\nNew.\n{LONG}\n\n{rest}")[1:]


@pytest.mark.parametrize("unit", [ENGLISH + " ", CHINESE, "x", "word ", "- item\n", "# h\n"])
def test_no_chunk_outgrows_the_model(unit):
    sizes = [estimate_tokens(text) for _, text in texts(unit * (20_000 // len(unit)))]
    assert max(sizes) <= 1.5 * CHUNK_TOKENS


@given(st.lists(st.sampled_from(["# H", "### h", "```", "", " ", "a b.", "字" * 40, ENGLISH])))
def test_every_character_is_in_exactly_one_chunk(lines):
    text = "\n".join(lines)
    kept = "".join(text[start:end] for start, end, _ in split(text, size=20))
    assert "".join(kept.split()) == "".join(text.split())
