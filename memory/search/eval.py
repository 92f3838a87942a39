"""Measuring search against questions whose answers are known."""

import contextlib
import json
import math
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from memory import settings
from memory.errors import HalflifeError, Unreadable
from memory.index.view import View
from memory.notes.schema import key_name
from memory.notes.store import EVAL_FILE
from memory.notes.yaml_text import Node, read_yaml
from memory.search.search import Retriever
from memory.support.files import require_inside
from memory.support.text import decode, decode_saved, one_line, suggestion

MEASURES = ("recall", "mrr", "ndcg", "silence")
_MAX_BYTES = 2**20
_DEFAULT_K = 5
_DEFAULT_THRESHOLDS = {"recall": 1.0, "silence": 1.0}
_EXAMPLE = """
cases:
  - query: why did we drop Redis
    expect: [jobs-run-on-postgresql]
  - query: what is the capital of Peru
    expect: []"""
_BEIR_K = 10
"""BEIR results are reported for the first 10 hits."""


class Case(NamedTuple):
    query: str
    gains: Mapping[str, int]
    """The ids of the notes to find, each with its relevance. Empty if nothing should be found."""
    ignored: str | None = None
    """A note that does not count as a hit: in some public sets, the query's own document."""


@dataclass(frozen=True)
class Suite:
    cases: Sequence[Case]
    k: int
    thresholds: Mapping[str, float] = field(default_factory=dict)
    names: Mapping[str, str] = field(default_factory=dict)
    """What to call a note in the report, if not by its id."""


@dataclass(frozen=True)
class Miss:
    query: str
    missing: tuple[str, ...]
    """Empty for a question that should have found nothing."""
    found: tuple[str, ...]


@dataclass(frozen=True)
class Evaluation:
    """Means over the questions. A measure is `None` if no question applies to it."""

    queries: int
    k: int
    recall: float | None
    mrr: float | None
    ndcg: float | None
    silence: float | None
    """Of the questions that should find nothing, the share with no strong hit."""
    strong: float | None
    """Of the first hits that were right, the share marked strong."""
    misses: tuple[Miss, ...]
    failures: tuple[str, ...]
    """One sentence for each threshold that was not reached."""


def run(retriever: Retriever, view: View, suite: Suite, *, mode: str, rerank: bool) -> Evaluation:
    """Search for every case of `suite`, and measure the results."""
    values: dict[str, list[float]] = {name: [] for name in (*MEASURES, "strong")}
    misses = []

    def report_names(note_ids: Iterable[str]) -> tuple[str, ...]:
        return tuple(suite.names.get(note_id, note_id) for note_id in note_ids)

    for query, gains, ignored in suite.cases:
        wanted = suite.k + 1 if ignored else suite.k
        result = retriever.search(view, query, wanted, mode=mode, rerank=rerank)
        hits = [hit for hit in result.hits if hit.note.id != ignored][: suite.k]
        # If a question should find nothing, only strong hits count against it.
        ranked = [hit.note.id for hit in hits if gains or hit.strong]
        missing = [note_id for note_id in gains if note_id not in ranked]
        if missing or (ranked and not gains):
            misses.append(Miss(query, report_names(missing), report_names(ranked)))
        if not gains:
            values["silence"].append(not ranked)
            continue
        for name, value in scores(ranked, gains, suite.k).items():
            values[name].append(value)
        if ranked and ranked[0] in gains:
            values["strong"].append(hits[0].strong)

    means = {name: round(fmean(each), 4) if each else None for name, each in values.items()}
    failures = tuple(
        f"{name} is {mean:.3f}, below its threshold of {threshold:g}."
        for name, threshold in suite.thresholds.items()
        if (mean := means[name]) is not None and mean < threshold
    )
    return Evaluation(len(suite.cases), suite.k, **means, misses=tuple(misses), failures=failures)


