"""Whether `recall` finds the right conversation, and at what cost.

    python benchmarks/recall.py CONVERSATIONS NOTES [--earlier] [--keep DIR] [--programs DIR]

CONVERSATIONS holds a team's transcripts, one file for each, and all are indexed. NOTES is a folder
of notes for the `search` that `recall` is timed against. The questions in `data/` are
model-written, each for one conversation of the later half; tune on `--earlier`. `--keep` saves the
store, so that a second run embeds nothing. `--programs` is the `bin` folder of an installation to
time instead of a fresh one. The exit status is 1 if a target is missed.
"""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path
from unittest import mock

from harness import (
    HERE,
    QUERY,
    Command,
    clean_environment,
    duration,
    medians,
    new_store,
    print_table,
    run,
)

from memory import Memory
from memory.conversations.recall import Recalled
from memory.errors import HalflifeError
from memory.harnesses.transcripts import read_transcript
from memory.index.indexer import Indexer
from memory.tokens import estimate_tokens


def first_turn(path):
    """A resumed copy of a conversation starts with the same turn."""
    turns = read_transcript(Path(path), lambda _: None).turns(commands=False)
    return next((turn.id for turn in turns), None)


def questions(name, folder):
    """Each question, with the first turn of the conversation that answers it."""
    for line in (HERE / "data" / name).read_text(encoding="utf-8").splitlines():
        start_of_name, question = line.split("\t")
        (path,) = folder.glob(f"{start_of_name}*")
        yield question, first_turn(path)


def ask(memory, cases, folder):
    """For each question, its five hits and whether each is from the right conversation."""
    answers = []
    for question, wanted in cases:
        hits = memory.recall(question, sources=folder)
        answers.append((hits, [first_turn(hit.path) == wanted for hit in hits]))
    return answers


def share_row(label, answers, k, at_least=0.0):
    count = sum(any(is_right[:k]) for _, is_right in answers)
    measured = f"{count / len(answers):.0%} ({count} of {len(answers)})"
    target = f"{at_least:.0%} or more" if at_least else ""
    return label, measured, target, count / len(answers) >= at_least


def quality_rows(root, cases, folder):
    with Memory(root, on_warning=lambda _: None) as memory:
        answers = ask(memory, cases, folder)
        no_model = HalflifeError("no_model", "The model is left out.")
        with mock.patch.object(Indexer, "embedder", side_effect=no_model):
            by_keywords = ask(memory, cases, folder)
    yield share_row("right conversation among the first three", answers, 3, at_least=0.85)
    yield share_row("right conversation first", answers, 1)
    yield share_row("among the first three, by keywords alone", by_keywords, 3)
    tokens = statistics.median(estimate_tokens(Recalled.describe(hits)) for hits, _ in answers)
    yield "tokens of five hits, median", round(tokens), "", True


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("conversations", "notes"):
        parser.add_argument(name, type=lambda given: Path(given).resolve())
    parser.add_argument("--earlier", action="store_true")
    parser.add_argument("--keep", type=Path, metavar="DIR")
    parser.add_argument("--programs", type=Path, metavar="DIR")
    options = parser.parse_args()
    programs = options.programs.absolute() if options.programs else clean_environment()
    program, sources = programs / "memory", ["--from", options.conversations]
    os.environ.pop("MEMORY_STORE", None)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(options.keep or scratch).resolve() / "store"
        if not root.exists():
            root.parent.mkdir(parents=True, exist_ok=True)
            new_store(programs, root, options.notes)
        run(Command([program, "index"]), root)
        is_first_run = not (root / ".memory/recall").exists()
        indexing = run(Command([program, "index", "--conversations", *sources]), root)
        name = "recall-earlier.tsv" if options.earlier else "recall-later.tsv"
        cases = list(questions(name, options.conversations))
        commands = {
            "search": Command([program, "search", QUERY]),
            "recall": Command([program, "recall", cases[0][0], *sources]),
        }
        costs = medians(commands, root)
        rows = list(quality_rows(root, cases, options.conversations))
    ratio = costs["recall"].seconds / costs["search"].seconds
    times = f"{duration(costs['recall'].seconds)} against {duration(costs['search'].seconds)}"
    rows.append(("time, as a ratio to `search`", f"{ratio:.2f} ({times})", "2 or less", ratio <= 2))
    rows.append(("memory of one `recall`", f"{costs['recall'].mebibytes:.0f} MiB", "", True))
    if is_first_run:
        measured = f"{duration(indexing.seconds)}, {indexing.mebibytes:.0f} MiB"
        rows.append(("indexing everything", measured, "under 300 MiB", indexing.mebibytes < 300))
    print_table(("what", "measured", "target", "met"), rows)
    return int(not all(is_met for *_, is_met in rows))


if __name__ == "__main__":
    sys.exit(main())
