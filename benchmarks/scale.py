"""Time and memory as a store grows.

    python benchmarks/scale.py NOTES [--sizes 1000 10000 100000]

Notes are generated from the titles and paragraphs of those in NOTES, so their words are as common
as real ones. Random vectors stand in for theirs, because embedding takes the same time for each
note and would take most of an hour at the largest size. Queries are embedded by the real model,
and the ratios in the table are to the time that this takes.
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

PARAGRAPHS = 4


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

    model, chance = embedding.load(), np.random.default_rng(0)
    centre = model.embed_query(QUERY)

    def embed(texts):
        rows = centre + chance.standard_normal((len(texts), model.dimensions), np.float32) / 20
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    model.embed = embed
    Memory().index()


def measure(programs, source, scratch, size):
    root = new_store(programs, scratch / str(size))
    queries = scratch / "queries.txt"
    subprocess.run(
        [sys.executable, __file__, source, "--generate", root, queries, str(size)], check=True
    )
    python, memory = programs / "python", programs / "memory"
    built = run(Command([python, __file__, source, "--index"]), root)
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


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("notes", type=lambda given: Path(given).resolve())
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000])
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
        heading = ["notes", "first `index`, without embedding", "`index`, nothing changed"]
        heading += ["`search`, new process", "`Memory.search`, warm"]
        heading += ["`search`, new process, with `serve`", "index file"]
        with tempfile.TemporaryDirectory() as scratch:
            sizes = options.sizes
            print_table(
                heading, (measure(programs, options.notes, Path(scratch), size) for size in sizes)
            )


if __name__ == "__main__":
    main()
