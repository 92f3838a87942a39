"""A store's own evaluation file."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from memory.decoding import decode_saved
from memory.errors import HalflifeError
from memory.files import require_inside
from memory.index.view import View
from memory.notes.store import EVAL_FILE
from memory.notes.yaml_reader import Node, Unreadable, key_name, read_yaml
from memory.search.eval import MEASURES, Case, Suite
from memory.text import suggestion

_MAX_BYTES = 2**20
_DEFAULT_K = 5
_DEFAULT_THRESHOLDS = {"recall": 1.0, "silence": 1.0}
_EXAMPLE = """
cases:
  - query: why did we drop Redis
    expect: [jobs-run-on-postgresql]
  - query: what is the capital of Peru
    expect: []"""


def read(view: View, file: str | os.PathLike[str] | None = None) -> Suite:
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
    if "cases" not in keys or not isinstance(keys["cases"].value, list) or not keys["cases"].value:
        raise Unreadable(1, f"it lists no cases. Write them like this:{_EXAMPLE}")
    k = _DEFAULT_K
    if "k" in keys:
        if not re.fullmatch(r"0*[1-9][0-9]{0,3}", str(keys["k"].value).strip()):
            raise _wrong(keys["k"], "`k` must be a whole number from 1 to 9999.")
        k = int(keys["k"].value)
    given = _entries(keys["thresholds"], MEASURES) if "thresholds" in keys else {}
    thresholds = {name: _share(name, node) for name, node in given.items()}
    cases = [_case(view, node) for node in keys["cases"].children]
    return Suite(cases, k, thresholds or _DEFAULT_THRESHOLDS)


def _case(view: View, node: Node) -> Case:
    keys = _entries(node, ("query", "expect"))
    query = keys["query"].value if "query" in keys else None
    if not isinstance(query, str) or not query.strip() or "expect" not in keys:
        raise _wrong(node, "a case needs a `query` and an `expect`, which is [] to find nothing.")
    expect = keys["expect"]
    gains = {}
    for item in expect.children if isinstance(expect.value, list) else [expect]:
        if not isinstance(item.value, str) or not item.value.strip():
            raise _wrong(item, "`expect` must list ids, or be [] to find nothing.")
        try:
            gains[view.find(item.value).id] = 1
        except HalflifeError as error:
            raise _wrong(item, error.message) from None
    return Case(query, gains)


def _share(name: str, node: Node) -> float:
    found = re.fullmatch(r"([0-9]*[.,]?[0-9]+) ?(%?)", str(node.value).strip())
    share = float(found[1].replace(",", ".")) / (100 if found[2] else 1) if found else -1
    if not 0 <= share <= 1:
        raise _wrong(node, f"`{name}` must be a number from 0 to 1, such as 0.9.")
    return share


def _entries(node: Node, allowed: Sequence[str]) -> dict[str, Node]:
    """A mapping's values by key. A mistyped key is an error: it would switch off a check."""
    listed = ", ".join(f"`{name}`" for name in allowed)
    if not isinstance(node.value, dict):
        raise _wrong(node, f"expected `key: value` lines here, with the keys {listed}.")
    entries = {}
    for key, value in zip(node.children[::2], node.children[1::2], strict=True):
        name = key_name(key.value)
        if name not in allowed:
            raise _wrong(key, f"unknown key `{name}`.{suggestion(name, allowed)} Use {listed}.")
        if name in entries:
            raise _wrong(key, f"`{name}` is given twice. Remove one.")
        entries[name] = value
    return entries


def _wrong(node: Node, message: str) -> Unreadable:
    return Unreadable(node.start[0] + 1, message)
