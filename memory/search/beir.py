"""A public retrieval set in the BEIR layout, as a store of notes and a suite of cases."""

import contextlib
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from memory import settings
from memory.decoding import decode
from memory.errors import HalflifeError
from memory.search.eval import Case, Suite
from memory.text import one_line

K = 10
"""How many hits are scored for each query. BEIR results are reported at 10."""


@contextlib.contextmanager
def as_store(folder: str | os.PathLike[str]) -> Iterator[tuple[Path, Suite]]:
    """Write the set into a temporary store, and yield the store's root and the set's questions."""
    with tempfile.TemporaryDirectory(prefix="halflife-beir-", ignore_cleanup_errors=True) as root:
        yield Path(root), write_store(Path(folder), Path(root))


def write_store(folder: Path, root: Path) -> Suite:
    """Write each document of the set as a note under `root`, and return the set's questions.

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
    return Suite(cases, K, names={note_id: doc_id for doc_id, note_id in note_ids.items()})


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
