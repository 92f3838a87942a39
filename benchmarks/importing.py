"""What `import` makes of public folders, what reading in place costs, and what `report` costs.

    python benchmarks/importing.py DATA [--only collections|search|growth|report]

DATA holds `markdown`, with a folder for each collection. The report needs the `dev` extra, and
Chromium on PATH or named by CHROMIUM. The exit status is 1 if a file is neither imported nor named
as skipped, if an import changes more than the settings, or if a second one changes anything.
"""

import argparse
import functools
import itertools
import json
import os
import re
import resource
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from harness import QUERY, Command, duration, new_store, output, print_table, run

PROGRAMS = Path(sys.executable).parent
MEMORY = PROGRAMS / "memory"
FILTER = """words => {
  const started = performance.now(), box = document.querySelector("input[name=q]");
  box.value = words;
  box.dispatchEvent(new Event("input", { bubbles: true }));
  document.body.offsetHeight;
  return (performance.now() - started) / 1000;
}"""


def git(root, *arguments):
    identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.org")
    return output(["git", *identity, "-c", "gc.auto=0", *arguments], root)


def repository(scratch, fill, folder="docs"):
    """A new repository with a store, whose `folder` was made by `fill`. All of it is committed."""
    root = new_store(PROGRAMS, Path(tempfile.mkdtemp(dir=scratch)))
    fill(root / folder)
    git(root, "init", "-q")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Start")
    return root


def lessons(data, count):
    """Fills a folder with `count` of the lessons in `til`, which repeat if there are too few."""

    def fill(folder):
        files = itertools.cycle(sorted(data.glob("til/*/*.md")))
        for number, file in enumerate(itertools.islice(files, count)):
            (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / file.parent.name / f"{number}-{file.name}")

    return fill


def processor_seconds(root, *arguments):
    """The processor time of a command and its children, which other work hardly changes."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(Command([MEMORY, *arguments]), root)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def collection_row(scratch, folder):
    copy = functools.partial(shutil.copytree, folder, copy_function=shutil.copyfile)
    root = repository(scratch, copy, folder.name)
    importing = [MEMORY, "import", folder.name, "--owner", "team", "--json"]
    first, second = (json.loads(output(importing, root)) for _ in range(2))
    notes, skipped = first["notes"], first["skipped"]
    named = {root / note["origin"].partition("#")[0] for note in notes}
    named |= {path.parent for path in named if path.name == "SKILL.md"}
    named |= {root / skip["path"] for skip in skipped}
    files = [path for path in (root / folder.name).rglob("*") if path.is_file()]
    if lost := [path for path in files if named.isdisjoint((path, *path.parents))]:
        sys.exit(f"{lost[0]} was neither imported nor reported.")
    if any(note["result"] != "unchanged" for note in second["notes"]):
        sys.exit(f"A second import of {folder} was not idle.")
    if git(root, "status", "--porcelain").split() != ["M", "memory.toml"]:
        sys.exit(f"The import of {folder} changed more than the settings.")
    kinds = (note["status"] if note["type"] == "decision" else note["type"] for note in notes)
    reasons = (re.sub(r";.*|^line \d+ ", "", skip["reason"]) for skip in skipped)
    return folder.name, f"{len(files):,}", tally(kinds), tally(reasons)


def tally(words):
    return ", ".join(f"{word}: {count:,}" for word, count in Counter(words).most_common()) or "none"


def search_rows(scratch, data):
    """The same notes in place and in the store. They take turns, so that noise falls on both."""
    in_place = repository(scratch, lessons(data, 2000))
    stored = repository(scratch, lessons(data, 2000), "knowledge/lessons")
    processor_seconds(in_place, "import", "docs", "--allow-secrets")
    roots = (in_place, stored)
    for root in roots:
        processor_seconds(root, "index")
    rounds = [[processor_seconds(root, "search", QUERY) for root in roots] for _ in range(20)]
    first, second = map(min, zip(*rounds, strict=True))
    yield duration(first), duration(second), f"{first / second:.2f}"


def growth_row(scratch, data, count):
    root = repository(scratch, lessons(data, count))
    rounds = []
    for _ in range(2):
        git(root, "checkout", "-q", "memory.toml")
        shutil.rmtree(root / "index")
        importing = processor_seconds(root, "import", "docs", "--allow-secrets")
        shutil.rmtree(root / "index")
        rounds.append([importing, *(processor_seconds(root, "binding") for _ in range(2))])
    return f"{count:,}", *(duration(min(costs)) for costs in zip(*rounds, strict=True))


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
    parser.add_argument("--only", choices=("collections", "search", "growth", "report"))
    options = parser.parse_args()
    data = options.data.resolve() / "markdown"
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MEMORY_HOME"] = os.path.join(scratch, "personal")
        if options.only in (None, "collections"):
            folders = sorted(filter(Path.is_dir, data.iterdir()))
            heading = ("folder", "files", "notes (decisions by status)", "skipped")
            print_table(heading, (collection_row(scratch, folder) for folder in folders))
        if options.only in (None, "search"):
            heading = ("a search of 2,000 notes in place", "in `knowledge/`", "ratio")
            print_table(heading, search_rows(scratch, data))
        if options.only in (None, "growth"):
            heading = ("files", "`import`", "the first scan of a clone", "the next")
            print_table(heading, (growth_row(scratch, data, count) for count in (2000, 20_000)))
        if options.only in (None, "report"):
            # With an empty cache there is no model, so the report embeds nothing.
            os.environ["MEMORY_CACHE"] = os.path.join(scratch, "cache")
            root = repository(scratch, lessons(data, 10_000), "knowledge/lessons")
            print_table(("report, without the model", "measured"), report_rows(root))


if __name__ == "__main__":
    main()
