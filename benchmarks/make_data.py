"""Make the benchmarks' DATA folder from public repositories, at pinned commits.

    python benchmarks/make_data.py FOLDER [--only NAME]...

NAME is a set, such as `til`, or a folder of sets, such as `retrieval`. A set appears whole or not
at all, and one that is there is left alone. docs/benchmarks.md gives the sources' licences.
"""

import argparse
import csv
import io
import json
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import yaml

COMMITS = {
    "adr/madr": "11807d877dbc5eb952591d54bc3124ddbc4c924c",
    "alphagov/govuk-aws": "81ee9f6e91fd8692fbf751ecf980c671c13aa3c0",
    "av9ash/gitbugs": "eadf2d6794990a1aaa26d0ae15391f29f8969301",
    "cloudflare/agents": "a0e134bbc327fc8a519b5aa66cb8ce4038815d05",
    "deepset-ai/COVID-QA": "fb2eb5e249618457e5359806601086c635c8eb8f",
    "entireio/cli": "ecbd5b6d989102e92a5775a455de70f05da2f040",
    "EveryInc/compound-engineering-plugin": "925b4ef71cbee0b4205693c4cafc9b2c557a603a",
    "github/github-mcp-server": "64a49f34d076b6f5917dae1424521d43c7bcae84",
    "google-deepmind/xquad": "7d30520c717524000f0d9d2f9c10a069acd9d285",
    "HowieHwong/MetaTool": "35e81bb7576826e980c80fed8f8c0a2b4a1e6fbb",
    "jbranchaud/til": "453e9edbdf2be4165b65cbcce7342ac7bb9c4859",
    "KaiserWhoLearns/skillsbench": "037a854d3d15ef93a016bb8425124a195e7d5ad9",
    "kepano/kepano-obsidian": "473697347a0eaac790a6596229c741b3915f3b77",
    "ML-Recipes/BERT-FAQ": "3c184030c1819b462e29f665465ab4968657440e",
    "obra/superpowers": "44c9b2d6e889982ac18c27d05a19fefe335194e1",
    "PatrickJS/awesome-cursorrules": "b044f956f021b6e8877f16781bcfc466a6a120e9",
    "snap-research/LoCoMo": "3eb6f2c585f5e1699204e3c3bdf7adc5c28cb376",
}
CHECKPOINTS = "394f81fab87f71aa8938d91ff7a067c524ff344b"  # entireio/cli's entire/checkpoints/v1
# The figures are of the conversation files under 4 MiB, so another limit would change them.
SMALL_FILES = "--filter=blob:limit=4m"
ADDRESS = re.compile(r"[\w.+-]+@[\w-]+\.[\w.-]+")

Documents = dict[str, tuple[str, str]]  # A title and a text for each id.
Queries = dict[str, tuple[str, list[str]]]  # A text and the ids of the documents that answer it.


def git(folder: Path, *arguments: str) -> bytes:
    return subprocess.check_output(["git", *arguments], cwd=folder)


def fetch(folder: Path, repository: str, commit: str, *options: str) -> None:
    folder.mkdir()
    git(folder, "init", "--quiet")
    git(folder, "remote", "add", "origin", f"https://github.com/{repository}.git")
    git(folder, "fetch", "--quiet", "--no-tags", *options, "origin", commit)


def files(repository: str, pattern: str, commit: str = "") -> Iterator[tuple[str, bytes]]:
    """The path and content of each file whose whole path matches, in the order of the paths."""
    commit = commit or COMMITS[repository]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "source")
        fetch(folder, repository, commit, "--depth=1", SMALL_FILES)
        listed = git(folder, "rev-list", "--objects", "--missing=allow-any", SMALL_FILES, commit)
        small = {line[:40] for line in listed.decode().splitlines()}
        tree = git(folder, "ls-tree", "-rz", commit).decode()
        for blob, path in re.findall(r"blob (\w+)\t([^\0]+)", tree):
            if blob in small and re.fullmatch(pattern, path):
                yield path, git(folder, "cat-file", "blob", blob)


