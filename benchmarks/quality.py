"""Ranking quality and the calibration of `match: strong`, on public sets in the BEIR layout.

    python benchmarks/quality.py SETS [--rerank] [--only NAME]... [--keep DIR]

SETS holds a folder for each set. Every set goes the way that `memory eval --beir` takes: notes on
disk, `index`, `search`. Set MEMORY_MODEL to measure another model. `--keep` saves the indexes, so
that a second run embeds nothing.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from harness import print_table

from memory import Memory
from memory.search import eval

STRANGERS = 50
"""How many questions of each other set a store is asked."""


class Store:
    def __init__(self, folder, root):
        self.name = folder.name
        self.suite = eval.write_store(folder, root)
        self.memory = Memory(root)
        self.memory.index()

    def evaluate(self, mode="hybrid", rerank=False):
        workspace = self.memory.workspace
        return eval.run(workspace.retriever, workspace.view(), self.suite, mode=mode, rerank=rerank)

    def false_alarms(self, others):
        """Which of the others' questions get a strong hit. Sets named `x-…` are one family."""
        family = self.name.partition("-")[0]
        return [
            any(hit.strong for hit in self.memory.search(case.query).hits)
            for other in others
            if other.name.partition("-")[0] != family
            for case in other.suite.cases[:: max(1, len(other.suite.cases) // STRANGERS)][
                :STRANGERS
            ]
        ]


def row(label, values, form):
    return [label, *(format(value, form) for value in (*values, statistics.mean(values)))]


def rows(stores, rerank):
    for mode, label in (("keyword", "keywords only"), ("semantic", "meaning only")):
        yield row(f"nDCG@10, {label}", [store.evaluate(mode).ndcg for store in stores], ".3f")
    default = [store.evaluate() for store in stores]
    yield row("**nDCG@10, default**", [evaluation.ndcg for evaluation in default], ".3f")
    if rerank:
        yield row(
            "nDCG@10, `--rerank`", [store.evaluate(rerank=True).ndcg for store in stores], ".3f"
        )
    yield row(
        "right first hits marked strong", [evaluation.strong or 0 for evaluation in default], ".0%"
    )
    alarms = [store.false_alarms(stores) for store in stores]
    if all(alarms):
        yield row(
            "unrelated questions with a strong hit", list(map(statistics.mean, alarms)), ".0%"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", type=Path)
    parser.add_argument(
        "--rerank", action="store_true", help="add a row; up to two seconds a query"
    )
    parser.add_argument("--only", action="append", metavar="NAME")
    parser.add_argument("--keep", type=Path, metavar="DIR")
    options = parser.parse_args()
    names = options.only or sorted(path.parent.name for path in options.sets.glob("*/corpus.jsonl"))
    with tempfile.TemporaryDirectory() as scratch:
        stores = [Store(options.sets / name, Path(options.keep or scratch, name)) for name in names]
        print_table(["", *names, "mean"], rows(stores, options.rerank))


if __name__ == "__main__":
    main()