def scores(ranked: Sequence[str], gains: Mapping[str, int], k: int) -> dict[str, float]:
    """Recall, reciprocal rank and nDCG of one ranking, as trec_eval defines them."""

    def dcg(ordered: Sequence[int]) -> float:
        return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(ordered[:k], 1))

    ranks = [rank for rank, note_id in enumerate(ranked[:k], 1) if note_id in gains]
    ideal_dcg = dcg(sorted(gains.values(), reverse=True))
    return {
        "recall": len(ranks) / len(gains),
        "mrr": 1 / ranks[0] if ranks else 0.0,
        "ndcg": dcg([gains.get(note_id, 0) for note_id in ranked]) / ideal_dcg,
    }


def read(view: View, file: str | os.PathLike[str] | None = None) -> Suite:
    """Read the questions in `file`, or else in the store's `eval.yaml`."""
    store = view.catalog.store
    path = Path(file) if file else require_inside(store.root, store.knowledge / EVAL_FILE)
    if not path.exists():
        raise HalflifeError("not_found", f"There is no {path}. Write one like this:{_EXAMPLE}")
    with open(path, "rb") as opened:
        data = opened.read(_MAX_BYTES + 1)
    try:
        if len(data) > _MAX_BYTES:
            raise Unreadable(1, "the file is over 1 MiB. Split it.")
        return _suite(view, read_yaml(decode_saved(data).split("\n"))[0])
    except Unreadable as error:
        raise HalflifeError("bad_cases", f"{path}:{error.line}: {error.message}") from None


def _suite(view: View, root: Node | None) -> Suite:
    keys = _entries(root, ("k", "thresholds", "cases")) if root and root.value else {}
    has_cases = "cases" in keys and isinstance(keys["cases"].value, list) and keys["cases"].value
    if not has_cases:
        raise Unreadable(1, f"it lists no cases. Write them like this:{_EXAMPLE}")
    k = _DEFAULT_K
    if "k" in keys:
        if not re.fullmatch(r"0*[1-9][0-9]{0,3}", str(keys["k"].value).strip()):
            raise _error_at(keys["k"], "`k` must be a whole number from 1 to 9999.")
        k = int(keys["k"].value)
    threshold_nodes = _entries(keys["thresholds"], MEASURES) if "thresholds" in keys else {}
    thresholds = {name: _threshold(name, node) for name, node in threshold_nodes.items()}
    cases = [_case(view, node) for node in keys["cases"].children]
    return Suite(cases, k, thresholds or _DEFAULT_THRESHOLDS)


def _case(view: View, node: Node) -> Case:
    keys = _entries(node, ("query", "expect"))
    query = keys["query"].value if "query" in keys else None
    if not isinstance(query, str) or not query.strip() or "expect" not in keys:
        raise _error_at(
            node, "a case needs a `query` and an `expect`, which is [] to find nothing."
        )
    expect = keys["expect"]
    items = expect.children if isinstance(expect.value, list) else [expect]
    gains = {}
    for item in items:
        if not isinstance(item.value, str) or not item.value.strip():
            raise _error_at(item, "`expect` must list ids, or be [] to find nothing.")
        try:
            gains[view.find(item.value).id] = 1
        except HalflifeError as error:
            raise _error_at(item, error.message) from None
    return Case(query, gains)


def _threshold(name: str, node: Node) -> float:
    """Parse a number from 0 to 1, written like `0.9`, `0,9` or `90%`."""
    if match := re.fullmatch(r"([0-9]*[.,]?[0-9]+) ?(%?)", str(node.value).strip()):
        number, percent_sign = match.groups()
        threshold = float(number.replace(",", ".")) / (100 if percent_sign else 1)
        if threshold <= 1:
            return threshold
    raise _error_at(node, f"`{name}` must be a number from 0 to 1, such as 0.9.")


def _entries(node: Node, allowed: Sequence[str]) -> dict[str, Node]:
    """A mapping's values by key. A mistyped key is an error: it would switch off a check."""
    key_list = ", ".join(f"`{name}`" for name in allowed)
    if not isinstance(node.value, dict):
        raise _error_at(node, f"expected `key: value` lines here, with the keys {key_list}.")
    entries = {}
    for key, value in node.pairs:
        name = key_name(key.value)
        if name not in allowed:
            hint = suggestion(name, allowed)
            raise _error_at(key, f"unknown key `{name}`.{hint} Use {key_list}.")
        if name in entries:
            raise _error_at(key, f"`{name}` is given twice. Remove one.")
        entries[name] = value
    return entries