def contents(repository: str, pattern: str) -> list[bytes]:
    return [content for _, content in files(repository, pattern)]


def table(content: bytes, delimiter: str = ",") -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(content.decode(), newline=""), delimiter=delimiter))


def write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def write_rows(path: Path, rows: Iterable[dict[str, str]]) -> None:
    write(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode())


def sample(ids: Iterable[str], count: int = 300) -> list[str]:
    pool = list(ids)
    return random.Random(0).sample(pool, min(count, len(pool)))


def sample_twice(ids: Iterable[str]) -> list[str]:
    """300 out of 1,000. One draw would do as well, but give other queries than were measured."""
    return sample(sorted(sample(sorted(ids), 1000)))


def write_beir(
    target: Path, documents: Documents, queries: Queries, chosen: list[str], *, by_id: bool = True
) -> None:
    """The labels are sorted `by_id`, or else left in the order of `queries`."""
    clean = partial(ADDRESS.sub, "someone@example.org")
    corpus = ({"_id": i, "title": clean(a), "text": clean(b)} for i, (a, b) in documents.items())
    write_rows(target / "corpus.jsonl", corpus)
    write_rows(target / "queries.jsonl", ({"_id": i, "text": clean(queries[i][0])} for i in chosen))
    labelled = sorted(chosen) if by_id else [i for i in queries if i in chosen]
    labels = [f"{i}\t{answer}\t1\n" for i in labelled for answer in queries[i][1]]
    write(target / "qrels/test.tsv", "".join(["query-id\tcorpus-id\tscore\n", *labels]).encode())


def covidfaq(target: Path) -> None:
    pairs, older, newer = contents("deepset-ai/COVID-QA", r"data/(eval_.*_de\.csv|faqs/.*\.tsv)")
    answers: dict[str, str] = {}
    for row in table(newer, "\t") + table(older, "\t"):
        if row["lang"] == "de" and row["answer"].strip():
            answers.setdefault(" ".join(row["question"].split()), row["answer"].strip())
    ids = {question: f"d{number}" for number, question in enumerate(answers)}
    asked: dict[str, list[str]] = {}
    for row in table(pairs):
        if row["similar"] == "1" and (answer := ids.get(" ".join(row["question_1"].split()))):
            asked.setdefault(row["question_2"].strip(), []).append(answer)
    documents = {ids[question]: (question, answer) for question, answer in answers.items()}
    queries = {f"q{number}": query for number, query in enumerate(asked.items())}
    write_beir(target, documents, queries, sorted(queries))


def gitbugs(target: Path) -> None:
    """Of the reports of one bug, the first is a document, and the others' titles are queries."""
    links, reports = map(table, contents("av9ash/gitbugs", r"seamonkey/.*\.csv"))
    bugs = {row["Issue id"]: (row["Summary"], row["Description"]) for row in reports}
    groups: dict[str, set[str]] = {}
    for row in links:
        linked = [row["Issue id"], *row["Duplicate id"].split(", ")]
        group = set(linked).union(*(groups.get(bug, ()) for bug in linked))
        groups |= dict.fromkeys(group, group)
    first = {bug: min(groups[bug] & bugs.keys(), key=int) for bug in groups.keys() & bugs.keys()}
    queries = {bug: (bugs[bug][0], [first[bug]]) for bug in first if bug != first[bug]}
    documents = {bug: report for bug, report in bugs.items() if bug not in queries}
    write_beir(target, documents, queries, sample(sorted(queries)))


def locomo(count: int) -> tuple[list[Any], Queries]:
    """The first conversations, and their answerable questions with the turns that are evidence."""
    (content,) = contents("snap-research/LoCoMo", r"data/locomo10\.json")
    chats = json.loads(content)[:count]
    return chats, {
        f"{chat['sample_id']}#{number}": (asked["question"], asked["evidence"])
        for chat in chats
        for number, asked in enumerate(chat["qa"])
        if asked["category"] != 5 and asked["evidence"]
    }


