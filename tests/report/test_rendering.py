import pytest

from memory.notes.model import Record
from memory.report import rendering

WRAPPED = "A line that an editor wrapped once it had grown this long and"
LONG_COMMAND = "docker compose --file compose.production.yml run web migrate"


def render(body):
    return rendering.render(Record("a", "a.md", "lesson", "Title", "active", body=body))


@pytest.mark.parametrize(
    ("text", "breaks"),
    [
        (f"{WRAPPED}\ngoes on.", 0),
        (f"See\n[the manual](https://example.org/{'a' * 50}) for\nmore.", 0),
        ("make clean\nmake test", 1),
        (f"To release, run these:\n{LONG_COMMAND}\nsystemctl restart web", 2),
        (f"`{LONG_COMMAND}`\n`make test`", 1),
        (f"cp {'folder/' * 9}a b\nmake test", 1),
    ],
)
def test_only_wrapped_prose_flows(text, breaks):
    assert render(text).count("<br>") == breaks


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("# Title\n*a* ~~b~~", "<em>a</em> <s>b</s>"),
        ("<b>a</b>", "&lt;b&gt;a&lt;/b&gt;"),
        ("[a](https://example.org)", '<a href="https://example.org">a</a>'),
        ("[a](//example.org)", '<a title="//example.org">a</a>'),
        ("[a](ssh://example.org)", '<a title="ssh://example.org">a</a>'),
        ("![a *chart*](https://example.org/a.png)", '<span class="image">a chart</span>'),
        ("[[b#part|<a>]]", '<a data-note="b">&lt;a&gt;</a>'),
        ("[a](my note.md)", '<a data-note="my note.md">a</a>'),
        ("[a][b]\n\n[b]: ../b%20c.md", '<a data-note="../b c.md">a</a>'),
        ('style="text-align:', "style=&quot;text-align:"),
        ("`[[b]]`", "<code>[[b]]</code>"),
    ],
)
def test_inline_markup(text, html):
    assert render(text) == f"<p>{html}</p>"


def test_footnotes_keep_their_text_and_their_lines():
    html = render(f"A[^1] b[^n]\n\n[^1]: Ibid.\n[^n]: {WRAPPED}\n[^o]: More.")
    assert html.startswith("<p>A<sup>1</sup> b<sup>n</sup></p>\n<p><sup>1</sup> Ibid.<br>")
    assert html.count("<br>") == 2
