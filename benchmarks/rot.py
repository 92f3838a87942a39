"""Which notes go stale when a real repository moves on, and what finding them costs.

    python benchmarks/rot.py REPOSITORY OLD NEW PATH... [--flags] [--keep FOLDER]

It clones REPOSITORY, imports the PATHs at the commit OLD into a store of its own, checks out NEW,
and runs `review`. A PATH may be a glob. `--flags` prints each flag with the line that quotes it.
"""

import argparse
import os
import re
import subprocess
import tempfile
from pathlib import Path

from harness import Command, clean_environment, duration, medians, print_table, run

from memory import Memory
from memory.arrival.checkout import Checkout
from memory.findings.gone import keys_of, missing_after

RECENT_COMMITS = 10


def git(folder, *arguments):
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=True)
    return os.fsdecode(done.stdout).strip()


def import_at(programs, code, store, commit, patterns):
    """Import as of the day of the commit, and return that day."""
    git(code, "checkout", "--quiet", commit)
    day = git(code, "log", "-1", "--format=%cs")
    paths = sorted({str(path) for pattern in patterns for path in code.glob(pattern)})
    run(Command([programs / "memory", "init", store]), code)
    options = ["--store", store, "--today", day, "--owner", "maintainers", "--status", "accepted"]
    run(Command([programs / "memory", "import", *paths, *options, "--allow-secrets"]), code)
    return day


def not_found(memory, code, notes):
    """The ids of the notes that quote a path or a symbol that the code does not have."""
    anchors = {note.id: memory.anchors(note.id) for note in notes}
    keys = {
        note_id: {key for one in own if one.kind != "error" for key in keys_of(one.kind, one.text)}
        for note_id, own in anchors.items()
    }
    missing = missing_after(Checkout(code, git_seconds=60), "/", set().union(*keys.values()), [])
    return {note_id for note_id, own in keys.items() if own & missing}


def quoting_line(note, detail):
    quoted = re.search("`(.+?)`", detail)[1]
    return next((line for line in note.body.split("\n") if quoted in line), note.title).strip()


def has_changed(store, note):
    """Whether a copy's original no longer has its text."""
    file = store / os.path.expanduser(note.origin_file)
    text = note.body.partition("Original properties:")[0].strip()
    return not file.exists() or text not in file.read_text()


def report_flags(code, store, show_flags):
    with Memory(store) as memory:
        notes = memory.list()
        flags = {}
        changed = {note.id for note in notes if has_changed(store, note)}
        for note in memory.review():
            for reason in note.reasons:
                if reason.kind == "stale":
                    flags.setdefault(note, []).append(reason.detail)
        plain = not_found(memory, code, notes)
    groups = {
        "all active notes": {note.id for note in notes},
        'flagged by a plain "not found"': plain,
        "flagged as stale by their code": {note.id for note in flags},
    }
    rows = [[name, len(ids), len(ids & changed)] for name, ids in groups.items()]
    print_table(["notes", "count", "maintainers changed the original too"], rows)
    print(f"{sum(map(len, flags.values()))} flags\n")
    for note, details in flags.items() if show_flags else ():
        for detail in details:
            print(f"{note.origin_file}: {detail}\n    {quoting_line(note, detail)[:300]}")


def report_times(programs, code, store, new):
    review = Command([programs / "memory", "--store", store, "review"])
    # `list` reads and prints the same notes, but checks nothing.
    listing = Command([programs / "memory", "--store", store, "list"])
    grep = Command(["git", "grep", "--count", "--word-regexp", "the"])
    costs = medians({"grep": grep, "list": listing, "review": review}, code)
    seconds = {name: cost.seconds for name, cost in costs.items()}
    git(code, "checkout", "--quiet", f"{new}~{RECENT_COMMITS}")
    run(review, code)
    git(code, "checkout", "--quiet", new)
    moved_on = run(review, code).seconds
    rows = [
        [name, duration(time), f"{(time - seconds['list']) / seconds['grep']:.1f}"]
        for name, time in (
            ("again", seconds["review"]),
            (f"{RECENT_COMMITS} commits later", moved_on),
        )
    ]
    print(f"`git grep` takes {duration(seconds['grep'])}, and `list` {duration(seconds['list'])}.")
    print_table(["`review`", "time", "beyond `list`, in `git grep`s"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("repository", "old", "new"):
        parser.add_argument(name)
    parser.add_argument("paths", nargs="+")
    parser.add_argument("--flags", action="store_true")
    parser.add_argument("--keep", type=Path, help="Work in this new folder, and leave it there.")
    options = parser.parse_args()
    programs = clean_environment()
    with tempfile.TemporaryDirectory() as temporary:
        folder = (options.keep or Path(temporary)).resolve()
        code, store = folder / "code", folder / "store"
        git(".", "clone", "--quiet", "--shared", "--no-checkout", options.repository, code)
        day = import_at(programs, code, store, options.old, options.paths)
        git(code, "checkout", "--quiet", options.new)
        os.chdir(code)
        count = git(code, "rev-list", "--count", "--first-parent", f"{options.old}..HEAD")
        first = run(Command([programs / "memory", "--store", store, "review"]), code)
        print(f"From {day} to {git(code, 'log', '-1', '--format=%cs')}, {count} commits.")
        print(f"The first look takes {duration(first.seconds)} and {first.mebibytes:.0f} MiB.\n")
        report_flags(code, store, options.flags)
        report_times(programs, code, store, options.new)


if __name__ == "__main__":
    main()
