"""The report, as a browser shows it."""

import os
from pathlib import Path

import pytest
from browser import NARROW, WIDE, contrast, overflows
from helpers import commit_all, day, decision, write_note

REPORT = "memory-report.html"
HOSTILE = (
    "</script><script>alert(1)</script><!--<script><img src=x onerror=alert(2)>"
    '<a href="javascript:alert(3)">a</a> [b](javascript:alert(4)) <style>*{display:none}</style>'
)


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
        write_note(f"lessons/{name}", title=name.title(), created=day(-3))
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
    assert " ".join(order) == "incidents evidence reviews loaded decay forgotten decisions notes"
    assert texts(page, "#top b") == ["1", "0", "4", "1", "6"]
    assert texts(page, "#reviews h3") == ["platform", "payments", "No owner"]
    assert texts(page, "#reviews .card:last-child .badge") == ["due", "undated"]
    assert f"{sum(store.overview().loaded.values())} of their 1,000" in page.inner_text("#loaded")
    assert f"The briefing has {store.context().tokens} tokens" in page.inner_text("#loaded")
    assert texts(page, "#loaded .row:has(.left_out) .note") == ["Too long"]
    assert texts(page, ".curve:last-child .key") == ["1 fresh", "1 due", "1 overdue", "1 undated"]
    dots = [
        page.locator(f".curve:last-child circle.{state}") for state in ("fresh", "due", "overdue")
    ]
    for axis in ("cx", "cy"):
        fresh, due, overdue = (float(dot.get_attribute(axis)) for dot in dots)
        assert fresh < due < overdue
    assert sorted(texts(page, "#forgotten .row > :first-child")) == ["Old One", "Removed"]
    assert "No longer true" in page.inner_text("#forgotten")
    assert texts(page, ".tree .note") == ["On SQL", "On Redis", "On cron"]
    assert texts(page, ".tree .badge") == ["overdue", "accepted", "superseded", "superseded"]
    assert page.problems == []
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.click("#incidents .copy")
    page.wait_for_selector("#incidents :text('Copied')")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == f"memory confirm decisions/sql --store {store.root}"


def test_the_address_holds_the_filter_and_the_open_note(store, cli, open_page):
    cli("report")
    page = open_page(REPORT)
    page.locator(".curve a.muted").last.click()
    page.fill("[name=q]", '"see the KEYS"')
    filtered = page.evaluate("location.href")
    open_note(page, "On SQL")
    page.get_by_text("the keys", exact=True).click()
    page.reload()
    assert page.inner_text("#reading") == "Send keys"
    page.go_back()
    page.wait_for_selector("#reading:text('On SQL')")
    page.get_by_text("these", exact=True).click()
    page.get_by_text("Close").click()
    page.wait_for_url(filtered)
    assert texts(page, "#list .note") == ["On SQL"] and not page.is_visible("#reader")
    page.go_back()
    page.wait_for_function("() => !location.hash")
    assert (page.inner_text("#count"), page.is_visible("#reader")) == (
        "6 notes, and 3 with another status",
        False,
    )
    for words, count in (("keys see", 1), ('"keys see"', 0), ("data-note", 0), ("<b>code", 1)):
        page.fill("[name=q]", words)
        assert page.locator("#list .note").count() == count, words
    page.goto(page.url.partition("#")[0] + "#note=lessons/never")
    page.wait_for_selector("#reader :text('no note lessons/never')")
    assert page.problems == []


def test_a_reader_keeps_their_place(store, cli, open_page):
    write_note("lessons/long", "Words.\n\n" * 80 + "[[cron|Go on]]", title="A long one")
    cli("report")
    page = open_page(REPORT, width=NARROW)
    page.click("#top [href='#notes']")
    page.go_back()
    page.wait_for_function("() => scrollY === 0 && location.protocol === 'file:'")
    open_note(page, "A long one")
    page.get_by_text("Go on").click()
    assert texts(page, ".successor") == ["In force instead: On SQL"]
    page.go_back()
    page.wait_for_function("() => reader.scrollTop > 1000")
    page.mouse.move(100, 300)
    page.mouse.down()
    page.mouse.move(2, 2)
    page.mouse.up()
    assert page.is_visible("#reader")
    page.mouse.click(2, 2)
    assert not page.is_visible("#reader")


def test_a_large_prune_hides_no_other_departure(no_model, memory, cli, open_page):
    write_note("lessons/earlier", title="Earlier", created=day(-3))
    memory.forget("earlier", "It was wrong")
    for number in range(8):
        write_note(f"preferences/{number}", created=day(-900))
    memory.prune()
    cli("report")
    page = open_page(REPORT)
    assert page.locator("#forgotten .card").count() == 2
    assert page.is_visible("#forgotten .note:text('Earlier')")
    page.get_by_text("Filter the archive").click()
    page.fill("[name=q]", '"was wrong"')
    assert texts(page, "#list .note") == ["Earlier"]


