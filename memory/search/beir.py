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


@contextlib.contextmanager
def as_store(folder: str | os.PathLike[str]) -> Iterator[tuple[Path, Suite]]:
    """A temporary store's root, and the set's questions."""
    with tempfile.TemporaryDirectory(prefix="halflife-beir-", ignore_cleanup_errors=True) as root:
        yield Path(root), write_store(Path(folder), Path(root))


def write_store(folder: Path, root: Path) -> Suite:
    """Notes are numbered, so that a set's own ids can neither help the search nor be a path."""
    judged = _judgements(folder / "qrels" / "test.tsv")
    queries = {it["_id"]: it["text"] for it in _records(folder / "queries.jsonl")}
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
    cases = [
        Case(
            queries[query],
            {note_ids.get(document, document): gain for document, gain in gains.items()},
            None if query in gains else note_ids.get(query),
        )
        for query, gains in judged.items()
        if query in queries
    ]
    if not cases:
        raise HalflifeError("bad_cases", f"No query of {folder} is judged in qrels/test.tsv.")
    return Suite(cases, K, names={note_id: name for name, note_id in note_ids.items()})


def _lines(path: Path) -> Iterator[tuple[int, str]]:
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
            given = json.loads(line)
            found = {"_id": given["_id"], "text": given["text"], "title": given.get("title")}
        except (ValueError, LookupError, TypeError, RecursionError):
            message = f"{path}:{number}: expected a JSON object with `_id` and `text`."
            raise HalflifeError("bad_cases", message) from None
        yield {key: "" if value is None else str(value) for key, value in found.items()}


def _judgements(path: Path) -> dict[str, dict[str, int]]:
    judged: dict[str, dict[str, int]] = {}
    for row, (number, line) in enumerate(_lines(path)):
        try:
            query, document, gain = (it.strip() for it in line.strip().split("\t"))
            if int(gain) > 0:
                judged.setdefault(query, {})[document] = int(gain)
        except ValueError:
            if row:
                message = f"{path}:{number}: expected a query, a document and a score, with tabs."
                raise HalflifeError("bad_cases", message) from None
    return judged
