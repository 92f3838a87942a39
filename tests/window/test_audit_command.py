import subprocess
import sys
from pathlib import Path

import pytest
from browser import NARROW, WIDE, chromium, contrast, luminance, overflows
from captures import claude_step, claude_transcript, filler, request, save, step, steps

from memory import window

MARKUP = '<img src=x onerror=alert(1)></pre><script>alert(2)</script> <a href="javascript:x">'


def test_check_exits_3_only_on_findings(cli):
    cli("audit", save(request()), "--check")
    fat = save(request(step(0, filler(3000))))
    assert "1. fat_result" in cli("audit", fat).out
    found = cli.json("audit", fat, "--check", status=3)
    assert list(found["tokens"]) == ["system", "tools", "history", "largest_result", "since_goal"]
    assert {"kind", "message", "place", "fix", "tokens_saved"} <= found["findings"][0].keys()


def test_vs_puts_the_earlier_numbers_beside(cli):
    earlier, now = (
        save(request(system=filler(4000)), name="old.jsonl"),
        save(request(system=filler(1000))),
    )
    [row] = [
        line for line in cli("audit", now, "--vs", earlier).out.splitlines() if "system" in line
    ]
    assert row.endswith("-75%")
    assert cli.json("audit", now, "--vs", earlier)["vs"]["tokens"]["system"] > 3900


def test_text_marks_estimates_and_gaps_and_disarms_controls(cli):
    out = cli("audit", save(*claude_transcript("Keep \x1b[2J billing tables intact."))).out
    rows = [" ".join(line.split()) for line in out.splitlines()]
    assert {"system prompt n/a", "last request 20,050"} <= set(rows)
    assert rows[3].startswith("history ~")
    assert "billing tables intact" in out
    assert "\x1b" not in out


def test_the_page_never_replaces_the_capture(cli):
    path = save(request())
    other = save(request(), name="other.jsonl")
    assert "not an HTML file" in cli("audit", "--html", path, other, status=2).err
    path = path.rename("capture.html")
    cli("audit", path, "--html", path, status=2)
    assert path.read_text().startswith("{")


def test_the_page_divides_the_history(cli):
    path = save(request(step(0, filler(3000))))
    audit = window.audit(path)
    results, calls, messages = audit.history_parts.values()
    assert results > 2900 and 0 < calls < 100 and 0 < messages < 100
    assert results + calls + messages == audit.turns[-1].history
    cli("audit", path, "--html", "a.html")
    assert "went to tool results" in Path("a.html").read_text()


def test_the_page_of_a_folder_names_every_miss_and_the_charted_conversation(cli):
    for name, count in (("long", 41), ("short", 2)):
        lines = [line for step in range(count) for line in claude_step(step, 0, 9000 + step)]
        save(*lines, name=f"run/{name}.jsonl")
    misses = cli.json("audit", "run", "--html", "a.html")["cache_misses"]
    page = Path("a.html").read_text()
    table = page.partition("Where the cache broke")[2].partition("What to fix")[0]
    assert len(misses) == 41 and all(f">{miss['place']}<" in table for miss in misses)
    assert "The largest conversation, request by request" in page
    assert f"It starts at {Path('run/long.jsonl')}:1." in page


def test_the_package_is_lazy_and_whole():
    code = "import sys, memory.window.spill; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "apsw", "memory.harnesses", "memory.window.auditing"} & set(loaded)
    assert all(callable(getattr(window, name)) for name in window.__all__)


@pytest.fixture(scope="module")
def open_page():
    with chromium() as opener:
        yield opener


@pytest.mark.parametrize(("scheme", "width"), [("light", WIDE), ("dark", NARROW)])
def test_the_page_is_readable_and_marks_events(cli, open_page, scheme, width):
    earlier = save(request(steps(9, result=filler(9000))), name="old.jsonl")
    cli(
        "audit",
        save(*claude_transcript("Keep " + "long" * 60 + " whole.")),
        "--vs",
        earlier,
        "--html",
        "a.html",
    )
    page = open_page("a.html", scheme, width)
    assert page.problems == []
    assert not overflows(page)
    ground = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (luminance(ground) < 0.5) == (scheme == "dark")
    assert min(contrast(page, selector) for selector in ("h1", ".muted", ".finding span")) >= 4.5
    last_request, totals, _, cache, *_ = page.locator(".card").all_inner_texts()
    assert "3 requests sent" in totals and "cache" not in last_request
    assert "3\tThe history was shortened" in cache
    assert "_" not in "".join(page.locator("h2, h3, summary").all_inner_texts())
    chart = page.locator(".chart")
    assert [chart.locator(selector).count() for selector in ("g", ".miss", ".compaction")] == [
        3,
        1,
        1,
    ]
    heights = [bar.bounding_box()["height"] for bar in chart.locator("g").all()]
    assert heights[1] / heights[0] == pytest.approx(25_100 / 20_000, rel=0.02)


def test_captured_text_stays_text(cli, open_page):
    first = request(step(0, filler(3000), MARKUP))
    save(first, first | {"system": MARKUP}, name="run/1.jsonl")
    save(*claude_transcript(f"Never write {MARKUP}"), name="run/2.jsonl")
    cli("audit", "run", "--html", "a.html")
    page = open_page("a.html")
    assert page.inner_text("main").count(MARKUP) == 3
    assert page.locator("img, script, a").count() == 0
    assert page.problems == []


def test_the_policy_stops_a_script_that_slips_in(open_page):
    from memory.support.html_page import Html, page

    stray = Html("<script>document.title += ' stray'</script>")
    Path("a.html").write_text(page("t", stray, script="document.title += ' own'"))
    assert open_page("a.html").title() == "t own"
