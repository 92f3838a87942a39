"""What `import` makes of public folders, and what `report` costs on a large store.

    python benchmarks/importing.py DATA [--notes 10000]

DATA holds `markdown`, with a folder for each collection. It needs the `dev` extra, and Chromium on
PATH or named by CHROMIUM. The exit status is 1 if a file is neither imported nor named as skipped,
if a second import writes anything, or if `lint` finds an error.
"""

import argparse
import itertools
import json
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from harness import Command, duration, new_store, output, print_table, run

PROGRAMS = Path(sys.executable).parent
MEMORY = PROGRAMS / "memory"
FILTER = """words => {
  const started = performance.now(), box = document.querySelector("input[name=q]");
  box.value = words;
  box.dispatchEvent(new Event("input", { bubbles: true }));
  document.body.offsetHeight;
  return (performance.now() - started) / 1000;
}"""


def timed_import(folder, root):
    started = time.perf_counter()
    said = output([MEMORY, "import", folder, "--owner", "team", "--json"], root)
    return json.loads(said), duration(time.perf_counter() - started)


def import_row(folder, root):
    (first, first_time), (second, second_time) = (timed_import(folder, root) for _ in range(2))
    notes, skipped = first["notes"], first["skipped"]
    names = [note["origin"].partition("#")[0] for note in notes] + [
        skip["path"] for skip in skipped
    ]
    named = {(root / os.path.expanduser(name)).resolve() for name in names}
    named |= {path.parent for path in named if path.name == "SKILL.md"}
    files = [path for path in folder.rglob("*") if path.is_file()]
    if lost := [path for path in files if named.isdisjoint((path, *path.parents))]:
        sys.exit(f"{lost[0]} was neither imported nor reported.")
    if any(note["result"] != "unchanged" for note in second["notes"]):
        sys.exit(f"A second import of {folder} was not idle.")
    kinds = (note["status"] if note["type"] == "decision" else note["type"] for note in notes)
    reasons = (skip["reason"].partition(";")[0] for skip in skipped)
    reasons = (
        "seems to hold a credential" if "seems to hold" in reason else reason for reason in reasons
    )
    return folder.name, f"{len(files):,}", tally(kinds), tally(reasons), first_time, second_time


def tally(words):
    return ", ".join(f"{word}: {count:,}" for word, count in Counter(words).most_common()) or "none"


def fill(root, size):
    """Repeat the imported lessons until the store has `size` notes."""
    lessons = root / "knowledge" / "lessons"
    present = len(json.loads(output([MEMORY, "list", "--all", "--json"], root))["notes"])
    originals = itertools.cycle(sorted(lessons.rglob("*.md")))
    (lessons / "repeats").mkdir()
    for number, original in zip(range(size - present), originals, strict=False):
        shutil.copyfile(original, lessons / "repeats" / f"{number}.md")


def report_rows(root):
    from playwright.sync_api import sync_playwright

    page = root / "report.html"
    notes = json.loads(output([MEMORY, "report", "--out", page, "--json"], root))["notes"]
    cost = run(Command([MEMORY, "report", "--out", page]), root)
    yield "notes", f"{notes:,}"
    yield "`memory report`", f"{duration(cost.seconds)}, {cost.mebibytes:.0f} MiB"
    yield "the page", f"{page.stat().st_size / 1e6:.1f} MB"
    with sync_playwright() as playwright:
        program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
        tab = playwright.chromium.launch(executable_path=program).new_page(offline=True)
        started = time.perf_counter()
        tab.goto(page.as_uri())
        yield "opening it in headless Chromium", duration(time.perf_counter() - started)
        yield "the first filter", duration(tab.evaluate(FILTER, "git branch"))
        yield "the next filter", duration(tab.evaluate(FILTER, "postgres index"))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--notes", type=int, default=10_000)
    options = parser.parse_args()
    folders = sorted(
        path for path in (options.data.resolve() / "markdown").iterdir() if path.is_dir()
    )
    with tempfile.TemporaryDirectory() as scratch:
        # With an empty cache there is no model, so the report embeds nothing.
        os.environ["MEMORY_CACHE"] = os.path.join(scratch, "cache")
        root = new_store(PROGRAMS, Path(scratch, "store"))
        heading = ("folder", "files", "notes (decisions by status)", "skipped", "import", "again")
        print_table(heading, (import_row(folder, root) for folder in folders))
        run(Command([MEMORY, "lint"]), root)
        fill(root, options.notes)
        print_table(("report, without the model", "measured"), report_rows(root))


if __name__ == "__main__":
    main()
