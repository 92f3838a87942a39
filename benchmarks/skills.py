"""How often the right skill fires, and how often one fires when none should.

    python benchmarks/skills.py DATA

DATA holds `retrieval/metatool` in the BEIR layout, with its `negatives.jsonl`. Each tool becomes a
skill. The requests are dealt into two halves: one half gives the skills their examples, the other
is scored, and then they swap. The default threshold was chosen with those negatives in view, so it
is also tried on the questions of `retrieval/xquad-de-en` and `retrieval/locomo-long`, which played
no part in that. The exit status is 1 if a target is missed.
"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path

import numpy as np

from memory import Memory
from memory.arrival.meaning import Triggers

FALSE_FIRES = 0.05
TARGET = 0.40
SPLITS = 200
UNSEEN = ("xquad-de-en", "locomo-long")


def rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def load(folder):
    """Each tool's description, each request with its tools, and the requests that need none."""
    tools = {row["_id"]: row["text"] for row in rows(folder / "corpus.jsonl")}
    right = {}
    for line in (folder / "qrels/test.tsv").read_text().splitlines()[1:]:
        query, tool, _ = line.split("\t")
        right.setdefault(query, set()).add(tool)
    requests = [(row["text"], right[row["_id"]]) for row in rows(folder / "queries.jsonl")]
    return tools, requests, [row["text"] for row in rows(folder / "negatives.jsonl")]


def write_skills(memory, tools, examples):
    """Return the tool behind each skill's id."""
    ids = {}
    for number, (tool, description) in enumerate(tools.items()):
        folder = memory.root / f"knowledge/skills/tool-{number}"
        folder.mkdir(parents=True, exist_ok=True)
        head = f"name: {folder.name}\ndescription: {json.dumps(description, ensure_ascii=False)}"
        (folder / "SKILL.md").write_text(f"---\n{head}\n---\n", encoding="utf-8")
        own = json.dumps([text for text, right in examples if tool in right], ensure_ascii=False)
        (folder / "memory.yaml").write_text(f"triggers:\n  examples: {own}\n", encoding="utf-8")
        ids[f"skills/{folder.name}"] = tool
    return ids


def outcomes(memory, tools, requests, negatives, *, with_examples):
    """For requests, then negatives: the best score, whether it was right, whether it fired."""
    found = [], []
    for half in (0, 1):
        scored = requests[half::2]
        texts = {text for text, _ in scored}
        examples = [
            request
            for request in requests[1 - half :: 2]
            if with_examples and request[0] not in texts
        ]
        ids = write_skills(memory, tools, examples)
        triggers = Triggers(memory.workspace, memory.list(type="skill"))
        cases = scored, [(text, ()) for text in negatives[half::2]]
        for results, listed in zip(found, cases, strict=True):
            for text, right in listed:
                best = triggers.ranked(triggers.embed(text))[0]
                results.append((best.score, ids[best.skill.id] in right, triggers.fires(best)))
    return np.array(found[0]), np.array(found[1])


def hits(requests, threshold):
    return float(np.where(requests[:, 0] > threshold, requests[:, 1], 0).mean())


def held_out(requests, negatives):
    """Set the threshold on half of the negatives, and count false fires on the other half."""
    scores, deal, results = list(negatives[:, 0]), random.Random(0), []
    for _ in range(SPLITS):
        deal.shuffle(scores)
        threshold = np.quantile(scores[::2], 1 - FALSE_FIRES)
        results.append((hits(requests, threshold), (np.array(scores[1::2]) > threshold).mean()))
    return np.mean(results, axis=0)


def false_fires(memory, texts):
    triggers = Triggers(memory.workspace, memory.list(type="skill"))
    return np.mean(
        [any(map(triggers.fires, triggers.ranked(triggers.embed(text)))) for text in texts]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    sets = parser.parse_args().data / "retrieval"
    data = load(sets / "metatool")
    unseen = [row["text"] for name in UNSEEN for row in rows(sets / name / "queries.jsonl")]
    print("{} skills, {} requests, {} negatives".format(*map(len, data)))
    print("| triggers | threshold | right skill fires first | false fires |\n|---|---|---|---|")
    met = True
    with tempfile.TemporaryDirectory() as folder, Memory.init(folder) as memory:
        for label, with_examples in (("descriptions", False), ("with examples", True)):
            requests, negatives = outcomes(memory, *data, with_examples=with_examples)
            fitted = np.quantile(negatives[:, 0], 1 - FALSE_FIRES)
            default = np.where(requests[:, 2], requests[:, 1], 0).mean(), negatives[:, 2].mean()
            table = {
                "default": default,
                "5% on all negatives": (hits(requests, fitted), (negatives[:, 0] > fitted).mean()),
                "5% on half, tried on the rest": held_out(requests, negatives),
                "none": (requests[:, 1].mean(), 1),
            }
            for name, (right, false) in table.items():
                print(f"| {label} | {name} | {right:.1%} | {false:.1%} |")
            elsewhere = false_fires(memory, unseen)
            print(f"| {label} | default, on {len(unseen)} unseen negatives | | {elsewhere:.1%} |")
            met &= elsewhere <= FALSE_FIRES
            met &= hits(requests, fitted) >= TARGET and default[1] <= FALSE_FIRES
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