def sessions(chat: Any) -> Iterable[tuple[str, str, dict[str, str]]]:
    """Each session's number, its date, and its turns by id."""
    for key, turns in chat["conversation"].items():
        if number := re.fullmatch(r"session_(\d+)", key):
            said = {turn["dia_id"]: f"{turn['speaker']}: {turn['text']}" for turn in turns}
            yield number[1], chat["conversation"][f"{key}_date_time"], said


def locomo_long(target: Path) -> None:
    chats, questions = locomo(5)
    documents = {
        f"{chat['sample_id']}-{number}": (date, "\n\n".join(said.values()))
        for chat in chats
        for number, date, said in sessions(chat)
    }
    queries: Queries = {}
    for name, (text, turns) in questions.items():
        numbers = set(re.findall(r"D(\d+):", " ".join(turns)))
        queries[name] = text, sorted(f"{name.split('#')[0]}-{number}" for number in numbers)
    write_beir(target, documents, queries, sample(queries), by_id=False)


def locomo_turns(target: Path) -> None:
    """The first conversation, with its part of a sample of three conversations' questions."""
    (chat, *_), questions = locomo(3)
    turns = {turn: text for _, _, said in sessions(chat) for turn, text in said.items()}
    documents = {turn.replace(":", "-"): ("", text) for turn, text in turns.items()}
    drawn = set(sample(questions))
    queries = {
        name: (text, [turn.replace(":", "-") for turn in sorted(evidence)])
        for name, (text, evidence) in questions.items()
        if name in drawn and name.startswith(f"{chat['sample_id']}#")
    }
    write_beir(target, documents, queries, list(queries), by_id=False)


def metatool(target: Path) -> None:
    pattern = r"dataset/(data/all_clean_data\.csv|plugin_des\.json|tmp_dataset/Task1\.json)"
    requests, tools, awareness = contents("HowieHwong/MetaTool", pattern)
    documents = {name: (name, text) for name, text in json.loads(tools).items()}
    asked: dict[str, set[str]] = {}
    for row in table(requests):
        asked.setdefault(row["Query"], set()).add(row["Tool"])
    queries = {f"q{n}": (text, sorted(names)) for n, (text, names) in enumerate(asked.items())}
    write_beir(target, documents, queries, sample_twice(queries))
    negatives = [row["query"] for row in json.loads(awareness) if row["label"] == "negative"]
    rows = ({"_id": f"n{number}", "text": text} for number, text in enumerate(negatives[:300]))
    write_rows(target / "negatives.jsonl", rows)


def skillsbench(target: Path) -> None:
    pattern = r"tasks/[^/]+/(instruction|environment/skills/[^/]+/SKILL)\.md"
    found = dict(files("KaiserWhoLearns/skillsbench", pattern))
    documents: Documents = {}
    queries: Queries = {}
    for path, content in found.items():
        if path.endswith("SKILL.md") and (head := re.match(rb"---\s(.*?)\n---", content, re.S)):
            _, task, _, _, skill, _ = path.split("/")
            fields = yaml.safe_load(head[1])
            if fields.get("description"):
                documents.setdefault(skill, (fields["name"], fields["description"].strip()))
                instruction = found[f"tasks/{task}/instruction.md"].decode()
                queries.setdefault(task, (instruction, []))[1].append(skill)
    write_beir(target, documents, queries, sample(sorted(queries)))


def stackfaq(target: Path) -> None:
    (content,) = contents("ML-Recipes/BERT-FAQ", r"data/StackFAQ/stackExchange-FAQ\.json")
    documents: Documents = {}
    queries: Queries = {}
    for number, thread in enumerate(json.loads(content)["root"]["qapair"]):
        answers = [thread["answer"]] if isinstance(thread["answer"], str) else thread["answer"]
        documents[f"t{number}"] = thread["question"], "\n\n".join(filter(None, answers))
        for place, text in enumerate(thread["rephr"]):
            if text and text != "*":
                queries[f"t{number}r{place}"] = text, [f"t{number}"]
    write_beir(target, documents, queries, sorted(sample_twice(queries)))


