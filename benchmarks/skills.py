"""How often the right skill fires, and how often one fires when none should.

    python benchmarks/skills.py DATA

Each of MetaTool's tools becomes a skill. Its requests are dealt into two halves: one half gives the
skills their examples, the other is scored, and then they swap. Then 30 TIL notes become skills with
their two examples, and meet the prompts of the real conversations, which need none of them.
"""

import argparse
import json
import tempfile
from pathlib import Path

from harness import print_table
from moments import data_lines, turns

from memory import Memory
from memory.arrival.skills import Triggers

TIL_SKILLS = 30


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


def tried(memory, tools, examples, requests, negatives):
    """How many requests fire their skill first, and how many negatives fire any."""
    ids = write_skills(memory, tools, examples)
    triggers = Triggers(memory.workspace, memory.list(type="skill"))

    def first(text):
        return next((ids[fit.skill.id] for fit in triggers.firing(triggers.embed(text))), None)

    return sum(first(text) in right for text, right in requests), sum(
        first(text) is not None for text in negatives
    )


def row(label, right, requests, false, negatives):
    return label, f"{right / requests:.1%} of {requests}", f"{false / negatives:.1%} of {negatives}"


def metatool_row(memory, data, *, with_examples):
    tools, requests, negatives = load(data / "retrieval/metatool")
    halves = []
    for half in (0, 1):
        scored = requests[half::2]
        texts = {text for text, _ in scored}
        examples = [one for one in requests if with_examples and one[0] not in texts]
        halves.append(tried(memory, tools, examples, scored, negatives[half::2]))
    right, false = map(sum, zip(*halves, strict=True))
    label = "MetaTool, with examples" if with_examples else "MetaTool, by description"
    return row(label, right, len(requests), false, len(negatives))


def til_row(memory, data):
    tasks = [line.split("\t") for line in data_lines("til-tasks.tsv")[:TIL_SKILLS]]
    tools = {note: Path(note).stem.replace("-", " ") for note, _ in tasks}
    lines = (line.split("\t") for line in data_lines("til-examples.tsv"))
    examples = [(text, {note}) for note, *texts in lines for text in texts]
    events = turns(sorted((data / "conversations").glob("*.jsonl")))
    prompts = [one.text[:8192] for one in events if one.kind == "person" and not one.call_id]
    requests = [(text, {note}) for note, text in tasks]
    right, false = tried(memory, tools, examples, requests, prompts)
    return row("TIL, with examples, on real prompts", right, len(requests), false, len(prompts))


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as folder, Memory.init(folder) as memory:
        table = [metatool_row(memory, data, with_examples=flag) for flag in (False, True)]
    with tempfile.TemporaryDirectory() as folder, Memory.init(folder) as memory:
        table.append(til_row(memory, data))
    print_table(("skills", "right skill fires first", "false fires"), table)


if __name__ == "__main__":
    main()