def _error_at(node: Node, message: str) -> Unreadable:
    return Unreadable(node.start_line + 1, message)


@contextlib.contextmanager
def as_store(folder: str | os.PathLike[str]) -> Iterator[tuple[Path, Suite]]:
    """Write a BEIR set into a temporary store, and yield the store's root and the questions."""
    with tempfile.TemporaryDirectory(prefix="halflife-beir-", ignore_cleanup_errors=True) as root:
        yield Path(root), write_store(Path(folder), Path(root))


def write_store(folder: Path, root: Path) -> Suite:
    """Write each document of a BEIR set as a note under `root`, and return the set's questions.

    The notes are numbered, so that the set's own ids can neither help the search nor act as paths.
    """
    gains_by_query = _judgements(folder / "qrels" / "test.tsv")
    queries = {query["_id"]: query["text"] for query in _records(folder / "queries.jsonl")}
    lessons = root / "knowledge" / "lessons"
    lessons.mkdir(parents=True, exist_ok=True)
    (root / settings.FILE_NAME).write_text(f"format = {settings.FORMAT}\n")
    note_ids = {}
    for number, document in enumerate(_records(folder / "corpus.jsonl")):
        name = f"{number:08}"
        title = json.dumps(one_line(document["title"]) or name, ensure_ascii=False)
        text = f"---\ntitle: {title}\n---\n{document['text']}\n"
        (lessons / f"{name}.md").write_bytes(text.encode("utf-8", "replace"))
        note_ids[document["_id"]] = f"lessons/{name}"
    cases = []
    for query_id, gains in gains_by_query.items():
        if query_id not in queries:
            continue
        note_gains = {note_ids.get(doc_id, doc_id): gain for doc_id, gain in gains.items()}
        # In some sets a query is also a document, which counts as a hit only if it is judged.
        ignored = None if query_id in gains else note_ids.get(query_id)
        cases.append(Case(queries[query_id], note_gains, ignored))
    if not cases:
        raise HalflifeError("bad_cases", f"No query of {folder} is judged in qrels/test.tsv.")
    return Suite(cases, _BEIR_K, names={note_id: doc_id for doc_id, note_id in note_ids.items()})


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines of a file that are not blank, each with its line number."""
    if not path.is_file():
        raise HalflifeError(
            "not_found",
            f"There is no {path}. BEIR needs corpus.jsonl, queries.jsonl and qrels/test.tsv.",
        )
    lines = enumerate(decode(path.read_bytes()).split("\n"), 1)
    return ((number, line) for number, line in lines if line.strip())


def _records(path: Path) -> Iterator[dict[str, str]]:
    for number, line in _lines(path):
        try:
            parsed = json.loads(line)
            fields = {"_id": parsed["_id"], "text": parsed["text"], "title": parsed.get("title")}
        except (ValueError, LookupError, TypeError, RecursionError):
            message = f"{path}:{number}: expected a JSON object with `_id` and `text`."
            raise HalflifeError("bad_cases", message) from None
        yield {key: "" if value is None else str(value) for key, value in fields.items()}


def _judgements(path: Path) -> dict[str, dict[str, int]]:
    """For each query id, the ids of its relevant documents and their gains."""
    gains_by_query: dict[str, dict[str, int]] = {}
    for row, (number, line) in enumerate(_lines(path)):
        try:
            query_id, doc_id, gain = (cell.strip() for cell in line.strip().split("\t"))
            if int(gain) > 0:
                gains_by_query.setdefault(query_id, {})[doc_id] = int(gain)
        except ValueError:
            if row > 0:  # The first row may be a header.
                message = f"{path}:{number}: expected a query, a document and a score, with tabs."
                raise HalflifeError("bad_cases", message) from None
    return gains_by_query