def xquad(target: Path) -> None:
    german, english = (
        {
            f"a{number}p{place}": paragraph
            for number, article in enumerate(json.loads(content)["data"])
            for place, paragraph in enumerate(article["paragraphs"])
        }
        for content in contents("google-deepmind/xquad", r"xquad\.(de|en)\.json")
    )
    documents = {name: ("", paragraph["context"]) for name, paragraph in english.items()}
    queries = {qa["id"]: (qa["question"], [name]) for name in german for qa in german[name]["qas"]}
    write_beir(target, documents, queries, sorted(sample_twice(queries)))


def notes(repository: str, folder: str, pattern: str, target: Path) -> None:
    """The files of a folder that match, and the repository's licence."""
    licence = r"LICEN[CS]E(\.MIT)?"
    for path, content in files(repository, f"{licence}|{folder}{pattern}"):
        name = "LICENSE" if re.fullmatch(licence, path) else path.removeprefix(folder)
        write(target / name, content)


def cursor_rules(target: Path) -> None:
    found = dict(files("PatrickJS/awesome-cursorrules", r"rules/[^/]+\.mdc"))
    for path in sample(found, 20):
        write(target / Path(path).name, found[path])


def mcp_tools(target: Path) -> None:
    found = contents("github/github-mcp-server", r"pkg/github/__toolsnaps__/[^/]+\.snap")
    write(target, json.dumps({"tools": list(map(json.loads, found))}, indent=1).encode())


def conversations(target: Path) -> None:
    """A Claude Code session is saved again at each checkpoint. Its largest file has the most."""
    for _, content in files("entireio/cli", r".*/full\.jsonl", CHECKPOINTS):
        session = re.search(rb'"sessionId": ?"([\w-]+)"', content)
        if session and b'"parentUuid"' in content:
            path = target / f"{session[1].decode()}.jsonl"
            if not path.exists() or path.stat().st_size < len(content):
                write(path, content)


def clone(repository: str, target: Path) -> None:
    fetch(target, repository, COMMITS[repository])
    git(target, "checkout", "--quiet", "-B", "main", COMMITS[repository])


SETS: dict[str, Callable[[Path], None]] = {
    "retrieval/covidfaq-de": covidfaq,
    "retrieval/gitbugs-seamonkey": gitbugs,
    "retrieval/locomo-long": locomo_long,
    "retrieval/locomo-turns": locomo_turns,
    "retrieval/metatool": metatool,
    "retrieval/skillsbench": skillsbench,
    "retrieval/stackfaq": stackfaq,
    "retrieval/xquad-de-en": xquad,
    "markdown/adr-madr": partial(notes, "adr/madr", "docs/decisions/", r".*\.md"),
    "markdown/adr-nygard": partial(
        notes, "alphagov/govuk-aws", "docs/architecture/decisions/", r".*\.md"
    ),
    "markdown/cursor-rules": cursor_rules,
    "markdown/obsidian": partial(notes, "kepano/kepano-obsidian", "", r".*\.md"),
    "markdown/skills": partial(notes, "obra/superpowers", "skills/", r"[^/]+/SKILL\.md"),
    "markdown/til": partial(notes, "jbranchaud/til", "", r".*/.*\.md"),
    "window/github-mcp-tools.json": mcp_tools,
    "conversations": conversations,
    "repositories/agents": partial(clone, "cloudflare/agents"),
    "repositories/cli": partial(clone, "entireio/cli"),
    "repositories/plugin": partial(clone, "EveryInc/compound-engineering-plugin"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    names = sorted({part for name in SETS for part in name.split("/")})
    parser.add_argument("--only", action="append", choices=names, metavar="NAME")
    options = parser.parse_args()
    for name, make in SETS.items():
        target = options.folder / name
        if options.only and set(options.only).isdisjoint(name.split("/")):
            continue
        print(f"{name}: {'already there' if target.exists() else 'making it'}", flush=True)
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=options.folder) as scratch:
                make(Path(scratch, "set"))
                Path(scratch, "set").rename(target)


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"{error}\nThe finished sets are kept. Run this again to make the others.")
