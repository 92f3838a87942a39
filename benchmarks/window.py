"""Tool search, the digest and the audit, on public data.

    python benchmarks/window.py DATA [--only tools|savings|digest|speed]

DATA holds `retrieval/metatool` and `retrieval/xquad-de-en` in the BEIR layout, and
`window/github-mcp-tools.json`. The exit status is 1 if a target is missed.
"""

import argparse
import json
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from memory import embedding
from memory.harnesses.api_shapes import loaded_tools
from memory.tokens import estimate_tokens
from memory.window import ToolSearch, audit, digest


class Remembering:
    """The model, embedding each text once however many digests it turns up in."""

    def __init__(self, model):
        self.model, self.known, self.calibration = model, {}, model.calibration
        self.embed_query = model.embed_query

    def embed(self, texts):
        if new := [text for text in dict.fromkeys(texts) if text not in self.known]:
            self.known |= zip(new, self.model.embed(new), strict=True)
        return np.array([self.known[text] for text in texts])


def beir(folder):
    """The documents by id, and each labelled query with the ids of its relevant documents."""

    def rows(name):
        lines = (folder / name).read_text(encoding="utf-8").split("\n")
        return {row["_id"]: row for row in map(json.loads, filter(None, lines))}

    relevant = {}
    for line in (folder / "qrels/test.tsv").read_text().splitlines()[1:]:
        query, document, score = line.split("\t")
        if int(score) > 0:
            relevant.setdefault(query, set()).add(document)
    queries = rows("queries.jsonl")
    return rows("corpus.jsonl"), [
        (queries[query_id]["text"], ids) for query_id, ids in relevant.items()
    ]


def tools(data, _):
    corpus, queries = beir(data / "retrieval/metatool")
    listed = [{"name": name, "description": document["text"]} for name, document in corpus.items()]
    recall = {}
    for label, model in (("keywords alone", None), ("default", "auto")):
        search = ToolSearch(listed, model=model)
        recall[label] = statistics.mean(
            len(ids & {match.name for match in search.search(query, 5)}) / len(ids)
            for query, ids in queries
        )
        print(f"tool search, {label}: recall@5 {recall[label]:.3f} ({len(queries)} queries)")
    return recall["default"] >= 0.76


def savings(data, _):
    """With no core, so that no choice of tools flatters the figure."""
    search = ToolSearch.from_file(data / "window/github-mcp-tools.json")
    listed = search.definitions("anthropic")

    def size(definitions):
        return sum(estimate_tokens(text) for _, text in loaded_tools(definitions))

    count = len(search.deferred)
    whole = size(
        [
            {key: value for key, value in definition.items() if key != "defer_loading"}
            for definition in listed[1:]
        ]
    )
    print(f"GitHub tools: all {count} loaded take {whole:,} tokens")
    for loaded in (0, 5, 10):
        left = size(listed) + round(loaded * whole / count)
        print(f"  search tool and {loaded} of mean size: {left:,}, {1 - left / whole:.1%} saved")
    return size(listed) < whole


def digests(data, scratch):
    corpus, queries = beir(data / "retrieval/xquad-de-en")
    for name, document in corpus.items():
        (scratch / f"{name}.txt").write_text(document["text"], encoding="utf-8")
    model, chance = Remembering(embedding.load()), random.Random(0)
    held, sizes, read = 0, [], []
    for question, ids in queries:
        chosen = [*sorted(ids), *chance.sample(sorted(corpus.keys() - ids), 50 - len(ids))]
        chance.shuffle(chosen)
        page = digest(
            question, [scratch / f"{document_id}.txt" for document_id in chosen], model=model
        )
        if any(Path(passage.path).stem in ids for passage in page.passages):
            held += 1
        sizes.append(page.tokens)
        read.append(sum(estimate_tokens(corpus[document_id]["text"]) for document_id in chosen))
    print(
        f"digest of 50 documents: holds the relevant one for {held} of {len(queries)} questions "
        f"({held / len(queries):.1%}); {statistics.mean(read):,.0f} tokens read, "
        f"{statistics.mean(sizes):,.0f} returned, {max(sizes):,} at most"
    )
    return held / len(queries) >= 0.9


def speed(_, scratch):
    chance, model = random.Random(0), embedding.load()
    words = ["".join(chance.choices("abcdefghijklmnoprstu", k=7)) for _ in range(2000)]
    lines = [
        f"{number} INFO database request {' '.join(chance.choices(words, k=6))} "
        f"took {number % 900} ms"
        for number in range(120_000)
    ]
    lines[77_000] = "77000 FATAL the database refused the connection: certificate expired"
    log = scratch / "long.log"
    log.write_text("\n".join(lines))
    start = time.perf_counter()
    page = digest("why was the database connection refused?", log, model=model)
    found = "certificate expired" in page.passages[0].text
    print(
        f"digest of a {log.stat().st_size / 1e6:.1f} MB log: {time.perf_counter() - start:.1f} s; "
        f"the planted line {'comes first' if found else 'is not first'}"
    )
    transcript = scratch / "long.jsonl"
    with open(transcript, "w") as file:
        for number in range(10_000):
            call = {
                "type": "tool_use",
                "id": f"t{number}",
                "name": "Bash",
                "input": {"command": "make"},
            }
            text = "\n".join(lines[number : number + 110])
            result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": text}
            for kind, block in (("assistant", call), ("user", result)):
                print(json.dumps({"type": kind, "message": {"content": [block]}}), file=file)
    start = time.perf_counter()
    with open(transcript) as file:
        for line in file:
            json.loads(line)
    middle = time.perf_counter()
    audit(transcript)
    took = time.perf_counter() - middle
    print(
        f"audit of a {transcript.stat().st_size / 1e6:.0f} MB transcript: {took:.1f} s, "
        f"{took / (middle - start):.0f} times as long as parsing its JSON"
    )
    return found


def main():
    parts = {"tools": tools, "savings": savings, "digest": digests, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        chosen = [options.only] if options.only else parts
        missed = [name for name in chosen if not parts[name](options.data, Path(scratch))]
    return f"Missed the target: {', '.join(missed)}" if missed else 0


if __name__ == "__main__":
    sys.exit(main())
