"""Speed and memory on a folder of real notes, as ratios within one run.

    python benchmarks/speed.py NOTES [--only SECTION]...

Run it where sentence-transformers is installed: the baseline needs it. Halflife itself is measured
in a plain installation that this makes. The exit status is 1 if a target is missed.

To add rows, write a generator that takes a `Bench` and yields `Row`s, and list it in `SECTIONS`.
"""

import argparse
import contextlib
import mmap
import random
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import baseline
from harness import (
    HERE,
    QUERY,
    Command,
    clean_environment,
    connected,
    duration,
    medians,
    new_store,
    output,
    print_table,
    run,
    serving,
)
from hooks import hooks


class Row(NamedTuple):
    what: str
    measured: str
    target: str
    met: bool


class Subject:
    """A store, and the plain installation's programs that are timed on it."""

    def __init__(self, programs, root):
        self.programs, self.root = programs, root
        self.python = programs / "python"

    def memory(self, *arguments, stdin=b""):
        return Command([self.programs / "memory", *arguments], stdin)

    def against_python(self, limits):
        """Rows for `{label: (command, the most times python -c pass that it may take)}`."""
        commands = {label: command for label, (command, _) in limits.items()}
        costs = medians({"": Command([self.python, "-c", "pass"]), **commands}, self.root)
        for label, (_, limit) in limits.items():
            ratio = costs[label].seconds / costs[""].seconds
            measured = f"{duration(costs[label].seconds)}: {ratio:.1f}× `python -c pass`"
            yield Row(label, measured, f"at most {limit}×", ratio <= limit)


class Bench(Subject):
    """An indexed store that holds the notes."""

    def __init__(self, notes, scratch):
        self.notes, self.scratch = notes, scratch
        programs = clean_environment()
        super().__init__(programs, new_store(programs, scratch / "store", notes))
        # The first use of the model compiles it, which is no part of any figure here.
        run(self.memory("index"), new_store(programs, scratch / "empty"))
        self.full_index = run(self.memory("index"), self.root)


def against_baseline(bench):
    script = [sys.executable, HERE / "baseline.py"]
    database = bench.scratch / "baseline.db"
    embedding = float(output([*script, "index", database, bench.notes], bench.scratch))
    commands = {
        "ours": bench.memory("search", QUERY),
        "theirs": Command([*script, "search", database, QUERY]),
    }
    ours, theirs = medians(commands, bench.root, rounds=3).values()
    ratio = theirs.seconds / ours.seconds
    measured = f"{duration(ours.seconds)} against {duration(theirs.seconds)}: {ratio:.0f}× faster"
    yield Row("`search`, new process, against the baseline", measured, "at least 22×", ratio >= 22)
    measured = f"{ours.mebibytes:.0f} MiB against {theirs.mebibytes:.0f} MiB"
    yield Row("its memory", measured, "at most 160 MiB", ours.mebibytes <= 160)

    count = [sys.executable, __file__, "--count-tokens", bench.notes]
    notes, tokens, sampled = map(int, output(count, bench.scratch).split())
    whole = bench.full_index
    rate, their_rate = tokens / whole.seconds, sampled / embedding
    measured = (
        f"{duration(whole.seconds)}, {rate:,.0f} tokens a second against {their_rate:,.0f}: "
        f"{rate / their_rate:.1f}×"
    )
    label = f"full `index` of {notes:,} notes"
    yield Row(label, measured, "at least 2.5×", rate >= 2.5 * their_rate)
    yield Row("its memory", f"{whole.mebibytes:.0f} MiB", "at most 700 MiB", whole.mebibytes <= 700)


def commands(bench):
    run(bench.memory("fact", "set", "billing", "region", "Oslo"), bench.root)
    run(bench.memory("add", "convention", "Small pull requests"), bench.root)
    run(bench.memory("index"), bench.root)
    light = [("context",), ("binding",), ("fact", "get", "billing"), ("--help",)]
    yield from bench.against_python(
        {
            "`search`, new process": (bench.memory("search", QUERY), 30),
            "`index`, nothing changed": (bench.memory("index"), 12),
            **{
                f"`{' '.join(arguments[:2])}`": (bench.memory(*arguments), 10)
                for arguments in light
            },
        }
    )


def served(bench):
    with serving(bench.programs, bench.root):
        search = bench.memory("search", QUERY)
        yield from bench.against_python({"`search`, new process, with `serve`": (search, 8)})


def shared(bench):
    """What a second clone, and a second and third agent, get from the first."""
    second = run(bench.memory("index"), new_store(bench.programs, bench.scratch / "2", bench.notes))
    ratio = second.seconds / bench.full_index.seconds
    measured = f"{duration(second.seconds)} against {duration(bench.full_index.seconds)}"
    yield Row(
        "`index` in a second clone", f"{measured}: {ratio:.2f}×", "at most 0.1×", ratio <= 0.1
    )

    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(connected(bench.programs, bench.root)) for _ in range(3)]
        for ordinal, server in zip(("second", "third"), servers[1:], strict=True):
            process = Path(f"/proc/{server.pid}")
            size = int((process / "statm").read_text().split()[1]) * mmap.PAGESIZE / 2**20
            has_model = "onnxruntime" in (process / "maps").read_text()
            measured = f"{size:.0f} MiB, {'with' if has_model else 'without'} the model"
            yield Row(f"a {ordinal} `mcp`, after a search", measured, "no model", not has_model)


def warm(bench):
    names = sorted(path.stem.replace("-", " ") for path in bench.notes.rglob("*.md"))
    queries = bench.scratch / "queries.txt"
    chosen = random.Random(0).sample(names, min(200, len(names)))
    queries.write_text("".join(f"how do I {name}\n" for name in chosen))
    search, embed = map(
        float, output([bench.python, HERE / "warm.py", queries], bench.root).split()
    )
    measured = f"{duration(search)}: {search / embed:.2f}× embedding the query"
    yield Row("`Memory.search`, warm", measured, "at most 2×", search <= 2 * embed)


SECTIONS = {"baseline": against_baseline, "commands": commands, "serve": served, "warm": warm}
SECTIONS |= {"shared": shared, "hooks": hooks}


def count_tokens(notes):
    """In a process of its own, because a child's peak of memory starts at its parent's."""
    from tokenizers import Tokenizer

    from memory.embedding import DEFAULT_MODEL, hub

    tokenizer = Tokenizer.from_file(str(hub.fetch(DEFAULT_MODEL, download=True) / "tokenizer.json"))
    sizes = {path: len(tokenizer.encode(path.read_text())) for path in sorted(notes.rglob("*.md"))}
    print(len(sizes), sum(sizes.values()), sum(sizes[path] for path in baseline.sample(sizes)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("notes", type=lambda given: Path(given).resolve())
    parser.add_argument("--only", choices=SECTIONS, action="append")
    parser.add_argument("--count-tokens", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.count_tokens:
        return count_tokens(options.notes)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.notes, Path(scratch))
        rows = [row for name in options.only or SECTIONS for row in SECTIONS[name](bench)]
    return report(rows)


def report(rows):
    """Print the rows, and return the exit status."""
    cells = ((*row[:2], row.target + ("" if row.met else " (missed)")) for row in rows)
    print_table(("what", "measured", "target"), cells)
    return 0 if all(row.met for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