def test_decisions_are_drawn_as_they_stand(no_model, memory, cli, open_page):
    decision("cron")
    decision("redis")
    decision("sql", supersedes="[cron, redis]")
    decision("kafka", status="rejected", supersedes="sql")
    cli("report")
    page = open_page(REPORT)
    assert texts(page, ".depth-0 .note") == ["sql", "kafka"]
    below = ["replaces cron", "replaces redis", "would have replaced sql"]
    assert texts(page, ".depth-1 > :first-child") == below
    open_note(page, "sql")
    assert texts(page, ".graph .muted") == ["replaces", "replaces", "rejected as its replacement"]


def test_the_anchor_edges_are_those_of_related(no_model, memory):
    quoted = ["pay/retry.py", "retry.py", "mail/retry.py", "pay/other.py", *["app/main.py"] * 9]
    for number, path in enumerate(quoted):
        write_note(f"lessons/{number}", f"Mind `{path}`.")
    write_note("lessons/gone", "Mind `pay/retry.py`.", status="archived")
    edges = {name: {edge.id for edge in own} for name, own in memory.overview().edges.items()}
    assert edges["lessons/1"] == {"lessons/0", "lessons/2"}
    for name, others in edges.items():
        assert others == {neighbour.note.id for neighbour in memory.related(name, k=0)}


def test_the_list_filters_and_a_note_opens_to_its_neighbours(store, cli, open_page):
    cli("report")
    page = open_page(REPORT)
    page.fill("[name=q]", "KEYS größe")
    assert texts(page, "#list .note") == ["Send keys"]
    page.fill("[name=q]", "")
    page.select_option("[name=state]", "superseded")
    assert texts(page, "#list .note") == ["On Redis", "On cron"]
    page.locator("#reviews a.muted").first.click()
    assert texts(page, "#list .note") == ["On SQL"]
    open_note(page, "On SQL")
    assert texts(page, ".text h2, .text p") == ["Why", "See the keys.", "Or these."]
    assert texts(page, "#reader pre") == ["<b>code</b>\n"]
    assert texts(page, ".graph li") == ["replacesOn Redis", "links toSend keys"]
    assert page.locator(".graph circle").count() == 3
    page.get_by_text("the keys", exact=True).click()
    page.wait_for_selector("#reading:text('Send keys')")
    assert texts(page, ".graph li") == ["linked fromOn SQL"]
    page.reload()
    assert page.inner_text("#reading") == "Send keys"
    page.keyboard.press("Escape")
    page.wait_for_function("() => location.hash === '#state=age&owner=platform'")
    assert page.problems == []


def test_titles_match_first_and_a_note_looks_like_one(no_model, memory, cli, open_page):
    body = f"- [Docs](https://example.org)\n\n| a |\n|--:|\n| 1 |\n\n```\n{'wide ' * 80}\n```"
    body += "\n\n- [x] Done\n- [ ] Open\n\n> [!WARNING]\n> Hot"
    write_note("lessons/a", "It mentions the queue.", title="Newer", created=day(0))
    write_note("lessons/b", body, title="Queue", created=day(-9))
    cli("report")
    page = open_page(REPORT)
    assert texts(page, "#list .note") == ["Newer", "Queue"]
    page.fill("[name=q]", "queue")
    assert texts(page, "#list .note") == ["Queue", "Newer"]
    open_note(page, "Queue")
    assert page.get_attribute(".text li a", "rel") == "noreferrer"
    assert texts(page, ".task-list-item") == ["☑ Done", "☐ Open"]
    assert texts(page, ".markdown-alert-warning p") == ["Warning", "Hot"]
    assert texts(page, ".text td.right") == ["1"]
    assert page.locator(".text pre").evaluate("it => it.scrollWidth > it.clientWidth")
    assert page.problems == []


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
    write_note('decisions/"><svg onload=alert(5)>&note=#', f"# Why\n{HOSTILE}", **keys)
    write_note("preferences/p", HOSTILE, title=quoted, owner=quoted, created=day(-40))
    write_note("lessons/gone", title="Gone")
    Path("knowledge/lessons/<img src=x>.md").write_text("---\ntitle: a\ntitle: b\n---\n")
    memory.forget("gone", HOSTILE)
    cli("report")
    page = open_page(REPORT)
    assert "<img src=x>.md" in page.inner_text("#unreadable")
    page.locator("#decisions .note").click()
    page.wait_for_selector("#reader[open] article")
    assert (page.inner_text("#reading"), page.inner_text(".text p")) == (HOSTILE, HOSTILE)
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
    assert texts(open_page(REPORT), ".tree .note") == ["a", "b", "a"]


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
    page.get_by_text("9,989 more").click()
    page.wait_for_selector(".others li:nth-child(9989)")
    assert (overflows(page), page.problems) == (False, [])
