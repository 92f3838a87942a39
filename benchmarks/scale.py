"""Time and memory as a store grows.

    python benchmarks/scale.py NOTES [--sizes 1000 10000 100000] [--only growth|hooks]

Notes are generated from the titles and paragraphs of those in NOTES, so their words are as common
as real ones. Random vectors stand in for theirs, because embedding takes the same time for each
note and would take most of an hour at the largest size. Queries are embedded by the real model,
and the ratios in the table are to the time that this takes.

A second table has each hook beside `memory mcp`, at 20,000 notes. The exit status is 1 if one of
them misses its target.
"""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import (
    HERE,
    QUERY,
    Command,
    clean_environment,
    duration,
    medians,
    new_store,
    output,
    print_table,
    run,
    serving,
)
from hooks import add_rules, served_hooks

PARAGRAPHS = 4
NOTES_FOR_HOOKS = 20_000


def generate(source, root, size):
    """Write the notes, and return queries for them."""
    parts = [path.read_text().split("\n\n") for path in sorted(source.rglob("*.md"))]
    titles = [paragraphs[0].strip("# \n") for paragraphs in parts]
    prose = [
        paragraph
        for note in parts
        for paragraph in note[1:]
        if paragraph[:1].isupper() and "```" not in paragraph
    ]
    chance = random.Random(size)
    for number in range(size):
        path = root / "knowledge" / "lessons" / f"{number // 500:03}" / f"{number:06}.md"
        path.parent.mkdir(exist_ok=True)
        body = "\n\n".join(chance.sample(prose, PARAGRAPHS))
        path.write_text(f"# {chance.choice(titles)} {number}\n\n{body}\n")
    return [f"how do I {title.lower()}" for title in chance.sample(titles, min(200, len(titles)))]


def index_with_random_vectors():
    """The real `index`, with a stand-in for the model's work."""
    import numpy as np

    from memory import Memory, embedding
    from memory.arrival.gate import Gate

    model, chance = embedding.load(), np.random.default_rng(0)
    centre = model.embed_query(QUERY)
    Gate(model)  # Its vectors go into the user's cache, so they must be real ones.

    def embed(texts):
        rows = centre + chance.standard_normal((len(texts), model.dimensions), np.float32) / 20
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    model.embed = embed
    Memory().index()


def build(programs, source, root, queries, size):
    """Make an indexed store and a file of queries, and return what the indexing cost."""
    new_store(programs, root)
    subprocess.run(
        [sys.executable, __file__, source, "--generate", root, queries, str(size)], check=True
    )
    return run(Command([programs / "python", __file__, source, "--index"]), root)


def measure(programs, source, scratch, size):
    root, queries = scratch / str(size), scratch / "queries.txt"
    built = build(programs, source, root, queries, size)
    python, memory = programs / "python", programs / "memory"
    commands = {"index": Command([memory, "index"]), "search": Command([memory, "search", QUERY])}
    unchanged, cold = medians(commands, root, rounds=3).values()
    search, embed = map(float, output([python, HERE / "warm.py", queries], root).split())
    held = run(Command([python, HERE / "warm.py", queries]), root)
    with serving(programs, root):
        asked = queries.read_text().splitlines()[:40]
        served = [run(Command([memory, "search", query]), root).seconds for query in asked]
    return [
        f"{size:,}",
        *(
            f"{duration(measurement.seconds)}, {measurement.mebibytes:.0f} MiB"
            for measurement in (built, unchanged, cold)
        ),
        f"{duration(search)} ({search / embed:.1f}×), {held.mebibytes:.0f} MiB",
        f"{duration(statistics.median(served))} ({statistics.median(served) / embed:.1f}×)",
        f"{(root / 'index' / 'memory.db').stat().st_size / 2**20:.0f} MiB",
    ]


def print_growth(programs, source, scratch, sizes):
    heading = ["notes", "first `index`, without embedding", "`index`, nothing changed"]
    heading += ["`search`, new process", "`Memory.search`, warm"]
    heading += ["`search`, new process, with `serve`", "index file"]
    print_table(heading, (measure(programs, source, scratch, size) for size in sizes))


def print_hooks(programs, source, scratch):
    """Print what each hook costs in a large store, and return the exit status."""
    from speed import Subject, report

    subject, queries = Subject(programs, scratch / "hooks"), scratch / "queries.txt"
    build(programs, source, subject.root, queries, NOTES_FOR_HOOKS)
    add_rules(subject)
    print(f"At {NOTES_FOR_HOOKS:,} notes:\n")
    return report(list(served_hooks(subject, queries.read_text().splitlines())))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("notes", type=lambda given: Path(given).resolve())
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--only", choices=("growth", "hooks"))
    # Steps that run in a process of their own, so that their memory counts for nothing else.
    parser.add_argument("--generate", nargs=3, help=argparse.SUPPRESS)
    parser.add_argument("--index", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.generate:
        root, queries, size = options.generate
        Path(queries).write_text("\n".join(generate(options.notes, Path(root), int(size))))
    elif options.index:
        index_with_random_vectors()
    else:
        programs = clean_environment()
        with tempfile.TemporaryDirectory() as scratch:
            if options.only != "hooks":
                print_growth(programs, options.notes, Path(scratch), options.sizes)
            if options.only != "growth":
                return print_hooks(programs, options.notes, Path(scratch))
    return 0


if __name__ == "__main__":
    sys.exit(main())
