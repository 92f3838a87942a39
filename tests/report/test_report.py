"""The report, as a browser shows it."""

import os
import shlex
from pathlib import Path

import pytest
from browser import NARROW, WIDE, chromium, contrast, overflows
from helpers import commit_all, day, write_note

REPORT = "memory-report.html"
HOSTILE = (
    "</script><script>alert(1)</script><!--<script><img src=x onerror=alert(2)>"
    '<a href="javascript:alert(3)">a</a> [b](javascript:alert(4)) <style>*{display:none}</style>'
)


@pytest.fixture(scope="module")
def open_page():
    with chromium() as opener:
        yield opener


@pytest.fixture
def no_model(isolated, monkeypatch, tmp_path_factory):
    for name in ("MEMORY_CACHE", "HF_HOME"):
        monkeypatch.setenv(name, str(tmp_path_factory.mktemp("empty")))


@pytest.fixture
def store(no_model, memory):
    ruled = {"status": "accepted", "owner": "platform", "source": "review"}
    write_note("decisions/cron", title="On cron", created=day(-900), **ruled)
    write_note("decisions/redis", title="On Redis", created=day(-800), supersedes="cron", **ruled)
    body = (
        "## Why\nSee [[keys|the keys]].\n\nOr [these](../lessons/keys.md).\n```\n<b>code</b>\n```"
    )
    write_note(
        "decisions/sql", body, title="On SQL", created=day(-750), supersedes="redis", **ruled
    )
    write_note("lessons/keys", "Größe", title="Send keys", created=day(-400), owner="payments")
    write_note("lessons/undated", "# Undated " + "x" * 300)
    write_note("preferences/brief", "Be brief.", title="Brevity", created=day(0))
    write_note("preferences/long", "word " * 2000, title="Too long", created=day(-1))
    for name in ("old one", "removed", "back"):
        write_note(f"lessons/{name}", title=name, created=day(-3))
    commit_all()
    memory.forget("old one", "No longer true")
    memory.forget("back", "A slip")
    memory.restore("back")
    Path("knowledge/lessons/removed.md").unlink()
    return memory


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def open_note(page, title):
    page.locator("#list").get_by_text(title).click()
    page.wait_for_selector("#reader[open] article")


def test_it_opens_with_what_needs_a_person(store, cli, open_page):
    result = cli.json("report")
    assert result == {"path": str(Path(REPORT).resolve()), "notes": 9, "incidents": 1, "due": 4}
    page = open_page(REPORT)
    order = page.locator("section").evaluate_all("all => all.map(it => it.id)")
    assert order == ["incidents", "reviews", "loaded", "decay", "forgotten", "decisions", "notes"]
    assert texts(page, "#incidents .command") == ["memory confirm decisions/sql"]
    assert texts(page, "#reviews h3") == ["platform", "payments", "No owner"]
    assert texts(page, "#reviews .card:last-child .badge") == ["due", "undated"]
    assert texts(page, "#loaded h3") == [f"{sum(store.overview().loaded.values())} of 1,000 tokens"]
    assert texts(page, "#loaded .row:has(.left_out) .note") == ["Too long"]
    assert texts(page, ".curve:last-child .key") == ["1 fresh", "1 due", "1 overdue", "1 undated"]
    dots = [
        page.locator(f".curve:last-child circle.{state}") for state in ("fresh", "due", "overdue")
    ]
    for axis in ("cx", "cy"):
        fresh, due, overdue = (float(dot.get_attribute(axis)) for dot in dots)
        assert fresh < due < overdue
    assert texts(page, ".chain .note") == ["On SQL", "On Redis", "On cron"]
    assert texts(page, ".chain .badge") == ["overdue", "accepted", "superseded", "superseded"]
    assert page.problems == []
    assert str(store.root) not in Path(REPORT).read_text()


def test_the_commands_shown_bring_forgotten_notes_back(store, cli, open_page):
    cli("report")
    page = open_page(REPORT)
    assert "No longer true" in page.inner_text("#forgotten")
    commands = texts(page, "#forgotten .command")
    assert len(commands) == 2
    for command in commands:
        cli(*shlex.split(command)[1:])
    assert store.show("old one").active and store.show("removed").active
    assert store.overview().forgotten == ()


def test_the_list_filters_and_a_note_opens_to_its_neighbours(store, cli, open_page):
    cli("report")
    page = open_page(REPORT)
    page.fill("[name=q]", "KEYS größe")
    assert texts(page, "#list .note") == ["Send keys"]
    page.fill("[name=q]", "")
    page.select_option("[name=state]", "superseded")
    assert texts(page, "#list .note") == ["On Redis", "On cron"]
    page.locator("#reviews a.muted").first.click()
    page.wait_for_function("() => !location.hash && document.querySelector('[name=owner]').value")
    assert texts(page, "#list .note") == ["On SQL"]
    open_note(page, "On SQL")
    assert texts(page, "#reader h4, #reader .text") == ["Why", "See the keys.", "Or these."]
    assert texts(page, "#reader pre") == ["<b>code</b>"]
    assert texts(page, ".graph li") == ["replacesOn Redis", "links toSend keys"]
    assert page.locator(".graph circle").count() == 3
    page.get_by_text("the keys", exact=True).click()
    page.wait_for_selector("#reading:text('Send keys')")
    assert texts(page, ".graph li") == ["linked fromOn SQL"]
    page.reload()
    assert page.inner_text("#reading") == "Send keys"
    page.keyboard.press("Escape")
    page.wait_for_function("() => !location.hash")
    assert page.problems == []


