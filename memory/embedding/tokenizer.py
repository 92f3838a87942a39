"""The default model's byte-pair tokenizer, with its vocabulary left on disk.

Parsing the 25 MB `tokenizer.json` takes longer than a whole search. A text needs only a few of its
entries, so they are looked up in SQLite instead.
"""

import functools
import json
import threading
from itertools import pairwise
from pathlib import Path

import apsw
from tokenizers import Regex, pre_tokenizers

_NO_MERGE = 2**31
"""The rank of a pair of tokens that cannot be merged. It is above every real rank."""
_MAX_WORD_BYTES = 2048
"""Merging is quadratic, so an unbroken run of more bytes than this is taken in pieces."""


def compile_tokenizer(source: Path, target: Path) -> None:
    """Convert the `tokenizer.json` at `source` into an SQLite database at `target`."""
    spec = json.loads(source.read_bytes())
    special_ids = {token["content"]: token["id"] for token in spec["added_tokens"]}
    first, _, last = spec["post_processor"]["single"]
    pattern = spec["pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"]
    start_id = special_ids[first["SpecialToken"]["id"]]
    end_id = special_ids[last["SpecialToken"]["id"]]
    ids = spec["model"]["vocab"]
    merges = (
        (ids[left], ids[right], rank, ids[left + right])
        for rank, (left, right) in enumerate(spec["model"]["merges"])
    )
    database = apsw.Connection(str(target))
    with database:
        database.execute(
            """
            CREATE TABLE frame (pattern, first, last);
            CREATE TABLE vocabulary (token PRIMARY KEY, id) WITHOUT ROWID;
            CREATE TABLE merges (a, b, rank, id, PRIMARY KEY (a, b)) WITHOUT ROWID;
            INSERT INTO frame VALUES (?, ?, ?)
            """,
            (pattern, start_id, end_id),
        )
        database.executemany("INSERT INTO vocabulary VALUES (?, ?)", sorted(ids.items()))
        database.executemany("INSERT INTO merges VALUES (?, ?, ?, ?)", sorted(merges))
    database.close()


class Tokenizer:
    """Gives the same ids as the original, but treats special tokens like `<|start|>` as text."""

    def __init__(self, path: Path) -> None:
        self._database = apsw.Connection(
            f"{path.as_uri()}?immutable=1", apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
        )
        pattern, self._start_id, self._end_id = self._database.execute("SELECT * FROM frame").get
        self._pre_tokenizer = pre_tokenizers.Sequence(
            [
                pre_tokenizers.Split(Regex(pattern), "isolated"),
                pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
            ]
        )
        self._lock = threading.Lock()
        self._word_ids = functools.lru_cache(2**15)(self._encode_word)
        self._token_id = functools.lru_cache(2**10)(self._find_id)
        self._merge = functools.lru_cache(2**15)(self._find_merge)

    def encode(self, text: str, limit: int) -> list[int]:
        """At most `limit` token ids, including the special tokens that start and end a text."""
        ids = [self._start_id]
        with self._lock:
            for word, _ in self._pre_tokenizer.pre_tokenize_str(text):
                for start in range(0, len(word), _MAX_WORD_BYTES):
                    ids += self._word_ids(word[start : start + _MAX_WORD_BYTES])
                if len(ids) >= limit:
                    break
        return [*ids[: limit - 1], self._end_id]

    def _encode_word(self, word: str) -> list[int]:
        """Start from single bytes, and keep merging the adjacent pair with the lowest rank."""
        if (word_id := self._token_id(word)) is not None:
            return [word_id]
        ids = [byte_id for byte_id in map(self._token_id, word) if byte_id is not None]
        merges = [self._merge(*pair) for pair in pairwise(ids)]
        while merges:
            best = min(merges)
            rank, merged_id = best
            if rank == _NO_MERGE:
                break
            index = merges.index(best)
            ids[index : index + 2] = [merged_id]
            # Only the pairs on either side of the merged token have changed.
            start, end = max(index - 1, 0), index + 2
            merges[start:end] = [self._merge(*pair) for pair in pairwise(ids[start:end])]
        return ids

    def _find_id(self, token: str) -> int | None:
        token_id: int | None = self._database.execute(
            "SELECT id FROM vocabulary WHERE token = ?", (token,)
        ).get
        return token_id

    def _find_merge(self, left: int, right: int) -> tuple[int, int]:
        """The rank of merging two tokens, and the id of the merged token."""
        query = "SELECT rank, id FROM merges WHERE a = ? AND b = ?"
        return self._database.execute(query, (left, right)).get or (_NO_MERGE, 0)
