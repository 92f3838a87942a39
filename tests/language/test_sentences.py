import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.language.sentences import sentence_spans, split_sentences, unwrap


@pytest.mark.parametrize(
    "sentences",
    [
        ["Use port 80.", "Never use 8080."],
        ["don't touch main.", "use a branch!", "why?"],
        ["Use a queue, e.g. Redis, vs. polling.", "Version 1.2 of io.ts is fine."],
        ["不要提交密钥。", "先运行测试。"],
    ],
)
def test_sentences_end_where_a_reader_ends_them(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


def test_bullets_and_numbers_are_not_sentences():
    text = "# Plan\n1. Move the\n   mailer.\n- Test it\n\nShip\nit."
    assert split_sentences(unwrap(text)) == ["Plan", "Move the mailer.", "Test it", "Ship it."]


@given(st.text("a1 .!\n。"))
def test_the_spans_cover_the_text(text):
    assert "".join(text[start:end] for start, end in sentence_spans(text)) == text