def test_titles_match_first_and_wrapped_text_flows(no_model, memory, cli, open_page):
    line = "A line that an editor wrapped once it had grown this long"
    write_note("lessons/a", "It mentions the queue.", title="Newer", created=day(0))
    write_note(
        "lessons/b", f"{line}\ngoes on.\nShort.\n{line}\n- Item", title="Queue", created=day(-9)
    )
    cli("report")
    page = open_page(REPORT)
    assert texts(page, "#list .note") == ["Newer", "Queue"]
    page.fill("[name=q]", "queue")
    assert texts(page, "#list .note") == ["Queue", "Newer"]
    open_note(page, "Queue")
    assert texts(page, "#reader .text") == [f"{line} goes on.\nShort.\n{line}\n- Item"]


@pytest.mark.parametrize(("scheme", "width"), [("light", WIDE), ("dark", NARROW)])
def test_it_is_readable(store, cli, open_page, scheme, width):
    cli("report")
    page = open_page(REPORT, scheme, width)
    for selector in ("h1", ".muted", ".note", ".badge.due", ".badge.overdue", ".badge.accepted"):
        assert contrast(page, selector) >= 4.5, selector
    open_note(page, "Undated")
    assert not overflows(page)
    assert page.evaluate("reader.scrollWidth <= reader.clientWidth")


def test_text_stays_text(no_model, memory, cli, open_page):
    quoted = f"'{HOSTILE}'"
    keys = dict.fromkeys(("title", "owner", "source", "tags", "status"), quoted)
    write_note('decisions/"><svg onload=alert(5)>&note=#', HOSTILE, **keys)
    write_note("preferences/p", HOSTILE, title=quoted, owner=quoted, created=day(-40))
    write_note("lessons/gone", title="Gone")
    Path("knowledge/lessons/<img src=x>.md").write_text("---\ntitle: a\ntitle: b\n---\n")
    memory.forget("gone", HOSTILE)
    cli("report")
    page = open_page(REPORT)
    assert "<img src=x>.md" in page.inner_text("#incidents")
    page.locator("#decisions .note").click()
    page.wait_for_selector("#reader[open] article")
    assert (page.inner_text("#reading"), page.inner_text("#reader .text")) == (HOSTILE, HOSTILE)
    assert page.locator("img, body style, [onload], a:not([href^='#'])").count() == 0
    assert (page.locator("script").count(), page.problems) == (2, [])


def test_an_empty_store_and_a_cycle(no_model, memory, cli, open_page):
    (warning,) = cli("report").err.splitlines()
    assert warning.startswith("Similar notes are left out.")
    page = open_page(REPORT)
    assert (page.inner_text("#count"), page.problems) == ("0 notes", [])
    for name, other in ("ab", "ba"):
        write_note(f"decisions/{name}", status="accepted", supersedes=other)
    cli("report")
    assert texts(open_page(REPORT), ".chain .note") == ["a", "b"]


def test_the_model_adds_similar_notes(memory):
    write_note("lessons/a", "Retry a failed payment with the same idempotency key.")
    write_note("lessons/b", "Payments that time out are retried, so charge idempotently.")
    memory.index()
    assert [(edge.id, edge.kind) for edge in memory.overview().edges["lessons/a"]] == [
        ("lessons/b", "similar")
    ]


def test_it_replaces_only_a_page(no_model, memory, cli):
    os.mkfifo("pipe.html")
    settings = Path("memory.toml").read_bytes()
    for out in ("memory.toml", "knowledge", "pipe.html"):
        assert "--out" in cli("report", "--out", out, status=2).err
    assert Path("memory.toml").read_bytes() == settings
    for _ in range(2):
        assert "site/index.html" in cli("report", "--out", "site/index.html").out


def test_ten_thousand_notes_make_a_small_page_that_finds_each(no_model, memory, cli, open_page):
    for number in range(10_000):
        keys = {
            "title": f"Note {number}",
            "created": day(-number % 900 - 899),
            "owner": f"team-{number % 40}",
        }
        folder = "decisions" if number % 10 == 0 else "lessons"
        write_note(f"{folder}/n{number}", f"w{number}x [[n0]]", **keys)
    cli("report")
    page = open_page(REPORT, width=NARROW)
    assert page.evaluate("document.querySelectorAll('*').length") < 10_000
    page.click("#more")
    assert page.locator("#list .note").count() == 100
    page.fill("[name=q]", "w9999x")
    open_note(page, "Note 9999")
    page.locator(".graph .note").click()
    page.wait_for_selector("#reader :text('9,989 more')")
    assert (overflows(page), page.problems) == (False, [])
