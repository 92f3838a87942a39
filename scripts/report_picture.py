"""Draw docs/report.png: the report of a small, made-up store.

    python scripts/report_picture.py [--out docs/report.png] [--keep FOLDER]

It needs the `dev` extra, and Chromium on PATH or named by CHROMIUM.
"""

import argparse
import os
import shutil
import tempfile
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from memory import Memory
from memory.report import write_report

TODAY = date(2026, 6, 1)
# Days since the last review, type, owner, title, text. A `>` replaces the note above it.
NOTES = """
900 decision platform | Jobs run on cron | One machine is enough for now.
610 decision platform | >Jobs run on Redis | Cron cannot retry.
95 decision platform | >Jobs run on PostgreSQL | A job commits with the data it belongs to. See [[Retries need idempotency keys]].
760 decision payments | Amounts are stored as integer cents | Floats lost a cent in one refund of 400.
150 decision web | Checkout pages render on the server | The first paint matters most on slow phones.
40 decision payments | Card numbers never reach our servers | The provider's form takes them.
410 convention platform | Migrations stay compatible for one release | Add first, remove a release later.
210 convention web | Every form works without scripts | Scripts only enhance.
25 convention platform | Feature flags carry an end date | An expired flag fails the build.
120 lesson payments | Retries need idempotency keys | A timeout can hide a charge that went through.
455 lesson payments | Webhooks can arrive out of order | Compare `created`, never the arrival time.
300 lesson platform | Build indexes concurrently | A plain `CREATE INDEX` blocks writes.
60 lesson web | Safari drops cookies in embedded frames | Pass the token in a header.
12 lesson platform | Drain workers before a deploy | A killed job waits for its lease to end.
180 lesson web | The old CDN caches redirects | Purge after changing one.
2 preference web | Lead with the answer | Put the conclusion first and the reasoning after it, in plain words.
9 preference platform | Keep pull requests small | One change each, with the reason in the description and a test that fails without it.
16 preference payments | Ask before touching billing tables | Describe the query and its effect, then wait for approval from the payments team.
23 preference platform | Run the fast tests before pushing | `make test-fast` takes a minute. Leave the full suite to CI.
38 preference platform | Write dates as YYYY-MM-DD | In logs, file names and documents alike.
75 preference web | Post a summary every hour | Only during the launch week.
8 fact platform | orders-db/version | PostgreSQL 17
30 fact platform | orders-db/region | eu-central-1
52 fact web | storefront/runtime | Node 24
70 fact payments | refunds/window | 30 days
110 fact payments | provider/rate limit | 100 requests a second
"""  # noqa: E501


def build(folder: Path) -> None:
    Memory.init(folder).close()
    previous = ""
    for line in NOTES.strip().splitlines():
        head, title, text = line.split(" | ")
        age, kind, owner = head.split()
        with Memory(folder, today=TODAY - timedelta(int(age)), actor=owner) as memory:
            if kind == "fact":
                entity, attribute = title.split("/")
                memory.fact_set(entity, attribute, text, owner=owner)
                continue
            previous = memory.add(
                kind,
                title.lstrip(">"),
                text,
                owner=owner,
                status="active",
                source="architecture review" if kind == "decision" else None,
                supersedes=[previous] if title.startswith(">") else [],
            ).note.id
    with Memory(folder, today=TODAY - timedelta(6), actor="web") as memory:
        memory.forget("The old CDN caches redirects", "We no longer use that CDN.")
        memory.dispute("Safari drops cookies in embedded frames", "Checkout left its frame in May.")
    with Memory(folder, today=TODAY, actor="schedule") as memory:
        memory.prune()


def photograph(report: Path, picture: Path) -> None:
    """From the top of the page to the end of what needs a person."""
    from playwright.sync_api import sync_playwright

    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page(viewport={"width": 1080, "height": 800}, device_scale_factor=1.25)
        page.goto(report.as_uri())
        height = page.evaluate("document.querySelector('#reviews').getBoundingClientRect().bottom")
        page.set_viewport_size({"width": 1080, "height": round(height) + 20})
        page.screenshot(path=picture)
        browser.close()


def main() -> None:
    parser = argparse.ArgumentParser(description="Draw the picture of the report.")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs/report.png")
    parser.add_argument("--keep", type=Path, help="a new folder for the store and its report")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)) / "storefront"
        build(folder)
        with Memory(folder, today=TODAY) as memory:
            overview = replace(memory.overview(), root=Path("/srv/storefront"))
        photograph(write_report(overview, folder / "report.html"), options.out)


if __name__ == "__main__":
    main()
